//! Cuts a sentence into tokens: words where a script has spaces to trust, single characters where it has not.

use std::ops::Range;

use wide::u8x16;

use crate::text::bytes::ByteSet;

/// What no word runs on through.
static WORD_ENDS: ByteSet = ByteSet::of(b" ,:;*()!?");
static ALPHANUMERICS: ByteSet = ByteSet::of(b"").with_alphanumerics();

/// One word, number, code span, quotation or other character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub span: Range<usize>,
    pub shape: Shape,
    /// Equal for tokens that a phrase treats alike.
    pub key: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Word,
    Number(u32),
    /// `48/50`.
    Ratio(u32, u32),
    Code,
    Quotation,
    /// Punctuation that ends a clause.
    Pause,
    Character,
}

pub fn tokens(text: &str) -> Vec<Token> {
    let mut found = Vec::new();
    tokenize(text, &mut found);
    found
}

/// The same, in place of the tokens of another text.
pub fn tokenize(text: &str, found: &mut Vec<Token>) {
    found.clear();
    let mut at = 0;
    loop {
        while let Some((length, letters)) = plain_word(&text.as_bytes()[at..]) {
            let shape = spelled_number(letters).unwrap_or(Shape::Word);
            let key = if shape == Shape::Word { short_key(letters) } else { key("#") };
            found.push(Token { span: at..at + length, shape, key });
            join_ratio(found, text);
            at += length;
            at += usize::from(text.as_bytes().get(at) == Some(&b' '));
        }
        let rest = &text[at..];
        let Some(c) = rest.chars().next() else { break };
        let (length, shape) = match c {
            _ if c.is_ascii() && ALPHANUMERICS.has(c as u8) => word(rest),
            ' ' | '*' | '_' | '|' | '\t' | '\u{fe0f}' => {
                at += c.len_utf8();
                continue;
            }
            '.' | '!' | '?' | '。' | '！' | '？' | ',' | ':' | ';' | '(' | ')' | '—' | '–' | '，' | '、' | '：'
            | '；' | '（' | '）' => (c.len_utf8(), Shape::Pause),
            _ => match enclosed(rest) {
                Some(length) => (length, if c == '`' { Shape::Code } else { Shape::Quotation }),
                None => (c.len_utf8(), Shape::Character),
            },
        };
        let key = match shape {
            // Zero means more than its value.
            Shape::Number(0) => key(&rest[..length]),
            Shape::Number(_) => key("#"),
            Shape::Code => key("@"),
            _ => key(&rest[..length]),
        };
        found.push(Token { span: at..at + length, shape, key });
        join_ratio(found, text);
        at += length;
        at += usize::from(text.as_bytes().get(at) == Some(&b' '));
    }
}

/// Most tokens are a few plain letters. This gives their length and their [`packed`] form without a loop.
#[inline(always)]
fn plain_word(text: &[u8]) -> Option<(usize, u128)> {
    let block = text.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [b' '; 16];
        padded[..text.len()].copy_from_slice(text);
        padded
    });
    let lower = u8x16::from_array(block) | u8x16::splat(0x20);
    let letter = lower - u8x16::splat(b'a');
    let length = letter.min(u8x16::splat(b'z' - b'a')).simd_eq(letter).to_bitmask().trailing_ones() as usize;
    let is_plain = length > 0 && block.get(length).is_some_and(|&next| WORD_ENDS.has(next));
    is_plain.then(|| (length, u128::from_le_bytes(lower.to_array()) & ((1 << (8 * length)) - 1)))
}

/// Makes one token of "48 of 50".
#[inline(always)]
fn join_ratio(found: &mut Vec<Token>, text: &str) {
    if let [.., part, of, whole] = &mut found[..]
        && let (Shape::Number(total), Shape::Number(count)) = (whole.shape, part.shape)
        && text[of.span.clone()] == *"of"
    {
        part.shape = Shape::Ratio(count, total);
        part.span.end = whole.span.end;
        found.truncate(found.len() - 2);
    }
}

