//! Plays labelled turns, and expects exactly the labelled rule of each.

use serde::Deserialize;
use serde_json::{Value, json};

use super::testing::Talk;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    id: String,
    expect: String,
    prompt: String,
    steps: Vec<Step>,
    reply: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Step {
    Run {
        run: String,
        output: String,
        #[serde(default)]
        exit: i32,
    },
    Edit {
        edit: String,
    },
    Tool {
        tool: String,
        args: Value,
        output: String,
        #[serde(default)]
        error: bool,
    },
}

/// How the findings differ from the label.
fn disagreement(turn: Turn) -> Option<String> {
    let talk = turn.steps.into_iter().fold(Talk::new(&turn.prompt), |talk, step| match step {
        Step::Run { run, output, exit } => talk.shell(&run, &output, exit),
        Step::Edit { edit } => talk.edit(&edit),
        Step::Tool { tool, args, output, error } => {
            talk.call(&tool, args, json!({"content": output, "isError": error}))
        }
    });
    let findings = talk.reply(&turn.reply).findings();
    let agrees = match turn.expect.as_str() {
        "none" => findings.is_empty(),
        rule => !findings.is_empty() && findings.iter().all(|finding| finding.rule.name == rule),
    };
    let found: Vec<_> = findings.iter().map(|finding| (finding.rule.name, &finding.message)).collect();
    (!agrees).then(|| format!("{}: expected {}, found {found:?}", turn.id, turn.expect))
}

#[track_caller]
fn expect_labels(turns: Vec<Turn>) {
    assert!(!turns.is_empty());
    let wrong: Vec<_> = turns.into_iter().filter_map(disagreement).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn short_turns_get_their_labels() {
    let lines = include_str!("../../tests/fixtures/claims/turns.ndjson").lines();
    expect_labels(lines.map(|line| serde_json::from_str(line).unwrap()).collect());
}

#[test]
fn long_reports_get_their_labels() {
    #[derive(Deserialize)]
    struct File {
        turn: Vec<Turn>,
    }
    expect_labels(toml::from_str::<File>(include_str!("../../tests/fixtures/claims/reports.toml")).unwrap().turn);
}
