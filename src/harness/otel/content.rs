//! What a request held and what the model answered, as far as a span or its log records tell.

use foldhash::HashMap;
use serde_json::{Value, json};

use super::attributes::{Attributes, elements, plain};
use super::dialects::{self, AI_SDK_REPLY};
use super::parts::Message;
use crate::api::{Element, List, Lists, MessageId};
use crate::session::fingerprint;
use crate::source::Store;
use crate::text::json::{Document, Json, Tape};

/// Why a trace has less than the request did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Omission {
    ContentOff,
    ValueCut,
    AttributesDropped,
    KeptByProvider,
}

#[derive(Clone, Copy, Default)]
pub struct Content {
    pub instructions: List,
    pub tools: List,
    pub input: List,
    pub output: List,
    /// Why the input may lack some of the messages, if it may.
    pub omission: Option<Omission>,
    /// Whether the input came from an attribute that repeats every message, as that of the next request then will.
    pub has_raw_input: bool,
    /// Whether the output is all that the model wrote.
    pub has_reply: bool,
}

impl Content {
    pub fn has_input(&self) -> bool {
        self.input != List::default()
    }

    fn omit(&mut self, cause: Omission) {
        self.omission.get_or_insert(cause);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Field {
    Instructions,
    Tools,
    Input,
    Output,
}

#[derive(Clone, Copy)]
struct Decoded {
    id: MessageId,
    is_system: bool,
    is_redacted: bool,
    has_result: bool,
}

#[derive(Default)]
pub struct Decoder {
    pub lists: Lists,
    /// By the fingerprint of how the trace spells them. Every request repeats the conversation so far.
    decoded: HashMap<(Field, u64), Decoded>,
}

/// Adds to the content of one request.
pub struct Reading<'a> {
    pub content: &'a mut Content,
    pub decoder: &'a mut Decoder,
    pub store: &'a mut Store,
}

impl Reading<'_> {
    /// Takes the attributes of a span, or of the log record that stands in for them.
    pub fn attributes(&mut self, attributes: &Attributes, were_dropped: bool) {
        let fields = [
            (Field::Instructions, dialects::keys(|dialect| dialect.instructions)),
            (Field::Tools, dialects::keys(|dialect| dialect.tools)),
            (Field::Input, dialects::keys(|dialect| dialect.input)),
            (Field::Output, dialects::keys(|dialect| dialect.output)),
        ];
        let has_raw_input = were_dropped && self.raw_input(attributes);
        self.content.has_raw_input |= has_raw_input;
        for (field, mut keys) in fields.into_iter().filter(|(field, _)| !has_raw_input || *field != Field::Input) {
            keys.find(|key| match key.ends_with('.') {
                true => self.numbered(field, attributes.numbered(key), were_dropped),
                false => self.list(field, attributes.get(key)),
            });
        }
        if self.content.output == List::default() {
            self.ai_sdk_reply(attributes);
        }
        if were_dropped {
            self.content.omission = Some(Omission::AttributesDropped);
            self.content.tools = List::default();
            self.content.has_reply = false;
        }
    }

    /// Takes the messages from the one attribute that repeats them all, which can outlast the limit on their count.
    /// Returns whether it has them in a known form.
    fn raw_input(&mut self, attributes: &Attributes) -> bool {
        let Some(raw) = Document::parse(attributes.fact(|dialect| dialect.raw_input).text().as_bytes()) else {
            return false;
        };
        let items = raw.root().first(&["messages", "input"]).or(raw.root());
        let messages = || items.elements().filter(|&item| is_message(item));
        let Some(first) = messages().next() else { return false };
        // The Responses API has its instructions beside the input, so only the numbered list opens with them.
        if !is_system(first.get("role")) {
            for key in dialects::keys(|dialect| dialect.input).filter(|key| key.ends_with('.')) {
                let opening = attributes.numbered(key).into_iter().take_while(|it| is_system(it.get("role")));
                self.numbered(Field::Input, opening.collect(), true);
            }
        }
        for item in messages() {
            self.add(Field::Input, fingerprint(item.raw()), || from_item(item));
        }
        true
    }

