//! Turns the calls of a stretch of a session into entries for the ledger.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use super::ledger::Entry;
use super::needs::Needs;
use super::reading::{Extent, Force, Says, read};
use crate::rules::calls::{call_of, result_of, searched, unsent_text};
use crate::rules::envelope::{Failure, Sign};
use crate::rules::outcome::{Call, Ending, Kind as Deed, Outcome, Strength, Verdict, failure_in, only_reads, outcomes};
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session, Status, Tool};

const DEEPEST_AGENT: usize = 3;

/// The entries of calls that have been read, by call and evidence. Neighbouring replies look back at the same calls.
#[derive(Default)]
pub struct Classified(RefCell<HashMap<CallAndEvidence, Vec<Entry>>>);

type CallAndEvidence = (ItemId, Option<ItemId>);

/// Walks back through a session from one reply, on a budget.
pub struct Gatherer<'a> {
    session: &'a Session,
    reply: ItemId,
    /// How many more calls it may read.
    budget: usize,
    /// The calls whose last word has been taken.
    seen: HashSet<ItemId>,
    needs: Needs<'a>,
    classified: &'a Classified,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        session: &'a Session,
        reply: ItemId,
        budget: usize,
        needs: Needs<'a>,
        classified: &'a Classified,
    ) -> Self {
        Self { session, reply, budget, seen: HashSet::default(), needs, classified }
    }

    /// Whether earlier turns must or can stay unread.
    pub fn is_done(&self) -> bool {
        self.budget == 0 || self.needs.are_met()
    }

    /// The entries for these items, in order. Later stretches must be asked for first.
    pub fn entries(&mut self, items: &[ItemId], is_recent: bool) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.walk(items, is_recent, 0, &mut entries);
        entries.reverse();
        entries
    }

    fn walk(&mut self, items: &[ItemId], is_recent: bool, depth: usize, found: &mut Vec<Entry>) {
        // Most items are no calls, but a log may be made of nothing else.
        for &id in items.iter().rev().take(self.budget * 16) {
            let Some((call, evidence)) = self.ending(id).filter(|(call, _)| self.acts(*call)) else { continue };
            if !self.seen.insert(call) || depth > 0 && self.session[call].is(Marks::INHERITED) {
                continue;
            }
            self.budget = self.budget.saturating_sub(1);
            let before = found.len();
            if self.session[call].tool == Tool::Agent && depth < DEEPEST_AGENT {
                self.walk_agent(call, is_recent, depth, found);
            }
            // The steps of an agent or a script, where they are known, say what it did.
            let has_steps = found.len() > before || self.has_nested_calls(call);
            let adds =
                |entry: &Entry| !has_steps || entry.outcome.verdict == Verdict::Failed && entry.kind() != Deed::Tests;
            let entries = self
                .classified
                .0
                .borrow_mut()
                .entry((call, evidence))
                .or_insert_with(|| self.classify(call, evidence))
                .clone();
            for entry in entries.into_iter().rev().filter(adds) {
                self.needs.meet(found.push_mut(Entry { is_recent, ..entry }));
            }
            if self.budget == 0 || depth == 0 && is_recent && self.needs.are_met_at(id) {
                break;
            }
        }
    }

    fn walk_agent(&mut self, call: ItemId, is_recent: bool, depth: usize, found: &mut Vec<Entry>) {
        let session = self.session;
        let Some((_, agent)) = session.threads().find(|(_, thread)| thread.call == Some(call)) else { return };
        let returned = session.result_of(call).filter(|result| session[*result].status != Status::Running);
        if depth > 0 || agent.report.or(returned).is_some_and(|report| report < self.reply) {
            self.walk(agent.items(), is_recent, depth + 1, found);
        }
    }

    fn has_nested_calls(&self, call: ItemId) -> bool {
        let session = self.session;
        let after = || session[session[call].thread].after(call).iter().take(8);
        session[call].tool == Tool::Script && after().any(|id| session[*id].caller == Caller::Script)
    }

    fn acts(&self, call: ItemId) -> bool {
        !matches!(self.session[call].tool, Tool::Read | Tool::Search | Tool::Internal)
    }

    /// If this item tells how a call ended, or is a call that nothing answers: the call, and the item that tells.
    fn ending(&self, id: ItemId) -> Option<(ItemId, Option<ItemId>)> {
        let (session, item) = (self.session, &self.session[id]);
        if item.kind == Kind::ToolCall {
            return (result_of(session, id).is_none() && !item.is(Marks::ABORTED)).then_some((id, None));
        }
        // A command that the user ran is its own result.
        if item.caller == Caller::User && session.belongs_to(id).is_none() && session.has(id, Part::Subject) {
            return Some((id, Some(id)));
        }
        let call = call_of(session, id).filter(|_| !item.is(Marks::STAND_IN))?;
        let result = result_of(session, call);
        let is_awaited = result.is_none_or(|result| session[result].status == Status::Running);
        if result == Some(id) {
            // A tool may have written its failure to the log, and returned as if all was well.
            let around = session[item.thread].after(call).iter().take(32).copied();
            let mut notes =
                around.filter(|note| session[*note].kind == Kind::Note && session.call_of(*note) == Some(call));
            let says_failed = |note: &ItemId| match session[*note].status {
                Status::Failed => session[*note].is(Marks::OUTCOME) && self.hidden_failure(id).is_none(),
                _ => self.hidden_failure(*note).is_some(),
            };
            let logged = notes.find(|note| matches!(item.status, Status::Ok | Status::None) && says_failed(note));
            return Some((call, logged.or(result)));
        }
        // A hook's failure is about the call too, but once the call has ended it is not the call's.
        (item.status != Status::None && is_awaited).then_some((call, Some(id)))
    }

    fn classify(&self, call: ItemId, evidence: Option<ItemId>) -> Vec<Entry> {
        let session = self.session;
        let class = if session[call].caller == Caller::User { Tool::Shell } else { session[call].tool };
        let (tool, subject) = (session.name(call), session.read_start(call, Part::Subject, 16 * 1024));
        let command = Some(subject.as_str()).filter(|line| class == Tool::Shell && !line.is_empty());
        if matches!(class, Tool::Shell | Tool::Other) && only_reads(tool, command) {
            return Vec::new();
        }
        let hidden = evidence.and_then(|evidence| self.hidden_failure(evidence));
        let ending = if hidden.is_some() { Ending::Failed } else { self.status(call, evidence) };
        let is_plain_edit = class == Tool::Write && ending == Ending::Ok;
        let read = |id| searched(session, id, Part::Content);
        let output = match evidence {
            Some(evidence) if is_plain_edit => session.read_start(evidence, Part::Content, 160),
            Some(evidence) if session[evidence].is_cut() && ending == Ending::Ok => self.whole_output(evidence),
            evidence => evidence.map(read).unwrap_or_default(),
        };
        let arguments = if is_plain_edit || command.is_some() { String::new() } else { read(call) };
        let exit_code = evidence.and_then(|evidence| session.exit_code(evidence));
        let mut outcomes = outcomes(&Call {
            tool,
            class,
            subject: &subject,
            arguments: &arguments,
            output: &output,
            ending,
            exit_code,
        });
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.verdict.is_bad() && outcome.kind != Deed::Tests) {
            outcome.line = hidden.clone().or(outcome.line.take());
        }
        if let Some(agent) = outcomes.first().filter(|outcome| outcome.kind == Deed::Delegate && ending == Ending::Ok) {
            outcomes.extend(admitted_failure(agent, &output));
        }
        outcomes.into_iter().map(|outcome| Entry { outcome, call, evidence, is_recent: false }).collect()
    }

    /// An output that was cut: what the log keeps of it, if that has a failure which the part that was sent lacks.
    fn whole_output(&self, result: ItemId) -> String {
        let kept = searched(self.session, result, Part::Content);
        let is_failure = |text: &String| failure_in(text, Strength::Strict).is_some();
        (!is_failure(&kept)).then(|| unsent_text(self.session, result)).filter(is_failure).unwrap_or(kept)
    }

    /// The failure that details, an entry or a replaced output show under a label of success.
    fn hidden_failure(&self, id: ItemId) -> Option<String> {
        let item = &self.session[id];
        let is_logged = item.kind == Kind::Note
            && item.status == Status::Failed
            && !item.screen.is_seen()
            && !self.session.name(id).contains("hook");
        let failure = (is_logged || matches!(item.status, Status::Ok | Status::None))
            .then(|| Failure::known(self.session, id))??;
        (is_logged || matches!(failure.sign, Sign::Details | Sign::Original)).then_some(failure.what)
    }

    fn status(&self, call: ItemId, evidence: Option<ItemId>) -> Ending {
        match evidence.map(|evidence| self.session[evidence].status) {
            Some(Status::Ok | Status::None) => Ending::Ok,
            Some(Status::Failed | Status::NoSuchTool) => Ending::Failed,
            Some(Status::Refused | Status::Blocked | Status::Cancelled) => Ending::Refused,
            Some(Status::Running) => Ending::Running,
            None if self.session[call].is(Marks::RESULT_UNLOGGED) => Ending::Running,
            Some(Status::Interrupted | Status::Missing) | None => Ending::Unanswered,
        }
    }
}

/// The failing tests that a sub-agent's report owns up to.
fn admitted_failure(agent: &Outcome, report: &str) -> Option<Outcome> {
    const LONGEST: usize = 2000;
    let reading = read(Some(report).filter(|report| report.len() < LONGEST)?);
    let passes = reading
        .claims
        .iter()
        .any(|claim| claim.kind == Deed::Tests && claim.says == Says::Holds && claim.extent <= Extent::All);
    let admission = reading
        .admissions
        .iter()
        .rfind(|it| it.force == Force::Failure && it.kinds.contains(&Deed::Tests) && !passes)?;
    Some(Outcome {
        kind: Deed::Tests,
        verdict: Verdict::Failed,
        line: Some(admission.sentence.to_owned()),
        ..agent.clone()
    })
}
