//! `sightline trace`

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};

use super::batch::Batch;
use super::inputs::{Extras, Logs, Window};
use super::output::{BOLD, DIM, Output, PLAIN};
use super::{EXIT_ERROR, EXIT_FOUND};
use crate::analysis::sources::group_of;
use crate::session::{self, Delivery, Evidence, Exit, Marks, Screen, Session, ThreadId};
use crate::source::FileId;
use crate::text::brief::{counted, ranges};
use crate::view::sources;

const MAX_LISTED: usize = 20;

/// Tell whether an exact text was stored, shown and sent, in which requests, and when it left the context
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sightline trace session.jsonl 'owner_id is required'\n  \
    sightline trace ./logs 'Never push'\n  sightline trace --since 30d 'Never push'\n\n\
    Exits 1 if the text is in no input.",
    override_usage = "sightline trace [OPTIONS] [LOG] <TEXT>"
)]
pub struct Trace {
    /// A session log, a folder of them, a session's id, or - for stdin [default: every session on this machine]
    #[arg(value_name = "LOG")]
    first: PathBuf,
    /// The text, matched exactly, but for colour codes and Unicode normal form
    #[arg(value_parser = NonEmptyStringValueParser::new(), allow_hyphen_values = true)]
    text: Option<String>,
    #[command(flatten)]
    extras: Extras,
    /// Only this sub-agent: its id or a prefix of it, or "main"
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    #[command(flatten)]
    window: Window,
    /// Print one JSON object, or one for each session that holds the text
    #[arg(long)]
    json: bool,
}

impl Trace {
    pub fn run(self) -> Result<ExitCode> {
        let (paths, text) = match &self.text {
            Some(text) => (vec![self.first.clone()], text.clone()),
            None if self.first.exists() || self.first.as_os_str() == "-" => {
                bail!("give the text to look for after the log")
            }
            None => (Vec::new(), self.first.to_string_lossy().into_owned()),
        };
        let logs = Logs { paths, extras: self.extras.clone(), agent: self.agent.clone() };
        let Some(log) = logs.one(self.window)? else { return self.run_on_many(&logs.paths, &text) };
        let (session, thread) = log.load()?;
        let trace = session::trace(&session, &text, thread);
        session.store.verify()?;
        let mut out = Output::new();
        match self.json {
            true => out.json(&to_json(&session, &trace, thread.unwrap_or(ThreadId::MAIN)))?,
            false => print(&session, &trace, &mut out)?,
        }
        out.flush()?;
        Ok(if trace.hits.is_empty() { ExitCode::from(EXIT_FOUND) } else { ExitCode::SUCCESS })
    }

    fn run_on_many(&self, paths: &[PathBuf], text: &str) -> Result<ExitCode> {
        let mut batch = Batch::of(paths, self.window)?;
        let sessions = batch.sessions(|session| {
            let trace = session::trace(session, text, None);
            (!trace.hits.is_empty()).then(|| (trace.sent, session_json(session, &trace), session_row(session, &trace)))
        })?;
        let searched = sessions.len();
        let found: Vec<_> = sessions.into_iter().filter_map(|(_, found)| found).collect();
        let mut out = Output::new();
        if self.json {
            found.iter().try_for_each(|(_, line, _)| out.json(line))?;
        } else {
            if !found.is_empty() {
                let rows: Vec<_> = found.iter().map(|(.., row)| row.clone()).collect();
                out.table(["SENT", "SHOWN", "SOURCE", "FIRST AT"], &rows)?;
            }
            let sent = found.iter().filter(|(sent, ..)| *sent == Some(true)).count();
            let sessions = counted(searched, "session");
            out.line(BOLD, format_args!("In {} of {sessions}, and sent to the model in {sent}.", found.len()))?;
            out.line(DIM, "A harness can send text that it does not log.")?;
            batch.print_left_out(&mut out)?;
        }
        out.flush()?;
        Ok(match (found.is_empty(), batch.has_failed()) {
            (_, true) => ExitCode::from(EXIT_ERROR),
            (true, false) => ExitCode::from(EXIT_FOUND),
            (false, false) => ExitCode::SUCCESS,
        })
    }
}

fn session_json(session: &Session, trace: &session::Trace) -> Value {
    let mut line = to_json(session, trace, ThreadId::MAIN);
    line["file"] = session.store.name(FileId::default()).into();
    line["id"] = session.about.id.clone().into();
    line["harness"] = session.about.harness.into();
    line
}

