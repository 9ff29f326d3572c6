//! One session's messages and parts, turned into items. Each may come many times, as OpenCode updates it in place.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashMap;

use super::context::{Author, Context, Ending, Message, Position, Slot};
use super::header::{Header, Id};
use super::{parts, tool};
use crate::session::{
    Answer, Axis, Builder, Draft, ItemId, Kind, Marks, Part, Request, Screen, Status, Stop, Text, ThreadId, Usage,
    fingerprint,
};
use crate::text::json::{Document, Json};
use crate::text::time::Millis;

/// A call that started or resumed a sub-agent.
pub struct Task {
    pub session: String,
    pub call: ItemId,
    pub report: Option<ItemId>,
}

/// A call that has no outcome yet. Its output is stored again and again as it grows, and only the last one matters.
struct Unfinished {
    part: Document,
    line: u32,
    is_drawn: bool,
}

pub struct Conversation {
    context: Context,
    parts: HashMap<Id, Position>,
    unfinished: BTreeMap<Position, Unfinished>,
    tasks: Vec<Task>,
    /// How many of the coming assistant messages only carry a call that the user made.
    commands: usize,
    /// Whether the last part announced a file that the user named, so that the next is that file.
    file_follows: bool,
    /// A fork opens with copies of older messages.
    created: Millis,
    /// Where the log is, and spilled outputs beside it.
    folder: PathBuf,
}

impl Conversation {
    pub fn new(header: &Header, folder: PathBuf) -> Self {
        Self {
            context: Context::default(),
            parts: HashMap::default(),
            unfinished: BTreeMap::new(),
            tasks: Vec::new(),
            commands: 0,
            file_follows: false,
            created: header.created,
            folder,
        }
    }

    pub fn take_tasks(&mut self) -> Vec<Task> {
        std::mem::take(&mut self.tasks)
    }

    /// Takes a version of a message.
    pub fn message(&mut self, id: Id, info: Json, out: &mut Builder) {
        let role = info.get("role").word();
        if !matches!(role, "user" | "assistant") {
            stored(info, out, |info, out| out.unknown("message", info));
            return;
        }
        let index = self.context.find(id).unwrap_or_else(|| self.begin(id, info, out));
        self.enter(index, out);
        match self.context.messages[index].author {
            Author::User => self.diffs(index, info, out),
            _ => self.end(index, info, out),
        }
    }

    fn begin(&mut self, id: Id, info: Json, out: &mut Builder) -> usize {
        let created = info.get("time").get("created").int().unwrap_or(0);
        let author = if info.get("role").word() == "user" {
            Author::User
        } else if info.get("summary").is_true() {
            Author::Summariser
        } else if self.commands > 0 {
            self.commands -= 1;
            Author::Command
        } else {
            self.abandon_calls(out);
            self.context.prepare(created, out);
            let model = out.intern(&[info.get("providerID").text(), info.get("modelID").text()].join("/"));
            Author::Model(out.request(Request { model, time: created, ..Request::default() }))
        };
        if author == Author::User {
            self.commands = 0;
        }
        let parent = self.context.find(Id::of(info.get("parentID")));
        let ending = Ending::Open;
        let slots = Vec::new();
        let message =
            Message { author, ending, created, parent, keeps_from: None, note: None, has_substance: false, slots };
        self.context.add(id, message)
    }

    /// Makes the items that follow belong to this message.
    fn enter(&self, index: usize, out: &mut Builder) {
        let created = self.context.messages[index].created;
        out.place.time = (created > 0).then_some(created);
        out.marks = if (1..self.created).contains(&created) { Marks::INHERITED } else { Marks::empty() };
    }

    fn diffs(&mut self, index: usize, info: Json, out: &mut Builder) {
        let diffs = info.get("summary").get("diffs");
        let note = &mut self.context.messages[index].note;
        if diffs.is_empty()
            || note.is_some_and(|note| out.session().text(note, Part::Content).len() == diffs.raw().len())
        {
            return;
        }
        stored(info, out, |info, out| {
            let diffs = info.get("summary").get("diffs");
            upsert(note, Draft::bookkeeping("diffs", ""), out, |draft| draft.with(Part::Content, diffs));
        });
    }

    /// Takes what is known of a reply only once it is over.
    fn end(&mut self, index: usize, info: Json, out: &mut Builder) {
        let message = &mut self.context.messages[index];
        let error = info.get("error");
        let (ending, answer) = match error.get("name").word() {
            "MessageAbortedError" => (Ending::Aborted, Answer::Aborted),
            _ if error.exists() => (Ending::Failed, Answer::Failed),
            _ if info.get("finish").exists() => (Ending::Finished, Answer::Given),
            _ => return,
        };
        if message.ending == ending || message.ending == Ending::Deleted {
            return;
        }
        message.ending = ending;
        if let Author::Model(number) = message.author
            && let Some(request) = out.request_mut(number)
        {
            request.answer = answer;
            request.stop = stop(info);
            request.usage = usage(info);
        } else if message.author == Author::Summariser {
            out.about().side_usage += usage(info);
        }
        if error.exists() {
            message.slots.iter().filter_map(|slot| slot.item).for_each(|id| out.mark(id, Marks::ABORTED));
            let note = stored(info, out, |info, out| {
                out.add(written(parts::error(info.get("error"), ending), message, out.thread))
            });
            message.note = Some(note);
        }
        self.context.changed(index);
    }

