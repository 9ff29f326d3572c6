//! Notices a log whose envelope is a known harness's and whose messages are not, as those of its forks often are.
//!
//! A reader would find no calls or no replies in it, and the log would be called clean. So the records are also looked at
//! by their general shape, for as long as the reader has found nothing of some kind.

use crate::session::{Axis, Builder, ItemId, Kind, Marks, Part, Role, Session};
use crate::text::json::Json;

/// The keys under which logs and requests keep their messages, and messages their parts.
const CONTAINERS: [&str; 12] = [
    "message", "messages", "content", "contents", "parts", "payload", "input", "output", "request", "response", "body",
    "choices",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Prompts,
    Replies,
    Calls,
    Results,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Absent,
    /// A record at this line seems to hold some, and the reader has found none so far.
    Unread(u32),
    Read,
}

#[derive(Default)]
pub struct Legibility([State; Content::ALL.len()]);

impl Content {
    const ALL: [Self; 4] = [Self::Prompts, Self::Replies, Self::Calls, Self::Results];

    fn noun(self) -> &'static str {
        match self {
            Self::Prompts => "prompts",
            Self::Replies => "replies",
            Self::Calls => "tool calls",
            Self::Results => "tool results",
        }
    }

    fn of_item(session: &Session, id: ItemId) -> Option<Self> {
        let item = &session[id];
        match item.kind {
            // The reader made this up, and did not read it.
            _ if item.is(Marks::SYNTHETIC) && !session.has(id, Part::Content) => None,
            Kind::Prompt | Kind::Injection | Kind::Summary => Some(Self::Prompts),
            Kind::Reply => Some(Self::Replies),
            // The message itself was read, and this block of it is on record as unknown.
            Kind::Unknown if item.axis == Axis::Message && item.role == Role::Assistant => Some(Self::Replies),
            Kind::Unknown if item.axis == Axis::Message => Some(Self::Prompts),
            Kind::ToolCall => Some(Self::Calls),
            Kind::ToolResult => Some(Self::Results),
            _ => None,
        }
    }

    /// By a key or a type, in any spelling: `tool_use`, `toolCalls`, `function-response`.
    fn of_word(word: &str) -> Option<Self> {
        let rest = word.strip_prefix("tool").or_else(|| word.strip_prefix("function"))?;
        match rest.replace(['_', '-'], "").to_lowercase().trim_end_matches('s') {
            "call" | "use" | "invocation" | "request" => Some(Self::Calls),
            "result" | "response" | "return" | "output" | "calloutput" | "callresult" => Some(Self::Results),
            _ => None,
        }
    }

    /// A part that is a call or a result. Some name their tool in their type, as `tool-weather`.
    fn of_part(part: Json) -> Option<Self> {
        let kind = part.get("type").or(part.get("part_kind")).word();
        let is_named_call = kind.starts_with("tool-") || kind == "dynamic-tool";
        Self::of_word(kind).or(is_named_call.then_some(Self::Calls))
    }

    fn of_message(message: Json) -> Option<Self> {
        let is_text = |value: Json| value.is_string() && !value.is_empty();
        let body = message.get("content").or(message.get("parts")).or(message.get("text"));
        let has_text =
            is_text(body) || body.elements().any(|part| is_text(part.get("text").or(part.get("content")).or(part)));
        match message.get("role").or(message.get("type")).word() {
            _ if !has_text => None,
            "user" | "human" => Some(Self::Prompts),
            "assistant" | "model" | "ai" => Some(Self::Replies),
            _ => message.get("model").is_string().then_some(Self::Replies),
        }
    }
}

impl Legibility {
    /// Compares a record with the items that the reader has just made of it, which start at this index.
    pub fn compare(&mut self, record: Json, first: usize, out: &Builder) {
        if self.0.iter().all(|&state| state == State::Read) {
            return;
        }
        let session = out.session();
        let ids = (first..session.len()).map(ItemId::at);
        let mut added = ids.clone().map(|id| &session[id]);
        for content in ids.filter_map(|id| Content::of_item(session, id)) {
            self.0[content as usize] = State::Read;
        }
        // Unknown blocks of a message become text, so calls can hide in what seems to have been read.
        let is_lost = added.clone().any(|item| item.kind == Kind::Unknown) || added.clone().all(|item| item.size == 0);
        if first < session.len() && (is_lost || added.any(|item| matches!(item.kind, Kind::Prompt | Kind::Reply))) {
            self.look(record, is_lost, out.place.line);
        }
    }

