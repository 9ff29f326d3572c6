//! Replies, and the calls that they make.

use super::agents::Agents;
use super::conversation::Conversation;
use crate::harness::patch::patched_files;
use crate::session::{Builder, Draft, Gate, Kind, Marks, Part, Text, Tool};
use crate::text::json::Json;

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
        name if request.get("mcpServerName").exists() || name.contains('-') => draft.mark(Marks::EXTERNAL),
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
    let (tool, subject) = match name {
        "bash" | "powershell" => (Tool::Shell, arguments.get("command")),
        "str_replace_editor" if arguments.get("command").word() == "view" => (Tool::Read, arguments.get("path")),
        "view" | "show_file" => (Tool::Read, arguments.get("path")),
        "create" | "edit" | "str_replace" | "insert" | "str_replace_editor" => (Tool::Write, arguments.get("path")),
        "apply_patch" => {
            return (Tool::Write, patched_files(arguments.get("input").or(arguments.get("patch")).or(arguments)));
        }
        "grep" | "rg" | "glob" => (Tool::Search, arguments.get("pattern")),
        "web_fetch" | "web_search" | "fetch_copilot_cli_documentation" => {
            (Tool::Search, arguments.get("url").or(arguments.get("query")))
        }
        "task" | "read_agent" | "write_agent" => {
            (Tool::Agent, arguments.get("description").or(arguments.get("agent_id")))
        }
        "skill" | "ask_user" | "report_intent" | "update_todo" | "sql" | "task_complete" | "exit_plan_mode"
        | "store_memory" | "list_agents" | "list_bash" | "list_powershell" | "stop_bash" | "stop_powershell" => {
            (Tool::Internal, arguments.get("skill"))
        }
        _ => (Tool::Other, Json::ABSENT),
    };
    (tool, subject.into())
}

pub fn started(data: Json, out: &mut Builder) {
    if data.get("mcpServerName").exists()
        && let Some(call) = out.open_call(data.get("toolCallId"))
    {
        out.mark(call, Marks::EXTERNAL);
    }
}

pub fn decided(data: Json, out: &mut Builder) {
    if data.get("result").get("kind").starts_with("approved")
        && let Some(call) = out.open_call(data.get("toolCallId"))
    {
        out.set_gate(call, Gate::Approved);
    }
}
