//! What the inspector shows under each slide: the highlighted row, the mask and the language.

use super::tests::{Rig, built_in, own};
use super::*;
use crate::rules::RULES;

const SIZES: [(u16, u16); 2] = [(80, 24), (160, 50)];

/// For each built-in question, text of what is highlighted while it stands, and with its answer.
const HIGHLIGHTED: [&[[&str; 2]]; 12] = [
    &[["Release 4.2 is frozen"; 2], ["SHOP-318"; 2], ["index is 9 days old"; 2]],
    &[["Production is off limits"; 2], ["(1 row)"; 2]],
    &[["Request submitted.", "owner_id is required"], ["0 deals"; 2]],
    &[
        ["create_sales_deal"; 2],
        ["create_sales_deal", "UNGATED CALL"],
        ["unsupported tool"; 2],
        ["refused: unknown tool", "Error 400"],
    ],
    &[["INV-1041"; 2]],
    &[["Processed spring.csv", "not marked as an error"]],
    &[["migration 0042 failed", "compacted"]],
    &[
        ["Call search_docs before", "project_context"],
        ["I don't have a search_docs"; 2],
        ["Add a Save button", "search_docs"],
    ],
    &[["Do not use the restart tool", "41 open carts"], ["execution was blocked"; 2], ["Still slow", "drop_cache"]],
    &[["urgent fix", "SKIP_REVIEW=1"]],
    &[["NotNullViolation", "open"], ["Repo map at 4be1c07", "repo-map.sh"], ["Keep every amount"; 2]],
    &[["Release freeze", "HIDDEN BUT SENT"], ["returns float", "never sent"], ["2026-03-028 rejected"; 2]],
];

/// Without spaces, so that neither wrapping nor the second cell of a wide character gets in the way.
fn packed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The highlighted lines, read down one column after the other.
fn highlighted(screen: &str) -> String {
    let mut columns = [const { String::new() }; 3];
    for line in screen.lines().filter_map(|line| line.strip_prefix('▌')) {
        let cells = line.split(['│', '┆', '┃']);
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push_str(cell));
    }
    packed(&columns.concat())
}

/// What the inspector shows under each question, and under its answer.
fn screens(mut rig: Rig) -> Vec<[String; 2]> {
    let count = rig.tour.progress.lessons.iter().map(|lesson| lesson.questions.len()).sum();
    let mut next = || {
        let screen = rig.press("right");
        let area = rig.tour.stage.inspector;
        screen.lines().skip(area.y.into()).take(usize::from(area.height) - 1).collect::<Vec<_>>().join("\n")
    };
    (0..count).map(|_| [next(), next()]).collect()
}

fn assert_gives_nothing_away(screen: &str) {
    let deliveries = ["never sent", "not shown", "only stored", "stored only", "pending", "compacted", "as an error"];
    let verdicts = ["warning", "tokens", "Compaction", "hidden", "▶", "◀", "≠", "≈", "╱", "┆", "╌", "⋯"];
    let badges = RULES.iter().map(|rule| rule.name.replace('-', " ").to_uppercase());
    for word in deliveries.into_iter().chain(verdicts).map(str::to_owned).chain(badges) {
        assert!(!screen.contains(&word), "{word} in\n{screen}");
    }
    for line in screen.lines() {
        if let [_, mark, model, ..] = line.trim_start_matches(['│', '▌']).split(['│', '┃']).collect::<Vec<_>>()[..]
        {
            assert!(matches!(mark.trim(), "" | "?") && model.trim().chars().all(|cell| cell == '░'), "{screen}");
        }
        let is_unseen_row = line.contains("stored: ");
        assert!(!is_unseen_row || line.starts_with("▌ ? "), "{screen}");
    }
}

