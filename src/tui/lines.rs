//! Fits finished lines into columns, and paints lines and frames. Log text must come through `rich` first.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::keys::Action;
use super::keys::Keymap;
use super::rich::Rich;
use super::theme::{Role, Theme};

/// The line at exactly `width` cells: padded, or cut with an ellipsis.
pub fn fit(mut line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() > width {
        line = cut(line, width);
    }
    line.push_span(" ".repeat(width.saturating_sub(line.width())));
    line
}

fn cut(line: Line<'static>, width: usize) -> Line<'static> {
    let Some(mut room) = width.checked_sub(1) else { return Line::default() };
    let mut kept = Line::default();
    for span in line.spans {
        let fits = |grapheme: &&str| room.checked_sub(grapheme.width()).map(|left| room = left).is_some();
        let text: String = span.content.graphemes(true).take_while(fits).collect();
        if text.len() < span.content.len() {
            kept.push_span(Span::styled(text + "…", span.style));
            break;
        }
        kept.push_span(span);
    }
    kept
}

pub fn join<const N: usize>(parts: [Line<'static>; N]) -> Line<'static> {
    parts.into_iter().flat_map(|part| part.spans).collect()
}

/// One line at each end of `width`. The left one gives way.
pub fn spread(left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    match right.width() {
        0 => fit(left, width),
        taken => fit(join([fit(left, width.saturating_sub(taken + 1)), " ".into(), right]), width),
    }
}

/// A caption in the middle of a run of one glyph.
pub fn banner(caption: Line<'static>, glyph: &str, style: Style, width: usize) -> Line<'static> {
    let caption = if caption.width() == 0 { caption } else { join([" ".into(), caption, " ".into()]) };
    let rest = width.saturating_sub(caption.width());
    let run = |count: usize| Line::from(Span::styled(glyph.repeat(count), style));
    fit(join([run(rest / 2), caption, run(rest - rest / 2)]), width)
}

/// Keys and what they do: as many as fit, and always the last. Given some room, the way to quit stays too.
pub fn hints(hints: &[(&[Action], &str)], keymap: &Keymap, theme: &Theme, width: usize) -> Line<'static> {
    let keys = |actions: &[Action]| actions.iter().map(|&action| keymap.label(action)).collect::<Vec<_>>().join(" ");
    let kept = if width >= 90 && hints.iter().any(|(actions, _)| *actions == [Action::Quit]) { 2 } else { 1 };
    key_hints(hints.iter().map(|&(actions, does)| (keys(actions), does)).collect(), kept, theme, width)
}

/// The same, for keys that are given by name. The last `kept` of them always stay.
pub fn key_hints(hints: Vec<(String, &str)>, kept: usize, theme: &Theme, width: usize) -> Line<'static> {
    let hint = |(keys, does): (String, &str)| {
        let hint = Rich::new(&keys, theme[Role::Accent]).with(&format!(" {does}   "), theme[Role::Muted]);
        (!keys.trim().is_empty()).then_some(hint)
    };
    let mut hints: Vec<Rich> = hints.into_iter().filter_map(hint).collect();
    while hints.len() > kept && hints.iter().map(Rich::width).sum::<usize>() > width + 3 {
        hints.remove(hints.len() - kept - 1);
    }
    hints.iter().flat_map(|hint| hint.line(usize::from(u16::MAX)).spans).collect()
}

/// The lines as they read, for the clipboard.
pub fn plain_text<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>) -> String {
    lines.into_iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
}

/// Paints lines from the top of an area, as many as it has room for.
pub fn paint<'a>(frame: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    let area = area.intersection(frame.area);
    if !area.is_empty() {
        for (row, line) in area.rows().zip(lines) {
            frame.set_line(row.x, row.y, line, row.width);
        }
    }
}

/// Paints a glyph, if the place is on the screen.
pub fn put(frame: &mut Buffer, x: u16, y: u16, glyph: &str, style: Style) {
    if let Some(cell) = frame.cell_mut((x, y)) {
        cell.set_symbol(glyph).set_style(Style::new().not_dim().patch(style));
    }
}

pub fn paint_frame(frame: &mut Buffer, area: Rect, theme: &Theme) {
    Block::bordered().border_type(BorderType::Rounded).border_style(theme[Role::Border]).render(area, frame);
}

/// Marks a line inside a frame as the chosen one.
pub fn paint_cursor(frame: &mut Buffer, area: Rect, y: u16, theme: &Theme) {
    frame.set_style(Rect::new(area.x + 1, y, area.width.saturating_sub(2), 1), theme[Role::Selection]);
    put(frame, area.x, y, "▌", theme[Role::Accent]);
}

/// The part of an area that its frame and the padding leave.
pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}

/// The rest of a frame's upper or lower edge, up to its corner.
pub fn edge_from(area: Rect, x: u16, y: u16) -> Rect {
    Rect { x, y, width: (area.right() - 1).saturating_sub(x), height: 1 }
}

/// Writes a caption over a frame's edge, which is one line high.
pub fn caption(frame: &mut Buffer, edge: Rect, text: &Line<'static>, theme: &Theme) {
    if text.width() > 0 && edge.width > 2 {
        let width = text.width().min(usize::from(edge.width) - 2);
        let line = join([" ".into(), fit(text.clone(), width), " ".into()]);
        let area = Rect { width: width as u16 + 2, ..edge };
        frame.set_style(area, Style::reset().patch(theme[Role::Text]));
        paint(frame, area, [&line]);
    }
}

/// Marks on a frame's right edge which part of `total` is in view.
pub fn paint_thumb(frame: &mut Buffer, area: Rect, shown: std::ops::Range<usize>, total: usize, theme: &Theme) {
    let track = usize::from(area.height.saturating_sub(2));
    if shown.len() >= total || track == 0 || area.width == 0 {
        return;
    }
    let length = (track * shown.len() / total).max(1);
    let start = (track - length) * shown.start.min(total - shown.len()) / (total - shown.len());
    for offset in start..start + length {
        put(frame, area.right() - 1, area.y + 1 + offset as u16, "┃", theme[Role::Muted]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_take_exactly_their_width() {
        assert_eq!(fit("등록했다".into(), 6).to_string(), "등록… ");
        assert_eq!(spread("abcdef".into(), "xy".into(), 7).to_string(), "abc… xy");
        assert_eq!(banner("a".into(), "-", Style::new(), 8).to_string(), "-- a ---");
    }
}
