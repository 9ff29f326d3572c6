//! Cuts a sentence into tokens: words where a script has spaces to trust, single characters where it has not.

use std::ops::Range;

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
    let mut found = Vec::with_capacity(text.len() / 4);
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        let (length, shape) = match c {
            _ if c.is_ascii_alphanumeric() => word(rest),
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
        join_ratio(&mut found, text);
        at += length;
    }
    found
}

/// Makes one token of "48 of 50".
fn join_ratio(found: &mut Vec<Token>, text: &str) {
    if let [.., part, of, whole] = &mut found[..]
        && let (Shape::Number(count), Shape::Number(total)) = (part.shape, whole.shape)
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
    Some(open.len_utf8() + inner.find(close)? + close.len_utf8())
}

/// A word runs on through inner marks, so that `error.rs` and `test_fails` are no words of failure.
fn word(text: &str) -> (usize, Shape) {
    let bytes = text.as_bytes();
    let mut end = 0;
    loop {
        end += bytes[end..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        end += match bytes[end..] {
            [b'_' | b'.' | b'/' | b'-' | b'\'' | b'@', next, ..] if next.is_ascii_alphanumeric() => 1,
            [b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..] if bytes[0].is_ascii_digit() => 1,
            // A typographic apostrophe.
            [0xe2, 0x80, 0x99, next, ..] if next.is_ascii_alphabetic() => 3,
            _ => break,
        };
    }
    (end, number(&text[..end]).unwrap_or(Shape::Word))
}

fn number(word: &str) -> Option<Shape> {
    const SPELLED: [&str; 11] =
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        if word.len() > 6 || !word.starts_with(['t', 'f', 's', 'e', 'n', 'T', 'F', 'S', 'E', 'N']) {
            return None;
        }
        return (2..)
            .zip(SPELLED)
            .find(|(_, name)| word.eq_ignore_ascii_case(name))
            .map(|(value, _)| Shape::Number(value));
    }
    match word.split_once('/') {
        Some((part, whole)) => Some(Shape::Ratio(part.parse().ok()?, whole.parse().ok()?)),
        None => word.replace(',', "").parse().ok().map(Shape::Number),
    }
}

fn key(text: &str) -> u64 {
    if !text.is_ascii() && text.contains('’') {
        return key(&text.replace('’', "'"));
    }
    // Eight bytes at a time.
    let eight = |bytes: &[u8]| bytes.iter().fold(0, |packed, byte| packed << 8 | u64::from(byte.to_ascii_lowercase()));
    text.as_bytes().chunks(8).fold(0, |key, bytes| extend(key, eight(bytes)))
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
