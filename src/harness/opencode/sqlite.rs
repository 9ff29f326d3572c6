//! Reads a SQLite database that another program may be writing, without holding it up or leaving a file beside it.
//!
//! SQLite's own read-only mode is not enough: on a database in WAL mode it creates the `-wal` and `-shm` files, and
//! fails where it cannot. So the way in depends on which of those exist, and no connection outlasts one short read.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::source::Unreadable;

/// A commit shows in the files a moment before readers can see it, and some file systems round times to two seconds.
const SETTLE_TIME: Duration = Duration::from_secs(2);
const MAX_ATTEMPTS: usize = 20;
const RETRY_DELAY: Duration = Duration::from_millis(10);
const BUSY_TIMEOUT: Duration = Duration::from_millis(100);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
const LOCKLESS_VFS: &str = if cfg!(windows) { "win32-none" } else { "unix-none" };

pub fn detect(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
}

/// The length and time of the database and of its write-ahead log.
type Stamp = [Option<(u64, Option<SystemTime>)>; 2];

pub struct Sqlite {
    name: String,
    /// With links resolved, since the side files lie beside the real one.
    path: PathBuf,
    stamp: Stamp,
    /// When the stamp changed, until a look has been taken long enough after that.
    unsettled: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// A writer has the database open, or died with it open. In WAL mode, a reader's locks never make a writer wait.
    Shared,
    /// A copy that has its write-ahead log and no index of that. The index is built in memory.
    Detached,
    /// One file at rest.
    Unlocked,
}

impl Sqlite {
    pub fn new(path: &Path) -> Result<Self, Unreadable> {
        let name = path.display().to_string();
        let path = path.canonicalize().map_err(|error| Unreadable::io(&name, &error))?;
        Ok(Self { name, path, stamp: Stamp::default(), unsettled: None })
    }

    pub fn unreadable(&self, cause: impl ToString) -> Unreadable {
        Unreadable::new(&self.name, cause)
    }

    /// Whether a read could give anything new. This looks at the files' sizes and times, and opens none.
    pub fn may_have_changed(&mut self, now: Instant) -> bool {
        let stamp = self.stamp();
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            self.unsettled = Some(now);
        }
        let unsettled = self.unsettled.is_some();
        self.unsettled.take_if(|since| now.duration_since(*since) >= SETTLE_TIME);
        unsettled && stamp[0].is_some()
    }

    /// Runs queries on one consistent state of the database. They may be run more than once.
    pub fn read<T>(&self, queries: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T, Unreadable> {
        let mut cause = String::new();
        for _ in 0..MAX_ATTEMPTS {
            let before = self.stamp();
            let access = self.access();
            let outcome = self.connect(access).and_then(|connection| queries(&connection));
            // Without locks, only files that stood still vouch for what was read.
            let is_steady = self.stamp() == before;
            match outcome {
                Ok(value) if is_steady || access == Access::Shared => return Ok(value),
                Ok(_) => cause = "it keeps changing".into(),
                Err(error) if is_steady && access != Access::Shared => return Err(self.unreadable(error)),
                Err(error) => cause = error.to_string(),
            }
            std::thread::sleep(RETRY_DELAY);
        }
        Err(self.unreadable(cause))
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        path.into()
    }

    fn stamp(&self) -> Stamp {
        ["", "-wal"].map(|suffix| self.beside(suffix).metadata().ok().map(|file| (file.len(), file.modified().ok())))
    }

    fn access(&self) -> Access {
        match ["-wal", "-shm", "-journal"].map(|suffix| self.beside(suffix).metadata().ok().map(|file| file.len())) {
            [Some(_), Some(_), _] | [None, _, Some(1..)] => Access::Shared,
            [Some(1..), None, _] => Access::Detached,
            _ => Access::Unlocked,
        }
    }

    fn connect(&self, access: Access) -> rusqlite::Result<Connection> {
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), ESCAPED);
        let uri = match access {
            Access::Shared => format!("file:{path}?readonly_shm=1"),
            Access::Detached => format!("file:{path}?vfs={LOCKLESS_VFS}"),
            Access::Unlocked => format!("file:{path}?immutable=1"),
        };
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri, flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        // A view under one of the expected names could lead to the tables of credentials.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        if access == Access::Detached {
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        connection.execute_batch("BEGIN")?;
        Ok(connection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_at_rest_is_not_read_until_its_files_change() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("a.db");
        std::fs::write(&path, "").unwrap();
        let mut sqlite = Sqlite::new(&path).unwrap();
        let start = Instant::now();
        assert!(sqlite.may_have_changed(start));
        assert!(sqlite.may_have_changed(start + SETTLE_TIME));
        assert!(!sqlite.may_have_changed(start + SETTLE_TIME * 2));
        std::fs::write(sqlite.beside("-wal"), "more").unwrap();
        assert!(sqlite.may_have_changed(start + SETTLE_TIME * 3));
    }
}
