//! Turns OpenTelemetry's protobuf into the JSON lines that its Collector would have written.

mod messages;

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use prost::Message;

use messages::{Logs, Traces};

/// The largest export, once unpacked. A Collector takes 20 MiB by default.
pub const MAX_EXPORT_BYTES: usize = 64 << 20;
/// The keys of a message's first and second field, where those hold messages.
const FIRST_FIELD: u8 = 0x0A;
const SECOND_FIELD: u8 = 0x12;
const MAX_VARINT_BYTES: usize = 10;

#[derive(Clone, Copy)]
pub enum Signal {
    Traces,
    Logs,
}

/// One export as a line of JSON, without its newline.
pub fn to_json(export: &[u8], signal: Signal) -> io::Result<Vec<u8>> {
    Ok(match signal {
        Signal::Traces => serde_json::to_vec(&Traces::decode(export)?)?,
        Signal::Logs => serde_json::to_vec(&Logs::decode(export)?)?,
    })
}

/// How exports lie in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// The body of a POST, or several joined end to end.
    Bare,
    /// Each after its length in four bytes, as the Collector's file exporter writes them.
    Prefixed,
}

impl Framing {
    /// Protobuf has no signature. An export opens with three messages, each inside the one before.
    pub fn of(head: &[u8]) -> Option<Self> {
        if let Some((length, export)) = head.split_first_chunk()
            && let length @ ..=MAX_EXPORT_BYTES = u32::from_be_bytes(*length) as usize
            && opens_export(export, length)
        {
            return Some(Self::Prefixed);
        }
        // The key of the first field is also a newline.
        let is_text = head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        (!is_text && opens_export(head, usize::MAX)).then_some(Self::Bare)
    }
}

fn opens_export(mut head: &[u8], mut room: usize) -> bool {
    for _ in 0..3 {
        let Some(&(FIRST_FIELD | SECOND_FIELD)) = head.split_off_first() else { return false };
        match prost::decode_length_delimiter(&mut head) {
            Ok(0) => {}
            Ok(length) if length < room => room = length,
            _ => return false,
        }
    }
    true
}

/// Reads a stream of exports as JSON, a line for each.
pub struct Lines<R> {
    stream: BufReader<R>,
    framing: Framing,
    ready: io::Cursor<Vec<u8>>,
}

impl<R: Read> Lines<R> {
    pub fn new(stream: R, framing: Framing) -> Self {
        Self { stream: BufReader::new(stream), framing, ready: io::Cursor::default() }
    }

    /// A bare export is a list, and each of its elements is an export too.
    fn next_export(&mut self) -> io::Result<Vec<u8>> {
        let mut export = Vec::new();
        let length = match self.framing {
            Framing::Prefixed => u32::from_be_bytes(self.take()?) as usize,
            Framing::Bare => {
                export.extend(self.take::<2>()?);
                while export.last().is_some_and(|byte| !byte.is_ascii()) && export.len() <= MAX_VARINT_BYTES {
                    export.extend(self.take::<1>()?);
                }
                prost::decode_length_delimiter(&export[1..])?
            }
        };
        if length > MAX_EXPORT_BYTES {
            return Err(io::Error::other(format!("an export is larger than {} MiB", MAX_EXPORT_BYTES >> 20)));
        }
        let read = self.stream.by_ref().take(length as u64).read_to_end(&mut export)?;
        if read < length { Err(cut_short()) } else { Ok(export) }
    }

    fn take<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        match self.stream.read_exact(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(cut_short()),
            read => read.map(|()| bytes),
        }
    }
}

fn cut_short() -> io::Error {
    io::Error::other("an export stops in the middle")
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() && !self.stream.fill_buf()?.is_empty() {
            let export = self.next_export()?;
            // A file does not say which signal it holds. The fields of a span and of a log record differ in type.
            let as_logs = |error| to_json(&export, Signal::Logs).map_err(|_| error);
            let mut line = to_json(&export, Signal::Traces).or_else(as_logs)?;
            line.push(b'\n');
            self.ready = io::Cursor::new(line);
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A field that holds bytes or a message.
    fn field(number: u8, value: &[u8]) -> Vec<u8> {
        let mut bytes = vec![number << 3 | 2];
        prost::encode_length_delimiter(value.len(), &mut bytes).unwrap();
        [&bytes, value].concat()
    }

    fn export(item: &[u8]) -> Vec<u8> {
        let resource = field(1, &field(1, &field(1, b"service.name")));
        field(1, &[resource, field(2, &field(2, item))].concat())
    }

    fn span() -> Vec<u8> {
        let attribute = [field(1, b"note"), field(2, &field(1, b"cut \xE2\x82"))].concat();
        export(&[field(2, &[0x0F, 0xA0]), field(5, b"chat"), field(9, &attribute)].concat())
    }

    fn log_record() -> Vec<u8> {
        let observed = [11 << 3 | 1, 7, 0, 0, 0, 0, 0, 0, 0];
        export(&[&observed[..], &field(12, b"gen_ai.choice")].concat())
    }

    fn prefixed(export: Vec<u8>) -> Vec<u8> {
        [&(export.len() as u32).to_be_bytes()[..], &export].concat()
    }

    fn lines(bytes: &[u8]) -> io::Result<String> {
        io::read_to_string(Lines::new(bytes, Framing::of(bytes).unwrap()))
    }

    #[test]
    fn both_framings_give_a_line_for_each_export_of_either_signal() {
        let bare = lines(&[span(), log_record()].concat()).unwrap();
        assert_eq!(bare, lines(&[prefixed(span()), prefixed(log_record())].concat()).unwrap());
        let [first, second] = bare.lines().collect::<Vec<_>>()[..] else { panic!("{bare}") };
        let span = r#"{"spanId":"0fa0","name":"chat","attributes":[{"key":"note","value":{"stringValue":"cut �"}}]}"#;
        assert!(first.starts_with(r#"{"resourceSpans":"#) && first.contains(span), "{first}");
        assert!(second.contains(r#""logRecords":[{"observedTimeUnixNano":"7","eventName":"gen_ai.choice"}]"#));
    }

    #[test]
    fn a_cut_or_oversized_export_is_an_error() {
        let whole = prefixed(span());
        assert_eq!(lines(&whole[..whole.len() - 1]).unwrap_err().to_string(), "an export stops in the middle");
        let oversized = [&whole[..], &u32::MAX.to_be_bytes()].concat();
        assert_eq!(lines(&oversized).unwrap_err().to_string(), "an export is larger than 64 MiB");
    }

    #[test]
    fn text_that_opens_with_blank_lines_is_not_protobuf() {
        for text in ["\n{\n\n\n\t\n", "\n\r\n\n\n\t{\"a\":1}", "\n\n\n\n\n\n\u{1b}[1m", "\n{\"a\":\"한\"}", ""] {
            assert_eq!(Framing::of(text.as_bytes()), None, "{text:?}");
        }
    }
}
