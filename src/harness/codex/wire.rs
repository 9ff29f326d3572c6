//! How Codex's requests differ from its rollouts.

use super::header::NO_TOOLS;
use crate::harness::{Dialect, Insert};

pub static DIALECT: Dialect = Dialect {
    side_requests: &["Generate a concise, single-line task title", "You are performing a CONTEXT CHECKPOINT"],
    inserts: &[
        Insert::context_file("AGENTS.md", "# AGENTS.md instructions", "</INSTRUCTIONS>"),
        Insert::routine("environment", "<environment_context>", "</environment_context>"),
        Insert::routine("permissions", "<permissions instructions>", "</permissions instructions>"),
        Insert::routine("mode", "<collaboration_mode>", "</collaboration_mode>"),
        Insert::skills("<skills_instructions>", "</skills_instructions>"),
    ],
    answered: &[NO_TOOLS],
    ..Dialect::PLAIN
};
