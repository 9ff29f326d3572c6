//! `sightline check`

mod follow;
mod github;
mod junit;
mod many;
mod reported;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::inputs::{self, Extras};
use super::levels::{LevelFlags, level_or};
use super::output::{DIM, Output};
use super::{EXIT_ERROR, EXIT_FOUND, print_error};
use crate::engine::{self, Inputs};
use crate::rules::{Checker, Level, Levels};
use crate::session::Session;
use reported::Reported;

/// Report findings: failures that the model never heard of, false claims, hidden text
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sightline check session.jsonl\n  sightline check ~/.claude/projects --off retry-loop\n  \
    pi --mode json -p 'run the tests' | sightline check - --follow\n  \
    sightline check logs/ --expect expect.toml --format github\n\n\
    Exits 1 on a finding at the --fail-on level or above, and 2 if a log cannot be read."
)]
pub struct Check {
    /// Session logs, folders of them, sessions' ids, or - for stdin
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    extras: Extras,
    /// Only this sub-agent: its id or a prefix of it, or "main"
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Print notes too
    #[arg(long)]
    all: bool,
    /// Keep reading as the log grows, and print findings as they arise
    #[arg(long, short)]
    follow: bool,
    /// The least level that makes the exit status 1: error, warning, note or never
    #[arg(long, value_name = "LEVEL", default_value = "error", value_parser = |word: &str| level_or("never", word).map(FailOn))]
    fail_on: FailOn,
    #[command(flatten)]
    levels: LevelFlags,
    /// Print one JSON object for each finding
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the findings
    #[arg(long, default_value = "text", default_value_if("json", "true", "json"))]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    /// The same as --json
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// JUnit XML
    Junit,
}

#[derive(Clone, Copy)]
struct FailOn(Option<Level>);

impl FailOn {
    fn fails(self, finding: &Reported) -> bool {
        self.0.is_some_and(|least| finding.level >= least)
    }
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let least = if self.all || self.fail_on.0 == Some(Level::Note) { Level::Note } else { Level::Warning };
        let levels = Levels { least, ..self.levels.levels()? };
        let mut out = if self.follow { Output::new() } else { Output::ignoring_broken_pipe() };
        let (findings, unreadable) = match &self.logs[..] {
            [log] if !log.is_dir() => {
                let inputs = self.extras.inputs(log.clone())?;
                let check = if self.follow { follow::run } else { Self::one };
                check(&self, inputs, levels, &mut out)?
            }
            _ if self.follow || self.agent.is_some() || self.extras.is_given() => {
                bail!("--follow, --agent, --wire, --app-log and --session go with a single log")
            }
            _ => many::run(&self, &levels, &mut out)?,
        };
        match self.format {
            Format::Github => github::print(&findings, unreadable, &mut out)?,
            Format::Junit => junit::print(&self, &findings, unreadable, &mut out)?,
            Format::Text | Format::Json => {}
        }
        out.flush()?;
        Ok(match findings.iter().any(|finding| self.fail_on.fails(finding)) {
            true => ExitCode::from(EXIT_FOUND),
            false if unreadable => ExitCode::from(EXIT_ERROR),
            false => ExitCode::SUCCESS,
        })
    }

    /// Returns the findings, and whether any of the session's files could not be read.
    fn one(&self, inputs: Inputs, levels: Levels, out: &mut Output) -> Result<(Vec<Reported>, bool)> {
        let session = engine::load(&inputs)?;
        inputs::say_joined(session.about.server_lines, self.is_text());
        if let Some(agent) = &self.agent {
            inputs::thread(&session, agent)?;
        }
        let mut checker = Checker::new(levels);
        checker.update(&session);
        let findings = self.reported(&session, &checker);
        session.store.verify()?;
        session.store.unread().iter().for_each(print_error);
        let has_failed = !session.store.unread().is_empty();
        self.print(&findings, out)?;
        if self.is_text() {
            reported::summary(&findings, "", self.all, out)?;
            reported::expectations(checker.outcomes(), out)?;
            out.caveats(&session)?;
            if let Some(finding) = findings.iter().max_by_key(|finding| finding.level) {
                out.line(
                    DIM,
                    format_args!("For what a rule means and how to fix its cause: sightline explain {}", finding.rule),
                )?;
            }
        }
        // Freeing the index of a large log takes longer than printing its findings, and the process is about to end.
        std::mem::forget((session, checker));
        Ok((findings, has_failed))
    }

    fn findings(&self, session: &Session, levels: Levels) -> Vec<Reported> {
        let mut checker = Checker::new(levels);
        checker.update(session);
        self.reported(session, &checker)
    }

    fn reported(&self, session: &Session, checker: &Checker) -> Vec<Reported> {
        let only = self.agent.as_ref().and_then(|agent| inputs::thread(session, agent).ok());
        checker.findings_in(session, only).iter().map(|finding| Reported::new(session, finding)).collect()
    }

    fn is_text(&self) -> bool {
        self.format == Format::Text
    }

    fn print(&self, findings: &[Reported], out: &mut Output) -> std::io::Result<()> {
        match self.format {
            Format::Json => findings.iter().try_for_each(|finding| out.json(finding)),
            Format::Text => findings.iter().try_for_each(|finding| finding.print(out)),
            // Neither can withdraw a finding, so both wait for the end.
            Format::Github | Format::Junit => Ok(()),
        }
    }
}
