//! One thread's context in the joined session: what the wire held where a request was captured, else what the log says.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::resolver::{Frame, Fresh, Held, Resolver};
use crate::api::{BlockId, Exchange, List, Lists};
use crate::session::{Axis, Builder, ItemId, Kind, Marks, Moves, Presence, Replay, Role, Session, ThreadId, Why, Zone};

/// How many items are looked for in a request although the log does not expect them there.
const MAX_UNEXPECTED: usize = 128;
/// A line of identity or billing before the system prompt is shorter than this.
const MIN_PROMPT: usize = 100;

struct Slot {
    block: BlockId,
    items: Vec<Held>,
}

#[derive(Default)]
pub struct Lane {
    /// The log's thread; `None` for a conversation that only the wire has.
    thread: Option<ThreadId>,
    /// The log's context, as of its request `number`.
    replay: Replay,
    number: u32,
    /// What has happened to the log's context since its last request.
    moves: Moves,
    /// The log's items since its last request, and before them some that the wire lacked.
    recent: Vec<ItemId>,
    /// The last captured request's lists, and the items in each of their blocks.
    lists: [List; 3],
    slots: [Vec<Slot>; 3],
    basis: Basis,
    pub resolver: Resolver,
}

/// What the last request's context was made from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Basis {
    #[default]
    Log,
    Wire,
    /// A captured request that the log does not have, whose items may yet turn up in the log.
    WireAlone,
}

impl Lane {
    pub fn new(thread: Option<ThreadId>) -> Self {
        Self { thread, ..Self::default() }
    }

    /// Takes note of an item of the log that has just been copied.
    pub fn note(&mut self, log: &Session, id: ItemId) {
        let item = &log[id];
        self.resolver.has_logged_prompt |=
            item.kind == Kind::System && item.role == Role::Instructions && item.size > 0;
        if item.kind != Kind::Unknown && !(item.kind == Kind::Note && item.is(Marks::ROUTINE)) {
            self.recent.push(id);
        }
    }

    /// Moves on to the log's context of a request, which may be the one that is still to come.
    pub fn pull(&mut self, log: &Session, number: u32) {
        let Some(thread) = self.thread else { return };
        self.replay.advance(log.timeline(), thread, number, &mut self.moves);
        self.number = number;
    }

    fn is_expected(&self, log: &Session, id: ItemId) -> bool {
        log.presence(id, self.number) == Presence::In
    }

    /// Makes the log's latest changes to the context, so that what waits for the next request is pending.
    pub fn apply_changes(&mut self, frame: &mut Frame) {
        self.pass_through(frame);
        for &id in self.moves.left.iter().filter(|&&id| !self.is_expected(frame.log, id)) {
            if let Some(copy) = frame.mirror.copy_of(id) {
                self.dismiss((copy, Some(id)), Why::Expired, frame);
            }
        }
        let entered = self.moves.entered.iter().filter(|&&id| self.is_expected(frame.log, id));
        entered.filter_map(|&id| frame.mirror.copy_of(id)).for_each(|copy| frame.out.include(copy));
    }

    /// An item that a rewind or a compaction took before any request held it must show that as its reason.
    fn pass_through(&mut self, frame: &mut Frame) {
        for id in std::mem::take(&mut self.moves.passed) {
            if let Some(copy) = frame.mirror.copy_of(id).filter(|_| !self.is_expected(frame.log, id)) {
                frame.out.include(copy);
                self.dismiss((copy, Some(id)), Why::Expired, frame);
            }
        }
    }

    /// Makes the context what the log says, for a request that was not captured.
    pub fn follow_log(&mut self, frame: &mut Frame) {
        self.apply_changes(frame);
        if self.moves.is_reordered || self.basis != Basis::Log {
            let copies: Vec<_> = self.logged_context(frame.log).filter_map(|id| frame.mirror.copy_of(id)).collect();
            arrange(&copies, frame.out);
        }
        (self.lists, self.slots, self.basis) = Default::default();
        self.recent.clear();
        self.moves = Moves::default();
    }

