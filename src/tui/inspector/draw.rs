//! Divides the screen, and paints what `prepare` has laid out.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::panel::Extent;
use super::{Inspector, Page};
use crate::tui::lines::{caption, edge_from, inside, paint, paint_cursor, paint_frame, paint_thumb, put};
use crate::tui::theme::{Role, Theme};

/// With fewer lines than this between header and footer, a panel takes them all.
const MIN_SHARED: u16 = 30;

#[derive(Clone, Copy, Default)]
pub struct Areas {
    pub header: Rect,
    /// With its frame. Empty under a panel that takes all the room.
    pub rows: Rect,
    pub panel: Rect,
    pub status: Rect,
    pub hints: Rect,
}

impl Areas {
    pub fn within(area: Rect, panel: Option<Extent>, has_status: bool) -> Self {
        let (header, status, hints) = match area.height {
            0..7 => (0, 0, 0),
            7..12 => (1, 0, 1),
            12..20 => (2, 1, 1),
            _ => (2, 2, 1),
        };
        let status = if panel.is_some() || !has_status { 0 } else { status };
        let body = area.height - header - status - hints;
        let panel = match panel {
            None => 0,
            Some(Extent::Shared) if body >= MIN_SHARED => body - body * 2 / 5,
            Some(_) => body,
        };
        let mut y = area.y;
        let [header, rows, panel, status, hints] = [header, body - panel, panel, status, hints].map(|height| {
            y += height;
            Rect { y: y - height, height, ..area }
        });
        let padded = |area: Rect| Rect { x: area.x + 1, width: area.width.saturating_sub(2), ..area };
        Self { header: padded(header), rows, panel, status: padded(status), hints: padded(hints) }
    }
}

pub fn inspector(inspector: &Inspector, frame: &mut Buffer, theme: &Theme) {
    let areas = &inspector.areas;
    let chrome = &inspector.chrome;
    paint(frame, areas.header, &chrome.header);
    let has_room = areas.rows.height >= 2 && areas.rows.width >= 4;
    if has_room && inspector.page == Page::Overview {
        inspector.overview.draw(frame, areas.rows, theme);
        captions(inspector, frame, theme);
    } else if has_room {
        panes(inspector, frame, theme);
        captions(inspector, frame, theme);
        rows(inspector, frame, theme);
    }
    if let Some(panel) = &inspector.panel {
        panel.draw(frame, areas.panel, theme);
    }
    paint(frame, areas.status, &chrome.status);
    paint(frame, areas.hints, [&chrome.hints]);
}

/// The frame, with its titles and the gutter between the sides.
fn panes(inspector: &Inspector, frame: &mut Buffer, theme: &Theme) {
    let area = inspector.areas.rows;
    let chrome = &inspector.chrome;
    paint_frame(frame, area, theme);
    let edge = |x, y| edge_from(area, x, y);
    let top = area.y;
    let bottom = area.bottom() - 1;
    let columns = inspector.transcript.columns();
    match columns.split.filter(|_| !columns.is_single) {
        Some((left, _)) => {
            let gutter = area.x + left as u16 + 3;
            for x in [gutter, gutter + 4] {
                put(frame, x, top, "┬", theme[Role::Border]);
                put(frame, x, bottom, "┴", theme[Role::Border]);
                let below = top + 1 + inspector.transcript.shown().len().max(chrome.empty.len()) as u16;
                (below..bottom).for_each(|y| put(frame, x, y, "│", theme[Role::Border]));
            }
            caption(frame, edge(area.x + 1, top), &chrome.screen_title, theme);
            caption(frame, edge(gutter + 5, top), &chrome.model_title, theme);
        }
        None => caption(frame, edge(area.x + 1, top), &chrome.model_title, theme),
    }
}

/// On the frame's lower edge.
fn captions(inspector: &Inspector, frame: &mut Buffer, theme: &Theme) {
    let area = inspector.areas.rows;
    let chrome = &inspector.chrome;
    let edge = |x, y| edge_from(area, x, y);
    let bottom = area.bottom() - 1;
    let right = |text: &Line| (area.right() - 1).saturating_sub(text.width() as u16 + 2).max(area.x + 1);
    caption(frame, edge(right(&chrome.evidence), bottom), &chrome.evidence, theme);
    caption(frame, edge(area.x + 1, bottom), &chrome.position, theme);
}

fn rows(inspector: &Inspector, frame: &mut Buffer, theme: &Theme) {
    let area = inspector.areas.rows;
    let transcript = &inspector.transcript;
    let inner = inside(area);
    let shown = transcript.shown();
    paint(frame, inner, &inspector.chrome.empty);
    for (y, shown) in (area.y + 1..).zip(shown) {
        if shown.row == transcript.cursor() && shown.block.own_lines().contains(&shown.line) {
            paint_cursor(frame, area, y, theme);
        }
    }
    paint(frame, inner, shown.iter().map(|shown| &shown.block.lines[shown.line]));
    if let (Some(first), Some(last)) = (shown.first(), shown.last()) {
        paint_thumb(frame, area, first.row..last.row + 1, inspector.chrome.rows, theme);
    }
}
