//! What a harness needs to know of the machine to say where its sessions are.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// The home folder and the environment's variables. Tests make their own.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub home: PathBuf,
    pub variables: HashMap<OsString, OsString>,
    /// Where `record` keeps its captures.
    pub captures: Option<PathBuf>,
}

impl Environment {
    pub fn current(captures: Option<PathBuf>) -> Self {
        Self { home: std::env::home_dir().unwrap_or_default(), variables: std::env::vars_os().collect(), captures }
    }

    /// The path in a variable, if that is set and not empty.
    pub fn path(&self, variable: &str) -> Option<PathBuf> {
        let value = self.variables.get(&OsString::from(variable)).filter(|value| !value.is_empty())?;
        Some(self.expand(value.into()))
    }

    /// The path in a variable, or else one under the home folder.
    pub fn path_or(&self, variable: &str, under_home: &str) -> PathBuf {
        self.path(variable).unwrap_or_else(|| self.home.join(under_home))
    }

    /// Resolves a leading `~`.
    pub fn expand(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix("~").map(|rest| self.home.join(rest)).unwrap_or(path)
    }
}
