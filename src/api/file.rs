//! Reads a file of exchanges: a capture, or requests and responses as a program of someone's own logs them.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::capture::{self, Capture};
use super::content::field_text;
use super::exchange::output_of;
use super::{Exchange, Header, Reply, Traffic};
use crate::session::{Answer, Place, fingerprint};
use crate::source::Store;
use crate::text::json::{Document, Json};
use crate::text::time;

const REQUEST: &[&str] =
    &["request", "body", "request_body", "requestBody", "req", "payload", "params", "kwargs", "input"];
const RESPONSE: &[&str] =
    &["response", "response_body", "responseBody", "res", "completion", "output", "result", "chunks"];
const TIME: &[&str] = &["timestamp", "time", "ts", "start_time", "startTime", "started_at", "created_at", "@timestamp"];
const PATH: &[&str] = &["path", "url", "endpoint"];
const STATUS: &[&str] = &["status", "status_code", "statusCode"];
const PAIRING: &[&str] = &["request_id", "requestId", "id"];
const SESSION: &[&str] = &[
    "conversation_id",
    "conversationId",
    "conversation",
    "session_id",
    "sessionId",
    "session",
    "thread_id",
    "chat_id",
];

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
    Capture::owns(record) || request_in(record).is_some()
}

impl ExchangeFile {
    pub fn read(&mut self, record: Json, place: &Place, traffic: &mut Traffic, store: &Store) -> Line {
        let place = Place { time: TIME.iter().find_map(|key| time::millis(record.get(key))), ..place.clone() };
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
        let response = first(record, RESPONSE);
        let error = record.get("error");
        let status = [record, response].into_iter().find_map(|holder| first(holder, STATUS).int());
        let ended = response.exists() || !error.is_empty() || status.is_some_and(|status| status >= 400);
        let pairing = |keys| fingerprint(first(record, keys).raw());
        let mut reply = Reply { place: place.clone(), ..Reply::default() };
        if !error.is_empty() {
            reply.answer = Answer::Failed;
            reply.error = error.get("message").or(error).into();
        }
        if let Some(body) = request_in(record) {
            let body = body.root();
            let envelope = first(record, REQUEST);
            let holders = [record, record.get("metadata"), body, body.get("metadata")];
            let session = holders.into_iter().find_map(|holder| label(first(holder, SESSION)));
            let path = first(record, PATH).or(first(envelope, PATH)).text();
            let index = traffic.add(Exchange { place, session, ..Exchange::default() }, &path, body, store);
            if ended {
                traffic.answer(index, reply, status, response.get("body").or(response), store);
            } else {
                self.waiting.insert(pairing(PAIRING), index);
            }
            return Line::Request(index);
        }
        let body = response.get("body").or(response).or(record.get("body")).or(record);
        // A bare response has an id of its own, which no request knows.
        let keys = [pairing(PAIRING), pairing(&[])];
        let is_response = output_of(record).0.is_some() || output_of(body).0.is_some();
        match keys.iter().filter(|_| ended || is_response).find_map(|key| self.waiting.remove(key)) {
            Some(index) => {
                traffic.answer(index, reply, status, if output_of(record).0.is_some() { record } else { body }, store);
                Line::Response(index)
            }
            None => Line::Unknown,
        }
    }
}

fn first<'a>(object: Json<'a>, keys: &[&str]) -> Json<'a> {
    keys.iter().map(|key| object.get(key)).find(|value| value.exists()).unwrap_or(Json::ABSENT)
}

fn label(id: Json) -> Option<String> {
    id.int().map(|number| number.to_string()).or_else(|| field_text(id))
}

/// A request's body: part of the record, or decoded from a string in it.
enum Body<'a> {
    Plain(Json<'a>),
    Quoted(Document),
}

impl Body<'_> {
    fn root(&self) -> Json<'_> {
        match self {
            Self::Plain(body) => *body,
            Self::Quoted(document) => document.root(),
        }
    }
}

fn request_in(record: Json) -> Option<Body> {
    let wrapped = REQUEST.iter().map(|key| record.get(key)).flat_map(|holder| [holder, holder.get("body")]);
    wrapped.chain([record]).find_map(|value| {
        let quoted = value.starts_with("{").then(|| Document::parse(value.text().as_bytes())).flatten();
        Some(quoted.map_or(Body::Plain(value), Body::Quoted)).filter(|body| is_request(body.root()))
    })
}

fn is_request(body: Json) -> bool {
    let inner = body.get("request").or(body);
    let input = body.get("input");
    let has_context = body.get("model").is_string() || input.at(0).get("role").is_string();
    body.get("messages").at(0).get("role").is_string()
        || inner.get("contents").at(0).get("parts").is_array()
        || (has_context && (input.is_string() || input.at(0).is_object()) && !body.get("encoding_format").exists())
}
