//! Expectations, against small made-up sessions.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Checker, Finding, Level, Levels};
use crate::analysis::expectations::Growth;
use crate::config::expectations::from_text;
use crate::harness::testing::{Script, follow};
use crate::session::{Builder, Draft, Kind, Marks, Request, Session, ThreadId};

const ALWAYS: &str = "text = 'Never push'\nsent = 'always'";
const EACH_TURN: &str = "tool = 'speak'\ncalled = 'each-turn'";

fn checker(table: &str) -> Checker {
    let expectations = from_text(&format!("[[expect]]\n{table}")).unwrap();
    Checker::new(Levels { least: Level::Warning, expectations, ..Levels::default() })
}

fn findings(session: &Session, table: &str) -> Vec<Arc<Finding>> {
    let mut checker = checker(table);
    checker.update(session);
    checker.findings(session)
}

/// Every finding of every rule, on a line each.
fn said(session: &Session, table: &str) -> String {
    let line = |finding: &Arc<Finding>| {
        let line = session[finding.subject()].line().unwrap_or(0);
        format!("{line} {} ×{}: {}", finding.level.into_str(), finding.count(), finding.message)
    };
    findings(session, table).iter().map(line).collect::<Vec<_>>().join("\n")
}

fn start() -> Script {
    Script::new().system(json!({"preamble": "Be brief."}), &["bash", "speak"])
}

fn rules() -> Value {
    json!({"type": "custom_message", "customType": "team-rules", "content": "Never push.", "display": false})
}

fn speak(script: Script) -> Script {
    script.call("speak", json!({})).result("spoken", json!({}))
}

#[test]
fn what_is_expected_is_no_hidden_text_and_what_is_forbidden_is_one_finding() {
    let session = start().user("one").entry(rules()).reply("a").user("two").entry(rules()).reply("b").read();
    for table in [ALWAYS, "source = 'team-rules'\nsent = 'always'", "source = 'team-rules'\nsent = 'once'"] {
        assert_eq!(said(&session, table), "");
    }
    assert_eq!(
        said(&session, "text = 'Never push'\nsent = 'never'"),
        "4 error ×2: \"Never push\" must never reach the model, but request 1 held it, in text (team-rules)."
    );
    assert_eq!(findings(&session, "text = 'Be brief'\nsent = 'always'")[0].rule.name, "hidden-but-sent");
}

#[test]
fn a_compaction_loses_a_text_unless_it_is_repeated_before_the_next_request() {
    let compacted = |summary: &str| start().user("one").entry(rules()).reply("a").user("two").compact(summary, "e5");
    let lost = compacted("A plan.").reply("b").user("three").entry(rules()).reply("c").read();
    assert_eq!(
        said(&lost, ALWAYS),
        "7 error ×1: \"Never push\" must be in every request, but it is gone from request 2 until request 3 \
         (compacted). It came at line 4."
    );
    assert_eq!(said(&lost, "text = 'Never push'\nsent = 'once'"), "");
    assert_eq!(said(&compacted("A plan.").read(), ALWAYS), "");
    assert_eq!(said(&compacted("A plan.").entry(rules()).reply("b").read(), ALWAYS), "");
    assert_eq!(said(&compacted("Never push.").reply("b").read(), ALWAYS), "");
}

#[test]
fn text_that_is_only_stored_was_not_sent() {
    let entry = json!({"type": "custom", "customType": "team-rules", "data": "Never push."});
    let session = start().user("one").entry(entry).reply("a").read();
    assert!(
        said(&session, ALWAYS).starts_with("4 error ×1: \"Never push\" must be in every request, but no request held")
    );
    assert_eq!(said(&session, "text = 'Never push'\nsent = 'never'"), "");
}

#[test]
fn absence_is_an_error_only_where_the_log_has_that_kind_of_thing() {
    let [whole, partial] = [start(), Script::new()].map(|script| script.user("one").reply("a").read());
    let [error, warning] = [Level::Error, Level::Warning].map(Some);
    for (table, in_whole, in_partial) in [
        (ALWAYS, error, warning),
        ("text = 'key'\nsent = 'never'", None, warning),
        ("source = 'AGENTS.md'\nsent = 'once'", error, warning),
        ("source = 'team-rules'\nsent = 'always'", error, error),
        ("tool = 'write'\noffered = true", error, warning),
        ("tool = 'write'\noffered = false", None, warning),
        ("tool = 'bash'\noffered = true", None, warning),
        ("tool = 'bash'\noffered = false", error, warning),
        ("tool = 'bash'\ncalled = 'once'", error, error),
        ("tool = 'bash'\ncalled = 'never'", None, None),
    ] {
        let levels = [&whole, &partial].map(|session| findings(session, table).first().map(|finding| finding.level));
        assert_eq!(levels, [in_whole, in_partial], "{table}");
    }
    assert!(said(&partial, ALWAYS).ends_with("The log cannot settle this: it lacks the system prompt."));
}

#[test]
fn a_call_that_ran_shows_that_its_tool_was_offered() {
    let session = speak(Script::new().user("one")).reply("a").read();
    assert_eq!(said(&session, "tool = 'speak'\noffered = true\ncalled = 'once'"), "");
    assert!(said(&session, "tool = 'speak'\noffered = false").starts_with("3 error"));
}

