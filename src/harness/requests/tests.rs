//! Files of requests, written here and read whole.

use serde_json::{Value, json};

use crate::harness::testing::{context, find, read};
use crate::session::{Delivery, Presence, Session, ThreadId, Why};

/// Messages that alternate from the user's, and the reply to them.
fn exchange(texts: &[&str], reply: &str) -> Value {
    let message =
        |(at, text): (usize, _)| json!({"role": if at % 2 == 0 { "user" } else { "assistant" }, "content": text});
    let messages: Vec<Value> = texts.iter().enumerate().map(message).collect();
    json!({"request": {"messages": messages}, "response": {"choices": [{"message": {"role": "assistant", "content": reply}}]}})
}

fn open(lines: &[Value]) -> Session {
    read(&lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

fn why_left(session: &Session, text: &str, request: u32) -> Option<Why> {
    match session.presence(find(session, text), request) {
        Presence::Left(exit) => Some(exit.why),
        _ => None,
    }
}

#[test]
fn conversations_that_open_alike_are_told_apart_by_their_replies() {
    let session = open(&[
        exchange(&["Hi"], "Hello"),
        exchange(&["Hi"], "Hey"),
        exchange(&["Hi", "Hello", "First"], "One"),
        exchange(&["Hi", "Hey", "Second"], "Two"),
    ]);
    assert_eq!(context(&session, 2), ["Hi", "Hello", "First"]);
    assert_eq!(session[session[find(&session, "Second")].thread].agent.as_deref(), Some("2"));
    assert_eq!(session.threads().map(|(_, thread)| thread.last_request()).collect::<Vec<_>>(), [2, 2]);
}

#[test]
fn a_short_prefilled_reply_ties_the_next_request_to_its_conversation() {
    let session = open(&[
        exchange(&["Pick", "["], "1]"),
        exchange(&["Choose", "["], "2]"),
        exchange(&["Pick", "[1]", "Why?"], "Speed"),
        exchange(&["Another", "[2]", "Why?"], "Cost"),
    ]);
    assert_eq!(session.threads().map(|(_, thread)| thread.last_request()).collect::<Vec<_>>(), [2, 1, 1]);
}

#[test]
fn text_in_the_data_of_a_binary_document_is_not_called_unsent() {
    let document = json!({"document": {"format": "pdf", "name": "terms", "source": {"bytes": "b'%PDF Net 30'"}}});
    let messages = json!([{"role": "user", "content": [{"text": "Read this"}, document]}]);
    let session = open(&[json!({"request": {"modelId": "m", "messages": messages}})]);
    assert_eq!(crate::session::trace(&session, "Net 30", None).sent, None);
}

#[test]
fn a_call_that_is_open_at_a_gap_may_have_had_its_result() {
    let call =
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "f", "input": {"a": "b"}}]});
    let session = open(&[
        json!({"type": "capture", "version": 1, "notes": ["from-a-later-version"]}),
        json!({"type": "request", "id": 1, "body": {"messages": [{"role": "user", "content": "Go"}]}}),
        json!({"type": "response", "request": 1, "end": "complete", "body": call}),
        json!({"type": "gap", "requests": 1}),
    ]);
    assert!(session[find(&session, r#""a""#)].is(crate::session::Marks::RESULT_UNLOGGED));
    assert!(session.about.caveats.contains(crate::api::Note::Other.text()));
    assert!(session.about.caveats.iter().any(|caveat| caveat.contains("gap")));
}

#[test]
fn a_sliding_window_removes_and_an_edited_prompt_branches() {
    let (long, longer) = ("A reply that is long enough to tell", "Another that is long enough to tell");
    let session = open(&[
        exchange(&["Oldest"], long),
        exchange(&["Oldest", long, "Middle"], longer),
        exchange(&["Middle", longer, "Typo"], "What?"),
        exchange(&["Middle", longer, "Fixed"], "Done"),
    ]);
    assert_eq!(context(&session, 4), ["Middle", longer, "Fixed"]);
    assert_eq!(
        [why_left(&session, "Oldest", 3), why_left(&session, "Typo", 4)],
        [Some(Why::Removed), Some(Why::Branch)]
    );
    assert_eq!(session.delivery(find(&session, "What?")), Delivery::Never);
}

#[test]
fn bare_bodies_give_each_reply_to_the_request_before() {
    let session =
        open(&[exchange(&["Hi"], "")["request"].clone(), exchange(&["Hi", "Hello", "Bye"], "")["request"].clone()]);
    assert_eq!(session[find(&session, "Hello")].request(), Some(1));
    assert_eq!(session[ThreadId::MAIN].last_request(), 2);
}

#[test]
fn a_changed_prompt_and_a_pruned_result_keep_their_places() {
    let session = read(include_str!("../../../tests/fixtures/requests/anthropic.jsonl"));
    let last = context(&session, 4);
    assert_eq!([&last[0], &last[4]], ["Today is Tuesday.", "[pruned]"]);
    assert_eq!(why_left(&session, "disk is full", 4), Some(Why::Edited));
    assert_eq!(session[ThreadId::MAIN].requests()[1].carries_flag, Some(true));
}
