//! Lays out one row as lines: its two sides, the mark between them, and what hangs below.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cell::{self, Cell, LABEL_WIDTH, MARK_WIDTH, Passage, Room};
use super::rows::{Row, Rows, Run};
use super::scene::{Scene, look_of};
use super::sides::{Sides, is_routine};
use super::{agents, wording};
use crate::session::{Axis, Exit, Fate, ItemId, Kind, Marks, Part, Presence, Screen, Why};
use crate::text::brief;
use crate::tui::keys::Action;
use crate::tui::lines::{banner, fit, join};
use crate::tui::rich::{Rich, diff};
use crate::tui::theme::Role;

/// Below this width of the frame, the sides stack.
const LEAST_SPLIT: u16 = 80;
/// How much of a text is read for a folded row and for an unfolded one. The details page through the rest.
const FOLDED_BYTES: usize = 4 << 10;
const UNFOLDED_BYTES: usize = 48 << 10;
/// How far into two texts their first difference is looked for.
const COMPARED_BYTES: usize = 1 << 20;
const GUTTER: usize = 7;

/// The widths inside the frame and its padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    pub whole: usize,
    /// Of the two sides, unless they are stacked.
    pub split: Option<(usize, usize)>,
}

impl Columns {
    pub fn within(frame_width: u16) -> Self {
        let whole = usize::from(frame_width.saturating_sub(4));
        // Equal room for text, after the labels, makes equal texts wrap alike.
        let left = whole.saturating_sub(GUTTER + LABEL_WIDTH - MARK_WIDTH) / 2;
        Self { whole, split: (frame_width >= LEAST_SPLIT).then(|| (left, left + LABEL_WIDTH - MARK_WIDTH)) }
    }
}

pub struct Block {
    pub lines: Vec<Line<'static>>,
    /// How many of the lines only set the row apart from the one above.
    pub lead: usize,
}

enum Side {
    Text(Box<Cell>),
    /// Hatching, with a caption.
    Gap(Rich),
    /// Not part of the chosen request, since it came after it.
    Later,
    Covered,
}

struct Layout<'a> {
    scene: &'a Scene<'a>,
    rows: &'a Rows,
    row: Row,
    id: ItemId,
    sides: Sides,
    /// Whether the row calls for attention, and so gets colour and more lines.
    is_loud: bool,
    room: Room,
    columns: Columns,
}

pub fn lay_out(scene: &Scene, rows: &Rows, index: usize, unfolded: bool, columns: Columns) -> Block {
    let row = rows.all()[index];
    let (id, session) = (row.first, scene.session);
    let sides = Sides::on_reading(session, id);
    // That the model is not sent its own words back, after a rewind or an abort, hides nothing from it.
    let is_own = sides == Sides::ScreenOnly && session[id].request().is_some();
    let is_news = sides.differ() && sides != Sides::Unknown && !is_own && !is_routine(session, id);
    let is_loud = !scene.view.masked && (is_news || scene.alarms(id).next().is_some());
    let room = match session[id].kind {
        _ if unfolded => Room::Unfolded,
        Kind::Prompt | Kind::Reply => Room::Folded(6),
        Kind::Unknown => Room::Folded(1),
        _ if is_loud || scene.view.masked => Room::Folded(4),
        Kind::ToolResult | Kind::Summary => Room::Folded(2),
        _ => Room::Folded(1),
    };
    let layout = Layout { scene, rows, row, id, sides, is_loud, room, columns };
    let mut lines = layout.lead(index.checked_sub(1).map(|above| rows.all()[above].first));
    let lead = lines.len();
    let is_wide = !scene.view.masked && (sides == Sides::Neither || session[id].kind == Kind::Unknown);
    lines.extend(if is_wide { layout.entry() } else { layout.pair() });
    lines.extend(layout.details());
    lines.extend(layout.agents());
    Block { lines, lead }
}

