//! Decodes the inside of a JSON string. What cannot be decoded becomes U+FFFD.

use std::num::NonZeroU32;

use super::quotes::places;

const BLOCK: usize = 32;

/// What the byte after a backslash stands for, or 0 if it takes more to tell.
static SHORT_ESCAPES: [u8; 256] = {
    let mut table = [0; 256];
    let mut pairs: &[u8] = b"n\nt\tr\rb\x08f\x0c\"\"\\\\//";
    while let [letter, meaning, rest @ ..] = pairs {
        table[*letter as usize] = *meaning;
        pairs = rest;
    }
    table
};

/// The decoded form of the bytes between a string's quotes.
pub fn unescape(escaped: &[u8]) -> String {
    // No escape is shorter than what it stands for.
    let mut out = escaped.to_vec();
    let first = memchr::memchr(b'\\', escaped).unwrap_or(escaped.len());
    let (mut read, mut written) = (first, first);
    loop {
        // Escapes come every few dozen bytes, too often to repay a call to `memchr` and one to `memcpy` for each.
        while let Some(window) = escaped.get(read..).and_then(<[u8]>::first_chunk::<{ BLOCK + 1 }>)
            && let Some(room) = out.get_mut(written..).and_then(<[u8]>::first_chunk_mut::<BLOCK>)
        {
            room.copy_from_slice(&window[..BLOCK]);
            let Some(backslashes) = NonZeroU32::new(places(room, b'\\')) else {
                (read, written) = (read + BLOCK, written + BLOCK);
                continue;
            };
            let plain = backslashes.trailing_zeros() as usize;
            room[plain] = SHORT_ESCAPES[usize::from(window[plain + 1])];
            if room[plain] == 0 {
                (read, written) = (read + plain, written + plain);
                break;
            }
            (read, written) = (read + plain + 2, written + plain + 1);
        }
        let rest = &escaped[read..];
        let plain = memchr::memchr(b'\\', rest).unwrap_or(rest.len());
        out[written..written + plain].copy_from_slice(&rest[..plain]);
        written += plain;
        if plain == rest.len() {
            out.truncate(written);
            return String::from_utf8(out).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        }
        let (decoded, length) = escape(&rest[plain..]);
        written += decoded.encode_utf8(&mut out[written..]).len();
        read += plain + length;
    }
}

/// Appends the same.
pub fn unescape_into(escaped: &[u8], out: &mut String) {
    if out.is_empty() { *out = unescape(escaped) } else { out.push_str(&unescape(escaped)) }
}

/// Appends bytes as text.
pub fn push_lossy(bytes: &[u8], out: &mut String) {
    out.push_str(&String::from_utf8_lossy(bytes));
}

/// The character that an escape stands for, and the escape's length. A stray backslash stands for itself.
#[inline]
fn escape(bytes: &[u8]) -> (char, usize) {
    match bytes.get(1).map(|&letter| SHORT_ESCAPES[usize::from(letter)]) {
        Some(meaning @ 1..) => (char::from(meaning), 2),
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
    use super::unescape;

    #[test]
    fn escapes_decode() {
        assert_eq!(unescape(br#"a\n\"\\\/\u00e9\ud83d\ude00"#), "a\n\"\\/é😀");
    }

    #[test]
    fn an_escape_decodes_wherever_it_falls_in_a_block() {
        let escapes =
            [(r"\n", "\n"), (r"\\n", r"\n"), (r"\u00e9", "é"), (r"\ud83d\ude00", "😀"), (r"\q", r"\q"), ("한", "한")];
        for (written, meant) in escapes {
            for (before, after) in (0..70).flat_map(|before| [(before, 0), (before, 1), (before, 40)]) {
                let around = |middle| format!("{}{middle}{middle}{}", "x".repeat(before), "y".repeat(after));
                assert_eq!(unescape(around(written).as_bytes()), around(meant));
            }
        }
    }

    #[test]
    fn damage_costs_one_character() {
        assert_eq!(unescape(br"a\ud83d b\ude00"), "a\u{FFFD} b\u{FFFD}");
        assert_eq!(unescape(b"a\xffb"), "a\u{FFFD}b");
        assert_eq!(unescape("\\한\\u12".as_bytes()), "\\한\\u12");
    }
}
