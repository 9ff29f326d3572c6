//! `--wire`, `--app-log`, and captures that are found without being named.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::scratch::{CAPTURES, Scratch, project};

fn rules(scratch: &Scratch, sample: &str) -> (Option<i32>, Vec<String>) {
    let [requests, server] = ["jsonl", "log"].map(|ending| project(&format!("sample-sessions/{sample}.{ending}")));
    let run = scratch.run(["check", &requests, "--app-log", &server, "--json"]);
    let mut rules: Vec<String> = run.rows().iter().map(|row| row["rule"].as_str().unwrap().to_owned()).collect();
    rules.sort();
    (run.code, rules)
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A pi log of one turn, and a capture in which a hook has added to its request.
fn session_and_capture(scratch: &Scratch) -> String {
    let prompt = json!({"role": "user", "content": "Hi"});
    let time = "2026-03-02T10:00:00Z";
    let reply = json!({"role": "assistant", "responseId": "m1", "content": [{"type": "text", "text": "Hello"}]});
    let log = [
        json!({"type": "session", "version": 3, "id": "s1", "cwd": "/demo"}),
        json!({"type": "message", "id": "a", "parentId": null, "timestamp": time, "message": prompt}),
        json!({"type": "message", "id": "b", "parentId": "a", "timestamp": time, "message": reply}),
    ];
    scratch.write("session.jsonl", lines(&log));
    let capture = [
        json!({"type": "capture", "version": 1, "time": time, "source": "companion", "harness": "pi", "cwd": "/demo"}),
        json!({"type": "notification", "time": time, "session": "s1", "text": "Index is stale", "ui": true}),
        json!({"type": "part", "id": 1, "value": prompt}),
        json!({"type": "part", "id": 2, "value": {"role": "user", "content": "Use staging"}}),
        json!({"type": "request", "id": 1, "time": time, "session": "s1", "body": {}, "lists": {"/messages": {"add": [1, 2]}}}),
        json!({"type": "response", "request": 1, "status": 200, "end": "complete", "id": "m1"}),
    ];
    scratch.write("capture.jsonl", lines(&capture)).display().to_string()
}

#[test]
fn a_swallowed_failure_is_found_and_its_fix_is_clean() {
    let scratch = Scratch::new();
    let all = ["dropped-failure", "false-success", "missing-result", "ungated-call", "unknown-tool"];
    assert_eq!(rules(&scratch, "requests-swallowed-failure"), (Some(1), all.map(String::from).to_vec()));
    assert_eq!(rules(&scratch, "requests-fed-back"), (Some(0), vec!["unknown-tool".to_owned()]));
}

#[test]
fn a_capture_is_found_by_the_sessions_id() {
    let scratch = Scratch::new();
    let capture = session_and_capture(&scratch);
    let trace = |text| scratch.run(["trace", "session.jsonl", text, "--json"]).rows().remove(0);
    assert_eq!(trace("Use staging")["sent"], Value::Null);
    scratch.write(&format!("{CAPTURES}/sessions/s1"), format!("/gone.jsonl\n{capture}\n"));
    let added = trace("Use staging");
    let notice = trace("Index is stale");
    assert_eq!([&added["stored"], &added["sent"], &added["evidence"]], [&json!(false), &json!(true), &json!("wire")]);
    assert_eq!([&notice["screen"], &notice["sent"]], [&json!("transient"), &json!(false)]);
}

#[test]
fn evidence_that_cannot_be_used_is_named() {
    let scratch = Scratch::new();
    session_and_capture(&scratch);
    scratch.write("later.jsonl", "{\"type\":\"capture\",\"version\":2}\n");
    for (arguments, message) in [
        (["session.jsonl", "--wire", "absent.jsonl"], "absent.jsonl: no such file"),
        (["session.jsonl", "--wire", "session.jsonl"], "session.jsonl: not a file of requests"),
        (["session.jsonl", "--wire", "later.jsonl"], "later.jsonl: it is a capture in a newer format"),
        (["session.jsonl", "--app-log", "absent.log"], "absent.log: no such file"),
        (["capture.jsonl", "--session", "other"], "capture.jsonl: no session matches \"other\""),
    ] {
        let run = scratch.run(["show"].into_iter().chain(arguments));
        assert!(run.code == Some(2) && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn every_command_says_how_many_lines_joined_and_warns_if_none_did() {
    let scratch = Scratch::new();
    let [requests, server] =
        ["jsonl", "log"].map(|end| project(&format!("sample-sessions/requests-swallowed-failure.{end}")));
    scratch.write("other.log", "INFO listening\n");
    for command in ["check", "check --json", "show", "show --json", "summary", "context", "tools", "report -o -"] {
        let run = |log: &str| scratch.run(command.split(' ').chain([&*requests, "--app-log", log]));
        let joined = run(&server);
        assert_eq!((joined.stdout + &joined.stderr).matches("5 of 5 lines joined").count(), 1, "{command}");
        assert!(run("other.log").stderr.contains("warning: The server's log: no line joined"), "{command}");
    }
}

#[test]
fn a_failure_in_the_servers_log_counts_against_its_tool() {
    let [requests, server] =
        ["jsonl", "log"].map(|end| project(&format!("sample-sessions/requests-swallowed-failure.{end}")));
    let run = Scratch::new().run(["tools", &requests, "--app-log", &server, "--json"]);
    assert_eq!(run.column("tool"), ["create_sales_deal", "create_task", "search_accounts"]);
    assert_eq!(run.column("failed"), [1, 0, 0]);
}

#[test]
fn a_capture_that_was_found_and_cannot_be_read_fails_the_check() {
    let scratch = Scratch::new();
    session_and_capture(&scratch);
    let later = scratch.write("later.jsonl", "{\"type\":\"capture\",\"version\":99}\n");
    for (capture, cause) in [(later.as_path(), "newer format"), (scratch.home(), "not a regular file")] {
        scratch.write(&format!("{CAPTURES}/sessions/s1"), format!("{}\n", capture.display()));
        let run = scratch.run(["check", "session.jsonl", "--json"]);
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{}", run.stderr);
        assert_eq!(run.column("rule"), ["damaged-log"]);
    }
}

#[test]
fn rotating_the_servers_log_withdraws_nothing() {
    let scratch = Scratch::new();
    let [requests, lines] = ["jsonl", "log"].map(|ending| {
        std::fs::read_to_string(project(&format!("sample-sessions/requests-swallowed-failure.{ending}"))).unwrap()
    });
    let log = scratch.write("requests.jsonl", &requests);
    let server = scratch.write("server.log", lines);
    let mut command = scratch.command();
    command.args(["check", "requests.jsonl", "--app-log", "server.log", "--follow", "--json"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut findings = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(findings.any(|finding| finding.contains("dropped-failure")));

    std::fs::write(server, "2026-03-10T09:20:00Z INFO reopened\n").unwrap();
    // The session is read anew too, and its bad line shows when that is done.
    std::fs::rename(scratch.write("next", requests + "torn\n{}\n"), &log).unwrap();
    let mut news: Vec<String> = findings.by_ref().take_while(|finding| !finding.contains("damaged-log")).collect();
    child.kill().unwrap();
    child.wait().unwrap();
    news.extend(findings);
    assert!(!news.iter().any(|finding| finding.contains(r#""withdrawn":true"#)), "{news:?}");
}

#[test]
fn a_servers_log_may_end_its_lines_in_any_way_and_hold_a_stray_nul() {
    let [requests, server] =
        ["jsonl", "log"].map(|end| project(&format!("sample-sessions/requests-swallowed-failure.{end}")));
    let lines = std::fs::read_to_string(server).unwrap();
    let rules = |text: &str| {
        Scratch::new().run_with_stdin(&["check", &requests, "--app-log", "-", "--json"], text).column("rule")
    };
    for saved in [lines.replace('\n', "\r"), lines.replace('\n', "\r\n"), lines.replacen("INFO", "INFO \0", 1)] {
        assert_eq!(rules(&saved), rules(&lines), "{saved:?}");
    }
}

#[test]
fn an_attachment_that_is_a_part_of_its_own_is_missed_in_the_request() {
    let scratch = Scratch::new();
    let text = json!({"type": "text", "text": "What is this?"});
    let message = |role: &str, created: u64, mut parts: Vec<Value>| {
        parts.iter_mut().enumerate().for_each(|(at, part)| part["id"] = format!("prt_{role}_{at}").into());
        json!({"info": {"id": role, "role": role, "finish": "stop", "time": {"created": created}}, "parts": parts})
    };
    let messages = [
        message("user", 1_772_445_600_000, vec![text.clone(), json!({"type": "file", "mime": "image/png"})]),
        message("assistant", 1_772_445_601_000, vec![json!({"type": "text", "text": "A cat."})]),
    ];
    let log = scratch.write("export.json", json!({"info": {"id": "ses_1"}, "messages": messages}).to_string());
    let is_lost = |content: Value| {
        let request = json!({"tools": [{"name": "read"}], "messages": [{"role": "user", "content": content}]});
        let wire =
            scratch.write("wire.jsonl", lines(&[json!({"timestamp": "2026-03-02T10:00:01Z", "request": request})]));
        let run = scratch.run(["check", log.to_str().unwrap(), "--wire", wire.to_str().unwrap(), "--json"]);
        run.column("rule").contains(&json!("media-lost"))
    };
    assert!(is_lost(json!([text])));
    assert!(!is_lost(json!([text, {"type": "image", "source": {"type": "base64", "data": ""}}])));
}
