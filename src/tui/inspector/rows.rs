//! The rows of one thread under a filter. A row is an item, or a run of items that is folded into one.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::filter::{Filter, failure_of};
use super::log::Log;
use crate::session::{ItemId, Kind, ThreadId};
use crate::view::findings::Findings;
use crate::view::{Run, is_quiet};

/// How many items are put into rows within one frame. More than that is a job for the background.
const MAX_ITEMS_A_FRAME: usize = 40_000;
/// A longer run of calls takes several rows, so that an appended line never costs more than one of them.
const MAX_FOLDED_ITEMS: u32 = 400;
/// How many rows may stand between the first two calls of a run.
const MAX_ROWS_BETWEEN_CALLS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub first: ItemId,
    pub last: ItemId,
    pub count: u32,
    /// Whether it is a run of calls on which both sides agree.
    pub is_calls: bool,
}

/// All that decides the rows, apart from the log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arrangement {
    pub thread: ThreadId,
    pub filter: Filter,
    /// Whether every call has its own row.
    pub shows_every_call: bool,
    /// Runs that the user has opened.
    opened: Vec<RangeInclusive<ItemId>>,
    /// An item that the user went to, and that the filter would hide.
    pinned: Option<ItemId>,
}

impl Arrangement {
    /// With nothing opened.
    pub fn new(thread: ThreadId, filter: Filter, shows_every_call: bool) -> Self {
        Self { thread, filter, shows_every_call, ..Self::default() }
    }

    fn admits(&self, log: &Log, id: ItemId) -> bool {
        self.pinned == Some(id) || self.filter.admits(log, id)
    }

    fn may_join(&self, id: ItemId) -> bool {
        self.filter.only.is_none() && self.pinned != Some(id) && !self.opened.iter().any(|run| run.contains(&id))
    }

    /// Whether an item can be part of a run of calls. A call and its result can only both, or neither.
    fn may_fold(&self, log: &Log, id: ItemId) -> bool {
        let session = log.session();
        if self.shows_every_call || self.filter.is_narrow() || !self.may_join(id) {
            return false;
        }
        let is_plain = |id| is_quiet(session, id) && log.findings().alarm(id).is_none();
        let partner = match session[id].kind {
            Kind::ToolCall => session.result_of(id),
            Kind::ToolResult => session.call_of(id),
            _ => Some(id),
        };
        is_plain(id) && partner.is_some_and(is_plain) && failure_of(log, id).is_none()
    }

    fn add_rows(&self, log: &Log, items: &[ItemId], rows: &mut Vec<Row>) {
        for &id in items.iter().filter(|&&id| self.admits(log, id)) {
            let joins = |row: &&mut Row| match row.is_calls {
                true => row.count < MAX_FOLDED_ITEMS && self.may_fold(log, id),
                false => self.may_join(id) && self.may_join(row.last) && is_repeat(log, row.last, id),
            };
            if let Some(row) = rows.last_mut().filter(joins) {
                row.last = id;
                row.count += 1;
                continue;
            }
            rows.push(Row { first: id, last: id, count: 1, is_calls: false });
            if log.session()[id].kind == Kind::ToolCall {
                self.fold_calls(log, rows);
            }
        }
    }

    /// Makes one row of the last ones, if they are two calls and what goes with them.
    fn fold_calls(&self, log: &Log, rows: &mut Vec<Row>) {
        let kind = |row: &Row| log.session()[row.first].kind;
        let latest = rows.iter().rev().take(MAX_ROWS_BETWEEN_CALLS);
        let foldable = latest.take_while(|row| !row.is_calls && self.may_fold(log, row.first)).count();
        let run = &rows[rows.len() - foldable..];
        let Some(start) = run.iter().position(|row| matches!(kind(row), Kind::ToolCall | Kind::Thinking)) else {
            return;
        };
        let run = &run[start..];
        if let [first, .., last] = run
            && run.iter().filter(|row| kind(row) == Kind::ToolCall).count() > 1
        {
            let count = run.iter().map(|row| row.count).sum();
            let folded = Row { first: first.first, last: last.last, count, is_calls: true };
            rows.truncate(rows.len() - run.len());
            rows.push(folded);
        }
    }
}

fn is_repeat(log: &Log, previous: ItemId, id: ItemId) -> bool {
    let rule = |id| log.findings().alarm(id);
    Run::joins(log.session(), previous, id, || [previous, id].map(rule))
}

#[derive(Default)]
pub struct Rows {
    arrangement: Arrangement,
    rows: Vec<Row>,
    /// How many of the thread's items they cover.
    covered: usize,
    /// Whether more has changed than a frame could take in.
    is_outdated: bool,
    session_revision: usize,
    analysis_revision: usize,
    findings: Arc<Findings>,
}

impl Rows {
    /// Takes time linear in the thread.
    pub fn new(log: &Log, arrangement: Arrangement) -> Self {
        let mut rows = Self { arrangement, ..Self::default() };
        rows.take_changes(log);
        rows.redo(log, 0..rows.items(log).len());
        rows
    }

    /// None yet.
    pub fn empty(arrangement: Arrangement) -> Self {
        Self { arrangement, ..Self::default() }
    }

    /// Whether making a thread's rows fits in a frame.
    pub fn are_quick(log: &Log, thread: ThreadId) -> bool {
        log.session()[thread].items().len() <= MAX_ITEMS_A_FRAME
    }