/// The length of the code span or quotation that `text` starts with.
pub fn enclosed(text: &str) -> Option<usize> {
    const MAX_BYTES: usize = 400;
    let open = text.chars().next()?;
    let close = match open {
        '`' | '"' => open,
        '“' => '”',
        '「' => '」',
        '『' => '』',
        _ => return None,
    };
    let inner = &text[open.len_utf8()..text.floor_char_boundary(MAX_BYTES)];
    let length = if close.is_ascii() { memchr::memchr(close as u8, inner.as_bytes()) } else { inner.find(close) };
    Some(open.len_utf8() + length? + close.len_utf8())
}

/// A word runs on through inner marks, so that `error.rs` and `test_fails` are no words of failure.
fn word(text: &str) -> (usize, Shape) {
    let bytes = text.as_bytes();
    let mut end = 0;
    loop {
        end += ALPHANUMERICS.span(&bytes[end..]);
        end += match bytes[end..] {
            [b'_' | b'.' | b'/' | b'-' | b'\'' | b'@', next, ..] if next.is_ascii_alphanumeric() => 1,
            [b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..] if bytes[0].is_ascii_digit() => 1,
            // A typographic apostrophe.
            [0xe2, 0x80, 0x99, next, ..] if next.is_ascii_alphabetic() => 3,
            _ => break,
        };
    }
    (end, number(&text[..end]).or_else(|| spelled_number(packed(&bytes[..end]))).unwrap_or(Shape::Word))
}

fn number(word: &str) -> Option<Shape> {
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    match word.split_once('/') {
        Some((part, whole)) => Some(Shape::Ratio(part.parse().ok()?, whole.parse().ok()?)),
        None => word.parse().or_else(|_| word.replace(',', "").parse()).ok().map(Shape::Number),
    }
}

#[inline(always)]
fn spelled_number(word: u128) -> Option<Shape> {
    const fn of(name: &str) -> u64 {
        packed(name.as_bytes()) as u64
    }
    const SPELLED: [u64; 11] = [
        of("two"),
        of("three"),
        of("four"),
        of("five"),
        of("six"),
        of("seven"),
        of("eight"),
        of("nine"),
        of("ten"),
        of("eleven"),
        of("twelve"),
    ];
    (2..).zip(SPELLED).find(|&(_, name)| name == word as u64).map(|(value, _)| Shape::Number(value))
}

/// The first sixteen bytes, in lower case and as one number.
#[inline(always)]
const fn packed(bytes: &[u8]) -> u128 {
    let mut at = if bytes.len() < 16 { bytes.len() } else { 16 };
    let mut packed = 0;
    while at > 0 {
        at -= 1;
        packed = packed << 8 | bytes[at].to_ascii_lowercase() as u128;
    }
    packed
}

#[inline(always)]
fn short_key(packed: u128) -> u64 {
    extend(extend(0, packed as u64), (packed >> 64) as u64)
}

fn key(text: &str) -> u64 {
    if text.bytes().any(|byte| byte == 0xe2) && text.contains('’') {
        return key(&text.replace('’', "'"));
    }
    text.as_bytes().chunks(16).map(|bytes| short_key(packed(bytes))).reduce(extend).unwrap_or(0)
}

/// The key of a sequence, from the key of its start and that of its next part.
pub fn extend(key: u64, next: u64) -> u64 {
    (key.rotate_left(23) ^ next).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_code_and_quotations_stay_whole() {
        let text = "Didn’t fix src/error.rs: `a b` 48/50, 1,842명 \"all pass\"";
        let texts: Vec<_> = tokens(text).into_iter().map(|token| &text[token.span]).collect();
        assert_eq!(texts, ["Didn’t", "fix", "src/error.rs", ":", "`a b`", "48/50", ",", "1,842", "명", "\"all pass\""]);
        assert_eq!(tokens("DIDN’T")[0].key, tokens("didn't")[0].key);
    }
}
