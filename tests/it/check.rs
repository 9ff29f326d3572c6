//! `check`: levels, exit statuses, folders and following.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::scratch::{CONFIG, Scratch, sample_text};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    for name in ["pi-clean", "pi-dropped-failure", "pi-three-axes"] {
        scratch.write(&format!("logs/{name}.jsonl"), sample_text(name));
    }
    scratch
}

const FAILURE: &str = "logs/pi-dropped-failure.jsonl";

#[test]
fn the_status_follows_the_worst_finding() {
    let scratch = scratch();
    let status = |arguments: &[&str]| scratch.run([&["check"], arguments].concat()).code.unwrap();
    assert_eq!(status(&["logs/pi-clean.jsonl", "--fail-on", "note"]), 0);
    assert_eq!(status(&["logs/pi-three-axes.jsonl"]), 0);
    assert_eq!(status(&["logs/pi-three-axes.jsonl", "--fail-on", "warning"]), 1);
    assert_eq!(status(&[FAILURE]), 1);
    assert_eq!(status(&[FAILURE, "--fail-on", "never"]), 0);
}

#[test]
fn a_false_success_names_its_cause() {
    let run = scratch().run(["check", FAILURE, "--json"]);
    assert_eq!(run.column("rule"), ["hidden-but-sent", "dropped-failure", "false-success"]);
    assert_eq!(run.column("line"), [5, 9, 10]);
    assert_eq!(run.rows()[2]["cause"], "harness");
}

#[test]
fn flags_win_over_the_configuration_file() {
    let scratch = scratch();
    scratch.write(CONFIG, "[rules]\nhidden-but-sent = \"error\"\nfalse-success = \"off\"\n");
    assert_eq!(scratch.run(["check", FAILURE, "--json"]).column("level"), ["error", "error"]);
    let run = scratch.run(["check", FAILURE, "--json", "--off", "hidden-but-sent", "--level", "false-success=warning"]);
    assert_eq!(run.column("level"), ["error", "warning"]);
}

#[test]
fn a_folder_reports_each_finding_once_and_goes_on_past_a_bad_file() {
    let scratch = scratch();
    scratch.write("logs/copy/fork.jsonl", sample_text("pi-dropped-failure"));
    scratch.write("logs/other.jsonl", "a,b\n");
    scratch.write("logs/package.json", "{}");
    let run = scratch.run(["check", "logs", "absent.jsonl"]);
    assert!(run.stdout.contains("2 errors, 2 warnings in 4 logs."), "{}", run.stdout);
    assert!(
        run.stderr.contains("other.jsonl") && run.stderr.contains("absent.jsonl") && !run.stderr.contains("package")
    );
    assert_eq!(run.code, Some(1));
    assert_eq!(scratch.run(["check", "logs/pi-clean.jsonl", "absent.jsonl"]).code, Some(2));
}

#[test]
fn a_failed_step_is_not_dropped_while_its_script_still_runs() {
    let log: String = sample_text("codex-script-completed").split_inclusive('\n').take(18).collect();
    assert!(log.contains("contains null values"));
    assert_eq!(Scratch::new().run_with_stdin(&["check", "-", "--json"], log).column("rule"), ["hidden-but-sent"]);
}

#[test]
fn a_message_names_a_sub_agents_file_without_its_folders() {
    let scratch = Scratch::new();
    let log = include_str!("../fixtures/inspector/delegation.jsonl");
    let (child, parent): (Vec<_>, Vec<_>) =
        log.split_inclusive('\n').partition(|line| line.contains(r#""isSidechain":true"#));
    scratch.write("logs/9b2e41c0/subagents/agent-a7.jsonl", child.concat());
    scratch
        .write("logs/9b2e41c0.jsonl", parent.concat().replace("The worker has finished.", "The migration succeeded."));
    let run = scratch.run(["check", "logs/9b2e41c0.jsonl", "--json"]);
    assert!(run.stdout.contains("failed at agent-a7.jsonl:3."), "{}", run.stdout);
    let text = scratch.run(["check", "logs/9b2e41c0.jsonl"]).stdout;
    assert!(text.contains("agent-a7.jsonl:\n    line 2  the call"), "{text}");
}

#[test]
fn following_prints_a_finding_before_the_input_ends() {
    let scratch = Scratch::new();
    let log = sample_text("pi-dropped-failure");
    let mut command = scratch.command();
    let mut child = command
        .args(["check", "-", "--follow", "--json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let (start, rest) = log.split_at(log.find("ACC-2210").unwrap());
    stdin.write_all(start.as_bytes()).unwrap();
    assert!(lines.next().unwrap().unwrap().contains("hidden-but-sent"));
    stdin.write_all(rest.as_bytes()).unwrap();
    drop(stdin);
    assert_eq!(lines.count(), 2);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn following_outlasts_a_deleted_log() {
    let scratch = scratch();
    let mut command = scratch.command();
    command.args(["check", "logs/pi-three-axes.jsonl", "--follow", "--json"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut findings = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    findings.next();
    let path = scratch.home().join("logs/pi-three-axes.jsonl");
    std::fs::remove_file(&path).unwrap();
    let message = messages.next().unwrap_or_default();
    std::fs::rename(scratch.home().join(FAILURE), path).unwrap();
    let went_on = findings.any(|finding| finding.contains("false-success"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(message.contains("it was deleted or moved") && went_on, "{message}");
}

#[test]
fn a_failure_on_the_screen_is_not_called_a_mere_log_line() {
    let run = Scratch::new().run_with_stdin(&["check", "-", "--json"], sample_text("claude-code-silent-hook"));
    assert!(run.stdout.contains("never told: it was only shown to the user."), "{}", run.stdout);
}

#[test]
fn a_closed_pipe_does_not_hide_an_error() {
    let (scratch, (reader, writer)) = (scratch(), std::io::pipe().unwrap());
    drop(reader);
    let run = scratch.command().args(["check", FAILURE]).stdout(writer).output().unwrap();
    assert_eq!((run.status.code(), run.stderr), (Some(1), Vec::new()));
}

#[test]
fn a_cut_injection_is_named_in_a_whole_sentence() {
    let command = r#"{"role":"bashExecution","command":"find .","output":"./a","exitCode":0,"truncated":true,"fullOutputPath":"out"}"#;
    let log = format!(
        "{{\"type\":\"session\",\"version\":3,\"id\":\"s\"}}\n{{\"type\":\"message\",\"id\":\"a\",\"message\":{command}}}\n"
    );
    let run = Scratch::new().run_with_stdin(&["check", "-", "--all", "--json"], log);
    assert_eq!(run.column("message"), ["The model got only part of text (bash)."]);
}
