//! One agent's conversation: takes its records in order, and hands each to the module for its kind.

use std::path::PathBuf;
use std::sync::Arc;

use super::chain::{Chain, Step};
use super::hook_runs::{HookRuns, from_hook, own_command};
use super::journal::Journal;
use super::launches::Launches;
use super::queue::Queue;
use super::reply::Replies;
use super::view::View;
use crate::session::{Axis, Builder, Draft, ItemId, Marks, Part, Screen, ThreadId};
use crate::text::json::Json;

const STARTS_MIDWAY: &str = "The log starts in mid-conversation, so its requests held earlier messages too.";

/// What all the conversations of a session share.
#[derive(Default)]
pub struct Shared {
    /// The folders named after the session, which hold its sub-agents' logs and its long outputs.
    pub folders: parking_lot::Mutex<Vec<PathBuf>>,
    pub launches: parking_lot::Mutex<Launches>,
}

#[derive(Default)]
pub struct Conversation {
    pub thread: ThreadId,
    pub view: View,
    pub shared: Arc<Shared>,
    pub chain: Chain,
    pub journal: Journal,
    pub replies: Replies,
    pub queue: Queue,
    pub hook_runs: HookRuns,
    /// Whether it is another writer's part of the same log.
    pub is_branch: bool,
    pub is_stream: bool,
    /// The fingerprint of the version that was last seen to store attachments as it sends them.
    pub rendering_version: u64,
    /// The fingerprint of the hook run whose failure was last recorded in an attachment.
    pub failed_hook: u64,
}

impl Conversation {
    pub fn new(thread: ThreadId, view: View, shared: &Arc<Shared>) -> Self {
        Self { thread, view, shared: Arc::clone(shared), ..Self::default() }
    }

    /// Takes a record that has a place in the tree.
    pub fn read(&mut self, kind: &str, record: Json, out: &mut Builder) {
        out.thread = self.thread;
        let id = record.get("uuid");
        let parent = record.get("parentUuid");
        let message = record.get("message");
        let step = match kind {
            "progress" => Step::Aside,
            "user" if message.get("content").at(0).get("tool_use_id").exists() => Step::SideBranch,
            "user" => Step::User,
            "system" if record.get("subtype").is("compact_boundary") => Step::Boundary,
            _ => Step::Other,
        };
        if matches!(step, Step::User | Step::Boundary) {
            self.send_journalled_before(out.place.time, out);
        }
        if self.chain.is_empty() && parent.is_string() && self.thread == ThreadId::MAIN {
            out.about().caveats.insert(STARTS_MIDWAY);
        }
        let position = self.chain.attach(parent, step, out);
        if let Some(items) = self.chain.original(id, out) {
            out.add(Draft::bookkeeping("repeated record", "").because("A copy of an earlier line."));
            return self.chain.add(id, position, items, out);
        }
        let request = self.request_answered_by(kind, record, message, out);
        let first = out.session().len();
        match kind {
            "assistant" => self.reply(record, message, request, out),
            "user" => self.user(record, message.get("content"), out),
            "attachment" => self.attachment(record, out),
            "system" => self.notice(record, request, out),
            "progress" => {
                let data = record.get("data");
                let draft =
                    self.hook_runs.note(data, data.get("hookEvent").word(), record.get("toolUseID"), progress(data));
                self.add(draft, out);
            }
            _ => _ = out.unknown(kind, record),
        }
        if out.session().len() == first {
            out.add(Draft::bookkeeping(kind, "").answers(request));
        }
        // A sub-agent is not resumed from its log, and old ones name parents that were never meant to be written.
        let is_resumable = step != Step::Aside && !record.get("isSidechain").is_true();
        if position.is_broken && is_resumable {
            self.chain.mark_break(ItemId::at(first), out);
        }
        // A resume never begins with a reply. One that hangs there starts a second copy of the turns since.
        if position.is_astray && is_resumable && kind != "assistant" {
            out.mark(ItemId::at(first), Marks::BROKEN_CHAIN);
        }
        self.chain.add(id, position, first..out.session().len(), out);
    }

    /// Adds an item, given as the main conversation would draw it. The chain puts it in the context.
    pub fn add(&self, draft: Draft, out: &mut Builder) -> ItemId {
        out.add(self.view.adjust(draft))
    }
}

fn progress(data: Json) -> Draft {
    let output = data.get("output");
    let draft = Draft::bookkeeping("progress", data).axis(Axis::Notification).mark(Marks::NO_OUTPUT);
    let draft = draft.because("Progress of a running tool or hook, which is never sent.");
    let draft = from_hook(draft, own_command(data).unwrap_or_default());
    match output.is_string() {
        true => draft.screen(Screen::Transient).with(Part::Screen, output),
        false => draft,
    }
}
