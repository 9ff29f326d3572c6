//! Lays rows out for a width: side by side where there is room, and else one side above the other.

use std::borrow::Cow;

use textwrap::WordSplitter;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::text::visible::visible;
use crate::view::{Tone, Words};

/// From these widths texts, and short facts, stand side by side.
const WIDE: usize = 100;
const WIDE_FOR_FACTS: usize = 72;
const LABEL_WIDTH: usize = 14;
const INDENT: &str = "  ";
const DIVIDER: &str = " │ ";
pub const LETTERS: [&str; 2] = ["A", "B"];
pub const TONES: [Tone; 2] = [Tone::Error, Tone::Ok];
const SIGNS: [&str; 2] = ["- ", "+ "];

pub enum Row {
    /// Wrapped, with its later lines under the text that follows the lead.
    Text {
        lead: Words,
        text: Words,
    },
    /// Cut to one line.
    Line(Words),
    /// Lines of A and of B.
    Sides([Vec<Words>; 2]),
    /// The letters over the columns, where there are columns.
    SideHeadings,
    FactHeadings,
    Fact(&'static str, [Words; 2]),
}

impl Row {
    pub fn text(text: Words) -> Self {
        Self::Text { lead: Words::default(), text }
    }

    pub fn indented(text: Words) -> Self {
        Self::Text { lead: Words::new(Tone::Plain, INDENT), text }
    }

