//! What leaves the context, what breaks its cache, and what makes a provider refuse it.

use super::*;
use crate::session::{Why, trace};

const REPLY: &str = "The rent is due on the ninth.";

/// A lookup and its reply, and then a request with these messages.
fn then(messages: &[Value]) -> [Value; 3] {
    let talk = [say("system", "Be brief."), say("user", "Go."), call("lookup"), result("9th")];
    [chat(&talk[..2], call("lookup")), chat(&talk, say("assistant", REPLY)), chat(messages, say("assistant", "Yes."))]
}

#[test]
fn a_system_prompt_or_the_tool_history_must_not_vanish() {
    let system = say("system", "Be brief.");
    let talk = [say("user", "Go."), call("lookup"), result("9th"), say("assistant", REPLY), say("user", "Sure?")];
    let with = |first: &Value, kept: &[usize]| {
        let messages: Vec<Value> = std::iter::once(first).chain(kept.iter().map(|&at| &talk[at])).cloned().collect();
        lines(then(&messages))
    };
    expect(&with(&system, &[0, 1, 2, 3, 4]), []);
    expect(&with(&say("system", "You handle billing."), &[0, 1, 2, 3, 4]), []);
    expect(&lines(then(&talk)), ["evicted@1"]);
    expect(&with(&system, &[0, 3, 4]), ["evicted@2"]);
    // A sliding window may cut anywhere in an old turn.
    expect(&with(&system, &[1, 2, 3, 4]), []);
    expect(&with(&system, &[3, 4]), []);
    let renamed = |message: &Value| serde_json::from_str(&message.to_string().replace("c1", "c2")).unwrap();
    let resent: Vec<Value> = [&system].into_iter().chain(&talk).map(renamed).collect();
    expect(&lines(then(&resent)), []);
    // The user asked for another answer to the same prompt.
    expect(&with(&system, &[0]), ["shown-not-sent@2?"]);
}

#[test]
fn trace_tells_when_and_why_a_text_left() {
    let log = |summary: &str| {
        Script::new().user("Never push.").reply("Fine.").compact(summary, "none").user("Go.").reply("Done.").read()
    };
    let departures = trace(&log("We talked."), "Never push", None).departures;
    assert_eq!(departures.iter().map(|(_, exit)| (exit.request, exit.why)).collect::<Vec<_>>(), [(2, Why::Compacted)]);
    assert_eq!(trace(&log("Rule: Never push."), "Never push", None).departures, []);
}

#[test]
fn text_in_no_whole_request_was_not_sent() {
    let mut exchange = chat(&[say("user", "Go.")], say("assistant", "Yes."));
    assert_eq!(trace(&lines([exchange.clone()]), "Be brief", None).sent, Some(false));
    exchange["request"]["previous_response_id"] = "elsewhere".into();
    assert_eq!(trace(&lines([exchange]), "Be brief", None).sent, None);
}

#[test]
fn a_summary_of_stock_words_alone_is_empty_and_an_encrypted_one_is_not() {
    let compacted = |summary: &str| pi().reply("Fine.").compact(summary, "none").read();
    expect(&compacted(" \n<read-files>\na.py\n</read-files>"), ["evicted@4"]);
    expect(&compacted("Ported billing."), []);
    let boundary = json!({"type": "system", "subtype": "compact_boundary"});
    let mut summary = claude_user(
        "This session is being continued from an earlier one.\nSummary:\n\nPlease continue the conversation.",
    );
    summary["isCompactSummary"] = true.into();
    expect(&claude(&[claude_user("Go."), claude_reply("Fine."), boundary, summary]), ["evicted@4"]);
    let compacted = |message: &str, history: Value| {
        let record = json!({"type": "compacted", "payload": {"message": message, "replacement_history": history}});
        let drawn = |kind: &str, text: &str| codex_event(json!({"type": kind, "message": text}));
        codex(&[drawn("user_message", "Go."), drawn("agent_message", "Fine."), codex_reply("Fine."), record])
    };
    expect(&compacted("(no summary available)", Value::Null), ["evicted@7"]);
    expect(&compacted("", json!([{"type": "compaction", "encrypted_content": "gAAAA"}])), []);
    let question = (json!({"role": "user"}), vec![json!({"type": "compaction"})]);
    let answer =
        (json!({"role": "assistant", "summary": true, "finish": "stop"}), vec![json!({"type": "step-finish"})]);
    let reply = (json!({"role": "assistant", "finish": "stop"}), vec![json!({"type": "text", "text": "Fine."})]);
    let found = super::super::tests::found(&opencode(&[reply, question, answer]));
    assert!(found.contains(&"evicted@1".into()), "{found:?}");
}

