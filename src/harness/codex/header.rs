//! A rollout's header, and the history that it takes from other files or copies from its parent.

use std::path::PathBuf;

use super::files::{Reach, RolloutFolders, creation_time, is_of_thread, rollout_id};
use super::{Layout, Rollout, keep};
use crate::api::field_text;
use crate::harness::{Reader, feed};
use crate::session::{Builder, Draft, ItemId, Marks, ThreadId, Why, Zone};
use crate::text::json::Json;
use crate::text::time::Millis;

/// Bounds the stack for a chain of files that each continue another.
const MAX_BASES: usize = 100;

/// A fork writes its copy of the history within this long.
const COPY_DURATION: Millis = 2_000;

pub const BRIEFED: &str = "Copied from the parent into a sub-agent's context.";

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
    /// Where the files that wait for them branch off.
    branches: Vec<Branch>,
}

type Context = [Vec<ItemId>; Zone::ALL.len()];

struct Branch {
    rollout: String,
    /// The first ordinal that it does not keep.
    end: i64,
    context: Option<Context>,
}

/// How much of its parent a fork has: the rest is the parent's own future.
#[derive(Clone, Copy)]
struct Fork {
    end: i64,
    length: u64,
}

/// Where the lines end that a file copied from its parent.
#[derive(Clone, Copy)]
enum CopyEnd {
    Ordinal(i64),
    /// At the first turn that began at or after this time.
    Turn(Millis),
    /// Until a turn with a time is seen: at the first line that was not written together with the header, at this time.
    Burst(Millis),
}

impl CopyEnd {
    /// Where the copy ends, given one more record; `None` if that is the file's own.
    fn after(self, record: Json, is_agent: bool, now: Option<Millis>) -> Option<Self> {
        let payload = record.get("payload");
        let starts_turn = payload.get("type").word() == "task_started";
        let began = creation_time(payload.get("turn_id").word()).filter(|_| starts_turn);
        match (self, began) {
            (Self::Ordinal(first), _) => record.get("ordinal").int().filter(|&ordinal| ordinal < first).and(Some(self)),
            (Self::Turn(forked) | Self::Burst(forked), Some(began)) => (began < forked).then_some(Self::Turn(forked)),
            // A sub-agent starts work at once, so no pause tells.
            (_, None) if starts_turn && is_agent => None,
            (Self::Turn(_), None) => Some(self),
            (Self::Burst(forked), None) => {
                now.filter(|now| now.saturating_sub(forked) <= COPY_DURATION).and(Some(self))
            }
        }
    }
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

    /// Notes the context for each branch that leaves a rollout just before this ordinal.
    fn pass(&mut self, rollout: &str, ordinal: i64, out: &Builder) {
        for branch in self.branches.iter_mut().filter(|branch| ordinal >= branch.end && branch.rollout == rollout) {
            branch.context.get_or_insert_with(|| Zone::ALL.map(|zone| out.current(zone).collect()));
        }
    }

    pub fn arrive(&mut self, record: Json, out: &mut Builder) {
        self.copy = self.copy.and_then(|end| end.after(record, self.is_agent, out.place.time));
        out.marks = if self.is_copy() { self.marks | Marks::INHERITED } else { self.marks };
    }
}

impl Rollout {
    pub(super) fn header(&mut self, header: Json, out: &mut Builder) {
        let id = header.get("id");
        if let Some(own) = &self.origin.thread {
            // A second header opens the lines that were copied from the parent.
            if own != id.word() && !self.origin.is_copy() {
                self.origin.copy = creation_time(own).or(out.place.time).map(CopyEnd::Burst);
            }
            return keep("session_meta", header, out);
        }
        let is_whole = self.read_base(header, out);
        if self.layout != Layout::Bare {
            let paginated = header.get("history_mode").word() == "paginated";
            self.layout = if paginated { Layout::Paginated } else { Layout::Legacy };
        }
        let origin = &mut self.origin;
        let source = header.get("source");
        origin.thread = Some(id.text().into_owned());
        origin.is_headless = source.word() == "exec";
        origin.is_agent = source.get("subagent").exists() || out.thread != ThreadId::MAIN;
        origin.agent_path = field_text(header.get("agent_path"));
        origin.copy = header.get("subagent_history_start_ordinal").int().map(CopyEnd::Ordinal);
        self.describe(header, out);
        out.add(Draft::bookkeeping("session_meta", header).mark_if(!is_whole, Marks::BROKEN_CHAIN));
        self.definitions.instruct(header.get("base_instructions").get("text"), out);
    }

