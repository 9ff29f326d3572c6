//! The output of `codex exec --json`: the screen's track alone.

use foldhash::HashMap;

use super::requests::{API, usage};
use super::run::Run;
use super::{keep, status_line};
use crate::api::field_text;
use crate::harness::Reader;
use crate::session::{
    Answer, Builder, Draft, ItemId, Kind, Marks, Part, Request, Screen, Status, Text, Tool, fingerprint,
};
use crate::text::json::Json;

const SCREEN_ONLY: &str = "This stream holds no prompt, no injected text and not what the model got of a result, and \
    its requests are inferred. The session's rollout has all of those.";

pub fn detect(head: &[Json]) -> bool {
    head.iter().any(|record| match record.get("type").word() {
        "thread.started" => record.get("thread_id").is_string(),
        "item.started" | "item.completed" => record.get("item").get("id").is_string(),
        _ => false,
    })
}

#[derive(Default)]
pub struct Stream {
    /// The request being answered, until a tool ends.
    request: Option<u32>,
    /// Calls that have started and not ended, by id.
    open: HashMap<u64, ItemId>,
}

impl Reader for Stream {
    fn record(&mut self, record: Json, out: &mut Builder) {
        out.about().caveats.insert(SCREEN_ONLY);
        match record.get("type").word() {
            "thread.started" => {
                out.about().id = field_text(record.get("thread_id"));
                keep("thread.started", record, out);
            }
            "turn.started" => {
                self.request = None;
                let draft = Draft::new(Kind::Prompt, "").with(Part::Model, "[not in the stream]");
                out.push(draft.screen(Screen::Hidden).because("The stream leaves the prompt out."));
            }
            kind @ "turn.completed" => {
                out.about().stated_usage += usage(record.get("usage"));
                out.finish_request();
                out.add(Draft::bookkeeping(kind, record).mark(Marks::TURN_END));
            }
            kind @ "item.updated" => keep(kind, record, out),
            "turn.failed" => {
                let number = self.answering(out);
                out.request_mut(number).into_iter().for_each(|request| request.answer = Answer::Failed);
                error(record.get("error").get("message"), out);
            }
            "error" => error(record.get("message"), out),
            "item.started" => self.item(record.get("item"), false, out),
            "item.completed" => self.item(record.get("item"), true, out),
            kind => _ = out.unknown(kind, record),
        }
    }
}

impl Stream {
    fn answering(&mut self, out: &mut Builder) -> u32 {
        *self.request.get_or_insert_with(|| {
            let api = out.intern(API);
            out.request(Request { api, carries_flag: Some(false), ..Request::default() })
        })
    }

    fn item(&mut self, item: Json, has_ended: bool, out: &mut Builder) {
        let kind = item.get("type").or(item.get("item_type")).word();
        match kind {
            "command_execution" => {
                let run = Run::command(item);
                let line = unwrap_shell(&item.get("command").text()).map_or(run.subject.clone(), Text::from);
                let call = run.call().tool(Tool::Shell, line);
                self.run(item, call, has_ended.then_some(run), out);
            }
            "file_change" | "mcp_tool_call" => {
                let run = if kind == "file_change" { Run::patch(item) } else { Run::mcp(item) };
                self.run(item, run.call(), has_ended.then_some(run), out);
            }
            _ if !has_ended => keep(kind, item, out),
            "agent_message" | "assistant_message" | "reasoning" => {
                let draft =
                    Draft::new(if kind == "reasoning" { Kind::Thinking } else { Kind::Reply }, item.get("text"));
                let number = self.answering(out);
                out.push(draft.answers(number).because("Codex prints what the model wrote, and sends it back."));
            }
            "error" => error(item.get("message"), out),
            "web_search" | "todo_list" | "collab_tool_call" => _ = out.add(status_line(kind, item, out)),
            _ => _ = out.unknown(kind, item),
        }
    }

    /// The call is added when it starts, and the result when it ends.
    fn run(&mut self, item: Json, call: Draft, ended: Option<Run>, out: &mut Builder) {
        let id = item.get("id");
        let key = fingerprint(item.get("id").escaped());
        let call = self.open.remove(&key).unwrap_or_else(|| {
            let draft = call.with(Part::CallId, id).answers(self.answering(out)).mark(Marks::RESULT_UNLOGGED);
            out.push(draft.because("A tool ran. The stream does not say whether the model or its script called it."))
        });
        let Some(run) = ended.filter(|run| run.status != Status::Running) else {
            self.open.insert(key, call);
            return;
        };
        let draft = run.result().about(call).with(Part::CallId, id).mark(Marks::UNSURE);
        out.push(draft.because("The stream does not say how much of this the model got."));
        self.request = None;
    }
}

fn error(message: Json, out: &mut Builder) {
    out.add(status_line("error", message, out).unmark(Marks::ROUTINE));
}

/// The line inside `bash -lc 'line'`, if its quoting is simple.
fn unwrap_shell(command: &str) -> Option<String> {
    let (shell, line) = command.split_once(" -lc ").or_else(|| command.split_once(" -c "))?;
    let quote = line.chars().next().filter(|c| matches!(c, '\'' | '"'));
    let inner = quote.map_or(Some(line), |quote| line.strip_prefix(quote)?.strip_suffix(quote))?;
    let is_simple = quote.is_none_or(|quote| !inner.contains(quote) && (quote == '\'' || !inner.contains('\\')));
    (shell.ends_with("sh") && !shell.contains(' ') && is_simple).then(|| inner.to_owned())
}
