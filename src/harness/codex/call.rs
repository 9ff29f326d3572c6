//! The calls that the model makes, and the books that tie later records to them.

use foldhash::HashMap;
use memchr::memmem;

use super::header::BRIEFED;
use super::{Layout, Rollout};
use crate::api::qualified_name;
use crate::harness::patch::patched_files;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Screen, Status, Text, Tool, fingerprint};
use crate::text::json::{Document, Json};

#[derive(Default)]
pub struct Calls {
    by_id: HashMap<u64, ItemId>,
    /// The calls of the last response.
    recent: Vec<ItemId>,
    /// How many records were unreadable when the first of them was made.
    unknown: usize,
    /// Commands that outlived their call, by process id: the call that started each.
    pub running: HashMap<i64, ItemId>,
    /// For a poll that has no result yet, the call that started the command.
    pub polls: HashMap<ItemId, ItemId>,
    /// For a call that started such a command, the item that tells its end.
    pub ends: HashMap<ItemId, ItemId>,
}

/// Whether the model's track has no output for a call yet. An event alone leaves the result's fate unsure.
pub fn is_open(call: ItemId, out: &Builder) -> bool {
    out.session().result_of(call).is_none_or(|result| out.session()[result].is(Marks::UNSURE))
}

impl Calls {
    pub fn find(&self, id: Json) -> Option<ItemId> {
        self.by_id.get(&fingerprint(id.escaped())).copied().filter(|_| !id.is_empty())
    }

    pub fn any_open(&self, out: &Builder) -> bool {
        self.recent.iter().any(|&call| is_open(call, out))
    }

    pub fn forget_open(&mut self) {
        self.recent.clear();
    }
}

pub fn tool_of(name: &str) -> Tool {
    match name {
        "exec_command" | "shell" | "shell_command" | "local_shell" | "container.exec" | "write_stdin" => Tool::Shell,
        "apply_patch" => Tool::Write,
        "read_file" | "view_image" | "read_mcp_resource" | "read_thread_terminal" => Tool::Read,
        "grep_files" | "list_dir" | "web_search" | "list_mcp_resources" | "list_mcp_resource_templates" => Tool::Search,
        "exec" | "wait" | "js_repl" => Tool::Script,
        "spawn_agent" | "send_input" | "send_message" | "followup_task" | "resume_agent" => Tool::Agent,
        // These give an agent no work, so they cannot make up for what one failed to do.
        "wait_agent" | "close_agent" | "interrupt_agent" | "list_agents" | "list_agent_models" => Tool::Internal,
        "update_plan" | "tool_search" | "sleep" | "get_goal" | "create_goal" | "update_goal" => Tool::Internal,
        _ if name.starts_with("request_") || name == "send_message_to_user_async" => Tool::Internal,
        _ => Tool::Other,
    }
}

/// A command as one line. Of `["bash", "-lc", line]` that is the line.
pub fn command_line<'a>(command: Json<'a>, text: impl Fn(Json<'a>) -> Text) -> Text {
    if !command.is_array() {
        return text(command);
    }
    let words: Vec<Json> = command.elements().collect();
    if let [_, .., flag, line] = words[..]
        && matches!(flag.word(), "-lc" | "-c" | "-Command" | "/c")
        && ["sh", "sh.exe", "shell", "shell.exe", "cmd", "cmd.exe"].iter().any(|end| words[0].word().ends_with(end))
    {
        return text(line);
    }
    let quoted = |word: Json<'a>| match word.text() {
        plain if plain.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+".contains(c)) => text(word),
        other => format!("'{}'", other.replace('\'', r"'\''")).into(),
    };
    Text::join(words.into_iter().map(quoted), " ")
}

/// A string from inside a call's arguments, which are JSON in a string. Most can be addressed there and need no copy.
fn argument(value: Json, logged: Json) -> Text {
    let bytes = value.escaped();
    let is_plain = logged.is_string() && !bytes.is_empty() && !bytes.contains(&b'\\');
    let at = is_plain.then(|| memmem::find(logged.escaped(), bytes)).flatten();
    at.map_or_else(|| value.into(), |at| Text::part(logged, at..at + bytes.len()))
}

impl Rollout {
    pub(super) fn call(&mut self, item: Json, out: &mut Builder) {
        let number = self.answering(out);
        let name = match item.get("type").word() {
            "local_shell_call" => "local_shell".into(),
            "tool_search_call" => "tool_search".into(),
            _ => qualified_name(item.get("namespace").word(), item.get("name").word()),
        };
        let logged = item.get("arguments").or(item.get("input")).or(item.get("action"));
        let is_freeform = item.get("input").exists();
        let decoded = (logged.is_string() && !is_freeform).then(|| Document::parse(logged.text().as_bytes())).flatten();
        let arguments = decoded.as_ref().map_or(logged, Document::root);
        let process = arguments.get("session_id").int().filter(|_| name == "write_stdin");
        let started = process.and_then(|process| self.calls.running.get(&process).copied());
        let (tool, mut subject) = purpose(&name, arguments, logged);
        if let Some(started) = started {
            subject = out.session().text(started, Part::Subject);
        }
        let draft = Draft::new(Kind::ToolCall, logged).mark_if(name.starts_with("mcp__"), Marks::EXTERNAL);
        let draft = self.drawn_call(draft.name(name.clone()).tool(tool, subject.clone()), subject, arguments, out);
        let id = item.get("call_id").or(item.get("id"));
        let call = out.push(draft.with(Part::CallId, id).answers(number));
        if self.calls.recent.is_empty() {
            self.calls.unknown = out.session().unknown();
        }
        self.calls.by_id.insert(fingerprint(id.escaped()), call);
        self.calls.recent.push(call);
        self.calls.polls.extend(started.map(|started| (call, started)));
        if tool == Tool::Script {
            self.scripts.begin(call, &name, logged, out);
        }
    }

