//! Reads many logs on all cores, and holds one session for each core at a time.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use foldhash::HashSet;

use super::{Inputs, load};
use crate::session::{Marks, Session, Thread};
use crate::source::Unreadable;

/// What was made of one log.
pub struct Loaded<T> {
    pub value: T,
    pub unknown_records: usize,
    /// Its sub-agents' logs and captures that could not be read.
    pub unread: Vec<Unreadable>,
    /// Whether it is a sub-agent's log that was also read with its parent's.
    pub is_part: bool,
    agent_files: Vec<PathBuf>,
}

/// Lets another thread stop the work, and tells it of each log that is done.
pub struct Control<'a> {
    pub is_cancelled: &'a AtomicBool,
    pub on_step: &'a (dyn Fn() + Sync),
}

/// In the order of the jobs, each of whose index `work` gets. After a cancellation, some are missing at the end.
///
/// Threads of their own, since a rayon worker that waits takes up another job, and so would hold many sessions at once.
pub fn load_each<T: Send>(
    jobs: &[Inputs],
    control: &Control,
    work: impl Fn(usize, &Session) -> T + Sync,
) -> Vec<Result<Loaded<T>, Unreadable>> {
    let next = AtomicUsize::new(0);
    let take = || (!control.is_cancelled.load(Ordering::Relaxed)).then(|| next.fetch_add(1, Ordering::Relaxed));
    let run = |index: usize| {
        let outcome = load(&jobs[index]).and_then(|session| {
            let value = work(index, &session);
            let store = &session.store;
            store.verify()?;
            let agent_files = agent_files(&session);
            let unread = store.unread().to_vec();
            Ok(Loaded { value, unknown_records: session.unknown(), unread, is_part: false, agent_files })
        });
        (control.on_step)();
        (index, outcome)
    };
    let worker = || std::iter::from_fn(take).take_while(|&index| index < jobs.len()).map(run).collect::<Vec<_>>();
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..rayon::current_num_threads()).map(|_| scope.spawn(worker)).collect();
        let finish =
            |worker: std::thread::ScopedJoinHandle<_>| worker.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        workers.into_iter().flat_map(finish).collect()
    });
    outcomes.sort_by_key(|&(index, _)| index);
    let mut outcomes: Vec<_> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
    mark_parts(jobs, &mut outcomes);
    outcomes
}

/// A fork may read its parent's log too, and that one stays a session of its own.
fn agent_files(session: &Session) -> Vec<PathBuf> {
    let own = |thread: &Thread| {
        thread.items().iter().map(|&id| &session[id]).find(|it| !it.is(Marks::INHERITED)).map(|it| it.file)
    };
    let files = session.threads().skip(1).filter_map(|(_, thread)| own(thread));
    files.filter_map(|file| session.store.path(file).canonicalize().ok()).collect()
}

fn mark_parts<T>(jobs: &[Inputs], outcomes: &mut [Result<Loaded<T>, Unreadable>]) {
    let own_file = |job: &Inputs| job.log.path.canonicalize().ok();
    let mut parts = HashSet::default();
    for (job, loaded) in jobs.iter().zip(outcomes.iter_mut()).filter_map(|(job, it)| Some((job, it.as_mut().ok()?))) {
        let files = std::mem::take(&mut loaded.agent_files);
        let own = if files.is_empty() { None } else { own_file(job) };
        parts.extend(files.into_iter().filter(|file| Some(file) != own.as_ref()));
    }
    if !parts.is_empty() {
        for (job, outcome) in jobs.iter().zip(outcomes) {
            outcome
                .iter_mut()
                .for_each(|loaded| loaded.is_part = own_file(job).is_some_and(|file| parts.contains(&file)));
        }
    }
}
