//! Chooses the call that a record is about, among those that it names, and declines where two readings are possible.

use foldhash::HashMap;

use super::arguments::{Argument, are_contradicted, words_at};
use super::calls::{Basis, Calls, Group, MAX_CALL, MAX_OPEN};
use super::report::Report;
use super::stamp::{Interval, MINUTE};
use super::zone::CLOCK_TOLERANCE;
use crate::session::Session;
use crate::source::Store;
use crate::text::time::Millis;

/// How long after the talk has gone on the outcome of a call may still be logged under its tool's name alone.
const MAX_OUTCOME_DELAY: Millis = MINUTE;

/// A call passes a gate, starts and ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    #[default]
    Asked,
    Gate,
    Running,
    Over,
}

impl Stage {
    pub fn of(report: Report) -> Self {
        match report {
            Report::Other | Report::Retrying => Self::Asked,
            Report::Approved | Report::Ungated => Self::Gate,
            Report::Started => Self::Running,
            Report::Refused | Report::Worked | Report::Failed | Report::Finished => Self::Over,
        }
    }
}

/// A record, as far as it bears on the choice.
#[derive(Clone, Copy)]
pub struct Clue {
    pub group: Group,
    pub basis: Basis,
    pub report: Report,
    pub user: Option<u64>,
    pub statement: u64,
}

/// The numbers are indexes of [`Calls::calls`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Call(usize),
    /// It contradicts what other records with no id said of this call, so either may be another user's.
    Contests(usize),
    Ambiguous,
    Foreign,
    Unrelated,
}

/// What the records so far have said of a call.
#[derive(Clone, Default)]
struct Progress {
    stage: Stage,
    outcome: Option<(Report, Basis)>,
    user: Option<(u64, Basis)>,
    /// The statement that logged the start of this attempt.
    started_by: Option<u64>,
    is_contested: bool,
    /// Its arguments, once they have been needed.
    arguments: Option<Vec<Argument>>,
}

#[derive(Default)]
pub struct Matcher {
    progress: Vec<Progress>,
    /// For records with no time: how many report each stage of a group, and how many of those have been matched.
    untimed: HashMap<(Group, Stage), (usize, usize)>,
    /// Calls that no request had followed, each with the time of the last record that took it to be under way.
    unfinished: HashMap<usize, Millis>,
}

/// What a choice may look at.
pub struct Sources<'a> {
    pub calls: &'a Calls,
    pub log: &'a Session,
    pub store: &'a Store,
}

impl Matcher {
    /// Takes up new calls. Returns whether one has turned out to have ended before a record that was held against it.
    pub fn update(&mut self, Sources { calls, log, .. }: &Sources) -> bool {
        self.progress.resize_with(calls.calls.len(), Progress::default);
        let mut is_outdated = false;
        self.unfinished.retain(|&call, time| {
            let end = calls.end(call, log);
            is_outdated |= end.is_some_and(|end| end < *time);
            end.is_none()
        });
        is_outdated
    }

    /// Counts a record with no time, before any is matched. Returns whether earlier ones were matched by the old count.
    pub fn count_untimed(&mut self, clue: Clue, calls: &Calls) -> bool {
        let (total, matched) = self.untimed.entry((clue.group, Stage::of(clue.report))).or_default();
        *total += 1;
        *matched > 0 && calls.members(clue.group).len() > 1
    }

    /// `text` reads the record.
    pub fn by_time(&mut self, clue: Clue, time: Interval, text: impl Fn() -> String, sources: &Sources) -> Match {
        let Sources { calls, log, .. } = sources;
        let mut open = calls.open(clue.group, time, log);
        if open.is_empty() {
            open = calls.open(clue.group, time.widened(CLOCK_TOLERANCE), log);
        }
        if open.is_empty() {
            let last = calls.begun(clue.group, time.to).last().copied();
            open.extend(last.filter(|&call| self.may_be_late(call, clue.basis, time.from, sources)));
        }
        let unfinished = open.iter().filter(|&&call| calls.end(call, log).is_none());
        self.unfinished.extend(unfinished.map(|&call| (call, time.from)));
        self.choose(&open, clue, text, sources)
    }

    /// A tool may hand its work to a queue, and answer at once.
    fn may_be_late(&self, call: usize, basis: Basis, time: Millis, Sources { calls, log, .. }: &Sources) -> bool {
        let Some(delay) = calls.end(call, log).map(|end| time.saturating_sub(end)) else { return false };
        let stage = self.progress[call].stage;
        let is_in_session = calls.span.is_some_and(|span| time <= span.to);
        match basis {
            _ if stage == Stage::Over => false,
            Basis::Tool => delay <= MAX_OUTCOME_DELAY && (is_in_session || stage > Stage::Asked),
            Basis::Conversation => delay <= MAX_CALL,
            Basis::Id => delay <= MAX_OUTCOME_DELAY,
        }
    }

