//! Finds the structure of one JSON value. The inside of a string is skipped, not checked.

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
    let mut at = from;
    loop {
        let quote = next_quote(bytes, at)?;
        let backslashes = bytes[from..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(quote + 1);
        }
        at = quote + 1;
    }
}

/// Most strings are keys, too short to repay a call to `memchr`, so the first bytes are searched a word at a time.
#[inline(always)]
fn next_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    for _ in 0..3 {
        let Some(word) = bytes[at..].first_chunk() else { break };
        let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let zeros = difference.wrapping_sub(ONES) & !difference & (ONES << 7);
        if zeros != 0 {
            return Some(at + zeros.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    memchr::memchr(b'"', &bytes[at..]).map(|found| at + found)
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
    fn broken_structure_is_invalid() {
        for text in [r#"{"a" 1}"#, r#"{"a":1,}"#, "[1 2]", "{a:1}", "[1}", "Killed"] {
            assert_eq!(end(text), Err(Fault::Invalid), "{text}");
        }
        assert_eq!(end(&"[".repeat(200_000)), Err(Fault::TooDeep));
    }
}
