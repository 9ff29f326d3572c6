//! Finds the sessions on this machine, or in a folder.
//!
//! Finding takes a walk and a `stat` for each file. What a session is about takes a [`glance`] at its ends, which
//! callers ask for when they need it, newest first.

mod catalogue;
mod choose;
mod folder;
mod index;
pub mod samples;
mod since;
mod verdict;

use std::borrow::Borrow;
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rayon::prelude::*;

pub use catalogue::{Catalogue, Listing};
pub use choose::{by_id, latest};
pub use folder::{Contents, is_named_as_json_lines, may_be_log};
pub use since::Since;
pub use verdict::Verdict;

use crate::engine::LIVE_THRESHOLD;
use crate::harness::{self, Environment, Glance, HARNESSES, Harness, Target};
use crate::source::{self, Unreadable};

/// Where to look.
#[derive(Clone)]
pub struct Search {
    /// Each with the harness that keeps it, or `None` for a folder that may hold any logs.
    places: Vec<(PathBuf, Option<&'static Harness>)>,
    /// The sessions of the project in this folder come first.
    pub here: PathBuf,
    /// Whether to leave out other projects' sessions, unless their logs lie in that folder.
    only_here: bool,
    /// What could not be read so far, each with its cause.
    failures: Arc<Mutex<BTreeSet<String>>>,
}

/// A file, or a session in a database, that may be a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub target: Target,
    pub modified: SystemTime,
    /// 0 for a session in a database.
    pub size: u64,
    /// What a database says of it.
    listed: Option<Glance>,
}

/// A session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub file: Candidate,
    pub about: Glance,
}

impl Search {
    /// Every harness's own folders, and the user's extra ones.
    pub fn machine(environment: &Environment, extra: &[PathBuf]) -> Self {
        let own = |&harness: &&'static Harness| {
            (harness.folders)(environment).into_iter().map(move |place| (place, Some(harness)))
        };
        Self::of(HARNESSES.iter().flat_map(own).chain(extra.iter().map(|folder| (folder.clone(), None))).collect())
    }

    /// The logs in one folder.
    pub fn folder(folder: &Path) -> Self {
        Self::of(vec![(folder.to_owned(), None)])
    }

    fn of(places: Vec<(PathBuf, Option<&'static Harness>)>) -> Self {
        let here = std::env::current_dir().inspect_err(|error| log::debug!("no working folder: {error}"));
        let places = places.into_iter().map(|(place, harness)| (source::native(&place), harness)).collect();
        Self { places, here: here.unwrap_or_default(), only_here: false, failures: Arc::default() }
    }

    /// Narrows the search to the logs in a folder and the sessions that ran in it.
    pub fn of_project(mut self, folder: &Path) -> Self {
        self.places.insert(0, (folder.to_owned(), None));
        // Resolving links gives the path that a harness logs, except on Windows, whose working folder keeps them.
        let here = if cfg!(windows) { std::path::absolute(folder) } else { folder.canonicalize() };
        Self { here: here.unwrap_or_else(|_| folder.to_owned()), only_here: true, ..self }
    }

    /// `None` if it is no session, nobody has said anything in it yet, or the search leaves it out.
    pub fn identify(&self, file: Candidate) -> Option<Found> {
        let path = &file.target.path;
        let Some(about) = file.listed.clone().or_else(|| harness::glance(path)) else {
            match harness::list(path) {
                Err(error) if !error.is_foreign && !matches!(path.try_exists(), Ok(false)) => self.fail(&error),
                _ => log::debug!("{}: no session to list", path.display()),
            }
            return None;
        };
        let is_saved_here = self.places.first().is_some_and(|(folder, _)| file.target.path.starts_with(folder));
        Some(Found { file, about }).filter(|found| !self.only_here || is_saved_here || found.is_in(&self.here))
    }

    /// The folders and files that the search has not been able to read, each with its cause.
    pub fn failures(&self) -> Vec<String> {
        self.failures.lock().iter().cloned().collect()
    }

    fn fail(&self, error: &Unreadable) {
        self.failures.lock().insert(error.to_string());
    }

    /// The folders and databases that are searched, whether or not they exist.
    pub fn places(&self) -> impl Iterator<Item = &Path> {
        self.places.iter().map(|(place, _)| place.as_path())
    }

    /// Newest first. No log is read.
    pub fn candidates(&self) -> Vec<Candidate> {
        let files: HashSet<_> =
            self.places().enumerate().flat_map(|(place, path)| self.walk(place, path).files).collect();
        let mut candidates: Vec<_> = files.into_iter().flat_map(Candidate::all_in).collect();
        candidates.sort_by(newest_first);
        candidates
    }

    /// What lies in a folder at or below the place of that number. Of the files, those that may hold sessions.
    fn walk(&self, place: usize, root: &Path) -> Contents {
        let (place, harness) = &self.places[place];
        let mut contents = Contents::of(root);
        contents.unreadable.iter().for_each(|error| self.fail(error));
        contents.files.retain(|path| match harness {
            Some(harness) => path == place || (harness.is_session)(path),
            None => folder::is_named_as_log(path),
        });
        contents
    }

    /// This project's sessions first, and newest first.
    pub fn sessions(&self) -> Vec<Found> {
        let mut sessions: Vec<Found> =
            self.candidates().into_par_iter().filter_map(|file| self.identify(file)).collect();
        self.arrange(&mut sessions);
        sessions
    }

    /// Puts this project's sessions before the others, which are newest first. Several files can continue one session,
    /// and the newest stands for it; but in a folder that the user named, every file is listed.
    fn arrange(&self, sessions: &mut Vec<impl Borrow<Found>>) {
        let mut ids = HashSet::new();
        let mut is_first = |about: &Glance| about.id.clone().is_none_or(|id| ids.insert((about.harness, id)));
        sessions.retain(|session| self.only_here || is_first(&session.borrow().about));
        sessions.sort_by_cached_key(|session| {
            let session = session.borrow();
            (!session.is_in(&self.here), Reverse(session.last_active()))
        });
    }
}

