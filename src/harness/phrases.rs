//! Tables of the stock words in which a harness says why a call did not run its course.

use memchr::memmem;

use crate::session::{Draft, Marks, Status};

/// What a stock text says of its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    As(Status),
    /// There was no real result, because the user interrupted the turn.
    UserInterrupt,
}

impl Ending {
    pub const FAILED: Self = Self::As(Status::Failed);

    pub fn status(self) -> Status {
        match self {
            Self::As(status) => status,
            Self::UserInterrupt => Status::Missing,
        }
    }

    /// Gives a result its status, and the marks that go with that.
    pub fn describe(self, result: Draft) -> Draft {
        result
            .status(self.status())
            .mark_if(self.status() == Status::Missing, Marks::SYNTHETIC)
            .mark_if(self == Self::UserInterrupt, Marks::USER_INTERRUPT)
    }
}

/// Each row has patterns for a whole text, with its JSON escapes left in. A `*` stands for any text.
pub struct Phrases(pub &'static [(Ending, &'static [&'static str])]);

impl Phrases {
    /// The ending of the first row that fits.
    pub fn find(&self, text: &[u8]) -> Option<Ending> {
        let row = self.0.iter().find(|(_, patterns)| fits_any(patterns, text));
        row.map(|&(ending, _)| ending)
    }
}

/// Whether the whole text fits one of the patterns.
pub fn fits_any(patterns: &[&str], text: &[u8]) -> bool {
    patterns.iter().any(|pattern| fits(pattern, text).is_some())
}

fn fits(pattern: &str, text: &[u8]) -> Option<()> {
    let mut pieces = pattern.split('*').map(str::as_bytes);
    let rest = text.strip_prefix(pieces.next()?)?;
    let Some(last) = pieces.next_back() else { return rest.is_empty().then_some(()) };
    let middle = rest.strip_suffix(last)?;
    pieces.try_fold(middle, |rest, piece| Some(&rest[memmem::find(rest, piece)? + piece.len()..])).map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_covers_the_whole_text() {
        for (pattern, text, expected) in [
            ("aborted", "aborted", true),
            ("aborted", "aborted early", false),
            ("Tool * not found", "Tool x not found", true),
            ("Tool * not found", "Tool not found", false),
            ("*aborted", "output, then aborted", true),
            ("a*b*c*", "a c b", false),
            ("a*b*c*", "a b c d", true),
        ] {
            assert_eq!(super::fits(pattern, text.as_bytes()).is_some(), expected, "{pattern} on {text}");
        }
    }
}
