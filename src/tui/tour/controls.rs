//! The tour's keys, and the line that names them.

use ratatui::text::Line;

use super::language::Language;
use super::progress::Slide;
use crate::config::key::Key;
use crate::tui::keys::{Action, Keymap};
use crate::tui::lines::key_hints;
use crate::tui::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Guess(bool),
    Forward,
    Back,
    /// Down is positive.
    Move(isize),
    Lesson(usize),
    Contents,
    Explore,
    Language,
    Theme,
    Mouse,
    Quit,
}

impl Command {
    pub fn of(key: Key, keymap: &Keymap) -> Option<Self> {
        // With Hangul input switched on, the same keys type these letters.
        Some(match key.typed() {
            Some('y' | 'Y' | 'ㅛ') => Self::Guess(true),
            Some('n' | 'N' | 'ㅜ') => Self::Guess(false),
            Some('c' | 'ㅊ') => Self::Contents,
            Some('x' | 'ㅌ') => Self::Explore,
            Some('L') => Self::Language,
            Some(digit @ '0'..='9') => Self::Lesson((digit as usize - '0' as usize + 9) % 10),
            // A presenter's remote sends the page keys.
            _ => match keymap.action(key)? {
                Action::Right | Action::Fold | Action::Open | Action::PageDown => Self::Forward,
                Action::Left | Action::PageUp => Self::Back,
                Action::Up => Self::Move(-1),
                Action::Down => Self::Move(1),
                Action::Back | Action::Help => Self::Contents,
                Action::Theme => Self::Theme,
                Action::Mouse => Self::Mouse,
                Action::Quit => Self::Quit,
                _ => return None,
            },
        })
    }
}

pub fn hints(slide: Slide, language: Language, settings: &Settings, width: usize) -> Line<'static> {
    let words = language.words();
    let key = |action| settings.keymap.label(action);
    let back = (key(Action::Left), words.back);
    let explore = ("x".to_owned(), words.explore);
    let contents = ("c".to_owned(), words.lessons);
    let mut hints = match slide {
        Slide::Contents => {
            vec![(key(Action::Open), words.start), (format!("{} {}", key(Action::Up), key(Action::Down)), words.choose)]
        }
        Slide::Question(_) => vec![(key(Action::Right), words.reveal), back, explore, contents],
        Slide::Answer(_) => vec![(key(Action::Right), words.next), back, explore, contents],
        Slide::Recap => vec![back, contents],
    };
    hints.extend([("L".to_owned(), language.other().words().name), (key(Action::Quit), words.quit)]);
    key_hints(hints, 1, settings.theme(), width)
}
