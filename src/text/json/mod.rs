//! A lenient, lazy view of JSON that remembers where each value stands.
//!
//! Readers use this in place of `serde_json::Value` for three reasons: the index stores positions and not text,
//! strings are only decoded when asked for, and half an emoji or invalid UTF-8 costs one character, not the record.

mod directory;
mod scan;
mod unescape;

use std::borrow::Cow;

use serde_json::Value;

pub use directory::Directory;
pub use scan::{Fault, Token, scan};
pub use unescape::{push_lossy, unescape_into};

use scan::Shape;

/// Where bytes can be read again later. What the number means is up to whoever supplies it; adding an offset to the
/// address of a buffer gives the address of that part.
pub type Address = u64;

/// Scanned bytes, borrowed.
#[derive(Clone, Copy)]
pub struct Tape<'a> {
    pub bytes: &'a [u8],
    pub tokens: &'a [Token],
    pub address: Option<Address>,
}

/// One JSON value, or the absence of one. Every accessor accepts any shape, so lookups chain without checks.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    bytes: &'a [u8],
    /// The value's token followed by those of its descendants; empty for an absent value.
    tokens: &'a [Token],
    /// Of `bytes`, or [`NOWHERE`]. An `Option` would make a value a sixth larger.
    address: Address,
    directory: Option<&'a Directory>,
}

const NOWHERE: Address = Address::MAX;

/// A value that owns its bytes: JSON found inside a string, or a record kept for later.
#[derive(Clone)]
pub struct Document {
    bytes: Vec<u8>,
    tokens: Vec<Token>,
    address: Option<Address>,
}

impl<'a> Tape<'a> {
    /// The object whose token is at `index`, and whose directory this is.
    pub fn record(self, index: usize, directory: &'a Directory) -> Json<'a> {
        Json { directory: Some(directory), ..self.value(index) }
    }

    /// The value whose token is at `index`.
    pub fn value(self, index: usize) -> Json<'a> {
        let tokens = self.tokens.get(index..).map_or(&[][..], first_value);
        Json { bytes: self.bytes, tokens, address: self.address.unwrap_or(NOWHERE), directory: None }
    }
}

fn first_value(tokens: &[Token]) -> &[Token] {
    tokens.first().and_then(|first| tokens.get(..first.extent as usize)).unwrap_or_default()
}

/// The tokens of the first of these members that has the key.
fn member<'a>(bytes: &[u8], mut rest: &'a [Token], key: &[u8], tag: u16) -> &'a [Token] {
    while let [name, value, ..] = rest {
        if name.tag == tag && is_same(&bytes[name.start as usize + 1..name.end as usize - 1], key) {
            return first_value(&rest[1..]);
        }
        // Most values are one token, and a branch for those lets the processor run ahead of this load.
        rest = if value.extent == 1 { &rest[2..] } else { std::hint::black_box(&rest[1 + value.extent as usize..]) };
    }
    &[]
}

/// Keys are too short to repay a call to `memcmp`, so most are compared by their two ends.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
        bytes.first_chunk().zip(bytes.last_chunk())
    }
    one.len() == other.len()
        && match one.len() {
            2..4 => ends::<2>(one) == ends(other),
            4..8 => ends::<4>(one) == ends(other),
            8..=16 => ends::<8>(one) == ends(other),
            _ => one == other,
        }
}

impl Document {
    /// Parses one whole value; `None` if the bytes are anything else.
    pub fn parse(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        let bytes = bytes.into();
        let mut tokens = Vec::new();
        u32::try_from(bytes.len()).ok()?;
        let end = scan(&bytes, 0, &mut tokens).ok()?;
        bytes[end..].trim_ascii().is_empty().then_some(Self { bytes, tokens, address: None })
    }

    /// Says where the same bytes are stored, so that text taken from the document is not copied again.
    pub fn stored_at(self, address: Option<Address>) -> Self {
        Self { address, ..self }
    }

    pub fn root(&self) -> Json<'_> {
        Json { bytes: &self.bytes, tokens: &self.tokens, address: self.address.unwrap_or(NOWHERE), directory: None }
    }
}

impl<'a> Json<'a> {
    pub const ABSENT: Json<'static> = Json { bytes: &[], tokens: &[], address: NOWHERE, directory: None };

    #[inline]
    fn part(self, tokens: &'a [Token]) -> Self {
        Self { tokens, directory: None, ..self }
    }

    #[inline]
    fn shape(self) -> Option<Shape> {
        self.tokens.first().map(|token| token.shape)
    }

    /// Present and not null.
    #[inline]
    pub fn exists(self) -> bool {
        !matches!(self.shape(), None | Some(Shape::Null))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.shape() == Some(Shape::Null)
    }

    #[inline]
    pub fn is_string(self) -> bool {
        self.shape() == Some(Shape::String)
    }

    #[inline]
    pub fn is_array(self) -> bool {
        self.shape() == Some(Shape::Array)
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.shape() == Some(Shape::Object)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.shape() == Some(Shape::True)
    }

