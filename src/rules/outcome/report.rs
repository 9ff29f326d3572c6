//! What the status and the output of a call say, before it is known which of its commands they speak of.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::call::{Call, Counts, Ending, Outcome, Verdict, quote};
use super::exit::exit_code_in;
use super::kind::Kind;
use super::lines::{Line, Needles, head, pattern, tail};
use super::programs::Role;
use super::signs::{Strength, clear_failures, failure_in};
use super::tally::{Summary, summaries};
use super::terms::Terms;
use crate::session::Tool;

pub struct Report<'a> {
    pub output: &'a str,
    pub ending: Ending,
    pub exit_code: Option<i32>,
    pub summaries: Vec<Summary<'a>>,
    pub failures: Vec<Line<'a>>,
}

impl<'a> Report<'a> {
    pub fn of(call: &Call<'a>) -> Self {
        let is_shell = call.class == Tool::Shell;
        let exit_code = call.exit_code.or_else(|| is_shell.then(|| exit_code_in(call.output))?);
        let ending = match call.ending {
            Ending::Failed if exit_code.is_none() && is_refusal(call.output) => Ending::Refused,
            Ending::Ok if exit_code.is_some_and(|code| code != 0) => Ending::Failed,
            ending => ending,
        };
        let summaries = summaries(call.output);
        let mut failures = clear_failures(call.output, &summaries);
        failures.retain(|line| ending != Ending::Ok || !is_passed_over(call.output, line));
        Self { output: call.output, ending, exit_code, summaries, failures }
    }

    /// The verdict on the call as a whole.
    pub fn verdict(&self) -> Verdict {
        match self.ending {
            Ending::Refused => Verdict::Refused,
            Ending::Unanswered => Verdict::Unanswered,
            Ending::Running => Verdict::Pending,
            Ending::Ok if self.failures.is_empty() => Verdict::Passed,
            Ending::Ok | Ending::Failed => Verdict::Failed,
        }
    }

    /// The line that best tells of the failure, if there was one.
    pub fn line(&self) -> Option<String> {
        let hinted = || (self.ending != Ending::Ok).then(|| failure_in(self.output, Strength::Lenient))?.map(quote);
        self.failures.first().map(|line| quote(&line.plain())).or_else(hinted)
    }

    /// Gives a run of tests the verdict of its summaries, which outranks the exit code of a whole command line.
    pub fn judge_tests(&self, outcome: &mut Outcome, summaries: &[Summary], complete: bool) {
        let Some(last) = summaries.last() else { return };
        let sum = |counted: bool, pick: fn(&Summary) -> u32| {
            summaries.iter().filter(|summary| summary.counts_tests || !counted).map(pick).fold(0, u32::saturating_add)
        };
        let (passed, failed) = (sum(true, |summary| summary.passed), sum(true, |summary| summary.failed));
        outcome.counts = (passed > 0 || failed > 0).then_some(Counts { passed, failed, complete });
        outcome.verdict = match (sum(false, |summary| summary.passed), sum(false, |summary| summary.failed)) {
            (0, 0) if complete => Verdict::Empty,
            (0, 0) => Verdict::Unknown,
            (_, 0) => Verdict::Passed,
            (0, _) => Verdict::Failed,
            _ => Verdict::Partial,
        };
        let failing = summaries.iter().filter(|summary| summary.failed > 0);
        outcome.line = Some(quote(&failing.max_by_key(|summary| summary.counts_tests).unwrap_or(last).line.plain()));
        if outcome.verdict.is_bad() {
            outcome.subject.blamed = self.failing_tests();
        }
    }

    fn failing_tests(&self) -> Terms {
        static NEEDLES: LazyLock<Needles> = LazyLock::new(|| {
            Needles::new(&["FAIL", "ERROR ", "[ERROR]  ", "Failed ", " stdout ----", "rspec ./", "● ", "✗", "×"])
        });
        let named = NEEDLES.lines(self.output).map(|line| line.text).filter(|text| !text.contains("test result"));
        let listed = self
            .output
            .rsplit_once("\nfailures:\n")
            .map(|(_, list)| list.lines().take_while(|line| line.starts_with(' ')));
        Terms::of_all(named.chain(listed.into_iter().flatten()).map(|line| line.split(" - ").next().unwrap_or(line)))
    }

