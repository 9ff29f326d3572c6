//! pi: a tree of entries, formats 1 to 3.

mod agents;
mod context;
mod entries;
mod reply;
mod result;
#[cfg(test)]
pub mod script;
mod stream;
mod system;
#[cfg(test)]
mod tests;
mod wire;

use std::path::PathBuf;

use super::tree::{NodeId, Tree};
use super::writers::branch_thread;
use super::{Environment, Format, Harness, Reader};
use crate::api::field_text;
use crate::debug_log::optional;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, ThreadId};
use crate::text::json::{Document, Json};
use crate::text::time::{self, Millis};
use context::Context;
use stream::LogOrStream;

pub static HARNESS: Harness = Harness {
    name: "pi",
    formats: &[
        Format::Records { detect, reader: |_| Box::<LogOrStream>::default() },
        Format::Records { detect: stream::detect, reader: |_| Box::<LogOrStream>::default() },
    ],
    folders,
    is_session: |path| path.extension().is_some_and(|extension| extension == "jsonl"),
    dialect: &wire::DIALECT,
    always_has_shell: false,
};

const NO_NOTIFICATIONS: &str = "pi logs no notifications, and an extension can rewrite a request or draw an entry \
    without a trace. `sightline record -- pi` captures those.";
const NO_PROMPT: &str = "This version of pi logs neither the system prompt nor the tools on offer.";

/// How many of the latest branches are asked whether an entry is theirs.
const MAX_WRITERS: usize = 64;

fn folders(environment: &Environment) -> Vec<PathBuf> {
    let agent = environment.path_or("PI_CODING_AGENT_DIR", ".pi/agent");
    let file = agent.join("settings.json");
    let settings = optional(&file, std::fs::read(&file)).and_then(Document::parse);
    let configured = settings.map(|settings| settings.root().get("sessionDir").text().into_owned());
    let configured = configured.filter(|folder| !folder.is_empty()).map(|folder| environment.expand(folder.into()));
    [Some(agent.join("sessions")), environment.path("PI_CODING_AGENT_SESSION_DIR"), configured]
        .into_iter()
        .flatten()
        .collect()
}

/// The header, or, should that line be damaged, an entry of a shape that only pi writes.
fn detect(head: &[Json]) -> bool {
    head.iter().any(|record| match record.get("type").word() {
        "session" => record.get("id").is_string() && (record.get("cwd").exists() || record.get("version").exists()),
        "message" => record.get("parentId").is_string() && is_pi_message(record.get("message")),
        _ => false,
    })
}

/// Other harnesses have entries with a parent and a message too, but not with these fields.
fn is_pi_message(message: Json) -> bool {
    let has_own_field = ["stopReason", "toolCallId", "timestamp"].iter().any(|key| message.get(key).exists());
    message.get("role").is_string() && has_own_field
}

#[derive(Default)]
struct Pi {
    tree: Tree,
    context: Context,
    /// A fork opens with a copy of its parent's entries, which are those from before this time.
    forked_at: Option<Millis>,
    /// Whether it is another writer's part of a log, and so starts with a parent that it does not know.
    is_branch: bool,
}

impl Reader for Pi {
    fn record(&mut self, record: Json, out: &mut Builder) {
        let kind = record.get("type").word();
        if kind == "session" {
            return self.header(record, out);
        }
        let id = record.get("id");
        let parent_id = record.get("parentId");
        let has_place = parent_id.exists() || parent_id.is_null();
        let found = self.tree.find(parent_id).filter(|_| parent_id.exists());
        let earlier = self.tree.find_duplicate(id, out).filter(|_| id.exists());
        if earlier.is_some_and(|earlier| self.is_copy(earlier, record, out)) {
            let copy = Draft::new(Kind::Unknown, record).name("damaged").mark(Marks::DAMAGED);
            out.add(copy.because("it repeats an earlier line"));
            return;
        }
        // pi held the missing entry in memory, so the requests that follow had the history before it.
        let parent = if parent_id.is_null() { None } else { found.or(self.tree.last()) };
        if parent != self.tree.last() {
            self.context.move_to(&self.tree, parent, out);
        }
        let inherited = self.forked_at.zip(out.place.time).is_some_and(|(fork, time)| time < fork);
        out.marks = if inherited { Marks::INHERITED } else { Marks::empty() };
        let first = out.session().len();
        self.entry(kind, record, parent, out);
        let last = out.session().len();
        let starts_branch = self.is_branch && self.tree.last().is_none();
        let lacks_parent = parent_id.exists() && found.is_none() && !starts_branch;
        if has_place && (earlier.is_some() || lacks_parent) && first < last {
            out.mark(ItemId::at(last - 1), Marks::BROKEN_CHAIN);
        }
        let node = self.tree.add(id, parent, first..last);
        self.context.arrive(&self.tree, node, out);
    }
}

/// A log's entries, sorted by writer.
#[derive(Default)]
struct Entries {
    main: Pi,
    /// The branches that have become threads.
    branches: Vec<(ThreadId, Pi)>,
}

impl Reader for Entries {
    fn record(&mut self, record: Json, out: &mut Builder) {
        let parent = record.get("parentId");
        let mut recent = self.branches.iter_mut().rev().take(MAX_WRITERS);
        let (thread, writer) = match recent.find(|(_, branch)| branch.tree.find(parent).is_some()) {
            Some((thread, branch)) => (*thread, branch),
            None => (out.thread, &mut self.main),
        };
        if !writer.context.is_costly_switch(&writer.tree, parent) {
            out.thread = thread;
            return writer.record(record, out);
        }
        let mut branch = Pi { is_branch: true, ..Pi::default() };
        out.thread = branch_thread(out);
        branch.record(record, out);
        self.branches.push((out.thread, branch));
    }
}

impl Pi {
    fn header(&mut self, record: Json, out: &mut Builder) {
        let field = |key| field_text(record.get(key));
        let about = out.about();
        about.id = field("id");
        about.cwd = field("cwd");
        about.caveats.insert(NO_NOTIFICATIONS);
        let forked = record.get("parentSession").or(record.get("branchedFrom")).exists();
        self.forked_at = time::millis(record.get("timestamp")).filter(|_| forked);
        out.add(Draft::bookkeeping("session", record));
    }

    fn is_copy(&self, earlier: NodeId, record: Json, out: &Builder) -> bool {
        let raw = self.tree.items(earlier).next().map(|id| out.session().read(id, Part::Raw));
        raw.is_some_and(|raw| raw.as_bytes() == record.raw())
    }
}