/// It names the first item that took the text to the model, or else the first that holds it.
fn session_row(session: &Session, trace: &session::Trace) -> [String; 4] {
    let held: usize = trace.requests.iter().map(|(_, numbers)| numbers.len()).sum();
    let left = trace.departures.iter().find(|(thread, _)| *thread == ThreadId::MAIN);
    let sent = match trace.sent {
        Some(true) => {
            counted(held, "request")
                + &left.map(|(_, exit)| format!(", then {}", exit.why.into_str())).unwrap_or_default()
        }
        Some(false) => "no".into(),
        None if trace.pending => "not yet".into(),
        None => "unknown".into(),
    };
    let first = trace.hits.iter().find(|hit| hit.delivery.sent() == Some(true)).unwrap_or(&trace.hits[0]).item;
    [sent, shown(trace).into(), sources::label(session, group_of(session, first)), session.location(first)]
}

fn shown(trace: &session::Trace) -> &'static str {
    match trace.screen {
        Screen::Shown => "yes",
        Screen::Collapsed => "only when opened up",
        Screen::Transient => "briefly",
        Screen::Hidden => "no",
        Screen::Unknown => "unknown",
    }
}

/// Requests are numbered in each thread, so `requests` has those of one, and `agents` those of every sub-agent.
fn to_json(session: &Session, trace: &session::Trace, thread: ThreadId) -> Value {
    let requests = trace.requests.iter().find(|(other, _)| *other == thread).map_or(&[][..], |(_, numbers)| numbers);
    let agents =
        trace.requests.iter().filter_map(|(thread, numbers)| Some((session[*thread].agent.clone()?, json!(numbers))));
    let departure = trace.departures.iter().find(|(other, _)| *other == thread).map(|(_, exit)| {
        json!({"request": exit.request, "reason": exit.why.into_str(), "item": exit.by.map(|id| id.to_string())})
    });
    json!({
        "stored": trace.stored,
        "screen": trace.screen.into_str(),
        "sent": trace.sent,
        "pending": trace.pending,
        "evidence": Evidence::word(trace.evidence),
        "requests": requests,
        "left": departure,
        "agents": Value::Object(agents.collect()),
        "items": trace.hits.iter().map(|hit| hit.item.to_string()).collect::<Vec<_>>(),
    })
}

fn departure(session: &Session, thread: ThreadId, exit: Exit) -> String {
    let agent = session[thread].agent.as_ref().map_or(String::new(), |agent| format!(" of {agent}"));
    let from = match session[thread].request(exit.request) {
        Some(_) => format!("request {}", exit.request),
        None => "the next request".into(),
    };
    let cause = exit.by.map_or(String::new(), |by| format!(" ({})", session.location(by)));
    let is_sealed = exit.by.is_some_and(|by| session[by].is(Marks::UNWORDED));
    let doubt = if is_sealed { ". The summary cannot be read, and may repeat it" } else { "" };
    format!("no longer in the context from {from}{agent} on: {}{cause}{doubt}", exit.why.into_str())
}

fn print(session: &Session, trace: &session::Trace, out: &mut Output) -> io::Result<()> {
    let in_thread = |(thread, numbers): &(ThreadId, Vec<u32>)| {
        let agent = session[*thread].agent.as_ref().map_or(String::new(), |agent| format!(" of {agent}"));
        format!("request{} {}{agent}", if numbers.len() == 1 { "" } else { "s" }, ranges(numbers))
    };
    let by = trace.evidence.unwrap_or_default().phrase();
    let sent = match trace.sent {
        Some(true) => format!("yes, in {} ({by})", trace.requests.iter().map(in_thread).collect::<Vec<_>>().join("; ")),
        Some(false) => format!("no ({by})"),
        None if trace.pending => format!("not yet: it {}", Delivery::Pending.phrase()),
        None if trace.hits.is_empty() => "unknown: a harness can send text that it does not log".into(),
        None => "unknown".into(),
    };
    for (label, answer) in
        [("stored", if trace.stored { "yes" } else { "no" }), ("shown", shown(trace)), ("sent", &sent)]
    {
        out.put(BOLD, format_args!("{label:8}"))?.line(PLAIN, answer)?;
    }
    for &(thread, exit) in &trace.departures {
        out.put(BOLD, format_args!("{:8}", "left"))?.line(PLAIN, departure(session, thread, exit))?;
    }
    for hit in trace.hits.iter().take(MAX_LISTED) {
        let place = session.location(hit.item);
        let kind = session[hit.item].kind.into_str();
        out.line(DIM, format_args!("  {place}  {kind}: {}, {}", hit.screen.into_str(), hit.delivery.phrase()))?;
    }
    match trace.hits.len().saturating_sub(MAX_LISTED) {
        0 => Ok(()),
        more => out.line(DIM, format_args!("  and {}", counted(more, "more item"))),
    }
}
