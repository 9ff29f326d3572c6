//! Decides which captured request is which of the log's, and whose the others are.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use super::{Logged, Wire, call_ids, squashed};
use crate::api::{BlockId, Exchange};
use crate::harness::Dialect;
use crate::session::{Answer, Axis, ItemId, Kind, Part, Request, Role, ThreadId, Zone, fingerprint};
use crate::text::time::Millis;

/// How far a search goes through items or exchanges, so that pairing stays linear.
const MAX_LOOKAHEAD: usize = 64;
/// A log dates a request by its start or by the end of its reply. The wire's time is at most this much later,
const MAX_DELAY: Millis = 30_000;
/// and at most this much earlier.
const MAX_LEAD: Millis = 30 * 60_000;
/// How much of a prompt is compared.
const PREFIX_BYTES: usize = 200;

/// A request of the log.
#[derive(Clone, Copy)]
pub struct Turn {
    pub thread: ThreadId,
    pub number: u32,
    pub request: Request,
    pub exchange: Option<usize>,
}

/// Whose an exchange is that the log does not have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Thread(ThreadId),
    /// A conversation that the log has nothing of, by its number.
    Stray(usize),
}

#[derive(Default)]
pub struct Pairing {
    /// The log's requests that are still to be joined, in order.
    pub waiting: VecDeque<Turn>,
    /// By thread: how many of its requests have been taken up.
    taken: Vec<usize>,
    /// By thread: the exchange of the last request that was joined.
    latest: HashMap<ThreadId, usize>,
    /// Exchanges that are no request of the log's so far.
    free: BTreeSet<usize>,
    /// By exchange: whether it looks like a side request.
    is_side: Vec<bool>,
    /// Whether any request offers tools. If none does, offering none is no sign of a side request.
    has_tools: bool,
    /// Whose conversation the model wrote a block in.
    authors: HashMap<BlockId, Owner>,
    strays: usize,
    last_paired: Option<usize>,
}

struct Inputs<'a> {
    log: Logged<'a>,
    wire: &'a Wire,
}

impl Pairing {
    /// Takes up new requests on both sides, and pairs what it can: by response id, then by the reply, then by what
    /// the request added and its time.
    pub fn update(&mut self, log: Logged, wire: &Wire, dialect: &Dialect) {
        for exchange in &wire.traffic.exchanges[self.is_side.len()..] {
            self.has_tools = self.has_tools || wire.traffic.offers_tools(exchange);
            self.free.insert(self.is_side.len());
            self.is_side.push(dialect.is_side(&wire.traffic, exchange, log.store));
        }
        let mut new = Vec::new();
        self.taken.resize(log.session.threads().count(), 0);
        for (id, thread) in log.session.threads() {
            let taken = std::mem::replace(&mut self.taken[id.index()], thread.requests().len());
            let turn = |(number, &request)| Turn { thread: id, number, request, exchange: None };
            new.extend((1..).zip(thread.requests()).skip(taken).map(turn));
        }
        new.sort_by_key(|turn| turn.request.position);
        self.waiting.extend(new);
        for turn in &mut self.waiting {
            turn.request = log.session[turn.thread].request(turn.number).copied().unwrap_or(turn.request);
        }
        let inputs = Inputs { log, wire };
        for pass in [Self::by_id, Self::by_reply, Self::by_input] {
            if !self.free.is_empty() {
                self.run(&inputs, pass);
            }
        }
    }

