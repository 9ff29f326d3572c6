//! How a call went, judged from its command, its output and its stored details. Pure functions on text.

mod action;
mod command_line;
mod details;
mod exit;
mod programs;
mod shell;
mod signs;
mod tally;
#[cfg(test)]
mod tests;
pub mod tool;
mod words;

use std::sync::LazyLock;

pub use action::{ActionKind, Counts, Outcome, Target, Verdict};
pub use command_line::{CommandLine, NOT_STARTED};
pub use details::failure_in_json;
pub use exit::exit_code_in;
pub use programs::toolchain_of_file;
pub use shell::file_name;
pub use signs::{failure_in, hint_of_failure, success_in};
pub use words::kind_of_word;

pub use super::lines::plain;

pub fn load_word_lists() {
    LazyLock::force(&programs::PROGRAMS);
    LazyLock::force(&words::WORDS);
}

/// How a call ended, by all that the harness knew.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Ok,
    Failed,
    /// The user or a policy stopped it.
    Refused,
    /// No real result came.
    Unanswered,
    /// It goes on in the background.
    Running,
}

impl Ending {
    fn verdict(self) -> Verdict {
        match self {
            Self::Ok => Verdict::Passed,
            Self::Failed => Verdict::Failed,
            Self::Refused => Verdict::Refused,
            Self::Unanswered => Verdict::Unanswered,
            Self::Running => Verdict::Pending,
        }
    }
}

/// What came back from a call.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    /// Without colour codes.
    pub text: &'a str,
    pub ending: Ending,
    pub exit_code: Option<i32>,
}

/// Whether an error says that a program was not found or could not be executed.
pub fn could_not_start(error: &str) -> bool {
    let is_missing = ["ENOENT", "EACCES", "ermission denied", "o such file"].iter().any(|sign| error.contains(sign));
    // Node's own words. A compiler that the hook ran writes "error TS2307: Cannot find module".
    let lacks_script = error.contains("Error: Cannot find module");
    is_missing && (error.contains("spawn") || error.contains("sh: "))
        || lacks_script
        || words::WORDS.lines.not_started.find(error).is_some()
}

/// Whether an error complains of the call's arguments.
pub fn blames_arguments(error: &str) -> bool {
    words::WORDS.lines.bad_argument.find(error).is_some()
}

pub fn is_timeout(error: &str) -> bool {
    words::WORDS.lines.timeout.find(error).is_some()
}

pub fn is_no_op(error: &str) -> bool {
    words::WORDS.lines.no_op.find(error).is_some()
}

pub fn finds_no_record(error: &str) -> bool {
    words::WORDS.lines.no_record.find(error).is_some()
}

/// Whether the test summaries in a text are all green; `None` if it has none.
pub fn tests_pass_in(text: &str) -> Option<bool> {
    let text = plain(text);
    let summaries = tally::summaries(&text);
    (!summaries.is_empty()).then(|| summaries.iter().all(|summary| summary.failed == 0))
}

/// How many tests an output's summaries count as skipped or the like.
pub fn tests_set_aside(output: &str) -> u32 {
    let output = plain(output);
    let counted = tally::summaries(&output).into_iter().filter(|summary| summary.counts_tests);
    counted.map(|summary| summary.set_aside).fold(0, u32::saturating_add)
}
