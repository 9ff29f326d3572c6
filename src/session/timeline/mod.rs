//! Which requests held which items.
//!
//! A context is not stored for each request. Each thread has one current context that readers edit, and each stretch
//! of requests that an item spends in it is recorded once, as a stay. That keeps memory linear, and answers both "what
//! did request N hold" and "which requests held this".

mod replay;

use std::ops::Range;

use foldhash::HashMap;

pub use replay::{Moves, Replay};

use super::{Delivery, ItemId, ThreadId};

const NONE: u32 = u32::MAX;

/// The parts of a request, in their order. Each is edited by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    Instructions,
    Tools,
    Messages,
}

impl Zone {
    pub const ALL: [Self; 3] = [Self::Instructions, Self::Tools, Self::Messages];
}

/// Why an item left the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Why {
    Compacted,
    /// Other text took its place.
    Edited,
    /// The harness or an extension took it out.
    Removed,
    /// The user went back or moved to another branch.
    #[strum(serialize = "other branch")]
    Branch,
    /// It was never meant to last: an older prompt section, a one-request reminder, another model's thinking.
    Expired,
}

/// One departure from the context, shared by all the items that left together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub why: Why,
    /// The summary, edit or stand-in that caused it.
    pub by: Option<ItemId>,
    /// The first request without them.
    pub request: u32,
}

/// Where an item stands in one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    In,
    Left(Exit),
    /// It enters the context only later.
    NotYet,
    /// It never enters the context.
    Outside,
}

#[derive(Clone, Copy)]
struct Stay {
    item: ItemId,
    /// The first request that could hold it.
    from: u32,
    /// An index into the exits, or `NONE` while the item is in the context.
    exit: u32,
}

#[derive(Clone, Default)]
struct Lane {
    stays: Vec<Stay>,
    exits: Vec<Exit>,
    /// Ascending: the few stays that were put before older ones, each with its [`key`](Self::key).
    keys: Vec<(u32, u32)>,
    /// For a stay that is not its item's first, the one before it.
    earlier: HashMap<u32, u32>,
    /// The current context by zone, as stays. Closed ones are swept out when the zone is next set.
    open: [Vec<u32>; 3],
    requests: u32,
    /// The lowest item that entered or left since the last request.
    first_moved: Option<ItemId>,
}

#[derive(Clone, Default)]
pub struct Timeline {
    lanes: Vec<Lane>,
    /// By item: its latest stay in its thread's lane, or `NONE`.
    latest: Vec<u32>,
    /// The lowest item whose presence has changed.
    changed: Option<ItemId>,
}

fn lower(lowest: &mut Option<ItemId>, id: ItemId) {
    *lowest = Some(lowest.map_or(id, |other| other.min(id)));
}

impl Lane {
    /// Stays stand in the order of this, and then of their own index.
    fn key(&self, stay: u32) -> u32 {
        self.keys.binary_search_by_key(&stay, |&(stay, _)| stay).map_or(stay + 1, |at| self.keys[at].1)
    }

    fn exit(&self, stay: &Stay) -> Option<Exit> {
        self.exits.get(stay.exit as usize).copied()
    }

    fn holds(&self, stay: &Stay, request: u32) -> bool {
        stay.from <= request && self.exit(stay).is_none_or(|exit| request < exit.request)
    }

    fn is_open(&self, stay: u32) -> bool {
        self.stays.get(stay as usize).is_some_and(|stay| stay.exit == NONE)
    }
}

impl Timeline {
    /// An item's stays, latest first.
    fn stays(&self, thread: ThreadId, id: ItemId) -> impl Iterator<Item = (&Lane, &Stay)> {
        let lane = self.lanes.get(thread.index());
        let mut next = self.latest.get(id.index()).copied();
        std::iter::from_fn(move || {
            let lane = lane?;
            let index = next?;
            next = lane.earlier.get(&index).copied();
            Some((lane, lane.stays.get(index as usize)?))
        })
    }

    /// The requests that held an item, as ranges, latest first.
    pub fn requests(&self, thread: ThreadId, id: ItemId) -> impl Iterator<Item = Range<u32>> {
        let range =
            |(lane, stay): (&Lane, &Stay)| stay.from..lane.exit(stay).map_or(lane.requests + 1, |exit| exit.request);
        self.stays(thread, id).map(range).filter(|range| !range.is_empty())
    }

    /// Each time that an item left the context, latest first.
    pub fn exits(&self, thread: ThreadId, id: ItemId) -> impl Iterator<Item = Exit> {
        self.stays(thread, id).filter_map(|(lane, stay)| lane.exit(stay))
    }