    /// A pass gets a request, and the exchanges that lie between those of its neighbours in the thread.
    fn run(&mut self, inputs: &Inputs, pass: fn(&Self, &Inputs, &Turn, std::ops::Range<usize>) -> Option<usize>) {
        let mut before = self.latest.clone();
        let mut after = HashMap::default();
        let bound = |turn: &Turn| {
            let bound = after.get(&turn.thread).copied().unwrap_or(usize::MAX);
            after.extend(turn.exchange.map(|exchange| (turn.thread, exchange)));
            bound
        };
        let bounds: Vec<usize> = self.waiting.iter().rev().map(bound).collect();
        for (at, end) in bounds.into_iter().rev().enumerate() {
            let turn = self.waiting[at];
            let start = before.get(&turn.thread).map_or(0, |previous| previous + 1);
            let found = turn.exchange.or_else(|| pass(self, inputs, &turn, start..end.max(start)));
            let Some(exchange) = found else { continue };
            before.insert(turn.thread, exchange);
            if self.free.remove(&exchange) {
                self.waiting[at].exchange = found;
                self.last_paired = self.last_paired.max(found);
                self.credit(inputs.wire, exchange, Owner::Thread(turn.thread));
            }
        }
    }

    fn by_id(&self, inputs: &Inputs, turn: &Turn, range: std::ops::Range<usize>) -> Option<usize> {
        match inputs.wire.with_key(turn.request.response) {
            _ if turn.request.response == 0 => None,
            &[only] => self.free.contains(&only).then_some(only),
            // Some servers give every response the same id.
            several => self.best(inputs, turn, within(several, range)),
        }
    }

    fn by_reply(&self, inputs: &Inputs, turn: &Turn, range: std::ops::Range<usize>) -> Option<usize> {
        let written = inputs.written(turn).flat_map(|id| match inputs.log.session[id].kind {
            Kind::ToolCall => call_ids(&inputs.log.read(id, Part::CallId)).map(fingerprint).collect(),
            Kind::Reply => vec![fingerprint(squashed(&inputs.log.read(id, Part::Content)))],
            _ => Vec::new(),
        });
        written.into_iter().find_map(|key| self.best(inputs, turn, within(inputs.wire.with_key(key), range.clone())))
    }

    /// Of exchanges with the right reply, the nearest in time, or else the first.
    fn best(&self, inputs: &Inputs, turn: &Turn, exchanges: &[usize]) -> Option<usize> {
        let free = exchanges.iter().copied().take(MAX_LOOKAHEAD).filter(|exchange| self.free.contains(exchange));
        let fitting = free.filter(|&exchange| inputs.may_be(turn, exchange) && !self.is_side(inputs.wire, exchange));
        fitting.min_by_key(|&exchange| inputs.lag(turn, exchange).map(|lag| lag.abs() / 1000))
    }

    fn by_input(&self, inputs: &Inputs, turn: &Turn, range: std::ops::Range<usize>) -> Option<usize> {
        let exchanges = &inputs.wire.traffic.exchanges;
        let too_early =
            |exchange: &Exchange| exchange.place.time.is_some_and(|time| time + MAX_LEAD < turn.request.time);
        let start = range.start.max(exchanges.partition_point(too_early)).min(range.end);
        let is_answered = turn.request.answer == Answer::Given && inputs.written(turn).next().is_some();
        let ended_alike = |exchange: usize| match &exchanges[exchange].reply {
            Some(reply) if is_answered => reply.answer != Answer::Failed,
            Some(reply) => !reply.unsent || turn.request.answer == Answer::Failed,
            None => true,
        };
        let free = self.free.range(start..range.end).copied().take(MAX_LOOKAHEAD);
        let fitting = free.filter(|&at| inputs.may_be(turn, at) && ended_alike(at) && !self.is_side(inputs.wire, at));
        let fitting: Vec<usize> = fitting.filter(|&at| !inputs.is_foreign(at)).collect();
        let input = inputs.latest_input(turn).filter(|_| !fitting.is_empty());
        let by_content = fitting.iter().copied().find(|&at| input.is_some_and(|input| inputs.adds(at, input)));
        let is_near =
            |&at: &usize| inputs.is_ours(at) && inputs.lag(turn, at).is_some_and(|lag| lag.abs() <= MAX_DELAY);
        let is_own = |&at: &usize| self.author(inputs.wire, at).is_none_or(|owner| owner == Owner::Thread(turn.thread));
        let by_time = || {
            fitting.iter().copied().filter(is_near).filter(is_own).min_by_key(|&at| inputs.lag(turn, at).map(i64::abs))
        };
        let is_next = |&at: &usize| range.start > 0 && inputs.is_ours(at) && inputs.lag(turn, at).is_none();
        by_content.or_else(by_time).or_else(|| fitting.first().copied().filter(is_next).filter(is_own))
    }

