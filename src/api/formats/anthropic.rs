//! Anthropic Messages.

use serde_json::{Map, Value, json};

use super::{Format, Response, ignore};
use crate::api::block::Effect;
use crate::api::merge::{Assembled, Events, Slots, append, members, overlay, parse};
use crate::api::{Api, Block, content_text, decode};
use crate::session::{Kind, Media, Role, Status, Text};
use crate::text::json::Json;

pub static FORMAT: Format = Format {
    types: &[
        ("thinking", thinking),
        ("redacted_thinking", thinking),
        ("tool_use", |block, _, out| out.push(call(block))),
        ("server_tool_use", |block, _, out| out.push(call(block).hosted())),
        ("mcp_tool_use", |block, _, out| out.push(call(block).hosted().of_server(block.get("server_name")))),
        ("tool_result", |block, _, out| out.push(result(block))),
        ("mcp_tool_result", |block, _, out| out.push(result(block).hosted())),
        ("web_search_tool_result", server_result),
        ("web_fetch_tool_result", server_result),
        ("advisor_tool_result", server_result),
        ("code_execution_tool_result", server_result),
        ("bash_code_execution_tool_result", server_result),
        ("text_editor_code_execution_tool_result", server_result),
        ("tool_search_tool_result", server_result),
        ("mcp_tool_listing", |block, _, out| decode::listing(block.get("mcp_server_name"), block.get("tools"), out)),
        ("compaction", compaction),
        ("tool_addition", |block, _, out| decode::tool_change(block.get("tool"), Effect::Offers, out)),
        ("tool_removal", |block, _, out| decode::tool_change(block.get("tool"), Effect::Withdraws, out)),
        ("fallback", ignore),
        ("incomplete_text", |block, role, out| out.push(Block::said(role, block.get("text")))),
        ("incomplete_thinking", thinking),
        ("incomplete_tool_use", incomplete_call),
        ("incomplete_server_tool_use", incomplete_call),
        ("incomplete_mcp_tool_use", incomplete_call),
    ],
    keys: &[],
    response,
    opens_stream: |event| event["type"] == "message_start",
    assemble,
};

fn thinking(block: Json, _: Role, out: &mut Vec<Block>) {
    out.push(Block::thinking(content_text(block.get("thinking"))));
}

fn call(block: Json) -> Block {
    Block::call(block.get("name"), block.get("id"), block.get("input"))
}

fn incomplete_call(block: Json, _: Role, out: &mut Vec<Block>) {
    out.push(Block::call(block.get("name"), block.get("tool_use_id"), block.get("partial_json")));
}

fn result(block: Json) -> Block {
    let status = block.get("status").word();
    let is_error = block.get("is_error").is_true() || status == "failed";
    let result = Block::result(Json::ABSENT, block.get("tool_use_id"), content_text(block.get("content")), is_error);
    if status == "running" { result.ended(Status::Running) } else { result }
}

fn server_result(block: Json, _: Role, out: &mut Vec<Block>) {
    let content = block.get("content");
    let fields = |value: Json, keys: &[&str]| Text::join(keys.iter().map(|key| value.get(key)), "\n");
    let is_error = content.get("error_code").exists();
    let text = match content.get("type").word() {
        _ if is_error => Text::join([content.get("error_code"), content.get("error_message")], ": "),
        _ if content.is_array() => Text::join(content.elements().map(|hit| fields(hit, &["title", "url"])), "\n"),
        _ if content.get("return_code").exists() => fields(content, &["stdout", "stderr"]),
        "web_fetch_result" => Text::join([content.get("url").into(), content_text(content.get("content"))], "\n"),
        "advisor_redacted_result" => Text::default(),
        "text_editor_code_execution_view_result" => match content.get("file_type").word() {
            "image" => Text::media(Media::Image, None),
            "pdf" => Text::media(Media::Document, None),
            _ => content.get("content").into(),
        },
        _ => content_text(content),
    };
    let encrypted = content.at(0).or(content);
    let is_sealed = encrypted.get("encrypted_content").or(encrypted.get("encrypted_stdout")).exists();
    let result = Block::result(Json::ABSENT, block.get("tool_use_id"), text, is_error);
    out.push(result.hosted().exited(content.get("return_code").int()).sealed_if(is_sealed));
}

/// OpenAI's item of the same type has no `content` at all, and leaves the items before it in place.
fn compaction(block: Json, role: Role, out: &mut Vec<Block>) {
    let content = block.get("content");
    let sealed = block.get("encrypted_content");
    if content.is_string() {
        out.push(Block { effect: Effect::Compacts, ..Block::new(Kind::Summary, Role::User, content) });
        decode::content(block.get("tool_changes"), role, out);
    } else if sealed.exists() && !content.is_null() {
        out.push(Block::sealed_summary(sealed));
    }
}

fn response(body: Json) -> Option<Response> {
    let is_message = body.get("type").word() == "message" || body.get("stop_reason").exists();
    (is_message && body.get("content").is_array()).then(|| Response {
        unfinished: body.get("incomplete_content").elements().collect(),
        is_resumable: body.get("stop_details").get("resumption").get("token").exists(),
        cause: body.get("stop_details").get("explanation").into(),
        ..Response::new(Api::Messages, body, body.get("stop_reason"))
    })
}

fn assemble(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut blocks = Slots::default();
    let mut incomplete = Vec::new();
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
            "content_block_stop" if event["incomplete"] == true => incomplete.extend(blocks.take(&event["index"])),
            "message_delta" => {
                overlay(&mut body, &event["delta"]);
                for key in ["usage", "context_management", "input_transformations"] {
                    overlay(&mut body, &json!({ key: event[key] }));
                }
            }
            "message_stop" => finished = true,
            _ => {}
        }
    }
    for block in blocks.iter_mut().chain(&mut incomplete) {
        // Arguments that broke off stay as the text that arrived.
        if let Some(Value::String(input)) = block.shift_remove("partial_json")
            && !input.is_empty()
        {
            block.insert("input".into(), parse(input.as_bytes()).unwrap_or(Value::String(input)));
        }
    }
    body.insert("content".into(), blocks.into_array());
    if !incomplete.is_empty() {
        body.insert("incomplete_content".into(), json!(incomplete));
    }
    Assembled { body: body.into(), finished, error: None }
}
