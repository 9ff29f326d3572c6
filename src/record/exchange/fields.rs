//! Finds the credentials among a request's fields.
//!
//! A body is a conversation, which is stored as it was sent, and settings. In the settings this fails safe: a text goes
//! if any name above it speaks of a secret, and so does every token that looks random and is not named as an id.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::json::{Document, Json};
use crate::text::redact::{Known, Private, Redactor};

pub const REDACTED: &str = "[redacted]";

/// The fields of a body that the model reads.
const CONVERSATION: &str =
    "messages input contents system instructions systemInstruction system_instruction prediction";
/// The same at any depth, in a tool's definition or a response's format.
const PROSE: &str = "description server_description definition input_examples";
const SCHEMAS: &str = "parameters parametersJsonSchema input_schema inputSchema output_schema schema json \
    response responseSchema responseJsonSchema";
/// Parts of a name. `headers` and `env` hold values under names of anyone's choosing.
const SECRET_PARTS: &str = "auth token secret passw passphrase credential cookie jwt bearer assertion header \
    connectionstring";
const SECRET_ENDINGS: &str = "key keys pass pwd signature env dsn";
/// Words that only look like those.
const HARMLESS_NAMES: &str = "author tokenizer promptcachekey safetyidentifier";
/// The endings of names whose values are long but public.
const ID_ENDINGS: &str = "id ids hash model name user type promptcachekey safetyidentifier cachedcontent";
const MIN_RANDOM: usize = 16;

static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(Known::default()));
static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"']+"#));
static IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^?#]+)@|[?&#;][^=&#]*=([^&#]+)"));
static AFTER_SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:Bearer|Basic) +([A-Za-z0-9._~+/=-]{6,})"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_+=-]+"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant that the tests compile")
}

/// What was found in one body.
#[derive(Default)]
pub struct Found<'a> {
    pub secrets: Vec<String>,
    /// Each string that holds one, in order, and what stands for it.
    replacements: Vec<(Json<'a>, String)>,
}

impl<'a> Found<'a> {
    pub fn in_body(body: Json<'a>) -> Self {
        let mut found = Self::default();
        found.body(body);
        found
    }

    /// The body without them, if it had any. All else keeps its spelling.
    pub fn redacted(&self, body: Json) -> Option<Vec<u8>> {
        self.replacements.first()?;
        let mut out = Vec::new();
        let mut copied = 0;
        for (value, text) in &self.replacements {
            let start = value.raw().as_ptr().addr() - body.raw().as_ptr().addr();
            out.extend_from_slice(&body.raw()[copied..start]);
            out.extend_from_slice(serde_json::Value::from(text.as_str()).to_string().as_bytes());
            copied = start + value.raw().len();
        }
        out.extend_from_slice(&body.raw()[copied..]);
        Some(out)
    }

    fn body(&mut self, body: Json<'a>) {
        for (name, value) in body.members() {
            if name == "request" && value.is_object() {
                self.body(value);
            } else if is_among(CONVERSATION, &name) || (name == "prompt" && !value.is_object()) {
                self.conversation(value);
            } else {
                self.setting(&name, value, 0);
            }
        }
    }

    /// A message can add tools, and a remote MCP server among them comes with its login.
    fn conversation(&mut self, messages: Json<'a>) {
        let holders =
            messages.elements().flat_map(|message| [message].into_iter().chain(message.get("content").elements()));
        let first = self.replacements.len();
        for holder in holders {
            let tools =
                holder.get("tools").elements().chain([holder.get("tool"), holder.get("tool").get("definition")]);
            for tool in tools.filter(|tool| tool.get("type").word().starts_with("mcp")) {
                self.setting("", tool, 0);
            }
        }
        self.replacements[first..].sort_by_key(|(value, _)| value.raw().as_ptr());
    }

