//! Puts records back in order. One can be written before its parent, and a reply before the request that it answers.

use std::collections::VecDeque;

use crate::session::{Place, fingerprint};
use crate::text::json::{Document, Json};

/// How many records may go by before the awaited one is taken for lost.
const MAX_RECORDS_AWAITED: usize = 256;

pub struct Held {
    pub record: Document,
    pub place: Place,
    id: u64,
    parent: u64,
}

/// What a record cannot be read without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Parent,
    Request,
}

/// A record that waits, and all that came after it.
#[derive(Default)]
pub struct Backlog(VecDeque<Held>);

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hold(&mut self, record: Json, place: Place) {
        let [id, parent] = ["uuid", "parentUuid"].map(|key| fingerprint(record.get(key).escaped()));
        self.0.push_back(Held { record: record.to_document(), place, id, parent });
    }

    /// The oldest record or, if that waits for its parent, its oldest ancestor among those held.
    /// Once the log has `settled`, nothing waits for a record that has not come.
    pub fn release(&mut self, settled: bool, waits: impl Fn(Json) -> Option<Wait>) -> Option<Held> {
        let mut at = 0;
        // Counting the steps ends a cycle of parents.
        for _ in 0..self.0.len() {
            let held = &self.0[at];
            let Some(wait) = waits(held.record.root()) else { break };
            match self.0.iter().position(|other| other.id == held.parent).filter(|_| wait == Wait::Parent) {
                Some(parent) => at = parent,
                None if settled || self.0.len() >= MAX_RECORDS_AWAITED => break,
                None => return None,
            }
        }
        self.0.remove(at)
    }
}
