//! Writes a capture file. `docs/captures.md` specifies the format.
//!
//! When a write fails, the rest of it waits in memory, so no line is ever torn or refers to one that is missing. What
//! comes before writing works again is only counted, and a `gap` line then stands for it.

mod file;
mod line;
mod parts;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Warnings;
use crate::api::Note;
use crate::evidence::folder;
use crate::text::json::Document;
use crate::text::time::Millis;
pub use file::{create, default_path, is_being_written, tally};
pub use line::{Ending, Origin, Response, Seen, Source};
use line::{Gap, Line, stamp};
use parts::Parts;

const VERSION: u32 = 1;

/// A request's place in its capture, from 1.
pub type RequestId = u32;

pub struct Capture {
    path: PathBuf,
    /// Opened for the first line, so that a program that does nothing leaves no file behind.
    file: Option<File>,
    /// Lines that go out together in the next write.
    unwritten: Vec<u8>,
    /// Why the last write failed, if it did.
    failure: Option<String>,
    /// What has been lost since the last line.
    gap: Option<Gap>,
    parts: Parts,
    sessions: HashSet<String>,
    indexed: HashSet<String>,
    requests: RequestId,
    pub warnings: Warnings,
}

impl Capture {
    pub fn new(path: PathBuf, source: Source, harness: Option<&str>, notes: &[Note], warnings: Warnings) -> Self {
        let cwd = std::env::current_dir().inspect_err(|error| log::debug!("there is no working folder: {error}"));
        let cwd = cwd.ok().map(|cwd| cwd.to_string_lossy().into_owned());
        let mut unwritten = Vec::new();
        Line::Capture { version: VERSION, time: stamp(now()), source, harness, cwd, notes }.push(&mut unwritten);
        Self {
            path,
            file: None,
            unwritten,
            failure: None,
            gap: None,
            parts: Parts::default(),
            sessions: HashSet::new(),
            indexed: HashSet::new(),
            requests: 0,
            warnings,
        }
    }

    /// Names a session, unless the capture already has. The line is short, so it waits even when others are dropped.
    pub fn session(&mut self, time: Millis, id: &str, log: Option<&str>) {
        if self.sessions.insert(id.to_owned()) {
            Line::Session { time: stamp(time), id, log }.push(&mut self.unwritten);
            self.flush();
        }
        self.index(id);
    }

    /// `None` if the request falls into a gap.
    pub fn request(&mut self, time: Millis, origin: &Origin, body: &Document) -> Option<RequestId> {
        if let Some(session) = &origin.session {
            self.session(time, session, None);
        }
        if let Some(gap) = self.gap_if_failing(time) {
            gap.requests += 1;
            return None;
        }
        let id = self.requests + 1;
        match self.parts.store(id, body, &mut self.unwritten) {
            Ok(stored) => Line::Request { id, time: stamp(time), origin, stored }.push(&mut self.unwritten),
            Err(error) => {
                self.parts.forget_lists();
                self.skip_request(time, &format!("{error:#}"));
                return None;
            }
        }
        self.requests = id;
        self.flush();
        if let Some(thread) = &origin.thread {
            self.index(thread);
        }
        Some(id)
    }

    /// Marks a request that was sent and cannot be stored.
    pub fn skip_request(&mut self, time: Millis, cause: &str) {
        self.warnings.say(format!("a request was not recorded: {cause}"));
        self.gap.get_or_insert_with(|| Gap::new(time, cause)).requests += 1;
        self.flush();
    }

    /// Marks an export of traces or logs that was received and cannot be stored.
    pub fn skip_export(&mut self, time: Millis, cause: &str) {
        self.warnings.say(format!("an export was not recorded: {cause}"));
        self.gap.get_or_insert_with(|| Gap::new(time, cause)).events += 1;
        self.flush();
    }

    pub fn response(&mut self, time: Millis, request: RequestId, response: &Response) {
        if let Some(gap) = self.gap_if_failing(time) {
            gap.responses += 1;
            return;
        }
        Line::Response { request, time: stamp(time), response }.push(&mut self.unwritten);
        self.flush();
    }

