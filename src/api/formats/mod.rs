//! One file for each provider's format: its blocks, its response and its stream.
//!
//! Formats are told by shape and not by the API's name, since gateways and home-made agents mix the shapes freely.

mod anthropic;
mod chat;
mod converse;
mod gemini;
mod interactions;
mod ollama;
mod responses;

use serde_json::Value;

use super::merge::{Assembled, Events};
use super::{Api, Block};
use crate::session::{Answer, Role, Stop, Text};
use crate::text::json::Json;

pub(super) use chat::spoken;

/// Decodes one block or item. The role is that of its message.
pub(super) type Decode = fn(Json, Role, &mut Vec<Block>);

pub(super) struct Format {
    /// Blocks and items, by their `type`.
    pub types: &'static [(&'static str, Decode)],
    /// Blocks that have no type, by their key. The decoder gets the key's value.
    pub keys: &'static [(&'static str, Decode)],
    /// `None` for a body of another shape.
    pub response: fn(Json) -> Option<Response>,
    pub opens_stream: fn(&Value) -> bool,
    pub assemble: fn(Events) -> Assembled,
}

/// Where two have the same `type`, the first decodes both.
pub(super) static FORMATS: [&Format; 7] = [
    &anthropic::FORMAT,
    &responses::FORMAT,
    &chat::FORMAT,
    &gemini::FORMAT,
    &interactions::FORMAT,
    &converse::FORMAT,
    &ollama::FORMAT,
];

/// What a response's body says, apart from its usage.
#[derive(Default)]
pub(super) struct Response<'a> {
    pub api: Option<Api>,
    /// Messages, items or lists of them.
    pub output: Vec<Json<'a>>,
    /// Blocks that the model began and the provider left out.
    pub unfinished: Vec<Json<'a>>,
    pub is_resumable: bool,
    pub answer: Answer,
    pub stop: Stop,
    /// The provider's own words on why it failed or stopped.
    pub cause: Text,
    /// Whether the model read something that the response only cites.
    pub is_grounded: bool,
}

impl<'a> Response<'a> {
    fn new(api: Api, output: Json<'a>, stop: Json) -> Self {
        Self { api: Some(api), output: vec![output], stop: Stop::from_word(stop.word()), ..Self::default() }
    }

    /// `None` if the body is in no provider's shape.
    pub fn of(body: Json<'a>) -> Option<Self> {
        FORMATS.iter().find_map(|format| (format.response)(body))
    }

    /// For an API whose `status` says how the whole response ended.
    fn with_status(self, status: Json) -> Self {
        let answer = match status.word() {
            "failed" => Answer::Failed,
            "cancelled" => Answer::Aborted,
            _ => self.answer,
        };
        Self { answer, stop: self.stop.or(Stop::from_word(status.word())), ..self }
    }
}

/// For a block that the provider does not show to the model.
fn ignore(_: Json, _: Role, _: &mut Vec<Block>) {}
