//! What each kind of step shows and sends, as far as that can be inferred.

use foldhash::HashMap;
use memchr::memmem;

use super::agents::Agents;
use super::places::Conversation;
use super::{COMPACTED, SHORTENED, tool};
use crate::session::{
    Answer, Builder, Draft, ItemId, Kind, Marks, Name, Part, Request, Screen, Status, Stop, Text, ThreadId, Tool,
    Usage, Why,
};
use crate::text::json::Json;

/// The checkpoint that nearly every conversation gets comes by this request.
const EARLY_REQUESTS: u32 = 2;

#[derive(Default)]
pub struct Steps {
    pub conversation: Option<Conversation>,
    pub agents: Agents,
    /// By the step that its result takes: each call that has none yet, or is still running.
    calls: HashMap<i64, ItemId>,
    /// The steps of the last reply's results.
    awaited: std::ops::Range<i64>,
    /// For the next request only.
    reminders: Vec<ItemId>,
    model: Name,
    has_checkpoint: bool,
}

impl Steps {
    pub fn new(conversation: Option<Conversation>) -> Self {
        Self { conversation, ..Self::default() }
    }

    pub fn read(&mut self, index: i64, step: Json, out: &mut Builder) {
        if !step.get("truncated_fields").is_empty() {
            out.about().caveats.insert(SHORTENED);
        }
        let kind = step.get("type").word();
        let content = step.get("content");
        let notice = |text: Json| Draft::new(Kind::Injection, text).name(kind.to_lowercase()).mark(Marks::ROUTINE);
        match (step.get("source").word(), kind) {
            (_, "USER_INPUT") => self.prompt(content, out),
            (_, "PLANNER_RESPONSE") => self.reply(index, step, out),
            (_, "EPHEMERAL_MESSAGE") => {
                let reason = "Inferred: a reminder is hidden, and sent in the next request only.";
                self.reminders.push(out.push(notice(content).because(reason)));
            }
            (_, "SYSTEM_MESSAGE") => {
                let reason = "Inferred: a system message is sent, and often not shown.";
                let id = out.push(notice(content).screen(Screen::Unknown).because(reason));
                self.agents.message(content, id, out);
            }
            (_, "ERROR_MESSAGE") if !self.calls.contains_key(&index) => {
                let reason = "Inferred: the model is told what was wrong with its reply.";
                out.push(notice(content.or(step.get("error"))).screen(Screen::Unknown).because(reason));
            }
            (_, "CHECKPOINT") => self.checkpoint(content, out),
            (_, "CONVERSATION_HISTORY") => _ = out.add(Draft::bookkeeping(kind.to_lowercase(), content)),
            ("MODEL", _) | (_, "ERROR_MESSAGE") => self.result(index, step, out),
            _ => _ = out.unknown(kind, step),
        }
    }

    fn prompt(&mut self, content: Json, out: &mut Builder) {
        let reason = "Inferred: the request is shown, and sent inside a tag.";
        let open = tag(content, "USER_REQUEST").next();
        let close = tag(content, "/USER_REQUEST").last();
        let Some((open, close)) = open.zip(close).filter(|(open, close)| open.end <= close.start) else {
            push(Draft::new(Kind::Prompt, content).because(reason), out);
            return;
        };
        let bytes = content.escaped();
        let start = open.end + if bytes[open.end..close.start].starts_with(b"\\n") { 2 } else { 0 };
        let end = close.start - if bytes[start..close.start].ends_with(b"\\n") { 2 } else { 0 };
        let prompt = Draft::new(Kind::Prompt, Text::part(content, start..end));
        push(prompt.with(Part::Model, Text::part(content, 0..close.end)).because(reason), out);
        let added = Text::part(content, close.end..bytes.len());
        let text = added.read(&out.session().store);
        if let Some(model) = chosen_model(&text) {
            self.model = out.intern(model);
        }
        if !text.trim().is_empty() {
            let draft = Draft::new(Kind::Injection, added).name("metadata").mark(Marks::ROUTINE);
            out.push(draft.because("Inferred: the time and changed settings are sent with a prompt, unseen."));
        }
    }

