//! Which rows a report shows. A long session keeps what findings cite and what lies around it, then what the
//! overview leads to, its differences, its prompts and its end.

use std::collections::BTreeSet;

use crate::session::{ItemId, Kind, Session, ThreadId};
use crate::view::findings::Findings;
use crate::view::{Run, is_news};

const MAX_ROWS: usize = 1_000;
/// How many rows on each side of a cited one come with it.
const CONTEXT_ROWS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// A finding or the audit rests on it.
    Cited,
    /// Its sides differ in a way that not every session has.
    Differs,
    Quiet,
}

/// An item, or a run of items that is folded into one.
#[derive(Clone, Copy)]
pub struct Row {
    pub first: ItemId,
    pub last: ItemId,
    pub count: usize,
    pub weight: Weight,
}

pub struct Outline {
    /// By thread and then in order.
    rows: Vec<(ThreadId, Row)>,
    /// How many items are in no row.
    pub left_out: usize,
}

impl Outline {
    pub fn new(
        session: &Session,
        only: Option<ThreadId>,
        findings: &Findings,
        cited: &[ItemId],
        listed: &[ItemId],
    ) -> Self {
        let threads = session.threads().map(|(id, _)| id).filter(|&id| only.is_none_or(|only| only == id));
        let rows = threads.flat_map(|id| fold(session, id, findings).into_iter().map(move |row| (id, row))).collect();
        let mut all = Self { rows, left_out: 0 };
        let cited: Vec<usize> = cited.iter().filter_map(|&id| all.position(session, id)).collect();
        cited.iter().for_each(|&at| all.rows[at].1.weight = Weight::Cited);
        // A result says little without its call.
        let listed = listed.iter().flat_map(|&id| [Some(id), session.call_of(id)]).flatten();
        let listed: Vec<usize> = listed.filter_map(|id| all.position(session, id)).collect();
        let kept: Vec<_> = all.choose(session, &cited, &listed).into_iter().map(|at| all.rows[at]).collect();
        let items = |rows: &[(ThreadId, Row)]| rows.iter().map(|(_, row)| row.count).sum::<usize>();
        Self { left_out: items(&all.rows) - items(&kept), rows: kept }
    }

    fn choose(&self, session: &Session, cited: &[usize], listed: &[usize]) -> BTreeSet<usize> {
        let count = self.rows.len();
        let latest = |is_wanted: fn(&Session, &Row) -> bool| {
            (0..count).rev().filter(move |&at| is_wanted(session, &self.rows[at].1)).take(MAX_ROWS / 5)
        };
        let first_thread = self.rows.partition_point(|(thread, _)| *thread == self.rows[0].0);
        let by_worth = (cited.iter().copied())
            .chain((0..first_thread).rev().take(MAX_ROWS / 20))
            .chain(cited.iter().flat_map(|&at| at.saturating_sub(CONTEXT_ROWS)..count.min(at + CONTEXT_ROWS + 1)))
            .chain(listed.iter().copied())
            .chain((0..count).take(MAX_ROWS / 50))
            .chain(latest(|_, row| row.weight == Weight::Differs))
            .chain(latest(|session, row| session[row.first].kind == Kind::Prompt))
            .chain((0..first_thread).rev())
            .chain((first_thread..count).rev());
        let mut kept = BTreeSet::new();
        for at in by_worth {
            kept.insert(at);
            if kept.len() == MAX_ROWS {
                break;
            }
        }
        kept
    }

    fn position(&self, session: &Session, id: ItemId) -> Option<usize> {
        let at = self.rows.partition_point(|(thread, row)| (*thread, row.last) < (session[id].thread, id));
        self.rows.get(at).filter(|(thread, row)| *thread == session[id].thread && row.first <= id).map(|_| at)
    }

    /// The row that holds an item, unless it was left out.
    pub fn row_of(&self, session: &Session, id: ItemId) -> Option<Row> {
        self.position(session, id).map(|at| self.rows[at].1)
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row> {
        self.rows.iter().map(|&(_, row)| row)
    }

    pub fn rows_of(&self, thread: ThreadId) -> Vec<Row> {
        let from = &self.rows[self.rows.partition_point(|&(other, _)| other < thread)..];
        from.iter().take_while(|&&(other, _)| other == thread).map(|&(_, row)| row).collect()
    }
}

fn fold(session: &Session, thread: ThreadId, findings: &Findings) -> Vec<Row> {
    let rule = |id| findings.about(id).first().map(|finding| finding.rule.name);
    let mut rows: Vec<Row> = Vec::new();
    for &id in session[thread].items() {
        match rows.last_mut() {
            Some(row) if Run::joins(session, row.last, id, || [row.last, id].map(rule)) => {
                row.last = id;
                row.count += 1;
            }
            _ => {
                let weight = if is_news(session, id, session[thread].last_request()) || rule(id).is_some() {
                    Weight::Differs
                } else {
                    Weight::Quiet
                };
                rows.push(Row { first: id, last: id, count: 1, weight });
            }
        }
    }
    rows
}
