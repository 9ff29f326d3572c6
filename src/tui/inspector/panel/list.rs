//! A list to choose from, above a preview of the choice. Only the entries in view are put into words.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

use super::branches::{self, Branch};
use super::{Target, distance, finding, tools};
use crate::rules::Finding;
use crate::session::{ItemId, ThreadId};
use crate::text::brief::counted;
use crate::tui::fuzzy::Fuzzy;
use crate::tui::inspector::agents;
use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::search::{Hit, MAX_HITS, Scope};
use crate::tui::keys::Action;
use crate::tui::lines::{caption, inside, paint, paint_thumb, put};
use crate::tui::page::{Content, Page};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, Theme};
use crate::view::findings::Occurrence;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Findings,
    /// The occurrences of the cause that was chosen among the findings.
    Repeats,
    Branches,
    Tools,
    Agents,
    Matches(Scope),
}

enum ListRow {
    Cause(Occurrence),
    Repeat(Occurrence),
    Branch(Branch),
    Tool(tools::ToolRow),
    Agent(ThreadId),
    Match(Hit),
}

pub struct List {
    pub listing: Listing,
    pub(super) preview: Content,
    entries: Vec<ListRow>,
    is_stale: bool,
    /// Whether the chosen entry is a cause with more than one known occurrence.
    has_repeats: bool,
    /// The item whose entry the cursor starts on, if it has one.
    near: Option<ItemId>,
    cursor: usize,
    top: usize,
    title: Line<'static>,
    heading: Option<Line<'static>>,
    lines: Vec<Line<'static>>,
}

impl List {
    pub fn new(listing: Listing, near: Option<ItemId>) -> Self {
        let (preview, entries, title, heading, lines) = Default::default();
        Self {
            listing,
            preview,
            entries,
            is_stale: true,
            has_repeats: false,
            near,
            cursor: 0,
            top: 0,
            title,
            heading,
            lines,
        }
    }

    pub fn invalidate(&mut self) {
        self.is_stale = true;
    }

    pub fn target(&self) -> Option<Target> {
        self.entries.get(self.cursor)?.target()
    }

