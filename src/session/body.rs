//! An item's texts. Their descriptions are packed into one byte array, some twenty bytes an item.

use foldhash::HashMap;

use super::text::{Coding, Piece};
use super::{Delivery, ItemId, Kind, Screen, Session, Source, Text};
use crate::source::Store;
use crate::text::json::Address;
use crate::text::time::Millis;

/// One of an item's texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The record that the item came from, byte for byte.
    Raw,
    /// The item's own content; for a call, its arguments. Screen and model get this unless a reader says otherwise.
    Content,
    /// What the screen draws when opened up.
    Screen,
    /// What the model gets.
    Model,
    /// What is stored beside the content, and neither drawn nor sent as such.
    Details,
    CallId,
    /// What a call acts on: a command line, a path.
    Subject,
    /// Why the reader takes the item as shown or not, and as sent or not, in a sentence.
    Reason,
}

const PARTS: usize = 8;

/// An item's texts, unpacked.
#[derive(Clone, Default)]
pub(super) struct Body {
    parts: [Text; PARTS],
    /// A bit for each part that is given, though it may be empty.
    present: u8,
    pub facts: Facts,
}

/// What is packed with an item's texts, because few items have it or few ask for it.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub source: Option<Source>,
    pub time: Option<Millis>,
    pub exit_code: Option<i32>,
    pub duration: Option<u32>,
}

impl Body {
    #[inline]
    pub fn has(&self, part: Part) -> bool {
        self.present >> part as u8 & 1 == 1
    }

    /// An empty screen or model text is a fact, since without one the content would stand in. Any other counts as absent.
    #[inline]
    pub fn set(&mut self, part: Part, text: Text) {
        let is_telling = !text.is_empty() || matches!(part, Part::Screen | Part::Model);
        self.present = self.present & !(1 << part as u8) | u8::from(is_telling) << part as u8;
        self.parts[part as usize] = text;
    }

    pub fn model_size(&self) -> usize {
        self.parts[if self.has(Part::Model) { Part::Model } else { Part::Content } as usize].len()
    }
}

/// A packed body is a bit for each field that is present, then those fields as variable-length integers. A text is its
/// pieces, each of which says whether another follows, or a zero if it has none. Addresses and times are differences from an earlier one, which keeps them short.
#[derive(Default)]
pub(super) struct Bodies {
    packed: Vec<u8>,
    literals: Vec<&'static str>,
    literal_ids: HashMap<(usize, usize), u64>,
    /// For each block of the packed bytes, what the bodies that start in it are differences from.
    bases: Vec<Base>,
}

#[derive(Clone, Copy)]
struct Base {
    address: Address,
    time: Millis,
}

const HAS_TIME: u64 = 1 << PARTS;
const HAS_EXIT_CODE: u64 = 2 << PARTS;
const HAS_SOURCE: u64 = 4 << PARTS;
const HAS_DURATION: u64 = 8 << PARTS;
const CODINGS: [Coding; 4] = [Coding::Plain, Coding::Escaped, Coding::Value, Coding::Lines];
const LITERAL: u64 = 4;
const HAS_NEXT: u64 = 8;
const BLOCK_BYTES: usize = 1 << 10;

impl Bodies {
    pub fn pack(&mut self, body: &Body, store: &mut Store) -> u32 {
        let start = self.packed.len() as u32;
        let base = self.base_for(body);
        let has_source = body.facts.source.map_or(0, |_| HAS_SOURCE);
        let has_time = body.facts.time.map_or(0, |_| HAS_TIME);
        let has_exit_code = body.facts.exit_code.map_or(0, |_| HAS_EXIT_CODE);
        let has_duration = body.facts.duration.map_or(0, |_| HAS_DURATION);
        self.put(u64::from(body.present) | has_source | has_time | has_exit_code | has_duration);
        if let Some(source) = body.facts.source {
            self.put(source.pack());
        }
        if let Some(time) = body.facts.time {
            self.put_signed(time.wrapping_sub(base.time));
        }
        if let Some(code) = body.facts.exit_code {
            self.put_signed(code.into());
        }
        if let Some(millis) = body.facts.duration {
            self.put(millis.into());
        }
        let mut previous = base.address;
        let mut unpacked = body.present;
        while let Some(text) = body.parts.get(unpacked.trailing_zeros() as usize) {
            unpacked &= unpacked - 1;
            let Some((last, earlier)) = text.pieces().split_last() else {
                self.put(0);
                continue;
            };
            earlier.iter().for_each(|piece| self.put_piece(piece, HAS_NEXT, &mut previous, store));
            self.put_piece(last, 0, &mut previous, store);
        }
        start
    }

