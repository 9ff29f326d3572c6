//! Puts the parts together: reads a log and its evidence into a session, once or for as long as they grow.

mod live;
#[cfg(test)]
mod properties;

use std::path::PathBuf;

pub use live::{Live, Phase, State};

use crate::harness::{Feed, Log, Step, Target};
use crate::session::Session;
use crate::source::{Progress, Unreadable};

/// What the user named.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub log: Target,
    /// Captured requests.
    pub wire: Option<PathBuf>,
    /// A server's log.
    pub app_log: Option<PathBuf>,
}

impl Inputs {
    pub fn log(log: Target) -> Self {
        Self { log, ..Self::default() }
    }
}

/// Reads everything that is there now.
pub fn load(inputs: &Inputs) -> Result<Session, Unreadable> {
    let mut session = Session::default();
    let mut loader = Loader::open(inputs, &mut session, false)?;
    while loader.advance(&mut session, false)? == Step::More {}
    Ok(session)
}

/// All the inputs of one session, as one feed.
struct Loader {
    log: Log,
}

impl Loader {
    fn open(inputs: &Inputs, session: &mut Session, follow: bool) -> Result<Self, Unreadable> {
        Ok(Self { log: Log::open(&inputs.log, session, follow)? })
    }
}

impl Feed for Loader {
    fn advance(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        self.log.advance(session, follow)
    }

    fn progress(&self) -> Progress {
        self.log.progress()
    }

    fn is_streaming(&self) -> bool {
        self.log.is_streaming()
    }
}
