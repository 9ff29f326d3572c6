//! A tool's run as the screen track tells it: a command, a patch or an MCP call, in the spellings of every version.

use std::borrow::Cow;

use super::call::command_purpose;
use crate::api::content_text;
use crate::api::qualified_name;
use crate::session::{Draft, Kind, Marks, Part, Status, Text, Tool};
use crate::text::json::{Document, Json};

pub struct Run<'a> {
    pub name: Cow<'a, str>,
    pub tool: Tool,
    pub subject: Text,
    pub arguments: Text,
    /// What the tool wrote.
    pub content: Text,
    pub status: Status,
    pub exit_code: Option<i64>,
    pub process: Option<i64>,
    /// A command's output, as it is stored.
    pub output: Json<'a>,
    /// What the screen draws in place of the content.
    drawing: Option<Text>,
    /// An MCP result's structured part. If there is one, a direct call sends it and not the content.
    structured: Json<'a>,
    marks: Marks,
}

fn status(event: Json) -> Status {
    match event.get("status").word() {
        "declined" => Status::Refused,
        "failed" => Status::Failed,
        "in_progress" => Status::Running,
        _ if event.get("success").is_false() => Status::Failed,
        _ if event.get("exit_code").int().is_some_and(|code| code != 0) => Status::Failed,
        _ => Status::Ok,
    }
}

impl<'a> Run<'a> {
    fn new(name: impl Into<Cow<'a, str>>, tool: Tool, subject: Text, event: Json) -> Self {
        Self {
            name: name.into(),
            tool,
            arguments: subject.clone(),
            subject,
            content: Text::default(),
            status: status(event),
            exit_code: None,
            process: None,
            output: Json::ABSENT,
            drawing: None,
            structured: Json::ABSENT,
            marks: Marks::empty(),
        }
    }

    pub fn command(event: Json<'a>) -> Self {
        let output = event.get("aggregated_output");
        let process = event.get("process_id");
        let (tool, subject) = command_purpose(event.get("command"), Text::from);
        let run = Self::new("exec_command", tool, subject, event);
        Self {
            content: if output.is_empty() { streams(event) } else { output.into() },
            exit_code: event.get("exit_code").int().filter(|_| run.status != Status::Refused),
            process: process.int().or_else(|| process.word().parse().ok()),
            output,
            ..run
        }
    }

    pub fn patch(event: Json<'a>) -> Self {
        let changes = event.get("changes");
        let by_path = changes.members().map(|(path, change)| (Text::from(path.into_owned()), change));
        let listed = changes.elements().map(|change| (change.get("path").into(), change));
        let (paths, changes): (Vec<Text>, Vec<Json>) = by_path.chain(listed).unzip();
        let diffs = changes.iter().map(|change| change.get("unified_diff").or(change.get("content")));
        let run = Self::new("apply_patch", Tool::Write, Text::join(paths, "\n"), event);
        Self { content: streams(event), drawing: Some(Text::join(diffs, "\n")), ..run }
    }

    pub fn mcp(event: Json<'a>) -> Self {
        let call = event.get("invocation").or(event);
        let outcome = event.get("result");
        let result = outcome.get("Ok").or(outcome);
        let error = outcome.get("Err").or(event.get("error").get("message"));
        let name = qualified_name(&format!("mcp__{}", call.get("server").word()), call.get("tool").word());
        let run = Self::new(name, Tool::Other, Text::default(), event);
        let is_flagged = result.get("isError").or(result.get("is_error")).is_true();
        let structured = result.get("structuredContent").or(result.get("structured_content"));
        let mut marks = Marks::EXTERNAL;
        marks.set(Marks::ERROR_FLAG, is_flagged);
        marks.set(Marks::SHOWS_MORE, structured.exists() && says_more(result.get("content"), structured));
        let status = match run.status {
            _ if error.starts_with("user rejected") || error.starts_with("user cancelled") => Status::Refused,
            _ if is_flagged || error.exists() => Status::Failed,
            status => status,
        };
        let content = content_text(error.or(result.get("content")));
        Self { arguments: call.get("arguments").into(), content, status, structured, marks, ..run }
    }

    /// The call, for a run that the model's track has none for.
    pub fn call(&self) -> Draft<'a> {
        let draft = Draft::new(Kind::ToolCall, self.arguments.clone()).name(self.name.clone());
        draft.tool(self.tool, self.subject.clone()).mark(self.marks & Marks::EXTERNAL)
    }

    pub fn result(&self) -> Draft<'static> {
        let draft = Draft::new(Kind::ToolResult, self.content.clone()).status(self.status).exit_code(self.exit_code);
        let draft = draft.with(Part::Details, self.structured).tool(self.tool, "").mark(self.marks);
        match &self.drawing {
            Some(drawing) => draft.with(Part::Screen, drawing.clone()),
            None => draft,
        }
    }
}

fn streams(event: Json) -> Text {
    Text::join([event.get("stdout"), event.get("stderr")], "\n")
}

/// Servers often give the same data twice, as JSON text and as structure.
fn says_more(content: Json, structured: Json) -> bool {
    content.elements().map(|block| block.get("text")).any(|text| {
        let is_repeated = structured.strings().any(|string| string.escaped() == text.escaped());
        !text.is_empty() && !is_repeated && Document::parse(text.text().as_bytes()).is_none()
    })
}
