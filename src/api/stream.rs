//! Cuts a streamed response into its JSON events, one at a time: server-sent events, or AWS's binary frames.

use std::io::{self, BufRead, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::merge::parse;

/// A frame starts with its length, the length of its headers and a checksum, and ends with another checksum.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;
const STRING_HEADER: u8 = 7;

pub struct Events<R> {
    source: R,
    is_binary: bool,
    /// How much more content may be given out.
    allowance: usize,
    /// Whether the allowance ended the stream.
    pub truncated: bool,
}

impl<R: BufRead> Events<R> {
    /// `first` is the stream's first byte. A frame's is 0, since it is the top of a length, and no text's is.
    pub fn new(source: R, first: u8, allowance: usize) -> Self {
        Self { source, is_binary: first == 0, allowance, truncated: false }
    }

    /// The data of the next server-sent event.
    fn text_event(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut data = Vec::new();
        loop {
            let start = data.len();
            let room = self.allowance.saturating_sub(start);
            let read = self.source.by_ref().take(room as u64).read_until(b'\n', &mut data)?;
            let line = &data[start..];
            if read == room {
                self.truncated = true;
                return Ok(None);
            } else if line.starts_with(b"data:") {
                data.drain(start..start + "data:".len());
                data.truncate(data.trim_ascii_end().len());
            } else if read == 0 || (start > 0 && line.trim_ascii().is_empty()) {
                return Ok((start > 0).then_some(data));
            } else {
                data.truncate(start);
            }
        }
    }

    /// The next frame's headers and payload.
    fn frame(&mut self) -> io::Result<Option<(Vec<u8>, Vec<u8>)>> {
        let mut prelude = [[0; 4]; 3];
        self.source.read_exact(prelude.as_flattened_mut())?;
        let [total, header_length, _] = prelude.map(|number| u32::from_be_bytes(number) as usize);
        if total > self.allowance {
            self.truncated = true;
            return Ok(None);
        }
        let Some(payload_length) = total.checked_sub(header_length.saturating_add(PRELUDE + CHECKSUM)) else {
            return Ok(None);
        };
        let mut headers = vec![0; header_length];
        let mut payload = vec![0; payload_length];
        self.source.read_exact(&mut headers)?;
        self.source.read_exact(&mut payload)?;
        self.source.read_exact(&mut [0; CHECKSUM])?;
        Ok(Some((headers, payload)))
    }
}

impl<R: BufRead> Iterator for Events<R> {
    type Item = Value;

    /// A read that fails ends the stream, which then lacks its closing event.
    fn next(&mut self) -> Option<Value> {
        while !self.truncated {
            let event = match self.is_binary {
                true => self.frame().ok()?.map(|(headers, payload)| aws_event(&headers, &payload))?,
                false => parse(&self.text_event().ok()??),
            };
            let Some(event) = event else { continue };
            match self.allowance.checked_sub(content_size(&event)) {
                Some(left) => {
                    self.allowance = left;
                    return Some(event);
                }
                None => self.truncated = true,
            }
        }
        None
    }
}

/// What an event can add to a response. Its own short fields, such as ids, only repeat those of the events before.
fn content_size(event: &Value) -> usize {
    let members = event.as_object().into_iter().flatten();
    members.filter(|(key, value)| *key == "delta" || !value.is_string()).map(|(_, value)| size(value)).sum()
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(values) => values.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}

/// The model's own event for InvokeModel, `{"NAME": payload}` for Converse, or an error.
fn aws_event(headers: &[u8], payload: &[u8]) -> Option<Value> {
    match aws_header(headers, ":event-type") {
        Some("chunk") => parse(&BASE64_STANDARD.decode(parse(payload)?["bytes"].as_str()?).ok()?),
        Some(name) => Some(json!({ name: parse(payload)? })),
        None => {
            let kind = aws_header(headers, ":exception-type").or_else(|| aws_header(headers, ":error-code"))?;
            let message = aws_header(headers, ":error-message").map(Value::from);
            let message = message.or_else(|| parse(payload)?.get("message").cloned());
            Some(json!({ "type": "error", "error": { "type": kind, "message": message } }))
        }
    }
}

fn aws_header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a str> {
    loop {
        let name_length = *headers.split_off_first()?;
        let name = headers.split_off(..usize::from(name_length))?;
        let kind = *headers.split_off_first()?;
        let length = match kind {
            // Booleans, then integers of four sizes, bytes and strings, a timestamp and a UUID.
            0 | 1 => 0,
            2..=5 => 1 << (kind - 2),
            6 | STRING_HEADER => usize::from(u16::from_be_bytes(headers.split_off(..2)?.try_into().ok()?)),
            8 => 8,
            9 => 16,
            _ => return None,
        };
        let value = headers.split_off(..length)?;
        if kind == STRING_HEADER && name == wanted.as_bytes() {
            return str::from_utf8(value).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::assemble;
    use super::*;

    fn frame(header: &str, value: &str, payload: &Value) -> Vec<u8> {
        let flag = b"\x04flag\x00";
        let named = [&[header.len() as u8], header.as_bytes(), &[STRING_HEADER, 0, value.len() as u8]].concat();
        let headers = [flag, &named[..], value.as_bytes()].concat();
        let payload = payload.to_string().into_bytes();
        let lengths = [PRELUDE + headers.len() + payload.len() + CHECKSUM, headers.len(), 0];
        let prelude = lengths.map(|length| (length as u32).to_be_bytes());
        [prelude.as_flattened(), &headers, &payload, &[0; CHECKSUM]].concat()
    }

    #[test]
    fn bedrocks_frames_hold_the_models_events_and_its_errors() {
        let chunk =
            |event: Value| frame(":event-type", "chunk", &json!({"bytes": BASE64_STANDARD.encode(event.to_string())}));
        let stream = [
            chunk(json!({"type": "message_start", "message": {"id": "m"}})),
            chunk(json!({"type": "content_block_delta", "index": 0, "delta": {"text": "Hé"}})),
            frame(":exception-type", "throttlingException", &json!({"message": "Slow down"})),
        ]
        .concat();
        let whole = assemble::body(&stream).unwrap();
        assert_eq!(whole.body, json!({"id": "m", "content": [{"text": "Hé"}]}));
        assert!(!whole.finished && whole.error.unwrap().contains("Slow down"));
        assert!(assemble::body(&stream[..stream.len() - 9]).unwrap().error.is_none());
    }

    #[test]
    fn a_converse_stream_becomes_a_converse_response() {
        let event = |name, payload| frame(":event-type", name, &payload);
        let delta = |index, delta| event("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}));
        let stream = [
            event("messageStart", json!({"role": "assistant", "p": "padding"})),
            delta(0, json!({"reasoningContent": {"text": "Hm"}})),
            delta(1, json!({"text": "O"})),
            delta(1, json!({"text": "k"})),
            event("contentBlockStart", json!({"contentBlockIndex": 2, "start": {"toolUse": {"name": "f"}}})),
            delta(2, json!({"toolUse": {"input": "{\"a\""}})),
            delta(2, json!({"toolUse": {"input": ":1}"}})),
            event("messageStop", json!({"stopReason": "tool_use"})),
            event("metadata", json!({"usage": {"inputTokens": 3}})),
        ];
        let content = json!([
            {"reasoningContent": {"reasoningText": {"text": "Hm"}}},
            {"text": "Ok"},
            {"toolUse": {"name": "f", "input": {"a": 1}}},
        ]);
        let output = json!({"message": {"role": "assistant", "content": content}});
        let whole = assemble::body(&stream.concat()).unwrap();
        assert_eq!(whole.body, json!({"stopReason": "tool_use", "usage": {"inputTokens": 3}, "output": output}));
        assert!(whole.finished);
    }

    #[test]
    fn only_content_counts_against_the_allowance() {
        let event = json!({"id": "x".repeat(100), "choices": [{"delta": {"content": "0123456789"}}]});
        let stream = format!("data: {event}\n\n").repeat(100);
        let read = |allowance| assemble::read(stream.as_bytes(), allowance);
        let text =
            |whole: crate::api::Assembled| whole.body["choices"][0]["message"]["content"].as_str().unwrap().len();
        let (whole, truncated) = read(2000);
        assert_eq!((text(whole.unwrap()), truncated), (1000, false));
        let (start, truncated) = read(1000);
        assert!(truncated && (500..1000).contains(&text(start.unwrap())));
        assert!(read(50).1);
    }
}
