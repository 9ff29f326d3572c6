//! What `pi --mode json` and `--mode rpc` print. Its messages are those of the log, without their ids.

use foldhash::HashMap;

use super::context::Effect;
use super::{Entries, NO_NOTIFICATIONS, NO_PROMPT, Pi};
use crate::api::content_text;
use crate::harness::Reader;
use crate::harness::tree::NodeId;
use crate::session::{
    Axis, Builder, Caller, Draft, ItemId, Kind, Marks, Origin, Part, Screen, Status, Text, Tool, fingerprint,
};
use crate::text::json::Json;
use crate::text::time;

const STREAM: &str = "A stream has neither the history of a resumed session nor an extension's edits to a request. \
    It has no screen either: \"shown\" is what pi's own interface would draw.";
const JSON_MODE: &str = "pi --mode json drops notifications. --mode rpc prints them.";
const COMPACTED: &str = "A stream does not say which messages a compaction kept, so all are listed after it.";

pub fn detect(head: &[Json]) -> bool {
    head.iter().copied().any(opens_stream)
}

/// Whether this is an event that only pi prints.
fn opens_stream(record: Json) -> bool {
    match record.get("type").word() {
        "agent_start" | "agent_settled" | "session_info_changed" | "thinking_level_changed" => true,
        "bash_execution_update" | "compaction_start" | "extension_error" | "queue_update" => true,
        "entry_appended" => record.get("entry").is_object(),
        "extension_ui_request" => record.get("method").is_string(),
        "message_end" => record.get("message").get("role").is_string(),
        "response" => record.get("command").is_string() && record.get("success").exists(),
        _ => false,
    }
}

/// A json stream opens with the header of a log, and a pipe may deliver that alone. The next record decides.
#[derive(Default)]
pub struct LogOrStream {
    log: Entries,
    stream: Option<Stream>,
}

impl Reader for LogOrStream {
    fn record(&mut self, record: Json, out: &mut Builder) {
        if self.stream.is_none() && self.log.main.tree.last().is_none() && is_event(record) {
            let caveats = &mut out.about().caveats;
            let has_header = caveats.remove(NO_NOTIFICATIONS);
            caveats.extend([STREAM].into_iter().chain(has_header.then_some(JSON_MODE)));
            self.stream = Some(Stream::default());
        }
        match &mut self.stream {
            Some(stream) => stream.event(record, &mut self.log.main, out),
            None => self.log.record(record, out),
        }
    }

    fn id_key(&self) -> Option<&'static str> {
        Some("id")
    }
}

fn is_event(record: Json) -> bool {
    opens_stream(record) || only_repeats(record.get("type").word())
}

/// Whether an event marks a stage, or says what a `message_end` says in full.
fn only_repeats(kind: &str) -> bool {
    matches!(kind, "agent_start" | "agent_end" | "agent_settled" | "turn_start" | "turn_end")
        || matches!(kind, "message_start" | "message_update" | "tool_execution_start" | "bash_execution_update")
}

#[derive(Default)]
struct Stream {
    leaf: Option<NodeId>,
    /// By call id, until the result comes.
    runs: HashMap<u64, Run>,
    /// A resumed session sends only changes to its prompt and tools.
    has_whole_prompt: bool,
}

/// What a stream tells of a call, and the log does not.
#[derive(Default)]
struct Run {
    /// The last output that the tool itself reported.
    output: Text,
    exit_code: Option<i64>,
    /// The tool failed, and a hook took the flag off.
    error_cleared: bool,
}

impl Stream {
    fn event(&mut self, record: Json, pi: &mut Pi, out: &mut Builder) {
        match record.get("type").word() {
            kind if only_repeats(kind) => {}
            "session" => {
                self.restart(pi, out);
                out.add(Draft::bookkeeping("session", record));
            }
            "message_end" => self.message(record, pi, out),
            "entry_appended" => self.entry(record.get("entry"), pi, out),
            "tool_execution_update" => {
                self.run(record).output = content_text(record.get("partialResult").get("content"))
            }
            "tool_execution_end" => {
                let run = self.run(record);
                let result = record.get("result");
                run.exit_code = result.get("structuredContent").get("exit_code").int();
                run.error_cleared = result.get("isError").is_true() && record.get("isError").is_false();
            }
            "compaction_end" if record.get("result").is_object() => self.compaction(record.get("result"), pi, out),
            "session_info_changed" => self.append("session_info", record, pi, out),
            "response" => self.response(record, pi, out),
            "extension_ui_request" => _ = out.add(notification(record)),
            "extension_error" => {
                _ = out.add(
                    notice("extension_error", record.get("error"))
                        .source(Origin::Extension, record.get("extensionPath").text()),
                )
            }
            kind @ ("compaction_start"
            | "compaction_end"
            | "auto_retry_start"
            | "auto_retry_end"
            | "queue_update"
            | "thinking_level_changed") => _ = out.add(Draft::bookkeeping(kind, record)),
            kind if kind.starts_with("summarization_retry") => _ = out.add(Draft::bookkeeping(kind, record)),
            kind => _ = out.unknown(kind, record),
        }
    }

