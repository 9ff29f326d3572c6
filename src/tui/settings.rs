//! What the user chose for every screen: theme, keys, and what the terminal can draw.

use std::path::Path;

use anyhow::anyhow;
use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::style::Color;

use super::keys::Keymap;
use super::theme::{self, Theme};
use crate::config::Config;
use crate::config::document::unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    None,
    Indexed,
    True,
}

impl Colours {
    /// What the terminal says that it can do.
    pub fn offered() -> Self {
        if anstyle_query::truecolor() || cfg!(windows) { Self::True } else { Self::Indexed }
    }
}

pub struct Settings {
    pub keymap: Keymap,
    pub mouse: bool,
    /// Times are shown in it.
    pub zone: TimeZone,
    ascii: bool,
    colours: Colours,
    themes: Vec<Theme>,
    current: usize,
}

impl Settings {
    /// `folder` is the configuration folder, for the user's own themes.
    pub fn new(config: &Config, folder: Option<&Path>, colours: Colours) -> anyhow::Result<Self> {
        let mut themes = theme::load(folder)?;
        let names: Vec<&str> = themes.iter().map(|theme| theme.name.as_str()).collect();
        let mut current = match &config.theme {
            Some(name) => {
                names.iter().position(|known| known == name).ok_or_else(|| anyhow!(unknown("theme", name, &names)))?
            }
            None => 0,
        };
        if colours == Colours::None {
            themes.retain(|theme| theme.name == theme::MONO);
            current = 0;
        }
        let keymap = Keymap::new(&config.keys);
        Ok(Self {
            keymap,
            mouse: config.mouse,
            zone: TimeZone::system(),
            ascii: config.ascii,
            colours,
            themes,
            current,
        })
    }

    pub fn theme(&self) -> &Theme {
        &self.themes[self.current]
    }

    pub fn next_theme(&mut self) {
        self.current = (self.current + 1) % self.themes.len();
    }

    /// Fits a finished frame to the terminal. Doing it here, once, spares every view a second set of glyphs.
    pub fn adapt(&self, frame: &mut Buffer) {
        for cell in &mut frame.content {
            cell.fg = self.fit(cell.fg);
            cell.bg = self.fit(cell.bg);
            if self.ascii
                && let Some(plain) = cell.symbol().parse().ok().and_then(ascii_for)
            {
                cell.set_char(plain);
            }
        }
    }

    fn fit(&self, colour: Color) -> Color {
        match (self.colours, colour) {
            (Colours::None, _) => Color::Reset,
            (Colours::Indexed, Color::Rgb(r, g, b)) => Color::Indexed(nearest_indexed([r, g, b])),
            _ => colour,
        }
    }
}

/// The stand-in for a glyph of ours, one cell wide like the glyph.
fn ascii_for(glyph: char) -> Option<char> {
    Some(match glyph {
        '─' | '━' | '╌' | '–' | '—' => '-',
        '│' | '┃' | '┆' | '▏' => '|',
        '╱' => '/',
        '\u{2500}'..='\u{257F}' | '▸' | '✓' => '+',
        '▅'..='█' | '≠' => '#',
        '▁'..='▄' => '_',
        '▓' | '●' | '•' => '*',
        '▒' => '=',
        '░' => ':',
        '▚' => '%',
        '·' => '.',
        '▶' | '❯' | '›' | '→' | '⟩' | '▌' | '↳' => '>',
        '◀' | '‹' | '←' | '⟨' => '<',
        '↑' | '␀'..='␡' => '^',
        '↓' | '▾' => 'v',
        '✗' | '×' => 'x',
        '…' | '≈' | '⋯' => '~',
        '○' => 'o',
        '‖' | '“' | '”' => '"',
        _ => return None,
    })
}

/// The nearest of xterm's colour cube and grey ramp.
fn nearest_indexed(rgb: [u8; 3]) -> u8 {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let distance = |other: [u8; 3]| rgb.iter().zip(other).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    let cube = rgb.map(|channel| (0..6u8).min_by_key(|&at| LEVELS[usize::from(at)].abs_diff(channel)).unwrap_or(0));
    let mean = rgb.iter().map(|channel| channel / 3).sum::<u8>();
    let step = (mean.saturating_sub(3) / 10).min(23);
    if distance([8 + 10 * step; 3]) < distance(cube.map(|at| LEVELS[usize::from(at)])) {
        232 + step
    } else {
        16 + 36 * cube[0] + 6 * cube[1] + cube[2]
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;

    #[test]
    fn true_colours_fall_back_to_the_nearest_of_256() {
        assert_eq!([[255, 0, 0], [0, 0, 0], [0x16, 0x18, 0x1d], [255; 3]].map(nearest_indexed), [196, 16, 234, 231]);
    }

    #[test]
    fn a_plain_terminal_gets_no_colour_and_no_glyphs_but_keeps_the_text() {
        let config = Config { ascii: true, theme: Some("dark".into()), ..Config::default() };
        let settings = Settings::new(&config, None, Colours::None).unwrap();
        let mut frame = Buffer::with_lines(["┌─ ✗ 등록 é"]);
        frame.set_style(frame.area, Style::new().red());
        settings.adapt(&mut frame);
        assert_eq!(frame, Buffer::with_lines(["+- x 등록 é"]));
        assert_eq!(settings.theme().name, theme::MONO);
    }
}
