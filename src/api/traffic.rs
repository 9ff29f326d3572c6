//! The exchanges of a file, each put together with the history that the provider keeps for it.

use foldhash::HashMap;

use super::formats::Response;
use super::lists::Element;
use super::rendering::{Clearing, Renderer};
use super::usage::usage_of;
use super::{Api, BlockId, Exchange, List, Lists, Reply, assemble};
use crate::session::{Answer, Role, Stop, StopReason, Text, Usage, fingerprint};
use crate::source::Store;
use crate::text::json::{Document, Json};

/// Members of a body that hold more of the request: an SDK's options, or the parameters that LiteLLM logs apart.
const SETTINGS: [&str; 4] = ["config", "model_parameters", "optional_params", "extra_body"];
/// How many messages back the request is looked for whose clearing the next is expected to share.
const MAX_LOOKBACK: usize = 256;

/// The exchanges of one or more files, in the order of their requests.
#[derive(Default)]
pub struct Traffic {
    pub lists: Lists,
    pub exchanges: Vec<Exchange>,
    by_response: HashMap<u64, usize>,
    /// By the fingerprint of a conversation that the provider keeps.
    by_conversation: HashMap<u64, Vec<usize>>,
    renderer: Renderer,
    /// By exchange, what its request lets the provider clear, if it says.
    allowed: HashMap<usize, Clearing>,
    /// By a request's messages, what the provider cleared of them.
    cleared: HashMap<List, Clearing>,
}

/// What a key of a request's body holds.
pub(super) fn element(key: &str) -> Option<Element> {
    match key {
        "system" | "instructions" | "systemInstruction" | "system_instruction" => Some(Element::Instructions),
        "tools" | "functions" => Some(Element::Tool),
        "toolConfig" => Some(Element::ToolConfig),
        "messages" | "input" | "contents" => Some(Element::Input),
        _ => None,
    }
}

impl Traffic {
    /// The exchange whose response has the id with this fingerprint.
    pub fn answered_by(&self, response: u64) -> Option<usize> {
        self.by_response.get(&response).copied()
    }

    /// What a request added since the model last wrote, from the last block to the first.
    pub fn latest_input(&self, exchange: &Exchange) -> impl Iterator<Item = BlockId> {
        self.lists.backwards(exchange.messages).take_while(|&block| self.lists[block].role != Role::Assistant)
    }

    /// Whether a request offers any tool, in its list of tools or among its messages.
    pub fn offers_tools(&self, exchange: &Exchange) -> bool {
        exchange.lists().into_iter().any(|list| self.lists.has_tools(list))
    }

    /// Whether a response is still to say which of its request's results the provider cleared.
    pub fn awaits_edits(&self, index: usize) -> bool {
        self.allowed.get(&index).is_some_and(|allowed| allowed.may_clear_results)
    }

