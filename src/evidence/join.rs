//! Builds the joined session: the log's items and requests in their order, and the evidence in between.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::events::Events;
use super::lane::Lane;
use super::pairing::{Owner, Pairing, Turn};
use super::resolver::Frame;
use super::server::PendingLines;
use super::{Logged, ServerLog, Wire};
use crate::api::{Exchange, Lists};
use crate::harness::Dialect;
use crate::session::{Builder, Evidence, ItemId, Kind, Marks, Mirror, Request, Role, Session, ThreadId};
use crate::text::time::Millis;

/// How many items and requests are joined in one step.
const BATCH_SIZE: usize = 5_000;
/// How long a request on one side waits for the other side's record of it, in a session that is followed.
const PAIRING_TIMEOUT: Duration = Duration::from_millis(1500);
/// A request that has had no response for this long will get none.
const MAX_REQUEST_DURATION: Millis = 15 * 60_000;
/// How much later than a request the log may date the prompt in it.
const MAX_CLOCK_SKEW: Millis = 250;

const NO_MATCH: &str = "The captured requests match none of this log's, so they may be from another session.";
const PARTLY: &str = "Some requests were not captured. What those held is derived from the log.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    More,
    CaughtUp,
    /// A record came too late for its place. A new join, into a new session, will put it there.
    Outdated,
}

#[derive(Default)]
pub struct Join {
    mirror: Mirror,
    pairing: Pairing,
    lanes: BTreeMap<Owner, Lane>,
    /// Exchanges that the log does not have, to be added to their conversations.
    unlogged: BTreeMap<Owner, VecDeque<usize>>,
    events: Events,
    entries: PendingLines,
    damage: usize,
    /// The log's and the wire's revisions when they were last paired, and since when those have stood.
    seen: Option<((usize, usize), Instant)>,
    /// Since when the next request has waited for its capture.
    stalled: Option<Instant>,
    has_caught_up: bool,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    captured: usize,
    uncaptured: usize,
    /// The times of the last request that only the log had, and of the last that only the wire had.
    last_alone: [Option<Millis>; 2],
}

/// What is joined to the log.
#[derive(Clone, Copy)]
struct Sources<'a> {
    log: &'a Session,
    wire: &'a Wire,
    dialect: &'static Dialect,
}

impl Tally {
    /// Notes a request that only one side has. Returns whether the other side had one alone at about that time.
    fn is_near_other(&mut self, side: usize, time: Millis) -> bool {
        self.last_alone[side] = Some(time);
        self.last_alone[1 - side]
            .is_some_and(|other| other == 0 || time == 0 || other.abs_diff(time) < MAX_REQUEST_DURATION as u64)
    }
}

impl Join {
    /// Joins some more. The inputs must have caught up, and `joined` must have the store that their texts are in.
    pub fn advance(
        &mut self,
        log: &Session,
        wire: &Wire,
        server: Option<&ServerLog>,
        joined: &mut Session,
        follow: bool,
    ) -> Outcome {
        let sources = Sources { log, wire, dialect: Dialect::of(log.about.harness).unwrap_or(&Dialect::PLAIN) };
        let out = &mut Builder::new(joined, ThreadId::MAIN);
        let mut is_outdated = self.plan(sources, follow, out);
        is_outdated |=
            server.is_some_and(|server| self.entries.update(server, log, &self.mirror, &out.session().store));
        for _ in 0..BATCH_SIZE {
            let next = self.pairing.waiting.front().copied();
            match next.filter(|turn| turn.request.position as usize <= self.mirror.copied()) {
                _ if is_outdated && self.has_caught_up => return Outcome::Outdated,
                Some(turn) if turn.exchange.is_none() && self.must_wait(wire) => return self.finish(sources, out),
                Some(turn) => is_outdated |= self.request(turn, sources, out),
                None if self.mirror.copied() < log.len() => self.item(sources, out),
                None => {
                    self.end(sources, out);
                    return self.finish(sources, out);
                }
            }
        }
        if is_outdated && self.has_caught_up { Outcome::Outdated } else { Outcome::More }
    }

