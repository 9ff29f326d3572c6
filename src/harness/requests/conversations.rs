//! The conversations of one file, which may be interleaved, and the means to tell which one a request belongs to.

use foldhash::HashMap;

use super::conversation::Conversation;
use crate::api::{BlockId, Exchange, List, Lists};
use crate::harness::Target;
use crate::session::{Builder, Kind, Role, ThreadId};

/// A reply shorter than this, such as "OK", can be from any conversation.
const MIN_DISTINCT_BYTES: usize = 24;
/// How many messages back a history is looked up, and how many conversations with that history are tried.
const MAX_LOOKBACK: usize = 256;

#[derive(Default)]
pub struct Conversations {
    /// The one conversation to read, by the start of its id or by its number.
    wanted: Option<String>,
    all: Vec<Conversation>,
    /// The conversations whose last request had exactly these messages.
    by_messages: HashMap<List, Vec<usize>>,
    /// The conversation in which the model last wrote a block.
    by_reply: HashMap<BlockId, usize>,
    by_id: HashMap<String, Vec<usize>>,
    has_main: bool,
}

impl std::ops::Index<usize> for Conversations {
    type Output = Conversation;

    fn index(&self, at: usize) -> &Conversation {
        &self.all[at]
    }
}

impl Conversations {
    pub fn new(target: &Target) -> Self {
        Self { wanted: target.session.clone(), ..Self::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Conversation> {
        self.all.iter()
    }

    /// Of the conversations that `accepts` allows, the one whose whole history a request repeats, else a reply of it.
    pub fn by_history(&self, exchange: &Exchange, lists: &Lists, accepts: impl Fn(usize) -> bool) -> Option<usize> {
        let by_messages = lists.beginnings(exchange.messages).take(MAX_LOOKBACK).find_map(|start| {
            let mut candidates = self.by_messages.get(&start)?.iter().rev().take(MAX_LOOKBACK).copied();
            let added = lists.after(exchange.messages, lists.len(start));
            candidates.find(|&at| accepts(at) && self.all[at].goes_on_with(&added))
        });
        let is_telling = |&block: &BlockId| {
            exchange.session.is_some()
                || lists[block].kind == Kind::Summary
                || !lists[block].call_id.is_empty()
                || lists[block].text.len() >= MIN_DISTINCT_BYTES
        };
        // A prefilled reply comes back as one message with the rest of it, so the history is the same only block by block.
        let completes_prefill = |at: usize| {
            let own = self.all[at].messages();
            lists.backwards(own).next().is_some_and(|last| lists[last].role == Role::Assistant) && {
                let shared = lists.shared(own, exchange.messages);
                let added = lists.after(exchange.messages, shared);
                added.starts_with(&lists.after(own, shared)) && self.all[at].goes_on_with(&added)
            }
        };
        by_messages.or_else(|| {
            lists.backwards(exchange.messages).find_map(|block| {
                let at = *self.by_reply.get(&block)?;
                (accepts(at) && (is_telling(&block) || completes_prefill(at))).then_some(at)
            })
        })
    }

    /// The latest few, newest first.
    pub fn with_id(&self, id: &str) -> impl Iterator<Item = usize> {
        self.by_id.get(id).into_iter().flatten().rev().take(MAX_LOOKBACK).copied()
    }

    /// The first conversation that is wanted becomes the main thread, and the others are named by id or number.
    pub fn begin(&mut self, id: Option<String>, out: &mut Builder) -> usize {
        let at = self.all.len();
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
                ThreadId::MAIN
            }
        });
        self.all.push(Conversation::new(id, thread));
        at
    }

    /// Begins a sub-agent's conversation, which is wanted if its parent's is.
    pub fn begin_in(&mut self, thread: Option<ThreadId>) -> usize {
        self.all.push(Conversation::new(None, thread));
        self.all.len() - 1
    }

    /// Files a conversation under its next request, which the caller goes on to add to it.
    pub fn continue_with(&mut self, at: usize, exchange: &Exchange, lists: &Lists) -> &mut Conversation {
        let conversation = &mut self.all[at];
        if let Some(others) = self.by_messages.get_mut(&conversation.messages())
            && let Some(place) = others.iter().rposition(|&other| other == at)
        {
            others.remove(place);
        }
        self.by_messages.entry(exchange.messages).or_default().push(at);
        let added = lists.after(exchange.messages, lists.shared(conversation.messages(), exchange.messages));
        let written = added.into_iter().filter(|&block| lists[block].role == Role::Assistant);
        self.by_reply.extend(written.map(|block| (block, at)));
        conversation
    }

    /// Adds the response to a conversation's request with this number.
    pub fn response(&mut self, at: usize, exchange: &Exchange, number: u32, lists: &Lists, out: &mut Builder) {
        let Some(reply) = &exchange.reply else { return };
        out.place = reply.place.clone();
        self.by_reply.extend(lists.backwards(reply.output).map(|block| (block, at)));
        self.all[at].response(exchange, number, lists, out);
    }

    /// Conversations are numbered from 1.
    pub fn is_wanted(&self, id: Option<&str>, number: usize) -> bool {
        self.wanted.as_deref().is_none_or(|wanted| id.map_or(wanted.parse() == Ok(number), |id| id.starts_with(wanted)))
    }
}
