//! Decides what stands on each side of a row: text, or a gap and the reason for it.

use ratatui::style::Style;
use ratatui::text::Line;

use super::Layout;
use super::cell::{Cell, Room};
use super::columns::Side;
use super::passage::Passage;
use crate::session::{Fate, Kind, Presence, Screen};
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::item::{leaves_with_turn, model_gap};
use crate::view::{Run, Sides, is_routine};

impl Layout<'_> {
    pub(super) fn pair(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let [shown, sent] = self.passages();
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
        let is_stacked = self.columns.split.is_none();
        let is_one = is_stacked && !scene.view.masked && !self.is_loud && !self.sides.differ() && !is_compared;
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
            screen @ Screen::Hidden => Side::Gap(scene.styled(screen.phrase(), self.tone())),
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
        let fate = scene.fate(id);
        let presence = scene.session.presence(id, request);
        if let Some(caption) = model_gap(fate, presence) {
            return Side::Gap(scene.styled(&caption, if fate == Fate::Unknown { Role::Muted } else { self.tone() }));
        }
        let tag = match presence {
            Presence::In => None,
            Presence::Left(exit) if is_chosen => return Side::Gap(scene.styled(exit.why.word(), Role::Changed)),
            Presence::Left(exit) if leaves_with_turn(&scene.session[id], exit) => None,
            Presence::Left(exit) => Some(exit.why.word()),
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
        // A wrapper's first lines say little, so in the little room of a quiet row the text runs on.
        if !self.is_loud && self.room != Room::Unfolded && self.sides != Sides::Same {
            passage.text = passage.text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        let mut cell = Cell::model(scene, id, passage, style);
        if self.row.count > 1 && Run::of(scene.session, id) == Run::Setup {
            cell = Cell::new(cell.label, Rich::default(), Rich::new(&self.names(), style), Passage::none());
        } else if is_routine(scene.session, id) && !scene.session.name(id).is_empty() && cell.head.is_empty() {
            cell.head = Rich::new(&format!("{} · ", scene.session.name(id)), scene[Role::Muted]);
        }
        cell.tags = Rich::new(tag.unwrap_or_default(), scene[Role::Muted].italic());
        Side::Text(Box::new(cell))
    }
}
