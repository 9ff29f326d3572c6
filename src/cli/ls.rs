//! `sightline ls`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::inputs::Window;
use super::output::Output;
use super::{EXIT_ERROR, print_error};
use crate::discovery::Found;
use crate::text::brief;

const MIN_ID: usize = 8;

/// List the sessions on this machine, this folder's first
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sightline ls\n  sightline ls ./saved-logs --json\n\nAny command takes a listed id in place of a log."
)]
pub struct Ls {
    /// List only the logs in this folder, and the sessions that ran in it
    pub folder: Option<PathBuf>,
    #[command(flatten)]
    pub window: Window,
    /// Print one JSON object for each session
    #[arg(long)]
    pub json: bool,
}

impl Ls {
    pub fn run(self) -> Result<ExitCode> {
        let search = match &self.folder {
            Some(folder) if folder.exists() => super::inputs::search()?.of_project(folder),
            Some(folder) => bail!("{}: no such folder", folder.display()),
            None => super::inputs::search()?,
        };
        let mut sessions = search.sessions();
        let has_any = !sessions.is_empty();
        if let Some(since) = self.window.since {
            sessions.retain(|it| since.admits_file(it.file.modified) && since.admits(it.about.last_time));
        }
        let mut out = Output::new();
        if sessions.is_empty() && has_any {
            print_error("no session in that time");
        } else if sessions.is_empty() {
            let places: String = search.places().map(|place| format!("\n  {}", place.display())).collect();
            print_error(format_args!("no sessions found in{places}\nTo see it work on samples, run: sightline tour"));
        } else if self.json {
            sessions.iter().try_for_each(|session| out.json(&to_json(session)))?;
        } else {
            let mut ids: Vec<&str> = sessions.iter().filter_map(|session| session.about.id.as_deref()).collect();
            ids.sort_unstable();
            ids.dedup();
            let rows: Vec<_> = sessions.iter().map(|session| self.row(session, &ids)).collect();
            out.table([if self.folder.is_some() { "LOG" } else { "ID" }, "HARNESS", "AGE", "PROJECT", "TITLE"], &rows)?;
        }
        out.flush()?;
        let failures = search.failures();
        failures.iter().for_each(print_error);
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(EXIT_ERROR) })
    }

    fn row(&self, session: &Found, ids: &[&str]) -> [String; 5] {
        let file = &session.file;
        let about = &session.about;
        let handle = match (&about.id, &file.target.session) {
            (Some(id), _) if self.folder.is_none() => shortest(id, ids).to_owned(),
            (_, Some(id)) => format!("{} --session {id}", file.target.path.display()),
            _ => file.target.path.display().to_string(),
        };
        let age = if session.is_live() { "live".into() } else { brief::age(session.age()) };
        [
            handle,
            about.harness.into(),
            age,
            brief::excerpt(session.project(), 24),
            about.title.clone().unwrap_or_default(),
        ]
    }
}

/// Enough of an id to tell it from the others, which are sorted.
fn shortest<'a>(id: &'a str, ids: &[&str]) -> &'a str {
    let at = ids.partition_point(|other| *other < id);
    let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|at| ids.get(at?));
    let shared = neighbours.map(|other| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count()).max();
    &id[..id.ceil_char_boundary(MIN_ID.max(shared.unwrap_or(0) + 1))]
}

fn to_json(session: &Found) -> serde_json::Value {
    let file = &session.file;
    let about = &session.about;
    json!({
        "id": about.id,
        "harness": about.harness,
        "file": file.target.path.to_string_lossy(),
        "cwd": about.cwd,
        "title": about.title,
        "modified": jiff::Timestamp::try_from(file.modified).ok().map(|time| format!("{time:.0}")),
        "live": session.is_live(),
    })
}
