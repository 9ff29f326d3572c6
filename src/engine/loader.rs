//! All the inputs of one session, as one feed.

use std::mem;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Inputs;
use crate::evidence::{Join, Outcome, ServerLog, Wire, folder};
use crate::harness::{Feed, Log, Step};
use crate::session::Session;
use crate::source::{Progress, Unreadable};

/// How often the capture folder is looked at while a log is followed.
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Loader {
    log: Log,
    /// The conversation that the user asked for, which a file of requests may turn out not to have.
    wanted: Option<String>,
    wire: Wire,
    server: Option<ServerLog>,
    /// Where to look for captures, unless the user named one.
    captures: Option<PathBuf>,
    searched: Option<Instant>,
    /// Once there is evidence: the log's own session, and the join that builds the caller's from it.
    joined: Option<(Session, Join)>,
    is_renumbered: bool,
}

impl Loader {
    pub fn open(inputs: &Inputs, session: &mut Session, follow: bool) -> Result<Self, Unreadable> {
        let mut loader = Self::open_without_server(inputs, session, follow)?;
        let server = inputs.app_log.as_ref().map(|path| ServerLog::open(path, &mut session.store, follow));
        loader.server = server.transpose()?;
        Ok(loader)
    }

    /// Starts to follow the inputs anew, into a new session. The server's log goes on from where it was.
    pub fn reopen(&mut self, inputs: &Inputs, session: &mut Session) -> Result<(), Unreadable> {
        let mut loader = Self::open_without_server(inputs, session, true)?;
        loader.server = self.server.take().map(|server| server.moved_to(&mut session.store));
        *self = loader;
        Ok(())
    }

    fn open_without_server(inputs: &Inputs, session: &mut Session, follow: bool) -> Result<Self, Unreadable> {
        let log = Log::open(&inputs.log, session, follow)?;
        let mut wire = Wire::default();
        if let Some(path) = &inputs.wire {
            wire.name(path, &mut session.store, follow)?;
        }
        // Unit tests run with the home folder of whoever runs them.
        let captures = folder::captures().filter(|_| inputs.wire.is_none() && !cfg!(test));
        let wanted = inputs.log.session.clone();
        Ok(Self { log, wanted, wire, server: None, captures, searched: None, joined: None, is_renumbered: false })
    }

    pub fn is_recognised(&self) -> bool {
        self.log.is_recognised()
    }

    /// Whether the session has been begun anew since this was last asked, so that earlier item ids mean nothing.
    pub fn take_renumbered(&mut self) -> bool {
        mem::take(&mut self.is_renumbered)
    }

    fn advance_log(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        let Some((logged, _)) = &mut self.joined else { return self.log.advance(session, follow) };
        mem::swap(&mut logged.store, &mut session.store);
        let step = self.log.advance(logged, follow);
        mem::swap(&mut logged.store, &mut session.store);
        step
    }

    fn advance_evidence(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        if let Some(captures) =
            self.captures.as_ref().filter(|_| self.searched.is_none_or(|time| time.elapsed() > SEARCH_INTERVAL))
        {
            self.searched = Some(Instant::now());
            match folder::find(captures, self.joined.as_ref().map_or(&*session, |(logged, _)| logged)) {
                Ok(paths) => paths.iter().for_each(|path| self.wire.adopt(path, &mut session.store, follow)),
                Err((path, error)) => self.wire.miss(&path, &error, &mut session.store),
            }
        }
        match (self.wire.advance(&mut session.store, follow)?, &mut self.server) {
            (Step::CaughtUp, Some(server)) => server.advance(follow),
            (step, _) => Ok(step),
        }
    }

    /// Gives the caller an empty session with the same files, and returns the one that it had.
    fn begin_anew(&mut self, session: &mut Session) -> Session {
        let mut old = mem::take(session);
        mem::swap(&mut old.store, &mut session.store);
        session.about = old.about.clone();
        self.is_renumbered = true;
        old
    }
}

impl Feed for Loader {
    fn advance(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        for read in [Self::advance_log, Self::advance_evidence] {
            if let step @ (Step::More | Step::Stale) = read(self, session, follow)? {
                return Ok(step);
            }
        }
        if let Some(wanted) = self.wanted.as_ref().filter(|_| !follow && self.joined.is_none() && session.is_empty()) {
            return Err(Unreadable::new(
                session.store.name(Default::default()),
                format!("no session matches \"{wanted}\""),
            ));
        }
        if self.wire.is_empty() && self.server.is_none() {
            return Ok(Step::CaughtUp);
        }
        let (logged, mut join) = self.joined.take().unwrap_or_else(|| (self.begin_anew(session), Join::default()));
        let outcome = join.advance(&logged, &self.wire, self.server.as_ref(), session, follow);
        if outcome == Outcome::Outdated {
            self.begin_anew(session);
            join = Join::default();
        }
        self.joined = Some((logged, join));
        Ok(if outcome == Outcome::CaughtUp { Step::CaughtUp } else { Step::More })
    }

    fn progress(&self) -> Progress {
        self.log.progress()
    }

    fn is_streaming(&self) -> bool {
        self.log.is_streaming() || self.wire.is_streaming() || self.server.as_ref().is_some_and(ServerLog::is_streaming)
    }
}
