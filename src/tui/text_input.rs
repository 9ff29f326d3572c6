//! One line of text that the user edits, with the usual readline keys.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::app::Input;
use crate::config::key::Key;
use crate::text::visible::visible;

/// A paste of a whole file is a slip, not a query.
const MAX_BYTES: usize = 1024;

#[derive(Default)]
pub struct TextInput {
    text: String,
    cursor: usize,
}

impl TextInput {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns whether the input was one for a text field.
    pub fn update(&mut self, input: &Input) -> bool {
        match input {
            Input::Paste(text) => self.insert(text.lines().next().unwrap_or_default()),
            Input::Key(key) => match key.typed() {
                Some(c) => self.insert(c.encode_utf8(&mut [0; 4])),
                None => return self.edit(*key),
            },
            Input::Click(_) | Input::Wheel(_) => return false,
        }
        true
    }

    fn insert(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(MAX_BYTES - self.text.len())];
        self.text.insert_str(self.cursor, text);
        self.cursor += text.len();
    }

    fn edit(&mut self, key: Key) -> bool {
        let (before, after) = self.text.split_at(self.cursor);
        let previous = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let next = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let word = before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Left, _) => self.cursor = previous,
            (KeyCode::Right, _) => self.cursor = next,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.cursor = 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.cursor = self.text.len(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.delete(previous, self.cursor),
            (KeyCode::Delete, _) => self.delete(self.cursor, next),
            (KeyCode::Char('w'), true) => self.delete(word, self.cursor),
            (KeyCode::Char('u'), true) => self.delete(0, self.cursor),
            (KeyCode::Char('k'), true) => self.delete(self.cursor, self.text.len()),
            _ => return false,
        }
        true
    }

    fn delete(&mut self, from: usize, to: usize) {
        self.text.drain(from..to);
        self.cursor = from;
    }

    /// The text with its cursor, scrolled so that the cursor is within `width`.
    pub fn line(&self, width: usize) -> Line<'static> {
        let (before, after) = self.text.split_at(self.cursor);
        let before = visible(before);
        let after = visible(after);
        let mut kept = before.graphemes(true);
        while kept.as_str().width() + 2 > width && kept.next().is_some() {}
        let mut rest = after.graphemes(true);
        let cursor = Span::styled(rest.next().unwrap_or(" ").to_owned(), Style::new().reversed());
        Line::from(vec![kept.as_str().to_owned().into(), cursor, rest.as_str().to_owned().into()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(paste: &str, keys: &[&str]) -> TextInput {
        let mut input = TextInput::default();
        input.update(&Input::Paste(paste.into()));
        for key in keys {
            assert!(input.update(&Input::Key(key.parse().unwrap())));
        }
        input
    }

    #[test]
    fn editing_goes_by_grapheme_and_word() {
        assert_eq!(after("a👨‍👩‍👧등", &["left", "backspace", "x"]).text(), "ax등");
        assert_eq!(after("one two ", &["ctrl-w"]).text(), "one ");
        assert_eq!(after("one\ntwo", &["home", "delete", "right", "ctrl-k"]).text(), "n");
    }

    #[test]
    fn a_long_text_is_capped_and_scrolls() {
        let input = after(&"등".repeat(5000), &[]);
        assert_eq!(input.text().len(), 1023);
        assert_eq!(input.line(8).to_string(), "등등등 ");
    }
}
