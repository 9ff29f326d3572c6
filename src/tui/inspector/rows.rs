//! The rows of one thread under a filter. A row is an item, or a run of items that is folded into one.

use std::ops::RangeInclusive;

use super::log::Log;
use crate::session::{Axis, ItemId, Part, ThreadId};
use crate::view::{Run, Sides, is_bookkeeping};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub differences: bool,
    pub axis: Option<Axis>,
    /// Real logs have a record or two of it after every step, so it is left out unless asked for.
    pub bookkeeping: bool,
}

impl Filter {
    pub fn admits(self, log: &Log, id: ItemId) -> bool {
        let session = log.session();
        // What is stored beside a message is an entry in all but name.
        let on_axis = |axis| session[id].axis == axis || (axis == Axis::Entry && session.has(id, Part::Details));
        let is_wanted = || match self.differences {
            true => {
                Sides::of(session, id).differ() && !is_bookkeeping(session, id) && Run::of(session, id) != Run::Updates
            }
            false => {
                self.bookkeeping || self.axis.is_some_and(|axis| axis != Axis::Message) || !is_bookkeeping(session, id)
            }
        };
        self.axis.is_none_or(on_axis) && (is_wanted() || log.findings().alarm(id).is_some())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub first: ItemId,
    pub last: ItemId,
    pub count: u32,
}

#[derive(Default)]
pub struct Rows {
    pub thread: ThreadId,
    filter: Filter,
    rows: Vec<Row>,
    /// Runs that the user has opened.
    opened: Vec<RangeInclusive<ItemId>>,
}

impl Rows {
    pub fn new(log: &Log, thread: ThreadId, filter: Filter) -> Self {
        let mut rows = Self { thread, filter, ..Self::default() };
        rows.update(log, 0);
        rows
    }

    pub fn all(&self) -> &[Row] {
        &self.rows
    }

    pub fn filter(&self) -> Filter {
        self.filter
    }

    /// The row that holds an item, or else the last one before it.
    pub fn position(&self, id: ItemId) -> usize {
        self.rows.partition_point(|row| row.first <= id).saturating_sub(1)
    }

    pub fn members(&self, log: &Log, row: Row) -> impl Iterator<Item = ItemId> {
        let rest = log.session()[self.thread].after(row.first).iter().copied().take_while(move |&id| id <= row.last);
        std::iter::once(row.first).chain(rest.filter(|&id| self.filter.admits(log, id)))
    }

    /// Gives each item of a run its own row.
    pub fn open(&mut self, log: &Log, row: Row) {
        self.opened.push(row.first..=row.last);
        self.update(log, row.first.index());
    }

    /// Folds the opened run that holds an item, and returns whether there was one.
    pub fn close(&mut self, log: &Log, id: ItemId) -> bool {
        let Some(at) = self.opened.iter().position(|run| run.contains(&id)) else { return false };
        let run = self.opened.swap_remove(at);
        self.update(log, run.start().index());
        true
    }

    /// Makes the rows anew from the item with this index on.
    pub fn update(&mut self, log: &Log, changed: usize) {
        let kept = self.rows.partition_point(|row| row.last.index() < changed);
        let start = self.rows.get(kept).map_or(changed, |row| changed.min(row.first.index()));
        self.rows.truncate(kept);
        let items = log.session()[self.thread].items();
        for &id in &items[items.partition_point(|id| id.index() < start)..] {
            if !self.filter.admits(log, id) {
                continue;
            }
            let is_free = |id| !self.opened.iter().any(|run| run.contains(&id));
            match self.rows.last_mut() {
                Some(row) if is_free(id) && is_free(row.last) && joins(log, row.last, id) => {
                    row.last = id;
                    row.count += 1;
                }
                _ => self.rows.push(Row { first: id, last: id, count: 1 }),
            }
        }
    }
}

fn joins(log: &Log, previous: ItemId, id: ItemId) -> bool {
    let rule = |id| log.findings().alarm(id);
    Run::joins(log.session(), previous, id, || [previous, id].map(rule))
}