    /// Every departure from a thread's context, in order of time.
    pub fn departures(&self, thread: ThreadId) -> &[Exit] {
        self.lanes.get(thread.index()).map_or(&[], |lane| &lane.exits)
    }

    pub fn delivery(&self, thread: ThreadId, id: ItemId) -> Delivery {
        match self.requests(thread, id).last() {
            Some(first) => Delivery::Sent(first.start),
            None if self.open_stay(thread, id).is_some() => Delivery::Pending,
            None => Delivery::Never,
        }
    }

    pub fn presence(&self, thread: ThreadId, id: ItemId, request: u32) -> Presence {
        let mut presence = Presence::Outside;
        for (lane, stay) in self.stays(thread, id) {
            if stay.from <= request {
                return lane.exit(stay).filter(|exit| exit.request <= request).map_or(Presence::In, Presence::Left);
            }
            presence = Presence::NotYet;
        }
        presence
    }

    /// The items of a request. Those of one zone are in order.
    pub fn context(&self, thread: ThreadId, request: u32) -> Vec<ItemId> {
        let Some(lane) = self.lanes.get(thread.index()) else { return Vec::new() };
        let begun = &lane.stays[..lane.stays.partition_point(|stay| stay.from <= request)];
        let held = (0..).zip(begun).filter(|(_, stay)| lane.holds(stay, request));
        let mut held: Vec<_> = held.map(|(index, stay)| (lane.key(index), stay.item)).collect();
        held.sort_by_key(|&(key, _)| key);
        held.into_iter().map(|(_, item)| item).collect()
    }

    /// What the next request would hold in one zone, in order.
    pub fn current(&self, thread: ThreadId, zone: Zone) -> impl DoubleEndedIterator<Item = ItemId> {
        self.lanes.get(thread.index()).into_iter().flat_map(move |lane| {
            let open = lane.open[zone as usize].iter().filter(|&&stay| lane.is_open(stay));
            open.map(|&stay| lane.stays[stay as usize].item)
        })
    }

    /// Whether the next request would hold the item.
    pub fn holds(&self, thread: ThreadId, id: ItemId) -> bool {
        self.open_stay(thread, id).is_some()
    }

    fn open_stay(&self, thread: ThreadId, id: ItemId) -> Option<u32> {
        let lane = self.lanes.get(thread.index())?;
        self.latest.get(id.index()).copied().filter(|&stay| lane.is_open(stay))
    }

    fn lane(&mut self, thread: ThreadId) -> &mut Lane {
        if self.lanes.len() <= thread.index() {
            self.lanes.resize_with(thread.index() + 1, Lane::default);
        }
        &mut self.lanes[thread.index()]
    }

    /// Counts a request, which holds the current context.
    pub fn request(&mut self, thread: ThreadId) {
        let lane = self.lane(thread);
        lane.requests += 1;
        if let Some(id) = lane.first_moved.take() {
            lower(&mut self.changed, id);
        }
    }

    /// Puts an item last in a zone, unless it is there already.
    pub fn push(&mut self, thread: ThreadId, zone: Zone, id: ItemId) {
        if !self.holds(thread, id) {
            let stay = self.begin(thread, id, None);
            self.lane(thread).open[zone as usize].push(stay);
        }
    }

    pub fn remove(&mut self, thread: ThreadId, id: ItemId, why: Why, by: Option<ItemId>) {
        if let Some(stay) = self.open_stay(thread, id) {
            self.end(thread, stay, why, by);
            // Without this, every look at the end of the context would pass over all that rewinds have left there.
            let Lane { open, stays, .. } = self.lane(thread);
            for zone in open {
                while zone.pop_if(|last| stays[*last as usize].exit != NONE).is_some() {}
            }
        }
    }

    /// Makes a zone hold exactly these items. Takes time linear in the zone, and adds stays only for what changes.
    pub fn set(&mut self, thread: ThreadId, zone: Zone, items: &[ItemId], why: Why, by: Option<ItemId>) {
        let old = std::mem::take(&mut self.lane(thread).open[zone as usize]);
        let newest = self.lane(thread).stays.len() as u32;
        let last_kept = items.iter().rposition(|&id| self.holds(thread, id));
        let mut new = Vec::with_capacity(items.len());
        let mut last = None;
        for (index, &id) in items.iter().enumerate() {
            let order = |timeline: &Self, stay: u32| (timeline.lanes[thread.index()].key(stay), stay);
            let stay = match self.open_stay(thread, id) {
                Some(listed_twice) if listed_twice >= newest => continue,
                Some(stay) if Some(order(self, stay)) > last => stay,
                moved => {
                    if let Some(stay) = moved {
                        self.end(thread, stay, Why::Expired, None);
                    }
                    // Sharing its predecessor's key leaves room for the stays that are kept after it.
                    let key = (Some(index) <= last_kept).then(|| last.map_or(0, |(key, _)| key));
                    self.begin(thread, id, key)
                }
            };
            last = Some(order(self, stay));
            new.push(stay);
        }
        let mut kept = new.iter().filter(|&&stay| stay < newest).peekable();
        for stay in old {
            if kept.next_if_eq(&&stay).is_none() && self.lanes[thread.index()].is_open(stay) {
                self.end(thread, stay, why, by);
            }
        }
        self.lane(thread).open[zone as usize] = new;
    }

