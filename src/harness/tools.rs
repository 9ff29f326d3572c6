//! Tables of what a harness's own tools do.

use super::patch;
use crate::api::content_text;
use crate::session::{Text, Tool};
use crate::text::json::Json;

/// Each row has names, what those tools do, and the arguments that can hold a call's subject, the best first.
/// Names and arguments are separated by spaces, and a name that ends in `*` is a prefix.
pub struct Tools(pub &'static [(&'static str, Tool, &'static str)]);

impl Tools {
    /// What a tool does, and the argument that says to what. `None` for a tool that is not in the table.
    pub fn find<'a>(&self, name: &str, arguments: Json<'a>) -> Option<(Tool, Json<'a>)> {
        let fits = |listed: &str| listed.strip_suffix('*').map_or(listed == name, |prefix| name.starts_with(prefix));
        let &(_, tool, keys) = self.0.iter().find(|(names, ..)| names.split_ascii_whitespace().any(fits))?;
        let subject = keys.split_ascii_whitespace().map(|key| arguments.get(key)).find(|value| value.exists());
        Some((tool, subject.unwrap_or(Json::ABSENT)))
    }

    pub fn class(&self, name: &str) -> Option<Tool> {
        self.find(name, Json::ABSENT).map(|(tool, _)| tool)
    }

    /// Like [`find`](Self::find), with the subject as a call gets it. That of a patch is the files that it touches.
    pub fn purpose(&self, name: &str, arguments: Json) -> Option<(Tool, Text)> {
        let (tool, subject) = self.find(name, arguments)?;
        Some(match tool {
            Tool::Shell if patch::is_applied_by(subject) => (Tool::Write, patch::files(subject)),
            Tool::Write if patch::is_patch(subject.or(arguments)) => (tool, patch::files(subject.or(arguments))),
            _ if subject.is_array() => (tool, content_text(subject)),
            // Rules ask for every path, and few are new, so they are kept at hand.
            Tool::Read | Tool::Write if subject.is_string() => (tool, subject.text().into_owned().into()),
            _ => (tool, subject.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::source::Store;
    use crate::text::json::Document;

    const TOOLS: Tools = Tools(&[
        ("sh", Tool::Shell, "command"),
        ("edit patch", Tool::Write, "path input"),
        ("todo_*", Tool::Internal, ""),
    ]);

    fn purpose(name: &str, arguments: Value) -> Option<(Tool, String)> {
        let (tool, subject) = TOOLS.purpose(name, Document::parse(arguments.to_string()).unwrap().root())?;
        Some((tool, subject.read(&Store::default())))
    }

    #[test]
    fn a_table_gives_class_and_subject() {
        assert_eq!(purpose("edit", json!({"path": ["a", "b"]})), Some((Tool::Write, "a\nb".into())));
        assert_eq!(purpose("todo_add", json!({})), Some((Tool::Internal, String::new())));
        assert_eq!(purpose("editor", json!({})), None);
    }

    #[test]
    fn a_command_that_only_applies_a_patch_is_a_write() {
        let patch = "*** Begin Patch\n*** Add File: a.rs\n+x\n*** End Patch";
        let write = Some((Tool::Write, "a.rs".into()));
        assert_eq!(purpose("patch", json!(patch)), write);
        for opening in ["apply_patch <<'EOF'", "cd app && apply_patch <<EOF", "apply_patch << \"EOF\""] {
            assert_eq!(purpose("sh", json!({"command": format!("{opening}\n{patch}\nEOF\n")})), write, "{opening}");
        }
        for command in [
            format!("apply_patch <<'EOF'\n{patch}\nEOF\nnpm test"),
            format!("apply_patch <<'EOF' && npm test\n{patch}\nEOF"),
            format!("make && apply_patch <<'EOF'\n{patch}\nEOF"),
            format!("cat <<'EOF'\n{patch}\nEOF"),
        ] {
            assert_eq!(purpose("sh", json!({"command": command})), Some((Tool::Shell, command)));
        }
    }
}