    fn is_side(&self, wire: &Wire, exchange: usize) -> bool {
        self.is_side[exchange] && (self.has_tools || wire.traffic.offers_tools(&wire.traffic.exchanges[exchange]))
    }

    fn credit(&mut self, wire: &Wire, exchange: usize, owner: Owner) {
        let output = wire.traffic.exchanges[exchange].output();
        self.authors.extend(wire.traffic.lists.backwards(output).map(|block| (block, owner)));
    }

    /// Whose conversation an exchange goes on with, by the last thing in it that the model wrote.
    fn author(&self, wire: &Wire, exchange: usize) -> Option<Owner> {
        let lists = &wire.traffic.lists;
        let written = lists
            .backwards(wire.traffic.exchanges[exchange].messages)
            .filter(|&block| lists[block].role == Role::Assistant);
        written.take(MAX_LOOKAHEAD).find_map(|block| self.authors.get(&block).copied())
    }

    /// Takes the first of the waiting requests away.
    pub fn pop(&mut self) {
        if let Some(Turn { thread, exchange: Some(exchange), .. }) = self.waiting.pop_front() {
            self.latest.insert(thread, exchange);
        }
    }

    /// Gives up on pairing the exchanges that `is_over` accepts, and returns those that are requests of this session.
    /// `is_over` is told whether the log has a later one.
    pub fn settle(
        &mut self,
        log: Logged,
        wire: &Wire,
        is_over: impl Fn(&Exchange, bool) -> bool,
    ) -> Vec<(usize, Owner)> {
        let inputs = Inputs { log, wire };
        let exchanges = &wire.traffic.exchanges;
        let over: Vec<usize> =
            self.free.iter().copied().filter(|&at| is_over(&exchanges[at], Some(at) < self.last_paired)).collect();
        let mut owned = Vec::new();
        for at in over {
            let is_sent = !exchanges[at].partial && !exchanges[at].reply.as_ref().is_some_and(|reply| reply.unsent);
            // A request without tools can yet turn out to be the log's, by the id of its response.
            if self.is_side(wire, at) && Some(at) > self.last_paired {
                continue;
            }
            self.free.remove(&at);
            if !is_sent || self.is_side(wire, at) || inputs.is_foreign(at) {
                continue;
            }
            let known = self.author(wire, at).or_else(|| inputs.prompted(at).map(Owner::Thread));
            let owner = known.or_else(|| {
                self.strays += usize::from(inputs.is_ours(at));
                inputs.is_ours(at).then_some(Owner::Stray(self.strays))
            });
            if let Some(owner) = owner {
                self.credit(wire, at, owner);
                owned.push((at, owner));
            }
        }
        owned
    }
}

fn within(exchanges: &[usize], range: std::ops::Range<usize>) -> &[usize] {
    &exchanges[exchanges.partition_point(|&at| at < range.start)..exchanges.partition_point(|&at| at < range.end)]
}

