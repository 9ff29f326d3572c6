//! The tour, driven by keys without a terminal.

use std::path::Path;
use std::time::Duration;

use super::*;
use crate::config::Config;
use crate::engine;
use crate::rules::Checker;
use crate::tui::app::render;
use crate::tui::settings::Colours;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sample-sessions");

pub fn built_in() -> Vec<Lesson> {
    load(&Path::new(SAMPLES).join("tour")).unwrap()
}

/// A lesson of one question on a sample, whose own lines start at line 6.
pub fn own(sample: &str, lines: &str) -> anyhow::Result<Vec<Lesson>> {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("title = 'T'\nlog = '{SAMPLES}/{sample}'\n[[question]]\nask = 'A?'\nexplain.ko = 'E'\n{lines}");
    std::fs::write(folder.path().join("own.toml"), text).unwrap();
    load(folder.path())
}

pub struct Rig {
    pub tour: Tour,
    settings: Settings,
    area: Rect,
}

impl Rig {
    pub fn new(language: Language, width: u16, height: u16) -> Self {
        Self::of(built_in(), language, width, height)
    }

    pub fn of(lessons: Vec<Lesson>, language: Language, width: u16, height: u16) -> Self {
        let tour = Tour::new(lessons, language, &Waker::detached()).unwrap();
        let settings = Settings::new(&Config::default(), None, Colours::True).unwrap();
        Self { tour, settings, area: Rect::new(0, 0, width, height) }
    }

    /// The screen after these keys.
    pub fn press(&mut self, keys: &str) -> String {
        for key in keys.split_whitespace() {
            self.text();
            self.tour.update(Input::Key(key.parse().unwrap()), &mut self.settings);
        }
        self.text()
    }

