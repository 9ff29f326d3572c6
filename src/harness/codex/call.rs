//! The calls that the model makes, and what ties later records to them.

use foldhash::HashMap;
use memchr::memmem;

use super::header::BRIEFED;
use super::{Layout, Rollout};
use crate::api::qualified_name;
use crate::harness::open_calls::{OpenCalls, stock_result};
use crate::harness::patch;
use crate::harness::tools::Tools;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Screen, Status, Text, Tool, fingerprint};
use crate::text::json::{Document, Json};

#[derive(Default)]
pub struct Calls {
    by_id: HashMap<u64, ItemId>,
    /// The calls of the last response.
    pub open: OpenCalls,
    /// How many records were unreadable when the first of them was made.
    unknown: usize,
    /// Commands that outlived their call, by process id: the call that started each.
    pub running: HashMap<i64, ItemId>,
    /// For a poll that has no result yet, the call that started the command.
    pub polls: HashMap<ItemId, ItemId>,
    /// For a call that started such a command, the item that tells its end.
    pub ends: HashMap<ItemId, ItemId>,
}

impl Calls {
    pub fn find(&self, id: Json) -> Option<ItemId> {
        self.by_id.get(&fingerprint(id.escaped())).copied().filter(|_| !id.is_empty())
    }
}

const FILE_KEYS: &str = "pattern path file_path dir_path uri";
const TOOLS: Tools = Tools(&[
    ("exec_command shell shell_command local_shell container.exec write_stdin", Tool::Shell, "cmd command"),
    ("apply_patch", Tool::Write, "input"),
    ("read_file view_image read_mcp_resource read_thread_terminal", Tool::Read, FILE_KEYS),
    ("grep_files list_dir web_search list_mcp_resources list_mcp_resource_templates", Tool::Search, FILE_KEYS),
    ("exec wait js_repl", Tool::Script, ""),
    ("spawn_agent send_input send_message followup_task resume_agent", Tool::Agent, "task_name"),
    // These give an agent no work, so they cannot make up for what one failed to do.
    ("wait_agent close_agent interrupt_agent list_agents list_agent_models", Tool::Internal, ""),
    ("update_plan tool_search sleep get_goal create_goal update_goal", Tool::Internal, ""),
    ("request_* send_message_to_user_async", Tool::Internal, ""),
]);

pub fn tool_of(name: &str) -> Tool {
    TOOLS.class(name).unwrap_or(Tool::Other)
}

/// What a command does, and to what: its line, or the files of the patch that it applies.
pub fn command_purpose<'a>(command: Json<'a>, text: impl Fn(Json<'a>) -> Text) -> (Tool, Text) {
    let last = command.elements().last().unwrap_or(command);
    match command.at(0).word() == "apply_patch" || patch::is_applied_by(last) {
        true => (Tool::Write, patch::files(last)),
        false => (Tool::Shell, command_line(command, text)),
    }
}

/// A command as one line. Of `["bash", "-lc", line]` that is the line.
fn command_line<'a>(command: Json<'a>, text: impl Fn(Json<'a>) -> Text) -> Text {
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
        if self.calls.open.is_empty() {
            self.calls.unknown = out.session().unknown();
        }
        self.calls.by_id.insert(fingerprint(id.escaped()), call);
        self.calls.open.add(call);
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
        for call in self.calls.open.close(out.session()) {
            if !is_log_whole {
                out.mark(call, Marks::RESULT_UNLOGGED);
                continue;
            }
            let reason = "The call has no output, so Codex sends this word in its place.";
            if let Some(result) = out.session().result_of(call) {
                // Its event was logged, so the harness knew more than it tells.
                out.amend(result, |draft| draft.with(Part::Model, "aborted").unmark(Marks::UNSURE).because(reason));
                out.mark(result, Marks::REWRITTEN);
                out.include(result);
                continue;
            }
            // A sub-agent's copy of its parent's history ends in the call that started it.
            let item = out.session()[call];
            let is_cut_off = item.is(Marks::INHERITED) && item.request().is_none();
            let draft = stock_result(out.session(), call, "aborted");
            out.push(match is_cut_off {
                true => draft.status(Status::Cancelled).mark(Marks::ROUTINE | Marks::INHERITED),
                false => draft,
            });
        }
    }
}

/// What a call does, and to what.
fn purpose(name: &str, arguments: Json, logged: Json) -> (Tool, Text) {
    let text = |value| argument(value, logged);
    match TOOLS.find(name, arguments).unwrap_or((Tool::Other, Json::ABSENT)) {
        (Tool::Shell, command) => command_purpose(command, text),
        (Tool::Write, input) => (Tool::Write, patch::files(input.or(arguments))),
        // The first team tools had a `wait` too.
        (Tool::Script, _) if arguments.get("ids").exists() => (Tool::Internal, Text::default()),
        (tool, subject) => (tool, text(subject)),
    }
}
