//! Tool parts. One part holds a call and, in its state, the result.

use std::path::Path;

use memchr::memmem;

use super::context::Author;
use crate::harness::feed::attach;
use crate::harness::phrases::{Ending, Phrases};
use crate::harness::tools::Tools;
use crate::session::{Builder, Caller, Draft, Kind, Marks, Origin, Part, Role, Screen, Status, Text, Tool};
use crate::text::json::Json;

const NO_RESULT: &str = "[Tool execution was interrupted]";
/// How many lines of a command's output are drawn before a click.
const PREVIEW_LINES: usize = 10;
/// What OpenCode adds after a command's output, by version.
const SHELL_NOTES: [&str; 2] = ["<shell_metadata>", "<bash_metadata>"];

const TOOLS: Tools = Tools(&[
    ("bash shell", Tool::Shell, "command"),
    ("read", Tool::Read, "filePath path"),
    ("write edit multiedit patch apply_patch", Tool::Write, "filePath path patchText"),
    ("grep glob list webfetch websearch codesearch lsp", Tool::Search, "pattern query url filePath path"),
    ("task", Tool::Agent, "description"),
    ("todowrite todoread question skill plan_enter plan_exit", Tool::Internal, "name"),
    ("invalid batch", Tool::Other, ""),
]);

const ERRORS: Phrases = Phrases(&[
    (Ending::As(Status::Refused), &["The user rejected permission*", "The user dismissed*"]),
    (Ending::As(Status::Blocked), &["The user has specified a rule*"]),
    (Ending::UserInterrupt, &["Tool execution aborted"]),
]);

pub fn is_unfinished(part: Json) -> bool {
    matches!(part.get("state").get("status").word(), "pending" | "running")
}

pub fn has_output(part: Json) -> bool {
    !metadata(part).get("output").is_empty()
}

pub fn child_session(part: Json) -> Option<String> {
    let id = metadata(part).get("sessionId");
    (part.get("tool").word() == "task" && id.is_string()).then(|| id.text().into_owned())
}

fn metadata(part: Json) -> Json {
    part.get("state").get("metadata")
}

/// The facts about a call that no later version changes.
pub fn blank_call(part: Json, author: Author) -> Draft<'static> {
    Draft::new(Kind::ToolCall, "")
        .with(Part::CallId, part.get("callID"))
        .screen(if part.get("tool").word() == "task" { Screen::Collapsed } else { Screen::Shown })
        .caller(if author == Author::Command { Caller::User } else { Caller::Model })
        .because("OpenCode draws a line for a call, and sends the call back in later requests.")
}

pub fn call<'a>(draft: Draft<'a>, part: Json<'a>) -> Draft<'a> {
    let name = part.get("tool");
    let input = part.get("state").get("input");
    let draft = draft.with(Part::Content, input).name(name.text());
    match TOOLS.purpose(name.word(), input) {
        None => draft.mark(Marks::EXTERNAL),
        Some(_) if name.word() == "invalid" => draft
            .name(input.get("tool").or(name).text())
            .unmark(Marks::EXTERNAL)
            .because("OpenCode rewrote this as a call of the tool \"invalid\". The model's arguments are lost."),
        Some((tool, skill)) if name.word() == "skill" => {
            draft.tool(tool, skill).source(Origin::Skill, input.get("name").text())
        }
        Some((tool, subject)) => draft.tool(tool, subject),
    }
}

/// The result of a call that is still running, or that was left so.
pub fn unfinished<'a>(draft: Draft<'a>, part: Json, status: Status) -> Draft<'a> {
    let output = metadata(part).get("output");
    let screen = if output.is_empty() { Screen::Hidden } else { preview(output) };
    let draft = draft.with(Part::Content, output).status(status).screen(screen);
    if status == Status::Running {
        return draft.because("The output so far of a call that has not ended.");
    }
    draft
        .with(Part::Model, NO_RESULT)
        .mark(Marks::SYNTHETIC | Marks::ERROR_FLAG)
        .mark_if(!output.is_empty(), Marks::SHOWS_MORE)
        .because("The call never ended. The screen keeps its output so far, and the model gets a stock error.")
}

/// The result of a call that has ended. `spilled` is the whole of an output that was cut.
pub fn result<'a>(draft: Draft<'a>, part: Json, spilled: Option<Text>) -> Draft<'a> {
    let state = part.get("state");
    let metadata = metadata(part);
    let name = part.get("tool").word();
    if state.get("status").word() == "error" {
        return error(draft, state);
    }
    let output = state.get("output");
    let content = reminder_start(part).map_or_else(|| output.into(), |start| Text::part(output, 0..start));
    let attachments = state.get("attachments").elements().map(super::parts::attachment);
    let content = Text::join(std::iter::once(content).chain(attachments), "\n");
    // Reading the lines that the model asked for is no cut, though OpenCode marks it as one.
    let as_asked = name == "read" && state.get("input").get("limit").exists() && !output.mentions("(Output capped");
    let draft = draft
        .with(Part::Content, content)
        .status(Status::Ok)
        .screen(Screen::Hidden)
        .cut_if(metadata.get("truncated").is_true() && !as_asked)
        .because("The model gets this tool's output, and the screen draws only the call.");
    let draft = match TOOLS.class(name) {
        Some(Tool::Shell) => command(draft, output, metadata),
        Some(Tool::Write) if metadata.get("diff").is_string() => draft
            .with(Part::Screen, metadata.get("diff"))
            .with(Part::Details, metadata.get("diff"))
            .screen(Screen::Shown)
            .because("The screen draws an edit's diff, and the model gets the tool's own words."),
        Some(Tool::Agent) => draft
            .screen(Screen::Collapsed)
            .because("The model gets only the sub-agent's last text, which is drawn in that agent's own view."),
        Some(_) if name == "invalid" => draft
            .status(if output.mentions("unavailable tool") { Status::NoSuchTool } else { Status::Failed })
            .mark(Marks::TOLD),
        None if metadata.members().any(|(key, _)| key != "truncated") => draft.with(Part::Details, metadata),
        _ => draft,
    };
    match spilled {
        Some(whole) => draft.with(Part::Details, whole),
        None => draft,
    }
}

