//! Turns HTTP traffic, as the proxy or the companion saw it, into a capture's requests and responses.

mod encoding;
mod fields;
mod incoming;
mod model_call;
mod secrets;

use std::collections::HashMap;
use std::io::Read;

use anyhow::{Context, Result, ensure};
use hyper::body::Bytes;
use hyper::{HeaderMap, Uri};

use super::capture::{Capture, Ending, Origin, RequestId, Seen};
use crate::text::json::Document;
use crate::text::time::Millis;
pub use encoding::decoder;
pub use incoming::Incoming;
pub use model_call::may_be_one as may_be_model_call;
use secrets::Secrets;

/// Far above any real body; it stops a small compressed one from filling memory.
const MAX_REQUEST: usize = 256 << 20;

/// Tells the exchanges that are in flight apart.
pub type Key = u64;

pub struct Request {
    pub url: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// What the watcher knows; the rest is read from the request.
    pub origin: Origin,
}

/// A response that has ended, whole or not.
pub struct Ended {
    pub response: Incoming,
    pub ending: Ending,
    pub error: Option<String>,
}

pub struct Recorder {
    pub capture: Capture,
    in_flight: HashMap<Key, (RequestId, Secrets)>,
}

impl Recorder {
    pub fn new(capture: Capture) -> Self {
        Self { capture, in_flight: HashMap::new() }
    }

    /// A request that is no call to a model is ignored, and so is its response.
    pub fn request(&mut self, key: Key, time: Millis, request: Request) {
        let Request { url, headers, body, mut origin } = request;
        origin.path = model_call::endpoint(url.path());
        let body = match parse(&body, &content_encoding(&headers)) {
            Ok(body) => body,
            Err(error) if origin.path.is_some() || origin.seen == Seen::Hook => {
                return self.capture.skip_request(time, &format!("{error:#}"));
            }
            Err(error) => return log::debug!("a request to no known API is not recorded: {error:#}"),
        };
        if origin.seen == Seen::Wire && !model_call::is_one(url.path(), body.root()) {
            return;
        }
        if origin.session.is_none() {
            origin.session = model_call::session(&headers, body.root());
            origin.thread = model_call::thread(body.root()).filter(|thread| Some(thread) != origin.session.as_ref());
        }
        let (secrets, redacted) = Secrets::of(&url, &headers, &body);
        let Some(body) = redacted.map_or(Some(body), Document::parse) else {
            return self.capture.skip_request(time, "its credentials could not be taken out");
        };
        if let Some(id) = self.capture.request(time, &origin, &body) {
            self.in_flight.insert(key, (id, secrets));
        }
    }

    pub fn response(&mut self, key: Key, time: Millis, ended: Ended) {
        if let Some((request, secrets)) = self.in_flight.remove(&key) {
            let response = ended.response.finish(ended.ending, ended.error, &secrets, &self.capture.warnings);
            self.capture.response(time, request, &response);
        }
    }

    /// Fails if the end of the capture could not be written.
    pub fn finish(mut self) -> Result<()> {
        self.capture.retry().map_or(Ok(()), |cause| Err(anyhow::anyhow!("its end could not be written: {cause}")))
    }
}

fn parse(body: &[u8], codings: &str) -> Result<Document> {
    let mut decoded = Vec::with_capacity(body.len());
    let read =
        encoding::decoder(body, codings).and_then(|body| body.take(MAX_REQUEST as u64).read_to_end(&mut decoded));
    ensure!(read.context("it cannot be decoded")? < MAX_REQUEST, "it is longer than {} MiB", MAX_REQUEST >> 20);
    Document::parse(decoded).context("it is not JSON")
}

pub fn content_encoding(headers: &HeaderMap) -> String {
    let values = headers.get_all(hyper::header::CONTENT_ENCODING).iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(",")
}
