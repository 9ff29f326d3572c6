//! Adding sessions up, on made-up pi logs.

use std::sync::atomic::AtomicBool;

use serde_json::{Value, json};

use super::*;
use crate::harness::Target;

/// A turn whose one call fails, as records whose numbers and times begin at `first`.
fn turn(first: usize, error: &str) -> Vec<Value> {
    let usage = json!({"input": 100, "output": 10, "cost": {"total": 0.5}});
    let call =
        json!({"type": "toolCall", "id": format!("c{first}"), "name": "bash", "arguments": {"command": "just up"}});
    let output = json!([{"type": "text", "text": error}]);
    let messages = [
        json!({"role": "user", "content": "Start it."}),
        json!({"role": "assistant", "content": [call], "stopReason": "toolUse", "usage": usage}),
        json!({"role": "toolResult", "toolCallId": call["id"], "toolName": "bash", "content": output, "isError": true}),
        json!({"role": "assistant", "content": [{"type": "text", "text": "It failed."}], "stopReason": "stop", "usage": usage}),
    ];
    let record = |(number, message): (usize, Value)| {
        let parent = number.checked_sub(1).map(|parent| format!("r{parent}"));
        let time = format!("2026-03-02T09:{number:02}:00.000Z");
        json!({"type": "message", "id": format!("r{number}"), "parentId": parent, "timestamp": time, "message": message})
    };
    (first..).zip(messages).map(record).collect()
}

fn header(id: &str) -> Value {
    json!({"type": "session", "version": 3, "id": id, "cwd": "/code/shop"})
}

fn survey(logs: &[(Value, Vec<Value>)]) -> Survey {
    let folder = tempfile::tempdir().unwrap();
    let write = |(number, (header, records)): (usize, &(Value, Vec<Value>))| {
        let path = folder.path().join(format!("{number}.jsonl"));
        std::fs::write(&path, [header].into_iter().chain(records).map(|it| format!("{it}\n")).collect::<String>())
            .unwrap();
        Inputs::log(Target::file(path))
    };
    let jobs: Vec<Inputs> = logs.iter().enumerate().map(write).collect();
    let control = Control { is_cancelled: &AtomicBool::new(false), on_step: &|| {} };
    let levels = Levels::default();
    let read = load_each(&jobs, &control, |_, session| Digest::of(session, &levels));
    Survey::of(read.into_iter().map(|it| it.unwrap().value).enumerate().collect(), &jobs, &levels, &control).0
}

/// Sessions, requests, failures, input tokens and cost.
fn totals(survey: &Survey) -> (usize, usize, usize, u64, Option<f64>) {
    let figures = survey.figures();
    (survey.sessions(), figures.requests, figures.failures, figures.usage.input, figures.usage.cost)
}

#[test]
fn errors_that_differ_in_numbers_and_paths_are_one_cause() {
    let survey = survey(&[
        (header("a"), [turn(0, "sh: 1: just: not found"), turn(4, "sh: 7: just: not found")].concat()),
        (header("b"), [turn(0, "/bin/sh: 2: just: not found"), turn(4, "error: port in use")].concat()),
        (header("c"), turn(0, "sh: 1: just: not found")),
    ]);
    let causes: Vec<_> = survey.causes(false).iter().map(|it| (it.value.1, it.logs.clone())).collect();
    assert_eq!(causes[0], (3, vec![0, 2]));
    assert_eq!(totals(&survey), (3, 10, 5, 1000, Some(5.0)));
    let sources = survey.sources();
    let bash = sources.iter().find(|it| &*it.key.name == "bash").unwrap();
    assert_eq!((bash.value.failed, bash.sessions), (5, 3));
}

#[test]
fn a_fork_adds_only_what_happened_after_it() {
    let mut fork = header("b");
    fork["parentSession"] = "0.jsonl".into();
    fork["timestamp"] = "2026-03-02T09:03:30.000Z".into();
    let survey = survey(&[
        (header("a"), turn(0, "error: one")),
        (fork, [turn(0, "error: one"), turn(4, "error: two")].concat()),
    ]);
    assert_eq!(totals(&survey), (2, 4, 2, 400, Some(2.0)));
    assert_eq!(survey.logs[1].1.shared_requests, 2);
}

#[test]
fn without_their_parent_the_first_fork_counts_what_both_inherited() {
    let fork = |id, output| {
        let mut header = header(id);
        header["parentSession"] = "gone.jsonl".into();
        header["timestamp"] = "2026-03-02T09:03:30.000Z".into();
        let mut own = turn(4, "error: two");
        own.iter_mut().filter_map(|it| it.pointer_mut("/message/usage/output")).for_each(|it| *it = json!(output));
        (header, [turn(0, "error: one"), own].concat())
    };
    assert_eq!(totals(&survey(&[fork("b", 11), fork("c", 12)])), (2, 6, 3, 600, Some(3.0)));
}

#[test]
fn copies_of_one_session_add_up_to_the_longest_in_any_order() {
    let short = (header("a"), turn(0, "error: one"));
    let long = (header("a"), [turn(0, "error: one"), turn(4, "error: two")].concat());
    let alone = survey(std::slice::from_ref(&long));
    let tokens = |survey: &Survey| survey.sources().iter().map(|it| it.value.total_tokens).sum::<u64>();
    for logs in [[short.clone(), long.clone()], [long.clone(), short.clone()], [long.clone(), long.clone()]] {
        let survey = survey(&logs);
        assert_eq!(totals(&survey), totals(&alone));
        assert!(tokens(&survey).abs_diff(tokens(&alone)) <= 3, "each source's estimate is rounded up in each log");
    }
}
