//! Expectations in each command, and the hook's request for a skipped call.

use serde_json::{Value, json};

use crate::scratch::{CONFIG, Run, Scratch};

const EACH_TURN: &str = "[[expect]]\ntool = 'speak'\ncalled = 'each-turn'\n";

/// A Claude Code log. Each record is a role and its content.
fn log(records: &[(&str, Value)], is_agents: bool) -> String {
    let line = |(index, (role, content)): (usize, &(&str, Value))| {
        let stop = if content[0]["type"] == "tool_use" { "tool_use" } else { "end_turn" };
        let message = json!({"id": format!("m{index}"), "role": role, "content": content, "stop_reason": stop});
        let parent = index.checked_sub(1).map(|parent| format!("u{parent}"));
        let record = json!({
            "type": role, "uuid": format!("u{index}"), "parentUuid": parent, "sessionId": "s", "version": "2.1.200",
            "isSidechain": is_agents, "isMeta": content.as_str().is_some_and(|text| text.starts_with("Stop hook")),
            "message": message,
        });
        format!("{record}\n")
    };
    records.iter().enumerate().map(line).collect()
}

fn turn(calls: bool) -> Vec<(&'static str, Value)> {
    let mut records = vec![("user", json!("Go on."))];
    if calls {
        records.push(("assistant", json!([{"type": "tool_use", "id": "c", "name": "mcp__voice__speak", "input": {}}])));
        records.push(("user", json!([{"type": "tool_result", "tool_use_id": "c", "content": "spoken"}])));
    }
    records.push(("assistant", json!([{"type": "text", "text": "Here."}])));
    records
}

fn scratch(turns: &[bool]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.jsonl", log(&turns.iter().flat_map(|&calls| turn(calls)).collect::<Vec<_>>(), false));
    scratch.write("expect.toml", EACH_TURN);
    scratch
}

fn stop(scratch: &Scratch, arguments: &[&str], mut event: Value) -> Run {
    event["transcript_path"] = json!(scratch.home().join("s.jsonl"));
    event["agent_transcript_path"] = event["transcript_path"].clone();
    let run = scratch.run_with_stdin(&[&["hook"], arguments].concat(), event.to_string());
    assert_eq!(run.code, Some(0));
    run
}

fn ask(scratch: &Scratch, event: Value) -> String {
    stop(scratch, &["--expect", "expect.toml"], event).stdout
}

#[test]
fn they_come_from_the_flag_or_the_configuration_and_never_from_the_working_folder() {
    let scratch = scratch(&[true, false]);
    assert_eq!(scratch.run(["check", "s.jsonl"]).code, Some(0));
    let flagged = scratch.run(["check", "s.jsonl", "--expect", "expect.toml"]);
    assert!(flagged.code == Some(1) && flagged.stdout.contains("Expectations: 1 unmet."), "{}", flagged.stdout);
    scratch.write(CONFIG, EACH_TURN);
    assert_eq!(scratch.run(["check", "s.jsonl"]).stdout, flagged.stdout);
    assert_eq!(scratch.run(["check", "s.jsonl", "--expect", "expect.toml"]).stdout, flagged.stdout);
    let missing = scratch.run(["check", "s.jsonl", "--expect", "none.toml"]);
    assert!(missing.code == Some(2) && missing.stderr.contains("none.toml"));
}

#[test]
fn the_summary_and_the_report_have_them() {
    let scratch = scratch(&[false]);
    for command in ["summary", "report"] {
        let run = scratch.run([command, "s.jsonl", "--expect", "expect.toml"]);
        assert!(run.stdout.contains("speak must be called in each turn"), "{command}: {}", run.stdout);
    }
    let rows = scratch.run(["summary", "s.jsonl", "--expect", "expect.toml", "--json"]).rows();
    assert!(rows.iter().any(|row| row["type"] == "expectation" && row["verdict"] == "unmet"));
}

#[test]
fn a_sub_agents_log_in_a_folder_is_not_held_to_the_main_agents_duties() {
    let scratch = scratch(&[true]);
    scratch.write("agent-a.jsonl", log(&turn(false), true));
    assert_eq!(scratch.run(["check", ".", "--expect", "expect.toml"]).code, Some(0));
    scratch.write("other.jsonl", log(&turn(false), false));
    let run = scratch.run(["check", ".", "--expect", "expect.toml", "--json"]);
    assert_eq!((run.code, run.rows().len()), (Some(1), 1));
}

#[test]
fn a_pipe_is_judged_when_it_closes() {
    let scratch = scratch(&[]);
    scratch.write("expect.toml", "[[expect]]\ntool = 'speak'\ncalled = 'once'");
    let follow = |records: &[_]| {
        scratch.run_with_stdin(&["check", "-", "--follow", "--expect", "expect.toml", "--json"], log(records, false))
    };
    assert_eq!(follow(&turn(false)).column("rule"), ["unmet-expectation"]);
    assert_eq!(follow(&[turn(false), turn(true)].concat()).stdout, "");
}

#[test]
fn the_hook_asks_only_for_what_the_last_turn_skipped() {
    let asked = ask(&scratch(&[true, false]), json!({}));
    assert!(asked.contains("\"block\"") && asked.contains("`speak`"), "{asked}");
    assert_eq!(ask(&scratch(&[false, true]), json!({})), "");
    assert_eq!(ask(&scratch(&[false]), json!({"hook_event_name": "SubagentStop"})), "");
}

#[test]
fn the_hook_asks_though_the_reply_has_not_reached_the_log() {
    let scratch = scratch(&[]);
    scratch.write("s.jsonl", log(&[turn(true), vec![("user", json!("More."))]].concat(), false));
    assert!(ask(&scratch, json!({"last_assistant_message": "Later."})).contains("`speak`"));
}

#[test]
fn the_hook_never_asks_twice() {
    let scratch = scratch(&[false]);
    assert_eq!(ask(&scratch, json!({"stop_hook_active": true})), "");
    let asked: Value = serde_json::from_str(&ask(&scratch, json!({}))).unwrap();
    let feedback = ("user", json!(format!("Stop hook feedback:\n{}", asked["reason"].as_str().unwrap())));
    let refusal = ("assistant", json!([{"type": "text", "text": "No."}]));
    scratch.write("s.jsonl", log(&[turn(false), vec![feedback, refusal]].concat(), false));
    assert_eq!(ask(&scratch, json!({})), "");
}

#[test]
fn the_hook_reads_the_configuration_and_never_blocks_for_a_slip() {
    let scratch = scratch(&[false]);
    scratch.write("wrong.toml", "[[expect]]\ntool = 'speak'\ncaled = 'each-turn'");
    let slip = stop(&scratch, &["--expect", "wrong.toml"], json!({}));
    assert!(slip.stdout.is_empty() && slip.stderr.contains("wrong.toml:3"), "{}", slip.stderr);
    assert_eq!(stop(&scratch, &["--expect"], json!({})).stdout, "");
    scratch.write(CONFIG, format!("theme = 'no-such-theme'\n{EACH_TURN}"));
    assert!(stop(&scratch, &[], json!({})).stdout.contains("block"));
    scratch.write(CONFIG, format!("{EACH_TURN}[rules]\nunmet-expectation = 'warning'"));
    assert_eq!(stop(&scratch, &[], json!({})).stdout, "");
}