    fn reply(&mut self, index: i64, step: Json, out: &mut Builder) {
        self.note_absent_results(out);
        if step.get("model").is_string() {
            self.model = out.intern(&step.get("model").text());
        }
        let counts = [step.get("input_tokens"), step.get("cache_read_tokens"), Json::ABSENT, step.get("output_tokens")];
        let has_failed = !step.get("error").is_empty();
        let is_whole = !has_failed && step.get("status").word() == "DONE";
        let number = out.request(Request {
            model: self.model,
            answer: if has_failed { Answer::Failed } else { Answer::Given },
            stop: if is_whole { Stop::FINISHED } else { Stop::default() },
            usage: Usage::exclusive(counts),
            ..Request::default()
        });
        self.reminders.drain(..).for_each(|id| out.exclude(id, Why::Expired, None));
        let first = out.session().len();
        let reason = "Inferred: what the model wrote is shown, and sent back later.";
        for (kind, text) in [(Kind::Thinking, step.get("thinking")), (Kind::Reply, step.get("content"))] {
            if !text.is_empty() {
                push(Draft::new(kind, text).answers(number).because(reason), out);
            }
        }
        // A call has no id. Its result takes the step that its place in the reply gives it.
        self.awaited = index.saturating_add(1)..index.saturating_add(1);
        for call in step.get("tool_calls").elements() {
            self.calls.insert(self.awaited.end, push(tool::call(call).answers(number).because(reason), out));
            self.awaited.end = self.awaited.end.saturating_add(1);
        }
        if has_failed {
            let draft = Draft::new(Kind::Note, step.get("error")).name("error").screen(Screen::Unknown);
            out.add(draft.answers(number).because("Why the request failed."));
        } else if out.session().len() == first {
            out.add(Draft::bookkeeping("empty reply", "").answers(number));
        }
    }

    /// A tool that fails can leave only a gap in the numbers, though the model may well have been told.
    fn note_absent_results(&mut self, out: &mut Builder) {
        for index in std::mem::take(&mut self.awaited) {
            let Some(&call) = self.calls.get(&index).filter(|&&call| out.session().result_of(call).is_none()) else {
                continue;
            };
            let draft = Draft::new(Kind::Note, "")
                .name("result not in the log")
                .with(Part::Screen, "[result not in the log]")
                .screen(Screen::Unknown)
                .about(call)
                .mark(Marks::UNSURE | Marks::SYNTHETIC)
                .because("No result was logged before the next reply, as happens when a tool fails.");
            out.add(draft);
        }
    }

    fn result(&mut self, index: i64, step: Json, out: &mut Builder) {
        let call = self.calls.get(&index).copied();
        let id = push(tool::result(index, step, call, self.conversation.as_ref(), out), out);
        if out.session()[id].status != Status::Running {
            self.calls.remove(&index);
        }
        if let Some(call) = call.filter(|&call| out.session()[call].tool == Tool::Agent) {
            self.agents.started(call, step.get("content"), out);
        }
    }

    fn checkpoint(&mut self, content: Json, out: &mut Builder) {
        let is_first = !std::mem::replace(&mut self.has_checkpoint, true);
        let is_routine = match content.starts_with("{{ CHECKPOINT ") {
            true => content.starts_with("{{ CHECKPOINT 0 "),
            false => is_first && out.session()[out.thread].last_request() <= EARLY_REQUESTS,
        };
        if is_routine {
            let reason = "The first checkpoint speaks of truncation in any conversation, and is not sent.";
            out.add(Draft::bookkeeping("checkpoint", content).because(reason));
        } else {
            let draft = Draft::new(Kind::Summary, content).name("checkpoint").screen(Screen::Unknown);
            out.add(draft.mark(Marks::UNSURE).because("This may be a real compaction, which evicted earlier steps."));
            out.about().caveats.insert(COMPACTED);
        }
    }
}

/// A sub-agent's steps are in a conversation of its own, which the user must open.
fn push(draft: Draft, out: &mut Builder) -> ItemId {
    let is_folded = out.thread != ThreadId::MAIN && draft.item().screen == Screen::Shown;
    out.push(if is_folded { draft.screen(Screen::Collapsed) } else { draft })
}

/// Where `<name>` stands in a string's escaped bytes. Some writers escape the brackets.
fn tag<'a>(string: Json<'a>, name: &'a str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let bytes = string.escaped();
    memmem::find_iter(bytes, name).filter_map(move |at| {
        let before = &bytes[..at];
        let after = &bytes[at + name.len()..];
        let open = ["<", "\\u003c"].iter().find(|open| before.ends_with(open.as_bytes()))?;
        let close = [">", "\\u003e"].iter().find(|close| after.starts_with(close.as_bytes()))?;
        Some(at - open.len()..at + name.len() + close.len())
    })
}

fn chosen_model(metadata: &str) -> Option<&str> {
    let change = metadata.split_once("`Model Selection` from ")?.1.lines().next()?;
    change.split_once(" to ")?.1.split(". ").next()
}
