//! Follows one session of the database, and the sessions of its sub-agents.

use std::path::{Path, PathBuf};
use std::time::Instant;

use foldhash::HashSet;
use rusqlite::Connection;

use super::NO_HISTORY;
use super::conversation::{Conversation, stored};
use super::header::{Header, Id};
use super::sqlite::Sqlite;
use super::tables::{self, Batch, Change, Cursor};
use crate::harness::{Feed, Listed, Step, Target};
use crate::session::{Builder, Draft, Place, Session, Text, ThreadId};
use crate::source::{FileId, Unreadable};
use crate::text::json::{Document, Json};

pub fn list(path: &Path) -> Result<Vec<Listed>, Unreadable> {
    connect(path)?.read(tables::top_level)
}

pub fn open(target: &Target, session: &mut Session) -> Result<Box<dyn Feed>, Unreadable> {
    let sqlite = connect(&target.path)?;
    let id = choose(&sqlite, target.session.as_deref())?;
    Ok(Box::new(Database {
        sqlite,
        file: session.store.add_name(&target.path),
        folder: target.path.with_file_name(""),
        known: HashSet::from_iter([id.clone()]),
        sessions: vec![OpenSession::new(id, ThreadId::MAIN)],
        active: None,
        has_read: false,
    }))
}

fn connect(path: &Path) -> Result<Sqlite, Unreadable> {
    let sqlite = Sqlite::new(path)?;
    match sqlite.read(tables::is_opencode)? {
        true => Ok(sqlite),
        false => {
            let cause = "not a session log: it is a SQLite database without OpenCode's tables";
            Err(Unreadable::foreign(path.display(), cause))
        }
    }
}

fn choose(sqlite: &Sqlite, wanted: Option<&str>) -> Result<String, Unreadable> {
    let Some(wanted) = wanted else {
        let newest = sqlite.read(tables::top_level)?.into_iter().next();
        return newest.map(|session| session.id).ok_or_else(|| sqlite.unreadable("it holds no sessions"));
    };
    match &sqlite.read(|db| tables::matching(db, wanted))?[..] {
        [] => Err(sqlite.unreadable(format!("no session matches \"{wanted}\""))),
        [id, others @ ..] if others.is_empty() || id == wanted => Ok(id.clone()),
        several => Err(sqlite.unreadable(format!("{} sessions match \"{wanted}\"", several.len()))),
    }
}

struct Database {
    sqlite: Sqlite,
    file: FileId,
    folder: PathBuf,
    /// The chosen session, then its sub-agents at any depth.
    sessions: Vec<OpenSession>,
    known: HashSet<String>,
    /// A change to the database starts a round over all sessions, and this is the one whose turn it is.
    active: Option<usize>,
    has_read: bool,
}

struct OpenSession {
    id: String,
    thread: ThreadId,
    /// `None` until the first fetch.
    reading: Option<(Cursor, Conversation)>,
    /// Whether the last fetch left more to fetch.
    is_behind: bool,
    /// Rows can be fetched twice, and each is reported once.
    damaged: HashSet<Id>,
}

/// What one look at the database gave.
struct Fetched {
    header: Header,
    cursor: Cursor,
    batch: Batch,
    children: Vec<String>,
}

impl OpenSession {
    fn new(id: String, thread: ThreadId) -> Self {
        Self { id, thread, reading: None, is_behind: false, damaged: HashSet::default() }
    }

    /// `None` if the session, or a part of it that was read, is gone.
    fn fetch(&self, db: &Connection) -> rusqlite::Result<Option<Fetched>> {
        let Some(header) = tables::header(db, &self.id)? else { return Ok(None) };
        let mut cursor = match &self.reading {
            Some((cursor, _)) => cursor.clone(),
            None => Cursor::start(db, &self.id)?,
        };
        let Some(batch) = cursor.fetch(db, &self.id, !self.is_behind)? else { return Ok(None) };
        Ok(Some(Fetched { header, cursor, batch, children: tables::children(db, &self.id)? }))
    }

