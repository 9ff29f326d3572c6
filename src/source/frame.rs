//! Cuts bytes into JSON records, and fences off what is damaged.
//!
//! A `{` at the start of a line always begins a record: JSON Lines puts one there, and a pretty-printer indents every
//! other. So damage cannot spread past such a line.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem};

use crate::text::json::{Fault, Token, Tokens};

const BOUNDARY: &[u8] = b"\n{";
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// How records are laid out in a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// One after another, on one line each or pretty-printed.
    Sequence,
    /// As the elements of one array, as `jq -s` writes them.
    Array,
}

impl Layout {
    /// `None` until the file has enough bytes to tell.
    pub fn of(head: &[u8]) -> Option<Self> {
        if BOM.starts_with(head) {
            return None;
        }
        match head.strip_prefix(BOM).unwrap_or(head).trim_ascii_start().split_first()? {
            (b'[', rest) if *rest.trim_ascii_start().first()? == b'{' => Some(Self::Array),
            _ => Some(Self::Sequence),
        }
    }
}

pub enum Frame {
    Record(Token),
    Damaged(Range<usize>, Fault),
}

/// The frames of one stretch of bytes, each with the number of newlines before it in that stretch.
#[derive(Default)]
pub struct Frames {
    pub frames: Vec<(u32, Frame)>,
    pub newlines: u32,
    /// Where framing stopped. The bytes from here on may be the start of a record.
    pub end: usize,
}

impl Frames {
    /// Frames the bytes, and replaces the tokens with theirs. With `closed`, no more bytes will follow, so nothing is held back.
    pub fn fill(&mut self, bytes: &[u8], tokens: &mut Tokens, layout: Layout, closed: bool) {
        tokens.clear();
        self.frames.clear();
        self.newlines = 0;
        self.end = 0;
        match layout {
            Layout::Sequence => self.sequence(bytes, tokens, closed),
            Layout::Array => self.array(bytes, tokens, closed),
        }
    }

