//! Reads a timeline from request to request.

use super::{Presence, Timeline};
use crate::session::{ItemId, ThreadId};

/// What has happened to a context.
#[derive(Default)]
pub struct Moves {
    pub entered: Vec<ItemId>,
    pub left: Vec<ItemId>,
    /// Entered and left again with no request in between.
    pub passed: Vec<ItemId>,
    /// Whether the order changed by more than items entering at the end.
    pub is_reordered: bool,
}

/// Walks through one thread's requests in order, in time proportional to what changes while the context only grows.
#[derive(Default)]
pub struct Replay {
    held: Vec<u32>,
    begun: usize,
    /// Every departure up to this request has been seen.
    settled: u32,
}

impl Replay {
    /// Moves on to a request, which may be the same as before if that was still to come, and adds to `moves`.
    pub fn advance(&mut self, timeline: &Timeline, thread: ThreadId, request: u32, moves: &mut Moves) {
        let Some(lane) = timeline.lanes.get(thread.index()) else { return };
        let stay = |index: u32| &lane.stays[index as usize];
        let mut is_reordered = false;
        let unseen = lane.exits.partition_point(|exit| exit.request <= self.settled);
        if lane.exits.get(unseen).is_some_and(|exit| exit.request <= request) {
            for gone in self.held.extract_if(.., |index| !lane.holds(stay(*index), request)) {
                is_reordered |= timeline.presence(thread, stay(gone).item, request) == Presence::In;
                moves.left.push(stay(gone).item);
            }
        }
        let begun = lane.stays.partition_point(|stay| stay.from <= request);
        for index in self.begun as u32..begun as u32 {
            if lane.holds(stay(index), request) {
                is_reordered |= lane.key(index) != index + 1;
                self.held.push(index);
                moves.entered.push(stay(index).item);
            } else {
                moves.passed.push(stay(index).item);
            }
        }
        if is_reordered {
            self.held.sort_by_cached_key(|&index| (lane.key(index), index));
        }
        moves.is_reordered |= is_reordered;
        self.begun = begun;
        self.settled = request.min(lane.requests);
    }

    /// The items of the request that it has come to. Those of one zone are in order.
    pub fn items(&self, timeline: &Timeline, thread: ThreadId) -> impl Iterator<Item = ItemId> {
        self.held.iter().map(move |&index| timeline.lanes[thread.index()].stays[index as usize].item)
    }
}
