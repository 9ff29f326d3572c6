//! What is true of a session: what each call did, what failed, what put that right, and what the model was told.
//!
//! It is computed once, and kept until its turn changes. Every rule and view asks here, so that they cannot disagree.

mod action;
mod calls;
pub mod claims;
pub mod compactions;
pub mod delivery;
pub mod diff;
pub mod expectations;
mod failure;
pub mod growth;
mod history;
pub mod hooks;
mod in_order;
mod lines;
pub mod loss;
mod moment;
pub mod naming;
pub mod outcome;
mod past;
pub mod pattern;
mod prefilter;
mod recovery;
pub mod setup;
pub mod source_names;
pub mod sources;
mod terms;
pub mod tools;
pub mod turns;
pub mod wordlist;

use std::collections::BTreeMap;

use foldhash::HashMap;

pub use action::Action;
pub use calls::{Sign, quotes, same_call};
pub use failure::{Failure, Then};
pub use moment::{Moment, root_of};

use crate::session::{ItemId, Session, ThreadId};
use history::History;
use moment::parent_call;

/// Loads what nearly every session needs, for a caller with a core to spare. Otherwise all cores wait for each list when
/// it is first asked for.
pub fn load_word_lists() {
    outcome::load_word_lists();
    loss::load_word_list();
    claims::load_lexicon();
}

#[derive(Clone, Default)]
pub struct Analysis {
    revision: usize,
    /// By the thread that has no parent. A sub-agent's calls stand in its parent's history, where it was started.
    histories: BTreeMap<ThreadId, History>,
}

impl Analysis {
    pub fn of(session: &Session) -> Self {
        let mut analysis = Self::default();
        analysis.update(session);
        analysis
    }

    /// The revision of the session that it was made from.
    pub fn revision(&self) -> usize {
        self.revision
    }

    /// Reads again the turns that have changed.
    pub fn update(&mut self, session: &Session) {
        let Some(changed) = session.changed_since(self.revision) else { return };
        self.revision = session.revision();
        let mut agents: HashMap<ItemId, Vec<ThreadId>> = HashMap::default();
        let mut outdated: BTreeMap<ThreadId, ItemId> = BTreeMap::new();
        for (id, thread) in session.threads() {
            if let Some(call) = parent_call(session, id) {
                agents.entry(call).or_default().push(id);
                self.histories.remove(&id);
            }
            let items = thread.items();
            if let Some(&item) = items.get(items.partition_point(|item| item.index() < changed)) {
                let anchor = root_of(session, item);
                outdated
                    .entry(session[anchor].thread)
                    .and_modify(|first| *first = anchor.min(*first))
                    .or_insert(anchor);
            }
        }
        for (root, first) in outdated {
            let turn_start = session[root].turn(first)[0];
            self.histories.entry(root).or_default().read_from(session, turn_start, &agents);
        }
    }

    fn history_of(&self, session: &Session, id: ItemId) -> Option<&History> {
        self.histories.get(&session[root_of(session, id)].thread)
    }

    /// The failure that an item shows.
    pub fn failure(&self, session: &Session, witness: ItemId) -> Option<&Failure> {
        self.history_of(session, witness)?.failure_shown_by(witness).filter(|failure| failure.witness == witness)
    }

    /// The failure of a call, whichever item shows it.
    pub fn failure_of_call(&self, session: &Session, call: ItemId) -> Option<&Failure> {
        self.history_of(session, call)?.failure_shown_by(call)
    }

    /// The failure of the call that a result answers, even if a line of a server's log is what shows it.
    pub fn failure_behind(&self, session: &Session, result: ItemId) -> Option<&Failure> {
        self.failure_of_call(session, session.call_of(result).unwrap_or(result))
    }

    /// Every failure, once for each call, in the order of the calls.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.histories.values().flat_map(|history| &history.failures).filter(|failure| failure.is_listed)
    }
}
