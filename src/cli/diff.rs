//! `sightline diff`

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use super::compare::{self, Format};
use super::context::find_request;
use super::inputs::{Extras, OneLog};
use super::output::{BOLD, DIM, HIDDEN, Output, PLAIN};
use super::{EXIT_ERROR, EXIT_FOUND, print_error};
use crate::analysis::Analysis;
use crate::analysis::diff::{Change, Diff as Difference};
use crate::analysis::setup::Comparison;
use crate::session::{ItemId, Session, Share, ThreadId};
use crate::text::brief::{counted, thousands};
use crate::text::diff::{Span, marked_lines};
use crate::view::diff as words;
use crate::view::setup::Detail;

/// After this long, what is left of a word diff is marked more coarsely.
const WORD_DIFF_TIMEOUT: Duration = Duration::from_secs(1);
const ADDED: Style = AnsiColor::Green.on_default();
const REMOVED: Style = AnsiColor::Red.on_default();
/// How much is printed without `--full`: of a part's text, of a word diff, and of a list.
const TEXT_LINES: usize = 6;
const DIFF_LINES: usize = 40;
const LIST_LINES: usize = 10;

/// Compare two requests of a session, or how two sessions were set up
#[derive(Args)]
#[command(after_help = "Exits with 0 if the two are the same, 1 if they differ, and 2 on an error.\n\n\
    Examples:\n  sightline diff session.jsonl --request 12\n  \
    sightline diff session.jsonl --request 40 --against 1 --json\n  \
    sightline diff a.jsonl b.jsonl\n  \
    sightline diff a.jsonl b.jsonl --tool ask_user")]
pub struct Diff {
    #[command(flatten)]
    log: OneLog,
    /// A second session (B), whose set-up is compared with that of the first (A)
    #[arg(value_name = "B", conflicts_with_all = ["request", "against"])]
    other: Option<PathBuf>,
    /// With two sessions: how each offered, mentioned and called this tool
    #[arg(long, value_name = "NAME", requires = "other", conflicts_with_all = ["request", "against"])]
    tool: Option<String>,
    /// As --wire, for B
    #[arg(long, value_name = "FILE", requires = "other", conflicts_with_all = ["request", "against"])]
    wire_b: Option<PathBuf>,
    /// As --session, for B
    #[arg(long, value_name = "ID", requires = "other", conflicts_with_all = ["request", "against"])]
    session_b: Option<String>,
    /// As --agent, for B
    #[arg(long, value_name = "ID", requires = "other", conflicts_with_all = ["request", "against"])]
    agent_b: Option<String>,
    /// The request's number, from 1 [default: the last]
    #[arg(long, value_name = "N")]
    request: Option<u32>,
    /// The request to compare it with [default: the one before]
    #[arg(long, value_name = "M")]
    against: Option<u32>,
    /// Print every part that differs or mentions the tool, and all of its text
    #[arg(long)]
    full: bool,
    /// Print one JSON object for each part that differs
    #[arg(long)]
    json: bool,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        match &self.other {
            Some(other) => self.compare_sessions(other),
            None => self.compare_requests(),
        }
    }

    fn compare_sessions(&self, other: &Path) -> Result<ExitCode> {
        if other == Path::new("-") && self.log.log == other {
            bail!("only one of the two logs can come from stdin");
        }
        let extras = Extras::of_session(self.session_b.clone()).with_wire(self.wire_b.clone());
        let other = OneLog { log: other.to_owned(), extras, agent: self.agent_b.clone() };
        let loaded = [self.log.load()?, other.load()?];
        let threads = loaded.each_ref().map(|(session, thread)| (session, thread.unwrap_or(ThreadId::MAIN)));
        let format = match (self.json, self.full) {
            (true, _) => Format::Json,
            (false, true) => Format::Text(Detail::Full),
            (false, false) => Format::Text(Detail::Brief),
        };
        let mut out = Output::ignoring_broken_pipe();
        let differs = compare::print(&Comparison::new(threads), self.tool.as_deref(), format, &mut out)?;
        out.flush()?;
        exit_code(&threads.map(|(session, _)| session), differs)
    }

    fn compare_requests(&self) -> Result<ExitCode> {
        let (session, thread) = self.log.load_for(!self.json)?;
        let thread = thread.unwrap_or(ThreadId::MAIN);
        let (to, _) = find_request(&session, thread, self.request)?;
        let from = match self.against {
            Some(number) => find_request(&session, thread, Some(number))?.0,
            None => to - 1,
        };
        let analysis = Analysis::of(&session);
        let diff = Difference::of(&session, &analysis, thread, from, to);
        let mut out = Output::ignoring_broken_pipe();
        if self.json {
            print_json(&session, &diff, &mut out)?;
        } else {
            self.print(&session, &analysis, &diff, &mut out)?;
        }
        out.flush()?;
        exit_code(&[&session], !diff.changes.is_empty())
    }

    fn limit(&self, lines: usize) -> usize {
        if self.full { usize::MAX } else { lines }
    }

    fn print(&self, session: &Session, analysis: &Analysis, diff: &Difference, out: &mut Output) -> io::Result<()> {
        out.line(BOLD, words::headline(session, diff))?;
        if let Some(line) = words::cache_line(session, diff) {
            out.paragraph(PLAIN, 0, &line)?;
        }
        for list in words::gone(session, analysis, diff) {
            out.line(PLAIN, "")?;
            out.line(BOLD, format_args!("Gone with the compaction: {}", list.heading))?;
            for (id, text) in list.lines.iter().take(self.limit(LIST_LINES)) {
                out.put(DIM, format_args!("  {}  ", place(session, *id)))?.line(PLAIN, text)?;
            }
            print_rest(list.lines.len().saturating_sub(self.limit(LIST_LINES)), "more", out)?;
        }
        for run in words::runs(session, diff) {
            match words::folded(session, diff, run).filter(|_| !self.full) {
                Some(line) => {
                    out.line(PLAIN, "")?;
                    out.line(style(run[0]).bold(), format_args!("{} {line}", words::sign(run[0])))?;
                }
                None => run.iter().try_for_each(|&change| self.print_change(session, diff, change, out))?,
            }
        }
        out.line(PLAIN, "")?;
        out.caveats(session)
    }

    fn print_change(&self, session: &Session, diff: &Difference, change: Change, out: &mut Output) -> io::Result<()> {
        let id = change.item();
        let size = thousands(words::tokens(session, change));
        out.line(PLAIN, "")?;
        out.put(style(change).bold(), format_args!("{} {}", words::sign(change), words::part_name(session, id)))?;
        out.put(DIM, format_args!("  {}  ~{size} tokens", place(session, id)))?;
        if let Some(reason) = words::reason(session, diff, change) {
            out.put(PLAIN, format_args!("  {reason}"))?;
        }
        out.line(HIDDEN, if session[id].share() == Share::Hidden { "  not shown" } else { "" })?;
        match change {
            Change::Added(_) | Change::Removed(_) => out.block("  ", &words::text(session, id), self.limit(TEXT_LINES)),
            Change::Changed { before, after } => {
                self.print_words(&words::text(session, before), &words::text(session, after), out)
            }
            Change::Moved(_) => Ok(()),
        }
    }

    /// In the marks of `git diff --word-diff`, so that it reads without colour too.
    fn print_words(&self, before: &str, after: &str, out: &mut Output) -> io::Result<()> {
        let lines = marked_lines(before, after, WORD_DIFF_TIMEOUT);
        for line in lines.iter().take(self.limit(DIFF_LINES)) {
            out.put(PLAIN, "  ")?;
            for span in line {
                match span {
                    Span::Same(text) => out.put(PLAIN, text)?,
                    Span::Removed(text) => out.put(REMOVED, format_args!("[-{text}-]"))?,
                    Span::Added(text) => out.put(ADDED, format_args!("{{+{text}+}}"))?,
                    Span::Skipped(count) => out.put(DIM, format_args!("… {} the same", counted(*count, "line")))?,
                };
            }
            out.line(PLAIN, "")?;
        }
        print_rest(lines.len().saturating_sub(self.limit(DIFF_LINES)), "more lines", out)
    }
}

