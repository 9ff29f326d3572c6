//! Drives the whole inspector without a terminal, on logs that the real engine reads.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ratatui::layout::{Position, Rect};
use serde_json::json;

use super::rig::{Rig, picture, record, said, talk};
use crate::config::Config;
use crate::engine::Inputs;
use crate::harness::{Target, testing};
use crate::text::visible::is_unseen;
use crate::tui::app::{Flow, Input, Screen};
use crate::tui::keys::GROUPS;
use crate::tui::theme;

/// A hidden memo, a failure that stays in `details`, a false claim, a rewind and a compaction.
const STORY: &str = include_str!("../../../tests/fixtures/inspector/story.jsonl");

/// A sub-agent that meets a failure and reports success.
const DELEGATION: &str = include_str!("../../../tests/fixtures/inspector/delegation.jsonl");

#[test]
fn every_theme_at_both_sizes() {
    for name in theme::names(None).unwrap() {
        for (width, height) in [(80, 24), (160, 50)] {
            let config = Config { theme: Some(name.clone()), ..Config::default() };
            let mut rig = Rig::with(STORY, Rect::new(0, 0, width, height), &config);
            rig.press("n n");
            insta::assert_snapshot!(format!("{name}-{width}x{height}"), picture(&mut rig));
        }
    }
}

#[test]
fn a_narrow_screen_stacks_the_sides() {
    insta::assert_snapshot!(Rig::new(STORY, 60, 30).press("n"));
}

#[test]
fn ascii_mode_leaves_no_glyph_in_any_view() {
    let mut rig = Rig::with(STORY, Rect::new(0, 0, 120, 60), &Config { ascii: true, ..Config::default() });
    for key in
        "o 1 enter esc esc 5 esc 9 esc o w S w S F esc D c esc g n n enter tab tab tab tab tab esc f b t s i ? esc [ [ z d a a a esc esc r space right r / e".split(' ')
    {
        let screen = rig.press(key);
        let stray: String = screen.chars().filter(|c| !c.is_ascii() && !STORY.contains(*c)).collect();
        assert_eq!(stray, "", "after {key}:\n{screen}");
    }
}

#[test]
fn findings_come_in_order_and_wrap_around() {
    let mut rig = Rig::new(STORY, 120, 30);
    for badge in ["HIDDEN BUT SENT", "DROPPED FAILURE", "FALSE SUCCESS"] {
        rig.press("n");
        assert!(rig.chosen().contains(badge), "{}", rig.text());
    }
    rig.press("n");
    assert!(rig.chosen().contains("HIDDEN BUT SENT"));
    rig.press("N");
    assert!(rig.chosen().contains("FALSE SUCCESS"));
}

#[test]
fn a_step_of_the_chain_jumps_and_escape_comes_back() {
    let mut rig = Rig::new(STORY, 100, 30);
    let sheet = rig.press("n n n enter");
    assert!(sheet.contains("The cause lies with the harness"), "{sheet}");
    rig.press("1");
    assert!(rig.chosen().contains("create_deal"), "{}", rig.text());
    rig.press("esc");
    assert!(rig.chosen().contains("FALSE SUCCESS"));
}