    pub fn is_false(self) -> bool {
        self.shape() == Some(Shape::False)
    }

    /// Absent, null, `""`, `[]` or `{}`.
    #[inline]
    pub fn is_empty(self) -> bool {
        match self.shape() {
            None | Some(Shape::Null) => true,
            Some(Shape::String) => self.escaped().is_empty(),
            Some(Shape::Array | Shape::Object) => self.tokens.len() == 1,
            _ => false,
        }
    }

    /// This value if it exists, else the other.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// The first member of an object with this key.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        let tag = scan::tag(key.as_bytes());
        let first = match self.directory {
            Some(directory) => directory.first_with(tag),
            None => self.is_object().then_some(1),
        };
        self.part(first.map_or(&[], |first| member(self.bytes, &self.tokens[first..], key.as_bytes(), tag)))
    }

    /// The value of the first of these keys that has one.
    pub fn first(self, keys: &[&str]) -> Self {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or(Json::ABSENT)
    }

    /// An array's element.
    pub fn at(self, index: usize) -> Self {
        self.elements().nth(index).unwrap_or(Json::ABSENT)
    }

    /// An array's elements; none for any other shape.
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> + Clone {
        self.children(Shape::Array)
    }

    /// An object's keys and values; none for any other shape.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let mut children = self.children(Shape::Object);
        std::iter::from_fn(move || Some((children.next()?.text(), children.next()?)))
    }

    /// The same, for keys that are plain names and so need no decoding.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Json<'a>)> {
        let mut children = self.children(Shape::Object);
        std::iter::from_fn(move || Some((children.next()?.word(), children.next()?)))
    }

    fn children(self, of: Shape) -> impl Iterator<Item = Json<'a>> + Clone {
        let mut rest = if self.shape() == Some(of) { &self.tokens[1..] } else { &[] };
        std::iter::from_fn(move || {
            let tokens = first_value(rest);
            rest = &rest[tokens.len()..];
            (!tokens.is_empty()).then_some(self.part(tokens))
        })
    }

    /// Every string at any depth, keys included.
    pub fn strings(self) -> impl Iterator<Item = Json<'a>> {
        self.tokens.chunks(1).map(move |tokens| self.part(tokens)).filter(|value| value.is_string())
    }

    /// The value exactly as it is written.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        self.tokens.first().map_or(&[], |token| &self.bytes[token.start as usize..token.end as usize])
    }

    /// Where [`raw`](Self::raw) is stored.
    #[inline]
    pub fn address(self) -> Option<Address> {
        let first = self.tokens.first().filter(|_| self.address != NOWHERE)?;
        Some(self.address + u64::from(first.start))
    }

    /// A string's bytes between its quotes, escapes left in. Enough for hashing an id or testing a prefix.
    #[inline]
    pub fn escaped(self) -> &'a [u8] {
        match self.raw() {
            [b'"', inner @ .., b'"'] => inner,
            _ => &[],
        }
    }

    /// A string that is a tag or an id, without decoding; empty for any other shape. Made for `match`.
    pub fn word(self) -> &'a str {
        std::str::from_utf8(self.escaped()).unwrap_or_default()
    }

    /// Whether it is this tag. That is quicker than comparing its [`word`](Self::word).
    #[inline]
    pub fn is(self, word: &str) -> bool {
        self.escaped() == word.as_bytes()
    }

    /// A string, decoded; empty for any other shape.
    pub fn text(self) -> Cow<'a, str> {
        let escaped = self.escaped();
        if memchr::memchr(b'\\', escaped).is_none()
            && let Ok(text) = std::str::from_utf8(escaped)
        {
            return Cow::Borrowed(text);
        }
        let mut text = String::new();
        unescape_into(escaped, &mut text);
        Cow::Owned(text)
    }

    /// Whether a string holds the phrase, without decoding. The phrase must be plain ASCII that JSON does not escape.
    pub fn mentions(self, phrase: &str) -> bool {
        memchr::memmem::find(self.escaped(), phrase.as_bytes()).is_some()
    }

    /// Whether a string opens with the phrase, which is limited as for [`mentions`](Self::mentions).
    #[inline]
    pub fn starts_with(self, phrase: &str) -> bool {
        self.escaped().starts_with(phrase.as_bytes())
    }

    /// Each stretch of a string from `open` through the next `close`, as positions in its [`escaped`](Self::escaped)
    /// bytes. The phrases are limited as for [`mentions`](Self::mentions).
    pub fn enclosed(self, open: &str, close: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
        let bytes = self.escaped();
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = end + memchr::memmem::find(&bytes[end..], open.as_bytes())?;
            end = start + memchr::memmem::find(&bytes[start..], close.as_bytes())? + close.len();
            Some(start..end)
        })
    }

    pub fn int(self) -> Option<i64> {
        self.count().or_else(|| {
            // Some tools write 1.0 for 1.
            let number = self.number()?;
            number.strip_suffix(".0").unwrap_or(number).parse().ok()
        })
    }

    pub fn float(self) -> Option<f64> {
        self.count().map(|count| count as f64).or_else(|| self.number()?.parse().ok())
    }

    /// A number that is digits alone, as nearly all are, and too short to overflow.
    fn count(self) -> Option<i64> {
        let digits = (self.shape()? == Shape::Number).then(|| self.raw()).filter(|digits| digits.len() <= 18)?;
        digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')))
    }

    fn number(self) -> Option<&'a str> {
        (self.shape()? == Shape::Number).then(|| std::str::from_utf8(self.raw()).ok())?
    }

    /// A copy that outlives the buffer and still knows where it is stored.
    pub fn to_document(self) -> Document {
        let base = self.tokens.first().map_or(0, |token| token.start);
        let moved = |token: &Token| Token { start: token.start - base, end: token.end - base, ..*token };
        Document {
            bytes: self.raw().to_vec(),
            tokens: self.tokens.iter().map(moved).collect(),
            address: self.address(),
        }
    }

    /// A tree that can be edited. An absent value is null, and so is a number that JSON does not allow.
    pub fn to_value(self) -> Value {
        match self.shape() {
            None | Some(Shape::Null) => Value::Null,
            Some(Shape::True | Shape::False) => self.is_true().into(),
            Some(Shape::Number) => serde_json::from_slice(self.raw()).unwrap_or_default(),
            Some(Shape::String) => self.text().into(),
            Some(Shape::Array) => self.elements().map(Self::to_value).collect(),
            Some(Shape::Object) => self.members().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }

    /// The value on one line, with only the escapes that JSON requires. However a log was saved, this is the same.
    pub fn compact(self) -> String {
        let mut out = String::new();
        compact_into(self.raw(), &mut out);
        out
    }
}

