//! `sightline diff`

use serde_json::json;

use crate::scratch::{Run, Scratch, sample_text};

fn diff(log: &str, flags: &[&str]) -> Run {
    Scratch::new().run_with_stdin(&[&["diff", "-"], flags].concat(), log)
}

/// A file of two requests, with these system prompts.
fn requests(prompts: [&str; 2]) -> String {
    let user = json!({"role": "user", "content": "Deploy"});
    let histories = [json!([user]), json!([user, {"role": "assistant", "content": "Where?"}, user])];
    let line = |(system, messages)| format!("{}\n", json!({"model": "m", "system": system, "messages": messages}));
    prompts.into_iter().zip(histories).map(line).collect()
}

#[test]
fn the_status_is_that_of_diff() {
    let log = sample_text("pi-clean");
    assert_eq!(diff(&log, &["--request", "2"]).code, Some(1));
    let same = diff(&log, &["--request", "2", "--against", "2", "--json"]);
    assert_eq!((same.code, same.stdout.as_str()), (Some(0), ""));
    for flag in ["--request", "--against"] {
        let run = diff(&log, &[flag, "99"]);
        assert!(run.code == Some(2) && run.stderr.contains("there is no request 99"), "{}", run.stderr);
    }
}

#[test]
fn a_closed_pipe_does_not_hide_a_difference() {
    let scratch = Scratch::new();
    scratch.write("s.jsonl", sample_text("pi-clean"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = scratch.command().args(["diff", "s.jsonl", "--request", "2"]).stdout(writer).output().unwrap();
    assert_eq!((run.status.code(), run.stderr), (Some(1), Vec::new()));
}

#[test]
fn the_first_request_is_all_new() {
    let changes = diff(&sample_text("pi-clean"), &["--request", "1", "--json"]).column("change");
    assert!(!changes.is_empty() && changes.iter().all(|change| change == "added"), "{changes:?}");
}

#[test]
fn a_changed_part_has_its_words_marked_and_breaks_the_cache() {
    let log = requests(["Deploy to staging only.\u{1b}[2J", "Deploy to production only.\u{1b}[2J"]);
    let text = diff(&log, &[]).stdout;
    assert!(text.contains("Deploy to [-staging-]{+production+} only.␛[2J"), "{text}");
    assert!(text.contains("The cached prefix breaks at system prompt"), "{text}");
    let rows = diff(&log, &["--json"]).rows();
    let fields = ["change", "role", "breaks_cache"].map(|field| rows[0][field].clone());
    assert_eq!(json!(fields), json!(["changed", "system", true]));
}

#[test]
fn across_a_compaction_it_says_what_is_gone_and_why() {
    let log = sample_text("pi-compaction");
    let summary = Scratch::new().run_with_stdin(&["summary", "-", "--json"], &log).rows();
    let request = summary.iter().find(|row| row["type"] == "compaction").unwrap()["request"].to_string();
    let text = diff(&log, &["--request", &request]).stdout;
    assert!(text.contains("Gone with the compaction: 1 prompt"), "{text}");
    let rows = diff(&log, &["--request", &request, "--json"]).rows();
    let prompt = rows.iter().find(|row| row["gone"] == "prompt").unwrap();
    assert_eq!(json!([prompt["change"], prompt["reason"], prompt["text"]]), json!(["removed", "compacted", null]));
}
