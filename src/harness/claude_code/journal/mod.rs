//! The log's own journal of requests, which makes the context exact.
//!
//! A request lists its messages by hash, as a change to the request before. Each new hash is traced to the items that
//! make up its message, so the work for a request is that of what changed.

mod blob;
mod digest;
mod offer;

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::conversation::Conversation;
use super::reply::API;
use crate::session::{Answer, Axis, Builder, Draft, Evidence, ItemId, Kind, Name, Request, Why, Zone, fingerprint};
use crate::text::json::Json;
use crate::text::time::Millis;
use offer::Offer;

/// How many requests are remembered for a reply to name, and how many unsent items for a later request to hold.
const MAX_RECENT: usize = 32;

/// A request as the journal has it. Ids and hashes are fingerprints.
struct JournalRequest {
    id: u64,
    base: Option<u64>,
    keep: usize,
    tail: Vec<u64>,
    shape: u64,
    model: Name,
    time: Option<Millis>,
}

#[derive(Default)]
pub struct Journal {
    pub offer: Offer,
    /// By hash, the records that spell out a message.
    blobs: HashMap<u64, ItemId>,
    /// Entries can be written before the records that they hold, so each waits for its reply or a later record.
    waiting: VecDeque<JournalRequest>,
    /// The latest requests: id and number.
    sent: VecDeque<(u64, u32)>,
    is_unanswered: bool,
    last: Messages,
    /// Items that a request left out.
    spare: VecDeque<ItemId>,
}

/// The messages of the last request.
#[derive(Default)]
struct Messages {
    request: Option<u64>,
    /// How many come before those listed, after an entry whose base was not the last request.
    unlisted: usize,
    /// Each one's hash, and where its items start.
    listed: Vec<(u64, u32)>,
    items: Vec<ItemId>,
    /// The first listed one that could not be traced.
    first_untraced: Option<usize>,
}

impl Messages {
    /// Keeps the first ones, and returns the hash and items of each of the others.
    fn truncate(&mut self, keep: usize) -> Vec<(u64, Vec<ItemId>)> {
        self.unlisted = self.unlisted.min(keep);
        let keep = (keep - self.unlisted).min(self.listed.len());
        self.first_untraced = self.first_untraced.filter(|&first| first < keep);
        let dropped = self.listed.drain(keep..).rev();
        let mut dropped: Vec<_> = dropped.map(|(hash, start)| (hash, self.items.split_off(start as usize))).collect();
        dropped.reverse();
        dropped
    }

    fn push(&mut self, hash: u64, items: Option<Vec<ItemId>>) {
        if items.is_none() {
            self.first_untraced.get_or_insert(self.listed.len());
        }
        self.listed.push((hash, self.items.len() as u32));
        self.items.extend(items.into_iter().flatten());
    }
}

/// The items that a request's new messages may be made of, in the order of the context.
struct Candidates {
    items: Vec<ItemId>,
    free: HashSet<ItemId>,
}

impl Candidates {
    fn new(items: impl Iterator<Item = ItemId>) -> Self {
        let mut free = HashSet::default();
        Self { items: items.filter(|&id| free.insert(id)).collect(), free }
    }

    fn unclaimed(&self) -> impl Iterator<Item = ItemId> {
        self.items.iter().copied().filter(|id| self.free.contains(id))
    }

    /// Takes all of these, or none.
    fn claim(&mut self, items: &[ItemId]) -> bool {
        !items.is_empty()
            && items.iter().all(|id| self.free.contains(id))
            && items.iter().all(|id| self.free.remove(id))
    }
}

impl Journal {
    pub fn read(&mut self, kind: &str, record: Json, out: &mut Builder) {
        let key = |value: Json| fingerprint(value.escaped());
        let item = out.add(
            Draft::bookkeeping(kind, record.get("hash")).because("Part of the journal, which tells what was sent."),
        );
        match kind {
            "api-request-shape" => self.offer.read_shape(record, out),
            "api-request-blob" => _ = self.blobs.insert(key(record.get("hash")), item),
            _ => self.waiting.push_back(JournalRequest {
                id: key(record.get("id")),
                base: Some(record.get("base")).filter(|base| base.exists()).map(key),
                keep: record.get("keep").int().and_then(|keep| keep.try_into().ok()).unwrap_or(0),
                tail: record.get("tail").elements().map(key).collect(),
                shape: key(record.get("shapeHash")),
                model: out.intern(record.get("params").get("model").word()),
                time: out.place.time,
            }),
        }
    }