fn error<'a>(draft: Draft<'a>, state: Json) -> Draft<'a> {
    let error = state.get("error");
    let metadata = state.get("metadata");
    let output = metadata.get("output");
    if metadata.get("interrupted").is_true() && output.is_string() {
        return draft
            .with(Part::Content, output)
            .with(Part::Details, error)
            .status(Status::Interrupted)
            .screen(preview(output))
            .because("The call was interrupted. The model gets its output so far, with no error flag.");
    }
    let ending = ERRORS.find(error.escaped()).unwrap_or(Ending::FAILED);
    draft
        .with(Part::Content, error)
        .with(Part::Details, output)
        .status(ending.status())
        .mark_if(ending == Ending::UserInterrupt, Marks::USER_INTERRUPT)
        .screen(Screen::Collapsed)
        .mark(Marks::ERROR_FLAG)
        .because("A click on the call opens its error. The model gets the text, and a flag if the API has one.")
}

fn command<'a>(draft: Draft<'a>, output: Json, metadata: Json) -> Draft<'a> {
    let shown = metadata.get("output").or(output);
    let code = metadata.get("exit").int();
    let mut draft = draft
        .exit_code(code)
        .screen(preview(shown))
        .because("The screen and the model get a command's output. Its exit code is stored, and goes to neither.");
    if draft.item().caller == Caller::User {
        draft = draft.status(Status::None).because("A command run with ! is shown and sent. Its exit code is lost.");
    }
    if code.is_some() && shown.escaped() == output.escaped() {
        return draft;
    }
    let sent = output.text();
    let seen = shown.text();
    let (sent, note) = split_note(&sent);
    if note.contains("User aborted") {
        draft = draft.status(Status::Interrupted);
    } else if note.contains("timeout") {
        draft = draft.status(Status::Failed).mark(Marks::TOLD);
    }
    if shown.escaped() == output.escaped() {
        return draft;
    }
    let draft = draft.with(Part::Screen, shown);
    if draft.item().is_cut() {
        draft.with(Part::Details, shown)
    } else if is_view_of(split_note(&seen).0.trim(), sent.trim()) {
        draft
    } else {
        let reason = "A plugin rewrote the output: the screen has the command's own, and the model got the other.";
        draft.with(Part::Details, shown).mark(Marks::REWRITTEN).because(reason)
    }
}

fn split_note(output: &str) -> (&str, &str) {
    output.split_at(SHELL_NOTES.iter().find_map(|tag| output.rfind(tag)).unwrap_or(output.len()))
}

/// The screen's copy of a long output is its end, or in older versions its start, with dots for the rest.
fn is_view_of(seen: &str, sent: &str) -> bool {
    let half_character = char::REPLACEMENT_CHARACTER;
    seen == sent
        || (seen.is_empty() && sent == "(no output)")
        || seen.strip_prefix("...\n\n").is_some_and(|end| sent.ends_with(end.trim_start_matches(half_character)))
        || seen.strip_suffix("\n\n...").is_some_and(|start| sent.starts_with(start.trim_end_matches(half_character)))
}

fn preview(output: Json) -> Screen {
    let long = memmem::find_iter(output.escaped(), "\\n").nth(PREVIEW_LINES).is_some();
    if long { Screen::Collapsed } else { Screen::Shown }
}

/// Where `read` went on from the file to the instructions of that file's folder.
fn reminder_start(part: Json) -> Option<usize> {
    if metadata(part).get("loaded").is_empty() {
        return None;
    }
    // Every line of the file itself opens with its number, so this cannot be a part of it.
    let output = part.get("state").get("output").escaped();
    let find = |opening: &&str| memmem::find(output, opening.as_bytes());
    ["\\n\\n<system-reminder>", "\\n\\n\\u003csystem-reminder"].iter().find_map(find)
}

/// The instructions that `read` appended to its output.
pub fn appended(part: Json) -> Option<Draft<'static>> {
    let output = part.get("state").get("output");
    let draft = Draft::new(Kind::Injection, Text::part(output, reminder_start(part)?..output.escaped().len()))
        .name("instructions")
        .source(
            Origin::ContextFile,
            metadata(part).get("loaded").elements().map(Json::text).collect::<Vec<_>>().join(", "),
        )
        .role(Role::Tool)
        .with(Part::CallId, part.get("callID"))
        .with(Part::Subject, Text::join(metadata(part).get("loaded").elements(), "\n"))
        .mark(Marks::ROUTINE);
    Some(draft.because("Reading a file also sends its folder's AGENTS.md. The screen names it and hides its text."))
}

/// The file that holds the whole of a cut output. Only its name is taken from the log.
pub fn spilled(part: Json, folder: &Path, out: &mut Builder) -> Option<Text> {
    let path = metadata(part).get("outputPath").text();
    let name = path.rsplit(['/', '\\']).next().filter(|name| name.starts_with("tool_"))?;
    let folder = folder.join("tool-output");
    attach(&folder, &folder.join(name), out)
}
