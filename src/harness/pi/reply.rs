//! Assistant messages. Each answers one request.

use super::NO_PROMPT;
use super::context::Context;
use crate::api::block_text;
use crate::harness::tools::Tools;
use crate::harness::tree::{NodeId, Tree};
use crate::session::{
    Answer, Axis, Builder, Draft, ItemId, Kind, Marks, Request, Screen, Stop, Text, ThreadId, Tool, Usage, fingerprint,
};
use crate::text::json::Json;

const TOOLS: Tools = Tools(&[
    ("bash powershell", Tool::Shell, "command"),
    ("read", Tool::Read, "path file_path"),
    ("write edit", Tool::Write, "path file_path"),
    ("grep find ls", Tool::Search, "pattern path file_path"),
    ("codemode", Tool::Script, ""),
]);

pub fn read(message: Json, context: &mut Context, tree: &Tree, parent: Option<NodeId>, out: &mut Builder) {
    let answer = match message.get("stopReason").word() {
        "error" => Answer::Failed,
        "aborted" => Answer::Aborted,
        _ => Answer::Given,
    };
    let content = message.get("content");
    let first = out.session().len();
    // Escape during a tool ends the run with an empty aborted message, for which nothing was sent.
    let stopped_tool =
        |id: ItemId| out.session()[id].kind == Kind::ToolResult && out.session()[id].is(Marks::ERROR_FLAG);
    let unsent = answer == Answer::Aborted
        && content.is_empty()
        && !message.get("responseId").exists()
        && parent.is_some_and(|parent| tree.items(parent).any(stopped_tool));
    let mut number = 0;
    if !unsent {
        let request = request(message, answer, context, out);
        context.prepare(tree, parent, (request.model, request.api), out);
        number = out.request(request);
        if number == 1 && out.thread == ThreadId::MAIN && !out.session()[out.thread].tools_known {
            out.about().caveats.insert(NO_PROMPT);
        }
    }
    let whole = content.is_string().then_some(content);
    for draft in content.elements().chain(whole).filter_map(block) {
        let draft = draft.answers(number);
        if answer == Answer::Given {
            let id = out.push(draft.because("pi shows what the model wrote, and sends it back in later requests."));
            context.wrote(id, out);
        } else {
            let reason = "The reply was aborted or failed: pi shows what arrived, and never sends it back.";
            out.add(draft.axis(Axis::Entry).mark(Marks::ABORTED).because(reason));
        }
    }
    let error = message.get("errorMessage");
    if answer != Answer::Given && !error.is_empty() {
        let draft = Draft::new(Kind::Note, error).name("error").screen(Screen::Shown).answers(number);
        let draft = draft.mark(Marks::ABORTED).mark_if(answer == Answer::Aborted, Marks::ROUTINE);
        out.add(draft.because("pi shows why a request failed, and never sends it."));
    } else if out.session().len() == first {
        out.add(Draft::bookkeeping("empty reply", "").answers(number));
    }
}

fn request(message: Json, answer: Answer, context: &Context, out: &mut Builder) -> Request {
    let api = message.get("api").word();
    let id = message.get("responseId");
    Request {
        model: context.model_name(message, out),
        api: out.intern(api),
        carries_flag: carries_flag(api),
        answer,
        stop: Stop::from_word(message.get("stopReason").word()),
        usage: usage(message),
        response: if id.is_string() { fingerprint(id.escaped()) } else { 0 },
        time: message.get("timestamp").int().unwrap_or(0),
        ..Request::default()
    }
}

/// Of a reply, or of an entry that a request outside the conversation led to.
pub fn usage(record: Json) -> Usage {
    let counts = record.get("usage");
    Usage::exclusive([counts.get("input"), counts.get("cacheRead"), counts.get("cacheWrite"), counts.get("output")])
        .with_cost(counts.get("cost").get("total"))
}

/// Whether pi turns `isError` into anything that the model can see on this API.
fn carries_flag(api: &str) -> Option<bool> {
    match api {
        "openai-completions" | "openai-responses" | "azure-openai-responses" | "openai-codex-responses" => Some(false),
        "anthropic-messages" | "bedrock-converse-stream" | "mistral-conversations" => Some(true),
        _ => api.starts_with("google-").then_some(true),
    }
}

fn block(block: Json) -> Option<Draft> {
    let (kind, text) = match block.get("type").word() {
        "toolCall" => return Some(call(block.get("name"), block.get("arguments")).call_id(block.get("id"))),
        "thinking" => (Kind::Thinking, block.get("thinking").into()),
        _ => (Kind::Reply, block_text(block)),
    };
    (!Text::is_empty(&text)).then(|| Draft::new(kind, text))
}

pub fn call<'a>(name: Json<'a>, arguments: Json) -> Draft<'a> {
    let draft = Draft::new(Kind::ToolCall, arguments).name(name.text());
    match TOOLS.purpose(name.word(), arguments) {
        Some((tool, subject)) => draft.tool(tool, subject),
        None => draft.mark(Marks::EXTERNAL),
    }
}
