//! Puts a streamed response together into the body that the same API gives without streaming.

use std::io::{BufRead, Read};

use serde_json::{Map, Value, json};

use super::stream;
use crate::text::json::Document;

#[derive(Default)]
pub struct Assembled {
    pub body: Value,
    /// Whether the API's closing event arrived.
    pub finished: bool,
    pub error: Option<String>,
}

/// `None` for a body that is neither JSON nor a stream of a known API.
pub fn body(bytes: &[u8]) -> Option<Assembled> {
    read(bytes, usize::MAX).0
}

/// Reads a body as it arrives, and holds about `limit` bytes of it at most. Also returns whether it had more.
pub fn read(mut source: impl BufRead, limit: usize) -> (Option<Assembled>, bool) {
    let Some(first) = first_byte(&mut source) else { return (None, false) };
    let (mut whole, truncated) = if matches!(first, b'{' | b'[') {
        let mut bytes = Vec::new();
        let is_read = source.take(limit as u64).read_to_end(&mut bytes).is_ok();
        (is_read.then(|| document(&bytes)).flatten(), bytes.len() == limit)
    } else {
        let mut events = stream::Events::new(source, first, limit);
        (stream(&mut events), events.truncated)
    };
    if let Some(body) = whole.as_mut().and_then(|whole| whole.body.as_object_mut())
        && body.get("object").is_some_and(|kind| kind == "response")
    {
        body.retain(|key, _| key != "instructions" && key != "tools");
    }
    (whole, truncated)
}

/// Skips white space, which some servers send to keep a connection open.
fn first_byte(source: &mut impl BufRead) -> Option<u8> {
    loop {
        match *source.fill_buf().ok()?.first()? {
            byte if byte.is_ascii_whitespace() => source.consume(1),
            byte => return Some(byte),
        }
    }
}

fn document(bytes: &[u8]) -> Option<Assembled> {
    match parse(bytes)? {
        // Without `alt=sse`, Gemini streams one JSON array.
        Value::Array(events) => stream(&mut events.into_iter()),
        body => Some(Assembled { body, finished: true, error: None }),
    }
}

/// Going through the lenient reader lets half an emoji cost one character and not the event.
pub(super) fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_str(&Document::parse(bytes)?.root().compact()).ok()
}

type Events<'a> = &'a mut dyn Iterator<Item = Value>;

fn stream(events: Events) -> Option<Assembled> {
    let mut error = None;
    let mut events = events.inspect(|event| {
        if event["type"] == "error" || !event["error"].is_null() {
            error.get_or_insert_with(|| event.to_string());
        }
    });
    let opening = events.find_map(|event| Some((assembler(&event)?, event)));
    let whole = opening.map(|(assemble, first)| assemble(&mut std::iter::once(first).chain(events)));
    let whole = whole.or_else(|| error.as_ref().map(|_| Assembled::default()))?;
    Some(Assembled { error, ..whole })
}

fn assembler(event: &Value) -> Option<fn(Events) -> Assembled> {
    match event["type"].as_str() {
        Some("message_start") => Some(messages),
        Some(kind) if kind.starts_with("response.") => Some(responses),
        _ if event["choices"].is_array() => Some(chat),
        _ if event.get("response").unwrap_or(event)["candidates"].is_array() => Some(gemini),
        _ if event["messageStart"].is_object() => Some(converse),
        _ => None,
    }
}

fn messages(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut blocks = Slots::default();
    let mut finished = false;
    for event in events {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => overlay(&mut body, &event["message"]),
            "content_block_start" => overlay(blocks.at(&event["index"]), &event["content_block"]),
            "content_block_delta" => {
                let block = blocks.at(&event["index"]);
                for (key, value) in members(&event["delta"]).filter(|(key, _)| *key != "type") {
                    match key.as_str() {
                        "citation" => append(block, "citations", &json!([value])),
                        _ => append(block, key, value),
                    }
                }
            }
            "message_delta" => {
                overlay(&mut body, &event["delta"]);
                overlay(&mut body, &json!({ "usage": event["usage"] }));
            }
            "message_stop" => finished = true,
            _ => {}
        }
    }
    for (_, block) in &mut blocks.0 {
        // Arguments that broke off stay as the text that arrived.
        if let Some(Value::String(input)) = block.shift_remove("partial_json")
            && !input.is_empty()
        {
            block.insert("input".into(), parse(input.as_bytes()).unwrap_or(Value::String(input)));
        }
    }
    body.insert("content".into(), blocks.into_array());
    Assembled { body: body.into(), finished, error: None }
}

