//! Gemini's `generateContent`, in the camel case of the wire and the snake case of the Python SDK.

use serde_json::{Map, Value, json};

use super::{Format, Response};
use crate::api::merge::{Assembled, Events, append, elements, members, overlay};
use crate::api::{Api, Block, content_text};
use crate::session::{Role, Stop, StopReason, Text};
use crate::text::json::Json;

pub static FORMAT: Format = Format {
    types: &[],
    keys: &[
        ("functionCall", call),
        ("function_call", call),
        ("functionResponse", result),
        ("function_response", result),
        ("executableCode", code),
        ("executable_code", code),
        ("codeExecutionResult", code_result),
        ("code_execution_result", code_result),
        ("toolCall", hosted_call),
        ("tool_call", hosted_call),
        ("toolResponse", hosted_result),
        ("tool_response", hosted_result),
    ],
    response,
    opens_stream: |event| {
        let event = event.get("response").unwrap_or(event);
        event["candidates"].is_array() || event.get("promptFeedback").unwrap_or(&event["prompt_feedback"]).is_object()
    },
    assemble,
};

const CODE_EXECUTION: &str = "code_execution";
/// How deep a path into streamed arguments may go.
const MAX_PATH: usize = 32;

fn call(call: Json, _: Role, out: &mut Vec<Block>) {
    out.push(Block::call(call.get("name"), call.get("id"), call.get("args")));
}

/// The only error flag is the key `error` in place of `output`.
fn result(part: Json, _: Role, out: &mut Vec<Block>) {
    let response = part.get("response");
    let error = response.get("error");
    let sole = response.members().count() == 1;
    let text = if sole { error.or(response.get("output")).or(response) } else { response };
    let text = Text::join([text.into(), content_text(part.get("parts"))], "\n");
    out.push(Block::result(part.get("name"), part.get("id"), text, !error.is_empty() && !error.is_false()));
}

fn code(code: Json, _: Role, out: &mut Vec<Block>) {
    out.push(
        Block { name: CODE_EXECUTION.into(), ..Block::call(Json::ABSENT, code.get("id"), code.get("code")) }.hosted(),
    );
}

fn code_result(part: Json, _: Role, out: &mut Vec<Block>) {
    let outcome = part.get("outcome");
    let is_failed = matches!(outcome.word(), "OUTCOME_FAILED" | "OUTCOME_DEADLINE_EXCEEDED");
    let text = if is_failed && part.get("output").is_empty() { outcome } else { part.get("output") };
    let result = Block::result(Json::ABSENT, part.get("id"), text.into(), is_failed);
    out.push(Block { name: CODE_EXECUTION.into(), ..result }.hosted());
}

fn hosted_call(part: Json, _: Role, out: &mut Vec<Block>) {
    let call = Block::call(part.first(&["toolType", "tool_type"]), part.get("id"), part.get("args"));
    let name = call.name.to_lowercase();
    // The tool on offer is `google_search`, whatever it searches.
    let name = name.trim_end_matches("_web").trim_end_matches("_image");
    out.push(Block { name: name.into(), ..call }.hosted());
}

fn hosted_result(part: Json, _: Role, out: &mut Vec<Block>) {
    out.push(Block::result(Json::ABSENT, part.get("id"), part.get("response").into(), false).hosted().sealed_if(true));
}

fn response(body: Json) -> Option<Response> {
    let feedback = body.first(&["promptFeedback", "prompt_feedback"]);
    let blocked = feedback.first(&["blockReason", "block_reason"]);
    let candidate = body.get("candidates").at(0);
    if !body.get("candidates").is_array() && !feedback.exists() {
        return None;
    }
    let reason = candidate.first(&["finishReason", "finish_reason"]);
    let mut response = Response::new(Api::Gemini, candidate.get("content"), reason);
    response.output.splice(0..0, automatic_calls(body));
    let sources = ["groundingMetadata", "grounding_metadata", "urlContextMetadata", "url_context_metadata"];
    response.is_grounded = sources.iter().any(|key| !candidate.get(key).is_empty());
    if !blocked.is_empty() {
        response.stop = Stop::from_word(blocked.word()).or(Stop::from_word("blocked"));
        let message = feedback.first(&["blockReasonMessage", "block_reason_message"]);
        response.cause = Text::from("The prompt was blocked: ") + Text::join([blocked, message], ": ");
    } else if !matches!(response.stop.reason(), StopReason::Finished | StopReason::TokenLimit) {
        response.cause = Text::join([reason, candidate.first(&["finishMessage", "finish_message"])], ": ");
    }
    Some(response)
}

