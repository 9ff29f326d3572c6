//! A page of prose and labelled fields, laid out for one width. Details, explanations and help are pages.

use ratatui::style::Style;
use ratatui::text::Line;

use super::lines::{fit, join};
use super::rich::Rich;
use super::theme::{Role, Theme};
use crate::session::ItemId;

/// Prose is hard to read in longer lines than this.
const PROSE_WIDTH: usize = 110;
const LABEL_WIDTH: usize = 16;
/// Digits are the keys of links.
const MAX_NUMBERED: usize = 9;

pub struct Page<'t> {
    theme: &'t Theme,
    width: usize,
    pub content: Content,
}

#[derive(Default)]
pub struct Content {
    /// Each line, and where a click on it leads.
    pub lines: Vec<(Line<'static>, Option<ItemId>)>,
    /// Where the keys from 1 on lead.
    pub links: Vec<ItemId>,
}

impl<'t> Page<'t> {
    pub fn new(theme: &'t Theme, width: usize) -> Self {
        Self { theme, width, content: Content::default() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn line(&mut self, line: Line<'static>) {
        self.content.lines.push((line, None));
    }

    /// A blank line, unless the page is empty or ends in one.
    pub fn space(&mut self) {
        if self.content.lines.last().is_some_and(|(line, _)| line.width() > 0) {
            self.line(Line::default());
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.space();
        self.prose(&Rich::new(text, self.theme[Role::Title]));
    }

    pub fn prose(&mut self, text: &Rich) {
        text.wrap(self.width.min(PROSE_WIDTH)).for_each(|line| self.line(line));
    }

    pub fn note(&mut self, text: &str) {
        self.prose(&Rich::new(text, self.theme[Role::Muted]));
    }

    /// Text from the log, at full width.
    pub fn body(&mut self, text: &Rich) {
        text.wrap(self.width).for_each(|line| self.line(line));
    }

    pub fn field(&mut self, label: &str, value: &str) {
        self.rich_field(label, &Rich::new(value, Style::new()));
    }

    pub fn rich_field(&mut self, label: &str, value: &Rich) {
        self.labelled(&Rich::new(&format!("  {label}"), self.theme[Role::Muted]), LABEL_WIDTH, value, None);
    }

    /// A field that a digit or a click follows to an item.
    pub fn link(&mut self, label: &str, value: &Rich, target: ItemId) {
        let label = self.numbered(label, target);
        self.labelled(&label, LABEL_WIDTH.max(label.width() + 2), value, Some(target));
    }

    /// The same on one line, whatever the length of its text.
    pub fn short_link(&mut self, label: &str, value: &Rich, target: ItemId) {
        let label = self.numbered(label, target);
        let label_width = LABEL_WIDTH.max(label.width() + 2).min(self.width / 2);
        let line = join([fit(label.line(label_width), label_width), value.line(self.width - label_width)]);
        self.content.lines.push((line, Some(target)));
    }

    fn numbered(&mut self, label: &str, target: ItemId) -> Rich {
        let links = &mut self.content.links;
        let key = if links.len() < MAX_NUMBERED {
            links.push(target);
            format!("{} ", links.len())
        } else {
            "· ".to_owned()
        };
        Rich::new(&key, self.theme[Role::Accent]).with(label, self.theme[Role::Muted])
    }

    pub fn labelled(&mut self, label: &Rich, label_width: usize, value: &Rich, target: Option<ItemId>) {
        let label_width = label_width.min(self.width / 2);
        let mut label = Some(label.line(label_width.saturating_sub(1)));
        for line in value.wrap((self.width - label_width).min(PROSE_WIDTH)) {
            self.content.lines.push((join([fit(label.take().unwrap_or_default(), label_width), line]), target));
        }
    }

    /// Two parts side by side if each gets `least` cells, else one above the other.
    pub fn columns(&mut self, least: usize, left: impl FnOnce(&mut Page), right: impl FnOnce(&mut Page)) {
        const COLUMN_GAP: usize = 4;
        let width = self.width.saturating_sub(COLUMN_GAP) / 2;
        self.space();
        if width < least {
            left(self);
            self.space();
            return right(self);
        }
        let mut sides = [Page::new(self.theme, width), Page::new(self.theme, width)];
        sides[0].content.links = std::mem::take(&mut self.content.links);
        left(&mut sides[0]);
        sides[1].content.links = std::mem::take(&mut sides[0].content.links);
        right(&mut sides[1]);
        self.content.links = std::mem::take(&mut sides[1].content.links);
        let [mut left, mut right] = sides.map(|side| side.content.lines.into_iter());
        for _ in 0..left.len().max(right.len()) {
            let left = left.next().unwrap_or_default();
            let right = right.next().unwrap_or_default();
            self.content.lines.push((join([fit(left.0, width + COLUMN_GAP), right.0]), left.1.or(right.1)));
        }
    }
}
