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
        let words = [block.kind.into_str(), &block.name, &block.call_id, if block.error { "!" } else { "" }, &text];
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

#[test]
fn a_capture_has_converses_tools_in_a_part_that_gemini_names_alike() {
    let request = |id: u32, part: u32, lists: Value| json!({"type": "request", "id": id, "body": {}, "parts": {"/toolConfig": part}, "lists": lists});
    let traffic = read(&[
        json!({"type": "capture", "version": 1}),
        json!({"type": "part", "id": 1, "value": {"tools": [{"toolSpec": {"name": "f"}}]}}),
        json!({"type": "part", "id": 2, "value": {"functionCallingConfig": {"mode": "ANY"}}}),
        json!({"type": "part", "id": 3, "value": {"functionDeclarations": [{"name": "f"}]}}),
        request(1, 1, json!({})),
        request(2, 2, json!({"/tools": {"add": [3]}})),
    ]);
    for exchange in &traffic.exchanges {
        assert_eq!(blocks(&traffic, exchange.tools), [r#"system f {"name":"f"}"#]);
    }
}

#[test]
fn the_provider_clears_the_oldest_results_that_it_may_and_is_expected_to_again() {
    let turn = |id: &str, tool: &str| {
        let thinking = json!({"type": "thinking", "thinking": id});
        let call = json!({"role": "assistant", "content": [thinking, {"type": "tool_use", "id": id, "name": tool}]});
        let result =
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": "Text"}]});
        [json!({"role": "user", "content": "Go"}), call, result]
    };
    let messages = [turn("a", "memory"), turn("b", "f"), turn("c", "f")].concat();
    let request = json!({"messages": messages, "context_management": {"edits": [{"exclude_tools": ["memory"]}]}});
    let edits = json!({"applied_edits": [{"cleared_tool_uses": 1}, {"cleared_thinking_turns": 1}]});
    let dropped = json!([{"type": "thinking_dropped", "path": "messages.7.content.0"}]);
    let response =
        json!({"type": "message", "content": [], "context_management": edits, "input_transformations": dropped});
    let traffic = read(&[json!({"request": request, "response": response}), request]);
    for exchange in &traffic.exchanges {
        let mut shown = blocks(&traffic, exchange.lists()[2]);
        shown.retain(|block| block.starts_with("thinking") || block.starts_with("tool-result"));
        let cleared = "tool-result b [cleared by the provider]";
        assert_eq!(shown, ["tool-result a Text", "thinking b", cleared, "tool-result c Text"]);
    }
}

#[test]
fn a_system_message_for_one_turn_goes_at_the_next_user_message() {
    let say = |role: &str, text: &str| json!({"role": role, "content": text});
    let once = json!({"role": "system", "content": "Rhyme", "clear_at": "next_user_message"});
    let messages = [say("user", "One"), once, say("system", "Stay"), say("assistant", "Two"), say("user", "Three")];
    let shown = |count: usize| decoded(json!({"messages": messages[..count]})).1;
    assert_eq!(shown(4), ["prompt One", "system Rhyme", "system Stay", "reply Two"]);
    assert_eq!(shown(5), ["prompt One", "system Stay", "reply Two", "prompt Three"]);
}
