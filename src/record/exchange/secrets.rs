//! Keeps a request's credentials out of the capture when a response repeats them.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::record::capture::Response;

const SECRET_NAMES: [&str; 8] = ["auth", "key", "token", "secret", "cookie", "pass", "sig", "credential"];
const MIN_IN_ERROR: usize = 6;
/// Local servers take a word such as `ollama` as their key, and a model's reply may well use that word.
const MIN_IN_REPLY: usize = 16;

/// Longest first, so that none is left in part.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(url: &Uri, headers: &HeaderMap) -> Self {
        let mut found = Vec::new();
        for (_, value) in headers.iter().filter(|(name, _)| is_secret(name.as_str())) {
            found.extend(in_header(&String::from_utf8_lossy(value.as_bytes())));
        }
        for value in in_url(url) {
            found.extend([value.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned()]);
        }
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(found)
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
                *text = text.replace(secret, "[redacted]");
            }
        }
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

/// The credential without its scheme, each cookie's value, and the two halves of a Basic login.
fn in_header(value: &str) -> Vec<String> {
    let credential = value.rsplit(' ').next().unwrap_or(value);
    let cookies = value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
    let login = value.strip_prefix("Basic ").and_then(|login| BASE64_STANDARD.decode(login).ok()).unwrap_or_default();
    let login = String::from_utf8_lossy(&login);
    [credential].into_iter().chain(cookies).chain(login.splitn(2, ':')).map(str::to_owned).collect()
}

/// The user and password, values of the query, and path segments that are too long to be words.
fn in_url(url: &Uri) -> impl Iterator<Item = &str> {
    let login = url.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| login);
    let pairs = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    let values = pairs.filter(|(name, value)| is_secret(name) || value.len() >= 20).map(|(_, value)| value);
    let before_model = url.path().split('/').take_while(|segment| !matches!(*segment, "models" | "deployments"));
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
        let url =
            "https://me:hunter22@host/0123456789abcdef0123/v1/messages?key=se%2Fcret&beta=latest".parse().unwrap();
        let body = Some(json!({ "message": [text] }));
        let mut response =
            Response { status: Some(status), end: Ending::Complete, id: None, body, text: None, error: None };
        Secrets::of(&url, &headers).remove_from(&mut response);
        response.body.unwrap()["message"][0].take()
    }

    #[test]
    fn an_error_loses_every_credential() {
        let error = "ollama crumb-one hunter22 0123456789abcdef0123 se/cret latest";
        assert_eq!(redacted(401, error), format!("{}latest", "[redacted] ".repeat(5)));
    }

    #[test]
    fn a_reply_keeps_a_word_that_served_as_a_key() {
        assert_eq!(redacted(200, "Start ollama, 0123456789abcdef0123"), "Start ollama, [redacted]");
    }
}
