//! `sightline diff A B`, and the same in the picker.

use serde_json::json;

#[cfg(unix)]
use crate::pty::Pty;
use crate::scratch::{Scratch, sample_text};

const RULE: &str = "Call search_docs before you write any component.";

/// Two projects that differ in their folders and in one rule.
fn projects() -> Scratch {
    let scratch = Scratch::new();
    let log = sample_text("pi-unused-tool");
    let other =
        log.replace(RULE, "Keep it small.\\u001b[2J").replace("storefront", "backoffice").replace("4f98", "5a07");
    scratch.write("logs/a.jsonl", log);
    scratch.write("logs/b.jsonl", other);
    scratch
}

fn diff<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["diff", "logs/a.jsonl", "logs/b.jsonl"], flags].concat()
}

#[test]
fn only_the_line_that_differs_is_shown_after_the_counts() {
    let run = projects().run(diff(&[]));
    assert_eq!(run.code, Some(1));
    for expected in
        ["Context files  1 changed", "Tools          5 the same", &format!("  - {RULE}\n  + Keep it small.␛[2J\n")]
    {
        assert!(run.stdout.contains(expected), "{}", run.stdout);
    }
    assert!(!run.stdout.contains("You help a developer"), "{}", run.stdout);
}

#[test]
fn json_has_one_line_for_each_part_that_differs() {
    let rows = projects().run(diff(&["--json"])).rows();
    let fields = ["change", "role", "origin", "before", "removed_lines", "reason"];
    let rows: Vec<_> = rows.iter().map(|row| fields.map(|field| &row[field])).collect();
    assert_eq!(json!(rows), json!([["changed", "system", "context-file", RULE, [RULE], null]]));
}

#[test]
fn the_status_is_that_of_diff() {
    let scratch = projects();
    let same = scratch.run(["diff", "logs/a.jsonl", "logs/a.jsonl", "--json"]);
    assert_eq!((same.code, same.stdout.as_str()), (Some(0), ""));
    for (arguments, cause) in [
        (diff(&["--request", "1"]), "cannot be used with"),
        (diff(&["--tool", "serch_docs"]), "the nearest: search_docs"),
        (vec!["diff", "logs/a.jsonl", "--tool", "read"], "required"),
        (vec!["diff", "logs/a.jsonl", "logs/c.jsonl"], "logs/c.jsonl"),
        (vec!["diff", "-", "-"], "only one of the two"),
    ] {
        let run = scratch.run(arguments);
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn a_log_without_a_system_prompt_has_lost_none() {
    let scratch = projects();
    scratch.write("logs/b.jsonl", sample_text("gemini-escape"));
    let text = scratch.run(diff(&[])).stdout;
    assert!(text.contains("System prompt  not known for B"), "{text}");
    let run = scratch.run(diff(&["--json"]));
    assert!(run.column("category").iter().all(|it| it != "system-prompt") && run.stderr.contains("Not known for B"));
}

#[test]
fn the_answer_about_a_tool_fits_one_screen_with_the_telling_line_first() {
    let scratch = projects();
    let shared: String = (0..40).map(|number| format!("Note {number} on search_docs.\\n")).collect();
    for name in ["logs/a.jsonl", "logs/b.jsonl"] {
        let log = std::fs::read_to_string(scratch.home().join(name)).unwrap();
        scratch.write(name, log.replace("You help", &format!("{shared}You help")));
    }
    let run = scratch.run(diff(&["--tool", "search_docs"]));
    assert!(run.code == Some(1) && run.stdout.lines().count() < 24, "{}", run.stdout);
    let first =
        run.stdout.lines().skip_while(|line| !line.starts_with("Lines that mention it: 41 in A, 40 in B")).nth(1);
    assert_eq!(first, Some(format!("only A  context file project_context, line 3: {RULE}").as_str()));
    let all = scratch.run(diff(&["--tool", "search_docs", "--full"])).stdout;
    assert!(all.contains("Note 39 on") && !run.stdout.contains("Note 39 on"), "{all}");
    let rows = scratch.run(diff(&["--tool", "search_docs", "--json"])).rows();
    assert_eq!(json!([rows[1]["offer"], rows[2]["change"], rows[2]["before"]]), json!(["offered", "removed", RULE]));
}

#[test]
#[cfg(unix)]
fn a_wide_terminal_has_the_two_side_by_side() {
    let scratch = projects();
    Pty::start(&scratch, "$SIGHTLINE diff logs/a.jsonl logs/b.jsonl", 120, 40)
        .wait_for("│ + Keep it small.")
        .wait_for("exit=1.");
}

#[test]
#[cfg(unix)]
fn the_picker_marks_one_session_and_compares_it_with_another() {
    let scratch = projects();
    let mut pty = Pty::start(&scratch, "$SIGHTLINE logs", 80, 16);
    pty.wait_for("2 sessions").wait_for("ctrl-x compare").send("storefront").wait_for("1 of 2");
    pty.send("\x18").wait_for("[A] ").wait_for("compare with A");
    pty.send("\x15").wait_for("2 sessions").send("backoffice").wait_for("1 of 2");
    pty.send("\x18").wait_for("Context files  1 changed");
    assert!(!pty.screen().contents().contains(RULE));
    pty.send("G").wait_for(&format!("- {RULE}"));
    pty.send("t").wait_for("Which tool?").send("search_docs\r").wait_for("only A  context file");
    pty.send("q").wait_for("Sessions").send("\x03").wait_for("exit=0.").assert_restored();
}
