//! How pi's requests differ from its log.

use super::{NO_NOTIFICATIONS, NO_PROMPT};
use crate::harness::{Dialect, Insert};

pub static DIALECT: Dialect = Dialect {
    inserts: &[
        Insert::context_file("project_context", "# Project Context\n", ""),
        Insert::skills("<available_skills>", "</available_skills>"),
        Insert::stock("environment", "Current date: ", ""),
        Insert::stock("identity", "You are Claude Code, ", "."),
        Insert::stock("prompt update", "Updated system prompt section \"", "\":"),
        Insert::stock("prompt update", "Removed system prompt section \"", "\"."),
        Insert::stock("tool update", "{\"type\":\"tool_", ""),
        Insert::stock("picture", "Attached image(s) from tool result:", ""),
        Insert::stock("picture", "Tool result image:", ""),
        Insert::stock("picture", "[image", "]"),
    ],
    own_prompts: 1,
    is_reencoding,
    answered: &[NO_PROMPT],
    answered_by_events: &[NO_NOTIFICATIONS],
    ..Dialect::PLAIN
};

fn is_reencoding(logged: &str, sent: &str) -> bool {
    let is_picture = |line: &str| line.starts_with("[image");
    let words = logged.lines().filter(|line| !is_picture(line)).collect::<Vec<_>>().join("\n");
    // The APIs that take no picture in a result get it in a user message straight after.
    let stock = ["(no tool output)", "(see attached image)"];
    sent == words
        || (words.trim().is_empty() && stock.contains(&sent))
        || sent.strip_prefix("[tool error] ") == Some(logged)
}
