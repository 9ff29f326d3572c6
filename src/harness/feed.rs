//! Drives readers over the files of a session.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{Feed, Reader, Related, Step};
use crate::session::{Builder, Place, Session, Text, ThreadId};
use crate::source::{Batch, Entry, FileId, Input, Progress, Records, Unreadable};
use crate::text::json::Json;
use crate::text::time;

/// How long a followed file must rest before its reader stops waiting for a record that is out of order.
const IDLE_TIMEOUT: Duration = Duration::from_millis(400);
/// Bounds a tree of sub-agents whose logs name each other.
const MAX_FILES: usize = 10_000;

/// The log that was opened, then the files that readers have asked for.
pub struct Files {
    logs: Vec<OpenLog>,
    /// The strand that last had something to read.
    active: usize,
}

struct OpenLog {
    records: Records,
    reader: Box<dyn Reader>,
    thread: ThreadId,
    /// When it last gave a record, unless its reader has settled since.
    unsettled: Option<Instant>,
    failed: bool,
}

impl OpenLog {
    fn new(records: Records, reader: Box<dyn Reader>, thread: ThreadId) -> Self {
        Self { records, reader, thread, unsettled: None, failed: false }
    }

    fn advance(&mut self, session: &mut Session) -> Result<bool, Unreadable> {
        let file = self.records.file();
        let mut out = Builder::new(session, self.thread);
        let read = !self.failed
            && self.records.advance(|batch| {
                take(batch, file, &mut out, &mut |record, out| {
                    out.thread = self.thread;
                    self.reader.record(record, out);
                });
            })?;
        if read {
            self.unsettled = Some(Instant::now());
        } else if self.unsettled.take_if(|since| self.records.has_ended() || since.elapsed() >= IDLE_TIMEOUT).is_some()
        {
            self.reader.settle(&mut out);
        }
        Ok(read)
    }
}

impl Files {
    pub fn new(records: Records, reader: Box<dyn Reader>) -> Self {
        Self { logs: vec![OpenLog::new(records, reader, ThreadId::MAIN)], active: 0 }
    }

    fn open_related(&mut self, session: &mut Session, follow: bool) -> bool {
        let ask = |log: &mut OpenLog| log.reader.related(&mut Builder::new(session, log.thread));
        let related: Vec<Related> = self.logs.iter_mut().flat_map(ask).collect();
        let known = self.logs.len();
        for Related { path, thread, reader } in related.into_iter().take(MAX_FILES - known) {
            if self.logs.iter().any(|log| log.records.input().path() == path) {
                continue;
            }
            match Input::open_file(&path) {
                Ok(input) => {
                    self.logs.push(OpenLog::new(Records::new(input, &mut session.store, follow), reader, thread))
                }
                Err(error) => {
                    let file = session.store.add_name(&path);
                    report(error, file, &mut Builder::new(session, thread));
                }
            }
        }
        self.logs.len() > known
    }
}

impl Feed for Files {
    fn advance(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        let count = self.logs.len();
        for index in (self.active..count).chain(0..self.active) {
            let log = &mut self.logs[index];
            if follow && log.records.is_stale() {
                return Ok(Step::Stale);
            }
            match log.advance(session) {
                Ok(false) => {}
                Ok(true) => {
                    self.active = index;
                    return Ok(Step::More);
                }
                Err(error) if index == 0 => return Err(error),
                Err(error) => {
                    log.failed = true;
                    report(error, log.records.file(), &mut Builder::new(session, log.thread));
                }
            }
        }
        self.active = 0;
        Ok(if self.open_related(session, follow) { Step::More } else { Step::CaughtUp })
    }

    fn progress(&self) -> Progress {
        let each = self.logs.iter().map(|log| log.records.progress());
        each.fold(Progress::default(), |sum, one| Progress { done: sum.done + one.done, total: sum.total + one.total })
    }

    fn is_streaming(&self) -> bool {
        self.logs.iter().any(|log| log.records.input().is_streaming())
    }
}

/// A related file that cannot be read costs that file alone.
fn report(error: Unreadable, file: FileId, out: &mut Builder) {
    out.place = Place { file, line: 1, ..Place::default() };
    out.store().note_unread(error.clone());
    out.damaged(error.cause);
}

pub(super) fn take(batch: &Batch, file: FileId, out: &mut Builder, record: &mut dyn FnMut(Json, &mut Builder)) {
    let thread = out.thread;
    for (line, entry) in batch.entries() {
        match entry {
            Entry::Record(json) => {
                out.place = Place { file, line, raw: Text::raw(json), time: time::millis(json.get("timestamp")) };
                record(json, out);
            }
            Entry::Damaged { address, length, cause } => {
                out.thread = thread;
                out.place = Place { file, line, raw: Text::stored(address, length), time: None };
                out.damaged(cause);
            }
        }
    }
}

/// Reads the first `length` bytes of another file at once, for history that must come before the current record.
/// The path must have passed [`contained`](crate::source::contained), and the caller guards against cycles.
pub fn read_now(
    path: &Path,
    length: u64,
    out: &mut Builder,
    record: &mut (dyn FnMut(Json, &mut Builder) + Send),
) -> Result<(), Unreadable> {
    let mut records = Records::new(Input::open_file(path)?, out.store(), false).within(0, length);
    let file = records.file();
    let place = out.place.clone();
    let mut read = Ok(true);
    while let Ok(true) = read {
        read = records.advance(|batch| take(batch, file, out, record));
    }
    out.place = place;
    read.map(drop)
}

/// The whole of a file that a log refers to, such as a spilled output, for use as an item's details.
/// `None` unless it is a regular file inside `folder`.
pub fn attach(folder: &Path, path: &Path, out: &mut Builder) -> Option<Text> {
    let input = Input::open_file(&crate::source::contained(folder, path)?).ok()?;
    let length = usize::try_from(input.length()).ok()?;
    Some(Text::stored(out.store().add(&input).address(0), length))
}
