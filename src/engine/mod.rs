//! Puts the parts together: reads a log and its evidence into a session, once or for as long as they grow.

mod live;
mod loader;
mod many;
#[cfg(test)]
mod properties;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use live::{LIVE_THRESHOLD, Live, Phase, State};
pub use many::{Control, Loaded, load_each};

use crate::harness::{Feed, Step, Target};
use crate::session::Session;
use crate::source::Unreadable;
use loader::Loader;

const APPEND_POLL_INTERVAL: Duration = Duration::from_millis(25);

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

/// Reads a log that is still being written, and goes on reading what is appended until it is complete or time is up.
pub fn load_until(
    inputs: &Inputs,
    timeout: Duration,
    is_complete: impl Fn(&Session) -> bool,
) -> Result<Session, Unreadable> {
    let deadline = Instant::now() + timeout;
    let mut session = Session::default();
    let mut loader = Loader::open(inputs, &mut session, true)?;
    let mut step = advance_while(&mut loader, &mut session, true, || true)?;
    while step != Step::Stale && !is_complete(&session) && Instant::now() < deadline {
        std::thread::sleep(APPEND_POLL_INTERVAL);
        step = advance_while(&mut loader, &mut session, true, || true)?;
    }
    if step == Step::Stale {
        return load(inputs);
    }
    advance_while(&mut loader, &mut session, false, || true)?;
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
