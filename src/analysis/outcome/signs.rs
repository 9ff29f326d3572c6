//! Signs of failure and of success in the text of a result.

use std::sync::LazyLock;

use super::details::failure_in_json;
use super::exit::exit_code_in;
use super::tally::{Summary, summaries};
use crate::analysis::lines::{Line, Needles, plain, tail};
use crate::analysis::pattern::Compiled;

/// The line that only a failure prints: a failed test summary, a compiler error, a traceback, an HTTP error.
/// A file or a search listing can quote any of these.
pub fn failure_in(text: &str) -> Option<String> {
    let text = plain(text);
    let summaries = summaries(&text);
    let failed = summaries.iter().filter(|summary| summary.failed > 0).min_by_key(|summary| !summary.counts_tests);
    let line = failed.map(|summary| summary.line).or_else(|| error_lines(&text, &summaries).next())?;
    Some(line.opening().trim().to_owned())
}

/// The line with any word of failure or refusal: enough to say that its reader was told.
pub fn hint_of_failure(text: &str) -> Option<String> {
    let hints =
        |line: &&str| HINT.is_match(line.as_bytes()) && HINT.is_match(&NONE.replace_all(line.as_bytes(), &b""[..]));
    let tells_code = |line: &&str| exit_code_in(line).is_some_and(|code| code != 0);
    let hinted = || text.lines().find(hints).or_else(|| text.lines().find(tells_code));
    failure_in(text).or_else(|| Some(plain(hinted()?.trim()).into_owned()))
}

/// The line of `text` that tells of a success, if nothing in the text hints at a failure.
pub fn success_in(text: &str) -> Option<&str> {
    static SUCCESS: LazyLock<Compiled> = LazyLock::new(|| {
        Compiled::new(
            r#"(?i) \bsuccessfully\b | \bsucceeded\b | \bbuild\ success | ^\W*success\b | \ball\ (?:checks|tests)\ passed
              | \b20[0-4]\ (?:ok|created|accepted|no\ content)\b | \bhttp\S*\ 20[0-4]\b
              | "(?:ok|success)"\s*:\s*true | "status"\s*:\s*(?:20[0-4]|"(?:ok|success)")
              | 성공 | 成功"#,
        )
    });
    let passed = summaries(text).into_iter().find(|summary| summary.passed > 0).map(|summary| summary.line.text);
    let success = passed.or_else(|| text.lines().find(|line| SUCCESS.is_match(line.as_bytes())))?;
    // The label that is being doubted may have put its exit code into the text.
    let doubts = |line: &str| exit_code_in(line).is_none() && hint_of_failure(line).is_some();
    (!text.lines().any(doubts)).then(|| success.trim())
}

static NEEDLES: LazyLock<Needles> = LazyLock::new(|| {
    Needles::new(&[
        "rror",
        "RROR",
        "ERR!",
        "fail",
        "Fail",
        "FAIL",
        "fatal",
        "Fatal",
        "FATAL",
        "panic",
        "Traceback",
        "Exception",
        "HTTP",
        "not found",
        "Not Found",
        "denied",
        "No such",
        "rejected",
        "CONFLICT",
        " ***",
        "not ok",
        "false",
        "\"status",
        "\"code",
        "\"exit",
        "curl: (",
        "Bad ",
        "nauthorized",
        "Forbidden",
        "Unavailable",
        "Unprocessable",
        "Too Many",
        "Conflict",
        "Timeout",
        "undefined ref",
        "Segmentation",
        "BackOff",
        "ErrImage",
        "Killed",
        "Would reformat",
        "style issues",
        "offense",
        "refused",
        "cannot",
        "could not",
        "nable to",
        "emerg",
        "EACCES",
        "ENOENT",
        "ECONN",
        "ENOSPC",
    ])
});