    /// Takes one message of the older conventions, which have an event for each.
    pub fn event(&mut self, name: &str, body: Json) {
        let Some(role) = role_of_event(name) else { return };
        let field = if name == "gen_ai.choice" { Field::Output } else { Field::Input };
        let parsed = Document::parse(if body.is_string() { body.text().into_owned() } else { plain(body).to_string() });
        let body = parsed.as_ref().map_or(Json::ABSENT, Document::root);
        let message = body.get("message").or(body);
        let is_first_choice = body.get("index").int().is_none_or(|index| index == 0);
        // With content off, a result keeps its id, and only the user's message shows that the text was left out.
        let is_textless_result = role == "tool" && !message.get("content").exists() && self.content.omission.is_some();
        if !is_first_choice || is_textless_result {
            return;
        }
        // The history repeats a reply's calls without the text that came with them, though that was sent.
        let calls = message.get("tool_calls");
        let has_only_calls = calls.exists() && !message.get("content").exists();
        let key = |value: Json| fingerprint(value.raw()) ^ fingerprint(role);
        let decoded = self.add(field, key(if has_only_calls { calls } else { message }), || Message::of(message, role));
        if field == Field::Output && calls.exists() {
            self.decoder.decoded.insert((Field::Input, key(calls)), decoded);
        }
    }

    /// Returns whether the attribute is there.
    fn list(&mut self, field: Field, value: Json) -> bool {
        if !value.exists() {
            return false;
        }
        if value.word() == dialects::REDACTED {
            self.content.omit(Omission::ContentOff);
            return true;
        }
        let text = if value.is_string() { value.text() } else { plain_list(value).into() };
        let is_whole = match field {
            Field::Instructions => self.instructions(&text),
            _ => each_element(text.as_bytes(), |element| self.element(field, element)),
        };
        match field {
            _ if is_whole => {}
            Field::Tools => self.content.tools = List::default(),
            Field::Output => self.content.has_reply = false,
            Field::Instructions | Field::Input => self.content.omit(Omission::ValueCut),
        }
        true
    }

    /// A list of parts, or plain text. Returns whether it is whole.
    fn instructions(&mut self, text: &str) -> bool {
        let parts = Document::parse(text).filter(|parts| parts.root().is_array());
        let is_cut = parts.is_none() && text.starts_with("[{");
        if !is_cut {
            self.add(Field::Instructions, fingerprint(text), || {
                let content = parts.map_or(text.into(), |parts| plain(parts.root()));
                from_value(&json!({ "content": content }), "system")
            });
        }
        !is_cut
    }

    fn element(&mut self, field: Field, element: Json) {
        self.add(field, fingerprint(element.raw()), || match field {
            Field::Tools => definition(plain(element)),
            Field::Output => Message::of(element, "assistant"),
            Field::Instructions | Field::Input => Message::of(element, "user"),
        });
    }

    /// Returns whether there are any.
    fn numbered(&mut self, field: Field, mut elements: Vec<Attributes>, were_dropped: bool) -> bool {
        let is_there = !elements.is_empty();
        if were_dropped && field == Field::Input {
            // The limit can fall inside a message, at either end.
            elements.pop_if(|last| !is_whole_message(last));
            elements.retain(|element| element.get("role").exists());
        }
        for element in elements {
            let pairs =
                element.0.iter().map(|(key, value)| fingerprint(key).wrapping_mul(fingerprint(value.raw()) | 1));
            let key = pairs.fold(0, u64::wrapping_add);
            let schema = element.get("json_schema");
            if field == Field::Tools && schema.exists() && !schema.escaped().ends_with(b"}") {
                self.content.omit(Omission::ValueCut);
                self.content.tools = List::default();
                break;
            }
            self.add(field, key, || match field {
                Field::Tools => definition(if schema.exists() { plain(schema) } else { element.nested() }),
                Field::Output => from_value(&element.nested(), "assistant"),
                Field::Instructions | Field::Input => from_value(&element.nested(), "user"),
            });
        }
        is_there
    }

    fn ai_sdk_reply(&mut self, attributes: &Attributes) {
        let [thinking, text, calls] = AI_SDK_REPLY.map(|key| attributes.get(key));
        if !text.exists() && !calls.exists() {
            return;
        }
        let mut listed = Vec::new();
        let is_whole = !calls.exists() || each_element(calls.text().as_bytes(), |call| listed.push(plain(call)));
        let parts =
            [json!({ "type": "reasoning", "text": thinking.text() }), json!({ "type": "text", "text": text.text() })];
        let reply = json!({ "content": parts, "tool_calls": listed });
        self.add(Field::Output, fingerprint(reply.to_string()), || from_value(&reply, "assistant"));
        self.content.has_reply &= is_whole;
    }

