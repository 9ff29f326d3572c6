//! Finds where a string ends, a block of bytes at a time.

use std::num::NonZeroU64;

use wide::u8x16;

/// The position after the quote that closes the string whose contents begin at `from`.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], from: usize) -> Option<usize> {
    // From the opening quote on, so that the byte before any other is in it. An id of 36 characters fits.
    if let Some(window) = bytes.get(from - 1..).and_then(<[u8]>::first_chunk::<49>)
        && let [low, middle, high] = window[1..].as_chunks().0
        && let quotes = [low, middle, high].map(|block| u64::from(places_in_half(block, b'"')))
        && let Some(quotes) = NonZeroU64::new(quotes[0] | quotes[1] << 16 | quotes[2] << 32)
        && let length = quotes.trailing_zeros() as usize
        && window.get(length) != Some(&b'\\')
    {
        return Some(from + length + 1);
    }
    long_string_end(bytes, from)
}

/// Source code is full of escaped quotes, so a block's are all passed over at once.
#[inline(never)]
fn long_string_end(bytes: &[u8], from: usize) -> Option<usize> {
    let is_end = |quote: usize| bytes[from..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
    let mut at = from;
    while let Some(([low, high], _)) = bytes[at..].as_chunks().0.split_first_chunk() {
        let [quotes, backslashes] =
            [b'"', b'\\'].map(|byte| u64::from(places(low, byte)) | u64::from(places(high, byte)) << 32);
        // A quote after exactly one backslash is escaped. Any other may be the end.
        let mut candidates = quotes & !(backslashes << 1 & !backslashes << 2);
        while candidates != 0 {
            let quote = at + candidates.trailing_zeros() as usize;
            if is_end(quote) {
                return Some(quote + 1);
            }
            candidates &= candidates - 1;
        }
        at += 64;
    }
    (at..bytes.len()).find(|&at| bytes[at] == b'"' && is_end(at)).map(|quote| quote + 1)
}

/// A bit for each place in the block that holds the byte.
#[inline(always)]
pub(super) fn places(block: &[u8; 32], byte: u8) -> u32 {
    let half = |half: usize| places_in_half(&block.as_chunks().0[half], byte);
    half(0) | half(1) << 16
}

#[inline(always)]
fn places_in_half(block: &[u8; 16], byte: u8) -> u32 {
    u8x16::from_array(*block).simd_eq(u8x16::splat(byte)).to_bitmask()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_ends_at_the_same_quote_wherever_its_escapes_fall() {
        for (lead, backslashes, rest) in (0..140).flat_map(|a| (0..6).flat_map(move |b| [(a, b, 0), (a, b, 70)])) {
            let text = format!(
                r#""{}{}"{}"{}"#,
                "x".repeat(lead),
                "\\".repeat(backslashes),
                "y".repeat(rest),
                " ".repeat(rest)
            );
            let first = 1 + lead + backslashes;
            let expected = if backslashes % 2 == 0 { first + 1 } else { first + rest + 2 };
            assert_eq!(string_end(text.as_bytes(), 1), Some(expected), "{text}");
        }
    }
}
