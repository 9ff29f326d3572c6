//! The one model of a session, for every harness: items, what the user saw of each, and which requests held it.
//!
//! Memory holds an index only. Text is described by where it is stored, and read when asked for.

mod body;
mod builder;
mod caveats;
mod draft;
mod item;
mod links;
mod mirror;
mod source;
mod stop;
mod text;
mod thread;
mod timeline;
mod trace;
mod usage;

use std::collections::VecDeque;
use std::ops::Index;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

pub use body::Part;
pub use builder::{Builder, Place};
pub use caveats::{Caveats, ServerLines};
pub use draft::Draft;
pub use item::{Axis, Caller, Cut, Gate, Item, ItemId, Kind, Marks, Name, Origin, Role, Screen, Share, Status, Tool};
pub use mirror::Mirror;
pub use source::{Source, mcp_server};
pub use stop::{Stop, StopReason};
pub use text::{Media, Text, fingerprint};
pub use thread::{Answer, Evidence, Request, Thread, ThreadId};
pub use timeline::{Exit, Moves, Presence, Replay, Timeline, Why, Zone};
pub use trace::{Needle, Trace, trace};
pub use usage::{Cost, Totals, Usage, dollars};

use self::source::BUILT_IN_NAMES;
use crate::source::{FileId, Store};
use crate::text::brief::counted;
use crate::text::time::Millis;

/// What a log says about the session as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    pub harness: &'static str,
    pub id: Option<String>,
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub version: Option<String>,
    /// Whether the log is a sub-agent's, read without its parent's.
    pub is_agent_log: bool,
    /// What this log cannot tell, one sentence each. Every view repeats them.
    pub caveats: Caveats,
    /// Whether a capture holds every request, so that text found nowhere was certainly not sent.
    pub fully_captured: bool,
    /// Whether a capture lost requests, which may have held any text.
    pub has_gap: bool,
    /// `None` unless a server's log was given. A caveat says the same, with the reasons.
    pub server_lines: Option<ServerLines>,
    /// Of requests outside the conversations, such as those that write a compaction's summary.
    pub side_usage: Totals,
    /// The harness's own total for the session. Its tokens count only where the requests have none.
    pub stated_usage: Totals,
}

/// Whether an item reached the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// First in this request.
    Sent(u32),
    /// It waits for the next request.
    Pending,
    Never,
    Unknown,
}

impl Delivery {
    /// The `sent` field of the JSON output.
    pub fn sent(self) -> Option<bool> {
        match self {
            Self::Sent(_) => Some(true),
            Self::Never => Some(false),
            Self::Pending | Self::Unknown => None,
        }
    }
}

pub struct Session {
    pub about: About,
    pub store: Store,
    items: Vec<Item>,
    threads: Vec<Thread>,
    agents_by_id: HashMap<String, ThreadId>,
    agents_by_call: HashMap<ItemId, ThreadId>,
    timeline: Timeline,
    bodies: body::Bodies,
    names: Vec<Box<str>>,
    name_ids: HashMap<Box<str>, Name>,
    /// Calls that wait for a result, and results that came before their call.
    unpaired: HashMap<(ThreadId, u64), ItemId>,
    /// Calls that wait behind one of those, since they have the same id.
    repeated_ids: HashMap<(ThreadId, u64), VecDeque<ItemId>>,
    unknown: usize,
    unreadable: HashSet<PathBuf>,
    /// For each revision, the lowest item that it changed.
    revisions: Vec<usize>,
    changed: Option<usize>,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            about: About::default(),
            store: Store::default(),
            items: Vec::new(),
            threads: vec![Thread::default()],
            agents_by_id: HashMap::default(),
            agents_by_call: HashMap::default(),
            timeline: Timeline::default(),
            bodies: body::Bodies::default(),
            names: BUILT_IN_NAMES.map(Box::from).into(),
            name_ids: BUILT_IN_NAMES.into_iter().enumerate().map(|(at, name)| (name.into(), Name::at(at))).collect(),
            unpaired: HashMap::default(),
            repeated_ids: HashMap::default(),
            unknown: 0,
            unreadable: HashSet::default(),
            revisions: Vec::new(),
            changed: None,
        }
    }
}

