//! Keys as the configuration file spells them: `j`, `G`, `enter`, `ctrl-d`, `alt-left`, `f3`.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::document::unknown;

const NAMED: &[(&str, KeyCode)] = &[
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("tab", KeyCode::Tab),
    ("shift-tab", KeyCode::BackTab),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("page-up", KeyCode::PageUp),
    ("page-down", KeyCode::PageDown),
];
const PREFIXES: &[(&str, KeyModifiers)] = &[("ctrl-", KeyModifiers::CONTROL), ("alt-", KeyModifiers::ALT)];
const CONTROL_ALT: KeyModifiers = KeyModifiers::CONTROL.union(KeyModifiers::ALT);

/// Shift is no modifier here: it is already in the character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    pub const INTERRUPT: Self = Self { code: KeyCode::Char('c'), modifiers: KeyModifiers::CONTROL };
    pub const SUSPEND: Self = Self { code: KeyCode::Char('z'), modifiers: KeyModifiers::CONTROL };

    pub fn is_reserved(self) -> bool {
        self == Self::INTERRUPT || self == Self::SUSPEND
    }

    /// The character that the key types, if it types one.
    pub fn typed(self) -> Option<char> {
        self.code.as_char().filter(|_| self.modifiers.is_empty())
    }

    /// A terminal cannot tell Ctrl-D from Ctrl-d. Windows can, and with Caps Lock on it reports the first.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        match code {
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::CONTROL) => {
                Self { code: KeyCode::Char(c.to_ascii_lowercase()), modifiers }
            }
            _ => Self { code, modifiers },
        }
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let modifiers = event.modifiers & CONTROL_ALT;
        // Windows reports AltGr as Ctrl and Alt, with the character that it typed. No Unix terminal sends those so.
        let is_symbol = event.code.as_char().is_some_and(|c| !c.is_ascii_alphanumeric() && c != ' ');
        let is_alt_gr = modifiers == CONTROL_ALT && is_symbol;
        Self::new(event.code, if is_alt_gr { KeyModifiers::NONE } else { modifiers })
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut name = text;
        let mut modifiers = KeyModifiers::NONE;
        for (prefix, modifier) in PREFIXES {
            if let Some(rest) = name.strip_prefix(prefix) {
                name = rest;
                modifiers |= *modifier;
            }
        }
        let function = name.strip_prefix('f').and_then(|number| number.parse().ok()).filter(|n| (1..=24).contains(n));
        let code = if let Ok(c) = name.parse::<char>() {
            KeyCode::Char(c)
        } else if let Some(number) = function {
            KeyCode::F(number)
        } else {
            NAMED.iter().find(|(known, _)| *known == name).ok_or_else(|| unknown_key(text))?.1
        };
        Ok(Self::new(code, modifiers))
    }
}

fn unknown_key(text: &str) -> String {
    let last = text.rsplit(['-', '+']).next().unwrap_or(text).to_lowercase();
    let mut choices: Vec<String> = NAMED.iter().map(|(name, _)| (*name).to_owned()).collect();
    if last.len() < text.len() && (last.chars().count() == 1 || choices.contains(&last)) {
        choices.extend(PREFIXES.iter().map(|(prefix, _)| format!("{prefix}{last}")));
    }
    unknown("key", text, &choices.iter().map(String::as_str).collect::<Vec<_>>())
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (prefix, _) in PREFIXES.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            f.write_str(prefix)?;
        }
        match (NAMED.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => f.write_str(name),
            (None, KeyCode::F(number)) => write!(f, "f{number}"),
            (None, code) => write!(f, "{code}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_read_back_as_written() {
        for name in ["j", "G", "-", "f", "f12", "space", "ctrl-d", "ctrl-alt-left", "alt--", "shift-tab", "ㅂ"] {
            assert_eq!(name.parse::<Key>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn another_spelling_gets_ours_as_a_hint() {
        assert_eq!("Ctrl+D".parse::<Key>().unwrap_err(), "unknown key \"Ctrl+D\"; did you mean \"ctrl-d\"?");
        assert_eq!("PageUp".parse::<Key>().unwrap_err(), "unknown key \"PageUp\"; did you mean \"page-up\"?");
    }

    #[test]
    fn what_windows_reports_for_alt_gr_and_caps_lock_is_the_usual_key() {
        for (c, modifiers, name) in [
            ('[', CONTROL_ALT, "["),
            ('ł', CONTROL_ALT, "ł"),
            ('d', CONTROL_ALT, "ctrl-alt-d"),
            ('C', KeyModifiers::CONTROL, "ctrl-c"),
        ] {
            assert_eq!(Key::from(KeyEvent::new(KeyCode::Char(c), modifiers)), name.parse().unwrap());
        }
    }

    #[test]
    fn shift_is_part_of_the_character() {
        assert_eq!(Key::from(KeyEvent::new(KeyCode::Char('G'), KeyModifiers::SHIFT)), "G".parse().unwrap());
    }
}
