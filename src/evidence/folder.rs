//! Where captures are kept, and the index that leads from a session to its captures.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::api::Header;
use crate::session::Session;
use crate::source::unless_absent;
use crate::text::json::Document;

/// Enough for a capture's first line and the start of its second, or for any real index.
const HEAD_BYTES: u64 = 64 << 10;

/// The folder that `record` writes to by default, or `None` for a user with no home folder.
pub fn captures() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    let within = |folder: PathBuf| folder.join("sightline").join("captures");
    // Only Windows has no folder for state. Its data folder roams to other machines, and its cache folder is the local
    // one. Captures that are already in the first are still found.
    let on_windows = || Some(within(base.data_dir())).filter(|old| old.is_dir()).unwrap_or(within(base.cache_dir()));
    Some(base.state_dir().map_or_else(on_windows, within))
}

/// The file in `folder` that lists a session's captures, one path a line.
///
/// Ids come from logs and requests, so one that is not a plain file name has no index.
pub fn session_index(folder: &Path, session: &str) -> Option<PathBuf> {
    let plain = session.len() <= 128
        && session.starts_with(|c: char| c.is_ascii_alphanumeric())
        && session.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    plain.then(|| folder.join("sessions").join(session))
}

/// The captures in `folder` that are, or may be, of a session, oldest first. One that cannot be read may be.
/// The error is for the index or the folder.
pub fn find(folder: &Path, session: &Session) -> Result<Vec<PathBuf>, (PathBuf, io::Error)> {
    let index = session.about.id.as_ref().and_then(|id| session_index(folder, id));
    let index = index.map(|path| unless_absent(head(&path)).map_err(|error| (path, error))).transpose()?;
    let Some(index) = index.flatten() else {
        return by_place_and_time(folder, session).map_err(|error| (folder.to_owned(), error));
    };
    let log = session.store.path(Default::default()).canonicalize().ok();
    let is_for_log = |path: &PathBuf| {
        let is_of_harness = |header: Header| header.harness.is_empty() || header.harness == session.about.harness;
        may_fit(path, |head| header(head).is_none_or(is_of_harness)) && path.canonicalize().ok() != log
    };
    Ok(index.lines().map(PathBuf::from).filter(is_for_log).collect())
}

/// For a harness whose requests do not name their session: what was recorded in its folder while it ran.
fn by_place_and_time(folder: &Path, session: &Session) -> io::Result<Vec<PathBuf>> {
    let Some(entries) = unless_absent(std::fs::read_dir(folder))? else { return Ok(Vec::new()) };
    let first = session.ids().find_map(|id| session.time(id));
    let last = session.ids().rev().find_map(|id| session.time(id));
    let Some((first, last)) = first.zip(last) else { return Ok(Vec::new()) };
    let name = format!("-{}-", session.about.harness);
    let is_older = |path: &Path| {
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        modified.and_then(|time| jiff::Timestamp::try_from(time).ok()).is_some_and(|time| time.as_millisecond() < first)
    };
    let fits = |head: &str| {
        let is_unnamed =
            head.lines().nth(1).is_some_and(|line| line.len() > 20 && !line.starts_with(r#"{"type":"session""#));
        let is_here = |header: &Header| session.about.cwd.as_ref().is_none_or(|cwd| *cwd == header.cwd);
        is_unnamed && header(head).is_some_and(|header| is_here(&header) && header.time <= Some(last))
    };
    let mut paths = Vec::new();
    for entry in entries {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().to_string_lossy().contains(&name) && !is_older(&path) && may_fit(&path, fits) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

/// A capture that has been removed is no loss. One that cannot be read is passed on, so that the failure is told.
fn may_fit(path: &Path, fits: impl Fn(&str) -> bool) -> bool {
    match unless_absent(head(path)) {
        Ok(head) => head.is_some_and(|head| fits(&head)),
        Err(_) => true,
    }
}

fn head(path: &Path) -> io::Result<String> {
    // Opening a pipe could block.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn header(head: &str) -> Option<Header> {
    Header::of(Document::parse(head.lines().next()?)?.root())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_cannot_name_a_file_outside_the_index() {
        let folder = Path::new("captures");
        assert_eq!(session_index(folder, "01a2-b_c"), Some(folder.join("sessions").join("01a2-b_c")));
        for id in ["", "..", "../x", "/x", "a/b", "a\\b", &"a".repeat(129)] {
            assert_eq!(session_index(folder, id), None, "{id}");
        }
    }
}
