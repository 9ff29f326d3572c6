//! Reads what the extension sends and writes the capture.
//!
//! A frame is a line of JSON, followed by as many raw bytes as its `bytes` says. `sightline.ts` has the frames' types.

use std::collections::BTreeMap;
use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result};
use hyper::HeaderMap;
use hyper::header::HeaderName;

use crate::record::capture::{self, Capture, Ending, Origin, Seen, Source};
use crate::record::exchange::{Ended, Incoming, Key, Recorder, Request};
use crate::record::{Harness, Warnings, child};
use crate::text::json::{Document, Json};
use crate::text::time::{self, Millis};

/// Records until `frames` ends, as it does however pi exits. Each `flush` frame is answered with a line on `acks`.
pub fn receive(source: Source, mut frames: impl BufRead, mut acks: impl Write, warnings: Warnings) -> Result<()> {
    child::survive_file_size_limit()?;
    let harness = Some(Harness::Pi.name());
    let path = match (source, std::env::var_os(super::CAPTURE_VARIABLE)) {
        (Source::Companion, Some(path)) => path.into(),
        _ => capture::default_path(harness)?,
    };
    let recorder = Recorder::new(Capture::new(path, source, harness, &[], warnings));
    let mut feed = Feed { recorder, responses: BTreeMap::new() };
    let read = feed.read(&mut frames, &mut acks);
    let written = feed.finish().context("the capture is incomplete");
    read.and(written)
}

struct Feed {
    recorder: Recorder,
    responses: BTreeMap<Key, Incoming>,
}

impl Feed {
    fn read(&mut self, frames: &mut impl BufRead, acks: &mut impl Write) -> Result<()> {
        while let Some((frame, payload)) = next_frame(frames).context("cannot read what the companion sends")? {
            let frame = frame.root();
            let time = time::millis(frame.get("time")).unwrap_or_else(capture::now);
            let capture = &mut self.recorder.capture;
            match frame.get("type").word() {
                "flush" => {
                    capture.retry();
                    if let Err(error) = acks.write_all(b"\n").and_then(|()| acks.flush()) {
                        log::debug!("pi has gone, and what it sent before still counts: {error}");
                    }
                }
                "session" => capture.session(time, &frame.get("id").text(), text(frame.get("log")).as_deref()),
                "notification" | "status" | "widget" | "tool-result" => capture.event(time, frame.raw()),
                _ => self.step(frame, time, payload),
            }
        }
        Ok(())
    }

    fn step(&mut self, frame: Json, time: Millis, payload: Vec<u8>) {
        let key = frame.get("key").int().unwrap_or(0).cast_unsigned();
        match (frame.get("type").word(), self.responses.get_mut(&key)) {
            ("request", _) => {
                self.responses.insert(key, Incoming::default());
                self.recorder.request(key, time, request(frame, payload));
            }
            ("head", Some(response)) => {
                let status = frame.get("status").int().and_then(|status| status.try_into().ok());
                // `fetch` has already undone any content coding.
                response.head(status.unwrap_or_default(), String::new());
            }
            ("chunk", Some(response)) => response.chunk(payload.into()),
            ("id", Some(response)) => response.id = text(frame.get("id")),
            ("end", Some(_)) => {
                let ending = match frame.get("end").word() {
                    "complete" => Ending::Complete,
                    "abandoned" => Ending::Abandoned,
                    "unreachable" => Ending::Unreachable,
                    _ => Ending::Cut,
                };
                let response = self.responses.remove(&key).unwrap_or_default();
                self.recorder.response(key, time, Ended { response, ending, error: text(frame.get("error")) });
            }
            (kind, _) => log::debug!("the companion's {kind:?} frame belongs to no open request"),
        }
    }

    /// Writes what has arrived of the responses that are still open.
    fn finish(mut self) -> Result<()> {
        for (key, response) in self.responses {
            self.recorder.response(key, capture::now(), Ended { response, ending: Ending::Abandoned, error: None });
        }
        self.recorder.finish()
    }
}

/// `None` at the end, and for a last frame that a kill cut short.
fn next_frame(frames: &mut impl BufRead) -> Result<Option<(Document, Vec<u8>)>> {
    let mut line = Vec::new();
    let mut payload = Vec::new();
    frames.read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Ok(None);
    }
    let frame = Document::parse(line).context("a line is not JSON")?;
    let length = frame.root().get("bytes").int().unwrap_or(0).cast_unsigned();
    let read = frames.take(length).read_to_end(&mut payload)?;
    Ok((read as u64 == length).then_some((frame, payload)))
}

fn request(frame: Json, payload: Vec<u8>) -> Request {
    let seen = if frame.get("seen").word() == "hook" { Seen::Hook } else { Seen::Wire };
    let session = text(frame.get("session"));
    let leaf = text(frame.get("leaf"));
    Request {
        // A request that only pi's hook saw has no URL.
        url: frame.get("url").text().parse().unwrap_or_default(),
        headers: headers(frame.get("headers")),
        body: payload.into(),
        origin: Origin { session, leaf, seen, ..Origin::default() },
    }
}

fn headers(members: Json) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in members.members() {
        let header = name.parse::<HeaderName>().ok().zip(value.text().parse().ok());
        if header.is_none_or(|(name, value)| headers.try_append(name, value).is_err()) {
            log::debug!("the header {name:?} cannot be read");
        }
    }
    headers
}

fn text(value: Json) -> Option<String> {
    value.is_string().then(|| value.text().into_owned())
}
