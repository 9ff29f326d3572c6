//! Failures in structured data: a result's stored details, or a JSON body.

use serde_json::{Map, Value};

use super::lines::head;

/// Larger documents are data, not a status report.
const LARGEST: usize = 64 * 1024;
/// A status sits near the top. Deeper fields belong to the records that were fetched.
const DEEPEST: usize = 3;

/// The field of a JSON text that tells of a failure, as `key: value`.
pub fn failure_in_json(json: &str) -> Option<String> {
    if json.len() > LARGEST {
        return None;
    }
    // The stream reader lets text follow the document.
    let value: Value = serde_json::Deserializer::from_str(json).into_iter().next()?.ok()?;
    search(value.as_object()?, 1)
}

fn search(fields: &Map<String, Value>, depth: usize) -> Option<String> {
    let telling = fields.iter().filter(|(key, value)| tells_failure(key, value));
    let told: Vec<_> =
        telling.take(2).map(|(key, value)| format!("{key}: {}", head(&value.to_string(), 160))).collect();
    if !told.is_empty() {
        return Some(told.join(", "));
    }
    if depth == DEEPEST {
        return None;
    }
    fields.iter().find_map(|(key, value)| match value {
        Value::Object(inner) if !holds_input(key) => search(inner, depth + 1),
        Value::Array(parts) if key == "results" => parts.iter().find_map(|part| search(part.as_object()?, DEEPEST)),
        _ => None,
    })
}

/// Fields that repeat what the tool was given, which says nothing of how it went.
fn holds_input(key: &str) -> bool {
    matches!(key, "args" | "arguments" | "input" | "params" | "request" | "query" | "filter" | "properties" | "scripts")
}

fn tells_failure(key: &str, value: &Value) -> bool {
    let key: String = key.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
    match key.as_str() {
        "status" | "statuscode" | "httpstatus" | "httpcode" | "code" | "state" | "result" | "outcome"
        | "conclusion" => {
            number.is_some_and(|code| (400..600).contains(&code)) || value.as_str().is_some_and(is_failed_state)
        }
        "exit" | "exitcode" | "exitstatus" | "returncode" | "errcode" => number.is_some_and(|code| code != 0),
        "level" | "severity" => value.as_str().is_some_and(is_failed_state),
        "ok" | "success" | "succeeded" | "successful" | "sent" | "delivered" | "saved" | "acknowledged" => {
            *value == Value::Bool(false)
        }
        "error" | "err" | "errors" | "iserror" | "errormessage" | "errormessages" | "errorcode" | "exception"
        | "failed" | "failure" | "failures" | "failedcount" | "failurecount" | "errorcount" | "rejected" => {
            is_set(value)
        }
        _ => false,
    }
}

fn is_failed_state(state: &str) -> bool {
    const STATES: [&str; 14] = [
        "error",
        "errored",
        "fail",
        "failed",
        "failure",
        "fatal",
        "rejected",
        "denied",
        "declined",
        "bounced",
        "down",
        "unhealthy",
        "timeout",
        "timed_out",
    ];
    STATES.iter().any(|failed| state.eq_ignore_ascii_case(failed))
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(set) => *set,
        Value::Number(count) => count.as_f64() != Some(0.0),
        Value::String(text) => !["", "0", "none", "null", "ok", "false"].iter().any(|no| text.eq_ignore_ascii_case(no)),
        Value::Array(list) => !list.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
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
