//! Runs the two halves of reading side by side: taking one batch, and scanning the next.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How long the scanning thread stays awake for the other. Waking it would take a tenth of a batch's time.
const MAX_WAIT: Duration = Duration::from_micros(300);

#[derive(Default)]
pub struct Pipeline {
    /// Whether the calling thread last scanned, and left the taking to the other.
    has_swapped: bool,
}

impl Pipeline {
    pub fn run<T: Send>(&mut self, take: impl FnOnce() + Send, scan: impl FnOnce() -> T + Send) -> T {
        let is_taking = AtomicBool::new(false);
        let take = || {
            is_taking.store(true, Ordering::Relaxed);
            take();
            is_taking.store(false, Ordering::Relaxed);
        };
        let scan = || {
            let scanned = scan();
            let since = Instant::now();
            while is_taking.load(Ordering::Relaxed) && since.elapsed() < MAX_WAIT {
                std::thread::yield_now();
            }
            scanned
        };
        // Of two cores, the one that scanned a batch also takes it, and so finds it in its own cache.
        self.has_swapped = !self.has_swapped && rayon::current_num_threads() == 2;
        if self.has_swapped { rayon::join(scan, take).0 } else { rayon::join(take, scan).1 }
    }
}
