//! OpenCode: one SQLite database for all sessions, and the files that `opencode export` makes of them.

mod context;
mod conversation;
mod database;
mod export;
mod header;
mod parts;
mod sqlite;
mod tables;
#[cfg(test)]
mod tests;
mod tool;
mod wire;

use std::path::{Path, PathBuf};

use super::{Environment, Format, Harness};
use crate::debug_log::optional;

pub static HARNESS: Harness = Harness {
    name: "opencode",
    formats: &[
        Format::Database { detect: sqlite::detect, open: database::open, list: database::list },
        Format::Records { detect: export::detect, reader: |_| Box::new(export::Export) },
    ],
    folders: databases,
    is_session: |path| path.extension().is_some_and(|extension| extension == "db"),
    dialect: &wire::DIALECT,
    always_has_shell: true,
};

const NO_PROMPT: &str = "OpenCode stores neither the system prompt, the tools on offer, its mode reminders, nor a \
    plugin's edits to a request.";
const NO_HISTORY: &str = "Without OpenCode's journal of events, turns that were undone are gone.";
const NO_AGENTS: &str = "An export leaves out the sub-agents' own sessions. The database has them.";

/// The usual database, those of development builds, and the one that `OPENCODE_DB` names.
fn databases(environment: &Environment) -> Vec<PathBuf> {
    let folder = environment.path_or("XDG_DATA_HOME", ".local/share").join("opencode");
    let is_channel = |path: &PathBuf| file_name(path).starts_with("opencode-") && (HARNESS.is_session)(path);
    let beside =
        optional(&folder, std::fs::read_dir(&folder)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> = beside.filter(is_channel).collect();
    paths.push(folder.join("opencode.db"));
    paths.extend(environment.path("OPENCODE_DB").map(|named| folder.join(named)));
    paths.sort();
    paths.dedup();
    paths
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
