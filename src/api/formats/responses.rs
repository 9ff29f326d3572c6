//! OpenAI Responses.

use serde_json::{Map, json};

use super::{Format, Response, ignore};
use crate::api::content::media_text;
use crate::api::merge::{Assembled, Events, Slots, append, overlay};
use crate::api::{Api, Block, block_text, content_text, decode, qualified_name};
use crate::session::{Kind, Media, Role, Status, Stop, Text};
use crate::text::json::Json;

pub static FORMAT: Format = Format {
    types: &[
        ("reasoning", reasoning),
        ("function_call", call),
        ("custom_tool_call", call),
        ("computer_call", call),
        ("local_shell_call", call),
        ("shell_call", call),
        ("apply_patch_call", call),
        ("tool_search_call", call),
        ("video_metadata_call", |item, _, out| out.push(named_call(item).hosted())),
        ("video_read_call", call),
        ("clock_call", |item, _, out| out.push(named_call(item).hosted())),
        ("program", |item, _, out| out.push(named_call(item).hosted())),
        ("function_call_output", output),
        ("custom_tool_call_output", output),
        ("computer_call_output", output),
        ("local_shell_call_output", output),
        ("shell_call_output", shell_output),
        ("apply_patch_call_output", output),
        ("tool_search_output", found_tools),
        ("video_metadata_call_output", output),
        ("video_read_call_output", video_output),
        ("clock_call_output", output),
        ("program_output", output),
        ("web_search_call", |item, _, out| search(item, &["title", "url", "snippet", "caption"], out)),
        ("file_search_call", |item, _, out| search(item, &["filename", "text"], out)),
        ("code_interpreter_call", code),
        ("image_generation_call", image),
        ("mcp_call", mcp_call),
        ("mcp_list_tools", mcp_listing),
        ("mcp_approval_request", |item, _, out| out.push(named_call(item).hosted())),
        ("mcp_approval_response", mcp_approval),
        ("additional_tools", |item, _, out| item.get("tools").elements().for_each(|each| decode::tool(each, out))),
        ("compaction_summary", |item, _, out| out.push(Block::sealed_summary(item.get("encrypted_content")))),
        ("encrypted_content", |block, role, out| out.push(Block::said(role, block.get("encrypted_content")))),
        ("current_time_reminder", |item, _, out| out.push(Block::said(Role::System, item.get("current_time")))),
        ("reasoning_deadline", |item, _, out| out.push(Block::said(Role::System, item.get("deadline")))),
        ("compaction_trigger", ignore),
        ("configuration_update", ignore),
    ],
    keys: &[],
    response,
    opens_stream: |event| event["type"].as_str().is_some_and(|kind| kind.starts_with("response.")),
    assemble,
};

const ARGUMENTS: &[&str] =
    &["arguments", "input", "operation", "code", "queries", "revised_prompt", "actions", "action"];
/// The statuses of a hosted call that has no outcome yet.
const UNDER_WAY: &[&str] = &["in_progress", "searching", "interpreting", "generating", "calling"];

/// The event that streams each field of an item, should the stream end before the item does.
const DELTAS: [(&str, &str); 6] = [
    ("response.output_text.delta", "partial_text"),
    ("response.refusal.delta", "refusal"),
    ("response.function_call_arguments.delta", "arguments"),
    ("response.mcp_call_arguments.delta", "arguments"),
    ("response.custom_tool_call_input.delta", "input"),
    ("response.code_interpreter_call_code.delta", "code"),
];

fn reasoning(item: Json, _: Role, out: &mut Vec<Block>) {
    out.push(Block::thinking(Text::join(["summary", "content", "text"].map(|key| content_text(item.get(key))), "\n")));
}

fn call_id(item: Json) -> Json {
    item.first(&["call_id", "approval_request_id", "id"])
}

/// A call of a built-in tool goes by its type.
fn named_call(item: Json) -> Block {
    let call = Block::call(item.get("name"), call_id(item), item.first(ARGUMENTS));
    let name = if call.name.is_empty() { item.get("type").word().trim_end_matches("_call") } else { &call.name };
    let name = qualified_name(item.get("namespace").word(), name).into();
    Block { name, ..call }.of_server(item.get("server_label"))
}

fn call(item: Json, _: Role, out: &mut Vec<Block>) {
    let is_hosted = item.get("execution").word() == "server" || item.get("environment").get("container_id").exists();
    out.push(if is_hosted { named_call(item).hosted() } else { named_call(item) });
}

/// The result that an item is or holds. The API has no error flag, and a status is part of what the model reads.
fn result(item: Json, text: Text) -> Block {
    let error = item.get("error");
    let is_failed = item.get("status").word() == "failed" || !error.is_empty();
    let cause = content_text(error.first(&["message", "content"]).or(error));
    let text = Text::join([text, cause], "\n");
    let text = if is_failed && text.is_empty() { item.get("status").into() } else { text };
    Block::result(item.get("name"), call_id(item), text, is_failed).stated()
}

fn output(item: Json, _: Role, out: &mut Vec<Block>) {
    out.push(result(item, content_text(item.first(&["output", "result"])) + item.get("tools")));
}

