//! Walks folders for files that may be logs, and keeps account of all that it leaves out.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::source::{self, Unreadable};

const TOOL_FOLDERS: [&str; 3] = [".git", "node_modules", "__pycache__"];
const JSON_LINES_ENDINGS: [&str; 2] = ["jsonl", "ndjson"];
const OTHER_ENDINGS: [&str; 9] = ["json", "pb", "binpb", "gz", "zst", "db", "sqlite", "log", "txt"];
/// These are read with their database.
const SIDE_FILE_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];
const HEAD_BYTES: u64 = 256;

/// What lies at or below a path, at any depth.
#[derive(Default)]
pub struct Contents {
    /// Regular files and links to them, in no order.
    pub files: Vec<PathBuf>,
    /// Those that were walked.
    pub folders: Vec<PathBuf>,
    /// Tools' own folders, and links to folders, which could lead anywhere.
    pub skipped_folders: Vec<PathBuf>,
    pub unreadable: Vec<Unreadable>,
}

impl Contents {
    /// A path that does not exist has none.
    pub fn of(root: &Path) -> Self {
        let mut contents = Self::default();
        let mut entries = WalkDir::new(source::native(root)).into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if is_tool_folder(&entry) => {
                    entries.skip_current_dir();
                    contents.skipped_folders.push(entry.into_path());
                }
                Ok(entry) => contents.add(entry),
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    contents.fail(&path, &error.into_io_error().unwrap_or_else(|| io::Error::other("a loop of links")));
                }
            }
        }
        contents.skipped_folders.sort();
        contents
    }

    fn add(&mut self, entry: DirEntry) {
        let is_link = entry.path_is_symlink();
        let kind = if is_link { entry.path().metadata().map(|file| file.file_type()) } else { Ok(entry.file_type()) };
        match kind {
            Ok(kind) if kind.is_file() => self.files.push(entry.into_path()),
            Ok(kind) if kind.is_dir() && is_link && entry.depth() > 0 => self.skipped_folders.push(entry.into_path()),
            Ok(kind) if kind.is_dir() => self.folders.push(entry.into_path()),
            Ok(_) => {}
            // A log that a link promises is missed, though no file is there.
            Err(error) if is_named_as_json_lines(entry.path()) => {
                self.unreadable.push(Unreadable::io(entry.path().display(), &error));
            }
            Err(error) => self.fail(entry.path(), &error),
        }
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => log::debug!("{}: {error}", path.display()),
            _ => self.unreadable.push(Unreadable::io(path.display(), error)),
        }
    }
}

/// Cargo marks its build folder. Any other `target` may be a project of that name.
fn is_tool_folder(entry: &DirEntry) -> bool {
    let is_build_folder = || entry.file_name() == "target" && entry.path().join("CACHEDIR.TAG").exists();
    let is_inner_folder = entry.depth() > 0 && entry.file_type().is_dir();
    is_inner_folder && (TOOL_FOLDERS.iter().any(|name| entry.file_name() == *name) || is_build_folder())
}

/// Whether the name or the first bytes allow a file to be a log. One that cannot be opened may be anything.
pub fn may_be_log(path: &Path) -> bool {
    let opens_like_log = || {
        let mut head = Vec::new();
        let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        read.is_err() || source::may_hold_records(&head)
    };
    is_named_as_log(path) || opens_like_log()
}

pub fn is_named_as_log(path: &Path) -> bool {
    let is_side_file = SIDE_FILE_ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending));
    !is_side_file && (is_named_as_json_lines(path) || has_ending(path, &OTHER_ENDINGS))
}

pub fn is_named_as_json_lines(path: &Path) -> bool {
    has_ending(path, &JSON_LINES_ENDINGS)
}

/// An ending counts before what rotation or a backup adds, as in `a.jsonl.1`, `a.jsonl-20260102` and `a.jsonl~`.
fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut words = name.split('.').skip(1).filter_map(|part| part.split(|c: char| !c.is_ascii_alphabetic()).next());
    words.any(|word| endings.iter().any(|ending| word.eq_ignore_ascii_case(ending)))
}
