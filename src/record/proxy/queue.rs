//! Carries exchanges from the thread that moves the traffic to the one that writes the capture.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;

use crate::record::capture::now;
use crate::record::exchange::{Ended, Key, Recorder, Request};
use crate::text::time::Millis;

/// While the disk hangs, requests beyond this are dropped, since the traffic must not wait.
const MAX_WAITING_BYTES: usize = 128 << 20;
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

enum Step {
    Request(Key, Box<Request>),
    Response(Key, Ended),
    Dropped,
}

#[derive(Default)]
struct Counts {
    requests: AtomicU64,
    waiting_bytes: AtomicUsize,
}

#[derive(Clone)]
pub struct Queue {
    steps: Sender<(Millis, Step)>,
    counts: Arc<Counts>,
}

pub struct Backlog {
    steps: Receiver<(Millis, Step)>,
    counts: Arc<Counts>,
}

pub fn new() -> (Queue, Backlog) {
    let (sender, receiver) = mpsc::channel();
    let counts = Arc::<Counts>::default();
    (Queue { steps: sender, counts: Arc::clone(&counts) }, Backlog { steps: receiver, counts })
}

impl Queue {
    /// `None` if the request is dropped.
    pub fn request(&self, request: Request) -> Option<Key> {
        if self.counts.waiting_bytes.load(Ordering::Relaxed) >= MAX_WAITING_BYTES {
            self.send(Step::Dropped);
            return None;
        }
        self.counts.waiting_bytes.fetch_add(request.body.len(), Ordering::Relaxed);
        let key = self.counts.requests.fetch_add(1, Ordering::Relaxed);
        self.send(Step::Request(key, Box::new(request)));
        Some(key)
    }

    pub fn response(&self, key: Key, ended: Ended) {
        self.send(Step::Response(key, ended));
    }

    fn send(&self, step: Step) {
        if self.steps.send((now(), step)).is_err() {
            log::debug!("the recorder has crashed, and the traffic goes on");
        }
    }
}

impl Backlog {
    /// Records until every [`Queue`] is dropped.
    pub fn record(self, mut recorder: Recorder) -> Result<()> {
        loop {
            match self.steps.recv_timeout(RETRY_INTERVAL) {
                Ok((time, Step::Request(key, request))) => {
                    self.counts.waiting_bytes.fetch_sub(request.body.len(), Ordering::Relaxed);
                    recorder.request(key, time, *request);
                }
                Ok((time, Step::Response(key, ended))) => recorder.response(key, time, ended),
                Ok((time, Step::Dropped)) => recorder.capture.skip_request(time, "the disk is not keeping up"),
                Err(RecvTimeoutError::Timeout) => _ = recorder.capture.retry(),
                Err(RecvTimeoutError::Disconnected) => return recorder.finish(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use hyper::body::Bytes;

    use super::*;

    #[test]
    fn requests_are_dropped_while_too_many_wait() {
        let (queue, backlog) = new();
        let body = Bytes::from(vec![0; MAX_WAITING_BYTES / 64]);
        let request = || Request {
            url: Default::default(),
            headers: Default::default(),
            body: body.clone(),
            origin: Default::default(),
        };
        assert_eq!((0..70).filter_map(|_| queue.request(request())).count(), 64);
        assert_eq!(backlog.steps.try_iter().filter(|(_, step)| matches!(step, Step::Dropped)).count(), 6);
    }
}
