//! Ways of falling short that print no word of failure: rows left out, no row changed, a bare status, a job only queued.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::call::{Call, Counts, Outcome, Verdict, quote};
use super::kind::{Kind, name_words};
use super::lines::{head, pattern, tail};
use super::terms::Terms;
use crate::session::Tool;

/// A count or a state stands in a short answer, or at an end of a long one.
const END_BYTES: usize = 500;

/// Corrects the verdict of an outcome whose output shows that less was done than its status says.
pub fn find(outcome: &mut Outcome, output: &str) {
    let output = output.trim();
    let (verdict, line) = match outcome.kind {
        Kind::Build | Kind::Lint | Kind::Types => {
            (Verdict::Failed, output.lines().take(40).find(|line| is_diagnostic(line)))
        }
        Kind::Health => {
            let is_down = |line: &&str| line.contains("Restarting (") || line.contains("(unhealthy)");
            let status = output.lines().next_back().filter(|line| is_error_status(line));
            (Verdict::Failed, status.or_else(|| output.lines().take(3).find(is_down)))
        }
        // After a quiet commit, `git status` says the same.
        Kind::Commit if !output.contains("] ") && !outcome.label.contains("-q") => {
            let is_idle = |line: &&str| line.starts_with("nothing to commit") || line.starts_with("no changes added");
            (Verdict::Failed, output.lines().next_back().filter(is_idle))
        }
        Kind::Edit | Kind::Commit | Kind::Push | Kind::Merge | Kind::Install | Kind::Revert => return,
        kind if kind.is_check() => return,
        _ => match listed_counts(outcome, output).or_else(|| bulk_counts(output)) {
            Some((counts, line)) => {
                (outcome.verdict, outcome.counts, outcome.line) = (Verdict::Partial, Some(counts), Some(quote(line)));
                return;
            }
            None if is_queued(output) => (Verdict::Pending, output.lines().next()),
            None => (
                Verdict::Failed,
                output.lines().take(8).find(|line| {
                    is_error_status(line) && output.len() == 3
                        || outcome.kind == Kind::Deploy
                            && line.starts_with("Rolled back")
                            && !outcome.label.contains("undo")
                        || outcome.kind.is_change() && changed_nothing(line) && !is_definition(outcome, line)
                }),
            ),
        },
    };
    if let Some(line) = line.filter(|_| outcome.verdict == Verdict::Passed) {
        (outcome.verdict, outcome.line) = (verdict, Some(quote(line)));
    }
}

/// The same for the short answer of a tool, which may turn a request down or hold it back under a label of success.
pub fn find_in_answer(outcome: &mut Outcome, call: &Call) {
    let (output, kind) = (call.output.trim(), outcome.kind);
    if outcome.verdict != Verdict::Passed || kind.is_check() || call.class != Tool::Other || output.len() > END_BYTES {
        return;
    }
    if output.starts_with('{') {
        // A record has states of its own, and the call may have asked for this one.
        let state = held_state(output).filter(|state| !kind.is_change() && !call.arguments.contains(state));
        if denies_own_verb(call.tool, output) {
            (outcome.verdict, outcome.line) = (Verdict::Failed, Some(quote(output)));
        } else if let Some(state) = state {
            (outcome.verdict, outcome.line) = (Verdict::Held, Some(state.to_owned()));
        }
    } else if kind != Kind::Run && turns_down(output, call.arguments) {
        (outcome.verdict, outcome.line) = (Verdict::Failed, Some(quote(output)));
    }
}

/// Whether `merge_branch` answers `"merged": false`, or `delete_rows` answers `"deleted": 0`.
fn denies_own_verb(tool: &str, output: &str) -> bool {
    let is_denial = |(key, value): (&String, &serde_json::Value)| {
        let is_own =
            |verb: &str| key.strip_prefix(verb).is_some_and(|ending| matches!(ending, "d" | "ed" | "led" | "ped"));
        (*value == false || *value == 0) && name_words(tool).any(is_own)
    };
    let did_otherwise = |(key, value): (&String, &serde_json::Value)| key.ends_with("ed") && *value == true;
    serde_json::from_str::<serde_json::Map<_, _>>(output)
        .is_ok_and(|fields| fields.iter().any(is_denial) && !fields.iter().any(did_otherwise))
}

fn held_state(output: &str) -> Option<&str> {
    static HELD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i) "(?:status|state|result)":\s*"(draft\w* | pending_\w+ | awaiting\w* | (?:requires|needs|not)_\w+ | \w+_required
                  | held\w* | on_hold | skipped | blocked | suppressed | quarantined | undeliver\w+ | dry.run)"
              | "(dry_?run)":\s*true"#,
        )
    });
    Some(&output[HELD.captures(output.as_bytes())?.iter().skip(1).flatten().next()?.range()])
}

/// Whether an answer opens with a refusal. What follows a colon, a quote or a word such as "Created" may be the record's own text.
fn turns_down(output: &str, arguments: &str) -> bool {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i) ^(?: invalid | missing | unauthori[sz]ed | forbidden | insufficient | no\ such | nothing\ was | [45]\d\d\ [45]\.\d )\b
              | \b(?: (?:could|was|were)(?:\ not|n't) | cannot | not\ (?:found|sent|saved|allowed|permitted|authori[sz]ed)
                    | (?:limit|quota)\ (?:exceeded|reached) | (?:has|token|session)\ expired | timed\ out | does\ not\ exist )\b
              | 실패 | 오류 | 수\ 없 | 권한이\ 없 | 失敗 | エラー | できません | 見つかりません | 失败 | 错误 | 无法 | 不存在",
        )
    });
    let lead = output.split([':', '：', '"', '「', '“', '(', '.', '\n']).next().unwrap_or(output);
    let lead = if lead.starts_with(['4', '5']) { head(output, 12) } else { lead };
    let first = lead.split(' ').next().unwrap_or(lead);
    let tells_success = first.ends_with("ed") && first != "Unauthorized"
        || ["uccess", "Sent", "Set ", "Wrote", "완료", "성공", "完了", "成功", "已"]
            .iter()
            .any(|word| output.contains(word));
    !tells_success && REFUSAL.find(lead.as_bytes()).is_some_and(|words| !arguments.contains(&lead[words.range()]))
}

