//! Decodes the inside of a JSON string. What cannot be decoded becomes U+FFFD.

use super::scan::places;

/// Appends the decoded form of the bytes between a string's quotes.
pub fn unescape_into(escaped: &[u8], out: &mut String) {
    out.reserve(escaped.len());
    let repaired;
    let mut rest = match std::str::from_utf8(escaped) {
        Ok(valid) => valid,
        Err(_) => {
            repaired = String::from_utf8_lossy(escaped);
            &repaired
        }
    };
    while let Some(backslash) = copy_to_backslash(&mut rest, out) {
        let (decoded, length) = escape(&rest.as_bytes()[backslash..]);
        out.push(decoded);
        rest = &rest[backslash + length..];
    }
}

/// Appends the text before its next backslash, and returns where that stands in what is left of the text.
/// Escapes come every few dozen bytes, too often to repay a call to `memchr` and one to `memcpy` for each.
#[inline(always)]
fn copy_to_backslash(rest: &mut &str, out: &mut String) -> Option<usize> {
    while let (Some(block), Some(bytes)) = (rest.get(..32), rest.as_bytes().first_chunk()) {
        out.push_str(block);
        match places(bytes, b'\\').trailing_zeros() as usize {
            32 => *rest = &rest[32..],
            backslash => {
                out.truncate(out.len() - 32 + backslash);
                return Some(backslash);
            }
        }
    }
    let backslash = memchr::memchr(b'\\', rest.as_bytes());
    out.push_str(&rest[..backslash.unwrap_or(rest.len())]);
    backslash
}

/// Appends bytes as text.
pub fn push_lossy(bytes: &[u8], out: &mut String) {
    match std::str::from_utf8(bytes) {
        Ok(valid) => out.push_str(valid),
        Err(_) => out.push_str(&String::from_utf8_lossy(bytes)),
    }
}

/// The character that an escape stands for, and the escape's length. A stray backslash stands for itself.
#[inline]
fn escape(bytes: &[u8]) -> (char, usize) {
    match bytes.get(1) {
        Some(b'n') => ('\n', 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\x08', 2),
        Some(b'f') => ('\x0c', 2),
        Some(&plain @ (b'"' | b'\\' | b'/')) => (char::from(plain), 2),
        _ => match (unit(bytes), bytes.get(6..).and_then(unit)) {
            (Some(high @ 0xD800..0xDC00), Some(low @ 0xDC00..0xE000)) => {
                (character(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)), 12)
            }
            (Some(single), _) => (character(single), 6),
            (None, _) => ('\\', 1),
        },
    }
}

fn unit(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)?))
}

fn character(code: u32) -> char {
    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[cfg(test)]
mod tests {
    fn decoded(escaped: &[u8]) -> String {
        let mut out = String::new();
        super::unescape_into(escaped, &mut out);
        out
    }

    #[test]
    fn escapes_decode() {
        assert_eq!(decoded(br#"a\n\"\\\/\u00e9\ud83d\ude00"#), "a\n\"\\/é😀");
    }

    #[test]
    fn damage_costs_one_character() {
        assert_eq!(decoded(br"a\ud83d b\ude00"), "a\u{FFFD} b\u{FFFD}");
        assert_eq!(decoded(b"a\xffb"), "a\u{FFFD}b");
        assert_eq!(decoded("\\한\\u12".as_bytes()), "\\한\\u12");
    }
}