    fn sequence(&mut self, bytes: &[u8], tokens: &mut Tokens, closed: bool) {
        let mut line_end = 0;
        let mut boundary = 0;
        while self.skip(bytes, b"") {
            let at = self.end;
            if line_end <= at {
                line_end = memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |found| at + found);
            }
            let Err(fault) = self.record(&bytes[..line_end], tokens) else { continue };
            let terminated = line_end < bytes.len();
            if !terminated && !closed {
                return;
            }
            if fault == Fault::Unfinished && terminated {
                if boundary < line_end {
                    boundary = memmem::find(&bytes[line_end..], BOUNDARY).map_or(bytes.len(), |found| line_end + found);
                }
                let pretty = bytes[at..line_end].trim_ascii() == b"{";
                let may_grow = boundary == bytes.len() && !closed;
                match self.record(&bytes[..boundary], tokens) {
                    Ok(()) => self.count_lines(&bytes[at..self.end]),
                    Err(longer) if may_grow && (pretty || longer == Fault::Unfinished) => return,
                    Err(longer) if pretty => self.damage(bytes, boundary, longer),
                    Err(_) => self.recover(&bytes[..line_end], fault),
                }
            } else if fault == Fault::Unfinished {
                self.damage(bytes, line_end, fault);
            } else {
                self.recover(&bytes[..line_end], fault);
            }
        }
    }

    fn array(&mut self, bytes: &[u8], tokens: &mut Tokens, closed: bool) {
        while self.skip(bytes, b"[],") {
            let at = self.end;
            match self.record(bytes, tokens) {
                Ok(()) => self.count_lines(&bytes[at..self.end]),
                Err(fault) => match memmem::find(&bytes[at..], b"\n  {") {
                    Some(next) => self.damage(bytes, at + next, fault),
                    None if closed => self.damage(bytes, bytes.len(), fault),
                    None => return,
                },
            }
        }
    }

    /// Moves past white space, byte order marks and separators. Returns whether anything is left.
    fn skip(&mut self, bytes: &[u8], separators: &[u8]) -> bool {
        while let Some(byte) = bytes.get(self.end) {
            if byte.is_ascii_whitespace() || separators.contains(byte) {
                self.newlines += u32::from(*byte == b'\n');
                self.end += 1;
            } else if bytes[self.end..].starts_with(BOM) {
                self.end += BOM.len();
            } else {
                return true;
            }
        }
        false
    }

    fn record(&mut self, bytes: &[u8], tokens: &mut Tokens) -> Result<(), Fault> {
        if bytes[self.end] != b'{' {
            return Err(Fault::Invalid);
        }
        let record = tokens.scan(bytes, self.end)?;
        self.end = record.span().end;
        self.frames.push((self.newlines, Frame::Record(record)));
        Ok(())
    }

    fn damage(&mut self, bytes: &[u8], end: usize, fault: Fault) {
        self.frames.push((self.newlines, Frame::Damaged(self.end..end, fault)));
        self.count_lines(&bytes[self.end..end]);
        self.end = end;
    }

    fn count_lines(&mut self, bytes: &[u8]) {
        self.newlines += memchr_iter(b'\n', bytes).count() as u32;
    }

    /// Marks a line as damaged up to the whole record that ends it, if one does: a writer that was killed leaves a
    /// torn record, and the next writer appends to it.
    fn recover(&mut self, line: &[u8], fault: Fault) {
        // A failed try can scan to the end of the line, so their number is bounded to keep this linear.
        const MAX_FAILED_TRIES: usize = 16;
        let mut tokens = Tokens::default();
        let mut from = self.end + 1;
        let mut failed = 0;
        while let Some(start) = memmem::find(&line[from..], b"{\"").map(|found| from + found) {
            tokens.clear();
            match tokens.scan(line, start).map(|value| value.span().end) {
                Ok(end) if line[end..].trim_ascii().is_empty() => {
                    let torn = line[self.end] == b'{' && fault == Fault::Invalid;
                    return self.damage(line, start, if torn { Fault::Unfinished } else { fault });
                }
                Ok(end) => from = end,
                Err(_) if failed == MAX_FAILED_TRIES => break,
                Err(_) => (from, failed) = (start + 1, failed + 1),
            }
        }
        self.damage(line, line.len(), fault);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::Tape;

    /// Each frame as `line:record`, or `line:!` for damage; then what was held back.
    fn framed(text: &str, closed: bool) -> String {
        let bytes = text.as_bytes();
        let mut frames = Frames::default();
        let mut tape = Tape { bytes: bytes.to_vec(), ..Tape::default() };
        frames.fill(bytes, &mut tape.tokens, Layout::of(bytes).unwrap(), closed);
        let each = frames.frames.iter().map(|(newlines, frame)| match frame {
            Frame::Record(token) => format!("{}:{} ", newlines + 1, tape.value(token).compact()),
            Frame::Damaged(..) => format!("{}:! ", newlines + 1),
        });
        format!("{}|{}", each.collect::<String>(), &text[frames.end..])
    }

    #[test]
    fn saved_forms_give_the_same_records() {
        assert_eq!(framed("\u{FEFF}{\"a\":1}\r\n\r\n{\"b\":2}", false), r#"1:{"a":1} 3:{"b":2} |"#);
        assert_eq!(framed("{\n  \"a\": 1\n}\n{\"b\":2}{\"c\":3}\n", false), r#"1:{"a":1} 4:{"b":2} 4:{"c":3} |"#);
        assert_eq!(framed("[\n  {\n    \"a\": 1\n  },\n  {\"b\":2}\n]", false), r#"2:{"a":1} 5:{"b":2} |"#);
    }

    #[test]
    fn a_half_written_record_waits_until_the_end() {
        assert_eq!(framed("{\"a\":1}\n{\"b\"", false), r#"1:{"a":1} |{"b""#);
        assert_eq!(framed("{\"a\":1}\n{\"b\"", true), r#"1:{"a":1} 2:! |"#);
        assert_eq!(framed("{\n  \"a\": 1,\n", false), "|{\n  \"a\": 1,\n");
    }

    #[test]
    fn damage_costs_only_what_is_damaged() {
        assert_eq!(framed("Killed\n\0\0{\"a\":1}\n", false), r#"1:! 2:! 2:{"a":1} |"#);
        assert_eq!(framed("{\"a\":{\"x\":1},\"b\":\"to{\"c\":{\"d\":1}}\n", false), r#"1:! 1:{"c":{"d":1}} |"#);
        assert_eq!(framed("{\"a\":\n{\"b\":2}\n", false), r#"1:! 2:{"b":2} |"#);
        assert_eq!(framed("{\n  \"a\": ?\n}\n{\n  \"b\": 2\n}", false), r#"1:! 4:{"b":2} |"#);
    }
}
