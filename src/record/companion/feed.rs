//! Reads what the extension sends and writes the capture.
//!
//! A frame is a line of JSON, followed by as many raw bytes as its `bytes` says. `sightline.ts` has the frames' types.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result};
use hyper::HeaderMap;
use hyper::header::HeaderName;

use crate::record::Harness;
use crate::record::capture::{self, Capture, Ending, Origin, Seen, Source};
use crate::record::exchange::{Recorder, Request, Step};
use crate::text::json::{Document, Json};
use crate::text::time;

/// Records until `frames` ends, as it does however pi exits. Each `flush` frame is answered with a line on `acks`.
pub fn receive(source: Source, mut frames: impl BufRead, mut acks: impl Write) -> Result<()> {
    let harness = Some(Harness::Pi.name());
    let path = match (source, std::env::var_os(super::CAPTURE_VARIABLE)) {
        (Source::Companion, Some(path)) => path.into(),
        _ => capture::default_path(harness)?,
    };
    let mut recorder = Recorder::new(Capture::new(path, source, harness)?);
    while let Some((frame, payload)) = next_frame(&mut frames)? {
        let frame = frame.root();
        let time = time::millis(frame.get("time")).unwrap_or_else(capture::now);
        match frame.get("type").word() {
            // pi may be gone by now, and what it sent before that still counts.
            "flush" => drop(acks.write_all(b"\n").and_then(|()| acks.flush())),
            "session" => recorder.capture.session(time, &frame.get("id").text(), text(frame.get("log")).as_deref())?,
            "notification" | "status" | "widget" | "tool-result" => recorder.capture.event(frame.raw())?,
            _ => {
                if let (Some(key), Some(step)) = (frame.get("key").int(), step(frame, payload)) {
                    recorder.record(key.cast_unsigned(), time, step)?;
                }
            }
        }
    }
    recorder.finish()
}

/// `None` at the end, and for a last frame that a kill cut short.
fn next_frame(frames: &mut impl BufRead) -> Result<Option<(Document, Vec<u8>)>> {
    let mut line = Vec::new();
    let mut payload = Vec::new();
    if frames.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
        return Ok(None);
    }
    let frame = Document::parse(line).context("the companion sent a line that is not JSON")?;
    let length = frame.root().get("bytes").int().unwrap_or(0).cast_unsigned();
    let read = frames.take(length).read_to_end(&mut payload);
    Ok(read.is_ok_and(|read| read as u64 == length).then_some((frame, payload)))
}

fn step(frame: Json, payload: Vec<u8>) -> Option<Step> {
    Some(match frame.get("type").word() {
        "request" => {
            let seen = if frame.get("seen").word() == "hook" { Seen::Hook } else { Seen::Wire };
            let session = text(frame.get("session"));
            let leaf = text(frame.get("leaf"));
            Step::Request(Box::new(Request {
                url: frame.get("url").text().parse().unwrap_or_default(),
                headers: headers(frame.get("headers")),
                body: payload.into(),
                origin: Origin { session, leaf, seen, ..Origin::default() },
            }))
        }
        // `fetch` has already undone any content coding.
        "head" => Step::Head { status: frame.get("status").int()?.try_into().ok()?, encoding: String::new() },
        "chunk" => Step::Chunk(payload.into()),
        "id" => Step::Id(text(frame.get("id"))?),
        "end" => {
            let ending = match frame.get("end").word() {
                "complete" => Ending::Complete,
                "abandoned" => Ending::Abandoned,
                "unreachable" => Ending::Unreachable,
                _ => Ending::Cut,
            };
            Step::End { ending, error: text(frame.get("error")) }
        }
        _ => return None,
    })
}

fn headers(members: Json) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in members.members() {
        if let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value.text().parse()) {
            let _ = headers.try_append(name, value);
        }
    }
    headers
}

fn text(value: Json) -> Option<String> {
    value.is_string().then(|| value.text().into_owned())
}
