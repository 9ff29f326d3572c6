//! Reads a file of exchanges: a capture, or requests and responses as a program of someone's own logs them.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::capture::{self, Capture};
use super::envelope::Envelope;
use super::formats::Response;
use super::{Header, Reply, Traffic};
use crate::session::Place;
use crate::source::Store;
use crate::text::json::Json;

/// What a record turned out to be. The numbers are indexes of [`Traffic::exchanges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// A request, which has its response already if the record holds both.
    Request(usize),
    Response(usize),
    /// Something that pi's companion saw.
    Event,
    /// The recorder lost requests, responses or events here.
    Gap,
    Bookkeeping,
    /// The start of a capture in a later version of the format. The rest of it is skipped.
    TooNew,
    Unknown,
}

#[derive(Default)]
pub struct ExchangeFile {
    pub header: Option<Header>,
    /// How recording changed the requests, and what the file lacks.
    pub caveats: BTreeSet<&'static str>,
    capture: Option<Capture>,
    too_new: bool,
    /// Requests whose response is a record of its own, by the fingerprint of the id that the two share, if any.
    waiting: HashMap<u64, usize>,
}

/// Whether a record is a request in any shape that [`ExchangeFile`] reads, or part of a capture.
pub fn is_exchange(record: Json) -> bool {
    Capture::owns(record) || Envelope(record).request().is_some()
}

impl ExchangeFile {
    pub fn read(&mut self, record: Json, place: &Place, traffic: &mut Traffic, store: &Store) -> Line {
        let place = Place { time: Envelope(record).time(), ..place.clone() };
        if Capture::owns(record) {
            self.header = Header::of(record).or(self.header.take());
            self.capture.get_or_insert_default();
        }
        let line = match &mut self.capture {
            _ if self.too_new => Line::Bookkeeping,
            Some(capture) => {
                self.caveats.extend(capture::caveats(record));
                capture.read(record, place, traffic, store)
            }
            None => self.read_plain(record, place, traffic, store),
        };
        self.too_new |= line == Line::TooNew;
        line
    }

    fn read_plain(&mut self, record: Json, place: Place, traffic: &mut Traffic, store: &Store) -> Line {
        let envelope = Envelope(record);
        if envelope.is_other_call() {
            return Line::Bookkeeping;
        }
        let reply = envelope.reply(place.clone());
        if let Some(body) = envelope.request() {
            let index = traffic.add(envelope.exchange(body.root(), place), &envelope.path(), body.root(), store);
            match reply {
                Some(reply) => traffic.answer(index, reply, envelope.status(), envelope.response(), store),
                None => _ = self.waiting.insert(envelope.pairing(), index),
            }
            return Line::Request(index);
        }
        let is_bare = Response::of(record).is_some();
        let body = if is_bare { record } else { envelope.response().or(record.get("body")).or(record) };
        let is_response = reply.is_some() || Response::of(body).is_some();
        // A bare response has an id of its own, which no request knows.
        let keys = [envelope.pairing(), Envelope(Json::ABSENT).pairing()];
        let Some(index) = keys.iter().filter(|_| is_response).find_map(|key| self.waiting.remove(key)) else {
            return Line::Unknown;
        };
        let reply = reply.filter(|_| !is_bare).unwrap_or(Reply { place, ..Reply::default() });
        traffic.answer(index, reply, envelope.status(), body, store);
        Line::Response(index)
    }
}
