//! Undoes HTTP content codings, for the capture only.

use std::io::{self, Read};

/// What `source` decodes to, as far as it goes. `codings` is a `Content-Encoding` value.
pub fn decoder<'a>(source: impl Read + 'a, codings: &str) -> io::Result<Box<dyn Read + 'a>> {
    let mut reader: Box<dyn Read> = Box::new(source);
    for coding in codings.rsplit(',') {
        reader = match coding.trim().to_ascii_lowercase().as_str() {
            "" | "identity" => reader,
            "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(reader)),
            "zstd" => Box::new(zstd::Decoder::new(reader)?),
            "br" => Box::new(brotli_decompressor::Decompressor::new(reader, 4096)),
            _ => return Err(io::Error::other("its Content-Encoding is unknown")),
        };
    }
    Ok(reader)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn decode(bytes: &[u8], codings: &str) -> io::Result<String> {
        io::read_to_string(decoder(bytes, codings)?)
    }

    #[test]
    fn codings_are_undone_last_first() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(b"hello").unwrap();
        let both = zstd::encode_all(&gzip.finish().unwrap()[..], 1).unwrap();
        assert_eq!(decode(&both, "GZIP, zstd").unwrap(), "hello");
        assert_eq!(decode(b"\x0b\x02\x80hello\x03", "br").unwrap(), "hello");
        assert_eq!(decode(b"hello", "identity").unwrap(), "hello");
        assert!(decode(b"hello", "compress").is_err());
    }
}