    /// Adds a request and returns its index. The lists that `exchange` has stay, unless the body has others.
    pub(super) fn add(&mut self, mut exchange: Exchange, path: &str, body: Json, store: &Store) -> usize {
        let inner = body.get("request").or(body);
        let holders = || SETTINGS.into_iter().map(|key| inner.get(key)).chain([inner]);
        for (key, value) in holders().flat_map(Json::members) {
            let Some(element) = element(&key) else { continue };
            let list = self.lists.extend(List::default(), element, value, store);
            if self.lists.len(list) > 0 {
                *exchange.list_mut(element) = list;
            }
        }
        let setting = |keys: &[&str]| holders().map(|holder| holder.first(keys)).fold(Json::ABSENT, Json::or);
        self.add_prompt(&mut exchange, inner, store);
        exchange.api = Api::at(path).or_else(|| Api::of_request(inner));
        let in_path = path.split_once("models/").and_then(|(_, rest)| rest.split(':').next());
        let in_path = in_path.or_else(|| Some(path.split_once("/model/")?.1.rsplit_once('/')?.0));
        let model = body.first(&["model", "modelId", "agent"]).text();
        exchange.model = in_path.unwrap_or(if model.is_empty() { &exchange.model } else { &model }).to_owned();

        let stored = [inner.get("prompt").get("id"), setting(&["cachedContent", "cached_content", "promptVariables"])];
        exchange.has_stored_tools =
            exchange.partial || inner.get("agent").is_string() || stored.iter().any(|id| !id.is_empty());
        exchange.partial = exchange.has_stored_tools || inner.get("context").at(0).int().is_some();
        // The token stands for a block that the model goes on with, and a search for pages that it reads.
        self.lists.has_sealed |=
            !inner.get("resumption").get("token").is_empty() || setting(&["web_search_options"]).exists();
        let thread = inner.get("thread").get("previous_message_id");
        let previous = setting(&["previous_response_id", "previous_interaction_id"]).or(thread);
        let conversation = setting(&["conversation"]);
        if !previous.is_empty() {
            self.resume(&mut exchange, self.answered_by(fingerprint(previous.escaped())), thread.exists());
        } else if !conversation.is_empty() && exchange.api == Some(Api::Responses) {
            let earlier = self.join_conversation(conversation.get("id").or(conversation));
            // In a bare body the key may be the program's own label, and the request then has the history itself.
            let history = earlier.map_or(List::default(), |earlier| self.exchanges[earlier].messages);
            if !self.lists.beginnings(exchange.messages).skip(1).any(|start| start == history) {
                self.resume(&mut exchange, earlier, false);
            }
        }

        let index = self.exchanges.len();
        let mut expected = Clearing::default();
        if inner.get("context_management").is_object() {
            self.allowed.insert(index, Clearing::allowed_by(inner));
            // The provider clears anew for each request. Until this one's response says how much, the last one's holds.
            let mut earlier = self.lists.beginnings(exchange.messages).take(MAX_LOOKBACK);
            expected = earlier.find_map(|start| self.cleared.get(&start)).cloned().unwrap_or_default();
        }
        self.exchanges.push(exchange);
        self.render(index, &expected, store);
        index
    }

    /// `prompt` is the whole input of a completion, or a stored prompt with values for its variables.
    fn add_prompt(&mut self, exchange: &mut Exchange, body: Json, store: &Store) {
        let prompt = body.get("prompt");
        if prompt.is_string() && exchange.messages == List::default() {
            exchange.messages = self.lists.extend(List::default(), Element::Input, prompt, store);
        }
        for (_, value) in prompt.get("variables").or(body.get("promptVariables")).members() {
            exchange.instructions = self.lists.extend(exchange.instructions, Element::Instructions, value, store);
        }
    }

    /// Files the next exchange under its conversation, and returns the last one that added to that.
    fn join_conversation(&mut self, id: Json) -> Option<usize> {
        let exchanges = self.by_conversation.entry(fingerprint(id.raw())).or_default();
        let has_failed =
            |at: &mut usize| self.exchanges[*at].reply.as_ref().is_some_and(|reply| reply.answer == Answer::Failed);
        while exchanges.pop_if(has_failed).is_some() {}
        let last = exchanges.last().copied();
        exchanges.push(self.exchanges.len());
        last
    }

    /// Puts the history that the provider keeps before a request's own messages.
    fn resume(&mut self, exchange: &mut Exchange, earlier: Option<usize>, inherits_setup: bool) {
        let Some(earlier) = earlier.map(|index| &self.exchanges[index]) else {
            exchange.partial = true;
            exchange.lacks_start = true;
            exchange.has_stored_tools |= inherits_setup;
            return;
        };
        let history = self.lists.join(earlier.messages, earlier.output());
        exchange.messages = self.lists.join(history, exchange.messages);
        exchange.partial |= earlier.partial || earlier.reply.is_none();
        exchange.session = exchange.session.take().or_else(|| earlier.session.clone());
        if earlier.api == Some(Api::Interactions) {
            exchange.api = earlier.api;
        }
        if inherits_setup {
            exchange.has_stored_tools |= earlier.has_stored_tools;
            for (own, kept) in
                [(&mut exchange.instructions, earlier.instructions), (&mut exchange.tools, earlier.tools)]
            {
                if *own == List::default() {
                    *own = kept;
                }
            }
        }
    }

    fn render(&mut self, index: usize, clearing: &Clearing, store: &Store) {
        let exchange = &mut self.exchanges[index];
        let [tools, mut messages] = self.renderer.render(exchange.tools, exchange.messages, &mut self.lists);
        if !clearing.is_none() {
            messages = clearing.apply(exchange.messages, messages, &mut self.lists, store);
        }
        exchange.rendered = Some([tools, messages]).filter(|&lists| lists != [exchange.tools, exchange.messages]);
    }

