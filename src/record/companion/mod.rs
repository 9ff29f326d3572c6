//! The extension that records pi from inside: loading it for one run, and installing it for all.
//!
//! The extension only passes what it sees to a `sightline` process of its own, which writes the capture. That keeps
//! the work off pi's thread, and the format in one place.

mod feed;

use std::ffi::OsString;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::launch::Launch;
use crate::evidence::folder;
pub use feed::receive;

const SOURCE: &str = include_str!("sightline.ts");
const RECORDER_SLOT: &str = r#"["sightline", "record", "--feed", "installed-companion"]"#;
/// Carries the path of the capture from `record`, through pi, to the process that writes it.
const CAPTURE_VARIABLE: &str = "SIGHTLINE_PI_CAPTURE";
/// pi loads a folder's extensions by name, and the first sees the most.
const INSTALLED_NAME: &str = "00-sightline.ts";
/// pi knows these only as its first argument; after `-e FILE` they would be a prompt.
const SUBCOMMANDS: [&str; 8] = ["auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"];

/// Makes the launch load the extension before all others.
pub(super) fn load(launch: &mut Launch, capture: &Path) -> Result<()> {
    if !launch.args.first().is_some_and(|first| SUBCOMMANDS.iter().any(|name| first == name)) {
        launch.set(CAPTURE_VARIABLE, capture.to_str().context("the capture's path is not valid Unicode")?);
        let source = source("companion")?;
        let file = match lasting_copy(&source) {
            Some(path) => path.into(),
            None => launch.scratch_file(".ts", &source)?,
        };
        launch.args.splice(0..0, [OsString::from("-e"), file]);
    }
    Ok(())
}

/// pi caches a compiled extension by its path and text, so a new file for each run would slow every start.
fn lasting_copy(source: &str) -> Option<PathBuf> {
    let path = folder::captures()?.with_file_name("sightline.ts");
    let written = replace(&path, source).inspect_err(|error| log::debug!("cannot write {}: {error}", path.display()));
    written.ok().map(|()| path)
}

/// In one step, since a pi that is starting may read the file at any moment.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)?;
    let mut file = tempfile::NamedTempFile::new_in(parent)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Installs or updates the extension, and returns where it is.
pub fn install() -> Result<PathBuf> {
    let path = installed_path()?;
    is_installed(&path)?;
    replace(&path, &source("installed-companion")?).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Removes the extension, and returns where it was.
pub fn uninstall() -> Result<Option<PathBuf>> {
    let path = installed_path()?;
    if !is_installed(&path)? {
        return Ok(None);
    }
    fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(Some(path))
}

/// Fails for a file of that name that is not ours.
fn is_installed(path: &Path) -> Result<bool> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        found => {
            let found = found.with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(
                found.lines().next() == SOURCE.lines().next(),
                "{} is not sightline's; move it away first",
                path.display()
            );
            Ok(true)
        }
    }
}

fn installed_path() -> Result<PathBuf> {
    let home = std::env::home_dir().context("there is no home folder");
    let agent = match std::env::var_os("PI_CODING_AGENT_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from) {
        Some(folder) => match folder.strip_prefix("~") {
            Ok(within) => home?.join(within),
            Err(_) => folder,
        },
        None => home?.join(".pi").join("agent"),
    };
    Ok(agent.join("extensions").join(INSTALLED_NAME))
}

/// The extension, set to start this very program with `--feed FEED`.
fn source(feed: &str) -> Result<String> {
    let program = std::env::current_exe().context("cannot find sightline's own path")?;
    let program = program.to_str().context("sightline's own path is not valid Unicode")?;
    let command = serde_json::to_string(&[program, "record", "--feed", feed])?;
    Ok(SOURCE.replacen(RECORDER_SLOT, &command, 1))
}