impl Layout<'_> {
    /// The line where the chosen request was sent, or the space that opens a turn.
    fn lead(&self, above: Option<ItemId>) -> Vec<Line<'static>> {
        let scene = self.scene;
        let chosen = scene.view.request.and_then(|number| Some((number, scene.thread().request(number)?.position)));
        let is_after = |id: ItemId, position: u32| id.index() >= position as usize;
        match chosen {
            Some((number, at)) if is_after(self.id, at) && !above.is_some_and(|above| is_after(above, at)) => {
                let caption = Span::styled(format!("↑ request {number} is sent here"), scene[Role::Accent]);
                vec![banner(caption.into(), "─", scene[Role::Accent].not_bold(), self.columns.whole)]
            }
            _ if above.is_some() && scene.session[self.id].kind == Kind::Prompt => match self.columns.split {
                Some(widths) => vec![self.across(Line::default(), " ".into(), Line::default(), widths)],
                None => vec![Line::default()],
            },
            _ => Vec::new(),
        }
    }

    fn is_hit(&self) -> bool {
        self.scene.search.is_some_and(|search| search.has_hit(self.id))
    }

    fn budget(&self) -> usize {
        if self.room == Room::Unfolded { UNFOLDED_BYTES } else { FOLDED_BYTES }
    }

    /// The start of a text, unless the search found something further in.
    fn passage(&self, part: Part) -> Passage {
        let session = self.scene.session;
        if let Some(pattern) = self.scene.pattern().filter(|_| self.is_hit()) {
            let whole = session.read(self.id, part);
            let is_in_view = |at: usize| at < if self.room == Room::Unfolded { UNFOLDED_BYTES / 2 } else { 20 };
            if let Some(found) = pattern.find(&whole).filter(|found| !is_in_view(found.start())) {
                return Passage::around(&whole, found.start(), self.budget());
            }
        }
        Passage::start(session, self.id, part, self.budget())
    }

    /// Texts that differ open where they part, or a folded row could show two equal beginnings.
    fn passages(&self) -> [Passage; 2] {
        let parts = [Part::Screen, Part::Model];

        if self.sides != Sides::Changed || self.scene.view.masked || self.is_hit() {
            return parts.map(|part| self.passage(part));
        }
        let texts = parts.map(|part| self.scene.session.read_start(self.id, part, COMPARED_BYTES));
        let parting = diff::first_difference(&texts[0], &texts[1]);
        let is_in_view = parting < if self.room == Room::Unfolded { UNFOLDED_BYTES / 2 } else { 60 };
        if is_in_view || texts[0] == texts[1] {
            return parts.map(|part| self.passage(part));
        }
        let unread = parts.map(|part| self.scene.session.text(self.id, part).len().saturating_sub(COMPARED_BYTES));
        [0, 1].map(|side| Passage::around(&texts[side], parting, self.budget()).and_unread(unread[side]))
    }

    fn pair(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let [shown, sent] = self.passages();
        let is_call = scene.session[self.id].kind == Kind::ToolCall;
        let is_compared = !scene.view.masked
            && (self.sides == Sides::Changed
                || (self.sides == Sides::Rendered && self.room == Room::Unfolded && !is_call));
        let (mut left, mut right) = (self.screen_side(shown, is_compared), self.model_side(sent));
        if let (true, Side::Text(left), Side::Text(right)) = (is_compared, &mut left, &mut right) {
            Cell::compare(scene, left, right);
        }
        let (badges, is_stacked) = (self.badges(), self.columns.split.is_none());
        let is_one =
            is_stacked && !scene.view.masked && matches!(self.sides, Sides::Same | Sides::Rendered) && !is_compared;
        match (&mut left, &mut right) {
            (Side::Text(left), Side::Text(right)) if is_one => {
                left.tags.append_apart(&right.tags);
                left.tags.append_apart(&badges);
            }
            (_, Side::Text(cell)) | (Side::Text(cell), _) => cell.tags.append_apart(&badges),
            (_, Side::Gap(caption)) => caption.append_apart(&badges),
            _ => {}
        }
        match self.columns.split {
            Some(widths) => self.side_by_side(left, right, widths),
            None if is_one && matches!(right, Side::Text(_)) => self.stacked([left]),
            None => self.stacked([left, right]),
        }
    }

    fn screen_side(&self, passage: Passage, literal: bool) -> Side {
        let scene = self.scene;
        match scene.session[self.id].screen {
            Screen::Hidden => Side::Gap(scene.styled("not shown", self.tone())),
            Screen::Unknown => Side::Gap(scene.styled("not known if shown", Role::Muted)),
            _ => {
                let mut cell = Cell::screen(scene, self.id, passage, self.room, literal);
                if self.sides == Sides::ScreenOnly && self.is_loud {
                    cell.body.underlay(scene[Role::ScreenOnly]);
                }
                Side::Text(Box::new(cell))
            }
        }
    }

    fn model_side(&self, passage: Passage) -> Side {
        let (scene, id) = (self.scene, self.id);
        let (request, is_chosen) = (scene.request(), scene.view.request.is_some());
        let tag = match (scene.fate(id), scene.session.presence(id, request)) {
            _ if scene.view.masked => return Side::Covered,
            (Fate::Never, _) => return Side::Gap(scene.styled("never sent", self.tone())),
            (Fate::Unknown, _) => return Side::Gap(scene.styled("not known if sent", Role::Muted)),
            (_, Presence::In) => None,
            (_, Presence::Left(exit)) if is_chosen => {
                return Side::Gap(scene.styled(wording::why(exit.why), Role::Changed));
            }
            // Whole turns leave the context together, and once a turn is often enough to say so.
            (_, Presence::Left(Exit { why: Why::Compacted | Why::Branch, .. }))
                if scene.session[id].kind != Kind::Prompt =>
            {
                None
            }
            (_, Presence::Left(exit)) => Some(wording::why(exit.why)),
            _ if is_chosen && scene.session[id].request() == Some(request) => Some("answer"),
            _ if is_chosen => return Side::Later,
            // The model wrote it, so it is no news that it has yet to be sent back.
            _ if scene.session[id].request().is_some() => None,
            _ => Some("pending"),
        };
        let tag = tag.or(scene.session[id].is(Marks::CUT).then_some("cut"));
        let style = match self.sides {
            Sides::ModelOnly if self.is_loud => scene[Role::ModelOnly],
            _ if self.is_loud || self.room == Room::Unfolded => Style::new(),
            _ => scene[Role::Muted],
        };
        let mut cell = Cell::model(scene, id, passage, style);
        if self.row.count > 1 && Run::of(scene.session, id) == Run::Definitions {
            cell = Cell::new(cell.label, Rich::default(), Rich::new(&self.names(), style), Passage::none());
        } else if is_routine(scene.session, id) && !scene.session.name(id).is_empty() && cell.head.is_empty() {
            cell.head = Rich::new(&format!("{} · ", scene.session.name(id)), scene[Role::Muted]);
        }
        cell.tags = Rich::new(tag.unwrap_or_default(), scene[Role::Muted].italic());
        Side::Text(Box::new(cell))
    }

    /// The colour of the row's difference.
    fn tone(&self) -> Role {
        if self.is_loud { self.sides.role() } else { Role::Muted }
    }

    /// The names of a run's items, each once.
    fn names(&self) -> String {
        const MOST: usize = 200;
        let mut names: Vec<&str> = Vec::new();
        for name in self.rows.members(self.scene.log, self.row).take(MOST).map(|id| self.scene.session.name(id)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }

    fn badges(&self) -> Rich {
        let (scene, mut badges) = (self.scene, Rich::default());
        if self.row.count > 1 {
            badges.push(&format!("×{}", self.row.count), scene[if self.is_loud { Role::Title } else { Role::Muted }]);
        }
        if scene.session[self.id].is(Marks::ABORTED) {
            badges.append_apart(&scene.styled("aborted", Role::Muted));
        }
        let mut rules = Vec::new();
        for finding in scene.alarms(self.id) {
            if !rules.contains(&finding.rule.name) {
                rules.push(finding.rule.name);
                let words = finding.rule.name.replace('-', " ").to_uppercase();
                badges.append_apart(&Rich::new(&words, scene[look_of(finding.level).1].bold()));
            }
        }
        badges
    }

    fn mark(&self) -> Span<'static> {
        let scene = self.scene;
        match scene.alarms(self.id).next().map(|finding| look_of(finding.level)) {
            _ if scene.view.masked => Span::styled("?", scene[Role::Muted]),
            Some((_, role)) if self.sides.differ() => Span::styled(self.sides.mark(), scene[role].bold()),
            Some((mark, role)) => Span::styled(mark, scene[role].bold()),
            None if scene.view.request.is_some()
                && !self.sides.differ()
                && scene.session.presence(self.id, scene.request()) != Presence::In =>
            {
                " ".into()
            }
            None => Span::styled(self.sides.mark(), scene[self.tone()]),
        }
    }

    fn side_lines(&self, side: Side, width: usize, room: Room) -> (Vec<Line<'static>>, Line<'static>) {
        let filled = |caption: Line<'static>, glyph| banner(caption, glyph, self.scene[Role::Gap], width);
        match side {
            Side::Text(cell) => (cell.lines(self.scene, width, room), Line::default()),
            Side::Gap(caption) => (vec![filled(caption.line(width), "╱")], filled(Line::default(), "╱")),
            Side::Later => (vec![fit(self.scene.styled("later", Role::Muted).line(width), width)], Line::default()),
            Side::Covered => (vec![filled(Line::default(), "░")], filled(Line::default(), "░")),
        }
    }

    fn side_by_side(&self, left: Side, right: Side, widths: (usize, usize)) -> Vec<Line<'static>> {
        let (left, left_fill) = self.side_lines(left, widths.0, self.room);
        let is_echo =
            !self.is_loud && self.room != Room::Unfolded && matches!(self.sides, Sides::Same | Sides::Rendered);
        let (right, right_fill) =
            self.side_lines(right, widths.1, if is_echo { Room::Echo(left.len()) } else { self.room });
        let pairs = match self.room == Room::Unfolded && matches!(self.sides, Sides::Changed | Sides::Rendered) {
            true => diff::align(&texts(&left, MARK_WIDTH), &texts(&right, LABEL_WIDTH)),
            false => (0..left.len().max(right.len())).map(|at| [Some(at); 2]).collect(),
        };
        let mut mark = Some(self.mark());
        let line = |[at_left, at_right]: [Option<usize>; 2]| {
            let left = at_left.and_then(|at| left.get(at)).unwrap_or(&left_fill).clone();
            let right = at_right.and_then(|at| right.get(at)).unwrap_or(&right_fill).clone();
            self.across(left, mark.take().unwrap_or(" ".into()), right, widths)
        };
        pairs.into_iter().map(line).collect()
    }

    fn across(
        &self,
        left: Line<'static>,
        mark: Span<'static>,
        right: Line<'static>,
        widths: (usize, usize),
    ) -> Line<'static> {
        let has_left = matches!(self.scene.session.presence(self.id, self.scene.request()), Presence::Left(_));
        let rule =
            Span::styled(if has_left && !self.scene.view.masked { " ┆ " } else { " │ " }, self.scene[Role::Border]);
        join([fit(left, widths.0), Line::from(vec![rule.clone(), mark, rule]), right])
    }

    fn stacked<const N: usize>(&self, sides: [Side; N]) -> Vec<Line<'static>> {
        let mut mark = Some(self.mark());
        let mut lines = Vec::new();
        for (side, name) in sides.into_iter().zip(if N == 1 { ["both", ""] } else { ["you", "model"] }) {
            let mut name = Some(name);
            for line in self.side_lines(side, self.columns.whole.saturating_sub(LABEL_WIDTH + 2), self.room).0 {
                let name =
                    Span::styled(format!(" {:LABEL_WIDTH$}", name.take().unwrap_or_default()), self.scene[Role::Muted]);
                lines.push(join([
                    fit(Line::from(vec![mark.take().unwrap_or(" ".into()), name]), LABEL_WIDTH + 2),
                    line,
                ]));
            }
        }
        lines
    }

    /// What neither side has, or nobody can place, takes the whole width.
    fn entry(&self) -> Vec<Line<'static>> {
        let (scene, item) = (self.scene, &self.scene.session[self.id]);
        let what = match item.kind {
            Kind::Unknown if item.is(Marks::DAMAGED) => "? damaged line".to_owned(),
            Kind::Unknown => "? unknown record".to_owned(),
            _ => format!("· {}, seen by neither", item.axis.word()),
        };
        let label =
            scene.styled(&format!("{what}: "), if item.kind == Kind::Unknown { Role::Changed } else { Role::Muted });
        let style = if self.is_loud || self.room == Room::Unfolded { Style::new() } else { scene[Role::Muted] };
        let mut cell =
            if self.room == Room::Folded(1) && Run::of(scene.session, self.id) == Run::Bookkeeping && !self.is_hit() {
                Cell::new(label, Rich::default(), Rich::new(&self.names(), style), Passage::none())
            } else {
                let name = scene.session.name(self.id);
                let is_named = !name.is_empty() && !item.is(Marks::DAMAGED);
                let mut head = if is_named { Rich::new(&format!("{name}  "), style) } else { Rich::default() };
                head.append(&cell::status(scene, item.status));
                let passage = self.passage(Part::Content);
                Cell::new(label, head, Rich::new(passage.text.trim_end(), style), passage)
            };
        cell.tags = self.badges();
        cell.lines(scene, self.columns.whole, self.room)
    }

    /// What is stored beside the content, where that matters or is asked for.
    fn details(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let is_flagged = scene.alarms(self.id).next().is_some() && scene.session[self.id].kind == Kind::ToolResult;
        let is_asked = self.room == Room::Unfolded || self.rows.filter().axis == Some(Axis::Entry) || self.is_hit();
        if scene.view.masked || !(is_flagged || is_asked) || !scene.session.has(self.id, Part::Details) {
            return Vec::new();
        }
        let passage = self.passage(Part::Details);
        let body = Rich::new(&passage.text, if is_flagged { Style::new() } else { scene[Role::Muted] });
        let room = if self.room == Room::Unfolded { self.room } else { Room::Folded(2) };
        let label = scene.styled("  ╰ entry, stored only: ", if is_flagged { Role::Changed } else { Role::Muted });
        Cell::new(label, Rich::default(), body, passage).lines(scene, self.columns.whole, room)
    }

    fn agents(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let line = |thread| {
            let mut text = scene.styled("  ╰ sub-agent ", Role::Tool);
            text.push(&brief::excerpt(&agents::title(scene.session, thread), 40), Style::new());
            text.append_apart(&agents::tally(scene, thread));
            text.append_apart(&scene.styled(&scene.keymap.label(Action::Right), Role::Accent));
            text.with(" opens it", scene[Role::Muted]).line(self.columns.whole)
        };
        agents::children(scene.session, self.id).map(line).collect()
    }
}

/// The text of each line, without the label before it.
fn texts(lines: &[Line], label: usize) -> Vec<String> {
    lines.iter().map(|line| line.to_string().trim_end().chars().skip(label).collect()).collect()
}
