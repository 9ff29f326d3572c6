//! The outcomes of a shell call: which of its commands passed, which failed, and which never ran.
//!
//! Evidence has a rank. A program's own summary comes first, since a pipe can hide its exit status. The status comes
//! next, and a stray error line counts only where both are absent.

mod checks;
mod status;
mod step;

pub use checks::judge_tests;

use std::cell::OnceCell;

use super::action::{ActionKind, Outcome, Target, Verdict};
use super::exit::echoed_code;
use super::programs::{Role, answers_with, role, target};
use super::shell::{self, Command, Link, file_name};
use super::signs::error_lines;
use super::tally::{Summary, summaries};
use super::words::WORDS;
use super::{Ending, Output};
use crate::analysis::lines::{Line, head};
use checks::blamed_in;

/// The statuses of a program that a timeout or a signal stopped, which say nothing of its work.
const STOPPED: [i32; 4] = [124, 130, 137, 143];
/// The statuses with which a shell says that it could not start a program.
pub const NOT_STARTED: [i32; 2] = [126, 127];

/// A command line, split and classified. That needs no output.
pub struct CommandLine<'a> {
    commands: Vec<Command<'a>>,
    /// The commands that do something.
    steps: Vec<Step<'a>>,
    /// The place of the first command that shows a file.
    first_shown: Option<usize>,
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
        let mut first_shown = None;
        for (at, command) in commands.iter().enumerate() {
            if command.program() == "cd" {
                folder = command.operands().next();
                continue;
            }
            let is_filter = at > 0 && commands[at - 1].link == Link::Pipe;
            match role(command) {
                Role::Does(kind) => steps.push(Step { kind, at, folder }),
                Role::Reads if !is_filter && !matches!(command.program(), "ls" | "wc" | "git") => {
                    first_shown.get_or_insert(at);
                }
                Role::Reads | Role::Setup => {}
            }
        }
        Self { commands, steps, first_shown }
    }

    /// Whether it only shows files or records, so that a failure in its output is a quotation.
    pub fn only_reads(&self) -> bool {
        self.steps.is_empty()
    }

    /// The files that it prints, in whole or in part.
    pub fn files_printed(&self) -> Vec<&'a str> {
        let is_path =
            |word: &&str| word.contains(['.', '/']) && !word.starts_with('-') && !word.contains(['*', '$', '<', '>']);
        let mut files = Vec::new();
        for command in self.commands.iter().filter(|command| command.writes.is_none()) {
            let arguments = command.words.get(1..).unwrap_or_default();
            let candidates = match command.program() {
                "cat" | "head" | "tail" | "nl" | "bat" | "Get-Content" => arguments,
                // Its first operand is the script.
                "sed" if command.has("-n") => arguments.get(2..).unwrap_or_default(),
                _ => &[],
            };
            files.extend(candidates.iter().copied().filter(is_path));
        }
        files
    }

    /// What its first command that does something does.
    pub fn kind(&self) -> Option<ActionKind> {
        self.steps.first().map(|step| step.kind)
    }

    /// What that command is aimed at.
    pub fn target(&self) -> Option<Target> {
        self.steps.first().map(|step| target(&self.commands[step.at], step.kind, step.folder))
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
    /// By kind, in the order of the steps.
    own_words: Vec<OwnWords<'a>>,
    /// These are looked for when first needed.
    summaries: OnceCell<Vec<Summary<'a>>>,
    errors: OnceCell<Vec<Line<'a>>>,
    /// The lines that sum up a failure of any check and of a task.
    summed_up: OnceCell<Option<&'a str>>,
    task_failure: OnceCell<Option<&'a str>>,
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
        Self {
            commands,
            steps: &line.steps,
            text,
            ending,
            status: status.filter(|code| !STOPPED.contains(code)),
            chain_start: earlier.rposition(|it| !matches!(it.link, Link::And | Link::Pipe)).map_or(0, |at| at + 1),
            has_pipefail: commands.iter().any(|command| command.has("pipefail")),
            shows_file: line.first_shown.is_some_and(|at| at < commands.len()),
            summaries: OnceCell::new(),
            errors: OnceCell::new(),
            own_words: own_words(&line.steps, text),
            summed_up: OnceCell::new(),
            task_failure: OnceCell::new(),
        }
    }

    fn summaries(&self) -> &[Summary<'a>] {
        self.summaries.get_or_init(|| summaries(self.text))
    }

    fn errors(&self) -> &[Line<'a>] {
        self.errors.get_or_init(|| error_lines(self.text, self.summaries()).collect())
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

/// Copying, editing and stashing seldom fail, and say so by name when they do.
fn is_quiet(kind: ActionKind) -> bool {
    matches!(kind, ActionKind::Edit | ActionKind::FileOperation | ActionKind::Revert)
}

/// Whether a message starts with the program's name, or with a shell's and then that.
fn is_signed_by(line: &str, program: &str) -> bool {
    head(line, 200).split(": ").take(3).any(|name| file_name(name) == program)
}