/// The SDK runs Python functions by itself, and returns those turns after the request's own.
fn automatic_calls(body: Json) -> Vec<Json> {
    let history = body.first(&["automatic_function_calling_history", "automaticFunctionCallingHistory"]);
    let mut turns: Vec<Json> = history.elements().collect();
    let is_of_a_call =
        |part: Json| part.first(&["functionCall", "function_call", "functionResponse", "function_response"]).exists();
    let prompt = turns.iter().rposition(|turn| !turn.get("parts").elements().any(is_of_a_call));
    turns.split_off(prompt.map_or(0, |at| at + 1))
}

fn assemble(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut candidate = Map::new();
    let mut parts = Vec::new();
    for event in events {
        let event = event.get("response").unwrap_or(&event);
        overlay(&mut body, event);
        overlay(&mut candidate, &event["candidates"][0]);
        elements(&event["candidates"][0]["content"]["parts"]).for_each(|part| add_part(&mut parts, part));
    }
    let is_blocked =
        |key| body.get(key).is_some_and(|feedback| members(feedback).any(|(key, _)| key.starts_with("block")));
    let has_reason = ["finishReason", "finish_reason"].iter().any(|key| candidate.contains_key(*key));
    let finished = has_reason || is_blocked("promptFeedback") || is_blocked("prompt_feedback");
    candidate.insert("content".into(), json!({ "role": "model", "parts": parts }));
    body.insert("candidates".into(), json!([candidate]));
    Assembled { body: body.into(), finished, error: None }
}

fn add_part(parts: &mut Vec<Map<String, Value>>, part: &Value) {
    let mut own = Map::new();
    overlay(&mut own, part);
    if let Some(Value::Object(call)) = own.shift_remove("functionCall").or_else(|| own.shift_remove("function_call")) {
        return add_to_call(parts, own, call);
    }
    let is_text = |part: &Map<_, _>| part.keys().all(|key| key == "text" || key == "thought");
    match (parts.last_mut(), own.get("text").filter(|_| is_text(&own))) {
        (_, Some(text)) if text == "" => {}
        (Some(last), Some(text)) if is_text(last) && last.get("thought") == own.get("thought") => {
            append(last, "text", text)
        }
        _ => parts.push(own),
    }
}

/// Where arguments are streamed, a piece with no name goes on with the call before it.
fn add_to_call(parts: &mut Vec<Map<String, Value>>, mut part: Map<String, Value>, mut call: Map<String, Value>) {
    let pieces = call.shift_remove("partialArgs").or_else(|| call.shift_remove("partial_args")).unwrap_or_default();
    if call.get("name").is_some_and(Value::is_string) {
        part.insert("functionCall".into(), call.into());
        parts.push(part);
    }
    let Some(call) = parts.last_mut().and_then(|last| last.get_mut("functionCall")) else { return };
    for piece in elements(&pieces) {
        let field = |camel: &str, snake: &str| piece.get(camel).or(piece.get(snake)).filter(|value| !value.is_null());
        let path = field("jsonPath", "json_path").and_then(Value::as_str).unwrap_or_default();
        let value = field("stringValue", "string_value")
            .or(field("numberValue", "number_value"))
            .or(field("boolValue", "bool_value"));
        match (place(&mut call["args"], path), value) {
            (Some(Value::String(text)), Some(Value::String(more))) => text.push_str(more),
            (Some(place), value) => *place = value.cloned().unwrap_or_default(),
            (None, _) => {}
        }
    }
}

/// The value at a path such as `$.stops[0].name`, which is made if it is the next that could be.
fn place<'a>(root: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    let steps = path.strip_prefix('$')?.split(['.', '[']).filter(|step| !step.is_empty());
    steps.take(MAX_PATH).try_fold(root, |value, step| {
        let index = step.strip_suffix(']').and_then(|index| index.parse::<usize>().ok());
        if value.is_null() {
            *value = if index.is_some() { json!([]) } else { json!({}) };
        }
        let Some(index) = index else { return Some(value.as_object_mut()?.entry(step).or_insert(Value::Null)) };
        let array = value.as_array_mut()?;
        array.extend((index == array.len()).then_some(Value::Null));
        array.get_mut(index)
    })
}
