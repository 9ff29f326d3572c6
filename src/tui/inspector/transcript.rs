//! The scrolling list of rows: cursor, folding and following. Only rows that come into view are laid out.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::block::{self, Block, Columns};
use super::log::Log;
use super::rows::{Row, Rows};
use super::scene::Scene;
use crate::session::ItemId;

/// More laid-out rows than this are forgotten.
const MAX_KEPT: usize = 512;

/// A row's index, and a line in it.
type Spot = (usize, usize);

/// A line that is in view.
pub struct Shown {
    pub row: usize,
    pub block: Rc<Block>,
    pub line: usize,
}

#[derive(Default)]
pub struct Transcript {
    rows: Rows,
    cursor: usize,
    top: Spot,
    /// While the view does not follow the end: how many items the thread had when it last did.
    paused_at: Option<usize>,
    /// Rows that are folded otherwise than the rest.
    toggled: HashSet<ItemId>,
    all_unfolded: bool,
    columns: Columns,
    height: usize,
    blocks: HashMap<usize, Rc<Block>>,
    shown: Vec<Shown>,
}

impl Transcript {
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn columns(&self) -> Columns {
        self.columns
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn shown(&self) -> &[Shown] {
        &self.shown
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn current(&self) -> Option<Row> {
        self.rows.all().get(self.cursor).copied()
    }

    /// How many rows there are, as far as a replay has come.
    pub fn len(&self, scene: &Scene) -> usize {
        self.rows.all().partition_point(|row| scene.exists(row.first))
    }

    /// How many items have come since following was paused; `None` while it follows.
    pub fn unseen(&self, scene: &Scene) -> Option<usize> {
        self.paused_at.map(|count| scene.thread().items().len().saturating_sub(count))
    }

    /// Drops every layout, because something that they depend on has changed.
    pub fn invalidate(&mut self) {
        self.blocks.clear();
    }

    /// Takes in changes to the log.
    pub fn catch_up(&mut self, log: &Log) {
        if self.rows.lags(log) {
            self.rearrange(|rows| rows.catch_up(log));
        }
    }

    pub fn show(&mut self, new: Rows) {
        if new.arrangement().thread != self.rows.arrangement().thread {
            self.paused_at = None;
        }
        self.rearrange(|rows| *rows = new);
    }

    /// Puts the cursor on an item's own row, even if it is filtered out or folded away.
    pub fn reveal(&mut self, scene: &Scene, id: ItemId) {
        let is_hidden = !self.rows.filter().admits(scene.log, id);
        self.rearrange(|rows| rows.pin(scene.log, is_hidden.then_some(id)));
        let row = self.rows.all().get(self.rows.position(id)).copied();
        if let Some(run) = row.filter(|row| id <= row.last && (row.is_calls || row.first != id)) {
            self.rearrange(|rows| rows.open(scene.log, run));
        }
        self.jump(scene, id);
    }

    /// Changes the rows, and keeps the cursor and the view on the same items.
    fn rearrange(&mut self, change: impl FnOnce(&mut Rows)) {
        let [cursor, top] = [self.cursor, self.top.0].map(|index| self.rows.all().get(index).map(|row| row.first));
        change(&mut self.rows);
        [self.cursor, self.top.0] = [cursor, top].map(|id| id.map_or(0, |id| self.rows.position(id)));
        self.invalidate();
    }

    pub fn is_following(&self) -> bool {
        self.paused_at.is_none()
    }

    pub fn follow(&mut self) {
        self.paused_at = None;
    }

    fn pause(&mut self, scene: &Scene) {
        self.paused_at.get_or_insert(scene.thread().items().len());
    }

    /// Moves the cursor a row down, or scrolls through a row that is taller than the view.
    pub fn down(&mut self, scene: &Scene) {
        if self.top_for_end_of(scene, self.cursor) > self.top {
            self.top = self.advance(scene, self.top, 1);
        } else if self.cursor + 1 >= self.len(scene) {
            self.follow();
        } else {
            self.select(scene, self.cursor + 1);
        }
    }

    pub fn up(&mut self, scene: &Scene) {
        self.pause(scene);
        if self.top > (self.cursor, 0) {
            self.top = self.retreat(scene, self.top, 1);
        } else if let Some(above) = self.cursor.checked_sub(1) {
            self.cursor = above;
            self.top = self.top.min(self.top_for_end_of(scene, above).max((above, 0)));
        }
    }

    /// Scrolls by lines, and takes the cursor along if it would be left behind.
    pub fn scroll(&mut self, scene: &Scene, lines: isize) {
        let Some(last) = self.len(scene).checked_sub(1) else { return };
        let before = self.top;
        let end = self.top_for_end_of(scene, last);
        self.pause(scene);
        self.top = match usize::try_from(lines) {
            Ok(lines) => self.advance(scene, self.top, lines).min(end),
            Err(_) => self.retreat(scene, self.top, lines.unsigned_abs()),
        };
        let bottom = self.advance(scene, self.top, self.height.saturating_sub(1)).0.min(last);
        self.cursor = self.cursor.clamp(self.top.0.min(bottom), bottom);
        if lines > 0 && self.top == end {
            self.follow();
        } else if self.top == before {
            self.cursor = self.top.0;
        }
    }

    /// Puts the cursor on a row, and scrolls as little as will show it.
    pub fn select(&mut self, scene: &Scene, index: usize) {
        self.pause(scene);
        self.cursor = index.min(self.len(scene).saturating_sub(1));
        self.top = self.top.max(self.top_for_end_of(scene, self.cursor)).min((self.cursor, 0));
    }

    pub fn select_at_top(&mut self, scene: &Scene, index: usize) {
        self.select(scene, index);
        self.top = (self.cursor, 0);
    }

    /// Puts the cursor on an item's row, with what led up to it in view.
    pub fn jump(&mut self, scene: &Scene, id: ItemId) {
        let index = self.rows.position(id);
        let before = self.top;
        self.select(scene, index);
        if self.top != before {
            self.top = self.retreat(scene, (self.cursor, 0), self.height / 2);
            self.select(scene, index);
        }
    }

    pub fn is_unfolded(&self, row: Row) -> bool {
        row.count == 1 && self.all_unfolded != self.toggled.contains(&row.first)
    }

    /// Opens the run under the cursor, or folds or unfolds the row.
    pub fn toggle(&mut self, scene: &Scene) {
        let Some(row) = self.current() else { return };
        if row.count > 1 {
            self.rearrange(|rows| rows.open(scene.log, row));
        } else if !self.toggled.remove(&row.first) {
            self.toggled.insert(row.first);
        }
        self.invalidate();
        self.select(scene, self.cursor);
    }

    /// Folds the row under the cursor, or else its run. Returns whether there was anything to fold.
    pub fn fold(&mut self, scene: &Scene) -> bool {
        let Some(row) = self.current() else { return false };
        let mut has_folded = self.is_unfolded(row);
        if has_folded {
            self.toggle(scene);
        } else {
            self.rearrange(|rows| has_folded = rows.close(scene.log, row.first));
        }
        has_folded
    }

    pub fn is_all_unfolded(&self) -> bool {
        self.all_unfolded
    }

    pub fn toggle_all(&mut self) {
        self.all_unfolded = !self.all_unfolded;
        self.toggled.clear();
        self.invalidate();
    }

    pub fn keep_cursor_in_view(&mut self, scene: &Scene) {
        if self.paused_at.is_some() {
            self.select(scene, self.cursor);
        }
    }

    /// Lays out what is in view.
    pub fn prepare(&mut self, scene: &Scene, columns: Columns, height: usize) {
        if columns != self.columns || self.blocks.len() > MAX_KEPT {
            self.invalidate();
        }
        if (columns, height)
            != (std::mem::replace(&mut self.columns, columns), std::mem::replace(&mut self.height, height))
        {
            self.keep_cursor_in_view(scene);
        }
        self.shown.clear();
        let Some(last) = self.len(scene).checked_sub(1) else { return };
        self.cursor = if self.paused_at.is_none() { last } else { self.cursor.min(last) };
        if self.paused_at.is_none() || self.advance(scene, self.top, height).0 > last {
            self.top = self.top_for_end_of(scene, last);
        }
        let mut skipped = self.top.1;
        for row in self.top.0..=last {
            let block = self.block(scene, row);
            let room = height - self.shown.len();
            let first = std::mem::take(&mut skipped).min(block.lines.len().saturating_sub(1));
            self.shown.extend((first..block.lines.len()).take(room).map(|line| Shown {
                row,
                block: block.clone(),
                line,
            }));
            if self.shown.len() == height {
                break;
            }
        }
    }

    fn block(&mut self, scene: &Scene, index: usize) -> Rc<Block> {
        let unfolded = self.is_unfolded(self.rows.all()[index]);
        let lay_out = || Rc::new(block::lay_out(scene, &self.rows, index, unfolded, self.columns));
        self.blocks.entry(index).or_insert_with(lay_out).clone()
    }

    /// The top at which a row's last line is the view's last.
    fn top_for_end_of(&mut self, scene: &Scene, index: usize) -> Spot {
        self.retreat(scene, ((index + 1).min(self.len(scene)), 0), self.height)
    }

    fn advance(&mut self, scene: &Scene, (mut row, line): Spot, lines: usize) -> Spot {
        let mut line = line + lines;
        let len = self.len(scene);
        while row < len {
            let Some(rest) = line.checked_sub(self.block(scene, row).lines.len()) else { return (row, line) };
            row += 1;
            line = rest;
        }
        (len, 0)
    }

    fn retreat(&mut self, scene: &Scene, (mut row, mut line): Spot, lines: usize) -> Spot {
        row = row.min(self.len(scene));
        while line < lines && row > 0 {
            row -= 1;
            line += self.block(scene, row).lines.len();
        }
        (row, line.saturating_sub(lines))
    }
}
