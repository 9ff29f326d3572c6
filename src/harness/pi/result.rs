//! Tool results, and the calls that a script made on the way to one.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::context::Context;
use super::{agents, reply};
use crate::api::content_text;
use crate::harness::phrases::{Ending, Phrases};
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Screen, Status, Tool};
use crate::text::json::{Document, Json};

/// The fewest lines that pi previews of any tool's output.
const PREVIEW_LINES: usize = 5;

static NEWLINE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\\n"));

/// pi has one error flag, and says in stock words what kind of error it was.
const ERRORS: Phrases = Phrases(&[
    (Ending::As(Status::Interrupted), &["*Command aborted", "Operation aborted"]),
    (Ending::As(Status::Cancelled), &["Tool call *was not executed*", "Skipped due to*"]),
    (Ending::As(Status::Blocked), &["Tool execution was blocked*"]),
    // A tool's own error can open and end like the next, but that is one line.
    (Ending::FAILED, &[r"Tool *\n*"]),
    (Ending::As(Status::NoSuchTool), &["Tool * not found"]),
]);

pub fn read(message: Json, context: &mut Context, out: &mut Builder) {
    let id = message.get("toolCallId");
    let content = message.get("content");
    let details = message.get("details");
    let call = out.open_call(id).or_else(|| context.waiting_call(id, out));
    let tool = call.map_or(Tool::Other, |call| out.session()[call].tool);
    let agents = call.map(|call| agents::read(message, call, out)).unwrap_or_default();
    let nested = message.get("nestedCalls").get("calls");
    nested.elements().for_each(|step| nested_call(step, call, out));
    let text = content.elements().last().map_or(content, |block| block.get("text"));
    let flagged = message.get("isError").is_true();
    let status = if flagged { ERRORS.find(text.escaped()).map_or(Status::Failed, Ending::status) } else { Status::Ok };
    let long = NEWLINE.find_iter(text.escaped()).nth(PREVIEW_LINES).is_some();
    let cut = details.get("truncation").get("truncated").is_true() || details.get("fullOutputPath").exists();
    let mut draft = Draft::new(Kind::ToolResult, content_text(content))
        .name(message.get("toolName").text())
        .call_id(id)
        .about(call)
        .status(status)
        .exit_code(exit_code(text).filter(|_| flagged))
        .screen(if long || (tool == Tool::Read && !flagged) { Screen::Collapsed } else { Screen::Shown })
        .mark_if(flagged, Marks::ERROR_FLAG)
        .cut_if(cut)
        .because("pi shows and sends a result's content. Its details are stored, and go to neither.");
    let repeats_nested_calls = nested.exists() && details.get("calls").exists();
    if !agents.is_empty() {
        draft = draft.with(Part::Details, agents::without_messages(details));
    } else if !details.is_empty() && !repeats_nested_calls {
        draft = draft.with(Part::Details, details);
    }
    if tool == Tool::Write && !flagged && details.get("diff").is_string() {
        draft = draft.with(Part::Screen, details.get("diff"));
    }
    let result = out.push(draft);
    for thread in agents {
        out.thread_mut(thread).report = Some(result);
    }
    context.answered(call);
}

fn exit_code(text: Json) -> Option<i64> {
    let bytes = text.escaped();
    let digits = bytes.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (lead, code) = bytes.split_at(bytes.len() - digits);
    lead.ends_with(b"Command exited with code ").then(|| std::str::from_utf8(code).ok()?.parse().ok())?
}

fn nested_call(step: Json, script: Option<ItemId>, out: &mut Builder) {
    let arguments = step.get("arguments");
    let error = step.get("error");
    let decoded = Document::parse(arguments.text().as_bytes());
    let arguments = decoded.as_ref().map_or(arguments, Document::root);
    let call = out.add(inside(step, reply::call(step.get("name"), arguments)).about(script));
    let status = match step.get("status").word() {
        "ok" => Status::Ok,
        "error" => Status::Failed,
        _ => Status::Missing,
    };
    out.add(inside(step, Draft::new(Kind::ToolResult, error)).about(call).status(status).exit_code(exit_code(error)));
}

fn inside<'a>(step: Json, draft: Draft<'a>) -> Draft<'a> {
    draft.nested().screen(Screen::Collapsed).with(Part::CallId, step.get("id"))
}
