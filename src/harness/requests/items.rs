//! What can be said of a block when there is nothing but requests to go by.

use crate::api::Block;
use crate::session::{Draft, Kind, Marks, Role, Screen, Tool};
use crate::source::Store;
use crate::text::json::{Document, Json};

const UNSEEN: &str = "It is in a request. Whether the program showed it is not on record.";
const HOSTED: &str = "The provider ran the tool, and the model read the result before it went on writing.";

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
        Kind::ToolResult if block.is_hosted => block.outcome(draft).screen(Screen::Unknown).because(HOSTED),
        Kind::ToolResult => block.outcome(draft).screen(Screen::Unknown).because(UNSEEN),
        Kind::Unknown | Kind::Note => draft,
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
    let root = arguments.as_ref().map_or(Json::ABSENT, Document::root);
    let argument = |keys: &[&str]| {
        keys.iter().map(|key| root.get(key)).find(|value| value.is_string()).map(|value| value.text().into_owned())
    };
    // Anthropic's editor reads files too.
    let tool =
        if block.tool() == Tool::Write && root.get("command").word() == "view" { Tool::Read } else { block.tool() };
    let subject = match tool {
        Tool::Shell => argument(&["command", "cmd"]).or_else(|| command_line(root)),
        Tool::Read | Tool::Write => argument(&["path", "file_path", "filePath", "filename"]),
        Tool::Internal => Some(String::new()),
        _ => argument(&["pattern", "query"]),
    };
    match subject.filter(|_| tool != Tool::Other) {
        Some(subject) => draft.tool(tool, subject),
        None => draft.mark(Marks::EXTERNAL),
    }
}

/// OpenAI's shells take a list of command lines, or one command as a list of its words.
fn command_line(arguments: Json) -> Option<String> {
    let texts = |key| arguments.get(key).elements().map(Json::text).collect::<Vec<_>>();
    let line = match &texts("command")[..] {
        [] => texts("commands").join("\n"),
        [_, flag, script] if flag.starts_with('-') && flag.ends_with('c') => script.to_string(),
        words => words.join(" "),
    };
    Some(line).filter(|line| !line.is_empty())
}
