//! How messages name and quote items.

use crate::session::{ItemId, Kind, Origin, Part, Role, Session, Tool};
use crate::text::brief::excerpt;

/// A noun phrase for an item: "a prompt", "the result of `make`".
pub fn label(session: &Session, id: ItemId) -> String {
    let name = session.name(id);
    let source = session.source(id);
    match (session[id].kind, session.call_of(id)) {
        (Kind::Prompt, _) => "a prompt".into(),
        (Kind::Reply, _) => "a reply".into(),
        (Kind::Thinking, _) => "thinking".into(),
        (Kind::Summary, _) => "a summary".into(),
        (Kind::ToolCall, _) => format!("a call of {name}"),
        (Kind::ToolResult, Some(call)) => format!("the result of {}", call_name(session, call)),
        (Kind::ToolResult, None) => "a tool's result".into(),
        (Kind::System, _) if session[id].role == Role::Definition => format!("the definition of {name}"),
        (Kind::System, _) if name.is_empty() => "the system prompt".into(),
        _ if source.origin == Origin::Hook => format!("text from the hook `{}`", excerpt(&session[source.name], 80)),
        _ if name.is_empty() => "text".into(),
        _ => format!("text ({name})"),
    }
}

/// A call as messages name it: its command line, or else its tool.
pub fn call_name(session: &Session, call: ItemId) -> String {
    let line = session.read_start(call, Part::Subject, 1 << 10);
    match session[call].tool == Tool::Shell && !line.trim().is_empty() {
        true => format!("`{}`", excerpt(without_cd(&line), 60)),
        false => session.name(call).to_owned(),
    }
}

/// Models open most commands by changing folder, which would fill the whole of a short name.
fn without_cd(line: &str) -> &str {
    let rest = line.strip_prefix("cd ").and_then(|rest| rest.trim_start().split_once([' ', '\n', ';']));
    rest.map(|(_, rest)| rest.trim_start_matches([' ', '&', '\n'])).filter(|rest| !rest.is_empty()).unwrap_or(line)
}

/// The start of one of an item's texts, in quotes.
pub fn quote(session: &Session, id: ItemId, part: Part) -> String {
    format!("\"{}\"", excerpt(unwrapped(&session.read_start(id, part, 1 << 10)), 120))
}

/// In quotes, the model's text of an item from a little before the place where it first differs from another's.
pub fn quote_change(session: &Session, before: ItemId, after: ItemId) -> String {
    const LEAD_BYTES: usize = 40;
    let old = session.read(before, Part::Model);
    let new = session.read(after, Part::Model);
    let shared = new.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(one, other)| one == other).count());
    let line_start = new[..shared].rfind('\n').map_or(0, |at| at + 1);
    let start = line_start.max(new.floor_char_boundary(shared.saturating_sub(LEAD_BYTES)));
    format!("\"{}\"", excerpt(&new[start..], 100))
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
