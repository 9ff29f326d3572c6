//! The tags that Claude Code puts in text, found without decoding the text.

use std::ops::Range;

use memchr::memmem;

use crate::session::Text;
use crate::text::json::Json;

/// What Claude Code sends after the result of a search for tools.
pub const TOOL_LOADED: &str = "Tool loaded.";
pub const REMINDER_OPEN: &str = "<system-reminder>";
pub const REMINDER_CLOSE: &str = "</system-reminder>";
const NEWLINE: &[u8] = b"\\n";

/// Where the inside of the first `<name>` element lies in a string's escaped bytes.
fn inside(string: Json, name: &str) -> Option<Range<usize>> {
    let bytes = string.escaped();
    let is_tag = |at: usize| bytes[at..].strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b">"));
    let mut brackets = memchr::memchr_iter(b'<', bytes);
    let start = brackets.find(|&at| is_tag(at + 1))? + name.len() + 2;
    Some(start..brackets.find(|&at| bytes.get(at + 1) == Some(&b'/') && is_tag(at + 2))?)
}

/// The text of the first `<name>` element, or nothing.
pub fn element(string: Json, name: &str) -> Text {
    inside(string, name).map(|range| Text::part(string, range)).unwrap_or_default()
}

/// The same, still escaped, for an id or a tag.
pub fn element_bytes<'a>(string: Json<'a>, name: &str) -> &'a [u8] {
    inside(string, name).map_or(&[], |range| &string.escaped()[range])
}

pub fn in_reminder(text: impl Into<Text>) -> Text {
    Text::from("<system-reminder>\n") + text + "\n</system-reminder>"
}

/// A string without the reminder tags around it, if it has them.
pub fn out_of_reminder(string: Json) -> Text {
    let open = b"<system-reminder>\\n";
    let close = b"\\n</system-reminder>";
    match string.escaped().strip_prefix(open).and_then(|rest| rest.strip_suffix(close)) {
        Some(inner) => Text::part(string, open.len()..open.len() + inner.len()),
        None => string.into(),
    }
}

/// Splits a string that ends in a reminder into what comes before, and the reminder.
pub fn split_reminder(string: Json) -> Option<(Text, Text)> {
    let bytes = string.escaped();
    let body = bytes.strip_suffix(NEWLINE).unwrap_or(bytes).strip_suffix(REMINDER_CLOSE.as_bytes())?;
    let start = memmem::rfind(body, REMINDER_OPEN.as_bytes())?;
    let before = body[..start].strip_suffix(NEWLINE)?;
    // An odd run of backslashes would make that a backslash and the letter n.
    let is_newline = before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
    is_newline.then(|| (Text::part(string, 0..before.len()), Text::part(string, start..bytes.len())))
}
