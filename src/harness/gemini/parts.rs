//! The parts that a message or a result is made of.

use crate::session::fingerprint;
use crate::text::json::Json;

/// A content's parts. It may be a list of them, one, or a string.
pub fn parts(content: Json) -> impl Iterator<Item = Json> + Clone {
    content.elements().chain((!content.is_array() && !content.is_empty()).then_some(content))
}

/// The string of a text part; absent for any other part.
pub fn text_of(part: Json) -> Json {
    if part.is_string() { part } else { part.get("text") }
}

/// Tells a part from others, however often it is written again.
pub fn digest(part: Json) -> u64 {
    let text = text_of(part);
    if text.is_string() {
        return fingerprint(text.escaped());
    }
    part.strings().fold(0u64, |sum, string| sum.wrapping_add(fingerprint(string.escaped()))).max(1)
}
