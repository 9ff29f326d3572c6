//! Reads one log file: sorts its records by conversation, and takes the session's details.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::agents::{self, Agents};
use super::backlog::{Backlog, Wait};
use super::conversation::{Conversation, Shared};
use super::view::View;
use crate::api::{content_text, field_text};
use crate::harness::phrases::fits_any;
use crate::harness::writers::branch_thread;
use crate::harness::{Reader, Related};
use crate::session::{Builder, Draft, Marks, ThreadId, dollars};
use crate::text::json::Json;

const PRINT_MODE: &str = "Another program ran this session, and the log does not say what it displayed.";
const FORKED_AGENT: &str = "A forked sub-agent also got its parent's history, which its own log does not repeat.";
/// How many of the latest sub-agents in a file are asked whether a record is theirs.
const MAX_AT_ONCE: usize = 64;

/// Where the request for a title fails, Claude Code stores what it shows for a failed request as the title.
const ERROR_TEXTS: &[&str] = &[
    "API Error*",
    "*Please run /login*",
    "* · resets *",
    "* ∙ resets *",
    "*usage limit reached*",
    "Credit balance is too low*",
    "Prompt is too long*",
    "Request timed out*",
];

/// Records outside the tree that are only bookkeeping.
const BOOKKEEPING: &[&str] = &[
    "last-prompt",
    "file-history-snapshot",
    "permission-mode",
    "mode",
    "ai-title",
    "custom-title",
    "summary",
    "queue-operation",
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request-route",
    "atis-latch",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "cost-state",
    "declined-call",
    "file-history-delta",
    "fork-context-ref",
    "pr-link",
    "tag",
    "tools-used",
    "worktree-state",
];

/// A record of the tree or, since some files hold nothing else, one of bookkeeping.
pub fn detect(head: &[Json]) -> bool {
    head.iter().any(|record| {
        let parent = record.get("parentUuid");
        let has = |key| record.get(key).is_string();
        match record.get("type").word() {
            "summary" => has("leafUuid"),
            "file-history-snapshot" => has("messageId"),
            kind if BOOKKEEPING.contains(&kind) => has("sessionId"),
            _ => has("type") && has("sessionId") && has("uuid") && (parent.is_null() || parent.is_string()),
        }
    })
}

pub struct Transcript {
    /// The file's own conversation, then those of other writers and of the sub-agents that 1.0 wrote into the same file.
    conversations: Vec<Conversation>,
    backlog: Backlog,
    /// `None` in a sub-agent's file that was reached from its parent.
    root: Option<Root>,
    is_sidechain: bool,
}

/// What only the file that was opened has to know.
struct Root {
    path: PathBuf,
    /// The session id that the file's name gives. Records with another one were copied from an earlier session.
    id: Option<String>,
    title_rank: u8,
    agents: Agents,
}

impl Transcript {
    pub fn open(path: &Path) -> Self {
        let shared = Arc::<Shared>::default();
        shared.folders.lock().push(agents::session_folder(path));
        let is_uuid = |stem: &&str| stem.len() == 36 && stem.bytes().all(|c| c.is_ascii_hexdigit() || c == b'-');
        let id = path.file_stem().and_then(|stem| stem.to_str()).filter(is_uuid).map(str::to_owned);
        let root = Root { path: path.to_owned(), id, title_rank: 0, agents: Agents::default() };
        Self { root: Some(root), ..Self::of_agent(Conversation::new(ThreadId::MAIN, View::Main, &shared)) }
    }

    pub fn of_agent(conversation: Conversation) -> Self {
        Self { conversations: vec![conversation], backlog: Backlog::default(), root: None, is_sidechain: true }
    }

    fn waits(conversations: &[Conversation], record: Json) -> Option<Wait> {
        let (own, others) = conversations.split_first()?;
        let any =
            |knows: &dyn Fn(&Conversation) -> bool| knows(own) || others.iter().rev().take(MAX_AT_ONCE).any(knows);
        let parent = record.get("parentUuid");
        if parent.is_string() && !any(&|conversation| conversation.chain.knows(parent)) {
            return Some(Wait::Parent);
        }
        let request = record.get("requestRef");
        (request.is_string() && !any(&|conversation| conversation.journal.knows(request))).then_some(Wait::Request)
    }

