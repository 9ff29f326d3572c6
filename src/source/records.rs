//! Reads an input as batches of records. A finished file and a growing one take the same path.

use std::time::Duration;

use super::frame::{Frame, Frames, Layout};
use super::input::Change;
use super::metadata::{Metadata, MetadataKeys, MetadataReader};
use super::pipeline::Pipeline;
use super::spool::End;
use super::{FileId, Input, Store, Unreadable, read_at};
use crate::text::json::{Address, Json, Tape};

/// What is read at a time. Each batch costs a handover between cores, and two are held in memory.
const BATCH_BYTES: usize = 768 << 10;
/// A smaller batch is not worth a second core.
const MIN_PIPELINED_BYTES: usize = 128 << 10;
/// A buffer that a long record has made larger than this is not kept.
const MAX_KEPT_BYTES: usize = 8 << 20;
/// The longest record. Real ones reach a few megabytes.
const MAX_RECORD_BYTES: usize = 256 << 20;
/// How many bytes at each end of what was read must still be there for a write to count as an append.
const SAMPLE_BYTES: usize = 256;

/// One record, or one stretch that is none.
pub enum Entry<'a> {
    Record(Json<'a>),
    Damaged { address: Address, length: usize, cause: String },
}

/// The records of one read. One core fills a batch while another takes the last, so two must not share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub struct Batch {
    /// Only the first `length` of its bytes are data; the rest is kept to be read into again.
    tape: Tape,
    length: usize,
    first_line: u32,
    frames: Frames,
    metadata: Vec<Metadata>,
    /// Why an archive ends early, on its last batch.
    cut: Option<String>,
}

impl Batch {
    /// Each entry with the line that it starts on.
    pub fn entries(&self) -> impl Iterator<Item = (u32, Entry<'_>)> {
        let address = self.tape.address.unwrap_or(0);
        let framed = self.frames.frames.iter().map(move |(newlines, frame)| {
            let entry = match frame {
                Frame::Record(token) => Entry::Record(self.tape.value(token)),
                Frame::Damaged(range, fault) => Entry::Damaged {
                    address: address + range.start as u64,
                    length: range.len(),
                    cause: fault.to_string(),
                },
            };
            (self.first_line.saturating_add(*newlines), entry)
        });
        let cut = self.cut.iter().map(move |cause| {
            let cause = format!("the archive is damaged from here on ({cause})");
            (self.first_line.saturating_add(self.frames.newlines), Entry::Damaged { address, length: 0, cause })
        });
        framed.chain(cut)
    }

    /// The whole records alone.
    pub fn records(&self) -> impl Iterator<Item = Json<'_>> {
        self.entries().filter_map(|(_, entry)| match entry {
            Entry::Record(record) => Some(record),
            Entry::Damaged { .. } => None,
        })
    }

    /// One for each whole record, once the batch is being taken.
    pub fn metadata(&self) -> &[Metadata] {
        &self.metadata
    }

    fn read_metadata(&mut self, reader: &mut MetadataReader) {
        if self.metadata.is_empty() {
            self.metadata = reader.read(self.records());
        }
    }
}

/// Bytes read, of bytes there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// A position in an input, and the means to move it on.
pub struct Records {
    cursor: Cursor,
    current: Batch,
    spare: Batch,
    /// Whether `current` has been read and not yet handed out.
    ready: bool,
    pipeline: Pipeline,
    metadata: MetadataReader,
}

struct Cursor {
    input: Input,
    file: FileId,
    follow: bool,
    layout: Option<Layout>,
    /// Everything before this offset has been framed.
    framed: u64,
    /// Everything before this offset has been looked at; what lies past `framed` is an unfinished record.
    seen: u64,
    limit: u64,
    line: u32,
    ended: bool,
    sample: Vec<u8>,
}

impl Records {
    /// With `follow`, an unfinished record at the end waits for its rest. Without, it is damage, and a pipe is read
    /// until it closes.
    pub fn new(input: Input, store: &mut Store, follow: bool) -> Self {
        let file = store.add(&input);
        let cursor = Cursor {
            input,
            file,
            follow,
            layout: None,
            framed: 0,
            seen: 0,
            limit: u64::MAX,
            line: 1,
            ended: false,
            sample: Vec::new(),
        };
        Self {
            cursor,
            current: Batch::default(),
            spare: Batch::default(),
            ready: false,
            pipeline: Pipeline::default(),
            metadata: MetadataReader::default(),
        }
    }

