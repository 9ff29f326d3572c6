//! How an item's two sides relate. This decides a row's mark, its colour, and whether it counts as a difference.

use crate::session::{Fate, ItemId, Kind, Marks, Part, Screen, Session};
use crate::tui::theme::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sides {
    Same,
    /// The same content, drawn or wrapped in another way.
    Rendered,
    Changed,
    ModelOnly,
    ScreenOnly,
    Neither,
    Unknown,
}

impl Sides {
    /// From the index alone, since filtering asks this of every item. A rendering counts as the same.
    pub fn of(session: &Session, id: ItemId) -> Self {
        let item = &session[id];
        match (item.screen, session.fate(id)) {
            (Screen::Unknown, _) | (_, Fate::Unknown) => Self::Unknown,
            (Screen::Hidden, Fate::Never) => Self::Neither,
            (Screen::Hidden, _) => Self::ModelOnly,
            (_, Fate::Never) => Self::ScreenOnly,
            _ if item.is(Marks::REWRITTEN | Marks::CUT | Marks::SHOWS_MORE) => Self::Changed,
            _ => Self::Same,
        }
    }

    /// Like [`of`](Self::of), but reads the start of both texts to tell a rendering from the very same text.
    pub fn on_reading(session: &Session, id: ItemId) -> Self {
        let side = |part| (session.text(id, part).len(), session.read_start(id, part, 1 << 10));
        match Self::of(session, id) {
            Self::Same
                if session.text(id, Part::Screen) != session.text(id, Part::Model)
                    && side(Part::Screen) != side(Part::Model) =>
            {
                Self::Rendered
            }
            sides => sides,
        }
    }

    /// Whether one side has something that the other lacks, or may have.
    pub fn differ(self) -> bool {
        matches!(self, Self::Changed | Self::ModelOnly | Self::ScreenOnly | Self::Unknown)
    }

    pub fn mark(self) -> &'static str {
        match self {
            Self::Same => "=",
            Self::Rendered => "≈",
            Self::Changed => "≠",
            Self::ModelOnly => "▶",
            Self::ScreenOnly => "◀",
            Self::Neither => "·",
            Self::Unknown => "?",
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Same | Self::Rendered | Self::Neither => Role::Muted,
            Self::Changed | Self::Unknown => Role::Changed,
            Self::ModelOnly => Role::ModelOnly,
            Self::ScreenOnly => Role::ScreenOnly,
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Same => "you and the model got the same",
            Self::Rendered => "the same thing, in another form",
            Self::Changed => "the two sides differ",
            Self::ModelOnly => "for the model, and not shown",
            Self::ScreenOnly => "shown, and never sent",
            Self::Neither => "stored, and seen by neither",
            Self::Unknown => "the inputs cannot tell",
        }
    }
}

/// Whether every session has the like, so that a difference in it is no news.
pub fn is_routine(session: &Session, id: ItemId) -> bool {
    matches!(session[id].kind, Kind::System | Kind::Thinking) || session[id].is(Marks::ROUTINE)
}

/// Whether there is nothing in it for either side: a routine record, or hidden reasoning with no text.
pub fn is_bookkeeping(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    let is_blank = item.kind == Kind::Thinking && item.size == 0;
    item.screen == Screen::Hidden && (is_blank || (item.is(Marks::ROUTINE) && session.fate(id) == Fate::Never))
}
