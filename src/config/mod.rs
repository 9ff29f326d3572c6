//! The user's configuration: one TOML file, checked strictly so that a slip never passes in silence.

pub mod document;
pub mod expectations;
pub mod key;

use std::env;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use document::{Document, Error, Value};
use key::Key;

use crate::analysis::expectations::Expectation;

const SETTINGS: &[&str] = &["theme", "ascii", "mouse", "folders", "keys", "rules", "expect"];

/// What the user made of a rule's level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleLevel {
    Off,
    Note,
    Warning,
    Error,
}

const LEVELS: &[(&str, RuleLevel)] =
    &[("off", RuleLevel::Off), ("note", RuleLevel::Note), ("warning", RuleLevel::Warning), ("error", RuleLevel::Error)];

/// The names that the file may use. Their owners pass them in, so that there is one list of each.
pub struct Names<'a> {
    pub rules: &'a [&'a str],
    pub actions: &'a [&'a str],
    pub themes: &'a [&'a str],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub theme: Option<String>,
    pub ascii: bool,
    pub mouse: bool,
    /// Where to look for sessions, beside each harness's own folders.
    pub folders: Vec<PathBuf>,
    /// For an action's name, the keys that replace its default ones.
    pub keys: Vec<(String, Vec<Key>)>,
    pub rules: Vec<(String, RuleLevel)>,
    pub expectations: Vec<Expectation>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            theme: None,
            ascii: false,
            mouse: true,
            folders: Vec::new(),
            keys: Vec::new(),
            rules: Vec::new(),
            expectations: Vec::new(),
        }
    }
}

/// The folder that holds `config.toml` and `themes/`, whether or not it exists.
pub fn folder() -> Option<PathBuf> {
    match env::var_os("SIGHTLINE_CONFIG_DIR") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(etcetera::choose_base_strategy().ok()?.config_dir().join("sightline")),
    }
}

impl Config {
    /// Reads `config.toml` in the folder. Without one, the defaults hold.
    pub fn load(folder: &Path, names: &Names) -> Result<Self, Error> {
        match Document::read(&folder.join("config.toml"))? {
            Some(document) => Self::parse(&document, folder, names),
            None => Ok(Self::default()),
        }
    }

    /// Reads one setting alone, for a command that must work whatever else is wrong in the file.
    fn load_one<T: Default>(
        folder: &Path,
        setting: &str,
        parse: impl Fn(&Value) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(document) = Document::read(&folder.join("config.toml"))? else { return Ok(T::default()) };
        let entry = document.root()?.entries()?.into_iter().find(|(name, _)| name.text() == setting);
        entry.map_or(Ok(T::default()), |(_, value)| parse(&value))
    }

    pub fn load_rules(folder: &Path, rules: &[&str]) -> Result<Vec<(String, RuleLevel)>, Error> {
        Self::load_one(folder, "rules", |table| parse_rules(table, rules))
    }

    pub fn load_expectations(folder: &Path) -> Result<Vec<Expectation>, Error> {
        Self::load_one(folder, "expect", expectations::parse)
    }

    fn parse(document: &Document, folder: &Path, names: &Names) -> Result<Self, Error> {
        let mut config = Self::default();
        for (name, value) in document.root()?.entries()? {
            match SETTINGS[name.one_of("setting", SETTINGS)?] {
                "theme" => config.theme = Some(names.themes[value.word()?.one_of("theme", names.themes)?].to_owned()),
                "ascii" => config.ascii = value.boolean()?,
                "mouse" => config.mouse = value.boolean()?,
                "folders" => config.folders = value.words()?.iter().map(|path| resolve(path.text(), folder)).collect(),
                "keys" => config.keys = parse_keys(&value, names.actions)?,
                "expect" => config.expectations = expectations::parse(&value)?,
                _ => config.rules = parse_rules(&value, names.rules)?,
            }
        }
        Ok(config)
    }
}

