//! Finds the checks that ran inside a command, their counts, and what they blame.

use std::sync::LazyLock;

use memchr::memchr2_iter;
use memchr::memmem::Finder;

use super::{CommandLine, Run};
use crate::analysis::outcome::Ending;
use crate::analysis::outcome::action::{ActionKind, Counts, Outcome, Verdict};
use crate::analysis::outcome::shell::file_name;
use crate::analysis::outcome::tally::Summary;
use crate::analysis::outcome::words::WORDS;
use crate::analysis::terms::Terms;

/// The kinds of command that can run tests, though their names do not say so.
const MAY_TEST: [ActionKind; 4] = [ActionKind::Checks, ActionKind::Build, ActionKind::Commit, ActionKind::Run];

impl Run<'_> {
    /// Adds the checks that ran inside a task, a build or a commit hook, where the output tells which.
    pub(super) fn open_wrappers(&self, outcomes: &mut Vec<Outcome>) {
        let wraps = |outcome: &&Outcome| match outcome.kind {
            ActionKind::Run => outcome.verdict == Verdict::Failed && self.summaries().is_empty(),
            kind => kind.checks_code() || kind == ActionKind::Commit,
        };
        let decided = outcomes.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Passed | Verdict::Failed));
        let Some(wrapper) = decided.filter(wraps).min_by_key(|it| it.verdict == Verdict::Passed).cloned() else {
            return;
        };
        let inner: Vec<(ActionKind, Option<&str>)> = match wrapper.verdict {
            // Task runners echo each command that they run.
            Verdict::Passed => {
                let bytes = self.text.as_bytes();
                let marks = memchr2_iter(b'>', b'$', bytes).filter(|&at| at == 0 || bytes[at - 1] == b'\n');
                let echoed = marks.filter_map(|at| self.text[at + 1..].lines().next()?.strip_prefix(' '));
                let commands =
                    echoed.filter(|line| !line.contains('@')).flat_map(|line| CommandLine::parse(line).steps);
                commands.map(|step| (step.kind, None)).collect()
            }
            _ => {
                let own = |&kind| Some((kind, Some(WORDS.failed.get(&kind)?.find(self.text)?)));
                let is_static = matches!(wrapper.kind, ActionKind::Lint | ActionKind::Types);
                let is_explained = is_static || own(&wrapper.kind).is_some();
                ActionKind::CODE_CHECKS.iter().filter(|_| !is_explained).find_map(own).into_iter().collect()
            }
        };
        for (kind, line) in inner {
            let may_run_it = wrapper.kind != ActionKind::Run || kind == ActionKind::Tests;
            if kind.checks_code() && may_run_it && outcomes.iter().all(|outcome| outcome.kind != kind) {
                let inner = outcomes.push_mut(Outcome { kind, ..wrapper.clone() });
                line.inspect(|line| inner.judge(Verdict::Failed, line));
            }
        }
    }

    /// Lets test summaries decide the test steps. Any task or script whose output has one ran tests.
    pub(super) fn count_tests(&self, outcomes: &mut Vec<Outcome>) {
        if !outcomes.iter().any(|outcome| outcome.kind == ActionKind::Tests || MAY_TEST.contains(&outcome.kind)) {
            return;
        }
        let is_quoted = self.status == Some(0) && !self.steps.iter().any(|step| self.owns_output(step));
        let is_green = self.summaries().iter().all(|summary| summary.failed == 0);
        if self.summaries().is_empty() || self.ending == Ending::Refused || is_quoted && !is_green {
            return;
        }
        let mut runs: Vec<_> = (0..outcomes.len()).filter(|&at| outcomes[at].kind == ActionKind::Tests).collect();
        if runs.is_empty() {
            let Some(at) = outcomes.iter().rposition(|outcome| MAY_TEST.contains(&outcome.kind)) else { return };
            runs.push(outcomes.len());
            outcomes.push(Outcome { kind: ActionKind::Tests, ..outcomes[at].clone() });
        }
        // A lone runner can fail after a green summary, on a crash or a coverage limit. Then the two disagree.
        let has_failed_after = outcomes.len() == 1 && self.has_task_failed(&self.steps[0]);
        if self.summaries().len().is_multiple_of(runs.len()) {
            for (at, summaries) in runs.iter().zip(self.summaries().chunks(self.summaries().len() / runs.len())) {
                judge_tests(&mut outcomes[*at], summaries);
            }
        } else {
            // Which summary is whose cannot be told, so they speak for the last run alone.
            runs.last().inspect(|&&at| judge_tests(&mut outcomes[at], self.summaries()));
        }
        let is_unfinished = self.status.is_none();
        let has_status_zero = self.status == Some(0) && self.steps.iter().all(|step| self.sets_status(step.at));
        let Some(last) = self.summaries().last() else { return };
        // So do a status of 0 and a red summary before a word of success, since the failures may be those of a first try.
        let ends_well = || {
            let closing = &self.text[last.line.start..];
            last.failed == 0 || WORDS.passed.get(&ActionKind::Tests).is_some_and(|own| own.is_in(closing))
        };
        let counts_tries = !is_green && WORDS.lines.retried.is_in(self.text);
        let may_be_retried =
            runs.len() == 1 && (has_status_zero && ends_well() || counts_tries && self.status == Some(0));
        for &at in &runs {
            outcomes[at].counts.take_if(|_| counts_tries);
            let verdict = &mut outcomes[at].verdict;
            if *verdict == Verdict::Passed && (has_failed_after || is_unfinished)
                || *verdict == Verdict::Failed && may_be_retried
            {
                *verdict = Verdict::Unknown;
            }
        }
        // A runner may also say in its own words that something failed after the tests that it counted.
        let crash = || WORDS.failed.get(&ActionKind::Tests)?.find(&self.text[last.line.start..]);
        if let (&[at], true) = (&runs[..], is_green && !has_status_zero && !is_quoted)
            && let Some(line) = crash()
        {
            outcomes[at].judge(Verdict::Failed, line);
        }
    }
}

