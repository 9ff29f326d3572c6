//! Finds the few lines of a long output that are worth a closer look.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use crate::text::search::fold;

/// A message is recognised by its start; what runs on for longer is data.
const MAX_MESSAGE_BYTES: usize = 400;

/// Literal needles, one of which every line of interest holds.
pub struct Needles(AhoCorasick);

impl Needles {
    /// Up to 64 needles keep the search on the vectorised path.
    pub fn new(needles: &[&str]) -> Self {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(needles);
        Self(finder.expect("the needles are a short constant list"))
    }

    /// The lines of `text` that hold a needle, in order.
    pub fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Line<'a>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let line = Line::around(text, self.0.find(Input::new(text).span(from..text.len()))?.start());
            from =
                memchr::memchr(b'\n', &text.as_bytes()[line.start..]).map_or(text.len(), |length| line.start + length);
            Some(line)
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
    /// The line that holds the byte at this offset.
    pub fn around(text: &'a str, offset: usize) -> Self {
        let bytes = text.as_bytes();
        let start = memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &bytes[offset..]).map_or(bytes.len(), |at| offset + at);
        Self { start, text: text[start..end].trim_end() }
    }

    /// The part of the line that says what kind of message it is.
    pub fn opening(&self) -> &'a str {
        head(self.text, MAX_MESSAGE_BYTES)
    }
}

/// The text without colour codes.
pub fn plain(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\x1b', text.as_bytes()).is_some() { fold(text).text } else { Cow::Borrowed(text) }
}

/// At most the first `bytes` bytes of `text`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes` bytes of `text`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_with_a_needle_is_found_once() {
        let text = format!("{}miss\nthe last hit", "a hit, a hit \n".repeat(1_000));
        let needles = Needles::new(&["hit"]);
        let lines: Vec<_> = needles.lines(&text).collect();
        assert_eq!((lines.len(), lines[1_000].text), (1_001, "the last hit"));
    }

    #[test]
    fn colour_codes_are_dropped() {
        assert_eq!(plain("\x1b[1;31m2 failed\x1b[0m, 끝"), "2 failed, 끝");
    }
}
