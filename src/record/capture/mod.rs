//! Writes a capture file. `docs/captures.md` specifies the format.

mod line;
mod parts;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::evidence::folder;
use crate::text::json::Document;
use crate::text::time::Millis;
pub use line::{Ending, Origin, Response, Seen, Source};
use line::{Line, stamp};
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
    parts: Parts,
    sessions: HashSet<String>,
    indexed: HashSet<String>,
    requests: RequestId,
}

impl Capture {
    pub fn new(path: PathBuf, source: Source, harness: Option<&str>) -> Result<Self> {
        let cwd = std::env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned());
        let mut unwritten = Vec::new();
        Line::Capture { version: VERSION, time: stamp(now()), source, harness, cwd }.push(&mut unwritten)?;
        let (sessions, indexed) = Default::default();
        Ok(Self { path, file: None, unwritten, parts: Parts::default(), sessions, indexed, requests: 0 })
    }

    /// Names a session, unless the capture already has.
    pub fn session(&mut self, time: Millis, id: &str, log: Option<&str>) -> Result<()> {
        if self.sessions.insert(id.to_owned()) {
            Line::Session { time: stamp(time), id, log }.push(&mut self.unwritten)?;
            self.flush()?;
            self.index(id);
        }
        Ok(())
    }

    pub fn request(&mut self, time: Millis, origin: &Origin, body: &Document) -> Result<RequestId> {
        if let Some(session) = &origin.session {
            self.session(time, session, None)?;
        }
        self.requests += 1;
        let stored = self.parts.store(self.requests, body, &mut self.unwritten)?;
        Line::Request { id: self.requests, time: stamp(time), origin, stored }.push(&mut self.unwritten)?;
        self.flush()?;
        if let Some(thread) = &origin.thread {
            self.index(thread);
        }
        Ok(self.requests)
    }

    pub fn response(&mut self, time: Millis, request: RequestId, response: &Response) -> Result<()> {
        Line::Response { request, time: stamp(time), response }.push(&mut self.unwritten)?;
        self.flush()
    }

    /// Appends a line that the companion has already put in its final form.
    pub fn event(&mut self, line: &[u8]) -> Result<()> {
        self.unwritten.extend_from_slice(line.trim_ascii());
        self.unwritten.push(b'\n');
        self.flush()
    }

    /// Writes what is waiting, creating the file if need be.
    pub fn flush(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(create(&self.path)?),
        };
        file.write_all(&self.unwritten).with_context(|| format!("cannot write {}", self.path.display()))?;
        self.unwritten.clear();
        Ok(())
    }

    /// Lists this capture under an id. The capture is whole without that, so a failure does not stop the recording.
    fn index(&mut self, id: &str) {
        if self.indexed.insert(id.to_owned())
            && let Some(index) = folder::captures().and_then(|folder| folder::session_index(&folder, id))
            && let Ok(mut file) = open_private(&index)
        {
            let _ = file.write_all(format!("{}\n", self.path.display()).as_bytes());
        }
    }
}

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// A new name in the capture folder.
pub fn default_path(harness: Option<&str>) -> Result<PathBuf> {
    let folder = folder::captures().context("there is no home folder to keep captures in; name a file with -o")?;
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    Ok(folder.join(format!("{time}-{}-{}.jsonl", harness.unwrap_or("proxy"), std::process::id())))
}

/// Opens a new or empty file that only its owner can read.
pub fn create(path: &Path) -> Result<File> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => bail!("{} is not a regular file", path.display()),
        Ok(found) if found.len() > 0 => bail!("{} already exists; remove it or name another file", path.display()),
        _ => open_private(path).with_context(|| format!("cannot create {}", path.display())),
    }
}

fn open_private(path: &Path) -> std::io::Result<File> {
    let mut folder = fs::DirBuilder::new();
    let mut options = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        options.mode(0o600);
    }
    if let Some(parent) = path.parent() {
        folder.recursive(true).create(parent)?;
    }
    let file = options.create(true).append(true).open(path)?;
    // The mode above does not apply to a file that was already there.
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(file)
}

#[derive(Default)]
pub struct Tally {
    pub lines: usize,
    pub requests: usize,
}

/// Counts by reading the file, since another process may have written it.
pub fn tally(path: &Path) -> std::io::Result<Tally> {
    let mut tally = Tally::default();
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        tally.lines += 1;
        tally.requests += usize::from(line?.starts_with(br#"{"type":"request","#));
    }
    Ok(tally)
}
