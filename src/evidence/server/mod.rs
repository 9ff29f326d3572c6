//! A server's own log, in which a failure may be the only trace of what a call did.

mod calls;
mod line;

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use foldhash::HashMap;

use crate::harness::Step;
use crate::session::{Builder, Draft, Gate, ItemId, Kind, Marks, Mirror, Part, Place, Session, Status, Text, ThreadId};
use crate::source::{Chunk, FileId, Store, Tail, Unreadable};
use crate::text::time::Millis;
use calls::Calls;
use line::{Line, Report};

const BATCH: usize = 4 << 20;
/// How much of a line is searched. The rest is kept.
const MAX_SEARCHED: usize = 16 << 10;

/// The lines of the log as far as it has been read, those from before a rotation included.
pub struct ServerLog {
    tail: Tail,
    file: FileId,
    /// Each line that is not blank: its number in its own file, and its offset and length in the stream.
    lines: Vec<(u32, u64, usize)>,
    line_start: u64,
    line_number: u32,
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
            lines: Vec::new(),
            line_start: 0,
            line_number: 1,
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
        let Chunk::Bytes(bytes) = self.tail.read(BATCH)? else {
            self.end_line(from, from);
            self.line_number = 1;
            return Ok(Step::More);
        };
        if from == 0 && is_binary(&bytes) {
            return Err(Unreadable::new(self.tail.input().name(), "not a server's log: it is not text"));
        }
        self.length += bytes.len() as u64;
        // Among lines that end in LF, a CR only redraws a progress bar.
        self.has_line_feeds |= bytes.contains(&b'\n');
        let ending = if self.has_line_feeds { b'\n' } else { b'\r' };
        for end in memchr::memchr_iter(ending, &bytes).map(|at| from + at as u64) {
            self.end_line(end, end + 1);
        }
        match (bytes.is_empty(), follow, is_streaming) {
            (false, ..) => {}
            (true, false, true) => std::thread::sleep(Duration::from_millis(1)),
            (true, false, false) if self.line_start < from => self.end_line(from, from),
            (true, ..) => return Ok(Step::CaughtUp),
        }
        Ok(Step::More)
    }

    fn end_line(&mut self, end: u64, next_start: u64) {
        if end > self.line_start {
            self.lines.push((self.line_number, self.line_start, (end - self.line_start) as usize));
        }
        self.line_start = next_start;
        self.line_number = self.line_number.saturating_add(1);
    }
}

/// Text may hold a stray NUL, and starts with a run of them if it was emptied under a writer that does not append.
fn is_binary(bytes: &[u8]) -> bool {
    const HEAD_BYTES: usize = 512;
    const MAX_STRAY: usize = 2;
    bytes.iter().take(HEAD_BYTES).skip_while(|&&byte| byte == 0).filter(|&&byte| byte == 0).count() > MAX_STRAY
}

/// A line that waits for its place.
struct PendingLine {
    /// Where it is in the stream. Line numbers start again at each rotation.
    offset: u64,
    place: Place,
    content: Text,
    /// A JSON line, of which the content is only the message.
    details: Text,
    report: Report,
}

/// The server's lines in one joined session.
#[derive(Default)]
pub(super) struct PendingLines {
    taken: usize,
    calls: Calls,
    /// The time and the call of the last line with a time. A stack trace goes with the line before it.
    previous: (Option<Millis>, Option<ItemId>),
    /// By the log's call, while that has no copy.
    waiting: HashMap<ItemId, Vec<PendingLine>>,
    due: Vec<(ItemId, PendingLine)>,
    /// Lines about no call.
    loose: VecDeque<PendingLine>,
    /// By call, the line that says it failed.
    failures: HashMap<ItemId, ItemId>,
}

