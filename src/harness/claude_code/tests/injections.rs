//! What hooks, the queue and the harness put into the context.

use super::*;

#[test]
fn injected_text_is_split_from_prompts_and_results() {
    let blocks =
        json!([{"type": "text", "text": "<ide_selection>line 4</ide_selection>"}, {"type": "text", "text": "go"}]);
    let output = result("a", "output\n<system-reminder>\nbe wary\n</system-reminder>\n");
    let session = session(vec![user(blocks), bash("m", "a"), output, say("end")]);
    for text in ["line 4", "be wary"] {
        assert_eq!(session[find(&session, text)].kind, Kind::Injection);
        assert_eq!(shown_and_sent(&session, text), (Screen::Hidden, Some(true)));
    }
    assert_eq!(session.read(find(&session, "output"), Part::Model), "output");
}

#[test]
fn a_failed_stop_hook_is_one_failure_and_a_blocking_one_is_none() {
    let failure = "Failed with non-blocking status code: lint";
    let summary =
        |run, errors| json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": run, "hookErrors": errors});
    let session = session(vec![
        user("go"),
        attachment(json!({"type": "hook_non_blocking_error", "toolUseID": "r1", "stderr": failure})),
        summary("r1", json!([failure])),
        summary("r2", json!(["run the tests", failure])),
    ]);
    let failed = session.ids().filter(|&id| session[id].status == Status::Failed);
    assert_eq!(failed.map(|id| session[id].line()).collect::<Vec<_>>(), [Some(2), Some(4)]);
}

#[test]
fn what_was_meant_for_the_model_and_never_delivered_is_marked() {
    let queue = |operation, content: Option<&str>, second: u8| {
        let time = format!("2026-03-01T09:59:{second}Z");
        json!({"type": "queue-operation", "operation": operation, "content": content, "timestamp": time})
    };
    let session = session(vec![
        attachment(json!({"type": "hook_success", "stdout": r#"{"additionalContext":"misplaced"}"#})),
        queue("enqueue", Some("arrives"), 10),
        queue("dequeue", None, 11),
        under(1, user("arrives")),
        queue("enqueue", Some("vanishes"), 12),
        queue("dequeue", None, 13),
        under(4, say("end")),
    ]);
    let lost = session.ids().filter(|&id| session[id].is(Marks::FOR_MODEL) && session.delivery(id) == Delivery::Never);
    assert_eq!(lost.collect::<Vec<_>>(), ["misplaced", "vanishes"].map(|text| find(&session, text)));
}

fn hook(kind: &str, event: &str, fields: Value) -> Value {
    attachment(with(json!({"type": kind, "hookEvent": event, "hookName": event, "toolUseID": "run"}), fields))
}

#[test]
fn all_that_a_hook_says_has_its_command_as_the_source() {
    let printed = json!({"hookSpecificOutput": {"additionalContext": "rota"}}).to_string();
    let session = session(vec![
        hook(
            "hook_success",
            "SessionStart",
            json!({"command": "./a.sh", "stdout": printed.replace("rota", "r\\u006fta")}),
        ),
        hook(
            "hook_non_blocking_error",
            "SessionStart",
            json!({"command": "./b.sh", "stderr": "absent", "exitCode": 127}),
        ),
        hook("hook_additional_context", "SessionStart", json!({"content": ["rota"]})),
        hook("hook_system_message", "SessionStart", json!({"content": "from either"})),
        user("go"),
        call("m", "a", "mcp__crm__find", json!({"query": "deals"})),
        error("a", "PreToolUse:Bash hook error: [./guard.sh]: not today"),
        with(user("Stop hook feedback:\n[./tests.sh]: run them"), json!({"isMeta": true})),
        with(user("Base directory for this skill: /skills/release\n\nTag it"), json!({"isMeta": true})),
        attachment(json!({"type": "nested_memory", "path": "/app/CLAUDE.md", "content": {"content": "Use cents"}})),
    ]);
    let context = session.ids().find(|&id| session[id].kind == Kind::Injection).unwrap();
    assert_eq!(&session[session.source(context).name], "./a.sh");
    assert_eq!(session.exit_code(find(&session, "absent")), Some(127));
    for (text, expected) in [
        ("absent", "hook: ./b.sh"),
        ("from either", "hook: SessionStart hook"),
        ("deals", "server: crm"),
        ("not today", "hook: ./guard.sh"),
        ("run them", "hook: ./tests.sh"),
        ("Tag it", "skill: release"),
        ("Use cents", "context-file: /app/CLAUDE.md"),
    ] {
        assert_eq!(source(&session, text), expected);
    }
}

#[test]
fn the_queue_is_read_by_content() {
    let lost = |steps: &[(&str, &str)]| {
        let mut parent = 1;
        let records = steps.iter().zip(2..).map(|(&(step, text), number)| {
            let time = json!({"timestamp": format!("2026-03-01T11:{number:02}:00Z")});
            let record = match step {
                "user" => under(std::mem::replace(&mut parent, number), user(text)),
                "say" => under(std::mem::replace(&mut parent, number), say(text)),
                _ => json!({"type": "queue-operation", "operation": step, "content": text}),
            };
            with(record, time)
        });
        let session = session([user("go")].into_iter().chain(records).collect());
        session.ids().filter(|&id| session[id].is(Marks::FOR_MODEL)).count()
    };
    let put_back =
        [("enqueue", "later"), ("dequeue", ""), ("say", "1"), ("enqueue", "later"), ("dequeue", ""), ("say", "2")];
    assert_eq!(lost(&put_back), 1);
    assert_eq!(lost(&[&put_back[..], &[("user", "later")]].concat()), 0);
    assert_eq!(lost(&[("enqueue", "one"), ("enqueue", "two"), ("dequeue", ""), ("user", "two"), ("say", "1")]), 0);
    assert_eq!(lost(&[("enqueue", "one"), ("user", "one"), ("enqueue", "two"), ("dequeue", ""), ("say", "1")]), 1);
    for (length, rest) in (500..520).flat_map(|length| ["\nmore", "\u{1}more", "😀more"].map(|rest| (length, rest))) {
        let long = "x".repeat(length) + rest;
        for arrival in [long.clone(), format!("Also: {long}")] {
            assert_eq!(lost(&[("enqueue", &long), ("dequeue", ""), ("user", &arrival), ("say", "1")]), 0, "{arrival}");
        }
    }
}
