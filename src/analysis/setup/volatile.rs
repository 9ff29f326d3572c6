//! What differs between any two sessions, and so is no difference in their set-up: folders, dates, ids, git's state.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;

use crate::session::Session;

/// For a pattern that is written in this folder.
pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap_or_else(|error| unreachable!("a built-in pattern is wrong: {error}"))
}

static HOME: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?:/home|/Users|[A-Za-z]:[\\/]Users)[\\/][^\\/\s<>"'`]+|/root(?-u:\b)"#));

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?xi-u) \d{4}[-/]\d\d[-/]\d\d (?:[T\ ]\d\d[:-]\d\d(?:[:-]\d\d(?:\.\d+)?)?(?:Z|\ ?[+-]\d\d:?\d\d)?)?
          | \b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ +)? (?:\d\d?\ )?
              (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\ +(?:\d\d?,?\ )?(?:\d\d:\d\d:\d\d\ [a-z]+\ )?\d{4}\b
          | \b\d\d?/\d\d?/\d{4}\b
          | \b\d\d?:\d\d:\d\d(?:\ ?[ap]m)?\b
          | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
          | \b(?:toolu|call|ses|msg|req|resp)_[a-z0-9]{8,}
          | \b1\d{9}(?:\d{3})?\b
          | /(?:tmp|var/folders)/[\w./-]+"#,
    )
});

/// A time by itself may be a rule's, but not one that follows a date or a label.
static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i-u)(?:#,?(?: at)?|\btime(?::| is)) \d\d?:\d\d(?: ?[ap]m)?\b"));

static HASH: LazyLock<Regex> = LazyLock::new(|| compile(r"(?-u)\b[0-9a-f]{7,64}\b"));

/// A whole line that says when or where the session ran.
static CIRCUMSTANCE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?xi) ^[\s*<\#-]* (?: today's\ date | current[\ _]?date(?:time)?\b\ ?(?:[:>]|and\ time|$)
              | (?:primary\ |current\ )?working\ directory: | cwd> | x-anthropic-billing-header
              | git\ (?:repository(?:\ root)?|branch|status|user): | is\ (?:a\ git\ repository|directory\ a\ git\ repo):
              | (?:current|main)\ branch(?:\ \(.*\))?: | directory\ contents | showing\ up\ to\ \d+\ items | [│\s]*[├└]─ )",
    )
});

/// A heading in a snapshot of the repository.
static SNAPSHOT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)^(?:#+ )?(?:git ?status\b|this is the git status|status:$|recent commits:?$|<git_status>)")
});

/// What git prints under such a heading: a changed file, or a commit.
static GIT_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"^(?:[MADRCUT?!]{1,2} +(?:\S+|".*"|.* -> .*|.*\.\w+)$|[0-9a-f]{7,40} |\(clean\)|\.\.\. \(truncated)"#)
});

/// A line that takes part in a comparison.
pub struct Line<'a> {
    pub text: &'a str,
    /// Equal for lines that differ only in what is volatile.
    pub key: String,
}

/// Who wrote a text, which decides what is volatile in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// A date or an id in it was put there on purpose.
    Person,
    Program,
}

pub struct Mask {
    /// Of both sessions, since a text that both hold may name the folder of one. The longest first.
    folders: Vec<String>,
}

impl Mask {
    pub fn of(sessions: [&Session; 2]) -> Self {
        let folders = sessions.iter().filter_map(|session| folder(session));
        // Claude Code names a project's own storage after its folder.
        let spellings = |folder: &str| [folder.to_owned(), folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-")];
        let mut folders: Vec<String> = folders.flat_map(spellings).collect();
        folders.sort_by_key(|folder| Reverse(folder.len()));
        Self { folders }
    }

    pub fn lines<'a>(&self, text: &'a str, author: Author) -> Vec<Line<'a>> {
        let mut lines = Vec::new();
        let mut is_in_snapshot = false;
        for text in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if author == Author::Program {
                is_in_snapshot = SNAPSHOT.is_match(text) || (is_in_snapshot && GIT_OUTPUT.is_match(text));
                if is_in_snapshot || CIRCUMSTANCE.is_match(text) {
                    continue;
                }
            }
            lines.push(Line { text, key: self.key(text, author) });
        }
        lines
    }

    pub fn key(&self, line: &str, author: Author) -> String {
        let line = self.folders.iter().fold(line.to_owned(), |line, folder| without_folder(&line, folder));
        // A session can run in the home folder, so that the two cannot be told apart.
        let line = HOME.replace_all(&line, "~");
        if author == Author::Person {
            return line.into_owned();
        }
        let unless_plain = |found: &regex::Captures| {
            let is_hash = found[0].contains(char::is_numeric) && found[0].contains(char::is_alphabetic);
            if is_hash { "#".to_owned() } else { found[0].to_owned() }
        };
        let line = STAMP.replace_all(&line, "#");
        HASH.replace_all(&CLOCK.replace_all(&line, "#"), unless_plain).into_owned()
    }
}

fn folder(session: &Session) -> Option<&str> {
    session.about.cwd.as_deref().map(|cwd| cwd.trim_end_matches(['/', '\\'])).filter(|cwd| !cwd.is_empty())
}

fn without_folder(line: &str, folder: &str) -> String {
    let mut pieces = line.split(folder);
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_longer_name = piece.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c));
        out.extend([if is_longer_name { folder } else { "~" }, piece]);
    }
    out
}

/// A path from the session's folder on, or else from the home folder.
pub fn relative(session: &Session, path: &str) -> String {
    let inside = folder(session).and_then(|folder| path.strip_prefix(folder)?.strip_prefix(['/', '\\']));
    inside.map_or_else(|| HOME.replace(path, "~").into_owned(), str::to_owned).replace('\\', "/")
}
