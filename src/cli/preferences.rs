//! The flags that every command takes, laid over the configuration file.

use std::io::IsTerminal;

use anyhow::Result;
use clap::{Args, ColorChoice};

use crate::config::{self, Config, Names, RuleLevel};
use crate::rules::{self, Level, Levels, RULES};
use crate::tui::settings::{Colours, Settings};
use crate::tui::{keys, theme};

#[derive(Args)]
#[command(next_help_heading = "Appearance")]
pub struct Appearance {
    /// When to use colour; auto honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value_t = ColorChoice::Auto)]
    color: ColorChoice,
    /// terminal, dark, light, high-contrast, colour-blind, mono, or one of your own
    #[arg(long, global = true, value_name = "NAME")]
    theme: Option<String>,
    /// Draw frames and marks in ASCII
    #[arg(long, global = true)]
    ascii: bool,
}

impl Appearance {
    /// Applies `--color` to all output.
    pub fn set_colour(&self) {
        match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto.write_global(),
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
    }

    /// What a full-screen view runs with.
    pub fn settings(&self) -> Result<Settings> {
        let mut config = config()?;
        config.theme = self.theme.clone().or(config.theme);
        config.ascii |= self.ascii;
        let colours = if super::output::wants_colour() { Colours::offered() } else { Colours::None };
        Settings::new(&config, config::folder().as_deref(), colours)
    }
}

/// Whether a full-screen view can run.
pub fn has_terminal() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Reads the configuration file.
pub fn config() -> Result<Config> {
    let Some(folder) = config::folder() else { return Ok(Config::default()) };
    let rules: Vec<&str> = RULES.iter().map(|rule| rule.name).collect();
    let themes = theme::names(Some(&folder))?;
    let themes: Vec<&str> = themes.iter().map(String::as_str).collect();
    Ok(Config::load(&folder, &Names { rules: &rules, actions: &keys::action_names(), themes: &themes })?)
}

/// The rules' levels and the expectations, as the configuration file sets them.
pub fn levels() -> Result<Levels> {
    let config = config()?;
    Ok(Levels { expectations: config.expectations, ..to_levels(config.rules) })
}

/// The levels only, whatever is wrong with the file's other settings.
pub fn levels_alone() -> Result<Levels> {
    let Some(folder) = config::folder() else { return Ok(Levels::default()) };
    Ok(to_levels(Config::load_rules(&folder, &RULES.iter().map(|rule| rule.name).collect::<Vec<_>>())?))
}

fn to_levels(set: Vec<(String, RuleLevel)>) -> Levels {
    let level = |level: RuleLevel| match level {
        RuleLevel::Off => None,
        RuleLevel::Note => Some(Level::Note),
        RuleLevel::Warning => Some(Level::Warning),
        RuleLevel::Error => Some(Level::Error),
    };
    let overrides = set.into_iter().filter_map(|(name, set)| Some((rules::find(&name)?.name, level(set))));
    Levels { overrides: overrides.collect(), ..Levels::default() }
}
