//! Claude Code logs, read whole and as they grow. This file builds their records.

mod calls;
mod files;
mod injections;
mod journal;
mod tree;
mod usage;

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::testing::{context, find, follow, outline, read, read_file, source};
use crate::harness::{Environment, Feed, Log, Step, Target};
use crate::session::{
    Answer, Delivery, Evidence, Kind, Marks, Part, Presence, Screen, Session, Status, ThreadId, Why, trace,
};

const JOURNAL: &str = include_str!("../../../../tests/fixtures/claude-code/journal.jsonl");
const STREAM: &str = include_str!("../../../../tests/fixtures/claude-code/stream.jsonl");

fn with(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

/// Gives each record its number, from 1, as its id and its second, and the one before as its parent.
fn chained(records: Vec<Value>) -> Vec<String> {
    let line = |(number, record): (usize, Value)| {
        let parent = (number > 1).then(|| (number - 1).to_string());
        let time = format!("2026-03-01T10:{:02}:{:02}Z", number / 60 % 60, number % 60);
        let stock = json!({"uuid": number.to_string(), "parentUuid": parent, "sessionId": "s", "timestamp": time});
        format!("{}\n", with(stock, record))
    };
    (1..).zip(records).map(line).collect()
}

fn session(records: Vec<Value>) -> Session {
    read(&chained(records).concat())
}

fn under(parent: usize, record: Value) -> Value {
    with(record, json!({"parentUuid": parent.to_string()}))
}

fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content.into()}})
}

fn block(message: &str, block: Value) -> Value {
    json!({"type": "assistant", "message": {"id": message, "role": "assistant", "model": "m", "content": [block]}})
}

fn say(text: &str) -> Value {
    block(text, json!({"type": "text", "text": text}))
}

fn call(message: &str, id: &str, name: &str, input: Value) -> Value {
    block(message, json!({"type": "tool_use", "id": id, "name": name, "input": input}))
}

fn bash(message: &str, id: &str) -> Value {
    call(message, id, "Bash", json!({}))
}

fn result(id: &str, text: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": text}]))
}

fn error(id: &str, text: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true}]))
}

fn attachment(attachment: Value) -> Value {
    json!({"type": "attachment", "attachment": attachment})
}

fn last_context(session: &Session) -> Vec<String> {
    context(session, session[ThreadId::MAIN].last_request())
}

fn departure(session: &Session, text: &str) -> Option<Why> {
    match session.presence(find(session, text), session[ThreadId::MAIN].last_request()) {
        Presence::Left(exit) => Some(exit.why),
        _ => None,
    }
}

fn shown_and_sent(session: &Session, text: &str) -> (Screen, Option<bool>) {
    let trace = trace(session, text, None);
    (trace.screen, trace.sent)
}
