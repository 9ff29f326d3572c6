//! What can be said of a block when there is nothing but requests to go by.

use crate::api::Block;
use crate::session::{Draft, Kind, Marks, Role, Screen, Status, Tool};
use crate::source::Store;
use crate::text::json::Document;

const UNSEEN: &str = "It is in a request. Whether the program showed it is not on record.";

/// `leading` says that only instructions and tools come before it.
pub fn draft<'a>(block: &'a Block, leading: bool, has_inserts: bool, store: &Store) -> Draft<'a> {
    let draft = block.draft();
    let inserted = |draft: Draft<'a>| draft.kind(Kind::Injection).screen(Screen::Unknown).because(UNSEEN);
    match block.kind {
        Kind::System if block.role == Role::Definition => draft.because("The request offers this tool."),
        Kind::System if leading => draft.role(Role::Instructions).because("The system prompt, assumed to be hidden."),
        Kind::System => inserted(draft),
        Kind::Prompt if has_inserts && is_tagged(&block.text.read(store)) => inserted(draft),
        Kind::Prompt => draft.because("A user message, assumed to be what the user typed and saw."),
        Kind::Reply => draft.because("What the model wrote, assumed to have been shown."),
        Kind::ToolCall => call(draft, block, store).screen(Screen::Unknown).because(UNSEEN),
        _ if block.error => {
            draft.status(Status::Failed).mark(Marks::ERROR_FLAG).screen(Screen::Unknown).because(UNSEEN)
        }
        _ => draft.screen(Screen::Unknown).because(UNSEEN),
    }
}

/// Whether the text is one element, such as `<reminder>…</reminder>`.
fn is_tagged(text: &str) -> bool {
    let name = text.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    name.is_some_and(|name| text.trim_end().ends_with(&format!("</{name}>")))
}

/// A tool of someone's own counts as a shell or a file tool only if its arguments agree with its name.
fn call<'a>(draft: Draft<'a>, block: &Block, store: &Store) -> Draft<'a> {
    let arguments = Document::parse(block.text.read(store));
    let argument = |keys: &[&str]| {
        let root = arguments.as_ref()?.root();
        keys.iter().map(|key| root.get(key)).find(|value| value.is_string()).map(|value| value.text().into_owned())
    };
    let subject = match block.tool() {
        Tool::Shell => argument(&["command", "cmd"]),
        Tool::Read | Tool::Write => argument(&["path", "file_path", "filePath", "filename"]),
        _ => argument(&["pattern", "query"]),
    };
    match subject.filter(|_| block.tool() != Tool::Other) {
        Some(subject) => draft.tool(block.tool(), subject),
        None => draft.mark(Marks::EXTERNAL),
    }
}
