//! A thread's compactions, and the size of the context on each side of them.

use std::cell::LazyCell;

use super::growth::growth;
use crate::session::{Exit, ItemId, Marks, Session, Thread, ThreadId, Why};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compaction {
    /// The first request without what it took. That may be yet to come.
    pub request: u32,
    pub summary: Option<ItemId>,
    /// The input tokens of the last request before it, and of the first after it; `None` where there is no request.
    pub before: Option<u32>,
    pub after: Option<u32>,
    /// Whether the provider left out either count, so that both are estimated.
    pub is_estimated: bool,
}

impl Compaction {
    /// How many items the session had when it took effect.
    pub fn position(&self, thread: &Thread) -> usize {
        let request = || thread.request(self.request).map_or(usize::MAX, |request| request.position as usize);
        self.summary.map_or_else(request, ItemId::index)
    }
}

/// Where each compaction took effect, in order. Clearing one old result is no compaction.
pub fn exits(session: &Session, thread: ThreadId) -> Vec<Exit> {
    let clears_result = |exit: &Exit| exit.by.is_some_and(|by| session[by].is(Marks::STAND_IN));
    let departures = session.timeline().departures(thread).iter().copied();
    let mut exits: Vec<Exit> = departures.filter(|exit| exit.why == Why::Compacted && !clears_result(exit)).collect();
    exits.dedup();
    exits
}

/// In order. Takes time linear in the thread at most.
pub fn compactions(session: &Session, thread: ThreadId) -> Vec<Compaction> {
    /// A failed request has no count, so a few on each side are looked at.
    const MAX_UNCOUNTED: usize = 4;
    let requests = session[thread].requests();
    let sizes = LazyCell::new(|| growth(session, thread));
    let compaction = |exit: Exit| {
        let index = (exit.request as usize - 1).min(requests.len());
        let (earlier, later) = requests.split_at(index);
        let before = earlier.iter().rev().take(MAX_UNCOUNTED).map(|it| it.usage.input).find(|&tokens| tokens > 0);
        let after = later.iter().take(MAX_UNCOUNTED).map(|it| it.usage.input).find(|&tokens| tokens > 0);
        let is_estimated = before.is_none() || (after.is_none() && !later.is_empty());
        let estimate = |index: usize| sizes.get(index).map(|size| size.total());
        Compaction {
            request: exit.request,
            summary: exit.by,
            before: if is_estimated { index.checked_sub(1).and_then(estimate) } else { before },
            after: if is_estimated { estimate(index) } else { after },
            is_estimated,
        }
    };
    exits(session, thread).into_iter().map(compaction).collect()
}
