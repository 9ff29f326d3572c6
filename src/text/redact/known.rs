//! The private values that were found in one place, to be taken out of all others.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;

use super::{Private, Span, layers, marked_secrets, random, shapes, value};

/// Bounds the memory for a log that is full of secrets. Past it, a secret still goes where it is recognised.
const MAX_VALUES: usize = 100_000;
/// A start shorter than this gives nothing away, and would match too much.
const MIN_START: usize = 3;
const MAX_START: usize = 400;
/// A quotation has a few cuts; a text of nothing but ellipses must not take long.
const MAX_CUTS: usize = 16;
/// A shorter value is too often something else as well.
const MIN_REPEATED: usize = 6;
/// From this length on, a value with digits goes from inside longer words too.
const MIN_EMBEDDED: usize = 10;

#[derive(Default)]
pub struct Known(BTreeMap<String, Learned>);

#[derive(Clone, Copy)]
struct Learned {
    private: Private,
    /// Whether it goes wherever it stands, and not only where a cut has left its start.
    is_repeated: bool,
}

impl Known {
    /// Learns all that is private in a text which will be quoted.
    pub fn learn(&mut self, text: &str) {
        self.learn_secrets(text);
        self.learn_by(text, |layer| random::tokens(layer).into_iter().chain(shapes::people(layer)).collect());
    }

    /// Learns only the secrets that might not be recognised in another place.
    pub fn learn_secrets(&mut self, text: &str) {
        self.learn_by(text, marked_secrets);
    }

    pub fn merge(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(value, learned)| self.insert(value, learned));
        self
    }

    fn learn_by(&mut self, text: &str, find: impl Fn(&str) -> Vec<Span>) {
        layers::search(text, &mut |layer| {
            for span in find(layer) {
                // A key is quoted by the line.
                for line in layer[span.range.clone()].lines().map(str::trim).filter(|line| line.len() >= MIN_START) {
                    let value = &line[..line.floor_char_boundary(MAX_START)];
                    let learned = Learned { private: span.private, is_repeated: is_distinctive(value, &span) };
                    self.insert(value.to_owned(), learned);
                }
            }
            Vec::new()
        });
    }

    fn insert(&mut self, value: String, learned: Learned) {
        if self.0.len() < MAX_VALUES {
            self.0.entry(value).or_insert(learned).is_repeated |= learned.is_repeated;
        }
    }

    /// The start of a known value that an ellipsis has cut short.
    fn cut_at(&self, text: &str, end: usize) -> Option<Span> {
        let from = text.ceil_char_boundary(end.saturating_sub(MAX_START));
        let opens_word = |&at: &usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
        let starts = text[from..end].char_indices().map(|(at, _)| from + at);
        starts.filter(|at| at + MIN_START <= end).filter(opens_word).find_map(|at| {
            let start = &text[at..end];
            let (value, learned) = self.0.range(start.to_owned()..).next()?;
            value.starts_with(start).then(|| Span { private: learned.private, ..Span::likely(at..end) })
        })
    }
}

fn is_distinctive(value: &str, span: &Span) -> bool {
    match span.private {
        Private::Secret if value.len() < MIN_REPEATED || value::is_stock(value) => false,
        Private::Secret => span.is_certain || value::looks_like_password(value),
        // In a folder's name, nothing else tells where `ann-lee` ends and the project begins.
        Private::User => value.trim_matches('.').contains(['.', '-', '_', ' ']),
        Private::Email => false,
    }
}

pub struct Repeats {
    known: Known,
    searcher: AhoCorasick,
    /// One for each of the searcher's patterns.
    kinds: Vec<Private>,
}

impl Repeats {
    pub fn new(known: Known) -> Self {
        let mut values = Vec::new();
        for (value, learned) in known.0.iter().filter(|(_, learned)| learned.is_repeated) {
            values.push((value.clone(), learned.private));
            if learned.private == Private::User {
                values.push((value.replace(['.', '_', ' '], "-"), learned.private));
            }
        }
        let (values, kinds): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let searcher = AhoCorasick::new(values).expect("the values are bounded far below the searcher's limits");
        Self { known, searcher, kinds }
    }

    pub fn find(&self, text: &str) -> Vec<Span> {
        let is_word_part = |c: char| c.is_ascii_alphanumeric();
        let mut spans = Vec::new();
        for found in self.searcher.find_overlapping_iter(text) {
            let value = &text[found.range()];
            let stands_alone =
                !text[..found.start()].ends_with(is_word_part) && !text[found.end()..].starts_with(is_word_part);
            if stands_alone || (value.len() >= MIN_EMBEDDED && value::looks_like_password(value)) {
                spans.push(Span { private: self.kinds[found.pattern()], ..Span::likely(found.range()) });
            }
        }
        spans.extend(text.match_indices('…').take(MAX_CUTS).filter_map(|(at, _)| self.known.cut_at(text, at)));
        spans
    }
}
