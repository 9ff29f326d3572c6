//! What an edit changes, in any of the shapes that harnesses give its arguments.

use crate::text::json::{Document, Json};

/// Whether an edit changes only layout and comments, so that it cannot change what a check finds.
pub fn is_reformatting(arguments: &str) -> bool {
    let change = Change::of(arguments);
    !change.old.is_empty() && code(&change.old).eq(code(&change.new))
}

/// The text that an edit takes out, and the text that it puts in.
#[derive(Default)]
pub struct Change {
    pub old: String,
    pub new: String,
}

impl Change {
    pub fn of(arguments: &str) -> Self {
        let mut change = Self::default();
        match Document::parse(arguments) {
            Some(document) => change.read(document.root()),
            None => change.read_patch(arguments),
        }
        change
    }
    fn read(&mut self, arguments: Json) {
        for (key, value) in arguments.members() {
            if key.starts_with("old") {
                self.old += &format!("{}\n", value.text());
            } else if key.starts_with("new") {
                self.new += &format!("{}\n", value.text());
            } else if value.starts_with("*** Begin Patch") {
                self.read_patch(&value.text());
            }
            value.elements().for_each(|edit| self.read(edit));
        }
    }

    fn read_patch(&mut self, patch: &str) {
        for line in patch.split_inclusive('\n') {
            self.old += line.strip_prefix('-').unwrap_or_default();
            self.new += line.strip_prefix('+').unwrap_or_default();
        }
    }
}

/// The characters of a text that a formatter leaves as they are.
fn code(text: &str) -> impl Iterator<Item = char> {
    let is_comment = |line: &&str| ["//", "# ", "/*", "* ", "*/"].iter().any(|mark| line.starts_with(mark));
    let lines = text.lines().map(str::trim).filter(move |line| !is_comment(line));
    lines.flat_map(str::chars).filter(|c| !c.is_whitespace() && !",;'\"".contains(*c))
}

#[cfg(test)]
mod tests {
    use super::is_reformatting;

    #[test]
    fn layout_and_comments_are_no_change_of_code() {
        assert!(is_reformatting(r#"{"old_string":"add(\n  a,\n);","new_string":"// Adds.\nadd(a);"}"#));
        assert!(is_reformatting("*** Begin Patch\n-add(\n-a)\n+add(a)\n*** End Patch"));
        assert!(!is_reformatting(r#"{"edits":[{"oldText":"add(a)","newText":"add(b)"}]}"#));
        assert!(!is_reformatting(r#"{"path":"a.rs","content":""}"#));
    }
}