    /// Pairs what is new. Returns whether an exchange has turned up that may be a request that was joined without one.
    fn plan(&mut self, Sources { log, wire, dialect }: Sources, follow: bool, out: &mut Builder) -> bool {
        let logged = Logged { session: log, store: &out.session().store };
        let revisions = (log.revision(), wire.revision);
        if self.seen.is_none_or(|(seen, _)| seen != revisions) {
            self.pairing.update(logged, wire, dialect);
            self.seen = Some((revisions, Instant::now()));
        }
        self.events.update(log, wire);
        let is_quiet = self.seen.is_some_and(|(_, since)| since.elapsed() > PAIRING_TIMEOUT);
        let now = jiff::Timestamp::now().as_millisecond();
        let is_old = |exchange: &Exchange| {
            exchange.place.time.is_some_and(|time| now.saturating_sub(time) > MAX_REQUEST_DURATION)
        };
        let is_over = |exchange: &Exchange, is_overtaken: bool| {
            let has_ended = exchange.reply.is_some() || exchange.place.time.is_none();
            !follow
                || (is_old(exchange) && !self.has_caught_up)
                || ((has_ended || is_old(exchange)) && is_quiet)
                || (has_ended && is_overtaken && !self.has_caught_up)
        };
        let mut is_outdated = false;
        for (exchange, owner) in self.pairing.settle(logged, wire, is_over) {
            self.unlogged.entry(owner).or_default().push_back(exchange);
            is_outdated |= self.tally.is_near_other(1, wire.traffic.exchanges[exchange].place.time.unwrap_or(0));
        }
        self.mirror.refresh(log, out);
        is_outdated
    }

    fn must_wait(&mut self, wire: &Wire) -> bool {
        self.has_caught_up
            && !wire.is_empty()
            && self.stalled.get_or_insert_with(Instant::now).elapsed() < PAIRING_TIMEOUT
    }

    fn item(&mut self, sources: Sources, out: &mut Builder) {
        let log = sources.log;
        let id = ItemId::at(self.mirror.copied());
        let item = &log[id];
        let time = log.time(id);
        if item.role != Role::Assistant {
            self.entries.add_due(&self.mirror, out);
        }
        if let Some(time) = time {
            self.entries.add_loose(time, out);
            self.events.add_notices(time, sources.wire, out);
        }
        if let Some(time) =
            time.filter(|_| item.kind == Kind::Prompt && self.unlogged.contains_key(&Owner::Thread(item.thread)))
        {
            let next = self
                .pairing
                .waiting
                .iter()
                .take(BATCH_SIZE)
                .find_map(|turn| turn.exchange.filter(|_| turn.thread == item.thread));
            let is_earlier = |at: usize| {
                sources.wire.traffic.exchanges[at].place.time.is_some_and(|sent| sent + MAX_CLOCK_SKEW < time)
            };
            self.add_unlogged(
                Owner::Thread(item.thread),
                |at| is_earlier(at) && next.is_none_or(|next| at < next),
                sources,
                out,
            );
        }
        let copy = self.mirror.copy_next(log, out);
        lane(&mut self.lanes, Owner::Thread(item.thread)).note(log, id);
        self.entries.copied(id);
        self.events.compare(copy, sources.wire, out);
    }

    /// Joins one of the log's requests. Returns whether it may be an exchange that was already added by itself.
    fn request(&mut self, turn: Turn, sources: Sources, out: &mut Builder) -> bool {
        let (Sources { log, wire, dialect }, owner) = (sources, Owner::Thread(turn.thread));
        self.entries.add_due(&self.mirror, out);
        self.add_unlogged(owner, |at| turn.exchange.is_some_and(|own| at < own), sources, out);
        self.mirror.enter(log, turn.thread, out);
        let lane = lane(&mut self.lanes, owner);
        lane.pull(log, turn.number);
        let frame = &mut Frame { log, mirror: &mut self.mirror, out, lists: &wire.traffic.lists, dialect };
        let mut request = turn.request;
        let exchange = turn.exchange.map(|at| &wire.traffic.exchanges[at]);
        lane.resolver.release_reply(frame.out);
        match exchange.filter(|exchange| !exchange.partial) {
            Some(exchange) => {
                frame.out.place = exchange.place.clone();
                lane.resolver.is_log_incomplete = request.is_incomplete;
                lane.follow_wire(exchange, false, frame);
                let can_carry = exchange.api.map(|api| api.carries_flag());
                let carries = if can_carry == Some(false) {
                    can_carry
                } else {
                    lane.resolver.carries_flag.or(request.carries_flag).or(can_carry)
                };
                let stop = exchange.reply.as_ref().map_or(request.stop, |reply| reply.stop.or(request.stop));
                request = Request { evidence: Evidence::Wire, carries_flag: carries, stop, ..request };
                know_tools(exchange, frame.lists, frame.out);
                self.tally.captured += 1;
            }
            None => {
                lane.follow_log(frame);
                self.tally.uncaptured += 1;
            }
        }
        frame.mirror.request(log, turn.thread, request, frame.out);
        if let Some(reply) = exchange.and_then(|exchange| exchange.reply.as_ref())
            && request.lacks_reply
            && !has_reply_text(log, turn)
        {
            frame.out.place = reply.place.clone();
            lane.resolver.add_reply(reply.output, frame);
        }
        self.pairing.pop();
        self.stalled.take_if(|_| turn.exchange.is_some() || self.pairing.waiting.is_empty());
        turn.exchange.is_none() && self.tally.is_near_other(0, request.time)
    }

