//! One side of a row: what the screen drew of an item, or what the model got.

use ratatui::style::Style;
use ratatui::text::Line;

use super::passage::{Passage, Room};
use crate::session::{ItemId, Kind, Marks, Part, Screen, Status};
use crate::text::json::Document;
use crate::text::{brief, diff};
use crate::tui::inspector::scene::Scene;
use crate::tui::lines::{fit, join, spread};
use crate::tui::rich::{Rich, ansi, markdown};
use crate::tui::theme::{Role, look_of};
use crate::view::item as words;

/// What stands before the text: a mark on the screen's side, a role on the model's.
pub const MARK_WIDTH: usize = 2;
pub const LABEL_WIDTH: usize = 7;

pub struct Cell {
    /// Stands before the first line; the others are indented by as much.
    pub label: Rich,
    /// What leads the text without being part of it: a tool's name, a status.
    pub head: Rich,
    pub body: Rich,
    pub tags: Rich,
    passage: Passage,
}

impl Cell {
    pub fn new(label: Rich, head: Rich, body: Rich, passage: Passage) -> Self {
        Self { label, head, body, tags: Rich::default(), passage }
    }

    /// As the harness drew it. `literal` turns Markdown and colours off, so that the text can be compared.
    pub fn screen(scene: &Scene, id: ItemId, passage: Passage, room: Room, literal: bool) -> Self {
        let item = &scene.session[id];
        let text = passage.text.trim_end();
        let style = match item.kind {
            Kind::Prompt => scene[Role::Prompt],
            Kind::Thinking => scene[Role::Thinking],
            _ if room == Room::Unfolded || literal || scene.alarms(id).next().is_some() => Style::new(),
            Kind::ToolResult => scene[Role::Muted],
            _ if item.screen == Screen::Collapsed || item.is(Marks::ROUTINE) => scene[Role::Muted],
            _ => Style::new(),
        };
        let body = match item.kind {
            _ if literal => Rich::new(text, style),
            Kind::Reply | Kind::Thinking | Kind::Summary if passage.is_start => {
                markdown::render(text, style, scene.theme)
            }
            Kind::ToolCall if passage.is_start && !scene.session.has(id, Part::Screen) => {
                arguments(scene, id, text, room)
            }
            Kind::Prompt => Rich::new(text, style),
            _ => ansi::render(text, style),
        };
        let label = match item.kind {
            Kind::Prompt => scene.styled("❯ ", Role::Accent),
            Kind::ToolCall => scene.styled("● ", Role::Tool),
            _ if item.screen == Screen::Collapsed => scene.styled("▸ ", Role::Muted),
            Kind::ToolResult => scene.styled("↳ ", Role::Muted),
            _ => Rich::new("  ", Style::new()),
        };
        Self::new(label, screen_head(scene, id), body, passage)
    }

    /// As the model got it: no rendering.
    pub fn model(scene: &Scene, id: ItemId, passage: Passage, style: Style) -> Self {
        let item = &scene.session[id];
        let head = match words::error_flag(scene.session, id) {
            _ if item.kind == Kind::ToolCall => Rich::new(&format!("{} ", scene.session.name(id)), style),
            Some((is_carried, flag)) => {
                scene.styled(&format!("{}  ", scene.term(flag)), if is_carried { Role::Error } else { Role::Changed })
            }
            None => Rich::default(),
        };
        let label = scene.styled(&format!("{:LABEL_WIDTH$}", words::model_label(item)), Role::Muted);
        Self::new(label, head, Rich::new(passage.text.trim_end(), style), passage)
    }

    /// Marks the words that only one of the two sides has.
    pub fn compare(scene: &Scene, screen: &mut Self, model: &mut Self) {
        let changes = diff::words(screen.body.text(), model.body.text());
        let other_goes_on = [model.passage.bytes_after > 0, screen.passage.bytes_after > 0];
        let sides = [(screen, Role::DiffScreen), (model, Role::DiffModel)];
        for (((cell, role), mut changed), other_goes_on) in sides.into_iter().zip(changes).zip(other_goes_on) {
            // What ends one passage may stand in the unread part of the other.
            if other_goes_on {
                changed.pop_if(|last| last.start > 0 && last.end == cell.body.text().len());
            }
            cell.body.overlay(&changed, scene[role].not_dim());
        }
    }

