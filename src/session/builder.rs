//! The only way to change a session: readers add items, edit the current context, and make requests.

use std::collections::VecDeque;
use std::path::Path;

use super::draft::Fields;
use super::{
    About, Answer, Axis, Caller, Draft, Gate, ItemId, Kind, Marks, Name, Origin, Part, Request, Role, Session, Source,
    Stop, Text, Thread, ThreadId, Timeline, Why, Zone, mcp_server,
};
use crate::source::{FileId, Store, Unreadable};
use crate::text::json::Json;
use crate::text::time::Millis;

const TOO_MANY_AGENTS: &str = "A session has room for 65,535 sub-agents. The rest are listed as part of the last.";

/// Where the record being read stands. New items take their origin from it.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: FileId,
    /// 0 in a database.
    pub line: u32,
    pub raw: Text,
    pub time: Option<Millis>,
}

pub struct Builder<'a> {
    session: &'a mut Session,
    /// The thread that items and requests go to.
    pub thread: ThreadId,
    pub place: Place,
    /// Whether no earlier record of the file can have the id of the one being read.
    pub has_new_id: bool,
    /// Given to every new item.
    pub marks: Marks,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.session.timeline.take_changed() {
            self.session.touch(id.index());
        }
        self.session.commit();
    }
}

impl<'a> Builder<'a> {
    /// Dropping the builder commits its changes as one revision.
    pub fn new(session: &'a mut Session, thread: ThreadId) -> Self {
        Self { session, thread, place: Place::default(), has_new_id: false, marks: Marks::empty() }
    }

    /// What has been built so far.
    pub fn session(&self) -> &Session {
        self.session
    }

    pub fn about(&mut self) -> &mut About {
        &mut self.session.about
    }

    pub fn store(&mut self) -> &mut Store {
        &mut self.session.store
    }

    pub fn intern(&mut self, name: &str) -> Name {
        self.session.intern(name)
    }

    /// The thread of a sub-agent, which is started if it is new.
    pub fn agent(&mut self, agent: &str) -> ThreadId {
        if let Some(&known) = self.session.agents_by_id.get(agent) {
            return known;
        }
        let thread = ThreadId::at(self.session.threads.len());
        if thread.index() < self.session.threads.len() {
            self.about().caveats.insert(TOO_MANY_AGENTS);
            return thread;
        }
        self.session.threads.push(Thread { agent: Some(agent.to_owned()), ..Thread::default() });
        self.session.agents_by_id.insert(agent.to_owned(), thread);
        thread
    }

    /// Says which call started a sub-agent.
    pub fn started_by(&mut self, thread: ThreadId, call: impl Into<Option<ItemId>>) {
        let Some(call) = call.into() else { return };
        self.thread_mut(thread).call = Some(call);
        self.session.agents_by_call.entry(call).or_insert(thread);
    }

    pub fn thread_mut(&mut self, thread: ThreadId) -> &mut Thread {
        let first = self.session[thread].items.first().map_or(self.session.len(), |id| id.index());
        self.session.touch(first);
        &mut self.session.threads[thread.index()]
    }

    /// Adds an item and, if it is a message, puts it last in the context.
    pub fn push(&mut self, draft: Draft) -> ItemId {
        let id = self.add(draft);
        if self.session[id].axis == Axis::Message {
            self.include(id);
        }
        id
    }

    /// Adds an item and leaves the context as it is.
    pub fn add(&mut self, Draft(mut draft): Draft) -> ItemId {
        let id = ItemId::at(self.session.len());
        draft.item.thread = self.thread;
        draft.item.file = self.place.file;
        draft.item.line = self.place.line;
        draft.item.marks |= self.marks;
        draft.body.facts.time = self.place.time;
        if !draft.body.has(Part::Raw) {
            draft.body.set(Part::Raw, self.place.raw.clone());
        }
        let thread = &mut self.session.threads[self.thread.index()];
        thread.items.push(id);
        if draft.item.kind == Kind::Prompt {
            thread.prompts.push(id);
        } else if draft.item.role == Role::Definition {
            thread.definitions.push(id);
        }
        if draft.item.kind == Kind::Unknown && draft.item.axis == Axis::Message {
            thread.unread.push(id);
        }
        self.session.unknown += usize::from(draft.item.kind == Kind::Unknown);
        self.session.items.push(draft.item);
        self.store_draft(id, &mut draft);
        id
    }

