//! Commands and tools with their output, and the verdict that each must get.

use super::ActionKind::*;
use super::Verdict::*;
use super::*;
use crate::text::json::Document;

fn outcomes(command: &str, text: &str, code: i32) -> Vec<Outcome> {
    let ending = if code == 0 { Ending::Ok } else { Ending::Failed };
    CommandLine::parse(command).outcomes(&Output { text, ending, exit_code: Some(code) })
}

fn shell(command: &str, text: &str, code: i32) -> Vec<(ActionKind, Verdict)> {
    outcomes(command, text, code).iter().map(|outcome| (outcome.kind, outcome.verdict)).collect()
}

fn answer(name: &str, arguments: &str, text: &str) -> Option<Verdict> {
    let arguments = Document::parse(arguments).unwrap();
    let kind = tool::kind_of_tool(name, arguments.root())?;
    Some(tool::outcome(name, kind, arguments.root(), &Output { text, ending: Ending::Ok, exit_code: None }).verdict)
}

#[test]
fn a_summary_outranks_the_status() {
    assert_eq!(shell("pytest | tail -1", "1 failed, 9 passed", 0), [(Tests, Failed)]);
    assert_eq!(shell("make | tail", "make: *** [all] Error 1", 0), [(Build, Failed)]);
    assert_eq!(shell("tsc; echo done", "a.ts(1,2): error TS1: no\ndone", 0), [(Types, Failed)]);
    assert_eq!(shell("pytest && grep TODO a", "4 passed", 1), [(Tests, Passed)]);
}

#[test]
fn the_status_outranks_a_stray_line_whose_numbers_count_nothing() {
    let run = &outcomes("bun test", "error: Item 3 failed\n 1351 pass\n 0 fail", 0)[0];
    assert_eq!((run.verdict, run.counts), (Passed, Some(Counts { passed: 1351, failed: 0 })));
    assert_eq!(shell("npm run build", "TypeError: no lock file to patch", 0), [(Build, Passed)]);
}

#[test]
fn a_stray_line_counts_where_nothing_else_speaks() {
    assert_eq!(shell("python test_a.py | tail", "KeyError: 'labels'", 0), [(Tests, Failed)]);
    assert_eq!(shell("./import.sh", "ERROR: 14 rows rejected", 0), [(Import, Failed)]);
    assert_eq!(shell("npm run build | tail", "TypeError: no lock file to patch", 0), [(Build, Unknown)]);
    assert_eq!(shell("./deploy.sh && cat old.log", "ERROR: disk full", 0), [(Deploy, Unknown)]);
}

#[test]
fn a_green_summary_under_a_failing_status_is_unknown() {
    assert_eq!(shell("pytest --cov", "4 passed\nRequired coverage not reached", 1), [(Tests, Unknown)]);
    assert_eq!(shell("timeout 60 pytest", "....", 124), [(Tests, Unknown)]);
}

#[test]
fn failures_that_a_runner_tried_again_are_no_verdict() {
    let gotestsum =
        "DONE 3 tests, 1 failure in 0.5s\n=== FAIL: . TestFlaky (0.00s)\nDONE 2 runs, 4 tests, 1 failure in 0.9s";
    assert_eq!(shell("gotestsum --rerun-fails", gotestsum, 0), [(Tests, Unknown)]);
    assert_eq!(shell("make test | tail", gotestsum, 0), [(Tests, Unknown)]);
    let red = &outcomes("gotestsum --rerun-fails", gotestsum, 1)[0];
    assert_eq!((red.verdict, red.counts), (Failed, None));
    assert_eq!(shell("gotestsum | tail", "--- FAIL: TestFlaky\nDONE 3 tests, 1 failure in 0.5s", 0), [(Tests, Failed)]);
    assert_eq!(shell("./gradlew test", "4 tests completed, 1 failed\nBUILD SUCCESSFUL in 2s", 0), [(Tests, Unknown)]);
    let xcode = "Executed 4 tests, with 1 failure (0 unexpected) in 0.1 seconds\n** TEST SUCCEEDED **";
    assert_eq!(shell("xcodebuild test -retry-tests-on-failure", xcode, 0), [(Tests, Unknown)]);
}

#[test]
fn each_part_of_a_compound_command_gets_its_own_verdict() {
    let rejected = "[main 5e0aa31] Trim\nerror: failed to push some refs";
    assert_eq!(shell("git commit -am x && git push", rejected, 1), [(Commit, Passed), (Push, Failed)]);
    assert_eq!(shell("npm test && git push", "2 failed", 1), [(Tests, Failed), (Push, NotRun)]);
    assert_eq!(shell("./deploy.sh && grep x log", "", 1), [(Deploy, Unknown)]);
    assert_eq!(shell("cd web && npm test", "bash: line 1: cd: web: No such file or directory", 1), [(Tests, NotRun)]);
    assert_eq!(shell("pytest > log; echo $?", "1", 0), [(Tests, Failed)]);
}

#[test]
fn no_length_of_command_or_output_hides_a_failure() {
    let command = format!("{}pytest", "echo step\n".repeat(5_000));
    let output = format!("{0}1 failed, 9 passed\n{0}", "test_error_case ok\n".repeat(20_000));
    assert_eq!(shell(&command, &output, 1), [(Tests, Failed)]);
}

#[test]
fn a_wrapper_is_known_by_its_output() {
    assert_eq!(shell("./go.sh", "12 passed", 0), [(Run, Passed), (Tests, Passed)]);
    assert_eq!(shell("just ci", "a.ts(1,2): error TS1: no", 1), [(Checks, Failed), (Types, Failed)]);
    assert_eq!(shell("pnpm test", "> tsc --noEmit\n> mocha\n3 passing", 0), [(Tests, Passed), (Types, Passed)]);
}

#[test]
fn a_check_that_does_not_exist_has_not_failed() {
    assert_eq!(shell("pnpm lint", "ERR_PNPM_NO_SCRIPT  Missing script: lint", 1), [(Lint, NotRun)]);
    assert_eq!(shell("pytest | tail", "bash: pytest: command not found", 0), [(Tests, NotRun)]);
}

#[test]
fn reading_has_no_outcome() {
    assert_eq!(shell("cd a && cat log | grep FAILED", "FAILED test_a", 0), []);
    assert_eq!(answer("mcp__crm__get_deal", "{}", "Error: no deal"), None);
}

#[test]
fn a_write_can_refuse_without_a_flag() {
    for refusal in
        ["Email not found.", "Board not valid. Choose another.", r#"{"imported":9,"failed":3}"#, r#"{"deleted":0}"#]
    {
        assert_eq!(answer("email.delete_email", "{}", refusal), Some(Failed), "{refusal}");
    }
    for success in ["00000300", "Deleted \"Do not reply\".", "Email deleted successfully, not archived."] {
        assert_eq!(answer("email.delete_email", "{}", success), Some(Passed), "{success}");
    }
    assert_eq!(answer("set_state", r#"{"to":"rejected"}"#, r#"{"status":"rejected"}"#), Some(Passed));
    assert_eq!(answer("send_email", "{}", r#"{"status":"draft"}"#), Some(Pending));
}
