//! Fuzzy matching of short labels. On long text it is slow and matches anything, so bodies are searched by substring.

use std::ops::Range;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

/// A query whose words must all match, in any order. Case matters only in a word with a capital.
pub struct Fuzzy {
    matcher: Box<SkimMatcherV2>,
    query: String,
}

impl Fuzzy {
    pub fn new(query: &str) -> Self {
        Self { matcher: Box::default(), query: query.to_owned() }
    }

    /// Higher is better; `None` is no match.
    pub fn score(&self, label: &str) -> Option<i64> {
        self.query.split_whitespace().map(|word| self.matcher.fuzzy_match(label, word)).sum()
    }

    /// The byte ranges of the characters that match.
    pub fn ranges(&self, label: &str) -> Vec<Range<usize>> {
        let matches = self.query.split_whitespace().filter_map(|word| self.matcher.fuzzy_indices(label, word));
        let matched: Vec<usize> = matches.flat_map(|(_, numbers)| numbers).collect();
        let characters = label.char_indices().enumerate().filter(|(number, _)| matched.contains(number));
        characters.map(|(_, (at, c))| at..at + c.len_utf8()).collect()
    }
}
