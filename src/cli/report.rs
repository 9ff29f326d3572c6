//! `sightline report`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use same_file::Handle;

use super::inputs::{self, OneLog};
use super::levels::LevelFlags;
use crate::engine::{self, Inputs};
use crate::report::file::{is_replaceable, make_private, write};
use crate::report::{Options, Postmortem, html, markdown};
use crate::rules::{Level, Levels};
use crate::session::Session;
use crate::source::STDIN;

/// Write a post-mortem: one HTML file, or Markdown to paste into an issue
#[derive(Args)]
#[command(after_help = "Examples:\n  sightline report session.jsonl -o report.html\n  \
    sightline report session.jsonl --format markdown | pbcopy\n\n\
    Secrets, e-mail addresses and home paths are redacted. Read a report before you pass it on.")]
pub struct Report {
    #[command(flatten)]
    log: OneLog,
    /// Write to this file, and not to stdout. Only an earlier report is overwritten
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: markdown for a .md or .txt file and for a terminal, else html]
    #[arg(long)]
    format: Option<Format>,
    /// Include notes
    #[arg(long)]
    all: bool,
    /// Keep secrets, e-mail addresses and home paths, in a file that only you can read
    #[arg(long)]
    no_redact: bool,
    #[command(flatten)]
    levels: LevelFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Html,
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    /// A pipe gets HTML, since it may end in a page: Markdown that is opened as one would turn log text into markup.
    fn for_output(file: Option<&Path>) -> Self {
        let is_text = |file: &Path| {
            let ending = file.extension().unwrap_or_default();
            ["md", "markdown", "txt"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        };
        if file.map_or_else(|| io::stdout().is_terminal(), is_text) { Self::Markdown } else { Self::Html }
    }
}

impl Report {
    pub fn run(self) -> Result<ExitCode> {
        let levels = Levels { least: if self.all { Level::Note } else { Level::Warning }, ..self.levels.levels()? };
        let inputs = self.log.extras.inputs(self.log.log.clone())?;
        let session = engine::load(&inputs)?;
        inputs::say_joined(session.about.server_lines, true);
        let only = self.log.agent.as_deref().map(|agent| inputs::thread(&session, agent)).transpose()?;
        let file = self.output.as_deref().filter(|&path| path != Path::new("-"));
        if is_input(file, &inputs, &session) {
            let name = file.map_or("stdout".into(), |file| file.display().to_string());
            bail!("{name}: it is one of the report's inputs, and will not be overwritten");
        }
        if let Some(path) = file
            && !is_replaceable(path).with_context(|| format!("{}: cannot tell what it holds", path.display()))?
        {
            bail!("{}: it is not an earlier report, and will not be overwritten", path.display());
        }
        let postmortem = Postmortem::new(&session, Options { only, levels, redact: !self.no_redact });
        let text = match self.format.unwrap_or_else(|| Format::for_output(file)) {
            Format::Html => html::render(&postmortem),
            Format::Markdown => markdown::render(&postmortem),
        };
        session.store.verify()?;
        match file {
            Some(path) => {
                write(path, &text, self.no_redact).with_context(|| format!("{}: cannot write", path.display()))?
            }
            None => {
                // The shell may have made a file for it, which anyone can read.
                if self.no_redact
                    && let Some(stdout) = stdout_file()
                {
                    make_private(stdout.as_file()).context("stdout: cannot make the file private")?;
                }
                io::stdout().write_all(text.as_bytes())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Stdout, if it is a regular file. A terminal is rightly both input and output.
fn stdout_file() -> Option<Handle> {
    Handle::stdout().ok().filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()))
}

/// Compares files and not names, so that no link or other spelling gets by.
fn is_input(output: Option<&Path>, inputs: &Inputs, session: &Session) -> bool {
    // Opening a pipe could block.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(output) = output.map_or_else(stdout_file, open) else { return false };
    let beside = |ending: &str| {
        let mut name = inputs.log.path.clone().into_os_string();
        name.push(ending);
        PathBuf::from(name)
    };
    // A database's newest rows are in the files beside it.
    let named = ["", "-wal", "-shm"].map(beside).into_iter().chain(inputs.wire.clone()).chain(inputs.app_log.clone());
    let found = session.store.files().map(|file| session.store.path(file).to_owned());
    let handle = |path: PathBuf| if path == Path::new(STDIN) { Handle::stdin().ok() } else { open(&path) };
    named.chain(found).filter_map(handle).any(|input| input == output)
}
