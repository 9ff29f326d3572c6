//! How the rows are folded, divided, filtered and laid out.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::log::{Checked, Log};
use super::rig::{Rig, Script};
use super::rows::Rows;

fn two_turns() -> Script {
    let mut log = Script::new();
    log.prompt("Read them.").read("a.py").read("b.py").read("c.py");
    log.shell("pytest", "1 failed in 0.1s", true).read("d.py").reply("One test is red.");
    log.compact("Tests were run.").prompt("Push.").shell("git push", "error: failed to push", true).reply("Refused.");
    log
}

#[test]
fn calls_that_agree_fold_and_turns_and_compactions_divide() {
    insta::assert_snapshot!(Rig::new(&two_turns().take(), 100, 32).text());
}

#[test]
fn one_column_splits_only_where_the_sides_differ() {
    let mut log = two_turns();
    log.prompt("Go on.").memo("rules", "Use staging.").reply("Fine.");
    insta::assert_snapshot!(Rig::new(&log.take(), 100, 36).press("w S"));
}

#[test]
fn a_folded_run_opens_and_closes_and_a_search_finds_what_is_in_it() {
    let mut rig = Rig::new(&two_turns().take(), 100, 40);
    assert!(rig.press("g down enter").contains("text of b.py"));
    assert!(!rig.press("down left").contains("text of b.py"));
    assert!(rig.press("z").contains("text of b.py") && !rig.press("z").contains("text of b.py"));
    rig.search("/", "text of c.py");
    rig.press("enter");
    assert!(rig.chosen().contains("text of c.py"), "{}", rig.text());
}

#[test]
fn the_newest_call_stays_unfolded_until_the_model_has_its_result() {
    let mut log = Script::new();
    let mut rig = Rig::new(&log.prompt("Read.").read("a.py").read("b.py").read("c.py").take(), 100, 24);
    assert!(rig.text().contains("⋯ 2 calls") && rig.text().contains("text of c.py"), "{}", rig.text());
    rig.append(&log.reply("Done.").take());
    rig.wait_for("⋯ 3 calls");
}

#[test]
fn a_failure_that_a_pipe_hides_is_named_on_its_row() {
    for (width, keys) in [(160, "g"), (80, "g"), (80, "w"), (60, "g")] {
        let mut log = Script::new();
        log.prompt("Test.").shell("pytest | tail", "1 failed in 0.1s", false).shell(
            "cat old.log",
            "2 failed in 0.1s",
            false,
        );
        log.shell("pytest", "1 failed in 0.1s", true).reply("One test is red.");
        let screen = Rig::new(&log.take(), width, 30).press(keys);
        assert_eq!(screen.matches("✗ failure in output").count(), 1, "{screen}");
    }
}

#[test]
fn keys_go_from_failure_to_failure_and_from_turn_to_turn() {
    let mut rig = Rig::new(&two_turns().take(), 100, 24);
    for (keys, row) in
        [("x", "1 failed"), ("x", "failed to push"), ("X", "1 failed"), ("}", "Push."), ("{", "Read them.")]
    {
        rig.press(keys);
        assert!(rig.chosen().contains(row), "{keys}:\n{}", rig.text());
    }
    assert!(rig.press("{").contains("This is the first turn."));
}

#[test]
fn a_filter_keeps_calls_with_their_results_under_their_turns() {
    let mut rig = Rig::new(&two_turns().take(), 100, 30);
    let failed = rig.press("F down enter");
    for kept in ["Turn 1", "bash pytest", "1 failed", "Turn 2", "git push", "only failures"] {
        assert!(failed.contains(kept), "{kept}:\n{failed}");
    }
    assert!(!failed.contains("a.py"));
    let reads = rig.press("F down down down enter");
    assert!(reads.contains("only tool read") && reads.contains("text of a.py") && !reads.contains("pytest"), "{reads}");
    assert!(rig.press("esc").contains("Refused."));
}

#[test]
fn an_injection_opens_on_the_requests_that_held_it() {
    let mut log = Script::new();
    log.prompt("Go.").memo("rules", "Use staging.").read("a.py").reply("Done.");
    let details = Rig::new(&log.take(), 100, 24).press("n enter");
    assert!(details.contains("sent in 2 requests: 1-2") && details.contains("extension rules"), "{details}");
}

#[test]
fn without_a_screen_there_is_one_column_and_an_error_shows_its_text() {
    let call = json!({"id": "c", "type": "function", "function": {"name": "create", "arguments": "{}"}});
    let messages = json!([
        {"role": "user", "content": "Register Acme"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Queued."},
    ]);
    let request = json!({"model": "m", "messages": messages});
    let exchange = json!({"request": request, "response": {"error": {"message": "quota exceeded"}}});
    let screen = Rig::new(&format!("{exchange}\n"), 120, 24).text();
    assert!(screen.contains("the screen is not known") && !screen.contains('┬') && !screen.contains('╱'), "{screen}");
    assert!(screen.contains("Register Acme") && screen.contains("quota exceeded"), "{screen}");
}

#[test]
fn hidden_text_that_has_left_the_chosen_request_still_has_words() {
    let mut log = Script::new();
    log.prompt("Go.").memo("rules", "Use staging.").reply("Done.").compact("Short.").prompt("More.").reply("Yes.");
    let screen = Rig::new(&log.take(), 100, 30).press(": 2 enter");
    assert!(screen.contains("Use staging.") && screen.contains("not shown · compacted"), "{screen}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 16, ..Default::default() })]
    #[test]
    fn rows_that_grew_equal_rows_made_at_once(steps in prop::collection::vec(0..8u8, 16)) {
        let mut log = Script::new();
        let mut rig = Rig::new(&log.prompt("Start.").take(), 100, 24);
        for step in steps {
            match step {
                0 => log.prompt("Go on."),
                1 => log.reply("Fine."),
                2 => log.shell("make", "error: no rule", true),
                3 => log.memo("rules", "Again."),
                _ => log.read("a.py"),
            };
            let revision = rig.inspector.seen.revision;
            rig.append(&log.take());
            rig.wait(|rig| rig.inspector.seen.revision > revision);
        }
        rig.append(&log.reply("The end.").take());
        rig.wait_for("The end.");
        rig.wait(|rig| {
            let state = rig.inspector.runner.live.read();
            let rows = rig.inspector.transcript.rows();
            let fresh = Rows::new(&Log { state: &state, checked: &Checked::of(&state) }, rows.arrangement().clone());
            state.analysis.revision() == state.session.revision() && fresh.all() == rows.all()
        });
    }
}
