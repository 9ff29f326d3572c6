//! An agent of someone's own: a file of requests and responses, or a capture with no log beside it.

mod conversation;
mod items;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use super::{Dialect, Format, Harness, Reader, Target};
use crate::api::{self, BlockId, Exchange, ExchangeFile, Line, List, Traffic};
use crate::session::{Builder, Draft, Role, ThreadId};
use crate::text::json::Json;
use conversation::Conversation;

pub static HARNESS: Harness = Harness {
    name: "requests",
    formats: &[Format::Records { detect: |head| head.iter().copied().any(api::is_exchange), reader }],
    folders: |_| Vec::new(),
    is_session: |_| false,
    dialect: &Dialect::PLAIN,
    always_has_shell: false,
};

const NO_SCREEN: &str = "A file of requests has no screen, so the user's side is assumed: prompts and replies count as \
    shown, and the system prompt as hidden.";
const PARTIAL: &str =
    "Some requests continue a history that is not in this file, so the model got more than is listed.";
/// A reply shorter than this, such as "OK", can be from any conversation.
const MIN_DISTINCT_BYTES: usize = 24;
/// How many messages back a history is looked up, and how many conversations with that history are tried.
const MAX_LOOKBACK: usize = 256;

fn reader(target: &Target) -> Box<dyn Reader> {
    Box::new(Requests { wanted: target.session.clone(), ..Requests::default() })
}

#[derive(Default)]
struct Requests {
    /// The one conversation to read, by the start of its id or by its number.
    wanted: Option<String>,
    file: ExchangeFile,
    traffic: Traffic,
    conversations: Vec<Conversation>,
    /// The conversations whose last request had exactly these messages.
    by_messages: HashMap<List, Vec<usize>>,
    /// The conversation in which the model last wrote a block.
    by_reply: HashMap<BlockId, usize>,
    by_id: HashMap<String, Vec<usize>>,
    /// For an exchange that waits for its response, its conversation and its number there.
    open: HashMap<usize, (usize, u32)>,
    has_main: bool,
}

impl Reader for Requests {
    fn record(&mut self, record: Json, out: &mut Builder) {
        out.about().caveats.insert(NO_SCREEN);
        match self.file.read(record, &out.place, &mut self.traffic, &out.session().store) {
            Line::Request(index) => {
                self.request(index, out);
                self.response(index, out);
            }
            Line::Response(index) => self.response(index, out),
            Line::Event if self.is_wanted(Some(record.get("session").word()), 0) => {
                out.add(api::notice(record).unwrap_or_else(|| Draft::bookkeeping(record.get("type").text(), record)));
            }
            Line::Gap => {
                out.about().has_gap = true;
                self.conversations.iter().for_each(|conversation| conversation.interrupt(out));
                out.add(Draft::bookkeeping("gap", record).because("The recorder could not write what came here."));
            }
            Line::TooNew => _ = out.damaged("it opens a capture in a newer format than this sightline reads"),
            Line::Unknown if self.wanted.is_none() => _ = out.unknown("record", record),
            Line::Event | Line::Unknown | Line::Bookkeeping => {}
        }
        out.about().caveats.extend(self.file.caveats.iter().copied());
        let is_whole = !out.about().caveats.contains(PARTIAL) && out.session().unknown() == 0;
        out.about().fully_captured = is_whole && !self.traffic.exchanges.is_empty();
    }
}