/// A client's search may find tools that the request does not list. They are on offer from here on.
fn found_tools(item: Json, role: Role, out: &mut Vec<Block>) {
    output(item, role, out);
    if item.get("execution").word() != "server" {
        item.get("tools").elements().for_each(|each| decode::tool(each, out));
    }
}

/// Each of the call's commands has an outcome of its own, and the first that went wrong speaks for the call.
fn shell_output(item: Json, _: Role, out: &mut Vec<Block>) {
    let runs = item.get("output").elements();
    let text = Text::join(runs.clone().flat_map(|run| [run.get("stdout"), run.get("stderr")]), "\n");
    let codes = runs.clone().filter_map(|run| run.get("outcome").get("exit_code").int());
    let result = result(item, text).exited(codes.reduce(|first, later| if first == 0 { later } else { first }));
    let has_timed_out = runs.clone().any(|run| run.get("outcome").get("type").word() == "timeout");
    out.push(if has_timed_out { result.ended(Status::Interrupted) } else { result });
}

fn video_output(item: Json, _: Role, out: &mut Vec<Block>) {
    let media = item.get("output");
    let frames = media.get("frames").elements().map(|frame| media_text(Media::Image, frame));
    let audio = media.get("audio").exists().then(|| media_text(Media::Audio, media.get("audio")));
    out.push(result(item, Text::join(frames.chain(audio), "\n")).sealed_if(!media.exists()));
}

/// A call that holds its own result. `output` is `None` unless the request asked to have it included.
fn hosted(item: Json, output: Option<Text>, out: &mut Vec<Block>) {
    // After an approval, the call is the one that asked for it.
    if item.get("approval_request_id").is_empty() {
        out.push(named_call(item).hosted());
    }
    let status = item.get("status").word();
    if !UNDER_WAY.contains(&status) {
        let is_withheld = output.is_none();
        let result = result(item, output.unwrap_or_default()).hosted();
        let result = if status == "incomplete" { result.ended(Status::Interrupted) } else { result };
        let is_sealed = is_withheld && !result.error;
        out.push(result.sealed_if(is_sealed));
    }
}

fn search(item: Json, fields: &[&str], out: &mut Vec<Block>) {
    // Gemini's step of the same type has its result in a step of its own.
    if !item.first(&["status", "action", "queries"]).exists() {
        return out.push(named_call(item).hosted());
    }
    let hits = item.get("results");
    let text = Text::join(hits.elements().flat_map(|hit| fields.iter().map(move |key| hit.get(key))), "\n");
    hosted(item, hits.exists().then_some(text), out);
}

fn code(item: Json, _: Role, out: &mut Vec<Block>) {
    let outputs = item.get("outputs");
    let text = Text::join(outputs.elements().map(|output| block_text(output.get("logs").or(output))), "\n");
    hosted(item, outputs.exists().then_some(text), out);
}

fn image(item: Json, _: Role, out: &mut Vec<Block>) {
    let data = item.get("result");
    hosted(item, data.exists().then(|| media_text(Media::Image, data)), out);
}

fn mcp_call(item: Json, _: Role, out: &mut Vec<Block>) {
    hosted(item, Some(content_text(item.get("output"))), out);
}

fn mcp_listing(item: Json, _: Role, out: &mut Vec<Block>) {
    decode::listing(item.get("server_label"), item.get("tools"), out);
    if !item.get("error").is_empty() {
        out.push(Block::new(Kind::Note, Role::System, item.get("error")).of_server(item.get("server_label")));
    }
}

fn mcp_approval(item: Json, _: Role, out: &mut Vec<Block>) {
    if item.get("approve").is_false() {
        out.push(result(item, item.get("reason").into()).ended(Status::Refused));
    } else if !item.get("reason").is_empty() {
        out.push(Block::said(Role::System, item.get("reason")));
    }
}

fn response(body: Json) -> Option<Response> {
    let output = Some(body.get("output")).filter(|output| output.is_array())?;
    let mut response = Response::new(Api::Responses, output, body.get("incomplete_details").get("reason"));
    let mut parts = output.elements().flat_map(|item| item.get("content").elements());
    if parts.any(|part| part.get("type").word() == "refusal") {
        response.stop = Stop::from_word("refusal");
    }
    Some(response.with_status(body.get("status")))
}

fn assemble(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut items = Slots::default();
    let mut finished = false;
    for event in events {
        overlay(&mut body, &event["response"]);
        let place = event.get("output_index").or(event.get("item_id")).unwrap_or(&event["item"]["id"]);
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.added" => overlay(items.at(place), &event["item"]),
            "response.output_item.done" => *items.at(place) = event["item"].as_object().cloned().unwrap_or_default(),
            "response.completed" | "response.incomplete" | "response.failed" => finished = true,
            kind => {
                if let Some((_, field)) = DELTAS.iter().find(|(delta, _)| *delta == kind) {
                    append(items.at(place), field, &event["delta"]);
                }
            }
        }
    }
    for item in items.iter_mut() {
        if let Some(text) = item.shift_remove("partial_text") {
            item.insert("content".into(), json!([{ "type": "output_text", "text": text }]));
        }
    }
    // Some servers leave the items out of the closing event.
    if body.get("output").and_then(|output| output.as_array()).is_none_or(Vec::is_empty) {
        body.insert("output".into(), items.into_array());
    }
    Assembled { body: body.into(), finished, error: None }
}
