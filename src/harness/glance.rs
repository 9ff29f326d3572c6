//! What a session is, from the two ends of its log alone.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::feed::{TIME_ONLY, take};
use super::log::{DATABASE_HEAD, MAX_HEAD_RECORDS, formats, recognise};
use super::{Format, Listed, Reader, Target, otel};
use crate::session::{Builder, Kind, Marks, Part, Session, ThreadId};
use crate::source::{Input, Records, Unreadable};
use crate::text::brief::excerpt;
use crate::text::json::Json;
use crate::text::time::Millis;

/// The first prompt is nearly always within the first of these. It can follow long instructions or hold a picture.
const HEAD_BYTES: [u64; 2] = [64 << 10, 2 << 20];
/// Titles are written again as a session goes on, so the latest is near the end.
const TAIL_BYTES: u64 = 24 << 10;
const MAX_DOCUMENT: u64 = 64 << 20;
const OPENING_BYTES: usize = 128;
const TITLE_CHARS: usize = 120;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Glance {
    pub harness: &'static str,
    pub id: Option<String>,
    /// The session's own title, or else its first prompt.
    pub title: Option<String>,
    pub cwd: Option<String>,
    /// When its last record was written.
    pub last_time: Option<Millis>,
}

/// `None` for a file that is no log of records, or in which nobody has said anything yet.
pub fn glance(path: &Path) -> Option<Glance> {
    for head in HEAD_BYTES.into_iter().chain([MAX_DOCUMENT]) {
        let mut session = Session::default();
        let mut reader = None;
        let input = Input::open_file(path).ok()?;
        let is_plain = !input.is_decoded();
        let length = input.length();
        let opens_document = input.read(0, 3).starts_with(b"{\n") || input.read(0, 3) == b"{\r\n";
        // A log that is one document can only be read whole.
        let head = if opens_document { MAX_DOCUMENT } else { head };
        let records = Records::new(input, &mut session.store, false).with_metadata(TIME_ONLY).within(0, head);
        let file = records.file();
        read(records, &mut reader, &mut session);
        let opening = session.ids().find(|&id| session[id].kind == Kind::Prompt && !session[id].is(Marks::SYNTHETIC));
        let prompt = opening.map(|id| session.read_start(id, Part::Screen, 4 * TITLE_CHARS));
        let is_whole = is_plain && length <= head;
        let has_long_records = || {
            let mut opening = Vec::new();
            session.store.read(file.address(0), OPENING_BYTES, &mut opening);
            session[ThreadId::MAIN].last_request() == 0 && otel::opens_with_batch(&opening)
        };
        if prompt.is_none() && !is_whole && (head == HEAD_BYTES[0] || head == HEAD_BYTES[1] && has_long_records()) {
            continue;
        }
        let first = session.about.clone();
        let time_in_head = session.last_time();
        if is_plain && !is_whole && reader.is_some() {
            let tail = Records::new(Input::open_file(path).ok()?, &mut session.store, false).with_metadata(TIME_ONLY);
            read(tail.within(head.max(length.saturating_sub(TAIL_BYTES)), length), &mut reader, &mut session);
        }
        let has_talk = prompt.is_some() || session[ThreadId::MAIN].last_request() > 0;
        // Of an archive only the start is read, and the tail of a log may lie inside one long record.
        let last_time = session.last_time().filter(|&time| is_whole || Some(time) > time_in_head);
        let title = session.about.title.or(prompt).map(|title| excerpt(&title, TITLE_CHARS));
        return reader.filter(|_| has_talk).map(|_| Glance {
            harness: first.harness,
            id: first.id,
            title,
            cwd: first.cwd,
            last_time,
        });
    }
    None
}

/// The sessions in a database, each with the time of its last change; `None` for any other file.
pub fn list(path: &Path) -> Result<Option<Vec<(Glance, SystemTime)>>, Unreadable> {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(DATABASE_HEAD as u64).read_to_end(&mut head));
    read.map_err(|error| Unreadable::io(path.display(), &error))?;
    let found = formats().find_map(|(harness, format)| match format {
        Format::Database { detect, list, .. } if detect(&head) => Some((harness.name, list)),
        _ => None,
    });
    let Some((harness, list)) = found else { return Ok(None) };
    let glance = |Listed { id, title, folder, updated }| {
        let about = Glance {
            harness,
            id: Some(id),
            title: Some(excerpt(&title, TITLE_CHARS)),
            cwd: Some(folder),
            last_time: Some(updated),
        };
        (about, SystemTime::UNIX_EPOCH + Duration::from_millis(updated.clamp(0, 1 << 45) as u64))
    };
    Ok(Some(list(path)?.into_iter().map(glance).collect()))
}

fn read(mut records: Records, reader: &mut Option<Box<dyn Reader>>, session: &mut Session) {
    let file = records.file();
    let target = Target::file(records.input().path());
    let mut out = Builder::new(session, ThreadId::MAIN);
    while let Ok(true) = records.advance(|batch| {
        if reader.is_none() {
            let head: Vec<Json> = batch.records().take(MAX_HEAD_RECORDS).collect();
            *reader = recognise(&head, &target).map(|(harness, reader)| {
                out.about().harness = harness.name;
                reader
            });
        }
        if let Some(reader) = reader {
            take(batch, file, &mut out, &mut |record, out| {
                out.thread = ThreadId::MAIN;
                reader.record(record, out);
            });
        }
    }) {}
    if let Some(reader) = reader {
        reader.settle(&mut out);
    }
}
