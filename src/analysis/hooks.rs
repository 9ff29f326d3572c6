//! Each hook: how often it ran, how that ended, how long it took, and who got its output.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::session::{Delivery, ItemId, Marks, Name, Origin, Screen, Session, Source, Status, ThreadId};

/// Who got what a hook printed, counted in items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Sent, or waiting for the next request.
    pub model: usize,
    /// Drawn, and never sent.
    pub user_only: usize,
    /// Never sent, in a log that does not say what was drawn.
    pub not_model: usize,
    pub nobody: usize,
    pub unknown: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookUse {
    /// Its command, or its event where the log has no command.
    pub name: Name,
    /// Those that the log records. Most harnesses record nothing of a run that succeeds in silence.
    pub runs: usize,
    pub failed: usize,
    /// How often it exited with each code other than 0.
    pub exit_codes: BTreeMap<i32, usize>,
    /// Of the runs whose time is logged, in all; `None` if there are none.
    pub millis: Option<u64>,
    pub reach: Reach,
    /// In the order read.
    pub items: Vec<ItemId>,
}

/// In the order of their first runs. Takes time linear in the thread, and reads no text.
pub fn hooks(session: &Session, thread: ThreadId) -> Vec<HookUse> {
    among(session, session[thread].items().iter().copied())
}

/// Of one thread, or of all.
pub fn across_threads(session: &Session, only: Option<ThreadId>) -> Vec<HookUse> {
    only.map_or_else(|| among(session, session.ids()), |thread| hooks(session, thread))
}

fn among(session: &Session, items: impl Iterator<Item = ItemId>) -> Vec<HookUse> {
    let mut members: HashMap<Name, Vec<ItemId>> = HashMap::default();
    for id in items {
        let source = session.source(id);
        if source.origin == Origin::Hook {
            members.entry(source.name).or_default().push(id);
        }
    }
    let mut hooks: Vec<HookUse> = members.into_iter().map(|(name, items)| tally(session, name, items)).collect();
    hooks.sort_by_key(|hook| hook.items[0]);
    hooks
}

fn tally(session: &Session, name: Name, items: Vec<ItemId>) -> HookUse {
    let mut hook = HookUse { name, ..HookUse::default() };
    let mut outputs = 0;
    for &id in &items {
        let item = &session[id];
        let code = session.exit_code(id).filter(|&code| code != 0);
        hook.runs += usize::from(item.is(Marks::HOOK_RUN));
        hook.failed += usize::from(item.status == Status::Failed || code.is_some());
        if let Some(code) = code {
            *hook.exit_codes.entry(code).or_default() += 1;
        }
        if let Some(millis) = session.duration(id) {
            *hook.millis.get_or_insert(0) += u64::from(millis);
        }
        let is_output = item.size > 0 && !item.is(Marks::NO_OUTPUT);
        if is_output {
            outputs += 1;
            hook.reach.count(session.delivery(id), item.screen);
        }
    }
    // Where a log has only what a hook printed, each output stands for a run.
    if hook.runs == 0 {
        hook.runs = outputs.max(hook.failed).max(1);
    }
    HookUse { items, ..hook }
}

impl HookUse {
    pub fn source(&self) -> Source {
        Source { origin: Origin::Hook, name: self.name }
    }
}

impl Reach {
    fn count(&mut self, delivery: Delivery, screen: Screen) {
        let count = match (delivery, screen) {
            (Delivery::Sent(_) | Delivery::Pending, _) => &mut self.model,
            (Delivery::Unknown, _) => &mut self.unknown,
            (Delivery::Never, Screen::Hidden) => &mut self.nobody,
            (Delivery::Never, Screen::Unknown) => &mut self.not_model,
            (Delivery::Never, _) => &mut self.user_only,
        };
        *count += 1;
    }
}
