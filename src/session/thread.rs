//! A thread: one agent's conversation, and the requests that it made.

use super::{ItemId, Name, Stop, Usage};
use crate::text::time::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(u16);

impl ThreadId {
    pub const MAIN: Self = Self(0);

    pub(super) fn at(index: usize) -> Self {
        Self(u16::try_from(index).unwrap_or(u16::MAX))
    }

    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// `None` for the main thread.
    pub agent: Option<String>,
    /// What a sub-agent is for, in a few words.
    pub title: Option<String>,
    /// The call that started a sub-agent. Set by [`Builder::started_by`](super::Builder::started_by).
    pub call: Option<ItemId>,
    /// The item in the parent's thread that brought the sub-agent's report.
    pub report: Option<ItemId>,
    /// Whether the definitions are all the tools on offer, so that any other name is an unknown tool.
    pub tools_known: bool,
    /// Whether it goes on from a history that only the provider has, which may hold any call.
    pub lacks_start: bool,
    pub(super) items: Vec<ItemId>,
    pub(super) prompts: Vec<ItemId>,
    pub(super) definitions: Vec<ItemId>,
    pub(super) listings: Vec<ItemId>,
    pub(super) unread: Vec<ItemId>,
    pub(super) requests: Vec<Request>,
}

/// What a delivery rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Derived by the harness's known rules. An extension can break those and leave no trace.
    #[default]
    Log,
    /// Seen in a captured request, or in the log's own journal of requests.
    Wire,
}

impl Evidence {
    /// The `evidence` field of the output.
    pub fn word(evidence: Option<Self>) -> &'static str {
        match evidence {
            Some(Self::Log) => "log",
            Some(Self::Wire) => "wire",
            None => "unknown",
        }
    }
}

/// How a request ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Answer {
    #[default]
    Given,
    Aborted,
    Failed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub model: Name,
    /// The provider's request format, if the log names it.
    pub api: Name,
    /// Whether a result's error flag reaches the model in this request; `None` if the inputs do not tell.
    pub carries_flag: Option<bool>,
    pub evidence: Evidence,
    /// The input has only part of what it held. The rest is assumed from the request before.
    pub is_incomplete: bool,
    /// The input does not have all that the model wrote in answer.
    pub lacks_reply: bool,
    pub answer: Answer,
    /// Why the response stopped, if the input says.
    pub stop: Stop,
    pub usage: Usage,
    /// The [`fingerprint`](super::fingerprint) of the provider's response id, or 0.
    pub response: u64,
    /// 0 if the log does not say.
    pub time: Millis,
    /// The request that this one continues, or 0. After a rewind it is not the one before. Set by the builder.
    pub parent: u32,
    /// How many items the session had when the request was made. Set by the builder.
    pub position: u32,
}

impl Thread {
    /// In the order read.
    pub fn items(&self) -> &[ItemId] {
        &self.items
    }

    /// The items that open turns.
    pub fn prompts(&self) -> &[ItemId] {
        &self.prompts
    }

    /// Every tool definition that was ever on offer.
    pub fn definitions(&self) -> &[ItemId] {
        &self.definitions
    }

    /// The items that list skills, hold a server's instructions or give its state.
    pub fn listings(&self) -> &[ItemId] {
        &self.listings
    }

    /// The blocks of unknown kinds in its requests and responses. Any of them may be a call or a result.
    pub fn unread(&self) -> &[ItemId] {
        &self.unread
    }

    /// Request N is at index N - 1.
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    pub fn request(&self, number: u32) -> Option<&Request> {
        self.requests.get((number as usize).checked_sub(1)?)
    }

    /// The number of the last request, or 0.
    pub fn last_request(&self) -> u32 {
        self.requests.len() as u32
    }

    /// The number of the first request made after an item was read, which may be yet to come.
    pub fn request_after(&self, id: ItemId) -> u32 {
        self.requests.partition_point(|request| request.position as usize <= id.index()) as u32 + 1
    }

    /// This thread's items that were read before `id`.
    pub fn before(&self, id: ItemId) -> &[ItemId] {
        &self.items[..self.count_below(id.index())]
    }

    /// This thread's items that were read after `id`.
    pub fn after(&self, id: ItemId) -> &[ItemId] {
        &self.items[self.count_below(id.index() + 1)..]
    }

    /// How many of its items have a lower index. Only the other threads' items leave that in doubt, and most
    /// sessions have none.
    fn count_below(&self, index: usize) -> usize {
        let gaps = self.items.last().map_or(0, |last| last.index() + 1) - self.items.len();
        let most = index.min(self.items.len());
        let least = index.saturating_sub(gaps).min(most);
        least + self.items[least..most].partition_point(|other| other.index() < index)
    }

    /// The items from the prompt at or before `id` up to the next prompt.
    pub fn turn(&self, id: ItemId) -> &[ItemId] {
        let next = self.prompts.partition_point(|&prompt| prompt <= id);
        let start = next.checked_sub(1).map_or(0, |index| self.before(self.prompts[index]).len());
        let end = self.prompts.get(next).map_or(self.items.len(), |&prompt| self.before(prompt).len());
        &self.items[start..end]
    }
}