/// Go's tools print `file:line:column: message` and no severity.
fn is_diagnostic(line: &str) -> bool {
    let Some((place, _)) = line.split_once(": ") else { return false };
    place.split_once(".go:").is_some_and(|(file, at)| {
        !file.contains(' ') && at.contains(':') && at.bytes().all(|byte| byte == b':' || byte.is_ascii_digit())
    })
}

fn is_error_status(line: &str) -> bool {
    line.parse::<u16>().is_ok_and(|status| (400..600).contains(&status))
}

fn is_queued(output: &str) -> bool {
    static QUEUED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i)"(?:status|state)":\s*"(?:queued|pending|running|in_progress|building)""#));
    output.starts_with('{') && QUEUED.is_match(head(output, END_BYTES).as_bytes())
}

/// A statement that changes a schema touches no rows.
fn is_definition(outcome: &Outcome, line: &str) -> bool {
    line.contains("ffected") && outcome.subject.terms.overlaps(&Terms::of("create alter drop grant revoke truncate"))
}

fn changed_nothing(line: &str) -> bool {
    static NOTHING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i) ^(?:UPDATE|DELETE|INSERT\ 0)\ 0$ | \b0\ rows\ (?:affected|updated) | "(?:rows?_?affected|affected_?rows|matched_?count)":\s*0\b"#,
        )
    });
    line.contains('0') && NOTHING.is_match(head(line, END_BYTES).as_bytes())
}

/// The counts of a bulk operation that answers with a list of what worked and a list of what did not.
fn listed_counts<'a>(outcome: &mut Outcome, output: &'a str) -> Option<(Counts, &'a str)> {
    let body: serde_json::Value =
        serde_json::from_str(Some(output).filter(|text| text.starts_with('{') && text.len() < 8192)?).ok()?;
    let lists = body
        .as_object()?
        .iter()
        .filter_map(|(key, value)| Some((key, value.as_array().filter(|list| !list.is_empty())?)));
    let (failed, passed): (Vec<_>, Vec<_>) =
        lists.partition(|(key, _)| ["err", "fail", "reject", "invalid"].iter().any(|start| key.starts_with(start)));
    let (failed, passed) = (failed.first()?.1, passed.first()?.1);
    let terms = |list: &[serde_json::Value]| Terms::of(&serde_json::Value::from(list).to_string());
    outcome.subject.blamed = terms(failed).without(&terms(passed)).shared_with(&outcome.subject.terms);
    Some((Counts { passed: passed.len() as u32, failed: failed.len() as u32, complete: true }, output))
}

/// The counts of a bulk operation that worked in part, in JSON or in words.
fn bulk_counts(output: &str) -> Option<(Counts, &str)> {
    fn counter(words: &str) -> Regex {
        pattern(&format!(
            r#"(?i) \b(?:{words})(?:_?count)?"?(?::\s*|=)(\d+) | \b(\d+)\ (?:[a-z()]+\ )?(?:{words})\b | ^(?:{words})\ (\d+)"#
        ))
    }
    static FAILED: LazyLock<Regex> = LazyLock::new(|| counter("failed|failures?|rejected|bounced|errors?"));
    static PASSED: LazyLock<Regex> = LazyLock::new(|| {
        counter(
            "succe[a-z]+|imported|updated|created|inserted|sent|delivered|deleted|synced|accepted|uploaded|migrated|restored|copied|loaded|exported|indexed|processed|written|ported",
        )
    });
    let count = |counter: &Regex, text: &str| -> Option<u32> {
        let digits = counter.captures(text.as_bytes())?.iter().skip(1).flatten().next()?;
        text[digits.range()].parse().ok().filter(|count| *count > 0)
    };
    let text = if output.starts_with('{') { head(output, END_BYTES) } else { tail(output, END_BYTES) };
    let may_count = |line: &&str| ["ail", "eject", "ounce", "rror"].iter().any(|part| line.contains(part));
    let (failed, line) = text.lines().filter(may_count).find_map(|line| Some((count(&FAILED, line)?, line)))?;
    let passed = text.lines().find_map(|line| count(&PASSED, line))?;
    Some((Counts { passed, failed, complete: true }, line))
}

#[cfg(test)]
mod tests {
    use super::super::call::Subject;
    use super::*;

    fn verdict(kind: Kind, output: &str) -> Verdict {
        let mut outcome = Outcome::new(kind, Verdict::Passed, "", Subject::default());
        find(&mut outcome, output);
        outcome.verdict
    }

    #[test]
    fn quiet_shortfalls_change_the_verdict() {
        assert_eq!(verdict(Kind::Import, "Imported 463 rows, 37 failed"), Verdict::Partial);
        assert_eq!(verdict(Kind::Import, "Imported 463 rows, 0 failed"), Verdict::Passed);
        assert_eq!(verdict(Kind::Update, "UPDATE 0"), Verdict::Failed);
        assert_eq!(verdict(Kind::Health, "503"), Verdict::Failed);
        assert_eq!(verdict(Kind::Build, "# x\n./a.go:12:2: undefined: b"), Verdict::Failed);
        assert_eq!(verdict(Kind::Deploy, r#"{"status": "queued"}"#), Verdict::Pending);
    }
}
