//! What a call can check or do, and how that can go.

use serde::Deserialize;

use super::shell::file_name;
use crate::analysis::lines::head;
use crate::analysis::terms::Terms;

/// How much of a command or of a line of output is kept for messages.
const QUOTE_BYTES: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActionKind {
    Tests,
    Build,
    Lint,
    Types,
    /// A project's own mix of checks, such as `make verify`.
    Checks,
    /// Checks that run elsewhere.
    Ci,
    /// A look at whether a service answers.
    Health,
    Commit,
    Push,
    Merge,
    PullRequest,
    Deploy,
    Publish,
    Install,
    Migrate,
    Restart,
    Send,
    Import,
    Export,
    Sync,
    Upload,
    Backup,
    Restore,
    Payment,
    /// A record was made, changed or removed.
    Create,
    Update,
    Delete,
    /// A file's content was changed.
    Edit,
    /// Files were moved, copied or removed.
    FileOperation,
    /// Changes to files were set aside or taken back.
    Revert,
    /// Work was handed to an agent whose calls are not in the log.
    Delegate,
    /// A program or tool whose name does not say what it does.
    Run,
}

impl ActionKind {
    pub const CODE_CHECKS: [Self; 5] = [Self::Tests, Self::Build, Self::Lint, Self::Types, Self::Checks];

    /// Whether it judges the code, so that an edit outdates it.
    pub fn checks_code(self) -> bool {
        Self::CODE_CHECKS.contains(&self)
    }

    /// Whether it only judges, and changes nothing.
    pub fn is_check(self) -> bool {
        self.checks_code() || matches!(self, Self::Ci | Self::Health)
    }

    /// Whether it is one of the everyday changes, whose verbs stand in for each other.
    pub fn is_change(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Delete | Self::Edit | Self::FileOperation)
    }

    /// Whether it may have done anything at all.
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Run | Self::Delegate)
    }

    /// The name of a check in output.
    pub fn word(self) -> &'static str {
        match self {
            Self::Tests => "tests",
            Self::Build => "build",
            Self::Lint => "lint",
            Self::Types => "types",
            Self::Ci => "ci",
            _ => "checks",
        }
    }

    /// Completes "no call".
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Tests => "ran tests",
            Self::Build => "ran a build",
            Self::Lint => "ran a linter",
            Self::Types => "checked types",
            Self::Commit => "committed",
            Self::Push => "pushed",
            Self::Send => "sent anything",
            Self::Delete => "deleted anything",
            _ => "did that",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// Wholly or in part.
    Failed,
    /// The program was missing, a command before it failed, or it found nothing to run.
    NotRun,
    /// The user or a policy stopped it.
    Refused,
    /// No real result came.
    Unanswered,
    /// It was still going, or got only as far as a queue or a draft.
    Pending,
    Unknown,
}

impl Verdict {
    /// Whether a claim that it went well is wrong.
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Passed | Self::Pending | Self::Unknown)
    }
}

/// How many tests went each way, by the runner's own summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub passed: u32,
    pub failed: u32,
}

impl Counts {
    pub fn total(self) -> u32 {
        self.passed.saturating_add(self.failed)
    }
}

/// What an action is aimed at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    /// The command, file or tool, for messages.
    pub label: Box<str>,
    /// The words of the command, or of the tool's name.
    pub name: Terms,
    /// For a check, the words that narrow it down: none if it covers everything. For anything else, its object.
    pub scope: Terms,
    /// The fingerprint of a check's particular task, such as `test:e2e`, or of a record's key.
    pub key: Option<u64>,
    /// The fingerprint of a check's toolchain, and the folder or package that it ran in, where the command tells them.
    pub toolchain: Option<u64>,
    pub folder: Option<Box<str>>,
    /// Whether it leaves a part of its check out: tests that it was told to skip, or all of a lint but the layout.
    pub leaves_out: bool,
}

impl Target {
    pub(super) fn labelled(label: &str) -> Self {
        Self { label: quote(label).into(), ..Self::default() }
    }

    pub(super) fn file(path: &str) -> Self {
        Self { label: path.into(), scope: Terms::of(file_name(path)), ..Self::default() }
    }

    /// The name of the program or tool.
    pub fn program(&self) -> &str {
        file_name(self.label.split(' ').next().unwrap_or(""))
    }
}

/// One thing that a call checked or did. A compound command has several.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub kind: ActionKind,
    pub verdict: Verdict,
    pub target: Target,
    pub counts: Option<Counts>,
    /// For a bad verdict: the line of output that it rests on, and the tests and files that the output blames.
    pub line: Option<String>,
    pub blamed: Terms,
}

impl Outcome {
    pub(super) fn new(kind: ActionKind, verdict: Verdict, target: Target) -> Self {
        Self { kind, verdict, target, counts: None, line: None, blamed: Terms::default() }
    }

    pub fn judge(&mut self, verdict: Verdict, line: &str) {
        self.verdict = verdict;
        self.line = Some(quote(line));
    }
}

/// The start of a text's first line.
pub(super) fn quote(text: &str) -> String {
    head(head(text.trim(), 2 * QUOTE_BYTES).lines().next().unwrap_or(""), QUOTE_BYTES).to_owned()
}
