//! `sightline summary`

mod many;
mod overview;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::batch::Batch;
use super::inputs::{Logs, Window};
use super::levels::ExpectFlag;
use super::output::{Output, PLAIN};
use super::{EXIT_ERROR, print_error};
use crate::analysis::compactions::{Compaction, compactions};
use crate::analysis::expectations::{self, Outcome};
use crate::analysis::hooks::{self, HookUse};
use crate::analysis::sources;
use crate::analysis::turns::LastCheck;
use crate::analysis::{Analysis, Then};
use crate::rules::Checker;
use crate::session::{ItemId, Session, ThreadId};
use crate::source::FileId;
use crate::survey::{Figures, SourceFigures, Who};
use crate::view::overview::{Facts, Overview};
use crate::view::summary::{self as words, Summary as Account};

/// So that the first screen has several tables.
const MAX_LISTED_OF_MANY: usize = 5;

/// Print a session's overview, or what recurs across many sessions
#[derive(Args)]
#[command(after_help = "Examples:\n  sightline summary session.jsonl\n  \
    sightline summary --since 30d\n  \
    sightline summary session.jsonl --json | jq 'select(.then == \"open\")'")]
pub struct Summary {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    expect: ExpectFlag,
    /// List every line of each topic, not only the first
    #[arg(long)]
    all: bool,
    /// Print one JSON object for the session, and for each compaction, source, hook, failure, turn and claim
    #[arg(long)]
    json: bool,
}

impl Summary {
    pub fn run(self) -> Result<ExitCode> {
        let Some(log) = self.logs.one(self.window)? else { return self.run_on_many() };
        let (session, only) = log.load_for(!self.json)?;
        let mut out = Output::new();
        if self.json {
            let analysis = Analysis::of(&session);
            let account = Account::of(&session, &analysis, only);
            let outcomes = expectations::judge(&session, &self.expect.levels()?.expectations);
            session.store.verify()?;
            print_json(&session, &analysis, only, &account, &mut out)?;
            outcomes.iter().try_for_each(|outcome| out.json(&expectation_line(&session, outcome)))?;
        } else {
            let mut checker = Checker::new(self.expect.levels()?);
            checker.update(&session);
            let analysis = checker.analysis();
            let overview = Overview::of(&session, analysis, only);
            session.store.verify()?;
            let findings = checker.findings_in(&session, only);
            let facts = Facts { session: &session, analysis, findings: &findings, zone: &TimeZone::system() };
            overview::print(&mut out, &overview, facts, self.all)?;
            out.line(PLAIN, "")?;
            out.caveats(&session)?;
        }
        out.flush()?;
        let unread = session.store.unread();
        unread.iter().for_each(print_error);
        Ok(if unread.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(EXIT_ERROR) })
    }

    fn run_on_many(self) -> Result<ExitCode> {
        let mut batch = Batch::of(&self.logs.paths, self.window)?;
        let survey = many::survey(&mut batch, &self.expect.levels()?)?;
        let mut out = Output::new();
        if self.json {
            many::print_json(&survey, &mut out)?;
        } else {
            many::print(&survey, self.all, &mut out)?;
            batch.print_left_out(&mut out)?;
        }
        out.flush()?;
        Ok(if batch.has_failed() { ExitCode::from(EXIT_ERROR) } else { ExitCode::SUCCESS })
    }
}

