//! The ways to look for one item in the blocks' text, when no block is exactly that item.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashSet;

use super::{Alignment, Fit, Holder, MAX_COMPARED, is_markup};
use crate::session::{Kind, Role};

/// A text this long is taken for the item's wherever it stands. A shorter one must stand apart.
const MIN_DISTINCT_BYTES: usize = 24;

impl Alignment<'_> {
    fn is_in_insert(&self, block: usize, at: usize) -> bool {
        self.inserts[block].iter().any(|(range, _)| range.contains(&at))
    }

    pub(super) fn find_whole(&mut self, item: usize) -> bool {
        let side = &self.items[item];
        let mut best = None;
        let needle = side.text.trim();
        for &block in self.open.iter().filter(|&&block| self.blocks[block].may_hold(side)) {
            let text = &self.blocks[block].text;
            for gap in self.gaps(block) {
                for (at, _) in text[gap.clone()].match_indices(needle).take(MAX_COMPARED) {
                    let range = gap.start + at..gap.start + at + needle.len();
                    let before = &text[gap.start..range.start];
                    let after = &text[range.end..gap.end];
                    let is_typed = side.kind == Kind::Prompt && !self.is_in_insert(block, range.start);
                    let is_word = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
                    let score = (is_typed, stands_apart(before, after));
                    if (score.1 || needle.len() >= MIN_DISTINCT_BYTES || (is_typed && is_word))
                        && best.as_ref().is_none_or(|(top, _, _)| score > *top)
                    {
                        best = Some((score, block, range));
                    }
                }
            }
        }
        best.map(|(_, block, range)| self.claim(block, range, item, Fit::Same)).is_some()
    }

    /// Finds an item line by line, where other items or the ends of blocks come in between. Text that the user does
    /// not read may also lack some lines.
    pub(super) fn find_lines(&mut self, item: usize, blocks: &[usize]) -> bool {
        let side = &self.items[item];
        let usable =
            blocks.iter().filter(|&&block| self.owners[block] == Some(item) || self.blocks[block].may_hold(side));
        let mut gaps: VecDeque<_> =
            usable.flat_map(|&block| self.gaps(block).into_iter().map(move |gap| (block, gap))).collect();
        let allowed = if matches!(side.kind, Kind::System | Kind::Injection) { side.text.len() / 3 } else { 0 };
        let mut found = Vec::<(usize, Range<usize>)>::new();
        let mut lost = 0;
        for line in side.text.lines().map(str::trim).filter(|line| !is_markup(line)) {
            let place = |(index, (block, gap)): (usize, &(usize, Range<usize>))| {
                let text = &self.blocks[*block].text[gap.clone()];
                let is_next = |at: usize| !found.is_empty() && index == 0 && text[..at].trim().is_empty();
                let fits = |&at: &usize| {
                    line.len() >= MIN_DISTINCT_BYTES
                        || is_next(at)
                        || stands_apart(&text[..at], &text[at + line.len()..])
                };
                text.match_indices(line).map(|(at, _)| at).find(fits).map(|at| (index, *block, gap.start + at))
            };
            let Some((index, block, start)) = gaps.iter().enumerate().find_map(place) else {
                lost += line.len();
                if lost > allowed {
                    return false;
                }
                continue;
            };
            gaps.drain(..index);
            gaps[0].1.start = start + line.len();
            match found.last_mut() {
                Some((last, range)) if *last == block && self.is_blank(&self.blocks[block], range.end..start) => {
                    range.end = start + line.len()
                }
                _ => found.push((block, start..start + line.len())),
            }
        }
        let is_found = !found.is_empty();
        found
            .into_iter()
            .for_each(|(block, range)| self.claim(block, range, item, if lost > 0 { Fit::Changed } else { Fit::Same }));
        is_found
    }

    /// A reader may give injected text an item of its own and leave it in the text around it too.
    pub(super) fn find_inside_others(&mut self, item: usize) -> bool {
        let side = &self.items[item];
        let blocks = self.blocks;
        let is_host = |&(_, holder): &(Range<usize>, Holder)| matches!(holder, Holder::Item(host) if self.items[host].text.len() > side.text.len());
        let holds =
            |&block: &usize| self.stretches[block].iter().any(is_host) && blocks[block].text.contains(side.text.trim());
        let block = (0..blocks.len()).rev().take(MAX_COMPARED).filter(|_| side.kind == Kind::Injection).find(holds);
        block
            .map(|block| self.claim(block, blocks[block].text.len()..blocks[block].text.len(), item, Fit::Same))
            .is_some()
    }

    /// Pairs an item with unclaimed text that shares half its words, such as a prompt with a secret taken out.
    pub(super) fn find_similar(&mut self, item: usize) -> bool {
        let side = &self.items[item];
        let words: HashSet<&str> = side.text.split_whitespace().collect();
        let is_alike = |&&block: &&usize| {
            let block = &self.blocks[block];
            block.may_hold(side) && !block.is_labelled() && (side.role != Role::Assistant || side.kind == block.kind)
        };
        let gaps = self
            .open
            .iter()
            .filter(is_alike)
            .flat_map(|&block| self.gaps(block).into_iter().map(move |gap| (block, gap)));
        let scored = gaps.take(MAX_COMPARED).map(|(block, gap)| {
            let other: HashSet<&str> = self.blocks[block].text[gap.clone()].split_whitespace().collect();
            (200 * words.intersection(&other).count() / (words.len() + other.len()), block, gap)
        });
        let best = scored.filter(|(percent, ..)| *percent >= 50).max_by_key(|(percent, ..)| *percent);
        best.map(|(_, block, gap)| self.claim(block, gap, item, Fit::Changed)).is_some()
    }
}

/// Whether what lies between these has lines or an element to itself.
fn stands_apart(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches(' ');
    let after = after.trim_start_matches([' ', '\r']);
    (before.is_empty() || before.ends_with(['\n', '>'])) && (after.is_empty() || after.starts_with(['\n', '<']))
}