    /// Adds a conversation's requests that only the wire has, for as long as they are due.
    fn add_unlogged(&mut self, owner: Owner, is_due: impl Fn(usize) -> bool, sources: Sources, out: &mut Builder) {
        let Sources { log, wire, dialect } = sources;
        while let Some(at) = self.unlogged.get_mut(&owner).and_then(|queue| queue.pop_front_if(|at| is_due(*at))) {
            let exchange = &wire.traffic.exchanges[at];
            match owner {
                Owner::Thread(thread) => self.mirror.enter(log, thread, out),
                Owner::Stray(number) => {
                    out.thread = out.agent(&format!("captured-{number}"));
                    out.thread_mut(out.thread).title = Some("Requests that the log does not have".into());
                }
            }
            out.place = exchange.place.clone();
            let frame = &mut Frame { log, mirror: &mut self.mirror, out, lists: &wire.traffic.lists, dialect };
            lane(&mut self.lanes, owner).follow_wire(exchange, true, frame);
            let request = exchange.request(out);
            out.request(request);
        }
        self.unlogged.retain(|_, queue| !queue.is_empty());
    }

    /// Adds all that waits for a place, now that the log has no more.
    fn end(&mut self, sources: Sources, out: &mut Builder) {
        let Sources { log, wire, dialect } = sources;
        self.entries.add_due(&self.mirror, out);
        self.entries.add_loose(Millis::MAX, out);
        self.events.add_notices(Millis::MAX, wire, out);
        while let Some(&owner) = self.unlogged.keys().next() {
            self.add_unlogged(owner, |_| true, sources, out);
        }
        for (id, thread) in log.threads() {
            self.mirror.enter(log, id, out);
            let lane = lane(&mut self.lanes, Owner::Thread(id));
            lane.pull(log, thread.last_request() + 1);
            lane.apply_changes(&mut Frame { log, mirror: &mut self.mirror, out, lists: &wire.traffic.lists, dialect });
        }
        for (place, cause) in &wire.damage[std::mem::replace(&mut self.damage, wire.damage.len())..] {
            out.thread = ThreadId::MAIN;
            out.place = place.clone();
            let id = out.damaged(cause.clone());
            out.mark(id, Marks::CAPTURED);
        }
    }

    fn finish(&mut self, Sources { log, wire, dialect }: Sources, out: &mut Builder) -> Outcome {
        self.mirror.refresh(log, out);
        self.has_caught_up = true;
        let mut about = log.about.clone();
        about.has_gap |= wire.has_gap;
        let is_whole = wire.damage.is_empty() && !about.has_gap;
        about.fully_captured = self.tally.captured > 0 && self.tally.uncaptured == 0 && is_whole;
        about.caveats.extend(wire.caveats());
        if about.fully_captured {
            let answered =
                dialect.answered.iter().chain(dialect.answered_by_events.iter().filter(|_| wire.has_events()));
            answered.for_each(|caveat| _ = about.caveats.remove(caveat));
        } else if self.tally.uncaptured > 0 && self.tally.captured > 0 {
            about.caveats.insert(PARTLY);
        } else if self.tally.uncaptured > 0 && wire.has_named() {
            about.caveats.insert(NO_MATCH);
        }
        self.entries.summarise(&mut about);
        *out.about() = about;
        Outcome::CaughtUp
    }
}

fn has_reply_text(log: &Session, turn: Turn) -> bool {
    let items = log[turn.thread].items();
    let later = &items[items.partition_point(|id| id.index() < turn.request.position as usize)..];
    let mut written = later.iter().map(|&id| &log[id]).take_while(|item| item.request() == Some(turn.number));
    written.any(|item| item.kind == Kind::Reply)
}

fn lane(lanes: &mut BTreeMap<Owner, Lane>, owner: Owner) -> &mut Lane {
    let thread = match owner {
        Owner::Thread(thread) => Some(thread),
        Owner::Stray(_) => None,
    };
    lanes.entry(owner).or_insert_with(|| Lane::new(thread))
}

/// A request's own list of tools is all that it offers. Tools that come inside its messages are the reader's business.
fn know_tools(exchange: &Exchange, lists: &Lists, out: &mut Builder) {
    let lists_all = exchange.tools != Default::default() && !exchange.has_unlisted_tools(lists);
    if lists_all && !out.session()[out.thread].tools_known {
        out.thread_mut(out.thread).tools_known = true;
    }
}
