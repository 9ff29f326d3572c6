//! How Copilot CLI's requests differ from its events.

use super::NOT_LOGGED;
use crate::harness::{Dialect, Insert};

const OPEN_TAG: &str = "<system_reminder>";
const CLOSE_TAG: &str = "</system_reminder>";

pub static DIALECT: Dialect = Dialect {
    side_requests: &["Please create a detailed summary"],
    inserts: &[
        Insert::context_file("instructions", OPEN_TAG, CLOSE_TAG).holding("Custom instructions from "),
        Insert::new("unlogged reminder", OPEN_TAG, CLOSE_TAG),
        Insert::hook("preToolUse hook", "Additional context from preToolUse hook:", ""),
        Insert::context_file("instructions", "<custom_instruction>", "</custom_instruction>"),
        Insert::skills("<available_skills>", "</available_skills>"),
    ],
    answered: &[NOT_LOGGED],
    ..Dialect::PLAIN
};