    pub fn is_kept(&self) -> bool {
        !self.waiting.is_empty() || self.last.request.is_some()
    }

    pub fn is_unanswered(&self) -> bool {
        self.is_unanswered
    }

    pub fn knows(&self, id: Json) -> bool {
        let id = fingerprint(id.escaped());
        self.waiting.iter().any(|entry| entry.id == id) || self.sent.iter().any(|&(sent, _)| sent == id)
    }

    /// A request was made that the journal does not have.
    pub fn skip_request(&mut self) {
        self.last.request = None;
        self.is_unanswered = false;
    }

    /// Makes the context hold an entry's messages, and says how sure that is.
    fn arrange(&mut self, entry: &JournalRequest, fresh: Vec<ItemId>, out: &mut Builder) -> Evidence {
        let keep = if entry.base.is_some() { entry.keep } else { 0 };
        let listed = self.last.unlisted + self.last.listed.len();
        if keep > 0 && (entry.base != self.last.request || keep > listed) {
            self.last = Messages { unlisted: keep, ..Messages::default() };
        }
        let dropped = self.last.truncate(keep);
        let whole: Vec<ItemId> = if keep == 0 { out.current(Zone::Messages).collect() } else { Vec::new() };
        let suffix = whole.into_iter().chain(dropped.iter().flat_map(|(_, items)| items).copied()).chain(fresh);
        let in_play = suffix.filter(|&id| out.holds(id) || out.session()[id].axis != Axis::Message);
        let mut candidates = Candidates::new(in_play.chain(self.spare.drain(..)));
        let traced = self.trace(&entry.tail, dropped, &mut candidates, out);
        let start = self.last.items.len();
        let is_traced = traced.iter().all(Option::is_some);
        entry.tail.iter().zip(traced).for_each(|(&hash, items)| self.last.push(hash, items));
        self.last.request = Some(entry.id);
        let is_message = |id: &ItemId| out.session()[*id].axis == Axis::Message;
        let wanted: Vec<ItemId> = self.last.items[start..].iter().copied().filter(is_message).collect();
        if is_traced {
            self.spare.extend(candidates.unclaimed().filter(is_message).take(MAX_RECENT));
            reorder(&candidates, &wanted, out);
        } else {
            self.last.items.extend(candidates.unclaimed());
            wanted.into_iter().for_each(|id| out.include(id));
        }
        if self.last.unlisted == 0 && self.last.first_untraced.is_none() { Evidence::Wire } else { Evidence::Log }
    }

    /// The items of each message: those that it had before, or that hash to it, or that its blob holds.
    fn trace(
        &self,
        hashes: &[u64],
        dropped: Vec<(u64, Vec<ItemId>)>,
        candidates: &mut Candidates,
        out: &mut Builder,
    ) -> Vec<Option<Vec<ItemId>>> {
        let mut before: HashMap<u64, VecDeque<Vec<ItemId>>> = HashMap::default();
        dropped.into_iter().for_each(|(hash, items)| before.entry(hash).or_default().push_back(items));
        let mut again = |hash| before.get_mut(hash)?.pop_front().filter(|items| candidates.claim(items));
        let mut traced: Vec<_> = hashes.iter().map(&mut again).collect();
        let mut spelt = None;
        for (hash, items) in hashes.iter().zip(&mut traced) {
            if items.is_none() && !self.blobs.contains_key(hash) {
                let spelt = spelt.get_or_insert_with(|| digest::Candidate::new(candidates.unclaimed(), out.session()));
                *items = spelt.take(*hash, |items| candidates.claim(items));
            }
        }
        let mut matcher = None;
        for (hash, items) in hashes.iter().zip(&mut traced) {
            if let Some(&blob) = self.blobs.get(hash).filter(|_| items.is_none()) {
                let matcher = matcher.get_or_insert_with(|| blob::Matcher::new(candidates.unclaimed(), out.session()));
                *items = matcher.items_of(blob, out);
                items.iter().flatten().for_each(|id| _ = candidates.free.remove(id));
            }
        }
        traced
    }
}