    /// Adds a record of a kind that the reader does not know.
    pub fn unknown(&mut self, kind: &str, record: Json) -> ItemId {
        self.add(Draft::new(Kind::Unknown, record).name(kind).because("No reader knows this kind of record."))
    }

    /// Adds the current place as damage. The cause completes "could not be read:".
    pub fn damaged(&mut self, cause: impl Into<Text>) -> ItemId {
        let draft = Draft::new(Kind::Unknown, self.place.raw.clone()).name("damaged").mark(Marks::DAMAGED);
        self.add(draft.with(Part::Reason, cause))
    }

    /// Adds a file or folder of the session that could not be read as damage, unless that is known already.
    pub fn unreadable(&mut self, path: &Path, cause: String) {
        if self.session.unreadable.insert(path.to_owned()) {
            let file = self.session.store.add_name(path);
            let place = std::mem::replace(&mut self.place, Place { file, line: 1, ..Place::default() });
            self.session.store.note_unread(Unreadable::new(path.display(), &cause));
            self.damaged(cause);
            self.place = place;
        }
    }

    /// Changes an item, when a later record tells more about it. The context stays as it is.
    pub fn amend<'d>(&mut self, id: ItemId, change: impl FnOnce(Draft<'d>) -> Draft<'d>) {
        let item = self.session[id];
        let Draft(mut draft) = change(Draft::of(item, || self.session.bodies.unpack(item.body)));
        let prompts = &mut self.session.threads[item.thread.index()].prompts;
        match (prompts.binary_search(&id), draft.item.kind == Kind::Prompt) {
            (Err(at), true) => prompts.insert(at, id),
            (Ok(at), false) => _ = prompts.remove(at),
            _ => {}
        }
        self.store_draft(id, &mut draft);
    }

    /// Adds marks to an item. Unlike [`amend`](Self::amend), this takes no memory.
    pub fn mark(&mut self, id: ItemId, marks: Marks) {
        self.session.items[id.index()].marks |= marks;
        self.changed(id);
    }

    pub fn set_gate(&mut self, call: ItemId, gate: Gate) {
        let marks = &mut self.session.items[call.index()].marks;
        marks.set(Marks::APPROVED, gate == Gate::Approved);
        marks.set(Marks::UNGATED, gate == Gate::Ungated);
        self.changed(call);
    }

    pub(super) fn set_links(&mut self, id: ItemId, link: Option<ItemId>, result: Option<ItemId>) {
        let item = &mut self.session.items[id.index()];
        if item.link != link || item.result != result {
            item.link = link;
            item.result = result;
            self.session.touch(id.index());
        }
    }

    fn changed(&mut self, id: ItemId) {
        self.session.touch(id.index());
        let item = self.session[id];
        let listings = &mut self.session.threads[item.thread.index()].listings;
        if item.is(Marks::SKILL_LIST | Marks::SERVER_INSTRUCTIONS | Marks::SERVER_STATE)
            && let Err(at) = listings.binary_search(&id)
        {
            listings.insert(at, id);
        }
    }

    fn store_draft(&mut self, id: ItemId, draft: &mut Fields) {
        let session = &mut *self.session;
        let mut item = draft.item;
        if !draft.name.is_empty() {
            item.name = session.intern(&draft.name);
        }
        let is_tool = item.kind == Kind::ToolCall || item.role == Role::Definition;
        if let Some((origin, name)) = &draft.source {
            draft.body.facts.source = Some(Source { origin: *origin, name: session.intern(name) });
        } else if is_tool && let Some(server) = mcp_server(&draft.name) {
            draft.body.facts.source = Some(Source { origin: Origin::Server, name: session.intern(server) });
        }
        item.size = u32::try_from(draft.body.model_size()).unwrap_or(u32::MAX);
        item.body = session.bodies.pack(&draft.body, &mut session.store);
        session.items[id.index()] = item;
        self.changed(id);
        let partner = draft.pairing.and_then(|key| self.partner(id, key));
        match (item.kind, partner, item.link) {
            (Kind::ToolCall, Some(result), _) => self.link(result, id),
            (Kind::ToolCall, None, _) => {}
            (_, Some(call), _) | (_, None, Some(call)) if !item.is(Marks::STAND_IN) => self.link(id, call),
            _ => {}
        }
    }

    /// Finds the other half of a call and its result, or leaves this half to be found.
    fn partner(&mut self, id: ItemId, key: u64) -> Option<ItemId> {
        let session = &mut *self.session;
        let kind = session[id].kind;
        let key = (session[id].thread, key);
        let waiting = session.unpaired.get(&key).copied().filter(|&other| session[other].kind != kind);
        match (kind, waiting) {
            (Kind::ToolCall | Kind::ToolResult, Some(_)) => {
                match session.repeated_ids.get_mut(&key).and_then(VecDeque::pop_front) {
                    Some(next) => session.unpaired.insert(key, next),
                    None => session.unpaired.remove(&key),
                }
            }
            (Kind::ToolCall | Kind::ToolResult, None) => {
                // Some gateways give several calls of one reply the same id. In a later reply it names a new call.
                let request = session[id].request();
                let is_sibling = |&other: &ItemId| request.is_some() && session[other].request() == request;
                if session.unpaired.get(&key).is_some_and(is_sibling) {
                    session.repeated_ids.entry(key).or_default().push_back(id);
                } else {
                    session.repeated_ids.remove(&key);
                    session.unpaired.insert(key, id);
                }
                None
            }
            _ => waiting.filter(|&other| session[other].kind == Kind::ToolCall),
        }
    }

    fn link(&mut self, id: ItemId, call_id: ItemId) {
        let call = self.session[call_id];
        let item = &mut self.session.items[id.index()];
        item.link = Some(call_id);
        if item.name == Name::default() {
            item.name = call.name;
        }
        if item.tool == super::Tool::Other && item.caller != Caller::Script {
            item.tool = call.tool;
        }
        item.marks |= call.marks & Marks::EXTERNAL;
        let answers =
            item.kind == Kind::ToolResult && (item.caller == Caller::Script) == (call.caller == Caller::Script);
        if answers && call.kind == Kind::ToolCall {
            let interrupt = item.marks & Marks::USER_INTERRUPT;
            let call = &mut self.session.items[call_id.index()];
            call.result = Some(id);
            call.marks |= interrupt;
        }
        self.session.touch(id.min(call_id).index());
    }

    /// The call with this id in the current thread, while it has no result.
    pub fn open_call(&self, id: Json) -> Option<ItemId> {
        let waiting = self.session.unpaired.get(&(self.thread, super::fingerprint(id.raw())));
        waiting.copied().filter(|&call| self.session[call].kind == Kind::ToolCall)
    }

    /// Records a request that holds the current context, and returns its number.
    pub fn request(&mut self, request: Request) -> u32 {
        let previous = self.session[self.thread].last_request();
        let departures = self.session.timeline.departures(self.thread).iter().rev();
        let rewound = departures.take_while(|exit| exit.request > previous).any(|exit| exit.why == Why::Branch);
        let parent = match rewound {
            true => {
                let kept = self.current(Zone::Messages).rev().find_map(|id| self.session[id].request());
                kept.or_else(|| self.last_compacted(previous)).unwrap_or(0)
            }
            false => previous,
        };
        let time = if request.time == 0 { self.place.time.unwrap_or(0) } else { request.time };
        let request = Request { parent, time, position: self.session.len() as u32, ..request };
        self.session.threads[self.thread.index()].requests.push(request);
        self.session.timeline.request(self.thread);
        self.session.touch(self.session.len());
        previous + 1
    }

    /// The last request whose answer a compaction has taken out of the context since request `previous`.
    fn last_compacted(&self, previous: u32) -> Option<u32> {
        let timeline = &self.session.timeline;
        let thread = self.thread;
        let mut recent = timeline.departures(thread).iter().rev().take_while(|exit| exit.request > previous);
        recent.find(|exit| exit.why == Why::Compacted)?;
        let was_compacted =
            |&id: &ItemId| timeline.exits(thread, id).any(|exit| exit.request > previous && exit.why == Why::Compacted);
        self.session[thread]
            .items()
            .iter()
            .rev()
            .copied()
            .filter(was_compacted)
            .find_map(|id| self.session[id].request())
    }

    /// For what is known only later, such as token counts.
    pub fn request_mut(&mut self, number: u32) -> Option<&mut Request> {
        let position = self.session[self.thread].request(number)?.position;
        self.session.touch(position as usize);
        self.session.threads[self.thread.index()].requests.get_mut(number as usize - 1)
    }

    /// Says that the last response is whole, for a log that shows this by what follows and has no word for it.
    pub fn finish_request(&mut self) {
        let last = self.session[self.thread].last_request();
        if let Some(request) = self.request_mut(last).filter(|request| request.answer == Answer::Given) {
            request.stop = request.stop.or(Stop::FINISHED);
        }
    }

    /// What the next request would hold in one zone, in order.
    pub fn current(&self, zone: Zone) -> impl DoubleEndedIterator<Item = ItemId> {
        self.session.timeline.current(self.thread, zone)
    }

    /// Whether the next request would hold the item.
    pub fn holds(&self, id: ItemId) -> bool {
        self.session.timeline.holds(self.session[id].thread, id)
    }

    /// Puts an item last in its zone of the context, unless it is there already.
    pub fn include(&mut self, id: ItemId) {
        let item = self.session[id];
        self.timeline().push(item.thread, item.role.zone(), id);
    }

    /// Makes the messages end with these, in this order. Those that are there already must be the last ones.
    /// It is for results that are logged as they finish and sent in the order of their calls.
    pub fn end_with(&mut self, items: &[ItemId]) {
        let present = items.iter().filter(|&&id| self.holds(id)).count();
        let tail: Vec<ItemId> = self.current(Zone::Messages).rev().take(present).collect();
        let in_place = tail.iter().rev().zip(items).take_while(|(held, wanted)| held == wanted).count();
        for &id in &items[in_place..] {
            self.exclude(id, Why::Expired, None);
            self.include(id);
        }
    }

    /// Takes an item out of the context. `by` is the item that records the cause.
    pub fn exclude(&mut self, id: ItemId, why: Why, by: Option<ItemId>) {
        let thread = self.session[id].thread;
        self.timeline().remove(thread, id, why, by);
    }

    /// Makes a zone of the context hold exactly these items of the current thread; the others leave for that reason.
    /// This takes time linear in the zone, so it is for compactions and rewinds, not for every request.
    pub fn set(&mut self, zone: Zone, items: &[ItemId], why: Why, by: Option<ItemId>) {
        let thread = self.thread;
        let session = &mut *self.session;
        let own: Vec<ItemId> = items.iter().copied().filter(|&id| session[id].thread == thread).collect();
        self.timeline().set(thread, zone, &own, why, by);
    }

    fn timeline(&mut self) -> &mut Timeline {
        &mut self.session.timeline
    }
}
