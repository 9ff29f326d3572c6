//! A list of sessions that keeps itself up to date on threads of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Candidate, Found, Search};
use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::rules::{Checker, Finding, Level, Levels};
use crate::session::{Kind, Part, Session, ThreadId};
use crate::source::Unreadable;
use crate::text::brief::excerpt;

/// Work is done again after this long, or after as many times its own duration, whichever is later.
const MIN_INTERVAL: Duration = Duration::from_secs(1);
const INTERVAL_FACTOR: u32 = 20;
/// How often the list grows while many sessions are being looked at.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(40);
const MAX_PREVIEWED: usize = 12;
const SOURCE_CHARS: usize = 32;

/// What checking a whole session gave.
#[derive(Debug, Default)]
pub struct Verdict {
    pub errors: usize,
    pub warnings: usize,
    pub requests: u32,
    /// The gravest findings, each with the name of its source.
    pub findings: Vec<(Arc<Finding>, String)>,
    pub last_prompt: String,
    pub last_reply: String,
}

/// The list at one moment.
#[derive(Clone, Default)]
pub struct Listing {
    /// This project's first, and newest first.
    pub sessions: Arc<[Arc<Found>]>,
    /// How many files are still to be looked at; `None` until they have been counted.
    pub remaining: Option<usize>,
    /// The latest session of this project that began after the list was first made.
    pub newcomer: Option<Arc<Found>>,
    /// What could not be read, each with its cause.
    pub failures: Vec<String>,
}

/// Dropping it ends its threads.
pub struct Catalogue(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    woken: Condvar,
    changed: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    listing: Listing,
    wanted: Vec<Candidate>,
    checked: HashMap<Target, Checked>,
    is_dropped: bool,
}

struct Checked {
    file: Candidate,
    verdict: Result<Arc<Verdict>, String>,
    again_after: Instant,
}

fn rest_after(start: Instant) -> Instant {
    Instant::now() + MIN_INTERVAL.max(start.elapsed() * INTERVAL_FACTOR)
}

impl Catalogue {
    /// `changed` is called from other threads.
    pub fn start(search: Search, levels: Levels, changed: impl Fn() + Send + Sync + 'static) -> std::io::Result<Self> {
        let shared = Arc::new(Shared { state: Mutex::default(), woken: Condvar::new(), changed: Box::new(changed) });
        let lister = shared.clone();
        let checker = shared.clone();
        let catalogue = Self(shared);
        std::thread::Builder::new().name("lister".into()).spawn(move || lister.list(&search))?;
        std::thread::Builder::new()
            .name("checker".into())
            .spawn(move || checker.check(&Levels { least: Level::Warning, ..levels }))?;
        Ok(catalogue)
    }

    pub fn listing(&self) -> Listing {
        self.0.state.lock().listing.clone()
    }

    /// Says which sessions to check, in order. A check reads the whole log, so this is for those in view.
    pub fn want(&self, wanted: Vec<Candidate>) {
        let mut state = self.0.state.lock();
        if state.wanted != wanted {
            state.wanted = wanted;
            self.0.woken.notify_all();
        }
    }

    /// The last verdict, or why there is none; `None` until it has been checked.
    pub fn verdict(&self, target: &Target) -> Option<Result<Arc<Verdict>, String>> {
        self.0.state.lock().checked.get(target).map(|checked| checked.verdict.clone())
    }
}

impl Drop for Catalogue {
    fn drop(&mut self) {
        self.0.state.lock().is_dropped = true;
        self.0.woken.notify_all();
    }
}

