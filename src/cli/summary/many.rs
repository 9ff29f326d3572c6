//! The summary of many sessions.

use std::io;

use anyhow::Result;
use serde_json::json;

use super::{MAX_LISTED_OF_MANY, session_fields, source_fields};
use crate::cli::batch::Batch;
use crate::cli::output::{BOLD, DIM, Output, PLAIN};
use crate::cli::progress::with_progress;
use crate::rules::Levels;
use crate::survey::{Digest, Survey};
use crate::view::{Tone, Words, survey as words};

pub fn survey(batch: &mut Batch, levels: &Levels) -> Result<Survey> {
    let logs = batch.sessions(|session| Digest::of(session, levels))?;
    let (survey, unreadable) = with_progress(0, |control| Survey::of(logs, &batch.jobs, levels, control));
    unreadable.iter().for_each(|error| batch.fail(error));
    Ok(survey)
}

pub fn print(survey: &Survey, lists_all: bool, out: &mut Output) -> io::Result<()> {
    if survey.logs.is_empty() {
        return out.line(BOLD, "No session in that time.");
    }
    out.words(&words::totals(survey))?;
    let most = if lists_all { usize::MAX } else { MAX_LISTED_OF_MANY };
    for table in words::tables(survey) {
        out.line(PLAIN, "")?;
        out.put(BOLD, table.title)?;
        match table.rows.len() {
            0 => out.line(DIM, format_args!(": {}", table.absence))?,
            count if count > most => out.line(DIM, format_args!("  {most} of {count}; --all lists the rest"))?,
            _ => out.line(PLAIN, "")?,
        }
        for line in table.lines(most).into_iter().filter(|_| !table.rows.is_empty()) {
            out.spread(&Words::new(Tone::Plain, "  ").then(line), &Words::default())?;
        }
    }
    out.line(PLAIN, "")?;
    words::caveat(survey).iter().try_for_each(|caveat| out.line(DIM, caveat))
}

pub fn print_json(survey: &Survey, out: &mut Output) -> io::Result<()> {
    for log in survey.digests() {
        let about = json!({"type": "session", "file": log.file, "id": log.id, "cwd": log.cwd, "title": log.title});
        let shared = json!({"shared_requests": log.shared_requests});
        out.json(&super::merged([about, session_fields(log.harness, log.figures), shared]))?;
    }
    for source in survey.sources() {
        out.json(&super::merged([
            json!({"type": "source"}),
            source_fields(source.key, source.value, source.sessions),
        ]))?;
    }
    for tally in [false, true].into_iter().flat_map(|are_findings| survey.causes(are_findings)) {
        let (cause, count) = tally.value;
        out.json(&json!({
            "type": "cause",
            "rule": cause.rule.map(|(rule, _)| rule),
            "level": cause.rule.map(|(_, level)| level.into_str()),
            "source": cause.source.name,
            "origin": cause.source.origin.into_str(),
            "text": cause.text,
            "count": count,
            "sessions": tally.sessions,
            "file": survey.logs[tally.logs[0]].1.file,
        }))?;
    }
    let unused = survey.unused_tools();
    unused
        .iter()
        .try_for_each(|tool| out.json(&json!({"type": "unused_tool", "tool": tool.key, "sessions": tool.sessions})))
}
