//! Finds the log's items in the blocks of a request, and what is left over on either side.
//!
//! Blocks and items do not correspond one to one: harnesses join several items into a block, spread one over several,
//! and wrap them. So items claim stretches of the blocks' text, the surest matches first.

mod search;

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;

use super::{call_ids, squashed};
use crate::api::canonical;
use crate::harness::{Dialect, Insert};
use crate::session::{Kind, Role, fingerprint};

/// How many items and blocks that have no exact match are compared with each other in the slower ways.
const MAX_COMPARED: usize = 256;

/// A block or an item, as far as it is compared.
pub struct Side {
    pub kind: Kind,
    pub role: Role,
    pub name: String,
    pub call_id: String,
    pub text: String,
}

/// How the wire's text of an item compares with the log's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Absent,
    Same,
    Wrapped,
    Changed,
}

/// What a stretch of a block is.
#[derive(Clone, Copy)]
pub enum Holder {
    Item(usize),
    /// Text that only the wire has, and the harness's name for it if it has one.
    Extra(Option<&'static Insert>),
}

pub struct Alignment<'a> {
    blocks: &'a [Side],
    items: &'a [Side],
    /// By block, in order.
    pub stretches: Vec<Vec<(Range<usize>, Holder)>>,
    /// By item.
    pub fits: Vec<Fit>,
    /// By block: the call, result or definition that it is.
    pub owners: Vec<Option<usize>>,
    inserts: Vec<Vec<(Range<usize>, &'static Insert)>>,
    /// The blocks that no item has claimed whole.
    open: Vec<usize>,
}

impl Side {
    fn is_labelled(&self) -> bool {
        matches!(self.kind, Kind::ToolCall | Kind::ToolResult) || self.role == Role::Definition
    }

    /// Whether an item's text can stand in this block without the two being the same call, result or tool.
    fn may_hold(&self, item: &Side) -> bool {
        match (self.kind, self.role) {
            (Kind::ToolCall, _) | (_, Role::Definition) => false,
            (Kind::ToolResult, _) => item.kind == Kind::Injection,
            (_, Role::Assistant) => item.role == Role::Assistant,
            (_, Role::Instructions) => {
                matches!(item.kind, Kind::System | Kind::Injection | Kind::Summary) && !item.is_labelled()
            }
            _ => !matches!(item.role, Role::Assistant | Role::Definition),
        }
    }
}

impl<'a> Alignment<'a> {
    /// The log expects the first `expected` items in the request. The others are taken only on a close match.
    pub fn new(blocks: &'a [Side], items: &'a [Side], expected: usize, dialect: &Dialect) -> Self {
        let mut this = Self {
            blocks,
            items,
            stretches: vec![Vec::new(); blocks.len()],
            fits: vec![Fit::Absent; items.len()],
            owners: vec![None; blocks.len()],
            inserts: vec![Vec::new(); blocks.len()],
            open: Vec::new(),
        };
        this.pair_labelled();
        this.pair_equal(0..expected);
        this.open = (0..blocks.len()).filter(|&block| this.stretches[block].is_empty()).collect();
        for &block in &this.open {
            this.inserts[block] = dialect.inserts_in(&blocks[block].text);
        }
        this.find_results();
        this.each_missing(0..expected, |this, item| this.find_whole(item) || this.find_lines(item, &this.open.clone()));
        this.pair_equal(expected..items.len());
        this.each_missing(expected..items.len(), |this, item| items[item].kind != Kind::Note && this.find_whole(item));
        this.each_missing(0..expected, |this, item| this.find_inside_others(item) || this.find_similar(item));
        this.open.clone().into_iter().for_each(|block| this.close(block));
        this
    }

    /// The wire's text of every item that has other text there.
    pub fn changed_texts(&self) -> HashMap<usize, String> {
        let mut texts: HashMap<usize, String> = HashMap::default();
        for (block, stretches) in self.blocks.iter().zip(&self.stretches) {
            let mut previous = None;
            for (range, holder) in stretches {
                let Holder::Item(item) = *holder else { continue };
                if self.fits[item] > Fit::Same {
                    let text = texts.entry(item).or_default();
                    match previous {
                        Some((other, end)) if other == item && self.is_blank(block, end..range.start) => {
                            text.push_str(&block.text[end..range.start])
                        }
                        _ if !text.is_empty() => text.push('\n'),
                        _ => {}
                    }
                    text.push_str(&block.text[range.clone()]);
                }
                previous = Some((item, range.end));
            }
        }
        texts
    }

    fn is_blank(&self, block: &Side, range: Range<usize>) -> bool {
        block.text.get(range).is_some_and(|between| between.trim().is_empty())
    }

    fn claim(&mut self, block: usize, range: Range<usize>, item: usize, fit: Fit) {
        let stretches = &mut self.stretches[block];
        let at = stretches.partition_point(|(other, _)| other.start <= range.start);
        stretches.insert(at, (range, Holder::Item(item)));
        self.fits[item] = self.fits[item].max(fit);
    }

