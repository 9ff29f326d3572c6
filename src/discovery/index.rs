//! What a search has found so far, so that looking again costs little.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::{HashMap, HashSet};

use super::{Candidate, Found, Search, newest_first};
use crate::harness::Target;

/// How many of the newest files that are not sessions themselves are watched for one.
const MAX_PENDING: usize = 64;
/// The coarsest step in which file systems keep times.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

pub struct Index {
    search: Search,
    entries: HashMap<Target, Entry>,
    /// Every folder below the search's places, each with the number of its place.
    folders: HashSet<(usize, PathBuf)>,
    /// Databases, and logs in which nobody has spoken yet: a session can start in them without a new file.
    pending: HashSet<PathBuf>,
    looked_at: SystemTime,
    has_changed: bool,
}

struct Entry {
    file: Candidate,
    session: Option<Arc<Found>>,
}

impl Index {
    pub fn new(search: Search) -> Self {
        Self {
            search,
            entries: HashMap::default(),
            folders: HashSet::default(),
            pending: HashSet::default(),
            looked_at: SystemTime::now(),
            has_changed: true,
        }
    }

    pub fn search(&self) -> &Search {
        &self.search
    }

    /// Goes through every file, forgets those that are gone, and returns the new and changed ones, newest first.
    pub fn scan(&mut self) -> Vec<Candidate> {
        self.looked_at = SystemTime::now();
        self.folders = self.search.places().map(Path::to_owned).enumerate().collect();
        let paths = self.walk(self.folders.iter().cloned().collect());
        let (mut files, mut others): (Vec<_>, Vec<_>) =
            paths.into_iter().map(Candidate::file).partition(|file| self.is_session(&file.target));
        others.sort_by_key(|file| Reverse(file.modified));
        self.pending = others.iter().take(MAX_PENDING).map(|file| file.target.path.clone()).collect();
        files.extend(others.into_iter().flat_map(Candidate::or_its_sessions));

        let present: HashSet<&Target> = files.iter().map(|file| &file.target).collect();
        let count = self.entries.len();
        self.entries.retain(|target, _| present.contains(target));
        self.has_changed |= self.entries.len() < count;
        self.changed_among(files)
    }

    /// Like [`scan`](Self::scan), but only where a session may have started: known ones are not looked at.
    ///
    /// This takes a `stat` for each folder. File events would take a watch for each, out of a limit that the user's
    /// editor shares, and do not come from network drives.
    pub fn scan_for_new(&mut self) -> Vec<Candidate> {
        let since = std::mem::replace(&mut self.looked_at, SystemTime::now()) - TIME_RESOLUTION;
        let is_changed = |folder: &Path| folder.metadata().and_then(|it| it.modified()).is_ok_and(|time| time >= since);
        let changed = self.folders.iter().filter(|(_, folder)| is_changed(folder)).cloned().collect();
        let mut paths = self.walk(changed);
        paths.extend(self.pending.drain());
        self.pending = paths.into_iter().filter(|path| !self.is_session(&Target::file(path))).collect();
        let files = self.pending.iter().cloned().flat_map(Candidate::all_in);
        self.changed_among(files.filter(|file| !self.is_session(&file.target)).collect())
    }

    /// Reads what a file from a scan is about. Returns its session if it had none before.
    pub fn update(&mut self, file: Candidate) -> Option<Arc<Found>> {
        let session = self.search.identify(file.clone()).map(Arc::new);
        let before = self.entries.insert(file.target.clone(), Entry { file, session: session.clone() });
        let was_session = before.is_some_and(|entry| entry.session.is_some());
        self.has_changed |= was_session || session.is_some();
        session.filter(|_| !was_session)
    }

    /// Whether the sessions have changed since this was last asked.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// This project's first, and newest first.
    pub fn sessions(&self) -> Vec<Arc<Found>> {
        let mut sessions: Vec<_> = self.entries.values().filter_map(|entry| entry.session.clone()).collect();
        sessions.sort_unstable_by(|a, b| newest_first(&a.file, &b.file));
        self.search.arrange(&mut sessions);
        sessions
    }

