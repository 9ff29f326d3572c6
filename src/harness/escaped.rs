//! Finds things in a JSON string's [`escaped`](Json::escaped) bytes, so that a reader need not decode it.

use std::ops::Range;

use memchr::memmem;

use crate::text::json::Json;

/// Where the text lies that stands between the first `open` and the next `close`.
pub fn between(string: Json, open: &str, close: &str) -> Option<Range<usize>> {
    let bytes = string.escaped();
    let start = memmem::find(bytes, open.as_bytes())? + open.len();
    Some(start..start + memmem::find(&bytes[start..], close.as_bytes())?)
}

/// The number that these bytes open with.
pub fn leading_number(bytes: &[u8]) -> Option<i64> {
    let length = bytes.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'-').count();
    std::str::from_utf8(&bytes[..length]).ok()?.parse().ok()
}

/// The number that follows the first occurrence of a phrase.
pub fn number_after(bytes: &[u8], phrase: &str) -> Option<i64> {
    leading_number(&bytes[memmem::find(bytes, phrase.as_bytes())? + phrase.len()..])
}
