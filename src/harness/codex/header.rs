//! A rollout's header, and the history that it takes from other files or copies from its parent.

use std::path::PathBuf;

use super::files::{Reach, Surroundings, birth};
use super::{Layout, Rollout, keep, owned, status_line};
use crate::harness::{Reader, feed};
use crate::session::{Builder, Draft, ItemId, Marks, Screen, ThreadId, Why, Zone};
use crate::text::json::Json;
use crate::text::time::Millis;

/// Bounds the stack for a chain of files that each continue another.
const MOST_BASES: usize = 100;
const ZONES: [Zone; 3] = [Zone::Instructions, Zone::Tools, Zone::Messages];

const UNLOGGED: &str = "Codex logs no warnings, approval dialogs or unfinished replies.";
pub const NO_TOOLS: &str = "Codex logs no retried requests, and in direct mode no tool definitions.";
const NO_SCREEN: &str = "This version of Codex logs only part of the screen; the rest is inferred from how it draws.";
const NO_BASE: &str = "This session continues a rollout that could not be read, so its earlier history is missing.";

/// Whose lines are being read.
#[derive(Default)]
pub struct Origin {
    /// Run by `codex exec`, which prints everything and folds nothing.
    pub is_headless: bool,
    /// A sub-agent's name in its team, such as `/root/tester`.
    pub agent_path: Option<String>,
    is_agent: bool,
    /// The id in the header of the file being read.
    thread: Option<String>,
    copy: Option<CopyEnd>,
    /// The marks of all that the file gives.
    marks: Marks,
    /// The files being read as history, outermost first.
    bases: Vec<PathBuf>,
}

/// Where the lines end that a file copied from its parent.
#[derive(Clone, Copy)]
enum CopyEnd {
    Ordinal(i64),
    /// At the first turn that began at or after this time.
    Turn(Millis),
}

impl Origin {
    pub fn with_marks(marks: Marks) -> Self {
        Self { marks, ..Self::default() }
    }

    pub fn is_agent(&self) -> bool {
        self.is_agent
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Whether the line is part of the context that a sub-agent starts with, and so answers no request of its own.
    pub fn is_briefing(&self) -> bool {
        self.is_agent && self.is_copy()
    }

    pub fn arrive(&mut self, record: Json, out: &mut Builder) {
        self.copy.take_if(|end| match *end {
            CopyEnd::Ordinal(first) => record.get("ordinal").int().is_none_or(|ordinal| ordinal >= first),
            CopyEnd::Turn(forked) => {
                let payload = record.get("payload");
                let starts = payload.get("type").word() == "task_started";
                starts && birth(payload.get("turn_id").word()).is_none_or(|began| began >= forked)
            }
        });
        out.marks = if self.is_copy() { self.marks | Marks::INHERITED } else { self.marks };
    }
}

impl Rollout {
    pub(super) fn header(&mut self, header: Json, out: &mut Builder) {
        let id = header.get("id");
        if let Some(own) = &self.origin.thread {
            // A second header opens the lines that were copied from the parent.
            if own != id.word() && !self.origin.is_copy() {
                self.origin.copy = birth(own).map(CopyEnd::Turn);
            }
            return keep("session_meta", header, out);
        }
        let is_whole = self.read_base(header, out);
        if self.layout != Layout::Bare {
            let paginated = header.get("history_mode").word() == "paginated";
            self.layout = if paginated { Layout::Paginated } else { Layout::Legacy };
        }
        let (origin, source) = (&mut self.origin, header.get("source"));
        origin.thread = Some(id.text().into_owned());
        origin.is_headless = source.word() == "exec";
        origin.is_agent = source.get("subagent").exists() || out.thread != ThreadId::MAIN;
        origin.agent_path = owned(header.get("agent_path"));
        origin.copy = header.get("subagent_history_start_ordinal").int().map(CopyEnd::Ordinal);
        self.describe(header, out);
        out.add(Draft::bookkeeping("session_meta", header).mark_if(!is_whole, Marks::BROKEN_CHAIN));
        self.definitions.instruct(header.get("base_instructions").get("text"), out);
    }

    fn describe(&self, header: Json, out: &mut Builder) {
        if out.thread != ThreadId::MAIN {
            let name = header.get("agent_path").or(header.get("agent_role")).or(header.get("agent_nickname"));
            let thread = out.thread_mut(out.thread);
            thread.title = owned(name).or(thread.title.take());
            return;
        }
        let about = out.about();
        (about.id, about.cwd) = (owned(header.get("id")), owned(header.get("cwd")));
        about.version = owned(header.get("cli_version"));
        about.caveats.extend([UNLOGGED, NO_TOOLS]);
        if self.layout != Layout::Paginated {
            about.caveats.insert(NO_SCREEN);
        }
    }

    /// Reads the file that this one continues. Returns whether the history is whole.
    fn read_base(&mut self, header: Json, out: &mut Builder) -> bool {
        let base = header.get("history_base");
        if !base.exists() {
            return true;
        }
        let around = Surroundings::of(out.session().store.path(out.place.file));
        let path = around.and_then(|around| around.find(&[base.get("thread_id").word()], Reach::Everywhere).pop()?);
        let path = path.filter(|path| !self.origin.bases.contains(path) && self.origin.bases.len() < MOST_BASES);
        let is_whole = path.is_some_and(|path| self.replay(path, header, out));
        if !is_whole {
            out.about().caveats.insert(NO_BASE);
        }
        is_whole
    }

    /// What follows the branching point is, for a backtrack, the turns taken back, and for a fork no part of the session.
    fn replay(&mut self, path: PathBuf, header: Json, out: &mut Builder) -> bool {
        let base = header.get("history_base");
        let end = base.get("end_ordinal_exclusive").int().unwrap_or(i64::MAX);
        let length = base.get("end_byte_offset").int().and_then(|length| u64::try_from(length).ok());
        let (own, marks) = (header.get("id").word(), self.origin.marks);
        let is_fork = !path.file_name().is_some_and(|name| name.to_string_lossy().contains(own));
        self.origin.marks.set(Marks::INHERITED, is_fork || marks.contains(Marks::INHERITED));
        self.origin.bases.push(path.clone());
        let mut kept: Option<[Vec<ItemId>; 3]> = None;
        let read = feed::read_now(&path, length.filter(|_| is_fork).unwrap_or(u64::MAX), out, &mut |record, out| {
            let is_past = record.get("ordinal").int().is_some_and(|ordinal| ordinal >= end);
            if is_past && !is_fork && kept.is_none() {
                kept = Some(ZONES.map(|zone| out.current(zone).collect()));
            }
            if !(is_past && is_fork) {
                self.record(record, out);
            }
        });
        self.settle(out);
        self.origin.bases.pop();
        (self.origin.marks, out.marks) = (marks, marks);
        if let Some(kept) = kept {
            let note = status_line("backtrack", "The user went back to an earlier prompt.", out);
            let by = out.add(note.screen(Screen::Hidden).because("A backtrack continues in a new file."));
            ZONES.into_iter().zip(kept).for_each(|(zone, items)| out.set(zone, &items, Why::Branch, Some(by)));
            self.forget_turn();
        }
        read.is_ok()
    }
}