    /// The lowest item whose presence has changed since this was last called.
    pub(super) fn take_changed(&mut self) -> Option<ItemId> {
        self.changed.take()
    }

    fn begin(&mut self, thread: ThreadId, item: ItemId, key: Option<u32>) -> u32 {
        if self.latest.len() <= item.index() {
            self.latest.resize((item.index() + 1).next_multiple_of(1024), NONE);
        }
        let previous = self.latest[item.index()];
        let lane = self.lane(thread);
        let stay = lane.stays.len() as u32;
        lane.stays.push(Stay { item, from: lane.requests + 1, exit: NONE });
        lane.keys.extend(key.map(|key| (stay, key)));
        if previous != NONE {
            lane.earlier.insert(stay, previous);
        }
        lower(&mut lane.first_moved, item);
        lower(&mut self.changed, item);
        self.latest[item.index()] = stay;
        stay
    }

    fn end(&mut self, thread: ThreadId, stay: u32, why: Why, by: Option<ItemId>) {
        let lane = self.lane(thread);
        let exit = Exit { why, by, request: lane.requests + 1 };
        if lane.exits.last() != Some(&exit) {
            lane.exits.push(exit);
        }
        let stay = &mut lane.stays[stay as usize];
        stay.exit = lane.exits.len() as u32 - 1;
        let item = stay.item;
        lower(&mut lane.first_moved, item);
        lower(&mut self.changed, item);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MAIN: ThreadId = ThreadId::MAIN;

    #[test]
    fn an_item_is_pending_then_sent_then_gone() {
        let (mut timeline, [first, summary, dropped]) = (Timeline::default(), [0, 1, 2].map(ItemId::at));
        timeline.push(MAIN, Zone::Messages, first);
        assert_eq!(timeline.delivery(MAIN, first), Delivery::Pending);
        timeline.request(MAIN);
        timeline.push(MAIN, Zone::Messages, dropped);
        timeline.set(MAIN, Zone::Messages, &[summary], Why::Compacted, Some(summary));
        timeline.request(MAIN);
        assert_eq!(
            [first, summary, dropped].map(|id| timeline.delivery(MAIN, id)),
            [Delivery::Sent(1), Delivery::Sent(2), Delivery::Never]
        );
        let exit = Exit { why: Why::Compacted, by: Some(summary), request: 2 };
        assert_eq!([1, 2].map(|n| timeline.presence(MAIN, first, n)), [Presence::In, Presence::Left(exit)]);
        assert_eq!(timeline.presence(MAIN, summary, 1), Presence::NotYet);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn every_request_keeps_the_context_that_it_was_given(
            edits in prop::collection::vec((prop::collection::vec(0..9usize, 0..9), 0..9usize, 0..9usize), 1..12)
        ) {
            let mut timeline = Timeline::default();
            let mut expected = Vec::new();
            for (listed, pushed, removed) in edits {
                let mut list = Vec::new();
                for id in listed.into_iter().map(ItemId::at) {
                    if !list.contains(&id) {
                        list.push(id);
                    }
                }
                timeline.set(MAIN, Zone::Messages, &list, Why::Branch, None);
                timeline.push(MAIN, Zone::Messages, ItemId::at(pushed));
                if !list.contains(&ItemId::at(pushed)) {
                    list.push(ItemId::at(pushed));
                }
                timeline.remove(MAIN, ItemId::at(removed), Why::Removed, None);
                list.retain(|id| id.index() != removed);
                timeline.request(MAIN);
                expected.push(list);
            }
            for (number, list) in (1..).zip(expected) {
                for id in (0..9).map(ItemId::at) {
                    prop_assert_eq!(timeline.presence(MAIN, id, number) == Presence::In, list.contains(&id));
                }
                prop_assert_eq!(timeline.context(MAIN, number), list);
            }
        }
    }
}