/// Makes the end of the context, which is the candidates, into the wanted items.
fn reorder(candidates: &Candidates, wanted: &[ItemId], out: &mut Builder) {
    let held: Vec<ItemId> = candidates.items.iter().copied().filter(|&id| out.holds(id)).collect();
    let same = held.iter().zip(wanted).take_while(|(held, wanted)| held == wanted).count();
    for &id in &held[same..] {
        let is_lost =
            candidates.free.contains(&id) && matches!(out.session()[id].kind, Kind::ToolCall | Kind::ToolResult);
        out.exclude(id, if is_lost { Why::Removed } else { Why::Expired }, None);
    }
    wanted[same..].iter().for_each(|&id| out.include(id));
}

impl Conversation {
    /// Makes the request that a reply names, and the failed attempts before it. `None` if the journal lacks it.
    pub fn send_journalled(&mut self, id: Json, out: &mut Builder) -> Option<u32> {
        let id = fingerprint(id.is_string().then(|| id.escaped())?);
        let count = self.journal.waiting.iter().position(|entry| entry.id == id).map_or(0, |at| at + 1);
        self.send_waiting(count, out);
        let &(_, number) = self.journal.sent.iter().rfind(|&&(sent, _)| sent == id)?;
        self.journal.is_unanswered &= number != out.session()[out.thread].last_request();
        Some(number)
    }

    /// Makes the requests that were sent before this time and got no reply.
    pub fn send_journalled_before(&mut self, time: Option<Millis>, out: &mut Builder) {
        let count = self.journal.waiting.iter().take_while(|entry| entry.time.is_some() && entry.time < time).count();
        self.send_waiting(count, out);
    }

    /// Makes the requests that still wait for a reply, if what they ask has been written.
    pub fn send_journalled_at_rest(&mut self, out: &mut Builder) {
        let is_retry = self.journal.waiting.front().is_some_and(|entry| entry.tail.is_empty());
        if is_retry || self.chain.fresh.iter().any(|&id| out.session()[id].request().is_none()) {
            self.send_waiting(self.journal.waiting.len(), out);
        }
    }

    /// Makes the attempts that an error ended, and returns the number of the last; 0 if there was none.
    pub fn fail_journalled(&mut self, out: &mut Builder) -> u32 {
        let now = out.place.time.unwrap_or(Millis::MAX);
        self.send_waiting(self.journal.waiting.iter().take_while(|entry| entry.time <= Some(now)).count(), out);
        self.mark_unanswered(out).unwrap_or(0)
    }

    /// Marks the last request as failed if it got no reply, and returns its number.
    fn mark_unanswered(&mut self, out: &mut Builder) -> Option<u32> {
        let number = out.session()[out.thread].last_request();
        let request = out.request_mut(std::mem::take(&mut self.journal.is_unanswered).then_some(number)?)?;
        if request.answer == Answer::Given {
            request.answer = Answer::Failed;
        }
        Some(number)
    }

    fn send_waiting(&mut self, count: usize, out: &mut Builder) {
        for entry in self.journal.waiting.drain(..count).collect::<Vec<_>>() {
            self.mark_unanswered(out);
            self.chain.finish_compaction(None, out);
            let has_shape = self.journal.offer.apply(entry.shape, out);
            let evidence = self.journal.arrange(&entry, std::mem::take(&mut self.chain.fresh), out);
            if evidence == Evidence::Wire {
                self.replies.forget_blocks();
            } else {
                self.drop_unanswered_calls(out);
            }
            let api = out.intern(API);
            let number = out.request(Request {
                model: entry.model,
                api,
                carries_flag: Some(true),
                evidence: if has_shape { evidence } else { Evidence::Log },
                time: entry.time.unwrap_or(0),
                ..Request::default()
            });
            if self.journal.sent.len() == MAX_RECENT {
                self.journal.sent.pop_front();
            }
            self.journal.sent.push_back((entry.id, number));
            self.journal.is_unanswered = true;
        }
    }
}
