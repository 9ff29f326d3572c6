//! Where captures are kept, and the index that leads from a session to its captures.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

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