fn chat(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut choice = Map::new();
    let mut message = Map::new();
    let mut calls = Slots::default();
    for event in events {
        overlay(&mut body, &event);
        let Some(first) = elements(&event["choices"]).find(|choice| choice["index"].as_u64().unwrap_or(0) == 0) else {
            continue;
        };
        overlay(&mut choice, first);
        for (key, value) in members(&first["delta"]) {
            match key.as_str() {
                "role" => overlay(&mut message, &json!({ "role": value })),
                "tool_calls" => elements(value).for_each(|delta| add_to_call(&mut calls, delta)),
                _ => append(&mut message, key, value),
            }
        }
    }
    if !calls.0.is_empty() {
        message.insert("tool_calls".into(), calls.into_array());
    }
    let finished = choice.contains_key("finish_reason");
    choice.shift_remove("delta");
    choice.insert("message".into(), message.into());
    body.insert("object".into(), "chat.completion".into());
    body.insert("choices".into(), json!([choice]));
    Assembled { body: body.into(), finished, error: None }
}

fn add_to_call(calls: &mut Slots, delta: &Value) {
    // Some servers send each call whole, with an id and no index.
    let call = calls.at(delta.get("index").unwrap_or(&delta["id"]));
    for (key, value) in members(delta).filter(|(key, value)| *key != "index" && *value != "") {
        match (key.as_str(), call.get_mut(key)) {
            ("function", Some(Value::Object(function))) => append(function, "arguments", &value["arguments"]),
            (_, Some(_)) => {}
            (_, None) => drop(call.insert(key.clone(), value.clone())),
        }
    }
}

fn responses(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut items = Slots::default();
    let mut finished = false;
    for event in events {
        overlay(&mut body, &event["response"]);
        let place = event.get("output_index").unwrap_or(&event["item"]["id"]);
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.added" => overlay(items.at(place), &event["item"]),
            "response.output_item.done" => *items.at(place) = event["item"].as_object().cloned().unwrap_or_default(),
            "response.output_text.delta" => append(items.at(place), "partial_text", &event["delta"]),
            "response.completed" | "response.incomplete" | "response.failed" => finished = true,
            _ => {}
        }
    }
    for (_, item) in &mut items.0 {
        if let Some(text) = item.shift_remove("partial_text") {
            item.insert("content".into(), json!([{ "type": "output_text", "text": text }]));
        }
    }
    // Some servers leave the items out of the closing event.
    if body.get("output").and_then(Value::as_array).is_none_or(Vec::is_empty) {
        body.insert("output".into(), items.into_array());
    }
    Assembled { body: body.into(), finished, error: None }
}

fn gemini(events: Events) -> Assembled {
    let (mut body, mut candidate, mut parts) = (Map::new(), Map::new(), Vec::<Map<_, _>>::new());
    for event in events {
        let event = event.get("response").unwrap_or(&event);
        overlay(&mut body, event);
        overlay(&mut candidate, &event["candidates"][0]);
        for part in elements(&event["candidates"][0]["content"]["parts"]).filter_map(Value::as_object) {
            let is_text = |part: &Map<_, _>| part.keys().all(|key| key == "text" || key == "thought");
            match (parts.last_mut(), part.get("text").filter(|_| is_text(part))) {
                (_, Some(text)) if text == "" => {}
                (Some(last), Some(text)) if is_text(last) && last.get("thought") == part.get("thought") => {
                    append(last, "text", text);
                }
                _ => parts.push(part.clone()),
            }
        }
    }
    let finished = candidate.contains_key("finishReason");
    candidate.insert("content".into(), json!({ "role": "model", "parts": parts }));
    body.insert("candidates".into(), json!([candidate]));
    Assembled { body: body.into(), finished, error: None }
}

/// Bedrock's Converse API.
fn converse(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut blocks = Slots::default();
    for event in events {
        overlay(&mut body, &event["messageStop"]);
        overlay(&mut body, &event["metadata"]);
        let Some(change) = event.get("contentBlockStart").or(event.get("contentBlockDelta")) else { continue };
        let block = blocks.at(&change["contentBlockIndex"]);
        overlay(block, &change["start"]);
        for (kind, delta) in members(&change["delta"]) {
            match block.get_mut(kind) {
                Some(Value::Object(inner)) => members(delta).for_each(|(key, more)| append(inner, key, more)),
                _ => append(block, kind, delta),
            }
        }
    }
    for (_, block) in &mut blocks.0 {
        if let Some(input) = block.get_mut("toolUse").and_then(|call| call.get_mut("input"))
            && let Some(parsed) = input.as_str().and_then(|text| parse(text.as_bytes()))
        {
            *input = parsed;
        }
        if let Some(reasoning) = block.get_mut("reasoningContent").filter(|part| part["redactedContent"].is_null()) {
            *reasoning = json!({ "reasoningText": reasoning.take() });
        }
    }
    // Bedrock pads each event with this field.
    body.shift_remove("p");
    let finished = body.contains_key("stopReason");
    body.insert("output".into(), json!({ "message": { "role": "assistant", "content": blocks.into_array() } }));
    Assembled { body: body.into(), finished, error: None }
}

/// Objects that events address by an index, in order of first mention. No index is trusted as a size.
#[derive(Default)]
struct Slots(Vec<(Value, Map<String, Value>)>);

