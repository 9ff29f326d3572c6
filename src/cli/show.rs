//! `sightline show`

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::inputs::OneLog;
use super::output::{BOLD, DIM, HIDDEN, Output, PLAIN, UNSENT};
use crate::session::{Delivery, Evidence, ItemId, Kind, Marks, Part, Screen, Session, Status};
use crate::text::brief::excerpt;
use crate::view;

const PREVIEW_LINES: usize = 6;
const PREVIEW_WIDTH: usize = 200;

/// Print every item, with what the user saw of it and what the model got
#[derive(Args)]
#[command(after_help = "Examples:\n  sightline show session.jsonl\n  \
    sightline show session.jsonl --json | jq 'select(.screen == \"hidden\" and .sent)'")]
pub struct Show {
    #[command(flatten)]
    pub log: OneLog,
    /// Print whole texts, the base prompt and the harness's bookkeeping too
    #[arg(long)]
    pub full: bool,
    /// Print one JSON object for each item
    #[arg(long)]
    pub json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    id: String,
    file: &'a str,
    line: Option<u32>,
    agent: Option<&'a str>,
    kind: &'static str,
    name: Option<&'a str>,
    axis: &'static str,
    screen: &'static str,
    sent: Option<bool>,
    pending: bool,
    evidence: &'static str,
    request: Option<u32>,
    call_id: Option<String>,
    status: Option<&'static str>,
    inherited: bool,
    text: String,
    screen_text: Option<String>,
    model_text: Option<String>,
}

impl Show {
    pub fn run(self) -> Result<ExitCode> {
        let (session, thread) = self.log.load_for(!self.json)?;
        let mut out = Output::new();
        for id in session.ids().filter(|&id| thread.is_none_or(|thread| session[id].thread == thread)) {
            let item = &session[id];
            if self.json {
                out.json(&row(&session, id))?;
            } else if self.full || !(item.kind == Kind::System || (item.kind == Kind::Note && item.is(Marks::ROUTINE)))
            {
                heading(&session, id, &mut out)?;
                self.texts(&session, id, &mut out)?;
            }
        }
        if !self.json {
            out.caveats(&session)?;
        }
        out.flush()?;
        session.store.verify()?;
        Ok(ExitCode::SUCCESS)
    }

    fn texts(&self, session: &Session, id: ItemId, out: &mut Output) -> io::Result<()> {
        let saw = session.screen_text(id);
        let got = session.model_text(id);
        let mut sides = match (saw, got) {
            (Some(saw), Some(got)) if saw == got => vec![("both", saw)],
            (None, None) => vec![("stored", session.read(id, Part::Content))],
            (saw, got) => {
                [("screen", saw), ("model", got)].into_iter().filter_map(|(side, text)| Some((side, text?))).collect()
            }
        };
        sides.push(("details", session.read(id, Part::Details)));
        for (side, text) in sides {
            let label = format!("  {side:>7} | ");
            if self.full {
                out.block(&label, &text, usize::MAX)?;
            } else {
                let cut = |line: &str| {
                    if line.len() > PREVIEW_WIDTH { excerpt(line, PREVIEW_WIDTH) } else { line.to_owned() }
                };
                out.block(&label, &text.lines().map(cut).collect::<Vec<_>>().join("\n"), PREVIEW_LINES)?;
            }
        }
        out.line(PLAIN, "")
    }
}

fn row(session: &Session, id: ItemId) -> Row<'_> {
    let item = &session[id];
    let delivery = session.delivery(id);
    Row {
        id: id.to_string(),
        file: session.store.name(item.file),
        line: item.line(),
        agent: session[item.thread].agent.as_deref(),
        kind: item.kind.into_str(),
        name: Some(session.name(id)).filter(|name| !name.is_empty()),
        axis: item.axis.into_str(),
        screen: item.screen.into_str(),
        sent: delivery.sent(),
        pending: delivery == Delivery::Pending,
        evidence: Evidence::word(session.evidence(id)),
        request: item.request(),
        call_id: session.has(id, Part::CallId).then(|| session.read(id, Part::CallId)),
        status: (item.status != Status::None).then(|| item.status.into_str()),
        inherited: item.is(Marks::INHERITED),
        text: session.stored_text(id),
        screen_text: session.screen_text(id),
        model_text: session.model_text(id),
    }
}

/// Where the item stands, what it is, and whether it was shown and sent.
pub fn heading(session: &Session, id: ItemId, out: &mut Output) -> io::Result<()> {
    let item = &session[id];
    let delivery = session.delivery(id);
    let place = view::item::line(session, id);
    let agent = session[item.thread].agent.as_ref().map_or(String::new(), |agent| format!(" of {agent}"));
    out.put(DIM, format_args!("{place}{agent}  "))?.put(BOLD, item.kind.into_str())?;
    let status = if matches!(item.status, Status::None | Status::Ok) { "" } else { item.status.into_str() };
    for word in [session.name(id), status].into_iter().filter(|word| !word.is_empty()) {
        out.put(PLAIN, format_args!(" {word}"))?;
    }
    let style = match (item.screen, delivery) {
        (Screen::Hidden, Delivery::Sent(_) | Delivery::Pending) => HIDDEN,
        (screen, Delivery::Never) if screen.is_seen() => UNSENT,
        _ => DIM,
    };
    let screen = if item.screen == Screen::Unknown { item.screen.phrase() } else { item.screen.into_str() };
    let wire = if session.evidence(id) == Some(Evidence::Wire) { " (wire)" } else { "" };
    out.line(style, format_args!("  {}, {screen}, {}{wire}", item.axis.into_str(), delivery.phrase()))
}