#[test]
fn a_tool_that_is_taken_away_is_no_longer_offered() {
    let removal = json!({"role": "system", "sections": {}, "toolsRemoved": [{"name": "speak"}]});
    let session = start().user("one").reply("a").message(removal).user("two").reply("b").read();
    assert!(said(&session, "tool = 'speak'\noffered = true").contains("but it is gone from request 2 on"));
}

#[test]
fn a_deferred_tool_is_neither_offered_nor_withheld() {
    let mut session = Session::default();
    let mut out = Builder::new(&mut session, ThreadId::MAIN);
    out.thread_mut(ThreadId::MAIN).tools_known = true;
    out.push(Draft::definition("mcp__voice__speak", "speak").mark(Marks::DEFERRED));
    out.request(Request::default());
    drop(out);
    for is_wanted in [true, false] {
        let said = said(&session, &format!("tool = 'speak'\noffered = {is_wanted}"));
        assert!(said.contains("warning") && said.contains("deferred"), "{said}");
    }
}

#[test]
fn skipped_turns_are_one_finding() {
    let session = speak(start().user("one")).reply("a").user("two").reply("b").user("three").reply("c").read();
    assert_eq!(
        said(&session, EACH_TURN),
        "8 error ×2: speak must be called in each turn, but the turn from line 7 ended without it."
    );
}

#[test]
fn only_a_turn_that_ran_to_its_end_needs_the_call() {
    let text = json!([{"type": "text", "text": "Let me"}]);
    let stopped = |stop| start().user("one").assistant(text.clone(), stop);
    for script in [stopped("aborted"), stopped("error"), start().user("one"), start().user("one").bash("ls", "a", 0)] {
        assert_eq!(said(&script.read(), EACH_TURN), "");
        assert!(!said(&speak(script.user("two")).reply("b").read(), EACH_TURN).contains("each turn"));
    }
    let steered = speak(start().user("one")).user("and be quick").reply("a");
    assert_eq!(said(&steered.read(), EACH_TURN), "");
    let after_abort = speak(start().user("one")).assistant(text, "aborted").user("two").reply("b");
    assert!(said(&after_abort.read(), EACH_TURN).contains("the turn from line 7"));
}

#[test]
fn a_call_that_ends_a_turn_does_not_count_for_a_prompt_after_a_pause() {
    let at = |second: u32, message: Value| json!({"type": "message", "timestamp": format!("2026-03-01T10:00:{second:02}Z"), "message": message});
    let result = at(0, json!({"role": "toolResult", "toolCallId": "c1", "content": "spoken"}));
    let counts = [1, 40].map(|second| {
        let prompt = at(second, json!({"role": "user", "content": "two"}));
        let script = start().user("one").call("speak", json!({})).entry(result.clone()).entry(prompt).reply("b");
        findings(&script.read(), EACH_TURN).len()
    });
    assert_eq!(counts, [0, 1]);
}

#[test]
fn a_rewind_to_before_a_text_loses_it() {
    let session = start().user("one").entry(rules()).reply("a").from("e1").user("again").reply("b").read();
    assert!(said(&session, ALWAYS).contains("gone from request 2 on (other branch)"));
}

#[test]
fn a_sub_agent_can_make_the_call_and_need_not_get_the_text() {
    let mut session = Session::default();
    let mut out = Builder::new(&mut session, ThreadId::MAIN);
    let exchange = |out: &mut Builder, prompt: &'static str, tool: &'static str| {
        out.push(Draft::new(Kind::Prompt, prompt));
        let request = out.request(Request::default());
        let call = out.push(Draft::new(Kind::ToolCall, "{}").name(tool).answers(request));
        out.push(Draft::new(Kind::ToolResult, "ok").about(call));
        let request = out.request(Request::default());
        out.push(Draft::new(Kind::Reply, "Here.").answers(request));
        call
    };
    let call = exchange(&mut out, "Never push.", "task");
    out.thread = out.agent("helper");
    out.started_by(out.thread, call);
    exchange(&mut out, "Use the key.", "speak");
    drop(out);
    assert_eq!([ALWAYS, EACH_TURN].map(|table| said(&session, table)), ["", ""]);
    assert!(said(&session, "text = 'the key'\nsent = 'never'").contains("error"));
    assert!(said(&session, "text = 'the key'\nsent = 'always'").contains("only a sub-agent got it"));
    assert!(said(&session, "tool = 'speak'\ncalled = 'never'").contains("error"));
}

#[test]
fn a_growing_log_is_judged_at_the_end_of_a_turn_or_of_the_log() {
    let log = start().user("one").bash("ls", "a", 0).reply("a").user("two").text();
    let log = log + "\n";
    for (table, growth, expected) in [
        (EACH_TURN, Growth::Streaming, [0, 0, 0, 0, 0, 1, 1]),
        (ALWAYS, Growth::Live, [0, 0, 0, 0, 0, 1, 1]),
        (ALWAYS, Growth::Streaming, [0; 7]),
    ] {
        let mut checker = checker(table);
        let mut counts = Vec::new();
        let session = follow(log.split_inclusive('\n').take(7).map(str::as_bytes), |session| {
            checker.follow(session, growth);
            counts.push(checker.findings(session).len());
        });
        assert_eq!(counts, expected, "{table}");
        assert!(checker.update(&session));
        assert_eq!(checker.findings(&session), findings(&session, table));
    }
}
