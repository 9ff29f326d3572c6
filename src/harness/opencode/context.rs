//! A session's messages as OpenCode holds them, and the context that it would send from them.
//!
//! Usually only the last reply and what follows it can change. A compaction, a pruning or an undo makes the context anew.

use foldhash::HashMap;

use super::header::Id;
use crate::session::{Axis, Builder, Draft, ItemId, Kind, Marks, Part, Role, Why, Zone};
use crate::text::time::Millis;

const CLEARED: &str = "[Old tool result content cleared]";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    /// The answer to this request.
    Model(u32),
    /// The answer to a compaction's side request.
    Summariser,
    /// A call that the user made, written down as if the model had.
    Command,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Open,
    Finished,
    Aborted,
    Failed,
    Deleted,
}

pub struct Message {
    pub author: Author,
    pub ending: Ending,
    pub created: Millis,
    /// For a reply, the index of its user message.
    pub parent: Option<usize>,
    /// For the user message of a compaction, the first older message that is kept.
    pub keeps_from: Option<Id>,
    /// The item for its error, or for the diffs of a user message.
    pub note: Option<ItemId>,
    /// Whether any part is more than thinking and bookkeeping.
    pub has_substance: bool,
    pub slots: Vec<Slot>,
}

/// The items of one part.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// Tells a new version of the part from a repeat.
    pub digest: u32,
    pub item: Option<ItemId>,
    /// For a call: its result, or what stands in for that.
    pub result: Option<ItemId>,
    /// Text that was appended to the result.
    pub appended: Option<ItemId>,
}

/// The index of a message, and that of a slot in it.
pub type Position = (u32, u32);

#[derive(Default)]
pub struct Context {
    pub messages: Vec<Message>,
    by_id: HashMap<Id, usize>,
    /// The first message that no request has held yet.
    fresh: usize,
    /// Why the context must be made anew, if it must.
    stale: Option<Why>,
    /// Outputs that are cleared from some time on.
    prunings: Vec<(Millis, Position)>,
    /// The first message that an undo has taken back, while the next prompt has yet to delete it.
    undone: Option<usize>,
}

impl Message {
    /// A failed reply is never sent back, nor is one that was aborted before it said anything.
    pub fn is_sent(&self) -> bool {
        match self.ending {
            Ending::Open | Ending::Finished => true,
            Ending::Aborted => self.has_substance,
            Ending::Failed | Ending::Deleted => false,
        }
    }

    /// Its results follow it, in the order of its calls.
    pub fn items(&self) -> impl Iterator<Item = ItemId> {
        let results = self.slots.iter().flat_map(|slot| [slot.result, slot.appended]);
        self.slots.iter().map(|slot| slot.item).chain(results).flatten()
    }

    fn is_compaction(&self) -> bool {
        self.author == Author::Summariser && self.ending == Ending::Finished
    }
}

impl Context {
    pub fn add(&mut self, id: Id, message: Message) -> usize {
        self.by_id.insert(id, self.messages.len());
        self.messages.push(message);
        self.messages.len() - 1
    }

    pub fn find(&self, id: Id) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    pub fn slot(&mut self, (message, slot): Position) -> &mut Slot {
        &mut self.messages[message as usize].slots[slot as usize]
    }

    /// Notes that a message has changed in what it sends.
    pub fn changed(&mut self, index: usize) {
        if index < self.fresh {
            self.stale.get_or_insert(Why::Expired);
        }
    }

    pub fn prune(&mut self, position: Position, from: Millis) {
        self.prunings.push((from, position));
    }

    pub fn delete(&mut self, index: usize, out: &mut Builder) {
        self.messages[index].ending = Ending::Deleted;
        self.messages[index].items().for_each(|id| out.exclude(id, Why::Branch, None));
        self.stale.get_or_insert(Why::Branch);
    }

    pub fn delete_part(&mut self, position: Position, out: &mut Builder) {
        let slot = std::mem::take(self.slot(position));
        [slot.item, slot.result, slot.appended].into_iter().flatten().for_each(|id| out.exclude(id, Why::Branch, None));
    }

