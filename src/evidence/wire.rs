//! The files of captured requests that belong to a session, read as they grow.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::squashed;
use crate::api::{ExchangeFile, Line, Traffic};
use crate::harness::Step;
use crate::session::{Kind, Place, Text, fingerprint};
use crate::source::{Entry, FileId, Input, Records, Store, Unreadable};
use crate::text::json::Document;
use crate::text::time;

#[derive(Default)]
pub struct Wire {
    pub(super) traffic: Traffic,
    /// What pi's companion saw, in order.
    pub(super) events: Vec<(Place, Document)>,
    /// Lines that are no whole record, each with the cause.
    pub(super) damage: Vec<(Place, String)>,
    /// By the fingerprint of a response's id, of a call's id or of a reply's text: the exchanges with it, ascending.
    by_key: HashMap<u64, Vec<usize>>,
    /// Whether a recorder lost something, so that a request may be on neither side.
    pub(super) has_gap: bool,
    /// Grows with every request and response.
    pub(super) revision: usize,
    files: Vec<File>,
    adopted: HashSet<PathBuf>,
}

struct File {
    records: Records,
    decoder: ExchangeFile,
    /// The user named it, so it is this session's whatever it holds.
    is_named: bool,
    has_exchanges: bool,
    has_others: bool,
    has_failed: bool,
}

impl Wire {
    /// Adds the file that the user named.
    pub fn name(&mut self, path: &Path, store: &mut Store, follow: bool) -> Result<(), Unreadable> {
        self.add(Input::open(path)?, true, store, follow);
        Ok(())
    }

    /// Adds a capture that was found for the session, unless it has been met before.
    pub fn adopt(&mut self, path: &Path, store: &mut Store, follow: bool) {
        if self.adopted.insert(path.to_owned()) {
            match Input::open_file(path) {
                Ok(input) => self.add(input, false, store, follow),
                Err(error) => self.give_up(error, store.add_name(path), store),
            }
        }
    }

    /// Notes a place where the session's captures could not be looked for.
    pub fn miss(&mut self, path: &Path, error: &io::Error, store: &mut Store) {
        if self.adopted.insert(path.to_owned()) {
            self.give_up(Unreadable::io(path.display(), error), store.add_name(path), store);
        }
    }

    /// A capture that the user did not name costs only itself, and stands in the session as damage.
    fn give_up(&mut self, error: Unreadable, file: FileId, store: &mut Store) {
        self.damage.push((Place { file, line: 1, ..Place::default() }, error.cause.clone()));
        store.note_unread(error);
    }

    fn add(&mut self, input: Input, is_named: bool, store: &mut Store, follow: bool) {
        let records = Records::new(input, store, follow);
        let decoder = ExchangeFile::default();
        self.files.push(File {
            records,
            decoder,
            is_named,
            has_exchanges: false,
            has_others: false,
            has_failed: false,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.damage.is_empty()
    }

    pub fn is_streaming(&self) -> bool {
        self.files.iter().any(|file| file.records.input().is_streaming())
    }

    pub(super) fn is_named(&self, id: FileId) -> bool {
        self.files.iter().any(|file| file.is_named && file.records.file() == id)
    }

    pub(super) fn has_named(&self) -> bool {
        self.files.iter().any(|file| file.is_named)
    }

    /// Whether a companion recorded every file, so that notifications are in them too.
    pub(super) fn has_events(&self) -> bool {
        self.files.iter().all(|file| file.decoder.header.as_ref().is_some_and(|header| header.has_events))
    }

    /// How recording changed the requests, and what the files lack.
    pub(super) fn caveats(&self) -> impl Iterator<Item = &'static str> {
        self.files.iter().flat_map(|file| file.decoder.caveats.iter().copied())
    }

    pub(super) fn with_key(&self, key: u64) -> &[usize] {
        self.by_key.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Reads one batch. Only the file that the user named can be an error.
    pub fn advance(&mut self, store: &mut Store, follow: bool) -> Result<Step, Unreadable> {
        for index in 0..self.files.len() {
            if follow && self.files[index].records.is_stale() {
                return Ok(Step::Stale);
            }
            if self.files[index].has_failed {
                continue;
            }
            match self.read(index, store) {
                Ok(true) => return Ok(Step::More),
                Err(error) if self.files[index].is_named => return Err(error),
                Err(error) => {
                    self.files[index].has_failed = true;
                    self.give_up(error, self.files[index].records.file(), store);
                }
                Ok(false) => {}
            }
        }
        Ok(Step::CaughtUp)
    }

    fn read(&mut self, index: usize, store: &Store) -> Result<bool, Unreadable> {
        let file = &mut self.files[index];
        let mut lines = Vec::new();
        let id = file.records.file();
        let read = file.records.advance(|batch| {
            for (line, entry) in batch.entries() {
                match entry {
                    Entry::Record(record) => {
                        let time = time::millis(record.get("time"));
                        let place = Place { file: id, line, raw: Text::raw(record), time };
                        let kind = file.decoder.read(record, &place, &mut self.traffic, store);
                        self.events.extend((kind == Line::Event).then(|| (place, record.to_document())));
                        lines.push(kind);
                    }
                    Entry::Damaged { address, length, cause } => {
                        self.damage
                            .push((Place { file: id, line, raw: Text::stored(address, length), time: None }, cause));
                        lines.push(Line::Unknown);
                    }
                }
            }
        })?;
        file.has_exchanges |= lines.iter().any(|&line| line != Line::Unknown);
        self.has_gap |= lines.contains(&Line::Gap);
        file.has_others |= lines.contains(&Line::Unknown);
        let refuse = |cause| Err(Unreadable::new(file.records.input().name(), cause));
        if lines.contains(&Line::TooNew) {
            return refuse("it is a capture in a newer format than this sightline reads");
        }
        if !read && file.has_others && !file.has_exchanges {
            return refuse("not a file of requests: no line holds a request to a model");
        }
        for line in lines {
            if let Line::Request(exchange) | Line::Response(exchange) = line {
                self.index(exchange, store);
            }
        }
        Ok(read)
    }

    fn index(&mut self, exchange: usize, store: &Store) {
        self.revision += 1;
        let Some(reply) = &self.traffic.exchanges[exchange].reply else { return };
        let blocks = self.traffic.lists.backwards(reply.output).map(|block| &self.traffic.lists[block]);
        let keys = blocks.filter_map(|block| match block.kind {
            Kind::ToolCall => Some(fingerprint(&*block.call_id)),
            Kind::Reply => Some(fingerprint(squashed(&block.text.read(store)))),
            _ => None,
        });
        for key in keys.chain([reply.id]) {
            let exchanges = self.by_key.entry(key).or_default();
            if let Err(at) = exchanges.binary_search(&exchange) {
                exchanges.insert(at, exchange);
            }
        }
    }
}
