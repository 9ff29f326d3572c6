//! Takes secrets, e-mail addresses and the names in home paths out of text that is to be passed on.
//!
//! It fails safe. A secret is anything of a known shape (`shapes`, `pem`), any long token that looks random (`random`),
//! any value beside a name that speaks of a secret (`names`, `syntax`, `tables`), and every repeat of those (`known`).
//!
//! A secret is only recognised whole, so text is cut after it has been searched, never before. Quotations that were cut
//! elsewhere are dealt with by first learning what their sources hold.

mod known;
mod layers;
mod names;
mod pem;
mod random;
mod shapes;
mod syntax;
mod tables;
#[cfg(test)]
mod tests;
mod value;

use std::cmp::Reverse;
use std::ops::Range;

use regex::Regex;

pub use known::Known;
use known::Repeats;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Private {
    Secret,
    Email,
    User,
}

impl Private {
    pub const ALL: [Self; 3] = [Self::Secret, Self::Email, Self::User];

    pub fn stand_in(self) -> &'static str {
        match self {
            Self::Secret => "[secret]",
            Self::Email => "[email]",
            Self::User => "[user]",
        }
    }
}

/// A private part of a text.
struct Span {
    range: Range<usize>,
    private: Private,
    /// Whether its place leaves no doubt, so that its repeats go even if it is a plain word.
    is_certain: bool,
}

impl Span {
    fn certain(range: Range<usize>) -> Self {
        Self { range, private: Private::Secret, is_certain: true }
    }

    fn likely(range: Range<usize>) -> Self {
        Self { range, private: Private::Secret, is_certain: false }
    }
}

/// Compiles one of this module's patterns. White space in it is ignored, and `\w` and `\b` know only ASCII, since
/// Korean and Japanese put their particles right next to a word.
fn pattern(source: &str) -> Regex {
    let source = source.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
    Regex::new(&format!("(?x){source}")).expect("the pattern is a constant that the tests compile")
}

/// The secrets that their shape or their place gives away.
fn marked_secrets(text: &str) -> Vec<Span> {
    let mut spans = shapes::secrets(text);
    spans.extend(pem::keys(text));
    spans.extend(syntax::values(text));
    spans.extend(tables::cells(text));
    spans
}

pub struct Redactor {
    repeats: Repeats,
}

impl Redactor {
    pub fn new(known: Known) -> Self {
        Self { repeats: Repeats::new(known) }
    }

    pub fn redact(&self, text: &str) -> String {
        self.redact_start(text, text.len())
    }

    /// The first `end` bytes. The rest serves to recognise what is cut there.
    pub fn redact_start(&self, text: &str, end: usize) -> String {
        let end = text.floor_char_boundary(end);
        let mut spans = layers::search(text, &mut |layer| {
            let mut spans = marked_secrets(layer);
            spans.extend(random::tokens(layer));
            spans.extend(shapes::people(layer));
            spans.extend(self.repeats.find(layer));
            spans
        });
        spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end)));
        let mut out = String::with_capacity(end);
        let mut written = 0;
        for span in spans.iter().take_while(|span| span.range.start < end) {
            if span.range.start >= written {
                out.push_str(&text[written..span.range.start]);
                out.push_str(span.private.stand_in());
            }
            written = written.max(span.range.end);
        }
        out + text.get(written..end).unwrap_or_default()
    }
}