    /// Lines of exactly `width` cells.
    pub fn lines(mut self, scene: &Scene, width: usize, room: Room) -> Vec<Line<'static>> {
        let indent = self.label.width().min(width / 2);
        let inner = width - indent;
        scene.highlight(&mut self.body);
        let text = self.text(scene);
        let (mut lines, rest) = match room {
            Room::Folded(most) | Room::Echo(most) => text.fold(inner, most),
            Room::Unfolded => (text.wrap(inner).collect(), ""),
        };
        let more = match (self.passage.bytes_after, rest.lines().count()) {
            _ if matches!(room, Room::Echo(_)) => String::new(),
            (0, 0) => String::new(),
            (0, lines) => format!("+{}", brief::counted(lines, "line")),
            (bytes, _) => format!("+{}", brief::bytes((bytes + rest.len()) as u64)),
        };
        let may_cut = !more.is_empty() || matches!(room, Room::Echo(_) | Room::Folded(1));
        let mut tags = scene.styled(&more, Role::Muted);
        tags.append_apart(&self.tags);
        add_tags(&mut lines, &tags, inner, may_cut);
        let mut label = Some(self.label.line(indent));
        lines.into_iter().map(|line| join([fit(label.take().unwrap_or_default(), indent), fit(line, inner)])).collect()
    }

    fn text(&self, scene: &Scene) -> Rich {
        let mut text = self.head.clone();
        match self.passage.lines_before {
            _ if self.passage.is_start => {}
            0 => text.push("… ", scene[Role::Muted]),
            lines => text.push(&format!("{} … ", brief::counted(lines, "line")), scene[Role::Muted]),
        }
        text.append(&self.body);
        if self.body.is_empty() && self.head.is_empty() {
            text.push("(no text)", scene[Role::Muted]);
        }
        text
    }
}

/// Puts tags at the end of the last line. They take a line of their own rather than cut a text that is whole.
fn add_tags(lines: &mut Vec<Line<'static>>, tags: &Rich, width: usize, may_cut: bool) {
    let needed = tags.width();
    let has_room = |line: &mut Line| line.width() + 2 + needed <= width || (may_cut && needed * 2 <= width);
    match lines.pop_if(|last| needed == 0 || has_room(last)) {
        Some(last) => lines.push(spread(last, tags.line(width), width)),
        None => lines.extend(tags.wrap(width).map(|tags| spread(Line::default(), tags, width))),
    }
}

fn screen_head(scene: &Scene, id: ItemId) -> Rich {
    let item = &scene.session[id];
    let name = scene.session.name(id);
    let mut head = match item.kind {
        Kind::ToolCall => return scene.styled(&format!("{name} "), Role::Tool),
        Kind::Prompt | Kind::Reply | Kind::Thinking | Kind::ToolResult => Rich::default(),
        Kind::Summary => scene.styled("summary  ", Role::Muted),
        _ if name.is_empty() => scene.styled(&format!("{}  ", scene.term(item.axis.into_str())), Role::Muted),
        _ => scene.styled(&format!("{} · {name}  ", scene.term(item.axis.into_str())), Role::Muted),
    };
    head.append(&status(scene, item.status));
    head
}

/// A status that is worth saying, with the space after it.
pub fn status(scene: &Scene, status: Status) -> Rich {
    let Some((level, text)) = words::status(status) else { return Rich::default() };
    scene.styled(&format!("{}  ", scene.term(&text)), look_of(level).1)
}

/// A call's arguments as a harness draws them: its subject alone while folded, else each by name.
fn arguments(scene: &Scene, id: ItemId, text: &str, room: Room) -> Rich {
    if let Some(subject) = words::subject(scene.session, id).filter(|_| room != Room::Unfolded) {
        return Rich::new(&brief::excerpt(&subject, 512), Style::new());
    }
    let Some(document) = Document::parse(text).filter(|document| document.root().is_object()) else {
        return Rich::new(text, Style::new());
    };
    let mut out = Rich::default();
    for (name, value) in document.root().members() {
        let value = if value.is_string() { value.text().into_owned() } else { value.compact() };
        let label = if room == Room::Unfolded { format!("\n{name}: ") } else { format!("{name}=") };
        out.push(&label, scene[Role::Muted]);
        out.push(&value, Style::new());
        out.push(" ", Style::new());
    }
    out
}
