//! Judges one command by what the line printed.

use super::{NOT_STARTED, Run, Step, is_quiet, is_signed_by};
use crate::analysis::lines::Line;
use crate::analysis::outcome::Ending;
use crate::analysis::outcome::action::{ActionKind, Outcome, Verdict};
use crate::analysis::outcome::programs::{Role, role, target};
use crate::analysis::outcome::shell::{self, Command, Link};
use crate::analysis::outcome::words::WORDS;

impl<'a> Run<'a> {
    /// A step's outcome by all but a failing status.
    pub(super) fn outcome(&self, step: &Step) -> Outcome {
        let command = &self.commands[step.at];
        let mut outcome = Outcome::new(step.kind, Verdict::Unknown, target(command, step.kind, step.folder));
        let Some(own) = self.own_words.iter().find(|own| own.kind == step.kind) else { return outcome };
        let has_status_zero = self.status == Some(0) && self.sets_status(step.at);
        // After a quiet commit, `git status` too says that there is nothing to commit.
        let is_committed = step.kind == ActionKind::Commit && (own.has_success || has_status_zero);
        let failure = own.failure.filter(|_| !is_committed && (self.owns_output(step) || self.status != Some(0)));
        match (self.ending, failure) {
            (Ending::Refused, _) => outcome.verdict = Verdict::Refused,
            (Ending::Running, _) => outcome.verdict = Verdict::Pending,
            _ if command.link == Link::Background => outcome.verdict = Verdict::Pending,
            (_, Some(_)) if step.at != own.last => {}
            // The words may be an earlier run's on the same line, or tell of what a linter went on to correct.
            (_, Some(_)) if has_status_zero && step.kind.checks_code() && own.count > 1 => {
                outcome.verdict = Verdict::Passed
            }
            (_, Some(_)) if has_status_zero && step.kind == ActionKind::Lint => {}
            (_, Some(line)) => {
                outcome.judge(Verdict::Failed, line);
                // Any of them may have been the one.
                outcome.target.folder.take_if(|_| own.count > 1);
            }
            _ if own.has_success && !self.has_task_failed(step) => outcome.verdict = Verdict::Passed,
            (Ending::Unanswered, _) => outcome.verdict = Verdict::Unanswered,
            _ if has_status_zero && step.kind.checks_code() => outcome.verdict = Verdict::Passed,
            _ if self.status.is_some() && (has_status_zero || !self.sets_status(step.at)) => {
                self.judge_by_output(step, &mut outcome);
            }
            _ => {}
        }
        outcome
    }

    pub(super) fn has_task_failed(&self, step: &Step) -> bool {
        let has_failing_status = self.status != Some(0) && self.commands.len() == 1;
        step.kind.checks_code() && self.is_alone(step) && (has_failing_status || self.task_failure().is_some())
    }

    pub(super) fn task_failure(&self) -> Option<&'a str> {
        *self.task_failure.get_or_init(|| WORDS.lines.task_failed.find(self.text))
    }

    /// Whether no other step is likely to have printed an error.
    fn is_alone(&self, step: &Step) -> bool {
        let mut talkers = self.own_words.iter().filter(|own| !is_quiet(own.kind));
        talkers.all(|own| own.last == step.at && own.count == 1)
    }

    /// For a step whose status a pipe hides, or which is a script or a request and may exit with 0 whatever happens.
    fn judge_by_output(&self, step: &Step, outcome: &mut Outcome) {
        let program = self.commands[step.at].program();
        if is_quiet(step.kind) {
            match self.errors().iter().find(|line| is_signed_by(line.text, program)) {
                Some(line) => outcome.judge(Verdict::Failed, line.text),
                None => outcome.verdict = Verdict::Passed,
            }
            return;
        }
        let Some(line) = self.failure_line(step) else {
            outcome.verdict = self.verdict_on_silence(step);
            return;
        };
        // Compilers and linters sum their failures up, and print warnings with stack traces.
        let is_stray = step.kind.checks_code() && step.kind != ActionKind::Tests && self.summed_up().is_none();
        if self.is_alone(step) && self.owns_output(step) && (!is_stray || self.not_started().is_some()) {
            self.fail(outcome, line);
        }
    }

    fn verdict_on_silence(&self, step: &Step) -> Verdict {
        let is_filtered = || {
            let piped = self.commands[step.at..].windows(2).take_while(|pair| pair[0].link == Link::Pipe);
            let mut filters = piped.map(|pair| pair[1].program());
            self.commands[step.at].writes.is_some() || filters.any(|name| !matches!(name, "head" | "tail" | "tee"))
        };
        match step.kind {
            ActionKind::Lint | ActionKind::Types if !is_filtered() => Verdict::Passed,
            kind if kind.checks_code() => Verdict::Unknown,
            ActionKind::Ci if WORDS.lines.pending.find(self.text).is_some() => Verdict::Pending,
            _ => Verdict::Passed,
        }
    }

    /// The line with which any check or task runner sums up a failure.
    fn summed_up(&self) -> Option<&'a str> {
        let own = |kind: &ActionKind| match self.own_words.iter().find(|own| own.kind == *kind) {
            Some(own) => own.failure,
            None => WORDS.failed.get(kind)?.find(self.text),
        };
        *self.summed_up.get_or_init(|| ActionKind::CODE_CHECKS.iter().find_map(own).or_else(|| self.task_failure()))
    }

    fn not_started(&self) -> Option<&'a str> {
        let has_run = self.summaries().iter().any(|summary| summary.passed.max(summary.failed) > 0);
        if has_run { None } else { WORDS.lines.not_started.find(self.text) }
    }

    /// The line that best tells of a step's failure.
    pub(super) fn failure_line(&self, step: &Step) -> Option<&'a str> {
        let is_anothers = |line: &&Line| {
            let program = line.text.split_once(": ").map_or("", |(program, _)| program);
            let is_minor = |command: &Command| !matches!(role(command), Role::Does(kind) if !is_quiet(kind));
            shell::split(program).first().is_some_and(is_minor) && program != self.commands[step.at].program()
        };
        let error =
            || Some(self.errors().iter().find(|line| !is_anothers(line) && !is_recovered(self.text, line))?.text);
        match step.kind {
            kind if kind.checks_code() => self.summed_up().or_else(error),
            ActionKind::Health if is_error_status(self.text.trim()) => Some(self.text.trim()),
            _ => error().or_else(|| WORDS.lines.shortfall.find(self.text)),
        }
    }

    pub(super) fn fail(&self, outcome: &mut Outcome, line: &str) {
        let is_missing = self.status.is_some_and(|code| NOT_STARTED.contains(&code));
        match self.not_started().filter(|_| outcome.kind.checks_code() || is_missing) {
            Some(line) => outcome.judge(Verdict::NotRun, line),
            None => outcome.judge(Verdict::Failed, line),
        }
    }
}

fn is_error_status(text: &str) -> bool {
    text.parse::<u16>().is_ok_and(|status| (400..600).contains(&status))
}

/// Whether the program said, there or on the next line, that it would carry on, and did.
fn is_recovered(output: &str, error: &Line) -> bool {
    let mut lines = output[error.start..].lines().filter(|line| !line.trim().is_empty());
    let carries_on = |line: &str| {
        let line = line.to_ascii_lowercase();
        ["ignoring", "(ignored)", "retrying", "falling back", "non-fatal"].iter().any(|sign| line.contains(sign))
    };
    lines.by_ref().take(2).any(carries_on) && lines.next().is_some()
}
