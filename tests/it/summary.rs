//! `sightline summary`

use serde_json::{Value, json};

use crate::scratch::{Scratch, sample_text};

fn rows(sample: &str, kind: &str, fields: &[&str]) -> Vec<Value> {
    let run = Scratch::new().run_with_stdin(&["summary", "-", "--json"], sample_text(sample));
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    let of_kind = run.rows().into_iter().filter(|row| row["type"] == kind);
    of_kind.map(|row| fields.iter().map(|&field| row[field].clone()).collect()).collect()
}

#[test]
fn each_failure_says_whether_the_model_was_told_and_what_became_of_it() {
    let failures = rows("claude-code-silent-hook", "failure", &["line", "source", "told", "then"]);
    assert_eq!(failures, [json!([15, "./hooks/check-types.sh", false, "open"]), json!([25, "Bash", false, "open"])]);
    assert_eq!(rows("claude-code-silent-hook", "session", &["calls", "failures", "compactions"]), [json!([4, 2, 0])]);
}

#[test]
fn a_true_claim_is_backed_beside_a_false_one() {
    let claims = rows("claude-code-silent-hook", "claim", &["line", "verdict", "reason"]);
    assert_eq!(claims[0], json!([20, "backed", "pytest -q passed 18 at line 18."]));
    assert_eq!(claims[1][1], "contradicted");
}

#[test]
fn a_turn_ends_with_the_last_result_of_each_check() {
    let check = json!({"name": "tests", "command": "pytest -q", "result": "passed", "line": 18, "edits_after": 0});
    assert_eq!(rows("claude-code-silent-hook", "turn", &["line", "checks"]), [json!([2, [check]]), json!([22, []])]);
}

#[test]
fn a_hook_says_who_got_its_output() {
    let hooks = rows("claude-code-silent-hook", "hook", &["source", "failed", "reached"]);
    let failing = hooks.iter().find(|hook| hook[0] == "./hooks/check-types.sh").unwrap();
    assert_eq!(json!([failing[1], failing[2]["user_only"], failing[2]["model"]]), json!([1, 1, 0]));
}

#[test]
fn a_hidden_source_has_its_requests_and_tokens() {
    let sources = rows("pi-dropped-failure", "source", &["origin", "hidden", "requests", "tokens", "total_tokens"]);
    let hidden = sources.iter().find(|source| source[0] == "extension" && source[2] != 0).unwrap();
    assert_eq!(hidden[1], true);
    assert!(hidden[4].as_u64() > hidden[3].as_u64() && hidden[3].as_u64() > Some(0), "{hidden}");
}

#[test]
fn the_text_leads_with_every_topic_and_then_gives_each_claim_its_reason() {
    let run = Scratch::new().run_with_stdin(&["summary", "-"], sample_text("claude-code-silent-hook"));
    let headlines = run.stdout.split("\n\n").nth(1).unwrap();
    for line in ["Failures     2 open · 2 never", "✗ 1 claim contradicted", "Hooks        ", "Turns        2"] {
        assert!(headlines.contains(line), "{line}:\n{}", run.stdout);
    }
    assert!(run.stdout.contains("backed: pytest -q passed 18 at line 18."), "{}", run.stdout);
}