    fn run(&mut self, event: Json) -> &mut Run {
        self.runs.entry(fingerprint(event.get("toolCallId").escaped())).or_default()
    }

    /// Reads a record as the log's next entry.
    fn append(&mut self, kind: &str, record: Json, pi: &mut Pi, out: &mut Builder) {
        let first = out.session().len();
        pi.entry(kind, record, self.leaf, out);
        self.arrive(first, record, pi, out);
    }

    fn arrive(&mut self, first: usize, record: Json, pi: &mut Pi, out: &mut Builder) {
        let node = pi.tree.add(record.get("id"), self.leaf, first..out.session().len());
        self.leaf = Some(node);
        pi.context.arrive(&pi.tree, node, out);
    }

    fn restart(&mut self, pi: &mut Pi, out: &mut Builder) {
        *self = Self::default();
        pi.context.move_to(&pi.tree, None, out);
    }

    fn message(&mut self, record: Json, pi: &mut Pi, out: &mut Builder) {
        let message = record.get("message");
        out.place.time = time::millis(message.get("timestamp"));
        self.append("message", record, pi, out);
        match message.get("role").word() {
            "system" => self.has_whole_prompt |= message.get("sections").get("preamble").exists(),
            "assistant" => _ = out.about().caveats.remove(NO_PROMPT),
            "toolResult" => {
                if let Some(run) = self.runs.remove(&fingerprint(message.get("toolCallId").escaped())) {
                    run.complete(last_item(out), out);
                }
            }
            _ => {}
        }
        if out.session()[out.thread].tools_known && !self.has_whole_prompt {
            out.thread_mut(out.thread).tools_known = false;
        }
    }

    fn entry(&mut self, entry: Json, pi: &mut Pi, out: &mut Builder) {
        out.place.time = time::millis(entry.get("timestamp"));
        match entry.get("type").word() {
            "compaction" => self.compaction(entry, pi, out),
            // Its target is an id that the stream never gave.
            "context_edit" if entry.get("replacement").exists() => {
                let draft = Draft::new(Kind::Injection, content_text(entry.get("replacement").get("content")));
                let reason = "An edit replaces an earlier message with this. A stream does not say which.";
                out.add(draft.name("context_edit").mark(Marks::UNSURE).because(reason));
            }
            kind => self.append(kind, entry, pi, out),
        }
    }

    /// The first kept entry is named by an id that the stream never gave. Calling the rest lost could be a false alarm.
    fn compaction(&mut self, result: Json, pi: &mut Pi, out: &mut Builder) {
        let first = out.session().len();
        pi.entry("compaction", result, self.leaf, out);
        let first_kept = pi.tree.ancestry(self.leaf).last();
        pi.context.note(pi.tree.next(), Effect::Compaction { summary: last_item(out), first_kept, system: None });
        self.arrive(first, result, pi, out);
        out.about().caveats.insert(COMPACTED);
    }

    /// The answer to a command, which the stream does not repeat.
    fn response(&mut self, record: Json, pi: &mut Pi, out: &mut Builder) {
        let command = record.get("command").word();
        let data = record.get("data");
        if record.get("success").is_false() {
            out.add(notice("response", record.get("error")));
            return;
        }
        match command {
            "bash" => {
                out.add(user_command(data));
                return;
            }
            "new_session" | "switch_session" | "fork" if !data.get("cancelled").is_true() => self.restart(pi, out),
            "get_state" if data.get("sessionId").is_string() => {
                out.about().id = Some(data.get("sessionId").text().into())
            }
            _ => {}
        }
        out.add(Draft::bookkeeping("response", record));
    }
}

