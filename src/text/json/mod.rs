//! A lenient, lazy view of JSON that remembers where each value stands.
//!
//! Readers use this in place of `serde_json::Value` for three reasons: the index stores positions and not text,
//! strings are only decoded when asked for, and half an emoji or invalid UTF-8 costs one character, not the record.

mod quotes;
mod scan;
mod unescape;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub use scan::{Fault, Token, Tokens};
pub use unescape::{push_lossy, unescape, unescape_into};

use quotes::{places, string_end};
use scan::{LANES, Shape};

/// Where bytes can be read again later. What the number means is up to whoever supplies it; adding an offset to the
/// address of a buffer gives the address of that part.
pub type Address = u64;

/// Scanned bytes.
#[derive(Clone, Default)]
pub struct Tape {
    pub bytes: Vec<u8>,
    pub tokens: Tokens,
    pub address: Option<Address>,
}

/// One JSON value, or the absence of one. Every accessor accepts any shape, so lookups chain without checks.
/// It is two pointers, and so goes from call to call in registers.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    tape: &'a Tape,
    token: &'a Token,
}

/// A value that owns its bytes: JSON found inside a string, or a record kept for later.
#[derive(Clone)]
pub struct Document {
    tape: Tape,
    root: Token,
}

/// A string or a key, as it is written between its quotes.
#[derive(Clone, Copy)]
pub struct Quoted<'a>(&'a [u8]);

impl Tape {
    /// The value of a token that came from scanning these bytes.
    #[inline]
    pub fn value<'a>(&'a self, token: &'a Token) -> Json<'a> {
        Json { tape: self, token }
    }

    /// The first member of an object whose key may have this tag.
    #[inline(never)]
    fn candidate(&self, object: &Token, tag: u8) -> Option<&Token> {
        let first = object.first as usize;
        let tags = self.tokens.tags.get(first..)?.first_chunk().filter(|_| object.shape == Shape::Object)?;
        let place = (u64::from(places(tags, tag)) | 1 << LANES).trailing_zeros();
        self.tokens.values.get(first + place as usize).filter(|_| place < object.count)
    }

    #[inline(always)]
    fn has_key(&self, member: &Token, key: &str) -> bool {
        let start = member.key as usize;
        matches!(self.bytes.get(start..start + key.len() + 1), Some([name @ .., b'"']) if name == key.as_bytes())
    }

    /// For a large object, or for keys that share a tag.
    #[inline(never)]
    fn search(&self, object: &Token, key: &str, tag: u8) -> Option<&Token> {
        self.tokens.values[object.children()].iter().find(|member| member.tag == tag && self.has_key(member, key))
    }
}

impl<'a> Quoted<'a> {
    pub fn escaped(self) -> &'a [u8] {
        self.0
    }

    pub fn text(self) -> Cow<'a, str> {
        match memchr::memchr(b'\\', self.0) {
            None => String::from_utf8_lossy(self.0),
            Some(_) => Cow::Owned(unescape(self.0)),
        }
    }
}

impl Document {
    /// Parses one whole value; `None` if the bytes are anything else.
    pub fn parse(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        let bytes = bytes.into();
        let mut tokens = Tokens::default();
        u32::try_from(bytes.len()).ok()?;
        let root = tokens.scan(&bytes, 0).ok()?;
        let is_whole = bytes[root.span().end..].trim_ascii().is_empty();
        is_whole.then(|| Self { tape: Tape { bytes, tokens: tokens.finished(), address: None }, root })
    }

    /// Says where the same bytes are stored, so that text taken from the document is not copied again.
    pub fn stored_at(mut self, address: Option<Address>) -> Self {
        self.tape.address = address;
        self
    }

    pub fn root(&self) -> Json<'_> {
        self.tape.value(&self.root)
    }
}

static NO_TAPE: Tape = Tape { bytes: Vec::new(), tokens: Tokens::NONE, address: None };

impl<'a> Json<'a> {
    pub const ABSENT: Json<'static> = Json { tape: &NO_TAPE, token: &Token::ABSENT };

    #[inline]
    fn shape(self) -> Shape {
        self.token.shape
    }

    /// Present and not null.
    #[inline]
    pub fn exists(self) -> bool {
        !matches!(self.shape(), Shape::Absent | Shape::Null)
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.shape() == Shape::Null
    }

