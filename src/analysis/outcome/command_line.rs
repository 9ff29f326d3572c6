//! The outcomes of a shell call: which of its commands passed, which failed, and which never ran.
//!
//! Evidence has a rank. A program's own summary comes first, since a pipe can hide its exit status. The status comes
//! next, and a stray error line counts only where both are absent.

use super::action::{ActionKind, Counts, Outcome, Verdict};
use super::exit::echoed_code;
use super::lines::{Line, head};
use super::programs::{Role, answers_with, role, target};
use super::shell::{self, Command, Link, file_name};
use super::signs::error_lines;
use super::tally::{Summary, summaries};
use super::words::WORDS;
use super::{Ending, Output};
use crate::analysis::terms::Terms;

/// The statuses of a program that a timeout or a signal stopped, which say nothing of its work.
const STOPPED: [i32; 4] = [124, 130, 137, 143];
/// The statuses with which a shell says that it could not start a program.
pub const NOT_STARTED: [i32; 2] = [126, 127];

/// A command line, split and classified. That needs no output.
pub struct CommandLine<'a> {
    commands: Vec<Command<'a>>,
    /// The commands that do something.
    steps: Vec<Step<'a>>,
}

struct Step<'a> {
    kind: ActionKind,
    /// Its place among all the commands.
    at: usize,
    folder: Option<&'a str>,
}

impl<'a> CommandLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let commands = shell::split(line);
        let mut steps = Vec::new();
        let mut folder = None;
        for (at, command) in commands.iter().enumerate() {
            if command.program() == "cd" {
                folder = command.operands().next();
            } else if let Role::Does(kind) = role(command) {
                steps.push(Step { kind, at, folder });
            }
        }
        Self { commands, steps }
    }

    /// Whether it only shows files or records, so that a failure in its output is a quotation.
    pub fn only_reads(&self) -> bool {
        self.steps.is_empty()
    }

    /// What its first command that does something does.
    pub fn kind(&self) -> Option<ActionKind> {
        self.steps.first().map(|step| step.kind)
    }

    /// Whether the status can be its way of answering, as 1 is grep's "no match".
    pub fn answers_with(&self, code: i32) -> bool {
        // In `a && b`, the status may come from either.
        let chained = self.commands.iter().rev().skip(1).take_while(|command| command.link == Link::And);
        self.commands.last().into_iter().chain(chained).any(|command| answers_with(command, code))
    }

    pub fn outcomes(&self, output: &Output) -> Vec<Outcome> {
        let run = Run::new(self, output);
        let mut outcomes: Vec<_> = self.steps.iter().map(|step| run.outcome(step)).collect();
        run.apply_status(&mut outcomes);
        run.open_wrappers(&mut outcomes);
        run.count_tests(&mut outcomes);
        let mut blamed = None;
        for outcome in outcomes.iter_mut().filter(|it| it.verdict == Verdict::Failed && it.kind.checks_code()) {
            outcome.blamed = blamed.get_or_insert_with(|| blamed_in(output.text)).clone();
            // A linter that fails and names no place has crashed, or is not set up.
            let has_findings = || WORDS.failed.get(&outcome.kind).is_some_and(|own| own.find(output.text).is_some());
            let is_static = matches!(outcome.kind, ActionKind::Lint | ActionKind::Types);
            if is_static && outcome.blamed.is_empty() && run.task_failure().is_some() && !has_findings() {
                outcome.verdict = Verdict::NotRun;
            }
        }
        outcomes
    }
}

/// A command line, with what came back from it.
struct Run<'a> {
    /// Without a closing `echo` that only prints the status.
    commands: &'a [Command<'a>],
    steps: &'a [Step<'a>],
    text: &'a str,
    ending: Ending,
    /// `None` if the line did not come to its end.
    status: Option<i32>,
    /// The first command of the closing `&&` chain, which is where the status comes from.
    chain_start: usize,
    has_pipefail: bool,
    /// Whether a file is shown too, so that a line of the output may be a quotation.
    shows_file: bool,
    summaries: Vec<Summary<'a>>,
    errors: Vec<Line<'a>>,
    /// By kind, in the order of the steps.
    own_words: Vec<OwnWords<'a>>,
}

/// What the programs of one kind said to sum up.
struct OwnWords<'a> {
    kind: ActionKind,
    /// The place of the last such program, and how many there are.
    last: usize,
    count: usize,
    failure: Option<&'a str>,
    has_success: bool,
}