    /// Pairs calls, results and tools by their ids and names; failing that by their text; failing that by order.
    fn pair_labelled(&mut self) {
        let by_label = |side: &Side| match side.role {
            Role::Definition => vec![fingerprint(&side.name)],
            _ => call_ids(&side.call_id).map(fingerprint).collect(),
        };
        let by_text =
            |side: &Side| Vec::from_iter((side.role != Role::Definition).then(|| fingerprint(comparable(side))));
        let by_order = |side: &Side| Vec::from_iter((side.role != Role::Definition).then(|| fingerprint(&side.name)));
        let by_turn = |side: &Side| match side.kind {
            Kind::ToolCall => vec![fingerprint(&side.name)],
            Kind::ToolResult => vec![0],
            _ => Vec::new(),
        };
        let blocks = self.blocks;
        let items = self.items;
        // The third pass is for blocks without an id, and the fourth for items without one.
        let passes: [Keys; 4] = [by_label, by_text, by_order, by_turn];
        let mut paired = vec![false; items.len()];
        for (pass, keys) in passes.into_iter().enumerate() {
            let is_open = |&block: &usize| blocks[block].is_labelled() && self.owners[block].is_none();
            let has_no_id = |&block: &usize| pass != 2 || blocks[block].call_id.is_empty();
            let open: Vec<usize> = (0..blocks.len()).filter(is_open).filter(has_no_id).collect();
            let mut waiting: HashMap<(Kind, u64), VecDeque<usize>> = HashMap::default();
            let is_free = |&item: &usize| {
                items[item].is_labelled() && !paired[item] && (pass < 3 || items[item].call_id.is_empty())
            };
            for item in (0..items.len()).filter(|_| !open.is_empty()).filter(is_free) {
                keys(&items[item])
                    .into_iter()
                    .for_each(|key| waiting.entry((items[item].kind, key)).or_default().push_back(item));
            }
            for block in open {
                let mut take = |key| {
                    std::iter::from_fn(|| waiting.get_mut(&(blocks[block].kind, key))?.pop_front())
                        .find(|&item| !paired[item])
                };
                let Some(item) = keys(&blocks[block]).into_iter().find_map(&mut take) else { continue };
                (self.owners[block], paired[item]) = (Some(item), true);
                let is_same =
                    blocks[block].text == items[item].text || comparable(&blocks[block]) == comparable(&items[item]);
                self.fits[item] = Fit::Same;
                if is_same || blocks[block].kind != Kind::ToolResult {
                    self.claim(
                        block,
                        0..blocks[block].text.len(),
                        item,
                        if is_same { Fit::Same } else { Fit::Changed },
                    );
                }
            }
        }
    }

    /// Pairs items with the blocks that have their text and no more. Sealed thinking goes by order.
    fn pair_equal(&mut self, items: Range<usize>) {
        let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::default();
        for block in
            (0..self.blocks.len()).filter(|&block| self.stretches[block].is_empty() && self.owners[block].is_none())
        {
            waiting.entry(fingerprint(squashed(&self.blocks[block].text))).or_default().push_back(block);
        }
        for item in items.filter(|_| !waiting.is_empty()).collect::<Vec<_>>() {
            let side = &self.items[item];
            let sealed = (side.kind == Kind::Thinking).then(|| fingerprint(""));
            for key in [fingerprint(squashed(&side.text))].into_iter().chain(sealed) {
                let Some(blocks) = waiting.get_mut(&key).filter(|_| self.fits[item] == Fit::Absent) else { continue };
                let at = blocks.iter().take(MAX_COMPARED).position(|&block| self.blocks[block].may_hold(side));
                if let Some(block) = at.and_then(|at| blocks.remove(at)) {
                    self.claim(block, 0..self.blocks[block].text.len(), item, Fit::Same);
                }
            }
        }
    }

    /// A result whose block has more than its text, or other text.
    fn find_results(&mut self) {
        for block in self.open.clone() {
            let Some(item) = self.owners[block] else { continue };
            let text = self.items[item].text.trim();
            match self.blocks[block].text.find(text).filter(|_| !text.is_empty()) {
                Some(start) => self.claim(block, start..start + text.len(), item, Fit::Same),
                None if self.find_lines(item, &[block]) => {}
                None => self.claim(block, 0..0, item, Fit::Changed),
            }
        }
    }

    /// Tries the items that are still absent, the longest first, since a short one can occur inside a long one.
    fn each_missing(&mut self, items: Range<usize>, find: impl Fn(&mut Self, usize) -> bool) {
        let is_missing = |&item: &usize| self.fits[item] == Fit::Absent && !self.items[item].text.trim().is_empty();
        let mut missing: Vec<usize> = items.rev().filter(is_missing).take(4 * MAX_COMPARED).collect();
        missing.sort_by_key(|&item| (std::cmp::Reverse(self.items[item].text.len()), item));
        missing.into_iter().for_each(|item| _ = find(self, item));
    }

