//! Text described by where its pieces are stored, so that readers can compose it without reading it.

use std::hash::BuildHasher;
use std::ops::{Add, AddAssign, Range};

use crate::source::Store;
use crate::text::brief;
use crate::text::json::{self, Address, Json};

/// A hash of an id, for comparing it within one run without storing it. Never 0.
pub fn fingerprint(id: impl AsRef<[u8]>) -> u64 {
    foldhash::quality::FixedState::default().hash_one(id.as_ref()).max(1)
}

/// A concatenation of pieces: `Text::from("Ran ") + record.get("command")`.
///
/// A JSON string gives its decoded text, any other value its compact JSON, and an absent or null one nothing.
/// Those cost a few bytes of index whatever their length. A `String` is copied to the session's store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(Pieces);

/// Nearly every text is one piece, and millions are made and dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Pieces {
    #[default]
    None,
    One(Piece),
    Many(Vec<Piece>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Stored(Coding, Address, usize),
    Literal(&'static str),
    Owned(Box<str>),
}

/// How stored bytes become text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coding {
    Plain,
    /// The inside of a JSON string.
    Escaped,
    /// A JSON value, given in compact form.
    Value,
    /// A JSON array of strings, each a line.
    Lines,
}

/// A part of a message that is not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    Image,
    Document,
    Audio,
    Video,
}

impl Media {
    const ALL: [Self; 4] = [Self::Image, Self::Document, Self::Audio, Self::Video];

    /// Whether a text has the label of media from which the model gets words.
    pub fn may_hold_text(text: &str) -> bool {
        [Self::Document, Self::Audio, Self::Video].iter().any(|media| text.contains(media.opening()))
    }

    pub fn from_mime(mime: &str) -> Self {
        match mime.split('/').next() {
            Some("image") => Self::Image,
            Some("audio") => Self::Audio,
            Some("video") => Self::Video,
            _ => Self::Document,
        }
    }

    /// Whether a line reads like a label that [`Text::media`] makes.
    pub fn is_label(line: &str) -> bool {
        line.ends_with(']') && Self::ALL.iter().any(|media| line.starts_with(media.opening()))
    }

    /// How its label opens. As a literal piece it tells a real part from text that only reads like one.
    fn opening(self) -> &'static str {
        match self {
            Self::Image => "[image",
            Self::Document => "[document",
            Self::Audio => "[audio",
            Self::Video => "[video",
        }
    }
}

impl Text {
    /// The label that stands for a media part, such as `[image, 1.4 MB]`. An item with one in its content gets
    /// [`Marks::MEDIA`](super::Marks::MEDIA).
    pub fn media(media: Media, bytes: Option<u64>) -> Self {
        let label = Self::from(media.opening());
        match bytes {
            Some(bytes) => label + format!(", {}]", brief::bytes(bytes)),
            None => label + "]",
        }
    }

    /// Whether it has a label made by [`media`](Self::media).
    #[inline]
    pub fn has_media(&self) -> bool {
        let is_opening = |text: &str| Media::ALL.iter().any(|media| media.opening() == text);
        self.pieces().iter().any(|piece| matches!(piece, Piece::Literal(text) if is_opening(text)))
    }

    /// Bytes of a file, taken as they are.
    pub fn stored(address: Address, length: usize) -> Self {
        Self::piece(Piece::Stored(Coding::Plain, address, length))
    }

    /// A value exactly as it is written.
    pub fn raw(value: Json) -> Self {
        match value.address() {
            Some(address) => Self::stored(address, value.raw().len()),
            None => String::from_utf8_lossy(value.raw()).into_owned().into(),
        }
    }

    /// Part of a JSON string, by positions in its [`escaped`](Json::escaped) bytes.
    pub fn part(string: Json, range: Range<usize>) -> Self {
        let bytes = string.escaped().get(range.clone()).unwrap_or_default();
        match string.address() {
            Some(quote) => Self::piece(Piece::Stored(Coding::Escaped, quote + 1 + range.start as u64, bytes.len())),
            None => json::unescape(bytes).into(),
        }
    }

    /// The strings of an array, one a line.
    pub fn lines(array: Json) -> Self {
        match array.address() {
            Some(address)
                if array.elements().all(|line| line.is_string() && !line.is_empty()) && array.at(0).exists() =>
            {
                Self::piece(Piece::Stored(Coding::Lines, address, array.raw().len()))
            }
            _ => Self::join(array.elements(), "\n"),
        }
    }

    /// The non-empty texts, with a separator between them.
    pub fn join(texts: impl IntoIterator<Item = impl Into<Self>>, separator: &'static str) -> Self {
        let mut texts = texts.into_iter().map(Into::into).filter(|text: &Self| !text.is_empty());
        let mut joined = texts.next().unwrap_or_default();
        for text in texts {
            joined += separator;
            joined += text;
        }
        joined
    }

