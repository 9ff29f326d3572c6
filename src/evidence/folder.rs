//! Where captures are kept, and the index that leads from a session to its captures.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::api::Header;
use crate::session::Session;
use crate::source::Input;
use crate::text::json::Document;

/// Enough for a capture's first line and the start of its second, or for any real index.
const HEAD: usize = 64 << 10;

/// The folder that `record` writes to by default, or `None` for a user with no home folder.
pub fn captures() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    Some(base.state_dir().unwrap_or_else(|| base.data_dir()).join("sightline").join("captures"))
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

/// The captures in `folder` that are, or may be, of a session, oldest first.
pub fn find(folder: &Path, session: &Session) -> Vec<PathBuf> {
    let index = session.about.id.as_ref().and_then(|id| head(&session_index(folder, id)?));
    let Some(index) = index else { return by_place_and_time(folder, session) };
    let log = session.store.path(Default::default()).canonicalize().ok();
    let is_for_log = |path: &PathBuf| {
        let header = head(path).and_then(|head| header(&head));
        header.is_some_and(|header| header.harness.is_empty() || header.harness == session.about.harness)
            && path.canonicalize().ok() != log
    };
    index.lines().map(PathBuf::from).filter(is_for_log).collect()
}

/// For a harness whose requests do not name their session: what was recorded in its folder while it ran.
fn by_place_and_time(folder: &Path, session: &Session) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
    let first = session.ids().find_map(|id| session.time(id));
    let Some((first, last)) = first.zip(session.ids().rev().find_map(|id| session.time(id))) else { return Vec::new() };
    let name = format!("-{}-", session.about.harness);
    let was_written = |path: &PathBuf| {
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        modified
            .and_then(|time| jiff::Timestamp::try_from(time).ok())
            .is_some_and(|time| time.as_millisecond() >= first)
    };
    let fits = |path: &PathBuf| {
        let head = head(path).unwrap_or_default();
        let is_unnamed =
            head.lines().nth(1).is_some_and(|line| line.len() > 20 && !line.starts_with(r#"{"type":"session""#));
        let is_here = |header: &Header| session.about.cwd.as_ref().is_none_or(|cwd| *cwd == header.cwd);
        is_unnamed && header(&head).is_some_and(|header| is_here(&header) && header.time <= Some(last))
    };
    let named = entries.flatten().filter(|entry| entry.file_name().to_string_lossy().contains(&name));
    let mut paths: Vec<PathBuf> = named.map(|entry| entry.path()).filter(was_written).filter(fits).collect();
    paths.sort();
    paths
}

fn head(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&Input::open_file(path).ok()?.read(0, HEAD)).into_owned())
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
