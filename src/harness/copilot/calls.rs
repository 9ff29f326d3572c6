//! Replies, and the calls that they make.

use super::agents::Agents;
use super::conversation::Conversation;
use crate::harness::tools::Tools;
use crate::session::{Builder, Draft, Gate, Kind, Marks, Origin, Part, Text, Tool};
use crate::text::json::Json;

const TOOLS: Tools = Tools(&[
    ("bash powershell", Tool::Shell, "command"),
    ("view show_file", Tool::Read, "path"),
    ("create edit str_replace insert str_replace_editor apply_patch", Tool::Write, "path input patch"),
    ("grep rg glob web_fetch web_search fetch_copilot_cli_documentation", Tool::Search, "pattern url query"),
    ("task read_agent write_agent", Tool::Agent, "description agent_id"),
    ("skill ask_user report_intent update_todo sql task_complete exit_plan_mode", Tool::Internal, "skill"),
    ("store_memory list_agents list_bash list_powershell stop_bash stop_powershell", Tool::Internal, ""),
]);

pub fn read(reply: Json, talk: &mut Conversation, agents: &mut Agents, out: &mut Builder) {
    let content = reply.get("content");
    let thinking = reply.get("reasoningText");
    let requests = reply.get("toolRequests");
    let made_up = !talk.is_in_turn()
        && !reply.get("apiCallId").exists()
        && content.is_empty()
        && requests.elements().all(|request| request.get("name").starts_with("read_"));
    if made_up {
        talk.close_calls(out);
    }
    let number = if made_up { 0 } else { talk.answer(reply, out) };
    let reason = "Copilot CLI shows what the model wrote, and sends it back in later requests.";
    if !thinking.is_empty() {
        let draft = Draft::new(Kind::Thinking, thinking).mark_if(talk.may_drop_thinking(), Marks::UNSURE);
        out.push(draft.answers(number).because("Thinking is shown. It is known to go back only on Anthropic's API."));
    }
    if !content.is_empty() {
        out.push(Draft::new(Kind::Reply, content).answers(number).because(reason));
    }
    for request in requests.elements() {
        let draft = call(request, talk, out).answers(number).mark_if(made_up, Marks::SYNTHETIC);
        let reason = if made_up { "Copilot CLI made this call up, and sends it as the model's own." } else { reason };
        let call = talk.add_call(draft.because(reason), out);
        if out.session()[call].tool == Tool::Agent {
            agents.called(request, call);
        }
    }
}

fn call<'a>(request: Json<'a>, talk: &Conversation, out: &Builder) -> Draft<'a> {
    let name = request.get("name");
    let arguments = request.get("arguments");
    let draft = Draft::new(Kind::ToolCall, arguments).name(name.text()).call_id(request.get("toolCallId"));
    match name.word() {
        // Older versions name no server, but put it before the tool's name.
        name if request.get("mcpServerName").exists() || name.contains('-') => {
            draft.source(Origin::Server, request.get("mcpServerName").text()).mark(Marks::EXTERNAL)
        }
        "read_bash" | "write_bash" | "read_powershell" | "write_powershell" => {
            match talk.shells.started_by(arguments.get("shellId")) {
                Some(start) => draft.tool(Tool::Shell, out.session().text(start, Part::Subject)),
                None => draft,
            }
        }
        "task" => {
            let row = Text::join(["agent_type", "name", "description"].map(|key| arguments.get(key)), " ");
            draft.tool(Tool::Agent, arguments.get("description")).with(Part::Screen, row)
        }
        name => {
            let (tool, subject) = purpose(name, arguments);
            draft.tool(tool, subject)
        }
    }
}

/// What one of Copilot CLI's own tools does, and to what.
pub fn purpose(name: &str, arguments: Json) -> (Tool, Text) {
    let is_view = name == "str_replace_editor" && arguments.get("command").word() == "view";
    TOOLS.purpose(if is_view { "view" } else { name }, arguments).unwrap_or((Tool::Other, Text::default()))
}

pub fn started(data: Json, out: &mut Builder) {
    if data.get("mcpServerName").exists()
        && let Some(call) = out.open_call(data.get("toolCallId"))
    {
        out.amend(call, |draft| draft.source(Origin::Server, data.get("mcpServerName").text()).mark(Marks::EXTERNAL));
    }
}

pub fn decided(data: Json, out: &mut Builder) {
    if data.get("result").get("kind").starts_with("approved")
        && let Some(call) = out.open_call(data.get("toolCallId"))
    {
        out.set_gate(call, Gate::Approved);
    }
}
