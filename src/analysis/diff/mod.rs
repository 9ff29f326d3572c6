//! How two requests of a thread differ: what came, what left and why, and what changed.
//!
//! It takes time linear in the thread, and reads only the texts of parts that one of the two lacks.

mod gone;
mod prefix;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

pub use gone::Gone;
pub use prefix::{CacheBreak, cache_break};

use super::Analysis;
use crate::session::{
    Exit, ItemId, Kind, Name, Origin, Part, Presence, Role, Session, Source, ThreadId, Why, fingerprint,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added(ItemId),
    Removed(ItemId),
    /// Another text has its place.
    Changed {
        before: ItemId,
        after: ItemId,
    },
    /// Both requests hold it, and it is where their orders first differ.
    Moved(ItemId),
}

impl Change {
    /// The part as the first request had it.
    pub fn before(self) -> Option<ItemId> {
        match self {
            Self::Added(_) => None,
            Self::Removed(before) | Self::Changed { before, .. } | Self::Moved(before) => Some(before),
        }
    }

    /// The part as the second request has it.
    pub fn after(self) -> Option<ItemId> {
        match self {
            Self::Removed(_) => None,
            Self::Added(after) | Self::Changed { after, .. } | Self::Moved(after) => Some(after),
        }
    }

    /// The item that a list leads to.
    pub fn item(self) -> ItemId {
        match self {
            Self::Added(id) | Self::Removed(id) | Self::Changed { after: id, .. } | Self::Moved(id) => id,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Diff {
    pub thread: ThreadId,
    /// The request that is compared against. 0 stands for an empty one.
    pub from: u32,
    pub to: u32,
    /// What left, in the first request's order; then the rest, in the second's.
    pub changes: Vec<Change>,
    /// How many parts are the same in both.
    pub kept: usize,
    pub cache_break: Option<CacheBreak>,
    /// `None` unless a compaction lies between the two.
    pub gone: Option<Gone>,
}

impl Diff {
    /// One past the last request is the next one.
    pub fn of(session: &Session, analysis: &Analysis, thread: ThreadId, from: u32, to: u32) -> Self {
        let before = session.context(thread, from);
        let after = session.context(thread, to);
        let mut left: Vec<ItemId> = before.iter().copied().filter(|&id| !is_in(session, id, to)).collect();
        let mut came: Vec<ItemId> = after.iter().copied().filter(|&id| !is_in(session, id, from)).collect();
        drop_repeated(session, &mut left, &mut came);
        let originals = pair(session, &left, &came, to);
        let replaced: HashSet<ItemId> = originals.values().copied().collect();
        left.retain(|id| !replaced.contains(id));
        let arrival = |&id: &ItemId| match originals.get(&id) {
            Some(&before) => Change::Changed { before, after: id },
            None => Change::Added(id),
        };
        let mut changes: Vec<Change> =
            left.iter().copied().map(Change::Removed).chain(came.iter().map(arrival)).collect();
        let cache_break = prefix::between(session, &before, &after);
        if let Some(at) = cache_break
            && !changes.iter().any(|&change| at.is_at(change))
        {
            changes.insert(left.len(), Change::Moved(at.after));
        }
        let is_compacted = |&id: &ItemId| exit_of(session, id, to).is_some_and(|exit| exit.why == Why::Compacted);
        let gone = left.iter().any(is_compacted).then(|| Gone::of(session, analysis, &left, &after, (thread, to)));
        Self { thread, from, to, kept: after.len() - came.len(), changes, cache_break, gone }
    }

    /// The first change that the cached prefix breaks at.
    pub fn breaking_change(&self) -> Option<Change> {
        let at = self.cache_break?;
        self.changes.iter().copied().find(|&change| at.is_at(change))
    }

    /// Why the earlier form of a part left. `None` for a new part, and for one that comes only after the second request.
    pub fn exit(&self, session: &Session, change: Change) -> Option<Exit> {
        exit_of(session, change.before()?, self.to)
    }
}

fn is_in(session: &Session, id: ItemId, request: u32) -> bool {
    session.presence(id, request) == Presence::In
}

fn exit_of(session: &Session, id: ItemId, request: u32) -> Option<Exit> {
    match session.presence(id, request) {
        Presence::Left(exit) => Some(exit),
        _ => None,
    }
}

/// Text that a harness keeps up, as against what was said or done once.
fn is_standing(session: &Session, id: ItemId) -> bool {
    matches!(session[id].kind, Kind::System | Kind::Injection)
}

/// Harnesses log their standing texts anew, as after a compaction. One that comes back word for word has not changed.
fn drop_repeated(session: &Session, left: &mut Vec<ItemId>, came: &mut Vec<ItemId>) {
    let shape = |id: ItemId| (session[id].role, session[id].name, session[id].size);
    let shapes = |ids: &[ItemId]| -> HashSet<_> {
        ids.iter().copied().filter(|&id| is_standing(session, id)).map(shape).collect()
    };
    let shared = &shapes(left) & &shapes(came);
    let key = |id: ItemId| {
        let may_repeat = is_standing(session, id) && shared.contains(&shape(id));
        may_repeat.then(|| (shape(id), fingerprint(session.read(id, Part::Model))))
    };
    let mut earlier: HashMap<_, Vec<ItemId>> = HashMap::default();
    for &id in left.iter().rev() {
        if let Some(key) = key(id) {
            earlier.entry(key).or_default().push(id);
        }
    }
    let mut repeated = HashSet::default();
    came.retain(|&id| {
        let twin = key(id).and_then(|key| earlier.get_mut(&key)?.pop());
        repeated.extend(twin);
        twin.is_none()
    });
    left.retain(|id| !repeated.contains(id));
}

/// For each part that came in another's place, that other one.
fn pair(session: &Session, left: &[ItemId], came: &[ItemId], to: u32) -> HashMap<ItemId, ItemId> {
    let first_form =
        |id: ItemId| std::iter::successors(Some(id), |&id| session.original_of(id).filter(|&it| it < id)).last();
    let mut by_first_form: HashMap<_, _> = left.iter().map(|&id| (first_form(id), id)).collect();
    let mut originals: HashMap<ItemId, ItemId> =
        came.iter().filter_map(|&id| Some((id, by_first_form.remove(&first_form(id))?))).collect();
    let mut vacant: HashMap<Slot, VecDeque<ItemId>> = HashMap::default();
    for &id in left.iter().filter(|&&id| by_first_form.contains_key(&first_form(id))) {
        let is_superseded = exit_of(session, id, to).is_none_or(|exit| matches!(exit.why, Why::Expired | Why::Edited));
        if let Some(slot) = slot(session, id).filter(|_| is_superseded || is_document(session, id)) {
            vacant.entry(slot).or_default().push_back(id);
        }
    }
    for &id in came {
        if !originals.contains_key(&id)
            && let Some(before) = slot(session, id).and_then(|slot| vacant.get_mut(&slot)?.pop_front())
        {
            originals.insert(id, before);
        }
    }
    originals
}

/// What a standing text shares with its other versions.
type Slot = (Role, Name, Source);

fn slot(session: &Session, id: ItemId) -> Option<Slot> {
    is_standing(session, id).then(|| (session[id].role, session[id].name, session.source(id)))
}

/// A context file is one text, so a later copy is its new version, for whatever reason the earlier one left.
fn is_document(session: &Session, id: ItemId) -> bool {
    session.source(id).origin == Origin::ContextFile
}