    fn logged_context<'a>(&'a self, log: &'a Session) -> impl Iterator<Item = ItemId> + 'a {
        self.thread.into_iter().flat_map(|thread| self.replay.items(log.timeline(), thread))
    }

    /// Makes the context what a captured request held. While a conversation only grows, this looks at what is new.
    pub fn follow_wire(&mut self, exchange: &Exchange, is_unlogged: bool, frame: &mut Frame) {
        self.pass_through(frame);
        let is_steady = self.basis == Basis::Wire || (self.basis == Basis::WireAlone && is_unlogged);
        let is_whole = !is_steady || !self.moves.left.is_empty();
        let (released, tail) = self.release(exchange, is_whole, frame.lists);
        let mut before: Vec<Held> = released.iter().flat_map(|slot| slot.items.iter().copied()).collect();
        let reused =
            self.reuse(if is_steady || is_unlogged { released } else { Vec::new() }, &tail, is_unlogged, frame.log);

        let reused_items = || reused.iter().flatten().flat_map(|slot| &slot.items);
        let found: HashSet<ItemId> = reused_items().filter_map(|&(_, logged)| logged).collect();
        let taken: HashSet<ItemId> = reused_items().map(|&(id, _)| id).collect();
        let mut logged: Vec<ItemId> = before.iter().filter_map(|&(_, logged)| logged).collect();
        match is_whole {
            true => logged.splice(0..0, self.logged_context(frame.log)).for_each(drop),
            false => logged.extend(&self.moves.entered),
        }
        let (candidates, expected) = self.candidates(&logged, found, is_unlogged, frame);
        for &(id, _) in before.iter().filter(|&&(id, logged)| logged.is_none() && !taken.contains(&id)) {
            frame.out.exclude(id, Why::Expired, None);
        }

        let fresh: Vec<_> =
            tail.iter().zip(&reused).filter(|(_, slot)| slot.is_none()).map(|(block, _)| *block).collect();
        let aligned = self.resolver.resolve(&fresh, (&candidates, expected), is_unlogged, taken, frame);
        let now = self.fill(&tail, reused, aligned);

        let moved = logged.iter().chain(&self.moves.entered).chain(&self.moves.left);
        before.extend(moved.filter_map(|&id| Some((frame.mirror.copy_of(id)?, Some(id)))));
        self.replace(&before, &now, is_unlogged, frame);
        self.basis = if is_unlogged { Basis::WireAlone } else { Basis::Wire };
        if !is_unlogged {
            self.settle(&candidates, &now, frame);
        }
    }

    /// Gives each new block its old slot, or else the next of `aligned`. Returns the items of them all.
    fn fill(&mut self, tail: &[Fresh], reused: Vec<Option<Slot>>, aligned: Vec<Vec<Held>>) -> Vec<Held> {
        let mut now = Vec::new();
        let mut aligned = aligned.into_iter();
        for (&(list, block, _), slot) in tail.iter().zip(reused) {
            let slot = slot.unwrap_or_else(|| Slot { block, items: aligned.next().unwrap_or_default() });
            now.extend(&slot.items);
            self.slots[list].push(slot);
        }
        now
    }

    /// For each new block, the slot that it had before, if the log still has the same items there.
    fn reuse(&self, released: Vec<Slot>, tail: &[Fresh], is_unlogged: bool, log: &Session) -> Vec<Option<Slot>> {
        let stands = |&(_, logged): &Held| is_unlogged || logged.is_none_or(|id| self.is_expected(log, id));
        let mut spare: HashMap<BlockId, VecDeque<Slot>> = HashMap::default();
        for slot in released.into_iter().filter(|slot| slot.items.iter().all(stands)) {
            spare.entry(slot.block).or_default().push_back(slot);
        }
        // An item can span the blocks of a system prompt, so those are matched together.
        let is_new_prompt = tail.iter().any(|(_, block, prompt)| prompt.is_some() && !spare.contains_key(block));
        let slot = |(_, block, prompt): &Fresh| {
            spare.get_mut(block).filter(|_| prompt.is_none() || !is_new_prompt)?.pop_front()
        };
        tail.iter().map(slot).collect()
    }

