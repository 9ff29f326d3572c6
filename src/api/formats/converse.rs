//! Amazon Bedrock's Converse.

use serde_json::{Map, Value, json};

use super::{Format, Response, ignore};
use crate::api::block::Effect;
use crate::api::merge::{Assembled, Events, Slots, append, elements, members, overlay, parse};
use crate::api::{Api, Block, block_text, content_text, decode};
use crate::session::{Role, Text};
use crate::text::json::Json;

pub static FORMAT: Format = Format {
    types: &[],
    keys: &[
        ("toolUse", call),
        ("toolResult", result),
        ("reasoningContent", |part, _, out| out.push(Block::thinking(part.get("reasoningText").get("text")))),
        ("guardContent", |part, role, out| decode::content(part.get("text").or(part), role, out)),
        ("citationsContent", |part, role, out| out.push(Block::said(role, content_text(part.get("content"))))),
        ("toolAddition", |part, _, out| decode::tool_change(part.get("tool"), Effect::Offers, out)),
        ("toolRemoval", |part, _, out| decode::tool_change(part.get("tool"), Effect::Withdraws, out)),
        ("cachePoint", ignore),
    ],
    response,
    opens_stream: |event| event["messageStart"].is_object(),
    assemble,
};

fn call(part: Json, _: Role, out: &mut Vec<Block>) {
    let call = Block::call(part.get("name"), part.get("toolUseId"), part.get("input"));
    out.push(if part.get("type").word() == "server_tool_use" { call.hosted() } else { call });
}

fn result(part: Json, role: Role, out: &mut Vec<Block>) {
    let text = |block: Json| if block.get("json").exists() { block.get("json").into() } else { block_text(block) };
    let text = Text::join(part.get("content").elements().map(text), "\n");
    let result = Block::result(Json::ABSENT, part.get("toolUseId"), text, part.get("status").word() == "error");
    out.push(if role == Role::Assistant { result.hosted() } else { result });
}

fn response(body: Json) -> Option<Response> {
    let message = body.get("output").get("message");
    message.is_object().then(|| Response::new(Api::Converse, message, body.get("stopReason")))
}

fn assemble(events: Events) -> Assembled {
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
                Some(Value::Object(result)) if delta.is_array() => append(result, "content", delta),
                _ => append(block, kind, delta),
            }
        }
    }
    for block in blocks.iter_mut() {
        if let Some(input) = block.get_mut("toolUse").and_then(|call| call.get_mut("input"))
            && let Some(text) = input.as_str()
            && let Some(parsed) = parse(if text.is_empty() { b"{}" } else { text.as_bytes() })
        {
            *input = parsed;
        }
        if let Some(content) = block.get_mut("toolResult").and_then(|result| result.get_mut("content"))
            && let Some(text) = elements(content).map(|piece| piece["text"].as_str()).collect::<Option<String>>()
        {
            *content = json!([{ "text": text }]);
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