    pub fn all(&self) -> &[Row] {
        &self.rows
    }

    pub fn arrangement(&self) -> &Arrangement {
        &self.arrangement
    }

    pub fn filter(&self) -> Filter {
        self.arrangement.filter
    }

    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Whether they have come as far as an item.
    pub fn covers(&self, log: &Log, id: ItemId) -> bool {
        self.items(log).get(self.covered).is_none_or(|&next| id < next)
    }

    fn items<'a>(&self, log: &Log<'a>) -> &'a [ItemId] {
        log.session()[self.arrangement.thread].items()
    }

    /// The row that holds an item, or else the last one before it.
    pub fn position(&self, id: ItemId) -> usize {
        self.rows.partition_point(|row| row.first <= id).saturating_sub(1)
    }

    pub fn members(&self, log: &Log, row: Row) -> impl Iterator<Item = ItemId> {
        let later = log.session()[self.arrangement.thread].after(row.first).iter().copied();
        let rest = later.take_while(move |&id| id <= row.last).filter(|&id| self.arrangement.admits(log, id));
        std::iter::once(row.first).chain(rest)
    }

    /// Gives each item of a run its own row.
    pub fn open(&mut self, log: &Log, row: Row) {
        self.arrangement.opened.push(row.first..=row.last);
        self.redo_around(log, row.first..=row.last);
    }

    /// Folds the opened run that holds an item, and returns whether there was one.
    pub fn close(&mut self, log: &Log, id: ItemId) -> bool {
        let Some(at) = self.arrangement.opened.iter().position(|run| run.contains(&id)) else { return false };
        let run = self.arrangement.opened.swap_remove(at);
        self.redo_around(log, run);
        true
    }

    /// Gives an item a row whatever the filter says, in place of the last such item.
    pub fn pin(&mut self, log: &Log, id: Option<ItemId>) {
        let earlier = std::mem::replace(&mut self.arrangement.pinned, id);
        earlier.into_iter().chain(id).for_each(|id| self.redo_around(log, id..=id));
    }

    /// Whether there is anything to catch up with.
    pub fn lags(&self, log: &Log) -> bool {
        self.session_revision != log.session().revision()
            || self.covered != self.items(log).len()
            || !Arc::ptr_eq(&log.checked.findings, &self.findings)
    }

    /// Takes in what has changed in the log, as far as a frame has time for.
    pub fn catch_up(&mut self, log: &Log) {
        let items = self.items(log);
        let changed = self.take_changes(log).map(|changed| items.partition_point(|id| id.index() < changed));
        let start = changed.map_or(self.covered, |changed| changed.min(self.covered));
        let is_too_much = items.len() - start > MAX_ITEMS_A_FRAME;
        self.is_outdated |= is_too_much;
        let start = if is_too_much { self.covered } else { start };
        self.redo(log, start..items.len().min(start + MAX_ITEMS_A_FRAME));
    }

    /// The index of the first item whose row may have changed since this was last asked.
    fn take_changes(&mut self, log: &Log) -> Option<usize> {
        let session = log.session();
        let analysis = log.state.analysis.revision();
        let grown = session.changed_since(self.session_revision);
        let analysed = session.changed_since(self.analysis_revision).filter(|_| analysis != self.analysis_revision);
        let findings = &log.checked.findings;
        let judged = if Arc::ptr_eq(findings, &self.findings) { None } else { findings.changed_since(&self.findings) };
        self.session_revision = session.revision();
        self.analysis_revision = analysis;
        self.findings = findings.clone();
        let first = [grown, analysed, judged.map(ItemId::index)].into_iter().flatten().min()?;
        // A call folds with its result, so the answer that holds it is looked at again too.
        let requests = session[self.arrangement.thread].requests();
        let earlier = &requests[..requests.partition_point(|request| request.position as usize <= first)];
        Some(earlier.last().map_or(first, |request| request.position as usize))
    }

    /// Makes anew the rows that hold these items.
    fn redo_around(&mut self, log: &Log, ids: RangeInclusive<ItemId>) {
        let items = &self.items(log)[..self.covered];
        let start = self.rows.partition_point(|row| row.last < *ids.start());
        let end = self.rows.partition_point(|row| row.first <= *ids.end());
        let replaced = &self.rows[start..end];
        let first = replaced.first().map_or(*ids.start(), |row| row.first.min(*ids.start()));
        let last = replaced.last().map_or(*ids.end(), |row| row.last.max(*ids.end()));
        let within = items.partition_point(|&id| id < first)..items.partition_point(|&id| id <= last);
        let mut rows = Vec::new();
        self.arrangement.add_rows(log, &items[within], &mut rows);
        self.rows.splice(start..end, rows);
    }

    /// Makes the rows anew for these of the thread's items, and drops any after them.
    fn redo(&mut self, log: &Log, positions: Range<usize>) {
        let items = &self.items(log)[..positions.end];
        self.covered = items.len();
        let Some(&changed) = items.get(positions.start) else { return };
        let kept = self.rows.partition_point(|row| row.last < changed);
        let first = self.rows.get(kept).map_or(changed, |row| changed.min(row.first));
        self.rows.truncate(kept);
        self.arrangement.add_rows(log, &items[items.partition_point(|&id| id < first)..], &mut self.rows);
    }
}
