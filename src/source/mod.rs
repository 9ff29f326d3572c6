//! Bytes: opening a log in any saved form, cutting it into records, following it, and reading parts of it again.
//!
//! Nothing here knows a harness. Files are only ever opened for reading, and never mapped: a mapping of a file that
//! shrinks kills the process.

mod frame;
mod input;
mod metadata;
pub mod otlp;
mod path;
mod pipeline;
mod records;
mod spool;
mod store;
mod tail;
mod watch;

use std::fs::File;
use std::io;
use std::sync::Arc;

pub use frame::{Frame, Frames, Layout};
pub use input::{Input, STDIN};
pub use metadata::{Metadata, MetadataKeys};
pub use path::{contained, is_same_folder, native};
pub use records::{Batch, Entry, Progress, Records};
pub use store::{FileId, Store};
pub use tail::{Chunk, Tail};
pub use watch::{Waker, Watch};

/// Why a log cannot be read. The message opens with the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct Unreadable {
    pub name: String,
    pub cause: String,
    /// The file can be read, and is no session log.
    pub is_foreign: bool,
}

impl Unreadable {
    pub fn new(name: impl ToString, cause: impl ToString) -> Self {
        Self { name: name.to_string(), cause: cause.to_string(), is_foreign: false }
    }

    pub fn foreign(name: impl ToString, cause: impl ToString) -> Self {
        Self { is_foreign: true, ..Self::new(name, cause) }
    }

    /// Words the common I/O errors without their system codes.
    pub fn io(name: impl ToString, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(name, "no such file"),
            io::ErrorKind::PermissionDenied => Self::new(name, "permission denied"),
            _ => Self::new(name, error),
        }
    }
}

/// For a path that need not exist. Any other failure stays one.
pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Whether a file that opens with these bytes could be JSON in some saved form, or a database.
pub fn may_hold_records(head: &[u8]) -> bool {
    let text = head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(head).trim_ascii_start();
    spool::is_encoded(head) || text.starts_with(b"{") || text.starts_with(b"[") || head.starts_with(b"SQLite format")
}

/// An unnamed file: a handle that writes and one that reads, since on Windows a positioned read moves the cursor.
fn temporary_file() -> io::Result<(File, Arc<File>)> {
    let named = tempfile::NamedTempFile::new()?;
    Ok((named.reopen()?, Arc::new(named.reopen()?)))
}

/// Fills as much of the buffer as the file holds from `offset` on, and returns how much that was.
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, &mut buffer[filled..], offset + filled as u64);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..], offset + filled as u64);
        match read {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
