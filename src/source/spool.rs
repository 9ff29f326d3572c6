//! Copies a stream to a temporary file, decoding it on the way, so that it can be read at any position.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, OnceLock, Weak};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::otlp::{self, Framing};
use super::temporary_file;

/// Far above any real log, and a bound on the disk that a decompression bomb can take.
const MAX_BYTES: u64 = 8 << 30;
/// How many of a stream's first bytes tell its encoding, and how many tell protobuf, which has no signature.
const MAGIC_BYTES: u64 = 4;
pub const HEAD_BYTES: usize = 20;

/// How a stream ended.
pub enum End {
    Whole,
    /// Decoding failed; what came before is in the file.
    Cut(String),
    Refused(String),
}

/// A copy in progress. Dropping it stops the copying.
pub struct Spool {
    pub file: Arc<File>,
    end: Arc<OnceLock<End>>,
}

#[derive(Clone, Copy)]
enum Encoding {
    Gzip,
    Zstd,
    Utf16(&'static encoding_rs::Encoding),
    Otlp(Framing),
}

fn encoding(head: &[u8]) -> Option<Encoding> {
    match head {
        _ if let Some(framing) = Framing::of(head) => Some(Encoding::Otlp(framing)),
        [0x1F, 0x8B, ..] => Some(Encoding::Gzip),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Encoding::Zstd),
        [0xFF, 0xFE, ..] | [b'{' | b'[', 0, _, 0, ..] => Some(Encoding::Utf16(UTF_16LE)),
        [0xFE, 0xFF, ..] | [0, b'{' | b'[', 0, ..] => Some(Encoding::Utf16(UTF_16BE)),
        _ => None,
    }
}

/// Whether a file that opens with these bytes must be decoded before it can be read.
pub fn is_encoded(head: &[u8]) -> bool {
    encoding(head).is_some()
}

impl Spool {
    /// `open` runs on the copying thread, since opening a named pipe waits for its writer.
    pub fn start(open: impl FnOnce() -> io::Result<Box<dyn Read>> + Send + 'static) -> io::Result<Self> {
        let (writer, file) = temporary_file()?;
        let end = Arc::new(OnceLock::new());
        let wanted = Arc::downgrade(&end);
        std::thread::Builder::new().name("spool".into()).spawn(move || {
            let outcome = open()
                .and_then(decoded)
                .map_or_else(|error| End::Refused(error.to_string()), |stream| copy(stream, writer, &wanted));
            if let Some(end) = wanted.upgrade() {
                _ = end.set(outcome);
            }
        })?;
        Ok(Self { file, end })
    }

    /// `None` while more may come.
    pub fn end(&self) -> Option<&End> {
        self.end.get()
    }
}

fn copy(mut stream: Box<dyn Read>, mut file: File, wanted: &Weak<OnceLock<End>>) -> End {
    let mut buffer = vec![0; 1 << 18];
    let mut total = 0;
    while wanted.strong_count() > 0 {
        let count = match stream.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return End::Cut(error.to_string()),
        };
        total += count as u64;
        if total > MAX_BYTES {
            return End::Refused(format!("it unpacks to more than {} GiB", MAX_BYTES >> 30));
        }
        if let Err(error) = file.write_all(&buffer[..count]) {
            return End::Refused(format!("cannot write a temporary copy: {error}"));
        }
    }
    End::Whole
}

/// Peels off compression, then UTF-16 or protobuf. Two layers are all that people make.
fn decoded(mut stream: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    for _ in 0..2 {
        let mut head = Vec::new();
        stream.by_ref().take(MAGIC_BYTES).read_to_end(&mut head)?;
        // A pipe's next bytes may be long in coming, so only what may be protobuf waits for them.
        if head.first().is_some_and(u8::is_ascii_control) && encoding(&head).is_none() {
            stream.by_ref().take(HEAD_BYTES as u64 - MAGIC_BYTES).read_to_end(&mut head)?;
        }
        let found = encoding(&head);
        let whole = io::Cursor::new(head).chain(stream);
        stream = match found {
            None => return Ok(Box::new(whole)),
            Some(Encoding::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            Some(Encoding::Zstd) => {
                let mut decoder = zstd::Decoder::new(whole)?;
                decoder.window_log_max(30)?;
                Box::new(decoder)
            }
            Some(Encoding::Otlp(framing)) => return Ok(Box::new(otlp::Lines::new(whole, framing))),
            Some(Encoding::Utf16(order)) => {
                Box::new(DecodeReaderBytesBuilder::new().encoding(Some(order)).build(whole))
            }
        };
    }
    Ok(stream)
}
