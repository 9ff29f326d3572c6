//! Drives readers over the files of a session.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::legibility::Legibility;
use super::{Feed, Reader, Related, Step};
use crate::session::{Builder, Place, Session, Text, ThreadId};
use crate::source::{Batch, Entry, FileId, Input, Metadata, MetadataKeys, Progress, Records, Unreadable};
use crate::text::json::Json;

/// How long a followed file must rest before its reader stops waiting for a record that is out of order.
const IDLE_TIMEOUT: Duration = Duration::from_millis(400);
/// A session numbers its files and its threads in 16 bits.
const MAX_FILES: usize = 60_000;

/// Where a record has its time, unless its reader knows better.
pub(super) const TIME_ONLY: MetadataKeys = MetadataKeys { time: Some("timestamp"), id: None };

const NO_ATTACHMENT: &str =
    "A file that the log refers to could not be read, so only the log's own text of it is known.";

/// The log that was opened, then the files that readers have asked for.
pub struct Files {
    logs: Vec<OpenLog>,
    paths: HashSet<PathBuf>,
    /// The log that last had something to read.
    active: usize,
    /// The sum over all logs, each as of its last step.
    progress: Progress,
    /// The logs that are read from a copy, which may still be growing.
    copied: Vec<usize>,
}

struct OpenLog {
    records: Records,
    reader: Box<dyn Reader>,
    thread: ThreadId,
    /// When it last gave a record, unless its reader has settled since.
    unsettled: Option<Instant>,
    failed: bool,
    progress: Progress,
    /// For the log that was opened, whose format was a guess.
    legibility: Option<Legibility>,
}

impl OpenLog {
    fn new(records: Records, reader: Box<dyn Reader>, thread: ThreadId) -> Self {
        Self {
            records: records.with_metadata(MetadataKeys { id: reader.id_key(), ..TIME_ONLY }),
            reader,
            thread,
            unsettled: None,
            failed: false,
            progress: Progress::default(),
            legibility: None,
        }
    }

    fn advance(&mut self, session: &mut Session) -> Result<bool, Unreadable> {
        let file = self.records.file();
        let mut out = Builder::new(session, self.thread);
        let read = !self.failed
            && self.records.advance(|batch| {
                take(batch, file, &mut out, &mut |record, out| {
                    out.thread = self.thread;
                    let first = out.session().len();
                    self.reader.record(record, out);
                    if let Some(legibility) = &mut self.legibility {
                        legibility.compare(record, first, out);
                    }
                });
            })?;
        let is_idle = |since: &mut Instant| {
            self.records.has_ended() || since.elapsed() >= IDLE_TIMEOUT || self.records.input().has_rested(IDLE_TIMEOUT)
        };
        if read {
            self.unsettled = Some(Instant::now());
        } else if self.unsettled.take_if(is_idle).is_some() {
            let first = out.session().len();
            self.reader.settle(&mut out);
            if let Some(cause) = self.reader.refusal().filter(|_| self.records.has_ended()) {
                return Err(Unreadable::foreign(self.records.input().name(), cause));
            }
            if let Some(legibility) = &mut self.legibility {
                legibility.compare(Json::ABSENT, first, &out);
                if let Some(cause) = legibility.refusal(out.session().about.harness) {
                    return Err(Unreadable::new(self.records.input().name(), cause));
                }
            }
        }
        Ok(read)
    }
}

impl Files {
    pub fn new(records: Records, reader: Box<dyn Reader>) -> Self {
        let mut files = Self {
            logs: Vec::new(),
            paths: HashSet::default(),
            active: 0,
            progress: Progress::default(),
            copied: Vec::new(),
        };
        files.add(OpenLog { legibility: Some(Legibility::default()), ..OpenLog::new(records, reader, ThreadId::MAIN) });
        files
    }

    fn add(&mut self, log: OpenLog) {
        let index = self.logs.len();
        self.paths.insert(log.records.input().path().to_owned());
        self.copied.extend(log.records.input().is_decoded().then_some(index));
        self.logs.push(log);
        self.measure(index);
    }

    fn measure(&mut self, index: usize) {
        let log = &mut self.logs[index];
        let before = std::mem::replace(&mut log.progress, log.records.progress());
        self.progress.done = self.progress.done - before.done + log.progress.done;
        self.progress.total = self.progress.total - before.total + log.progress.total;
    }

    fn open_related(&mut self, session: &mut Session, follow: bool) -> bool {
        let ask = |log: &mut OpenLog| log.reader.related(&mut Builder::new(session, log.thread));
        let related: Vec<Related> = self.logs.iter_mut().flat_map(ask).collect();
        let known = self.logs.len();
        for Related { path, thread, reader } in related {
            if self.paths.contains(&path) {
                continue;
            }
            if self.logs.len() >= MAX_FILES {
                let cause = format!("a session is read up to {MAX_FILES} files, and this is the first beyond that");
                Builder::new(session, ThreadId::MAIN).unreadable(&path, cause);
                break;
            }
            match Input::open_file(&path) {
                Ok(input) => self.add(OpenLog::new(Records::new(input, &mut session.store, follow), reader, thread)),
                Err(error) => Builder::new(session, thread).unreadable(&path, error.cause),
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
            if follow && (log.records.is_stale() || log.reader.is_outdated()) {
                return Ok(Step::Stale);
            }
            match log.advance(session) {
                Ok(false) => {}
                Ok(true) => {
                    self.active = index;
                    self.measure(index);
                    return Ok(Step::More);
                }
                Err(error) if index == 0 => return Err(error),
                Err(error) => {
                    log.failed = true;
                    Builder::new(session, log.thread).unreadable(log.records.input().path(), error.cause);
                }
            }
        }
        self.active = 0;
        Ok(if self.open_related(session, follow) { Step::More } else { Step::CaughtUp })
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn is_streaming(&self) -> bool {
        self.copied.iter().any(|&index| self.logs[index].records.input().is_streaming())
    }
}

/// What a folder beside the log holds, down to a depth. Links are not followed, so nothing outside it is found.
/// A folder that does not exist is empty, and one that cannot be listed is reported.
pub fn entries_in(folder: &Path, depth: usize, out: &mut Builder) -> Vec<DirEntry> {
    let is_absent = |error: &io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
    let mut entries = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).max_depth(depth) {
        match entry {
            Ok(entry) => entries.push(entry),
            Err(error) => {
                if let Some(cause) = error.io_error().filter(|cause| !is_absent(cause)) {
                    out.unreadable(error.path().unwrap_or(folder), Unreadable::io("", cause).cause);
                }
            }
        }
    }
    entries
}

/// Hands over each record with its place. The batch must have been read with [`TIME_ONLY`] or more.
pub(super) fn take(batch: &Batch, file: FileId, out: &mut Builder, record: &mut dyn FnMut(Json, &mut Builder)) {
    let thread = out.thread;
    let mut metadata = batch.metadata().iter().copied();
    for (line, entry) in batch.entries() {
        match entry {
            Entry::Record(json) => {
                let Metadata { time, has_new_id } = metadata.next().unwrap_or_default();
                out.place = Place { file, line, raw: Text::raw(json), time };
                out.has_new_id = has_new_id;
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
    let mut records =
        Records::new(Input::open_file(path)?, out.store(), false).within(0, length).with_metadata(TIME_ONLY);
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
    match Input::open_file(&crate::source::contained(folder, path)?) {
        Ok(input) => Some(Text::stored(out.store().add(&input).address(0), input.length() as usize)),
        Err(error) => {
            log::warn!("{error}");
            out.about().caveats.insert(NO_ATTACHMENT);
            None
        }
    }
}