    /// Takes a version of a part.
    pub fn part(&mut self, message: Id, id: Id, part: Json, out: &mut Builder) {
        let Some(index) = self.context.find(message) else {
            stored(part, out, |part, out| out.unknown("part of no message", part));
            return;
        };
        let slots = &mut self.context.messages[index].slots;
        let next = (index as u32, slots.len() as u32);
        let position = *self.parts.entry(id).and_modify(|known| *known = own(*known, next)).or_insert(next);
        if position == next {
            slots.push(Slot::default());
        }
        let digest = fingerprint(part.raw()) as u32;
        if std::mem::replace(&mut self.context.slot(position).digest, digest) == digest {
            return;
        }
        let kind = part.get("type").word();
        self.context.messages[index].has_substance |= !matches!(kind, "step-start" | "reasoning");
        self.enter(index, out);
        match kind {
            "tool" if tool::is_unfinished(part) => self.progress(position, part, out),
            "tool" => self.outcome(position, part, out),
            _ => stored(part, out, |part, out| self.plain_part(position, part, out)),
        }
    }

    fn plain_part(&mut self, position: Position, part: Json, out: &mut Builder) {
        let index = position.0 as usize;
        let known = self.context.slot(position).item;
        let message = &mut self.context.messages[index];
        if part.get("tail_start_id").exists() {
            message.keeps_from = Some(Id::of(part.get("tail_start_id")));
        }
        out.place.time = part.get("time").get("start").int().or(out.place.time);
        if let Some(id) = known {
            let raw = out.place.raw.clone();
            let text = part.get("text");
            return out.amend(id, |draft| {
                if text.is_string() { draft.with(Part::Content, text) } else { draft }.with(Part::Raw, raw)
            });
        }
        let is_file = std::mem::replace(&mut self.file_follows, parts::announces_file(part));
        self.commands += usize::from(message.author == Author::User && parts::announces_command(part));
        let lacks_summary = message.author == Author::Summariser
            && part.get("type").word() == "step-finish"
            && !message.items().any(|id| out.session()[id].kind == Kind::Summary);
        let draft = if lacks_summary { Some(parts::summary("")) } else { parts::draft(part, message.author, is_file) };
        let Some(draft) = draft else { return };
        let id = out.add(written(draft, message, out.thread));
        self.context.slot(position).item = Some(id);
        if out.session()[id].axis == Axis::Message {
            self.context.changed(index);
        }
    }

    fn progress(&mut self, position: Position, part: Json, out: &mut Builder) {
        if self.context.slot(position).result.is_some_and(|result| out.session()[result].status != Status::Running) {
            return;
        }
        if self.context.slot(position).item.is_none() && !part.get("state").get("input").is_empty() {
            stored(part, out, |part, out| self.call(position, part, out));
        }
        let unfinished = Unfinished { part: part.to_document(), line: out.place.line, is_drawn: false };
        self.unfinished.insert(position, unfinished);
    }

    fn call(&mut self, position: Position, part: Json, out: &mut Builder) -> ItemId {
        let message = &mut self.context.messages[position.0 as usize];
        let blank = written(tool::blank_call(part, message.author), message, out.thread);
        out.place.time = part.get("state").get("time").get("start").int().or(out.place.time);
        let call = upsert(&mut message.slots[position.1 as usize].item, blank, out, |draft| tool::call(draft, part));
        self.note_task(part, call, None);
        call
    }

    fn note_task(&mut self, part: Json, call: ItemId, report: Option<ItemId>) {
        if let Some(session) = tool::child_session(part) {
            self.tasks.push(Task { session, call, report });
        }
    }

    fn outcome(&mut self, position: Position, part: Json, out: &mut Builder) {
        self.unfinished.remove(&position);
        let time = part.get("state").get("time");
        let earlier = self.context.slot(position).result;
        let cleared = time.get("compacted").int();
        cleared.into_iter().for_each(|from| self.context.prune(position, from));
        match earlier.map(|id| out.session()[id]) {
            Some(item) if cleared.is_some() && item.status != Status::Running => return,
            // The requests so far held the made-up result, so the real one is an item of its own.
            Some(item) if item.is(Marks::SYNTHETIC) => self.context.slot(position).result = None,
            _ => {}
        }
        stored(part, out, |part, out| {
            let call = self.call(position, part, out);
            out.place.time = time.get("end").int().or(out.place.time);
            let spilled = tool::spilled(part, &self.folder, out);
            let result = self.result(position, call, out, |draft| tool::result(draft, part, spilled));
            self.note_task(part, call, Some(result));
            let slot = self.context.slot(position);
            if slot.appended.is_none() {
                slot.appended = tool::appended(part).map(|draft| out.add(draft.about(call)));
            }
        });
    }