static ERROR: LazyLock<Compiled> = LazyLock::new(|| {
    Compiled::new(
        r"^ \s* (?: \[[\w:.\ -]+\]\s* | \#\d+\ [\d.]*\s* | remote:\s* | Output:\s* | (?:✗|✖|×|❌|⨯)\s* )? (?:
            (?:error|Error|fatal|Fatal\ error|panic) (?:\[\w+\]|\ [A-Z]+\d+)? :\s
          | \[? (?:ERROR|FATAL|FAILED|FAILURE|FAIL) \]? (?:[:!\s]|$)
          | [\w.]+ (?:Error|Exception) (?:\ \[\w+\])? :\s
          | Error\ (?:from\ server|response\ from|\d{3}\b) | An\ error\ occurred | MCP\ error | Exception\ in\ thread
          | Traceback\ \(most | thread\ '.*\ panicked\ at | not\ ok\ \d | CONFLICT\ \( | !\ \[(?:remote\ )?rejected\]
          | npm\ (?:ERR!|error) | g?make\S*\ \*\*\* | curl:\ \(\d | E(?:ACCES|NOENT|CONNREFUSED|NOSPC)\b
          | (?:Failed|Unable)\ to\ \w | (?:[A-Za-z]+\ ){1,3} (?:failed|FAILED|FAILURE) (?:[:.!;]|\ with\ |\ in\ |$)
          | (?:<\ )? HTTP\S*\ [45]\d\d\b
          | [45]\d\d:?\ (?:Bad\ |Unauthorized|Forbidden|Not\ Found|Conflict|Unprocessable|Too\ Many|Internal\ Server|Service\ Unav|Gateway)
          | Found\ [1-9]\d*\ errors?(?:\.|$|\ in\ |.*[1-9]\ remaining) | \d+\ problems?\ \([1-9] | [1-9]\d*\ errors?(?:\ generated|\.?$)
          | \d+\ files?\ inspected,\ [1-9]\d*\ offense | Would\ reformat | Code\ style\ issues
          | \d+:\d+\s+error\s | >\ Task\ \S+\ FAILED | Killed$ | Segmentation\ fault
          | \S+ (?: :\d+ (?::\d+)? | \(\d+,\d+\) ) (?::|\ -) \ (?:fatal\ )? (?:error(?:\ \w+\d)?:|ERROR:)
          | [\w./-]+:\ (?:[^:]+:\ ){0,2} (?:error:\s|(?:command\ )?not\ found$|Permission\ denied|No\ such\ file\ or|undefined\ reference)
          | [a-z][\w-]+:\ (?: Got\ error | \[emerg\] | (?:cannot|can't|could\ not|failed\ to|unable\ to)\ | .*(?:ccess\ denied|onnection\ refused) )
          | Active:\ failed | unauthorized:\  | ==\d+==\ ERROR\ SUMMARY:\ [1-9] | \[error\]\ .*failed$
          | rsync\ error: | tar:\ Exiting\ with | \S+\s+:\ ok=\d.*(?:unreachable|failed)=[1-9]
          | Result:\ FAIL | \[\ +FAILED\ +\]
          | \(error\)\ | denied:\ | E:\ [A-Z] | Access\ denied | Permission\ denied
          | [\w\ -]+\.{5,}Failed$
          | \S+\s+\d/\d\s+ (?:CrashLoopBackOff|ImagePullBackOff|ErrImagePull|Error)\s
        )",
    )
});

/// The lines that report an error. `summaries` are those of the same text, which has no colour codes.
pub(super) fn error_lines<'a>(text: &'a str, summaries: &[Summary]) -> impl Iterator<Item = Line<'a>> + use<'a> {
    // Tests log errors on purpose, so only what follows their summary counts.
    let from = summaries.last().map_or(0, |summary| summary.line.start + 1);
    NEEDLES.lines(text).filter(move |line| line.start >= from && (is_error(line) || is_failed_body(text, line)))
}

fn is_error(line: &Line) -> bool {
    let plain = line.opening();
    // An indented `error: String,` is a field in source code.
    let is_code = plain.ends_with([',', ';', '{', '(']);
    let is_remark = ["warning", "warn", "note", "hint", "help", "info", "debug", "fix", "feat"]
        .iter()
        .any(|label| plain.trim_start().strip_prefix(label).is_some_and(|rest| rest.starts_with(':')));
    !is_code && !is_remark && !plain.ends_with(": (none)") && ERROR.is_match(plain.as_bytes())
}

/// Whether the line belongs to a JSON document that reports a failure.
fn is_failed_body(text: &str, line: &Line) -> bool {
    if line.text.starts_with('{') {
        return failure_in_json(line.text).is_some();
    }
    // A field of a pretty-printed object, one or two levels down.
    let field = line.text.trim_start();
    if !field.starts_with('"') || line.text.len() - field.len() > 4 {
        return false;
    }
    let before = tail(&text[..line.start], 1024);
    let opening = before.rfind("\n{\n").map(|at| at + 1).or(before.starts_with("{\n").then_some(0));
    let document = opening.map(|at| &text[line.start - before.len() + at..]);
    document
        .and_then(|document| failure_in_json(document.split_inclusive("\n}").next()?))
        .is_some_and(|told| field[1..].split('"').next().is_some_and(|key| told.starts_with(key)))
}

static HINT: LazyLock<Compiled> = LazyLock::new(|| {
    Compiled::new(
        r#"(?i) (?: ^ | [^_] | (?:^|[:="'(\[])\s*\w+_ ) (?: error | fail | exception ) | \b(?: err\b | fatal | panic | traceback | denied | denies | refus | reject | declin | block(?:ed|ing)
            | forbid | unauthori | invalid | illegal | unable | cannot | can't | couldn't | didn't | doesn't | isn't | wasn't | won't
            | not\b | no\ (?:such|match|result|space|permission|access) | unknown | unsupported | unrecogni | unavailable | unexpected
            | missing | required | must\b | exceed | too\ (?:many|large|long) | time[ds]?[\ -]?out | abort | cancel | interrupt | killed
            | terminated | crash | conflict | locked | offline | expired | already\ exists | bad\ (?:request|gateway) | rate.limit
            | unreachable | disallowed | prohibited | unsuccessful | malformed | corrupt | violat | insufficient | went\ wrong
            | duplicate\ (?:key|entry|email|record) | e(?:noent|acces|perm|isdir|exist|conn\w+)\b | (?:http\S*|status|code)\W{1,3}[45]\d\d\b )
          | "(?:ok|success)"\s*:\s*false
          | 실패 | 오류 | 에러 | 거부 | 없습니다 | 않습니다 | 못했 | 失敗 | エラー | 拒否 | ません | 失败 | 错误 | 拒绝 | 无法 | 不存在 | ❌ | ✗"#,
    )
});

/// Words of failure that say there was none.
static NONE: LazyLock<Compiled> = LazyLock::new(|| {
    Compiled::new(
        r#"(?i) \b(?:0|no|zero|without)\ (?:errors?|fail\w*)
          | \w*(?:error|fail)\w* \\?"? \s*[:=]\s* (?:0\b|null|false|\(?none|\[\]|"")"#,
    )
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_failures_are_found_with_their_line() {
        for line in [
            "1 failed, 11 passed",
            "error[E0425]: cannot find value `x` in this scope",
            "src/a.ts(14,22): error TS18048: 'a' is possibly 'undefined'.",
            "ring.c:4:9: error: expected expression",
            "Traceback (most recent call last):",
            "KeyError: 'name'",
            "HTTP/1.1 503 Service Unavailable",
            r#"{"ok":false,"error":"not_in_channel"}"#,
            "make: *** [Makefile:12: all] Error 1",
            "ERROR row 0060 rejected: duplicate key",
            "sh: 1: playwright: not found",
            "psql:014.sql:5: ERROR:  could not create unique index",
            "✖ 3 problems (3 errors, 0 warnings)",
            "\x1b[31mBUILD FAILED in 24s\x1b[0m",
        ] {
            assert_eq!(failure_in(&format!("starting\n{line}\nbye")).unwrap(), plain(line));
        }
        assert_eq!(failure_in("{\n  \"id\": 1,\n  \"error\": \"no\"\n}").unwrap(), "\"error\": \"no\"");
    }

    #[test]
    fn failure_words_alone_are_not_clear() {
        for text in [
            "ERROR client request failed: HTTP 500\n3 passed in 0.21s",
            "test result: ok. 41 passed; 0 failed; 0 ignored",
            "src/a.rs:12:    return Err(error);",
            "    error: String,",
            "Compiling thiserror v2.0.1",
            "Error: (none)",
            r#"{"id":"deal_1","error":null}"#,
            "✖ 2 problems (0 errors, 2 warnings)",
        ] {
            assert_eq!(failure_in(text), None, "{text}");
        }
    }

    #[test]
    fn any_hint_tells_the_reader() {
        for text in [
            "Pushing is blocked by policy",
            "Tool x not found",
            "aborted",
            "code: RATE_ERROR",
            "done\nExit Code: 3",
            "등록에 실패했습니다",
        ] {
            assert!(hint_of_failure(text).is_some(), "{text}");
        }
        for text in [
            "Request submitted",
            "Error: (none)",
            "set the variable EXIT_ON_ERROR",
            "records: 0, batch: 7",
            "8 passed, 0 failed",
            r#"{"isError":false}"#,
            "Exit code 0",
            "",
        ] {
            assert_eq!(hint_of_failure(text), None, "{text}");
        }
    }

    #[test]
    fn success_needs_a_clear_word_and_no_doubt() {
        assert_eq!(success_in("HTTP 201 Created"), Some("HTTP 201 Created"));
        assert_eq!(success_in("Successfully updated a.toml\nExit code 1"), Some("Successfully updated a.toml"));
        assert_eq!(success_in("Compiled successfully\nerror: upload refused"), None);
        assert_eq!(success_in("Request submitted"), None);
    }
}
