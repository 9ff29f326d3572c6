//! Reads the summary lines of test runners, by their vocabulary and not by runner.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use smallvec::SmallVec;

use super::words::lowercase;
use crate::analysis::lines::{Line, Needles};
use crate::text::bytes::ByteSet;

static NEEDLES: LazyLock<Needles> = LazyLock::new(|| {
    Needles::new(&[
        " pass",
        "Pass",
        "PASS",
        " fail",
        "Fail",
        "FAIL",
        " tests",
        " test ",
        " skipped in ",
        " deselected in ",
        "No test",
        "errors in",
        "error in",
        "OK",
        "ok  \t",
    ])
});

const NONE_RAN: [&str; 6] =
    ["no tests ran", "No tests found", "No test files found", "No tests match", "No tests were", "no tests to run"];

/// A part of each of those, which rules most lines out in one search.
const IN_ALL_NONE_RAN: &str = "o test";

/// What one summary line counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary<'a> {
    pub line: Line<'a>,
    pub passed: u32,
    pub failed: u32,
    /// Those that were skipped, left out or expected to fail.
    pub set_aside: u32,
    /// Whether it has other words too, as a package's share has, or a line that the tests logged.
    is_labelled: bool,
    /// Whether the numbers count tests. If not, they count files or suites, or only say which way it went.
    pub counts_tests: bool,
}

/// The test summaries in an output, in order.
pub fn summaries(output: &str) -> Vec<Summary<'_>> {
    let mut found: Vec<Summary> = Vec::new();
    // unittest counts on one line and judges on a later one.
    let mut ran = None;
    for line in NEEDLES.lines(output) {
        let plain = line.opening().trim_start();
        let numbered =
            |passed, failed| Summary { line, passed, failed, set_aside: 0, is_labelled: false, counts_tests: true };
        let unnumbered = |passed, failed| Summary { counts_tests: false, ..numbered(passed, failed) };
        if let Some(count) = plain.strip_prefix("Ran ").and_then(|rest| rest.split(' ').next()?.parse().ok()) {
            ran = Some(count);
        } else if let Some(passed) = ran.take_if(|_| plain == "OK" || plain.starts_with("OK (")) {
            found.push(numbered(passed, 0));
        } else if plain.starts_with("ok  \t") && !plain.ends_with("[no tests to run]") || plain == "Result: PASS" {
            found.push(unnumbered(1, 0));
        } else if plain.starts_with("FAIL\t") || plain.starts_with("--- FAIL") || plain == "Result: FAIL" {
            found.push(unnumbered(0, 1));
        } else if has_none_ran(plain) {
            found.push(numbered(0, 0));
        } else if let Some((passed, failed)) = signed_counts(plain) {
            found.push(numbered(passed, failed));
        } else {
            found.extend(counted(line, plain));
        }
    }
    // A green sum that speaks of flaky tests comes after their failed tries.
    let counts_flakes =
        |it: &&Summary| it.failed == 0 && it.passed > 0 && it.line.text.to_ascii_lowercase().contains("flak");
    if let Some(&last) = found.last().filter(counts_flakes) {
        return vec![last];
    }
    // Where the runner has summed up in its own words, a labelled count is a part of that sum, or not of tests at all.
    if found.iter().any(|it| it.counts_tests && !it.is_labelled && it.passed.max(it.failed) > 0) {
        found.retain(|summary| !summary.is_labelled);
    }
    found
}

fn has_none_ran(line: &str) -> bool {
    static SHARED: LazyLock<Finder> = LazyLock::new(|| Finder::new(IN_ALL_NONE_RAN));
    SHARED.find(line.as_bytes()).is_some() && NONE_RAN.iter().any(|none| line.contains(none))
}