    /// Takes off the slots that a request does not share with the last. Returns them, and the blocks in their place,
    /// each with its list and its place in the system prompt if it is part of that.
    fn release(&mut self, exchange: &Exchange, all: bool, lists: &Lists) -> (Vec<Slot>, Vec<Fresh>) {
        let mut released = Vec::new();
        let mut tail = Vec::new();
        let mut prompts = 0;
        let is_setup = |block: BlockId| lists[block].kind == Kind::System;
        for (index, list) in exchange.lists().into_iter().enumerate() {
            let old = std::mem::replace(&mut self.lists[index], list);
            let is_anew = all || (index == 0 && old != list);
            let kept = if is_anew { 0 } else { lists.shared(old, list).min(self.slots[index].len()) };
            released.extend(self.slots[index].drain(kept..));
            let mut leads = self.slots[index].iter().all(|slot| is_setup(slot.block));
            let shared = self.slots[index].iter().map(|slot| slot.block).take_while(|_| leads).collect::<Vec<_>>();
            for (at, block) in shared.iter().copied().chain(lists.after(list, kept)).enumerate() {
                leads &= is_setup(block);
                let is_prompt = leads && lists[block].role != Role::Definition && lists[block].name.is_empty();
                tail.extend((at >= shared.len()).then_some((index, block, is_prompt.then_some(prompts))));
                prompts += usize::from(is_prompt && (prompts > 0 || lists[block].text.len() >= MIN_PROMPT));
            }
        }
        (released, tail)
    }

    /// The log's items that may be in the new blocks: first those that it expects there, and how many those are.
    fn candidates(
        &self,
        logged: &[ItemId],
        mut seen: HashSet<ItemId>,
        is_unlogged: bool,
        frame: &Frame,
    ) -> (Vec<ItemId>, usize) {
        let log = frame.log;
        let is_free = |id: &&ItemId| frame.mirror.copy_of(**id).is_some_and(|copy| !frame.out.holds(copy));
        let recent = &self.recent[self.recent.len().saturating_sub(MAX_UNEXPECTED)..];
        let all = logged.iter().chain(recent.iter().filter(is_free)).copied().filter(|&id| seen.insert(id));
        let is_expected = |&id: &ItemId| match is_unlogged {
            true => log[id].axis == Axis::Message && log[id].kind != Kind::Prompt,
            false => self.is_expected(log, id),
        };
        let (mut expected, others): (Vec<_>, Vec<_>) =
            all.filter(|&id| frame.mirror.copy_of(id).is_some()).partition(is_expected);
        let count = expected.len();
        expected.extend(others);
        (expected, count)
    }

