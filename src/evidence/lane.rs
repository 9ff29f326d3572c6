//! One thread's context in the joined session: what the wire held where a request was captured, else what the log says.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::align::{Alignment, Fit, Holder, Side};
use super::captured::{Captured, Setting};
use super::{Logged, squashed};
use crate::api::{BlockId, Exchange, List, Lists};
use crate::harness::Dialect;
use crate::session::{
    Axis, Builder, Draft, ItemId, Kind, Marks, Mirror, Part, Presence, Replay, Role, Session, Text, ThreadId, Why,
    Zone, fingerprint,
};

const ZONES: [Zone; 3] = [Zone::Instructions, Zone::Tools, Zone::Messages];
/// How many items are looked for in a request although the log does not expect them there.
const MOST_UNEXPECTED: usize = 128;
/// A line of identity or billing before the system prompt is shorter than this.
const SHORTEST_PROMPT: usize = 100;

/// What a lane works with.
pub struct Frame<'a, 'b> {
    pub log: &'a Session,
    pub mirror: &'a mut Mirror,
    pub out: &'a mut Builder<'b>,
    pub lists: &'a Lists,
    pub dialect: &'a Dialect,
}

/// An item of the joined session, and the log's item that it is a copy or a version of.
type Held = (ItemId, Option<ItemId>);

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
    /// The log's items that have entered or left its context since its last request.
    entered: Vec<ItemId>,
    left: Vec<ItemId>,
    is_reordered: bool,
    /// The log's items since its last request, and before them some that the wire lacked.
    recent: Vec<ItemId>,
    /// The last captured request's lists, and the items in each of their blocks.
    lists: [List; 3],
    slots: [Vec<Slot>; 3],
    basis: Basis,
    captured: Captured,
    /// By the log's item and the fingerprint of a text: the stand-in with that text.
    versions: HashMap<(ItemId, u64), ItemId>,
    has_logged_prompt: bool,
    /// Whether the last result with an error flag in the log had one on the wire.
    pub carries_flag: Option<bool>,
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
        self.has_logged_prompt |= item.kind == Kind::System && item.role == Role::Instructions && item.size > 0;
        if item.kind != Kind::Unknown && !(item.kind == Kind::Note && item.is(Marks::ROUTINE)) {
            self.recent.push(id);
        }
    }

    /// Moves on to the log's context of a request, which may be the one that is still to come.
    pub fn pull(&mut self, log: &Session, number: u32) {
        let Some(thread) = self.thread else { return };
        self.is_reordered |= self.replay.advance(log.timeline(), thread, number, &mut self.entered, &mut self.left);
        self.number = number;
    }

    fn is_expected(&self, log: &Session, id: ItemId) -> bool {
        log.presence(id, self.number) == Presence::In
    }

    /// Makes the log's latest changes to the context, so that what waits for the next request is pending.
    pub fn apply_changes(&mut self, frame: &mut Frame) {
        for &id in self.left.iter().filter(|&&id| !self.is_expected(frame.log, id)) {
            if let Some(copy) = frame.mirror.copy_of(id) {
                self.dismiss((copy, Some(id)), Why::Expired, frame);
            }
        }
        let entered = self.entered.iter().filter(|&&id| self.is_expected(frame.log, id));
        entered.filter_map(|&id| frame.mirror.copy_of(id)).for_each(|copy| frame.out.include(copy));
    }

    /// Makes the context what the log says, for a request that was not captured.
    pub fn follow_log(&mut self, frame: &mut Frame) {
        self.apply_changes(frame);
        if self.is_reordered || self.basis != Basis::Log {
            let copies: Vec<_> = self.logged_context(frame.log).filter_map(|id| frame.mirror.copy_of(id)).collect();
            arrange(&copies, frame.out);
        }
        (self.lists, self.slots, self.basis) = Default::default();
        self.recent.clear();
        self.end_request();
    }

    fn end_request(&mut self) {
        self.entered.clear();
        self.left.clear();
        self.is_reordered = false;
    }

    fn logged_context<'a>(&'a self, log: &'a Session) -> impl Iterator<Item = ItemId> + 'a {
        self.thread.into_iter().flat_map(|thread| self.replay.items(log.timeline(), thread))
    }

    /// Makes the context what a captured request held. While a conversation only grows, this looks at what is new.
    pub fn follow_wire(&mut self, exchange: &Exchange, is_unlogged: bool, frame: &mut Frame) {
        let is_steady = self.basis == Basis::Wire || (self.basis == Basis::WireAlone && is_unlogged);
        let is_whole = !is_steady || !self.left.is_empty();
        let (released, tail) = self.release(exchange, is_whole, frame.lists);
        let mut before: Vec<Held> = released.iter().flat_map(|slot| slot.items.iter().copied()).collect();
        let mut spare: HashMap<BlockId, VecDeque<Slot>> = HashMap::default();
        for slot in released.into_iter().filter(|_| is_steady || is_unlogged) {
            let stands = |&(_, logged): &Held| is_unlogged || logged.is_none_or(|id| self.is_expected(frame.log, id));
            if slot.items.iter().all(stands) {
                spare.entry(slot.block).or_default().push_back(slot);
            }
        }
        let reused: Vec<Option<Slot>> = tail.iter().map(|(_, block, _)| spare.get_mut(block)?.pop_front()).collect();
        let reused_items = || reused.iter().flatten().flat_map(|slot| &slot.items);
        let found: HashSet<ItemId> = reused_items().filter_map(|&(_, logged)| logged).collect();
        let taken: HashSet<ItemId> = reused_items().map(|&(id, _)| id).collect();
        let mut logged: Vec<ItemId> = before.iter().filter_map(|&(_, logged)| logged).collect();
        match is_whole {
            true => logged.splice(0..0, self.logged_context(frame.log)).for_each(drop),
            false => logged.extend(&self.entered),
        }
        let (candidates, expected) = self.candidates(&logged, found, is_unlogged, frame);
        for &(id, _) in before.iter().filter(|&&(id, logged)| logged.is_none() && !taken.contains(&id)) {
            frame.out.exclude(id, Why::Expired, None);
        }
        let fresh: Vec<_> =
            tail.iter().zip(&reused).filter(|(_, slot)| slot.is_none()).map(|(block, _)| *block).collect();
        let mut aligned = self.align(&fresh, (&candidates, expected), is_unlogged, taken, frame).into_iter();
        let mut now: Vec<Held> = Vec::new();
        for (&(list, block, _), slot) in tail.iter().zip(reused) {
            let slot = slot.unwrap_or_else(|| Slot { block, items: aligned.next().unwrap_or_default() });
            now.extend(&slot.items);
            self.slots[list].push(slot);
        }
        before.extend(
            logged
                .iter()
                .chain(&self.entered)
                .chain(&self.left)
                .filter_map(|&id| Some((frame.mirror.copy_of(id)?, Some(id)))),
        );
        self.replace(&before, &now, is_unlogged, frame);
        self.basis = if is_unlogged { Basis::WireAlone } else { Basis::Wire };
        if !is_unlogged {
            self.settle(&candidates, &now, frame);
        }
    }

    /// Takes off the slots that a request does not share with the last. Returns them, and the blocks in their place,
    /// each with its list and its place in the system prompt if it is part of that.
    fn release(&mut self, exchange: &Exchange, all: bool, lists: &Lists) -> (Vec<Slot>, Vec<Fresh>) {
        let (mut released, mut tail, mut prompts) = (Vec::new(), Vec::new(), 0);
        let is_setup = |block: BlockId| lists[block].kind == Kind::System;
        for (index, list) in exchange.lists().into_iter().enumerate() {
            let shared = lists.shared(std::mem::replace(&mut self.lists[index], list), list);
            let kept = if all { 0 } else { shared.min(self.slots[index].len()) };
            released.extend(self.slots[index].drain(kept..));
            let mut leads = self.slots[index].iter().all(|slot| is_setup(slot.block));
            let shared = self.slots[index].iter().map(|slot| slot.block).take_while(|_| leads).collect::<Vec<_>>();
            for (at, block) in shared.iter().copied().chain(lists.after(list, kept)).enumerate() {
                leads &= is_setup(block);
                let is_prompt = leads && lists[block].role != Role::Definition && lists[block].name.is_empty();
                tail.extend((at >= shared.len()).then_some((index, block, is_prompt.then_some(prompts))));
                prompts += usize::from(is_prompt && (prompts > 0 || lists[block].text.len() >= SHORTEST_PROMPT));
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
        let recent = &self.recent[self.recent.len().saturating_sub(MOST_UNEXPECTED)..];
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

    /// The items in each new block.
    fn align(
        &mut self,
        fresh: &[Fresh],
        (candidates, expected): (&[ItemId], usize),
        is_unlogged: bool,
        mut taken: HashSet<ItemId>,
        frame: &mut Frame,
    ) -> Vec<Vec<Held>> {
        let (log, lists) = (Logged { session: frame.log, store: &frame.out.session().store }, frame.lists);
        let blocks: Vec<Side> =
            fresh.iter().map(|&(_, block, prompt)| block_side(block, prompt.is_some(), lists, log)).collect();
        let items: Vec<Side> = candidates.iter().filter(|_| !fresh.is_empty()).map(|&id| item_side(id, log)).collect();
        let alignment = Alignment::new(&blocks, &items, expected.min(items.len()), frame.dialect);
        let (mut texts, mut placed) = (alignment.changed_texts(), HashMap::<usize, ItemId>::default());
        let mut flags = Vec::new();
        let mut slot = |(index, &(_, block, prompt)): (usize, &Fresh)| {
            let (side, mut held) = (&blocks[index], Vec::new());
            for (range, holder) in &alignment.stretches[index] {
                let entry = match *holder {
                    Holder::Item(item) => {
                        let id = *placed.entry(item).or_insert_with(|| {
                            let sent = texts.remove(&item).map(|text| (text, alignment.fits[item]));
                            self.version(candidates[item], &items[item], side, sent, frame)
                        });
                        flags.extend((alignment.owners[index] == Some(item)).then_some((id, block)));
                        (id, Some(candidates[item]))
                    }
                    Holder::Extra(insert) => {
                        let is_base_prompt =
                            !self.has_logged_prompt && prompt.is_some_and(|at| at < frame.dialect.own_prompts);
                        let (setting, text) = (Setting { is_unlogged, is_base_prompt }, &side.text[range.clone()]);
                        (self.captured.item((&lists[block], side), (text, insert), setting, &taken, frame.out), None)
                    }
                };
                taken.insert(entry.0);
                held.push(entry);
            }
            held
        };
        let slots = fresh.iter().enumerate().map(&mut slot).collect();
        self.compare_flags(&flags, frame);
        slots
    }

    /// The item that has the text which was sent for one of the log's: its copy, or else a stand-in.
    fn version(
        &mut self,
        id: ItemId,
        item: &Side,
        block: &Side,
        sent: Option<(String, Fit)>,
        frame: &mut Frame,
    ) -> ItemId {
        let (logged, copy) = (frame.log[id], frame.mirror.copy_of(id).unwrap_or(id));
        let is_first = frame.out.session().delivery(copy).is_none();
        let is_moved = logged.kind == Kind::Injection || logged.role == Role::Instructions;
        if is_first
            && is_moved
            && logged.role != block.role
            && matches!(block.role, Role::System | Role::User)
            && !frame.out.holds(copy)
        {
            frame.out.amend(copy, |draft| draft.role(block.role));
        }
        if sent.is_none() && !frame.mirror.is_overridden(copy) {
            return copy;
        }
        let (text, fit) = sent.unwrap_or_else(|| (item.text.clone(), Fit::Same));
        let key = fingerprint(squashed(&text));
        if key == fingerprint(squashed(&frame.out.session().read(copy, Part::Model))) {
            return copy;
        }
        let is_read = matches!(logged.kind, Kind::Prompt | Kind::Reply | Kind::ToolCall | Kind::ToolResult);
        let is_rewritten = fit == Fit::Changed
            && (is_read || (logged.screen.is_seen() && logged.kind != Kind::Thinking))
            && !logged.is(Marks::SYNTHETIC)
            && !(frame.dialect.is_reencoding)(&item.text, &text);
        if is_first {
            frame.mirror.override_model(copy, text.into(), frame.out);
            frame.out.mark(copy, if is_rewritten { Marks::REWRITTEN } else { Marks::empty() });
            return copy;
        }
        let stand_in = *self.versions.entry((id, key)).or_insert_with(|| {
            let kind = if logged.kind == Kind::System { Kind::System } else { Kind::Injection };
            let name = if logged.kind == Kind::ToolCall { frame.log.name(id).to_owned() } else { String::new() };
            let draft = Draft::new(kind, Text::join([name, text], " ")).role(logged.role).name(frame.log.name(id));
            let draft =
                draft.about(copy).mark(Marks::STAND_IN | Marks::CAPTURED).mark_if(!is_rewritten, Marks::ROUTINE);
            frame.out.add(draft.because("A later request has this text in place of what was first sent."))
        });
        frame.out.exclude(copy, if is_rewritten { Why::Edited } else { Why::Expired }, Some(stand_in));
        stand_in
    }

    /// The wire says whether results had their error flag. A request has one answer for all, so where it kept some
    /// flags and lost others, the results that lost theirs count as never flagged.
    fn compare_flags(&mut self, results: &[(ItemId, BlockId)], frame: &mut Frame) {
        let session = frame.out.session();
        let new =
            results.iter().filter(|&&(id, _)| session[id].kind == Kind::ToolResult && session.delivery(id).is_none());
        let (sent, unsent): (Vec<_>, Vec<_>) = new.partition(|&&(_, block)| frame.lists[block].error);
        let lost: Vec<ItemId> = unsent
            .iter()
            .map(|&(id, _): &(ItemId, BlockId)| id)
            .filter(|&id| session[id].is(Marks::ERROR_FLAG))
            .collect();
        if !sent.is_empty() || !lost.is_empty() {
            self.carries_flag = Some(!sent.is_empty());
        }
        for &id in lost.iter().filter(|_| !sent.is_empty()) {
            frame.out.amend(id, |draft| draft.unmark(Marks::ERROR_FLAG));
        }
        sent.iter().for_each(|&(id, _)| frame.out.mark(id, Marks::ERROR_FLAG));
    }

    /// Takes out of the context what the request lacks of `before`, and puts `now` at its end.
    fn replace(&self, before: &[Held], now: &[Held], is_unlogged: bool, frame: &mut Frame) {
        let (log, present) = (frame.log, now.iter().map(|&(id, _)| id).collect::<HashSet<_>>());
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
        now.iter().for_each(|&(id, _)| out.include(id));
        let is_in_order = ZONES.into_iter().all(|zone| {
            let mut seen = HashSet::default();
            let wanted: Vec<_> = now
                .iter()
                .map(|&(id, _)| id)
                .filter(|&id| out.session()[id].role.zone() == zone && seen.insert(id))
                .collect();
            out.current(zone).rev().filter(|id| present.contains(id)).take(wanted.len()).eq(wanted.into_iter().rev())
        });
        if !is_in_order || self.slots[0].iter().flat_map(|slot| &slot.items).any(|(id, _)| present.contains(id)) {
            let listed = self.slots.iter().flatten().flat_map(|slot| &slot.items).map(|&(id, _)| id);
            let all: Vec<ItemId> = listed.chain(ZONES.into_iter().flat_map(|zone| out.current(zone))).collect();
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

    /// After one of the log's own requests, no fate is in doubt, and what the wire lacked may still come later.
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
        self.recent = lacking.split_off(lacking.len().saturating_sub(MOST_UNEXPECTED / 8));
        self.end_request();
    }
}

/// A block that is new in a request: the index of its list, itself, and its place in the system prompt.
type Fresh = (usize, BlockId, Option<usize>);

/// Whether an item has no text of its own in a request, as a tool has that the model must search for.
fn is_carried_by_others(log: &Session, id: ItemId) -> bool {
    let item = &log[id];
    let is_blank = item.size == 0 && !matches!(item.kind, Kind::ToolCall | Kind::ToolResult);
    is_blank || (item.role == Role::Definition && item.is(Marks::SYNTHETIC))
}

fn arrange(items: &[ItemId], out: &mut Builder) {
    for zone in ZONES {
        let own: Vec<ItemId> = items.iter().copied().filter(|&id| out.session()[id].role.zone() == zone).collect();
        out.set(zone, &own, Why::Expired, None);
    }
}

fn block_side(id: BlockId, is_prompt: bool, lists: &Lists, log: Logged) -> Side {
    let block = &lists[id];
    let role = if is_prompt { Role::Instructions } else { block.role };
    Side {
        kind: block.kind,
        role,
        name: block.name.to_string(),
        call_id: block.call_id.to_string(),
        text: block.text.read(log.store),
    }
}

fn item_side(id: ItemId, log: Logged) -> Side {
    let (item, name) = (&log.session[id], log.session.name(id).to_owned());
    Side {
        kind: item.kind,
        role: item.role,
        name,
        call_id: log.read(id, Part::CallId),
        text: log.read(id, Part::Model),
    }
}
