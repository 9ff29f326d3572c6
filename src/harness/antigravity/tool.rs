//! Calls and their results. A result's status is `DONE` whatever happened, so its text has to tell.

use super::mcp;
use super::places::Conversation;
use crate::harness::feed::attach;
use crate::harness::tools::Tools;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Origin, Part, Screen, Status, Tool};
use crate::text::json::{Document, Json, unescape};

/// How far into a result its heading can reach.
const HEADING_BYTES: usize = 1024;
const OUTPUT_LABELS: [&str; 3] = ["Output:", "Stdout:", "Command output:"];
const EXIT_PHRASES: [&str; 3] =
    ["The command failed with exit code:", "The command exited with code", "Command exited with code"];
const SPILL_PHRASES: [&str; 2] =
    ["The output was large and was saved to", "output was truncated due to being too long"];

const TOOLS: Tools = Tools(&[
    ("run_command", Tool::Shell, "CommandLine"),
    ("view_file read_file view_file_outline", Tool::Read, "AbsolutePath Path"),
    ("write_to_file replace_file_content multi_replace_file_content", Tool::Write, "TargetFile"),
    (
        "grep_search find_by_name list_dir search_web read_url_content",
        Tool::Search,
        "Query query Pattern DirectoryPath Url",
    ),
    ("invoke_subagent send_message manage_subagents", Tool::Agent, ""),
    ("ask_question define_subagent task_boundary notify_user", Tool::Internal, ""),
]);

pub fn call(call: Json<'_>) -> Draft<'_> {
    let decoded = decoded_arguments(call.get("args"));
    let arguments = decoded.as_ref().map_or(call.get("args"), Document::root);
    let name = call.get("name");
    let draft = Draft::new(Kind::ToolCall, arguments).name(name.text()).mark(Marks::RESULT_UNLOGGED);
    match TOOLS.purpose(name.word(), arguments) {
        Some((tool, subject)) => draft.tool(tool, subject),
        // The name that the same tool has when it is offered directly.
        None if name.word() == "call_mcp_tool" => draft
            .source(Origin::Server, arguments.get("ServerName").text().into_owned())
            .name(format!("mcp_{}_{}", arguments.get("ServerName").text(), arguments.get("ToolName").text()))
            .mark(Marks::EXTERNAL),
        None => draft.mark_if(name.starts_with("mcp_"), Marks::EXTERNAL),
    }
}

/// In the short transcript every argument is a string that holds its JSON. `None` if these are not of that kind.
fn decoded_arguments(arguments: Json) -> Option<Document> {
    let member = |(key, value): (std::borrow::Cow<str>, Json)| {
        let value = match Document::parse(value.text().as_bytes()) {
            Some(inner) => inner.root().compact(),
            None if value.mentions("truncated ") => value.compact(),
            None => return None,
        };
        Some(format!("{}:{value}", serde_json::Value::from(key)))
    };
    let members: Vec<String> = arguments.members().map(member).collect::<Option<_>>()?;
    Document::parse(format!("{{{}}}", members.join(","))).filter(|_| arguments.is_object())
}

pub fn result(
    index: i64,
    step: Json,
    call: Option<ItemId>,
    conversation: Option<&Conversation>,
    out: &mut Builder,
) -> Draft<'static> {
    let content = step.get("content");
    let error = step.get("error");
    let kind = step.get("type").word();
    let tool = call.map_or(Tool::Other, |call| out.session()[call].tool);
    let heading = heading(content);
    let status = match step.get("status").word() {
        _ if kind == "ERROR_MESSAGE" => Status::Failed,
        "ERROR" => Status::Failed,
        "RUNNING" => Status::Running,
        "CANCELED" => Status::Interrupted,
        "DONE" => Status::Ok,
        _ => Status::None,
    };
    let is_command = tool == Tool::Shell || kind == "RUN_COMMAND";
    let is_spilled = heading.lines().take(6).any(|line| SPILL_PHRASES.iter().any(|phrase| line.contains(phrase)));
    let spilled = conversation.filter(|_| is_spilled).and_then(|conversation| {
        let folder = conversation.generated();
        attach(&folder, &folder.join("steps").join(index.to_string()).join("output.txt"), out)
    });
    let subject = call.filter(|_| status == Status::Ok && matches!(tool, Tool::Read | Tool::Shell));
    let servers = subject.map(|call| mcp::servers_named(&out.session().read(call, Part::Subject))).unwrap_or_default();
    let exit_code = exit_code(&heading).filter(|_| is_command);
    Draft::new(Kind::ToolResult, content.or(error))
        .name(if call.is_some() { String::new() } else { kind.to_lowercase() })
        .about(call)
        .status(status)
        .exit_code(exit_code)
        .screen(if kind == "ERROR_MESSAGE" { Screen::Unknown } else { Screen::Collapsed })
        .with(Part::Details, spilled.unwrap_or_else(|| error.into()))
        .mark_if(status == Status::Failed, Marks::TOLD)
        .cut_if(is_spilled || (is_command && lacks_lines(content)))
        .mark_if(!servers.is_empty() && exit_code.unwrap_or(0) == 0, Marks::SERVER_INSTRUCTIONS)
        .with(Part::Subject, servers)
        .because("Inferred: the screen has a row for the tool, and the model gets this text.")
}

/// What Antigravity itself wrote above the tool's output.
fn heading(content: Json) -> String {
    let bytes = content.escaped();
    let start = unescape(&bytes[..bytes.len().min(HEADING_BYTES)]);
    let lines = start.lines().map(str::trim);
    lines.take_while(|line| !OUTPUT_LABELS.iter().any(|label| line.starts_with(label))).collect::<Vec<_>>().join("\n")
}

fn exit_code(heading: &str) -> Option<i64> {
    heading.lines().find_map(|line| match EXIT_PHRASES.iter().find_map(|phrase| line.strip_prefix(phrase)) {
        Some(code) => code.trim().trim_end_matches('.').parse().ok(),
        None => line.starts_with("The command completed successfully").then_some(0),
    })
}

/// `<truncated N lines>` is a cut in what the model got, whereas `<truncated N bytes>` is one in the transcript.
fn lacks_lines(content: Json) -> bool {
    let counts_lines = |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" lines>");
    content.mentions("truncated ") && content.text().split("<truncated ").skip(1).any(counts_lines)
}
