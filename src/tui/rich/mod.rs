//! Styled text. It is the one way from log text to the screen, and it makes every character safe and visible.

pub mod ansi;
pub mod excerpt;
pub mod json;
pub mod markdown;
mod wrap;

use std::ops::Range;

use ratatui::style::Style;

use super::theme::{Role, Theme};
use crate::text::visible::visible;
use crate::view::{Tone, Words};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rich {
    text: String,
    /// Where each run ends, and its style. The runs cover the text.
    runs: Vec<(usize, Style)>,
}

impl Rich {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn of(words: &Words, theme: &Theme) -> Self {
        let style = |tone| match tone {
            Tone::Plain => Style::new(),
            Tone::Muted => theme[Role::Muted],
            Tone::Strong => theme[Role::Title],
            Tone::Name => theme[Role::Tool],
            Tone::Hidden => theme[Role::ModelOnly],
            Tone::Ok => theme[Role::Ok],
            Tone::Warning => theme[Role::Warning],
            Tone::Error => theme[Role::Error],
        };
        words.parts().fold(Self::default(), |rich, (tone, text)| rich.with(text, style(tone)))
    }

    pub fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn push(&mut self, text: &str, style: Style) {
        self.text.push_str(&visible(text));
        self.end_run(self.text.len(), style);
    }

    pub fn append(&mut self, other: &Rich) {
        let start = self.text.len();
        self.text.push_str(&other.text);
        for (end, style) in &other.runs {
            self.end_run(start + end, *style);
        }
    }

    /// Appends with two spaces between, if both have text.
    pub fn append_apart(&mut self, other: &Rich) {
        if !self.is_empty() && !other.is_empty() {
            self.push("  ", Style::new());
        }
        self.append(other);
    }

    fn end_run(&mut self, end: usize, style: Style) {
        match self.runs.last_mut() {
            Some(last) if last.0 == end => {}
            Some(last) if last.1 == style => last.0 = end,
            _ if end == 0 => {}
            _ => self.runs.push((end, style)),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Lays a style over ranges of the text. They must be in order and must not overlap.
    pub fn overlay(&mut self, ranges: &[Range<usize>], over: Style) {
        let mut ranges = ranges.iter().peekable();
        let mut at = 0;
        for (end, style) in std::mem::take(&mut self.runs) {
            while at < end {
                while ranges.next_if(|range| range.end <= at).is_some() {}
                let (stop, style) = match ranges.peek() {
                    Some(range) if range.start <= at => (range.end, style.patch(over)),
                    Some(range) => (range.start, style),
                    None => (end, style),
                };
                at = stop.min(end);
                self.end_run(at, style);
            }
        }
    }

    /// Lays a style under the text's own.
    pub fn underlay(&mut self, under: Style) {
        for (_, style) in &mut self.runs {
            *style = under.patch(*style);
        }
    }

    /// Makes the stand-ins for invisible characters stand out.
    pub fn mark_invisible(&mut self, theme: &Theme) {
        let stand_in = |(at, found): (usize, &str)| match found {
            "⟨" => {
                let digits = self.text[at..].strip_prefix("⟨U+")?;
                let rest = digits.trim_start_matches(|c: char| c.is_ascii_hexdigit()).strip_prefix('⟩')?;
                Some(at..self.text.len() - rest.len())
            }
            _ => Some(at..at + found.len()),
        };
        // Escapes and carriage returns fill ordinary tool output, and their stand-ins are plain enough.
        let is_marked = |c| matches!(c, '⟨' | '␀'..='␡') && c != '␛' && c != '␍';
        let ranges: Vec<_> = self.text.match_indices(is_marked).filter_map(stand_in).collect();
        self.overlay(&ranges, theme[Role::Invisible]);
    }

    /// The styled pieces of a range of the text.
    fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = (&str, Style)> {
        let first = self.runs.partition_point(|(end, _)| *end <= range.start);
        let mut at = range.start;
        self.runs[first..].iter().map_while(move |(end, style)| {
            let start = std::mem::replace(&mut at, range.end.min(*end));
            (start < range.end).then(|| (&self.text[start..at], *style))
        })
    }

    #[cfg(test)]
    fn styled(&self) -> Vec<(&str, Style)> {
        self.pieces(0..self.text.len()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlay_splits_runs_and_keeps_their_styles() {
        let red = Style::new().red();
        let bold = Style::new().bold();
        let mut rich = Rich::new("abc", red).with("def", Style::new());
        rich.overlay(&[1..2, 2..4], bold);
        assert_eq!(rich.styled(), [("a", red), ("bc", red.bold()), ("d", bold), ("ef", Style::new())]);
    }

    #[test]
    fn invisible_characters_stand_out() {
        let theme = crate::tui::theme::load(None).unwrap().remove(0);
        let mut rich = Rich::new("a\u{200B}\x07⟨b⟩", Style::new());
        rich.mark_invisible(&theme);
        assert_eq!(rich.styled(), [("a", Style::new()), ("⟨U+200B⟩␇", theme[Role::Invisible]), ("⟨b⟩", Style::new())]);
    }
}
