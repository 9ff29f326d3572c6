//! The journal's ordered map of messages, and the context that follows from it.
//!
//! Gemini CLI rewrites, joins and copies messages freely. An item outlives that: a message only lists the items that
//! its parts stand for, and an item stays in the context for as long as some message lists it.

use foldhash::{HashMap, HashSet};

use crate::session::{Builder, Delivery, ItemId, Why, Zone, fingerprint};
use crate::text::json::Json;

/// The fingerprint of a message's id.
pub type Key = u64;

pub fn key(id: Json) -> Key {
    fingerprint(id.escaped())
}

/// The key of the message that holds a reply's results until, if ever, the log writes that message itself.
pub fn results_of(reply: Key) -> Key {
    !reply
}

/// An item of a message. One part of the message may give several, and several parts may give one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Held {
    /// The fingerprint of the part's text; 0 for calls and results, which are known by their ids.
    pub digest: u64,
    pub item: ItemId,
}

impl Held {
    pub fn by_id(item: ItemId) -> Self {
        Self { digest: 0, item }
    }
}

/// The items of texts that are already known, by fingerprint.
#[derive(Default)]
pub struct Pool(HashMap<u64, Vec<Vec<Held>>>);

impl Pool {
    fn of<'a>(messages: impl IntoIterator<Item = &'a [Held]>) -> Self {
        let mut pool = Self::default();
        let parts = messages.into_iter().flat_map(|held| held.chunk_by(|a, b| a.digest == b.digest));
        for part in parts.filter(|part| part[0].digest != 0) {
            pool.0.entry(part[0].digest).or_default().push(part.to_vec());
        }
        pool
    }

    /// Of equal texts, the latest goes first, since a compression keeps the end of the history.
    pub fn take(&mut self, digest: u64) -> Option<Vec<Held>> {
        self.0.get_mut(&digest)?.pop()
    }
}

#[derive(Default)]
struct Message {
    key: Key,
    held: Box<[Held]>,
}

#[derive(Default)]
pub struct History {
    /// A removed message leaves an empty place.
    messages: Vec<Message>,
    places: HashMap<Key, u32>,
    /// Since the last commit: items that a message has let go of, and the first place that gained any.
    leaving: Vec<(ItemId, Why)>,
    changed: Option<usize>,
    reordered: bool,
}

impl History {
    pub fn get(&self, key: Key) -> Option<&[Held]> {
        self.places.get(&key).map(|&place| &*self.messages[place as usize].held)
    }

    pub fn last(&self) -> &[Held] {
        self.messages.last().map_or(&[], |message| &message.held)
    }

    pub fn pool(&self) -> Pool {
        Pool::of(self.messages.iter().map(|message| &*message.held))
    }

    pub fn pool_of(&self, keys: impl Iterator<Item = Key>) -> Pool {
        Pool::of(keys.filter_map(|key| self.get(key)))
    }

    /// Replaces a known message in place, and puts a new one last. `why` is asked about what it no longer lists.
    pub fn put(&mut self, key: Key, held: Vec<Held>, why: impl Fn(ItemId) -> Why) {
        let place = *self.places.entry(key).or_insert_with(|| {
            self.messages.push(Message { key, ..Message::default() });
            self.messages.len() as u32 - 1
        }) as usize;
        let message = &mut self.messages[place];
        if *message.held != *held {
            let kept = message.held.iter().zip(&held).take_while(|(old, new)| old == new).count();
            self.leaving.extend(message.held[kept..].iter().map(|old| (old.item, why(old.item))));
            message.held = held.into();
            self.changed = Some(self.changed.map_or(place, |first| first.min(place)));
        }
    }

    pub fn rename(&mut self, old: Key, new: Key) {
        if let Some(place) = self.places.remove(&old) {
            self.messages[place as usize].key = new;
            self.places.insert(new, place);
        }
    }

    fn take(&mut self, key: Key) -> Option<Message> {
        self.places.remove(&key).map(|place| std::mem::take(&mut self.messages[place as usize]))
    }

    fn drop_message(&mut self, message: &Message, why: Why) {
        self.places.remove(&message.key);
        self.leaving.extend(message.held.iter().map(|held| (held.item, why)));
    }

    pub fn remove(&mut self, key: Key, why: Why) {
        for message in [self.take(key), self.take(results_of(key))].iter().flatten() {
            self.drop_message(message, why);
        }
    }

    /// Drops a message and all after it. An unknown one drops everything.
    pub fn rewind(&mut self, to: Key, why: Why) {
        let place = self.places.get(&to).map_or(0, |&place| place as usize);
        self.messages.split_off(place).iter().for_each(|message| self.drop_message(message, why));
    }

    pub fn move_last(&mut self, key: Key) {
        for message in [self.take(key), self.take(results_of(key))].into_iter().flatten() {
            self.places.insert(message.key, self.messages.len() as u32);
            self.messages.push(message);
            self.reorder();
        }
    }

    /// Leaves just these messages, in this order.
    pub fn keep_only(&mut self, keys: impl Iterator<Item = Key>, why: Why) {
        let count = self.messages.len();
        keys.for_each(|key| self.move_last(key));
        let kept = self.messages.split_off(count);
        std::mem::replace(&mut self.messages, kept).iter().for_each(|message| self.drop_message(message, why));
        self.reorder();
    }

    /// Has the next commit go through the whole history.
    pub fn reorder(&mut self) {
        self.reordered = true;
    }

    /// Brings the context up to date with the edits so far. `by` is the item that records them.
    pub fn commit(&mut self, by: Option<ItemId>, out: &mut Builder) {
        let reordered = std::mem::take(&mut self.reordered);
        let changed = self.changed.take().unwrap_or(self.messages.len());
        let (wanted, listed) = self.items_from(if reordered { 0 } else { changed });
        for (item, why) in self.leaving.drain(..).filter(|(item, _)| !listed.contains(item)) {
            out.exclude(item, why, by);
        }
        let was_sent = |&item: &ItemId| matches!(out.session().delivery(item), Delivery::Sent(_));
        let (old, new) = wanted.split_at(wanted.iter().rposition(was_sent).map_or(0, |last| last + 1));
        if reordered || !old.iter().all(|&item| out.holds(item)) {
            self.close_gaps();
            out.set(Zone::Messages, &self.items_from(0).0, Why::Expired, by);
        } else {
            out.end_with(new);
        }
    }

    /// The items of the messages from a place on, each once: in order, and as a set.
    fn items_from(&self, place: usize) -> (Vec<ItemId>, HashSet<ItemId>) {
        let mut listed = HashSet::default();
        let held = self.messages.iter().skip(place).flat_map(|message| &message.held);
        (held.map(|held| held.item).filter(|&item| listed.insert(item)).collect(), listed)
    }

    fn close_gaps(&mut self) {
        self.messages.retain(|message| message.key != 0);
        self.places = self.messages.iter().map(|message| message.key).zip(0..).collect();
    }
}