/// One request for each count of tokens, with a long prompt each and the system prompt that `system` gives.
fn growing(usages: &[Value], system: impl Fn(usize) -> String) -> Session {
    let mut talk = vec![Value::Null];
    lines(usages.iter().enumerate().map(|(at, usage)| {
        talk[0] = say("system", system(at));
        talk.push(say("user", format!("{at} {}", "word ".repeat(800))));
        let answer = say("assistant", format!("Part {at} is in."));
        let mut exchange = chat(&talk, answer.clone());
        exchange["response"]["usage"] = usage.clone();
        talk.push(answer);
        exchange
    }))
}

#[test]
fn a_count_that_stays_flat_while_requests_grow_is_a_cut() {
    let counted = |counts: &[u32]| {
        let usages: Vec<Value> = counts.iter().map(|count| json!({"prompt_tokens": count})).collect();
        growing(&usages, |_| "Be brief.".into())
    };
    expect(&counted(&[1000, 2048, 2048]), ["context-shrank@3?"]);
    expect(&counted(&[4010, 3950, 4080]), ["context-shrank@3?"]);
    expect(&counted(&[1000, 2000, 3000]), []);
}

#[test]
fn a_cache_break_is_found_by_the_counts_or_by_the_text() {
    let usage =
        |input: u32, cached: u32| json!({"prompt_tokens": input, "prompt_tokens_details": {"cached_tokens": cached}});
    let steady = |_| "Be brief.".to_owned();
    expect(&growing(&[usage(2000, 0), usage(3000, 0)], |at| format!("It is 10:0{at}.")), ["cache-break@2?"]);
    expect(&growing(&[usage(2000, 1900), usage(3000, 0)], steady), ["cache-break@2?"]);
    expect(&growing(&[usage(2000, 0), usage(3000, 0)], steady), []);
    expect(&growing(&[usage(2000, 1900), usage(3000, 1990)], steady), []);
}

#[test]
fn counts_are_judged_where_a_harness_opens_each_response_with_a_note() {
    let answer = |input: u32, cached: u32| {
        let info =
            json!({"role": "assistant", "finish": "stop", "tokens": {"input": input, "cache": {"read": cached}}});
        (info, vec![json!({"type": "step-start"}), json!({"type": "text", "text": "So."})])
    };
    expect(&opencode(&[answer(5, 60_000), answer(60_100, 0)]), ["cache-break@1?"]);
    expect(&opencode(&[answer(60_000, 0), answer(20_000, 0)]), ["context-shrank@1?"]);
}

#[test]
fn a_refused_history_is_reported_at_its_cause() {
    let mut exchanges =
        then(&[say("system", "Be brief."), result("9th"), say("assistant", REPLY), say("user", "Sure?")]);
    exchanges[2]["status"] = 400.into();
    exchanges[2]["response"] = json!({"error": "Bad request"});
    expect(&lines(exchanges.clone()), ["rejected-history@2"]);
    exchanges[2]["status"] = 429.into();
    exchanges[2]["response"] = json!({"error": "Slow down"});
    expect(&lines(exchanges), []);

    let error = json!({"role": "assistant", "stopReason": "error", "errorMessage": "400 no low surrogate in string"});
    let log = pi().bash("cat chat", "bye HALF", 0).message(error).text();
    expect(&read(&log.replace("HALF", "\\ud83d")), ["rejected-history@4"]);
    expect(&read(&log.replace("HALF", "\\ud83d\\ude00")), ["shown-not-sent@5?"]);

    let error = ("session.error", json!({"message": "400 messages.3: text content blocks must be non-empty"}));
    let again = [
        ("assistant.turn_end", json!({})),
        ("user.message", json!({"content": "On."})),
        ("assistant.turn_start", json!({})),
    ];
    expect(&copilot(&[vec![error.clone()], again.to_vec(), vec![error]].concat()), ["rejected-history@4"]);

    let call = claude_model(json!({"type": "tool_use", "id": "c", "name": "Bash", "input": {}}), "tool_use");
    let error = claude_error("API Error: 400 due to tool use concurrency issues.");
    expect(&claude(&[claude_user("Go."), call, claude_user("Well?"), error]), ["rejected-history@2"]);
}

#[test]
fn a_resume_from_the_middle_of_a_turn_is_a_broken_chain_and_a_rewind_is_not() {
    let from = |parent: &str| {
        let mut resumed = claude_user("And?");
        resumed["parentUuid"] = parent.into();
        claude(&[
            claude_user("Go."),
            claude_model(json!({"type": "tool_use", "id": "c", "name": "Bash", "input": {}}), "tool_use"),
            claude_user(json!([{"type": "tool_result", "tool_use_id": "c", "content": "ok"}])),
            claude_reply("Built."),
            claude_user("Name it Larch."),
            claude_reply("Larch it is."),
            resumed,
            claude_reply("Nothing."),
        ])
    };
    expect(&from("3"), ["broken-chain@7"]);
    expect(&from("4"), []);
}
