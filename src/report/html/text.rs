//! Redacted log text as page content: escaped, with its stand-ins and changed words marked.

use std::ops::Range;
use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

use crate::text::brief::{bytes, counted};
use crate::text::redact::Private;
use crate::text::visible::visible;

/// How much stands before the place where two long texts part.
const LEAD_BYTES: usize = 80;
/// About how many bytes fill a line of a pane.
const LINE_BYTES: usize = 72;

static STAND_INS: LazyLock<Regex> = LazyLock::new(|| {
    let redactions = Private::ALL.map(|private| regex::escape(private.stand_in())).join("|");
    Regex::new(&format!(r"(?:⟨U\+[0-9A-F]+⟩|[␀-␡])+|{redactions}")).expect("the pattern is a constant")
});

/// Text with its invisible characters drawn, and those and the redactions set apart from it.
pub fn marked(text: &str) -> Markup {
    let text = visible(text);
    let mut written = 0;
    html! {
        @for found in STAND_INS.find_iter(&text) {
            (text[std::mem::replace(&mut written, found.end())..found.start()])
            span.(if found.as_str().starts_with('[') { "redacted" } else { "unseen" }) { (found.as_str()) }
        }
        (text[written..])
    }
}

/// One of our own sentences, where backticks stand around code.
pub fn ticked(text: &str) -> Markup {
    html! { @for (at, piece) in text.split('`').enumerate() { @if at % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

/// The part of a text that a row holds.
#[derive(Default)]
pub struct Excerpt {
    pub text: String,
    /// The header or the wrapper that stands before the text's own words.
    header: String,
    /// How many bytes are left out before it and after it.
    around: [usize; 2],
    /// The words that the other side lacks.
    pub changes: Vec<Range<usize>>,
}

impl Excerpt {
    /// At most `budget` bytes that hold `focus` near their start. `unread` more bytes follow the text.
    pub fn new(text: &str, unread: usize, focus: usize, budget: usize) -> Self {
        let focus = text.floor_char_boundary(focus);
        let near = text.floor_char_boundary(focus.saturating_sub(LEAD_BYTES));
        let start = if focus < 2 * LEAD_BYTES {
            0
        } else {
            text[near..focus].find(['\n', ' ']).map_or(near, |at| near + at + 1)
        };
        let end = text.floor_char_boundary(start + budget);
        Self {
            text: text[start..end].trim_start_matches(['\r', '\n']).trim_end().to_owned(),
            header: String::new(),
            around: [start, text.len() - end + unread],
            changes: Vec::new(),
        }
    }

    pub fn after(self, header: String) -> Self {
        Self { header, ..self }
    }

    /// The first lines, and the rest to be opened.
    pub fn folded(&self, lines: usize) -> Markup {
        let (fold, [before, after]) = (self.fold(lines), self.around);
        let rest = self.text[fold..].trim_start_matches(['\r', '\n']);
        let tail = html! { @if after > 0 { span.cut { "… " (bytes(after as u64)) " left out" } } };
        html! {
            @if before > 0 { span.cut { (bytes(before as u64)) " in common …" } }
            (self.folded_header())
            (self.part(0..fold))
            @if rest.is_empty() { (tail) } @else {
                details {
                    summary { @match rest.lines().count() { 1 => "more", lines => (counted(lines, "more line")) } }
                    (self.part(self.text.len() - rest.len()..self.text.len())) (tail)
                }
            }
        }
    }

    fn folded_header(&self) -> Markup {
        html! { @if !self.header.is_empty() { details.lead { summary { "header" } (marked(&self.header)) } } }
    }

    /// The first lines alone, for a side that repeats the other.
    pub fn echo(&self, lines: usize) -> Markup {
        let fold = self.fold(lines);
        html! { (self.part(0..fold)) @if fold < self.text.len() || self.around[1] > 0 { " …" } }
    }

    /// Where so many lines of a pane end. A rest of one short line is not worth a click.
    fn fold(&self, lines: usize) -> usize {
        let text = &self.text;
        let most = self.text.floor_char_boundary(lines * LINE_BYTES);
        let by_lines = text[..most].match_indices('\n').nth(lines - 1).map(|(at, _)| at);
        let by_words = || text[..most].rfind(['\n', ' ']).filter(|&at| at + LINE_BYTES / 2 > most).unwrap_or(most);
        let fold = by_lines.unwrap_or_else(|| if most == text.len() { most } else { by_words() });
        if text.len() - fold < LINE_BYTES && !text[fold..].trim().contains('\n') {
            text.len()
        } else {
            text[..fold].trim_end().len()
        }
    }

    fn part(&self, range: Range<usize>) -> Markup {
        let within = |change: &Range<usize>| change.start.max(range.start)..change.end.min(range.end);
        let mut written = range.start;
        html! {
            @for change in self.changes.iter().map(within).filter(|change| !change.is_empty()) {
                (marked(&self.text[std::mem::replace(&mut written, change.end)..change.start]))
                mark { (marked(&self.text[change])) }
            }
            (marked(&self.text[written..range.end]))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_invisible_characters_become_text() {
        assert_eq!(
            marked("<b>\u{202E}[secret]").into_string(),
            r#"&lt;b&gt;<span class="unseen">⟨U+202E⟩</span><span class="redacted">[secret]</span>"#
        );
    }

    #[test]
    fn a_long_text_opens_at_its_focus_and_says_what_it_leaves_out() {
        let text = format!("{}\nhere {}", "등".repeat(100), "x".repeat(100));
        let page = Excerpt::new(&text, 1_000, 301, 10).folded(2).into_string();
        assert_eq!(
            page,
            r#"<span class="cut">301 B in common …</span>here xxxxx<span class="cut">… 1.1 kB left out</span>"#
        );
    }

    #[test]
    fn a_change_is_marked_on_both_sides_of_the_fold() {
        let excerpt = Excerpt { changes: vec![0..1, 2..5], ..Excerpt::new("a\nb\nc\nd", 0, 0, 99) };
        assert_eq!(
            excerpt.folded(2).into_string(),
            "<mark>a</mark>\n<mark>b</mark><details><summary>2 more lines</summary><mark>c</mark>\nd</details>"
        );
    }
}
