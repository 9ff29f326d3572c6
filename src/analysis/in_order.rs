//! Works on many chunks at once, and takes in their results in order.
//!
//! Each result is taken in on the thread that made it. Freeing another thread's memory contends for that thread's
//! allocator, which cost a fifth of the time that calls take to read.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex};

const CHUNK: usize = 64;
/// How many finished chunks a thread holds before it waits for their turn.
const MAX_HELD: usize = 8;
/// The turn once a thread has panicked, so that no other waits for it.
const ABANDONED: usize = usize::MAX;

struct Turns<F> {
    take: Mutex<F>,
    /// The chunk whose results are taken in next. It changes only under the lock.
    turn: AtomicUsize,
    has_moved: Condvar,
}

/// Hands each input to `take` with what `work` made of it, in the order of the inputs.
///
/// Neither may wait on rayon: the thread could take up another worker meanwhile, which would wait for its own chunks.
pub fn for_each<I: Sync, T>(inputs: &[I], work: impl Fn(&I) -> T + Sync, mut take: impl FnMut(&I, T) + Send) {
    let chunks: Vec<&[I]> = inputs.chunks(CHUNK).collect();
    if chunks.len() <= 1 {
        return inputs.iter().for_each(|input| take(input, work(input)));
    }
    let turns = Turns { take: Mutex::new(take), turn: AtomicUsize::new(0), has_moved: Condvar::new() };
    let next = AtomicUsize::new(0);
    let worker = || {
        let _guard = AbandonOnPanic(&turns);
        let mut held = VecDeque::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(chunk) = chunks.get(index) else { return turns.hand_in(&chunks, &mut held, 0) };
            let mut results = Vec::with_capacity(chunk.len());
            for input in *chunk {
                turns.hand_in(&chunks, &mut held, MAX_HELD);
                results.push(work(input));
            }
            held.push_back((index, results));
        }
    };
    rayon::in_place_scope(|scope| {
        (1..rayon::current_num_threads().min(chunks.len())).for_each(|_| scope.spawn(|_| worker()));
        worker();
    });
}

impl<F> Turns<F> {
    /// Hands in the chunks whose turn has come, and waits for as long as more than `most` are left.
    fn hand_in<I, T>(&self, chunks: &[&[I]], held: &mut VecDeque<(usize, Vec<T>)>, most: usize)
    where
        F: FnMut(&I, T),
    {
        let turn = || self.turn.load(Ordering::Relaxed);
        while let count = held.len()
            && let Some((index, results)) = held.pop_front_if(|(index, _)| *index == turn() || count > most)
        {
            let mut take = self.take.lock();
            self.has_moved.wait_while(&mut take, |_| turn() < index);
            if turn() != ABANDONED {
                chunks[index].iter().zip(results).for_each(|(input, result)| take(input, result));
                self.turn.store(index + 1, Ordering::Relaxed);
                self.has_moved.notify_all();
            }
        }
    }
}

struct AbandonOnPanic<'a, F>(&'a Turns<F>);

impl<F> Drop for AbandonOnPanic<'_, F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _lock = self.0.take.lock();
            self.0.turn.store(ABANDONED, Ordering::Relaxed);
            self.0.has_moved.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_four_threads<T: Send>(run: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(run)
    }

    #[test]
    fn results_come_in_order_on_the_thread_that_made_them() {
        for count in [0, 1, CHUNK, CHUNK + 1, 100 * CHUNK + 3] {
            let inputs: Vec<usize> = (0..count).collect();
            let work = |&input: &usize| {
                if input % 1000 == 0 {
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
                (input * 2, std::thread::current().id())
            };
            let mut taken = Vec::new();
            let take =
                |&input: &usize, (double, maker)| taken.push((input, double, maker == std::thread::current().id()));
            on_four_threads(|| for_each(&inputs, work, take));
            assert_eq!(taken, inputs.iter().map(|&input| (input, input * 2, true)).collect::<Vec<_>>());
        }
    }

    #[test]
    #[should_panic = "one bad input"]
    fn a_panic_leaves_no_thread_waiting() {
        let inputs: Vec<usize> = (0..100 * CHUNK).collect();
        on_four_threads(|| for_each(&inputs, |&input| assert!(input != CHUNK, "one bad input"), |_, ()| {}));
    }
}
