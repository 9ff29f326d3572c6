//! The files of `sample-sessions/`, built into the binary so that they work outside a checkout.

use std::fs::{self, File};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

macro_rules! built_in {
    ($($name:literal,)*) => { &[$(($name, include_bytes!(concat!("../../sample-sessions/", $name))),)*] };
}

const FILES: &[(&str, &[u8])] = built_in![
    "antigravity-absent-result.jsonl",
    "claude-code-refunds.jsonl",
    "claude-code-silent-hook.jsonl",
    "codex-script-completed.jsonl",
    "copilot-lost-flag.jsonl",
    "gemini-escape.jsonl",
    "opencode-silent-exit.json",
    "otel-swallowed-failure.jsonl",
    "pi-clean.jsonl",
    "pi-compaction.jsonl",
    "pi-control.jsonl",
    "pi-dropped-failure.jsonl",
    "pi-false-failure.jsonl",
    "pi-hidden-skill.jsonl",
    "pi-lost-flag.jsonl",
    "pi-notification.jsonl",
    "pi-three-axes.jsonl",
    "pi-unused-tool.jsonl",
    "requests-fed-back.jsonl",
    "requests-fed-back.log",
    "requests-swallowed-failure.jsonl",
    "requests-swallowed-failure.log",
    "tour/01-three-axes.toml",
    "tour/02-hidden-is-not-excluded.toml",
    "tour/03-the-envelope.toml",
    "tour/04-the-swallowed-400.toml",
    "tour/05-a-label-that-lies.toml",
    "tour/06-the-dropped-flag.toml",
    "tour/07-compaction.toml",
    "tour/08-offered-delivered-obeyed.toml",
    "tour/09-soft-hook-hard.toml",
    "tour/10-the-hidden-skill.toml",
    "tour/11-the-overview.toml",
    "tour/12-claude-code.toml",
];

/// 1 March 2026, before any sample is set, so that the files' times decide their order.
const MODIFIED_SINCE_EPOCH: Duration = Duration::from_secs(1_772_366_400);

/// The best one to see first. It is made the newest, so that it heads a list.
const FIRST: &str = "pi-dropped-failure.jsonl";

/// Writes the samples to a temporary folder, which is removed when the result is dropped.
pub fn unpack() -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("sightline-samples-").tempdir()?;
    for (name, bytes) in FILES {
        let path = folder.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(path)?;
        file.write_all(bytes)?;
        file.set_modified(
            SystemTime::UNIX_EPOCH + MODIFIED_SINCE_EPOCH + Duration::from_mins(u64::from(*name == FIRST)),
        )?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn no_sample_is_left_out() {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-sessions");
        let unpacked = unpack().unwrap();
        let files = walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        for file in files.filter(|file| !file.file_name().to_string_lossy().starts_with('.')) {
            let name = file.path().strip_prefix(&source).unwrap();
            let copy = fs::read(unpacked.path().join(name)).ok();
            assert!(copy == fs::read(file.path()).ok(), "add {} to FILES", name.display());
        }
    }
}
