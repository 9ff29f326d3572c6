//! A long text as numbered stretches, so that neither a search nor a page ever holds all of it.

use crate::session::{Session, Text};

const LENGTH: usize = 128 << 10;
/// Each stretch runs this far into the next, so that nothing is lost at a seam: the longest query, all in escapes.
const OVERLAP: usize = 6 << 10;

pub fn count(text: &Text) -> usize {
    text.len().saturating_sub(OVERLAP).div_ceil(LENGTH).max(1)
}

/// Where a stretch ends in the text as it is stored.
pub fn end(number: usize) -> usize {
    (number + 1) * LENGTH + OVERLAP
}

pub fn read(session: &Session, text: &Text, number: usize) -> String {
    let mut out = String::new();
    text.read_range(&session.store, number * LENGTH..end(number), &mut out);
    out
}
