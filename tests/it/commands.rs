//! `show`, `context`, `trace` and `check`.

use serde_json::json;

use crate::scratch::{Scratch, project};

fn sample() -> String {
    project("sample-sessions/pi-dropped-failure.jsonl")
}

#[test]
fn a_file_that_cannot_be_read_gets_one_line_and_status_2() {
    let scratch = Scratch::new();
    scratch.write("table.csv", "a,b\n1,2\n");
    scratch.write("other.jsonl", "{\"name\":\"x\"}\n");
    scratch.write("empty.jsonl", "");
    for (file, cause) in [
        ("absent.jsonl", "no such file"),
        ("table.csv", "it holds no JSON records"),
        ("other.jsonl", "of no known format"),
        ("empty.jsonl", "it is empty"),
    ] {
        let run = scratch.run(["show", file]);
        assert_eq!((run.code, run.stdout.as_str(), run.stderr.lines().count()), (Some(2), "", 1), "{file}");
        assert!(
            run.stderr.starts_with(&format!("sightline: {file}: ")) && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn show_gives_both_sides_of_every_item() {
    let rows = Scratch::new().run(["show", &sample(), "--json"]).rows();
    let result = rows.iter().find(|row| row["line"] == 9).unwrap();
    assert_eq!(
        (&result["kind"], &result["screen"], &result["sent"]),
        (&json!("tool-result"), &json!("shown"), &json!(true))
    );
    assert_eq!(
        (&result["screen_text"], &result["model_text"]),
        (&json!("Request submitted."), &json!("Request submitted."))
    );
    assert!(result["text"].as_str().unwrap().contains("owner_id is required"));
    let last = rows.last().unwrap();
    assert_eq!((&last["sent"], &last["pending"], &last["request"]), (&json!(null), &json!(true), &json!(4)));
}

#[test]
fn show_is_readable_and_is_what_the_inspector_prints_without_a_terminal() {
    let scratch = Scratch::new();
    let shown = scratch.run(["show", &sample()]).stdout;
    assert!(
        shown.contains(
            "line 5  injection crm-defaults  message, hidden, sent in request 1\n    model | Use the staging"
        ),
        "{shown}"
    );
    assert_eq!(scratch.run([sample()]).stdout, shown);
}

#[test]
fn context_lists_a_request_in_order() {
    let scratch = Scratch::new();
    let mut roles = scratch.run(["context", &sample(), "--request", "2", "--json"]).column("role");
    roles.dedup();
    assert_eq!(roles, ["system", "tools", "user", "assistant", "tool"]);
    let beyond = scratch.run(["context", &sample(), "--request", "9"]);
    assert!(beyond.code == Some(2) && beyond.stderr.contains("there is no request 9; it has 4 requests"));
    let agent = scratch.run(["context", &sample(), "--agent", "nobody"]);
    assert!(agent.code == Some(2) && agent.stderr.contains("nobody"));
}

#[test]
fn trace_judges_the_text_and_not_the_item() {
    let trace = |text| {
        let run = Scratch::new().run(["trace", &sample(), text, "--json"]);
        let row = run.rows().remove(0);
        json!([run.code, row["stored"], row["screen"], row["sent"], row["requests"]])
    };
    assert_eq!(trace("owner_id"), json!([0, true, "hidden", false, []]));
    assert_eq!(trace("Request submitted"), json!([0, true, "shown", true, [3, 4]]));
    assert_eq!(trace("nowhere at all"), json!([1, false, "unknown", null, []]));
}

#[test]
fn tools_shows_where_two_logs_differ() {
    let rows = Scratch::new().run(["tools", &sample(), &project("sample-sessions/pi-clean.jsonl"), "--json"]).rows();
    let deal = rows.iter().find(|row| row["tool"] == "create_deal").unwrap();
    assert_eq!(json!([deal["called"], deal["failed"], deal["requests"]]), json!([1, 1, [[1, 4]]]));
    let drift: Vec<_> = rows.iter().filter(|row| row["type"] == "drift").map(|row| &row["tool"]).collect();
    assert_eq!(drift, ["create_deal", "search_accounts"]);
}

#[test]
fn explain_knows_the_nearest_rule() {
    let scratch = Scratch::new();
    assert!(scratch.run(["explain", "flag-lost"]).stdout.contains("How to fix the cause"));
    let wrong = scratch.run(["explain", "flag-loss"]);
    assert!(wrong.code == Some(2) && wrong.stderr.contains("flag-lost"));
}

#[test]
fn a_misspelt_command_is_blamed_and_not_the_log_after_it() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", "");
    let run = scratch.run(["chekc", "a.jsonl"]);
    assert_eq!((run.code, &*run.stderr), (Some(2), "sightline: unknown command \"chekc\"; did you mean \"check\"?\n"));
    assert!(scratch.run(["a.jsonl", "b.jsonl"]).stderr.contains("opens one log"));
}

#[test]
fn trace_finds_text_as_it_reads() {
    let output = "\\u001b[31m2 failed\\u001b[0m, 3 passed in re\\u0301sume\\u0301.py";
    let log = crate::scratch::sample_text("pi-dropped-failure").replace("Use the staging CRM.", output);
    for text in ["2 failed, 3 passed", "r\u{e9}sum\u{e9}.py", "re\u{301}sume\u{301}.py", "\x1b[31m2"] {
        let run = Scratch::new().run_with_stdin(&["trace", "-", text, "--json"], &log);
        assert_eq!([run.column("stored"), run.column("sent")], [[true], [true]], "{text}");
    }
}
