//! Reads bytes again by address, so that the index need not hold them.

use std::cell::Cell;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;
use hashbrown::hash_table::{Entry, HashTable};

use super::{Input, Unreadable, read_at, temporary_file};
use crate::text::json::Address;

const OFFSET_BITS: u32 = 40;
/// Text that is in no file stays in memory up to this size, and then moves to a temporary file.
const MAX_IN_MEMORY: usize = 1 << 20;
/// Paths and the like, which come again and again, are stored once if they are no longer than this.
const MAX_SHARED_BYTES: usize = 256;
/// A buffer for reading is reused up to this size.
const MAX_SPARE_BYTES: usize = 128 << 10;

/// One of a session's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u16);

impl FileId {
    /// Addresses below those of the first file belong to [`Store::keep`].
    pub fn address(self, offset: u64) -> Address {
        (u64::from(self.0) + 1) << OFFSET_BITS | offset
    }
}

/// A session's files, and the text that readers derived and that is in none of them.
#[derive(Default)]
pub struct Store {
    files: Vec<Source>,
    /// A handle that writes and one that reads.
    overflow: Option<(File, Arc<File>)>,
    overflowed: u64,
    recent: Vec<u8>,
    /// Where the short texts stand in `recent`.
    shared: HashTable<Range<u32>>,
    /// The first read that gave less than the index promised.
    lost: OnceLock<Loss>,
    unread: Vec<Unreadable>,
}

enum Loss {
    Shortened(Unreadable),
    Failed(Unreadable),
}

struct Source {
    name: String,
    path: PathBuf,
    file: Option<Arc<File>>,
}

impl Store {
    pub fn add(&mut self, input: &Input) -> FileId {
        self.add_as(input, input.file())
    }

    /// Adds a file under an input's name.
    pub(super) fn add_as(&mut self, input: &Input, file: &Arc<File>) -> FileId {
        self.push(Source { name: input.name(), path: input.path().to_owned(), file: Some(file.clone()) })
    }

    /// Names a file whose bytes are not read by address, such as a database.
    pub fn add_name(&mut self, path: &Path) -> FileId {
        self.push(Source { name: path.display().to_string(), path: path.to_owned(), file: None })
    }

    fn push(&mut self, source: Source) -> FileId {
        // The limit on open files is met long before this one.
        let id = FileId(u16::try_from(self.files.len()).unwrap_or(u16::MAX));
        self.files.push(source);
        id
    }