    fn release(&mut self, settled: bool, out: &mut Builder) {
        while let Some(held) = self.backlog.release(settled, |record| Self::waits(&self.conversations, record)) {
            out.place = held.place;
            out.has_new_id = false;
            self.read(held.record.root().get("type").word(), held.record.root(), out);
        }
    }

    fn read(&mut self, kind: &str, record: Json, out: &mut Builder) {
        out.thread = self.conversations[0].thread;
        out.marks = Marks::empty();
        if !matches!(kind, "assistant" | "user" | "attachment" | "system" | "progress")
            && (BOOKKEEPING.contains(&kind) || !record.get("uuid").is_string())
        {
            return self.add_metadata(kind, record, out);
        }
        if self.conversations[0].chain.is_empty() {
            self.begin(record, out);
        }
        if let Some(root) = &self.root {
            if record.get("forkedFrom").exists() || root.is_foreign(record) {
                out.marks = Marks::INHERITED;
            }
            if kind == "user" && record.get("message").get("content").at(0).get("tool_use_id").is_empty() {
                self.describe(record, out);
            }
        }
        let is_guest = !self.is_sidechain && record.get("isSidechain").is_true();
        let index = if is_guest { self.inline_agent(record, out) } else { self.writer(record, out) };
        self.conversations[index].read(kind, record, out);
    }

    /// The first record of the tree tells whose file this is.
    fn begin(&mut self, record: Json, out: &mut Builder) {
        self.is_sidechain = self.root.is_none() || record.get("isSidechain").is_true();
        let own = &mut self.conversations[0];
        if let Some(root) = self.root.as_ref().filter(|_| self.is_sidechain) {
            let meta = agents::Meta::beside(&root.path);
            own.view = meta.view.unwrap_or(View::Unknown);
            out.about().title = meta.title;
            out.about().is_agent_log = true;
        }
        if own.view == View::Foreground && agents::is_before_2_1(record.get("version").word()) {
            own.view = View::ForegroundInFull;
        }
        self.describe(record, out);
    }

    /// Takes the session's details from a prompt, since a resumed session can change them all.
    fn describe(&mut self, record: Json, out: &mut Builder) {
        let own = &mut self.conversations[0];
        let is_printed = record.get("entrypoint").starts_with("sdk");
        if is_printed || !self.is_sidechain {
            own.view = if is_printed { View::Unknown } else { View::Main };
        }
        let Some(root) = &self.root else { return };
        let field = |key| field_text(record.get(key));
        let id = field("agentId").filter(|_| self.is_sidechain).or_else(|| field("sessionId"));
        if id.is_some() {
            let is_name = |id: &&String| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            let folder = id.as_ref().filter(is_name).map(|id| root.path.with_file_name(id));
            let mut folders = own.shared.folders.lock();
            // The second place serves a log that was renamed.
            folders.truncate(1);
            let other = folder.filter(|folder| !folders.contains(folder) && !out.marks.contains(Marks::INHERITED));
            folders.extend(other);
            out.about().id = id;
        }
        let about = out.about();
        about.cwd = about.cwd.take().or_else(|| field("cwd"));
        about.version = field("version").or(about.version.take());
        about.caveats.extend(is_printed.then_some(PRINT_MODE));
    }

    /// The conversation that a record goes on with: the file's own, unless its branch has become a thread.
    fn writer(&mut self, record: Json, out: &mut Builder) -> usize {
        let count = self.conversations.len();
        // A compaction has no parent, and names the record before it in another field.
        let parent = || record.first(&["parentUuid", "logicalParentUuid"]);
        let is_its_branch = |&index: &usize| {
            let other = &self.conversations[index];
            other.is_branch && other.chain.knows(parent())
        };
        let index = (1..count).rev().take(MAX_AT_ONCE).find(is_its_branch).unwrap_or(0);
        let own = &self.conversations[index];
        if !own.chain.is_costly_switch(record, out) {
            return index;
        }
        let branch = Conversation::new(branch_thread(out), own.view, &own.shared);
        self.conversations.push(Conversation { is_branch: true, ..branch });
        count
    }

