//! The providers' request formats, what each can carry, and files of requests and responses.

pub mod assemble;
mod block;
mod capture;
mod content;
mod decode;
mod envelope;
mod event;
mod exchange;
mod file;
mod formats;
mod lists;
mod merge;
mod note;
mod rendering;
mod stream;
#[cfg(test)]
mod tests;
mod traffic;
mod usage;

pub use block::{Block, qualified_name};
pub use capture::Header;
pub use content::{block_text, canonical, content_blocks, content_text, field_text};
pub use event::notice;
pub use exchange::{Exchange, Reply};
pub use file::{ExchangeFile, Line, is_exchange};
pub use lists::{BlockId, Element, List, Lists, MessageId};
pub use merge::Assembled;
pub use note::Note;
pub use traffic::Traffic;

use crate::text::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Messages,
    ChatCompletions,
    Responses,
    Gemini,
    Interactions,
    Converse,
    Ollama,
}

impl Api {
    /// The API that a URL or its path names.
    fn at(path: &str) -> Option<Self> {
        const ENDINGS: [(&str, Api); 10] = [
            ("/chat/completions", Api::ChatCompletions),
            ("/messages", Api::Messages),
            ("/responses", Api::Responses),
            ("/responses/compact", Api::Responses),
            ("enerateContent", Api::Gemini),
            ("/interactions", Api::Interactions),
            ("/converse", Api::Converse),
            ("/converse-stream", Api::Converse),
            ("/api/chat", Api::Ollama),
            ("/api/generate", Api::Ollama),
        ];
        let path = path.split('?').next()?.trim_end_matches('/');
        ENDINGS.iter().find(|(ending, _)| path.ends_with(ending)).map(|&(_, api)| api)
    }

    /// The API that a request's body is for, going by what only one of them has.
    fn of_request(body: Json) -> Option<Self> {
        let has = |keys: &[&str]| body.first(keys).exists();
        let messages = || body.get("messages").elements();
        let tool = body.get("tools").at(0);
        let has_role = |roles: &[&str]| messages().any(|message| roles.contains(&message.get("role").word()));
        let has_block = |key| messages().any(|message| message.get("content").at(0).get(key).exists());
        let has_step = || body.get("input").elements().any(|step| step.get("type").word() == "function_result");
        let interactions = ["previous_interaction_id", "system_instruction", "generation_config", "agent"];
        match () {
            () if has(&["contents"]) => Some(Self::Gemini),
            () if has(&["input"]) && (has(&interactions) || has_step()) => Some(Self::Interactions),
            () if has(&["input"]) => Some(Self::Responses),
            () if has(&["modelId", "toolConfig", "inferenceConfig"]) => Some(Self::Converse),
            () if tool.get("input_schema").exists() || has(&["system"]) && has(&["messages"]) => Some(Self::Messages),
            () if tool.get("function").exists() => Some(Self::ChatCompletions),
            () if has_block("tool_use_id") => Some(Self::Messages),
            () if has_block("toolResult") => Some(Self::Converse),
            () => has_role(&["tool", "system"]).then_some(Self::ChatCompletions),
        }
    }

    /// Requests of several APIs look alike, and their responses do not. A gateway may log any response in its own shape.
    fn settled(by_request: Option<Self>, by_response: Option<Self>) -> Option<Self> {
        match (by_request, by_response) {
            (_, Some(Self::Interactions | Self::Converse | Self::Ollama)) => by_response,
            _ => by_request.or(by_response),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Messages => "anthropic-messages",
            Self::ChatCompletions => "openai-completions",
            Self::Responses => "openai-responses",
            Self::Gemini => "gemini",
            Self::Interactions => "gemini-interactions",
            Self::Converse => "bedrock-converse",
            Self::Ollama => "ollama",
        }
    }

    /// Whether a tool's result has a place for an error flag.
    pub fn carries_flag(self) -> bool {
        matches!(self, Self::Messages | Self::Gemini | Self::Interactions | Self::Converse)
    }
}
