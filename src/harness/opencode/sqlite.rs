//! Reads a SQLite database that another program may be writing, without holding it up or leaving a file beside it.
//!
//! SQLite's own read-only mode is not enough. On a database in WAL mode it creates the `-wal` and `-shm` files, and its
//! shared lock keeps a writer that exits from removing them. So a read takes no lock, and is made again if a checkpoint
//! ran meanwhile: only a checkpoint changes pages that a snapshot has seen.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::source::Unreadable;

/// A commit shows in the files a moment before readers can see it, and some file systems round times to two seconds.
const SETTLE_TIME: Duration = Duration::from_secs(2);
const MAX_ATTEMPTS: usize = 20;
/// An exit is one checkpoint. A writer that spoils this many reads in a row is busy, and the next take read locks.
const LOCKLESS_ATTEMPTS: usize = 4;
const RETRY_DELAY: Duration = Duration::from_millis(10);
const BUSY_TIMEOUT: Duration = Duration::from_millis(100);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
const LOCKLESS_VFS: &str = if cfg!(windows) { "win32-none" } else { "unix-none" };
/// Its salts change whenever the log starts again. See <https://sqlite.org/walformat.html> for both files.
const WAL_HEADER: Range<usize> = 0..32;
/// `nBackfillAttempted`, which a checkpoint sets before it writes to the database.
const SHM_CHECKPOINT: Range<usize> = 128..132;

pub fn detect(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
}

/// The length and time of a file, if it exists.
type FileStamp = Option<(u64, Option<SystemTime>)>;
/// Of the database and of its write-ahead log.
type Stamp = [FileStamp; 2];

/// While this stays the same, a snapshot holds. Commits do not change it, since they only add to the log.
#[derive(PartialEq, Eq)]
struct Epoch {
    database: FileStamp,
    wal_header: Option<Vec<u8>>,
    checkpoint: Option<Vec<u8>>,
}

pub struct Sqlite {
    name: String,
    /// With links resolved, since the side files lie beside the real one.
    path: PathBuf,
    stamp: Stamp,
    /// When the stamp changed, until a look has been taken long enough after that.
    unsettled: Option<Instant>,
    /// Kept for a round of reads, since opening one goes through the whole write-ahead log.
    snapshot: RefCell<Option<(Epoch, Connection)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// The database alone, which has all that was committed.
    Immutable,
    /// The database and its write-ahead log, whose index is built in memory.
    WithLog,
    /// As any reader does it. In WAL mode, a reader's locks never make a writer wait.
    Locked,
}

impl Sqlite {
    pub fn new(path: &Path) -> Result<Self, Unreadable> {
        let name = path.display().to_string();
        let path = dunce::canonicalize(path).map_err(|error| Unreadable::io(&name, &error))?;
        Ok(Self { name, path, stamp: Stamp::default(), unsettled: None, snapshot: RefCell::default() })
    }

    pub fn unreadable(&self, cause: impl ToString) -> Unreadable {
        Unreadable::new(&self.name, cause)
    }

    /// Whether a read could give anything new. This looks at the files' sizes and times, and opens none.
    pub fn may_have_changed(&mut self, now: Instant) -> bool {
        self.snapshot.take();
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
        for attempt in 0..MAX_ATTEMPTS {
            let epoch = self.epoch();
            let access = self.access(attempt);
            let kept = self.snapshot.take().filter(|(since, _)| *since == epoch && access != Access::Locked);
            let connection = kept.map_or_else(|| self.connect(access), |(_, connection)| Ok(connection));
            let outcome = connection.and_then(|connection| Ok((queries(&connection)?, connection)));
            let is_steady = self.epoch() == epoch;
            match outcome {
                Ok((value, _)) if access == Access::Locked => return Ok(value),
                Ok((value, connection)) if is_steady => {
                    self.snapshot.replace(Some((epoch, connection)));
                    return Ok(value);
                }
                Ok((_, connection)) => {
                    // Windows would not let a log be removed while this has it open.
                    drop(connection);
                    cause = "it keeps changing".into();
                }
                Err(error) if is_steady && access != Access::Locked => return Err(self.unreadable(error)),
                Err(error) => cause = error.to_string(),
            }
            log::debug!("{}: reading again: {cause}", self.name);
            if access != Access::Immutable
                && let Err(error) = self.remove_stray_log()
            {
                log::warn!("{}: an empty -wal file may be left: {error}", self.name);
            }
            std::thread::sleep(RETRY_DELAY);
        }
        Err(self.unreadable(cause))
    }

