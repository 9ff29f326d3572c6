//! The captures that are kept in the capture folder.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::capture::is_being_written;
use crate::api::Header;
use crate::text::json::Document;

const MAX_HEADER: u64 = 64 << 10;

pub struct Stored {
    pub path: PathBuf,
    pub header: Header,
    pub bytes: u64,
    pub modified: SystemTime,
    pub is_being_written: bool,
}

/// The captures by name, and so by age, each or the reason why it cannot be read. Other files are left out.
pub fn list(folder: &Path) -> Result<Vec<Result<Stored>>> {
    let paths = entries(folder)?.into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "jsonl"));
    let read = |path: PathBuf| Stored::read(&path).with_context(|| format!("cannot read {}", path.display()));
    Ok(paths.map(read).filter_map(Result::transpose).collect())
}

impl Stored {
    fn read(path: &Path) -> io::Result<Option<Self>> {
        let file = fs::symlink_metadata(path)?;
        if !file.is_file() {
            return Ok(None);
        }
        let mut first = Vec::new();
        BufReader::new(fs::File::open(path)?.take(MAX_HEADER)).read_until(b'\n', &mut first)?;
        // A recording that was killed before its first line leaves an empty file.
        let header = match Document::parse(first) {
            _ if file.len() == 0 => Some(Header::default()),
            first => first.and_then(|first| Header::of(first.root())),
        };
        let Some(header) = header else { return Ok(None) };
        let is_being_written = is_being_written(path)?;
        Ok(Some(Self {
            path: path.to_owned(),
            header,
            bytes: file.len(),
            modified: file.modified()?,
            is_being_written,
        }))
    }

    /// Returns false, and leaves it, if it is being written.
    pub fn remove(&self) -> Result<bool> {
        if !self.is_being_written {
            fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))?;
        }
        Ok(!self.is_being_written)
    }
}

/// Removes the index of each session whose captures are all gone, now that these are.
///
/// An index with others left stays as it is, since a recording may be appending to it.
pub fn forget(folder: &Path, removed: &[&Path]) -> Result<()> {
    let removed: foldhash::HashSet<&Path> = removed.iter().copied().collect();
    for index in entries(&folder.join("sessions"))? {
        let listed = fs::read(&index).with_context(|| format!("cannot read {}", index.display()))?;
        let listed = String::from_utf8_lossy(&listed);
        let paths = || listed.lines().map(Path::new);
        if paths().any(|path| removed.contains(path)) && paths().all(|path| matches!(path.try_exists(), Ok(false))) {
            fs::remove_file(&index).with_context(|| format!("cannot remove {}", index.display()))?;
        }
    }
    Ok(())
}

/// Sorted; none if there is no such folder.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed: io::Result<Vec<PathBuf>> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut paths = listed.with_context(|| format!("cannot read {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}
