//! Cuts a server's log into lines as it grows, and through its rotations.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::Regex;

use crate::harness::Step;
use crate::source::{Chunk, FileId, Frame, Frames, Layout, Store, Tail, Unreadable};
use crate::text::json::Tokens;

const BATCH_BYTES: usize = 4 << 20;

/// How a log service's export opens: an array of records, bare or as the first member of an object.
static EXPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\x{FEFF}?\s*(?:\{\s*"(?:events|logEvents|entries)"\s*:\s*)?\[\s*\{"#).expect("the pattern is valid")
});

/// Where a line is.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// Numbers start again at each rotation.
    pub number: u32,
    /// In the stream of all that has been read.
    pub offset: u64,
    pub length: usize,
}

/// The lines of the log as far as it has been read, those from before a rotation included.
pub struct ServerLog {
    tail: Tail,
    pub(super) file: FileId,
    /// Each line that is not blank or, in an exported array, each element.
    pub(super) spans: Vec<Span>,
    /// In an exported array, the bytes from `line_start` on: an element that has not ended yet.
    unframed: Option<Vec<u8>>,
    line_start: u64,
    line_number: u32,
    /// Where the present file starts in the stream.
    file_start: u64,
    /// How many bytes have been read.
    length: u64,
    has_line_feeds: bool,
}

impl ServerLog {
    pub fn open(path: &Path, store: &mut Store, follow: bool) -> Result<Self, Unreadable> {
        let tail = Tail::open(path, follow)?;
        Ok(Self {
            file: tail.add_to(store),
            tail,
            spans: Vec::new(),
            unframed: None,
            line_start: 0,
            line_number: 1,
            file_start: 0,
            length: 0,
            has_line_feeds: false,
        })
    }

    /// For a session that is read anew. Opening the log again would lose what has been rotated away.
    pub fn moved_to(self, store: &mut Store) -> Self {
        Self { file: self.tail.add_to(store), ..self }
    }

    pub fn is_streaming(&self) -> bool {
        self.tail.input().is_streaming()
    }

    /// Reads some more. While following, a last line with no end waits for it.
    pub fn advance(&mut self, follow: bool) -> Result<Step, Unreadable> {
        let is_streaming = self.is_streaming();
        let from = self.length;
        let Chunk::Bytes(bytes) = self.tail.read(BATCH_BYTES)? else {
            self.end_file();
            self.line_number = 1;
            self.file_start = from;
            return Ok(Step::More);
        };
        if from == 0 && is_binary(&bytes) {
            return Err(Unreadable::new(self.tail.input().name(), "not a server's log: it is not text"));
        }
        self.length += bytes.len() as u64;
        let opening = EXPORT.find(&bytes).filter(|_| from == self.file_start).map_or(0, |opening| opening.end() - 1);
        if opening > 0 {
            self.line_number += memchr::memchr_iter(b'\n', &bytes[..opening]).count() as u32;
            self.line_start += opening as u64;
            self.unframed = Some(Vec::new());
        }
        match &mut self.unframed {
            Some(unframed) => {
                unframed.extend_from_slice(&bytes[opening..]);
                self.cut_elements(false);
            }
            None => self.cut_lines(&bytes, from),
        }
        match (bytes.is_empty(), follow, is_streaming) {
            (false, ..) => {}
            (true, false, true) => std::thread::sleep(Duration::from_millis(1)),
            (true, false, false) if self.line_start < from => self.end_file(),
            (true, ..) => return Ok(Step::CaughtUp),
        }
        Ok(Step::More)
    }

    fn cut_lines(&mut self, bytes: &[u8], from: u64) {
        // Among lines that end in LF, a CR only redraws a progress bar.
        self.has_line_feeds |= bytes.contains(&b'\n');
        let ending = if self.has_line_feeds { b'\n' } else { b'\r' };
        for end in memchr::memchr_iter(ending, bytes).map(|at| from + at as u64) {
            self.end_line(end, end + 1);
        }
    }

    fn cut_elements(&mut self, is_closed: bool) {
        let Some(unframed) = &mut self.unframed else { return };
        let mut frames = Frames::default();
        frames.fill(unframed, &mut Tokens::default(), Layout::Array, is_closed);
        for (newlines, frame) in &frames.frames {
            let range = match frame {
                Frame::Record(token) => token.span(),
                Frame::Damaged(range, _) if unframed[range.clone()].trim_ascii() == b"}" => continue,
                Frame::Damaged(range, _) => range.clone(),
            };
            let (offset, length) = (self.line_start + range.start as u64, range.len());
            self.spans.push(Span { number: self.line_number.saturating_add(*newlines), offset, length });
        }
        unframed.drain(..frames.end);
        self.line_start += frames.end as u64;
        self.line_number = self.line_number.saturating_add(frames.newlines);
    }

    fn end_file(&mut self) {
        self.cut_elements(true);
        self.unframed = None;
        self.end_line(self.length, self.length);
    }

    fn end_line(&mut self, end: u64, next_start: u64) {
        if end > self.line_start {
            let length = (end - self.line_start) as usize;
            self.spans.push(Span { number: self.line_number, offset: self.line_start, length });
        }
        self.line_start = next_start;
        self.line_number = self.line_number.saturating_add(1);
    }
}

/// Text may hold a stray NUL, and starts with a run of them if it was emptied under a writer that does not append.
fn is_binary(bytes: &[u8]) -> bool {
    const HEAD_BYTES: usize = 512;
    const MAX_NUL_BYTES: usize = 2;
    bytes.iter().take(HEAD_BYTES).skip_while(|&&byte| byte == 0).filter(|&&byte| byte == 0).count() > MAX_NUL_BYTES
}
