//! What opens over the rows: a sheet to read, or a list to choose from.

mod about;
mod body;
mod branches;
mod delivery;
mod diff;
mod entry;
mod envelope;
mod expect;
mod failures;
mod filters;
mod finding;
mod help;
mod list;
mod listing;
mod requests;
mod sheet;
mod sources;
mod tools;
mod turn;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::filter::Only;
use super::scene::Scene;
use crate::session::{ItemId, Session, ThreadId};
use crate::tui::keys::Action;
use crate::tui::lines::{paint_frame, plain_text};
use crate::tui::page::Content;
use crate::tui::theme::Theme;
use crate::view::expectation;
pub use filters::choices;
pub use list::{List, Sought};
pub use listing::Listing;
pub use sheet::{Sheet, Tab};

pub enum Panel {
    Sheet(Sheet),
    List(List),
}

/// Where a choice leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Item(ItemId),
    /// An item's row, with its details open.
    Details(ItemId, Tab),
    Request(u32),
    /// What this request has that the one before did not, and the reverse.
    Diff(u32),
    Thread(ThreadId),
    List(Listing),
    /// The rows under this filter, or all of them.
    Only(Option<Only>),
}

impl Target {
    pub fn item(self) -> Option<ItemId> {
        match self {
            Self::Item(id) | Self::Details(id, _) => Some(id),
            _ => None,
        }
    }
}

/// How much of the screen a panel wants.
#[derive(Clone, Copy)]
pub enum Extent {
    /// It leaves the rows in view where there is room for both.
    Shared,
    Whole,
}

/// How far an action moves in a panel that shows `height` lines.
pub fn distance(action: Action, height: usize) -> Option<isize> {
    let page = height.saturating_sub(1).max(2) as isize;
    Some(match action {
        Action::Up => -1,
        Action::Down => 1,
        Action::PageUp => -page,
        Action::PageDown | Action::Fold => page,
        Action::HalfPageUp => -page / 2,
        Action::HalfPageDown => page / 2,
        Action::Top => isize::MIN,
        Action::End => isize::MAX,
        _ => return None,
    })
}

impl Panel {
    pub fn extent(&self) -> Extent {
        match self {
            Self::Sheet(sheet) if sheet.item.is_none() => Extent::Whole,
            Self::List(list) if list.listing.takes_the_screen() => Extent::Whole,
            _ => Extent::Shared,
        }
    }

    /// The same panel for a log that is read anew, unless it was about an item or a search of the old one.
    pub fn renewed(self) -> Option<Self> {
        match self {
            Self::Sheet(Sheet { item: Some(_), .. } | Sheet { tab: Tab::Expect(_), .. })
            | Self::List(List { listing: Listing::Matches(_) | Listing::Repeats, .. }) => None,
            Self::Sheet(sheet) => Some(Self::Sheet(Sheet::new(None, sheet.tab))),
            Self::List(list) => Some(Self::List(List::new(list.listing, None))),
        }
    }

    /// The list that it was opened from.
    pub fn into_parent(self) -> Option<Self> {
        match self {
            Self::Sheet(_) => None,
            Self::List(list) => list.parent.map(|parent| *parent),
        }
    }

    pub fn listing(&self) -> Option<Listing> {
        if let Self::List(list) = self { Some(list.listing) } else { None }
    }

    pub fn invalidate(&mut self) {
        match self {
            Self::Sheet(sheet) => sheet.invalidate(),
            Self::List(list) => list.invalidate(),
        }
    }

    pub fn prepare(&mut self, scene: &Scene, area: Rect) {
        match self {
            Self::Sheet(sheet) => sheet.prepare(scene, area),
            Self::List(list) => list.prepare(scene, area),
        }
    }

    pub fn draw(&self, frame: &mut Buffer, area: Rect, theme: &Theme) {
        if area.width < 4 || area.height < 2 {
            return;
        }
        paint_frame(frame, area, theme);
        match self {
            Self::Sheet(sheet) => sheet.draw(frame, area, theme),
            Self::List(list) => list.draw(frame, area, theme),
        }
    }

    /// Returns whether the action was one for the panel.
    pub fn act(&mut self, action: Action) -> bool {
        match self {
            Self::Sheet(sheet) => sheet.act(action),
            Self::List(list) => list.act(action),
        }
    }

    pub fn scroll(&mut self, lines: isize) {
        match self {
            Self::Sheet(sheet) => sheet.scroll(lines),
            Self::List(list) => list.step(lines.signum()),
        }
    }

    pub fn click(&mut self, position: Position, area: Rect) -> Option<Target> {
        match self {
            Self::Sheet(sheet) => sheet.click(position, area),
            Self::List(list) => list.click(position, area),
        }
    }

    /// Where choosing would lead now.
    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Sheet(_) => None,
            Self::List(list) => list.target(),
        }
    }

    /// Where a digit leads.
    pub fn link(&self, digit: usize) -> Option<ItemId> {
        self.content().links.get(digit.checked_sub(1)?).copied()
    }

    fn content(&self) -> &Content {
        match self {
            Self::Sheet(sheet) => &sheet.content,
            Self::List(list) => &list.preview,
        }
    }

    /// What there is to copy: a body as it is stored, anything else as it reads.
    pub fn text(&self, session: &Session, most: usize) -> String {
        if let Self::Sheet(Sheet { item: Some(id), tab: Tab::Body(part), .. }) = self {
            return session.read_start(*id, *part, most);
        }
        if let Self::Sheet(Sheet { tab: Tab::Expect(source), .. }) = self {
            return expectation::lines(session, *source);
        }
        plain_text(self.content().lines.iter().map(|(line, _)| line))
    }

    pub fn hints(&self) -> Vec<(&'static [Action], &'static str)> {
        use Action::*;
        let mut hints: Vec<(&[Action], &str)> = match self {
            Self::Sheet(sheet) if sheet.item.is_some() => vec![(&[NextTab], "next tab"), (&[Up, Down], "scroll")],
            Self::Sheet(_) => vec![(&[Up, Down], "scroll")],
            Self::List(list) => vec![(&[Up, Down], "choose"), (&[Open], list.listing.verb())],
        };
        match self {
            Self::Sheet(sheet) if sheet.item.is_some() => hints.push((&[Next], "next finding")),
            Self::List(list) if matches!(list.listing, Listing::Findings | Listing::Repeats) => {
                hints.push((&[Explain], "explain in full"));
                hints.extend(list.repeats_hint());
            }
            Self::List(list) if matches!(list.listing, Listing::Diff | Listing::Sources | Listing::Hidden) => {
                hints.push((&[PreviousRequest, NextRequest], "request"))
            }
            _ => {}
        }
        hints.extend([(&[Copy][..], "copy"), (&[Back], "close")]);
        hints
    }
}
