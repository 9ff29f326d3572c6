//! Claude Code: a tree of records for each agent, from 1.0 on, and the stream that print mode writes.

mod agents;
mod attachment;
mod backlog;
mod chain;
mod conversation;
mod hook;
mod hook_runs;
mod journal;
mod launches;
mod markup;
mod notice;
mod queue;
mod reply;
mod result;
mod stream;
#[cfg(test)]
mod tests;
mod transcript;
mod user;
mod view;
mod wire;

use std::path::{Path, PathBuf};

use super::{Environment, Format, Harness};

pub static HARNESS: Harness = Harness {
    name: "claude-code",
    formats: &[
        Format::Records {
            detect: transcript::detect,
            reader: |target| Box::new(transcript::Transcript::open(&target.path)),
        },
        Format::Records { detect: stream::detect, reader: |_| Box::<stream::Stream>::default() },
    ],
    folders,
    is_session,
    dialect: &wire::DIALECT,
    always_has_shell: true,
};

fn folders(environment: &Environment) -> Vec<PathBuf> {
    // Some releases of 1.0 kept their files in the second place.
    let usual = || vec![environment.home.join(".claude"), environment.home.join(".config/claude")];
    let roots = environment.path("CLAUDE_CONFIG_DIR").map_or_else(usual, |root| vec![root]);
    roots.iter().map(|root| root.join("projects")).collect()
}

fn is_session(path: &Path) -> bool {
    let beside_a_log = |folder: &Path| folder.ends_with("subagents") || folder.ends_with("tool-results");
    path.extension().is_some_and(|extension| extension == "jsonl")
        && agents::id_of(path).is_none()
        && !path.ancestors().skip(1).take(3).any(beside_a_log)
}
