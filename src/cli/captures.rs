//! `sightline captures`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::output::{Output, PLAIN};
use super::{EXIT_ERROR, print_error};
use crate::evidence::folder;
use crate::record::stored::{self, Stored};
use crate::text::brief::{self, counted};

const EXAMPLES: &str = "\
Examples:
  sightline captures
  sightline captures --older-than 30d             see what would go
  sightline captures --older-than 30d --remove";

/// List the captures that `record` has kept, with their sizes, or remove old ones
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Captures {
    /// Only those last written longer ago than this, such as 12h, 30d or 8w
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,
    /// Remove them. One that is being written stays
    #[arg(long, requires = "older_than")]
    remove: bool,
    /// Print one JSON object for each capture
    #[arg(long)]
    json: bool,
}

struct Row {
    capture: Stored,
    is_removed: bool,
}

impl Captures {
    pub fn run(self) -> Result<ExitCode> {
        let folder = folder::captures().context("there is no home folder to keep captures in")?;
        let mut rows = Vec::new();
        let mut failures = Vec::new();
        for capture in stored::list(&folder)? {
            match capture.and_then(|capture| self.handle(capture)) {
                Ok(row) => rows.extend(row),
                Err(error) => failures.push(error),
            }
        }
        let removed: Vec<_> = rows.iter().filter(|row| row.is_removed).map(|row| row.capture.path.as_path()).collect();
        if !removed.is_empty() {
            failures.extend(stored::forget(&folder, &removed).err());
        }
        failures.iter().for_each(|error| print_error(format_args!("{error:#}")));

        let mut out = Output::ignoring_broken_pipe();
        if self.json {
            rows.iter().try_for_each(|row| out.json(&row.to_json()))?;
        } else {
            if !rows.is_empty() {
                let cells: Vec<_> = rows.iter().map(Row::cells).collect();
                out.table(["CAPTURE", "SIZE", "AGE", "STATE", "PROJECT"], &cells)?;
            }
            let counted_rows: Vec<_> = rows.iter().filter(|row| row.is_removed == self.remove).collect();
            let bytes = brief::bytes(counted_rows.iter().map(|row| row.capture.bytes).sum());
            let total = format!("{}, {bytes},", counted(counted_rows.len(), "capture"));
            let place = if self.remove { "removed from" } else { "in" };
            out.line(PLAIN, format_args!("{total} {place} {}", folder.display()))?;
        }
        out.flush()?;
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { EXIT_ERROR.into() })
    }

    /// `None` for a capture that is too new.
    fn handle(&self, capture: Stored) -> Result<Option<Row>> {
        if self.older_than.is_some_and(|limit| age(&capture) < limit) {
            return Ok(None);
        }
        let is_removed = self.remove && capture.remove()?;
        Ok(Some(Row { capture, is_removed }))
    }
}

impl Row {
    fn cells(&self) -> [String; 5] {
        let capture = &self.capture;
        let name = capture.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let state = match (self.is_removed, capture.is_being_written) {
            (true, _) => "removed",
            (_, true) => "recording",
            _ => "kept",
        };
        [name, brief::bytes(capture.bytes), brief::age(age(capture)), state.into(), capture.header.cwd.clone()]
    }

    fn to_json(&self) -> serde_json::Value {
        let capture = &self.capture;
        let known = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        json!({
            "file": capture.path.to_string_lossy(),
            "harness": known(&capture.header.harness),
            "cwd": known(&capture.header.cwd),
            "bytes": capture.bytes,
            "modified": jiff::Timestamp::try_from(capture.modified).ok().map(|time| format!("{time:.0}")),
            "recording": capture.is_being_written,
            "removed": self.is_removed,
        })
    }
}

/// Zero for a file that is dated in the future.
fn age(capture: &Stored) -> Duration {
    capture.modified.elapsed().unwrap_or_default()
}

fn parse_age(text: &str) -> Result<Duration> {
    const EXPECTED: &str = "expected a number and a unit from s to w, such as 12h, 30d or 8w";
    let span: jiff::Span = text.parse().ok().context(EXPECTED)?;
    let age = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok().context(EXPECTED)?;
    age.try_into().ok().context(EXPECTED)
}