impl Run {
    /// Adds to a result what was seen of the call before any hook changed it.
    fn complete(self, result: ItemId, out: &mut Builder) {
        let session = out.session();
        let item = out.session()[result];
        let holds_output = || session.read(result, Part::Content).contains(self.output.read(&session.store).trim());
        // Only a shell's updates are its output so far. Other tools report progress there.
        let rewritten = item.tool == Tool::Shell && !item.is_cut() && !holds_output();
        let exit_code =
            self.exit_code.filter(|_| item.tool == Tool::Shell).or(session.exit_code(result).map(i64::from));
        if !rewritten && !self.error_cleared && exit_code.is_none() {
            return;
        }
        out.amend(result, |draft| {
            let draft =
                draft.exit_code(exit_code).status(if self.error_cleared { Status::Failed } else { item.status });
            if !rewritten {
                return draft;
            }
            let reason = "A hook replaced the result. The details are the command's own output, which was not sent.";
            draft.with(Part::Details, self.output).mark(Marks::REWRITTEN).because(reason)
        });
    }
}

fn last_item(out: &Builder) -> ItemId {
    ItemId::at(out.session().len().saturating_sub(1))
}

fn notice<'a>(name: &'a str, text: impl Into<Text>) -> Draft<'a> {
    let draft = Draft::new(Kind::Note, text).name(name).axis(Axis::Notification).screen(Screen::Transient);
    draft.because("pi hands this to the program that drives it, and never to the model.")
}

/// A notice, a status, a widget or a dialog.
fn notification(request: Json) -> Draft {
    let fields = ["title", "message", "statusText", "text"].map(|key| request.get(key));
    let lists = ["widgetLines", "options"].into_iter().flat_map(|key| request.get(key).elements());
    let method = request.get("method").word();
    let text = Text::join(fields.into_iter().chain(lists), "\n");
    let is_routine = text.is_empty() || method == "setTitle";
    notice(method, text).mark_if(is_routine, Marks::ROUTINE)
}

fn user_command(data: Json) -> Draft<'static> {
    Draft::new(Kind::Injection, data.get("output"))
        .name("bash")
        .screen(Screen::Shown)
        .exit_code(data.get("exitCode").int())
        .caller(Caller::User)
        .mark(Marks::UNSURE)
        .because("The client ran a command. The stream has neither the command nor whether it was kept from the model.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::testing::{context, find, follow, outline, read};
    use crate::session::{Delivery, ThreadId};

    const RPC: &str = include_str!("../../../tests/fixtures/pi/stream-rpc.jsonl");
    const HEADER: &str = "{\"type\":\"session\",\"version\":3,\"id\":\"s1\",\"cwd\":\"/w\"}\n";

    #[test]
    fn each_message_counts_once_and_notifications_are_never_sent() {
        let session = read(RPC);
        assert_eq!(context(&session, 1), ["Be brief", "Deploy", "use staging"]);
        let notice = find(&session, "index is stale");
        assert_eq!((session[notice].axis, session.delivery(notice)), (Axis::Notification, Delivery::Never));
        assert_eq!(session.delivery(find(&session, "by nobody")), Delivery::Never);
        assert_eq!(session.unknown(), 0);
        assert_eq!(Vec::from_iter(session.about.caveats.iter()), [COMPACTED, STREAM]);
    }

    #[test]
    fn a_failure_that_a_hook_cleared_is_recovered() {
        let session = read(RPC);
        let result = find(&session, "quota exceeded");
        assert_eq!(session.model_text(result).unwrap(), "fine");
        assert_eq!((session[result].status, session[result].marks), (Status::Failed, Marks::REWRITTEN));
    }

    #[test]
    fn a_compaction_evicts_nothing_and_a_new_session_everything() {
        let session = read(RPC);
        let compacted = context(&session, 3);
        assert!(compacted[1].contains("A deploy") && compacted[2] == "Deploy");
        assert_eq!(context(&session, 4), ["Afresh"]);
    }

    #[test]
    fn a_header_that_arrives_alone_can_still_open_a_stream() {
        let session = follow([HEADER.as_bytes(), RPC.as_bytes()], |_| {});
        assert_eq!(outline(&session), outline(&read(&format!("{HEADER}{RPC}"))));
        assert_eq!(session.unknown(), 0);
        assert!(session.about.caveats.contains(JSON_MODE) && !session.about.caveats.contains(NO_NOTIFICATIONS));
    }

    #[test]
    fn a_resumed_session_does_not_list_all_its_tools() {
        assert!(!read(&RPC.replace("preamble", "model"))[ThreadId::MAIN].tools_known);
    }
}
