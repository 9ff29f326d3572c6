//! Which words of two texts differ.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use unicode_segmentation::UnicodeSegmentation;

/// Past this the diff is coarser, but still covers every difference.
const TIMEOUT: Duration = Duration::from_millis(8);

/// The byte ranges that only the first text has, and those that only the second has.
pub fn words(first: &str, second: &str) -> [Vec<Range<usize>>; 2] {
    words_within(first, second, TIMEOUT)
}

/// The same, for a view that has more time than a frame.
pub fn words_within(first: &str, second: &str, patience: Duration) -> [Vec<Range<usize>>; 2] {
    let texts = [first, second];
    let (starts, tokens): (Vec<Vec<usize>>, Vec<Vec<&str>>) =
        texts.iter().map(|text| text.split_word_bound_indices().unzip()).unzip();
    let deadline = Some(Instant::now() + patience);
    let mut changed = [Vec::new(), Vec::new()];
    for op in capture_diff_slices_deadline(Algorithm::Myers, &tokens[0], &tokens[1], deadline) {
        if op.tag() == DiffTag::Equal {
            continue;
        }
        for (side, range) in [op.old_range(), op.new_range()].into_iter().enumerate() {
            let offset = |token: usize| starts[side].get(token).copied().unwrap_or(texts[side].len());
            extend(&mut changed[side], offset(range.start)..offset(range.end), texts[side]);
        }
    }
    changed
}

/// Changes with only spaces between them read better as one.
fn extend(ranges: &mut Vec<Range<usize>>, range: Range<usize>, text: &str) {
    match ranges.last_mut() {
        _ if range.is_empty() => {}
        Some(last) if text.get(last.end..range.start).is_some_and(|between| between.trim().is_empty()) => {
            last.end = range.end;
        }
        _ => ranges.push(range),
    }
}

/// Pairs the lines of two texts, by index, so that equal ones stand side by side.
pub fn align(first: &[String], second: &[String]) -> Vec<[Option<usize>; 2]> {
    let ops = capture_diff_slices_deadline(Algorithm::Patience, first, second, Some(Instant::now() + TIMEOUT));
    let pairs = ops.iter().flat_map(|op| {
        let mut old = op.old_range();
        let mut new = op.new_range();
        (0..old.len().max(new.len())).map(move |_| [old.next(), new.next()])
    });
    pairs.collect()
}

/// The offset at which two texts part.
pub fn first_difference(first: &str, second: &str) -> usize {
    const BLOCK: usize = 4096;
    let a = first.as_bytes();
    let b = second.as_bytes();
    let skipped = BLOCK * a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count();
    first.floor_char_boundary(skipped + a[skipped..].iter().zip(&b[skipped..]).take_while(|(a, b)| a == b).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_words_are_found_on_both_sides() {
        let a = "deploy to the staging 서버 now";
        let b = "deploy to the live prod 서버 now, quietly";
        let [left, right] = words(a, b);
        assert_eq!(left.into_iter().map(|range| &a[range]).collect::<Vec<_>>(), ["staging"]);
        assert_eq!(right.into_iter().map(|range| &b[range]).collect::<Vec<_>>(), ["live prod", ", quietly"]);
    }

    #[test]
    fn equal_lines_stand_side_by_side() {
        let [first, second] = ["a b c", "a c d"].map(|text| text.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(align(&first, &second), [[Some(0), Some(0)], [Some(1), None], [Some(2), Some(1)], [None, Some(2)]]);
    }

    #[test]
    fn texts_part_at_a_character() {
        assert_eq!(first_difference("a등", "a들"), 1);
        let long = "x".repeat(9000);
        assert_eq!(first_difference(&format!("{long}a"), &long), 9000);
    }
}