    /// With no times, the order decides, provided that the log has one such record for each call.
    pub fn by_order(&mut self, clue: Clue, text: impl Fn() -> String, sources: &Sources) -> Match {
        let Sources { calls, log, .. } = sources;
        let members = calls.members(clue.group);
        let stage = Stage::of(clue.report);
        let (total, matched) = self.untimed.entry((clue.group, stage)).or_default();
        let position = std::mem::replace(matched, *matched + 1);
        let is_one_each = *total == members.len() && stage != Stage::Asked;
        let is_crowded = *total > members.len() && members.len() > 1;
        let item = |call: &usize| &log[calls.calls[*call].id];
        // Calls of one reply, or of two conversations, may end in any order.
        let is_in_turn = |call: &usize| {
            let neighbours =
                [position.checked_sub(1), Some(position + 1)].into_iter().filter_map(|at| members.get(at?));
            neighbours
                .map(item)
                .all(|other| other.thread == item(call).thread && other.request() != item(call).request())
        };
        match members.get(position).filter(|call| is_one_each && is_in_turn(call)) {
            Some(&call) => self.choose(&[call], clue, text, sources),
            None if is_crowded || members.len() > MAX_OPEN => Match::Ambiguous,
            None => self.choose(members, clue, text, sources),
        }
    }

    fn choose(&mut self, open: &[usize], clue: Clue, text: impl Fn() -> String, sources: &Sources) -> Match {
        let chosen = match open {
            [] => return Match::Unrelated,
            [only] => Some(*only),
            _ => self.by_arguments(open, &text(), sources).or_else(|| self.by_stage(open, clue, sources)),
        };
        let chosen = chosen
            .filter(|&call| clue.basis > Basis::Tool || !are_contradicted(self.arguments(call, sources), &text()));
        chosen.map_or(Match::Ambiguous, |call| self.accept(call, clue))
    }

    fn arguments(&mut self, call: usize, Sources { calls, log, store }: &Sources) -> &[Argument] {
        self.progress[call].arguments.get_or_insert_with(|| Argument::all_of(calls.calls[call].id, log, store))
    }

    /// The one call of which the record repeats an argument that the others lack.
    fn by_arguments(&mut self, open: &[usize], text: &str, sources: &Sources) -> Option<usize> {
        let mut holders: HashMap<&str, Option<usize>> = HashMap::default();
        for &call in open {
            self.arguments(call, sources);
        }
        for &call in open {
            for argument in self.progress[call].arguments.iter().flatten() {
                holders.entry(&argument.value).or_insert(Some(call)).take_if(|other| *other != call);
            }
        }
        let mut named = holders
            .into_iter()
            .filter(|(argument, _)| words_at(text, argument).next().is_some())
            .filter_map(|(_, call)| call);
        let first = named.next()?;
        named.all(|call| call == first).then_some(first)
    }

    /// One conversation's calls start in their order. Any other record is about the one call that is running.
    fn by_stage(&self, open: &[usize], clue: Clue, Sources { calls, log, .. }: &Sources) -> Option<usize> {
        let stage = Stage::of(clue.report);
        let thread = |call: usize| log[calls.calls[call].id].thread;
        if matches!(stage, Stage::Gate | Stage::Running) {
            let is_one_conversation = open.iter().all(|&call| thread(call) == thread(open[0]));
            return open.iter().copied().find(|&call| is_one_conversation && self.progress[call].stage < stage);
        }
        let mut running =
            open.iter().copied().filter(|&call| matches!(self.progress[call].stage, Stage::Gate | Stage::Running));
        running.next().filter(|_| running.next().is_none())
    }

    /// Holds a record against what is known of its call. One that is tied less firmly never overrules another.
    pub fn accept(&mut self, call: usize, clue: Clue) -> Match {
        let progress = &mut self.progress[call];
        if clue.basis == Basis::Tool {
            let other_user = progress.user.filter(|(user, _)| clue.user.is_some_and(|own| own != *user));
            let other_outcome = progress.outcome.filter(|&(outcome, _)| contradicts(clue.report, outcome));
            let starts_again = clue.report == Report::Started && progress.started_by == Some(clue.statement);
            if other_user.is_some_and(|(_, basis)| basis > Basis::Tool) {
                return Match::Foreign;
            }
            progress.is_contested |= other_user.is_some() || other_outcome.is_some() || starts_again;
        }
        let is_outranked = progress.outcome.is_some_and(|(outcome, basis)| {
            basis > clue.basis && (contradicts(clue.report, outcome) || clue.report == Report::Retrying)
        });
        if is_outranked {
            return Match::Ambiguous;
        }
        if clue.basis == Basis::Tool && progress.is_contested {
            let is_settled = progress.outcome.is_some_and(|(_, basis)| basis > Basis::Tool);
            return if is_settled { Match::Ambiguous } else { Match::Contests(call) };
        }
        progress.note(clue);
        Match::Call(call)
    }
}

impl Progress {
    fn note(&mut self, clue: Clue) {
        self.stage = self.stage.max(Stage::of(clue.report));
        if self.user.is_none_or(|(_, basis)| basis < clue.basis) {
            self.user = clue.user.map(|user| (user, clue.basis)).or(self.user);
        }
        match clue.report {
            Report::Started => self.started_by = Some(clue.statement),
            Report::Retrying => {
                self.stage = Stage::Running;
                self.outcome = None;
                self.started_by = None;
            }
            Report::Worked | Report::Failed | Report::Refused => {
                let firmest = self.outcome.map_or(clue.basis, |(_, basis)| basis.max(clue.basis));
                self.outcome = Some((clue.report, firmest));
            }
            _ => {}
        }
    }
}

fn contradicts(report: Report, outcome: Report) -> bool {
    matches!(report, Report::Worked | Report::Failed | Report::Refused) && report != outcome
}
