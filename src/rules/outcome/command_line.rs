//! The outcomes of a shell call: which of its commands passed, which failed, and which never ran.

use super::call::{Call, Ending, Outcome, Subject, Verdict, quote};
use super::exit::{answers_with, echoed_code};
use super::kind::Kind;
use super::lines::{Line, head};
use super::programs::{Role, role};
use super::report::{Report, author_of, names_failed_test};
use super::shell::{self, Command, Link, file_name};
use super::shortfall;
use super::terms::Terms;

/// A command that does something.
struct Step<'a> {
    kind: Kind,
    command: &'a Command<'a>,
    /// Its place among all the commands of the line.
    at: usize,
}

/// A command line, with what came back from it.
struct Run<'a> {
    commands: &'a [Command<'a>],
    roles: Vec<Role>,
    steps: Vec<Step<'a>>,
    report: Report<'a>,
}

pub fn outcomes(call: &Call, line: &str) -> Vec<Outcome> {
    let commands = shell::split(line);
    let roles: Vec<_> = commands.iter().map(role).collect();
    let step = |(at, command)| if let Role::Does(kind) = roles[at] { Some(Step { kind, command, at }) } else { None };
    let steps: Vec<_> = commands.iter().enumerate().filter_map(step).collect();
    if steps.is_empty() {
        return Vec::new();
    }
    let exit_code = echoed_code(&commands, call.output).or(call.exit_code);
    let run = Run { commands: &commands, roles, steps, report: Report::of(&Call { exit_code, ..*call }) };
    let culprit = run.culprit();
    let mut outcomes: Vec<_> = run.steps.iter().map(|step| run.outcome(step, culprit, line)).collect();
    run.count_tests(&mut outcomes);
    run.open_wrappers(&mut outcomes);
    outcomes
}