fn parse_keys(table: &Value, actions: &[&str]) -> Result<Vec<(String, Vec<Key>)>, Error> {
    let mut bound: Vec<(String, Vec<Key>)> = Vec::new();
    for (action, value) in table.entries()? {
        action.one_of("action", actions)?;
        let mut keys = Vec::new();
        for word in value.words()? {
            let key: Key = word.text().parse().map_err(|reason| word.error(reason))?;
            if key.is_reserved() {
                return Err(word.error(format!("{key} keeps its usual meaning and cannot be bound")));
            }
            if let Some((other, _)) = bound.iter().find(|(_, keys)| keys.contains(&key)) {
                return Err(word.error(format!("the key \"{key}\" is already bound to \"{other}\"")));
            }
            keys.push(key);
        }
        bound.push((action.text().to_owned(), keys));
    }
    Ok(bound)
}

fn parse_rules(table: &Value, rules: &[&str]) -> Result<Vec<(String, RuleLevel)>, Error> {
    let levels: Vec<&str> = LEVELS.iter().map(|(name, _)| *name).collect();
    let mut set = Vec::new();
    for (rule, value) in table.entries()? {
        rule.one_of("rule", rules)?;
        set.push((rule.text().to_owned(), LEVELS[value.word()?.one_of("level", &levels)?].1));
    }
    Ok(set)
}

/// Expands a leading `~`. A relative path starts at the configuration folder, so it means the same everywhere.
fn resolve(path: &str, folder: &Path) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), etcetera::home_dir()) {
        (Ok(rest), Ok(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: Names =
        Names { rules: &["flag-lost", "truncated"], actions: &["quit", "next", "help"], themes: &["dark", "light"] };

    fn parse(text: &str) -> Result<Config, String> {
        Config::parse(&Document::new("config.toml", text), Path::new("/etc/s"), &NAMES).map_err(|e| e.to_string())
    }

    #[test]
    fn every_setting_is_read() {
        let text = "theme = 'light'\nascii = true\nmouse = false\nfolders = ['/logs', 'more']\n\
                    [keys]\nquit = 'x'\nnext = ['ctrl-n', 'f3']\nhelp = []\n[rules]\ntruncated = 'off'\n\
                    [[expect]]\ntool = 'bash'\noffered = false";
        let key = |name: &str| name.parse::<Key>().unwrap();
        let expected = Config {
            theme: Some("light".into()),
            ascii: true,
            mouse: false,
            folders: vec!["/logs".into(), "/etc/s/more".into()],
            keys: vec![
                ("quit".into(), vec![key("x")]),
                ("next".into(), vec![key("ctrl-n"), key("f3")]),
                ("help".into(), vec![]),
            ],
            rules: vec![("truncated".into(), RuleLevel::Off)],
            expectations: vec![Expectation::Offered("bash".into(), false)],
        };
        assert_eq!(parse(text), Ok(expected));
    }

    #[test]
    fn a_slip_is_reported_with_its_line_and_the_nearest_name() {
        for (text, expected) in [
            ("\ntheem = 'dark'", "config.toml:2: unknown setting \"theem\"; did you mean \"theme\"?"),
            ("theme = 'drak'", "config.toml:1: unknown theme \"drak\"; did you mean \"dark\"?"),
            ("theme = 'zzzzzz'", "config.toml:1: unknown theme \"zzzzzz\"; the choices are dark, light"),
            ("ascii = 'yes'", "config.toml:1: expected true or false, found string"),
            ("[rules]\nflag_lost = 'off'", "config.toml:2: unknown rule \"flag_lost\"; did you mean \"flag-lost\"?"),
            ("[rules]\n\ntruncated = 'warn'", "config.toml:3: unknown level \"warn\"; did you mean \"warning\"?"),
            ("[keys]\nqiut = 'x'", "config.toml:2: unknown action \"qiut\"; did you mean \"quit\"?"),
            ("[keys]\nquit = 'escpe'", "config.toml:2: unknown key \"escpe\"; did you mean \"esc\"?"),
            ("[keys]\nquit = 'x'\nhelp = 'x'", "config.toml:3: the key \"x\" is already bound to \"quit\""),
            ("[keys]\nhelp = 'ctrl-c'", "config.toml:2: ctrl-c keeps its usual meaning and cannot be bound"),
            ("keys = 3", "config.toml:1: expected a table, found integer"),
        ] {
            assert_eq!(parse(text), Err(expected.to_owned()));
        }
        assert!(parse("\n\ntheme = ").unwrap_err().starts_with("config.toml:3: "));
    }

    #[test]
    fn no_file_means_the_defaults() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(Config::load(folder.path(), &NAMES).unwrap(), Config::default());
    }
}