    /// SQLite cannot be told not to create the log. If the writer removed it in the instant between our look and
    /// SQLite's, an empty one is back. Every connection in WAL mode holds a lock, so without any, nobody uses it.
    #[cfg(unix)]
    fn remove_stray_log(&self) -> io::Result<()> {
        use rustix::fs::{FlockOperation, fcntl_lock};

        let is_stray = || self.length("-wal") == Some(0) && self.length("-shm").is_none();
        let deadline = Instant::now() + BUSY_TIMEOUT;
        while is_stray() {
            // An exclusive lock needs a handle that may write. Closing it releases the lock.
            let database = File::options().write(true).open(&self.path)?;
            match fcntl_lock(&database, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) if is_stray() => return std::fs::remove_file(self.beside("-wal")),
                Err(error) if Instant::now() > deadline => return Err(error.into()),
                _ => std::thread::sleep(RETRY_DELAY),
            }
        }
        Ok(())
    }

    /// Windows refuses to remove a file that a connection has open.
    #[cfg(not(unix))]
    fn remove_stray_log(&self) -> io::Result<()> {
        let is_stray = self.length("-wal") == Some(0) && self.length("-shm").is_none();
        if is_stray { std::fs::remove_file(self.beside("-wal")) } else { Ok(()) }
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        path.into()
    }

    fn stamp(&self) -> Stamp {
        ["", "-wal"].map(|suffix| self.beside(suffix).metadata().ok().map(|file| (file.len(), file.modified().ok())))
    }

    fn length(&self, suffix: &str) -> Option<u64> {
        self.beside(suffix).metadata().ok().map(|file| file.len())
    }

    /// `None` if the file is not there, or too short.
    fn bytes(&self, suffix: &str, range: Range<usize>) -> Option<Vec<u8>> {
        let mut file = File::open(self.beside(suffix)).ok()?;
        let mut bytes = vec![0; range.len()];
        file.seek(SeekFrom::Start(range.start as u64)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        Some(bytes)
    }

    fn epoch(&self) -> Epoch {
        let [database, _] = self.stamp();
        Epoch { database, wal_header: self.bytes("-wal", WAL_HEADER), checkpoint: self.bytes("-shm", SHM_CHECKPOINT) }
    }

    fn access(&self, attempt: usize) -> Access {
        match ["-wal", "-shm", "-journal"].map(|suffix| self.length(suffix)) {
            // Not in WAL mode, and in the middle of a write.
            [None, _, Some(1..)] => Access::Locked,
            [Some(_), Some(_), _] if attempt >= LOCKLESS_ATTEMPTS => Access::Locked,
            [Some(1..), ..] => Access::WithLog,
            _ => Access::Immutable,
        }
    }

    fn connect(&self, access: Access) -> rusqlite::Result<Connection> {
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), ESCAPED);
        let uri = match access {
            Access::Locked => format!("file:{path}?readonly_shm=1"),
            Access::WithLog => format!("file:{path}?vfs={LOCKLESS_VFS}"),
            Access::Immutable => format!("file:{path}?immutable=1"),
        };
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri, flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        // A view under one of the expected names could lead to the tables of credentials.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        if access == Access::WithLog {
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

    /// A database in WAL mode with the numbers 1 and 2 in its log.
    fn writer(path: &Path) -> Connection {
        let db = Connection::open(path).unwrap();
        db.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)").unwrap();
        db
    }

    fn sum(db: &Connection) -> rusqlite::Result<i64> {
        db.query_row("SELECT sum(n) FROM t", [], |row| row.get(0))
    }

    #[test]
    fn a_writer_that_exits_during_a_read_takes_its_side_files_along() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("a.db");
        let writer = RefCell::new(Some(writer(&path)));
        let read = Sqlite::new(&path).unwrap().read(|db| {
            let sum = sum(db);
            writer.take().inspect(|writer| writer.execute_batch("INSERT INTO t VALUES (4)").unwrap());
            sum
        });
        assert_eq!(read, Ok(7));
        // Windows does not let the writer remove the log that we have open.
        assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), if cfg!(windows) { 2 } else { 1 });
    }

    #[test]
    fn a_log_that_sqlite_brings_back_is_removed() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("a.db");
        let writer = RefCell::new(Some(writer(&path)));
        // The first query is what opens the log.
        let read = Sqlite::new(&path).unwrap().read(|db| {
            writer.take();
            sum(db)
        });
        assert_eq!(read, Ok(3));
        assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 1);
    }
}
