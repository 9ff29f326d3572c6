//! A response that is still arriving. It is put together as it comes, so memory holds its content and not its stream.

use std::io::{self, BufReader, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use hyper::body::Bytes;
use serde_json::Value;

use super::encoding;
use super::secrets::Secrets;
use crate::api::{Assembled, assemble};
use crate::record::Warnings;
use crate::record::capture::{Ending, Response};

/// About four million tokens, which is far more than any model writes in one response.
const MAX_CONTENT: usize = 16 << 20;
const MAX_TEXT: usize = 64 << 10;
/// Kept beyond that until credentials are taken out, or the cut could leave half of one.
const MAX_CREDENTIAL: usize = 16 << 10;
const MAX_WAITING_CHUNKS: usize = 8;

#[derive(Default)]
pub struct Incoming {
    status: Option<u16>,
    /// The id of a response whose bytes cannot be watched.
    pub id: Option<String>,
    chunks: Option<SyncSender<Bytes>>,
    /// Decoders and parsers read for themselves, so they get a thread. It never waits for the disk.
    reading: Option<io::Result<JoinHandle<Body>>>,
}

#[derive(Default)]
struct Body {
    assembled: Option<Assembled>,
    /// The first decoded bytes, for a body that turns out to be of no known kind.
    start: Vec<u8>,
    truncated: bool,
    fault: Option<String>,
}

impl Incoming {
    pub fn head(&mut self, status: u16, codings: String) {
        let (chunks, waiting) = mpsc::sync_channel(MAX_WAITING_CHUNKS);
        self.status = Some(status);
        self.chunks = Some(chunks);
        self.reading = Some(thread::Builder::new().spawn(move || read(waiting, &codings)));
    }

    pub fn chunk(&mut self, bytes: Bytes) {
        // The thread ends early at its limit or at a fault, and reports either.
        self.chunks.take_if(|chunks| chunks.send(bytes).is_err());
    }

    pub fn finish(self, ending: Ending, error: Option<String>, secrets: &Secrets, warnings: &Warnings) -> Response {
        drop(self.chunks);
        let body = match self.reading.map(|reading| reading.map(JoinHandle::join)) {
            None => Body::default(),
            Some(Ok(Ok(body))) => body,
            Some(Ok(Err(_))) => Body::failed("the thread that read it crashed"),
            Some(Err(error)) => Body::failed(error),
        };
        let is_finished = body.assembled.as_ref().is_some_and(|assembled| assembled.finished);
        // A compressed body that broke off cannot be decoded to its end, and `end` already says why.
        let fault = body.fault.filter(|_| ending == Ending::Complete && !is_finished);
        if let Some(fault) = &fault {
            warnings.say(format!("a response could not be decoded: {fault}"));
        } else if body.truncated {
            warnings.say(format!("a response held more than {} MiB; only its start is recorded", MAX_CONTENT >> 20));
        }
        let truncated = body.truncated || fault.is_some();
        let mut response =
            Response { status: self.status, end: ending, id: self.id, body: None, text: None, error, truncated };
        match body.assembled {
            Some(assembled) => {
                response.end = match ending {
                    // Clients hang up as soon as they have the last event, and some servers do too.
                    _ if is_finished => Ending::Complete,
                    Ending::Complete if !truncated => Ending::Cut,
                    other => other,
                };
                response.error = assembled.error.or(response.error.filter(|_| !is_finished));
                response.id = id_of(&assembled.body);
                response.body = Some(assembled.body).filter(|body| !body.is_null());
            }
            None if body.start.is_empty() => {}
            None => response.text = Some(String::from_utf8_lossy(&body.start).into_owned()),
        }
        secrets.remove_from(&mut response);
        if let Some(text) = &mut response.text {
            response.truncated |= body.start.len() > MAX_TEXT;
            text.truncate(text.floor_char_boundary(MAX_TEXT));
        }
        response
    }
}

impl Body {
    fn failed(cause: impl ToString) -> Self {
        Self { fault: Some(cause.to_string()), ..Self::default() }
    }
}

fn read(waiting: Receiver<Bytes>, codings: &str) -> Body {
    let decoded = match encoding::decoder(Chunks { waiting, current: Bytes::new() }, codings) {
        Ok(decoded) => decoded,
        Err(error) => return Body::failed(error),
    };
    let mut source = Observed { decoded, body: Body::default() };
    let (assembled, truncated) = assemble::read(BufReader::new(&mut source), MAX_CONTENT);
    Body { assembled, truncated, ..source.body }
}

struct Chunks {
    waiting: Receiver<Bytes>,
    current: Bytes,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Ok(next) = self.waiting.recv() else { return Ok(0) };
            self.current = next;
        }
        let length = buffer.len().min(self.current.len());
        buffer[..length].copy_from_slice(&self.current.split_to(length));
        Ok(length)
    }
}

/// Keeps the start of what is read, and turns a fault into the end.
struct Observed {
    decoded: Box<dyn Read>,
    body: Body,
}

impl Read for Observed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.body.fault.is_some() {
            return Ok(0);
        }
        let length = self.decoded.read(buffer).unwrap_or_else(|error| {
            self.body.fault = Some(error.to_string());
            0
        });
        let room = MAX_TEXT + MAX_CREDENTIAL - self.body.start.len();
        self.body.start.extend_from_slice(&buffer[..length.min(room)]);
        Ok(length)
    }
}

fn id_of(body: &Value) -> Option<String> {
    let mut ids =
        ["/id", "/responseId", "/response/responseId"].into_iter().filter_map(|at| body.pointer(at)?.as_str());
    ids.next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn receive(codings: &str, chunks: impl IntoIterator<Item = Bytes>, ending: Ending) -> (Response, Vec<String>) {
        let warnings = Warnings::new(|_| {});
        let mut incoming = Incoming::default();
        incoming.head(200, codings.to_owned());
        chunks.into_iter().for_each(|chunk| incoming.chunk(chunk));
        (incoming.finish(ending, None, &Secrets::default(), &warnings), warnings.said())
    }

    #[test]
    fn a_compressed_stream_that_broke_off_gives_what_arrived() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(b"data: {\"type\":\"message_start\",\"message\":{\"id\":\"m\"}}\n\n").unwrap();
        gzip.flush().unwrap();
        let (response, warnings) = receive("gzip", gzip.get_ref().chunks(3).map(Bytes::copy_from_slice), Ending::Cut);
        assert_eq!((response.id.as_deref(), response.end, response.truncated), (Some("m"), Ending::Cut, false));
        assert!(warnings.is_empty());
    }

    #[test]
    fn a_body_that_cannot_be_decoded_is_marked_and_said() {
        let (response, warnings) = receive("gzip", [Bytes::from("this is no gzip stream")], Ending::Complete);
        assert!(response.truncated && warnings[0].contains("could not be decoded"));
    }

    #[test]
    fn an_endless_response_is_kept_only_up_to_the_limit() {
        let line = Bytes::from(vec![b'x'; 1 << 20]);
        let (response, warnings) = receive("", vec![line; (MAX_CONTENT >> 20) + 20], Ending::Complete);
        assert_eq!((response.text.unwrap().len(), response.end), (MAX_TEXT, Ending::Complete));
        assert!(response.truncated && warnings[0].contains("only its start"));
    }
}
