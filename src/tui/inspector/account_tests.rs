//! The inspector's account of a session: each cause once, and how each turn ends.

use ratatui::layout::Position;
use serde_json::json;

use super::rig::{Rig, record, said, talk};
use crate::tui::app::Input;

/// A hidden memo and the reply to it, as the records with this number and the next.
fn memo(number: usize) -> String {
    let text = format!("Memo {number}.");
    let memo = json!({"type": "custom_message", "customType": "rules", "content": text, "display": false});
    record(number, memo) + &said(number + 1, "assistant", &format!("Reply {number}."))
}

fn memos(count: usize) -> String {
    talk(["go"]) + &(0..count).map(|at| memo(1 + 2 * at)).collect::<String>()
}

/// A call and its result, as the records with this number and the next.
fn call(number: usize, tool: &str, arguments: serde_json::Value, output: &str, failed: bool) -> String {
    let id = format!("c{number}");
    let content = json!([{"type": "toolCall", "id": id, "name": tool, "arguments": arguments}]);
    let call = json!({"role": "assistant", "content": content, "stopReason": "toolUse"});
    let content = json!([{"type": "text", "text": output}]);
    let result =
        json!({"role": "toolResult", "toolCallId": id, "toolName": tool, "content": content, "isError": failed});
    [(number, call), (number + 1, result)]
        .map(|(at, it)| record(at, json!({"type": "message", "message": it})))
        .concat()
}

fn pytest(number: usize, output: &str) -> String {
    call(number, "bash", json!({"command": "pytest"}), output, output.contains("failed"))
}

fn red_tests_then_an_edit() -> String {
    let edit = call(3, "edit", json!({"path": "a.py"}), "Edited.", false);
    talk(["go"]) + &pytest(1, "1 failed, 8 passed in 0.1s") + &edit
}

const RED: &str = "✗ tests: pytest failed for 1 of 9 at line 4, then 1 edit";

#[test]
fn a_cause_is_counted_and_visited_once_and_marks_every_repeat() {
    let mut rig = Rig::new(&memos(3), 140, 40);
    let screen = rig.press("n n");
    assert!(screen.contains("! 1 warning ×3") && screen.contains("line 3: ×3 extension rules"), "{screen}");
    assert!(rig.chosen().contains("Memo 1."));
    assert_eq!(screen.matches("HIDDEN BUT SENT").count(), 3);
    let second = rig.press("down down e");
    assert!(second.contains("warning · line 5 · ×3 extension rules") && second.contains("2 more times"), "{second}");
    rig.press("2");
    assert!(rig.chosen().contains("Memo 5."), "{}", rig.text());
}

#[test]
fn the_list_has_a_cause_once_and_opens_its_repeats() {
    let mut rig = Rig::new(&memos(20), 100, 24);
    assert!(rig.press("f").contains("Findings 1 of 1"));
    assert!(rig.press("right G").contains("Repeats 20 of 20"));
    assert!(rig.press("left").contains("Findings 1 of 1"));
    rig.press("right down enter");
    assert!(rig.chosen().contains("Memo 3."), "{}", rig.text());
}

#[test]
fn a_sub_agent_counts_a_cause_once() {
    let delegation = include_str!("../../../tests/fixtures/inspector/delegation.jsonl");
    let mut lines: Vec<String> = delegation.lines().map(str::to_owned).collect();
    // The child makes its call twice, and gets no result.
    let again = lines[3].replace("s2", "s3").replace(r#""s1""#, r#""s2""#).replace("t2", "t3");
    lines[4] = again;
    let panel = Rig::new(&(lines.join("\n") + "\n"), 160, 28).press("s");
    assert_eq!(panel.matches("missing-result  ×2 tool Bash").count(), 1, "{panel}");
}

#[test]
fn a_fault_of_the_whole_log_is_not_put_down_to_one_source() {
    let orphan = |number, role| said(number, role, "Hello").replace(&format!("r{}", number - 1), "lost");
    let log = talk(["go", "done"]) + &orphan(2, "user") + &orphan(3, "assistant");
    let list = Rig::new(&log, 140, 24).press("f");
    assert!(list.contains("×2 several sources"), "{list}");
}

#[test]
fn a_replay_counts_the_repeats_so_far() {
    let mut rig = Rig::new(&memos(3), 140, 40);
    let screen = rig.press("r space right right right right");
    assert!(screen.contains("Reply 3.") && screen.contains("! 1 warning ×2"), "{screen}");
}

#[test]
fn a_new_repeat_gets_its_mark_on_a_live_session() {
    let mut rig = Rig::new(&memos(1), 140, 40);
    rig.append(&memo(3));
    rig.wait_for("! 1 warning ×2");
    assert_eq!(rig.text().matches("HIDDEN BUT SENT").count(), 2);
}

#[test]
fn a_turn_ends_with_its_checks_and_they_follow_the_log() {
    let mut rig = Rig::new(&red_tests_then_an_edit(), 120, 30);
    let line = rig.text().lines().position(|line| line.contains(RED)).unwrap_or_else(|| panic!("{}", rig.text()));
    rig.input(Input::Click(Position::new(20, line as u16)));
    assert!(rig.chosen().contains("1 failed, 8 passed"));
    rig.append(&(pytest(5, "9 passed in 0.1s") + &said(7, "user", "Thanks")));
    rig.press("G");
    rig.wait_for("✓ tests: pytest passed 9 at line 8");
    rig.wait_for("Thanks");
    let screen = rig.text();
    assert!(!screen.contains(RED) && screen.find("✓ tests") < screen.find("Thanks"), "{screen}");
}

#[test]
fn a_narrow_screen_keeps_the_end_of_a_check() {
    assert!(Rig::new(&red_tests_then_an_edit(), 46, 24).text().contains("then 1 edit"));
}

#[test]
fn neither_a_replay_nor_a_mask_tells_how_a_turn_will_end() {
    let mut rig = Rig::new(&(red_tests_then_an_edit() + &pytest(5, "9 passed in 0.1s")), 120, 60);
    assert!(rig.press("g down down enter").contains("fixed at line 8"));
    let early = rig.press("esc r space right right enter");
    assert!(early.contains("not put right so far") && !early.contains("line 8"), "{early}");
    assert!(rig.press("esc right right right right").contains("✓ tests"));
    rig.inspector.set_masked(&rig.settings, true);
    assert!(!rig.text().contains("✓ tests"));
}

#[test]
fn a_reply_lists_its_claims_with_their_reasons() {
    let mut rig = Rig::new(&(red_tests_then_an_edit() + &said(5, "assistant", "All tests pass.")), 120, 28);
    let delivery = rig.press("enter tab");
    assert!(
        delivery.contains("! unbacked: pytest failed for 1 of 9 at line 4") && delivery.contains(RED),
        "{delivery}"
    );
    rig.press("1");
    assert!(rig.chosen().contains("1 failed, 8 passed"));
}
