//! Where rollouts are, and how to find one by its id without walking the whole tree.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;
use walkdir::WalkDir;

use crate::debug_log::optional;
use crate::harness::Environment;
use crate::source::contained;
use crate::text::time::Millis;

const LIVE: &str = "sessions";
const ARCHIVE: &str = "archived_sessions";
const ID_LENGTH: usize = 36;
const DAY: Millis = 24 * 60 * 60 * 1000;
/// A header names its source within this many bytes, ahead of the long system prompt.
const HEAD_BYTES: u64 = 2048;

pub fn folders(environment: &Environment) -> Vec<PathBuf> {
    let home = environment.path_or("CODEX_HOME", ".codex");
    vec![home.join(LIVE), home.join(ARCHIVE)]
}

/// A sub-agent's file is named like any other, so this looks at its first bytes.
pub fn is_session(path: &Path) -> bool {
    let is_agent = || {
        let file = File::open(path).ok()?;
        let mut head = Vec::new();
        if path.extension()? == "zst" {
            zstd::Decoder::new(file).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        } else {
            file.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        }
        memmem::find(&head, br#"{"subagent":"#)
    };
    rollout_id(path).is_some() && !(path.is_file() && is_agent().is_some())
}

/// The last UUID of a rollout's name.
pub fn rollout_id(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?;
    let stem = name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")?;
    stem.get(stem.len().saturating_sub(ID_LENGTH)..)
}

pub fn is_of_thread(path: &Path, thread: &str) -> bool {
    !thread.is_empty() && path.file_name().is_some_and(|name| name.to_string_lossy().contains(thread))
}

/// When an id was made, if it is a UUID of version 7.
pub fn creation_time(id: &str) -> Option<Millis> {
    let digits = [id.get(..8)?, id.get(9..13)?].concat();
    (id.len() == ID_LENGTH && id.get(13..15) == Some("-7")).then(|| Millis::from_str_radix(&digits, 16).ok())?
}

/// A file that is not found is reported by whoever wanted it.
fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    optional(folder, fs::read_dir(folder)).into_iter().flatten().flatten()
}

/// How hard to look for a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The folders that a new file can appear in.
    Recent,
    Everywhere,
}

/// The folders around one rollout.
pub struct RolloutFolders {
    folder: PathBuf,
    /// Codex's home, unless the rollout was copied out of it.
    home: Option<PathBuf>,
}

impl RolloutFolders {
    pub fn of(rollout: &Path) -> Option<Self> {
        let folder = rollout.canonicalize().ok().filter(|path| path.is_file())?.parent()?.to_owned();
        let live = folder.ancestors().nth(3).filter(|top| top.ends_with(LIVE));
        let top = live.or(folder.ends_with(ARCHIVE).then_some(&folder));
        Some(Self { home: top.and_then(Path::parent).map(Path::to_owned), folder })
    }

    /// The file of each id. Every folder is listed once, however many ids there are.
    pub fn find(&self, ids: &[&str], reach: Reach) -> Vec<Option<PathBuf>> {
        let mut found = vec![None; ids.len()];
        let index: foldhash::HashMap<&str, usize> = ids.iter().copied().zip(0..).collect();
        let mut missing = index.len();
        for path in self.candidates(ids, reach) {
            if let Some(&at) = rollout_id(&path).and_then(|id| index.get(id))
                && found[at].is_none()
            {
                found[at] = path.parent().and_then(|folder| contained(folder, &path));
                missing -= usize::from(found[at].is_some());
            }
            if missing == 0 {
                break;
            }
        }
        found
    }

    /// The thread's last file before `own`, if `base` is one of the thread's files. Ids sort by the time in them.
    pub fn previous(&self, own: &Path, thread: &str, base: &Path) -> Option<PathBuf> {
        let first = rollout_id(base).filter(|_| is_of_thread(base, thread))?;
        let last = rollout_id(own)?;
        let listed = [&self.folder, base.parent()?].into_iter().flat_map(entries);
        let files = listed.map(|entry| entry.path()).filter(|path| is_of_thread(path, thread));
        let between = files.filter(|path| rollout_id(path).is_some_and(|id| first < id && id < last));
        let path = between.max_by(|one, other| rollout_id(one).cmp(&rollout_id(other)))?;
        contained(path.parent()?, &path)
    }

    fn candidates(&self, ids: &[&str], reach: Reach) -> impl Iterator<Item = PathBuf> {
        let mut days: Vec<PathBuf> = ids.iter().flat_map(|id| self.days(id)).collect();
        days.sort();
        days.dedup();
        days.retain(|day| *day != self.folder);
        let home = self.home.as_ref().filter(|_| reach == Reach::Everywhere);
        let listed = [self.folder.clone()].into_iter().chain(days).chain(home.map(|home| home.join(ARCHIVE)));
        let listed = listed.flat_map(|folder| entries(&folder)).map(|entry| entry.path());
        // An id with no time in it could be under any day.
        let undated = home.filter(|_| ids.iter().any(|id| creation_time(id).is_none()));
        let walked = undated.into_iter().flat_map(|home| WalkDir::new(home.join(LIVE)).max_depth(4));
        listed.chain(walked.flatten().map(walkdir::DirEntry::into_path))
    }

    /// Folders are named by local date, in a zone that the log does not give.
    fn days(&self, id: &str) -> impl Iterator<Item = PathBuf> {
        let born = creation_time(id);
        [-DAY, 0, DAY].into_iter().filter_map(move |shift| {
            let day = jiff::Timestamp::from_millisecond(born? + shift).ok()?.strftime("%Y/%m/%d").to_string();
            Some(self.home.as_ref()?.join(LIVE).join(day))
        })
    }
}
