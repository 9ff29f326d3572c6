//! Finds the structure of one JSON value. The inside of a string is skipped, not checked.

use std::mem;
use std::num::NonZeroU32;
use std::ops::Range;

use super::quotes::{places, string_end};
use crate::text::bytes::ByteSet;

/// Real records nest about ten deep. The limit keeps every recursive walk of a value well inside the stack.
const MAX_DEPTH: usize = 512;
/// Bounds the tokens of one record at 384 MiB, and twice that while it is scanned.
const MAX_TOKENS: usize = 1 << 24;
/// Room for more open values than this is given back after a scan.
const MAX_KEPT_OPEN: usize = 1 << 12;
/// How many keys a lookup compares at once.
pub(super) const LANES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Absent,
    Null,
    True,
    False,
    Number,
    String,
    Array,
    Object,
}

/// One value.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub(super) shape: Shape,
    pub(super) tag: u8,
    /// Where its key starts, after the quote.
    pub(super) key: u32,
    pub(super) start: u32,
    pub(super) end: u32,
    /// Where a container's children stand among the tokens.
    pub(super) first: u32,
    pub(super) count: u32,
}

/// Where a key starts, and its [`tag`].
#[derive(Clone, Copy)]
struct Key {
    start: u32,
    tag: u8,
}

impl Key {
    const NONE: Self = Self { start: 0, tag: 0 };
}

impl Token {
    pub(super) const ABSENT: Self = Self::leaf(Shape::Absent, Key::NONE, 0, 0);

    #[inline(always)]
    const fn leaf(shape: Shape, key: Key, start: usize, end: usize) -> Self {
        Self { shape, tag: key.tag, key: key.start, start: start as u32, end: end as u32, first: 0, count: 0 }
    }

    /// Where the value stands in the scanned bytes.
    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub(super) fn children(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }
}

/// The values inside containers. Those of one container stand side by side, so that a lookup need not walk past theirs.
#[derive(Clone, Default)]
pub struct Tokens {
    pub(super) values: Vec<Token>,
    /// The [`tag`] of each value's key, then [`LANES`] of padding.
    pub(super) tags: Vec<u8>,
    /// The children of the containers that are being scanned.
    open: Vec<Token>,
}

impl Tokens {
    pub(super) const NONE: Self = Self { values: Vec::new(), tags: Vec::new(), open: Vec::new() };

    pub fn clear(&mut self) {
        self.values.clear();
    }

    /// Adds the contents of the value at or after `start`, and returns its own token. On a fault nothing is added.
    /// `bytes` must be shorter than 4 GiB.
    pub fn scan(&mut self, bytes: &[u8], start: usize) -> Result<Token, Fault> {
        let first = self.values.len();
        let mut scanner =
            Scanner { tokens: mem::take(self), most: first + MAX_TOKENS, depth: 0, fault: Fault::Unfinished };
        let end = scanner.value(bytes, start, Key::NONE);
        *self = scanner.tokens;
        let value = end.and(self.open.pop()).ok_or(scanner.fault);
        self.open.clear();
        self.open.shrink_to(MAX_KEPT_OPEN);
        if value.is_err() {
            self.values.truncate(first);
        }
        self.tags.truncate(first);
        self.tags.extend(self.values[first..].iter().map(|token| token.tag));
        self.tags.extend([0; LANES]);
        value
    }

    /// Frees what only scanning needs.
    pub(super) fn finished(self) -> Self {
        Self { open: Vec::new(), ..self }
    }
}

