//! Sets a row's two sides next to each other, or one above the other on a narrow screen.

use ratatui::text::{Line, Span};

use super::Layout;
use super::cell::{Cell, LABEL_WIDTH, MARK_WIDTH};
use super::passage::Room;
use crate::session::{Presence, Status};
use crate::text::diff;
use crate::tui::lines::{banner, fit, join};
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::Sides;

/// Below this width of the frame, the sides stack.
const MIN_SPLIT: u16 = 80;
const GUTTER: usize = 7;

/// The widths inside the frame and its padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    pub whole: usize,
    /// Of the two sides, unless they are stacked.
    pub split: Option<(usize, usize)>,
    /// Whether a row has one column unless its sides differ.
    pub is_single: bool,
}

impl Columns {
    pub fn within(frame_width: u16, is_single: bool) -> Self {
        let whole = usize::from(frame_width.saturating_sub(4));
        // Equal room for text, after the labels, makes equal texts wrap alike.
        let left = whole.saturating_sub(GUTTER + LABEL_WIDTH - MARK_WIDTH) / 2;
        let split = (frame_width >= MIN_SPLIT).then(|| (left, left + LABEL_WIDTH - MARK_WIDTH));
        Self { whole, split, is_single: is_single || split.is_none() }
    }
}

pub enum Side {
    Text(Box<Cell>),
    /// Hatching, with a caption.
    Gap(Rich),
    /// Not part of the chosen request, since it came after it.
    Later,
    Covered,
}

impl Side {
    /// What a side without text says in its place.
    pub fn caption(&self) -> &str {
        match self {
            Self::Gap(caption) => caption.text(),
            Self::Later => "later",
            Self::Text(_) | Self::Covered => "",
        }
    }
}

impl Layout<'_> {
    fn side_lines(&self, side: Side, width: usize, room: Room) -> (Vec<Line<'static>>, Line<'static>) {
        let filled = |caption: Line<'static>, glyph| banner(caption, glyph, self.scene[Role::Gap], width);
        match side {
            Side::Text(cell) => (cell.lines(self.scene, width, room), Line::default()),
            Side::Gap(caption) => (vec![filled(caption.line(width), "╱")], filled(Line::default(), "╱")),
            Side::Later => {
                (vec![fit(self.scene.styled(side.caption(), Role::Muted).line(width), width)], Line::default())
            }
            Side::Covered => (vec![filled(Line::default(), "░")], filled(Line::default(), "░")),
        }
    }

    pub(super) fn side_by_side(&self, left: Side, right: Side, widths: (usize, usize)) -> Vec<Line<'static>> {
        let (left, left_fill) = self.side_lines(left, widths.0, self.room);
        let is_echo =
            !self.is_loud && self.room != Room::Unfolded && matches!(self.sides, Sides::Same | Sides::Rendered);
        let has_failed = self.scene.session[self.id].status == Status::Failed;
        let room = if is_echo { Room::Echo(left.len().max(1 + usize::from(has_failed))) } else { self.room };
        let (right, right_fill) = self.side_lines(right, widths.1, room);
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

    /// One text at the whole width, after the row's mark unless every row has that.
    pub(super) fn single(&self, cell: Cell) -> Vec<Line<'static>> {
        let is_unknown_throughout = self.sides == Sides::Unknown && !self.scene.is_screen_known();
        let says_something = self.is_loud || self.scene.view.masked || (self.sides.differ() && !is_unknown_throughout);
        let mut mark = says_something.then(|| self.mark());
        let lines = cell.lines(self.scene, self.columns.whole.saturating_sub(MARK_WIDTH), self.room).into_iter();
        lines.map(|line| join([fit(mark.take().unwrap_or_default().into(), MARK_WIDTH), line])).collect()
    }

    pub(super) fn stacked(&self, sides: [Side; 2]) -> Vec<Line<'static>> {
        let mut mark = Some(self.mark());
        let mut lines = Vec::new();
        for (side, name) in sides.into_iter().zip(["you", "model"]) {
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
}

/// The text of each line, without the label before it.
fn texts(lines: &[Line], label: usize) -> Vec<String> {
    lines.iter().map(|line| line.to_string().trim_end().chars().skip(label).collect()).collect()
}
