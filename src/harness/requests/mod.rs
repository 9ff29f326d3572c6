//! An agent of someone's own: a file of requests and responses, or a capture with no log beside it.

mod conversation;
mod conversations;
mod items;
#[cfg(test)]
mod provider_tests;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Dialect, Format, Harness, Reader, Target};
use crate::api::{self, Exchange, ExchangeFile, Line, List, Traffic};
use crate::session::{Builder, Draft, ThreadId};
use crate::text::json::Json;
pub(super) use conversations::Conversations;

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
const SEALED: &str = "The model also got documents, or content that the provider keeps to itself, whose text is not in \
    this file.";

fn reader(target: &Target) -> Box<dyn Reader> {
    Box::new(Requests { conversations: Conversations::new(target), ..Requests::default() })
}

#[derive(Default)]
struct Requests {
    file: ExchangeFile,
    traffic: Traffic,
    conversations: Conversations,
    /// For an exchange that waits for its response, its conversation and its number there.
    open: HashMap<usize, (usize, u32)>,
    /// Requests whose context only a response can settle, and those that came after them.
    held: VecDeque<usize>,
    /// The context that each of those was taken to have, where it was added without its response.
    assumed: HashMap<usize, [List; 3]>,
    is_outdated: bool,
}

impl Reader for Requests {
    fn record(&mut self, record: Json, out: &mut Builder) {
        out.about().caveats.insert(NO_SCREEN);
        let line = self.file.read(record, &out.place, &mut self.traffic, &out.session().store);
        if line == Line::Gap {
            self.settle(out);
        }
        match line {
            Line::Request(index) => self.held.push_back(index),
            Line::Response(index) => self.response(index, out),
            Line::Event if self.conversations.is_wanted(Some(record.get("session").word()), 0) => {
                out.add(api::notice(record).unwrap_or_else(|| Draft::bookkeeping(record.get("type").text(), record)));
            }
            Line::Gap => {
                out.about().has_gap = true;
                self.conversations.iter().for_each(|conversation| conversation.interrupt(out));
                out.add(Draft::bookkeeping("gap", record).because("The recorder could not write what came here."));
            }
            Line::TooNew => _ = out.damaged("it opens a capture in a newer format than this sightline reads"),
            Line::Unknown if self.conversations.is_wanted(None, 0) => _ = out.unknown("record", record),
            Line::Event | Line::Unknown | Line::Bookkeeping => {}
        }
        while let Some(index) = self.held.pop_front_if(|index| !self.traffic.awaits_edits(*index)) {
            self.exchange(index, out);
        }
        self.note_limits(out);
    }

    fn settle(&mut self, out: &mut Builder) {
        let place = out.place.clone();
        while let Some(index) = self.held.pop_front() {
            self.exchange(index, out);
            self.note_limits(out);
        }
        out.place = place;
    }

    fn is_outdated(&self) -> bool {
        self.is_outdated
    }
}

impl Requests {
    fn note_limits(&self, out: &mut Builder) {
        out.about().caveats.extend(self.file.caveats.iter().copied());
        let has_sealed = self.traffic.lists.has_sealed;
        out.about().caveats.extend(has_sealed.then_some(SEALED));
        let is_whole = !has_sealed && !out.about().caveats.contains(PARTIAL) && out.session().unknown() == 0;
        out.about().fully_captured = is_whole && !self.traffic.exchanges.is_empty();
    }

    fn exchange(&mut self, index: usize, out: &mut Builder) {
        if self.traffic.awaits_edits(index) {
            self.assumed.insert(index, self.traffic.exchanges[index].lists());
        }
        self.request(index, out);
        self.response(index, out);
    }

    fn request(&mut self, index: usize, out: &mut Builder) {
        let exchange = &self.traffic.exchanges[index];
        out.place = exchange.place.clone();
        let dialect = self.file.header.as_ref().and_then(|header| Dialect::of(&header.harness));
        if dialect.is_some_and(|dialect| dialect.is_side(&self.traffic, exchange, &out.session().store)) {
            if self.conversations.is_wanted(exchange.session.as_deref(), 0) {
                let draft = Draft::bookkeeping("side request", exchange.model.clone());
                out.add(draft.because("The harness asked for a title or a summary, outside the conversation."));
            }
            return;
        }
        let at = self.continued(exchange).unwrap_or_else(|| {
            let at = self.conversations.begin(exchange.session.clone(), out);
            if self.conversations[at].thread() == Some(ThreadId::MAIN) {
                out.about().cwd = self.file.header.as_ref().map(|header| header.cwd.clone());
            }
            at
        });
        let conversation = self.conversations.continue_with(at, exchange, &self.traffic.lists);
        self.open.insert(index, (at, conversation.request(exchange, &self.traffic.lists, dialect.is_some(), out)));
        if exchange.partial {
            out.about().caveats.insert(PARTIAL);
        }
    }

    fn response(&mut self, index: usize, out: &mut Builder) {
        let exchange = &self.traffic.exchanges[index];
        if exchange.reply.is_some()
            && let Some((at, number)) = self.open.remove(&index)
        {
            self.is_outdated |= self.assumed.remove(&index).is_some_and(|lists| lists != exchange.lists());
            self.conversations.response(at, exchange, number, &self.traffic.lists, out);
        }
    }

    /// The conversation that a request goes on with: by its history, else by its id.
    fn continued(&self, exchange: &Exchange) -> Option<usize> {
        let conversations = &self.conversations;
        let has_same_id = |at: usize| conversations[at].id == exchange.session;
        // A harness gives its sub-agents the session's id, and other instructions or tools.
        let is_same_agent = |&at: &usize| self.file.header.is_none() || conversations[at].is_set_up_as(exchange);
        let by_id = || conversations.with_id(exchange.session.as_ref()?).find(is_same_agent);
        conversations.by_history(exchange, &self.traffic.lists, has_same_id).or_else(by_id)
    }
}