    /// Reads only the bytes from `start` up to `end`. Lines are counted from `start`.
    pub fn within(mut self, start: u64, end: u64) -> Self {
        self.cursor.framed = start;
        self.cursor.seen = start;
        self.cursor.limit = end;
        self
    }

    /// Says where records have their [metadata](Batch::metadata). Without this, they have none.
    pub fn with_metadata(self, keys: MetadataKeys) -> Self {
        Self { metadata: MetadataReader::new(keys), ..self }
    }

    /// Goes back to the start of the input.
    pub fn rewind(&mut self) {
        let cursor = &mut self.cursor;
        cursor.framed = 0;
        cursor.seen = 0;
        cursor.line = 1;
        cursor.ended = false;
        self.ready = false;
        cursor.sample.clear();
    }

    pub fn input(&self) -> &Input {
        &self.cursor.input
    }

    pub fn file(&self) -> FileId {
        self.cursor.file
    }

    pub fn progress(&self) -> Progress {
        Progress { done: self.cursor.seen, total: self.cursor.input.length().min(self.cursor.limit) }
    }

    /// Whether the last byte that there will ever be has been handed out.
    pub fn has_ended(&self) -> bool {
        self.cursor.ended && !self.ready
    }

    /// The next batch, which stays the next until it is [skipped](Self::skip) or taken.
    pub fn peek(&mut self) -> Result<Option<&Batch>, Unreadable> {
        self.ready = self.ready || self.cursor.read(&mut self.current)?;
        Ok(self.ready.then_some(&self.current))
    }

    pub fn skip(&mut self) {
        self.ready = false;
    }

    /// Hands the next batch to `take` while the one after it is read. Returns whether there was one.
    pub fn advance(&mut self, take: impl FnOnce(&Batch) + Send) -> Result<bool, Unreadable> {
        if self.peek()?.is_none() {
            // A session may follow hundreds of sub-agents' files, and idle ones should hold no buffers.
            (self.current, self.spare) = Default::default();
            return Ok(false);
        }
        self.ready = false;
        self.current.read_metadata(&mut self.metadata);
        if self.current.length < MIN_PIPELINED_BYTES {
            take(&self.current);
            return Ok(true);
        }
        let scan = || {
            let is_ready = self.cursor.read(&mut self.spare)?;
            if is_ready {
                self.spare.read_metadata(&mut self.metadata);
            }
            Ok(is_ready)
        };
        let read = self.pipeline.run(|| take(&self.current), scan);
        std::mem::swap(&mut self.current, &mut self.spare);
        self.ready = read?;
        Ok(true)
    }

    /// Whether the file has been replaced, shortened or rewritten, so that it must be read anew.
    pub fn is_stale(&mut self) -> bool {
        match self.cursor.input.change() {
            Change::None => false,
            Change::Written => {
                self.cursor.input.length() < self.cursor.seen || self.cursor.sample() != self.cursor.sample
            }
            Change::Replaced => true,
        }
    }
}

impl Cursor {
    fn sample(&self) -> Vec<u8> {
        let count = self.framed.min(SAMPLE_BYTES as u64);
        [0, self.framed - count].map(|offset| self.input.read(offset, count as usize)).concat()
    }

