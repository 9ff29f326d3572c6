//! A list of sessions that keeps itself up to date on threads of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::index::Index;
use super::{Candidate, Found, Search, Verdict};
use crate::engine::{self, Inputs};
use crate::harness::Target;
use crate::rules::{Level, Levels};

const SCANS: Pace = Pace { factor: 200, max_rest: Duration::from_secs(60) };
const CHECKS: Pace = Pace { factor: 100, max_rest: Duration::from_secs(600) };
const MIN_REST: Duration = Duration::from_secs(1);
/// How often the list grows while many sessions are being looked at.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(40);

/// Keeps repeated work to a small share of a core, however much there is of it.
struct Pace {
    /// The rest is this many times as long as the work.
    factor: u32,
    max_rest: Duration,
}

impl Pace {
    fn rest_after(&self, work: Duration) -> Duration {
        (work * self.factor).clamp(MIN_REST, self.max_rest)
    }

    /// When to repeat work that began at `start` and has just ended.
    fn next_after(&self, start: Instant) -> Instant {
        Instant::now() + self.rest_after(start.elapsed())
    }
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
    ended: Instant,
    took: Duration,
}

impl Catalogue {
    /// `changed` is called from other threads.
    pub fn start(search: Search, levels: Levels, changed: impl Fn() + Send + Sync + 'static) -> std::io::Result<Self> {
        let shared = Arc::new(Shared { state: Mutex::default(), woken: Condvar::new(), changed: Box::new(changed) });
        let lister = shared.clone();
        let checker = shared.clone();
        let catalogue = Self(shared);
        std::thread::Builder::new().name("lister".into()).spawn(move || lister.list(Index::new(search)))?;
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
    /// New sessions are looked for often, since that is cheap. Changes to known ones take a whole scan.
    fn list(&self, mut index: Index) {
        self.list_first(&mut index);
        let mut newcomer = None;
        // The first scan read every log, so it says nothing of how long the others take.
        let mut next_scan = Instant::now() + MIN_REST;
        let mut next_look = next_scan;
        while self.rest_until(next_scan.min(next_look)) {
            let start = Instant::now();
            let is_whole = start >= next_scan;
            let files = if is_whole { index.scan() } else { index.scan_for_new() };
            let started: Vec<_> = files.into_iter().filter_map(|file| index.update(file)).collect();
            newcomer = started.into_iter().find(|session| session.is_in(&index.search().here)).or(newcomer);
            if index.take_changed() {
                self.publish(&index, 0, newcomer.clone());
            }
            if is_whole {
                next_scan = SCANS.next_after(start);
                next_look = next_look.max(Instant::now() + MIN_REST);
            } else {
                next_look = SCANS.next_after(start);
            }
        }
    }

    /// Shows the sessions as they are read, newest first.
    fn list_first(&self, index: &mut Index) {
        let mut files = index.scan().into_iter();
        let mut published = Instant::now();
        while let Some(file) = files.next().filter(|_| !self.state.lock().is_dropped) {
            index.update(file);
            if published.elapsed() > PUBLISH_INTERVAL {
                self.publish(index, files.len(), None);
                published = Instant::now();
            }
        }
        index.take_changed();
        self.publish(index, 0, None);
    }

    /// Returns whether the catalogue is still wanted.
    fn rest_until(&self, end: Instant) -> bool {
        let mut state = self.state.lock();
        self.woken.wait_while_until(&mut state, |state| !state.is_dropped, end);
        !state.is_dropped
    }

    fn publish(&self, index: &Index, remaining: usize, newcomer: Option<Arc<Found>>) {
        let failures = index.search().failures();
        let listing = Listing { sessions: index.sessions().into(), remaining: Some(remaining), newcomer, failures };
        self.state.lock().listing = listing;
        (self.changed)();
    }

    fn check(&self, levels: &Levels) {
        while let Some(file) = self.next_to_check() {
            let start = Instant::now();
            let session = engine::load(&Inputs::log(file.target.clone()));
            let verdict = session.and_then(|session| Verdict::of(&session, levels));
            let verdict = verdict.map(Arc::new).map_err(|error| error.cause);
            let checked = Checked { file, verdict, ended: Instant::now(), took: start.elapsed() };
            self.state.lock().checked.insert(checked.file.target.clone(), checked);
            (self.changed)();
        }
    }

    fn next_to_check(&self) -> Option<Candidate> {
        let mut state = self.state.lock();
        while !state.is_dropped {
            match state.next_due() {
                Some((Some(due), _)) if due > Instant::now() => _ = self.woken.wait_until(&mut state, due),
                Some((_, file)) => return Some(file.clone()),
                None => self.woken.wait(&mut state),
            }
        }
        None
    }
}

impl State {
    /// The wanted session that is due first, with the time, which is `None` for one that was never checked.
    ///
    /// A check reads the whole log. So that many growing logs cost no more than one, they share one pace; the first,
    /// which is previewed, has its own.
    fn next_due(&self) -> Option<(Option<Instant>, &Candidate)> {
        let live = self.wanted.iter().filter(|file| file.is_growing()).count().max(1) as u32;
        let due = |(index, file): (usize, &Candidate)| match self.checked.get(&file.target) {
            None => Some(None),
            Some(checked) if checked.file == *file => None,
            Some(checked) => {
                let shares = if index == 0 { 1 } else { live };
                Some(Some(checked.ended + CHECKS.rest_after(checked.took * shares)))
            }
        };
        self.wanted.iter().enumerate().filter_map(|it| Some((due(it)?, it.1))).min_by_key(|&(due, _)| due)
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    /// So many live logs in view, each of which took 50 ms to check. Returns the state and the time of those checks.
    fn checked(count: usize) -> (State, Instant) {
        let mut state = State::default();
        let ended = Instant::now();
        for number in 0..count {
            let file = Candidate {
                target: Target::file(number.to_string()),
                modified: SystemTime::now(),
                size: 1,
                listed: None,
            };
            let took = Duration::from_millis(50);
            state
                .checked
                .insert(file.target.clone(), Checked { file: file.clone(), verdict: Ok(Arc::default()), ended, took });
            state.wanted.push(file);
        }
        (state, ended)
    }

    #[test]
    fn growing_logs_share_one_pace_and_the_previewed_one_has_its_own() {
        let (mut state, ended) = checked(10);
        let due = |state: &State| state.next_due().map(|(due, _)| due.map(|due| (due - ended).as_secs()));
        assert_eq!(due(&state), None);
        state.wanted[3].size += 1;
        assert_eq!(due(&state), Some(Some(50)));
        state.wanted[0].size += 1;
        assert_eq!(due(&state), Some(Some(5)));
        state.checked.remove(&Target::file("7"));
        assert_eq!(due(&state), Some(None));
    }
}
