//! Lays out one row as lines: its two sides, the mark between them, and what hangs below.

mod calls;
mod cell;
mod columns;
mod divider;
mod pair;
mod passage;
mod wide;

use std::ops::Range;

use ratatui::text::{Line, Span};

use super::rows::{Row, Rows};
use super::scene::Scene;
use crate::analysis::{Sign, Then};
use crate::session::{Delivery, ItemId, Kind, Marks, Presence};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, look_of};
use crate::view::{Run, Sides, findings, is_news, is_routine, item};
pub use columns::Columns;
use passage::Room;

pub struct Block {
    pub lines: Vec<Line<'static>>,
    /// How many of the lines only set the row apart from the one above.
    pub lead: usize,
    /// The last lines give the checks of a turn that ends here. Each leads to the item that shows its run.
    pub runs: Vec<ItemId>,
}

impl Block {
    /// The lines of the row itself.
    pub fn own_lines(&self) -> Range<usize> {
        self.lead..self.lines.len() - self.runs.len()
    }

    /// Where a click on a line leads.
    pub fn link(&self, line: usize) -> Option<ItemId> {
        self.runs.get(line.checked_sub(self.own_lines().end)?).copied()
    }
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
    let session = scene.session;
    let shows_last = Run::of(session, row.first) == Run::Updates && scene.exists(row.last);
    let id = if shows_last { row.last } else { row.first };
    let sides = Sides::on_reading(session, id);
    let is_loud = !scene.view.masked && (is_news(session, id, scene.request()) || scene.alarms(id).next().is_some());
    let room = match session[id].kind {
        _ if unfolded => Room::Unfolded,
        _ if scene.view.masked && scene.quote.is_some_and(|quote| quote.item == id) => Room::Folded(7),
        Kind::Prompt | Kind::Reply => Room::Folded(6),
        Kind::Unknown => Room::Folded(1),
        // Some harnesses never draw what a file read returns, and a session has hundreds of those.
        Kind::ToolResult if sides == Sides::ModelOnly && scene.alarms(id).next().is_none() => Room::Folded(2),
        _ if is_loud || scene.view.masked => Room::Folded(4),
        Kind::ToolResult | Kind::Summary => Room::Folded(2),
        Kind::Injection if sides != Sides::ModelOnly && !is_routine(session, id) => Room::Folded(3),
        _ => Room::Folded(1),
    };
    let layout = Layout { scene, rows, row, id, sides, is_loud, room, columns };
    let mut lines = layout.dividers(index.checked_sub(1).map(|above| rows.all()[above].last));
    let lead = lines.len();
    let is_wide = !scene.view.masked && (sides == Sides::Neither || session[id].kind == Kind::Unknown);
    if row.is_calls {
        lines.push(layout.folded_calls());
    } else {
        lines.extend(if is_wide { layout.entry() } else { layout.pair() });
        lines.extend(layout.details());
        lines.extend(layout.agents());
    }
    let has_checks = rows.filter().only.is_none() && ends_turn(scene, row, rows.all().get(index + 1));
    let checks = if has_checks { scene.checks(row.last) } else { Vec::new() };
    let mut runs = Vec::new();
    for (text, run) in checks {
        let check = layout.check(&text);
        runs.extend(std::iter::repeat_n(run, check.len()));
        lines.extend(check);
    }
    Block { lines, lead, runs }
}

fn ends_turn(scene: &Scene, row: Row, next: Option<&Row>) -> bool {
    let end = scene.session[scene.session[row.last].thread].turn(row.last).last();
    next.is_none_or(|next| end.is_some_and(|&end| end < next.first))
}

impl Layout<'_> {
    fn is_hit(&self) -> bool {
        self.scene.match_in(self.id).is_some()
    }

    /// The colour of the row's difference.
    fn tone(&self) -> Role {
        if self.is_loud { self.sides.role() } else { Role::Muted }
    }

    /// The names of a run's items, each once.
    fn names(&self) -> String {
        const MAX_NAMES: usize = 200;
        let mut names: Vec<&str> = Vec::new();
        for name in self.rows.members(self.scene.log, self.row).take(MAX_NAMES).map(|id| self.scene.session.name(id)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }

    fn badges(&self) -> Rich {
        let scene = self.scene;
        let mut badges = Rich::default();
        if self.row.count > 1 {
            badges.push(&format!("×{}", self.row.count), scene[if self.is_loud { Role::Title } else { Role::Muted }]);
        }
        let item = &scene.session[self.id];
        let origins = [
            ("aborted", item.is(Marks::ABORTED)),
            ("inherited", item.is(Marks::INHERITED) && item.kind == Kind::Prompt),
            ("not in the log", item.is(Marks::CAPTURED) && !scene.view.masked),
        ];
        for (word, _) in origins.into_iter().filter(|(_, applies)| *applies) {
            badges.append_apart(&scene.styled(word, Role::Muted));
        }
        if scene.view.shows_sizes && scene.delivery(self.id) != Delivery::Never && !scene.view.masked {
            let size = item::size(scene.session, self.rows.members(scene.log, self.row));
            badges.append_apart(&scene.styled(&size, Role::Tool));
        }
        if self.has_unlabelled_failure() {
            badges.append_apart(&scene.styled("✗ failure in output", Role::Error));
        }
        for (finding, words) in findings::badges(scene.alarms(self.id)) {
            badges.append_apart(&Rich::new(&scene.term(&words).to_uppercase(), scene[look_of(finding.level).1].bold()));
        }
        badges
    }

    /// Whether the row's text shows a failure that matters, and nothing else on the row would say so.
    fn has_unlabelled_failure(&self) -> bool {
        let scene = self.scene;
        let failure = scene.log.state.analysis.failure(scene.session, self.id);
        let is_unlabelled =
            failure.is_some_and(|it| matches!(it.sign, Sign::Masked | Sign::Text) && it.then() != Then::Harmless);
        is_unlabelled && !scene.view.masked && scene.alarms(self.id).next().is_none()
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
}
