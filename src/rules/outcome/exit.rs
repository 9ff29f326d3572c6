//! Exit codes: those that a text tells, and those that are an answer and no failure.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::lines::{head, pattern, tail};
use super::programs::{Role, role};
use super::shell::{self, Command, Link};

/// An exit code is told in a header or a footer.
const EDGE_BYTES: usize = 240;

static TOLD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?im) (?: \bexit (?:ed)? (?:\ with)? (?:\ non-zero)? [\ _]? (?:code|status) "? \ ?[:=]? \ ?
                   | ^ (?:exit|rc) \ ?[:=]\ ? ) (-?\d{1,3}) \b"#,
    )
});

/// The exit code that the start or end of an output tells. The last one counts.
pub fn exit_code_in(text: &str) -> Option<i32> {
    [tail(text, EDGE_BYTES), head(text, EDGE_BYTES)].into_iter().find_map(|edge| {
        let found = TOLD.find_iter(edge.as_bytes()).last()?;
        let digits = found.as_bytes().iter().rev().take_while(|byte| byte.is_ascii_digit() || **byte == b'-').count();
        edge[found.end() - digits..found.end()].parse().ok()
    })
}

/// The failure that a closing `echo $?`, or `|| echo` after a check, prints in place of an exit code.
pub(super) fn echoed_code(commands: &[Command], output: &str) -> Option<i32> {
    let [.., before, echo] = commands else { return None };
    let ["echo", words @ ..] = &echo.words[..] else { return None };
    let (said, last) = (words.join(" "), output.trim_end().lines().next_back()?);
    match said.split_once("$?") {
        Some((start, end)) => last.strip_prefix(start)?.strip_suffix(end)?.parse().ok().filter(|code| *code != 0),
        None => {
            let is_check = || matches!(role(before), Role::Does(kind) if kind.checks_code());
            (before.link == Link::Or && last == said && is_check()).then_some(1)
        }
    }
}

/// Whether `code` can be this command line's way of answering, as 1 is grep's "no match".
pub fn is_answer(command_line: &str, code: i32) -> bool {
    let commands = shell::split(command_line);
    // In `a && b`, the code may come from either.
    let chained = commands.iter().rev().skip(1).take_while(|command| command.link == Link::And);
    commands.last().into_iter().chain(chained).any(|command| answers_with(command, code))
}

pub(super) fn answers_with(command: &Command, code: i32) -> bool {
    match (command.program(), code) {
        (
            "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" | "diff" | "cmp" | "test" | "[" | "[[" | "which"
            | "type" | "command" | "pgrep" | "pkill" | "pidof" | "ps" | "lsof" | "false" | "printenv" | "getent",
            1,
        ) => true,
        ("git", 1) => ["diff", "grep", "check-ignore", "merge-base", "config", "show-ref", "rev-parse", "diff-index"]
            .iter()
            .any(|verb| command.has(verb)),
        // A scanner's way of saying that it found something.
        ("gitleaks" | "trivy" | "semgrep" | "bandit" | "grype" | "snyk" | "pip-audit" | "osv-scanner", 1) => true,
        ("jq", 1) => command.has("-e"),
        ("npm" | "pnpm" | "yarn", 1) => command.has("outdated"),
        ("kubectl", 1) => command.has("diff") || command.has("can-i"),
        ("terraform" | "tofu", 2) => command.has("-detailed-exitcode"),
        ("systemctl", 1..=4) => command.has("is-active") || command.has("is-enabled") || command.has("status"),
        ("gh", 8) => command.has("checks"),
        // The reader of a pipe had seen enough.
        (_, 141) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_code_from_headers_and_footers() {
        let long = "row\n".repeat(500);
        assert_eq!(exit_code_in(&format!("{long}\nCommand exited with code 101")), Some(101));
        assert_eq!(exit_code_in(&format!("Exit code 2\n{long}")), Some(2));
        assert_eq!(exit_code_in("<done with exit code 0>"), Some(0));
        assert_eq!(exit_code_in(r#"{"exit_code":-1}"#), Some(-1));
        assert_eq!(exit_code_in("oops\nexit=3"), Some(3));
        assert_eq!(exit_code_in("take exit 12 north"), None);
    }

    #[test]
    fn some_codes_are_answers() {
        assert!(is_answer("cd src && grep -rn TODO .", 1));
        assert!(is_answer("cat log | rg error", 1));
        assert!(is_answer("test -f a && echo yes", 1));
        assert!(is_answer("git diff --exit-code", 1));
        assert!(!is_answer("grep -rn TODO missing", 2));
        assert!(!is_answer("grep x y; cargo test", 1));
    }
}
