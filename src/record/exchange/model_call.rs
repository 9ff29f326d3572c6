//! Tells a call to a model from other traffic, and finds the session that made it.

use hyper::header::CONTENT_TYPE;
use hyper::{HeaderMap, Method};

use crate::api::field_text;
use crate::text::json::{Document, Json};

const ENDPOINTS: [&str; 5] = ["/messages", "/chat/completions", "/responses", "/responses/compact", "/interactions"];
/// Google's APIs put these after the model's name and a colon.
const VERBS: [&str; 4] = ["generateContent", "streamGenerateContent", "rawPredict", "streamRawPredict"];
/// Bedrock puts these after `/model/ID`.
const BEDROCK_ACTIONS: [&str; 4] = ["invoke", "invoke-with-response-stream", "converse", "converse-stream"];
const TOKEN_COUNTS: [&str; 4] = ["count_tokens", "count-tokens", "countTokens", "input_tokens"];
const SESSION_HEADERS: [&str; 3] = ["x-claude-code-session-id", "session-id", "session_id"];

/// Whether the body is worth reading, judged by the request's head.
pub fn may_be_one(method: &Method, path: &str, headers: &HeaderMap) -> bool {
    let json = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).is_some_and(|kind| kind.contains("json"));
    method == Method::POST && (json || endpoint(path).is_some())
}

pub fn is_one(path: &str, body: Json) -> bool {
    let conversation = body.get("messages").or(body.get("contents")).or(body.get("request").get("contents"));
    if TOKEN_COUNTS.iter().any(|word| path.contains(word)) {
        false
    } else if endpoint(path).is_some() {
        conversation.or(body.get("input")).or(body.get("prompt")).exists()
    } else {
        conversation.is_array() && body.get("model").or(body.get("anthropic_version")).exists()
    }
}

/// The end of a path, which names the API. The rest is left out, since some gateways put a key there.
pub fn endpoint(path: &str) -> Option<String> {
    let path = path.trim_end_matches('/');
    if let Some(start) = path.rfind("/model/")
        && path.rsplit('/').next().is_some_and(|action| BEDROCK_ACTIONS.contains(&action))
    {
        return Some(path[start..].to_owned());
    }
    let before = match path.rsplit_once(':') {
        Some((model, verb)) if VERBS.contains(&verb) => {
            model.rsplit_once("/models/").map_or(model, |(before, _)| before)
        }
        _ => ENDPOINTS.iter().find_map(|end| path.strip_suffix(end))?,
    };
    let version = before
        .rfind('/')
        .filter(|&at| matches!(&before[at..], "/v1" | "/v1beta" | "/v1beta1" | "/v1alpha" | "/v1internal"));
    Some(path[version.unwrap_or(before.len())..].to_owned())
}

pub fn session(headers: &HeaderMap, body: Json) -> Option<String> {
    let in_headers = || SESSION_HEADERS.iter().find_map(|name| Some(headers.get(*name)?.to_str().ok()?.to_owned()));
    field_text(body.get("client_metadata").get("session_id"))
        .or_else(|| session_in_user_id(&body.get("metadata").get("user_id").text()))
        .or_else(|| field_text(body.get("request").get("session_id")))
        .or_else(in_headers)
}

pub fn thread(body: Json) -> Option<String> {
    field_text(body.get("client_metadata").get("thread_id"))
}

/// Claude Code packs several ids into this one field: as JSON, or in older versions with separators.
fn session_in_user_id(user: &str) -> Option<String> {
    match Document::parse(user) {
        Some(ids) => field_text(ids.root().get("session_id")),
        None => user.rsplit_once("_session_").map(|(_, id)| id.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_path_is_kept() {
        for (path, kept) in [
            ("/KEY/anthropic/v1/messages", Some("/v1/messages")),
            ("/backend-api/KEY/responses", Some("/responses")),
            ("/KEY/v1beta/models/g:streamGenerateContent", Some("/v1beta/models/g:streamGenerateContent")),
            ("/v1/projects/KEY/publishers/google/models/g:generateContent", Some("/models/g:generateContent")),
            ("/v1internal:generateContent", Some("/v1internal:generateContent")),
            ("/KEY/model/a.b-v1:0/converse-stream", Some("/model/a.b-v1:0/converse-stream")),
            ("/api/KEY", None),
        ] {
            assert_eq!(endpoint(path).as_deref(), kept, "{path}");
        }
    }

    #[test]
    fn other_traffic_is_no_model_call() {
        for (path, body, expected) in [
            ("/v1/responses", r#"{"input":"hi"}"#, true),
            ("/model/m/converse", r#"{"messages":[]}"#, true),
            ("/api/chat", r#"{"model":"m","messages":[]}"#, true),
            ("/v1/messages/count_tokens", r#"{"model":"m","messages":[]}"#, false),
            ("/v1/embeddings", r#"{"model":"m","input":["hi"]}"#, false),
            ("/oauth/token", r#"{"refresh_token":"t"}"#, false),
            ("/mcp/messages", r#"{"jsonrpc":"2.0"}"#, false),
        ] {
            assert_eq!(is_one(path, Document::parse(body).unwrap().root()), expected, "{path}");
        }
    }

    #[test]
    fn the_session_is_found_where_each_harness_puts_it() {
        for body in [
            r#"{"metadata":{"user_id":"{\"device_id\":\"d\",\"session_id\":\"s1\"}"}}"#,
            r#"{"metadata":{"user_id":"user_d_account__session_s1"}}"#,
            r#"{"client_metadata":{"session_id":"s1"}}"#,
        ] {
            assert_eq!(session(&HeaderMap::new(), Document::parse(body).unwrap().root()).as_deref(), Some("s1"));
        }
    }
}
