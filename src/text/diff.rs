//! Which words of two texts differ.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use unicode_segmentation::UnicodeSegmentation;

/// Past this the diff is coarser, but still covers every difference.
pub const TIMEOUT: Duration = Duration::from_millis(if cfg!(test) { 10_000 } else { 8 });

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

/// A stretch of one line of a word diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span<'a> {
    Same(&'a str),
    Removed(&'a str),
    Added(&'a str),
    /// Stands alone, for this many lines that are the same in both.
    Skipped(usize),
}

/// Two texts as one, in which each changed line has its words marked, with a line of context on each side.
pub fn marked_lines<'a>(first: &'a str, second: &'a str, patience: Duration) -> Vec<Vec<Span<'a>>> {
    let deadline = Some(Instant::now() + patience);
    let old: Vec<&str> = first.lines().collect();
    let new: Vec<&str> = second.lines().collect();
    let ops = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
    let mut lines = Vec::new();
    for (index, op) in ops.iter().enumerate() {
        let removed = &old[op.old_range()];
        let added = &new[op.new_range()];
        if op.tag() == DiffTag::Equal {
            let lead = usize::from(index > 0);
            let trail = usize::from(index + 1 < ops.len());
            let same = |&line: &&'a str| vec![Span::Same(line)];
            match added.len().saturating_sub(lead + trail) {
                0 | 1 => lines.extend(added.iter().map(same)),
                skipped => {
                    lines.extend(added[..lead].iter().map(same));
                    lines.push(vec![Span::Skipped(skipped)]);
                    lines.extend(added[lead + skipped..].iter().map(same));
                }
            }
        } else if removed.len() == added.len() {
            lines.extend(removed.iter().zip(added).map(|(old, new)| marked_words(old, new, deadline)));
        } else {
            lines.extend(removed.iter().map(|&line| vec![Span::Removed(line)]));
            lines.extend(added.iter().map(|&line| vec![Span::Added(line)]));
        }
    }
    lines
}

fn marked_words<'a>(first: &'a str, second: &'a str, deadline: Option<Instant>) -> Vec<Span<'a>> {
    let old: Vec<&str> = first.split_word_bounds().collect();
    let new: Vec<&str> = second.split_word_bounds().collect();
    let take = |text: &mut &'a str, words: &[&str]| {
        let (taken, rest) = text.split_at(words.iter().map(|word| word.len()).sum());
        *text = rest;
        taken
    };
    let mut rest = [first, second];
    let mut spans = Vec::new();
    for op in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        let removed = take(&mut rest[0], &old[op.old_range()]);
        let added = take(&mut rest[1], &new[op.new_range()]);
        match op.tag() {
            DiffTag::Equal => spans.push(Span::Same(added)),
            DiffTag::Delete => spans.push(Span::Removed(removed)),
            DiffTag::Insert => spans.push(Span::Added(added)),
            DiffTag::Replace => spans.extend([Span::Removed(removed), Span::Added(added)]),
        }
    }
    spans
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
    fn a_word_diff_marks_changed_words_and_skips_lines_that_agree() {
        let lines = marked_lines("a\nb\nc\nuse staging now\nd", "a\nb\nc\nuse prod now\nd\ne", Duration::from_secs(60));
        let changed = vec![Span::Same("use "), Span::Removed("staging"), Span::Added("prod"), Span::Same(" now")];
        let expected =
            [vec![Span::Skipped(2)], vec![Span::Same("c")], changed, vec![Span::Same("d")], vec![Span::Added("e")]];
        assert_eq!(lines, expected);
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
