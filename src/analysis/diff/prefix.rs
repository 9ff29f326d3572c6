//! Where a request stops repeating an earlier one. A provider's cache serves only what comes before that.

use super::Change;
use crate::analysis::growth::estimate_tokens;
use crate::session::{ItemId, Marks, Part, Role, Session, ThreadId};

/// The first place at which two requests hold different parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheBreak {
    /// What the earlier request had there.
    pub before: ItemId,
    pub after: ItemId,
    /// Estimated: what stands before that place, and what the earlier request held from there on.
    pub kept_tokens: u64,
    pub lost_tokens: u64,
}

impl CacheBreak {
    pub fn is_at(self, change: Change) -> bool {
        change.before() == Some(self.before) || change.after() == Some(self.after)
    }
}

/// `None` if one request begins with all of the other. Takes time linear in the thread.
pub fn cache_break(session: &Session, thread: ThreadId, from: u32, to: u32) -> Option<CacheBreak> {
    between(session, &session.context(thread, from), &session.context(thread, to))
}

pub(super) fn between(session: &Session, before: &[ItemId], after: &[ItemId]) -> Option<CacheBreak> {
    let before = in_cache_order(session, before);
    let after = in_cache_order(session, after);
    let index = before.iter().zip(&after).position(|(&one, &other)| !is_same(session, one, other))?;
    let tokens = |ids: &[ItemId]| estimate_tokens(ids.iter().map(|&id| u64::from(session[id].size)).sum());
    Some(CacheBreak {
        before: before[index],
        after: after[index],
        kept_tokens: tokens(&before[..index]),
        lost_tokens: tokens(&before[index..]),
    })
}

/// Providers put the tools first. A deferred tool is not among those, even once a search has loaded it.
fn in_cache_order(session: &Session, context: &[ItemId]) -> Vec<ItemId> {
    let is_in_prefix = |&id: &ItemId| session[id].size > 0 && !session[id].is(Marks::DEFERRED | Marks::SEARCHED);
    let mut parts: Vec<ItemId> = context.iter().copied().filter(is_in_prefix).collect();
    parts.sort_by_key(|&id| session[id].role != Role::Definition);
    parts
}

fn is_same(session: &Session, one: ItemId, other: ItemId) -> bool {
    let text = |id| session.named(id, Part::Model).read(&session.store);
    one == other || (session[one].role == session[other].role && text(one) == text(other))
}
