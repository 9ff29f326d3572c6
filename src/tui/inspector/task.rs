//! Work on the whole session that is too slow for a frame. It runs on a thread of its own, while the view keeps the
//! last result.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use crate::engine::{Live, State};
use crate::tui::app::Waker;

/// Work on a session with no more items than this takes a few milliseconds, and is done within the frame.
const MAX_INLINE_ITEMS: usize = 10_000;

/// What a task needs to reach the log, and to ask for a frame when it is done.
#[derive(Clone)]
pub struct Runner {
    pub live: Arc<Live>,
    pub waker: Waker,
}

/// The state of the log that a result was made from.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    generation: u64,
    session: usize,
    analysis: usize,
}

impl Version {
    fn of(state: &State) -> Self {
        Self { generation: state.generation, session: state.session.revision(), analysis: state.analysis.revision() }
    }
}

struct Outcome<K, T> {
    key: K,
    version: Version,
    value: T,
    duration: Duration,
}

/// One job runs at a time. Keys that come and go meanwhile are skipped, so the newest wins.
pub struct Task<K, T> {
    latest: Option<Outcome<K, T>>,
    running: Option<Receiver<Outcome<K, T>>>,
}

impl<K, T> Default for Task<K, T> {
    fn default() -> Self {
        Self { latest: None, running: None }
    }
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Task<K, T> {
    /// Asks for the result for this key and the log as it is. Returns whether there is a new one.
    pub fn update(&mut self, runner: &Runner, state: &State, key: K, work: fn(&State, &K) -> T) -> bool {
        let has_arrived = self.receive();
        self.latest.take_if(|latest| latest.version.generation != state.generation);
        let same_key = self.latest.as_ref().filter(|latest| latest.key == key);
        if self.running.is_some() || same_key.is_some_and(|latest| latest.version == Version::of(state)) {
            return has_arrived;
        }
        let run = move |state: &State| {
            let started = Instant::now();
            let value = work(state, &key);
            Outcome { key, version: Version::of(state), value, duration: started.elapsed() }
        };
        if state.session.len() <= MAX_INLINE_ITEMS {
            self.latest = Some(run(state));
            return true;
        }
        // The log is not read on while a job holds it, so a job that repeats rests for as long as it worked.
        let rest = same_key.map_or(Duration::ZERO, |latest| latest.duration);
        let (sender, receiver) = mpsc::channel();
        let Runner { live, waker } = runner.clone();
        let generation = state.generation;
        thread::spawn(move || {
            thread::sleep(rest);
            let state = live.read();
            // A key means nothing in a log that was read anew.
            if state.generation == generation {
                _ = sender.send(run(&state));
            }
            drop(sender);
            waker.wake();
        });
        self.running = Some(receiver);
        has_arrived
    }

    fn receive(&mut self) -> bool {
        match self.running.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => false,
            Some(outcome) => {
                self.running = None;
                outcome.map(|outcome| self.latest = Some(outcome)).is_ok()
            }
        }
    }

    /// The last result for this key. It may lag behind the log.
    pub fn get(&self, key: &K) -> Option<&T> {
        self.latest.as_ref().filter(|latest| latest.key == *key).map(|latest| &latest.value)
    }

    /// The last result, whatever its key.
    pub fn latest(&self) -> Option<&T> {
        self.latest.as_ref().map(|latest| &latest.value)
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Hands over one result for this key as soon as there is one, even if the log has grown since.
    pub fn run(&mut self, runner: &Runner, state: &State, key: K, work: fn(&State, &K) -> T) -> Option<T> {
        self.receive();
        self.latest.take_if(|latest| latest.key != key || latest.version.generation != state.generation);
        if self.latest.is_none() {
            self.update(runner, state, key.clone(), work);
        }
        self.latest.take_if(|latest| latest.key == key).map(|latest| latest.value)
    }
}
