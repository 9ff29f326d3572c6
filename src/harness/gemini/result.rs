//! Tool results: what the model got, what the screen drew, and how the call really went.

use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::Speaker;
use super::parts::digest;
use super::user::{self, HOOK, SUB_AGENT};
use crate::api::content_text;
use crate::harness::feed;
use crate::harness::phrases::{Ending, Phrases};
use crate::session::{Builder, Draft, Marks, Part, Screen, Status, Text, Tool, fingerprint};
use crate::text::json::Json;

/// How many lines of a command's output the screen keeps until it is opened.
const PREVIEW_LINES: usize = 9;
/// How far into a result its notice of being cut stands.
const HEAD_BYTES: usize = 400;
/// Each spilled output keeps a file open.
const MAX_SPILLS: usize = 128;
const TOO_MANY_SPILLS: &str = "Only the first 128 outputs that were saved to files are read whole.";

/// A result as the API takes it.
pub struct Response<'a> {
    value: Json<'a>,
    /// Pictures and other media that go with it.
    media: Json<'a>,
    /// `error` in place of `output` is this API's only flag.
    flagged: bool,
    /// Where a sub-folder's context file and a hook's context stand in the string. The tool's own text is before both.
    context_file: Range<usize>,
    hook: Range<usize>,
}

impl<'a> Response<'a> {
    /// From a `functionResponse`.
    pub fn of(part: Json<'a>) -> Self {
        let response = part.get("response");
        let error = response.get("error");
        let output = response.get("output");
        let value = if error.exists() && output.exists() { response } else { error.or(output).or(response) };
        Self { flagged: error.exists(), media: part.get("parts"), ..Self::bare(value) }
    }

    pub fn bare(value: Json<'a>) -> Self {
        let bytes = value.escaped();
        // Both are appended, so a file that merely quotes their markers is not taken for one.
        let appended = |end: usize, open: &str, close: &str| {
            let start = bytes[..end].ends_with(close.as_bytes()).then(|| memmem::rfind(&bytes[..end], open.as_bytes()));
            start.flatten().map_or(end, |start| start - if bytes[..start].ends_with(b"\\n\\n") { 4 } else { 0 })..end
        };
        let hook = appended(bytes.len(), HOOK.0, HOOK.1);
        let context_file =
            appended(hook.start, "--- Newly Discovered Project Context ---", "--- End Project Context ---");
        Self { value, media: Json::ABSENT, flagged: false, context_file, hook }
    }

    /// The tool's own text, escapes left in.
    fn bytes(&self) -> &'a [u8] {
        &self.value.escaped()[..self.context_file.start]
    }

    pub fn text(&self) -> Text {
        let text = if self.value.is_string() {
            Text::part(self.value, 0..self.context_file.start)
        } else {
            content_text(self.value)
        };
        if self.media.is_array() { Text::join([text, content_text(self.media)], "\n") } else { text }
    }

    pub fn digest(&self) -> u64 {
        if self.value.is_string() { fingerprint(self.bytes()) } else { digest(self.value) }
    }

    pub fn injections<'d>(&self) -> impl Iterator<Item = Draft<'d>> {
        let text = |range: &Range<usize>| (!range.is_empty()).then(|| Text::part(self.value, range.clone()));
        let hook = text(&self.hook).map(|text| user::hook_context("AfterTool hook", text));
        text(&self.context_file).map(user::context_file).into_iter().chain(hook)
    }

    /// Whether the text opens with the phrase, inside whatever wraps it.
    fn opens_with(&self, phrase: &str) -> bool {
        let mut bytes = self.bytes();
        for lead in ["<untrusted_context>", "\\n"] {
            bytes = bytes.strip_prefix(lead.as_bytes()).unwrap_or(bytes);
        }
        bytes.starts_with(phrase.as_bytes())
    }

    fn is_cut(&self) -> bool {
        let openings =
            ["Output too large. Showing", "IMPORTANT: The file content has been truncated", "<tool_output_masked>"];
        openings.iter().any(|opening| self.opens_with(opening))
    }

    /// The value of one of the lines that end a command's result.
    fn trailer(&self, name: &str) -> Option<&'a str> {
        const NAMES: [&str; 4] = ["Exit Code", "Signal", "Background PIDs", "Process Group PGID"];
        let mut rest = self.bytes().strip_suffix(b"\\n</untrusted_context>").unwrap_or(self.bytes());
        for _ in NAMES {
            let start = memmem::rfind(rest, b"\\n")?;
            let (key, value) = std::str::from_utf8(&rest[start + 2..]).ok()?.split_once(": ")?;
            match key {
                _ if key == name => return Some(value).filter(|&value| value != "(none)"),
                _ if NAMES.contains(&key) => rest = &rest[..start],
                _ => break,
            }
        }
        None
    }

    /// How a command ended that Gemini CLI calls a success.
    fn command_outcome(&self) -> (Status, Option<i64>) {
        let code = self.trailer("Exit Code").and_then(|code| code.parse().ok());
        if self.opens_with("Command was cancelled by user") {
            (Status::Interrupted, None)
        } else if self.opens_with("Command was automatically cancelled")
            || self.trailer("Signal").is_some_and(|signal| signal != "0")
        {
            (Status::Failed, code.filter(|&code| code != 0))
        } else if self.opens_with("Command moved to background") || self.opens_with("Command is running in background")
        {
            (Status::Running, None)
        } else {
            (Status::Ok, code.or(self.trailer("Process Group PGID").map(|_| 0)))
        }
    }
}

pub fn is_cancellation(error: Json) -> bool {
    error.starts_with("[Operation Cancelled]")
}

