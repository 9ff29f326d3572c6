//! How OpenCode's requests differ from its database.

use super::NO_PROMPT;
use crate::harness::{Dialect, Insert};

pub static DIALECT: Dialect = Dialect {
    inserts: &[
        Insert::context_file("instructions", "Instructions from: ", ""),
        Insert::skills("Skills provide specialized instructions", "</available_skills>"),
        Insert::routine("mode reminder", "<system-reminder>", "</system-reminder>"),
    ],
    // What a plugin adds to the system prompt is a text of its own.
    own_prompts: 1,
    answered: &[NO_PROMPT],
    ..Dialect::PLAIN
};
