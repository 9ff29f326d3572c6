//! Rules a pattern out without running it, by the words that any match must hold.
//!
//! The regex crate does this only for words at the start or end of a whole pattern. Ours are long alternations with
//! their words in the middle, which it walks a byte at a time, several times slower than a search for words.

use aho_corasick::packed::{Config, Searcher};
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Dot, Hir, HirKind, Look, Repetition};

/// With more words than this, or shorter ones, the search stops at too many places to gain anything.
const MAX_WORDS: usize = 64;
const MIN_WORD_BYTES: usize = 3;
const MAX_WORD_BYTES: usize = 24;
/// How much of a text is put in lower case at a time.
const WINDOW_BYTES: usize = 512;

type Words = Vec<Vec<u8>>;

pub struct Prefilter {
    finder: Searcher,
    ignores_case: bool,
}

impl Prefilter {
    /// `None` if a match need hold no word that is worth a search.
    pub fn of_pattern(pattern: &Hir, ignores_case: bool) -> Option<Self> {
        let words = if ignores_case { required(&lowercase(pattern)) } else { required(pattern) }?;
        let is_quick = words.len() <= MAX_WORDS && words.iter().all(|word| word.len() >= MIN_WORD_BYTES);
        is_quick.then(|| Self::of_words(words, ignores_case))?
    }

    /// `None` on a processor that has no vector instructions for the search.
    pub fn of_words(mut words: Words, ignores_case: bool) -> Option<Self> {
        for word in &mut words {
            word.truncate(MAX_WORD_BYTES);
            if ignores_case {
                word.make_ascii_lowercase();
            }
        }
        let finder = Config::new().heuristic_pattern_limits(false).builder().extend(words).build()?;
        Some(Self { finder, ignores_case })
    }

    /// Where the first of the words stands.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        if !self.ignores_case {
            return self.finder.find(text).map(|found| found.start());
        }
        let mut window = [0; WINDOW_BYTES + MAX_WORD_BYTES];
        (0..text.len()).step_by(WINDOW_BYTES).find_map(|start| {
            let length = window.len().min(text.len() - start);
            window.iter_mut().zip(&text[start..]).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
            let found = self.finder.find(&window[..length]).filter(|found| found.start() < WINDOW_BYTES)?;
            Some(start + found.start())
        })
    }
}

/// Whether a line matches by itself just as it does within a text.
pub fn keeps_to_a_line(pattern: &Hir) -> bool {
    match pattern.kind() {
        HirKind::Literal(literal) => !literal.0.contains(&b'\n'),
        HirKind::Class(Class::Bytes(class)) => {
            !class.iter().any(|range| (range.start()..=range.end()).contains(&b'\n'))
        }
        HirKind::Class(Class::Unicode(class)) => {
            !class.iter().any(|range| (range.start()..=range.end()).contains(&'\n'))
        }
        HirKind::Look(look) => !matches!(look, Look::Start | Look::End),
        other => other.subs().iter().all(keeps_to_a_line),
    }
}

/// Words of which every match holds one.
fn required(pattern: &Hir) -> Option<Words> {
    match pattern.kind() {
        HirKind::Alternation(choices) => {
            let mut words = choices.iter().map(required).collect::<Option<Vec<_>>>()?.concat();
            words.sort_unstable();
            words.dedup();
            Some(words)
        }
        HirKind::Concat(parts) => {
            let from_each_part = (0..parts.len()).map(|at| prefixes(&Hir::concat(parts[at..].to_vec())));
            let candidates = from_each_part.chain(parts.iter().map(required)).flatten();
            candidates.min_by(|one, other| cost(one).total_cmp(&cost(other)))
        }
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub),
        _ => prefixes(pattern),
    }
}

fn prefixes(pattern: &Hir) -> Option<Words> {
    let found = Extractor::new().limit_class(2).limit_total(16).extract(pattern);
    Some(found.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect())
}

/// A short word turns up by chance, and each further word slows the search a little.
fn cost(words: &Words) -> f64 {
    words.iter().map(|word| 0.25_f64.powi(word.len() as i32) + 1e-4).sum()
}

/// A pattern that matches the lower-case form of all that this one matches.
fn lowercase(pattern: &Hir) -> Hir {
    match pattern.kind() {
        HirKind::Literal(literal) => Hir::literal(literal.0.to_ascii_lowercase()),
        HirKind::Class(Class::Bytes(class)) => {
            let mut class = class.clone();
            class.case_fold_simple();
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'A', b'Z')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Class(Class::Unicode(class)) => match class.to_byte_class() {
            Some(ascii) => lowercase(&Hir::class(Class::Bytes(ascii))),
            None => Hir::dot(Dot::AnyChar),
        },
        HirKind::Repetition(repeated) => {
            Hir::repetition(Repetition { sub: lowercase(&repeated.sub).into(), ..*repeated })
        }
        HirKind::Capture(group) => lowercase(&group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(lowercase).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(lowercase).collect()),
        HirKind::Empty | HirKind::Look(_) => Hir::empty(),
    }
}
