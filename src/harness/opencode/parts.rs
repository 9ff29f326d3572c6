//! What each kind of part shows and sends, but for tool calls.

use super::context::{Author, Ending};
use crate::session::{Draft, Kind, Marks, Media, Origin, Part, Role, Screen, Text};
use crate::text::json::Json;

const USER_COMMAND: &str = "The following tool was executed by the user";
const USER_FILE: &str = "Called the Read tool with";
const COMPACTION_QUESTION: &str = "What did we do so far?";
/// How OpenCode's own synthetic prompts open.
const STOCK_PROMPTS: [&str; 4] =
    [USER_COMMAND, USER_FILE, "Continue if you have next steps", "Summarize the task tool output"];

/// Whether the next assistant message holds a call that the user made, and answers no request.
pub fn announces_command(part: Json) -> bool {
    part.get("type").word() == "subtask" || (part.get("synthetic").is_true() && part.get("text").word() == USER_COMMAND)
}

/// Whether the next part is the content of a file that the user named with `@`.
pub fn announces_file(part: Json) -> bool {
    part.get("synthetic").is_true() && part.get("text").starts_with(USER_FILE)
}

/// `None` for a text that is empty so far. `is_file` says that the part before announced this one.
pub fn draft(part: Json<'_>, author: Author, is_file: bool) -> Option<Draft<'_>> {
    let kind = part.get("type").word();
    let text = part.get("text");
    Some(match (kind, author) {
        ("text" | "reasoning", _) if text.is_empty() => return None,
        ("text", Author::User) => user_text(part, is_file),
        ("text", Author::Summariser) => summary(text),
        ("text", _) => Draft::new(Kind::Reply, text)
            .because("OpenCode shows what the model wrote, and sends it back unless the request failed."),
        ("reasoning", _) => Draft::new(Kind::Thinking, text)
            .screen(Screen::Collapsed)
            .because("OpenCode folds thinking into one line, and sends it back."),
        ("file", Author::User) => file(part),
        ("compaction", _) => Draft::new(Kind::Injection, "")
            .name(kind)
            .with(Part::Screen, "Compaction")
            .with(Part::Model, COMPACTION_QUESTION)
            .screen(Screen::Shown)
            .mark(Marks::ROUTINE | Marks::SYNTHETIC)
            .because("The screen draws a rule, and the model gets a question that the summary answers."),
        ("subtask", _) => Draft::new(Kind::Prompt, part.get("prompt"))
            .name(kind)
            .with(Part::Model, USER_COMMAND)
            .screen(Screen::Unknown)
            .because("A command hands this to a sub-agent. The model is told only that the user ran a tool."),
        ("agent" | "snapshot" | "retry" | "file", _) => Draft::bookkeeping(kind, part).screen(Screen::Unknown),
        ("step-start" | "step-finish" | "patch", _) => Draft::bookkeeping(kind, part),
        _ => Draft::new(Kind::Unknown, part).name(kind).because("No reader knows this kind of part."),
    })
}

pub fn summary(text: impl Into<Text>) -> Draft<'static> {
    let draft = Draft::new(Kind::Summary, text).name("compaction").role(Role::Assistant).screen(Screen::Shown);
    draft.because("OpenCode shows the summary, and sends it in place of the older history.")
}

/// The label of a file that is sent as an attachment.
pub fn attachment(file: Json) -> Text {
    Text::media(Media::from_mime(&file.get("mime").text()), None)
}

fn user_text(part: Json, is_file: bool) -> Draft<'static> {
    let text = part.get("text");
    match (part.get("synthetic").is_true(), part.get("ignored").is_true()) {
        (false, false) => Draft::new(Kind::Prompt, text).because("OpenCode shows a prompt, and sends it as it is."),
        (true, false) => {
            let stock = STOCK_PROMPTS.iter().any(|opening| text.starts_with(opening))
                || part.get("metadata").get("compaction_continue").is_true();
            let draft = Draft::new(Kind::Injection, text).name(if is_file { "file" } else { "synthetic" });
            // The log does not say which plugin added a part.
            let draft =
                if stock || is_file { draft.mark(Marks::ROUTINE) } else { draft.source(Origin::Extension, "plugin") };
            draft.because("A synthetic part is hidden from the screen and not from the model.")
        }
        (false, true) => Draft::new(Kind::Note, text)
            .name("ignored")
            .screen(Screen::Shown)
            .because("An ignored part is drawn as if it were typed, and is never sent."),
        (true, true) => {
            Draft::new(Kind::Note, text).name("ignored").because("A part both synthetic and ignored goes to neither.")
        }
    }
}

fn file(part: Json) -> Draft<'static> {
    let name = part.get("filename");
    let mime = part.get("mime").text();
    if matches!(&*mime, "text/plain" | "application/x-directory") {
        return Draft::bookkeeping("file", name)
            .screen(Screen::Shown)
            .because("A badge with the file's name. Synthetic parts carry its content.");
    }
    Draft::new(Kind::Prompt, attachment(part))
        .name("file")
        .with(Part::Details, name)
        .screen(Screen::Unknown)
        .because("OpenCode sends a picture or a document as an attachment.")
}

/// Why a reply ended early.
pub fn error(error: Json, ending: Ending) -> Draft<'static> {
    let draft = Draft::new(Kind::Note, error.get("data").get("message").or(error.get("name")).or(error))
        .name("error")
        .screen(Screen::Shown)
        .because("OpenCode shows why a reply ended early, and never sends it.");
    if ending == Ending::Aborted { draft.with(Part::Screen, "interrupted").mark(Marks::ROUTINE) } else { draft }
}