    #[inline]
    fn piece(piece: Piece) -> Self {
        Self(if piece.len() == 0 { Pieces::None } else { Pieces::One(piece) })
    }

    #[inline]
    pub(super) fn pieces(&self) -> &[Piece] {
        match &self.0 {
            Pieces::None => &[],
            Pieces::One(piece) => std::slice::from_ref(piece),
            Pieces::Many(pieces) => pieces,
        }
    }

    #[inline]
    pub(super) fn push(&mut self, piece: Piece) {
        match &mut self.0 {
            Pieces::None => self.0 = Pieces::One(piece),
            Pieces::One(first) => {
                let mut pieces = Vec::with_capacity(4);
                pieces.extend([std::mem::replace(first, Piece::Literal("")), piece]);
                self.0 = Pieces::Many(pieces);
            }
            Pieces::Many(pieces) => pieces.push(piece),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Pieces::None)
    }

    /// The length as stored, which escapes make a little more than that of the text.
    pub fn len(&self) -> usize {
        self.pieces().iter().map(Piece::len).sum()
    }

    pub fn read(&self, store: &Store) -> String {
        self.read_start(store, usize::MAX)
    }

    /// No more than about the first `most` bytes.
    pub fn read_start(&self, store: &Store, most: usize) -> String {
        if let Pieces::One(Piece::Stored(Coding::Escaped, address, length)) = self.0 {
            return store.with(address, length.min(most), json::unescape);
        }
        let mut out = String::new();
        self.read_range(store, 0..most, &mut out);
        out
    }

    /// Appends the text whose stored form lies in the range. A character at either edge may be lost.
    pub fn read_range(&self, store: &Store, range: Range<usize>, out: &mut String) {
        let mut offset = 0;
        for piece in self.pieces() {
            let [start, end] = [range.start, range.end].map(|at| at.saturating_sub(offset).min(piece.len()));
            offset += piece.len();
            match piece {
                _ if start == end => {}
                Piece::Literal(text) => json::push_lossy(&text.as_bytes()[start..end], out),
                Piece::Owned(text) => json::push_lossy(&text.as_bytes()[start..end], out),
                Piece::Stored(Coding::Lines, address, _) => {
                    store.with(*address, end, |bytes| json::lines_into(bytes, start, out));
                }
                Piece::Stored(coding, address, _) => {
                    store.with(address + start as u64, end - start, |bytes| match coding {
                        Coding::Escaped => json::unescape_into(bytes, out),
                        Coding::Value if start == 0 => json::compact_into(bytes, out),
                        _ => json::push_lossy(bytes, out),
                    });
                }
            }
        }
    }
}

impl Piece {
    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Stored(_, _, length) => *length,
            Self::Literal(text) => text.len(),
            Self::Owned(text) => text.len(),
        }
    }
}

impl From<Json<'_>> for Text {
    fn from(value: Json) -> Self {
        match value.address() {
            _ if !value.exists() => Self::default(),
            Some(quote) if value.is_string() => {
                Self::piece(Piece::Stored(Coding::Escaped, quote + 1, value.escaped().len()))
            }
            None if value.is_string() => value.text().into_owned().into(),
            Some(address) => Self::piece(Piece::Stored(Coding::Value, address, value.raw().len())),
            None => value.compact().into(),
        }
    }
}

impl From<&'static str> for Text {
    #[inline]
    fn from(text: &'static str) -> Self {
        Self::piece(Piece::Literal(text))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::piece(Piece::Owned(text.into()))
    }
}

impl<T: Into<Text>> AddAssign<T> for Text {
    fn add_assign(&mut self, more: T) {
        match more.into().0 {
            Pieces::None => {}
            Pieces::One(piece) => self.push(piece),
            Pieces::Many(pieces) => pieces.into_iter().for_each(|piece| self.push(piece)),
        }
    }
}

impl<T: Into<Text>> Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self += more;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::Document;

    #[test]
    fn an_array_of_lines_reads_as_those_joined_whole_or_in_ranges() {
        let raw = r#"[ "-a \"b\"",
            "+c\\", " d" ]"#;
        let mut store = Store::default();
        let document = Document::parse(raw).unwrap().stored_at(Some(store.keep(raw.as_bytes())));
        let text = Text::lines(document.root());
        assert_eq!(text.read(&store), "-a \"b\"\n+c\\\n d");
        for cut in (0..=raw.len()).filter(|&cut| !raw[..cut].ends_with('\\')) {
            let mut parts = text.read_start(&store, cut);
            text.read_range(&store, cut..usize::MAX, &mut parts);
            assert_eq!(parts, text.read(&store), "{cut}");
        }
    }
}
