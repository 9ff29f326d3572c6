//! What a tool's logged output says of itself. There is no status field: all of it is in stock phrases and headers.

use memchr::memmem;

use crate::api::content_text;
use crate::harness::escaped::number_after;
use crate::harness::phrases::{Ending, Phrases};
use crate::session::{Status, Text};
use crate::text::json::{Document, Json, unescape};

/// A header ends within this many bytes of its `Wall time` line.
const HEADER_BYTES: usize = 256;

/// How outputs with no header open when nothing ran, or nothing came of it.
const REFUSALS: Phrases = Phrases(&[
    (Ending::As(Status::NoSuchTool), &["unsupported call: *", "unsupported custom tool call: *"]),
    (Ending::UserInterrupt, &["aborted by user*"]),
    (Ending::As(Status::Missing), &["aborted"]),
    (Ending::As(Status::Refused), &["patch rejected by user*", "exec command rejected by user*"]),
    (Ending::As(Status::Refused), &["user rejected MCP tool call*", "user cancelled MCP tool call*"]),
    (Ending::As(Status::Blocked), &["Command blocked by PreToolUse hook*", "Tool call blocked by PreToolUse hook*"]),
    (Ending::As(Status::Blocked), &["approval policy is *", "patch rejected*"]),
    (Ending::FAILED, &["apply_patch verification failed*", "failed to parse function arguments*"]),
    (Ending::FAILED, &["failed in sandbox*", "execution error*", "exec_command failed*", "write_stdin failed*"]),
    (Ending::FAILED, &["collab spawn failed*", "tool call error*"]),
]);

pub struct Output<'a> {
    /// A string, or a list of blocks.
    pub logged: Json<'a>,
    pub status: Status,
    pub is_user_interrupt: bool,
    pub exit_code: Option<i64>,
    /// The id by which a command that is still running can be polled.
    pub process: Option<i64>,
    /// Whether it has the header or wrapper that Codex puts on the output of a tool that ran.
    pub has_header: bool,
    /// What the tool wrote, where the log wraps that in JSON.
    pub unwrapped: Option<Text>,
    /// Where the header ends in the escaped bytes of the first text.
    start: usize,
}

/// What one of Codex's own errors says of the call.
pub fn refusal(text: &[u8]) -> Option<Ending> {
    match REFUSALS.find(text)? {
        Ending::FAILED if memmem::find(text, b"rejected by user").is_some() => Some(Ending::As(Status::Refused)),
        ending => Some(ending),
    }
}

fn first_text(logged: Json) -> Json {
    logged.at(0).get("text").or(logged)
}

impl<'a> Output<'a> {
    pub fn parse(logged: Json<'a>) -> Self {
        let logged = logged.get("content").or(logged);
        let mut output = Self {
            logged,
            status: Status::Ok,
            is_user_interrupt: false,
            exit_code: None,
            process: None,
            has_header: false,
            unwrapped: None,
            start: 0,
        };
        let first = first_text(logged);
        output.read_header(first).or_else(|| output.read_wrapper(first));
        if output.exit_code.is_some_and(|code| code != 0) {
            output.status = Status::Failed;
        } else if output.status == Status::Ok && output.exit_code.is_none() {
            let ending = output.stock_ending(first);
            output.status = ending.map_or(Status::Ok, Ending::status);
            output.is_user_interrupt = ending == Some(Ending::UserInterrupt);
        }
        output
    }

    fn read_header(&mut self, text: Json) -> Option<()> {
        let openings = ["Chunk ID: ", "Exit code: ", "Wall time", "Script ", "Command: "];
        openings.iter().find(|opening| text.starts_with(opening))?;
        let bytes = text.escaped();
        // Some versions repeat the command first, and it can hold anything.
        let from = if text.starts_with("Command: ") { memmem::find(bytes, b"\\nChunk ID: ")? } else { 0 };
        let head = &bytes[from..bytes.len().min(from + HEADER_BYTES)];
        let clock = memmem::find(head, b"Wall time")?;
        let end = memmem::find(head, b"\\nOutput:").map(|at| at + "\\nOutput:".len());
        let end = end.or_else(|| Some(clock + memmem::find(&head[clock..], b"\\n")?))?;
        let header = &head[..end];
        self.has_header = true;
        self.start = from + end + if head[end..].starts_with(b"\\n") { 2 } else { 0 };
        self.exit_code = number_after(header, "exited with code ").or_else(|| number_after(header, "Exit code: "));
        self.process = number_after(header, "running with session ID ");
        self.status = if self.process.is_some() || text.starts_with("Script running") {
            Status::Running
        } else if text.starts_with("Script terminated") {
            Status::Interrupted
        } else if text.starts_with("Script failed") {
            self.script_error().and_then(|error| refusal(error.as_bytes())).map_or(Status::Failed, Ending::status)
        } else {
            Status::Ok
        };
        Some(())
    }

    /// What a failed script threw.
    pub fn script_error(&self) -> Option<String> {
        let last = self.logged.elements().last().map_or(self.logged, |block| block.get("text"));
        let text = first_text(self.logged).starts_with("Script failed").then(|| last.text())?;
        Some(text.rsplit_once("Script error:\n")?.1.to_owned())
    }

    /// Old versions log a command's output and exit code as JSON in a string.
    fn read_wrapper(&mut self, text: Json) -> Option<()> {
        [r#"{\"output\":"#, r#"{\"metadata\":"#].iter().find(|opening| text.starts_with(opening))?;
        let wrapper = Document::parse(text.text().as_bytes())?;
        self.exit_code = Some(wrapper.root().get("metadata").get("exit_code").int()?);
        self.unwrapped = Some(wrapper.root().get("output").into());
        self.has_header = true;
        Some(())
    }

    fn stock_ending(&self, first: Json) -> Option<Ending> {
        let rest = &first.escaped()[self.start..];
        let body = if rest.is_empty() { self.logged.at(1).get("text").escaped() } else { rest };
        // What a script prints is its own.
        refusal(body).filter(|_| !first.starts_with("Script "))
    }

    /// All of it, as logged.
    pub fn text(&self) -> Text {
        content_text(self.logged)
    }

    /// What follows the header.
    pub fn body(&self) -> Text {
        let first = first_text(self.logged);
        match &self.unwrapped {
            Some(text) => text.clone(),
            None if self.start == 0 => self.text(),
            None => {
                let rest = self.logged.elements().skip(1).map(content_text);
                Text::join([Text::part(first, self.start..first.escaped().len())].into_iter().chain(rest), "\n")
            }
        }
    }

    /// The text of an MCP result that is logged as a JSON list of blocks.
    pub fn mcp_text(&self) -> Option<Text> {
        let body = self.logged.escaped().get(self.start..).filter(|body| body.starts_with(br#"[{\""#))?;
        Document::parse(unescape(body)).map(|blocks| content_text(blocks.root()))
    }
}
