//! Every query that is made of OpenCode's database.
//!
//! The database also holds accounts and credentials. Only `session`, `message`, `part` and `event` may be named here.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::header::{Header, Id};
use crate::harness::Listed;
use crate::text::json::Document;
use crate::text::time::Millis;

/// About how many bytes are fetched at once.
const BATCH_BYTES: usize = 4 << 20;

/// A row, with its JSON as stored.
pub enum Change {
    Event { kind: String, data: Vec<u8> },
    Message { id: Id, data: Vec<u8> },
    Part { message: Id, id: Id, data: Vec<u8> },
}

/// How far one session has been read.
#[derive(Clone)]
pub enum Cursor {
    /// The `seq` of the last event.
    Events(i64),
    Rows(RowCursor),
}

#[derive(Clone)]
pub struct RowCursor {
    /// The time and id of the last message.
    last: (Millis, String),
    /// How many messages there were up to that one.
    count: i64,
    /// Rows that were updated before this time have been read as they are.
    updated: Millis,
}

#[derive(Default)]
pub struct Batch {
    pub changes: Vec<Change>,
    size: usize,
}

impl Batch {
    /// Whether there may be more to fetch.
    pub fn is_full(&self) -> bool {
        self.size >= BATCH_BYTES
    }

    fn data(&mut self, row: &Row, column: usize) -> Result<Vec<u8>> {
        let bytes = bytes(row, column)?;
        self.size += bytes.len() + size_of::<Change>();
        Ok(bytes.to_vec())
    }

    /// Takes a row of id and data.
    fn message(&mut self, row: &Row) -> Result<()> {
        let data = self.data(row, 1)?;
        self.changes.push(Change::Message { id: Id::new(&text(row, 0)?), data });
        Ok(())
    }

    /// Takes a row of id, data and message id.
    fn part(&mut self, row: &Row) -> Result<()> {
        let data = self.data(row, 1)?;
        self.changes.push(Change::Part { message: Id::new(&text(row, 2)?), id: Id::new(&text(row, 0)?), data });
        Ok(())
    }
}

fn bytes<'a>(row: &'a Row, column: usize) -> Result<&'a [u8]> {
    Ok(match row.get_ref(column)? {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes,
        _ => &[],
    })
}

fn text(row: &Row, column: usize) -> Result<String> {
    Ok(String::from_utf8_lossy(bytes(row, column)?).into_owned())
}

fn has_table(db: &Connection, name: &str) -> Result<bool> {
    db.prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([name])
}

pub fn is_opencode(db: &Connection) -> Result<bool> {
    Ok(has_table(db, "session")? && has_table(db, "message")? && has_table(db, "part")?)
}

/// The sessions that are no sub-agent's, newest first.
pub fn top_level(db: &Connection) -> Result<Vec<Listed>> {
    let sql = "SELECT id, title, directory, time_updated FROM session WHERE parent_id IS NULL
        ORDER BY time_updated DESC, id";
    let listed = |row: &Row| {
        Ok(Listed { id: text(row, 0)?, title: text(row, 1)?, folder: text(row, 2)?, updated: row.get(3).unwrap_or(0) })
    };
    db.prepare(sql)?.query_map([], listed)?.collect()
}

/// The ids that open with a prefix, in order, so that an exact match is the first.
pub fn matching(db: &Connection, prefix: &str) -> Result<Vec<String>> {
    let sql = "SELECT id FROM session WHERE substr(id, 1, length(?1)) = ?1 ORDER BY id";
    db.prepare(sql)?.query_map([prefix], |row| text(row, 0))?.collect()
}

pub fn children(db: &Connection, parent: &str) -> Result<Vec<String>> {
    let sql = "SELECT id FROM session WHERE parent_id = ? ORDER BY time_created, id";
    db.prepare(sql)?.query_map([parent], |row| text(row, 0))?.collect()
}

pub fn header(db: &Connection, id: &str) -> Result<Option<Header>> {
    let sql = "SELECT title, directory, version, time_created, revert FROM session WHERE id = ?";
    let header = |row: &Row| {
        Ok(Header {
            id: id.to_owned(),
            title: text(row, 0)?,
            folder: text(row, 1)?,
            version: text(row, 2)?,
            created: row.get(3).unwrap_or(0),
            revert: Document::parse(bytes(row, 4)?).and_then(|revert| Header::undone(revert.root())),
        })
    };
    db.query_row(sql, [id], header).optional()
}

