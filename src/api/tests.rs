//! Requests and responses of each API, decoded.

use serde_json::{Value, json};

use super::*;
use crate::session::{Answer, Place};
use crate::source::Store;
use crate::text::json::Document;

fn read(lines: &[Value]) -> Traffic {
    let mut file = ExchangeFile::default();
    let mut traffic = Traffic::default();
    let mut store = Store::default();
    for line in lines.iter().map(Value::to_string) {
        let record = Document::parse(line.as_str()).unwrap().stored_at(Some(store.keep(line.as_bytes())));
        assert_ne!(file.read(record.root(), &Place::default(), &mut traffic, &store), Line::Unknown, "{line}");
    }
    STORE.set(store);
    traffic
}

thread_local!(static STORE: std::cell::RefCell<Store> = std::cell::RefCell::default());

/// Each block as `kind name call-id text`, with `!` for an error flag.
fn blocks(traffic: &Traffic, list: List) -> Vec<String> {
    let describe = |block: &Block| {
        let text = STORE.with_borrow(|store| block.text.read(store));
        let words = [block.kind.word(), &block.name, &block.call_id, if block.error { "!" } else { "" }, &text];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    traffic.lists.after(list, 0).into_iter().map(|block| describe(&traffic.lists[block])).collect()
}

fn decoded(body: Value) -> (Option<Api>, Vec<String>) {
    let traffic = read(&[body]);
    let exchange = &traffic.exchanges[0];
    (exchange.api, exchange.lists().into_iter().flat_map(|list| blocks(&traffic, list)).collect())
}

#[test]
fn the_four_formats_give_the_same_blocks_but_for_the_flag() {
    let expect = |result: &str| {
        ["system Be brief", r#"system f {"name":"f"}"#, "prompt Go", r#"tool-call f c1 {"a":1}"#, result]
            .map(String::from)
            .to_vec()
    };
    let messages = json!({"system": "Be brief", "tools": [{"name": "f"}], "messages": [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "f", "input": {"a": 1}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "No", "is_error": true}]}]});
    assert_eq!(decoded(messages), (Some(Api::Messages), expect("tool-result c1 ! No")));
    let responses = json!({"model": "m", "instructions": "Be brief", "tools": [{"name": "f"}], "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "Go"}]},
        {"type": "function_call", "id": "fc", "call_id": "c1", "name": "f", "arguments": "{\"a\":1}"},
        {"type": "function_call_output", "call_id": "c1", "output": "No"}]});
    assert_eq!(decoded(responses), (Some(Api::Responses), expect("tool-result c1 No")));
    let gemini = json!({"systemInstruction": {"parts": [{"text": "Be brief"}]},
        "tools": [{"functionDeclarations": [{"name": "f"}]}], "contents": [
        {"role": "user", "parts": [{"text": "Go"}]},
        {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "f", "args": {"a": 1}}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c1", "name": "f", "response": {"error": "No"}}}]}]});
    assert_eq!(decoded(gemini), (Some(Api::Gemini), expect("tool-result f c1 ! No")));
    let (api, mut chat) = decoded(json!({"tools": [{"type": "function", "function": {"name": "f"}}], "messages": [
        {"role": "system", "content": "Be brief"}, {"role": "user", "content": "Go"},
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "f", "arguments": "{\"a\":1}"}}]},
        {"role": "tool", "tool_call_id": "c1", "content": "No"}]}));
    chat.swap(0, 1);
    assert_eq!((api, chat), (Some(Api::ChatCompletions), expect("tool-result c1 No")));
}

#[test]
fn a_response_is_found_however_it_was_logged() {
    let body = json!({"messages": [{"role": "user", "content": "Hi"}]});
    let whole = json!({"id": "r", "choices": [{"message": {"role": "assistant", "content": "Hello"}}]});
    let chunks = ["Hel", "lo"]
        .map(|text| json!({"id": "r", "choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}));
    let stream: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    for lines in [
        vec![json!({"request": body, "response": whole})],
        vec![
            json!({"request": {"url": "/v1/chat/completions", "body": body.to_string()}, "response": {"body": whole}}),
        ],
        vec![json!({"body": body, "response": stream})],
        vec![json!({"kwargs": body, "chunks": chunks})],
        vec![json!({"messages": body["messages"], "response": "Hello"})],
        vec![body.clone(), whole.clone()],
        vec![
            json!({"request_id": 7, "request": body}),
            json!({"request_id": 8, "request": body}),
            json!({"request_id": 7, "response": whole}),
        ],
    ] {
        let traffic = read(&lines);
        assert_eq!(blocks(&traffic, traffic.exchanges[0].output()), ["reply Hello"], "{lines:?}");
    }
    let refused = read(&[json!({"request": body, "status": 429, "response": {"error": {"message": "Slow down"}}})]);
    assert_eq!(refused.exchanges[0].reply.as_ref().map(|reply| reply.answer), Some(Answer::Failed));
}

#[test]
fn a_capture_is_put_together_from_parts_runs_and_kept_histories() {
    let part = |id: u32, text: &str| json!({"type": "part", "id": id, "value": {"role": "user", "content": text}});
    let request = |id: u32, body: Value, list: Value| json!({"type": "request", "id": id, "body": body, "lists": {"/messages": list}});
    let traffic = read(&[
        json!({"type": "capture", "version": 1}),
        part(1, "a"),
        part(2, "b"),
        part(3, "c"),
        request(1, json!({}), json!({"add": [1, 2]})),
        request(2, json!({}), json!({"base": 1, "add": [3, [1, 1]]})),
        json!({"type": "response", "request": 2, "end": "complete", "id": "m2", "body": {"role": "assistant", "content": "d"}}),
        request(3, json!({"thread": {"previous_message_id": "m2"}}), json!({"add": [1]})),
        request(4, json!({}), json!({"base": 2, "keep": 1, "add": [9]})),
        request(5, json!({"previous_response_id": "elsewhere"}), json!({"add": [1]})),
    ]);
    assert_eq!(blocks(&traffic, traffic.exchanges[2].messages), ["prompt c", "prompt b", "reply d", "prompt a"]);
    assert_eq!(
        traffic.exchanges.iter().map(|exchange| exchange.partial).collect::<Vec<_>>(),
        [false, false, false, true, true]
    );
}
