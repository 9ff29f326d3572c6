//! Gemini Interactions. Its `function_call`, `file_search_call` and `tool_search_call` read as OpenAI's do.

use serde_json::{Map, Value, json};

use super::{Format, Response};
use crate::api::block::Effect;
use crate::api::merge::{Assembled, Events, Slots, append, elements, overlay, parse};
use crate::api::{Api, Block, content_text, decode};
use crate::session::{Role, Text};
use crate::text::json::Json;

pub static FORMAT: Format = Format {
    types: &[
        ("user_input", |step, _, out| decode::content(step.get("content"), Role::User, out)),
        ("model_output", |step, _, out| decode::content(step.get("content"), Role::Assistant, out)),
        ("system_input", system_input),
        ("thought", |step, _, out| out.push(Block::thinking(content_text(step.get("summary"))))),
        ("function_result", |step, _, out| out.push(result(step))),
        ("code_execution_call", hosted_call),
        ("google_maps_call", hosted_call),
        ("google_search_call", hosted_call),
        ("mcp_server_tool_call", hosted_call),
        ("processing_call", hosted_call),
        ("retrieval_call", hosted_call),
        ("url_context_call", hosted_call),
        ("code_execution_result", hosted_result),
        ("mcp_server_tool_result", hosted_result),
        ("tool_search_result", found_tools),
        ("file_search_result", sealed_result),
        ("google_maps_result", sealed_result),
        ("google_search_result", sealed_result),
        ("processing_result", sealed_result),
        ("retrieval_result", sealed_result),
        ("url_context_result", sealed_result),
    ],
    keys: &[],
    response,
    opens_stream: |event| {
        event["event_type"].as_str().is_some_and(|kind| kind.starts_with("interaction.") || kind == "step.start")
    },
    assemble,
};

fn system_input(step: Json, _: Role, out: &mut Vec<Block>) {
    decode::content(step.get("content"), Role::System, out);
    for (key, effect) in [("removed_tools", Effect::Withdraws), ("added_tools", Effect::Offers)] {
        step.get(key).elements().for_each(|tool| decode::tool_change(tool, effect, out));
    }
}

fn result(step: Json) -> Block {
    let result = step.get("result");
    let has_no_page = result.at(0).exists()
        && result.elements().all(|page| matches!(page.get("status").word(), "error" | "paywall" | "unsafe"));
    let is_error = step.get("is_error").is_true() || step.get("type").word() == "url_context_result" && has_no_page;
    Block::result(step.get("name"), step.get("call_id"), content_text(result), is_error)
}

fn hosted_call(step: Json, _: Role, out: &mut Vec<Block>) {
    let call = Block::call(step.get("name"), step.get("id"), step.get("arguments"));
    let name = if call.name.is_empty() { step.get("type").word().trim_end_matches("_call") } else { &call.name }.into();
    out.push(Block { name, ..call }.hosted().of_server(step.get("server_name")));
}

fn hosted_result(step: Json, _: Role, out: &mut Vec<Block>) {
    out.push(result(step).hosted());
}

/// What the model read is in the step's signature.
fn sealed_result(step: Json, _: Role, out: &mut Vec<Block>) {
    out.push(result(step).hosted().sealed_if(true));
}

fn found_tools(step: Json, role: Role, out: &mut Vec<Block>) {
    hosted_result(step, role, out);
    step.get("result").elements().for_each(|tool| decode::tool(tool, out));
}

/// Before steps, the API had `outputs`.
fn response(body: Json) -> Option<Response> {
    let steps = body.first(&["steps", "outputs"]);
    if !(steps.is_array() || body.get("errors").is_array()) || !body.get("status").is_string() {
        return None;
    }
    // A stored interaction repeats its input.
    let mut output: Vec<Json> = steps.elements().collect();
    let input = output.iter().rposition(|step| matches!(step.get("type").word(), "user_input" | "function_result"));
    output.drain(..input.map_or(0, |at| at + 1));
    let errors = body.get("errors").elements().chain(output.iter().map(|step| step.get("error")));
    let cause = Text::join(errors.map(|error| error.first(&["message", "code"])), "\n");
    Some(
        Response { api: Some(Api::Interactions), output, cause, ..Response::default() }.with_status(body.get("status")),
    )
}

fn assemble(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut steps = Slots::default();
    let mut finished = false;
    for event in events {
        overlay(&mut body, &event["interaction"]);
        match event["event_type"].as_str().unwrap_or_default() {
            "step.start" => overlay(steps.at(&event["index"]), &event["step"]),
            "step.delta" => add_to_step(steps.at(&event["index"]), &event["delta"]),
            "interaction.status_update" => {
                overlay(&mut body, &json!({ "status": event["status"], "usage": event["usage"] }));
                finished |= event["status"] == "requires_action";
            }
            "interaction.completed" => finished = true,
            _ => {}
        }
    }
    for step in steps.iter_mut() {
        if let Some(Value::String(text)) = step.shift_remove("partial_arguments") {
            step.insert("arguments".into(), parse(text.as_bytes()).unwrap_or(Value::String(text)));
        }
    }
    if body.get("steps").is_none_or(|steps| elements(steps).next().is_none()) {
        body.insert("steps".into(), steps.into_array());
    }
    body.entry("status").or_insert("in_progress".into());
    Assembled { body: body.into(), finished, error: None }
}

fn add_to_step(step: &mut Map<String, Value>, delta: &Value) {
    match delta["type"].as_str().unwrap_or_default() {
        "text" | "image" | "audio" | "video" | "document" => add_content(step, "content", delta),
        "thought_summary" => add_content(step, "summary", &delta["content"]),
        "arguments_delta" => append(step, "partial_arguments", &delta["arguments"]),
        _ if step.get("type") == delta.get("type") => overlay(step, delta),
        _ => {}
    }
}

fn add_content(step: &mut Map<String, Value>, key: &str, content: &Value) {
    let last = step.get_mut(key).and_then(Value::as_array_mut).and_then(|blocks| blocks.last_mut()?.as_object_mut());
    match last.filter(|last| last.contains_key("text") && content["type"] == "text") {
        Some(last) => append(last, "text", &content["text"]),
        None => append(step, key, &json!([content])),
    }
}
