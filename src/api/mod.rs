//! The providers' request formats, what each can carry, and files of requests and responses.

pub mod assemble;
mod block;
mod capture;
mod content;
mod event;
mod exchange;
mod file;
mod lists;
mod note;
mod stream;
#[cfg(test)]
mod tests;

pub use block::{Block, qualified_name};
pub use capture::Header;
pub use content::{block_text, canonical, content_blocks, content_text, field_text};
pub use event::notice;
pub use exchange::{Exchange, Reply, Traffic};
pub use file::{ExchangeFile, Line, is_exchange};
pub use lists::{BlockId, List, Lists};
pub use note::Note;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Messages,
    ChatCompletions,
    Responses,
    Gemini,
}

impl Api {
    /// The API that a URL or its path names.
    fn at(path: &str) -> Option<Self> {
        match path.split('?').next()?.trim_end_matches('/') {
            path if path.ends_with("/chat/completions") => Some(Self::ChatCompletions),
            path if path.ends_with("/messages") => Some(Self::Messages),
            path if path.ends_with("/responses") => Some(Self::Responses),
            path => path.ends_with("enerateContent").then_some(Self::Gemini),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Messages => "anthropic-messages",
            Self::ChatCompletions => "openai-completions",
            Self::Responses => "openai-responses",
            Self::Gemini => "gemini",
        }
    }

    /// Whether a tool's result has a place for an error flag.
    pub fn carries_flag(self) -> bool {
        matches!(self, Self::Messages | Self::Gemini)
    }
}
