//! Colours in tool output. Every other escape sequence stays what it is in the log: text.

use ratatui::style::{Color, Modifier, Style};

use super::Rich;
use crate::tui::theme::PALETTE;

pub fn render(text: &str, base: Style) -> Rich {
    let mut rich = Rich::default();
    let mut style = base;
    let mut written = 0;
    for (at, introducer) in text.match_indices("\x1b[") {
        let rest = &text[at + introducer.len()..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_digit() || b";:".contains(byte)).count();
        if rest[length..].starts_with('m') {
            rich.push(&text[written..at], style);
            style = apply(&rest[..length], style, base);
            written = at + introducer.len() + length + 1;
        }
    }
    rich.with(&text[written..], style)
}

/// Concealing and backgrounds are left out, since either can hide text.
fn apply(parameters: &str, mut style: Style, base: Style) -> Style {
    let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u8>().ok() };
    let mut codes = parameters.split(';');
    while let Some(code) = codes.next() {
        let mut parts = code.split(':');
        style = match parts.next().and_then(number) {
            Some(0) => base,
            Some(1) => style.bold(),
            Some(2) => style.dim(),
            Some(3) => style.italic(),
            Some(4) => style.underlined(),
            Some(22) => style.remove_modifier(Modifier::BOLD | Modifier::DIM),
            Some(23) => style.not_italic(),
            Some(24) => style.not_underlined(),
            Some(code @ 30..=37) => coloured(style, Some(Color::Indexed(code - 30)), base),
            Some(code @ 90..=97) => coloured(style, Some(Color::Indexed(code - 82)), base),
            Some(39) => coloured(style, None, base),
            Some(which @ (38 | 48 | 58)) => {
                let colour = if code.contains(':') {
                    extended(&mut parts.filter(|part| !part.is_empty()))
                } else {
                    extended(&mut codes)
                };
                if which == 38 { coloured(style, colour, base) } else { style }
            }
            _ => style,
        };
    }
    style
}

fn extended<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Color> {
    let mut next = || parts.next()?.parse::<u8>().ok();
    match next()? {
        5 => Some(Color::Indexed(next()?)),
        2 => Some(Color::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}

/// Black, white and the greys could match the background, so they are drawn as plain text.
fn coloured(style: Style, colour: Option<Color>, base: Style) -> Style {
    let fg = match colour {
        None | Some(Color::Indexed(0 | 7 | 8 | 15 | 16 | 231..)) => base.fg,
        Some(Color::Rgb(r, g, b)) if r.max(g).max(b) - r.min(g).min(b) < 48 => base.fg,
        Some(Color::Indexed(number @ ..16)) => Some(PALETTE[usize::from(number)].1),
        other => other,
    };
    Style { fg, ..style }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Style = Style::new();

    #[test]
    fn colours_become_styles() {
        let rich = render("\x1b[1;31mFAIL\x1b[m a \x1b[38;5;208mb\x1b[48;2;1;1;1;38:2::200:0:0mc", PLAIN);
        let orange = PLAIN.fg(Color::Indexed(208));
        let red = PLAIN.fg(Color::Rgb(200, 0, 0));
        assert_eq!(rich.styled(), [("FAIL", PLAIN.bold().red()), (" a ", PLAIN), ("b", orange), ("c", red)]);
    }

    #[test]
    fn other_sequences_stay_text() {
        assert_eq!(render("\x1b[2J\x1b]0;t\x07\x1b[31", PLAIN).text(), "␛[2J␛]0;t␇␛[31");
    }

    #[test]
    fn output_cannot_hide_itself() {
        assert_eq!(render("\x1b[8ma\x1b[30;40mb\x1b[38;2;22;24;29mc", PLAIN).styled(), [("abc", PLAIN)]);
    }
}
