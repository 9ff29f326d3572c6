//! The flags that change which rules run, at what level, and what is expected.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::config::document::unknown;
use crate::config::expectations;
use crate::rules::{self, Level, Levels, RULES, Rule};

#[derive(Args, Clone, Default)]
pub struct LevelFlags {
    /// Set a rule's level: error, warning, note or off (repeatable)
    #[arg(long, value_name = "RULE=LEVEL", value_delimiter = ',', value_parser = setting)]
    level: Vec<(&'static str, Option<Level>)>,
    /// Switch rules off (repeatable, or separated by commas)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    off: Vec<&'static Rule>,
    #[command(flatten)]
    expect: ExpectFlag,
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct ExpectFlag {
    /// Check the expectations in this TOML file, beside those in the configuration (repeatable)
    #[arg(long, value_name = "FILE")]
    expect: Vec<PathBuf>,
}

impl ExpectFlag {
    /// The configuration file's levels and expectations, with those of the named files added.
    pub fn levels(&self) -> Result<Levels> {
        let mut levels = super::preferences::levels()?;
        for path in &self.expect {
            levels.expectations.extend(expectations::load(path)?);
        }
        Ok(levels)
    }
}

impl LevelFlags {
    /// The flags, laid over the configuration file.
    pub fn levels(&self) -> Result<Levels> {
        let mut levels = self.expect.levels()?;
        levels.overrides.extend(self.level.iter().copied().chain(self.off.iter().map(|rule| (rule.name, None))));
        Ok(levels)
    }
}

pub fn rule(name: &str) -> Result<&'static Rule, String> {
    rules::find(name).ok_or_else(|| unknown("rule", name, &RULES.iter().map(|rule| rule.name).collect::<Vec<_>>()))
}

/// A level, or `None` for the word that stands for no level at all.
pub fn level_or(none: &str, word: &str) -> Result<Option<Level>, String> {
    let levels = [Level::Error, Level::Warning, Level::Note];
    match levels.into_iter().find(|level| level.into_str() == word) {
        None if word != none => Err(unknown("level", word, &[&levels.map(<&str>::from)[..], &[none]].concat())),
        level => Ok(level),
    }
}

fn setting(text: &str) -> Result<(&'static str, Option<Level>), String> {
    let (name, level) = text.split_once('=').ok_or("write it as RULE=LEVEL, such as retry-loop=error")?;
    Ok((rule(name)?.name, level_or("off", level)?))
}
