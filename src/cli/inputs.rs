//! The arguments that every command that reads a log shares.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;

use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::session::{Session, ThreadId};

#[derive(Args, Clone, Default, PartialEq)]
pub struct Extras {
    /// Join captured requests, so that what the model got is observed and not derived
    #[arg(long, value_name = "FILE")]
    wire: Option<PathBuf>,
    /// Join a server's log (plain, logfmt or JSON lines)
    #[arg(long, value_name = "FILE")]
    app_log: Option<PathBuf>,
    /// Choose one session of a file that holds several, by its id or a prefix of it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl Extras {
    pub fn inputs(&self, path: PathBuf) -> Result<Inputs> {
        let log = Target { path, session: self.session.clone() };
        Ok(Inputs { log, wire: self.wire.clone(), app_log: self.app_log.clone() })
    }
}

#[derive(Args)]
pub struct OneLog {
    /// A session log, or - for stdin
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
        let session = engine::load(&self.extras.inputs(self.log.clone())?)?;
        let thread = self.agent.as_deref().map(|agent| thread(&session, agent)).transpose()?;
        Ok((session, thread))
    }
}

pub fn thread(session: &Session, wanted: &str) -> Result<ThreadId> {
    session.find_thread(wanted).map_err(|problem| anyhow!("{}: {problem}", session.store.name(Default::default())))
}
