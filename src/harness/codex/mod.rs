//! Codex: rollouts from the first ones with no envelope to the paginated ones, and the stream of `codex exec --json`.
//!
//! A rollout has two tracks. Response items are what the model gets and events are what the screen draws, so most
//! content is logged twice. This reader joins the two records into one item.

mod agents;
mod call;
mod cut;
mod definitions;
mod event;
mod files;
mod header;
mod history;
mod injection;
mod message;
mod output;
mod requests;
mod result;
mod run;
mod script;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

use super::{Format, Harness, Reader, Related};
use crate::session::{Builder, Draft, Kind, Marks, Place, Screen, Text, ThreadId};
use crate::text::json::{Document, Json};

pub static HARNESS: Harness = Harness {
    name: "codex",
    formats: &[
        Format::Records { detect, reader: |_| Box::<Rollout>::default() },
        Format::Records { detect: stream::detect, reader: |_| Box::<stream::Stream>::default() },
    ],
    folders: files::folders,
    is_session: files::is_session,
    dialect: &wire::DIALECT,
    always_has_shell: true,
};

/// How many records may wait to learn whether they belong to a compaction.
const MAX_HELD: usize = 64;

/// Any record, since the header may be damaged.
fn detect(head: &[Json]) -> bool {
    head.iter().any(|record| match record.get("type").word() {
        "session_meta" | "response_item" | "event_msg" | "turn_context" => record.get("payload").is_object(),
        "" => record.get("record_type").word() == "state" || is_bare_header(*record),
        _ => false,
    })
}

fn is_bare_header(record: Json) -> bool {
    let instructions = record.get("instructions");
    record.get("id").is_string()
        && record.get("timestamp").is_string()
        && (instructions.is_string() || instructions.is_null())
}

/// How much of the screen a rollout records.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Layout {
    /// Response items alone, with no envelope.
    Bare,
    /// Events for messages and, depending on the version, for some tools.
    #[default]
    Legacy,
    /// An event for everything that is drawn.
    Paginated,
}

#[derive(Default)]
struct Rollout {
    layout: Layout,
    /// Whether it has events for turns, which tells the later legacy versions from the earlier.
    logs_turns: bool,
    origin: header::Origin,
    limit: cut::Limit,
    requests: requests::Requests,
    definitions: definitions::Definitions,
    messages: message::Messages,
    calls: call::Calls,
    scripts: script::Scripts,
    agents: agents::Agents,
    /// Records of a response that nothing drew. If a compaction follows, they were its side request.
    held: Vec<(Document, Place)>,
}

impl Reader for Rollout {
    fn record(&mut self, record: Json, out: &mut Builder) {
        if self.may_be_summary(record) {
            return self.held.push((record.to_document(), out.place.clone()));
        }
        self.release(record.get("type").word() == "compacted", out);
        self.read(record, out);
    }

    fn settle(&mut self, out: &mut Builder) {
        self.release(false, out);
        self.messages.flush(out);
    }

    fn related(&mut self, out: &mut Builder) -> Vec<Related> {
        self.agents.find(out)
    }
}

impl Rollout {
    fn read(&mut self, record: Json, out: &mut Builder) {
        let kind = record.get("type").word();
        let payload = record.get("payload");
        self.origin.arrive(record, out);
        match kind {
            "response_item" => self.response_item(payload, record.get("metadata"), out),
            "event_msg" => self.event(payload, out),
            "session_meta" => self.header(payload, out),
            "compacted" => self.compact(payload, out),
            "turn_context" => {
                self.requests.use_model(payload.get("model"), out);
                self.limit.follow(payload.get("truncation_policy"));
                keep(kind, payload, out);
            }
            "token_usage_record" => {
                self.requests.record_usage(payload, out);
                keep(kind, payload, out);
            }
            "world_state" | "inter_agent_communication_metadata" => keep(kind, payload, out),
            "" if record.get("record_type").exists() => keep("state", record, out),
            "" if is_bare_header(record) => {
                self.layout = Layout::Bare;
                self.header(record, out);
            }
            _ if payload.exists() || record.get("timestamp").exists() => _ = out.unknown(kind, record),
            _ => self.response_item(record, Json::ABSENT, out),
        }
    }

    fn response_item(&mut self, item: Json, metadata: Json, out: &mut Builder) {
        if metadata.get("compaction_output").is_true() {
            return self.side_output(item, out);
        }
        match item.get("type").word() {
            "message" if item.get("role").word() == "assistant" => self.reply(item, out),
            "message" => self.input(item, out),
            "reasoning" => self.reasoning(item, out),
            "agent_message" => self.agent_message(item, out),
            "additional_tools" => self.definitions.offer(item.get("tools"), out),
            "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call" => self.call(item, out),
            "web_search_call" | "image_generation_call" => self.hosted_call(item, out),
            "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
                self.output(item, metadata, out);
            }
            "compaction" | "compaction_summary" => _ = out.push(message::sealed_summary()),
            "ghost_snapshot" => keep("ghost_snapshot", item, out),
            kind => _ = out.unknown(kind, item),
        }
    }

    /// Legacy rollouts log a compaction's summary as a reply with no mark. Only the records after it tell.
    fn may_be_summary(&self, record: Json) -> bool {
        if self.layout != Layout::Legacy || self.held.len() >= MAX_HELD {
            return false;
        }
        let payload = record.get("payload");
        let undrawn = !self.requests.is_answering() && !self.messages.is_drawing();
        match payload.get("type").word() {
            "reasoning" => undrawn,
            "message" => undrawn && payload.get("role").word() == "assistant",
            "token_count" => !self.held.is_empty(),
            _ => false,
        }
    }

    fn release(&mut self, compacting: bool, out: &mut Builder) {
        if self.held.is_empty() {
            return;
        }
        let current = std::mem::take(&mut out.place);
        for (record, place) in std::mem::take(&mut self.held) {
            out.place = place;
            if compacting && record.root().get("type").word() == "response_item" {
                self.side_output(record.root().get("payload"), out);
            } else {
                self.read(record.root(), out);
            }
        }
        out.place = current;
    }

    fn side_output(&mut self, item: Json, out: &mut Builder) {
        self.requests.set_idle();
        let draft = Draft::bookkeeping("compaction output", message::written_text(item));
        out.add(draft.because("The answer to a compaction's side request. The model gets it only as the summary."));
    }

    /// How visible something is that the terminal folds away once the turn is over.
    fn folded(&self, out: &Builder) -> Screen {
        let folds = self.layout == Layout::Paginated && !self.origin.is_headless;
        if folds { Screen::Collapsed } else { shown(out) }
    }
}

/// How visible the normal view of the current thread is. A sub-agent's has to be opened.
fn shown(out: &Builder) -> Screen {
    if out.thread == ThreadId::MAIN { Screen::Shown } else { Screen::Collapsed }
}

fn keep(kind: &str, payload: Json, out: &mut Builder) {
    out.add(Draft::bookkeeping(kind, payload));
}

/// A line of status that the screen draws from an event.
fn status_line<'a>(kind: &'a str, text: impl Into<Text>, out: &Builder) -> Draft<'a> {
    let draft = Draft::new(Kind::Note, text).name(kind).screen(shown(out)).mark(Marks::ROUTINE);
    draft.because("An event: Codex draws it, and never sends it.")
}
