//! `opencode export`: one session as one document, with the last version of every message and part.

use memchr::memchr_iter;

use super::conversation::Conversation;
use super::header::{Header, Id};
use super::{NO_AGENTS, NO_HISTORY};
use crate::harness::Reader;
use crate::session::{Builder, Draft, Part, Text};
use crate::text::json::Json;

pub fn detect(head: &[Json]) -> bool {
    head.iter().copied().any(is_export)
}

fn is_export(record: Json) -> bool {
    record.get("info").get("id").starts_with("ses_") && record.get("messages").is_array()
}

pub struct Export;

impl Reader for Export {
    fn record(&mut self, record: Json, out: &mut Builder) {
        if !is_export(record) {
            out.unknown("record", record);
            return;
        }
        let info = record.get("info");
        let mut lines = Lines { record, counted: 0 };
        let header = Header::of(info);
        header.describe(out);
        out.about().caveats.insert(NO_HISTORY);
        out.add(Draft::bookkeeping("session", info).with(Part::Raw, Text::raw(info)));
        let folder = out.session().store.path(out.place.file).with_file_name("");
        let mut conversation = Conversation::new(&header, folder);
        for message in record.get("messages").elements() {
            let id = Id::of(message.get("info").get("id"));
            lines.move_to(message, out);
            conversation.message(id, message.get("info"), out);
            for part in message.get("parts").elements() {
                lines.move_to(part, out);
                conversation.part(id, Id::of(part.get("id")), part, out);
            }
        }
        conversation.settle(header.revert, out);
        if !conversation.take_tasks().is_empty() {
            out.about().caveats.insert(NO_AGENTS);
        }
    }
}

/// Gives each item the line that its own part starts on, since the whole file is one record.
struct Lines<'a> {
    record: Json<'a>,
    counted: usize,
}

impl Lines<'_> {
    fn move_to(&mut self, value: Json, out: &mut Builder) {
        let offset = value.address().zip(self.record.address()).map_or(0, |(at, start)| (at - start) as usize);
        if let Some(passed) = self.record.raw().get(self.counted..offset) {
            out.place.line += memchr_iter(b'\n', passed).count() as u32;
            self.counted = offset;
        }
    }
}
