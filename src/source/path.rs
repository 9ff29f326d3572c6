//! Paths, where systems differ and where a log has a say in them.

use std::path::{Path, PathBuf};

/// The real path of a regular file that lies inside `folder`, links resolved. Every path taken from a log must pass
/// through here, or the log could make sightline read, and put in a report, any file of the user's.
///
/// `path` must be spelled from `folder`. No other is even looked at, since on Windows a look at `\\host\share` logs in
/// to that host.
pub fn contained(folder: &Path, path: &Path) -> Option<PathBuf> {
    if !is_spelled_from(folder, path) {
        return None;
    }
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let real = path.canonicalize().inspect_err(|error| log::debug!("{}: {error}", path.display())).ok()?;
    // Windows gives both a `\\?\` prefix, which a long path cannot do without. So it is dropped only afterwards.
    let is_inside = real.starts_with(folder.canonicalize().ok()?) && real.is_file();
    is_inside.then(|| dunce::simplified(&real).to_owned())
}

fn is_spelled_from(folder: &Path, path: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(|rest| !rest.has_root())
}

/// The path with the system's own separator throughout. Windows takes both, and would print them mixed.
pub fn native(path: &Path) -> PathBuf {
    path.components().collect()
}

/// Whether two real, absolute paths name one folder. Windows keeps whatever case and prefix the folder was entered by.
pub fn is_same_folder(first: &Path, second: &Path) -> bool {
    let folded = |path| native(dunce::simplified(path)).to_string_lossy().to_lowercase();
    if cfg!(windows) { folded(first) == folded(second) } else { first == second }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_path_cannot_leave_its_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("session");
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("in.txt"), "").unwrap();
        std::fs::write(scratch.path().join("out.txt"), "").unwrap();
        let inside = contained(&folder, &folder.join("in.txt")).unwrap();
        assert!(!inside.to_string_lossy().starts_with(r"\\?\"), "{inside:?}");
        assert!(contained(&folder, &folder.join("../out.txt")).is_none());
        assert!(contained(&folder, &folder).is_none());
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(scratch.path().join("out.txt"), folder.join("link.txt")).unwrap();
            assert!(contained(&folder, &folder.join("link.txt")).is_none());
        }
    }

    #[test]
    fn a_name_that_replaces_the_folder_is_told_by_its_spelling() {
        for folder in ["", ".", "logs", "/logs"].map(Path::new) {
            assert!(is_spelled_from(folder, &folder.join("outputs/1.txt")), "{folder:?}");
            assert!(!is_spelled_from(folder, Path::new("//host/share/1.txt")), "{folder:?}");
        }
    }

    #[test]
    fn only_windows_has_other_spellings_of_a_folder() {
        assert!(is_same_folder(Path::new("/code/shop"), Path::new("/code/shop/")));
        for other in [r"c:\code\SHOP", "C:/Code/Shop/", r"\\?\C:\Code\Shop"] {
            assert_eq!(is_same_folder(Path::new(r"C:\Code\Shop"), Path::new(other)), cfg!(windows), "{other}");
        }
        assert!(!is_same_folder(Path::new(r"C:\Code\Shop"), Path::new(r"C:\Code\Shops")));
    }
}
