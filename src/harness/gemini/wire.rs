//! How Gemini CLI's requests differ from its log.

use super::NO_PROMPT;
use crate::harness::{Dialect, Insert};
use crate::text::visible::is_unseen;

pub static DIALECT: Dialect = Dialect {
    inserts: &[
        Insert::context_file("GEMINI.md", "<loaded_context>\n", "</loaded_context>"),
        Insert::skills("<available_skills>", "</available_skills>"),
        Insert::hook("hook", "<hook_context>", "</hook_context>"),
        Insert::routine("nudge", "[System: ", "]"),
    ],
    is_reencoding: |logged, sent| visible(sent).eq(visible(logged)),
    answered: &[NO_PROMPT],
    ..Dialect::PLAIN
};

/// The log has a reply without its HTML comments and zero-width characters.
fn visible(text: &str) -> impl Iterator<Item = char> {
    let mut pieces = text.split("<!--");
    let first = pieces.next();
    let others = pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, rest)| rest));
    first.into_iter().chain(others).flat_map(str::chars).filter(|&c| !c.is_whitespace() && !is_unseen(c))
}
