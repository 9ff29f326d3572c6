//! A call as the rules see it, and what came of it.

use super::kind::Kind;
use super::lines::head;
use super::shell::file_name;
use super::terms::Terms;
use crate::session::Tool;

/// How much of a command or of a line of output is kept for messages.
const QUOTE_BYTES: usize = 160;

/// How the call ended, by all that the harness knew.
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

/// One call with its result.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub class: Tool,
    /// A shell's command line, or the files that an editor changes, one a line.
    pub subject: &'a str,
    /// JSON, or a tool's free-form input.
    pub arguments: &'a str,
    pub output: &'a str,
    pub ending: Ending,
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    /// Some tests or records went through, and some did not.
    Partial,
    /// The runner found nothing to run.
    Empty,
    Refused,
    Unanswered,
    /// It was still going, or only queued.
    Pending,
    /// It got only as far as a draft, a dry run or a wait for approval.
    Held,
    Unknown,
}

impl Verdict {
    /// Whether a claim that it went well is wrong.
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Passed | Self::Pending | Self::Held | Self::Unknown)
    }
}

/// How many tests or records went each way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub passed: u32,
    pub failed: u32,
    /// False if a pipe may have cut other summaries away.
    pub complete: bool,
}

/// What an outcome is about.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// The words of the command or of the tool and its arguments.
    pub terms: Terms,
    /// For a check, the words that narrow it down: none if it covers everything.
    /// For anything else, its object: a file's name, a record's key, a branch.
    pub scope: Terms,
    /// The toolchain of a check, and the folder that it was run in, where the command tells them.
    pub toolchain: Option<&'static str>,
    pub folder: Terms,
    /// The tests or files that the output blames.
    pub blamed: Terms,
    /// For a change that failed, the values that it was to write.
    pub values: Vec<String>,
}

/// One thing that a call checked or did. A compound command has several.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub kind: Kind,
    pub verdict: Verdict,
    /// The command, file or tool, for messages.
    pub label: String,
    /// The line of output that the verdict rests on.
    pub line: Option<String>,
    pub counts: Option<Counts>,
    pub subject: Subject,
}

impl Outcome {
    pub(super) fn new(kind: Kind, verdict: Verdict, label: &str, subject: Subject) -> Self {
        Self { kind, verdict, label: quote(label), line: None, counts: None, subject }
    }

    /// Whether the caller gave up waiting, so that the work may have been done all the same.
    pub fn timed_out(&self) -> bool {
        self.tells(&["timed out", "timeout", "deadline", "connection reset", "hang up"])
    }

    /// Whether its line holds one of these lower-case signs.
    pub fn tells(&self, signs: &[&str]) -> bool {
        let line = self.line.as_deref().unwrap_or("").to_ascii_lowercase();
        signs.iter().any(|sign| line.contains(sign))
    }

    /// The name of the program or tool.
    pub fn program(&self) -> &str {
        file_name(self.label.split(' ').next().unwrap_or(""))
    }
}

/// The start of a text's first line.
pub(super) fn quote(text: &str) -> String {
    head(text.trim().lines().next().unwrap_or(""), QUOTE_BYTES).to_owned()
}