    /// The first body of a block sets its base.
    fn base_for(&mut self, body: &Body) -> Base {
        let block = self.packed.len() / BLOCK_BYTES;
        if self.bases.len() <= block {
            let address = match body.parts[Part::Raw as usize].pieces().first() {
                Some(&Piece::Stored(_, address, _)) => address,
                _ => 0,
            };
            let time = body.facts.time.or(self.bases.last().map(|base| base.time)).unwrap_or(0);
            self.bases.resize(block + 1, Base { address, time });
        }
        self.bases[block]
    }

    #[inline(always)]
    fn put_piece(&mut self, piece: &Piece, has_next: u64, previous: &mut Address, store: &mut Store) {
        let (coding, address, length) = match piece {
            Piece::Stored(coding, address, length) => (*coding, *address, *length),
            Piece::Owned(text) => (Coding::Plain, store.keep(text.as_bytes()), text.len()),
            Piece::Literal(text) => {
                let id = self.literal_id(text);
                return self.put(id << 4 | has_next | LITERAL);
            }
        };
        self.put((length as u64) << 4 | has_next | coding as u64);
        self.put_signed(address.wrapping_sub(std::mem::replace(previous, address)) as i64);
    }

    fn literal_id(&mut self, text: &'static str) -> u64 {
        *self.literal_ids.entry((text.as_ptr() as usize, text.len())).or_insert_with(|| {
            self.literals.push(text);
            self.literals.len() as u64 - 1
        })
    }

    #[inline(always)]
    fn put(&mut self, mut number: u64) {
        // Most take two or three bytes, and one check for room then serves them all.
        let byte = |at: u32| (number >> (7 * at)) as u8;
        match number {
            0x80..0x4000 => self.packed.extend([byte(0) | 0x80, byte(1)]),
            0x4000..0x20_0000 => self.packed.extend([byte(0) | 0x80, byte(1) | 0x80, byte(2)]),
            _ => {
                while number >= 0x80 {
                    self.packed.push(number as u8 | 0x80);
                    number >>= 7;
                }
                self.packed.push(number as u8);
            }
        }
    }

    #[inline(always)]
    fn put_signed(&mut self, number: i64) {
        self.put(((number << 1) ^ (number >> 63)) as u64);
    }

    pub fn source(&self, start: u32) -> Option<Source> {
        let mut numbers = Numbers(&self.packed[start as usize..]);
        (numbers.next() & HAS_SOURCE != 0).then(|| Source::unpack(numbers.next()))
    }

    /// The fields that are not texts, and a reader of those that are.
    fn open(&self, start: u32) -> (Facts, Texts<'_>) {
        let mut numbers = Numbers(&self.packed[start as usize..]);
        let base = self.bases[start as usize / BLOCK_BYTES];
        let present = numbers.next();
        let facts = Facts {
            source: (present & HAS_SOURCE != 0).then(|| Source::unpack(numbers.next())),
            time: (present & HAS_TIME != 0).then(|| numbers.signed().wrapping_add(base.time)),
            exit_code: (present & HAS_EXIT_CODE != 0).then(|| numbers.signed() as i32),
            duration: (present & HAS_DURATION != 0).then(|| numbers.next() as u32),
        };
        (facts, Texts { numbers, present: present as u8, address: base.address, literals: &self.literals })
    }

    pub fn unpack(&self, start: u32) -> Body {
        let (facts, mut texts) = self.open(start);
        let parts = std::array::from_fn(|part| if texts.has(part) { texts.take() } else { Text::default() });
        Body { parts, present: texts.present, facts }
    }

    /// Nothing for a part that is not there.
    fn text(&self, start: u32, part: Part) -> Text {
        let (_, mut texts) = self.open(start);
        if !texts.has(part as usize) {
            return Text::default();
        }
        for _ in 0..(texts.present & ((1 << part as u8) - 1)).count_ones() {
            texts.each_piece(drop);
        }
        texts.take()
    }
}