/// Tells most keys apart, so that a lookup seldom has to compare a wrong one.
#[inline(always)]
pub(super) fn tag(length: usize, first: u8, last: u8) -> u8 {
    (length as u8).wrapping_mul(9).wrapping_add(first.wrapping_mul(5)).wrapping_add(last)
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

/// Each step returns where it ends, or `None` for a fault. A `Result` would be returned through memory, which is slower.
struct Scanner {
    tokens: Tokens,
    most: usize,
    depth: usize,
    /// Why a step failed. The end of the bytes is the cause unless the step gives another.
    fault: Fault,
}

/// The next byte that is not white space, and where it stands.
#[inline(always)]
fn peek(bytes: &[u8], at: usize) -> Option<(u8, usize)> {
    match *bytes.get(at)? {
        // One comparison settles it in a log without white space.
        byte if byte > b' ' => Some((byte, at)),
        _ => after_space(bytes, at).and_then(|at| Some((*bytes.get(at)?, at))),
    }
}

#[inline(never)]
fn after_space(bytes: &[u8], at: usize) -> Option<usize> {
    static SPACE: ByteSet = ByteSet::of(b" \n\r\t");
    Some(at + SPACE.span(bytes.get(at..)?))
}

/// The key at this position, and where its colon ends, for the usual one: short, without escapes or space around it.
#[inline(always)]
fn usual_key(bytes: &[u8], at: usize) -> Option<(Key, usize)> {
    let window: &[u8; 35] = bytes.get(at..)?.first_chunk()?;
    let length = NonZeroU32::new(places(window[1..].first_chunk()?, b'"'))?.trailing_zeros() as usize;
    let is_usual = window[0] == b'"' && window[length] != b'\\' && window[length + 2] == b':';
    is_usual.then(|| (Key { start: at as u32 + 1, tag: tag(length, window[1], window[length]) }, at + length + 3))
}

impl Scanner {
    #[cold]
    fn fail<T>(&mut self, fault: Fault) -> Option<T> {
        self.fault = fault;
        None
    }

    /// A member with any key.
    #[inline(never)]
    fn member(&mut self, bytes: &[u8], at: usize) -> Option<usize> {
        let (b'"', quote) = peek(bytes, at)? else { return self.fail(Fault::Invalid) };
        let end = string_end(bytes, quote + 1)?;
        let (b':', colon) = peek(bytes, end)? else { return self.fail(Fault::Invalid) };
        let tag = tag(end - quote - 2, bytes[quote + 1], bytes[end - 2]);
        self.value(bytes, colon + 1, Key { start: quote as u32 + 1, tag })
    }

    #[inline(always)]
    fn value(&mut self, bytes: &[u8], at: usize, key: Key) -> Option<usize> {
        static NUMBER: ByteSet = ByteSet::of(b"0123456789-+.eE");
        // A branch for each of the common ones is foreseen better than a jump through a table.
        let byte = *bytes.get(at)?;
        let (shape, end) = if byte == b'"' {
            (Shape::String, string_end(bytes, at + 1)?)
        } else if byte.is_ascii_digit() || byte == b'-' {
            (Shape::Number, at + 1 + NUMBER.span(&bytes[at + 1..]))
        } else if byte == b'{' {
            return self.container::<true>(bytes, at, key);
        } else {
            return self.other_value(bytes, at, key);
        };
        self.push(Token::leaf(shape, key, at, end))
    }

    #[inline(never)]
    fn other_value(&mut self, bytes: &[u8], at: usize, key: Key) -> Option<usize> {
        // Python's json module writes the last two.
        const LITERALS: [(&str, Shape); 5] = [
            ("null", Shape::Null),
            ("false", Shape::False),
            ("true", Shape::True),
            ("NaN", Shape::Null),
            ("Infinity", Shape::Null),
        ];
        let rest = &bytes[at..];
        match rest.first()? {
            b'[' => return self.container::<false>(bytes, at, key),
            b' ' | b'\n' | b'\r' | b'\t' => return self.value(bytes, after_space(bytes, at)?, key),
            _ => {}
        }
        for (spelling, shape) in LITERALS {
            if rest.starts_with(spelling.as_bytes()) {
                return self.push(Token::leaf(shape, key, at, at + spelling.len()));
            }
        }
        let is_cut_short = LITERALS.iter().any(|(spelling, _)| spelling.as_bytes().starts_with(rest));
        self.fail(if is_cut_short { Fault::Unfinished } else { Fault::Invalid })
    }

    #[inline(always)]
    fn push(&mut self, token: Token) -> Option<usize> {
        let open = &mut self.tokens.open;
        if open.len() == open.capacity() && open.len() >= MAX_TOKENS {
            return self.fail(Fault::TooMany);
        }
        open.push(token);
        Some(token.end as usize)
    }

    #[inline(never)]
    fn container<const IS_OBJECT: bool>(&mut self, bytes: &[u8], start: usize, key: Key) -> Option<usize> {
        let (shape, close) = if IS_OBJECT { (Shape::Object, b'}') } else { (Shape::Array, b']') };
        if self.depth >= MAX_DEPTH {
            return self.fail(Fault::TooDeep);
        }
        self.depth += 1;
        let siblings = self.tokens.open.len();
        let (mut byte, mut at) = peek(bytes, start + 1)?;
        while byte != close {
            let end = match IS_OBJECT.then(|| usual_key(bytes, at)) {
                Some(Some((key, value))) => self.value(bytes, value, key),
                Some(None) => self.member(bytes, at),
                None => self.value(bytes, at, Key::NONE),
            }?;
            if bytes.get(end) == Some(&b',') {
                at = end + 1;
                continue;
            }
            (byte, at) = peek(bytes, end)?;
            match byte {
                b',' => at += 1,
                _ if byte == close => {}
                _ => return self.fail(Fault::Invalid),
            }
        }
        self.depth -= 1;
        let Tokens { values, open, .. } = &mut self.tokens;
        let (first, count) = (values.len(), open.len() - siblings);
        if first + open.len() >= self.most {
            return self.fail(Fault::TooMany);
        }
        values.extend_from_slice(&open[siblings..]);
        open.truncate(siblings);
        self.push(Token { first: first as u32, count: count as u32, ..Token::leaf(shape, key, start, at + 1) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end(text: &str) -> Result<usize, Fault> {
        Tokens::default().scan(text.as_bytes(), 0).map(|token| token.span().end)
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