    fn setting(&mut self, name: &str, value: Json<'a>, depth: usize) {
        /// No API nests its settings this deep, and the stack is finite.
        const MAX_DEPTH: usize = 32;
        if is_read_by_model(name, value) {
            return;
        }
        if is_secret_name(name) || depth > MAX_DEPTH {
            self.all(value);
        } else if value.is_string() {
            self.text(name, value);
        } else if value.is_array() {
            value.elements().for_each(|element| self.setting(name, element, depth + 1));
        } else {
            // As in `{"name": "X-Api-Key", "value": "…"}`.
            let is_secret_pair = is_secret_name(value.get("name").or(value.get("key")).word());
            for (name, member) in value.members() {
                match is_secret_pair && name == "value" {
                    true => self.all(member),
                    false => self.setting(&name, member, depth + 1),
                }
            }
        }
    }

    fn all(&mut self, value: Json<'a>) {
        let mut waiting = vec![value];
        let first = self.replacements.len();
        while let Some(value) = waiting.pop() {
            if value.is_string() && !value.is_empty() {
                self.secrets.push(value.text().into_owned());
                self.replacements.push((value, REDACTED.to_owned()));
            }
            waiting.extend(value.elements().chain(value.members().map(|(_, member)| member)));
        }
        self.replacements[first..].sort_by_key(|(value, _)| value.raw().as_ptr());
    }

    fn text(&mut self, name: &str, value: Json<'a>) {
        let text = value.text();
        let quoted = Document::parse(text.as_bytes()).filter(|json| json.root().is_object());
        let replacement = match &quoted {
            Some(json) => self.quoted(json.root()),
            None => self.plain(&text, has_ending(ID_ENDINGS, &letters(name))),
        };
        self.replacements.extend(replacement.map(|text| (value, text)));
    }

    /// Harnesses pack their metadata as JSON into a string.
    fn quoted(&mut self, json: Json) -> Option<String> {
        let mut inner = Found::default();
        inner.setting("", json, 0);
        let redacted = inner.redacted(json)?;
        self.secrets.extend(inner.secrets);
        Some(String::from_utf8_lossy(&redacted).into_owned())
    }

    fn plain(&mut self, text: &str, is_id: bool) -> Option<String> {
        let mut kept = String::new();
        let mut copied = 0;
        for span in spans(text, is_id) {
            self.secrets.push(text[span.clone()].to_owned());
            if span.start >= copied {
                kept.extend([&text[copied..span.start], REDACTED]);
            }
            copied = copied.max(span.end);
        }
        kept.push_str(&text[copied..]);
        // Reports know more shapes, such as `password=…` in a sentence and keys with a vendor's prefix.
        let rest = kept.replace(REDACTED, "");
        if !is_id && REDACTOR.redact(&rest).contains(Private::Secret.stand_in()) {
            self.secrets.push(text.to_owned());
            return Some(REDACTED.to_owned());
        }
        (copied > 0).then_some(kept)
    }
}

/// The credentials in a text, by their start.
fn spans(text: &str, is_id: bool) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for url in URL.find_iter(text) {
        let parts = IN_URL.captures_iter(url.as_str()).filter_map(|found| found.get(1).or(found.get(2)));
        spans.extend(parts.map(|part| url.start() + part.start()..url.start() + part.end()));
    }
    spans.extend(AFTER_SCHEME.captures_iter(text).filter_map(|found| Some(found.get(1)?.range())));
    if !is_id {
        spans.extend(TOKEN.find_iter(text).filter(|token| looks_random(token.as_str())).map(|token| token.range()));
    }
    spans.sort_by_key(|span| span.start);
    spans
}

/// Names and versions, such as `web_search_20250305`, are words and numbers with separators between them.
fn looks_random(token: &str) -> bool {
    const MIN_CHANGES: usize = 4;
    let changes = |pair: &[u8]| {
        let is_alphanumeric = pair.iter().all(u8::is_ascii_alphanumeric);
        let mixes_digits = pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        is_alphanumeric && (mixes_digits || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()))
    };
    token.len() >= MIN_RANDOM && token.as_bytes().windows(2).filter(|pair| changes(pair)).count() >= MIN_CHANGES
}