/// Dart signs its counts: `00:06 +11 -2: Some tests failed.`
fn signed_counts(line: &str) -> Option<(u32, u32)> {
    let counts = line.strip_suffix(": Some tests failed.").or_else(|| line.strip_suffix(": All tests passed!"))?;
    let count = |sign| counts.split(' ').find_map(|word| word.strip_prefix(sign)?.parse().ok());
    Some((count('+')?, count('-').unwrap_or(0)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Number(u32),
    Passed,
    Failed,
    Errors,
    Total,
    Skipped,
    /// Files, suites or tasks: a count of something other than tests.
    Groups,
    Filler,
    Foreign,
}

fn word(text: &str) -> Word {
    let mut buffer = [0; 12];
    let Some(lower) = lowercase(text, &mut buffer) else { return Word::Foreign };
    match lower {
        b"passed" | b"passing" | b"pass" | b"passes" | b"successes" => Word::Passed,
        b"failed" | b"failing" | b"fail" | b"fails" | b"failure" | b"failures" => Word::Failed,
        b"error" | b"errors" | b"errored" => Word::Errors,
        b"total" | b"tests" | b"test" | b"examples" | b"example" | b"specs" | b"runs" | b"run" | b"scenarios" => {
            Word::Total
        }
        b"skipped" | b"skips" | b"skip" | b"pending" | b"ignored" | b"todo" | b"excluded" | b"xfailed" | b"xpassed"
        | b"deselected" | b"flaky" => Word::Skipped,
        b"files" | b"suites" | b"snapshots" | b"tasks" | b"doctests" | b"doctest" => Word::Groups,
        b"result" | b"results" | b"ok" | b"in" | b"of" | b"out" | b"all" | b"and" | b"with" | b"summary" | b"info"
        | b"completed" | b"executed" | b"measured" | b"filtered" | b"finished" | b"warning" | b"warnings"
        | b"assertions" | b"duration" | b"time" | b"elapsed" | b"ms" | b"s" | b"seconds" | b"unexpected" | b"slow"
        | b"rerun" | b"locally" | b"remotely" => Word::Filler,
        [b'0'..=b'9', ..] => text.parse().map_or(Word::Filler, Word::Number),
        _ => Word::Foreign,
    }
}

/// The words of a line, unless it is prose.
fn words(mut line: &str) -> Option<SmallVec<[Word; 16]>> {
    static WORD_BYTES: ByteSet = ByteSet::of(b"._%").with_alphanumerics();
    let mut words = SmallVec::new();
    let mut follows_name = false;
    while !line.is_empty() {
        let (piece, rest) = line.split_at(WORD_BYTES.span(line.as_bytes()));
        let text = piece.trim_matches('.');
        let word = match (!text.is_empty()).then(|| word(text)) {
            // In "Item 3 failed" the number names a thing, and counts nothing.
            Some(Word::Number(_)) if follows_name => Some(Word::Foreign),
            word => word,
        };
        let gap = WORD_BYTES.gap(rest.as_bytes());
        follows_name = word == Some(Word::Foreign) && &rest[..gap] == " " && !piece.ends_with('.');
        line = &rest[gap..];
        words.extend(word);
        // A task runner may put a label in front, but not a sentence.
        if words[..] == [Word::Foreign; 3] {
            return None;
        }
    }
    Some(words)
}

/// Reads `2 failed, 38 passed` and `Tests run: 56, Failures: 1`, but not prose or code with such words in it.
fn counted<'a>(line: Line<'a>, plain: &str) -> Option<Summary<'a>> {
    let has = |is_wanted: fn(u8) -> bool| plain.bytes().fold(false, |found, byte| found | is_wanted(byte));
    if !has(|byte| byte.is_ascii_digit()) || has(|byte| matches!(byte, b'"' | b'\'' | b'`' | b'{')) {
        return None;
    }
    let words = words(plain)?;
    let has_verdict =
        words.iter().any(|word| matches!(word, Word::Passed | Word::Failed | Word::Errors | Word::Skipped));
    if !has_verdict && !plain.starts_with("OK (") {
        return None;
    }
    let lower = plain.to_ascii_lowercase();
    let labels_lead = ["failed:", "failures:", "passed:", "failures=", "errors=", "errors:", "# pass", "# fail", "ℹ "]
        .iter()
        .filter(|label| lower.contains(**label))
        .any(|label| {
            lower.split(label).skip(1).any(|rest| *label == "ℹ " || rest.trim_start().starts_with(char::is_numeric))
        });
    let count = |label| counts_of(&words, label, labels_lead).next();
    let [passed, failed, errors, total] = [Word::Passed, Word::Failed, Word::Errors, Word::Total].map(count);
    let total = plain.rsplit_once(" out of ").and_then(|(_, total)| total.parse().ok()).or(total);
    let foreign = words.iter().filter(|word| **word == Word::Foreign).count();
    // A workspace's runner puts a package's path before "Tests 7 passed".
    let is_named_pass = failed.or(errors).is_none() && words.contains(&Word::Total);
    let labelled = [passed, failed, errors, total].iter().flatten().count() + usize::from(is_named_pass);
    let none_ran = matches!(words[..], [Word::Number(_), Word::Errors | Word::Skipped, Word::Filler, Word::Filler]);
    let all_ok = total.is_some() && plain.starts_with("OK (");
    let is_python_error = labels_lead && errors.is_some() && plain.starts_with("FAILED (");
    if (passed.or(failed).is_none() && !none_ran && !all_ok && !is_python_error) || foreign > labelled {
        return None;
    }
    let failed =
        failed.filter(|_| !plain.contains("failed as expected")).unwrap_or(0).saturating_add(errors.unwrap_or(0));
    // "0 failures" beside a count in an unknown word does not say that nothing ran.
    if failed == 0 && passed.or(total).is_none() && foreign > 0 {
        return None;
    }
    let set_aside = counts_of(&words, Word::Skipped, labels_lead).fold(0, u32::saturating_add);
    let unpassed = failed.saturating_add(set_aside);
    let passed = passed.or(total.map(|total| total.saturating_sub(unpassed))).unwrap_or(0);
    Some(Summary {
        line,
        passed,
        failed,
        set_aside,
        is_labelled: foreign > 0,
        counts_tests: !words.contains(&Word::Groups),
    })
}

