//! Tool results.

use memchr::memmem;

use super::Version;
use super::agents::Agents;
use super::conversation::{Conversation, Slot};
use super::hooks;
use super::shells::Shells;
use crate::session::{Axis, Builder, Caller, Draft, ItemId, Kind, Marks, Media, Part, Screen, Status, Text, Tool};
use crate::text::json::Json;

/// The longest of the lines in which a command's result says how it stands.
const STATE_BYTES: usize = 400;

pub fn read(data: Json, talk: &mut Conversation, agents: &Agents, version: Version, out: &mut Builder) {
    let id = data.get("toolCallId");
    let result = data.get("result");
    let requested = talk.shells.take_requested(id);
    if requested.is_some() || data.get("isUserRequested").is_true() {
        talk.say(Slot::Last, user_command(requested.unwrap_or_default(), data), out);
        return;
    }
    let call = out.open_call(id);
    let succeeded = !data.get("success").is_false();
    let content =
        if succeeded { result.get("content") } else { data.get("error").get("message").or(data.get("error")) };
    let hooked = call.and_then(|call| hooks::after_call(call, succeeded, talk, out));
    let end = hooked.as_ref().and_then(|hooked| hooked.guidance_in(content)).unwrap_or(content.escaped().len());
    let text = if content.is_string() { Text::part(content, 0..end) } else { content.into() };
    let media = result.get("binaryResultsForLlm").elements().map(media_label);
    let draft = Draft::new(Kind::ToolResult, Text::join(std::iter::once(text).chain(media), "\n")).call_id(id);
    let mut draft = match succeeded {
        true => success(draft, data, &content.escaped()[..end], call, &mut talk.shells, out),
        false => failure(draft, data.get("error"), call.is_some_and(|call| out.session()[call].is(Marks::EXTERNAL))),
    };
    if let Some(original) = hooked.as_ref().and_then(|hooked| hooked.replaced_result()) {
        draft = draft.with(Part::Details, original).mark(Marks::REWRITTEN).screen(Screen::Shown);
        draft =
            draft.because("A hook replaced the result, for the screen and the model. The real one is in the details.");
    }
    if call.is_some_and(|call| out.session().result_of(call).is_some()) {
        out.add(
            draft.axis(Axis::Entry).because("This came after the model had been told that the call was interrupted."),
        );
        return;
    }
    let slot = call.map_or(Slot::Last, Slot::ResultOf);
    let item = talk.say(slot, draft, out);
    if let Some(call) = call.filter(|_| out.session()[item].status != Status::Running) {
        agents.answered(call, item, out);
    }
    if let Some(hooked) = hooked {
        hooked.deliver(Text::part(content, end..content.escaped().len()), slot, version, talk, out);
    }
}

/// Newer versions keep the data in an event of its own, and give its length here.
pub fn media_label(part: Json) -> Text {
    let inline = part.get("data").is_string().then(|| part.get("data").escaped().len() as u64 * 3 / 4);
    let size = part.get("byteLength").int().and_then(|size| u64::try_from(size).ok()).or(inline);
    Text::media(Media::from_mime(&part.get("mimeType").text()), size)
}

fn success<'a>(
    draft: Draft<'a>,
    data: Json,
    text: &[u8],
    call: Option<ItemId>,
    shells: &mut Shells,
    out: &Builder,
) -> Draft<'a> {
    let (tool, external) =
        call.map_or((Tool::Other, false), |call| (out.session()[call].tool, out.session()[call].is(Marks::EXTERNAL)));
    let state = if matches!(tool, Tool::Shell | Tool::Other) && !external { last_tag(text) } else { "" };
    let told = state.rsplit_once(" with exit code ").and_then(|(_, code)| code.parse().ok());
    let code = data.get("shellExecution").get("exitCode").int().or(told);
    let running = state.starts_with("command ") && (state.contains("still running") || state.contains("background"));
    if let Some((call, shell)) = call.zip(shell_id(state)).filter(|_| running) {
        // Reading a shell's output must not hide the call that started it.
        if !out.session().name(call).contains('_') {
            shells.left_running(shell, call);
        }
    }
    let running = running || (tool == Tool::Agent && text.starts_with(b"Agent started in background"));
    let telemetry = data.get("toolTelemetry").get("properties");
    let cut = ["largeOutputHandled", "largeOutputAvoided"].iter().any(|key| telemetry.get(key).word() == "true")
        || text.starts_with(b"Output too large to read at once");
    let diff = data.get("result").get("detailedContent");
    let draft = if tool == Tool::Write && !diff.is_empty() { draft.with(Part::Screen, diff) } else { draft };
    draft
        .status(if running { Status::Running } else { Status::Ok })
        .exit_code(code.filter(|_| !running))
        .screen(if external || code.is_some_and(|code| code != 0) { Screen::Shown } else { Screen::Collapsed })
        .cut_if(cut)
        .because("The model gets a result's content. The screen shows its start or a digest, and the rest when opened.")
}

/// The inside of the `<…>` that ends a command's result.
fn last_tag(text: &[u8]) -> &str {
    let end = text[text.len().saturating_sub(STATE_BYTES)..].strip_suffix(b">").unwrap_or_default();
    memmem::rfind(end, b"<").and_then(|open| std::str::from_utf8(&end[open + 1..]).ok()).unwrap_or_default()
}

fn shell_id(state: &str) -> Option<&str> {
    state.split_once("shellId: ")?.1.split(' ').next()
}

fn failure<'a>(draft: Draft<'a>, error: Json, external: bool) -> Draft<'a> {
    let message = error.get("message");
    let status = match error.get("code").word() {
        "rejected" => Status::Refused,
        "denied" if message.starts_with("The user ") => Status::Refused,
        "denied" => Status::Blocked,
        _ if message.starts_with("Tool '") && message.mentions("' does not exist") => Status::NoSuchTool,
        _ => Status::Failed,
    };
    let draft =
        if message.starts_with("Denied by preToolUse hook") { hooks::from_hook(draft, "preToolUse") } else { draft };
    let draft = draft.status(status).mark(Marks::ERROR_FLAG);
    match status == Status::Failed && (external || message.starts_with("MCP server '")) {
        true => draft.because("An MCP tool's error is sent as it is, with no flag and no word of failure added."),
        false => draft.mark(Marks::TOLD).because("No flag is sent, but Copilot CLI's own errors say what failed."),
    }
}

fn user_command<'a>(command: Text, data: Json) -> Draft<'a> {
    let output = data.get("result").get("content").or(data.get("error").get("message"));
    let code = data.get("shellExecution").get("exitCode").int();
    let failed = data.get("success").is_false() || code.is_some_and(|code| code != 0);
    let sent = Text::from("<user_shell_command_output>\nThe user executed a shell command directly in their terminal")
        + code.map_or(String::new(), |code| format!(" (exit code {code})"))
        + ".\n\nCommand:\n"
        + command.clone()
        + "\n\nOutput:\n"
        + output
        + "\n</user_shell_command_output>";
    Draft::new(Kind::Injection, Text::join([command.clone(), output.into()], "\n"))
        .name("shell")
        .screen(Screen::Shown)
        .with(Part::Model, sent)
        .with(Part::Subject, command)
        .exit_code(code)
        .status(if failed { Status::Failed } else { Status::None })
        .caller(Caller::User)
        .mark(Marks::TOLD)
        .because("A command run with ! is shown, and sent as a user message.")
}
