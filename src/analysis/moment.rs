//! The order of events across threads. A sub-agent's items may be read long before or after its parent's.

use crate::session::{ItemId, Session, Status, ThreadId};

/// A point in one thread: just before the item with this index.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub thread: ThreadId,
    pub position: usize,
}

impl Moment {
    pub fn before(session: &Session, id: ItemId) -> Self {
        Self { thread: session[id].thread, position: id.index() }
    }

    /// The end of the turn that an item is in, or of a later one.
    pub fn end_of_turn(session: &Session, id: ItemId, turns_later: usize) -> Self {
        let thread = session[id].thread;
        let prompts = session[thread].prompts();
        let next = prompts.get(prompts.partition_point(|&prompt| prompt <= id) + turns_later);
        Self { thread, position: next.map_or(usize::MAX, |prompt| prompt.index()) }
    }

    /// Whether an item had happened by then, in this thread or in a sub-agent that had reported.
    pub fn follows(self, session: &Session, id: ItemId) -> bool {
        carrier_in(session, id, self.thread).is_some_and(|carrier| carrier.index() < self.position)
    }
}

/// The call that started a thread. A parent is known before its child, which also rules out a cycle.
pub fn parent_call(session: &Session, thread: ThreadId) -> Option<ItemId> {
    session[thread].call.filter(|&call| session[call].thread < thread)
}

/// An item, and then the calls that started its thread and that one's.
fn ancestry(session: &Session, id: ItemId) -> impl Iterator<Item = ItemId> {
    std::iter::successors(Some(id), |&id| parent_call(session, session[id].thread))
}

/// The item itself, or the call in the topmost thread that led to it.
pub fn root_of(session: &Session, id: ItemId) -> ItemId {
    ancestry(session, id).last().unwrap_or(id)
}

/// The item itself if it is in that thread, or else the call there that led to it.
pub fn anchor_in(session: &Session, id: ItemId, thread: ThreadId) -> Option<ItemId> {
    ancestry(session, id).find(|&id| session[id].thread == thread)
}

/// The item itself if it is in that thread, or else the report that could have brought word of it there.
pub fn carrier_in(session: &Session, id: ItemId, thread: ThreadId) -> Option<ItemId> {
    let report = |&id: &ItemId| {
        let agent = session[id].thread;
        let result = session.result_of(parent_call(session, agent)?);
        let report = session[agent].report.or(result.filter(|&result| session[result].status != Status::Running));
        report.filter(|&report| session[report].thread < agent)
    };
    std::iter::successors(Some(id), report).find(|&id| session[id].thread == thread)
}
