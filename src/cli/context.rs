//! `sightline context`

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::inputs::OneLog;
use super::output::{BOLD, DIM, HIDDEN, Output, PLAIN};
use crate::session::{Evidence, ItemId, Kind, Marks, Part, Request, Screen, Session, ThreadId};
use crate::text::brief::counted;

/// Print what the model got in one request
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sightline context session.jsonl\n  sightline context session.jsonl --request 3 --json"
)]
pub struct Context {
    #[command(flatten)]
    log: OneLog,
    /// The request's number, from 1 [default: the last]
    #[arg(long, value_name = "N")]
    request: Option<u32>,
    /// Print one JSON object for each part of the request
    #[arg(long)]
    json: bool,
}

impl Context {
    pub fn run(self) -> Result<ExitCode> {
        let (session, thread) = self.log.load_for(!self.json)?;
        let thread = thread.unwrap_or(ThreadId::MAIN);
        let last = session[thread].last_request();
        let (number, request) = find_request(&session, thread, self.request)?;
        let mut out = Output::new();
        let evidence = Evidence::word(Some(request.evidence));
        if !self.json {
            out.put(BOLD, format_args!("Request {number} of {last}"))?.line(PLAIN, describe(&session, request))?;
        }
        for id in session.context(thread, number) {
            let item = &session[id];
            let text = session.named(id, Part::Model).read(&session.store);
            let flag = flag(&session, id, request);
            if self.json {
                let role = item.role.into_str();
                let item = id.to_string();
                out.json(&json!({"role": role, "text": text, "item": item, "evidence": evidence, "error_flag": flag}))?;
                continue;
            }
            out.line(PLAIN, "")?;
            out.put(BOLD, item.role.into_str())?.put(DIM, format_args!("  {}", session.location(id)))?;
            out.put(PLAIN, if flag == Some(true) { "  with an error flag" } else { "" })?;
            out.line(
                HIDDEN,
                if item.screen == Screen::Hidden && item.kind != Kind::System { "  not shown" } else { "" },
            )?;
            out.block("  ", &text, usize::MAX)?;
        }
        if !self.json {
            out.line(PLAIN, "")?;
            out.caveats(&session)?;
        }
        out.flush()?;
        session.store.verify()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The request with this number, or else the last, and its number.
pub fn find_request(session: &Session, thread: ThreadId, wanted: Option<u32>) -> Result<(u32, &Request)> {
    let last = session[thread].last_request();
    let number = wanted.unwrap_or(last);
    let Some(request) = session[thread].request(number) else {
        let wanted = wanted.map_or("to show".into(), |number| number.to_string());
        let file = session.store.name(Default::default());
        bail!("{file}: there is no request {wanted}; it has {}", counted(last as usize, "request"));
    };
    Ok((number, request))
}

/// Whether the part has an error flag in this request.
fn flag(session: &Session, id: ItemId, request: &Request) -> Option<bool> {
    let item = &session[id];
    let original = session.original_of(id).map_or(item, |original| &session[original]);
    if item.is(Marks::ERROR_FLAG) || original.is(Marks::ERROR_FLAG) { request.carries_flag } else { Some(false) }
}

fn describe(session: &Session, request: &Request) -> String {
    let tokens = if request.usage.input > 0 { format!("{} input tokens", request.usage.input) } else { String::new() };
    let facts = [&session[request.model], &session[request.api], &tokens, request.evidence.phrase()];
    facts.iter().filter(|fact| !fact.is_empty()).flat_map(|fact| [", ", fact]).collect()
}
