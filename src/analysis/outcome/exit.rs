//! Exit codes that an output tells.

use std::sync::LazyLock;

use super::shell::{Command, Link};
use crate::analysis::lines::{head, tail};
use crate::analysis::pattern::Compiled;

/// An exit code is told in a header or a footer.
const EDGE_BYTES: usize = 240;

static TOLD: LazyLock<Compiled> = LazyLock::new(|| {
    Compiled::new(
        r#"(?im) (?: \bexit (?:ed)? (?:\ with)? (?:\ non-zero)? [\ _]? (?:code|status) "? \ ?[:=]? \ ?
                   | ^ (?:exit|rc|return\ ?code) \ ?[:=]\ ? ) (-?\d{1,3}) \b"#,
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

/// The exit code that a closing `echo $?` or `|| echo failed` prints for the commands before it.
pub(super) fn echoed_code(commands: &[Command], output: &str) -> Option<i32> {
    let [.., before, echo] = commands else { return None };
    let ["echo", words @ ..] = &echo.words[..] else { return None };
    let said = words.join(" ");
    let mut lines = output.lines().rev();
    match said.split_once("$?") {
        Some((start, end)) => lines.find_map(|line| line.strip_prefix(start)?.strip_suffix(end)?.parse().ok()),
        None => (before.link == Link::Or && lines.any(|line| line == said)).then_some(1),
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
}