    /// Every file, in the order added. The first is the log that was opened.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        (0..=u16::MAX).take(self.files.len()).map(FileId)
    }

    /// What messages call the file.
    pub fn name(&self, file: FileId) -> &str {
        self.files.get(usize::from(file.0)).map_or("", |source| &source.name)
    }

    pub fn path(&self, file: FileId) -> &Path {
        self.files.get(usize::from(file.0)).map_or(Path::new(""), |source| &source.path)
    }

    /// Stores bytes that are in no file.
    pub fn keep(&mut self, bytes: &[u8]) -> Address {
        let start = self.recent.len();
        let address = self.overflowed + start as u64;
        if bytes.len() <= MAX_SHARED_BYTES && start <= MAX_IN_MEMORY {
            let hash = |bytes: &[u8]| FixedState::default().hash_one(bytes);
            let text = |range: &Range<u32>| &self.recent[range.start as usize..range.end as usize];
            match self.shared.entry(hash(bytes), |range| text(range) == bytes, |range| hash(text(range))) {
                Entry::Occupied(known) => return self.overflowed + u64::from(known.get().start),
                Entry::Vacant(place) => _ = place.insert(start as u32..(start + bytes.len()) as u32),
            }
        }
        self.recent.extend_from_slice(bytes);
        if self.recent.len() > MAX_IN_MEMORY
            && self.overflow().inspect_err(|error| log::debug!("no temporary file: {error}")).is_ok()
        {
            self.overflowed += self.recent.len() as u64;
            self.recent.clear();
            self.shared.clear();
            self.recent.shrink_to(MAX_IN_MEMORY);
        }
        address
    }

    /// Without a temporary file the bytes simply stay in memory.
    fn overflow(&mut self) -> io::Result<()> {
        let (writer, _) = match &mut self.overflow {
            Some(handles) => handles,
            none => none.insert(temporary_file()?),
        };
        writer.seek(SeekFrom::Start(self.overflowed))?;
        writer.write_all(&self.recent)
    }

    /// Appends the bytes at an address. If they cannot all be read, [`verify`](Self::verify) fails from then on.
    pub fn read(&self, address: Address, length: usize, out: &mut Vec<u8>) {
        let offset = address & ((1 << OFFSET_BITS) - 1);
        let (name, file) = match (address >> OFFSET_BITS).checked_sub(1) {
            Some(index) => {
                let source = self.files.get(index as usize);
                (source.map_or("", |source| &source.name), source.and_then(|source| source.file.as_deref()))
            }
            None if offset < self.overflowed => {
                ("a temporary file", self.overflow.as_ref().map(|(_, reader)| &**reader))
            }
            None => {
                let start = (offset - self.overflowed) as usize;
                return out.extend_from_slice(self.recent.get(start..start + length).unwrap_or_default());
            }
        };
        let start = out.len();
        out.resize(start + length, 0);
        let read = file.map_or(Ok(0), |file| read_at(file, &mut out[start..], offset));
        out.truncate(start + read.as_ref().map_or(0, |&filled| filled));
        let loss = match read {
            Ok(filled) if filled == length => return,
            Ok(_) => Loss::Shortened(Unreadable::new(name, "it became shorter while it was being read")),
            Err(error) => Loss::Failed(Unreadable::io(name, &error)),
        };
        self.lost.get_or_init(|| loss);
    }

    /// Lends the same bytes, in a buffer that serves one call after another.
    pub fn with<T>(&self, address: Address, length: usize, take: impl FnOnce(&[u8]) -> T) -> T {
        thread_local!(static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
        let mut bytes = SPARE.take();
        bytes.clear();
        self.read(address, length, &mut bytes);
        let taken = take(&bytes);
        if bytes.capacity() <= MAX_SPARE_BYTES {
            SPARE.set(bytes);
        }
        taken
    }

    /// Fails if any text was read short. Whatever was made of the session's texts must pass this before it is believed.
    pub fn verify(&self) -> Result<(), Unreadable> {
        match self.lost.get() {
            Some(Loss::Shortened(error) | Loss::Failed(error)) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Whether the failure is one that reading the files anew puts right.
    pub fn has_shrunk(&self) -> bool {
        matches!(self.lost.get(), Some(Loss::Shortened(_)))
    }

    /// Notes a file that belongs to the session and could not be read, though the rest can.
    pub fn note_unread(&mut self, error: Unreadable) {
        self.unread.push(error);
    }

    pub fn unread(&self) -> &[Unreadable] {
        &self.unread
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_bytes_come_back_from_memory_and_from_disk() {
        let mut store = Store::default();
        let parts = [vec![1; 10], vec![2; MAX_IN_MEMORY], vec![3; 10]];
        let addresses = parts.each_ref().map(|part| store.keep(part));
        assert_eq!(store.recent.len(), 10);
        for (part, address) in parts.iter().zip(addresses) {
            let mut out = Vec::new();
            store.read(address, part.len(), &mut out);
            assert_eq!(&out, part);
        }
    }

    #[test]
    fn a_short_text_is_stored_once_and_stays_readable_when_memory_overflows() {
        let mut store = Store::default();
        let first = store.keep(b"src/a.rs");
        assert_ne!(store.keep(b"src/b.rs"), first);
        assert_eq!(store.keep(b"src/a.rs"), first);
        store.keep(&vec![0; MAX_IN_MEMORY]);
        store.keep(b"in its place");
        for address in [first, store.keep(b"src/a.rs")] {
            assert_eq!(store.with(address, 8, <[u8]>::to_vec), b"src/a.rs");
        }
    }

    #[test]
    fn text_that_is_gone_is_an_error_and_not_an_empty_text() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "twelve bytes").unwrap();
        let mut store = Store::default();
        let address = store.add(&Input::open(file.path()).unwrap()).address(7);
        store.read(address, 5, &mut Vec::new());
        assert_eq!(store.verify(), Ok(()));
        file.as_file().set_len(9).unwrap();
        store.read(address, 5, &mut Vec::new());
        assert!(store.verify().unwrap_err().cause.contains("became shorter") && store.has_shrunk());
    }
}
