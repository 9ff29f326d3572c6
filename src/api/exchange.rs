//! A request and its response, decoded.

use super::lists::Element;
use super::{Api, List, Lists};
use crate::session::{Answer, Builder, Evidence, Place, Request, Stop, Text, Usage};

#[derive(Clone, Default)]
pub struct Exchange {
    /// Where and when the request was recorded.
    pub place: Place,
    /// `None` for plain text messages, which read the same in more than one API.
    pub api: Option<Api>,
    pub model: String,
    pub instructions: List,
    pub tools: List,
    /// As they were sent, after any history that the provider keeps.
    pub messages: List,
    /// The tools and the messages that the model got, if the provider was told to change them or says that it did.
    pub rendered: Option<[List; 2]>,
    /// The id of the session, the sub-agent or the conversation, if the record has one.
    pub session: Option<String>,
    /// Some of what the model got is not in the file: a history that the provider keeps, or a damaged part.
    pub partial: bool,
    /// It goes on from a history that the file does not have.
    pub lacks_start: bool,
    /// Whether the request may offer tools that the provider keeps, as a stored prompt or a cache does.
    pub has_stored_tools: bool,
    /// `None` while it is in flight, and in a file of requests alone.
    pub reply: Option<Reply>,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub place: Place,
    pub answer: Answer,
    pub stop: Stop,
    /// The fingerprint of the provider's id for it, or 0.
    pub id: u64,
    pub output: List,
    /// What the model began to write and the provider left out of its output.
    pub unfinished: List,
    /// Whether the provider gave a token by which a later request may bring that back.
    pub is_resumable: bool,
    pub usage: Usage,
    /// Why it failed, or why the provider stopped it.
    pub error: Text,
    /// No connection was made, so the model got nothing.
    pub unsent: bool,
}

impl Exchange {
    pub(super) fn list_mut(&mut self, element: Element) -> &mut List {
        match element {
            Element::Instructions => &mut self.instructions,
            Element::Tool | Element::ToolConfig => &mut self.tools,
            Element::Input | Element::Output => &mut self.messages,
        }
    }

    /// The system prompt, the tools and the messages, as the model got them.
    pub fn lists(&self) -> [List; 3] {
        let [tools, messages] = self.rendered.unwrap_or([self.tools, self.messages]);
        [self.instructions, tools, messages]
    }

    /// Whether tools may be on offer that no block names.
    pub fn has_unlisted_tools(&self, lists: &Lists) -> bool {
        self.has_stored_tools
            || self.lists().into_iter().chain([self.output()]).any(|list| lists.has_unlisted_tools(list))
    }

    /// What the model wrote in answer.
    pub fn output(&self) -> List {
        self.reply.as_ref().map(|reply| reply.output).unwrap_or_default()
    }

    /// The request, for a session that knows it from this exchange alone.
    pub fn request(&self, out: &mut Builder) -> Request {
        let reply = self.reply.clone().unwrap_or_default();
        Request {
            model: out.intern(&self.model),
            api: out.intern(self.api.map_or("", Api::name)),
            carries_flag: self.api.map(Api::carries_flag),
            evidence: Evidence::Wire,
            answer: reply.answer,
            stop: reply.stop,
            usage: reply.usage,
            response: reply.id,
            time: self.place.time.unwrap_or(0),
            ..Request::default()
        }
    }
}
