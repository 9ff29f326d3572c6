//! One line of text that the user edits, with the usual readline keys.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tui_input::InputRequest;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::app::Input;
use crate::config::key::Key;
use crate::text::visible::visible;

/// A paste of a whole file is a slip, not a query.
const MAX_BYTES: usize = 1024;

#[derive(Default)]
pub struct TextInput(tui_input::Input);

impl TextInput {
    pub fn text(&self) -> &str {
        self.0.value()
    }

    /// Returns whether the input was one for a text field.
    pub fn update(&mut self, input: &Input) -> bool {
        match input {
            Input::Paste(text) => self.insert(text.lines().next().unwrap_or_default()),
            Input::Key(key) if let Some(c) = key.typed() => self.insert(c.encode_utf8(&mut [0; 4])),
            Input::Key(key) if let Some(request) = edit(*key) => _ = self.0.handle(request),
            _ => return false,
        }
        true
    }

    fn insert(&mut self, text: &str) {
        let room = MAX_BYTES - self.text().len();
        for c in text[..text.floor_char_boundary(room)].chars() {
            self.0.handle(InputRequest::InsertChar(c));
        }
    }

    /// The text with its cursor, scrolled so that the cursor is within `width`.
    pub fn line(&self, width: usize) -> Line<'static> {
        let cursor: usize = self.text().chars().take(self.0.cursor()).map(char::len_utf8).sum();
        let (before, after) = self.text().split_at(cursor);
        let before = visible(before);
        let after = visible(after);
        let mut kept = before.graphemes(true);
        while kept.as_str().width() + 2 > width && kept.next().is_some() {}
        let mut rest = after.graphemes(true);
        let cursor = Span::styled(rest.next().unwrap_or(" ").to_owned(), Style::new().reversed());
        Line::from(vec![kept.as_str().to_owned().into(), cursor, rest.as_str().to_owned().into()])
    }
}

/// The crate's own table would take ctrl-b and ctrl-f from the lists under a prompt, and clear the line on ctrl-u.
fn edit(key: Key) -> Option<InputRequest> {
    Some(match (key.code, key.modifiers == KeyModifiers::CONTROL) {
        (KeyCode::Left, true) => InputRequest::GoToPrevWord,
        (KeyCode::Right, true) => InputRequest::GoToNextWord,
        (KeyCode::Left, false) => InputRequest::GoToPrevChar,
        (KeyCode::Right, false) => InputRequest::GoToNextChar,
        (KeyCode::Home, _) | (KeyCode::Char('a'), true) => InputRequest::GoToStart,
        (KeyCode::End, _) | (KeyCode::Char('e'), true) => InputRequest::GoToEnd,
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => InputRequest::DeletePrevChar,
        (KeyCode::Delete, _) => InputRequest::DeleteNextChar,
        (KeyCode::Char('w'), true) => InputRequest::DeletePrevWord,
        (KeyCode::Char('u'), true) => InputRequest::DeleteFromStart,
        (KeyCode::Char('k'), true) => InputRequest::DeleteTillEnd,
        _ => return None,
    })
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
        assert_eq!(after("one two", &["ctrl-left", "ctrl-u"]).text(), "two");
    }

    #[test]
    fn a_long_text_is_capped_and_scrolls() {
        let input = after(&"등".repeat(5000), &[]);
        assert_eq!(input.text().len(), 1023);
        assert_eq!(input.line(8).to_string(), "등등등 ");
    }
}
