//! Finds the few lines of a long output that are worth a closer look.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use regex::bytes::{Regex, RegexBuilder};

/// After this many candidate lines the search skips to the end of the text, where tools sum up.
const MOST_LINES: usize = 300;
/// How much of the end is searched after such a skip.
const TAIL_BYTES: usize = 8 * 1024;
/// A message is recognised by its start; what runs on for longer is data.
const LONGEST_LINE: usize = 400;

/// Literal needles, one of which every line of interest holds.
pub struct Needles(AhoCorasick);

impl Needles {
    /// Up to 64 needles keep the search on the vectorised path.
    pub fn new(needles: &[&str]) -> Self {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(needles);
        Self(finder.expect("the needles are a short constant list"))
    }

    /// The lines of `text` that hold a needle, in order and in bounded number.
    pub fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Line<'a>> {
        let (mut from, mut seen) = (0, 0);
        std::iter::from_fn(move || {
            if seen == MOST_LINES {
                from = from.max(text.len().saturating_sub(TAIL_BYTES));
            }
            seen += 1;
            let bytes = text.as_bytes();
            let hit = self.0.find(Input::new(bytes).span(from..bytes.len()))?.start();
            let start = memchr::memrchr(b'\n', &bytes[..hit]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &bytes[hit..]).map_or(bytes.len(), |at| hit + at);
            from = end;
            Some(Line { start, text: text[start..end].trim_end() })
        })
    }
}

/// One line of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Its offset in the output.
    pub start: usize,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    /// The start of the line, without colour codes.
    pub fn plain(&self) -> Cow<'a, str> {
        let text = head(self.text, LONGEST_LINE);
        let mut pieces = text.split('\x1b');
        let first = pieces.next().unwrap_or_default();
        if first.len() == text.len() {
            return Cow::Borrowed(text);
        }
        let after_code = |piece: &'a str| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |cut| cut.1);
        Cow::Owned(std::iter::once(first).chain(pieces.map(after_code)).collect())
    }
}

/// At most the first `bytes` bytes of `text`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes` bytes of `text`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Compiles a constant pattern, with free spacing. ASCII classes build several times faster than Unicode ones.
pub fn pattern(source: &str) -> Regex {
    let built = RegexBuilder::new(source).unicode(false).ignore_whitespace(true).build();
    built.expect("the pattern is a constant that the tests compile")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_candidates_does_not_hide_the_end() {
        let text = format!("{}the last hit", "a hit in the middle\n".repeat(50_000));
        let needles = Needles::new(&["hit"]);
        let lines: Vec<_> = needles.lines(&text).collect();
        assert!(lines.len() < 1000);
        assert_eq!(lines.last().unwrap().text, "the last hit");
    }

    #[test]
    fn colour_codes_are_dropped() {
        assert_eq!(Line { start: 0, text: "\x1b[1;31m2 failed\x1b[0m, 끝" }.plain(), "2 failed, 끝");
    }
}