impl Slots {
    fn at(&mut self, index: &Value) -> &mut Map<String, Value> {
        let at = self.0.iter().rposition(|(known, _)| known == index).unwrap_or_else(|| {
            self.0.push((index.clone(), Map::new()));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }

    fn into_array(self) -> Value {
        self.0.into_iter().map(|(_, object)| Value::Object(object)).collect()
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
}

fn elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Later values replace earlier ones; objects are merged.
fn overlay(target: &mut Map<String, Value>, newer: &Value) {
    for (key, value) in members(newer) {
        match target.get_mut(key) {
            Some(Value::Object(inner)) if value.is_object() => overlay(inner, value),
            _ => drop(target.insert(key.clone(), value.clone())),
        }
    }
}

/// Strings and arrays grow; anything else is replaced.
fn append(target: &mut Map<String, Value>, key: &str, more: &Value) {
    match (target.get_mut(key), more) {
        (_, Value::Null) => {}
        (Some(Value::String(text)), Value::String(more)) => text.push_str(more),
        (Some(Value::Array(values)), Value::Array(more)) => values.extend_from_slice(more),
        _ => drop(target.insert(key.to_owned(), more.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assembled(events: Value) -> Assembled {
        let stream: String = elements(&events).map(|event| format!("event: e\r\ndata: {event}\r\n\r\n")).collect();
        body(format!(": ping\n\n{stream}data: [DONE]\n\n").as_bytes()).unwrap()
    }

    #[test]
    fn anthropic_blocks_and_usage_are_joined() {
        let whole = assembled(json!([
            {"type": "message_start", "message": {"id": "m", "content": [], "usage": {"input_tokens": 9}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "He"}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "y"}},
            {"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "input": {}}},
            {"type": "content_block_delta", "index": 1, "delta": {"partial_json": "{\"a\""}},
            {"type": "content_block_delta", "index": 1, "delta": {"partial_json": ":1}"}},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}},
            {"type": "message_stop"},
        ]));
        let content = json!([{"type": "text", "text": "Hey"}, {"type": "tool_use", "input": {"a": 1}}]);
        let usage = json!({"input_tokens": 9, "output_tokens": 2});
        assert_eq!(whole.body, json!({"id": "m", "content": content, "usage": usage, "stop_reason": "tool_use"}));
        assert!(whole.finished);
    }

    #[test]
    fn chat_calls_are_joined_by_index() {
        let delta = |delta| json!({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        let whole = assembled(json!([
            delta(json!({"role": "assistant", "content": "O"})),
            delta(json!({"role": "assistant", "content": "k"})),
            delta(json!({"tool_calls": [{"index": 0, "id": "t", "function": {"name": "f", "arguments": "{"}}]})),
            delta(json!({"tool_calls": [{"index": 0, "id": "", "function": {"arguments": "}"}}]})),
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]},
            {"choices": [], "usage": {"total_tokens": 3}},
        ]));
        let calls = json!([{"id": "t", "function": {"name": "f", "arguments": "{}"}}]);
        assert_eq!(
            whole.body["choices"][0]["message"],
            json!({"role": "assistant", "content": "Ok", "tool_calls": calls})
        );
        assert_eq!(whole.body["usage"]["total_tokens"], 3);
        assert!(whole.finished);
    }

    #[test]
    fn a_responses_stream_that_broke_off_keeps_its_items_and_its_error() {
        let whole = assembled(json!([
            {"type": "response.created", "response": {"id": "r", "object": "response", "instructions": "x", "output": []}},
            {"type": "response.output_item.done", "output_index": 0, "item": {"type": "reasoning"}},
            {"type": "response.output_item.added", "output_index": 1, "item": {"type": "message"}},
            {"type": "response.output_text.delta", "output_index": 1, "delta": "Hal"},
            {"type": "error", "message": "overloaded"},
        ]));
        let message = json!({"type": "message", "content": [{"type": "output_text", "text": "Hal"}]});
        assert_eq!(whole.body, json!({"id": "r", "object": "response", "output": [{"type": "reasoning"}, message]}));
        assert!(!whole.finished);
        assert!(whole.error.unwrap().contains("overloaded"));
    }

    #[test]
    fn gemini_text_is_joined_but_not_with_thoughts() {
        let chunk = |part| json!({"responseId": "g", "candidates": [{"content": {"parts": [part]}}]});
        let whole = assembled(json!([
            chunk(json!({"text": "Hm", "thought": true})),
            chunk(json!({"text": "A"})),
            {"response": chunk(json!({"text": "B"}))},
            {"candidates": [{"finishReason": "STOP"}]},
        ]));
        let parts = json!([{"text": "Hm", "thought": true}, {"text": "AB"}]);
        assert_eq!(whole.body["candidates"][0]["content"]["parts"], parts);
        assert!(whole.finished);
    }

    #[test]
    fn other_bodies_are_not_taken_for_a_stream() {
        assert!(body(b"<html>Bad gateway</html>").is_none());
        assert!(body(b"data: {\"token\": \"a\"}\n\n").is_none());
    }
}