impl Requests {
    fn request(&mut self, index: usize, out: &mut Builder) {
        let exchange = &self.traffic.exchanges[index];
        out.place = exchange.place.clone();
        let dialect = self.file.header.as_ref().and_then(|header| Dialect::of(&header.harness));
        if dialect.is_some_and(|dialect| dialect.is_side(&self.traffic, exchange, &out.session().store)) {
            if self.is_wanted(exchange.session.as_deref(), 0) {
                let draft = Draft::bookkeeping("side request", exchange.model.clone());
                out.add(draft.because("The harness asked for a title or a summary, outside the conversation."));
            }
            return;
        }
        let at = self.continued(exchange).unwrap_or_else(|| self.begin(index, out));
        let exchange = &self.traffic.exchanges[index];
        let conversation = &mut self.conversations[at];
        if let Some(others) = self.by_messages.get_mut(&conversation.messages()) {
            others.retain(|&other| other != at);
        }
        self.by_messages.entry(exchange.messages).or_default().push(at);
        let lists = &self.traffic.lists;
        let added = lists.after(exchange.messages, lists.shared(conversation.messages(), exchange.messages));
        self.by_reply
            .extend(added.into_iter().filter(|&block| lists[block].role == Role::Assistant).map(|block| (block, at)));
        self.open.insert(index, (at, conversation.request(exchange, lists, dialect.is_some(), out)));
        if exchange.partial {
            out.about().caveats.insert(PARTIAL);
        }
    }

    fn response(&mut self, index: usize, out: &mut Builder) {
        let exchange = &self.traffic.exchanges[index];
        let lists = &self.traffic.lists;
        if let Some(reply) = &exchange.reply
            && let Some((at, number)) = self.open.remove(&index)
        {
            out.place = reply.place.clone();
            self.by_reply.extend(lists.backwards(reply.output).map(|block| (block, at)));
            self.conversations[at].response(exchange, number, lists, out);
        }
    }

    /// The conversation that a request goes on with: by its whole history, else by a reply in it, else by its id.
    fn continued(&self, exchange: &Exchange) -> Option<usize> {
        let lists = &self.traffic.lists;
        let same_id = |at: &usize| self.conversations[*at].id == exchange.session;
        let by_history = lists.beginnings(exchange.messages).take(MAX_LOOKBACK).find_map(|start| {
            let candidates = self.by_messages.get(&start)?.iter().rev().copied().filter(same_id);
            let added = lists.after(exchange.messages, lists.len(start));
            candidates.take(MAX_LOOKBACK).find(|&at| self.conversations[at].goes_on_with(&added))
        });
        let is_telling = |&block: &BlockId| {
            exchange.session.is_some()
                || !lists[block].call_id.is_empty()
                || lists[block].text.len() >= MIN_DISTINCT_BYTES
        };
        let by_reply = || {
            let blocks = lists.backwards(exchange.messages).filter(is_telling);
            blocks.filter_map(|block| self.by_reply.get(&block).copied()).find(same_id)
        };
        // A harness gives its sub-agents the session's id, and other instructions or tools.
        let is_same_agent = |&at: &usize| self.file.header.is_none() || self.conversations[at].is_set_up_as(exchange);
        let by_id = || self.by_id.get(exchange.session.as_ref()?)?.iter().rev().copied().find(is_same_agent);
        by_history.or_else(by_reply).or_else(by_id)
    }

    fn begin(&mut self, index: usize, out: &mut Builder) -> usize {
        let id = self.traffic.exchanges[index].session.clone();
        let at = self.conversations.len();
        let mut name = format!("{}", at + 1);
        if let Some(id) = &id {
            let siblings = self.by_id.entry(id.clone()).or_default();
            siblings.push(at);
            name = if siblings.len() == 1 { id.clone() } else { format!("{id}/{}", siblings.len()) };
        }
        let thread = self.is_wanted(id.as_deref(), at + 1).then(|| match std::mem::replace(&mut self.has_main, true) {
            true => out.agent(&name),
            false => {
                out.about().id = id.clone();
                out.about().cwd = self.file.header.as_ref().map(|header| header.cwd.clone());
                ThreadId::MAIN
            }
        });
        self.conversations.push(Conversation::new(id, thread));
        at
    }

    fn is_wanted(&self, id: Option<&str>, number: usize) -> bool {
        self.wanted.as_deref().is_none_or(|wanted| id.map_or(wanted.parse() == Ok(number), |id| id.starts_with(wanted)))
    }
}