/// That of diff(1). Whatever could not be read is said, and is an error.
fn exit_code(sessions: &[&Session], differs: bool) -> Result<ExitCode> {
    sessions.iter().try_for_each(|session| session.store.verify())?;
    let unread: Vec<_> = sessions.iter().flat_map(|session| session.store.unread()).collect();
    unread.iter().for_each(print_error);
    Ok(match (unread.is_empty(), differs) {
        (false, _) => ExitCode::from(EXIT_ERROR),
        (true, true) => ExitCode::from(EXIT_FOUND),
        (true, false) => ExitCode::SUCCESS,
    })
}

fn print_rest(count: usize, what: &str, out: &mut Output) -> io::Result<()> {
    if count == 0 { Ok(()) } else { out.line(DIM, format_args!("  … {count} {what}")) }
}

fn style(change: Change) -> Style {
    match change {
        Change::Added(_) => ADDED,
        Change::Removed(_) => REMOVED,
        Change::Changed { .. } | Change::Moved(_) => PLAIN,
    }
}

fn place(session: &Session, id: ItemId) -> String {
    session.place(id, ItemId::at(0))
}

fn print_json(session: &Session, diff: &Difference, out: &mut Output) -> io::Result<()> {
    let gone = words::gone_kinds(diff);
    let breaking = diff.breaking_change();
    diff.changes.iter().try_for_each(|&change| {
        let id = change.item();
        let source = session.source(id);
        out.json(&json!({
            "change": words::word(change),
            "role": session[id].role.into_str(),
            "kind": session[id].kind.into_str(),
            "source": &session[source.name],
            "origin": source.origin.into_str(),
            "text": change.after().map(|id| words::text(session, id)),
            "before": change.before().map(|id| words::text(session, id)),
            "tokens": words::tokens(session, change),
            "reason": words::reason(session, diff, change),
            "item": id.to_string(),
            "file": session.store.name(session[id].file),
            "line": session[id].line(),
            "breaks_cache": breaking == Some(change),
            "gone": gone.get(&id),
        }))
    })
}