impl Index<ItemId> for Session {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id.index()]
    }
}

impl Index<ThreadId> for Session {
    type Output = Thread;

    fn index(&self, id: ThreadId) -> &Thread {
        &self.threads[id.index()]
    }
}

impl Index<Name> for Session {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.names[name.index()]
    }
}

impl Session {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Every item of every thread, in the order read.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ItemId> + ExactSizeIterator + use<> {
        (0..self.items.len()).map(ItemId::at)
    }

    /// The main thread first, then sub-agents.
    pub fn threads(&self) -> impl Iterator<Item = (ThreadId, &Thread)> {
        self.threads.iter().enumerate().map(|(index, thread)| (ThreadId::at(index), thread))
    }

    pub fn has_agent(&self, agent: &str) -> bool {
        self.agents_by_id.contains_key(agent)
    }

    /// The thread of the agent whose id this is or begins, where the main one is `main`. The error says what there is.
    pub fn find_thread(&self, wanted: &str) -> Result<ThreadId, String> {
        let agents: Vec<_> =
            self.threads().map(|(id, thread)| (id, thread.agent.as_deref().unwrap_or("main"))).collect();
        let exact = agents.iter().find(|(_, agent)| *agent == wanted);
        let similar: Vec<_> = agents.iter().filter(|(_, agent)| agent.starts_with(wanted)).collect();
        match (exact, &similar[..]) {
            (Some(&(id, _)), _) | (None, &[&(id, _)]) => Ok(id),
            _ => {
                let names: Vec<&str> = agents.iter().map(|&(_, agent)| agent).collect();
                let problem = if similar.is_empty() { "no agent" } else { "more than one agent" };
                Err(format!("{problem} matches \"{wanted}\" (it has: {})", names.join(", ")))
            }
        }
    }

    /// Its own title, else its project's folder, else its file.
    pub fn title(&self) -> &str {
        let folder = self.about.cwd.as_deref().and_then(|cwd| cwd.rsplit(['/', '\\']).find(|name| !name.is_empty()));
        let file = || Path::new(self.store.name(FileId::default())).file_name()?.to_str();
        self.about.title.as_deref().or(folder).or_else(file).unwrap_or_default()
    }

    /// When the latest of its last records was written. Times can go backwards, and some records have none.
    pub fn last_time(&self) -> Option<Millis> {
        const LAST_ITEMS: usize = 64;
        self.ids().rev().take(LAST_ITEMS).filter_map(|id| self.time(id)).max()
    }

    /// A tool's name, or what the harness calls this kind of record.
    pub fn name(&self, id: ItemId) -> &str {
        &self[self[id].name]
    }

    /// The handle of a name, if any item or request has it.
    pub fn find_name(&self, name: &str) -> Option<Name> {
        self.name_ids.get(name).copied()
    }

    /// `file:line`, or the file alone for a database.
    pub fn location(&self, id: ItemId) -> String {
        let file = self.store.name(self[id].file);
        let line = self[id].line();
        line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
    }

    /// Where an item is, for a message about another: `line 8`, with the file's name only if that differs.
    pub fn place(&self, id: ItemId, from: ItemId) -> String {
        match self[id].line() {
            Some(line) if self[id].file == self[from].file => format!("line {line}"),
            Some(line) => {
                let path = self.store.name(self[id].file);
                format!("{}:{line}", path.rsplit(std::path::is_separator).next().unwrap_or(path))
            }
            None => format!("item {id}"),
        }
    }

    /// How many items are damaged, or of a kind that no reader knows.
    pub fn unknown(&self) -> usize {
        self.unknown
    }