impl<'a> Run<'a> {
    fn new(line: &'a CommandLine<'a>, output: &Output<'a>) -> Self {
        let Output { text, ending, exit_code } = *output;
        let has_check = line.steps.iter().any(|step| step.kind.checks_code());
        let echoed = echoed_code(&line.commands, text).filter(|_| has_check && ending == Ending::Ok);
        let commands = &line.commands[..line.commands.len() - usize::from(echoed.is_some())];
        let status = match ending {
            Ending::Ok => echoed.or(exit_code).or(Some(0)),
            Ending::Failed => exit_code.filter(|&code| code != 0).or(Some(1)),
            Ending::Refused | Ending::Unanswered | Ending::Running => None,
        };
        let mut earlier = commands[..commands.len().saturating_sub(1)].iter();
        let is_filter = |at: usize| at > 0 && commands[at - 1].link == Link::Pipe;
        let shows_file = |(at, command): (usize, &Command)| {
            !is_filter(at) && !matches!(command.program(), "ls" | "wc" | "git") && role(command) == Role::Reads
        };
        let summaries = summaries(text);
        Self {
            commands,
            steps: &line.steps,
            text,
            ending,
            status: status.filter(|code| !STOPPED.contains(code)),
            chain_start: earlier.rposition(|it| !matches!(it.link, Link::And | Link::Pipe)).map_or(0, |at| at + 1),
            has_pipefail: commands.iter().any(|command| command.has("pipefail")),
            shows_file: commands.iter().enumerate().any(shows_file),
            errors: error_lines(text, &summaries).collect(),
            summaries,
            own_words: own_words(&line.steps, text),
        }
    }

    /// Whether the status of the line would be that of this command, if it failed.
    fn sets_status(&self, at: usize) -> bool {
        let is_piped = self.commands.get(at).is_some_and(|command| command.link == Link::Pipe);
        at >= self.chain_start && (self.has_pipefail || !is_piped)
    }

    /// Whether the output is the commands' own, and not that of a file shown beside it.
    fn owns_output(&self, step: &Step) -> bool {
        !self.shows_file || self.commands[step.at].writes.is_some() && step.kind != ActionKind::Edit
    }

    /// A step's outcome by all but a failing status.
    fn outcome(&self, step: &Step) -> Outcome {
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

    fn has_task_failed(&self, step: &Step) -> bool {
        let has_failing_status = self.status != Some(0) && self.commands.len() == 1;
        step.kind.checks_code() && self.is_alone(step) && (has_failing_status || self.task_failure().is_some())
    }

    fn task_failure(&self) -> Option<&'a str> {
        WORDS.lines.task_failed.find(self.text)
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
            match self.errors.iter().find(|line| is_signed_by(line.text, program)) {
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
        let own = |kind| WORDS.failed.get(kind)?.find(self.text);
        ActionKind::CODE_CHECKS.iter().find_map(own).or_else(|| self.task_failure())
    }

    fn not_started(&self) -> Option<&'a str> {
        WORDS.lines.not_started.find(self.text).filter(|_| self.summaries.is_empty())
    }