    fn result(
        &mut self,
        position: Position,
        call: ItemId,
        out: &mut Builder,
        fill: impl FnOnce(Draft<'static>) -> Draft<'static>,
    ) -> ItemId {
        let blank = Draft::new(Kind::ToolResult, "")
            .about(call)
            .with(Part::CallId, out.session().text(call, Part::CallId))
            .caller(out.session()[call].caller);
        self.context.changed(position.0 as usize);
        let thread = out.thread;
        upsert(&mut self.context.slot(position).result, blank, out, |draft| in_thread(fill(draft), thread))
    }

    /// Gives an unfinished call a result, from its last version.
    fn close(&mut self, position: Position, unfinished: &Unfinished, status: Status, out: &mut Builder) {
        let line = std::mem::replace(&mut out.place.line, unfinished.line);
        self.enter(position.0 as usize, out);
        stored(unfinished.part.root(), out, |part, out| {
            let call = self.call(position, part, out);
            if status == Status::Missing || tool::has_output(part) {
                self.result(position, call, out, |draft| tool::unfinished(draft, part, status));
            }
        });
        out.place.line = line;
    }

    /// The talk goes on, so OpenCode makes up a result for every call that has none.
    fn abandon_calls(&mut self, out: &mut Builder) {
        for (position, unfinished) in std::mem::take(&mut self.unfinished) {
            self.close(position, &unfinished, Status::Missing, out);
        }
    }

    pub fn delete_message(&mut self, id: Id, out: &mut Builder) {
        if let Some(index) = self.context.find(id) {
            self.unfinished.retain(|position, _| position.0 as usize != index);
            self.context.delete(index, out);
        }
    }

    pub fn delete_part(&mut self, id: Id, out: &mut Builder) {
        if let Some(position) = self.parts.remove(&id) {
            self.unfinished.remove(&position);
            self.context.delete_part(position, out);
        }
    }

    /// All that is stored has been read: shows the calls that still run, and what the next request would hold.
    pub fn settle(&mut self, revert: Option<Id>, out: &mut Builder) {
        let mut running = std::mem::take(&mut self.unfinished);
        for (&position, unfinished) in running.iter_mut().filter(|(_, unfinished)| !unfinished.is_drawn) {
            self.close(position, unfinished, Status::Running, out);
            unfinished.is_drawn = true;
        }
        self.unfinished = running;
        self.context.settle(revert.and_then(|id| self.context.find(id)), out);
    }
}

/// A part belongs to one message, so an id that another message has used names a new part.
fn own(known: Position, next: Position) -> Position {
    if known.0 == next.0 { known } else { next }
}

fn usage(info: Json) -> Usage {
    let tokens = info.get("tokens");
    let cache = tokens.get("cache");
    let usage = Usage::exclusive([tokens.get("input"), cache.get("read"), cache.get("write"), tokens.get("output")]);
    // Only some versions count reasoning apart from the output, which shows in their total.
    let is_apart =
        tokens.get("total").int().is_some_and(|total| total > i64::from(usage.input) + i64::from(usage.output));
    usage.with_thinking(if is_apart { tokens.get("reasoning") } else { Json::ABSENT }).with_cost(info.get("cost"))
}

fn stop(info: Json) -> Stop {
    let finish = Stop::from_word(info.get("finish").word());
    match info.get("error").get("name").word() {
        "MessageOutputLengthError" => Stop::from_word("length"),
        "ContentFilterError" => Stop::from_word("content-filter"),
        "" => finish.or(Stop::FINISHED),
        _ => finish,
    }
}

/// Makes a value the current record. A row has no address in a file, so it is copied to the session's store.
pub fn stored<T>(value: Json, out: &mut Builder, read: impl FnOnce(Json, &mut Builder) -> T) -> T {
    let copy = value.address().is_none().then(|| value.to_document().stored_at(Some(out.store().keep(value.raw()))));
    let value = copy.as_ref().map_or(value, Document::root);
    out.place.raw = Text::raw(value);
    read(value, out)
}

/// Fills in an item from the current record. The first time, that is a new item made from `blank`.
fn upsert<'a>(
    item: &mut Option<ItemId>,
    blank: Draft<'a>,
    out: &mut Builder,
    fill: impl FnOnce(Draft<'a>) -> Draft<'a>,
) -> ItemId {
    let Some(id) = *item else { return *item.insert(out.add(fill(blank))) };
    let raw = out.place.raw.clone();
    out.amend(id, |draft| fill(draft).with(Part::Raw, raw));
    id
}

/// Adds what follows from the message that a part is in.
fn written<'a>(draft: Draft<'a>, message: &Message, thread: ThreadId) -> Draft<'a> {
    let draft =
        in_thread(draft, thread).mark_if(matches!(message.ending, Ending::Aborted | Ending::Failed), Marks::ABORTED);
    match message.author {
        Author::Model(request) => draft.answers(request),
        _ => draft,
    }
}

/// A sub-agent has a view of its own, which the user must open.
fn in_thread(draft: Draft, thread: ThreadId) -> Draft {
    if thread != ThreadId::MAIN && draft.item().screen == Screen::Shown {
        draft.screen(Screen::Collapsed)
    } else {
        draft
    }
}