    fn is_session(&self, target: &Target) -> bool {
        self.entries.get(target).is_some_and(|entry| entry.session.is_some())
    }

    fn changed_among(&self, mut files: Vec<Candidate>) -> Vec<Candidate> {
        files.retain(|file| self.entries.get(&file.target).is_none_or(|entry| entry.file != *file));
        files.sort_by(newest_first);
        files
    }

    /// The files below these folders. The folders on the way are noted.
    fn walk(&mut self, mut roots: Vec<(usize, PathBuf)>) -> HashSet<PathBuf> {
        roots.sort();
        roots.dedup_by(|(place, inner), (outer_place, outer)| place == outer_place && inner.starts_with(outer));
        let mut files = HashSet::default();
        for (place, root) in roots {
            let contents = self.search.walk(place, &root);
            self.folders.extend(contents.folders.into_iter().map(|folder| (place, folder)));
            files.extend(contents.files);
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const PROMPT: &str = r#"{"type":"message","id":"1","parentId":null,"message":{"role":"user","content":"Hello."}}"#;

    fn write(folder: &Path, id: &str, records: &[&str]) -> PathBuf {
        fs::create_dir_all(folder).unwrap();
        let path = folder.join(format!("{id}.jsonl"));
        let header = format!(r#"{{"type":"session","version":3,"id":"{id}","cwd":"/code"}}"#);
        fs::write(&path, [&[header.as_str()], records, &[""]].concat().join("\n")).unwrap();
        path
    }

    /// The ids of the sessions that a scan shows for the first time.
    fn started(index: &mut Index, scan: fn(&mut Index) -> Vec<Candidate>) -> Vec<String> {
        scan(index).into_iter().filter_map(|file| index.update(file)?.about.id.clone()).collect()
    }

    #[test]
    fn a_session_is_noticed_in_a_place_or_a_folder_that_is_new() {
        let home = tempfile::tempdir().unwrap();
        let place = home.path().join("sessions");
        let mut index = Index::new(Search::folder(&place));
        assert!(index.scan().is_empty());
        write(&place.join("one"), "a", &[PROMPT]);
        assert_eq!(started(&mut index, Index::scan_for_new), ["a"]);
        write(&place.join("two/deep"), "b", &[PROMPT]);
        assert_eq!(started(&mut index, Index::scan_for_new), ["b"]);
        assert_eq!(index.sessions().len(), 2);
    }

    #[test]
    fn a_log_is_noticed_at_its_first_prompt_though_its_folder_has_not_changed() {
        let place = tempfile::tempdir().unwrap();
        write(place.path(), "a", &[]);
        let mut index = Index::new(Search::folder(place.path()));
        assert!(started(&mut index, Index::scan).is_empty());
        write(place.path(), "a", &[PROMPT]);
        index.looked_at += Duration::from_secs(3600);
        assert_eq!(started(&mut index, Index::scan_for_new), ["a"]);
    }

    #[test]
    fn only_a_whole_scan_reads_a_known_session_again_and_only_after_a_change() {
        let place = tempfile::tempdir().unwrap();
        let path = write(place.path(), "a", &[PROMPT]);
        let mut index = Index::new(Search::folder(place.path()));
        assert_eq!(started(&mut index, Index::scan), ["a"]);
        assert!(index.take_changed());
        assert!(index.scan().is_empty());
        assert!(!index.take_changed());

        write(place.path(), "a", &[PROMPT, PROMPT]);
        assert!(index.scan_for_new().is_empty());
        assert!(started(&mut index, Index::scan).is_empty());
        assert!(index.take_changed());
        assert_eq!(index.sessions()[0].file.size, path.metadata().unwrap().len());

        fs::remove_file(path).unwrap();
        assert!(index.scan().is_empty());
        assert!(index.take_changed() && index.sessions().is_empty());
    }
}