#[test]
fn details_follow_the_envelope_and_show_the_raw_record() {
    let mut rig = Rig::new(STORY, 120, 30);
    let delivery = rig.press("n n enter tab");
    for part in ["boundary", "labelled ok", "details stripped", "in request 2", "sightline record"] {
        assert!(delivery.contains(part), "{part}:\n{delivery}");
    }
    assert!(rig.press("shift-tab shift-tab").contains(r#""role": "toolResult""#));
    let Flow::Copy(copied) = rig.input(Input::Key("y".parse().unwrap())) else { panic!("nothing was copied") };
    assert!(STORY.lines().any(|line| line == copied));
}

#[test]
fn a_request_shows_only_its_own_context() {
    let mut rig = Rig::new(STORY, 160, 50);
    let first = rig.press(": 1 enter");
    assert!(first.contains("request 1/7") && first.contains("│ later") && !first.contains("╱ compacted"), "{first}");
    let last = rig.press(": 7 enter");
    assert!(last.contains("╱ compacted ╱") && last.contains("╱ other branch ╱"), "{last}");
    assert!(rig.press("[ [ ]").contains("request 6/7"));
    assert!(rig.press(": 9 enter").contains("They run from 1 to 7"));
}

#[test]
fn branches_form_a_tree() {
    let screen = Rig::new(STORY, 100, 24).press("b");
    for branch in ["● requests 1-2", "├ ○ request 3", "╰ ● requests 4-7"] {
        assert!(screen.contains(branch), "{branch}:\n{screen}");
    }
}

#[test]
fn tools_are_counted() {
    let screen = Rig::new(STORY, 100, 24).press("t");
    let line = screen.lines().find(|line| line.contains("create_deal")).unwrap();
    assert_eq!(line.split_whitespace().skip(1).take(3).collect::<Vec<_>>(), ["create_deal", "1", "1"]);
}

#[test]
fn filters_keep_what_they_name() {
    let mut rig = Rig::new(STORY, 160, 50);
    let differences = rig.press("d");
    assert!(differences.contains("staging CRM") && !differences.contains("Register the"), "{differences}");
    let entries = rig.press("d a a");
    assert!(entries.contains("unsupported tool") && !entries.contains("staging CRM"), "{entries}");
    assert!(rig.press("a").contains("No row passes the filter"));
    assert!(rig.press("esc").contains("Register the"));
}

#[test]
fn bookkeeping_is_left_out_until_it_is_asked_for_or_found() {
    let mut rig = Rig::new(STORY, 160, 50);
    assert!(!rig.text().contains("only stored"));
    assert!(rig.press(".").contains("entry, only stored: session"));
    rig.press("esc");
    rig.search("/", "5c1d7e02");
    rig.press("enter");
    assert!(rig.chosen().contains("5c1d7e02"), "{}", rig.text());
    let after = rig.press("esc n");
    assert!(!after.contains("only stored: session") && !after.contains("with bookkeeping"), "{after}");
}

#[test]
fn a_sub_agent_opens_from_its_call_and_leads_back() {
    let mut rig = Rig::new(DELEGATION, 120, 30);
    let both = rig.press("s");
    assert!(both.contains("deadlock detected") && both.contains("The schema is migrated"), "{both}");
    let call = rig.press("esc g down");
    assert!(rig.chosen().contains("sub-agent"), "{call}");
    assert!(!call.contains("./migrate.sh") && rig.press("right").contains("./migrate.sh"));
    rig.press("left");
    assert!(rig.chosen().contains("sub-agent"), "{}", rig.text());
}

#[test]
fn search_finds_text_deep_in_a_body_and_titles_by_a_few_letters() {
    let long = format!("{}the Needle lies here\n{}", "hay\n".repeat(100_000), "hay\n".repeat(50));
    let mut rig = Rig::new(&talk(["open the barn", &long, "a needle too", "done"]), 100, 24);
    assert!(rig.search("/", "needle").contains("1 of 2"));
    rig.press("enter");
    assert!(rig.chosen().contains("the Needle lies here"), "{}", rig.text());
    assert!(rig.press("enter tab tab").contains("the Needle lies here"));
    rig.press("esc n");
    assert!(rig.chosen().contains("a needle too"));
    assert!(rig.search("/", "Needle").contains("1 of 1"));
    rig.press("esc");
    rig.search("ctrl-p", "opbrn");
    rig.press("enter");
    assert!(rig.chosen().contains("open the barn"));
}

#[test]
fn search_finds_text_across_colour_codes_and_in_the_other_normal_form() {
    let mut rig = Rig::new(&talk(["go", "\x1b[31m2 failed\x1b[m, 3 passed", "cafe\u{301}.txt", "done"]), 100, 24);
    for query in ["failed, 3", "caf\u{e9}.txt"] {
        assert!(rig.search("/", query).contains("1 of 1"), "{}", rig.text());
        rig.press("esc");
    }
}

#[test]
fn an_unfolded_row_marks_the_words_that_only_one_side_has() {
    let message = json!({"role": "bashExecution", "command": "ls", "output": "alpha\nbeta", "exitCode": 0});
    let mut rig = Rig::new(&(talk(["go"]) + &record(1, json!({"type": "message", "message": message}))), 120, 24);
    let screen = rig.press("space");
    assert!(screen.lines().any(|line| line.matches("beta").count() == 2), "{screen}");
    let frame = rig.frame();
    let theme = rig.settings.theme();
    let marked = |role: theme::Role| -> String {
        let is_marked = |cell: &&ratatui::buffer::Cell| {
            Some(cell.fg) == theme[role].fg && cell.modifier == theme[role].add_modifier
        };
        frame.content.iter().filter(is_marked).map(|cell| cell.symbol()).collect()
    };
    let only_shown = marked(theme::Role::DiffScreen);
    let only_sent = marked(theme::Role::DiffModel);
    assert!(only_shown.contains('$') && only_sent.contains("Ran"), "{only_shown:?} {only_sent:?}");
    assert!(!only_shown.contains("alpha") && !only_sent.contains("alpha"));
}

#[test]
fn a_long_body_is_read_in_parts() {
    let mut rig = Rig::new(&talk([format!("{}THE END", "word ".repeat(60_000))]), 100, 24);
    assert!(rig.press("enter tab").contains("part 1 of 3"));
    assert!(rig.press("left G").contains("THE END"));
}

#[test]
fn following_pauses_counts_and_resumes() {
    let mut rig = Rig::new(&talk((0..40).map(|number| format!("text {number}"))), 100, 24);
    rig.append(&said(40, "user", "Apricot"));
    rig.wait_for("Apricot");
    rig.press("page-up");
    rig.append(&(said(41, "assistant", "Banana") + &said(42, "user", "Cherry")));
    rig.wait_for("↓ 2 new");
    assert!(!rig.text().contains("Cherry"));
    assert!(rig.press("G").contains("Cherry"));
}

#[test]
fn a_replaced_log_drops_what_pointed_into_the_old_one() {
    let mut rig = Rig::new(STORY, 100, 24);
    rig.press("n n n enter");
    rig.replace(&talk(["Kiwi"]));
    rig.wait_for("Kiwi");
    assert!(!rig.press("esc enter").contains("create_deal"));
}

#[test]
fn the_same_session_written_anew_keeps_the_place() {
    let mut rig = Rig::new(STORY, 100, 24);
    rig.press("n n n");
    rig.replace(&STORY.replace("/crm-sync", "/renamed"));
    rig.wait(|rig| rig.text().contains("renamed") && rig.inspector.is_ready());
    assert!(rig.chosen().contains("FALSE SUCCESS"), "{}", rig.text());
}

#[test]
fn a_deleted_log_is_named_and_only_a_file_takes_its_place() {
    let mut rig = Rig::new(STORY, 100, 24);
    let path = rig.folder.path().join("session.jsonl");
    std::fs::remove_file(&path).unwrap();
    #[cfg(unix)]
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    rig.wait_for("session.jsonl: it was deleted or moved");
    assert!(rig.text().contains("errors"), "{}", rig.text());
    rig.replace(&talk(["Kiwi"]));
    rig.wait_for("Kiwi");
}

#[test]
fn a_joined_server_log_has_its_own_line_numbers() {
    let folder = crate::discovery::samples::unpack().unwrap();
    let [log, server] = ["jsonl", "log"].map(|end| folder.path().join(format!("requests-swallowed-failure.{end}")));
    let inputs = Inputs { app_log: Some(server), ..Inputs::log(Target::file(log)) };
    let mut rig = Rig::open(inputs, folder, Rect::new(0, 0, 120, 30), &Config::default());
    let screen = rig.press("f");
    assert!(screen.contains("app-log:5") && screen.contains("line 4"), "{screen}");
}

#[test]
fn passing_updates_fold_into_the_last() {
    let level = |(number, level)| record(number, json!({"type": "thinking_level_change", "thinkingLevel": level}));
    let updates: String = (1..).zip(["minimal", "medium", "xhigh"]).map(level).collect();
    let mut rig = Rig::new(&(talk(["go"]) + &updates), 140, 24);
    let row = rig.chosen();
    assert!(row.contains("xhigh") && row.contains("×3") && !rig.text().contains("medium"), "{}", rig.text());
    assert!(rig.press("space").contains("medium"));
    assert!(!rig.press("d").contains("thinking_level"));
}

#[test]
fn the_next_finding_is_offered_only_if_there_is_one() {
    assert!(Rig::new(STORY, 80, 24).text().contains("n next finding"));
    assert!(!Rig::new(&talk(["go"]), 80, 24).text().contains("next finding"));
}

#[test]
fn a_missing_sub_agent_is_not_denied() {
    let parent: String =
        DELEGATION.split_inclusive('\n').filter(|line| !line.contains(r#""isSidechain":true"#)).collect();
    assert!(Rig::new(&parent, 80, 24).press("s").contains("their logs were not found"));
    assert!(Rig::new(STORY, 80, 24).press("s").contains("has no sub-agents"));
}

#[test]
fn repeats_fold_into_one_row_that_opens() {
    let memo = |number| {
        record(number, json!({"type": "custom_message", "customType": "m", "content": "Again", "display": true}))
    };
    let mut rig = Rig::new(&(talk(["go"]) + &(1..=800).map(memo).collect::<String>()), 100, 24);
    assert!(rig.chosen().contains("×800"));
    assert!(rig.press("space").matches("Again").count() > 10);
    assert!(rig.press("down left").contains("×800"));
}

#[test]
fn a_replay_shows_findings_when_they_become_knowable() {
    let mut rig = Rig::new(STORY, 120, 30);
    let mut screen = rig.press("r space");
    while !screen.contains("Request submitted") {
        screen = rig.press("right");
    }
    assert!(screen.contains("request 1/7") && screen.contains("HIDDEN BUT SENT"), "{screen}");
    assert!(!screen.contains("DROPPED FAILURE") && !screen.contains("is registered"), "{screen}");
    assert!(rig.press("right").contains("DROPPED FAILURE"));
    rig.press("+ + + + + space");
    rig.wait(|rig| rig.inspector.deadline().is_none());
    assert!(rig.text().contains("request 7/7"));
}

#[test]
fn the_mouse_chooses_and_scrolls() {
    let mut rig = Rig::new(&talk((0..40).map(|number| format!("text {number}."))), 100, 24);
    let line = rig.text().lines().position(|line| line.contains("text 37.")).unwrap();
    rig.input(Input::Click(Position::new(20, line as u16)));
    assert!(rig.chosen().contains("text 37."));
    rig.input(Input::Wheel(-30));
    assert!(!rig.text().contains("text 37."));
}

#[test]
fn a_mask_gives_nothing_away_until_it_is_lifted() {
    let mut rig = Rig::new(STORY, 160, 50);
    rig.inspector.set_masked(&rig.settings, true);
    assert!(!rig.text().contains("staging"));
    assert!(rig.inspector.focus(&rig.settings, |session| Some(testing::find(session, "staging"))));
    let covered = rig.text();
    assert!(rig.chosen().contains("stored: crm-memo  Use the staging CRM"));
    for secret in ["HIDDEN", "unsupported", "never sent", "error", "FALSE", "ompact", "only stored"] {
        assert!(!covered.contains(secret), "{secret}:\n{covered}");
    }
    rig.inspector.set_masked(&rig.settings, false);
    assert!(rig.chosen().contains("HIDDEN BUT SENT"));
}

#[test]
fn help_names_the_keys_in_force() {
    let config = Config { keys: vec![("replay".into(), vec!["f5".parse().unwrap()])], ..Config::default() };
    let help = Rig::with(STORY, Rect::new(0, 0, 160, 50), &config).press("?");
    assert!(help.lines().any(|line| line.contains("f5") && line.contains("start or leave a replay")), "{help}");
}

#[derive(Clone, Debug)]
enum Change {
    Input(Input),
    Resize(u16, u16),
}

fn happening() -> impl Strategy<Value = Change> {
    let keymap = crate::tui::keys::Keymap::new(&[]);
    let bound = GROUPS.iter().flat_map(|(_, bindings)| *bindings).flat_map(|binding| keymap.keys(binding.action));
    let keys: Vec<_> =
        bound.chain("1 2 7 backspace enter enter tab esc".split(' ').map(|key| key.parse().unwrap())).collect();
    prop_oneof![
        12 => prop::sample::select(keys).prop_map(|key| Change::Input(Input::Key(key))),
        1 => (0..130u16, 0..50u16).prop_map(|(x, y)| Change::Input(Input::Click(Position::new(x, y)))),
        1 => (-9..9isize).prop_map(|lines| Change::Input(Input::Wheel(lines))),
        1 => "[e등\\x1b\\t\\n]{0,3}".prop_map(|text| Change::Input(Input::Paste(text))),
        1 => (0..130u16, 0..50u16).prop_map(|(width, height)| Change::Resize(width, height)),
        1 => (0..14u16, 0..9u16).prop_map(|(width, height)| Change::Resize(width, height)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 64, ..Default::default() })]
    #[test]
    fn no_keys_or_sizes_break_it_or_let_a_control_character_through(delegates: bool, happenings in prop::collection::vec(happening(), 120)) {
        let hostile = "\x1b]0;title\x07\x1b[2J\u{9b}\u{202e}\t👨‍👩‍👧 등록\r\n\n| a |\n|-|\n| \0 |";
        let story = format!("{STORY}not json\x1b\n{}{}", said(90, "user", hostile), said(91, "assistant", hostile));
        let mut rig = Rig::new(if delegates { DELEGATION } else { &story }, 80, 24);
        for happening in happenings {
            match happening {
                Change::Input(input) => _ = rig.inspector.update(input, &mut rig.settings),
                Change::Resize(width, height) => rig.area = Rect::new(width % 3, height % 3, width, height),
            }
            let frame = rig.frame();
            prop_assert!(!frame.content.iter().any(|cell| cell.symbol().starts_with(|c: char| c.is_control() || is_unseen(c))));
        }
    }
}