impl Run<'_> {
    fn outcome(&self, step: &Step, culprit: Option<usize>, line: &str) -> Outcome {
        let verdict = self.verdict(step, culprit);
        let patched = || line.split_once("*** Begin Patch")?.1.split_once(" File: ")?.1.lines().next();
        let written = step.command.writes.or_else(patched).or(step.command.operands().last());
        let (label, subject) = match written {
            Some(path) if step.kind == Kind::Edit => {
                let scope = Terms::of(file_name(path));
                (
                    path.to_owned(),
                    Subject { terms: Terms::of_all(step.command.operands()), scope, ..Subject::default() },
                )
            }
            _ => (
                step.command.words.iter().take(8).map(|word| head(word, 60)).collect::<Vec<_>>().join(" "),
                self.subject(step, line),
            ),
        };
        let mut outcome = Outcome::new(step.kind, verdict, &label, subject);
        if verdict.is_bad() {
            outcome.line = self.report.line();
            let places = self
                .failures()
                .filter_map(|line| line.text.trim_start().split([':', '(', ' ']).next())
                .filter(|place| place.contains('.'));
            outcome.subject.blamed = Terms::of_all(places.map(file_name)).names();
        }
        if self.steps.len() == 1 && matches!(verdict, Verdict::Passed | Verdict::Failed) {
            shortfall::find(&mut outcome, self.report.output);
        }
        if step.kind == Kind::Ci && self.report.ending != Ending::Unanswered {
            self.judge_remote_checks(step, &mut outcome);
        }
        outcome
    }

    fn subject(&self, step: &Step, line: &str) -> Subject {
        let command = step.command;
        let folder = self.commands[..step.at].iter().rfind(|earlier| earlier.program() == "cd");
        // A script on standard input is not among the words.
        let script =
            (step.kind == Kind::Run && line.contains("<<")).then(|| line.lines().skip(1)).into_iter().flatten();
        Subject {
            terms: Terms::of_all(command.words.iter().copied().chain(script)),
            scope: Terms::of_all(narrowing(command)),
            toolchain: toolchain(command.program()),
            folder: Terms::of_all(folder.and_then(|cd| cd.operands().next()).map(file_name)),
            ..Subject::default()
        }
    }

    fn verdict(&self, step: &Step, culprit: Option<usize>) -> Verdict {
        match (self.report.ending, culprit) {
            (Ending::Refused | Ending::Running, _) => self.report.verdict(),
            _ if step.command.link == Link::Background && step.at + 1 == self.commands.len() => Verdict::Pending,
            _ if step.command.link == Link::Background => Verdict::Unknown,
            (_, Some(at)) if at == step.at => Verdict::Failed,
            // What `&&` ties to the culprit never ran.
            (_, Some(at))
                if self.is_chained(at, step.at) || at + 1 == step.at && self.commands[at].link == Link::Pipe =>
            {
                Verdict::Failed
            }
            _ if self.report.shows_success(step.kind) => Verdict::Passed,
            (Ending::Unanswered, _) => Verdict::Unanswered,
            (_, Some(at)) if self.is_chained(step.at, at) && self.is_named_by_output(at) => Verdict::Passed,
            (Ending::Ok, None) => Verdict::Passed,
            _ => Verdict::Unknown,
        }
    }

    fn is_chained(&self, from: usize, to: usize) -> bool {
        from < to && self.commands[from..to].iter().all(|command| command.link == Link::And)
    }

    /// The lines of failure that a command which does something may have printed.
    fn failures(&self) -> impl Iterator<Item = &Line<'_>> {
        self.report.failures.iter().filter(|line| author_of(line.text) != Some(Role::Reads))
    }

    fn is_named_by_output(&self, at: usize) -> bool {
        self.named_step().is_some_and(|step| step.at == at)
    }

    /// The step that the wording of a failure points to.
    fn named_step(&self) -> Option<&Step<'_>> {
        let tests_failed = self.report.summaries.iter().any(|summary| summary.failed > 0);
        let authors = self.failures().filter_map(|line| author_of(line.text));
        let mut kinds = tests_failed.then_some(Role::Does(Kind::Tests)).into_iter().chain(authors);
        let signs = |step: &&Step| {
            self.failures()
                .any(|line| line.text.split_once(": ").is_some_and(|(name, _)| name == step.command.program()))
        };
        kinds
            .find_map(|author| self.steps.iter().find(|step| Role::Does(step.kind) == author))
            .or_else(|| self.steps.iter().find(signs).filter(|_| self.steps.len() > 1))
    }

    /// The place of the command that failed, if the evidence singles one out.
    fn culprit(&self) -> Option<usize> {
        let has_failure = self.failures().next().is_some();
        if !has_failure && self.report.ending != Ending::Failed {
            return None;
        }
        if self.only_logs_errors() {
            return None;
        }
        if let Some(step) = self.named_step() {
            return Some(step.at);
        }
        let tests_passed =
            !self.report.summaries.is_empty() && self.report.summaries.iter().all(|summary| summary.failed == 0);
        let is_cleared =
            |step: &&Step| self.report.shows_success(step.kind) || (step.kind == Kind::Tests && tests_passed);
        let mut suspects: Vec<_> = self.steps.iter().filter(|step| !is_cleared(step)).collect();
        // Copying and stashing seldom fail, and say so by name when they do.
        if suspects.len() < self.steps.len()
            || suspects.iter().any(|step| !matches!(step.kind, Kind::Edit | Kind::Revert))
        {
            let is_quoted = |step: &Step| self.failures().any(|line| line.text.starts_with(step.command.program()));
            suspects.retain(|step| !matches!(step.kind, Kind::Edit | Kind::Revert) || is_quoted(step));
        }
        let last = suspects.last().copied();
        let Some(last) = last else {
            // A lone check that failed did so whatever else it printed.
            let is_lone_check = self.commands.len() == 1 && self.steps.iter().all(|step| step.kind.is_check());
            return (is_lone_check && self.report.ending == Ending::Failed && !tests_passed).then_some(0);
        };
        // The last of an `&&` chain either failed or never ran.
        let is_certain = suspects.iter().all(|step| step.at == last.at || self.is_chained(step.at, last.at));
        let is_blamed = if has_failure { self.owns_output(last) } else { self.owns_exit_code(last) };
        (is_certain && is_blamed).then_some(last.at)
    }

    /// Whether a lone test runner ended well, after errors that the code under test may have logged on purpose.
    fn only_logs_errors(&self) -> bool {
        let last = self.report.output.trim_end().rfind('\n').unwrap_or(0);
        let is_logged =
            |line: &Line| line.start <= last && !line.text.contains("FAIL") && author_of(line.text).is_none();
        matches!((&self.steps[..], self.commands), ([Step { kind: Kind::Tests, .. }], [_]))
            && self.report.ending == Ending::Ok
            && last > 0
            && self.failures().all(is_logged)
    }

    /// Whether a failure in the output can only be this step's, and not that of a file shown beside it.
    fn owns_output(&self, step: &Step) -> bool {
        let shows_file = |at: usize| {
            let is_filter = at > 0 && self.commands[at - 1].link == Link::Pipe;
            self.roles[at] == Role::Reads && !is_filter && !matches!(self.commands[at].program(), "ls" | "wc" | "git")
        };
        step.command.writes.is_some() && step.kind != Kind::Edit
            || !(0..self.commands.len()).any(shows_file)
            || self.report.ending == Ending::Failed && self.owns_exit_code(step)
    }

    /// Whether the exit code of the line is this step's.
    fn owns_exit_code(&self, step: &Step) -> bool {
        let code = self.report.exit_code.unwrap_or(1);
        let later = step.at + 1..self.commands.len();
        let cannot_fail =
            |command: &Command| matches!(command.program(), "echo" | "printf" | "tail" | "head" | "tee" | "exit");
        !answers_with(step.command, code) && self.commands[later].iter().all(cannot_fail)
    }

    /// Lets test summaries decide the test steps. Any script whose output has one ran tests.
    fn count_tests(&self, outcomes: &mut Vec<Outcome>) {
        let summaries = &self.report.summaries[..];
        if summaries.is_empty() || self.report.ending == Ending::Refused {
            return;
        }
        let complete =
            self.report.ending != Ending::Running && self.commands.iter().all(|command| command.link != Link::Pipe);
        let mut runs: Vec<_> = (0..outcomes.len()).filter(|at| outcomes[*at].kind == Kind::Tests).collect();
        if runs.is_empty() {
            let runs_tests = |outcome: &Outcome| matches!(outcome.kind, Kind::Checks | Kind::Build | Kind::Run);
            let Some(at) = outcomes.iter().rposition(runs_tests) else { return };
            runs.push(outcomes.len());
            outcomes.push(Outcome { kind: Kind::Tests, ..outcomes[at].clone() });
        }
        let each = summaries.len() / runs.len();
        let is_even = summaries.len().is_multiple_of(runs.len());
        for (number, at) in runs.iter().enumerate() {
            if is_even {
                self.report.judge_tests(&mut outcomes[*at], &summaries[number * each..][..each], complete);
            } else if summaries.iter().all(|summary| summary.failed == 0) && outcomes[*at].verdict != Verdict::Failed {
                self.report.judge_tests(&mut outcomes[*at], summaries, false);
            } else {
                outcomes[*at].verdict = Verdict::Unknown;
            }
        }
        // A lone runner can fail after its summary, on a crash or a coverage limit.
        if let ([outcome], [_], Ending::Failed) = (&mut outcomes[..], self.commands, self.report.ending)
            && outcome.verdict == Verdict::Passed
        {
            (outcome.verdict, outcome.line) = (Verdict::Failed, self.report.line());
        }
    }

    /// Adds the check that failed inside a wrapper, a commit hook or a build, where the output tells which.
    fn open_wrappers(&self, outcomes: &mut Vec<Outcome>) {
        let wraps = |outcome: &&Outcome| {
            let may_wrap = matches!(outcome.kind, Kind::Checks | Kind::Build | Kind::Tests)
                || outcome.kind == Kind::Run && self.failures().any(|line| names_failed_test(line.text));
            may_wrap && outcome.verdict == Verdict::Failed
        };
        let Some(wrapper) = outcomes.iter().find(wraps) else { return };
        let inner = self.failures().find_map(|line| match author_of(line.text)? {
            Role::Does(kind) if kind.checks_code() && outcomes.iter().all(|outcome| outcome.kind != kind) => {
                Some((kind, line))
            }
            _ => None,
        });
        if let Some((kind, line)) = inner {
            outcomes.push(Outcome { kind, line: Some(quote(&line.plain())), counts: None, ..wrapper.clone() });
        }
    }

    /// A table of remote checks has a state in each row. In a list of runs the newest comes first.
    fn judge_remote_checks(&self, step: &Step, outcome: &mut Outcome) {
        let rows = || self.report.output.lines().take(if step.command.has("list") { 1 } else { 200 });
        let has_state = |row: &&str, states: &[&str]| row.split(['\t', ' ', '"']).any(|cell| states.contains(&cell));
        let failed = rows().find(|row| row.starts_with("X ") || has_state(row, &["fail", "failure", "FAILURE"]));
        let is_pending = rows().any(|row| has_state(&row, &["pending", "in_progress", "queued"]));
        outcome.verdict = match failed {
            _ if step.command.words.iter().any(|word| word.starts_with("--log")) => Verdict::Unknown,
            Some(_) => Verdict::Failed,
            None if is_pending => Verdict::Pending,
            None if self.report.ending != Ending::Ok => Verdict::Unknown,
            None => Verdict::Passed,
        };
        outcome.line = failed.map(|row| quote(&row.replace('\t', " ")));
        outcome.subject.blamed = Terms::of(failed.and_then(|row| row.split('\t').next()).unwrap_or(""));
    }
}

/// The arguments that say what a command is aimed at, without those that name its task.
fn narrowing<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    let is_task = |word: &&str| {
        matches!(*word, "clean" | "discover" | "origin" | "HEAD" | "apply" | "status" | "jest" | "vitest")
            || word.bytes().all(|byte| byte.is_ascii_alphabetic()) && Kind::of_name(word).is_some()
    };
    command.operands().filter(move |word| !is_task(word) && !word.contains(' '))
}

fn toolchain(program: &str) -> Option<&'static str> {
    Some(match program {
        "cargo" | "rustc" => "rust",
        "go" | "golangci-lint" => "go",
        "pytest" | "unittest" | "mypy" | "ruff" | "flake8" | "pyright" | "tox" => "python",
        "npm" | "pnpm" | "yarn" | "bun" | "jest" | "vitest" | "tsc" | "eslint" | "playwright" => "javascript",
        "mvn" | "mvnw" | "gradle" | "gradlew" => "java",
        "rspec" | "rubocop" | "rails" => "ruby",
        _ => return None,
    })
}
