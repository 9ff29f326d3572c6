//! Undoes HTTP content codings, for the capture only.

use std::io::Read;

/// Far above any real body; it stops a small compressed one from filling memory.
const MAX_BODY: u64 = 1 << 30;

/// Decodes as far as the bytes go, since a stream may have been cut. `codings` is a `Content-Encoding` value.
pub fn decode(bytes: &[u8], codings: &str) -> Vec<u8> {
    codings.rsplit(',').fold(bytes.to_vec(), |bytes, coding| match decoder(&bytes, coding) {
        Some(decoder) => {
            let mut decoded = Vec::new();
            let _ = decoder.take(MAX_BODY).read_to_end(&mut decoded);
            decoded
        }
        None => bytes.clone(),
    })
}

fn decoder<'a>(bytes: &'a [u8], coding: &str) -> Option<Box<dyn Read + 'a>> {
    Some(match coding.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        "zstd" => Box::new(zstd::Decoder::new(bytes).ok()?),
        "br" => Box::new(brotli_decompressor::Decompressor::new(bytes, 4096)),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn codings_are_undone_last_first() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(b"hello").unwrap();
        let both = zstd::encode_all(&gzip.finish().unwrap()[..], 1).unwrap();
        assert_eq!(decode(&both, "GZIP, zstd"), b"hello");
        assert_eq!(decode(b"\x0b\x02\x80hello\x03", "br"), b"hello");
        assert_eq!(decode(b"hello", "identity"), b"hello");
    }

    #[test]
    fn a_cut_stream_gives_what_arrived() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(b"first").unwrap();
        gzip.flush().unwrap();
        assert_eq!(decode(gzip.get_ref(), "gzip"), b"first");
    }
}
