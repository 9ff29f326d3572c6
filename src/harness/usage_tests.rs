//! Each provider and harness has its own names for the same counts.

use serde_json::{Value, json};

use super::testing::{Script, read};

/// Input, cached and output tokens, and cost.
fn totals(records: &[Value]) -> (u64, u64, u64, Option<f64>) {
    let usage = read(&records.iter().map(|record| format!("{record}\n")).collect::<String>()).usage(None);
    (usage.input, usage.cached, usage.output, usage.cost)
}

#[test]
fn pi_adds_the_cost_of_a_summary() {
    let usage = json!({"input": 10, "cacheRead": 80, "cacheWrite": 10, "output": 7, "cost": {"total": 0.25}});
    let reply = json!({"role": "assistant", "content": "Yes", "usage": usage});
    let compaction = json!({"type": "compaction", "summary": "So far", "usage": usage});
    let usage = Script::new().user("go").message(reply).entry(compaction).read().usage(None);
    assert_eq!((usage.input, usage.cached, usage.cache_written, usage.cost), (200, 160, 20, Some(0.5)));
}

#[test]
fn codex_repeats_its_counts() {
    let counts = json!({"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 7, "total_tokens": 107});
    let info = json!({"total_token_usage": counts, "last_token_usage": counts});
    let count = json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}});
    let reply = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yes"}]});
    let header = json!({"type": "session_meta", "payload": {"id": "s", "cli_version": "0.140.0"}});
    let records = [header, json!({"type": "response_item", "payload": reply}), count.clone(), count];
    assert_eq!(totals(&records), (100, 80, 7, None));
}

#[test]
fn gemini_counts_thoughts_apart_and_may_count_late() {
    let reply = |tokens| json!({"id": "b", "type": "gemini", "content": "Yes", "tokens": tokens});
    let header = json!({"sessionId": "s", "projectHash": "p", "startTime": "2026-03-01T10:00:00Z"});
    let counted = reply(json!({"input": 100, "cached": 80, "output": 4, "thoughts": 3}));
    let records = [header, json!({"id": "a", "type": "user", "content": "go"}), reply(Value::Null), counted];
    assert_eq!(totals(&records), (100, 80, 7, None));
}

#[test]
fn older_copilot_counts_input_only_at_the_end() {
    let event = |kind: &str, data| json!({"type": kind, "data": data, "id": kind, "parentId": null});
    let usage = json!({"inputTokens": 100, "cacheReadTokens": 80, "outputTokens": 7});
    let mut records = vec![
        event("session.start", json!({"sessionId": "s", "copilotVersion": "1.0.0", "producer": "copilot-agent"})),
        event("user.message", json!({"content": "go"})),
        event("assistant.message", json!({"content": "Yes", "outputTokens": 7})),
    ];
    assert_eq!(totals(&records), (0, 0, 7, None));
    records.push(event("session.shutdown", json!({"modelMetrics": {"m": {"usage": usage}}})));
    assert_eq!(totals(&records), (100, 80, 7, None));
}

#[test]
fn opencode_has_reasoning_inside_or_beside_the_output() {
    for output in [7, 4] {
        let tokens = json!({"total": 107, "input": 20, "output": output, "reasoning": 3, "cache": {"read": 80}});
        let info = json!({"id": "msg_1", "role": "assistant", "finish": "stop", "tokens": tokens, "cost": 0.5});
        let export = json!({"info": {"id": "ses_1", "title": "t"}, "messages": [{"info": info, "parts": []}]});
        assert_eq!(totals(&[export]), (100, 80, 7, Some(0.5)));
    }
}

#[test]
fn a_response_of_each_api_has_the_same_counts() {
    let cached = json!({"cached_tokens": 80});
    for response in [
        json!({"usage": {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 7}}),
        json!({"usage": {"prompt_tokens": 100, "prompt_tokens_details": cached, "completion_tokens": 7}}),
        json!({"usage": {"input_tokens": 100, "input_tokens_details": cached, "output_tokens": 7}}),
        json!({"usage": {"inputTokens": 20, "cacheReadInputTokens": 80, "outputTokens": 7}}),
        json!({"usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 80, "candidatesTokenCount": 7}}),
    ] {
        let request = json!({"model": "m", "messages": [{"role": "user", "content": "go"}]});
        assert_eq!(totals(&[json!({"request": request, "response": response})]), (100, 80, 7, None), "{response}");
    }
}
