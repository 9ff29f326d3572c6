//! Turns HTTP traffic, as the proxy or the companion saw it, into a capture's requests and responses.

mod encoding;
mod model_call;
mod secrets;

use std::collections::BTreeMap;

use anyhow::Result;
use hyper::body::Bytes;
use hyper::{HeaderMap, Uri};
use serde_json::Value;

use super::capture::{Capture, Ending, Origin, RequestId, Response, Seen, now};
use crate::api::assemble;
use crate::text::json::Document;
use crate::text::time::Millis;
pub use model_call::may_be_one as may_be_model_call;
use secrets::Secrets;

const MAX_TEXT: usize = 64 * 1024;

/// Tells the exchanges that are in flight apart.
pub type Key = u64;

/// One step of an exchange.
pub enum Step {
    Request(Box<Request>),
    Head {
        status: u16,
        encoding: String,
    },
    Chunk(Bytes),
    /// The id of a response whose bytes cannot be watched.
    Id(String),
    End {
        ending: Ending,
        error: Option<String>,
    },
}

pub struct Request {
    pub url: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// What the watcher knows; the rest is read from the request.
    pub origin: Origin,
}

pub struct Recorder {
    pub capture: Capture,
    in_flight: BTreeMap<Key, Exchange>,
}

struct Exchange {
    request: RequestId,
    secrets: Secrets,
    status: Option<u16>,
    id: Option<String>,
    encoding: String,
    received: Vec<u8>,
}

impl Recorder {
    pub fn new(capture: Capture) -> Self {
        Self { capture, in_flight: BTreeMap::new() }
    }

    /// Steps of an exchange that is no call to a model are ignored.
    pub fn record(&mut self, key: Key, time: Millis, step: Step) -> Result<()> {
        match (step, self.in_flight.get_mut(&key)) {
            (Step::Request(request), _) => self.begin(key, time, *request)?,
            (Step::Head { status, encoding }, Some(exchange)) => {
                exchange.status = Some(status);
                exchange.encoding = encoding;
            }
            (Step::Chunk(bytes), Some(exchange)) => exchange.received.extend_from_slice(&bytes),
            (Step::Id(id), Some(exchange)) => exchange.id = Some(id),
            (Step::End { ending, error }, Some(exchange)) => {
                self.capture.response(time, exchange.request, &exchange.response(ending, error))?;
                self.in_flight.remove(&key);
            }
            (_, None) => {}
        }
        Ok(())
    }

    /// Writes what has arrived of the responses that are still open.
    pub fn finish(mut self) -> Result<()> {
        self.in_flight.values().try_for_each(|exchange| {
            self.capture.response(now(), exchange.request, &exchange.response(Ending::Abandoned, None))
        })
    }

    fn begin(&mut self, key: Key, time: Millis, request: Request) -> Result<()> {
        let Request { url, headers, body, mut origin } = request;
        let Some(body) = Document::parse(encoding::decode(&body, &content_encoding(&headers))) else { return Ok(()) };
        if origin.seen == Seen::Wire && !model_call::is_one(url.path(), body.root()) {
            return Ok(());
        }
        origin.path = model_call::endpoint(url.path());
        if origin.session.is_none() {
            origin.session = model_call::session(&headers, body.root());
            origin.thread = model_call::thread(body.root()).filter(|thread| Some(thread) != origin.session.as_ref());
        }
        let request = self.capture.request(time, &origin, &body)?;
        let secrets = Secrets::of(&url, &headers);
        self.in_flight.insert(
            key,
            Exchange { request, secrets, status: None, id: None, encoding: String::new(), received: Vec::new() },
        );
        Ok(())
    }
}

pub fn content_encoding(headers: &HeaderMap) -> String {
    let values = headers.get_all(hyper::header::CONTENT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    values.collect::<Vec<_>>().join(",")
}

impl Exchange {
    fn response(&self, ending: Ending, error: Option<String>) -> Response {
        let bytes = encoding::decode(&self.received, &self.encoding);
        let mut response =
            Response { status: self.status, end: ending, id: self.id.clone(), body: None, text: None, error };
        match assemble::body(&bytes) {
            Some(assembled) => {
                response.end = match ending {
                    // Clients hang up as soon as they have the last event, and some servers do too.
                    _ if assembled.finished => Ending::Complete,
                    Ending::Complete => Ending::Cut,
                    other => other,
                };
                response.error = assembled.error.or(response.error.filter(|_| !assembled.finished));
                response.id = id_of(&assembled.body);
                response.body = Some(assembled.body).filter(|body| !body.is_null());
            }
            None => response.text = (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned()),
        }
        self.secrets.remove_from(&mut response);
        // Only now, or the cut could leave half of a credential.
        if let Some(text) = &mut response.text {
            text.truncate(text.floor_char_boundary(MAX_TEXT));
        }
        response
    }
}

fn id_of(body: &Value) -> Option<String> {
    let mut ids =
        ["/id", "/responseId", "/response/responseId"].into_iter().filter_map(|at| body.pointer(at)?.as_str());
    ids.next().map(str::to_owned)
}
