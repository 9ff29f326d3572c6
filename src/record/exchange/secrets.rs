//! Keeps a request's credentials out of the capture: out of its own body, and out of a response that repeats them.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::fields::{Found, REDACTED, is_secret_name};
use crate::record::capture::Response;
use crate::text::json::Document;

/// Any other header may carry a credential. A `*` stands for any start or end.
const PUBLIC_HEADERS: &str = "accept* content-* host user-agent originator version traceparent anthropic-beta \
    anthropic-version openai-beta x-app x-stainless-* x-goog-api-client *request-id *session-id *thread-id session_id";
const MIN_IN_ERROR: usize = 6;
/// Local servers take a word such as `ollama` as their key, and a model's reply may well use that word.
const MIN_IN_REPLY: usize = 16;

/// Longest first, so that none is left in part.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Also returns the body without them, if it holds any.
    pub fn of(url: &Uri, headers: &HeaderMap, body: &Document) -> (Self, Option<Vec<u8>>) {
        let in_fields = Found::in_body(body.root());
        let redacted = in_fields.redacted(body.root());
        let stored = redacted.as_deref().unwrap_or(body.root().raw());
        // A header that only repeats the model's name, say, must not take that name out of the response.
        let is_stored = |text: &String| memchr::memmem::find(stored, text.as_bytes()).is_some();
        let mut found: Vec<String> = in_fields.secrets.iter().flat_map(|value| forms(value)).collect();
        for (name, value) in headers {
            let forms = forms(&String::from_utf8_lossy(value.as_bytes()));
            if is_secret_name(name.as_str()) {
                found.extend(forms);
            } else if !is_public(name.as_str()) {
                found.extend(forms.into_iter().filter(|form| !is_stored(form)));
            }
        }
        for value in in_url(url) {
            found.extend([value.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned()]);
        }
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        (Self(found), redacted)
    }

    pub fn remove_from(&self, response: &mut Response) {
        let shortest = if matches!(response.status, Some(200..300)) { MIN_IN_REPLY } else { MIN_IN_ERROR };
        response.body.iter_mut().for_each(|body| self.redact_value(body, shortest));
        response.text.iter_mut().chain(&mut response.id).for_each(|text| self.redact(text, shortest));
        response.error.iter_mut().for_each(|error| self.redact(error, MIN_IN_ERROR));
    }

    fn redact_value(&self, value: &mut Value, shortest: usize) {
        match value {
            Value::String(text) => self.redact(text, shortest),
            Value::Array(values) => values.iter_mut().for_each(|value| self.redact_value(value, shortest)),
            Value::Object(members) => members.values_mut().for_each(|value| self.redact_value(value, shortest)),
            _ => {}
        }
    }

    fn redact(&self, text: &mut String, shortest: usize) {
        for secret in self.0.iter().take_while(|secret| secret.len() >= shortest) {
            if text.contains(secret) {
                *text = text.replace(secret, REDACTED);
            }
        }
    }
}

fn is_public(header: &str) -> bool {
    PUBLIC_HEADERS.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => header.starts_with(start) && header.ends_with(end),
        None => header == pattern,
    })
}

/// A value, its credential without the scheme, each cookie's value, and the two halves of a Basic login.
fn forms(value: &str) -> Vec<String> {
    let credential = value.rsplit(' ').next().unwrap_or(value);
    let cookies = value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
    let login = value.strip_prefix("Basic ").and_then(|login| BASE64_STANDARD.decode(login).ok()).unwrap_or_default();
    let login = String::from_utf8_lossy(&login);
    [value, credential].into_iter().chain(cookies).chain(login.splitn(2, ':')).map(str::to_owned).collect()
}

/// The user and password, values of the query, and path segments that are too long to be words.
fn in_url(url: &Uri) -> impl Iterator<Item = &str> {
    let login = url.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| login);
    let pairs = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    let values = pairs
        .filter(|(name, value)| is_secret_name(name) || *name == "sig" || value.len() >= 20)
        .map(|(_, value)| value);
    let before_model =
        url.path().split('/').take_while(|segment| !matches!(*segment, "models" | "model" | "deployments"));
    let segments = before_model.filter(|segment| segment.len() >= 20);
    login.unwrap_or_default().splitn(2, ':').chain(values).chain(segments)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::record::capture::Ending;

    fn redacted(status: u16, text: &str) -> Value {
        let mut headers = HeaderMap::new();
        headers.insert("authorization", "Bearer ollama".parse().unwrap());
        headers.insert("cookie", "a=crumb-one; b=crumb-two".parse().unwrap());
        headers.insert("cf-access-jwt-assertion", "from-the-gateway".parse().unwrap());
        headers.insert("x-never-heard-of", "some-long-unknown-value".parse().unwrap());
        headers.insert("x-route", "the-name-of-the-model".parse().unwrap());
        let request = Document::parse(r#"{"model":"the-name-of-the-model","api_key":"in-a-field"}"#).unwrap();
        let url =
            "https://me:hunter22@host/0123456789abcdef0123/v1/messages?key=se%2Fcret&beta=latest".parse().unwrap();
        let body = Some(json!({ "message": [text] }));
        let mut response = Response {
            status: Some(status),
            end: Ending::Complete,
            id: None,
            body,
            text: None,
            error: None,
            truncated: false,
        };
        Secrets::of(&url, &headers, &request).0.remove_from(&mut response);
        response.body.unwrap()["message"][0].take()
    }

    #[test]
    fn an_error_loses_every_credential() {
        let error = "ollama crumb-one hunter22 0123456789abcdef0123 se/cret from-the-gateway in-a-field latest";
        assert_eq!(redacted(401, error), format!("{}latest", "[redacted] ".repeat(7)));
    }

    #[test]
    fn an_unknown_header_is_a_credential_unless_the_body_says_the_same() {
        assert_eq!(redacted(200, "some-long-unknown-value the-name-of-the-model"), "[redacted] the-name-of-the-model");
    }

    #[test]
    fn a_reply_keeps_a_word_that_served_as_a_key() {
        assert_eq!(redacted(200, "Start ollama, 0123456789abcdef0123"), "Start ollama, [redacted]");
    }
}