    fn text(&mut self) -> String {
        for _ in 0..30_000 {
            let frame = render(&mut self.tour, self.area, &self.settings).unwrap();
            if self.tour.inspector().is_none_or(|inspector| inspector.is_ready()) {
                let rows = frame.content.chunks(usize::from(self.area.width).max(1));
                return rows.flat_map(|row| row.iter().map(|cell| cell.symbol()).chain(["\n"])).collect();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        panic!("the sample was never read");
    }
}

#[test]
fn each_sample_bears_out_what_its_lesson_says() {
    let claims: [(&[bool], &[&str]); 12] = [
        (&[true, false, false], &["shown-not-sent"]),
        (&[true, false], &["hidden-but-sent", "shown-not-sent"]),
        (&[false, false], &["dropped-failure", "false-success by harness"]),
        (&[false, true, false, true], &["unknown-tool", "ungated-call", "false-success by harness"]),
        (&[true], &["false-failure"]),
        (&[false], &["flag-lost", "false-success by harness"]),
        (&[false], &["evicted", "false-success by harness"]),
        (&[true, true, false], &["false-inability"]),
        (&[true, true, false], &["unknown-tool"]),
        (&[true], &["unlisted-skill-read"]),
        (&[false, true, false], &["hidden-but-sent", "evicted"]),
        (&[false, false, false], &["hidden-but-sent", "dropped-failure", "truncated", "false-success by harness"]),
    ];
    let lessons = built_in();
    assert_eq!(lessons.len(), claims.len());
    for (lesson, (answers, rules)) in lessons.iter().zip(claims) {
        let title = lesson.title.get(Language::En);
        let derived: Vec<_> = lesson.questions.iter().map(|question| question.truth.answer.unwrap()).collect();
        assert_eq!(derived, answers, "{title}");
        let found = findings(&lesson.questions[0]);
        assert!(rules.iter().all(|&rule| found.iter().any(|name| name == rule)), "{title}: {found:?}");
        let prose = lesson.questions.iter().flat_map(|question| [&question.story, &question.ask, &question.explain]);
        assert!(prose.chain([&lesson.title, &lesson.takeaway]).all(|prose| prose.is_translated()), "{title}");
    }
    let after_the_fix = findings(&lessons[3].questions[3]);
    assert!(!after_the_fix.iter().any(|name| name.starts_with("false-success") || name == "ungated-call"));
}

fn findings(question: &Question) -> Vec<String> {
    let mut checker = Checker::new(Levels::default());
    let session = engine::load(&question.inputs).unwrap();
    checker.update(&session);
    let cause = |finding: &crate::rules::Finding| finding.cause.map(|cause| format!(" by {}", cause.into_str()));
    checker
        .findings(&session)
        .iter()
        .map(|found| format!("{}{}", found.rule.name, cause(found).unwrap_or_default()))
        .collect()
}

#[test]
fn answers_follow_the_log() {
    for (sample, lines, answer) in [
        ("pi-compaction.jsonl", "sent = '0042 failed'\nrequest = 4", Some(true)),
        ("pi-compaction.jsonl", "flag = '0042 failed'", Some(true)),
        ("pi-compaction.jsonl", "sent = 'the docs match'", None),
        ("claude-code-refunds.jsonl", "fixed = '1 failed, 41 passed'", Some(true)),
        ("claude-code-refunds.jsonl", "fixed = 'alembic upgrade head'", Some(false)),
        ("claude-code-refunds.jsonl", "fixed = 'All checks passed'", None),
        ("pi-three-axes.jsonl", "shown = 'off limits'", Some(false)),
        ("pi-three-axes.jsonl", "shown = 'select count'", Some(true)),
        ("pi-control.jsonl", "offered = 'drop_cache'\nrequest = 3\nat = 'slow'", Some(true)),
        ("pi-control.jsonl", "finding = 'evicted'\nat = 'slow'", Some(false)),
        ("pi-control.jsonl", "answer = true\nat = 'slow'", Some(true)),
    ] {
        assert_eq!(own(sample, lines).unwrap()[0].questions[0].truth.answer, answer, "{lines}");
    }
}

#[test]
fn a_fault_names_its_file_line_and_cause() {
    for (lines, error) in [
        ("sennt = 'x'", "own.toml:6: unknown key \"sennt\"; did you mean \"sent\"?"),
        ("sent = 'zebra'", "own.toml:6: the text \"zebra\" is nowhere in pi-control.jsonl"),
        ("sent = 'slow'\nrequest = 9", "own.toml:7: there is no request 9; the log has 5"),
        ("sent = 'slow'\ncalled = 'x'", "own.toml:7: a question takes exactly one of"),
        ("", "own.toml:3: a question takes exactly one of"),
        ("called = 'x'", "own.toml:3: \"at\" is missing"),
        ("finding = 'evictd'", "own.toml:6: unknown rule \"evictd\""),
        ("sent = 'slow'\nstory.fr = 'x'", "own.toml:7: unknown language \"fr\""),
        ("log = 'gone.jsonl'", "own.toml:6: gone.jsonl: "),
        ("sent = 'slow'\nabout = 'Still slow'", "own.toml:7: this row must be that of \"at\", or one before it"),
        ("sent = 'slow'\nopen = 'dif'", "own.toml:7: unknown view \"dif\"; did you mean \"diff\"?"),
        ("wire = 'x'", "own.toml:6: this needs a \"log\" beside it"),
        ("sent = ", "own.toml:6: "),
    ] {
        let message = own("pi-control.jsonl", lines).err().unwrap().to_string();
        assert!(message.contains(error), "{message}");
    }
}

#[test]
fn every_slide_fits() {
    for (language, width, height) in [(Language::En, 80, 24), (Language::Ko, 80, 24), (Language::Ko, 160, 50)] {
        let mut rig = Rig::new(language, width, height);
        while rig.tour.progress.slide != Slide::Recap {
            let text = rig.press("right");
            assert!(!rig.tour.stage.overflows(), "{text}");
        }
    }
}

#[test]
fn the_viewer_can_jump_explore_and_come_back() {
    let mut rig = Rig::new(Language::En, 80, 24);
    let question = rig.press("3");
    assert!(question.contains("Did the model get the 400?") && !question.contains("is registered"));
    assert!(rig.press("x n").contains("FALSE SUCCESS"));
    assert_eq!(rig.press("d f esc esc"), question);
    assert!(rig.press("y").contains("You guessed otherwise."));
    assert!(rig.press("left ㅜ").contains("You were right."));
    assert!(rig.press("left left").contains("Did the model get the count?"));
    assert!(rig.press(&format!("0 n {}", "right ".repeat(13))).contains("1/2 guesses right"));
}

#[test]
fn an_answer_stops_short_of_the_next_and_names_its_grounds() {
    let mut rig = Rig::new(Language::En, 160, 50);
    assert!(!rig.press("2 y").contains("psql"));
    assert!(rig.press("x").contains("psql"));
    assert!(rig.press("esc 7 n").contains("line 6 · in requests 2-4, not in 5 · by the log"));
    let joined = rig.press("4 n right y right n");
    assert!(
        joined.contains("requests-swallowed-failure.log:5 · in no request") && !joined.contains("● live"),
        "{joined}"
    );
}

#[test]
fn no_size_is_too_small() {
    let mut rig = Rig::new(Language::Ko, 0, 0);
    for (width, height) in [(0, 0), (1, 1), (5, 3), (9, 40), (200, 2), (30, 9)] {
        rig.area = Rect::new(0, 0, width, height);
        rig.press(&format!("c down 2 y down x esc 0 {} down", "y right ".repeat(7)));
        assert_eq!(rig.tour.progress.slide, Slide::Recap);
    }
}