    /// Whether the output holds what a command of this kind prints when it has worked.
    pub fn shows_success(&self, kind: Kind) -> bool {
        static COMMITTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\[[^\]\n]+\ [0-9a-f]{7,}\]"));
        static PUSHED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"[0-9a-f]{7}\.{2,3}[0-9a-f]{7,}\s.*->|\*\ \[new\ |Everything\ up-to-date|digest:\ sha256")
        });
        let holds = |marks: &[&str]| marks.iter().any(|mark| tail(self.output, 16 * 1024).contains(mark));
        match kind {
            Kind::Commit => COMMITTED.is_match(self.output.as_bytes()),
            Kind::Push => PUSHED.is_match(self.output.as_bytes()) && !holds(&["failed to push"]),
            Kind::Build => holds(&[
                "built in ",
                "    Finished ",
                "BUILD SUCCESS",
                "Build succeeded",
                "ompiled successfully",
                "Successfully built",
            ]),
            Kind::Lint => holds(&["All checks passed", "no offenses", "0 issues"]),
            Kind::Types => holds(&["no issues found", "Found 0 errors"]),
            Kind::Merge => {
                holds(&[
                    "Successfully rebased",
                    "Fast-forward",
                    "Merged pull request",
                    "and merged pull request",
                    "Merge made by",
                    "Already up to date",
                ]) && !holds(&["CONFLICT"])
            }
            Kind::Install => holds(&["Successfully installed", "audited ", "Done in "]),
            Kind::PullRequest => holds(&["/pull/"]),
            Kind::Publish | Kind::Deploy | Kind::Upload => holds(&[
                "uccessfully published",
                "uccessfully deployed",
                "uccessfully uploaded",
                "Apply complete!",
                "Deploy complete",
            ]),
            _ => false,
        }
    }
}

/// Whether the program said, there or on the next line, that it would carry on, and did.
fn is_passed_over(output: &str, failure: &Line) -> bool {
    let mut lines = output[failure.start..].lines().filter(|line| !line.trim().is_empty());
    let carries_on = |line: &str| {
        let line = tail(line, 120).to_ascii_lowercase();
        ["ignoring", "(ignored)", "retrying", "falling back", "non-fatal"].iter().any(|sign| line.contains(sign))
    };
    lines.by_ref().take(2).any(carries_on) && lines.next().is_some()
}

fn is_refusal(output: &str) -> bool {
    let text = head(output, 200).to_ascii_lowercase();
    let by_user = ["by user", "by the user", "user rejected", "user denied", "user declined", "user doesn't want"];
    by_user.iter().any(|words| text.contains(words))
}

pub fn names_failed_test(line: &str) -> bool {
    ["FAILED test", "FAILED: test", "FAIL test", "FAIL: test"].iter().any(|mark| line.contains(mark))
}

/// The kind of command that prints this line of failure, where its wording gives that away.
pub fn author_of(line: &str) -> Option<Role> {
    let holds = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let kind = match line.split_once(": ").map(|(program, _)| program) {
        Some("ls" | "cat" | "grep" | "rg" | "find" | "head" | "tail" | "wc" | "stat" | "diff" | "du") => {
            return Some(Role::Reads);
        }
        _ if holds(&["failed to push", "rejected]", "GH006"]) => Kind::Push,
        _ if holds(&["CONFLICT", "merge failed"]) => Kind::Merge,
        _ if holds(&["error TS"]) || line.ends_with("source files)") || line.ends_with("source file)") => Kind::Types,
        _ if holds(&[" problem", "offense", "Would reformat", "style issues"]) || line.starts_with("Found ") => {
            Kind::Lint
        }
        _ if holds(&[
            "could not compile",
            "error[E",
            "error CS",
            "undefined reference",
            "COMPILATION",
            "Failed to compile",
            "during build",
        ]) =>
        {
            Kind::Build
        }
        _ if names_failed_test(line)
            || line.trim_start().starts_with("FAIL ")
            || holds(&["test failed", "AssertionError"]) =>
        {
            Kind::Tests
        }
        _ => return None,
    };
    Some(Role::Does(kind))
}
