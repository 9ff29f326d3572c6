//! `sightline trace`

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};

use super::EXIT_FOUND;
use super::inputs::OneLog;
use super::output::{BOLD, DIM, Output, PLAIN};
use crate::session::{self, Evidence, Exit, Fate, Marks, Screen, Session, ThreadId};
use crate::text::brief::{counted, ranges};

const MAX_LISTED: usize = 20;

/// Tell whether an exact text was stored, shown and sent, in which requests, and when it left the context
#[derive(Args)]
#[command(
    after_help = "Example:\n  sightline trace session.jsonl 'owner_id is required'\n\nExits 1 if the text is in no input."
)]
pub struct Trace {
    #[command(flatten)]
    log: OneLog,
    /// The text, matched exactly, but for colour codes and Unicode normal form
    #[arg(value_parser = NonEmptyStringValueParser::new(), allow_hyphen_values = true)]
    text: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Trace {
    pub fn run(self) -> Result<ExitCode> {
        let (session, thread) = self.log.load()?;
        let trace = session::trace(&session, &self.text, thread);
        session.store.verify()?;
        let mut out = Output::new();
        match self.json {
            true => out.json(&to_json(&session, &trace, thread.unwrap_or(ThreadId::MAIN)))?,
            false => print(&session, &trace, &mut out)?,
        }
        out.flush()?;
        Ok(if trace.hits.is_empty() { ExitCode::from(EXIT_FOUND) } else { ExitCode::SUCCESS })
    }
}

/// Requests are numbered in each thread, so `requests` has those of one, and `agents` those of every sub-agent.
fn to_json(session: &Session, trace: &session::Trace, thread: ThreadId) -> Value {
    let requests = trace.requests.iter().find(|(other, _)| *other == thread).map_or(&[][..], |(_, numbers)| numbers);
    let agents =
        trace.requests.iter().filter_map(|(thread, numbers)| Some((session[*thread].agent.clone()?, json!(numbers))));
    let departure = trace.departures.iter().find(|(other, _)| *other == thread).map(|(_, exit)| {
        json!({"request": exit.request, "reason": exit.why.word(), "item": exit.by.map(|id| id.to_string())})
    });
    json!({
        "stored": trace.stored,
        "screen": trace.screen.word(),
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
    format!("no longer in the context from {from}{agent} on: {}{cause}{doubt}", exit.why.word())
}

fn print(session: &Session, trace: &session::Trace, out: &mut Output) -> io::Result<()> {
    let shown = match trace.screen {
        Screen::Shown => "yes",
        Screen::Collapsed => "only when opened up",
        Screen::Transient => "briefly",
        Screen::Hidden => "no",
        Screen::Unknown => "unknown",
    };
    let in_thread = |(thread, numbers): &(ThreadId, Vec<u32>)| {
        let agent = session[*thread].agent.as_ref().map_or(String::new(), |agent| format!(" of {agent}"));
        format!("request{} {}{agent}", if numbers.len() == 1 { "" } else { "s" }, ranges(numbers))
    };
    let by = trace.evidence.unwrap_or_default().phrase();
    let sent = match trace.sent {
        Some(true) => format!("yes, in {} ({by})", trace.requests.iter().map(in_thread).collect::<Vec<_>>().join("; ")),
        Some(false) => format!("no ({by})"),
        None if trace.pending => format!("not yet: it {}", Fate::Pending.phrase()),
        None if trace.hits.is_empty() => "unknown: a harness can send text that it does not log".into(),
        None => "unknown".into(),
    };
    for (label, answer) in [("stored", if trace.stored { "yes" } else { "no" }), ("shown", shown), ("sent", &sent)] {
        out.put(BOLD, format_args!("{label:8}"))?.line(PLAIN, answer)?;
    }
    for &(thread, exit) in &trace.departures {
        out.put(BOLD, format_args!("{:8}", "left"))?.line(PLAIN, departure(session, thread, exit))?;
    }
    for hit in trace.hits.iter().take(MAX_LISTED) {
        let place = session.location(hit.item);
        let kind = session[hit.item].kind.word();
        out.line(DIM, format_args!("  {place}  {kind}: {}, {}", hit.screen.word(), hit.fate.phrase()))?;
    }
    match trace.hits.len().saturating_sub(MAX_LISTED) {
        0 => Ok(()),
        more => out.line(DIM, format_args!("  and {}", counted(more, "more item"))),
    }
}
