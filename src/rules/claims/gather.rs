//! Turns the calls of a stretch of a session into entries for the ledger.

use foldhash::HashSet;

use super::ledger::Entry;
use crate::rules::outcome::{Call, Ending, Kind as Deed, Verdict, failure_in_json, only_reads, outcomes};
use crate::session::{ItemId, Kind, Marks, Part, Session, Status, Tool};

/// How much of each end of an output is read.
pub const OUTPUT_ENDS: (usize, usize) = (128 * 1024, 32 * 1024);
/// A shell's details that are longer than this repeat its output.
const SHELL_DETAILS: usize = 2048;
const DEEPEST_AGENT: usize = 3;

/// Walks back through a session from one reply, on a budget.
pub struct Gatherer<'a> {
    session: &'a Session,
    reply: ItemId,
    /// How many more calls it may read.
    budget: usize,
    /// The calls whose last word has been taken.
    seen: HashSet<ItemId>,
}

impl<'a> Gatherer<'a> {
    pub fn new(session: &'a Session, reply: ItemId, budget: usize) -> Self {
        Self { session, reply, budget, seen: HashSet::default() }
    }

    pub fn is_spent(&self) -> bool {
        self.budget == 0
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
            if self.is_spent() {
                break;
            }
            if !self.seen.insert(call) {
                continue;
            }
            self.budget -= 1;
            let steps = found.len();
            if self.session[call].tool == Tool::Agent && depth < DEEPEST_AGENT {
                self.walk_agent(call, is_recent, depth, found);
            }
            // The steps of an agent or a script, where they are known, say what it did.
            let has_steps = found.len() > steps || self.has_nested_calls(call);
            let entries = self.classify(call, evidence).into_iter().rev();
            found.extend(
                entries
                    .filter(|entry| !has_steps || entry.outcome.verdict == Verdict::Failed)
                    .map(|entry| Entry { is_recent, ..entry }),
            );
        }
    }

    fn walk_agent(&mut self, call: ItemId, is_recent: bool, depth: usize, found: &mut Vec<Entry>) {
        let session = self.session;
        let Some((_, agent)) = session.threads().find(|(_, thread)| thread.call == Some(call)) else { return };
        let returned = session[call].link.filter(|result| session[*result].status != Status::Running);
        if depth > 0 || agent.report.or(returned).is_some_and(|report| report < self.reply) {
            self.walk(agent.items(), is_recent, depth + 1, found);
        }
    }

    fn has_nested_calls(&self, call: ItemId) -> bool {
        let session = self.session;
        let after = || session[session[call].thread].after(call).iter().take(8);
        session[call].tool == Tool::Script && after().any(|id| session[*id].is(Marks::NESTED))
    }

    fn acts(&self, call: ItemId) -> bool {
        !matches!(self.session[call].tool, Tool::Read | Tool::Search | Tool::Internal)
    }

    /// If this item tells how a call ended, or is a call that nothing answers: the call, and the item that tells.
    fn ending(&self, id: ItemId) -> Option<(ItemId, Option<ItemId>)> {
        let (session, item) = (self.session, &self.session[id]);
        if item.kind == Kind::ToolCall {
            return (item.link.is_none() && !item.is(Marks::ABORTED)).then_some((id, None));
        }
        // A command that the user ran is its own result.
        if item.is(Marks::BY_USER) && item.link.is_none() && session.has(id, Part::Subject) {
            return Some((id, Some(id)));
        }
        let call = item.link.filter(|call| session[*call].kind == Kind::ToolCall && !item.is(Marks::STAND_IN))?;
        let result = session[call].link;
        let is_awaited = result.is_none_or(|result| session[result].status == Status::Running);
        // A hook's failure is about the call too, but it is not the call's.
        let is_logged = item.kind == Kind::Note
            && !item.is(Marks::ROUTINE)
            && !item.screen.is_seen()
            && self.logged_failure(id).is_some();
        (result == Some(id) || item.status != Status::None && is_awaited || is_logged).then_some((call, Some(id)))
    }

    fn classify(&self, call: ItemId, evidence: Option<ItemId>) -> Vec<Entry> {
        let session = self.session;
        let class = if session[call].is(Marks::BY_USER) { Tool::Shell } else { session[call].tool };
        let (tool, subject) = (session.name(call), session.read_start(call, Part::Subject, 16 * 1024));
        let command = Some(subject.as_str()).filter(|line| class == Tool::Shell && !line.is_empty());
        if matches!(class, Tool::Shell | Tool::Other) && only_reads(tool, command) {
            return Vec::new();
        }
        let hidden = evidence.and_then(|evidence| self.hidden_failure(evidence));
        let ending = if hidden.is_some() { Ending::Failed } else { self.status(call, evidence) };
        let is_plain_edit = class == Tool::Write && ending == Ending::Ok;
        let read = |id| session.read_ends(id, Part::Content, OUTPUT_ENDS.0, OUTPUT_ENDS.1);
        let output = match evidence {
            Some(evidence) if is_plain_edit => session.read_start(evidence, Part::Content, 160),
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
        outcomes.into_iter().map(|outcome| Entry { outcome, call, evidence, is_recent: false }).collect()
    }

    /// A failure in an entry that a tool wrote to the log beside its result.
    fn logged_failure(&self, note: ItemId) -> Option<String> {
        failure_in_json(&self.session.read_start(note, Part::Content, SHELL_DETAILS))
    }

    /// A failure in the details of a result that is labelled a success.
    fn hidden_failure(&self, result: ItemId) -> Option<String> {
        let (session, item) = (self.session, &self.session[result]);
        if item.kind == Kind::Note && item.status == Status::None {
            return self.logged_failure(result);
        }
        if !matches!(item.status, Status::Ok | Status::None) || !matches!(item.tool, Tool::Shell | Tool::Other) {
            return None;
        }
        let details = session.text(result, Part::Details);
        let is_worth_reading = !details.is_empty()
            && details.len() <= if item.tool == Tool::Shell { SHELL_DETAILS } else { OUTPUT_ENDS.1 };
        (is_worth_reading && session.exit_code(result).is_none())
            .then(|| failure_in_json(&details.read(&session.store)))?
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
