//! Walks folders for files that may be logs.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

const MAX_DEPTH: usize = 12;
const NEVER_LOGS: [&str; 4] = [".git", "node_modules", "target", "__pycache__"];

/// The regular files at or below a path. Links to files count; links to folders are not followed.
pub(super) fn files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_worth_a_look =
        |entry: &DirEntry| entry.depth() == 0 || !NEVER_LOGS.iter().any(|name| entry.file_name() == *name);
    let entries = WalkDir::new(root).max_depth(MAX_DEPTH).into_iter().filter_entry(is_worth_a_look).flatten();
    let is_file = |entry: &DirEntry| entry.file_type().is_file() || (entry.path_is_symlink() && entry.path().is_file());
    entries.filter(is_file).map(DirEntry::into_path)
}

/// The files whose names allow them to be logs, in order of name. Only their content can tell whether they are.
pub fn logs_in(folder: &Path) -> Vec<PathBuf> {
    const ENDINGS: [&str; 9] = ["jsonl", "ndjson", "json", "gz", "zst", "db", "sqlite", "log", "txt"];
    let may_be_log = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    };
    let mut logs: Vec<PathBuf> = files(folder).filter(may_be_log).collect();
    logs.sort();
    logs
}
