//! Makes untrusted text safe to print, and makes what would be invisible visible.
//!
//! Invisible characters are one more way to hide text from a user, so they are drawn, never dropped.

use std::borrow::Cow;
use std::fmt::Write;

/// A pattern for the sequences that colour a line. `grep` and compilers put an "erase to the end" beside each.
pub const COLOUR_CODE: &str = r"\x1b\[[0-9;:]*[mK]|\x1b\(B";

const JOINER: char = '\u{200D}';

/// Replaces control and invisible characters by stand-ins such as `␛` and `⟨U+200B⟩`.
/// Newlines and tabs stay, and CRLF becomes a newline.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unseen) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 16);
    let mut previous = ' ';
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied().unwrap_or(' ');
        match c {
            '\r' if next == '\n' => {}
            _ if !is_unseen(c) || shapes_emoji(previous, c, next) => out.push(c),
            '\0'..='\x1f' => out.extend(char::from_u32(0x2400 + c as u32)),
            '\x7f' => out.push('␡'),
            _ => _ = write!(out, "⟨U+{:04X}⟩", c as u32),
        }
        previous = c;
    }
    Cow::Owned(out)
}

/// Whether a terminal would obey the character, or draw nothing for it. Newline and tab do not count.
pub fn is_unseen(c: char) -> bool {
    if c.is_ascii() {
        return c.is_control() && c != '\n' && c != '\t';
    }
    matches!(c,
        '\u{80}'..='\u{9F}' | '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
        | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
        | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF9}'..='\u{FFFB}'
        | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

/// A joiner or a presentation selector inside an emoji changes the picture, so it hides nothing.
fn shapes_emoji(previous: char, c: char, next: char) -> bool {
    match c {
        '\u{FE0E}' | '\u{FE0F}' => is_pictograph(previous) || next == '\u{20E3}',
        JOINER => (is_pictograph(previous) || previous == '\u{FE0F}') && is_pictograph(next),
        _ => false,
    }
}

fn is_pictograph(c: char) -> bool {
    matches!(c, '©' | '®' | '\u{203C}' | '\u{2049}' | '\u{2100}'..='\u{2BFF}' | '\u{3030}' | '\u{303D}' | '\u{3297}'
        | '\u{3299}' | '\u{1F000}'..='\u{1FAFF}')
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn control_sequences_become_text() {
        assert_eq!(visible("\x1b]0;x\x07\u{9b}2J\0"), "␛]0;x␇⟨U+009B⟩2J␀");
        assert_eq!(visible("a\r\nb\rc\td"), "a\nb␍c\td");
    }

    #[test]
    fn invisible_characters_are_drawn() {
        assert_eq!(visible("a\u{200B}b\u{202E}\u{E0041}"), "a⟨U+200B⟩b⟨U+202E⟩⟨U+E0041⟩");
        assert_eq!(visible("a\u{200D}b\u{FE0F}"), "a⟨U+200D⟩b⟨U+FE0F⟩");
    }

    #[test]
    fn emoji_and_korean_stay_whole() {
        for text in ["👨‍👩‍👧", "⚠️ 등록", "1️⃣", "❤️‍🔥"] {
            assert_eq!(visible(text), text);
        }
    }
}