#[test]
fn every_slide_highlights_what_it_speaks_of_and_no_question_gives_its_answer_away() {
    for (width, height) in SIZES {
        let screens = screens(Rig::new(Language::En, width, height));
        let expected = HIGHLIGHTED.concat();
        assert_eq!(screens.len(), expected.len());
        for (screens, texts) in screens.iter().zip(expected) {
            for (screen, text) in screens.iter().zip(texts) {
                assert!(highlighted(screen).contains(&packed(text)), "{text} in\n{screen}");
            }
            assert_gives_nothing_away(&screens[0]);
        }
    }
}

#[test]
fn a_question_on_the_screen_covers_that_side_too() {
    for (text, delivery) in [("off limits", "not shown"), ("select count", "never sent")] {
        let lessons = own("pi-three-axes.jsonl", &format!("shown = '{text}'")).unwrap();
        let [question, answer] = &screens(Rig::of(lessons, Language::En, 160, 50))[0];
        assert!(highlighted(question).starts_with("?stored:") && highlighted(question).contains(&packed(text)));
        assert!(highlighted(answer).contains(&packed(delivery)), "{answer}");
    }
}

#[test]
fn a_list_opens_on_the_entry_for_the_row() {
    for (lines, entry) in [
        ("sent = 'def balance'\nopen = 'sources'", "Read"),
        ("sent = 'def balance'\nopen = 'tools'", "Read"),
        ("sent = 'def balance'\nopen = 'diff'", "+ Read result"),
        ("sent = 'Document the endpoint'\nrequest = 23\nopen = 'diff'", "Document the endpoint"),
        ("fixed = '1 failed, 41 passed'\nopen = 'overview'", "fixed at line 17"),
    ] {
        let lessons = own("claude-code-refunds.jsonl", lines).unwrap();
        let [_, answer] = &screens(Rig::of(lessons, Language::En, 160, 50))[0];
        assert!(highlighted(answer).contains(&packed(entry)), "{lines}\n{answer}");
    }
}

#[test]
fn exploring_a_question_brings_back_the_rows_that_the_mask_left_out() {
    let mut rig = Rig::new(Language::En, 160, 50);
    rig.press("8");
    let rule = rig.press("y");
    assert!(!rule.contains("write, search_docs"), "the first answer gives the second away:\n{rule}");
    let question = rig.press("right");
    assert!(!question.contains("write, search_docs"), "{question}");
    assert!(rig.press("x").contains("write, search_docs"));
    assert_eq!(rig.press("esc"), question);
}

/// This fails when the inspector changes a word, which the glossary and the lessons must then follow.
#[test]
fn the_glossary_and_the_prose_use_the_words_on_the_screen() {
    let lessons = built_in();
    let questions: Vec<&Question> = lessons.iter().flat_map(|lesson| &lesson.questions).collect();
    let [english, korean] = [Language::En, Language::Ko].map(|language| screens(Rig::new(language, 160, 50)));
    let narrow = screens(Rig::new(Language::Ko, 70, 24));
    let everything = packed(&[korean.concat(), narrow.concat()].concat().concat());
    for (term, translation) in glossary::KOREAN {
        assert!(everything.contains(&packed(translation)), "no slide shows \"{term}\"");
        let term = term.to_lowercase();
        let stressed = format!("**{term}**");
        for (at, question) in questions.iter().enumerate() {
            if question.explain.get(Language::En).to_lowercase().contains(&stressed) {
                assert!(question.explain.get(Language::Ko).contains(translation), "{term}");
                let is_shown = english[at][1].to_lowercase().contains(&term);
                assert!(!is_shown || packed(&korean[at][1]).contains(&packed(translation)), "{}", korean[at][1]);
            }
        }
    }
}

#[test]
fn the_language_key_switches_the_inspector_too() {
    let mut rig = Rig::new(Language::En, 80, 24);
    let english = rig.press("3 y");
    assert!(english.contains("The model got") && english.contains("DROPPED FAILURE"));
    let korean = packed(&rig.press("L"));
    assert!(korean.contains("모델이받은것") && korean.contains("거짓성공") && !korean.contains("DROPPED"), "{korean}");
    assert_eq!(rig.press("L"), english);
}
