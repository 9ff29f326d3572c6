//! Follows a session on a thread of its own, and keeps its findings up to date.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::{Inputs, Loader, advance_while};
use crate::analysis::Analysis;
use crate::analysis::expectations::Growth;
use crate::harness::{Feed, Step};
use crate::rules::{Checker, Finding, Levels};
use crate::session::Session;
use crate::source::{Progress, Unreadable, Waker, Watch};

/// How often files are looked at when no event comes.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The same for a pipe, which has no events at all.
const STREAM_POLL_INTERVAL: Duration = Duration::from_millis(30);
/// Spares a log in a busy folder from being looked at for every event there.
const DEBOUNCE: Duration = Duration::from_millis(5);

/// How long the first reading holds the lock before it lets a view in.
const TIME_SLICE: Duration = Duration::from_millis(10);
/// Reading waits while a view draws, so progress is announced only this often.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(150);

/// A log that was written to this recently is taken to be live.
pub const LIVE_THRESHOLD: Duration = Duration::from_secs(120);

/// All that is known at one moment.
#[derive(Default)]
pub struct State {
    pub session: Session,
    /// Grows each time that the log is read anew. Item ids of an earlier generation mean nothing.
    pub generation: u64,
    /// In the order of their subjects. They may lag a little behind the session.
    pub findings: Arc<[Arc<Finding>]>,
    /// What the findings rest on. It lags with them.
    pub analysis: Arc<Analysis>,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    Reading(Progress),
    Checking,
    /// Everything has been read and judged.
    Following,
    /// The same, and the input was a pipe that has closed.
    Ended,
    /// What was read before stays, and a new file at the path is picked up.
    Failed(String),
}

impl Default for Phase {
    fn default() -> Self {
        Self::Reading(Progress::default())
    }
}

/// A handle on a followed session. Dropping it stops the following.
pub struct Live {
    state: Arc<RwLock<State>>,
    stop: Arc<AtomicBool>,
    waker: Waker,
}

struct Follower {
    inputs: Inputs,
    is_pipe: bool,
    levels: Levels,
    state: Arc<RwLock<State>>,
    stop: Arc<AtomicBool>,
    watch: Watch,
    changed: Box<dyn Fn() + Send>,
}

impl Live {
    /// Returns once the log's format is known, or the log is seen to be empty so far, so that a missing or foreign
    /// file is an error here. `changed` is called from another thread after every change, and often while reading.
    pub fn start(inputs: Inputs, levels: Levels, changed: impl Fn() + Send + 'static) -> Result<Self, Unreadable> {
        let mut state = State::default();
        let mut loader = Loader::open(&inputs, &mut state.session, true)?;
        while !loader.is_recognised() && loader.advance(&mut state.session, true)? == Step::More {}
        let name = inputs.log.path.display().to_string();
        let watch = Watch::new();
        let live = Self { state: Arc::new(RwLock::new(state)), stop: Arc::default(), waker: watch.waker() };
        let state = live.state.clone();
        let stop = live.stop.clone();
        let is_pipe = !inputs.log.path.is_file();
        let follower = Follower { inputs, is_pipe, levels, state, stop, watch, changed: Box::new(changed) };
        let thread = std::thread::Builder::new().name("follower".into());
        thread.spawn(move || follower.run(loader)).map_err(|error| Unreadable::io(name, &error))?;
        Ok(live)
    }

    /// Reading waits while this is held, so hold it briefly, once at a time, and never take it inside a rayon job.
    /// It does not queue behind a reader of the log that waits for another holder, so a slow job never stalls a frame.
    pub fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read_recursive()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.waker.wake();
    }
}

impl Follower {
    fn run(mut self, mut loader: Loader) {
        let mut outcome = self.follow(&mut loader);
        while !self.stop.load(Ordering::Relaxed) {
            if let Err(error) = outcome {
                self.set_phase(Phase::Failed(error.to_string()));
                self.wait_for_another_file();
                if self.stop.load(Ordering::Relaxed) {
                    return;
                }
            }
            let mut session = Session::default();
            outcome = loader.reopen(&self.inputs, &mut session).and_then(|()| {
                let generation = self.state.read().generation + 1;
                *self.state.write() = State { session, generation, ..State::default() };
                (self.changed)();
                self.follow(&mut loader)
            });
        }
    }

