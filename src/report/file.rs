//! Writes a report to a file: never over anything but an earlier report, and in private if it holds secrets.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::discovery::is_named_as_json_lines;
use crate::source::unless_absent;

/// Enough for a page's head, or for Markdown's verdict and byline.
const HEAD_BYTES: u64 = 16 << 10;
#[cfg(unix)]
const PRIVATE_MODE: u32 = 0o600;

/// Whether writing there loses nothing: no file yet, a device or a pipe, an empty file, or a report.
pub fn is_replaceable(path: &Path) -> io::Result<bool> {
    let Some(metadata) = unless_absent(path.metadata())?.filter(Metadata::is_file) else { return Ok(true) };
    if metadata.len() == 0 {
        // A harness may have made its log and not written to it yet.
        return Ok(!is_named_as_json_lines(path));
    }
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    let head = String::from_utf8_lossy(&head);
    let is_page = head.starts_with("<!DOCTYPE html>") && head.contains(r#"<meta name="generator" content="sightline "#);
    let is_byline = |line: &str| line.starts_with("A post-mortem of ") && line.contains(", by sightline ");
    Ok(is_page || (head.starts_with("## ") && head.lines().any(is_byline)))
}

pub fn write(path: &Path, text: &str, is_private: bool) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true);
    #[cfg(unix)]
    if is_private {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, PRIVATE_MODE);
    }
    let mut file = options.open(path)?;
    if is_private {
        make_private(&file)?;
    }
    file.write_all(text.as_bytes())
}

/// Leaves a regular file to its owner alone. The log's own mode is no guide, since its folder may be what guards it.
#[cfg(unix)]
pub fn make_private(file: &File) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let metadata = file.metadata()?;
    let mode = metadata.permissions().mode() & 0o777;
    if metadata.is_file() && mode & !PRIVATE_MODE != 0 {
        file.set_permissions(std::fs::Permissions::from_mode(mode & PRIVATE_MODE))?;
    }
    Ok(())
}

/// On Windows a file takes the permissions of its folder.
#[cfg(not(unix))]
pub fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}