impl Candidate {
    /// The file itself, or the sessions of a database.
    pub fn all_in(path: PathBuf) -> Vec<Self> {
        Self::file(path).or_its_sessions()
    }

    /// One that cannot be looked at counts as old and empty. Whoever goes on to read it meets the cause, and tells it.
    fn file(path: PathBuf) -> Self {
        let file = path.metadata().ok();
        let modified = file.as_ref().and_then(|file| file.modified().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        Self { target: Target::file(path), modified, size: file.map_or(0, |file| file.len()), listed: None }
    }

    /// Opens the file to see whether it is a database.
    fn or_its_sessions(self) -> Vec<Self> {
        let Ok(Some(sessions)) = harness::list(&self.target.path) else { return vec![self] };
        let in_database = |(about, modified): (Glance, SystemTime)| Self {
            target: Target { path: self.target.path.clone(), session: about.id.clone() },
            modified,
            size: 0,
            listed: Some(about),
        };
        sessions.into_iter().map(in_database).collect()
    }

    fn is_growing(&self) -> bool {
        self.modified.elapsed().unwrap_or_default() < LIVE_THRESHOLD
    }
}

fn newest_first(a: &Candidate, b: &Candidate) -> Ordering {
    let by_name = || (&a.target.path, &a.target.session).cmp(&(&b.target.path, &b.target.session));
    b.modified.cmp(&a.modified).then_with(by_name)
}

impl Found {
    /// By its last record, since a copy of an old log is a new file. A log without times goes by its file.
    fn last_active(&self) -> SystemTime {
        let since_epoch = self.about.last_time.and_then(|time| u64::try_from(time).ok()).map(Duration::from_millis);
        let last_record = since_epoch.and_then(|time| SystemTime::UNIX_EPOCH.checked_add(time));
        last_record.map_or(self.file.modified, |time| time.min(self.file.modified))
    }

    pub fn age(&self) -> Duration {
        self.last_active().elapsed().unwrap_or_default()
    }

    pub fn is_live(&self) -> bool {
        self.age() < LIVE_THRESHOLD
    }

    /// Whether the session ran in this folder.
    pub fn is_in(&self, folder: &Path) -> bool {
        self.about.cwd.as_deref().is_some_and(|cwd| source::is_same_folder(Path::new(cwd), folder))
    }

    /// The name of the folder that it ran in. A log may come from another system, so both separators count.
    pub fn project(&self) -> &str {
        self.about
            .cwd
            .as_deref()
            .and_then(|cwd| cwd.rsplit(['/', '\\']).find(|name| !name.is_empty()))
            .unwrap_or_default()
    }
}