    fn take(&mut self, fetched: Fetched, folder: &Path, out: &mut Builder) {
        let Fetched { header, cursor, batch, .. } = fetched;
        header.describe(out);
        let mut conversation = match self.reading.take() {
            Some((_, conversation)) => conversation,
            None => Conversation::new(&header, folder.to_owned()),
        };
        if matches!(cursor, Cursor::Rows(_)) {
            out.about().caveats.insert(NO_HISTORY);
        }
        self.is_behind = batch.is_full();
        batch.changes.into_iter().for_each(|change| apply(change, &mut conversation, &mut self.damaged, out));
        if !self.is_behind {
            conversation.settle(header.revert, out);
        }
        for task in conversation.take_tasks() {
            let thread = out.agent(&task.session);
            out.started_by(thread, out.session()[thread].call.unwrap_or(task.call));
            let thread = out.thread_mut(thread);
            thread.report = task.report.or(thread.report);
        }
        self.reading = Some((cursor, conversation));
    }
}

impl Feed for Database {
    fn advance(&mut self, session: &mut Session, follow: bool) -> Result<Step, Unreadable> {
        if self.active.is_none() && (follow || !self.has_read) && self.sqlite.may_have_changed(Instant::now()) {
            self.active = Some(0);
            self.has_read = true;
        }
        // Sessions that have nothing new are passed over in one step, so that a quiet round wakes nobody.
        while let Some(index) = self.active {
            let open = &mut self.sessions[index];
            let Some(mut fetched) = self.sqlite.read(|db| open.fetch(db))? else {
                return if follow { Ok(Step::Stale) } else { Err(self.sqlite.unreadable("the session was deleted")) };
            };
            let children = std::mem::take(&mut fetched.children);
            let revision = session.revision();
            let mut out = Builder::new(session, open.thread);
            out.place = Place { file: self.file, ..Place::default() };
            open.take(fetched, &self.folder, &mut out);
            let is_behind = open.is_behind;
            for id in children.into_iter().filter(|id| self.known.insert(id.clone())) {
                let thread = out.agent(&id);
                self.sessions.push(OpenSession::new(id, thread));
            }
            drop(out);
            self.active = Some(index + usize::from(!is_behind)).filter(|&next| next < self.sessions.len());
            if is_behind || session.revision() != revision {
                return Ok(Step::More);
            }
        }
        Ok(Step::CaughtUp)
    }
}

fn apply(change: Change, conversation: &mut Conversation, seen_damaged: &mut HashSet<Id>, out: &mut Builder) {
    let (Change::Event { data, .. } | Change::Message { data, .. } | Change::Part { data, .. }) = &change;
    let Some(document) = Document::parse(data.as_slice()) else {
        return damaged(&change, data, seen_damaged, out);
    };
    match change {
        Change::Event { kind, .. } => event(&kind, document.root(), conversation, out),
        Change::Message { id, .. } => conversation.message(id, document.root(), out),
        Change::Part { message, id, .. } => conversation.part(message, id, document.root(), out),
    }
}

fn damaged(change: &Change, data: &[u8], seen: &mut HashSet<Id>, out: &mut Builder) {
    let cause = match change {
        Change::Event { .. } => "an event's data is not JSON",
        Change::Message { id, .. } | Change::Part { id, .. } if !seen.insert(*id) => return,
        Change::Message { .. } => "a message's data is not JSON",
        Change::Part { .. } => "a part's data is not JSON",
    };
    out.place.raw = Text::stored(out.store().keep(data), data.len());
    out.place.time = None;
    out.damaged(cause);
}

fn event(kind: &str, data: Json, conversation: &mut Conversation, out: &mut Builder) {
    let info = data.get("info");
    let part = data.get("part");
    // An event's type ends in the version of its shape.
    match kind.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.') {
        "message.updated" => conversation.message(Id::of(info.get("id")), info, out),
        "message.part.updated" => conversation.part(Id::of(part.get("messageID")), Id::of(part.get("id")), part, out),
        "message.removed" => conversation.delete_message(Id::of(data.get("messageID")), out),
        "message.part.removed" => conversation.delete_part(Id::of(data.get("partID")), out),
        "session.created" => _ = stored(info, out, |info, out| out.add(Draft::bookkeeping("session", info))),
        // The session's row has the last of these.
        "session.updated" => {}
        _ => _ = stored(data, out, |data, out| out.unknown(kind, data)),
    }
}