const ERRORS: Phrases = Phrases(&[
    (Ending::As(Status::Refused), &["[Operation Cancelled]*User denied*", "[Operation Cancelled]*did not allow*"]),
    (Ending::As(Status::Cancelled), &["[Operation Cancelled]*previous operation*"]),
    (Ending::UserInterrupt, &["[Operation Cancelled]*"]),
    (Ending::As(Status::NoSuchTool), &[r#"Tool \"*\" not found*"#]),
    (Ending::As(Status::Blocked), &["Tool execution*denied by policy*", "Tool execution*blocked*"]),
]);

/// States what the model got, and the outcome. `entry` is the call's record, or else the response's.
pub fn describe<'d>(draft: Draft<'d>, response: &Response, entry: Json, tool: Tool) -> Draft<'d> {
    let is_command = tool == Tool::Shell || entry.get("name").word() == "run_shell_command";
    let ended = entry.get("resultDisplay").get("terminateReason");
    let error = response.flagged.then(|| ERRORS.find(response.value.escaped()).unwrap_or(Ending::FAILED));
    let (status, code) = match entry.get("status").word() {
        _ if let Some(error) = error => (error.status(), None),
        "error" => (Status::Failed, None),
        "cancelled" => (Status::Interrupted, None),
        _ if is_command => response.command_outcome(),
        _ if ended.is_string() && ended.word() != "GOAL" => (Status::Failed, None),
        _ => (Status::Ok, None),
    };
    let in_words = status == Status::Failed && entry.get("status").word() != "error" && !response.flagged;
    draft
        .with(Part::Content, response.text())
        .status(status)
        .exit_code(code)
        .unmark(Marks::ERROR_FLAG | Marks::SYNTHETIC | Marks::SHOWS_MORE)
        .mark_if(response.flagged, Marks::ERROR_FLAG)
        .mark_if(error == Some(Ending::UserInterrupt), Marks::USER_INTERRUPT)
        .mark_if(in_words, Marks::TOLD)
        .mark_if(status == Status::Missing, Marks::SYNTHETIC)
        .cut_if(response.is_cut())
}

/// States what the screen drew, and keeps any output that the model did not get.
pub fn display<'d>(
    draft: Draft<'d>,
    response: &Response,
    entry: Json,
    speaker: Speaker,
    spill: Option<Text>,
) -> Draft<'d> {
    let shown = entry.get("resultDisplay");
    let text = rendering(shown);
    let lines = shown.elements().count().max(memmem::find_iter(shown.escaped(), "\\n").take(PREVIEW_LINES + 1).count());
    let partial = draft.item().status == Status::Missing && !text.is_empty() && shown.escaped() != response.bytes();
    let (screen, reason) = match entry.get("status").word() {
        _ if speaker == Speaker::SubAgent => (Screen::Hidden, SUB_AGENT),
        "error" => (Screen::Hidden, "By default, an error is sent to the model and never drawn."),
        _ if text.is_empty() => (Screen::Hidden, "The model gets this result, and the screen shows only the call."),
        _ if partial => (Screen::Shown, "The screen keeps the output so far. The model only hears of a cancellation."),
        _ if lines > PREVIEW_LINES || shown.get("isSubagentProgress").is_true() => {
            (Screen::Collapsed, "The screen has its own rendering of a result, and shows all of it only when opened.")
        }
        _ => (Screen::Shown, "The screen has its own rendering of a result, which leaves out a command's exit code."),
    };
    let unsent = (partial || response.opens_with("Output too large")).then(|| text.clone());
    let draft = draft.with(Part::Details, spill.or(unsent).unwrap_or_default()).mark_if(partial, Marks::SHOWS_MORE);
    draft.screen(screen).with(Part::Screen, text).because(reason)
}

fn rendering(shown: Json) -> Text {
    if shown.is_array() {
        Text::join(shown.elements().map(terminal_line), "\n")
    } else if shown.get("isSubagentProgress").is_true() {
        let steps = shown.get("recentActivity").elements().map(|step| step.get("description").or(step.get("content")));
        Text::join(steps.chain([shown.get("result")]), "\n")
    } else if shown.get("todos").is_array() {
        Text::join(shown.get("todos").elements().map(|todo| todo.get("description")), "\n")
    } else {
        shown.get("fileDiff").or(shown.get("summary")).or(shown).into()
    }
}

/// The cells of a line, without the spaces that pad it.
fn terminal_line(line: Json) -> Text {
    let width = |cell: Json| cell.get("text").escaped().trim_ascii_end().len();
    let Some((last, _)) = line.elements().enumerate().rfind(|&(_, cell)| width(cell) > 0) else {
        return Text::default();
    };
    let cells = line.elements().take(last + 1).enumerate().map(|(index, cell)| match index == last {
        true => Text::part(cell.get("text"), 0..width(cell)),
        false => cell.get("text").into(),
    });
    Text::join(cells, "")
}

/// The files that hold whole outputs of which the model got the two ends.
#[derive(Default)]
pub struct Spills {
    folder: PathBuf,
    attached: usize,
}

impl Spills {
    pub fn beside(chats: &Path) -> Self {
        Self { folder: chats.join("../tool-outputs"), attached: 0 }
    }

    /// The log names the file as it was on the machine that wrote it.
    pub fn attach(&mut self, response: &Response, out: &mut Builder) -> Option<Text> {
        if !response.opens_with("Output too large") {
            return None;
        }
        if self.attached == MAX_SPILLS {
            out.about().caveats.insert(TOO_MANY_SPILLS);
            return None;
        }
        let head = Text::part(response.value, 0..response.bytes().len().min(HEAD_BYTES)).read(out.store());
        let name = head.lines().next()?.rsplit_once("tool-outputs")?.1.replace('\\', "/");
        let text = feed::attach(&self.folder, &self.folder.join(name.trim_start_matches('/')), out)?;
        self.attached += 1;
        Some(text)
    }
}