impl Shared {
    fn list(&self, search: &Search) {
        let mut known: HashMap<Target, (Candidate, Option<Arc<Found>>)> = HashMap::new();
        for round in 0.. {
            let start = Instant::now();
            let candidates = search.candidates();
            let again = rest_after(start);
            let mut published = Instant::now();
            let mut listing = Listing { remaining: Some(0), ..self.state.lock().listing.clone() };
            let mut sessions = Vec::new();
            let mut earlier = std::mem::take(&mut known);
            let mut has_changed = round == 0 || candidates.len() != earlier.len();
            for (index, candidate) in candidates.iter().enumerate() {
                let found = match earlier.remove(&candidate.target) {
                    Some((file, found)) if file == *candidate => found,
                    before => {
                        let found = search.identify(candidate.clone()).map(Arc::new);
                        let is_new = round > 0 && before.is_none_or(|(_, found)| found.is_none());
                        listing.newcomer =
                            found.clone().filter(|found| is_new && found.is_in(&search.here)).or(listing.newcomer);
                        has_changed = true;
                        found
                    }
                };
                sessions.extend(found.clone());
                known.insert(candidate.target.clone(), (candidate.clone(), found));
                if round == 0 && published.elapsed() > PUBLISH_INTERVAL {
                    if !self.publish(
                        search,
                        &sessions,
                        Listing { remaining: Some(candidates.len() - index), ..Listing::default() },
                    ) {
                        return;
                    }
                    published = Instant::now();
                }
            }
            if has_changed {
                self.publish(search, &sessions, listing);
            }
            if self.woken.wait_while_until(&mut self.state.lock(), |state| !state.is_dropped, again).timed_out() {
                continue;
            }
            return;
        }
    }

    /// Returns whether anyone is still there to see it.
    fn publish(&self, search: &Search, sessions: &[Arc<Found>], listing: Listing) -> bool {
        let mut sessions = sessions.to_vec();
        search.arrange(&mut sessions);
        let mut state = self.state.lock();
        state.listing = Listing { sessions: sessions.into(), failures: search.failures(), ..listing };
        (self.changed)();
        !state.is_dropped
    }

    fn check(&self, levels: &Levels) {
        while let Some(file) = self.next_to_check() {
            let start = Instant::now();
            let session = engine::load(&Inputs::log(file.target.clone()));
            let verdict = session.and_then(|session| Verdict::of(&session, levels));
            let verdict = verdict.map(Arc::new).map_err(|error| error.cause);
            self.state
                .lock()
                .checked
                .insert(file.target.clone(), Checked { file, verdict, again_after: rest_after(start) });
            (self.changed)();
        }
    }

    fn next_to_check(&self) -> Option<Candidate> {
        let mut state = self.state.lock();
        while !state.is_dropped {
            let due = |file: &Candidate| match state.checked.get(&file.target) {
                Some(checked) => (checked.file != *file).then_some(Some(checked.again_after)),
                None => Some(None),
            };
            match state.wanted.iter().filter_map(|file| Some((due(file)?, file))).min_by_key(|&(due, _)| due) {
                Some((Some(due), _)) if due > Instant::now() => _ = self.woken.wait_until(&mut state, due),
                Some((_, file)) => return Some(file.clone()),
                None => self.woken.wait(&mut state),
            }
        }
        None
    }
}

impl Verdict {
    fn of(session: &Session, levels: &Levels) -> Result<Self, Unreadable> {
        let mut checker = Checker::new(levels.clone());
        checker.update(session);
        session.store.verify()?;
        let mut findings = checker.findings(session);
        let errors = findings.iter().filter(|finding| finding.level == Level::Error).count();
        let warnings = findings.len() - errors;
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
        findings.truncate(MAX_PREVIEWED);
        let thread = &session[ThreadId::MAIN];
        let last = |kind: Kind| {
            let id = thread.items().iter().rev().find(|&&id| session[id].kind == kind);
            id.map(|&id| excerpt(&session.read_start(id, Part::Screen, 2_000), 400)).unwrap_or_default()
        };
        Ok(Self {
            errors,
            warnings,
            requests: thread.last_request(),
            findings: findings.iter().map(|it| (it.clone(), excerpt(&session[it.source.name], SOURCE_CHARS))).collect(),
            last_prompt: last(Kind::Prompt),
            last_reply: last(Kind::Reply),
        })
    }
}