    /// Gives a request its response: a JSON body, the events of a stream, or either of those inside a string.
    /// What `reply` says already is from the record around the body.
    pub(super) fn answer(&mut self, index: usize, mut reply: Reply, status: Option<i64>, body: Json, store: &Store) {
        let document = assembled(body, &mut reply);
        let body = document.as_ref().map_or(body, Document::root);
        let body = Some(body.get("response")).filter(|inner| inner.is_object()).unwrap_or(body);
        let error = body.first(&["error", "Error"]);
        let is_refused = status.is_some_and(|status| status >= 400) || !error.is_empty();
        let response = Response::of(body).or_else(|| (!is_refused).then(|| plain_response(body))).unwrap_or_default();
        if is_refused {
            let status = status.map(|status| format!("HTTP {status}")).unwrap_or_default();
            let cause = error.first(&["message", "Message"]).or(error).or(body);
            reply.answer = Answer::Failed;
            reply.error = Text::join([status.into(), cause.into(), reply.error], ": ");
        } else if response.answer != Answer::Given {
            reply.answer = response.answer;
        }
        reply.error = Text::join([reply.error, response.cause], ": ");
        if reply.error.is_empty() && matches!(response.stop.reason(), StopReason::Refused | StopReason::MalformedCall) {
            reply.error = response.stop.word().into();
        }
        if reply.error.is_empty() && response.answer == Answer::Failed {
            reply.error = "The response failed, and does not say why.".into();
        }
        let mut decode = |values: Vec<Json>| {
            values
                .into_iter()
                .fold(List::default(), |list, value| self.lists.extend(list, Element::Output, value, store))
        };
        reply.output = decode(response.output);
        reply.unfinished = decode(response.unfinished);
        reply.is_resumable = response.is_resumable;
        self.lists.has_sealed |= response.is_grounded;
        self.lists.note_prefill(self.exchanges[index].messages, reply.output, store);
        let id = body.first(&["id", "responseId", "response_id"]);
        if !id.is_empty() {
            reply.id = fingerprint(id.escaped());
        }
        if reply.id != 0 {
            self.by_response.insert(reply.id, index);
        }
        let usage = Some(usage_of(body)).filter(|usage| usage.input + usage.output > 0 || usage.cost.is_some());
        reply.usage = usage.map_or(reply.usage, |usage| Usage { cost: reply.usage.cost.or(usage.cost), ..usage });
        reply.stop = response.stop;
        let allowed = self.allowed.remove(&index);
        let clearing = allowed.clone().unwrap_or_default().as_reported(body);
        if reply.answer != Answer::Failed && (allowed.is_some() || !clearing.is_none()) {
            self.render(index, &clearing, store);
            if !clearing.is_none() {
                self.cleared.insert(self.exchanges[index].messages, clearing);
            }
        }
        let exchange = &mut self.exchanges[index];
        exchange.api = Api::settled(exchange.api, response.api);
        exchange.reply = Some(reply);
    }
}

/// The body that a stream or a string holds. A stream that did not end makes the reply a failed or an aborted one.
fn assembled(body: Json, reply: &mut Reply) -> Option<Document> {
    // boto3 returns the events under this key.
    let body = Some(body.get("stream")).filter(|events| events.is_array()).unwrap_or(body);
    let whole = match body.is_string() {
        true => assemble::body(body.text().as_bytes())?,
        false => assemble::body(Some(body).filter(|body| body.is_array())?.raw())?,
    };
    if !whole.finished {
        reply.answer = if whole.error.is_some() { Answer::Failed } else { Answer::Aborted };
        reply.error = whole.error.filter(|_| whole.body["error"].is_null()).unwrap_or_default().into();
    }
    Document::parse(whole.body.to_string())
}

/// A response that was logged as just its message, its blocks or its text.
fn plain_response(body: Json) -> Response {
    let message = Some(body.get("message")).filter(|message| message.is_object()).unwrap_or(body);
    let is_output = !message.is_object() || message.first(&["role", "content", "parts", "tool_calls"]).exists();
    let stop = Stop::from_word(body.first(&["finish_reason", "stop_reason", "stopReason"]).word());
    Response { output: Vec::from_iter(is_output.then_some(message)), stop, ..Response::default() }
}