    /// The key that goes between a cause and its repeats, if the chosen entry has any.
    pub(super) fn repeats_hint(&self) -> Option<(&'static [Action], &'static str)> {
        match self.entries.get(self.cursor)? {
            ListRow::Cause(_) if self.has_repeats => Some((&[Action::Right], "repeats")),
            ListRow::Repeat(_) => Some((&[Action::Left], "findings")),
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
        area.y + 1 + u16::from(self.heading.is_some())
    }

    pub fn prepare(&mut self, scene: &Scene, area: Rect) {
        if std::mem::take(&mut self.is_stale) {
            self.fill(scene);
        }
        let width = usize::from(inside(area).width);
        let height = usize::from(inside(area).height);
        let has_heading = self.listing == Listing::Tools && !self.entries.is_empty();
        self.heading = has_heading.then(|| tools::heading(scene, width).line(width));
        let room = match self.listing {
            Listing::Matches(_) => height,
            Listing::Findings | Listing::Repeats | Listing::Agents => height.div_ceil(3),
            Listing::Branches | Listing::Tools => (height * 3).div_ceil(5),
        };
        self.top = self.top.clamp((self.cursor + 1).saturating_sub(room.max(1)), self.cursor);
        let shown = self.entries.iter().skip(self.top).take(room);
        self.lines = shown.map(|entry| entry.line(scene, width).line(width)).collect();
        self.title = self.title(scene).line(width);
        let mut page = Page::new(scene.theme, width);
        match self.entries.get(self.cursor) {
            Some(entry) => entry.describe(&mut page, scene),
            None => page.note(self.absence(scene)),
        }
        self.preview = page.content;
        self.has_repeats = self.finding().is_some_and(|found| scene.count(&found.group) > 1);
    }

    fn finding(&self) -> Option<&Occurrence> {
        match self.entries.get(self.cursor)? {
            ListRow::Cause(found) | ListRow::Repeat(found) => Some(found),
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
        self.entries = match self.listing {
            Listing::Findings => finding::listed(scene).into_iter().map(ListRow::Cause).collect(),
            Listing::Repeats => {
                cause.into_iter().flat_map(|cause| scene.occurrences(cause)).map(ListRow::Repeat).collect()
            }
            Listing::Branches => branches::of(scene.thread()).into_iter().map(ListRow::Branch).collect(),
            Listing::Tools => tools::entries(scene).into_iter().map(ListRow::Tool).collect(),
            Listing::Agents => scene.session.threads().skip(1).map(|(thread, _)| ListRow::Agent(thread)).collect(),
            Listing::Matches(_) => {
                scene.search.iter().flat_map(|search| search.hits().clone()).map(ListRow::Match).collect()
            }
        };
        let is_cause = |entry: &ListRow| matches!((entry, cause), (ListRow::Cause(first), Some(cause)) if Arc::ptr_eq(&first.group, cause));
        if let Some(at) = self.entries.iter().position(is_cause) {
            self.cursor = at;
        } else if chosen.is_some() && self.target() != chosen {
            self.cursor = self.entries.iter().position(|entry| entry.target() == chosen).unwrap_or(self.cursor);
        }
        self.step(0);
    }

    fn title(&self, scene: &Scene) -> Rich {
        let name = match self.listing {
            Listing::Findings => "Findings",
            Listing::Repeats => "Repeats",
            Listing::Branches => "Branches",
            Listing::Tools => "Tools",
            Listing::Agents => "Sub-agents",
            Listing::Matches(_) => "Matches",
        };
        let mut title = scene.styled(name, Role::Title);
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

    fn absence(&self, scene: &Scene) -> &'static str {
        match (self.listing, scene.search) {
            (Listing::Findings | Listing::Repeats, _) => "No findings.",
            (Listing::Branches, _) => "No request has been made yet.",
            (Listing::Tools, _) => "The log shows no tool being offered or called.",
            (Listing::Agents, _) if agents::were_called(scene.session) => {
                "It called on sub-agents, but their logs were not found beside this one."
            }
            (Listing::Agents, _) => "This session has no sub-agents.",
            (Listing::Matches(Scope::Text), None) => {
                "Finds exact text: shown, sent or only stored. A capital makes case matter."
            }
            (Listing::Matches(Scope::Titles), None) => "Finds rows by a few letters of their first line.",
            (Listing::Matches(_), Some(search)) if search.is_over() => "No match.",
            (Listing::Matches(_), Some(_)) => "Searching…",
        }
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
        frame.set_style(Rect::new(area.x + 1, cursor, area.width - 2, 1), theme[Role::Selection]);
        put(frame, area.x, cursor, "▌", theme[Role::Accent]);
        paint(frame, inner, self.heading.iter().chain(&self.lines));
        let listed = Rect { height: (rule + 1).min(area.bottom()) - area.y, ..area };
        paint_thumb(frame, listed, self.top..self.top + self.lines.len(), self.entries.len(), theme);
        if !self.preview.lines.is_empty() && rule < inner.bottom() {
            let line = Line::styled(format!("├{}┤", "─".repeat(usize::from(area.width) - 2)), theme[Role::Border]);
            paint(frame, Rect::new(area.x, rule, area.width, 1), [&line]);
            paint(frame, from(rule + 1), preview);
        }
    }
}

impl ListRow {
    fn target(&self) -> Option<Target> {
        Some(match self {
            Self::Cause(found) | Self::Repeat(found) => Target::Item(found.subject()),
            Self::Branch(branch) => Target::Request(branch.last),
            Self::Tool(tool) => Target::Item(tool.item()?),
            Self::Agent(thread) => Target::Thread(*thread),
            Self::Match(hit) => Target::Item(hit.item),
        })
    }

    fn line(&self, scene: &Scene, width: usize) -> Rich {
        match self {
            Self::Cause(found) => finding::line(scene, found, scene.count(&found.group)),
            Self::Repeat(found) => finding::line(scene, found, 1),
            Self::Branch(branch) => branch.line(scene),
            Self::Tool(tool) => tool.line(scene, width),
            Self::Agent(thread) => {
                let mut line = Rich::new(&agents::title(scene.session, *thread), Style::new());
                line.append_apart(&agents::tally(scene, *thread));
                line
            }
            Self::Match(hit) => match_line(scene, hit),
        }
    }

    fn describe(&self, page: &mut Page, scene: &Scene) {
        match self {
            Self::Cause(found) | Self::Repeat(found) => finding::explain(page, scene, found),
            Self::Branch(branch) => branch.describe(page, scene),
            Self::Tool(tool) => tool.describe(page, scene),
            Self::Agent(thread) => agents::describe(page, scene, *thread),
            Self::Match(_) => {}
        }
    }
}

fn match_line(scene: &Scene, hit: &Hit) -> Rich {
    let mut text = Rich::new(&hit.snippet, Style::new());
    scene.highlight(&mut text);
    if let Some(search) = scene.search.filter(|search| search.pattern().is_none()) {
        text.overlay(&Fuzzy::new(&search.query).ranges(text.text()), scene[Role::Match]);
    }
    let kind = scene.session[hit.item].kind.short();
    let mut line = scene.styled(&format!("{:11} {kind:9} ", scene.place(hit.item)), Role::Muted);
    line.append(&text);
    line
}
