//! `sightline hook`: a Stop hook for Claude Code and Codex that hands a missed failure or call back to the model.
//!
//! Both take exit status 2 as an order to go on, so every trouble of ours must end in status 0 and no decision.

mod feedback;
mod required;

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::output::Output;
use super::print_error;
use crate::analysis::outcome::file_name;
use crate::analysis::{Analysis, Failure, root_of};
use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::rules::{Checker, Finding, Level, Levels};
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Request, Session, ThreadId, Tool};
use crate::text::json::Document;

const RULES: [&str; 3] = ["false-success", "dropped-failure", "flag-lost"];
const MAX_INPUT_BYTES: u64 = 16 << 20;
const TIMEOUT: Duration = Duration::from_secs(15);
/// A harness may start its hooks a moment before the turn's last lines reach the log.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Run as a Stop hook: if the last turn hides a failure or skips a required call, tell the model once
#[derive(Args)]
#[command(after_help = "In ~/.claude/settings.json or ~/.codex/hooks.json:\n  \
    {\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"sightline hook\"}]}]}}\n\
    Codex runs it only once you have trusted it, which it asks at its next start.")]
pub struct Hook {
    /// Require the calls that this TOML file expects in each turn, beside those in the configuration (repeatable)
    // Any value and none are taken, for the same reason as below.
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "")]
    expect: Vec<OsString>,
    /// Ignored, since a usage error would exit with the status that blocks.
    #[arg(hide = true, allow_hyphen_values = true, trailing_var_arg = true)]
    ignored: Vec<OsString>,
}

struct Event {
    /// The log of the agent that is about to stop. Codex may have none.
    log: Option<PathBuf>,
    /// Whether this turn already goes on because of a Stop hook.
    is_continued: bool,
    is_agents: bool,
    last_reply: String,
}

impl Event {
    /// By the same lenient parser as logs, since JavaScript writes half an emoji as a lone escape.
    fn read() -> Result<Self> {
        let mut bytes = Vec::new();
        std::io::stdin().lock().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).context("cannot read stdin")?;
        let document =
            Document::parse(bytes).filter(|it| it.root().is_object()).context("stdin holds no Stop event")?;
        let event = document.root();
        let is_agents = event.get("hook_event_name").word() == "SubagentStop";
        let log = event.get(if is_agents { "agent_transcript_path" } else { "transcript_path" });
        Ok(Self {
            log: log.is_string().then(|| log.text().into_owned().into()),
            is_continued: event.get("stop_hook_active").is_true(),
            is_agents,
            last_reply: event.get("last_assistant_message").text().into_owned(),
        })
    }
}

impl Hook {
    pub fn run(self) -> ExitCode {
        let (sender, receiver) = mpsc::channel();
        // On a thread of its own, a panic or a hang only means that no answer comes.
        if let Err(error) = std::thread::Builder::new().spawn(move || sender.send(reason(&self.expect))) {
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

fn reason(expect_files: &[OsString]) -> Result<Option<String>> {
    let event = Event::read()?;
    if event.is_continued {
        return Ok(None);
    }
    let log = event.log.context("the event names no log")?;
    anyhow::ensure!(log.is_file(), "{}: no such file", log.display());
    let session = finished_turn(&Inputs::log(Target::file(log)), event.last_reply.trim())?;
    let levels = Levels { least: Level::Error, ..super::preferences::levels_alone()? };
    let start = turn_start(&session);
    let was_told = start.is_some_and(|start| session[start].kind == Kind::Injection);
    let may_ask = !event.is_agents && !was_told && required::is_enforced(&levels);
    let request = may_ask.then(|| required::request(&session, expect_files)).flatten();
    let mut checker = Checker::new(levels);
    checker.update(&session);
    session.store.verify()?;
    let findings = checker.findings_in(&session, Some(ThreadId::MAIN));
    let is_due = |finding: &&Finding| is_certain(&session, checker.analysis(), finding, start);
    let due = findings.iter().flat_map(|it| it.occurrences()).filter(is_due);
    let failures = feedback::about(&session, checker.analysis(), due);
    Ok(failures.into_iter().chain(request).reduce(|failures, request| format!("{failures}\n\n{request}")))
}

/// Whether a finding is about a call of the turn that starts at this item, and beyond doubt.
fn is_certain(session: &Session, analysis: &Analysis, finding: &Finding, start: Option<ItemId>) -> bool {
    let is_in_turn = |id: ItemId| Some(root_of(session, id)) > start;
    let is_about_the_work = match finding.chain.first() {
        Some(call) => is_in_turn(call.item),
        None => analysis.failure(session, finding.subject()).is_some_and(|it| is_failed_work(session, analysis, it)),
    };
    RULES.contains(&finding.rule.name) && is_in_turn(finding.subject()) && is_about_the_work
}

/// Whether a failure is a call's that no retry may have put right, or a hook's that names a file of this turn.
/// Any other hook's is the set-up's, which the model cannot mend.
fn is_failed_work(session: &Session, analysis: &Analysis, failure: &Failure) -> bool {
    if failure.call.is_some() {
        return failure.retried_by().is_none_or(|retry| analysis.failure(session, retry).is_some());
    }
    let error = session.stored_text(failure.witness);
    let turn = session[ThreadId::MAIN].turn(failure.witness).iter();
    let is_named = |&&id: &&ItemId| session.read(id, Part::Subject).lines().any(|path| error.contains(file_name(path)));
    let mut edits = turn.filter(|&&id| session[id].kind == Kind::ToolCall && session[id].tool == Tool::Write);
    // A later edit may have mended it.
    edits.rfind(is_named).is_some_and(|&edit| edit < failure.witness)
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
fn finished_turn(inputs: &Inputs, reply: &str) -> Result<Session> {
    let is_complete = |session: &Session| reply.is_empty() || ends_with(session, reply);
    let mut session = engine::load_until(inputs, FLUSH_TIMEOUT, is_complete)?;
    if !is_complete(&session) {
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
