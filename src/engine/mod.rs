//! Puts the parts together: reads a log and its evidence into a session, once or for as long as they grow.

mod live;
mod loader;
#[cfg(test)]
mod properties;

use std::path::PathBuf;

pub use live::{Live, Phase, State};

use crate::harness::{Feed, Step, Target};
use crate::session::Session;
use crate::source::Unreadable;
use loader::Loader;

/// What the user named.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    pub log: Target,
    /// Captured requests. Without them, the session's captures are looked for in the capture folder.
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
    advance_while(&mut loader, &mut session, false, || true)?;
    session.store.verify()?;
    Ok(session)
}

/// Takes steps while there is more and `go_on` allows it. This runs on one of rayon's own threads: from any other,
/// every batch would be handed to the pool and back, and the reader would lose its caches on the way.
fn advance_while(
    loader: &mut Loader,
    session: &mut Session,
    follow: bool,
    go_on: impl Fn() -> bool + Send + Sync,
) -> Result<Step, Unreadable> {
    rayon::scope(|_| {
        loop {
            let step = loader.advance(session, follow)?;
            if step != Step::More || !go_on() {
                return Ok(step);
            }
        }
    })
}
