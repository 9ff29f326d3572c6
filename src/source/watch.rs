//! Waits until files may have changed.
//!
//! File events are hints only: macOS can stay silent while the writer holds the file open, and network drives send
//! none. So every wait also ends on a timer, after which the caller looks for itself.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

pub struct Watch {
    /// `None` where the system has no watches left; the timer then does all the work.
    watcher: Option<RecommendedWatcher>,
    folders: HashSet<PathBuf>,
    waker: Waker,
    woken: Receiver<()>,
}

/// Ends a wait from another thread.
#[derive(Clone)]
pub struct Waker(SyncSender<()>);

impl Waker {
    pub fn wake(&self) {
        _ = self.0.try_send(());
    }
}

impl Watch {
    pub fn new() -> Self {
        let (sender, woken) = sync_channel(1);
        let waker = Waker(sender);
        let on_event = waker.clone();
        // The default mask reports opens too, so our own reads would wake us.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(move |_| on_event.wake(), config);
        let watcher = watcher.inspect_err(|error| log::debug!("no file events, so only the timer runs: {error}")).ok();
        Self { watcher, folders: HashSet::new(), waker, woken }
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Watches a file through its folder, since a watch on the file itself goes silent once it is replaced.
    pub fn add(&mut self, file: &Path) {
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if let Some(watcher) = &mut self.watcher
            && !self.folders.contains(folder)
        {
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                log::debug!("no file events for {}: {error}", folder.display());
            }
            self.folders.insert(folder.to_owned());
        }
    }

    /// Returns at the next event, or after `most`.
    pub fn wait(&self, most: Duration) {
        _ = self.woken.recv_timeout(most);
    }
}
