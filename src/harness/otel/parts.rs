//! Rewrites a message of any dialect in the providers' own shapes, which `api` decodes.

use serde_json::{Value, json};

use super::attributes::plain;
use super::dialects::REDACTED;
use crate::text::json::{Document, Json};

const TEXT: &[&str] = &["content", "text"];
const ID: &[&str] = &["id", "toolCallId"];
const NAME: &[&str] = &["name", "toolName"];
const ARGUMENTS: &[&str] = &["arguments", "input", "args", "server_tool_call"];
const RESULT: &[&str] = &["response", "result", "output", "server_tool_call_response"];
const MEDIA_TYPE: &[&str] = &["modality", "mime_type", "media_type", "mediaType", "type"];
const MEDIA_DATA: &[&str] = &["content", "data", "image"];

pub struct Message {
    pub value: Value,
    /// Some of its text was left out of the trace.
    pub is_redacted: bool,
    pub has_result: bool,
}

impl Message {
    /// `role` is for a message that names none.
    pub fn of(message: Json, role: &str) -> Self {
        let role = Some(message.get("role").word()).filter(|own| !own.is_empty()).unwrap_or(role);
        let mut this = Self { value: json!({ "role": role }), is_redacted: false, has_result: role == "tool" };
        let body = message.get("parts").or(message.get("contents")).or(message.get("content"));
        // Numbered attributes have a list of blocks as JSON in a string.
        let is_quoted_list = role != "tool" && body.starts_with("[{") && body.mentions("\\\"type\\\"");
        let quoted = is_quoted_list.then(|| Document::parse(body.text().as_bytes())).flatten();
        let body = quoted.as_ref().map(Document::root).filter(|list| is_blocks(*list)).unwrap_or(body);
        if is_blocks(body) {
            let parts = body.elements().filter_map(|part| this.part(part)).collect();
            this.value["content"] = Value::Array(parts);
        } else if body.word() == REDACTED || (!body.exists() && matches!(role, "user" | "system")) {
            this.is_redacted = true;
            this.value = json!({ "role": "user", "content": [] });
            return this;
        } else {
            this.value["content"] = text(body).into();
        }
        this.value["tool_call_id"] = text(message.get("tool_call_id").or(message.get("id"))).into();
        let calls = message.get("tool_calls").elements().map(|call| {
            let function = call.get("function").or(call);
            json!({ "id": text(call.first(ID)), "function": { "name": text(function.first(NAME)), "arguments": arguments(function) } })
        });
        this.value["tool_calls"] = calls.filter(|call| call["function"]["name"] != "").collect();
        this
    }

    /// `None` for a part that the model did not get, or of which the trace has only the type.
    fn part(&mut self, part: Json) -> Option<Value> {
        // Pydantic AI lists expired instructions and changes of state among the messages.
        if part.get("visible").is_false() || part.get("kind").mentions("-delta") {
            return None;
        }
        Some(match part.get("type").word() {
            "text" | "input_text" | "output_text" => {
                json!({ "type": "text", "text": self.recorded(part.first(TEXT))? })
            }
            "reasoning" | "thinking" => {
                json!({ "type": "thinking", "thinking": text(part.first(TEXT).or(part.get("thinking"))) })
            }
            "tool_call" | "tool-call" | "server_tool_call" => {
                let kind = if is_hosted(part) { "server_tool_use" } else { "tool_use" };
                json!({ "type": kind, "id": text(part.first(ID)), "name": text(part.first(NAME)), "input": arguments(part) })
            }
            "tool_call_response" | "tool-result" | "server_tool_call_response" => self.result(part)?,
            "blob" | "uri" | "file" | "binary" | "media" | "image" | "image-data" | "image-url" | "audio-url"
            | "document-url" => {
                let named = part.first(MEDIA_TYPE).word();
                let kind = ["image", "audio"].into_iter().find(|kind| named.starts_with(kind)).unwrap_or("document");
                json!({ "type": kind, "source": { "type": "base64", "data": part.first(MEDIA_DATA).text() } })
            }
            _ => plain(part),
        })
    }

    fn result(&mut self, part: Json) -> Option<Value> {
        self.has_result = true;
        if self.value["role"] == "tool" {
            self.value["role"] = "user".into();
        }
        // The AI SDK puts the result's kind around it.
        let kind = part.get("output").get("type").word();
        let result = part.get("output").get("value").or(part.first(RESULT));
        let is_null = RESULT.iter().any(|key| part.get(key).is_null());
        let content: Value = match kind {
            "content" => result.elements().filter_map(|part| self.part(part)).collect(),
            _ if is_null && !result.exists() => "null".into(),
            _ => self.recorded(result)?.into(),
        };
        Some(json!({
            "type": if self.value["role"] == "assistant" { "mcp_tool_result" } else { "tool_result" },
            "tool_use_id": text(part.first(ID)),
            "content": content,
            "is_error": kind.starts_with("error") || part.get("isError").is_true(),
        }))
    }

    /// Missing text is not empty text.
    fn recorded(&mut self, value: Json) -> Option<String> {
        let is_recorded = value.exists() && value.word() != REDACTED;
        self.is_redacted |= !is_recorded;
        is_recorded.then(|| text(value))
    }
}

/// Whether the provider runs the tool, and puts its result into the same reply.
fn is_hosted(call: Json) -> bool {
    call.get("type").starts_with("server_") || call.first(&["builtin", "providerExecuted"]).is_true()
}

fn is_blocks(content: Json) -> bool {
    content.is_array() && content.elements().all(|part| part.get("type").is_string())
}

fn text(value: Json) -> String {
    match value.is_string() || !value.exists() {
        true => value.text().into_owned(),
        false => value.compact(),
    }
}

/// A call with no arguments has none in a reply and `{}` in the next request, and must read the same in both.
fn arguments(call: Json) -> String {
    let arguments = call.first(ARGUMENTS);
    if arguments.is_empty() || arguments.word() == REDACTED { "{}".into() } else { text(arguments) }
}
