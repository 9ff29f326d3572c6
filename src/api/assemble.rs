//! Puts a streamed response together into the body that the same API gives without streaming.

use std::io::{BufRead, Read};

use serde_json::Value;

use super::formats::FORMATS;
use super::merge::{Assembled, Events, members, parse};
use super::stream;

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
    // Ollama streams one JSON value a line.
    let Some(whole) = parse(bytes) else { return stream(&mut bytes.split(|&byte| byte == b'\n').map_while(parse)) };
    match whole {
        // Without `alt=sse`, Gemini streams one JSON array.
        Value::Array(events) => stream(&mut events.into_iter()),
        body => Some(Assembled { body, finished: true, error: None }),
    }
}

fn stream(events: Events) -> Option<Assembled> {
    let mut error = None;
    let mut events = events.inspect(|event| {
        // boto3 gives an error as an event named after its exception.
        let is_exception = members(event).any(|(key, _)| key.ends_with("Exception"));
        if event["type"] == "error" || !event["error"].is_null() || is_exception {
            error.get_or_insert_with(|| event.to_string());
        }
    });
    let opening = events.find_map(|event| Some((FORMATS.iter().find(|format| (format.opens_stream)(&event))?, event)));
    let whole = opening.map(|(format, first)| (format.assemble)(&mut std::iter::once(first).chain(events)));
    let whole = whole.or_else(|| error.as_ref().map(|_| Assembled::default()))?;
    Some(Assembled { error, ..whole })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::merge::elements;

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
