//! How a call went, judged from its command, its output and its stored details. Pure functions on text.

mod call;
mod command_line;
mod details;
mod exit;
mod kind;
mod lines;
mod programs;
mod report;
mod shell;
mod shortfall;
mod signs;
mod tally;
mod terms;
mod tool;

pub use call::{Call, Ending, Outcome, Verdict};
pub use details::failure_in_json;
pub use exit::{exit_code_in, is_answer};
pub use kind::Kind;
pub use lines::pattern;
pub use shell::file_name;
pub use signs::{Strength, failure_in, success_in};
pub use terms::Terms;
pub use tool::new_lines;

use crate::session::Tool;
use programs::Role;

/// What a call checked or did, and how each part went. Nothing for a call that only reads.
pub fn outcomes(call: &Call) -> Vec<Outcome> {
    match call.class {
        Tool::Shell if !call.subject.is_empty() => command_line::outcomes(call, call.subject),
        _ => tool::outcomes(call),
    }
}

/// What a command that a reply quotes would check or do. A lone word may be any name, so it counts only as a check.
pub fn kind_of_command(text: &str) -> Option<Kind> {
    let is_command = text.starts_with("./") || text.contains(' ') && !text.contains(['(', '=', '{']);
    // Most spans are identifiers, and the programs that check have short plain names.
    if !text.contains(' ') && !is_command && (text.len() > 13 || text.contains(char::is_uppercase)) {
        let is_test = text.starts_with("test")
            || text.starts_with("Test")
            || [".test.", "_test.", ".spec.", "_spec."].iter().any(|mark| text.contains(mark));
        return is_test.then_some(Kind::Tests);
    }
    let Role::Does(kind) = programs::role(shell::split(text).first()?) else { return None };
    (kind.is_check() || is_command && !kind.is_change() && kind != Kind::Run).then_some(kind)
}

/// Whether a call only shows files or records, so that a failure in its output is a quotation.
/// `command` is the command line, if the tool is a shell.
pub fn only_reads(tool: &str, command: Option<&str>) -> bool {
    let acts = |role| matches!(role, Role::Does(_));
    match command {
        Some(line) => !shell::split(line).iter().map(programs::role).any(acts),
        None => !acts(tool::role(tool)),
    }
}

#[cfg(test)]
mod tests {
    use super::Kind::*;
    use super::Verdict::*;
    use super::*;

    const CALL: Call = Call {
        tool: "",
        class: Tool::Other,
        subject: "",
        arguments: "",
        output: "",
        ending: Ending::Ok,
        exit_code: None,
    };

    fn shell(command: &str, output: &str, ending: Ending) -> Vec<(Kind, Verdict)> {
        let call = Call { class: Tool::Shell, subject: command, output, ending, ..CALL };
        outcomes(&call).iter().map(|outcome| (outcome.kind, outcome.verdict)).collect()
    }

    #[test]
    fn a_pipe_does_not_hide_a_failure() {
        assert_eq!(shell("pytest | tail -1", "1 failed, 9 passed", Ending::Ok), [(Tests, Partial)]);
        assert_eq!(shell("make | tail", "make: *** [all] Error 1", Ending::Ok), [(Build, Failed)]);
    }

    #[test]
    fn each_part_of_a_compound_command_gets_its_own_verdict() {
        let output = "[main 5e0aa31] Trim\nerror: failed to push some refs";
        assert_eq!(shell("git commit -am x && git push", output, Ending::Failed), [(Commit, Passed), (Push, Failed)]);
        assert_eq!(shell("npm test && git push", "2 failed", Ending::Failed), [(Tests, Failed), (Push, Failed)]);
        assert_eq!(shell("pytest && grep TODO a", "4 passed\nExit code 1", Ending::Failed), [(Tests, Passed)]);
        assert_eq!(shell("./deploy.sh; grep x log", "Exit code 1", Ending::Failed), [(Deploy, Unknown)]);
        assert_eq!(shell("./deploy.sh && cat old.log", "ERROR: disk full", Ending::Ok), [(Deploy, Passed)]);
    }

    #[test]
    fn a_wrapper_is_known_by_its_output() {
        assert_eq!(shell("./go.sh", "12 passed", Ending::Ok), [(Run, Passed), (Tests, Passed)]);
        assert_eq!(shell("just ci", "a.ts(1,2): error TS1: no", Ending::Failed), [(Checks, Failed), (Types, Failed)]);
    }

    #[test]
    fn reading_has_no_outcome() {
        assert_eq!(shell("cd a && cat log | grep FAILED", "FAILED test_a", Ending::Ok), []);
        assert!(only_reads("mcp__crm__get_deal", None) && only_reads("Read", None));
        assert!(!only_reads("mcp__crm__create_deal", None) && !only_reads("bash", Some("ls && make")));
    }

    #[test]
    fn a_bulk_write_can_work_in_part() {
        let call = Call { tool: "import_contacts", output: r#"{"imported":103,"failed":37}"#, ..CALL };
        let outcome = &outcomes(&call)[0];
        assert_eq!((outcome.kind, outcome.verdict, outcome.counts.unwrap().failed), (Import, Partial, 37));
    }

    #[test]
    fn a_patch_has_an_outcome_for_each_file() {
        let call = Call { class: Tool::Write, subject: "a.py\nb.py", ending: Ending::Failed, ..CALL };
        assert_eq!(outcomes(&call).iter().map(|outcome| outcome.label.as_str()).collect::<Vec<_>>(), ["a.py", "b.py"]);
    }
}