    /// The stretches of a block that nothing has claimed and that are not blank, trimmed.
    fn gaps(&self, block: usize) -> Vec<Range<usize>> {
        let text = &self.blocks[block].text;
        let mut start = 0;
        let claimed =
            self.stretches[block].iter().map(|(range, _)| range.clone()).chain(std::iter::once(text.len()..text.len()));
        let gap = |range: Range<usize>| {
            let gap = start..range.start.max(start);
            start = start.max(range.end);
            trimmed(text, gap)
        };
        claimed.filter_map(gap).collect()
    }

    /// Says what each unclaimed stretch of a block is: wrapping, a change to its item, or text of its own.
    fn close(&mut self, block: usize) {
        let side = &self.blocks[block];
        if side.is_labelled() && self.owners[block].is_none() && self.stretches[block].is_empty() {
            return self.stretches[block].push((0..side.text.len(), Holder::Extra(None)));
        }
        let holder = |(range, holder): &(Range<usize>, Holder)| match holder {
            Holder::Item(item) => Some((range.clone(), *item)),
            Holder::Extra(_) => None,
        };
        let claims: Vec<(Range<usize>, usize)> = self.stretches[block].iter().filter_map(holder).collect();
        let sole = claims.first().map(|&(_, item)| item).filter(|&item| claims.iter().all(|&(_, other)| other == item));
        let is_wrapped = |&item: &usize| side.role != Role::Instructions && self.items[item].kind == Kind::Summary;
        for (gap, insert) in self.gaps(block).into_iter().flat_map(|gap| self.split(block, gap)).collect::<Vec<_>>() {
            let inside = |range: &Range<usize>| {
                claims
                    .iter()
                    .find(|(claim, _)| range.start <= claim.start && claim.end <= range.end && !claim.is_empty())
            };
            let wrapped =
                insert.as_ref().filter(|(_, insert)| !insert.closing.is_empty()).and_then(|(range, _)| inside(range));
            let nearest = || {
                claims.iter().min_by_key(|(claim, _)| claim.start.abs_diff(gap.end).min(claim.end.abs_diff(gap.start)))
            };
            let taker = match (wrapped, &insert, self.owners[block]) {
                (Some(&(_, item)), ..) => Some((item, Fit::Wrapped)),
                (None, Some(_), _) => None,
                _ if is_markup(&side.text[gap.clone()]) => nearest().map(|&(_, item)| (item, Fit::Wrapped)),
                (None, None, Some(result)) => Some((result, Fit::Changed)),
                _ if side.role == Role::Assistant || side.is_labelled() => {
                    nearest().map(|&(_, item)| (item, Fit::Changed))
                }
                _ => sole.filter(is_wrapped).map(|item| (item, Fit::Wrapped)),
            };
            match taker {
                Some((item, fit)) => self.claim(block, gap, item, fit),
                None => self.stretches[block].push((gap, Holder::Extra(insert.map(|(_, insert)| insert)))),
            }
            self.stretches[block].sort_by_key(|(range, _)| range.start);
        }
    }

    /// Cuts a gap where inserts begin and end.
    fn split(&self, block: usize, gap: Range<usize>) -> Vec<(Range<usize>, Option<Marked>)> {
        let mut pieces = Vec::new();
        let mut start = gap.start;
        for marked @ (range, _) in
            self.inserts[block].iter().filter(|(range, _)| range.start < gap.end && gap.start < range.end)
        {
            let inside = range.start.max(start)..range.end.min(gap.end);
            pieces.extend([(start..inside.start, None), (inside.clone(), Some(marked.clone()))]);
            start = inside.end;
        }
        pieces.push((start..gap.end, None));
        pieces
            .into_iter()
            .filter_map(|(range, marked)| Some((trimmed(&self.blocks[block].text, range)?, marked)))
            .collect()
    }
}

/// What a block and an item must have one of in common.
type Keys = fn(&Side) -> Vec<u64>;

/// An insert, and where it stands in its block.
type Marked = (Range<usize>, &'static Insert);

fn comparable(side: &Side) -> String {
    squashed(&if side.kind == Kind::ToolResult { side.text.clone() } else { canonical(&side.text) })
}

/// The range without white space at its ends, unless nothing is left.
fn trimmed(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let inner = text.get(range.clone())?;
    let start = range.end - inner.trim_start().len();
    Some(start..start + inner.trim().len()).filter(|range| !range.is_empty())
}

/// Whether a text has nothing but plain tags and punctuation.
fn is_markup(text: &str) -> bool {
    let is_name = |name: &str| name.len() <= 32 && name.chars().all(|c| c.is_ascii_lowercase() || "/-_".contains(c));
    let is_bare = |text: &str| text.chars().all(|c| c.is_ascii_punctuation() || c.is_ascii_whitespace());
    let mut pieces = text.split('<');
    pieces.next().is_some_and(is_bare)
        && pieces.all(|piece| piece.split_once('>').is_some_and(|(name, rest)| is_name(name) && is_bare(rest)))
}