    #[inline]
    pub fn is_string(self) -> bool {
        self.shape() == Shape::String
    }

    #[inline]
    pub fn is_array(self) -> bool {
        self.shape() == Shape::Array
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.shape() == Shape::Object
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.shape() == Shape::True
    }

    pub fn is_false(self) -> bool {
        self.shape() == Shape::False
    }

    /// Absent, null, `""`, `[]` or `{}`.
    #[inline]
    pub fn is_empty(self) -> bool {
        match self.shape() {
            Shape::Absent | Shape::Null => true,
            Shape::String => self.escaped().is_empty(),
            Shape::Array | Shape::Object => self.token.count == 0,
            _ => false,
        }
    }

    /// This value if it exists, else the other.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// The first member of an object with this key.
    /// Inlined, a constant key's tag is a constant, and comparing the key takes a few instructions.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get(self, key: &str) -> Self {
        // An empty key's quotes stand where the ends of another would.
        let (first, last) = (key.as_bytes().first(), key.as_bytes().last());
        let tag = scan::tag(key.len(), *first.unwrap_or(&b'"'), *last.unwrap_or(&b'"'));
        let found = match self.tape.candidate(self.token, tag) {
            Some(member) if !self.tape.has_key(member, key) => self.tape.search(self.token, key, tag),
            found => found,
        };
        self.tape.value(found.unwrap_or(&Token::ABSENT))
    }

    /// The value of the first of these keys that has one.
    pub fn first(self, keys: &[&str]) -> Self {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or(Json::ABSENT)
    }

    /// An array's element.
    #[inline]
    pub fn at(self, index: usize) -> Self {
        self.tape.value(self.children(Shape::Array).get(index).unwrap_or(&Token::ABSENT))
    }

    /// An array's elements; none for any other shape.
    #[inline]
    pub fn elements(self) -> impl DoubleEndedIterator<Item = Json<'a>> + ExactSizeIterator + Clone {
        self.children(Shape::Array).iter().map(move |token| self.tape.value(token))
    }

    /// An object's keys and values; none for any other shape.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        self.keyed().map(|(key, value)| (key.text(), value))
    }

    /// The same, for keys that are plain names and so need no decoding.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Json<'a>)> {
        self.keyed().map(|(key, value)| (std::str::from_utf8(key.0).unwrap_or_default(), value))
    }

    fn keyed(self) -> impl Iterator<Item = (Quoted<'a>, Json<'a>)> {
        self.children(Shape::Object).iter().map(move |token| {
            let start = token.key as usize;
            let end = string_end(&self.tape.bytes, start).map_or(start, |end| end - 1);
            (Quoted(&self.tape.bytes[start..end]), self.tape.value(token))
        })
    }

    #[inline]
    fn children(self, of: Shape) -> &'a [Token] {
        if self.shape() == of { &self.tape.tokens.values[self.token.children()] } else { &[] }
    }

    /// Every string at any depth, keys included.
    pub fn strings(self) -> impl Iterator<Item = Quoted<'a>> {
        let mut rest = self.raw();
        std::iter::from_fn(move || {
            let start = memchr::memchr(b'"', rest)? + 1;
            let (string, after) = rest.split_at(string_end(rest, start)?);
            rest = after;
            Some(Quoted(&string[start..string.len() - 1]))
        })
    }

    /// The value exactly as it is written.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        &self.tape.bytes[self.token.span()]
    }

    /// Where [`raw`](Self::raw) is stored.
    #[inline]
    pub fn address(self) -> Option<Address> {
        Some(self.tape.address.filter(|_| self.shape() != Shape::Absent)? + u64::from(self.token.start))
    }

    /// A string's bytes between its quotes, escapes left in. Enough for hashing an id or testing a prefix.
    #[inline]
    pub fn escaped(self) -> &'a [u8] {
        let Range { start, end } = self.token.span();
        if self.is_string() { &self.tape.bytes[start + 1..end - 1] } else { &[] }
    }

    /// A string that is a tag or an id, without decoding; empty for any other shape. Made for `match`.
    #[inline]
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
        Quoted(self.escaped()).text()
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
    pub fn enclosed(self, open: &str, close: &str) -> impl Iterator<Item = Range<usize>> {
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

    #[inline]
    pub fn float(self) -> Option<f64> {
        self.count().map(|count| count as f64).or_else(|| self.number()?.parse().ok())
    }

    /// A number that is digits alone, as nearly all are, and too short to overflow.
    fn count(self) -> Option<i64> {
        let digits = (self.shape() == Shape::Number).then(|| self.raw()).filter(|digits| digits.len() <= 18)?;
        digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')))
    }

    fn number(self) -> Option<&'a str> {
        (self.shape() == Shape::Number).then(|| std::str::from_utf8(self.raw()).ok())?
    }

    /// A copy that outlives the buffer and still knows where it is stored.
    pub fn to_document(self) -> Document {
        let absent = || Document { tape: Tape::default(), root: Token::ABSENT };
        Document::parse(self.raw()).unwrap_or_else(absent).stored_at(self.address())
    }

    /// A tree that can be edited. An absent value is null, and so is a number that JSON does not allow.
    pub fn to_value(self) -> Value {
        match self.shape() {
            Shape::Absent | Shape::Null => Value::Null,
            Shape::True | Shape::False => self.is_true().into(),
            Shape::Number => serde_json::from_slice(self.raw()).unwrap_or_default(),
            Shape::String => self.text().into(),
            Shape::Array => self.elements().map(Self::to_value).collect(),
            Shape::Object => self.members().map(|(key, value)| (key, value.to_value())).collect(),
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
        let end = string_end(raw, start);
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
        let end = string_end(raw, at + 1).unwrap_or(raw.len());
        let string = &raw[at..end];
        if memchr::memmem::find(string, b"\\u").is_some() {
            let text = unescape(string.get(1..string.len() - 1).unwrap_or_default());
            out.push_str(&Value::String(text).to_string());
        } else {
            push_lossy(string, out);
        }
        at = end;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;

    fn any_value() -> impl Strategy<Value = Value> {
        let text = || proptest::string::string_regex(r#"[ab"\\\n:,{é😀]{0,70}"#).unwrap();
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            text().prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 60, 8, move |inner| {
            let members = proptest::collection::vec((text(), inner.clone()), 0..8);
            prop_oneof![
                proptest::collection::vec(inner, 0..8).prop_map(Value::from),
                members.prop_map(Value::from_iter)
            ]
        })
    }

    #[test]
    fn any_value_reads_as_serde_json_wrote_it() {
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
        let reads_back = |value: Value| {
            for written in [format!("{value}"), format!("{value:#}")] {
                let document = Document::parse(written).unwrap();
                prop_assert_eq!(&document.root().to_value(), &value);
            }
            Ok(())
        };
        TestRunner::new(config).run(&any_value(), reads_back).unwrap();
    }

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
    fn a_lookup_finds_the_first_member_with_exactly_that_key_in_an_object_of_any_size() {
        // Keys of one length with the same ends share a tag.
        let long = "k".repeat(300);
        let keys: Vec<String> = (100..200)
            .map(|n| format!("a{n}z"))
            .chain(["", "a", "é", r#"q\"q"#, &long].map(String::from))
            .rev()
            .collect();
        for (count, [colon, comma]) in (0..=keys.len()).flat_map(|n| [(n, [":", ","]), (n, [" : ", " ,\n"])]) {
            let members = keys[..count].iter().chain(&keys[..count]).zip(0..);
            let members: Vec<_> = members.map(|(key, at)| format!(r#""{key}"{colon}{{"a100z":{at}}}"#)).collect();
            let document = Document::parse(format!("{{{}}}", members.join(comma))).unwrap();
            for (key, at) in keys.iter().zip(0..) {
                let expected = Some(at).filter(|&at| at < count as i64);
                assert_eq!(document.root().get(key).get("a100z").int(), expected, "{key} among {count}");
            }
        }
    }

    #[test]
    fn strings_come_in_the_order_written() {
        let document = Document::parse(r#"{"a":[1,"b\"",{"c\\":""}],"d":"e"}"#).unwrap();
        assert_eq!(document.root().strings().map(Quoted::text).collect::<Vec<_>>(), ["a", "b\"", "c\\", "", "d", "e"]);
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
