//! Lines that take the whole width, because they belong to neither side.

use ratatui::style::Style;
use ratatui::text::Line;

use super::Layout;
use super::cell::{self, Cell};
use super::passage::{Passage, Room};
use crate::session::{Axis, Kind, Marks, Part, ThreadId};
use crate::text::brief;
use crate::tui::inspector::agents;
use crate::tui::keys::Action;
use crate::tui::lines::join;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::Run;
use crate::view::item::entry_label;

impl Layout<'_> {
    /// What neither side has, or nobody can place, takes the whole width.
    pub(super) fn entry(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let item = &self.scene.session[self.id];
        let (mark, role) = if item.kind == Kind::Unknown { ("?", Role::Changed) } else { ("·", Role::Muted) };
        let label = scene.styled(&format!("{mark} {}: ", scene.term(&entry_label(item))), role);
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
    pub(super) fn details(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let item = &scene.session[self.id];
        let is_flagged =
            scene.alarms(self.id).next().is_some() && (item.kind == Kind::ToolResult || item.is(Marks::REWRITTEN));
        let is_asked = self.room == Room::Unfolded || self.rows.filter().axis == Some(Axis::Entry) || self.is_hit();
        if scene.view.masked || !(is_flagged || is_asked) || !scene.session.has(self.id, Part::Details) {
            return Vec::new();
        }
        let passage = self.passage(Part::Details);
        let body = Rich::new(&passage.text, if is_flagged { Style::new() } else { scene[Role::Muted] });
        let room = if self.room == Room::Unfolded { self.room } else { Room::Folded(2) };
        let label = format!("  ╰ {}: ", scene.term("entry, stored only"));
        let label = scene.styled(&label, if is_flagged { Role::Changed } else { Role::Muted });
        Cell::new(label, Rich::default(), body, passage).lines(scene, self.columns.whole, room)
    }

    /// The last result of a check, on a rule that closes the turn. It wraps, since its end says what came after.
    pub(super) fn check(&self, text: &Rich) -> Vec<Line<'static>> {
        let width = self.columns.whole;
        let rule = |length: usize| self.scene.styled(&"╌".repeat(length), Role::Border).line(length);
        let ruled = |line: Line<'static>| {
            let rest = width.saturating_sub(line.width() + 4);
            join([rule(2), " ".into(), line, " ".into(), rule(rest)])
        };
        text.wrap(width.saturating_sub(4)).map(ruled).collect()
    }

    pub(super) fn agents(&self) -> Vec<Line<'static>> {
        let scene = self.scene;
        let line = |thread| {
            let mut text = scene.styled("  ╰ sub-agent ", Role::Tool);
            text.push(&brief::excerpt(&agents::title(scene.session, thread), 40), Style::new());
            text.append_apart(&agents::tally(scene, thread));
            text.append_apart(&scene.styled(&scene.keymap.label(Action::Right), Role::Accent));
            text.with(" opens it", scene[Role::Muted]).line(self.columns.whole)
        };
        // A report that is simply the call's result stands right below it, and needs no second line.
        let is_due = |&thread: &ThreadId| {
            scene.session[thread].call.is_none_or(|call| scene.session.result_of(call) != Some(self.id))
        };
        agents::children(scene.session, self.id).filter(is_due).map(line).collect()
    }
}
