//! A list to choose from, above a preview of the choice. Only the entries in view are put into words.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::entry::{self, Entry};
use super::tools::ToolRow;
use super::{Listing, Panel, Target, distance};
use crate::rules::Finding;
use crate::session::ItemId;
use crate::text::brief::counted;
use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::search::{MAX_HITS, Scope};
use crate::tui::keys::Action;
use crate::tui::lines::{caption, inside, paint, paint_cursor, paint_thumb};
use crate::tui::page::{Content, Page};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, Theme};
use crate::view::findings::Occurrence;

/// An entry that the inspector's holder wants the cursor on.
pub enum Sought {
    Target(Target),
    /// By name, since a tool that was never called leads nowhere.
    Tool(String),
}

impl Sought {
    fn is(&self, entry: &Entry) -> bool {
        match (self, entry) {
            (Self::Target(target), _) => entry.target() == Some(*target),
            (Self::Tool(name), Entry::Tool(row)) => matches!(&**row, ToolRow::Tool(tool, _) if tool.name == *name),
            (Self::Tool(_), _) => false,
        }
    }
}

pub struct List {
    pub listing: Listing,
    pub(super) preview: Content,
    entries: Vec<Entry>,
    /// The list that it was opened from.
    pub(super) parent: Option<Box<Panel>>,
    filled_for: Option<Rect>,
    /// Whether the chosen entry is a cause with more than one known occurrence.
    has_repeats: bool,
    /// The item whose entry the cursor starts on, if it has one.
    near: Option<ItemId>,
    /// It is looked for once there are entries.
    pub sought: Option<Sought>,
    cursor: usize,
    top: usize,
    title: Line<'static>,
    heading: Vec<Line<'static>>,
    lines: Vec<Line<'static>>,
}

impl List {
    pub fn new(listing: Listing, near: Option<ItemId>) -> Self {
        let (preview, entries, title, heading, lines) = Default::default();
        Self {
            listing,
            preview,
            entries,
            parent: None,
            filled_for: None,
            has_repeats: false,
            near,
            sought: None,
            cursor: 0,
            top: 0,
            title,
            heading,
            lines,
        }
    }

    pub fn over(self, parent: Option<Panel>) -> Self {
        Self { parent: parent.map(Box::new), ..self }
    }

    /// Whether it is worth coming back to. A search goes on in the rows.
    pub fn outlasts_a_jump(&self) -> bool {
        !matches!(self.listing, Listing::Matches(_) | Listing::Filters)
    }

    pub fn invalidate(&mut self) {
        self.filled_for = None;
    }

    pub fn target(&self) -> Option<Target> {
        self.entries.get(self.cursor)?.target()
    }

    /// The key that goes between a cause and its repeats, if the chosen entry has any.
    pub(super) fn repeats_hint(&self) -> Option<(&'static [Action], &'static str)> {
        match self.entries.get(self.cursor)? {
            Entry::Cause(_) if self.has_repeats => Some((&[Action::Right], "repeats")),
            Entry::Repeat(_) => Some((&[Action::Left], "findings")),
            _ => None,
        }
    }

    pub fn act(&mut self, action: Action) -> bool {
        if self.repeats_hint().is_some_and(|(keys, _)| keys.contains(&action)) {
            self.listing = if self.listing == Listing::Findings { Listing::Repeats } else { Listing::Findings };
            self.invalidate();
        }
        let is_idle = matches!(action, Action::Left | Action::Right | Action::FoldAll);
        distance(action, self.lines.len()).map(|entries| self.step(entries)).is_some() || is_idle
    }

    pub fn step(&mut self, entries: isize) {
        self.cursor = self.cursor.saturating_add_signed(entries).min(self.entries.len().saturating_sub(1));
    }

    /// A click chooses an entry, and a second one goes there.
    pub fn click(&mut self, position: Position, area: Rect) -> Option<Target> {
        let line = usize::from(position.y.checked_sub(self.first_line(area))?);
        if line >= self.lines.len() {
            return self.preview.lines.get(line.checked_sub(self.lines.len() + 1)?)?.1.map(Target::Item);
        }
        let was_chosen = std::mem::replace(&mut self.cursor, self.top + line) == self.top + line;
        self.target().filter(|_| was_chosen)
    }

    fn first_line(&self, area: Rect) -> u16 {
        area.y + 1 + self.heading.len() as u16
    }