    /// The line that best tells of a step's failure.
    fn failure_line(&self, step: &Step) -> Option<&'a str> {
        let is_anothers = |line: &&Line| {
            let program = line.text.split_once(": ").map_or("", |(program, _)| program);
            let is_minor = |command: &Command| !matches!(role(command), Role::Does(kind) if !is_quiet(kind));
            shell::split(program).first().is_some_and(is_minor) && program != self.commands[step.at].program()
        };
        let error = self.errors.iter().find(|line| !is_anothers(line) && !is_recovered(self.text, line));
        match step.kind {
            kind if kind.checks_code() => self.summed_up().or(error.map(|line| line.text)),
            ActionKind::Health if is_error_status(self.text.trim()) => Some(self.text.trim()),
            _ => error.map(|line| line.text).or_else(|| WORDS.lines.shortfall.find(self.text)),
        }
    }

    fn fail(&self, outcome: &mut Outcome, line: &str) {
        let is_missing = self.status.is_some_and(|code| NOT_STARTED.contains(&code));
        match self.not_started().filter(|_| outcome.kind.checks_code() || is_missing) {
            Some(line) => outcome.judge(Verdict::NotRun, line),
            None => outcome.judge(Verdict::Failed, line),
        }
    }

    /// Finds the command that a failing status comes from. Those before it in its chain passed, and those after it
    /// never ran.
    fn apply_status(&self, outcomes: &mut [Outcome]) {
        let Some(code) = self.status.filter(|&code| code != 0) else { return };
        let is_named = |&at: &usize| {
            let is_cleared = || {
                self.steps.iter().zip(&*outcomes).any(|(it, outcome)| it.at == at && outcome.verdict == Verdict::Passed)
            };
            self.errors.last().is_some_and(|line| is_signed_by(line.text, self.commands[at].program())) && !is_cleared()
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
            [] if self.commands.len() == 1 && !may_be_answer && self.summaries.is_empty() => Some(0),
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
        step.kind == ActionKind::Tests && self.summaries.iter().any(|summary| summary.failed > 0)
    }

    fn has_green_summary(&self, step: &Step) -> bool {
        step.kind == ActionKind::Tests && self.summaries.iter().any(|it| it.passed > 0) && !self.has_red_summary(step)
    }

    /// Adds the checks that ran inside a task, a build or a commit hook, where the output tells which.
    fn open_wrappers(&self, outcomes: &mut Vec<Outcome>) {
        let wraps = |outcome: &&Outcome| match outcome.kind {
            ActionKind::Run => self.summaries.is_empty() && outcome.verdict == Verdict::Failed,
            kind => kind.checks_code() || kind == ActionKind::Commit,
        };
        let decided = outcomes.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Passed | Verdict::Failed));
        let Some(wrapper) = decided.filter(wraps).min_by_key(|it| it.verdict == Verdict::Passed).cloned() else {
            return;
        };
        let inner: Vec<(ActionKind, Option<&str>)> = match wrapper.verdict {
            // Task runners echo each command that they run.
            Verdict::Passed => {
                let echoed = self.text.lines().filter_map(|line| line.strip_prefix("> ").or(line.strip_prefix("$ ")));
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
    fn count_tests(&self, outcomes: &mut Vec<Outcome>) {
        let is_quoted = self.status == Some(0) && !self.steps.iter().any(|step| self.owns_output(step));
        let is_green = self.summaries.iter().all(|summary| summary.failed == 0);
        if self.summaries.is_empty() || self.ending == Ending::Refused || is_quoted && !is_green {
            return;
        }
        let mut runs: Vec<_> = (0..outcomes.len()).filter(|&at| outcomes[at].kind == ActionKind::Tests).collect();
        if runs.is_empty() {
            let may_test = [ActionKind::Checks, ActionKind::Build, ActionKind::Commit, ActionKind::Run];
            let Some(at) = outcomes.iter().rposition(|outcome| may_test.contains(&outcome.kind)) else { return };
            runs.push(outcomes.len());
            outcomes.push(Outcome { kind: ActionKind::Tests, ..outcomes[at].clone() });
        }
        // A lone runner can fail after a green summary, on a crash or a coverage limit. Then the two disagree.
        let has_failed_after = outcomes.len() == 1 && self.has_task_failed(&self.steps[0]);
        if self.summaries.len().is_multiple_of(runs.len()) {
            for (at, summaries) in runs.iter().zip(self.summaries.chunks(self.summaries.len() / runs.len())) {
                judge_tests(&mut outcomes[*at], summaries);
            }
        } else {
            // Which summary is whose cannot be told, so they speak for the last run alone.
            runs.last().inspect(|&&at| judge_tests(&mut outcomes[at], &self.summaries));
        }
        let is_unfinished = self.status.is_none();
        for at in runs {
            if outcomes[at].verdict == Verdict::Passed && (has_failed_after || is_unfinished) {
                outcomes[at].verdict = Verdict::Unknown;
            }
        }
    }
}

fn own_words<'a>(steps: &[Step], text: &'a str) -> Vec<OwnWords<'a>> {
    let mut found: Vec<OwnWords> = Vec::new();
    for &Step { kind, at, .. } in steps {
        if let Some(own) = found.iter_mut().find(|own| own.kind == kind) {
            own.last = at;
            own.count += 1;
            continue;
        }
        let failure = WORDS.failed.get(&kind).and_then(|pattern| pattern.find(text));
        let has_success = WORDS.passed.get(&kind).is_some_and(|pattern| pattern.find(text).is_some());
        found.push(OwnWords { kind, last: at, count: 1, failure, has_success });
    }
    found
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
        (None, Some(empty)) if outcome.verdict != Verdict::Failed => outcome.judge(Verdict::NotRun, empty.line.text),
        _ => {}
    }
}

/// The names of the tests and files that an output blames.
fn blamed_in(text: &str) -> Terms {
    let names = WORDS.lines.blame.lines(text).flat_map(|line| {
        // What follows a place or a dash is the message.
        let opening = line.opening().trim_start();
        let named = opening.split_once(" - ").or(opening.split_once(": error")).map_or(opening, |(named, _)| named);
        named.split([' ', '(', ':']).map(file_name)
    });
    Terms::of_all(names).without(&Terms::of("fail failed error stdout"))
}

/// Copying, editing and stashing seldom fail, and say so by name when they do.
fn is_quiet(kind: ActionKind) -> bool {
    matches!(kind, ActionKind::Edit | ActionKind::FileOperation | ActionKind::Revert)
}

/// Whether a message starts with the program's name, or with a shell's and then that.
fn is_signed_by(line: &str, program: &str) -> bool {
    head(line, 200).split(": ").take(3).any(|name| file_name(name) == program)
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