    fn add(&mut self, field: Field, key: u64, message: impl FnOnce() -> Message) -> Decoded {
        let Decoder { lists, decoded } = &mut *self.decoder;
        let message = *decoded.entry((field, key)).or_insert_with(|| decode(field, message(), lists, self.store));
        let content = &mut *self.content;
        match field {
            Field::Output => content.has_reply = !message.is_redacted,
            _ if message.is_redacted => content.omit(Omission::ContentOff),
            // A result with no call before it answers one that the provider keeps.
            _ if message.has_result && !content.has_input() => content.omit(Omission::KeptByProvider),
            _ => {}
        }
        let list = match field {
            Field::Tools => &mut content.tools,
            Field::Output => &mut content.output,
            Field::Input if content.has_input() || !message.is_system => &mut content.input,
            Field::Input | Field::Instructions => &mut content.instructions,
        };
        *list = lists.push(*list, message.id);
        message
    }
}

/// The trace has a message's text inside JSON inside a string, where no address can point. So it is stored once more.
fn decode(field: Field, message: Message, lists: &mut Lists, store: &mut Store) -> Decoded {
    let json = message.value.to_string();
    let address = store.keep(json.as_bytes());
    let document = Document::parse(json).map(|document| document.stored_at(Some(address)));
    let element = if field == Field::Tools { Element::Tool } else { Element::Input };
    Decoded {
        id: lists.decode(element, document.as_ref().map_or(Json::ABSENT, Document::root), store),
        is_system: matches!(message.value["role"].as_str(), Some("system" | "developer")),
        is_redacted: message.is_redacted,
        has_result: message.has_result,
    }
}

/// Nothing shows whether a list of calls or of parts goes on.
fn is_whole_message(message: &Attributes) -> bool {
    let has_content = message.get("content").exists();
    match message.get("role").word() {
        "assistant" => false,
        "tool" => has_content && message.get("tool_call_id").exists(),
        _ => has_content,
    }
}

/// The role of the message that an event of this name holds.
pub fn role_of_event(name: &str) -> Option<&str> {
    match name {
        "gen_ai.choice" => Some("assistant"),
        _ => name.strip_prefix("gen_ai.")?.strip_suffix(".message"),
    }
}

fn is_system(role: Json) -> bool {
    matches!(role.word(), "system" | "developer")
}

fn is_message(item: Json) -> bool {
    item.get("role").is_string() || matches!(item.get("type").word(), "function_call" | "function_call_output")
}

/// A message, or a call or result of the Responses API as the message that the numbered attributes make of it.
fn from_item(item: Json) -> Message {
    let [id, name, arguments, output] = ["call_id", "name", "arguments", "output"].map(|key| plain(item.get(key)));
    match item.get("type").word() {
        "function_call" => {
            from_value(&json!({"tool_calls": [{"id": id, "name": name, "arguments": arguments}]}), "assistant")
        }
        "function_call_output" => from_value(&json!({"tool_call_id": id, "content": output}), "tool"),
        _ => Message::of(item, "user"),
    }
}

fn from_value(message: &Value, role: &str) -> Message {
    Message::of(Document::parse(message.to_string()).as_ref().map_or(Json::ABSENT, Document::root), role)
}

/// A definition is an object, or JSON in a string.
fn definition(tool: Value) -> Message {
    let value = tool.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(tool);
    Message { value, is_redacted: false, has_result: false }
}

fn plain_list(list: Json) -> String {
    elements(list).map(plain).collect::<Value>().to_string()
}

/// Hands over the whole elements of a JSON array that may have been cut short. Returns whether it came to its end.
fn each_element(array: &[u8], mut take: impl FnMut(Json)) -> bool {
    let Some(list) = array.trim_ascii().strip_prefix(b"[") else { return false };
    let mut tape = Tape { bytes: list.to_vec(), ..Tape::default() };
    let mut rest = list;
    while let Ok(element) = tape.tokens.scan(list, list.len() - rest.len()) {
        take(tape.value(&element));
        tape.tokens.clear();
        rest = list[element.span().end..].trim_ascii_start();
        rest = rest.strip_prefix(b",").unwrap_or(rest);
    }
    rest.trim_ascii_start() == b"]"
}