    /// Says how a call is drawn if it runs. One that does not is hidden again by its result.
    fn drawn_call<'a>(&self, draft: Draft<'a>, subject: Text, arguments: Json, out: &Builder) -> Draft<'a> {
        let hidden = |draft: Draft<'a>, reason| draft.screen(Screen::Hidden).because(reason);
        let drawn = |draft: Draft<'a>| draft.screen(self.folded(out)).because("Codex draws a call, and sends it back.");
        match draft.item().tool {
            _ if self.origin.is_briefing() => hidden(draft, BRIEFED),
            Tool::Script => hidden(draft, "Codex draws the calls that a script makes, and never the script."),
            Tool::Agent if self.layout == Layout::Legacy && !arguments.get("task_name").exists() => {
                drawn(draft).with(Part::Screen, arguments.get("message"))
            }
            Tool::Agent => hidden(draft, "Codex draws a line of status for a sub-agent, and not the call."),
            Tool::Internal if arguments.get("query").exists() => hidden(draft, "Codex draws no search for tools."),
            Tool::Shell => {
                // The approval dialog quotes the justification.
                let asks = arguments.get("sandbox_permissions").word() == "require_escalated"
                    || arguments.get("with_escalated_permissions").is_true();
                let beside = if asks { arguments.get("justification") } else { arguments.get("chars") };
                drawn(draft).with(Part::Screen, Text::join([subject, beside.into()], "\n"))
            }
            _ => drawn(draft),
        }
    }

    /// A tool that the provider runs within the response.
    pub(super) fn hosted_call(&mut self, item: Json, out: &mut Builder) {
        let name = item.get("type").word().trim_end_matches("_call");
        let action = item.get("action");
        let draft = Draft::new(Kind::ToolCall, action.or(item.get("revised_prompt"))).name(name);
        let draft = draft.tool(tool_of(name), action.get("query").or(action.get("url"))).screen(self.folded(out));
        let draft = draft.mark(Marks::RESULT_UNLOGGED).answers(self.answering(out));
        out.push(draft.because("The provider ran this tool, and the log does not hold what the model got from it."));
    }

    /// The talk goes on. For each call that still has no output, Codex sends a stock one that it never logs.
    pub(super) fn abandon_calls(&mut self, out: &mut Builder) {
        self.scripts.end_response();
        let is_log_whole = self.calls.unknown == out.session().unknown();
        for call in self.calls.recent.drain(..) {
            if !is_open(call, out) {
                continue;
            }
            if !is_log_whole {
                out.mark(call, Marks::RESULT_UNLOGGED);
                continue;
            }
            let item = out.session()[call];
            let reason = "The call has no output, so Codex sends this word in its place.";
            if let Some(result) = out.session().result_of(call) {
                // Its event was logged, so the harness knew more than it tells.
                out.amend(result, |draft| draft.with(Part::Model, "aborted").unmark(Marks::UNSURE).because(reason));
                out.mark(result, Marks::REWRITTEN);
                out.include(result);
                continue;
            }
            // A sub-agent's copy of its parent's history ends in the call that started it.
            let is_cut_off = item.is(Marks::INHERITED) && item.request().is_none();
            let draft =
                Draft::new(Kind::ToolResult, "").with(Part::Model, "aborted").about(call).screen(Screen::Hidden);
            let draft = draft.with(Part::CallId, out.session().text(call, Part::CallId)).mark(Marks::SYNTHETIC);
            let draft = draft.status(if is_cut_off { Status::Cancelled } else { Status::Missing });
            out.push(draft.mark_if(is_cut_off, Marks::ROUTINE | Marks::INHERITED).because(reason));
        }
    }
}

/// What a call does, and to what.
fn purpose(name: &str, arguments: Json, logged: Json) -> (Tool, Text) {
    let text = |value| argument(value, logged);
    let command = arguments.get("cmd").or(arguments.get("command"));
    match tool_of(name) {
        Tool::Shell if command.at(0).word() == "apply_patch" => (Tool::Write, patched_files(command.at(1))),
        Tool::Shell => (Tool::Shell, command_line(command, text)),
        Tool::Write => (Tool::Write, patched_files(arguments.get("input").or(arguments))),
        // The first team tools had a `wait` too.
        Tool::Script if arguments.get("ids").exists() => (Tool::Internal, Text::default()),
        tool @ (Tool::Read | Tool::Search | Tool::Agent) => {
            let keys = ["pattern", "path", "file_path", "dir_path", "uri", "task_name"];
            (
                tool,
                keys.into_iter()
                    .map(|key| arguments.get(key))
                    .find(|value| value.exists())
                    .map(text)
                    .unwrap_or_default(),
            )
        }
        tool => (tool, Text::default()),
    }
}
