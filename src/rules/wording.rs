//! How messages name and quote items.

use super::calls::{call_name, call_of};
use crate::session::{ItemId, Kind, Part, Session};
use crate::text::brief::excerpt;

/// A noun phrase for an item: "a prompt", "the result of `make`".
pub fn label(session: &Session, id: ItemId) -> String {
    let name = session.name(id);
    match (session[id].kind, call_of(session, id)) {
        (Kind::Prompt, _) => "a prompt".into(),
        (Kind::Reply, _) => "a reply".into(),
        (Kind::Thinking, _) => "thinking".into(),
        (Kind::Summary, _) => "a summary".into(),
        (Kind::ToolCall, _) => format!("a call of {name}"),
        (Kind::ToolResult, Some(call)) => format!("the result of {}", call_name(session, call)),
        (Kind::ToolResult, None) => "a tool's result".into(),
        _ if name.is_empty() => "text".into(),
        _ => format!("text ({name})"),
    }
}

/// The start of one of an item's texts, in quotes.
pub fn quote(session: &Session, id: ItemId, part: Part) -> String {
    format!("\"{}\"", excerpt(unwrapped(&session.read_start(id, part, 1 << 10)), 120))
}

/// Harnesses wrap what they inject in a tag on a line of its own, which would fill a short quote.
fn unwrapped(text: &str) -> &str {
    let Some((name, inner)) = text.trim().strip_prefix('<').and_then(|rest| rest.split_once(">\n")) else {
        return text;
    };
    if name.contains([' ', '\n', '<']) {
        return text;
    }
    inner.strip_suffix(&format!("</{name}>")).unwrap_or(inner)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wrapping_tag_is_left_out_of_a_quote() {
        assert_eq!(super::unwrapped("<memo>\nUse staging.\n</memo>"), "Use staging.\n");
        assert_eq!(super::unwrapped("<b>bold</b> text"), "<b>bold</b> text");
    }
}