    fn look(&mut self, value: Json, is_lost: bool, line: u32) {
        for element in value.elements() {
            self.look(element, is_lost, line);
        }
        if !value.is_object() {
            return;
        }
        let by_message = is_lost.then(|| Content::of_message(value)).flatten();
        let by_shape = Content::of_part(value).or(by_message);
        self.suspect(by_shape, line);
        for (key, member) in value.members().filter(|(_, member)| member.is_object() || member.is_array()) {
            if CONTAINERS.contains(&&*key) && !matches!(by_shape, Some(Content::Calls | Content::Results)) {
                self.look(member, is_lost, line);
            } else if !member.is_empty() {
                self.suspect(Content::of_word(&key), line);
            }
        }
    }

    fn suspect(&mut self, content: Option<Content>, line: u32) {
        if let Some(state @ State::Absent) = content.map(|content| &mut self.0[content as usize]) {
            *state = State::Unread(line);
        }
    }

    /// Why the log must be refused, if it holds some kind of content of which none could be read.
    pub fn refusal(&self, harness: &str) -> Option<String> {
        Content::ALL.into_iter().zip(self.0).find_map(|(content, state)| match state {
            State::Unread(line) => Some(format!(
                "it looks like a {harness} log, but its {} are in a shape that sightline cannot read (line {line})",
                content.noun()
            )),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::harness::testing::try_read;

    fn refusal(records: &[Value]) -> String {
        let log: String = records.iter().map(|record| format!("{record}\n")).collect();
        try_read(&log).err().map(|error| error.cause).unwrap_or_default()
    }

    fn claude(kind: &str, message: Value) -> Value {
        json!({"type": kind, "uuid": message.to_string(), "parentUuid": null, "sessionId": "s", "message": message})
    }

    #[test]
    fn a_known_envelope_around_other_messages_is_refused() {
        let prompt = claude("user", json!({"role": "user", "content": "Go"}));
        let parts = claude("assistant", json!({"role": "model", "parts": [{"text": "Done"}]}));
        assert_eq!(
            refusal(&[prompt.clone(), parts]),
            "it looks like a claude-code log, but its replies are in a shape that sightline cannot read (line 2)"
        );
        let chat = claude("assistant", json!({"content": "Running", "tool_calls": [{"function": {"name": "sh"}}]}));
        assert!(refusal(&[prompt, chat]).contains("its tool calls"));

        let message = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "sh"}]});
        let entry = json!({"type": "message", "id": "b", "parentId": "a", "message": message});
        assert!(
            refusal(&[json!({"type": "session", "id": "s", "cwd": "/"}), entry.clone()]).contains("its tool calls")
        );
        assert!(refusal(&[json!({"type": "session_start", "id": "s"}), entry]).contains("no known format"));

        let document = json!({"sessionId": "s", "projectHash": "h", "messages": [{"type": "fork", "model": "m", "content": "Done"}]});
        assert!(refusal(&[document]).contains("its replies"));
    }

    #[test]
    fn a_message_list_with_calls_in_an_unknown_shape_is_refused() {
        let list = |reply: Value| refusal(&[json!({"messages": [{"role": "user", "content": "Go"}, reply]})]);
        for part in [json!({"type": "tool-call", "toolName": "sh"}), json!({"toolInvocation": {"name": "sh"}})] {
            assert!(list(json!({"role": "assistant", "content": [part]})).contains("its tool calls"), "{part}");
        }
        assert!(list(json!({"role": "assistant", "content": "", "toolInvocations": [{"args": {}}]})).contains("calls"));
        assert_eq!(list(json!({"role": "assistant", "content": "No tool_use here", "tool_calls": []})), "");
    }

    #[test]
    fn a_reply_that_has_no_text_yet_is_not_an_unreadable_one() {
        let sealed = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": "x"}]});
        assert_eq!(refusal(&[claude("assistant", sealed)]), "");
    }

    #[test]
    fn one_odd_message_among_readable_ones_is_no_reason_to_refuse() {
        let odd = claude("assistant", json!({"role": "model", "parts": [{"text": "Hm"}]}));
        assert_eq!(refusal(&[odd, claude("assistant", json!({"role": "assistant", "content": "Done"}))]), "");
    }
}