    /// Makes the context right for a request at this time.
    pub fn prepare(&mut self, time: Millis, out: &mut Builder) {
        self.publish(time, None, out);
        self.fresh = self.messages.len();
    }

    /// Makes the context what the next request would hold.
    pub fn settle(&mut self, undone: Option<usize>, out: &mut Builder) {
        self.publish(Millis::MAX, undone, out);
    }

    fn publish(&mut self, time: Millis, undone: Option<usize>, out: &mut Builder) {
        for (_, position) in self.prunings.extract_if(.., |&mut (from, _)| from < time).collect::<Vec<_>>() {
            self.clear(position, out);
        }
        // Until a request has followed a compaction, the fresh messages are not simply the end of the context.
        if self.messages[self.fresh..].iter().any(Message::is_compaction) {
            self.stale = Some(Why::Compacted);
        }
        let stale = self.stale.take();
        match (std::mem::replace(&mut self.undone, undone), undone, stale) {
            (None, None, None) => self.arrange_fresh(out),
            (_, None, _) => self.rebuild(self.messages.len(), stale.unwrap_or(Why::Branch), out),
            (_, Some(end), _) => self.rebuild(end, Why::Branch, out),
        }
    }

    fn clear(&mut self, position: Position, out: &mut Builder) {
        let Slot { result: Some(result), appended, .. } = *self.slot(position) else { return };
        if out.session()[result].is(Marks::STAND_IN) {
            return;
        }
        let draft = Draft::new(Kind::Injection, "")
            .name("pruned")
            .role(Role::Tool)
            .with(Part::Model, CLEARED)
            .with(Part::Raw, out.session().text(result, Part::Raw))
            .with(Part::CallId, out.session().text(result, Part::CallId))
            .about(result)
            .mark(Marks::STAND_IN | Marks::SYNTHETIC | Marks::ROUTINE)
            .because("Pruning sends this in place of an old output, which stays on screen as it was.");
        let stand_in = out.add(draft);
        [Some(result), appended].into_iter().flatten().for_each(|id| out.exclude(id, Why::Removed, Some(stand_in)));
        let slot = self.slot(position);
        slot.result = Some(stand_in);
        slot.appended = None;
        self.stale.get_or_insert(Why::Expired);
    }

    /// Parts arrive in any order, so what no request has held yet is put in order again when need be.
    fn arrange_fresh(&self, out: &mut Builder) {
        let fresh = &self.messages[self.fresh..];
        let wanted = sent_items(fresh.iter(), out);
        let held: Vec<ItemId> = fresh.iter().flat_map(Message::items).filter(|&id| out.holds(id)).collect();
        let is_in_order = out.current(Zone::Messages).rev().take(held.len()).eq(held.iter().copied().rev());
        if !is_in_order || !wanted.starts_with(&held) {
            held.into_iter().for_each(|id| out.exclude(id, Why::Expired, None));
        }
        wanted.into_iter().for_each(|id| out.include(id));
    }

    /// After a compaction come its question, its summary, the older messages that it keeps, and then the newer ones.
    fn rebuild(&self, end: usize, why: Why, out: &mut Builder) {
        let messages = &self.messages[..end];
        let Some(summary) = messages.iter().rposition(Message::is_compaction) else {
            return out.set(Zone::Messages, &sent_items(messages.iter(), out), why, None);
        };
        let question = messages[summary].parent.unwrap_or(summary);
        let kept = messages[question].keeps_from.and_then(|id| self.find(id)).unwrap_or(question).min(question);
        let order = (question..=summary).chain(kept..question).chain(summary + 1..end);
        let items = sent_items(order.map(|index| &messages[index]), out);
        let by = messages[summary].items().find(|&id| out.session()[id].kind == Kind::Summary);
        out.set(Zone::Messages, &items, why, by.filter(|_| why == Why::Compacted));
    }
}

fn sent_items<'a>(messages: impl Iterator<Item = &'a Message>, out: &Builder) -> Vec<ItemId> {
    let items = messages.filter(|message| message.is_sent()).flat_map(Message::items);
    items.filter(|&id| out.session()[id].axis == Axis::Message).collect()
}