    /// Returns when the session must be read anew, or is no longer wanted.
    fn follow(&mut self, loader: &mut Loader) -> Result<(), Unreadable> {
        let mut checker = Checker::new(self.levels.clone());
        let mut watched = 0;
        let mut announced = Instant::now();
        while !self.stop.load(Ordering::Relaxed) {
            let streaming = loader.is_streaming();
            let mut state = self.state.write();
            let start = Instant::now();
            let is_first_read = matches!(state.phase, Phase::Reading(_));
            let step = match is_first_read {
                true => advance_while(loader, &mut state.session, true, || start.elapsed() < TIME_SLICE)?,
                false => loader.advance(&mut state.session, true)?,
            };
            if loader.take_renumbered() {
                state.generation += 1;
                state.findings = Arc::default();
                state.analysis = Arc::default();
                state.phase = Phase::Reading(loader.progress());
                checker = Checker::new(self.levels.clone());
            }
            match step {
                Step::Stale => break,
                Step::More => {
                    if let Phase::Reading(progress) = &mut state.phase {
                        *progress = loader.progress();
                    }
                    RwLockWriteGuard::unlock_fair(state);
                    if !is_first_read || announced.elapsed() >= PROGRESS_INTERVAL {
                        announced = Instant::now();
                        (self.changed)();
                    }
                }
                Step::CaughtUp => {
                    let store = &state.session.store;
                    for file in store.files().skip(watched) {
                        self.watch.add(store.path(file));
                        watched += 1;
                    }
                    drop(state);
                    match self.judge(&mut checker, self.phase_at_rest(streaming)) {
                        Err(_) if !self.is_pipe && self.state.read().session.store.has_shrunk() => break,
                        outcome => outcome?,
                    }
                    std::thread::sleep(DEBOUNCE);
                    self.watch.wait(if streaming { STREAM_POLL_INTERVAL } else { POLL_INTERVAL });
                }
            }
        }
        Ok(())
    }

    fn phase_at_rest(&self, is_streaming: bool) -> Phase {
        if is_streaming || self.is_file() {
            Phase::Following
        } else if self.is_pipe {
            Phase::Ended
        } else {
            let name = self.inputs.log.path.file_name().unwrap_or_default().display();
            Phase::Failed(format!("{name}: it was deleted or moved; waiting for a new one"))
        }
    }

    fn growth(&self, phase: &Phase) -> Growth {
        let age = || self.inputs.log.path.metadata().ok()?.modified().ok()?.elapsed().ok();
        match phase {
            Phase::Following if self.is_pipe => Growth::Streaming,
            Phase::Following if age().is_none_or(|age| age < LIVE_THRESHOLD) => Growth::Live,
            _ => Growth::Ended,
        }
    }

    /// Findings that were made from text which could not be read are never shown.
    fn judge(&self, checker: &mut Checker, then: Phase) -> Result<(), Unreadable> {
        if matches!(self.state.read().phase, Phase::Reading(_)) {
            self.set_phase(Phase::Checking);
        }
        let has_changed = checker.follow(&self.state.read().session, self.growth(&then));
        self.state.read().session.store.verify()?;
        if has_changed {
            let findings = checker.findings(&self.state.read().session).into();
            // In one step, so that no view shows the findings of a log that still counts as being read.
            let mut state = self.state.write();
            let old_findings = std::mem::replace(&mut state.findings, findings);
            let old_analysis = std::mem::replace(&mut state.analysis, checker.analysis().clone());
            state.phase = then;
            drop(state);
            (self.changed)();
            // Freeing them takes long in a large session, and a frame would wait for the lock meanwhile.
            drop((old_findings, old_analysis));
        } else {
            self.set_phase(then);
        }
        Ok(())
    }

    fn set_phase(&self, phase: Phase) {
        if self.state.read().phase != phase {
            self.state.write().phase = phase;
            (self.changed)();
        }
    }

    fn is_file(&self) -> bool {
        self.inputs.log.path.is_file()
    }

    /// A pipe cannot be read twice, so for one this returns only at the end.
    fn wait_for_another_file(&self) {
        let stamp = || self.inputs.log.path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        let failed = stamp();
        while !self.stop.load(Ordering::Relaxed) && (!self.is_file() || stamp() == failed) {
            self.watch.wait(POLL_INTERVAL);
        }
    }
}