    /// The conversation of a sub-agent whose records stand in its parent's file.
    fn inline_agent(&mut self, record: Json, out: &mut Builder) -> usize {
        let parent = record.get("parentUuid");
        let count = self.conversations.len();
        let mut recent = (1..count).rev().take(MAX_AT_ONCE);
        let own = recent.clone().find(|&index| self.conversations[index].chain.knows(parent));
        if let Some(index) = own.or_else(|| recent.next()).filter(|_| parent.is_string()) {
            return index;
        }
        let id = record.get("agentId").or(record.get("uuid")).text();
        let thread = out.agent(&id);
        let shared = &self.conversations[0].shared;
        let task = content_text(record.get("message").get("content")).read(&out.session().store);
        shared.launches.lock().adopt(thread, [id.as_bytes(), task.as_bytes()], out);
        let view = if self.conversations[0].view == View::Main { View::ForegroundInFull } else { View::Unknown };
        self.conversations.push(Conversation::new(thread, view, shared));
        count
    }

    fn add_metadata(&mut self, kind: &str, record: Json, out: &mut Builder) {
        if !BOOKKEEPING.contains(&kind) {
            out.unknown(kind, record);
            return;
        }
        let (rank, title) = match kind {
            "queue-operation" => return self.conversations[0].queue.operate(record, out),
            "summary" => (1, record.get("summary")),
            "ai-title" => (2, record.get("aiTitle")),
            "custom-title" => (3, record.get("customTitle")),
            _ => (0, Json::ABSENT),
        };
        let about = out.about();
        about.caveats.extend((kind == "fork-context-ref").then_some(FORKED_AGENT));
        if let Some(root) = &mut self.root {
            if kind == "cost-state" {
                about.stated_usage.cost = dollars(record.get("totalCostUSD"));
            }
            let text = title.text();
            let is_known = about.title.as_deref() == Some(&text) && rank == root.title_rank;
            let is_error = || kind != "custom-title" && fits_any(ERROR_TEXTS, text.as_bytes());
            if !title.is_empty() && rank >= root.title_rank && !is_known && !is_error() {
                root.title_rank = rank;
                about.title = Some(text.into_owned());
            }
            if about.id.is_none() {
                let named = field_text(record.get("sessionId"));
                about.id = root.id.clone().or(named);
            }
        }
        out.add(Draft::bookkeeping(kind, title.or(record)));
    }
}

impl Root {
    fn is_foreign(&self, record: Json) -> bool {
        self.id.as_ref().is_some_and(|id| {
            let named = record.get("sessionId");
            named.is_string() && named.escaped() != id.as_bytes()
        })
    }
}

impl Reader for Transcript {
    fn record(&mut self, record: Json, out: &mut Builder) {
        let kind = record.get("type").word();
        if matches!(kind, "api-request" | "api-request-blob" | "api-request-shape") {
            out.marks = Marks::empty();
            self.conversations[0].journal.read(kind, record, out);
        } else if self.backlog.is_empty() && Self::waits(&self.conversations, record).is_none() {
            return self.read(kind, record, out);
        } else {
            self.backlog.hold(record, out.place.clone());
        }
        self.release(false, out);
    }

    fn id_key(&self) -> Option<&'static str> {
        Some("uuid")
    }

    fn settle(&mut self, out: &mut Builder) {
        self.release(true, out);
        out.thread = self.conversations[0].thread;
        self.conversations[0].send_journalled_at_rest(out);
    }

    fn related(&mut self, out: &mut Builder) -> Vec<Related> {
        let Some(root) = self.root.as_mut().filter(|_| !self.conversations[0].chain.is_empty()) else {
            return Vec::new();
        };
        if self.is_sidechain { Vec::new() } else { root.agents.find(&root.path, &self.conversations[0], out) }
    }
}
