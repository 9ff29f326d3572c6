//! A long text as numbered stretches, so that neither a search nor a page ever holds all of it.

use crate::session::{Session, Text};

const STRETCH_BYTES: usize = 128 << 10;
/// Each stretch runs this far into the next, so that nothing is lost at a seam: the longest query, all in escapes.
const OVERLAP_BYTES: usize = 6 << 10;

pub fn count(text: &Text) -> usize {
    text.len().saturating_sub(OVERLAP_BYTES).div_ceil(STRETCH_BYTES).max(1)
}

/// Where a stretch ends in the text as it is stored.
pub fn end(number: usize) -> usize {
    (number + 1) * STRETCH_BYTES + OVERLAP_BYTES
}

pub fn read(session: &Session, text: &Text, number: usize) -> String {
    let mut out = String::new();
    text.read_range(&session.store, number * STRETCH_BYTES..end(number), &mut out);
    out
}
