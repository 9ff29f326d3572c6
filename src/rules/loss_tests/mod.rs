//! What goes missing when no call fails: each kind in several harnesses, and its honest look-alikes.

mod context;
mod endings;
mod inputs;
mod replies;

use serde_json::{Value, json};

use crate::harness::testing::{Script, read};
use crate::session::Session;

/// Findings as `rule@line`, with `?` after a note, less the routine notes on what was hidden.
#[track_caller]
fn expect<const N: usize>(session: &Session, findings: [&str; N]) {
    let is_routine = |finding: &String| finding.starts_with("hidden-but-sent") && finding.ends_with('?');
    let found: Vec<String> = super::tests::found(session).into_iter().filter(|it| !is_routine(it)).collect();
    assert_eq!(found, findings);
}

fn lines(records: impl IntoIterator<Item = Value>) -> Session {
    read(&records.into_iter().map(|record| format!("{record}\n")).collect::<String>())
}

/// A pi log whose prompt is on line 2.
fn pi() -> Script {
    Script::new().user("Go.")
}

fn say(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

/// An assistant's message with one call, for Chat Completions.
fn call(name: &str) -> Value {
    let call = json!({"id": "c1", "type": "function", "function": {"name": name, "arguments": "{}"}});
    json!({"role": "assistant", "tool_calls": [call]})
}

fn result(content: impl Into<Value>) -> Value {
    json!({"role": "tool", "tool_call_id": "c1", "content": content.into()})
}

/// An exchange of Chat Completions that offers the tool `lookup`.
fn chat(messages: &[Value], answer: Value) -> Value {
    let tools = json!([{"type": "function", "function": {"name": "lookup"}}]);
    let stop = if answer["tool_calls"].is_null() { "stop" } else { "tool_calls" };
    let response = json!({"choices": [{"message": answer, "finish_reason": stop}]});
    json!({"session": "s", "request": {"model": "m", "messages": messages, "tools": tools}, "response": response})
}

/// Each record hangs on the one before, unless it names a parent. Record N has the id `N`, as its line has.
fn claude(records: &[Value]) -> Session {
    lines(records.iter().cloned().zip(1..).map(|(mut record, line)| {
        record["uuid"] = format!("{line}").into();
        record["sessionId"] = "s".into();
        if record["parentUuid"].is_null() {
            record["parentUuid"] = (line > 1).then(|| format!("{}", line - 1)).into();
        }
        record
    }))
}

fn claude_user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": say("user", content)})
}

fn claude_model(block: Value, stop: impl Into<Value>) -> Value {
    json!({"type": "assistant", "message": {"model": "m", "content": [block], "stop_reason": stop.into()}})
}

fn claude_reply(text: &str) -> Value {
    claude_model(json!({"type": "text", "text": text}), "end_turn")
}

fn claude_error(text: &str) -> Value {
    json!({"type": "assistant", "isApiErrorMessage": true, "message": {"model": "<synthetic>", "content": text}})
}

/// A rollout whose prompt is on line 3.
fn codex(records: &[Value]) -> Session {
    let prompt = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go."}]});
    let opening = [
        json!({"type": "session_meta", "payload": {"id": "s", "cli_version": "0.140.0"}}),
        codex_event(json!({"type": "task_started"})),
        codex_item(prompt),
    ];
    lines(opening.into_iter().chain(records.iter().cloned()))
}

fn codex_event(payload: Value) -> Value {
    json!({"type": "event_msg", "payload": payload})
}

fn codex_item(payload: Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn codex_reply(text: &str) -> Value {
    codex_item(json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}))
}

/// A log whose prompt is on line 2, and whose first request has begun on line 3.
fn copilot(events: &[(&str, Value)]) -> Session {
    let opening = [
        ("session.start", json!({"producer": "copilot-agent", "sessionId": "s"})),
        ("user.message", json!({"content": "Go."})),
        ("assistant.turn_start", json!({})),
    ];
    lines(
        opening
            .iter()
            .chain(events)
            .map(|(kind, data)| json!({"type": kind, "data": data, "id": "e", "parentId": null})),
    )
}

/// A log whose prompt is on line 2.
fn gemini(messages: &[Value]) -> Session {
    let opening = [json!({"sessionId": "s", "projectHash": "p"}), json!({"id": "p", "type": "user", "content": "Go."})];
    let numbered = messages.iter().cloned().zip(1..).map(|(mut message, number)| {
        message["id"] = format!("m{number}").into();
        message
    });
    lines(opening.into_iter().chain(numbered))
}

/// An export of messages, each with its parts, that follow a prompt.
fn opencode(messages: &[(Value, Vec<Value>)]) -> Session {
    let prompt = (json!({"role": "user"}), vec![json!({"type": "text", "text": "Go."})]);
    let message = |((mut info, mut parts), number): ((Value, Vec<Value>), u32)| {
        info["id"] = format!("msg_{number}").into();
        info["parentID"] = format!("msg_{}", number - 1).into();
        parts.iter_mut().enumerate().for_each(|(at, part)| part["id"] = format!("prt_{number}_{at}").into());
        json!({"info": info, "parts": parts})
    };
    let messages: Vec<Value> = [prompt].into_iter().chain(messages.iter().cloned()).zip(1..).map(message).collect();
    lines([json!({"info": {"id": "ses_1"}, "messages": messages})])
}
