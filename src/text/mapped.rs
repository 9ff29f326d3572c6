//! A text with some parts replaced or left out, whose ranges lead back to the original.

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

pub struct Mapped<'a> {
    pub text: Cow<'a, str>,
    edits: Vec<Edit>,
}

struct Edit {
    new: Range<usize>,
    original: Range<usize>,
}

impl<'a> Mapped<'a> {
    /// Gives each match of the pattern to `replace`, which may leave it alone by returning `None`.
    pub fn new<R: AsRef<str>>(original: &'a str, pattern: &Regex, replace: impl Fn(&str) -> Option<R>) -> Self {
        let mut text = String::new();
        let mut edits = Vec::new();
        let mut copied = 0;
        for found in pattern.find_iter(original) {
            let Some(replacement) = replace(found.as_str()) else { continue };
            text.push_str(&original[copied..found.start()]);
            let start = text.len();
            text.push_str(replacement.as_ref());
            edits.push(Edit { new: start..text.len(), original: found.range() });
            copied = found.end();
        }
        let text = if edits.is_empty() { Cow::Borrowed(original) } else { Cow::Owned(text + &original[copied..]) };
        Self { text, edits }
    }

    pub fn unchanged(original: &'a str) -> Self {
        Self { text: Cow::Borrowed(original), edits: Vec::new() }
    }

    pub fn is_changed(&self) -> bool {
        !self.edits.is_empty()
    }

    /// What was left out right before or after the range stays outside it.
    pub fn original_range(&self, range: Range<usize>) -> Range<usize> {
        let before_start = self.edits.partition_point(|edit| edit.new.start <= range.start);
        let start = match self.edits[..before_start].last() {
            Some(edit) if range.start < edit.new.end => edit.original.start,
            Some(edit) => edit.original.end + (range.start - edit.new.end),
            None => range.start,
        };
        let before_end = self.edits.partition_point(|edit| edit.new.start < range.end);
        let end = match self.edits[..before_end].last() {
            Some(edit) => edit.original.end + range.end.saturating_sub(edit.new.end),
            None => range.end,
        };
        start..end.max(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_lead_back_over_what_was_left_out_or_replaced() {
        let original = "#a#b&amp;c#";
        let replace = |found: &str| Some(if found == "#" { "" } else { "&" });
        let mapped = Mapped::new(original, &Regex::new("#|&amp;").unwrap(), replace);
        assert_eq!(mapped.text, "ab&c");
        let parts = [0..1, 0..2, 1..3, 2..4, 3..4].map(|range| &original[mapped.original_range(range)]);
        assert_eq!(parts, ["a", "a#b", "b&amp;", "&amp;c", "c"]);
    }
}
