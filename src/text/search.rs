//! Finds text as a person reads it: across colour codes, and in either Unicode normal form.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use super::mapped::Mapped;

/// Styles, cursor moves and hyperlinks, also as JSON spells them; and the characters that NFC may change.
static UNFOLDED: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x)
          (?:\x1b|\\u001[bB]) (?: \[[0-9;:?]*[A-Za-z] | \(B | \]8;[^\x07\x1b\\\n]*(?:\x07|\\u0007|\x1b\\|\\u001[bB]\\\\) )
        | \PM? [\pM\u{1160}-\u{11FF}]+
        | [\u{1F71}-\u{1FFD}\u{2126}\u{212A}\u{212B}\u{F900}-\u{FAFF}]";
    Regex::new(source).expect("the pattern is a constant")
});

/// The text without escape sequences, and in NFC.
pub fn fold(text: &str) -> Mapped<'_> {
    // Most text is plain, and this is many times faster than the pattern.
    if text.is_ascii() && !text.contains('\x1b') && !text.contains(r"\u001") {
        return Mapped::unchanged(text);
    }
    Mapped::new(text, &UNFOLDED, |found| {
        let is_sequence =
            found.starts_with("\\u") || (found.starts_with('\x1b') && found[1..].starts_with(['[', '(', ']']));
        let folded: String = if is_sequence { String::new() } else { found.nfc().collect() };
        (folded != found).then_some(folded)
    })
}

/// A substring to look for. Case matters only if it has a capital.
#[derive(Clone)]
pub struct Query(Regex);

impl Query {
    pub fn new(text: &str) -> Result<Self, regex::Error> {
        let mut spellings = vec![regex::escape(text), regex::escape(&fold(text).text)];
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.dedup();
        let is_lower = !text.chars().any(char::is_uppercase);
        RegexBuilder::new(&spellings.join("|")).case_insensitive(is_lower).build().map(Self)
    }

    /// The first match.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        let folded = fold(text);
        let read = self.0.find(&folded.text).map(|found| folded.original_range(found.range()));
        read.or_else(|| self.in_stored(text, &folded).next())
    }

    pub fn find_all(&self, text: &str) -> Vec<Range<usize>> {
        let folded = fold(text);
        let mut ranges: Vec<_> =
            self.0.find_iter(&folded.text).map(|found| folded.original_range(found.range())).collect();
        if ranges.is_empty() {
            ranges.extend(self.in_stored(text, &folded));
        }
        // Two matches inside one composed character lead back to the same range.
        ranges.dedup_by(|later, earlier| later.start < earlier.end);
        ranges
    }

    /// Matches in what folding took away, such as a colour code itself.
    fn in_stored(&self, text: &str, folded: &Mapped) -> impl Iterator<Item = Range<usize>> {
        let stored = folded.is_changed().then(|| self.0.find_iter(text));
        stored.into_iter().flatten().map(|found| found.range())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(query: &str, text: &'a str) -> Option<&'a str> {
        let query = Query::new(query).unwrap();
        assert_eq!(query.find(text), query.find_all(text).first().cloned());
        query.find(text).map(|range| &text[range])
    }

    #[test]
    fn a_match_goes_across_escape_sequences() {
        assert_eq!(found("2 failed, 3", "\x1b[1;31m2 failed\x1b[m\x1b[K, 3 passed"), Some("2 failed\x1b[m\x1b[K, 3"));
        assert_eq!(found("a b", r#"{"out":"a \u001b[32mb"}"#), Some(r"a \u001b[32mb"));
        assert_eq!(found("see a.rs:1", "see \x1b]8;;file:///a\x1b\\a.rs\x1b]8;;\x1b\\:1").map(str::len), Some(33));
        assert_eq!(found("[31m", "\x1b[31mred"), Some("[31m"));
        assert_eq!(found("ab", "a\x1b[31m b"), None);
    }

    #[test]
    fn either_normal_form_finds_the_other() {
        for composed in ["계약서.pdf", "résumé", "パスが", "Việt"] {
            let decomposed: String = composed.nfd().collect();
            assert_eq!(found(composed, &format!("a/{decomposed} b")), Some(&*decomposed));
            assert_eq!(found(&decomposed, &format!("a/{composed} b")), Some(composed));
        }
    }
}
