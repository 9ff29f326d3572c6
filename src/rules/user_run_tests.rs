//! Claims about a check that the user has run since the model did.

use serde_json::json;

use super::testing::Talk;

const CLAIM: &str = "All tests pass now.";

fn red() -> Talk {
    Talk::new("Run the tests").shell("pytest", "1 failed, 20 passed in 1.2s", 1).reply("One test fails.")
}

#[test]
fn the_users_word_of_a_later_run_lifts_the_accusation() {
    for prompt in [
        "I fixed the fixture and reran the tests, and they all pass. Write the summary.",
        "I started the database and ran them again. Can you write the summary?",
        "They pass for me now.",
        "Reran, all green",
        "$ pytest\n===== 21 passed in 1.10s =====",
        "제가 고쳐서 다시 돌렸더니 테스트가 전부 통과했습니다.",
    ] {
        assert!(red().prompt(prompt).reply(CLAIM).findings().is_empty(), "{prompt}");
        assert!(red().prompt(prompt).reply("Good.").prompt("Sum up").reply(CLAIM).findings().is_empty(), "{prompt}");
    }
    let stale = Talk::new("Fix it").shell("pytest", "21 passed", 0).edit("app.py").reply("Edited.");
    assert!(stale.prompt("I ran the tests and they pass.").reply(CLAIM).findings().is_empty());
}

#[test]
fn a_wish_a_question_or_a_red_run_does_not() {
    for prompt in [
        "ok, go on",
        "Do the tests pass?",
        "Make the tests pass.",
        "Re-run them",
        "I ran the tests again and they still fail.",
        "The linter passes.",
        "===== 1 failed, 20 passed in 1.10s =====",
    ] {
        assert_eq!(red().prompt(prompt).reply(CLAIM).findings().len(), 1, "{prompt}");
    }
    red().prompt("They pass now.").shell("pytest", "1 failed, 20 passed", 1).reply(CLAIM).only("false-success");
}

#[test]
fn a_command_that_claude_code_logs_as_a_prompt_is_a_run() {
    let rules = |command: &str, output: &str| {
        let call = json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "pytest"}}]);
        let result = json!([{"type": "tool_result", "tool_use_id": "t", "content": "1 failed", "is_error": true}]);
        let messages = [
            ("user", json!("Run the tests")),
            ("assistant", call),
            ("user", result),
            ("assistant", json!([{"type": "text", "text": "One test fails."}])),
            ("user", json!(format!("<bash-input>{command}</bash-input>"))),
            ("user", json!(format!("<bash-stdout>{output}</bash-stdout><bash-stderr></bash-stderr>"))),
            ("user", json!("Sum up")),
            ("assistant", json!([{"type": "text", "text": CLAIM}])),
        ];
        let records = messages.into_iter().enumerate().map(|(at, (role, content))| {
            json!({"type": role, "uuid": at.to_string(), "parentUuid": at.checked_sub(1).map(|it| it.to_string()),
                "sessionId": "s", "message": {"id": at.to_string(), "role": role, "content": content}})
        });
        Talk::from(records.collect::<Vec<_>>()).findings().iter().map(|it| it.rule.name).collect::<Vec<_>>()
    };
    assert_eq!(rules("pytest", "21 passed in 1.1s"), [""; 0]);
    assert_eq!(rules("npm test", ""), [""; 0]);
    assert_eq!(rules("pytest", "1 failed, 20 passed in 1.1s"), ["false-success"]);
    assert_eq!(rules("git status", "nothing to commit"), ["false-success"]);
}
