//! The record around a request or a response: one that a program writes, LiteLLM's payload, or Bedrock's invocation log.

use super::content::field_text;
use super::{Exchange, Reply};
use crate::session::{Answer, Place, Text, Usage, fingerprint};
use crate::text::json::{Document, Json};
use crate::text::time::{self, Millis};

const REQUEST: &[&str] =
    &["request", "body", "request_body", "requestBody", "req", "payload", "params", "kwargs", "input"];
const RESPONSE: &[&str] =
    &["response", "response_body", "responseBody", "res", "completion", "output", "result", "chunks", "events"];
const TIME: &[&str] = &["timestamp", "time", "ts", "start_time", "startTime", "started_at", "created_at", "@timestamp"];
const PATH: &[&str] = &["path", "url", "endpoint"];
const STATUS: &[&str] = &["status", "status_code", "statusCode"];
const PAIRING: &[&str] = &["request_id", "requestId", "id"];
const SESSION: &[&str] = &[
    "conversation_id",
    "conversationId",
    "conversation",
    "session_id",
    "sessionId",
    "session",
    "thread_id",
    "chat_id",
];

const ERROR: &[&str] = &["error", "error_str", "errorCode"];
/// LiteLLM logs embeddings, images and more. The `call_type` of a conversation holds one of these.
const CONVERSING: [&str; 4] = ["completion", "responses", "messages", "generate_content"];

#[derive(Clone, Copy)]
pub struct Envelope<'a>(pub Json<'a>);

/// A request's body: part of the record, or decoded from a string in it.
pub enum Body<'a> {
    Plain(Json<'a>),
    Quoted(Document),
}

impl Body<'_> {
    pub fn root(&self) -> Json<'_> {
        match self {
            Self::Plain(body) => *body,
            Self::Quoted(document) => document.root(),
        }
    }
}

impl<'a> Envelope<'a> {
    pub fn time(self) -> Option<Millis> {
        TIME.iter().find_map(|key| time::millis(self.0.get(key)))
    }

    /// Whether it is LiteLLM's record of a call that is no conversation.
    pub fn is_other_call(self) -> bool {
        let kind = self.0.get("call_type");
        kind.is_string()
            && self.0.get("model_parameters").exists()
            && !CONVERSING.iter().any(|word| kind.mentions(word))
    }

    pub fn request(self) -> Option<Body<'a>> {
        let holders = REQUEST.iter().map(|key| self.0.get(key));
        let mut wrapped = holders.flat_map(|holder| [holder, holder.first(&["body", "inputBodyJson"])]);
        let found = wrapped.find_map(|value| {
            let quoted = value.starts_with("{").then(|| Document::parse(value.text().as_bytes())).flatten();
            let is_completion = |body: Json| body.get("model").is_string() && body.get("prompt").exists();
            Some(quoted.map_or(Body::Plain(value), Body::Quoted))
                .filter(|body| is_request(body.root()) || is_completion(body.root()))
        });
        found.or_else(|| is_request(self.0).then_some(Body::Plain(self.0)))
    }

    /// What the record says of its request.
    pub fn exchange(self, body: Json, place: Place) -> Exchange {
        let holders =
            [self.0, body].into_iter().flat_map(|holder| [holder, holder.first(&["metadata", "requestMetadata"])]);
        let label = |id: Json| id.int().map(|number| number.to_string()).or_else(|| field_text(id.get("id").or(id)));
        let session = holders.flat_map(|holder| SESSION.iter().map(move |key| holder.get(key))).find_map(label);
        let model = self.0.first(&["model", "modelId"]).text().into_owned();
        Exchange { place, session, model, ..Exchange::default() }
    }

    pub fn path(self) -> String {
        self.0.first(PATH).or(self.0.first(REQUEST).first(PATH)).text().into_owned()
    }

    /// The key that a request shares with a response in a record of its own.
    pub fn pairing(self) -> u64 {
        fingerprint(self.0.first(PAIRING).raw())
    }

    pub fn response(self) -> Json<'a> {
        let response = self.0.first(RESPONSE);
        response.first(&["body", "outputBodyJson"]).or(response)
    }

    pub fn status(self) -> Option<i64> {
        let response = self.0.first(RESPONSE);
        let of_boto = response.get("ResponseMetadata").get("HTTPStatusCode");
        [self.0.first(STATUS), response.first(STATUS), of_boto].into_iter().find_map(Json::int)
    }

    /// What the record says of how its request ended; `None` if it says nothing.
    pub fn reply(self, place: Place) -> Option<Reply> {
        let error = ERROR.iter().map(|key| self.0.get(key)).find(|error| !error.is_empty() && !error.is_false());
        let error = error.or(Some(self.0.get("status")).filter(|status| status.word() == "failure"));
        let has_ended =
            self.response().exists() || error.is_some() || self.status().is_some_and(|status| status >= 400);
        let input = self.0.get("prompt_tokens").or(self.0.get("input").get("inputTokenCount"));
        let output = self.0.get("completion_tokens").or(self.0.get("output").get("outputTokenCount"));
        has_ended.then(|| Reply {
            place,
            answer: if error.is_some() { Answer::Failed } else { Answer::Given },
            error: error.map_or_else(Text::default, |error| error.get("message").or(error).into()),
            usage: Usage::inclusive([input, Json::ABSENT, Json::ABSENT, output]).with_cost(self.0.get("response_cost")),
            ..Reply::default()
        })
    }
}

fn is_request(body: Json) -> bool {
    let has_model = body.first(&["model", "agent"]).or(body.get("prompt").get("id")).is_string();
    let messages = body.get("messages");
    let contents = body.get("request").or(body).get("contents");
    let input = body.get("input");
    let is_step = |step: Json| step.get("type").is_string();
    let has_input = input.is_string() || input.at(0).is_object() || is_step(input) && body.get("model").is_string();
    let is_embedding = body.get("encoding_format").exists() || body.get("config").get("task_type").exists();
    let is_litellms = body.get("call_type").is_string() && !messages.is_empty();
    let has_history = input.is_array() && body.first(&["previous_response_id", "conversation"]).exists();
    messages.at(0).get("role").is_string()
        || contents.at(0).get("parts").is_array()
        || input.at(0).get("role").is_string()
        || has_model && !is_embedding && (has_input || has_history || !contents.is_empty() || is_litellms)
}
