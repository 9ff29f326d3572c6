//! The lines of TOML that mark a source as expected.

use crate::analysis::expectations::source_parts;
use crate::session::{Origin, Session, Source};
use crate::text::visible::is_unseen;

/// One table, or one for each file, skill or server of a source that has several.
pub fn lines(session: &Session, source: Source) -> String {
    let table = |name: &str| match source.origin {
        Origin::Tool => {
            format!("[[expect]]\ntool = {}\ncalled = \"once\"  # or \"each-turn\", \"never\"\n", quoted(name))
        }
        _ => format!("[[expect]]\nsource = {}\nsent = \"always\"  # or \"once\", \"never\"\n", quoted(name)),
    };
    let names = source_parts(session, source).into_iter().filter(|name| !name.trim().is_empty());
    names.map(table).collect::<Vec<_>>().join("\n")
}

/// A TOML string on one line. What a terminal would obey or hide is escaped, so that it is copied as it is drawn.
fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if !c.is_control() && !is_unseen(c) => c.to_string(),
        '\0'..='\u{FFFF}' => format!("\\u{:04X}", c as u32),
        _ => format!("\\U{:08X}", c as u32),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::expectations::{Verdict, judge};
    use crate::config::expectations::from_text;
    use crate::harness::testing::{Script, find};
    use crate::text::visible::visible;

    #[test]
    fn the_lines_are_toml_that_the_source_meets_whatever_its_name() {
        for name in ["memo", "sh \"a b\" 'c' C:\\x", "a\n[[expect]]\r\t\u{1b}[2J\u{7f}", "규칙\u{200B}\u{E0041}, b"] {
            let memo = json!({"type": "custom_message", "customType": name, "content": "Use cents.", "display": false});
            let session = Script::new().user("one").entry(memo).reply("Yes").read();
            let text = lines(&session, session.source(find(&session, "Use cents.")));
            assert_eq!((text.lines().count(), &*visible(&text)), (3, text.as_str()));
            let outcomes = judge(&session, &from_text(&text).unwrap());
            assert_eq!(outcomes.iter().map(|it| it.verdict()).collect::<Vec<_>>(), [Verdict::Met], "{text}");
        }
    }
}
