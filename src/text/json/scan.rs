//! Finds the structure of one JSON value. The inside of a string is skipped, not checked.

use wide::u8x16;

/// Real records nest about ten deep. The limit keeps every recursive walk of a value well inside the stack.
const MAX_DEPTH: usize = 512;
/// Bounds the tokens of one record at 256 MiB.
const MAX_TOKENS: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Null,
    True,
    False,
    Number,
    String,
    Array,
    Object,
}

/// One value or key. A container's descendants follow it directly.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub(super) shape: Shape,
    /// A key's [`tag`].
    pub(super) tag: u16,
    pub(super) start: u32,
    pub(super) end: u32,
    /// How many tokens the value takes, this one included.
    pub(super) extent: u32,
}

/// Tells most keys apart, so that a lookup seldom has to touch the record's bytes.
#[inline(always)]
pub(super) fn tag(key: &[u8]) -> u16 {
    u16::from_le_bytes([key.len() as u8, key.first().copied().unwrap_or(0)])
}

/// Why bytes are not a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the record stops in the middle")]
    Unfinished,
    #[error("it is not JSON")]
    Invalid,
    #[error("it nests more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("it holds more than {MAX_TOKENS} values")]
    TooMany,
}

/// Appends the tokens of the value at or after `start`, and returns where it ends. On a fault nothing is appended.
/// `bytes` must be shorter than 4 GiB.
pub fn scan(bytes: &[u8], start: usize, tokens: &mut Vec<Token>) -> Result<usize, Fault> {
    let first = tokens.len();
    let scanned = Scanner { bytes, tokens, most: first + MAX_TOKENS }.value(start, 0);
    if scanned.is_err() {
        tokens.truncate(first);
    }
    scanned
}

struct Scanner<'a> {
    bytes: &'a [u8],
    tokens: &'a mut Vec<Token>,
    most: usize,
}

impl Scanner<'_> {
    #[inline(always)]
    fn peek(&self, mut at: usize) -> Result<(u8, usize), Fault> {
        loop {
            match *self.bytes.get(at).ok_or(Fault::Unfinished)? {
                // One comparison settles it in a log without white space.
                byte if byte > b' ' => return Ok((byte, at)),
                b' ' | b'\n' | b'\r' | b'\t' => at += 1,
                byte => return Ok((byte, at)),
            }
        }
    }

    #[inline(always)]
    fn leaf(&mut self, shape: Shape, start: usize, end: usize) -> usize {
        self.tokens.push(Token { shape, tag: 0, start: start as u32, end: end as u32, extent: 1 });
        end
    }

    #[inline(always)]
    fn string(&mut self, at: usize) -> Result<usize, Fault> {
        let end = string_end(self.bytes, at + 1).ok_or(Fault::Unfinished)?;
        Ok(self.leaf(Shape::String, at, end))
    }

    #[inline(always)]
    fn key(&mut self, at: usize) -> Result<usize, Fault> {
        let end = string_end(self.bytes, at + 1).ok_or(Fault::Unfinished)?;
        let tag = tag(&self.bytes[at + 1..end - 1]);
        self.tokens.push(Token { shape: Shape::String, tag, start: at as u32, end: end as u32, extent: 1 });
        Ok(end)
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Result<usize, Fault> {
        // Most values are strings, and a branch is foreseen better than a jump through a table.
        if self.bytes.get(at) == Some(&b'"') {
            return self.string(at);
        }
        match self.peek(at)? {
            (b'"', at) => self.string(at),
            (b'{', at) => self.container(Shape::Object, b'}', at, depth),
            (b'[', at) => self.container(Shape::Array, b']', at, depth),
            (b'-' | b'0'..=b'9', at) => {
                let digits =
                    self.bytes[at..].iter().position(|b| !matches!(b, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'));
                Ok(self.leaf(Shape::Number, at, digits.map_or(self.bytes.len(), |count| at + count)))
            }
            (b't', at) => self.literal(Shape::True, b"true", at),
            (b'f', at) => self.literal(Shape::False, b"false", at),
            (b'n', at) => self.literal(Shape::Null, b"null", at),
            // Python's json module writes these two.
            (b'N', at) => self.literal(Shape::Null, b"NaN", at),
            (b'I', at) => self.literal(Shape::Null, b"Infinity", at),
            _ => Err(Fault::Invalid),
        }
    }

    #[inline(always)]
    fn literal(&mut self, shape: Shape, spelling: &[u8], at: usize) -> Result<usize, Fault> {
        match &self.bytes[at..] {
            rest if rest.starts_with(spelling) => Ok(self.leaf(shape, at, at + spelling.len())),
            rest if spelling.starts_with(rest) => Err(Fault::Unfinished),
            _ => Err(Fault::Invalid),
        }
    }

    fn container(&mut self, shape: Shape, close: u8, start: usize, depth: usize) -> Result<usize, Fault> {
        if depth >= MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let index = self.tokens.len();
        self.leaf(shape, start, start);
        let (mut byte, mut at) = self.peek(start + 1)?;
        if byte != close {
            loop {
                if shape == Shape::Object {
                    let (b'"', key) = self.peek(at)? else { return Err(Fault::Invalid) };
                    let key_end = self.key(key)?;
                    let (b':', colon) = self.peek(key_end)? else { return Err(Fault::Invalid) };
                    at = colon + 1;
                }
                let end = self.value(at, depth + 1)?;
                if self.tokens.len() > self.most {
                    return Err(Fault::TooMany);
                }
                (byte, at) = self.peek(end)?;
                match byte {
                    b',' => at += 1,
                    _ if byte == close => break,
                    _ => return Err(Fault::Invalid),
                }
            }
        }
        let extent = (self.tokens.len() - index) as u32;
        self.tokens[index] = Token { shape, tag: 0, start: start as u32, end: at as u32 + 1, extent };
        Ok(at + 1)
    }
}

/// The position after the quote that closes the string whose contents begin at `from`.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], from: usize) -> Option<usize> {
    if let Some(block) = bytes[from..].first_chunk()
        && let quotes @ 1.. = places(block, b'"')
        && let quote = from + quotes.trailing_zeros() as usize
        && bytes[quote - 1] != b'\\'
    {
        return Some(quote + 1);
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
    let half = |half: usize| u8x16::from_array(block.as_chunks().0[half]).simd_eq(u8x16::splat(byte)).to_bitmask();
    half(0) | half(1) << 16
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end(text: &str) -> Result<usize, Fault> {
        scan(text.as_bytes(), 0, &mut Vec::new())
    }

    #[test]
    fn every_proper_prefix_of_a_record_is_unfinished() {
        let record = r#"{"a": [true, null, -1.5e3, "q\"\\"], "b": {}, "long enough to leave the fast path": false}"#;
        assert_eq!(end(record), Ok(record.len()));
        for cut in 0..record.len() {
            assert_eq!(end(&record[..cut]), Err(Fault::Unfinished), "{cut}");
        }
    }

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

    #[test]
    fn broken_structure_is_invalid() {
        for text in [r#"{"a" 1}"#, r#"{"a":1,}"#, "[1 2]", "{a:1}", "[1}", "Killed"] {
            assert_eq!(end(text), Err(Fault::Invalid), "{text}");
        }
        assert_eq!(end(&"[".repeat(200_000)), Err(Fault::TooDeep));
    }
}
