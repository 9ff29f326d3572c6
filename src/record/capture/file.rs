//! A capture's file: creating it, telling whether it is being written, and counting what it holds.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::evidence::folder;

const REQUEST: &[u8] = br#"{"type":"request","#;
const EXPORT: &[u8] = br#"{"resource"#;
const GAP: &[u8] = br#"{"type":"gap","#;

/// A new name in the capture folder.
pub fn default_path(harness: Option<&str>) -> Result<PathBuf> {
    let folder = folder::captures().context("there is no home folder to keep captures in; name a file with -o")?;
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    Ok(folder.join(format!("{time}-{}-{}.jsonl", harness.unwrap_or("proxy"), std::process::id())))
}

/// Opens a new or empty file that only its owner can read. It counts as being written for as long as it is open.
pub fn create(path: &Path) -> Result<File> {
    let file = match fs::metadata(path) {
        Ok(found) if !found.is_file() => bail!("{} is not a regular file", path.display()),
        Ok(found) if found.len() > 0 => bail!("{} already exists; remove it or name another file", path.display()),
        _ => open_private(path).with_context(|| format!("cannot create {}", path.display()))?,
    };
    // Where files cannot be locked, `is_being_written` fails too, and so nothing is removed.
    #[cfg(unix)]
    if let Err(error) = file.lock_shared() {
        log::debug!("cannot lock {}: {error}", path.display());
    }
    Ok(file)
}

#[cfg(unix)]
pub fn is_being_written(path: &Path) -> io::Result<bool> {
    match File::open(path)?.try_lock() {
        Ok(()) => Ok(false),
        Err(fs::TryLockError::WouldBlock) => Ok(true),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

/// A lock on Windows would keep readers out, so this asks whether anyone has the file open for writing.
#[cfg(windows)]
pub fn is_being_written(path: &Path) -> io::Result<bool> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    match File::options().read(true).share_mode(FILE_SHARE_READ).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(true),
        opened => opened.map(|_| false),
    }
}

pub fn open_private(path: &Path) -> io::Result<File> {
    let mut folder = fs::DirBuilder::new();
    let mut options = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        options.mode(0o600);
    }
    if let Some(parent) = path.parent() {
        folder.recursive(true).create(parent)?;
    }
    let file = options.create(true).read(true).append(true).open(path)?;
    // The mode above does not apply to a file that was already there.
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(file)
}

#[derive(Default)]
pub struct Tally {
    pub lines: usize,
    pub requests: usize,
    pub exports: usize,
    pub gaps: usize,
}

/// Counts by reading the file, since another process may have written it.
pub fn tally(path: &Path) -> io::Result<Tally> {
    let mut tally = Tally::default();
    let mut file = BufReader::new(File::open(path)?);
    let mut start = Vec::new();
    while file.by_ref().take(REQUEST.len() as u64).read_until(b'\n', &mut start)? > 0 {
        tally.lines += 1;
        tally.requests += usize::from(start == REQUEST);
        tally.exports += usize::from(start.starts_with(EXPORT));
        tally.gaps += usize::from(start.starts_with(GAP));
        if !start.ends_with(b"\n") {
            file.skip_until(b'\n')?;
        }
        start.clear();
    }
    Ok(tally)
}
