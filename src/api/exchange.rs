//! A request and its response, decoded.

use foldhash::HashMap;

use super::lists::Element;
use super::{Api, BlockId, List, Lists, assemble};
use crate::session::Evidence;
use crate::session::{Answer, Builder, Place, Request, Role, Stop, Text, Usage, fingerprint};
use crate::source::Store;
use crate::text::json::{Document, Json};

#[derive(Clone, Default)]
pub struct Exchange {
    /// Where and when the request was recorded.
    pub place: Place,
    /// `None` for plain text messages, which read the same in more than one API.
    pub api: Option<Api>,
    pub model: String,
    pub instructions: List,
    pub tools: List,
    pub messages: List,
    /// The id of the session, the sub-agent or the conversation, if the record has one.
    pub session: Option<String>,
    /// Some of what the model got is not in the file: a history that the provider keeps, or a damaged part.
    pub partial: bool,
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
    pub usage: Usage,
    /// Why it failed.
    pub error: Text,
    /// No connection was made, so the model got nothing.
    pub unsent: bool,
}

/// The exchanges of one or more files, in the order of their requests.
#[derive(Default)]
pub struct Traffic {
    pub lists: Lists,
    pub exchanges: Vec<Exchange>,
    by_response: HashMap<u64, usize>,
}

/// What a key of a request's body holds.
pub(super) fn element(key: &str) -> Option<Element> {
    match key {
        "system" | "instructions" | "systemInstruction" | "system_instruction" => Some(Element::Instructions),
        "tools" | "functions" => Some(Element::Tool),
        "messages" | "input" | "contents" => Some(Element::Input),
        _ => None,
    }
}

/// The API that a request's body is for, going by what only one of them has.
fn api_of(body: Json) -> Option<Api> {
    let messages = body.get("messages");
    let tool = body.get("tools").at(0);
    let has_role = |role| messages.elements().any(|message| message.get("role").word() == role);
    let has_result = |message: Json| message.get("content").at(0).get("tool_use_id").exists();
    match () {
        () if body.get("contents").exists() => Some(Api::Gemini),
        () if body.get("input").exists() => Some(Api::Responses),
        () if tool.get("input_schema").exists() || body.get("system").exists() => Some(Api::Messages),
        () if tool.get("function").exists() || has_role("tool") || has_role("system") => Some(Api::ChatCompletions),
        () => messages.elements().any(has_result).then_some(Api::Messages),
    }
}

impl Exchange {
    pub(super) fn list_mut(&mut self, element: Element) -> &mut List {
        match element {
            Element::Instructions => &mut self.instructions,
            Element::Tool => &mut self.tools,
            Element::Input | Element::Output => &mut self.messages,
        }
    }

