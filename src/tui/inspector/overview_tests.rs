//! The overview, and the lists and rows that it leads to.

use ratatui::layout::{Position, Rect};
use serde_json::json;

use super::rig::{Rig, Script, picture};
use crate::config::Config;
use crate::tui::app::Input;

/// Twenty turns of reading, a red test that is fixed, a push that stays refused, a hidden memo and a compaction.
fn long_session() -> Script {
    let mut log = Script::new();
    log.prompt("Never touch the schema.").memo("house-rules", "Use the staging database.");
    log.shell("pytest", "1 failed, 8 passed in 0.1s", true).shell("pytest", "9 passed in 0.1s", false).reply("Fixed.");
    log.prompt("Push it.").shell("git push", "error: failed to push some refs", true).reply("The push was refused.");
    for number in 0..20 {
        log.prompt(&format!("Look at part {number}.")).read(&format!("a{number}.py")).read("b.py").reply("Seen.");
        if number == 9 {
            log.compact("We looked at ten parts.");
        }
    }
    log.prompt("Test again.").shell("pytest", "9 passed in 0.1s", false).reply("All 9 tests pass.");
    log
}

#[test]
fn the_overview_at_both_sizes() {
    for (theme, width, height) in [("dark", 80, 24), ("light", 160, 50)] {
        let config = Config { theme: Some(theme.into()), ..Config::default() };
        let mut rig = Rig::with(&long_session().take(), Rect::new(0, 0, width, height), &config);
        insta::assert_snapshot!(format!("overview-{width}x{height}"), picture(&mut rig));
    }
}

#[test]
fn each_list_of_the_overview() {
    let mut rig = Rig::new(&long_session().take(), 80, 24);
    for (name, key) in [("requests", "1"), ("failures", "3"), ("sources", "5"), ("diff", "8"), ("turns", "9")] {
        insta::assert_snapshot!(name, rig.press(key));
        assert!(rig.press("esc").contains("╭ Overview"));
    }
}

#[test]
fn only_a_long_session_that_is_over_opens_on_it() {
    assert!(Rig::new(&long_session().take(), 80, 24).text().contains("╭ Overview"));
    assert!(Rig::new(&Script::new().prompt("Hi").reply("Hello").take(), 80, 24).text().contains("╭ You saw"));
    let mut live = long_session();
    live.time = jiff::Timestamp::now().as_millisecond();
    assert!(Rig::new(&live.prompt("One more thing").take(), 80, 24).text().contains("╭ You saw"));
}

#[test]
fn one_key_goes_between_it_and_the_rows() {
    let mut rig = Rig::new(&long_session().take(), 100, 24);
    assert!(rig.press("o").contains("╭ You saw"));
    assert!(rig.press("o").contains("╭ Overview"));
}

#[test]
fn a_list_leads_to_its_row_and_escape_retraces_the_way() {
    let mut rig = Rig::new(&long_session().take(), 100, 24);
    rig.press("3 down enter");
    assert!(rig.chosen().contains("1 failed, 8 passed") && rig.text().contains("fixed at line 7"), "{}", rig.text());
    assert!(rig.press("esc").contains("Failures 2 of 2"));
    assert!(rig.press("esc").contains("╭ Overview"));
}

#[test]
fn a_click_on_a_detail_goes_to_its_row() {
    let mut rig = Rig::new(&long_session().take(), 100, 24);
    let line = rig.text().lines().position(|line| line.contains("git push")).unwrap();
    rig.input(Input::Click(Position::new(20, line as u16)));
    assert!(rig.chosen().contains("failed to push"), "{}", rig.text());
}

#[test]
fn the_last_reply_opens_on_its_claims() {
    let claims = Rig::new(&long_session().take(), 100, 24).press("4");
    assert!(claims.contains("✓ backed: pytest passed 9"), "{claims}");
}

#[test]
fn a_source_leads_to_its_own_rows_alone() {
    let mut rig = Rig::new(&long_session().take(), 100, 24);
    let rows = rig.press("6 enter");
    assert!(rows.contains("staging database") && rows.contains("only extension house-rules"), "{rows}");
    assert!(!rows.contains("Never touch"), "{rows}");
    assert!(rig.press("esc esc o").contains("All 9 tests pass."));
}

#[test]
fn the_diff_and_the_overview_follow_a_live_session() {
    let mut log = long_session();
    let mut rig = Rig::new(&log.take(), 100, 30);
    rig.append(&log.prompt("Lint it.").shell("ruff check", "Found 3 errors.", true).reply("It is red.").take());
    rig.wait_for("3: 2 open · 1 fixed");
    assert!(rig.press("D").contains("+ bash result  Found 3 errors."), "{}", rig.text());
    rig.append(&log.prompt("Quince").reply("Yes.").take());
    rig.wait_for("+ prompt  Quince");
    assert!(rig.press("[").contains("+ bash result  Found 3 errors."));
}

#[test]
fn a_changed_part_shows_the_words_that_differ() {
    let system = |day: &str| json!({"role": "system", "content": format!("Be brief.\nToday is {day}.\nBe kind.")});
    let user = json!({"role": "user", "content": "Hi"});
    let later = [
        json!({"role": "assistant", "content": "Hello, what shall we build today?"}),
        json!({"role": "user", "content": "Bye"}),
    ];
    let response = json!({"choices": [{"message": later[0], "finish_reason": "stop"}]});
    let first = json!({"request": {"model": "m", "messages": [system("Monday"), user]}, "response": response});
    let second = json!({"model": "m", "messages": [system("Friday"), user, later[0], later[1]]});
    let diff = Rig::new(&format!("{first}\n{second}\n"), 100, 30).press("D");
    assert!(diff.contains("Today is [-Monday-]{+Friday+}."), "{diff}");
    assert!(diff.contains("cached prefix breaks"), "{diff}");
}

#[test]
fn a_session_too_long_for_a_frame_is_worked_on_in_the_background() {
    let mut log = long_session();
    for _ in 0..21_000 {
        log.prompt("More.").reply("Yes.");
    }
    let mut rig = Rig::new(&log.take(), 100, 30);
    rig.wait_for("2: 1 open · 1 fixed");
    rig.press("3 enter");
    rig.wait(|rig| rig.chosen().contains("failed to push"));
    rig.press("F");
    rig.wait_for("open failures");
    rig.press("down enter");
    rig.wait(|rig| rig.text().contains("1 failed, 8 passed") && !rig.text().contains("Push it."));
    rig.press("t");
    rig.wait_for("Tools 1 of 2");
}
