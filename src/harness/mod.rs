//! One reader for each harness. All that is specific to a harness lives in its module.

mod antigravity;
mod claude_code;
mod codex;
mod copilot;
mod dialect;
mod edit;
mod escaped;
mod feed;
mod gemini;
mod glance;
mod legibility;
mod log;
mod open_calls;
mod opencode;
mod otel;
mod patch;
mod phrases;
mod pi;
mod places;
mod requests;
mod servers;
#[cfg(test)]
pub mod testing;
mod tools;
mod tree;
#[cfg(test)]
mod usage_tests;
mod writers;

use std::path::{Path, PathBuf};

pub use dialect::{Dialect, Insert};
pub use edit::{Change, is_reformatting};
pub use glance::{Glance, glance, list};
pub use log::Log;
pub use places::Environment;

use crate::session::{Builder, Session, ThreadId};
use crate::source::{Progress, Unreadable};
use crate::text::json::Json;
use crate::text::time::Millis;

/// Every harness. A log belongs to the first whose format accepts it.
pub static HARNESSES: &[&Harness] = &[
    &pi::HARNESS, //
    &claude_code::HARNESS,
    &codex::HARNESS,
    &opencode::HARNESS,
    &gemini::HARNESS,
    &copilot::HARNESS,
    &antigravity::HARNESS,
    &otel::HARNESS,
    // Last, since other logs hold copies of requests.
    &requests::HARNESS,
];

pub struct Harness {
    /// As the user types it and the output shows it.
    pub name: &'static str,
    pub formats: &'static [Format],
    /// The folders that the harness keeps sessions in, at any depth, or the database that holds them.
    pub folders: fn(&Environment) -> Vec<PathBuf>,
    /// Whether a file in those folders is a session of its own, going by its path: not a sub-agent's, not a side file.
    pub is_session: fn(&Path) -> bool,
    /// How its requests differ from its log.
    pub dialect: &'static Dialect,
    /// Whether a shell is built in, so that a log need not list the tools for one to be on offer.
    pub always_has_shell: bool,
}

pub fn always_has_shell(harness: &str) -> bool {
    HARNESSES.iter().any(|known| known.name == harness && known.always_has_shell)
}

pub enum Format {
    /// JSON records, however they were saved. `detect` gets the first ones: at least one, and at most a hundred.
    Records { detect: fn(&[Json]) -> bool, reader: fn(&Target) -> Box<dyn Reader> },
    /// A file that is not read from start to end. `detect` gets its first bytes.
    Database {
        detect: fn(&[u8]) -> bool,
        open: OpenDatabase,
        /// The sessions in the file that are no sub-agent's, newest first.
        list: fn(&Path) -> Result<Vec<Listed>, Unreadable>,
    },
}

type OpenDatabase = fn(&Target, &mut Session) -> Result<Box<dyn Feed>, Unreadable>;

/// One session of a file that holds several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// What [`Target::session`] takes.
    pub id: String,
    pub title: String,
    /// The folder that the agent worked in.
    pub folder: String,
    pub updated: Millis,
}

/// Which session to read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub path: PathBuf,
    /// For a file that holds several sessions: an id or its prefix. The default is the newest.
    pub session: Option<String>,
}

impl Target {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), session: None }
    }
}

/// Turns the records of one file into items.
pub trait Reader: Send {
    /// Takes the next record. The builder's place is already that record's, and its thread is the file's.
    fn record(&mut self, record: Json, out: &mut Builder);

    /// The key of a record's id, for a reader that wants [`Builder::has_new_id`] set.
    fn id_key(&self) -> Option<&'static str> {
        None
    }

    /// The file has ended, or has gone quiet: stop holding back records that wait for another. More may still come.
    fn settle(&mut self, _out: &mut Builder) {}

    /// Whether a record has come that `settle` should have waited for, so that the file must be read anew.
    fn is_outdated(&self) -> bool {
        false
    }

    /// Why a file that has ended is no session, though its records are of the reader's format.
    fn refusal(&self) -> Option<&'static str> {
        None
    }

    /// Other files of this session that have not been returned before. This is asked whenever the reading has caught
    /// up, several times a second while following, so a file that does not exist yet can be returned later.
    fn related(&mut self, _out: &mut Builder) -> Vec<Related> {
        Vec::new()
    }
}

/// Another file to read and follow, such as a sub-agent's.
pub struct Related {
    /// If any of it comes from the log, it must have passed [`contained`](crate::source::contained).
    pub path: PathBuf,
    pub thread: ThreadId,
    pub reader: Box<dyn Reader>,
}

/// Something that builds a session in steps short enough to hold a lock for.
pub trait Feed: Send {
    /// Reads some more. `follow` says whether the input may still grow.
    fn advance(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable>;

    fn progress(&self) -> Progress {
        Progress::default()
    }

    /// Whether a pipe or an archive is still being copied, which no file event announces.
    fn is_streaming(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    More,
    /// Everything there is has been read.
    CaughtUp,
    /// The input was replaced, shortened or rewritten. The session must be read anew.
    Stale,
}
