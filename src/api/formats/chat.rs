//! OpenAI Chat Completions, and the many servers that copy it.

use serde_json::{Map, Value, json};

use super::{Format, Response};
use crate::api::content::media_text;
use crate::api::merge::{Assembled, Events, append, elements, members, overlay};
use crate::api::{Api, Block, decode};
use crate::session::{Answer, Media, Role, Stop};
use crate::text::json::Json;

pub static FORMAT: Format = Format {
    types: &[("refusal", |block, role, out| out.push(Block::said(role, block.get("refusal"))))],
    keys: &[],
    response,
    opens_stream: |event| event["choices"].is_array(),
    assemble,
};

/// A message with content, and what this format and Ollama's keep beside that.
pub(in crate::api) fn spoken(message: Json, body: Json, role: Role, out: &mut Vec<Block>) {
    let thinking = message.first(&["reasoning_content", "reasoning", "thinking"]);
    if thinking.is_string() && !thinking.is_empty() {
        out.push(Block::thinking(thinking));
    }
    for content in [body, message.get("refusal"), message.get("audio").get("transcript")] {
        decode::content(content, role, out);
    }
    out.extend(message.get("images").elements().map(|image| Block::said(role, media_text(Media::Image, image))));
    let legacy = Some(message.get("function_call")).filter(|call| call.exists());
    for call in message.get("tool_calls").elements().chain(legacy) {
        let function = call.first(&["function", "custom"]).or(call);
        out.push(Block::call(function.get("name"), call.get("id"), function.first(&["arguments", "input", "args"])));
    }
}

fn response(body: Json) -> Option<Response> {
    let choice = Some(body.get("choices")).filter(|choices| choices.is_array())?.at(0);
    let mut response =
        Response::new(Api::ChatCompletions, choice.first(&["message", "text"]), choice.get("finish_reason"));
    // A refusal ends with an ordinary `stop`.
    if !choice.get("message").get("refusal").is_empty() {
        response.stop = Stop::from_word("refusal");
    }
    // Gateways report a provider's failure in mid-response so.
    if choice.get("finish_reason").word() == "error" {
        response.answer = Answer::Failed;
        response.cause = choice.get("error").get("message").into();
    }
    Some(response)
}

fn assemble(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut choice = Map::new();
    let mut message = Map::from_iter([("role".into(), "assistant".into())]);
    let mut calls = Vec::new();
    for event in events {
        overlay(&mut body, &event);
        let Some(first) = elements(&event["choices"]).find(|choice| choice["index"].as_u64().unwrap_or(0) == 0) else {
            continue;
        };
        overlay(&mut choice, first);
        append(&mut message, "content", &first["text"]);
        for (key, value) in members(&first["delta"]) {
            match key.as_str() {
                "role" => overlay(&mut message, &json!({ "role": value })),
                "tool_calls" => elements(value).for_each(|delta| add_to_call(&mut calls, delta)),
                _ => append(&mut message, key, value),
            }
        }
    }
    if !calls.is_empty() {
        message.insert("tool_calls".into(), calls.into_iter().map(|(_, call)| Value::Object(call)).collect());
    }
    let finished = choice.contains_key("finish_reason");
    choice.shift_remove("delta");
    choice.insert("message".into(), message.into());
    body.insert("object".into(), "chat.completion".into());
    body.insert("choices".into(), json!([choice]));
    Assembled { body: body.into(), finished, error: None }
}

/// Some servers give every call the index 0, or none. A new id then opens a new call, as does a name after whole arguments.
fn add_to_call(calls: &mut Vec<(Value, Map<String, Value>)>, delta: &Value) {
    let is_set = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    let is_whole = |call: &Map<String, Value>| {
        let arguments = call.get("function").and_then(|function| function["arguments"].as_str());
        arguments.is_some_and(|text| text.ends_with('}') && serde_json::from_str::<Value>(text).is_ok())
    };
    let reopens = is_set(&delta["function"]["name"]) && is_set(&delta["function"]["arguments"]);
    // A piece with no name opens no call, whatever id a server makes up for it.
    let is_same =
        |call: &Map<String, Value>| !is_set(&delta["id"]) || call.get("id").is_none_or(|id| *id == delta["id"]);
    let is_nameless = !is_set(&delta["function"]["name"]) && !is_set(&delta["custom"]["name"]);
    let by_id = calls.iter().rposition(|(index, call)| *index == delta["index"] && is_same(call));
    let continued = by_id.or_else(|| calls.iter().rposition(|(index, _)| is_nameless && *index == delta["index"]));
    let at = continued.filter(|&at| !(reopens && is_whole(&calls[at].1))).unwrap_or_else(|| {
        calls.push((delta["index"].clone(), Map::new()));
        calls.len() - 1
    });
    let call = &mut calls[at].1;
    for (key, value) in members(delta).filter(|(key, value)| *key != "index" && *value != "") {
        match call.get_mut(key) {
            Some(Value::Object(function)) => {
                ["arguments", "input"].into_iter().for_each(|key| append(function, key, &value[key]));
                if !function.get("name").is_some_and(is_set) {
                    append(function, "name", &value["name"]);
                }
            }
            Some(_) => {}
            None => drop(call.insert(key.clone(), value.clone())),
        }
    }
}
