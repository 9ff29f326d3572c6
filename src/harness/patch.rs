//! The patch format of `apply_patch`, a tool that several harnesses offer.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use crate::session::Text;
use crate::text::json::Json;

/// How far into a command line the patch that it applies can start.
const OPENING_BYTES: usize = 512;

pub fn is_patch(text: Json) -> bool {
    memchr::memchr(b'*', text.escaped()).is_some() && text.mentions("*** Begin Patch")
}

/// Whether a command line does nothing but give `apply_patch` a here-document, at most after changing folder.
pub fn is_applied_by(command: Json) -> bool {
    let bytes = command.escaped();
    static PROGRAM: LazyLock<Finder> = LazyLock::new(|| Finder::new("apply_patch"));
    PROGRAM.find(&bytes[..bytes.len().min(OPENING_BYTES)]).is_some()
        && after_here_document(&command.text()).is_some_and(|rest| rest.trim().is_empty())
}

fn after_here_document(command: &str) -> Option<&str> {
    let (opening, body) = command.trim_start().split_once('\n')?;
    let after_cd = opening.strip_prefix("cd ").and_then(|rest| rest.split_once("&&"));
    let redirection = after_cd.map_or(opening, |(_, rest)| rest).trim().strip_prefix("apply_patch")?;
    let delimiter = redirection.trim_start().strip_prefix("<<")?.trim_matches([' ', '-', '\'', '"']);
    Some(body.split_once(&format!("*** End Patch\n{delimiter}"))?.1)
}

/// The files that a patch touches, one a line.
pub fn files(patch: Json) -> Text {
    let bytes = patch.escaped();
    let paths = memmem::find_iter(bytes, b"\\n*** ").filter_map(|at| {
        let line = &bytes[at + "\\n*** ".len()..];
        let verb = ["Update File: ", "Add File: ", "Delete File: ", "Move to: "]
            .iter()
            .find(|verb| line.starts_with(verb.as_bytes()));
        let start = at + "\\n*** ".len() + verb?.len();
        Some(Text::part(patch, start..start + line_length(&bytes[start..])))
    });
    Text::join(paths, "\n")
}

/// Up to the first escaped newline. The `\\n` of a Windows path is none.
fn line_length(escaped: &[u8]) -> usize {
    let mut at = 0;
    while at < escaped.len() && !escaped[at..].starts_with(b"\\n") {
        at += if escaped[at] == b'\\' { 2 } else { 1 };
    }
    at.min(escaped.len())
}

#[cfg(test)]
mod tests {
    use crate::source::Store;
    use crate::text::json::Document;

    #[test]
    fn files_come_in_order_and_windows_paths_stay_whole() {
        let patch =
            serde_json::json!("*** Begin Patch\n*** Update File: a\\new.rs\n*** Move to: b.rs\n+x\n*** Add File: c.rs");
        let files = super::files(Document::parse(patch.to_string()).unwrap().root());
        assert_eq!(files.read(&Store::default()), "a\\new.rs\nb.rs\nc.rs");
    }
}
