//! The debug log: what the `log` macros say, on stderr, when `SIGHTLINE_LOG` asks for it.
//!
//! It is for failures that do no harm. One that changes an answer is told to the user instead.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use env_logger::{Builder, Env, Target};
use parking_lot::Mutex;

use crate::source::unless_absent;
use crate::text::visible::visible;

const VARIABLE: &str = "SIGHTLINE_LOG";
const MAX_HELD_BYTES: usize = 4 << 20;

/// The lines that wait while a full-screen program has the terminal.
static HELD: Mutex<Option<Held>> = Mutex::new(None);

#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    dropped_lines: usize,
}

pub fn init() {
    Builder::from_env(Env::new().filter_or(VARIABLE, "off"))
        .format(|out, record| {
            // A message may quote a log, which must neither steer the terminal nor forge a line.
            let message = visible(&record.args().to_string()).replace('\n', "␊");
            writeln!(out, "[{:.3} {} {}] {message}", jiff::Timestamp::now(), record.level(), record.target())
        })
        .target(Target::Pipe(Box::new(Sink)))
        .init();
}

/// The result of reading a file that may be absent, and that no verdict depends on.
pub fn optional<T>(path: &Path, result: io::Result<T>) -> Option<T> {
    unless_absent(result).inspect_err(|error| log::debug!("{}: {error}", path.display())).ok()?
}

/// Keeps lines off the terminal until [`release`]. A redirected stderr still gets them at once.
pub fn hold() {
    if io::stderr().is_terminal() {
        HELD.lock().get_or_insert_default();
    }
}

/// Writes the lines that were held. If stderr fails there is nobody left to tell.
pub fn release() {
    let Some(held) = HELD.lock().take() else { return };
    _ = io::stderr().write_all(&held.bytes);
    if held.dropped_lines > 0 {
        _ = writeln!(io::stderr(), "sightline: {} more debug lines; redirect stderr to keep all", held.dropped_lines);
    }
}

/// The logger hands over one whole line in each write.
struct Sink;

impl Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match &mut *HELD.lock() {
            Some(held) if held.bytes.len() < MAX_HELD_BYTES => held.bytes.extend_from_slice(line),
            Some(held) => held.dropped_lines += 1,
            None => io::stderr().write_all(line)?,
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