/// The packed texts of one body, in the order of their parts.
struct Texts<'a> {
    numbers: Numbers<'a>,
    present: u8,
    address: Address,
    literals: &'a [&'static str],
}

impl Texts<'_> {
    fn has(&self, part: usize) -> bool {
        self.present >> part & 1 == 1
    }

    /// Hands over the pieces of the next text.
    #[inline]
    fn each_piece(&mut self, mut take: impl FnMut(Piece)) {
        while let head @ 1.. = self.numbers.next() {
            take(match CODINGS.get(head as usize & 7) {
                Some(&coding) => {
                    self.address = self.address.wrapping_add_signed(self.numbers.signed());
                    Piece::Stored(coding, self.address, (head >> 4) as usize)
                }
                None => Piece::Literal(self.literals[(head >> 4) as usize]),
            });
            if head & HAS_NEXT == 0 {
                return;
            }
        }
    }

    fn take(&mut self) -> Text {
        let mut text = Text::default();
        self.each_piece(|piece| text.push(piece));
        text
    }
}

struct Numbers<'a>(&'a [u8]);

impl Numbers<'_> {
    #[inline]
    fn next(&mut self) -> u64 {
        let mut number = 0;
        let mut shift = 0;
        while let Some(byte) = self.0.split_off_first() {
            number |= u64::from(byte & 0x7F) << shift;
            if byte & 0x80 == 0 {
                break;
            }
            shift += 7;
        }
        number
    }

    fn signed(&mut self) -> i64 {
        let number = self.next();
        (number >> 1) as i64 ^ -((number & 1) as i64)
    }
}

impl Session {
    /// Describes a part without reading it. Screen and model fall back on the content, whatever the item's delivery.
    pub fn text(&self, id: ItemId, part: Part) -> Text {
        let falls_back = matches!(part, Part::Screen | Part::Model) && !self.has(id, part);
        self.bodies.text(self[id].body, if falls_back { Part::Content } else { part })
    }

    /// Whether the reader gave this part. If it gave neither a screen nor a model text, both sides are the content.
    pub fn has(&self, id: ItemId, part: Part) -> bool {
        Numbers(&self.bodies.packed[self[id].body as usize..]).next() >> part as usize & 1 == 1
    }

    pub fn read(&self, id: ItemId, part: Part) -> String {
        self.text(id, part).read(&self.store)
    }

    /// Reads no more than about the first `most` bytes.
    pub fn read_start(&self, id: ItemId, part: Part, most: usize) -> String {
        self.text(id, part).read_start(&self.store, most)
    }

    /// When the item's record was written.
    pub fn time(&self, id: ItemId) -> Option<Millis> {
        self.bodies.open(self[id].body).0.time
    }

    /// The exit code that the harness knew for a result, whether or not it told anyone.
    pub fn exit_code(&self, id: ItemId) -> Option<i32> {
        self.bodies.open(self[id].body).0.exit_code
    }

    /// How many milliseconds a hook ran, on the one item of that run which has the time.
    pub fn duration(&self, id: ItemId) -> Option<u32> {
        self.bodies.open(self[id].body).0.duration
    }

    /// All that is stored of the item, details included.
    pub fn stored_text(&self, id: ItemId) -> String {
        Text::join([self.named(id, Part::Content), self.text(id, Part::Details)], "\n").read(&self.store)
    }

    /// What the user could see; `None` for a hidden item.
    pub fn screen_text(&self, id: ItemId) -> Option<String> {
        (self[id].screen != Screen::Hidden).then(|| self.named(id, Part::Screen).read(&self.store))
    }

    /// What the model got or is about to get; `None` otherwise.
    pub fn model_text(&self, id: ItemId) -> Option<String> {
        matches!(self.delivery(id), Delivery::Sent(_) | Delivery::Pending)
            .then(|| self.named(id, Part::Model).read(&self.store))
    }

    /// A part, after the tool's name if the item is a call.
    pub fn named(&self, id: ItemId, part: Part) -> Text {
        match self[id].kind {
            Kind::ToolCall => Text::join([self.name(id).to_owned().into(), self.text(id, part)], " "),
            _ => self.text(id, part),
        }
    }
}
