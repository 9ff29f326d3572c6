//! A harness's settings, each with the place that it comes from.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Launch, Upstream};

/// A value, and where the user set it.
#[derive(Clone)]
pub struct Setting {
    pub value: String,
    pub place: Place,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Environment,
    CommandLine,
    UserFile(PathBuf),
    /// A file that came with the project, and so perhaps from a stranger.
    ProjectFile(PathBuf),
    /// A file whose settings beat any that `record` can give.
    ManagedFile(PathBuf),
    /// A file that the harness reads only under a condition that cannot be told from outside.
    Uncertain(PathBuf, &'static str),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Environment => out.write_str("the environment"),
            Self::CommandLine => out.write_str("the command's arguments"),
            Self::UserFile(path) | Self::ProjectFile(path) | Self::ManagedFile(path) | Self::Uncertain(path, _) => {
                path.display().fmt(out)
            }
        }
    }
}

impl Setting {
    /// The value of the setting, which is called `name`, if the harness is sure to use it.
    pub fn certain(&self, name: &str) -> Result<&str> {
        if let Place::Uncertain(_, condition) = self.place {
            bail!("cannot tell whether {name} in {} applies: that depends on {condition}", self.place);
        }
        Ok(&self.value)
    }

    pub fn upstream(&self, name: &str) -> Result<Upstream> {
        let url = self.certain(name).map_err(|error| anyhow::anyhow!("{error}; name the URL with --upstream"))?;
        let upstream: Upstream = url.parse().with_context(|| format!("{name} in {}", self.place))?;
        // The harness would first ask whether the folder is trusted. Following the file here would skip that question.
        if !upstream.is_local() && matches!(self.place, Place::ProjectFile(_)) {
            bail!(
                "{name} in {} sends requests, with your key, to {}; if you trust it, name that URL with --upstream",
                self.place,
                upstream.origin()
            );
        }
        Ok(upstream)
    }

    /// Fails if `record` cannot give the setting another value.
    pub fn ensure_changeable(&self, name: &str) -> Result<()> {
        if let Place::ManagedFile(_) = self.place {
            bail!("cannot record: {name} is fixed by {}, so requests cannot be sent through the recorder", self.place);
        }
        Ok(())
    }
}

/// The variables that a harness sees, the strongest first: those of the environment, and those that its files set.
#[derive(Clone, Default)]
pub struct Variables(Vec<(String, Setting)>);

impl Variables {
    pub fn of_environment(launch: &Launch) -> Self {
        let mut variables = Self::default();
        variables.add_environment(launch);
        variables
    }

    pub fn add_environment(&mut self, launch: &Launch) {
        let text = |text: &std::ffi::OsString| text.to_string_lossy().into_owned();
        self.add(&Place::Environment, launch.inherited.iter().map(|(name, value)| (text(name), text(value))));
    }

    /// Adds some that are weaker than all before.
    pub fn add(&mut self, place: &Place, pairs: impl IntoIterator<Item = (String, String)>) {
        self.0.extend(pairs.into_iter().map(|(name, value)| (name, Setting { value, place: place.clone() })));
    }

    /// Every place that sets a variable, even to nothing.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Setting> {
        self.0.iter().filter(move |(key, _)| is_same_variable(key, name)).map(|(_, setting)| setting)
    }

    /// A variable that is set and not empty.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        let strongest = self.all(name).next().filter(|setting| !setting.value.is_empty())?;
        // A file that only repeats the environment leaves nothing to doubt.
        let is_doubtful = matches!(strongest.place, Place::ProjectFile(_) | Place::Uncertain(..));
        let confirms = |other: &&Setting| other.place == Place::Environment && other.value == strongest.value;
        self.all(name).find(confirms).filter(|_| is_doubtful).or(Some(strongest))
    }

    /// The first of some variables that is set.
    pub fn first(&self, names: &[&'static str]) -> Option<(&'static str, &Setting)> {
        names.iter().find_map(|&name| Some((name, self.get(name)?)))
    }
}

pub fn is_same_variable(first: &str, second: &str) -> bool {
    if cfg!(windows) { first.eq_ignore_ascii_case(second) } else { first == second }
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Null if there is no such file. Comments are allowed.
pub fn read_json(path: &Path) -> Result<serde_json::Value> {
    let Some(text) = read(path)? else { return Ok(serde_json::Value::Null) };
    let parsed = serde_json::from_reader(json_comments::StripComments::new(text.as_bytes()));
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

/// The text of a `.env` file. A folder of that name, as Python's tools make, has none.
pub fn read_dotenv(path: &Path) -> Result<String> {
    let text = if path.is_dir() { None } else { read(path)? };
    Ok(text.unwrap_or_default())
}