impl PendingLines {
    /// Takes up new calls and lines. Returns whether a call has turned up that an earlier line may have been about.
    pub fn update(&mut self, server: &ServerLog, log: &Session, mirror: &Mirror, store: &Store) -> bool {
        let is_outdated = self.calls.update(log, store);
        for &(number, offset, length) in &server.lines[std::mem::replace(&mut self.taken, server.lines.len())..] {
            let address = server.file.address(offset);
            let whole = Text::stored(address, length.min(MAX_SEARCHED)).read(store);
            let text = whole.trim_start_matches('\u{FEFF}').trim_end();
            let mut line = Line::parse(text);
            let raw = Text::stored(address, length);
            let continues = line.time.is_none()
                && line.tool.is_none()
                && (self.previous.0.is_some() || text.starts_with([' ', '\t']));
            let call = if continues { self.previous.1 } else { self.calls.find(&mut line, text, log) };
            self.previous = (line.time.or(self.previous.0), call);
            let place = Place { file: server.file, line: number, raw: raw.clone(), time: self.previous.0 };
            let (content, details) = match line.message {
                Some(message) => (message.into(), raw),
                // Positions in the decoded text are those in the file unless it has invalid bytes or was cut.
                None if whole.len() == length && whole.starts_with(text) => {
                    (Text::stored(address + line.start as u64, text.len() - line.start), Text::default())
                }
                None => (raw, Text::default()),
            };
            let entry = PendingLine {
                offset,
                place,
                content,
                details,
                report: if continues { Report::Other } else { line.report },
            };
            match call {
                _ if text.is_empty() => {}
                Some(call) if mirror.copy_of(call).is_some() => self.due.push((call, entry)),
                Some(call) => self.waiting.entry(call).or_default().push(entry),
                None => self.loose.push_back(entry),
            }
        }
        is_outdated
    }

    /// An item of the log has been copied, so the lines about it can follow.
    pub fn copied(&mut self, id: ItemId) {
        self.due.extend(self.waiting.remove(&id).into_iter().flatten().map(|entry| (id, entry)));
    }

    /// Adds the lines about calls that have been copied.
    pub fn add_due(&mut self, mirror: &Mirror, out: &mut Builder) {
        self.due.sort_by_key(|(_, entry)| entry.offset);
        for (call, entry) in std::mem::take(&mut self.due) {
            let Some(call) = mirror.copy_of(call) else { continue };
            let report = entry.report;
            let is_approved = out.session()[call].gate == Gate::Approved;
            let status = match report {
                Report::Failed if !self.failures.contains_key(&call) => Status::Failed,
                Report::Refused => Status::Refused,
                _ => Status::None,
            };
            out.thread = out.session()[call].thread;
            let draft = entry.draft(out).about(call).status(status).mark_if(status != Status::None, Marks::OUTCOME);
            // A result that is not on record, as after a gap in a capture, may have passed the line on.
            let draft = draft.mark_if(out.session()[call].is(Marks::RESULT_UNLOGGED), Marks::UNSURE);
            let id =
                out.add(draft.because("A line of the server's log about this call. Neither user nor model gets it."));
            if status == Status::Failed {
                self.failures.insert(call, id);
            }
            // The server tried again by itself, and that worked.
            if let Some(failure) = (report == Report::Worked).then(|| self.failures.remove(&call)).flatten() {
                out.amend(failure, |draft| draft.status(Status::None).mark(Marks::ROUTINE));
            }
            match report {
                Report::Approved => out.set_gate(call, Gate::Approved),
                Report::Ungated | Report::Started | Report::Worked if !is_approved => out.set_gate(call, Gate::Ungated),
                _ => {}
            }
        }
    }

    /// Adds the lines about no call that are from before a time.
    pub fn add_loose(&mut self, until: Millis, out: &mut Builder) {
        while let Some(entry) = self.loose.pop_front_if(|entry| entry.place.time < Some(until)) {
            out.thread = ThreadId::MAIN;
            let is_routine = entry.report != Report::Failed;
            let draft = entry.draft(out).mark_if(is_routine, Marks::ROUTINE);
            out.add(draft.because("A line of the server's log that names no call of this session."));
        }
    }
}

impl PendingLine {
    fn draft(self, out: &mut Builder) -> Draft<'static> {
        out.place = self.place;
        Draft::new(Kind::Note, self.content)
            .name("server log")
            .mark(Marks::SERVER_LOG)
            .with(Part::Details, self.details)
    }
}
