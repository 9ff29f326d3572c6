//! `sightline hook`: a Stop hook for Claude Code and Codex that hands a missed failure back to the model.
//!
//! Both take exit status 2 as an order to go on, so every trouble of ours must end in status 0 and no decision.

mod feedback;

use std::ffi::OsString;
use std::io::Read;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;
use serde_json::json;

use super::output::Output;
use super::print_error;
use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::rules::{Checker, Finding, Level, Levels};
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Request, Session, ThreadId};

const RULES: [&str; 3] = ["false-success", "dropped-failure", "flag-lost"];
const MAX_INPUT_BYTES: u64 = 16 << 20;
const TIMEOUT: Duration = Duration::from_secs(15);
/// A harness may start its hooks a moment before the turn's last lines reach the log.
const FLUSH_WAITS: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(300), Duration::from_millis(600)];

/// Run as a Stop hook: if the last turn hides a failure, tell the model once
#[derive(Args)]
#[command(after_help = "In ~/.claude/settings.json or ~/.codex/hooks.json:\n  \
    {\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"sightline hook\"}]}]}}\n\
    Codex runs it only once you have trusted it, which it asks at its next start.")]
pub struct Hook {
    /// Ignored, since a usage error would exit with the status that blocks.
    #[arg(hide = true, allow_hyphen_values = true, trailing_var_arg = true)]
    ignored: Vec<OsString>,
}

#[derive(Deserialize)]
struct Event {
    transcript_path: std::path::PathBuf,
    /// Whether this turn already goes on because of a Stop hook.
    #[serde(default)]
    stop_hook_active: bool,
    last_assistant_message: Option<String>,
}

impl Hook {
    pub fn run(self) -> ExitCode {
        let (sender, receiver) = mpsc::channel();
        // On a thread of its own, a panic or a hang only means that no answer comes.
        if let Err(error) = std::thread::Builder::new().spawn(move || sender.send(reason())) {
            print_error(format_args!("hook: {error}"));
        }
        match receiver.recv_timeout(TIMEOUT) {
            Ok(Ok(Some(reason))) => {
                let mut out = Output::new();
                if let Err(error) = out.json(&json!({"decision": "block", "reason": reason})).and_then(|()| out.flush())
                {
                    print_error(format_args!("hook: cannot write the verdict: {error}"));
                }
            }
            Ok(Ok(None)) => {}
            Ok(Err(error)) => print_error(format_args!("hook: {error:#}")),
            Err(_) => print_error("hook: no verdict in time"),
        }
        ExitCode::SUCCESS
    }
}

fn reason() -> Result<Option<String>> {
    let event: Event =
        serde_json::from_reader(std::io::stdin().lock().take(MAX_INPUT_BYTES)).context("stdin holds no Stop event")?;
    if event.stop_hook_active {
        return Ok(None);
    }
    anyhow::ensure!(event.transcript_path.is_file(), "{}: no such file", event.transcript_path.display());
    let session = finished_turn(&event)?;
    let mut checker = Checker::new(Levels { least: Level::Error, ..super::preferences::levels()? });
    checker.update(&session);
    session.store.verify()?;
    let start = turn_start(&session);
    let is_due = |finding: &&Finding| {
        let subject = finding.subject();
        RULES.contains(&finding.rule.name) && session[subject].thread == ThreadId::MAIN && Some(subject) > start
    };
    Ok(feedback::about(&session, checker.findings().iter().map(AsRef::as_ref).filter(is_due)))
}

/// The last prompt, or our own feedback after it: a background task can start a turn that has no prompt.
fn turn_start(session: &Session) -> Option<ItemId> {
    session[ThreadId::MAIN].items().iter().copied().rfind(|&id| match session[id].kind {
        Kind::Prompt => true,
        Kind::Injection => session.read_start(id, Part::Content, 2_000).contains(feedback::OPENING),
        _ => false,
    })
}

/// The session with the turn's last reply, which is taken from the event if the log does not get it in time.
fn finished_turn(event: &Event) -> Result<Session> {
    let inputs = Inputs::log(Target::file(&event.transcript_path));
    let mut session = engine::load(&inputs)?;
    let Some(reply) = event.last_assistant_message.as_deref().filter(|reply| !reply.trim().is_empty()) else {
        return Ok(session);
    };
    for wait in FLUSH_WAITS {
        if ends_with(&session, reply) {
            return Ok(session);
        }
        std::thread::sleep(wait);
        session = engine::load(&inputs)?;
    }
    if !ends_with(&session, reply) {
        let last = session[ThreadId::MAIN].requests().last().copied().unwrap_or_default();
        let mut out = Builder::new(&mut session, ThreadId::MAIN);
        let request = out.request(Request { carries_flag: last.carries_flag, model: last.model, ..Request::default() });
        out.push(Draft::new(Kind::Reply, reply.to_owned()).answers(request).mark(Marks::CAPTURED));
    }
    Ok(session)
}

fn ends_with(session: &Session, reply: &str) -> bool {
    let is_talk = |kind| matches!(kind, Kind::Reply | Kind::Prompt | Kind::ToolCall | Kind::ToolResult);
    let last = session[ThreadId::MAIN].items().iter().rev().find(|&&id| is_talk(session[id].kind));
    last.is_some_and(|&id| session[id].kind == Kind::Reply && reply.contains(session.read(id, Part::Content).trim()))
}