    /// The caveat that those items call for, if there are any.
    pub fn unknown_caveat(&self) -> Option<String> {
        let records = (self.unknown > 0).then(|| counted(self.unknown, "record"))?;
        Some(format!("Unknown or damaged: {records}. Nothing is concluded from those."))
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn delivery(&self, id: ItemId) -> Delivery {
        let item = &self[id];
        if item.is(Marks::UNSURE) {
            return Delivery::Unknown;
        }
        match item.hosted_in() {
            Some(number) => Delivery::Sent(number),
            None => self.timeline.delivery(item.thread, id),
        }
    }

    /// What the item's delivery rests on; `None` if the delivery is unknown.
    pub fn evidence(&self, id: ItemId) -> Option<Evidence> {
        let thread = &self[self[id].thread];
        let witness = match self.delivery(id) {
            Delivery::Unknown => return None,
            Delivery::Pending => None,
            Delivery::Sent(number) => thread.request(number),
            Delivery::Never => thread.request(thread.request_after(id)),
        };
        Some(witness.map_or(Evidence::Log, |request| request.evidence))
    }

    /// The request that first delivered the item.
    pub fn first_request(&self, id: ItemId) -> Option<&Request> {
        let Delivery::Sent(number) = self.delivery(id) else { return None };
        self[self[id].thread].request(number)
    }

    /// If the item is the first that the model wrote in answer to a request: its number, that request, and the one
    /// that it continues.
    pub fn opened_request(&self, id: ItemId) -> Option<(u32, &Request, &Request)> {
        let thread = &self[self[id].thread];
        let number = self[id].request()?;
        let request = thread.request(number)?;
        let mut since = (request.position as usize..id.index()).rev().map(|index| &self.items[index]);
        // A harness may open each response with a note of its own.
        let is_first =
            !since.any(|other| other.request == number && other.thread == self[id].thread && other.kind != Kind::Note);
        is_first.then_some((number, request, thread.request(request.parent)?))
    }

    /// Where the item stands in a request of its own thread. One past the last request is the next one.
    pub fn presence(&self, id: ItemId, request: u32) -> Presence {
        match self[id].hosted_in() == Some(request) {
            true => Presence::In,
            false => self.timeline.presence(self[id].thread, id, request),
        }
    }

    /// What a request held, in order: system prompt, tool definitions, messages. Takes time linear in the thread.
    pub fn context(&self, thread: ThreadId, request: u32) -> Vec<ItemId> {
        let mut items = self.timeline.context(thread, request);
        items.sort_by_key(|&id| self[id].role.zone());
        items
    }

    /// The definitions of the tools that a request offered, as far as the inputs tell.
    pub fn offered(&self, thread: ThreadId, request: u32) -> impl Iterator<Item = ItemId> {
        self[thread].definitions.iter().copied().filter(move |&id| self.presence(id, request) == Presence::In)
    }

    /// Ends a round of changes, and makes it visible to [`changed_since`](Self::changed_since).
    pub fn commit(&mut self) {
        self.revisions.extend(self.changed.take());
    }

    /// Grows with every round of changes.
    pub fn revision(&self) -> usize {
        self.revisions.len()
    }

    /// The index of the first item that is new since that revision, or whose fields or delivery have changed.
    /// Whatever was derived from the items before it still holds.
    pub fn changed_since(&self, revision: usize) -> Option<usize> {
        self.revisions.get(revision..)?.iter().copied().min()
    }

    fn touch(&mut self, index: usize) {
        self.changed = Some(self.changed.map_or(index, |lowest| lowest.min(index)));
    }

    fn intern(&mut self, name: &str) -> Name {
        if name.is_empty() {
            return Name::default();
        }
        self.find_name(name).unwrap_or_else(|| {
            let id = Name::at(self.names.len());
            self.names.push(name.into());
            self.name_ids.insert(name.into(), id);
            id
        })
    }
}
