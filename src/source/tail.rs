//! Reads a text log as one stream of bytes, through any number of rotations.
//!
//! A rotation may empty the file in place, and what was read must stay readable by address. So a followed file is
//! copied to an unnamed temporary file as it is read, and addresses point there.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::spool::End;
use super::{FileId, Input, Store, Unreadable, temporary_file};

/// How many of the last bytes read must still be in their place for a file to count as the same log.
const SAMPLE_BYTES: usize = 1 << 10;

pub struct Tail {
    input: Input,
    /// How far the present file has been read.
    offset: u64,
    sample: Vec<u8>,
    /// A handle that writes and one that reads.
    copy: Option<(File, Arc<File>)>,
    /// Whether another file has taken the path, and is not being read yet.
    has_successor: bool,
}

pub enum Chunk {
    /// Empty if there is no more for now.
    Bytes(Vec<u8>),
    /// The next bytes are the start of a new file.
    Rotated,
}

impl Tail {
    pub fn open(path: &Path, follow: bool) -> Result<Self, Unreadable> {
        let input = Input::open(path)?;
        let copy = (follow && !input.is_pipe()).then(temporary_file).transpose();
        let copy = copy.map_err(|error| copy_error(&input, &error))?;
        Ok(Self { input, offset: 0, sample: Vec::new(), copy, has_successor: false })
    }

    /// Makes the stream readable by address: an offset is the number of bytes that came before.
    pub fn add_to(&self, store: &mut Store) -> FileId {
        store.add_as(&self.input, self.copy.as_ref().map_or(self.input.file(), |(_, reader)| reader))
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    /// Up to `most` more bytes.
    pub fn read(&mut self, most: usize) -> Result<Chunk, Unreadable> {
        let is_followed = self.copy.is_some();
        if is_followed && !self.is_continued_by(&self.input)? {
            return Ok(self.restart());
        }
        if let Some(End::Cut(cause) | End::Refused(cause)) = self.input.end() {
            return Err(Unreadable::new(self.input.name(), cause));
        }
        let unread = self.input.try_length()?.saturating_sub(self.offset);
        let bytes = self.input.try_read(self.offset, unread.min(most as u64) as usize)?;
        if is_followed && bytes.is_empty() && self.switch_to_successor()? {
            return if self.is_continued_by(&self.input)? { self.read(most) } else { Ok(self.restart()) };
        }
        if let Some((writer, _)) = &mut self.copy {
            writer.write_all(&bytes).map_err(|error| copy_error(&self.input, &error))?;
        }
        self.offset += bytes.len() as u64;
        self.sample.extend_from_slice(&bytes[bytes.len().saturating_sub(SAMPLE_BYTES)..]);
        self.sample.drain(..self.sample.len().saturating_sub(SAMPLE_BYTES));
        Ok(Chunk::Bytes(bytes))
    }

    /// Whether a file still holds what was read last. A log that was saved anew with more lines does.
    fn is_continued_by(&self, input: &Input) -> Result<bool, Unreadable> {
        Ok(input.try_read(self.offset - self.sample.len() as u64, self.sample.len())? == self.sample)
    }

    /// A server goes on writing to the renamed file until it is told to reopen, so an empty successor must wait.
    fn switch_to_successor(&mut self) -> Result<bool, Unreadable> {
        self.has_successor |= self.input.is_replaced();
        let is_written = self.has_successor && self.input.path().metadata().is_ok_and(|file| file.len() > 0);
        if is_written && self.input.try_length()? <= self.offset {
            self.input = Input::open_file(self.input.path())?;
            self.has_successor = false;
            return Ok(true);
        }
        Ok(false)
    }

    fn restart(&mut self) -> Chunk {
        log::debug!("{} was rotated", self.input.name());
        self.offset = 0;
        self.sample.clear();
        Chunk::Rotated
    }
}

fn copy_error(input: &Input, error: &io::Error) -> Unreadable {
    Unreadable::new(input.name(), format!("cannot write a temporary copy: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(tail: &mut Tail) -> String {
        let mut text = String::new();
        loop {
            match tail.read(4).unwrap() {
                Chunk::Bytes(bytes) if bytes.is_empty() => return text,
                Chunk::Bytes(bytes) => text += str::from_utf8(&bytes).unwrap(),
                Chunk::Rotated => text += "|",
            }
        }
    }

    #[test]
    fn every_kind_of_rotation_keeps_what_was_read() {
        let scratch = tempfile::tempdir().unwrap();
        let [path, other] = ["server.log", "server.log.1"].map(|name| scratch.path().join(name));
        let mut server = File::create(&path).unwrap();
        server.write_all(b"one\n").unwrap();
        let mut tail = Tail::open(&path, true).unwrap();
        assert_eq!(drain(&mut tail), "one\n");

        std::fs::rename(&path, &other).unwrap();
        std::fs::write(&path, "").unwrap();
        assert_eq!(drain(&mut tail), "");
        server.write_all(b"late\n").unwrap();
        std::fs::write(&path, "two\n").unwrap();
        assert_eq!(drain(&mut tail), "late\n|two\n");

        std::fs::write(&path, "emptied, and longer\n").unwrap();
        assert_eq!(drain(&mut tail), "|emptied, and longer\n");

        let saved = scratch.path().join("saved");
        std::fs::write(&saved, "emptied, and longer\nmore\n").unwrap();
        std::fs::rename(&saved, &path).unwrap();
        assert_eq!(drain(&mut tail), "more\n");

        let mut store = Store::default();
        let mut bytes = Vec::new();
        let address = tail.add_to(&mut store).address(0);
        store.read(address, 38, &mut bytes);
        assert_eq!(bytes, b"one\nlate\ntwo\nemptied, and longer\nmore\n");
    }
}
