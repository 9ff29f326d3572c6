//! The arguments that every command that reads a log shares.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Args;

use crate::discovery::{self, Search, Since};
use crate::engine::{self, Inputs};
use crate::evidence::folder;
use crate::harness::{Environment, Target};
use crate::session::{ServerLines, Session, ThreadId};

#[derive(Args, Clone, Default, PartialEq)]
pub struct Extras {
    /// Join captured requests, so that what the model got is observed and not derived
    #[arg(long, value_name = "FILE")]
    wire: Option<PathBuf>,
    /// Join a server's log (plain text, logfmt or JSON)
    #[arg(long, value_name = "FILE")]
    app_log: Option<PathBuf>,
    /// Choose one session of a file that holds several, by its id or a prefix of it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl Extras {
    pub fn of_session(session: Option<String>) -> Self {
        Self { session, ..Self::default() }
    }

    pub fn with_wire(self, wire: Option<PathBuf>) -> Self {
        Self { wire, ..self }
    }

    pub fn is_given(&self) -> bool {
        self.wire.is_some() || self.app_log.is_some() || self.session.is_some()
    }

    pub fn inputs(&self, path: PathBuf) -> Result<Inputs> {
        let mut log = locate(path)?;
        log.session = self.session.clone().or(log.session);
        Ok(Inputs { log, wire: self.wire.clone(), app_log: self.app_log.clone() })
    }
}

/// Where this machine's sessions are.
pub fn search() -> Result<Search> {
    Ok(Search::machine(&Environment::current(folder::captures()), &super::preferences::config()?.folders))
}

/// A path stands for itself. A word that names no file is the id of a session, or its start.
fn locate(path: PathBuf) -> Result<Target> {
    let is_id = |word: &&str| word.len() >= 4 && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let Some(id) = path.to_str().filter(is_id).filter(|_| path.symlink_metadata().is_err()) else {
        return Ok(Target::file(path));
    };
    let search = search()?;
    let sessions = discovery::by_id(&search, id);
    if sessions.is_empty() {
        search.failures().iter().for_each(super::print_error);
    }
    match &sessions[..] {
        [] => bail!("{id}: no such file, and no session has such an id (see sightline ls)"),
        [session] => Ok(session.file.target.clone()),
        several => {
            let ids: Vec<&str> = several.iter().take(4).filter_map(|session| session.about.id.as_deref()).collect();
            bail!("{id}: {} sessions have an id that starts so, such as {}", several.len(), ids.join(", "))
        }
    }
}

#[derive(Args)]
pub struct OneLog {
    /// A session log, a session's id or its start, or - for stdin
    #[arg(value_name = "LOG")]
    pub log: PathBuf,
    #[command(flatten)]
    pub extras: Extras,
    /// Only this sub-agent: its id or a prefix of it, or "main"
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
}

impl OneLog {
    /// The session, and the thread if one was chosen.
    pub fn load(&self) -> Result<(Session, Option<ThreadId>)> {
        self.load_for(false)
    }

    /// The same, for a command whose output may repeat the session's caveats.
    pub fn load_for(&self, prints_caveats: bool) -> Result<(Session, Option<ThreadId>)> {
        let session = engine::load(&self.extras.inputs(self.log.clone())?)?;
        say_joined(session.about.server_lines, prints_caveats);
        let thread = self.agent.as_deref().map(|agent| thread(&session, agent)).transpose()?;
        Ok((session, thread))
    }
}

#[derive(Args, Clone, Copy, Default)]
pub struct Window {
    /// Only sessions that were active since then: 12h, 30d, 2w, or a date
    #[arg(long, value_name = "WHEN")]
    pub since: Option<Since>,
}

/// For a command that takes one log or many.
#[derive(Args)]
pub struct Logs {
    /// Session logs, folders of them, sessions' ids, or - for stdin [default: every session on this machine]
    #[arg(value_name = "LOG")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub extras: Extras,
    /// Only this sub-agent: its id or a prefix of it, or "main"
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
}

impl Logs {
    /// The log, if a single one was named.
    pub fn one(&self, window: Window) -> Result<Option<OneLog>> {
        match &self.paths[..] {
            [log] if !log.is_dir() && window.since.is_none() => {
                Ok(Some(OneLog { log: log.clone(), extras: self.extras.clone(), agent: self.agent.clone() }))
            }
            _ if self.agent.is_some() || self.extras.is_given() => {
                bail!("--agent, --wire, --app-log and --session go with a single log, and without --since")
            }
            _ => Ok(None),
        }
    }
}

/// Says on stderr how many lines of a server's log joined, unless the output says so and there is nothing to warn of.
pub fn say_joined(lines: Option<ServerLines>, prints_caveats: bool) {
    match lines {
        Some(lines) if lines.joined == 0 => super::print_error(format_args!("warning: {}", lines.sentence())),
        Some(lines) if !prints_caveats => super::print_error(lines.sentence()),
        _ => {}
    }
}

pub fn thread(session: &Session, wanted: &str) -> Result<ThreadId> {
    session.find_thread(wanted).map_err(|problem| anyhow!("{}: {problem}", session.store.name(Default::default())))
}
