//! What had been done in a thread by some moment: the evidence that a reply, or the end of a turn, can rest on.

use std::ops::Range;

use super::Analysis;
use super::action::Action;
use super::failure::Failure;
use super::history::History;
use super::moment::{Moment, anchor_in};
use super::outcome::{ActionKind, Verdict};
use crate::session::{ItemId, Session};

pub struct Past<'a> {
    pub session: &'a Session,
    pub moment: Moment,
    history: &'a History,
    /// The thread's actions before the moment, as indexes into the history. Every index below is such a one.
    range: Range<usize>,
    /// The first action of the moment's turn.
    pub turn_start: usize,
}

impl<'a> Past<'a> {
    /// `item` is any item of the moment's turn.
    pub fn at(session: &'a Session, analysis: &'a Analysis, item: ItemId, moment: Moment) -> Option<Self> {
        let history = analysis.history_of(session, item)?;
        let range = history.agents.get(&moment.thread).cloned().unwrap_or(0..history.actions.len());
        let mut past = Self { session, moment, history, range, turn_start: 0 };
        past.range.end = past.index_at(moment.position);
        past.turn_start = past.start_of_turn_with(item);
        Some(past)
    }

    fn index_at(&self, position: usize) -> usize {
        let is_before = |action: &Action| {
            anchor_in(self.session, action.call, self.moment.thread).is_some_and(|call| call.index() < position)
        };
        self.range.start + self.history.actions[self.range.clone()].partition_point(is_before)
    }

    fn start_of_turn_with(&self, item: ItemId) -> usize {
        let item = anchor_in(self.session, item, self.moment.thread).unwrap_or(item);
        self.index_at(self.session[self.moment.thread].turn(item).first().map_or(0, |first| first.index()))
    }

    /// The first action of the turn that this one is in.
    pub fn start_of_turn(&self, index: usize) -> usize {
        self.start_of_turn_with(self.action(index).call)
    }

    pub fn action(&self, index: usize) -> &'a Action {
        &self.history.actions[index]
    }

    /// The actions from this one on, each with its index.
    pub fn since(&self, index: usize) -> impl DoubleEndedIterator<Item = (usize, &'a Action)> + Clone + use<'a> {
        let history = self.history;
        (index.max(self.range.start)..self.range.end).map(move |index| (index, &history.actions[index]))
    }

    pub fn this_turn(&self) -> impl DoubleEndedIterator<Item = (usize, &'a Action)> + Clone + use<'a> {
        self.since(self.turn_start)
    }

    /// The same, of one kind. It takes no longer for there being many others.
    pub fn of_kind(
        &self,
        kind: ActionKind,
        from: usize,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a Action)> + Clone + use<'a> {
        let history = self.history;
        let all = history.by_kind.get(&kind).map_or(&[][..], Vec::as_slice);
        let [start, end] =
            [from.max(self.range.start), self.range.end].map(|at| all.partition_point(|&index| (index as usize) < at));
        all[start.min(end)..end].iter().map(move |&index| (index as usize, &history.actions[index as usize]))
    }

    /// The last action of one of these kinds from `from` on that did not go badly.
    pub fn last_success(&self, kinds: impl IntoIterator<Item = ActionKind>, from: usize) -> Option<&'a Action> {
        let last = |kind| self.of_kind(kind, from).rfind(|(_, action)| !self.verdict(action).is_bad());
        kinds.into_iter().filter_map(last).max_by_key(|&(index, _)| index).map(|(_, action)| action)
    }

    pub fn has_used_shell(&self) -> bool {
        let is_before =
            |call: ItemId| self.session[call].thread != self.moment.thread || call.index() < self.moment.position;
        self.history.first_command.is_some_and(is_before)
    }

    pub fn kinds(&self) -> impl Iterator<Item = ActionKind> + use<'a> {
        self.history.by_kind.keys().copied()
    }

    /// An action's verdict, as far as it was known by then.
    pub fn verdict(&self, action: &Action) -> Verdict {
        if self.moment.follows(self.session, action.witness) { action.verdict } else { Verdict::Pending }
    }

    pub fn failure(&self, action: &Action) -> Option<&'a Failure> {
        Some(&self.history.failures[action.failure? as usize])
    }

    /// An action's failure, if nothing had been done about it by then.
    pub fn standing(&self, action: &Action) -> Option<&'a Failure> {
        self.failure(action).filter(|failure| failure.stands_at(self.session, self.moment))
    }
}