    /// Fills the batch with at least one entry, or returns false.
    fn read(&mut self, batch: &mut Batch) -> Result<bool, Unreadable> {
        while !self.ended {
            // In this order: once a copy is seen to have ended, the length that is read next is final.
            let streaming = self.input.is_streaming() && self.input.length() < self.limit;
            let last = !streaming && (!self.follow || self.input.end().is_some());
            let length = self.input.try_length()?.min(self.limit);
            let held = (self.seen - self.framed) as usize;
            let fresh = length.saturating_sub(self.seen);
            // Framing a long record again at every few bytes that a pipe adds would take quadratic time.
            if !self.follow && streaming && fresh <= held as u64 {
                std::thread::sleep(Duration::from_millis(1));
                continue;
            }
            if fresh == 0 && !last {
                break;
            }
            if held > MAX_RECORD_BYTES {
                let cause = format!("line {} is longer than {} MiB", self.line, MAX_RECORD_BYTES >> 20);
                return Err(Unreadable::new(self.input.name(), cause));
            }
            let step = BATCH_BYTES.max(held.min(MAX_RECORD_BYTES + 1 - held)) as u64;
            self.fill(batch, held + fresh.min(step) as usize, last && fresh <= step)?;
            if batch.cut.is_some() || !batch.frames.frames.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn fill(&mut self, batch: &mut Batch, count: usize, closed: bool) -> Result<(), Unreadable> {
        let Tape { bytes, tokens, address } = &mut batch.tape;
        if bytes.len() < count || bytes.len() > MAX_KEPT_BYTES.max(4 * count) {
            *bytes = Vec::new();
            *bytes = vec![0; count + count.min(BATCH_BYTES) / 16];
        }
        batch.length = read_at(self.input.file(), &mut bytes[..count], self.framed)
            .map_err(|error| Unreadable::io(self.input.name(), &error))?;
        let bytes = &bytes[..batch.length];
        *address = Some(self.file.address(self.framed));
        batch.first_line = self.line;
        batch.cut = None;
        batch.metadata.clear();
        self.seen = self.framed + batch.length as u64;
        self.layout = self.layout.or_else(|| Layout::of(bytes));
        match self.layout.or(closed.then_some(Layout::Sequence)) {
            Some(layout) => batch.frames.fill(bytes, tokens, layout, closed),
            None => batch.frames = Frames::default(),
        }
        self.framed += batch.frames.end as u64;
        self.line = self.line.saturating_add(batch.frames.newlines);
        if self.follow {
            self.sample = self.sample();
        }
        self.ended = closed;
        match self.input.end().filter(|_| closed) {
            Some(End::Refused(cause)) => return Err(Unreadable::new(self.input.name(), cause)),
            Some(End::Cut(cause)) => batch.cut = Some(cause.clone()),
            Some(End::Whole) | None => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn drain(records: &mut Records) -> Vec<(u32, Option<i64>)> {
        let mut found = Vec::new();
        let number = |(line, entry): (u32, Entry)| match entry {
            Entry::Record(record) => (line, record.get("n").int()),
            Entry::Damaged { .. } => (line, None),
        };
        while records.advance(|batch| found.extend(batch.entries().map(number))).unwrap() {}
        found
    }

    fn open(bytes: &[u8], follow: bool) -> (tempfile::NamedTempFile, Records) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        let records = Records::new(Input::open(file.path()).unwrap(), &mut Store::default(), follow);
        (file, records)
    }

    #[test]
    fn lines_are_numbered_across_batches_and_long_records() {
        let line = |n: u32| format!("{{\"n\":{n},\"pad\":\"{}\"}}\n", "x".repeat(if n == 900 { 3 << 20 } else { 999 }));
        let (_file, mut records) = open((1..=2000).map(line).collect::<String>().as_bytes(), false);
        assert_eq!(drain(&mut records), (1..=2000).map(|n| (n, Some(i64::from(n)))).collect::<Vec<_>>());
    }

    #[test]
    fn encoded_files_read_as_plain_ones() {
        let text = "{\"n\":1,\"s\":\"😀\"}\n{\"n\":2}\n";
        let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&utf16).unwrap();
        for bytes in [zstd::encode_all(text.as_bytes(), 1).unwrap(), gzip.finish().unwrap(), utf16] {
            assert_eq!(drain(&mut open(&bytes, false).1), [(1, Some(1)), (2, Some(2))]);
        }
    }

    #[test]
    fn cut_utf16_keeps_every_whole_record() {
        let text = "{\"n\":1}\n{\"n\":2,\"s\":\"😀\"}\n";
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            let whole_records = |length: usize| {
                let read = drain(&mut open(&bytes[..length], false).1);
                read.into_iter().filter_map(|(_, n)| n).collect::<Vec<_>>()
            };
            assert_eq!(whole_records(bytes.len() - 1), [1, 2], "within the last line break");
            assert_eq!(whole_records(bytes.len() - 8), [1], "within a surrogate pair");
        }
    }

    #[test]
    fn a_cut_archive_keeps_its_start_and_says_so() {
        let whole = zstd::encode_all(&b"{\"n\":1}\n"[..], 1).unwrap();
        let bytes = [&whole[..], &whole[..6]].concat();
        assert_eq!(drain(&mut open(&bytes, false).1), [(1, Some(1)), (2, None)]);
    }

    #[test]
    fn following_tells_an_append_from_a_rewrite() {
        let (mut file, mut records) = open(b"{\"n\":1}\n{\"n\"", true);
        assert_eq!(drain(&mut records), [(1, Some(1))]);
        file.write_all(b":2}\n").unwrap();
        assert!(!records.is_stale());
        assert_eq!(drain(&mut records), [(2, Some(2))]);
        std::fs::write(file.path(), "{\"n\":7}\n{\"n\":8}\n{\"n\":9}\n").unwrap();
        assert!(records.is_stale());
    }
}
