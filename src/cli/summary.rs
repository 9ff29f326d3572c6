//! `sightline summary`

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::inputs::OneLog;
use super::output::{Output, PLAIN};
use super::{EXIT_ERROR, overview, preferences, print_error};
use crate::analysis::compactions::{Compaction, compactions};
use crate::analysis::hooks::{self, HookUse};
use crate::analysis::sources::{self, SourceTotal};
use crate::analysis::turns::LastCheck;
use crate::analysis::{Analysis, Then};
use crate::rules::Checker;
use crate::session::{ItemId, Session, ThreadId};
use crate::source::FileId;
use crate::view::overview::{Facts, Overview};
use crate::view::summary::{self as words, Summary as Account};

/// Print a session's overview: its context, findings, failures, last reply, sources, hooks and turns
#[derive(Args)]
#[command(after_help = "Examples:\n  sightline summary session.jsonl\n  \
    sightline summary session.jsonl --json | jq 'select(.then == \"open\")'")]
pub struct Summary {
    #[command(flatten)]
    log: OneLog,
    /// List every line of each topic, not only ten
    #[arg(long)]
    all: bool,
    /// Print one JSON object for the session, and for each compaction, source, hook, failure, turn and claim
    #[arg(long)]
    json: bool,
}

impl Summary {
    pub fn run(self) -> Result<ExitCode> {
        let (session, only) = self.log.load_for(!self.json)?;
        let mut out = Output::new();
        if self.json {
            let analysis = Analysis::of(&session);
            let account = Account::of(&session, &analysis, only);
            session.store.verify()?;
            print_json(&session, &analysis, only, &account, &mut out)?;
        } else {
            let mut checker = Checker::new(preferences::levels()?);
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
        for (key, value) in fields.as_object().into_iter().flatten() {
            line[key] = value.clone();
        }
        out.json(&line)
    };
    let usage = session.usage(only);
    let counts = json!({
        "harness": session.about.harness,
        "requests": account.requests,
        "calls": account.calls,
        "failures": account.failures.len(),
        "compactions": account.compactions,
        "input_tokens": usage.input,
        "cached_tokens": usage.cached,
        "cache_written_tokens": usage.cache_written,
        "output_tokens": usage.output,
        // A sum of floats has noise in its last digits.
        "cost": usage.cost.map(|dollars| (dollars * 1e8).round() / 1e8),
    });
    print("session", None, counts)?;
    for (thread, _) in session.threads().filter(|&(id, _)| only.is_none_or(|only| only == id)) {
        for compaction in compactions(session, thread) {
            print("compaction", compaction.summary, compaction_fields(&compaction))?;
        }
    }
    for used in sources::across_threads(session, analysis, only) {
        print("source", None, source_fields(session, &used))?;
    }
    for hook in hooks::across_threads(session, only) {
        print("hook", None, hook_fields(session, &hook))?;
    }
    for &(failure, told) in &account.failures {
        let fields = json!({
            "source": &session[session.source(failure.witness).name],
            "origin": session.source(failure.witness).origin.word(),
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
            "result": check.result.word(),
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
            let fields =
                json!({"text": claim.text, "verdict": claim.standing.word(), "reason": claim.reason, "items": items});
            print("claim", Some(*reply), fields)?;
        }
    }
    Ok(())
}

fn compaction_fields(compaction: &Compaction) -> Value {
    json!({
        "request": compaction.request,
        "tokens_before": compaction.before,
        "tokens_after": compaction.after,
        "estimated": compaction.is_estimated,
    })
}

fn source_fields(session: &Session, used: &SourceTotal) -> Value {
    json!({
        "source": &session[used.source.name],
        "origin": used.source.origin.word(),
        "hidden": used.is_hidden,
        "items": used.items,
        "requests": used.requests,
        "tokens": used.last_tokens,
        "total_tokens": used.total_tokens,
        "failed": used.failed,
        "sessions": 1,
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