fn print_json(
    session: &Session,
    analysis: &Analysis,
    only: Option<ThreadId>,
    account: &Account,
    out: &mut Output,
) -> io::Result<()> {
    let mut print = |kind: &str, id: Option<ItemId>, fields: Value| {
        let file = session.store.name(id.map_or(FileId::default(), |id| session[id].file));
        let mut line = json!({"type": kind, "file": file});
        if let Some(id) = id {
            line["item"] = id.to_string().into();
            line["line"] = session[id].line().into();
            line["agent"] = session[session[id].thread].agent.clone().into();
        }
        out.json(&merged([line, fields]))
    };
    let figures = Figures {
        requests: account.requests,
        calls: account.calls,
        failures: account.failures.len(),
        compactions: account.compactions,
        usage: session.usage(only),
    };
    print("session", None, session_fields(session.about.harness, figures))?;
    for (thread, _) in session.threads().filter(|&(id, _)| only.is_none_or(|only| only == id)) {
        for compaction in compactions(session, thread) {
            print("compaction", compaction.summary, compaction_fields(&compaction))?;
        }
    }
    for used in sources::across_threads(session, analysis, only) {
        let figures = SourceFigures {
            is_seen: !used.is_hidden,
            items: used.items,
            requests: used.requests,
            tokens: used.last_tokens,
            total_tokens: used.total_tokens,
            failed: used.failed,
        };
        print("source", None, source_fields(&Who::of(session, used.source), figures, 1))?;
    }
    for hook in hooks::across_threads(session, only) {
        print("hook", None, hook_fields(session, &hook))?;
    }
    for &(failure, told) in &account.failures {
        let fields = json!({
            "source": &session[session.source(failure.witness).name],
            "origin": session.source(failure.witness).origin.into_str(),
            "name": failure.name(session),
            "error": failure.line(session),
            "told": told.as_bool(),
            "then": words::then_word(failure.then()),
            "fixed_by": if let Then::Fixed(by) = failure.then() { Some(by.to_string()) } else { None },
            "retried_by": failure.retried_by().map(|by| by.to_string()),
        });
        print("failure", Some(failure.witness), fields)?;
    }
    let check = |check: &LastCheck| {
        json!({
            "name": check.run.kind.word(),
            "command": &*check.run.target.label,
            "result": check.result.into_str(),
            "line": session[check.run.witness].line(),
            "edits_after": check.edits_after,
        })
    };
    for (turn, claims) in &account.turns {
        let checks: Vec<_> = turn.checks.iter().map(check).collect();
        print(
            "turn",
            Some(turn.start),
            json!({"calls": turn.calls, "failures": turn.failures.len(), "checks": checks}),
        )?;
        for (reply, claim) in claims {
            let items: Vec<_> = claim.items.iter().map(ToString::to_string).collect();
            let fields = json!({"text": claim.text, "verdict": claim.standing.into_str(), "reason": claim.reason, "items": items});
            print("claim", Some(*reply), fields)?;
        }
    }
    Ok(())
}

fn expectation_line(session: &Session, outcome: &Outcome) -> Value {
    json!({
        "type": "expectation",
        "file": session.store.name(FileId::default()),
        "expectation": outcome.expectation.to_string(),
        "verdict": outcome.verdict().into_str(),
    })
}

fn compaction_fields(compaction: &Compaction) -> Value {
    json!({
        "request": compaction.request,
        "tokens_before": compaction.before,
        "tokens_after": compaction.after,
        "estimated": compaction.is_estimated,
    })
}

/// One object with the fields of all of these.
fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let fields = |object| if let Value::Object(fields) = object { fields } else { Map::new() };
    Value::Object(objects.into_iter().flat_map(fields).collect())
}

fn session_fields(harness: &str, figures: Figures) -> Value {
    let usage = figures.usage;
    json!({
        "harness": harness,
        "requests": figures.requests,
        "calls": figures.calls,
        "failures": figures.failures,
        "compactions": figures.compactions,
        "input_tokens": usage.input,
        "cached_tokens": usage.cached,
        "cache_written_tokens": usage.cache_written,
        "output_tokens": usage.output,
        // A sum of floats has noise in its last digits.
        "cost": usage.cost.map(|dollars| (dollars * 1e8).round() / 1e8),
    })
}

fn source_fields(source: &Who, figures: SourceFigures, sessions: usize) -> Value {
    json!({
        "source": source.name,
        "origin": source.origin.into_str(),
        "hidden": !figures.is_seen,
        "items": figures.items,
        "requests": figures.requests,
        "tokens": figures.tokens,
        "total_tokens": figures.total_tokens,
        "failed": figures.failed,
        "sessions": sessions,
    })
}

fn hook_fields(session: &Session, hook: &HookUse) -> Value {
    let reach = hook.reach;
    json!({
        "source": &session[hook.name],
        "runs": hook.runs,
        "failed": hook.failed,
        "exit_codes": hook.exit_codes,
        "duration_ms": hook.millis,
        "reached": {
            "model": reach.model,
            "user_only": reach.user_only,
            "not_model": reach.not_model,
            "nobody": reach.nobody,
            "unknown": reach.unknown,
        },
    })
}