fn is_read_by_model(name: &str, value: Json) -> bool {
    let schema_keys = ["properties", "$ref", "$schema", "anyOf", "oneOf", "allOf", "items"];
    let is_schema = is_among(SCHEMAS, name) && schema_keys.iter().any(|key| value.get(key).exists());
    is_schema || (is_among(PROSE, name) && !value.is_object())
}

pub fn is_secret_name(name: &str) -> bool {
    let name = letters(name);
    let speaks_of_one = SECRET_PARTS.split(' ').any(|part| name.contains(part)) || has_ending(SECRET_ENDINGS, &name);
    speaks_of_one && !is_among(HARMLESS_NAMES, &name)
}

/// A name without what differs between `api_key`, `apiKey` and `API-KEY-2`.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has_ending(endings: &str, name: &str) -> bool {
    endings.split(' ').any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn redacted(body: &Value) -> Option<String> {
        let body = Document::parse(body.to_string()).unwrap();
        Found::in_body(body.root()).redacted(body.root()).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn credentials_go_wherever_the_settings_hold_them() {
        let random = format!("{}LEAK", "a1B2c3".repeat(3));
        let server =
            json!({"type": "mcp", "server_label": "docs", "headers": {"X-Team": "LEAK"}, "authorization": "LEAK"});
        for body in [
            json!({"api_key": "LEAK"}),
            json!({"request": {"apiKey2": "LEAK"}}),
            json!({"mcp_servers": [{"name": "docs", "authorization_token": "LEAK"}]}),
            json!({"tools": [server]}),
            json!({"input": [{"type": "additional_tools", "tools": [server]}]}),
            json!({"messages": [{"content": [{"type": "tool_addition", "tool": server}]}]}),
            json!({"tools": [{"server_url": "https://me:LE/AK@a.test/mcp?team=LEAK&b=LEAK"}]}),
            json!({"mcp_servers": [{"url": format!("https://a.test/s/{random}/mcp")}]}),
            json!({"data_sources": [{"parameters": {"authentication": {"type": "api_key", "key": "LEAK"}}}]}),
            json!({"tools": [{"container": {"domain_secrets": [{"domain": "a.test", "value": "LEAK"}]}}]}),
            json!({"extra_body": {"aws_secret_access_key": "LEAK", "env": {"A": "LEAK"}}}),
            json!({"extra": "host=a.test password=LEAK-and-more"}),
            json!({"vars": [{"name": "DB_PASSWORD", "value": "LEAK"}]}),
            json!({"metadata": {"note": "use Bearer LEAK-1 here", "never_heard_of": random}}),
            json!({"metadata": {"user_id": r#"{"session_id":"s","token":"LEAK"}"#}}),
        ] {
            let text = redacted(&body).unwrap_or_else(|| body.to_string());
            assert!(!text.contains("AK") && serde_json::from_str::<Value>(&text).is_ok(), "{text}");
        }
    }

    #[test]
    fn what_the_model_reads_and_what_names_things_stays() {
        let id = "0f9a7c1e-55b2-4c3d-8e6f-1a2b3c4d5e6f";
        let schema = json!({"type": "object", "properties": {"api_key": {"type": "string", "default": id}}});
        let call = json!({"type": "tool_use", "input": {"headers": {"token": id}}});
        let body = json!({
            "model": "Qwen3-235B-A22B-Instruct-2507-FP8", "max_tokens": 5, "prompt_cache_key": id, "previous_response_id": id,
            "system": format!("password: {id}"), "messages": [{"content": [call]}],
            "tools": [{"name": "get_token", "description": id, "input_schema": schema}, {"type": "web_search_20250305"}],
            "betas": ["interleaved-thinking-2025-05-14"], "include": ["reasoning.encrypted_content"],
            "metadata": {"user_id": json!({"device_id": id}).to_string()},
            "mcp_servers": [{"url": "https://mcp.a.test/v1/sse"}],
        });
        assert_eq!(redacted(&body), None);
    }
}
