//! How Claude Code's requests differ from its log.

use super::reply::NO_JOURNAL;
use crate::harness::{Dialect, Insert};

const OPENING: &str = "<system-reminder>";
const CLOSING: &str = "</system-reminder>";

pub static DIALECT: Dialect = Dialect {
    side_requests: &[
        "CRITICAL: Respond with TEXT ONLY",
        "Your task is to create a detailed summary",
        "[SUGGESTION MODE",
    ],
    inserts: &[
        Insert::stock("billing", "x-anthropic-billing-header:", ""),
        Insert::stock("identity", "You are Claude Code, ", "."),
        Insert::stock("identity", "You are a Claude agent, ", "."),
        Insert::routine("instructions", OPENING, CLOSING).holding("# claudeMd"),
        Insert::routine("hook", OPENING, CLOSING).holding(" hook success: Success\n"),
        Insert::new("hook", OPENING, CLOSING).holding(" hook success: "),
        Insert::new("hook", OPENING, CLOSING).holding(" hook additional context: "),
        Insert::new("hook", OPENING, CLOSING).holding(" hook blocking error"),
        Insert::routine("reminder", OPENING, CLOSING),
        Insert::routine("mention", "Called the ", "").holding(" tool with the following input: "),
        Insert::routine("instructions", "Contents of ", ":\n"),
    ],
    is_reencoding: |logged, sent| logged.trim().is_empty() && sent.starts_with('(') && sent.ends_with(')'),
    answered: &[NO_JOURNAL],
    ..Dialect::PLAIN
};