    /// Takes out of the context what the request lacks of `before`, and puts `now` at its end.
    fn replace(&self, before: &[Held], now: &[Held], is_unlogged: bool, frame: &mut Frame) {
        let log = frame.log;
        let present = now.iter().map(|&(id, _)| id).collect::<HashSet<_>>();
        let versioned: HashSet<ItemId> = now.iter().filter_map(|&(_, logged)| logged).collect();
        let rides = |id: ItemId| is_carried_by_others(log, id) && self.is_expected(log, id);
        let mut riders = Vec::new();
        for &(id, logged) in before.iter().filter(|(id, _)| !present.contains(id)) {
            let is_routine = matches!(frame.out.session()[id].kind, Kind::System | Kind::Thinking);
            match logged {
                Some(logged) if versioned.contains(&logged) => frame.out.exclude(id, Why::Expired, None),
                Some(logged) if rides(logged) => riders.push(id),
                _ => self.dismiss(
                    (id, logged),
                    if is_unlogged || is_routine { Why::Expired } else { Why::Removed },
                    frame,
                ),
            }
        }
        let out = &mut *frame.out;
        // Put last at first, an item that belongs further up would make all those after it move.
        let mut from_first_new = now.iter().skip_while(|&&(id, _)| out.holds(id));
        let only_grows = from_first_new.all(|&(id, _)| !out.holds(id));
        if only_grows {
            now.iter().for_each(|&(id, _)| out.include(id));
        }
        let is_in_order = only_grows && ends_in_order(now, &present, out);
        if !is_in_order || self.slots[0].iter().flat_map(|slot| &slot.items).any(|(id, _)| present.contains(id)) {
            let listed = self.slots.iter().flatten().flat_map(|slot| &slot.items).map(|&(id, _)| id);
            let all: Vec<ItemId> = listed.chain(Zone::ALL.into_iter().flat_map(|zone| out.current(zone))).collect();
            let mut seen = HashSet::default();
            arrange(&all.into_iter().filter(|&id| seen.insert(id)).collect::<Vec<_>>(), out);
        }
        riders.into_iter().for_each(|id| out.include(id));
    }

    /// Takes an item out for the reason that the log gives, or else for this one.
    fn dismiss(&self, (id, logged): Held, otherwise: Why, frame: &mut Frame) {
        match logged.map(|logged| frame.log.presence(logged, self.number)) {
            Some(Presence::Left(exit)) => {
                frame.out.exclude(id, exit.why, exit.by.and_then(|by| frame.mirror.copy_of(by)))
            }
            Some(Presence::In) => frame.out.exclude(id, otherwise, None),
            _ => frame.out.exclude(id, Why::Expired, None),
        }
    }

    /// After one of the log's own requests, no delivery is in doubt, and what the wire lacked may still come later.
    fn settle(&mut self, candidates: &[ItemId], now: &[Held], frame: &mut Frame) {
        for copy in candidates.iter().filter_map(|&id| frame.mirror.copy_of(id)) {
            if frame.out.session()[copy].is(Marks::UNSURE) {
                frame.out.amend(copy, |draft| draft.unmark(Marks::UNSURE));
            }
        }
        let sent: HashSet<ItemId> = now.iter().filter_map(|&(_, logged)| logged).collect();
        let lacking = candidates.iter().copied().filter(|id| !sent.contains(id) && self.is_expected(frame.log, *id));
        let mut lacking: Vec<ItemId> = lacking.collect();
        lacking.sort_unstable();
        self.recent = lacking.split_off(lacking.len().saturating_sub(MAX_UNEXPECTED / 8));
        self.moves = Moves::default();
    }
}

/// Whether an item has no text of its own in a request, as a tool has that the model must search for.
fn is_carried_by_others(log: &Session, id: ItemId) -> bool {
    let item = &log[id];
    let is_blank = item.size == 0 && !matches!(item.kind, Kind::ToolCall | Kind::ToolResult);
    is_blank || (item.role == Role::Definition && item.is(Marks::SYNTHETIC | Marks::DEFERRED))
}

/// Whether each zone of the context has the items of `now`, which are those in `present`, in that order.
fn ends_in_order(now: &[Held], present: &HashSet<ItemId>, out: &Builder) -> bool {
    Zone::ALL.into_iter().all(|zone| {
        let mut seen = HashSet::default();
        let wanted: Vec<_> = now
            .iter()
            .map(|&(id, _)| id)
            .filter(|&id| out.session()[id].role.zone() == zone && seen.insert(id))
            .collect();
        out.current(zone).rev().filter(|id| present.contains(id)).take(wanted.len()).eq(wanted.into_iter().rev())
    })
}

fn arrange(items: &[ItemId], out: &mut Builder) {
    for zone in Zone::ALL {
        let own: Vec<ItemId> = items.iter().copied().filter(|&id| out.session()[id].role.zone() == zone).collect();
        out.set(zone, &own, Why::Expired, None);
    }
}