impl Cursor {
    /// The journal serves only if it has the session from its creation, which it has not after an upgrade or an import.
    pub fn start(db: &Connection, session: &str) -> Result<Self> {
        let sql = "SELECT type FROM event WHERE aggregate_id = ? ORDER BY seq LIMIT 1";
        let first = || db.query_row(sql, [session], |row| text(row, 0)).optional();
        if has_table(db, "event")? && first()?.is_some_and(|kind| kind.starts_with("session.created")) {
            return Ok(Self::Events(i64::MIN));
        }
        Ok(Self::Rows(RowCursor { last: (Millis::MIN, String::new()), count: 0, updated: Millis::MIN }))
    }

    /// Fetches what is next; `None` if something that was read is no longer there. `look_back` asks for the rows that
    /// have been updated in place as well, which takes a pass over the session.
    pub fn fetch(&mut self, db: &Connection, session: &str, look_back: bool) -> Result<Option<Batch>> {
        let mut batch = Batch::default();
        let is_intact = match self {
            Self::Events(last) => events(db, session, last, &mut batch)?,
            Self::Rows(cursor) => {
                let is_intact = !look_back || cursor.updates(db, session, &mut batch)?;
                cursor.additions(db, session, &mut batch)?;
                is_intact
            }
        };
        Ok(is_intact.then_some(batch))
    }
}

fn events(db: &Connection, session: &str, last: &mut i64, batch: &mut Batch) -> Result<bool> {
    let mut known = db.prepare("SELECT 1 FROM event WHERE aggregate_id = ? AND seq = ?")?;
    if *last != i64::MIN && !known.exists(params![session, *last])? {
        return Ok(false);
    }
    let mut query = db.prepare("SELECT seq, type, data FROM event WHERE aggregate_id = ? AND seq > ? ORDER BY seq")?;
    let mut rows = query.query(params![session, *last])?;
    while !batch.is_full()
        && let Some(row) = rows.next()?
    {
        *last = row.get(0)?;
        let data = batch.data(row, 2)?;
        batch.changes.push(Change::Event { kind: text(row, 1)?, data });
    }
    Ok(true)
}

impl RowCursor {
    fn updates(&mut self, db: &Connection, session: &str, batch: &mut Batch) -> Result<bool> {
        let (time, id) = &self.last;
        let sql = "SELECT count(*) FROM message WHERE session_id = ? AND (time_created, id) <= (?, ?)";
        if db.query_row(sql, params![session, time, id], |row| row.get::<_, i64>(0))? != self.count {
            return Ok(false);
        }
        let bounds = params![session, time, id, self.updated];
        let sql = "SELECT id, data FROM message WHERE session_id = ?1 AND (time_created, id) <= (?2, ?3)
            AND time_updated >= ?4 ORDER BY time_created, id";
        db.prepare(sql)?.query_map(bounds, |row| batch.message(row))?.collect::<Result<()>>()?;
        let sql = "SELECT part.id, part.data, message.id FROM message JOIN part ON part.message_id = message.id
            WHERE message.session_id = ?1 AND (message.time_created, message.id) <= (?2, ?3)
            AND part.time_updated >= ?4 ORDER BY message.time_created, message.id, part.id";
        db.prepare(sql)?.query_map(bounds, |row| batch.part(row))?.collect::<Result<()>>()?;
        let sql = "SELECT max(time_updated) FROM message WHERE session_id = ?";
        let newest = db.query_row(sql, [session], |row| row.get::<_, Option<Millis>>(0))?;
        self.updated = newest.unwrap_or(self.updated);
        Ok(true)
    }

    fn additions(&mut self, db: &Connection, session: &str, batch: &mut Batch) -> Result<()> {
        let sql = "SELECT id, data, time_created FROM message WHERE session_id = ? AND (time_created, id) > (?, ?)
            ORDER BY time_created, id";
        let mut messages = db.prepare(sql)?;
        let mut parts = db.prepare("SELECT id, data, message_id FROM part WHERE message_id = ? ORDER BY id")?;
        let mut rows = messages.query(params![session, self.last.0, self.last.1])?;
        while !batch.is_full()
            && let Some(row) = rows.next()?
        {
            self.last = (row.get(2)?, row.get(0)?);
            self.count += 1;
            batch.message(row)?;
            parts.query_map([&self.last.1], |row| batch.part(row))?.collect::<Result<()>>()?;
        }
        Ok(())
    }
}
