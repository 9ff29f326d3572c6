//! Built-in regular expressions, which have free spacing.

use std::ops::{Deref, Range};
use std::sync::OnceLock;

use memchr::{memchr, memrchr};
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use serde::Deserialize;

use super::lines::Line;
use super::prefilter::{Prefilter, keeps_to_a_line};

/// A shorter text is matched as quickly as it is ruled out.
const MIN_FILTERED_BYTES: usize = 64;

/// A regex with a copy for each thread of the pool. Threads that share one contend for its scratch space at every search.
pub struct Compiled {
    shared: Regex,
    copies: Box<[OnceLock<Regex>]>,
}

impl Compiled {
    /// ASCII classes build several times faster than Unicode ones.
    pub fn new(source: &str) -> Self {
        let built = RegexBuilder::new(source).unicode(false).ignore_whitespace(true).build();
        let shared = built.expect("the pattern is built in, and the tests compile it");
        Self { shared, copies: vec![OnceLock::new(); rayon::current_num_threads()].into() }
    }
}

impl Deref for Compiled {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        let copy = rayon::current_thread_index().and_then(|thread| self.copies.get(thread));
        copy.map_or(&self.shared, |copy| copy.get_or_init(|| self.shared.clone()))
    }
}

/// One in which `^` and `$` match at every line. It is compiled when first needed, since a session needs few of them.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    regex: OnceLock<Compiled>,
    shortcut: OnceLock<Option<Shortcut>>,
}

struct Shortcut {
    words: Prefilter,
    /// Whether only the lines that hold one of the words need be matched.
    is_by_line: bool,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source: format!("(?mR){source}\n"), regex: OnceLock::new(), shortcut: OnceLock::new() }
    }
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| Compiled::new(&self.source))
    }

    fn shortcut(&self) -> Option<&Shortcut> {
        let derive = || {
            let mut parser = ParserBuilder::new().unicode(false).utf8(false).ignore_whitespace(true).build();
            let parsed = parser.parse(&self.source).ok()?;
            let words = Prefilter::of_pattern(&parsed, self.source.contains("(?i"))?;
            Some(Shortcut { words, is_by_line: keeps_to_a_line(&parsed) })
        };
        self.shortcut.get_or_init(derive).as_ref()
    }

    /// The first match from the start of a line on.
    fn match_from(&self, text: &[u8], mut from: usize) -> Option<Range<usize>> {
        let Some(shortcut) = (text.len() >= MIN_FILTERED_BYTES).then(|| self.shortcut()).flatten() else {
            return Some(self.regex().find_at(text, from)?.range());
        };
        loop {
            let word = from + shortcut.words.find(&text[from..])?;
            if !shortcut.is_by_line {
                return Some(self.regex().find_at(text, from)?.range());
            }
            let start = memrchr(b'\n', &text[..word]).map_or(0, |at| at + 1);
            from = memchr(b'\n', &text[word..]).map_or(text.len(), |at| word + at);
            if let Some(found) = self.regex().find_at(&text[..from], start) {
                return Some(found.range());
            }
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.range_in(text).is_some()
    }

    /// Where the first match stands.
    pub fn range_in(&self, text: &str) -> Option<Range<usize>> {
        self.match_from(text.as_bytes(), 0)
    }

    /// The lines of the text that match.
    pub fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Line<'a>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let end = (from < text.len()).then(|| self.match_from(text.as_bytes(), from))??.end;
            from = memchr(b'\n', &text.as_bytes()[end..]).map_or(text.len(), |at| end + at + 1);
            Some(Line::around(text, end - 1))
        })
    }

    pub fn find<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        self.lines(text).next().map(|line| line.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PATTERNS: [&str; 6] = [
        r"^[\ \t]*FAIL(?:ED)?\b | \berror\ TS\d | [1-9]\d*\ failed$",
        r"(?i) ^(?:UPDATE|DELETE)\ 0$ | \b(?:sent|imported)\ \d+.*\ failed",
        r"(?i) error\s+ts | 실패",
        r"\A\s*update | failed\s*\z",
        r"^\s*(?i:fail)ed",
        r"\d | error",
    ];

    #[test]
    fn a_shortcut_is_taken_where_every_match_has_a_word() {
        let by_line = PATTERNS.map(|source| Pattern::from(source.to_owned()).shortcut().map(|it| it.is_by_line));
        assert_eq!(by_line, [Some(true), Some(true), Some(false), Some(false), Some(false), None]);
    }

    fn text() -> impl Strategy<Value = String> {
        let pieces =
            ["FAIL", "ED", "failed", " failed", "Error", "error", " TS", "7", " ", "\n", "\r\n", "UpDate", " 0"];
        let padding = (0..600_usize).prop_map(|length| "-".repeat(length));
        let more = prop::sample::select(vec!["update", "Sent 3", "실패"]).prop_map(str::to_owned);
        let piece =
            prop_oneof![8 => prop::sample::select(pieces.to_vec()).prop_map(str::to_owned), 1 => padding, 1 => more];
        prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 512, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_shortcut_finds_what_the_regex_finds(text in text()) {
            static COMPILED: std::sync::LazyLock<[Pattern; 6]> =
                std::sync::LazyLock::new(|| PATTERNS.map(|source| source.to_owned().into()));
            for pattern in &*COMPILED {
                let plainly = pattern.regex().find(text.as_bytes()).map(|found| found.range());
                prop_assert_eq!(pattern.range_in(&text), plainly, "{}", pattern.source);
            }
        }
    }
}
