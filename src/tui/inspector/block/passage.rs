//! Chooses and reads the bounded part of a text that a row shows.

use super::Layout;
use crate::session::Part;
use crate::text::diff;
use crate::tui::inspector::scene::Quote;
use crate::tui::inspector::stretch;
use crate::tui::rich::excerpt::{count_lines, excerpt};
use crate::view::Sides;

/// How much of a text is read for a folded row and for an unfolded one. The details page through the rest.
const FOLDED_BYTES: usize = 4 << 10;
const UNFOLDED_BYTES: usize = 48 << 10;
/// How far into two texts their first difference is looked for.
const COMPARED_BYTES: usize = 1 << 20;
/// About how much of a text the first line of a narrow side holds.
const FIRST_LINE: usize = 24;
/// And about how much its folded lines hold together.
const FOLDED_IN_VIEW: usize = 96;

/// How much room a text gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    /// So many lines, with blank ones left out.
    Folded(usize),
    /// The same, for a side that only repeats the other, and so need not say how much it leaves out.
    Echo(usize),
    Unfolded,
}

/// Part of a text, and what was left out around it.
pub struct Passage {
    pub text: String,
    pub is_start: bool,
    /// 0 also if they were not counted.
    pub lines_before: usize,
    pub bytes_after: usize,
}

impl Passage {
    /// For a cell whose text is not one of the item's.
    pub fn none() -> Self {
        Self::around("", 0, 0, 0)
    }

    /// From what was read of a text, which goes on for `unread` bytes.
    fn around(read: &str, unread: usize, focus: usize, budget: usize) -> Self {
        let part = excerpt(read, focus, budget);
        let is_start = part.before.is_empty();
        let lines_before = count_lines(part.before);
        Self { text: part.text.to_owned(), is_start, lines_before, bytes_after: part.after.len() + unread }
    }
}

impl Layout<'_> {
    fn budget(&self) -> usize {
        if self.room == Room::Unfolded { UNFOLDED_BYTES } else { FOLDED_BYTES }
    }

    /// Whether a place in a text is seen if the text is shown from its start.
    fn is_in_view(&self, offset: usize) -> bool {
        offset < if self.room == Room::Unfolded { UNFOLDED_BYTES / 2 } else { FIRST_LINE }
    }

    fn unread(&self, part: Part, read: usize) -> usize {
        self.scene.session.text(self.id, part).len().saturating_sub(read)
    }

    /// The start of a text, unless the search or the holder points at something further in.
    pub(super) fn passage(&self, part: Part) -> Passage {
        self.at_match(part).or_else(|| self.at_quote(part)).unwrap_or_else(|| {
            let text = self.scene.session.read_start(self.id, part, self.budget());
            Passage { text, is_start: true, lines_before: 0, bytes_after: self.unread(part, self.budget()) }
        })
    }

    fn at_match(&self, part: Part) -> Option<Passage> {
        let session = self.scene.session;
        let number = self.scene.match_in(self.id)?;
        let read = stretch::read(session, &session.text(self.id, part), number);
        let at = self.scene.pattern()?.find(&read)?.start;
        let passage = Passage::around(&read, self.unread(part, stretch::end(number)), at, self.budget());
        match number {
            0 => (!self.is_in_view(at)).then_some(passage),
            _ => Some(Passage { is_start: false, lines_before: 0, ..passage }),
        }
    }

    pub(super) fn quote(&self) -> Option<&Quote> {
        self.scene.quote.filter(|quote| quote.item == self.id)
    }

    fn at_quote(&self, part: Part) -> Option<Passage> {
        let quote = self.quote().filter(|_| self.room != Room::Unfolded)?;
        let text = self.scene.session.read_start(self.id, part, COMPARED_BYTES);
        let at = text.find(&quote.text).filter(|&at| at > FOLDED_IN_VIEW)?;
        Some(Passage::around(&text, self.unread(part, COMPARED_BYTES), at, self.budget()))
    }

    /// Texts that differ open where they part, or a folded row could show two equal beginnings.
    pub(super) fn passages(&self) -> [Passage; 2] {
        let parts = [Part::Screen, Part::Model];
        if self.sides == Sides::Changed && !self.scene.view.masked && !self.is_hit() && self.quote().is_none() {
            let texts = parts.map(|part| self.scene.session.read_start(self.id, part, COMPARED_BYTES));
            let parting = diff::first_difference(&texts[0], &texts[1]);
            if !self.is_in_view(parting) && texts[0] != texts[1] {
                let unread = parts.map(|part| self.unread(part, COMPARED_BYTES));
                return [0, 1].map(|side| Passage::around(&texts[side], unread[side], parting, self.budget()));
            }
        }
        parts.map(|part| self.passage(part))
    }
}
