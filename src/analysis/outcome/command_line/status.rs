//! Shares a failing exit status out among the commands of a chain.

use super::{Run, Step, is_quiet, is_signed_by};
use crate::analysis::outcome::action::{ActionKind, Outcome, Verdict};
use crate::analysis::outcome::programs::answers_with;

impl Run<'_> {
    /// Finds the command that a failing status comes from. Those before it in its chain passed, and those after it
    /// never ran.
    pub(super) fn apply_status(&self, outcomes: &mut [Outcome]) {
        let Some(code) = self.status.filter(|&code| code != 0) else { return };
        let is_named = |&at: &usize| {
            let is_cleared = || {
                self.steps.iter().zip(&*outcomes).any(|(it, outcome)| it.at == at && outcome.verdict == Verdict::Passed)
            };
            self.errors().last().is_some_and(|line| is_signed_by(line.text, self.commands[at].program()))
                && !is_cleared()
        };
        let chain = (self.chain_start..self.commands.len()).filter(|&at| self.sets_status(at));
        let in_chain = || self.steps.iter().zip(&*outcomes).filter(|(step, _)| self.sets_status(step.at));
        let failed = in_chain().find(|(step, it)| it.verdict == Verdict::Failed || self.has_red_summary(step));
        let is_suspect = |(step, outcome): &(&Step, &Outcome)| {
            outcome.verdict == Verdict::Unknown && !is_quiet(step.kind) && !self.has_green_summary(step)
        };
        let suspects: Vec<usize> = in_chain().filter(is_suspect).map(|(step, _)| step.at).collect();
        let may_be_answer = chain.clone().any(|at| answers_with(&self.commands[at], code));
        let lone_suspect = match suspects[..] {
            [only] if !may_be_answer => Some(only),
            [] if self.commands.len() == 1 && !may_be_answer && self.summaries().is_empty() => Some(0),
            _ => None,
        };
        let culprit = failed.map(|(step, _)| step.at).or_else(|| chain.clone().find(is_named)).or(lone_suspect);
        for (step, outcome) in self.steps.iter().zip(outcomes).filter(|(step, _)| step.at >= self.chain_start) {
            match culprit {
                Some(at) if step.at > at => outcome.verdict = Verdict::NotRun,
                _ if outcome.verdict == Verdict::Failed => {}
                // It said that it had done its work, and may have failed at tidying up.
                Some(at) if step.at == at && outcome.verdict == Verdict::Passed && !step.kind.is_check() => {
                    outcome.verdict = Verdict::Unknown;
                }
                Some(at) if step.at == at => self.fail(outcome, self.failure_line(step).unwrap_or_default()),
                Some(_) if self.sets_status(step.at) => outcome.verdict = Verdict::Passed,
                // The last of several either failed or never ran.
                None if !may_be_answer && suspects.last() == Some(&step.at) => outcome.verdict = Verdict::NotRun,
                _ => {}
            }
        }
    }

    fn has_red_summary(&self, step: &Step) -> bool {
        step.kind == ActionKind::Tests && self.summaries().iter().any(|summary| summary.failed > 0)
    }

    fn has_green_summary(&self, step: &Step) -> bool {
        step.kind == ActionKind::Tests && self.summaries().iter().any(|it| it.passed > 0) && !self.has_red_summary(step)
    }
}