    fn describe(&self, header: Json, out: &mut Builder) {
        if out.thread != ThreadId::MAIN {
            let name = header.get("agent_path").or(header.get("agent_role")).or(header.get("agent_nickname"));
            let thread = out.thread_mut(out.thread);
            thread.title = field_text(name).or(thread.title.take());
            return;
        }
        let about = out.about();
        about.is_agent_log = self.origin.is_agent;
        about.id = field_text(header.get("id"));
        about.cwd = field_text(header.get("cwd"));
        about.version = field_text(header.get("cli_version"));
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
        let own = out.session().store.path(out.place.file).to_owned();
        let id = base.get("thread_id").word();
        let thread = header.get("id").word();
        let path = RolloutFolders::of(&own).and_then(|around| {
            let path = around.find(&[id], Reach::Everywhere).pop()??;
            // The file before this one leads back to the base, through the turns that were taken back since.
            Some(around.previous(&own, thread, &path).unwrap_or(path))
        });
        let path = path.filter(|path| !self.origin.bases.contains(path) && self.origin.bases.len() < MAX_BASES);
        let end = base.get("end_ordinal_exclusive").int().unwrap_or(i64::MAX);
        self.origin.branches.push(Branch { rollout: id.to_owned(), end, context: None });
        let is_fork = path.as_ref().is_some_and(|path| !is_of_thread(path, thread));
        let length = base.get("end_byte_offset").int().and_then(|length| u64::try_from(length).ok());
        let fork = is_fork.then_some(Fork { end, length: length.unwrap_or(u64::MAX) });
        let is_read = path.is_some_and(|path| self.replay(path, fork, out));
        let context = self.origin.branches.pop().and_then(|branch| branch.context).filter(|_| is_read);
        let Some(context) = context else {
            out.about().caveats.insert(NO_BASE);
            return false;
        };
        if !is_fork {
            self.go_back(context, out);
        }
        true
    }

    /// Reads an earlier file of the same thread to its end, or a fork's parent up to the fork.
    fn replay(&mut self, path: PathBuf, fork: Option<Fork>, out: &mut Builder) -> bool {
        let marks = self.origin.marks;
        let rollout = rollout_id(&path).unwrap_or_default();
        if fork.is_some() {
            self.origin.marks |= Marks::INHERITED;
        }
        self.origin.bases.push(path.clone());
        let Fork { end, length } = fork.unwrap_or(Fork { end: i64::MAX, length: u64::MAX });
        let read = feed::read_now(&path, length, out, &mut |record, out| {
            let ordinal = record.get("ordinal").int().unwrap_or(0);
            self.origin.pass(rollout, ordinal, out);
            if ordinal < end {
                self.record(record, out);
            }
        });
        self.settle(out);
        self.origin.pass(rollout, i64::MAX, out);
        self.origin.bases.pop();
        self.origin.marks = marks;
        self.origin.thread = None;
        out.marks = marks;
        read.inspect_err(|error| log::warn!("{error}")).is_ok()
    }

    fn go_back(&mut self, context: Context, out: &mut Builder) {
        let note = Draft::bookkeeping("backtrack", "").because("The user went back to an earlier prompt.");
        let by = out.add(note);
        Zone::ALL.into_iter().zip(context).for_each(|(zone, items)| out.set(zone, &items, Why::Branch, Some(by)));
        self.forget_turn();
    }
}
