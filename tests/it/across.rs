//! `summary`, `trace`, `tools` and `ls` over many sessions.

use serde_json::{Value, json};

use crate::scratch::{Scratch, sample_text};

/// Sessions of March 2026 in a folder, and one of them where pi keeps its own.
fn home() -> Scratch {
    let scratch = Scratch::new();
    for sample in ["claude-code-silent-hook", "pi-unused-tool", "pi-control"] {
        scratch.write(&format!("logs/{sample}.jsonl"), sample_text(sample));
    }
    scratch.write(".pi/agent/sessions/--demo--/one.jsonl", sample_text("pi-unused-tool"));
    scratch
}

fn of_type(rows: &[Value], kind: &str) -> Vec<Value> {
    rows.iter().filter(|row| row["type"] == kind).cloned().collect()
}

#[test]
fn a_folder_has_a_line_for_each_session_and_each_source_once() {
    let rows = home().run(["summary", "logs", "--json"]).rows();
    assert_eq!(of_type(&rows, "session").len(), 3);
    let user: Vec<_> = of_type(&rows, "source").into_iter().filter(|row| row["origin"] == "user").collect();
    assert_eq!((user.len(), &user[0]["sessions"]), (1, &json!(3)));
    assert!(of_type(&rows, "unused_tool").iter().any(|row| row["tool"] == "search_docs"));
    assert!(of_type(&rows, "cause").iter().any(|row| row["rule"] == "false-success"));
}

#[test]
fn one_session_has_the_same_figures_alone_and_among_many() {
    let scratch = home();
    let log = "logs/claude-code-silent-hook.jsonl";
    let [alone, listed] = [&[log][..], &[log, "--since", "2020-01-01"]].map(|arguments| {
        let rows = scratch.run([&["summary", "--json"], arguments].concat()).rows();
        let mut figures: Vec<String> = rows
            .iter()
            .filter(|row| row["type"] == "session" || row["type"] == "source")
            .map(|row| {
                ["source", "requests", "calls", "failures", "input_tokens", "total_tokens", "items", "failed"]
                    .map(|it| row[it].to_string())
                    .join(" ")
            })
            .collect();
        figures.sort();
        figures
    });
    assert_eq!(alone, listed);
}

#[test]
fn no_argument_means_this_machine_and_since_goes_by_the_records() {
    let scratch = home();
    assert!(scratch.run(["summary"]).stdout.starts_with("1 session ·"));
    assert!(scratch.run(["summary", "--since", "2026-01-01"]).stdout.starts_with("1 session ·"));
    let later = scratch.run(["summary", "--since", "2026-06-01"]);
    assert_eq!((later.code, later.stdout.trim()), (Some(0), "No session in that time."));
    assert_eq!(scratch.run(["ls", "logs", "--since", "2026-01-01", "--json"]).rows().len(), 3);
    assert_eq!(scratch.run(["ls", "logs", "--since", "2026-06-01", "--json"]).rows().len(), 0);
    let wrong = scratch.run(["summary", "--since", "lately"]);
    assert!(wrong.code == Some(2) && wrong.stderr.contains("such as 12h, 30d"), "{}", wrong.stderr);
}

#[test]
fn trace_names_each_session_that_holds_the_text() {
    let scratch = home();
    let rows = scratch.run(["trace", "logs", "Call search_docs before", "--json"]).rows();
    assert_eq!((rows.len(), &rows[0]["sent"]), (1, &json!(true)));
    assert!(rows[0]["file"].as_str().unwrap().ends_with("pi-unused-tool.jsonl"));
    assert!(
        scratch
            .run(["trace", "Call search_docs before"])
            .stdout
            .contains("In 1 of 1 session, and sent to the model in 1.")
    );
    assert_eq!(scratch.run(["trace", "logs", "zebra"]).code, Some(1));
    assert_eq!(scratch.run(["trace", "logs"]).code, Some(2));
}

#[test]
fn tools_are_added_up_over_a_folder() {
    let run = home().run(["tools", "logs"]);
    let line = run.stdout.lines().find(|line| line.ends_with("search_docs")).unwrap();
    assert_eq!(line.split_whitespace().collect::<Vec<_>>(), ["1", "0", "0", "0", "0", "search_docs"]);
}

#[test]
fn a_folders_check_ends_with_each_cause_once() {
    let scratch = home();
    let other = sample_text("claude-code-silent-hook").replace("2026-03", "2026-04");
    scratch.write("logs/again.jsonl", other);
    let run = scratch.run(["check", "logs"]);
    let causes = run.stdout.split("RULE ").nth(1).unwrap();
    let hook: Vec<_> = causes.lines().filter(|line| line.contains("check-types.sh")).collect();
    assert_eq!(hook.len(), 1, "{causes}");
    assert_eq!(hook[0].split_whitespace().take(4).collect::<Vec<_>>(), ["dropped-failure", "error", "2", "2"]);
}
