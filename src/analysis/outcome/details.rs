//! Failures in structured data: a result's stored details, or a JSON body.

use super::words::WORDS;
use crate::analysis::lines::head;
use crate::text::json::{Document, Json};

/// A status sits near the top. Deeper fields belong to the records that were fetched.
const MAX_DEPTH: usize = 3;
const QUOTE_BYTES: usize = 160;

/// The fields of a JSON object that tell of a failure, as `key: value`. Text may follow the object.
pub fn failure_in_json(json: &str) -> Option<String> {
    let object = &json[..=json.rfind('}').filter(|_| json.starts_with('{'))?];
    search(Document::parse(object)?.root(), 1)
}

fn search(object: Json, depth: usize) -> Option<String> {
    let telling = object.members().filter(|(key, value)| tells_failure(key, *value));
    let told: Vec<_> =
        telling.take(2).map(|(key, value)| format!("{key}: {}", head(&value.compact(), QUOTE_BYTES))).collect();
    if !told.is_empty() {
        return Some(told.join(", "));
    }
    let mut inner = object.members().filter(|_| depth < MAX_DEPTH);
    inner.find_map(|(key, value)| match &*key {
        "results" if value.is_array() => value.elements().find_map(|part| search(part, MAX_DEPTH)),
        key if value.is_object() && !WORDS.fields.input.has(key) => search(value, depth + 1),
        _ => None,
    })
}

fn tells_failure(key: &str, value: Json) -> bool {
    let key: String = key.chars().filter(char::is_ascii_alphabetic).collect();
    let fields = &WORDS.fields;
    let number = || value.int().or_else(|| value.word().parse().ok());
    if fields.state.has(&key) {
        number().is_some_and(|code| (400..600).contains(&code)) || WORDS.states.failed.has(value.word())
    } else if fields.exit_code.has(&key) {
        number().is_some_and(|code| code != 0)
    } else if fields.success.has(&key) {
        value.is_false()
    } else {
        fields.error.has(&key) && is_set(value)
    }
}

fn is_set(value: Json) -> bool {
    if value.is_object() {
        value.members().any(|(_, inner)| is_set(inner))
    } else if value.is_string() {
        !value.is_empty() && !WORDS.states.unset.has(value.word())
    } else {
        value.is_true() || value.at(0).exists() || value.float().is_some_and(|count| count != 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_fields_that_tell() {
        let told = failure_in_json(r#"{"id":1,"status":400,"error":"no owner"} and more"#);
        assert_eq!(told.as_deref(), Some(r#"status: 400, error: "no owner""#));
        for json in [
            r#"{"exitCode":3}"#,
            r#"{"structuredContent":{"ok":false}}"#,
            r#"{"original":{"isError":true}}"#,
            r#"{"imported":103,"failed":37}"#,
            r#"{"status":"DOWN"}"#,
            r#"{"results":[{"ok":true},{"exit_code":1}]}"#,
        ] {
            assert!(failure_in_json(json).is_some(), "{json}");
        }
    }

    #[test]
    fn empty_fields_and_fetched_records_are_no_failure() {
        for json in [
            r#"{"error":null,"errors":[],"failed":0,"exitCode":0,"status":201,"ok":true}"#,
            r#"{"error":{"code":0,"message":""}}"#,
            r#"{"jobs":[{"status":"failed"}]}"#,
            r#"{"args":{"status":"failed"}}"#,
            "{ not json",
        ] {
            assert_eq!(failure_in_json(json), None, "{json}");
        }
    }
}
