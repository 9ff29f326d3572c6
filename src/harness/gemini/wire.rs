//! How Gemini CLI's requests differ from its log.

use super::NO_PROMPT;
use crate::harness::{Dialect, Insert};

pub static DIALECT: Dialect = Dialect {
    inserts: &[
        Insert::routine("GEMINI.md", "<loaded_context>\n", "</loaded_context>"),
        Insert::skills("<available_skills>", "</available_skills>"),
        Insert::new("hook", "<hook_context>", "</hook_context>"),
        Insert::routine("nudge", "[System: ", "]"),
    ],
    answered: &[NO_PROMPT],
    ..Dialect::PLAIN
};
