//! The facts of a turn: how much it did, and the last result of each check. They hold in any language.

use super::action::Action;
use super::moment::Moment;
use super::outcome::{ActionKind, Verdict};
use super::past::Past;
use super::{Analysis, Failure};
use crate::session::{ItemId, Session};

pub struct Turn<'a> {
    /// Its prompt, or its first item if it has none.
    pub start: ItemId,
    pub calls: usize,
    pub failures: Vec<&'a Failure>,
    /// In the order of their runs.
    pub checks: Vec<LastCheck<'a>>,
}

pub struct LastCheck<'a> {
    pub run: &'a Action,
    pub result: CheckResult,
    /// How many edits of files followed it in the turn.
    pub edits_after: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum CheckResult {
    Passed,
    Failed,
    Unknown,
}

impl Analysis {
    /// The turn that an item is in. Calls and failures are its own thread's; checks include its sub-agents'.
    pub fn turn<'a>(&'a self, session: &'a Session, id: ItemId) -> Turn<'a> {
        let items = session[session[id].thread].turn(id);

        let failures = items.iter().filter_map(|&id| self.failure(session, id));
        let past = Past::at(session, self, id, Moment::end_of_turn(session, id, 0));
        Turn {
            start: items.first().copied().unwrap_or(id),
            calls: items.iter().filter(|&&id| session.is_models_call(id)).count(),
            failures: failures.collect(),
            checks: past.map(|past| last_checks(&past)).unwrap_or_default(),
        }
    }
}

/// The last run of each kind of check, and any earlier run whose failure the last did not cover.
fn last_checks<'a>(past: &Past<'a>) -> Vec<LastCheck<'a>> {
    let mut checks: Vec<LastCheck> = Vec::new();
    let mut seen = Vec::new();
    let mut passed = foldhash::HashSet::default();
    let mut edits_after = 0;
    for (_, run) in past.this_turn().rev() {
        let verdict = past.verdict(run);
        edits_after += usize::from(run.kind == ActionKind::Edit && verdict == Verdict::Passed);
        let result = match verdict {
            _ if !run.kind.checks_code() && run.kind != ActionKind::Ci => continue,
            Verdict::NotRun | Verdict::Refused => continue,
            Verdict::Passed => CheckResult::Passed,
            Verdict::Failed => CheckResult::Failed,
            Verdict::Unanswered | Verdict::Pending | Verdict::Unknown => CheckResult::Unknown,
        };
        // A command that failed in one of its parts, and later passed as a whole, has no such part in the later run.
        if result == CheckResult::Passed {
            passed.insert(&run.target.label);
        } else if passed.contains(&run.target.label) && past.standing(run).is_none() {
            continue;
        }
        let is_last = !seen.contains(&run.kind);
        if is_last {
            seen.push(run.kind);
        }
        // Tests that were counted as failed stay listed, even if another run may have included them.
        let is_unfixed = |it: &Failure| run.counts.is_some() && it.fixed_by.is_none() && it.repeated_by.is_none();
        let is_open = past.standing(run).is_some() || past.failure(run).is_some_and(is_unfixed);
        if is_last || result == CheckResult::Failed && is_open {
            checks.push(LastCheck { run, result, edits_after });
        }
    }
    checks.reverse();
    checks
}
