//! Copies a session into another, item by item, so that other items can be put in between.
//!
//! Both sessions must use one store, since a copy says where its texts are and does not hold them.

use std::borrow::Cow;

use foldhash::HashSet;

use super::draft::Fields;
use super::{Builder, Draft, Item, ItemId, Part, Place, Request, Session, Text, ThreadId};

#[derive(Default)]
pub struct Mirror {
    /// By original: its copy, and the original as it was when last copied.
    copies: Vec<(ItemId, Item)>,
    /// By thread of the original: the copy's thread, and the number that each request has there.
    threads: Vec<(ThreadId, Vec<u32>)>,
    /// Originals that link to an item that had no copy yet.
    dangling: Vec<ItemId>,
    /// Copies whose model text is their own.
    overridden: HashSet<ItemId>,
    revision: usize,
}

impl Mirror {
    /// How many items have been copied.
    pub fn copied(&self) -> usize {
        self.copies.len()
    }

    pub fn copy_of(&self, original: ItemId) -> Option<ItemId> {
        self.copies.get(original.index()).map(|&(copy, _)| copy)
    }

    /// Makes the copy of a thread the builder's current one.
    pub fn enter(&mut self, from: &Session, thread: ThreadId, out: &mut Builder) {
        for new in from.threads.get(self.threads.len()..=thread.index()).unwrap_or_default() {
            self.threads.push((new.agent.as_deref().map_or(ThreadId::MAIN, |agent| out.agent(agent)), Vec::new()));
        }
        out.thread = self.threads[thread.index()].0;
    }

    /// Copies the next item, and leaves the context as it is.
    pub fn copy_next(&mut self, from: &Session, out: &mut Builder) -> ItemId {
        let original = ItemId::at(self.copies.len());
        let item = from[original];
        self.enter(from, item.thread, out);
        let draft = self.draft(from, original);
        out.place = Place { file: item.file, line: item.line, raw: Text::default(), time: draft.0.body.facts.time };
        let copy = out.add(draft);
        self.copies.push((copy, item));
        self.link(from, original, out);
        if let Some(other) = item.link.filter(|&other| other < original && from[other].result == Some(original)) {
            self.link(from, other, out);
        }
        if let Some(result) = item.result.filter(|&result| result < original) {
            self.link(from, result, out);
        }
        copy
    }

    /// Records the copy of a thread's next request, with the facts that `request` gives.
    pub fn request(&mut self, from: &Session, thread: ThreadId, request: Request, out: &mut Builder) {
        self.enter(from, thread, out);
        let model = out.intern(&from[request.model]);
        let api = out.intern(&from[request.api]);
        out.place.time = None;
        let number = out.request(Request { model, api, ..request });
        let parent = self.number(thread, request.parent);
        self.threads[thread.index()].1.push(number);
        if let Some(copy) = out.request_mut(number) {
            copy.parent = parent;
        }
    }

    /// Gives a copy another model text than its original has, now and after later changes to the original.
    pub fn override_model(&mut self, copy: ItemId, text: Text, out: &mut Builder) {
        out.amend(copy, |draft| draft.with(Part::Model, text));
        self.overridden.insert(copy);
    }

    pub fn is_overridden(&self, copy: ItemId) -> bool {
        self.overridden.contains(&copy)
    }

    /// Brings over what has changed in the items, requests and threads that were copied before.
    pub fn refresh(&mut self, from: &Session, out: &mut Builder) {
        let changed = from.changed_since(std::mem::replace(&mut self.revision, from.revision())).unwrap_or(from.len());
        for index in changed..self.copies.len() {
            self.refresh_item(from, ItemId::at(index), out);
        }
        std::mem::take(&mut self.dangling).into_iter().for_each(|original| self.link(from, original, out));
        for (id, thread) in from.threads() {
            self.enter(from, id, out);
            let first = thread.requests.partition_point(|request| (request.position as usize) < changed);
            for (request, &number) in thread.requests.iter().zip(&self.threads[id.index()].1).skip(first) {
                let facts = |request: &Request| (request.answer, request.usage, request.response);
                // A stop reason that the copy has from the wire stays.
                let is_stale =
                    |copy: &Request| facts(copy) != facts(request) || copy.stop.or(request.stop) != copy.stop;
                if out.session()[out.thread].request(number).is_some_and(is_stale)
                    && let Some(copy) = out.request_mut(number)
                {
                    (copy.answer, copy.usage, copy.response) = facts(request);
                    copy.stop = copy.stop.or(request.stop);
                }
            }
            let [call, report] = [thread.call, thread.report].map(|id| self.copy_of(id?));
            let copy = &out.session()[out.thread];
            let known = thread.tools_known || copy.tools_known;
            if (&copy.title, copy.call, copy.report, copy.tools_known) != (&thread.title, call, report, known) {
                let copy = out.thread_mut(out.thread);
                copy.title = thread.title.clone();
                copy.report = report;
                copy.tools_known = known;
                out.started_by(out.thread, call);
            }
        }
    }

    /// Marks, a role and a gate that were given to the copy alone stay as they are.
    fn refresh_item(&mut self, from: &Session, original: ItemId, out: &mut Builder) {
        let (copy, seen) = self.copies[original.index()];
        let now = from[original];
        let own = out.session()[copy];
        if now == seen {
            return;
        }
        let mut draft = self.draft(from, original);
        draft.0.item.thread = own.thread;
        draft.0.item.link = own.link;
        draft.0.item.result = own.result;
        draft.0.item.marks = (now.marks | (own.marks - seen.marks)) - (seen.marks - own.marks);
        draft.0.item.role = if own.role == seen.role { now.role } else { own.role };
        if self.is_overridden(copy) {
            draft = draft.with(Part::Model, out.session().text(copy, Part::Model));
        }
        out.amend(copy, |_| draft);
        self.copies[original.index()].1 = now;
        self.link(from, original, out);
    }

    fn draft<'a>(&self, from: &'a Session, original: ItemId) -> Draft<'a> {
        let item = from[original];
        let request = self.number(item.thread, item.request);
        let mut body = from.bodies.unpack(item.body);
        let source = body.facts.source.take().map(|source| (source.origin, Cow::Borrowed(&from[source.name])));
        let item = Item { link: None, result: None, name: super::Name::default(), request, ..item };
        Draft(Box::new(Fields { item, body, name: Cow::Borrowed(from.name(original)), source, pairing: None }))
    }

    /// A request's number in the copy. One that is still to be copied is taken to follow the last.
    fn number(&self, thread: ThreadId, number: u32) -> u32 {
        let numbers = &self.threads[thread.index()].1;
        let added = numbers.last().map_or(0, |&last| last - numbers.len() as u32);
        number.checked_sub(1).map_or(0, |index| numbers.get(index as usize).copied().unwrap_or(number + added))
    }

    fn link(&mut self, from: &Session, original: ItemId, out: &mut Builder) {
        let Some(copy) = self.copy_of(original) else { return };
        let item = &from[original];
        if [item.link, item.result].into_iter().flatten().any(|other| self.copy_of(other).is_none()) {
            self.dangling.push(original);
        }
        let [link, result] = [item.link, item.result].map(|other| self.copy_of(other?));
        out.set_links(copy, link, result);
    }
}