/// Gives a run of tests the verdict and the counts of its summaries.
pub fn judge_tests(outcome: &mut Outcome, summaries: &[Summary]) {
    let counted = || summaries.iter().filter(|summary| summary.counts_tests);
    let passed = counted().map(|summary| summary.passed).fold(0, u32::saturating_add);
    let failed = counted().map(|summary| summary.failed).fold(0, u32::saturating_add);
    outcome.counts = Some(Counts { passed, failed }).filter(|counts| counts.total() > 0);
    let failing = summaries.iter().filter(|summary| summary.failed > 0).max_by_key(|summary| summary.counts_tests);
    match (failing, summaries.last()) {
        (Some(summary), _) => outcome.judge(Verdict::Failed, summary.line.text),
        _ if summaries.iter().any(|summary| summary.passed > 0) => outcome.verdict = Verdict::Passed,
        (None, Some(empty))
            if outcome.verdict != Verdict::Failed || outcome.line.as_deref().is_none_or(str::is_empty) =>
        {
            outcome.judge(Verdict::NotRun, empty.line.text)
        }
        _ => {}
    }
}

/// The names of the tests and files that an output blames.
pub(super) fn blamed_in(text: &str) -> Terms {
    static MARKS: LazyLock<[Finder; 2]> = LazyLock::new(|| [" - ", ": error"].map(Finder::new));
    static LABELS: LazyLock<Terms> = LazyLock::new(|| Terms::of("fail failed error stdout"));
    let names = WORDS.lines.blame.lines(text).flat_map(|line| {
        // What follows a place or a dash is the message.
        let opening = line.opening().trim_start();
        let before = |mark: &Finder| Some(&opening[..mark.find(opening.as_bytes())?]);
        MARKS.iter().find_map(before).unwrap_or(opening).split([' ', '\t', '(', ':']).map(file_name)
    });
    Terms::of_all(names).without(&LABELS)
}
