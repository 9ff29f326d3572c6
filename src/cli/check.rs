//! `sightline check`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::FOUND;
use super::inputs::Extras;
use super::output::{BOLD, DIM, Output, PLAIN, level_style};
use crate::engine;
use crate::rules::{Cause, Checker, Finding, Level, Levels};
use crate::session::{Evidence, Session};

/// Report findings: failures that the model never heard of, false claims, hidden text
#[derive(Args)]
pub struct Check {
    /// A session log, or - for stdin
    #[arg(value_name = "LOG")]
    log: PathBuf,
    #[command(flatten)]
    extras: Extras,
    /// Print notes too
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let session = engine::load(&self.extras.inputs(self.log)?)?;
        let mut checker =
            Checker::new(Levels { least: if self.all { Level::Note } else { Level::Warning }, ..Levels::default() });
        checker.update(&session);
        let (findings, mut out) = (checker.findings(), Output::new());
        for finding in &findings {
            if self.json {
                out.json(&to_json(&session, finding))?;
                continue;
            }
            out.put(PLAIN, format_args!("{}: ", session.location(finding.subject())))?;
            out.put(level_style(finding.level), finding.level.word())?
                .line(BOLD, format_args!(" {}", finding.rule.name))?;
            out.block("  ", &finding.message, usize::MAX)?;
            for step in &finding.chain {
                out.put(DIM, format_args!("    {}  {}: ", session.location(step.item), step.label))?
                    .line(PLAIN, &step.text)?;
            }
        }
        out.flush()?;
        let failed = findings.iter().any(|finding| finding.level == Level::Error);
        Ok(if failed { ExitCode::from(FOUND) } else { ExitCode::SUCCESS })
    }
}

fn to_json(session: &Session, finding: &Finding) -> Value {
    let subject = &session[finding.subject()];
    let step = |step: &crate::rules::Step| {
        let item = &session[step.item];
        json!({"label": step.label, "text": step.text, "item": step.item.to_string(), "file": session.store.name(item.file), "line": item.line()})
    };
    json!({
        "rule": finding.rule.name,
        "level": finding.level.word(),
        "message": finding.message,
        "file": session.store.name(subject.file),
        "line": subject.line(),
        "agent": session[subject.thread].agent,
        "items": finding.items.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "evidence": Evidence::word(finding.evidence),
        "cause": finding.cause.map(Cause::word),
        "chain": finding.chain.iter().map(step).collect::<Vec<_>>(),
    })
}
