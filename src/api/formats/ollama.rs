//! Ollama's own `/api/chat` and `/api/generate`. Its messages read as those of Chat Completions do.

use serde_json::{Map, json};

use super::{Format, Response};
use crate::api::Api;
use crate::api::merge::{Assembled, Events, append, members, overlay};
use crate::text::json::Json;

pub static FORMAT: Format =
    Format { types: &[], keys: &[], response, opens_stream: |event| event["done"].is_boolean(), assemble };

fn response(body: Json) -> Option<Response> {
    let output = body.first(&["message", "response"]);
    (body.first(&["done", "done_reason"]).exists() && output.exists())
        .then(|| Response::new(Api::Ollama, output, body.get("done_reason")))
}

fn assemble(events: Events) -> Assembled {
    let mut body = Map::new();
    let mut message = Map::new();
    for event in events {
        overlay(&mut body, &event);
        append(&mut message, "content", &event["response"]);
        append(&mut message, "thinking", &event["thinking"]);
        members(&event["message"])
            .filter(|(key, _)| *key != "role")
            .for_each(|(key, more)| append(&mut message, key, more));
    }
    overlay(&mut message, &json!({ "role": "assistant" }));
    body.insert("message".into(), message.into());
    let finished = body.get("done").is_some_and(|done| *done == true);
    Assembled { body: body.into(), finished, error: None }
}
