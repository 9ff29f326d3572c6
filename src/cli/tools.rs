//! `sightline tools`

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::{Value, json};

use super::EXIT_ERROR;
use super::batch::Batch;
use super::inputs::{Extras, OneLog, Window};
use super::output::{BOLD, DIM, Output, PLAIN};
use crate::analysis::Analysis;
use crate::analysis::loss::server::Outage;
use crate::analysis::tools::{self, Inventory, ToolUse};
use crate::session::{Delivery, Evidence, Session, ThreadId};
use crate::source::FileId;
use crate::text::brief::counted;
use crate::view::tools::{control, counts, is_idle, offer, unused};

/// List each tool: when it was offered, and how often it was called, failed or blocked
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sightline tools session.jsonl\n  sightline tools web.jsonl cli.jsonl    # also shows tools that only some were offered"
)]
pub struct Tools {
    /// Session logs, folders of them, sessions' ids, or - for stdin [default: every session on this machine]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    window: Window,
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
        if self.logs.is_empty() || self.window.since.is_some() || self.logs.iter().any(|log| log.is_dir()) {
            return self.run_on_many();
        }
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
                json_lines(&session, &name, &inventory).iter().try_for_each(|line| out.json(line))?;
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

    fn run_on_many(&self) -> Result<ExitCode> {
        if self.agent.is_some() || self.extras.is_given() {
            bail!("--agent, --wire, --app-log and --session go with logs that are named one by one");
        }
        let mut batch = Batch::of(&self.logs, self.window)?;
        let sessions = batch.sessions(|session| {
            let inventory = tools::inventory(session, &Analysis::of(session), ThreadId::MAIN);
            let name = session.store.name(FileId::default()).to_owned();
            let lines = if self.json { json_lines(session, &name, &inventory) } else { Vec::new() };
            // As text they take a tenth of the room.
            (lines.iter().map(serde_json::value::to_raw_value).collect::<Result<Vec<_>, _>>(), (name, inventory))
        })?;
        let (lines, inventories): (Vec<_>, Vec<_>) = sessions.into_iter().map(|(_, session)| session).unzip();
        let mut out = Output::new();
        if self.json {
            for lines in lines {
                lines?.iter().try_for_each(|line| out.json(line))?;
            }
            self.drift(&inventories, &mut out)?;
        } else {
            print_merged(&inventories, &mut out)?;
            batch.print_left_out(&mut out)?;
        }
        out.flush()?;
        Ok(if batch.has_failed() { ExitCode::from(EXIT_ERROR) } else { ExitCode::SUCCESS })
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

/// Each tool once, the most called first.
fn print_merged(inventories: &[(String, Inventory)], out: &mut Output) -> io::Result<()> {
    let mut tools: BTreeMap<&str, [usize; 5]> = BTreeMap::new();
    for tool in inventories.iter().flat_map(|(_, inventory)| &inventory.tools) {
        let [called, failed, blocked] = counts(tool);
        let figures = [usize::from(!tool.offered.is_empty()), usize::from(called > 0), called, failed, blocked];
        tools.entry(&tool.name).or_default().iter_mut().zip(figures).for_each(|(sum, more)| *sum += more);
    }
    let mut tools: Vec<_> = tools.into_iter().collect();
    tools.sort_by_key(|&(_, [offered, _, called, ..])| Reverse((called, offered)));
    let row = |(name, figures): (&str, [usize; 5])| {
        let [offered, used, called, failed, blocked] = figures.map(|count| count.to_string());
        [offered, used, called, failed, blocked, name.to_owned()]
    };
    if !tools.is_empty() {
        let rows: Vec<_> = tools.into_iter().map(row).collect();
        out.table(["LISTED IN", "USED IN", "CALLED", "FAILED", "BLOCKED", "TOOL"], &rows)?;
    }
    let complete = inventories.iter().filter(|(_, inventory)| inventory.complete).count();
    out.line(
        BOLD,
        format_args!("{}, of which {complete} list every tool on offer.", counted(inventories.len(), "session")),
    )
}

fn json_lines(session: &Session, file: &str, inventory: &Inventory) -> Vec<Value> {
    let tools = inventory.tools.iter().map(|tool| {
        json!({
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
            "control": tool.control.map(<&str>::from),
        })
    });
    let servers = inventory.servers.iter().map(|server| {
        let item = server.instructions;
        json!({
            "type": "server",
            "file": file,
            "server": server.name,
            "failure": server.outage.as_ref().map(Outage::phrase),
            "instructions_sent": item.map(|_| true).or(session.about.fully_captured.then_some(false)),
            "item": item.map(|id| id.to_string()),
            "line": item.and_then(|id| session[id].line()),
            "evidence": Evidence::word(item.and_then(|id| session.evidence(id))),
        })
    });
    tools.chain(servers).collect()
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
        let delivery = match server.instructions.map(|id| (id, session.delivery(id))) {
            Some((id, Delivery::Sent(request))) => {
                format!(
                    "reached the model in request {request}, as {} text ({})",
                    session[id].role.into_str(),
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