    pub fn blank() -> Self {
        Self::Line(Words::default())
    }
}

/// With no width, as in a pipe, nothing is wrapped or cut.
pub fn lay_out(rows: &[Row], width: Option<usize>) -> Vec<Words> {
    let room = width.unwrap_or(usize::MAX);
    let is_wide = width.is_some_and(|width| width >= WIDE);
    let has_fact_columns = width.is_some_and(|width| width >= WIDE_FOR_FACTS);
    let letters = LETTERS.map(|letter| Words::new(Tone::Strong, letter));
    let mut lines = Vec::new();
    for row in rows {
        match row {
            Row::Text { lead, text } => lines.extend(hang(lead, text, room)),
            Row::Line(words) => lines.push(cut(words, room)),
            Row::SideHeadings if is_wide => lines.extend(columns(INDENT, letters.clone().map(|it| vec![it]), room)),
            Row::FactHeadings if has_fact_columns => lines.extend(fact_columns("", &letters, room)),
            Row::SideHeadings | Row::FactHeadings => {}
            Row::Sides(sides) if is_wide => {
                let column = column_width(INDENT, room);
                for at in 0..sides[0].len().max(sides[1].len()) {
                    let cell = |side: usize| sides[side].get(at).map(|text| hang(&sign(side), text, column));
                    lines.extend(columns(INDENT, [0, 1].map(|side| cell(side).unwrap_or_default()), room));
                }
            }
            Row::Sides(sides) => {
                for (side, texts) in sides.iter().enumerate() {
                    let lead = Words::new(Tone::Plain, INDENT).then(sign(side));
                    lines.extend(texts.iter().flat_map(|text| hang(&lead, text, room)));
                }
            }
            Row::Fact(label, cells) if has_fact_columns => lines.extend(fact_columns(label, cells, room)),
            Row::Fact(label, cells) => {
                let lead = |label: &str, who: &str| Words::new(Tone::Muted, format!("{label:LABEL_WIDTH$}{who}: "));
                if cells[0] == cells[1] {
                    lines.extend(hang(&lead(label, "both"), &cells[0], room));
                } else {
                    lines.extend(hang(&lead(label, LETTERS[0]), &cells[0], room));
                    lines.extend(hang(&lead("", LETTERS[1]), &cells[1], room));
                }
            }
        }
    }
    lines
}

fn sign(side: usize) -> Words {
    Words::new(TONES[side], SIGNS[side])
}

fn column_width(lead: &str, width: usize) -> usize {
    (width - lead.width() - DIVIDER.width()) / 2
}

fn fact_columns(label: &str, cells: &[Words; 2], width: usize) -> Vec<Words> {
    let lead = format!("{label:LABEL_WIDTH$}");
    columns(&lead, cells.each_ref().map(|cell| wrap(cell, column_width(&lead, width))), width)
}

fn columns(lead: &str, [left, right]: [Vec<Words>; 2], width: usize) -> Vec<Words> {
    let line = |at: usize| {
        let lead = if at == 0 { lead.to_owned() } else { " ".repeat(lead.width()) };
        let left = left.get(at).cloned().unwrap_or_default();
        let padding = " ".repeat(column_width(&lead, width).saturating_sub(left.to_string().width()));
        let right = right.get(at).cloned().unwrap_or_default();
        let divider = if right.is_empty() { DIVIDER.trim_end() } else { DIVIDER };
        Words::new(Tone::Muted, lead).then(left).with(Tone::Muted, padding + divider).then(right)
    };
    (0..left.len().max(right.len())).map(line).collect()
}

fn hang(lead: &Words, text: &Words, width: usize) -> Vec<Words> {
    let taken = lead.to_string().width();
    let lines = wrap(text, width.saturating_sub(taken)).into_iter().enumerate();
    lines
        .map(|(at, line)| if at == 0 { lead.clone() } else { Words::new(Tone::Plain, " ".repeat(taken)) }.then(line))
        .collect()
}

/// The characters as they will be drawn, so that their widths are right.
fn cells(words: &Words) -> Vec<(Tone, char)> {
    let plain = |c: char| if c == '\t' || c == '\n' { ' ' } else { c };
    words.parts().flat_map(|(tone, text)| visible(text).chars().map(|c| (tone, plain(c))).collect::<Vec<_>>()).collect()
}

fn joined(cells: &[(Tone, char)]) -> Words {
    let runs = cells.chunk_by(|a, b| a.0 == b.0);
    runs.fold(Words::default(), |words, run| words.with(run[0].0, run.iter().map(|cell| cell.1).collect::<String>()))
}

fn cut(words: &Words, width: usize) -> Words {
    let cells = cells(words);
    let text: String = cells.iter().map(|&(_, c)| c).collect();
    if text.width() <= width {
        return joined(&cells);
    }
    let (kept, _) = text.unicode_truncate(width.saturating_sub(1));
    joined(&cells[..kept.chars().count()]).with(Tone::Muted, "…")
}

fn wrap(words: &Words, width: usize) -> Vec<Words> {
    let cells = cells(words);
    let text: String = cells.iter().map(|&(_, c)| c).collect();
    let options = textwrap::Options::new(width.max(1)).word_splitter(WordSplitter::NoHyphenation);
    let mut rest = &cells[..];
    let with_tones = |line: &Cow<str>| {
        let (taken, after) = rest.split_at(line.chars().count());
        // The spaces at a break are on neither line.
        rest = &after[after.iter().take_while(|&&(_, c)| c == ' ').count()..];
        joined(taken)
    };
    textwrap::wrap(&text, options).iter().map(with_tones).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(rows: &[Row], width: Option<usize>) -> Vec<String> {
        lay_out(rows, width).iter().map(Words::to_string).collect()
    }

    fn sides(texts: [&str; 2]) -> Row {
        Row::Sides(texts.map(|text| vec![Words::new(Tone::Plain, text)]))
    }

    #[test]
    fn sides_stand_side_by_side_only_where_there_is_room() {
        let rows = [sides(["Use tabs.", "Use spaces."])];
        assert_eq!(drawn(&rows, Some(105)), [format!("  {:50} │ + Use spaces.", "- Use tabs.")]);
        assert_eq!(drawn(&rows, Some(80)), ["  - Use tabs.", "  + Use spaces."]);
        assert_eq!(drawn(&rows, None), drawn(&rows, Some(80)));
    }

    #[test]
    fn a_line_is_cut_between_whole_graphemes() {
        let cut = |width| cut(&Words::new(Tone::Plain, "a❤\u{FE0F}b등"), width).to_string();
        assert_eq!([6, 5, 4, 3].map(cut), ["a❤\u{FE0F}b등", "a❤\u{FE0F}b…", "a❤\u{FE0F}…", "a…"]);
    }

    #[test]
    fn no_line_is_wider_than_the_screen_or_holds_a_control_character() {
        let text = "등록 \u{1b}[2J\tword ".repeat(40);
        let words = Words::new(Tone::Plain, &text);
        let rows = [sides([&text, &text]), Row::Line(words.clone()), Row::Fact("calls", [words.clone(), words])];
        for width in [40, 72, 80, 100, 161] {
            for line in drawn(&rows, Some(width)) {
                assert!(line.width() <= width && !line.contains(char::is_control), "{width}: {line}");
            }
        }
    }
}
