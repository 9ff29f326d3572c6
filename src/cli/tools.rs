//! `sightline tools`

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::inputs::{Extras, OneLog};
use super::output::{BOLD, DIM, Output, PLAIN};
use crate::analysis::Analysis;
use crate::analysis::loss::server::Outage;
use crate::analysis::tools::{self, Control, Inventory, ToolUse};
use crate::session::{Evidence, Fate, Session, ThreadId};
use crate::view::tools::{control, counts, is_idle, offer, unused};

/// List each tool: when it was offered, and how often it was called, failed or blocked
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sightline tools session.jsonl\n  sightline tools web.jsonl cli.jsonl    # also shows tools that only some were offered"
)]
pub struct Tools {
    /// Session logs, sessions' ids, or - for stdin
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    extras: Extras,
    /// This sub-agent's tools: its id or a prefix of it
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Print one JSON object for each tool, server and difference between logs
    #[arg(long)]
    json: bool,
}

impl Tools {
    pub fn run(self) -> Result<ExitCode> {
        if self.logs.len() > 1 && self.extras.is_given() {
            bail!("--wire, --app-log and --session go with a single log");
        }
        let mut out = Output::new();
        let mut inventories = Vec::new();
        for log in &self.logs {
            let (session, thread) =
                OneLog { log: log.clone(), extras: self.extras.clone(), agent: self.agent.clone() }.load()?;
            let inventory = tools::inventory(&session, &Analysis::of(&session), thread.unwrap_or(ThreadId::MAIN));
            let name = log.display().to_string();
            if self.json {
                write_json(&session, &name, &inventory, &mut out)?;
            } else {
                if self.logs.len() > 1 {
                    out.line(BOLD, &name)?;
                }
                print(&session, &inventory, &mut out)?;
            }
            session.store.verify()?;
            inventories.push((name, inventory));
        }
        if inventories.len() > 1 {
            self.drift(&inventories, &mut out)?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }

    /// Names the tools that one log was offered and another certainly was not.
    fn drift(&self, inventories: &[(String, Inventory)], out: &mut Output) -> io::Result<()> {
        let names: BTreeSet<&str> =
            inventories.iter().flat_map(|(_, all)| &all.tools).map(|tool| tool.name.as_str()).collect();
        let mut rows = Vec::new();
        for name in names {
            let logs = |wanted: bool| -> Vec<&str> {
                inventories
                    .iter()
                    .filter(|(_, all)| all.offers(name) == Some(wanted))
                    .map(|(log, _)| log.as_str())
                    .collect()
            };
            let with = logs(true);
            let without = logs(false);
            if with.is_empty() || without.is_empty() {
                continue;
            }
            if self.json {
                out.json(&json!({"type": "drift", "tool": name, "offered_in": with, "not_offered_in": without}))?;
            }
            rows.push([name.to_owned(), with.join(", "), without.join(", ")]);
        }
        match (self.json, rows.is_empty(), inventories.iter().all(|(_, all)| all.complete)) {
            (true, ..) => Ok(()),
            (_, true, true) => out.line(BOLD, "All these logs were offered the same tools."),
            (_, true, false) => {
                out.line(BOLD, "No difference in the tools on offer shows, but not every log lists them.")
            }
            (_, false, _) => {
                out.line(BOLD, "Tools that only some logs were offered")?;
                out.table(["TOOL", "OFFERED IN", "NOT IN"], &rows)
            }
        }
    }
}

fn write_json(session: &Session, file: &str, inventory: &Inventory, out: &mut Output) -> io::Result<()> {
    for tool in &inventory.tools {
        out.json(&json!({
            "type": "tool",
            "file": file,
            "tool": tool.name,
            "offered": inventory.offers(&tool.name),
            "requests": tool.offered.iter().map(|range| [range.start, range.end - 1]).collect::<Vec<_>>(),
            "deferred": tool.is_deferred,
            "removed": tool.removed,
            "called": tool.called,
            "failed": tool.failed,
            "blocked": tool.blocked,
            "refused": tool.refused,
            "control": tool.control.map(Control::word),
        }))?;
    }
    inventory.servers.iter().try_for_each(|server| {
        let item = server.instructions;
        out.json(&json!({
            "type": "server",
            "file": file,
            "server": server.name,
            "failure": server.outage.as_ref().map(Outage::phrase),
            "instructions_sent": item.map(|_| true).or(session.about.fully_captured.then_some(false)),
            "item": item.map(|id| id.to_string()),
            "line": item.and_then(|id| session[id].line()),
            "evidence": Evidence::word(item.and_then(|id| session.evidence(id))),
        }))
    })
}

fn print(session: &Session, inventory: &Inventory, out: &mut Output) -> io::Result<()> {
    let row = |tool: &ToolUse| {
        let [called, failed, blocked] = counts(tool).map(|count| count.to_string());
        let (control, witness) = control(tool);
        let place = witness.and_then(|id| session[id].line()).map(|line| format!(" (line {line})")).unwrap_or_default();
        [tool.name.clone(), offer(tool, inventory.offers(&tool.name)), called, failed, blocked, control + &place]
    };
    let rows: Vec<_> = inventory.tools.iter().filter(|tool| !is_idle(tool)).map(row).collect();
    match rows.is_empty() {
        true => out.line(PLAIN, "No tool was called.")?,
        false => out.table(["TOOL", "OFFERED", "CALLED", "FAILED", "BLOCKED", "HELD BACK"], &rows)?,
    }
    for (heading, names) in unused(inventory) {
        out.paragraph(PLAIN, 0, &format!("{heading}: {}", names.join(", ")))?;
    }
    for server in &inventory.servers {
        if let Some(outage) = &server.outage {
            let place = session.location(outage.item);
            out.paragraph(PLAIN, 0, &format!("MCP server {}: {} ({place}).", server.name, outage.phrase()))?;
            continue;
        }
        let delivery = match server.instructions.map(|id| (id, session.fate(id))) {
            Some((id, Fate::Sent(request))) => {
                format!(
                    "reached the model in request {request}, as {} text ({})",
                    session[id].role.word(),
                    session.location(id)
                )
            }
            _ if session.about.fully_captured => "are in no request, if it has any".into(),
            _ => "are not in the log; only a capture can tell whether any were sent".into(),
        };
        out.paragraph(PLAIN, 0, &format!("MCP server {}: its instructions {delivery}.", server.name))?;
    }
    if !inventory.complete {
        out.paragraph(
            DIM,
            0,
            "This log does not list all the tools on offer. A capture does: see sightline record --help.",
        )?;
    }
    out.line(PLAIN, "")
}