/// The numbers that go with a label.
fn counts_of(words: &[Word], label: Word, labels_lead: bool) -> impl Iterator<Item = u32> {
    (0..words.len()).filter_map(move |at| match words[at..] {
        [found, Word::Number(count), ..] if labels_lead && found == label => Some(count),
        [Word::Number(count), found, ..] | [Word::Number(count), Word::Total, found, ..]
            if !labels_lead && found == label =>
        {
            Some(count)
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(output: &str) -> Vec<(u32, u32)> {
        summaries(output).iter().map(|summary| (summary.passed, summary.failed)).collect()
    }

    #[test]
    fn reads_the_common_runners() {
        for (line, passed, failed) in [
            ("===== 2 failed, 38 passed, 1 warning in 2.10s =====", 38, 2),
            ("3 errors in 0.12s", 0, 3),
            (
                "test result: FAILED. 48 passed; 2 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.09s",
                48,
                2,
            ),
            ("Tests:       5 failed, 118 passed, 123 total", 118, 5),
            ("      Tests  3 failed | 59 passed (62)", 59, 3),
            ("84 examples, 1 failure", 83, 1),
            ("12 runs, 30 assertions, 0 failures, 1 errors, 0 skips", 11, 1),
            ("[ERROR] Tests run: 212, Failures: 0, Errors: 1, Skipped: 0", 211, 1),
            ("Passed!  - Failed:     0, Passed:   131, Skipped:     0, Total:   131, Duration: 2 s - Shop.dll", 131, 0),
            ("87 tests completed, 1 failed", 86, 1),
            ("OK (9 tests, 20 assertions)", 9, 0),
            ("Ran 7 tests in 0.2s\n\nOK", 7, 0),
            ("FAILED (errors=2)", 0, 2),
            ("# fail 2", 0, 2),
            ("  14 passing (2s)", 14, 0),
            ("no tests ran in 0.01s", 0, 0),
            ("test result: FAILED. 0 passed; 1 failed\nSummary [0.1s] 12 tests run: 12 passed (1 flaky)", 12, 0),
            ("packages/b test:       Tests  7 passed (7)", 7, 0),
            ("==== 42 deselected in 0.1s ====", 0, 0),
            ("100% tests passed, 0 tests failed out of 12", 12, 0),
            ("92% tests passed, 1 tests failed out of 12", 11, 1),
            ("INFO sync: 5 ok, 1 failed\n===== 42 passed in 1.10s =====", 42, 0),
            ("[INFO] Tests run: 4, Failures: 0 -- in a.ATest\n[INFO] Tests run: 10, Failures: 0, Errors: 0", 10, 0),
        ] {
            assert_eq!(counts(line), [(passed, failed)], "{line}");
        }
    }

    #[test]
    fn prose_and_logs_are_no_summary() {
        for line in [
            "ERROR job 7 failed: context deadline exceeded",
            "error: Item 3 failed",
            "=== ALL STAGE 0 TESTS PASSED ===",
            "user locked after 3 failed logins",
            "assert_eq!(text, \"2 failed\");",
            "test_case_3 PASSED [ 33%]",
        ] {
            assert_eq!(counts(line), [], "{line}");
        }
    }

    #[test]
    fn every_wording_for_no_tests_gets_past_the_quick_search() {
        assert!(NONE_RAN.into_iter().all(has_none_ran));
    }
}