/// Appends the strings of an array, one a line, from this offset on. The array may be cut short.
pub fn lines_into(raw: &[u8], from: usize, out: &mut String) {
    let mut at = 0;
    while let Some(start) = memchr::memchr(b'"', &raw[at..]).map(|quote| at + quote + 1) {
        if at > 0 && start > from {
            out.push('\n');
        }
        let end = scan::string_end(raw, start);
        at = end.unwrap_or(raw.len());
        unescape_into(raw.get(start.max(from)..end.map_or(at, |end| end - 1)).unwrap_or_default(), out);
    }
}

/// Appends valid JSON as [`Json::compact`] writes it.
pub fn compact_into(raw: &[u8], out: &mut String) {
    let mut at = 0;
    while let Some(&byte) = raw.get(at) {
        if byte != b'"' {
            if byte.is_ascii_graphic() {
                out.push(char::from(byte));
            }
            at += 1;
            continue;
        }
        let end = scan::string_end(raw, at + 1).unwrap_or(raw.len());
        let string = &raw[at..end];
        if memchr::memmem::find(string, b"\\u").is_some() {
            let mut text = String::new();
            unescape_into(string.get(1..string.len() - 1).unwrap_or_default(), &mut text);
            out.push_str(&Value::String(text).to_string());
        } else {
            push_lossy(string, out);
        }
        at = end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookups_chain_through_anything() {
        let document = Document::parse(r#"{"a":{"b":[1,{"c":"x\ny"},null]},"d":true,"e":-1.5}"#).unwrap();
        let root = document.root();
        assert_eq!(root.get("a").get("b").at(1).get("c").text(), "x\ny");
        assert_eq!(root.get("a").get("b").at(0).int(), Some(1));
        assert!(root.get("a").get("b").at(2).is_null());
        assert_eq!(Document::parse("2.0").unwrap().root().int(), Some(2));
        assert!(root.get("d").is_true());
        assert_eq!(root.get("e").float(), Some(-1.5));
        assert!(!root.get("d").get("z").at(4).exists());
        assert_eq!(root.members().map(|(key, _)| key).collect::<Vec<_>>(), ["a", "d", "e"]);
    }

    #[test]
    fn a_copied_value_keeps_its_address() {
        let document = Document::parse(r#"{"a": {"b": "xy"}}"#).unwrap().stored_at(Some(100));
        let copy = document.root().get("a").to_document();
        assert_eq!(copy.root().get("b").address(), Some(112));
        assert_eq!(copy.root().get("b").word(), "xy");
    }

    #[test]
    fn a_tree_keeps_order_and_numbers_and_mends_half_an_emoji() {
        let document = Document::parse(r#"{"z":[1,-2.5,true,false,null,NaN],"a":{"s":"x\ud83d"}}"#).unwrap();
        let tree = document.root().to_value().to_string();
        assert_eq!(tree, "{\"z\":[1,-2.5,true,false,null,null],\"a\":{\"s\":\"x\u{FFFD}\"}}");
    }

    #[test]
    fn compact_form_ignores_how_the_value_was_saved() {
        let document = Document::parse("{\n  \"k\": [ \"\\ud55c a\", \"\\\"\" ]\n}").unwrap();
        assert_eq!(document.root().compact(), r#"{"k":["한 a","\""]}"#);
    }
}