    pub fn prepare(&mut self, scene: &Scene, area: Rect) {
        let width = usize::from(inside(area).width);
        let height = usize::from(inside(area).height);
        if self.filled_for.replace(area) != Some(area) {
            self.fill(scene);
            self.heading =
                if self.entries.is_empty() { Vec::new() } else { entry::heading(self.listing, scene, width) };
            self.heading.truncate(height / 2);
        }
        let room = self.listing.room(height - self.heading.len());
        self.top = self.top.clamp((self.cursor + 1).saturating_sub(room.max(1)), self.cursor);
        self.top = self.top.min(self.entries.len().saturating_sub(room.max(1)));
        self.lines = self.entries.iter().skip(self.top).take(room).map(|entry| entry.line(scene, width)).collect();
        self.title = self.title(scene).line(width);
        let mut page = Page::new(scene.theme, width);
        match self.entries.get(self.cursor) {
            Some(entry) => entry.describe(&mut page, scene),
            None => page.note(self.listing.absence(scene)),
        }
        self.preview = page.content;
        self.has_repeats = self.finding().is_some_and(|found| scene.count(&found.group) > 1);
    }

    fn finding(&self) -> Option<&Occurrence> {
        match self.entries.get(self.cursor)? {
            Entry::Cause(found) | Entry::Repeat(found) => Some(found),
            _ => None,
        }
    }

    /// The cause that the cursor is on, or is to start on, as the latest findings have it.
    fn cause<'a>(&self, scene: &Scene<'a>) -> Option<&'a Arc<Finding>> {
        let found = match self.finding() {
            Some(chosen) => scene.findings(chosen.subject()).find(|found| found.rule == chosen.rule),
            None => scene.findings(self.near?).next(),
        };
        found.map(|found| &found.group)
    }

    /// Lists the entries anew, and keeps the cursor on the one that it was on.
    fn fill(&mut self, scene: &Scene) {
        let is_ranked = self.listing == Listing::Matches(Scope::Titles) && self.cursor == 0;
        let cause = self.cause(scene);
        let chosen = self.target().filter(|_| !is_ranked).or(self.near.take().map(Target::Item));
        let was_empty = self.entries.is_empty();
        self.entries = entry::entries(self.listing, scene, cause);
        let is_cause = |entry: &Entry| matches!((entry, cause), (Entry::Cause(first), Some(cause)) if Arc::ptr_eq(&first.group, cause));
        if let Some(at) = self.entries.iter().position(is_cause) {
            self.cursor = at;
        } else if was_empty && self.listing == Listing::Requests {
            self.cursor = usize::MAX;
        } else if chosen.is_some() && self.target() != chosen {
            let otherwise = if self.listing == Listing::Diff { 0 } else { self.cursor };
            self.cursor = self.entries.iter().position(|entry| entry.target() == chosen).unwrap_or(otherwise);
        }
        if let Some(sought) = self.sought.take_if(|_| !self.entries.is_empty()) {
            self.cursor = self.entries.iter().position(|entry| sought.is(entry)).unwrap_or(self.cursor);
        }
        self.step(0);
    }

    fn title(&self, scene: &Scene) -> Rich {
        let mut title = scene.styled(scene.term(self.listing.title()), Role::Title);
        let search = scene.search.filter(|_| matches!(self.listing, Listing::Matches(_)));
        if !self.entries.is_empty() {
            let more = if search.is_some() && self.entries.len() == MAX_HITS { " or more" } else { "" };
            title.push(&format!(" {} of {}{more}", self.cursor + 1, self.entries.len()), scene[Role::Muted]);
        }
        if let Some(search) = search.filter(|search| !search.is_over()) {
            let share = search.progress() * 100 / scene.session.len().max(1);
            title
                .push(&format!(" · {share}% of {} searched", counted(scene.session.len(), "item")), scene[Role::Muted]);
        }
        title
    }

    pub fn draw(&self, frame: &mut Buffer, area: Rect, theme: &Theme) {
        let inner = inside(area);
        let first = self.first_line(area);
        let from = |y: u16| Rect { y, height: inner.bottom().saturating_sub(y), ..inner };
        let preview = self.preview.lines.iter().map(|(line, _)| line);
        caption(frame, Rect::new(area.x + 1, area.y, area.width - 2, 1), &self.title, theme);
        if self.lines.is_empty() {
            return paint(frame, inner, preview);
        }
        let cursor = first + (self.cursor - self.top) as u16;
        let rule = first + self.lines.len() as u16;
        paint_cursor(frame, area, cursor, theme);
        paint(frame, inner, self.heading.iter().chain(&self.lines));
        let listed = Rect { y: first - 1, height: (rule + 1).min(area.bottom()) + 1 - first, ..area };
        paint_thumb(frame, listed, self.top..self.top + self.lines.len(), self.entries.len(), theme);
        if !self.preview.lines.is_empty() && rule < inner.bottom() {
            let line = Line::styled(format!("├{}┤", "─".repeat(usize::from(area.width) - 2)), theme[Role::Border]);
            paint(frame, Rect::new(area.x, rule, area.width, 1), [&line]);
            paint(frame, from(rule + 1), preview);
        }
    }
}