impl Inputs<'_> {
    /// The thread's items, split at a request.
    fn around(&self, turn: &Turn) -> (&[ItemId], &[ItemId]) {
        let items = self.log.session[turn.thread].items();
        items.split_at(items.partition_point(|id| id.index() < turn.request.position as usize))
    }

    /// What the model wrote in answer to a request.
    fn written(&self, turn: &Turn) -> impl Iterator<Item = ItemId> {
        let session = self.log.session;
        let number = turn.number;
        let later = self.around(turn).1.iter().copied().take(MAX_LOOKAHEAD);
        later.filter(move |&id| session[id].request() == Some(number) && session[id].role == Role::Assistant)
    }

    /// The last prompt or result since the model wrote, or else the last other text.
    fn latest_input(&self, turn: &Turn) -> Option<ItemId> {
        let session = self.log.session;
        let messages = self
            .around(turn)
            .0
            .iter()
            .rev()
            .copied()
            .take(4 * MAX_LOOKAHEAD)
            .filter(|&id| session[id].axis == Axis::Message);
        let mut added = messages.take_while(|&id| session[id].role != Role::Assistant);
        let own = added.clone().find(|&id| matches!(session[id].kind, Kind::Prompt | Kind::ToolResult));
        own.or_else(|| added.find(|&id| session[id].role.zone() == Zone::Messages))
    }

    /// Whether a prompt or a result is among what an exchange added since the model last wrote.
    fn adds(&self, exchange: usize, input: ItemId) -> bool {
        let traffic = &self.wire.traffic;
        let call = self.log.read(input, Part::CallId);
        let text = squashed(&self.log.read(input, Part::Model));
        let opening = &text[..text.floor_char_boundary(PREFIX_BYTES)];
        traffic
            .latest_input(&traffic.exchanges[exchange])
            .take(4 * MAX_LOOKAHEAD)
            .map(|block| &traffic.lists[block])
            .any(|block| match block.call_id.is_empty() {
                true => !opening.is_empty() && squashed(&block.text.read(self.log.store)).contains(opening),
                false => call_ids(&call).any(|id| *id == *block.call_id),
            })
    }

    /// The thread whose prompt of that time an exchange holds.
    fn prompted(&self, exchange: usize) -> Option<ThreadId> {
        let session = self.log.session;
        let sent = self.wire.traffic.exchanges[exchange].place.time;
        let is_earlier = |&id: &ItemId| session.time(id).zip(sent).is_none_or(|(time, sent)| time <= sent + 1000);
        session.threads().find_map(|(id, thread)| {
            let earlier = &thread.prompts()[..thread.prompts().partition_point(is_earlier)];
            let mut likely = earlier.iter().rev().take(2).chain(earlier.first());
            likely.any(|&prompt| self.adds(exchange, prompt)).then_some(id)
        })
    }

    /// How much later an exchange is than a request, if both have a time.
    fn lag(&self, turn: &Turn, exchange: usize) -> Option<Millis> {
        let sent = self.wire.traffic.exchanges[exchange].place.time.filter(|_| turn.request.time != 0)?;
        Some(sent.saturating_sub(turn.request.time).max(-i64::MAX))
    }

    /// Whether neither the time nor the response's id rules it out.
    fn may_be(&self, turn: &Turn, exchange: usize) -> bool {
        let id = self.wire.traffic.exchanges[exchange].reply.as_ref().map_or(0, |reply| reply.id);
        (id == 0 || turn.request.response == 0 || id == turn.request.response)
            && self.lag(turn, exchange).is_none_or(|lag| (-MAX_LEAD..=MAX_DELAY).contains(&lag))
    }

    /// Whether a capture says that an exchange is another session's.
    fn is_foreign(&self, exchange: usize) -> bool {
        let session = &self.wire.traffic.exchanges[exchange].session;
        let own = &self.log.session.about.id;
        let is_agent = |id: &String| self.log.session.threads().any(|(_, thread)| thread.agent.as_ref() == Some(id));
        session.as_ref().zip(own.as_ref()).is_some_and(|(session, own)| session != own && !is_agent(session))
    }

    /// Whether the user or a capture says that an exchange is this session's.
    fn is_ours(&self, at: usize) -> bool {
        let exchange = &self.wire.traffic.exchanges[at];
        !self.is_foreign(at) && (exchange.session.is_some() || self.wire.is_named(exchange.place.file))
    }
}
