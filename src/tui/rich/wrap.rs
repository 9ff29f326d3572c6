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
            self.breaks(range, width).map(|(range, indent)| self.line_of(range, indent))
        })
    }

    /// At most `most` lines, without blank ones, and the whole lines of the text that are left over.
    /// The last line is filled to its end, and has an ellipsis if it is cut.
    pub fn fold(&self, width: usize, most: usize) -> (Vec<Line<'static>>, &str) {
        let mut lines = Vec::new();
        let mut start = 0;
        while lines.len() < most && start < self.text.len() {
            let end = self.text[start..].find('\n').map_or(self.text.len(), |at| start + at);
            let is_blank = self.text[start..end].trim().is_empty();
            if lines.is_empty() {
                start = end - self.text[start..end].trim_start().len();
            }
            for (range, indent) in self.breaks(start..end, width).take(if is_blank { 0 } else { most - lines.len() }) {
                let is_last = lines.len() + 1 == most;
                lines.push(if is_last {
                    self.cut(range.start..end, indent, width)
                } else {
                    self.line_of(range, indent)
                });
            }
            start = end + 1;
        }
        (lines, self.text.get(start..).unwrap_or_default())
    }

    /// The parts of one line of the text, each with its indent.
    fn breaks(&self, range: Range<usize>, width: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
        let hang = Some(hanging_indent(&self.text[range.clone()])).filter(|hang| hang * 2 <= width).unwrap_or(0);
        let mut next = Some((range.start, 0));
        std::iter::from_fn(move || {
            let (start, indent) = next?;
            let end = start + break_point(&self.text[start..range.end], width - indent);
            let rest = self.text[end..range.end].trim_start_matches(' ');
            next = (!rest.is_empty()).then_some((range.end - rest.len(), hang));
            Some((start..end, indent))
        })
    }

    /// The first line, cut to `width` with an ellipsis if anything is left out.
    pub fn line(&self, width: usize) -> Line<'static> {
        self.cut(0..self.text.trim_end_matches('\n').len(), 0, width)
    }

    fn cut(&self, range: Range<usize>, indent: usize, width: usize) -> Line<'static> {
        let first = self.text[range.clone()].split('\n').next().unwrap_or_default();
        if fitting(first, width - indent) == range.len() {
            return self.line_of(range, indent);
        }
        let mut line =
            self.line_of(range.start..range.start + fitting(first, width.saturating_sub(indent + 1)), indent);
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
    fn folding_skips_blank_lines_and_fills_the_last() {
        let rich = Rich::new("a\n\nbb cc dddd ee\nrest\nof it", Style::new());
        let (lines, rest) = rich.fold(8, 2);
        assert_eq!((lines[0].to_string(), lines[1].to_string(), rest), ("a".into(), "bb cc d…".into(), "rest\nof it"));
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