    /// Appends a line that is already in its final form.
    pub fn event(&mut self, time: Millis, line: &[u8]) {
        if let Some(gap) = self.gap_if_failing(time) {
            gap.events += 1;
            return;
        }
        self.unwritten.extend_from_slice(line.trim_ascii());
        self.unwritten.push(b'\n');
        self.flush();
    }

    /// Tries a failed write again. Returns why it still fails.
    pub fn retry(&mut self) -> Option<&str> {
        if self.failure.is_some() {
            self.flush();
        }
        self.failure.as_deref()
    }

    /// Creates the file if need be, and writes what is waiting.
    pub fn write(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(create(&self.path)?),
        };
        let context = || format!("cannot write {}", self.path.display());
        drain(&mut self.unwritten, file).with_context(context)?;
        if let Some(gap) = self.gap.take() {
            Line::Gap(gap).push(&mut self.unwritten);
        }
        drain(&mut self.unwritten, file).with_context(context)
    }

    fn gap_if_failing(&mut self, time: Millis) -> Option<&mut Gap> {
        let cause = self.retry()?.to_owned();
        Some(self.gap.get_or_insert_with(|| Gap::new(time, &cause)))
    }

    fn flush(&mut self) {
        let failure = self.write().err();
        match (&failure, &self.failure) {
            (Some(error), _) => self.warnings.say(format!("{error:#}; recording goes on when that works again")),
            (None, Some(_)) => self.warnings.say("the capture can be written again"),
            (None, None) => {}
        }
        self.failure = failure.map(|error| error.root_cause().to_string());
    }

    /// Lists this capture under an id. If that or the capture itself cannot be written, the id's next request tries again.
    fn index(&mut self, id: &str) {
        if self.indexed.contains(id) || self.failure.is_some() {
            return;
        }
        match add_to_index(id, &self.path) {
            Ok(()) => drop(self.indexed.insert(id.to_owned())),
            Err(error) => self.warnings.say(format!(
                "{error:#}; if the session opens without its capture, add --wire {}",
                self.path.display()
            )),
        }
    }
}

/// Writes bytes, and leaves those that could not be written.
fn drain(bytes: &mut Vec<u8>, file: &mut impl Write) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => drop(bytes.drain(..written)),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    // One long line must not keep its room for the rest of the recording.
    bytes.shrink_to_fit();
    Ok(())
}

fn add_to_index(id: &str, capture: &Path) -> Result<()> {
    let folder = folder::captures().context("there is no home folder to keep the index of captures in")?;
    let index = folder::session_index(&folder, id).context("a session's id cannot name a file in the index")?;
    let append = || {
        let mut file = file::open_private(&index)?;
        let mut listed = Vec::new();
        file.read_to_end(&mut listed)?;
        let is_torn = listed.last().is_some_and(|&last| last != b'\n');
        file.write_all(format!("{}{}\n", if is_torn { "\n" } else { "" }, capture.display()).as_bytes())
    };
    append().with_context(|| format!("cannot write {}", index.display()))
}

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_exactly_the_rest() {
        let mut bytes = b"one line\n".to_vec();
        let mut room = [0; 3];
        assert!(drain(&mut bytes, &mut &mut room[..]).is_err());
        assert_eq!((&room[..], &bytes[..]), (&b"one"[..], &b" line\n"[..]));
    }

    #[test]
    fn a_file_that_can_be_created_only_later_is_whole_but_for_a_marked_gap() {
        let folder = tempfile::tempdir().unwrap();
        let obstacle = folder.path().join("folder");
        std::fs::write(&obstacle, "").unwrap();
        let path = obstacle.join("capture");
        let mut capture = Capture::new(path.clone(), Source::Companion, None, &[], Warnings::new(|_| {}));
        let event = |text: &str| format!(r#"{{"type":"{text}"}}"#).into_bytes();
        capture.event(0, &event("kept"));
        capture.event(0, &event("lost"));
        std::fs::remove_file(obstacle).unwrap();
        capture.event(0, &event("later"));
        let text = std::fs::read_to_string(path).unwrap();
        let types: Vec<_> = text.lines().filter_map(|line| line.split('"').nth(3)).collect();
        assert_eq!(types, ["capture", "kept", "gap", "later"]);
        assert_eq!(capture.warnings.said().len(), 2);
    }
}
