//! Turns and sub-agents that end before their work is done.

use super::*;

const UNFINISHED: &str = "unfinished-turn";

#[test]
fn every_api_says_in_its_own_way_that_a_response_was_cut_or_refused() {
    let part = json!({"role": "model", "parts": [{"text": "The first"}]});
    let output = |block: Value| json!([{"type": "message", "role": "assistant", "content": [block]}]);
    let responses = [
        json!({"choices": [{"message": say("assistant", "The first"), "finish_reason": "length"}]}),
        json!({"choices": [{"message": {"role": "assistant", "refusal": "I cannot."}, "finish_reason": "stop"}]}),
        json!({"choices": [{"message": say("assistant", ""), "finish_reason": "content_filter"}]}),
        json!({"type": "message", "role": "assistant", "content": [], "stop_reason": "refusal"}),
        json!({"candidates": [{"content": part, "finishReason": "MAX_TOKENS"}]}),
        json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        json!({"promptFeedback": {"blockReason": "OTHER"}}),
        json!({"output": [], "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}),
        json!({"output": output(json!({"type": "refusal", "refusal": "No."})), "status": "completed"}),
        json!({"message": say("assistant", "The first"), "done": true, "done_reason": "length"}),
        json!({"error": {"message": "The prompt triggered the content management policy."}}),
        json!({"choices": [{"message": say("assistant", ""), "finish_reason": "stop"}]}),
    ];
    let request = json!({"model": "m", "messages": [say("user", "Go.")]});
    for response in responses {
        println!("{response}");
        expect(&lines([json!({"request": request, "response": response})]), ["unfinished-turn@1"]);
    }
    expect(&lines([json!({"request": request})]), []);
    expect(&lines([json!({"request": request, "status": 529, "response": {"error": "Overloaded"}})]), []);
}

#[test]
fn every_harness_says_in_its_own_way_that_a_response_was_cut() {
    let text = json!({"type": "text", "text": "The first"});
    expect(&pi().assistant(json!([text]), "length").read(), ["unfinished-turn@3"]);
    let cut = claude_model(text.clone(), "max_tokens");
    let error = claude_error("API Error: Claude's response exceeded the 8000 output token maximum.");
    expect(&claude(&[claude_user("Go."), cut.clone(), error]), ["unfinished-turn@2"]);
    expect(&claude(&[claude_user("Go."), cut, claude_reply("and the rest.")]), ["unfinished-turn@2?"]);
    let incomplete = json!({"message": "Incomplete response returned, reason: max_output_tokens"});
    expect(&codex(&[codex_event(json!({"type": "task_complete", "error": incomplete}))]), ["unfinished-turn@4"]);
    let usage = ("session.usage_record", json!({"usage": {"finishReason": "length"}}));
    let end = ("assistant.turn_end", json!({}));
    expect(&copilot(&[usage, ("assistant.message", json!({"content": "The first"})), end]), ["unfinished-turn@5"]);
    let notice = json!({"type": "info", "content": "⚠️  Response truncated due to token limits."});
    expect(&gemini(&[json!({"type": "gemini", "content": "The first"}), notice]), ["unfinished-turn@3"]);
    expect(&opencode(&[(json!({"role": "assistant", "finish": "length"}), vec![text])]), ["unfinished-turn@1"]);
}

#[test]
fn a_turn_has_no_reply_only_if_it_is_known_to_be_over() {
    let thinking = json!({"type": "thinking", "thinking": "Hm."});
    let over = json!({"type": "system", "subtype": "turn_duration"});
    expect(&claude(&[claude_user("Go."), claude_model(thinking.clone(), "end_turn")]), ["unfinished-turn@2"]);
    expect(&claude(&[claude_user("Go."), claude_model(thinking, Value::Null), over]), []);
    expect(&pi().bash("ls", "a", 0).assistant(json!([]), "stop").read(), ["unfinished-turn@5"]);
    expect(&pi().bash("ls", "a", 0).assistant(json!([]), "aborted").user("Stop.").read(), []);
    expect(&pi().call("send_message", json!({})).result("Sent.", json!({})).assistant(json!([]), "stop").read(), []);
    expect(&codex(&[codex_event(json!({"type": "task_complete"}))]), ["unfinished-turn@3"]);
    expect(&codex(&[codex_event(json!({"type": "turn_aborted", "reason": "interrupted"}))]), []);
    expect(&codex(&[]), []);
    expect(&pi().reply("<think>Is a < b?</think>\n").read(), ["unfinished-turn@3"]);
    expect(&pi().reply("<think>Hm.</think>\nIt is 40.").read(), []);
    let noted = |log: Script| log.call("update_plan", json!({})).result("OK", json!({})).assistant(json!([]), "stop");
    expect(&noted(pi().reply("It is 40.")).read(), []);
    expect(&noted(pi()).read(), ["unfinished-turn@5"]);
    let empty = json!({"type": "gemini", "content": ""});
    expect(&gemini(&[empty.clone(), json!({"type": "user", "content": "Well?"})]), ["unfinished-turn@2"]);
    expect(&gemini(&[empty]), []);
    expect(
        &copilot(&[("assistant.message", json!({"content": ""})), ("assistant.turn_end", json!({}))]),
        ["unfinished-turn@2"],
    );
}

#[test]
fn a_promise_ends_a_turn_badly_unless_it_waits_for_something() {
    let ends_badly = |reply: &str| {
        let found = super::super::tests::found(&pi().reply(reply).read());
        found.iter().any(|finding| finding.starts_with(UNFINISHED))
    };
    for reply in [
        "The import is wrong. Let me fix that now.",
        "Now I'll run the tests:",
        "I'm going to pull up your order.",
        "Sure! Give me a moment while I look that up.",
        "Checking the logs now...",
        "I'll use the search tool to find it.",
        "Understood. I will now create the three files.",
        "好的，让我先检查配置文件。",
        "設定ファイルを確認します。",
        "Je vais lire le fichier.",
        "Ich werde jetzt die Datei lesen.",
        "Сейчас проверю файл.",
    ] {
        assert!(ends_badly(reply), "{reply}");
    }
    for reply in [
        "Done. Let me know what you think.",
        "If that suits you, I'll open the pull request.",
        "Which one do you want? I'll take it from there.",
        "Got it, I'll keep the old name.",
        "I will not touch the schema.",
        "Noted, I'll use tabs from now on.",
        "Send me the log and I'll take a look.",
        "Thanks! I'll be here.",
        "I'll let you take it.",
        "Je vais bien, merci.",
        "Paste the error here. I'll take a look.",
        "I'll need the file's path.",
        "I'll run the linter before every commit.",
        "Je vais le modifier si vous voulez.",
        "必要なら次に lint も実行します。",
    ] {
        assert!(!ends_badly(reply), "{reply}");
    }
}

/// A pi extension's sub-agent with these messages, and the report that its parent gets.
fn delegated(messages: &[Value], report: &str) -> Session {
    let details = json!({"details": {"results": [{"task": "Review.", "messages": messages}]}});
    pi().call("subagent", json!({"task": "Review."})).result(report, details).reply("So it stands.").read()
}

#[test]
fn a_sub_agent_that_never_finished_is_a_dropped_failure_unless_the_report_says_so() {
    let model = |content: Value, stop: &str| json!({"role": "assistant", "content": content, "stopReason": stop});
    let remark = json!({"type": "text", "text": "Now the failing test."});
    let call = json!({"type": "toolCall", "id": "r", "name": "read", "arguments": {"path": "a"}});
    let working = model(json!([remark, call]), "toolUse");
    let read = json!({"role": "toolResult", "toolCallId": "r", "content": "x"});
    let midway = [working.clone(), read.clone()];
    expect(&delegated(&midway, "Now the failing test."), ["dropped-failure@4"]);
    expect(&delegated(&midway, "(no output)"), ["dropped-failure@4"]);
    expect(&delegated(&midway, "Now the failing test.\n[Stopped: turn limit reached]"), []);
    expect(&delegated(&midway, "Both modules are fine."), []);
    expect(&delegated(&midway, "<task><result>Both are fine.</result>\n</task>"), []);
    expect(&delegated(&midway, "<task><task_result>\n</task_result></task>"), ["dropped-failure@4"]);
    let overloaded = json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "529"});
    expect(&delegated(&[working.clone(), read.clone(), overloaded.clone()], ""), ["dropped-failure@4"]);
    expect(&delegated(&[model(json!("The first"), "length")], "The first"), ["dropped-failure@4"]);
    expect(&delegated(&[working, read, overloaded, model(json!("Fine."), "stop")], "Fine."), []);
}
