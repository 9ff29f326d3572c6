//! How Claude Code's requests differ from its log.

use super::markup::TOOL_LOADED;
use super::reply::NO_JOURNAL;
use crate::harness::{Dialect, Insert};

const OPEN_TAG: &str = "<system-reminder>";
const CLOSE_TAG: &str = "</system-reminder>";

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
        Insert::context_file("CLAUDE.md", OPEN_TAG, CLOSE_TAG).holding("# claudeMd"),
        Insert::routine("hook", OPEN_TAG, CLOSE_TAG).holding(" hook success: Success\n"),
        Insert::hook("hook", OPEN_TAG, CLOSE_TAG).holding(" hook success: "),
        Insert::hook("hook", OPEN_TAG, CLOSE_TAG).holding(" hook additional context: "),
        Insert::hook("hook", OPEN_TAG, CLOSE_TAG).holding(" hook blocking error"),
        Insert::routine("tool search", TOOL_LOADED, ""),
        Insert::routine("reminder", OPEN_TAG, CLOSE_TAG),
        Insert::routine("mention", "Called the ", "").holding(" tool with the following input: "),
        Insert::context_file("CLAUDE.md", "Contents of ", ":\n"),
    ],
    is_reencoding: |logged, sent| logged.trim().is_empty() && sent.starts_with('(') && sent.ends_with(')'),
    answered: &[NO_JOURNAL],
    ..Dialect::PLAIN
};
