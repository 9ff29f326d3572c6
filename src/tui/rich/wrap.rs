//! Breaks styled text into lines by the width of its graphemes.

use std::ops::Range;

use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Rich;

const TAB: &str = "    ";

impl Rich {
    /// Lines of at most `width` cells. They are made as they are taken, so taking few of a long text is cheap.
    pub fn wrap(&self, width: usize) -> impl Iterator<Item = Line<'static>> {
        let mut start = 0;
        self.text.split('\n').flat_map(move |line| {
            let range = start..start + line.len();
            start = range.end + 1;
            self.wrap_line(range, width)
        })
    }

    fn wrap_line(&self, range: Range<usize>, width: usize) -> impl Iterator<Item = Line<'static>> {
        let hang = Some(hanging_indent(&self.text[range.clone()])).filter(|hang| hang * 2 <= width).unwrap_or(0);
        let mut next = Some((range.start, 0));
        std::iter::from_fn(move || {
            let (start, indent) = next?;
            let end = start + break_point(&self.text[start..range.end], width - indent);
            let rest = self.text[end..range.end].trim_start_matches(' ');
            next = (!rest.is_empty()).then_some((range.end - rest.len(), hang));
            Some(self.line_of(start..end, indent))
        })
    }

    /// The first line, cut to `width` with an ellipsis if anything is left out.
    pub fn line(&self, width: usize) -> Line<'static> {
        let first = self.text.split('\n').next().unwrap_or_default();
        if fitting(first, width) == self.text.trim_end_matches('\n').len() {
            return self.line_of(0..first.len(), 0);
        }
        let mut line = self.line_of(0..fitting(first, width.saturating_sub(1)), 0);
        if width > 0 {
            line.push_span(Span::styled("…", line.spans.last().map(|span| span.style).unwrap_or_default()));
        }
        line
    }

    pub fn width(&self) -> usize {
        self.text.graphemes(true).map(cells).sum()
    }

    fn line_of(&self, range: Range<usize>, indent: usize) -> Line<'static> {
        let indent = (indent > 0).then(|| Span::raw(" ".repeat(indent)));
        let pieces = self.pieces(range).map(|(text, style)| Span::styled(text.replace('\t', TAB), style));
        indent.into_iter().chain(pieces).collect()
    }
}

fn cells(grapheme: &str) -> usize {
    if grapheme == "\t" { TAB.len() } else { grapheme.width() }
}

/// How many bytes fit in `width` cells.
fn fitting(text: &str, width: usize) -> usize {
    let head = &text.as_bytes()[..text.len().min(width + 1)];
    if head.is_ascii() && !head.contains(&b'\t') {
        return text.len().min(width);
    }
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += cells(grapheme);
        used > width
    });
    overflow.map_or(text.len(), |(at, _)| at)
}

/// Where a line ends: at a space if that wastes little, else wherever it is full. Always past the start.
fn break_point(text: &str, width: usize) -> usize {
    let full = fitting(text, width);
    if full == 0 {
        return text.graphemes(true).next().map_or(0, str::len);
    }
    if full == text.len() || text[full..].starts_with(' ') {
        return full;
    }
    let is_good = |&space: &usize| text[space..full].width() <= 24 && !text[..space].trim().is_empty();
    text[..full].rfind(' ').filter(is_good).unwrap_or(full)
}

/// The indent for a line's continuations: its own, and that of a bullet or a number.
fn hanging_indent(line: &str) -> usize {
    let body = line.trim_start_matches([' ', '\t']);
    let unnumbered = body.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if unnumbered.len() < body.len() {
        unnumbered.strip_prefix(". ")
    } else {
        body.strip_prefix(['•', '-', '*', '│', '❯']).and_then(|rest| rest.strip_prefix(' '))
    };
    line[..line.len() - rest.unwrap_or(body).len()].graphemes(true).map(cells).sum()
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;

    fn wrap(text: &str, width: usize) -> Vec<String> {
        Rich::new(text, Style::new()).wrap(width).map(|line| line.to_string()).collect()
    }

    #[test]
    fn words_stay_whole_and_lists_hang() {
        assert_eq!(wrap("one two three\n\nfour", 8), ["one two", "three", "", "four"]);
        assert_eq!(wrap("• one two three", 9), ["• one two", "  three"]);
        assert_eq!(wrap("abcdefgh\tx", 5), ["abcde", "fgh", "    x"]);
    }

    #[test]
    fn wide_graphemes_are_measured_and_never_split() {
        assert_eq!(wrap("등록했습니다", 5), ["등록", "했습", "니다"]);
        assert_eq!(wrap("👨‍👩‍👧👨‍👩‍👧a", 4), ["👨‍👩‍👧👨‍👩‍👧", "a"]);
        assert_eq!(wrap("등록", 0), ["등", "록"]);
    }

    #[test]
    fn styles_cross_line_ends() {
        let lines: Vec<_> = Rich::new("a ", Style::new()).with("bb cc", Style::new().red()).wrap(4).collect();
        assert_eq!(lines[1].spans, [Span::styled("cc", Style::new().red())]);
    }

    #[test]
    fn a_cut_line_ends_in_an_ellipsis() {
        let line = |text, width| Rich::new(text, Style::new()).line(width).to_string();
        assert_eq!(
            [line("등록했다", 6), line("ab\ncd", 9), line("abc\n", 3), line("abc", 0)],
            ["등록…", "ab…", "abc", ""]
        );
    }
}
