//! Decides what stands on each side of a row: text, or a gap and the reason for it.

use ratatui::style::Style;
use ratatui::text::Line;

use super::Layout;
use super::cell::{Cell, LABEL_WIDTH, status};
use super::columns::Side;
use super::passage::{Passage, Room};
use crate::session::{Delivery, Kind, Part, Presence, Screen};
use crate::text::preview::{after_header, gist, has_words};
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::diff::part_name;
use crate::view::item::{error_flag, leaves_with_turn, model_gap, stored_label};
use crate::view::{Run, Sides, is_routine};

impl Layout<'_> {
    pub(super) fn pair(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        if self.is_covered() {
            return self.single(self.covered());
        }
        let [mut shown, sent] = self.passages();
        if self.is_preview() && shown.is_start && scene.session[self.id].kind == Kind::ToolResult {
            self.skip_wrapper(&mut shown);
        }
        let is_call = scene.session[self.id].kind == Kind::ToolCall;
        let is_compared = !scene.view.masked
            && (self.sides == Sides::Changed
                || (self.sides == Sides::Rendered && self.room == Room::Unfolded && !is_call));
        let mut left = self.screen_side(shown, is_compared);
        let mut right = self.model_side(sent);
        if let (true, Side::Text(left), Side::Text(right)) = (is_compared, &mut left, &mut right) {
            Cell::compare(scene, left, right);
        }
        let badges = self.badges();
        let is_screen_unknown = scene.session[self.id].screen == Screen::Unknown;
        let has_lost_flag = error_flag(scene.session, self.id).is_some_and(|(is_carried, _)| !is_carried);
        let has_news = self.is_loud && (self.sides.differ() || has_lost_flag);
        let is_plain = self.columns.is_single && !has_news && !is_compared;
        let mut cell = match (left, right) {
            (Side::Text(_), Side::Text(sent)) if is_plain && !scene.is_screen_known() => *sent,
            (Side::Text(mut shown), Side::Text(sent)) if is_plain => {
                shown.tags.append_apart(&sent.tags);
                *shown
            }
            (Side::Text(mut shown), right @ (Side::Gap(_) | Side::Later)) if is_plain => {
                shown.tags.append_apart(&Rich::new(right.caption(), scene[Role::Muted].italic()));
                *shown
            }
            (Side::Gap(_), Side::Text(sent)) if is_plain || is_screen_unknown => *sent,
            (left @ Side::Gap(_), right) if !matches!(right, Side::Text(_)) => self.stored([&left, &right]),
            (left, right) => return self.both_sides(left, right, &badges),
        };
        cell.tags.append_apart(&badges);
        self.single(cell)
    }

    fn both_sides(&self, mut left: Side, mut right: Side, badges: &Rich) -> Vec<Line<'static>> {
        if let (_, Side::Text(cell)) | (Side::Text(cell), _) = (&mut left, &mut right) {
            cell.tags.append_apart(badges);
        }
        match self.columns.split {
            Some(widths) => self.side_by_side(left, right, widths),
            None => self.stacked([left, right]),
        }
    }

    /// Whether a mask leaves the row with neither side: the screen has nothing of it, or is what the holder asks about.
    fn is_covered(&self) -> bool {
        let covers_screen = self.quote().is_some_and(|quote| quote.covers_screen);
        self.scene.view.masked && (covers_screen || self.scene.session[self.id].screen == Screen::Hidden)
    }

    /// The stored text, with no word on where it went.
    fn covered(&self) -> Cell {
        let scene = self.scene;
        let label = scene.styled(&format!("{}: ", scene.term("stored")), Role::Muted);
        let head = scene.styled(&format!("{}  ", part_name(scene.session, self.id)), Role::Muted);
        let passage = self.passage(Part::Content);
        Cell::new(label, head, Rich::new(passage.text.trim(), Style::new()), passage)
    }

    /// Where neither side has text, the stored text stands with the reasons for that.
    fn stored(&self, sides: [&Side; 2]) -> Cell {
        let scene = self.scene;
        let item = &scene.session[self.id];
        let label = scene.styled(&format!("{:LABEL_WIDTH$}", stored_label(item)), Role::Muted);
        let style = if self.is_loud || self.room == Room::Unfolded { Style::new() } else { scene[Role::Muted] };
        let name = Some(scene.session.name(self.id)).filter(|name| !name.is_empty() && item.kind != Kind::ToolResult);
        let mut head = name.map(|name| Rich::new(&format!("{name} "), style)).unwrap_or_default();
        head.append(&status(scene, item.status));
        let passage = self.passage(Part::Content);
        let mut cell = Cell::new(label, head, Rich::new(passage.text.trim_end(), style), passage);
        let is_worth_saying = |side: &&Side| !side.caption().is_empty() && side.caption() != Screen::Unknown.phrase();
        let captions: Vec<&str> = sides.into_iter().filter(is_worth_saying).map(Side::caption).collect();
        cell.tags = Rich::new(&captions.join(" · "), scene[self.tone()].italic());
        cell
    }

    fn screen_side(&self, passage: Passage, literal: bool) -> Side {
        let scene = self.scene;
        match scene.session[self.id].screen {
            screen @ Screen::Hidden => Side::Gap(scene.styled(scene.term(screen.phrase()), self.tone())),
            screen @ Screen::Unknown => Side::Gap(scene.styled(screen.phrase(), Role::Muted)),
            _ => {
                let mut cell = Cell::screen(scene, self.id, passage, self.room, literal);
                if self.sides == Sides::ScreenOnly && self.is_loud {
                    cell.body.underlay(scene[Role::ScreenOnly]);
                }
                Side::Text(Box::new(cell))
            }
        }
    }

    fn model_side(&self, mut passage: Passage) -> Side {
        let scene = self.scene;
        let id = self.id;
        let request = scene.request();
        let is_chosen = scene.view.request.is_some();
        if scene.view.masked {
            return Side::Covered;
        }
        let delivery = scene.delivery(id);
        let presence = scene.session.presence(id, request);
        if let Some(caption) = model_gap(delivery, presence) {
            let role = if delivery == Delivery::Unknown { Role::Muted } else { self.tone() };
            return Side::Gap(scene.styled(scene.term(&caption), role));
        }
        let tag = match presence {
            Presence::In => None,
            Presence::Left(exit) if is_chosen => {
                return Side::Gap(scene.styled(scene.term(exit.why.into_str()), Role::Changed));
            }
            Presence::Left(exit) if leaves_with_turn(&scene.session[id], exit) => None,
            Presence::Left(exit) => Some(exit.why.into_str()),
            _ if is_chosen && scene.session[id].request() == Some(request) => Some("answer"),
            _ if is_chosen => return Side::Later,
            // The model wrote it, so it is no news that it has yet to be sent back.
            _ if scene.session[id].request().is_some() => None,
            _ => Some("pending"),
        };
        let tag = tag.or(scene.session[id].is_cut().then_some("cut"));
        let style = match self.sides {
            Sides::ModelOnly if self.is_loud => scene[Role::ModelOnly],
            _ if self.is_loud || self.room == Room::Unfolded => Style::new(),
            _ => scene[Role::Muted],
        };
        if self.is_preview() && passage.is_start {
            self.skip_wrapper(&mut passage);
        }
        let mut cell = Cell::model(scene, id, passage, style);
        if self.row.count > 1 && Run::of(scene.session, id) == Run::Setup {
            cell = Cell::new(cell.label, Rich::default(), Rich::new(&self.names(), style), Passage::none());
        } else if is_routine(scene.session, id) && !scene.session.name(id).is_empty() && cell.head.is_empty() {
            let is_injection = scene.session[id].kind == Kind::Injection;
            let name = if is_injection { part_name(scene.session, id) } else { scene.session.name(id).to_owned() };
            cell.head = Rich::new(&format!("{name} · "), scene[Role::Muted]);
        }
        cell.tags = Rich::new(scene.term(tag.unwrap_or_default()), scene[Role::Muted].italic());
        Side::Text(Box::new(cell))
    }

    /// Whether the row only hints at its text, in a line or two.
    fn is_preview(&self) -> bool {
        let is_written = matches!(self.scene.session[self.id].kind, Kind::Prompt | Kind::Reply | Kind::ToolCall);
        self.room != Room::Unfolded
            && !is_written
            && self.sides != Sides::Changed
            && !self.is_hit()
            && self.scene.alarms(self.id).next().is_none()
    }

    /// A harness's header or wrapping is the same on every row, and would fill all the room that this one has.
    fn skip_wrapper(&self, passage: &mut Passage) {
        let content = self.scene.session.read_start(self.id, Part::Content, passage.text.len().min(256));
        let text = gist(after_header(&passage.text, &content).unwrap_or(&passage.text));
        passage.is_start = passage.text.trim_start().starts_with(text);
        let is_rule = |&(number, line): &(usize, &str)| number == 1 && !has_words(line);
        let lines = text.lines().filter(|line| !line.trim().is_empty()).enumerate().filter(|line| !is_rule(line));
        passage.text = lines.map(|(_, line)| line).collect::<Vec<_>>().join("\n");
    }
}
