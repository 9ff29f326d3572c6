//! One opened log: a file as it is, or a decoded copy of a pipe, an archive, UTF-16 text or protobuf.

use std::fs::{File, Metadata};
use std::hash::BuildHasher;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::quality::FixedState;

use super::spool::{self, End, Spool};
use super::{Unreadable, read_at};

/// The path that stands for standard input.
pub const STDIN: &str = "-";

pub struct Input {
    path: PathBuf,
    file: Arc<File>,
    spool: Option<Spool>,
    /// The file at the path when it was last looked at; `None` for a pipe.
    stamp: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    identity: Option<u64>,
    length: u64,
    modified: Option<SystemTime>,
}

/// What has happened to a file since it was last looked at.
#[derive(PartialEq, Eq)]
pub(super) enum Change {
    None,
    Written,
    Replaced,
}

impl Stamp {
    fn of(path: &Path, metadata: &Metadata) -> Self {
        Self { identity: identity(path, metadata), length: metadata.len(), modified: metadata.modified().ok() }
    }
}

#[cfg(unix)]
fn identity(_: &Path, metadata: &Metadata) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    Some(FixedState::default().hash_one((metadata.dev(), metadata.ino())))
}

/// Only an open file tells its id here. Its time of creation will not do: a successor under the same name inherits it.
#[cfg(not(unix))]
fn identity(path: &Path, _: &Metadata) -> Option<u64> {
    Some(FixedState::default().hash_one(same_file::Handle::from_path(path).ok()?))
}

impl Input {
    /// Opens what the user named: a file, a pipe, or [`STDIN`].
    pub fn open(path: &Path) -> Result<Self, Unreadable> {
        let opened = if path == Path::new(STDIN) {
            Self::spooled(path, None, || Ok(Box::new(io::stdin())))
        } else {
            std::fs::metadata(path).and_then(|metadata| match metadata {
                _ if metadata.is_dir() => Err(io::Error::other("it is a folder")),
                _ if metadata.is_file() => Self::regular(path),
                _ => {
                    let pipe = path.to_owned();
                    Self::spooled(path, None, || Ok(Box::new(File::open(pipe)?)))
                }
            })
        };
        opened.map_err(|error| Unreadable::io(path.display(), &error))
    }

    /// Opens a path that the user did not name. Only a regular file will do: a pipe or a device could block for ever.
    pub fn open_file(path: &Path) -> Result<Self, Unreadable> {
        let opened = std::fs::metadata(path).and_then(|metadata| match metadata.is_file() {
            true => Self::regular(path),
            false => Err(io::Error::other("it is not a regular file")),
        });
        opened.map_err(|error| Unreadable::io(path.display(), &error))
    }

    fn regular(path: &Path) -> io::Result<Self> {
        log::debug!("opening {}", path.display());
        let file = File::open(path)?;
        let stamp = Some(Stamp::of(path, &file.metadata()?));
        let mut head = [0; spool::HEAD_BYTES];
        let count = read_at(&file, &mut head, 0)?;
        if spool::is_encoded(&head[..count]) {
            let archive = path.to_owned();
            return Self::spooled(path, stamp, || Ok(Box::new(File::open(archive)?)));
        }
        Ok(Self { path: path.to_owned(), file: Arc::new(file), spool: None, stamp })
    }

    fn spooled(
        path: &Path,
        stamp: Option<Stamp>,
        open: impl FnOnce() -> io::Result<Box<dyn Read>> + Send + 'static,
    ) -> io::Result<Self> {
        let spool = Spool::start(open)?;
        Ok(Self { path: path.to_owned(), file: spool.file.clone(), spool: Some(spool), stamp })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What messages call this input.
    pub fn name(&self) -> String {
        if self.path == Path::new(STDIN) { "stdin".into() } else { self.path.display().to_string() }
    }

    pub(super) fn file(&self) -> &Arc<File> {
        &self.file
    }

    /// How many bytes can be read now.
    pub(super) fn try_length(&self) -> Result<u64, Unreadable> {
        self.file.metadata().map(|metadata| metadata.len()).map_err(|error| Unreadable::io(self.name(), &error))
    }

    /// Up to `count` bytes from `offset`.
    pub(super) fn try_read(&self, offset: u64, count: usize) -> Result<Vec<u8>, Unreadable> {
        let mut bytes = vec![0; count];
        let filled = read_at(&self.file, &mut bytes, offset).map_err(|error| Unreadable::io(self.name(), &error))?;
        bytes.truncate(filled);
        Ok(bytes)
    }

    /// For a first look or a progress bar. The reading proper meets the same error, and reports it.
    pub fn length(&self) -> u64 {
        self.try_length().inspect_err(|error| log::debug!("{error}")).unwrap_or(0)
    }

    /// For a first look, as [`length`](Self::length) is.
    pub fn read(&self, offset: u64, count: usize) -> Vec<u8> {
        self.try_read(offset, count).inspect_err(|error| log::debug!("{error}")).unwrap_or_default()
    }

    /// Whether a copy is still being made, so that more bytes or their end will come without any file event.
    pub fn is_streaming(&self) -> bool {
        self.spool.as_ref().is_some_and(|spool| spool.end().is_none())
    }

    /// Whether what is read is a decoded copy, whose length is unknown until it has been made.
    pub fn is_decoded(&self) -> bool {
        self.spool.is_some()
    }

    /// Whether the file is known not to have been written for this long.
    pub fn has_rested(&self, time: Duration) -> bool {
        let age = || self.file.metadata().ok()?.modified().ok()?.elapsed().ok();
        !self.is_decoded() && age().is_some_and(|age| age >= time)
    }

    /// Whether this is a pipe, which can be read only once.
    pub fn is_pipe(&self) -> bool {
        self.stamp.is_none()
    }

    pub(super) fn end(&self) -> Option<&End> {
        self.spool.as_ref()?.end()
    }

    /// Whether another file has taken this one's place since it was last looked at.
    pub(super) fn is_replaced(&mut self) -> bool {
        self.change() == Change::Replaced
    }

    /// A file that is gone counts as unchanged: what was read stays open, and a successor may yet appear. Only a
    /// regular file can be one, since a pipe in its place could block for ever.
    pub(super) fn change(&mut self) -> Change {
        let metadata = std::fs::metadata(&self.path).ok().filter(Metadata::is_file);
        let (Some(old), Some(metadata)) = (self.stamp, metadata) else { return Change::None };
        let new = Stamp::of(&self.path, &metadata);
        self.stamp = Some(new);
        if new == old {
            Change::None
        } else if new.identity != old.identity || self.spool.is_some() {
            Change::Replaced
        } else {
            Change::Written
        }
    }
}