    /// The system prompt, the tools and the messages.
    pub fn lists(&self) -> [List; 3] {
        [self.instructions, self.tools, self.messages]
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

    /// Adds a request and returns its index. The lists that `exchange` has stay, unless the body has others.
    pub(super) fn add(&mut self, mut exchange: Exchange, path: &str, body: Json, store: &Store) -> usize {
        let inner = body.get("request").or(body);
        for (key, value) in inner.members().chain(inner.get("config").members()) {
            if let Some(element) = element(&key).filter(|_| value.exists()) {
                *exchange.list_mut(element) = self.lists.extend(List::default(), element, value, store);
            }
        }
        exchange.api = Api::at(path).or_else(|| api_of(inner));
        let in_path = path.split_once("models/").and_then(|(_, rest)| rest.split(':').next());
        let in_path = in_path.or_else(|| Some(path.split_once("/model/")?.1.rsplit_once('/')?.0));
        exchange.model = in_path.map_or_else(|| body.get("model").text().into_owned(), str::to_owned);
        let previous = inner.get("previous_response_id").or(inner.get("thread").get("previous_message_id"));
        if !previous.is_empty() {
            self.resume(&mut exchange, fingerprint(previous.escaped()));
        }
        let kept_by_provider = [inner.get("conversation"), inner.get("prompt").get("id"), inner.get("cachedContent")];
        exchange.partial |= kept_by_provider.iter().any(|reference| !reference.is_empty());
        self.exchanges.push(exchange);
        self.exchanges.len() - 1
    }

    /// Puts the conversation that the provider keeps before a request's own messages.
    fn resume(&mut self, exchange: &mut Exchange, response: u64) {
        let Some(earlier) = self.answered_by(response).map(|index| &self.exchanges[index]) else {
            exchange.partial = true;
            return;
        };
        let history = self.lists.join(earlier.messages, earlier.output());
        exchange.messages = self.lists.join(history, exchange.messages);
        exchange.partial |= earlier.partial;
        exchange.session = exchange.session.take().or_else(|| earlier.session.clone());
        if exchange.api != Some(Api::Responses) {
            for (own, kept) in
                [(&mut exchange.instructions, earlier.instructions), (&mut exchange.tools, earlier.tools)]
            {
                if *own == List::default() {
                    *own = kept;
                }
            }
        }
    }

    /// Gives a request its response: a JSON body, the events of a stream, or either of those inside a string.
    pub(super) fn answer(&mut self, index: usize, mut reply: Reply, status: Option<i64>, body: Json, store: &Store) {
        let streamed = body.is_string() || body.is_array();
        let bytes = || if body.is_string() { body.text().as_bytes().to_vec() } else { body.raw().to_vec() };
        let whole = streamed.then(|| assemble::body(&bytes())).flatten();
        if let Some(whole) = whole.as_ref().filter(|whole| !whole.finished) {
            reply.answer = if whole.error.is_some() { Answer::Failed } else { Answer::Aborted };
            reply.error = whole.error.clone().unwrap_or_default().into();
        }
        let document = whole.and_then(|whole| Document::parse(whole.body.to_string()));
        let body = document.as_ref().map_or(body, Document::root);
        let body = body.get("response").or(body);
        let (api, output) = output_of(body);
        if status.is_some_and(|status| status >= 400) || !body.get("error").is_empty() {
            let status = status.map(|status| format!("HTTP {status}")).unwrap_or_default();
            let cause = body.get("error").get("message").or(body.get("error")).or(body);
            reply.answer = Answer::Failed;
            reply.error = Text::join([status.into(), cause.into(), reply.error], ": ");
        } else {
            reply.output = self.lists.extend(List::default(), Element::Output, output, store);
        }
        let id = body.get("id").or(body.get("responseId"));
        if !id.is_empty() {
            reply.id = fingerprint(id.escaped());
        }
        if reply.id != 0 {
            self.by_response.insert(reply.id, index);
        }
        reply.usage = usage_of(body);
        reply.stop = stop_of(body);
        let exchange = &mut self.exchanges[index];
        exchange.api = exchange.api.or(api);
        exchange.reply = Some(reply);
    }
}

/// Why a response stopped. A refusal comes first, since OpenAI ends one with an ordinary `stop`.
fn stop_of(body: Json) -> Stop {
    let choice = body.get("choices").at(0);
    let mut parts = body.get("output").elements().flat_map(|item| item.get("content").elements());
    if !choice.get("message").get("refusal").is_empty() || parts.any(|part| part.get("type").word() == "refusal") {
        return Stop::from_word("refusal");
    }
    let block_reason = body.get("promptFeedback").get("blockReason");
    if !block_reason.is_empty() {
        return Stop::from_word(block_reason.word()).or(Stop::from_word("blocked"));
    }
    let fields = [
        choice.get("finish_reason"),
        body.get("candidates").at(0).get("finishReason"),
        body.get("candidates").at(0).get("finish_reason"),
        body.get("incomplete_details").get("reason"),
        body.get("stop_reason"),
        body.get("stopReason"),
        body.get("done_reason"),
        body.get("finish_reason"),
        body.get("status"),
    ];
    fields.into_iter().map(|field| Stop::from_word(field.word())).fold(Stop::default(), Stop::or)
}

/// What the model wrote in a response, and the API that this shape belongs to.
pub(super) fn output_of(body: Json) -> (Option<Api>, Json) {
    match () {
        () if body.get("choices").is_array() => (Some(Api::ChatCompletions), body.get("choices").at(0).get("message")),
        () if body.get("candidates").is_array() => (Some(Api::Gemini), body.get("candidates").at(0).get("content")),
        () if body.get("output").is_array() => (Some(Api::Responses), body.get("output")),
        () if body.get("type").word() == "message" && body.get("content").is_array() => (Some(Api::Messages), body),
        () if body.get("message").is_object() => (None, body.get("message")),
        () if body.is_object() && !["role", "content", "tool_calls"].iter().any(|key| body.get(key).exists()) => {
            (None, Json::ABSENT)
        }
        () => (None, body),
    }
}

/// Anthropic and Bedrock count cached tokens apart from the input; the others include them.
fn usage_of(body: Json) -> Usage {
    let counts = body.get("usage").or(body.get("usageMetadata"));
    let has = |key| counts.get(key).exists();
    let fields = |keys: [&str; 4]| keys.map(|key| counts.get(key));
    let with_details = |input, details, output| {
        let details = counts.get(details);
        let cached = details.get("cached_tokens");
        Usage::inclusive([counts.get(input), cached, details.get("cache_write_tokens"), counts.get(output)])
    };
    let usage = if has("promptTokenCount") {
        Usage::inclusive(fields(["promptTokenCount", "cachedContentTokenCount", "", "candidatesTokenCount"]))
            .with_thinking(counts.get("thoughtsTokenCount"))
    } else if has("prompt_tokens") {
        with_details("prompt_tokens", "prompt_tokens_details", "completion_tokens")
    } else if has("input_tokens_details") {
        with_details("input_tokens", "input_tokens_details", "output_tokens")
    } else if has("inputTokens") {
        Usage::exclusive(fields(["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "outputTokens"]))
    } else {
        Usage::exclusive(fields([
            "input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
        ]))
    };
    usage.with_cost(counts.get("cost"))
}
