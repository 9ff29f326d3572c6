//! Themes: a style for each role, from `themes/*.toml` or from the user's own files.

use std::fs;
use std::ops::Index;
use std::path::{Path, PathBuf};

use ratatui::style::{Color, Modifier, Style};

use crate::config::document::{Document, Error, unknown, unless_absent};
use crate::rules::Level;

/// The first is the default.
const BUILT_IN: &[(&str, &str)] = &[
    ("terminal", include_str!("../../themes/terminal.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
    (MONO, include_str!("../../themes/mono.toml")),
];
/// The theme for when colour is off.
pub const MONO: &str = "mono";

macro_rules! roles {
    ($($role:ident $name:literal),* $(,)?) => {
        /// What a piece of the screen means. `themes/terminal.toml` says where each is used.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Role { $($role),* }
        const ROLES: &[&str] = &[$($name),*];
    };
}

roles! {
    Text "text", Muted "muted", Border "border", Title "title", Accent "accent", Selection "selection", Gap "gap",
    Prompt "prompt", Tool "tool", Thinking "thinking", Code "code", Link "link",
    ModelOnly "model-only", ScreenOnly "screen-only", Changed "changed",
    Error "error", Warning "warning", Note "note", Ok "ok",
    DiffScreen "diff-screen", DiffModel "diff-model", Match "match", Invisible "invisible",
    BarSystem "bar-system", BarTools "bar-tools", BarTalk "bar-talk", BarResults "bar-results", BarHidden "bar-hidden",
}

/// A level's mark and colour.
pub fn look_of(level: Level) -> (&'static str, Role) {
    let role = match level {
        Level::Error => Role::Error,
        Level::Warning => Role::Warning,
        Level::Note => Role::Note,
    };
    (level.mark(), role)
}

const EFFECTS: &[(&str, Modifier)] = &[
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underline", Modifier::UNDERLINED),
    ("reverse", Modifier::REVERSED),
    ("strike", Modifier::CROSSED_OUT),
];

/// The terminal's sixteen colours, in the order of their numbers.
pub const PALETTE: [(&str, Color); 16] = [
    ("black", Color::Black),
    ("red", Color::Red),
    ("green", Color::Green),
    ("yellow", Color::Yellow),
    ("blue", Color::Blue),
    ("magenta", Color::Magenta),
    ("cyan", Color::Cyan),
    ("white", Color::Gray),
    ("bright-black", Color::DarkGray),
    ("bright-red", Color::LightRed),
    ("bright-green", Color::LightGreen),
    ("bright-yellow", Color::LightYellow),
    ("bright-blue", Color::LightBlue),
    ("bright-magenta", Color::LightMagenta),
    ("bright-cyan", Color::LightCyan),
    ("bright-white", Color::White),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    pub name: String,
    styles: [Style; ROLES.len()],
}

impl Index<Role> for Theme {
    type Output = Style;

    fn index(&self, role: Role) -> &Style {
        &self.styles[role as usize]
    }
}

/// The names of the built-in themes, then of the user's own in the configuration folder.
pub fn names(folder: Option<&Path>) -> Result<Vec<String>, Error> {
    let mut names: Vec<String> = BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).collect();
    for (name, _) in own_files(folder)? {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

/// Every theme, in the order of [`names`]. A user's theme replaces a built-in one of the same name.
pub fn load(folder: Option<&Path>) -> Result<Vec<Theme>, Error> {
    let mut themes = Vec::new();
    for (name, text) in BUILT_IN {
        themes.push(Theme::parse(name, &Document::new(name, text), &themes)?);
    }
    let built_in = themes.clone();
    for (name, path) in own_files(folder)? {
        let Some(document) = Document::read(&path)? else { continue };
        let theme = Theme::parse(&name, &document, &built_in)?;
        match themes.iter_mut().find(|known| known.name == name) {
            Some(known) => *known = theme,
            None => themes.push(theme),
        }
    }
    Ok(themes)
}

fn own_files(folder: Option<&Path>) -> Result<Vec<(String, PathBuf)>, Error> {
    let Some(folder) = folder.map(|folder| folder.join("themes")) else { return Ok(Vec::new()) };
    let entries = fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut files: Vec<_> = unless_absent(&folder, entries)?
        .into_iter()
        .flatten()
        .filter_map(|entry| Some((entry.file_name().to_str()?.strip_suffix(".toml")?.to_owned(), entry.path())))
        .filter(|(name, path)| !name.starts_with('.') && path.is_file())
        .collect();
    files.sort();
    Ok(files)
}

impl Theme {
    /// Roles that the file leaves out come from its `base`, by default the first of `bases`.
    fn parse(name: &str, document: &Document, bases: &[Theme]) -> Result<Self, Error> {
        let entries = document.root()?.entries()?;
        let base = match entries.iter().find(|(key, _)| key.text() == "base") {
            Some((_, value)) => {
                value.word()?.one_of("theme", &bases.iter().map(|base| base.name.as_str()).collect::<Vec<_>>())?
            }
            None => 0,
        };
        let mut styles = bases.get(base).map_or([Style::new(); ROLES.len()], |base| base.styles);
        for (key, value) in entries.iter().filter(|(key, _)| key.text() != "base") {
            let role = key.one_of("role", ROLES)?;
            let word = value.word()?;
            styles[role] = parse_style(word.text()).map_err(|cause| word.error(cause))?;
        }
        Ok(Self { name: name.to_owned(), styles })
    }
}

/// Reads words such as `bold red on #202020`.
fn parse_style(text: &str) -> Result<Style, String> {
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match EFFECTS.iter().find(|(name, _)| *name == word) {
            Some((_, effect)) => style.add_modifier(*effect),
            None if word == "on" => style.bg(parse_colour(words.next().ok_or("expected a colour after \"on\"")?)?),
            None => style.fg(parse_colour(word)?),
        };
    }
    Ok(style)
}

fn parse_colour(word: &str) -> Result<Color, String> {
    if let Some(digits) = word.strip_prefix('#') {
        let is_hex = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let rgb = u32::from_str_radix(digits, 16).ok().filter(|_| is_hex);
        return rgb.map(Color::from_u32).ok_or_else(|| format!("expected six hex digits in \"{word}\""));
    }
    let named = PALETTE.iter().find(|(name, _)| *name == word).map(|(_, colour)| *colour);
    named.or_else(|| word.parse().ok().map(Color::Indexed)).ok_or_else(|| {
        let names = PALETTE.iter().map(|(name, _)| *name).chain(EFFECTS.iter().map(|(name, _)| *name));
        unknown("colour or effect", word, &names.collect::<Vec<_>>())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_own(text: &str) -> Result<Theme, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("themes")).unwrap();
        fs::write(folder.path().join("themes/mine.toml"), text).unwrap();
        assert_eq!(names(Some(folder.path())).unwrap().last().unwrap(), "mine");
        load(Some(folder.path())).map(|mut themes| themes.pop().unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn built_in_themes_set_every_role() {
        for (name, text) in BUILT_IN {
            let document = Document::new(name, text);
            let entries = document.root().unwrap().entries().unwrap();
            assert_eq!(entries.iter().map(|(key, _)| key.text()).collect::<Vec<_>>(), ROLES, "{name}");
        }
    }

    /// The contrast ratio that WCAG defines.
    fn contrast(a: Color, b: Color) -> f64 {
        let luminance = |colour| {
            let Color::Rgb(r, g, b) = colour else { panic!("{colour} is no RGB colour") };
            let linear = |channel: u8| ((f64::from(channel) / 255.0 + 0.055) / 1.055).powf(2.4);
            0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05
        };
        (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
    }

    #[test]
    fn text_is_legible_in_themes_with_their_own_background() {
        for theme in load(None).unwrap() {
            let Some(background) = theme[Role::Text].bg else { continue };
            let least = if theme.name == "high-contrast" { 7.0 } else { 4.5 };
            for (role, style) in ROLES.iter().zip(theme.styles) {
                if let Some(colour) = style.fg.filter(|_| !["border", "gap"].contains(role)) {
                    let ratio = contrast(colour, style.bg.unwrap_or(background));
                    assert!(ratio >= least, "{role} in {} has a contrast of {ratio:.1}", theme.name);
                }
            }
        }
    }

    #[test]
    fn an_own_theme_builds_on_its_base() {
        let theme = with_own("error = 'bold 208 on #010203'\nbase = 'light'").unwrap();
        assert_eq!(theme[Role::Error], Style::new().bold().fg(Color::Indexed(208)).bg(Color::Rgb(1, 2, 3)));
        assert_eq!(theme[Role::Text], load(None).unwrap()[2][Role::Text]);
    }

    #[test]
    fn a_slip_in_a_theme_names_its_line() {
        for (text, expected) in [
            ("\neror = 'red'", "mine.toml:2: unknown role \"eror\"; did you mean \"error\"?"),
            ("ok = 'bold gren'", "mine.toml:1: unknown colour or effect \"gren\"; did you mean \"green\"?"),
            ("ok = '#12'", "mine.toml:1: expected six hex digits in \"#12\""),
            ("ok = 'red on'", "mine.toml:1: expected a colour after \"on\""),
        ] {
            let error = with_own(text).unwrap_err();
            assert!(error.ends_with(expected), "{error}");
        }
    }
}
