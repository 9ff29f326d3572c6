//! The output of `claude --print --output-format stream-json`: the same messages, without a tree or a prompt.

use std::sync::Arc;

use foldhash::HashMap;

use super::conversation::{Conversation, Shared};
use super::hook_runs::{by_event, from_hook};
use super::view::View;
use super::{hook, reply};
use crate::api::field_text;
use crate::harness::{Reader, Related, servers};
use crate::session::{Builder, Draft, Kind, Marks, Part, Screen, Text, ThreadId, dollars};
use crate::text::json::{Document, Json};

const PARTIAL: &str = "A stream lacks the prompt, the system prompt and most injected context, and does not say what \
    was displayed. The session's own log has more.";

pub fn detect(head: &[Json]) -> bool {
    head.iter().filter(|record| record.get("session_id").is_string()).any(|record| {
        match (record.get("type").word(), record.get("subtype").word()) {
            ("system", "init") => record.get("tools").is_array(),
            ("system", "hook_started" | "hook_response") => true,
            ("assistant", _) => record.get("message").get("id").is_string(),
            ("result", _) => record.get("num_turns").exists(),
            _ => false,
        }
    })
}

#[derive(Default)]
pub struct Stream {
    shared: Arc<Shared>,
    /// By the id of the call that started it, which is empty for the main one.
    conversations: HashMap<String, Conversation>,
}

impl Stream {
    fn conversation(&mut self, call_id: &str, out: &mut Builder) -> &mut Conversation {
        self.conversations.entry(call_id.to_owned()).or_insert_with(|| {
            let thread = if call_id.is_empty() { ThreadId::MAIN } else { out.agent(call_id) };
            self.shared.launches.lock().adopt(thread, [call_id.as_bytes()], out);
            out.about().caveats.insert(PARTIAL);
            Conversation { is_stream: true, ..Conversation::new(thread, View::Unknown, &self.shared) }
        })
    }
}

impl Reader for Stream {
    fn record(&mut self, record: Json, out: &mut Builder) {
        let conversation = self.conversation(record.get("parent_tool_use_id").word(), out);
        out.thread = conversation.thread;
        let kind = record.get("type").word();
        let subtype = record.get("subtype").word();
        if out.about().id.is_none() {
            out.about().id = field_text(record.get("session_id"));
        }
        let draft = match (kind, subtype) {
            ("system", "init") => {
                out.about().cwd = field_text(record.get("cwd"));
                out.about().version = field_text(record.get("claude_code_version"));
                conversation.journal.offer.name_tools(record.get("tools"), out);
                servers::states(record.get("mcp_servers")).for_each(|draft| _ = out.add(draft));
                Draft::bookkeeping(subtype, record)
            }
            ("system", "hook_response") => hook_response(record, out),
            ("system", "hook_started" | "hook_progress" | "status" | "session_state_changed")
            | ("system", "task_started" | "task_progress" | "task_updated" | "task_notification") => {
                Draft::bookkeeping(subtype, record)
            }
            ("assistant" | "user" | "system", _) => return conversation.read(kind, record, out),
            ("result", _) => {
                let stated = &mut out.about().stated_usage;
                stated.cost = dollars(record.get("total_cost_usd")).or(stated.cost);
                reply::note_stop(out.session()[out.thread].last_request(), record.get("stop_reason"), out);
                out.finish_request();
                ending(record).mark(Marks::TURN_END)
            }
            ("stream_event" | "rate_limit_event" | "tool_progress" | "tool_use_summary" | "auth_status", _)
            | ("control_request" | "control_response" | "keep_alive", _) => Draft::bookkeeping(kind, ""),
            _ => {
                out.unknown(kind, record);
                return;
            }
        };
        conversation.add(draft, out);
    }

    fn related(&mut self, out: &mut Builder) -> Vec<Related> {
        self.shared.launches.lock().tie_all(out);
        Vec::new()
    }
}

fn hook_response<'a>(record: Json, out: &mut Builder) -> Draft<'a> {
    let stdout = record.get("stdout");
    let stderr = record.get("stderr");
    let code = record.get("exit_code").int();
    let at_start = record.get("hook_event").is("SessionStart");
    let draft = match code {
        // Code 2 blocks, and its reason goes to the model, on every event but this one.
        Some(code) if code != 0 && (code != 2 || at_start) => {
            hook::failure(stderr).with(Part::Details, stdout).exit_code(Some(code))
        }
        Some(2) => perhaps_sent(stderr),
        _ if stdout.is_empty() => hook::success(record, out),
        _ => match Document::parse(stdout.text().as_bytes()) {
            Some(orders) if orders.root().get("hookSpecificOutput").is_empty() => hook::success(record, out),
            _ => perhaps_sent(stdout).with(Part::Details, stderr),
        },
    };
    let name = record.get("hook_name").text();
    from_hook(draft.name(format!("{name} hook")).mark(Marks::HOOK_RUN).screen(Screen::Unknown), by_event(&name))
}

fn perhaps_sent<'a>(output: Json) -> Draft<'a> {
    let draft = Draft::new(Kind::Injection, output).mark(Marks::UNSURE);
    draft.because("The stream has the hook's output, and not what was made of it for the model.")
}

/// The last line repeats the final reply. Its subtype is `success` whatever the tools did.
fn ending<'a>(record: Json) -> Draft<'a> {
    if !record.get("is_error").is_true() && record.get("subtype").is("success") {
        return Draft::bookkeeping("result", record);
    }
    let causes = [record.get("subtype"), record.get("result")].into_iter().chain(record.get("errors").elements());
    let draft = Draft::new(Kind::Note, Text::join(causes, "\n")).name("error").screen(Screen::Shown);
    draft.because("The run ended in an error, which goes to the calling program and not to the model.")
}
