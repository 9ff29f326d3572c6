//! One agent's context: when it makes a request, in which order things are sent, and what a resume or a compaction keeps.

use foldhash::HashMap;

use super::hook_runs::HookRuns;
use super::shells::Shells;
use super::skills::Skills;
use super::system::System;
use crate::harness::open_calls::{OpenCalls, stock_result};
use crate::session::{
    Answer, Builder, Draft, ItemId, Kind, Marks, Name, Part, Request, Role, Screen, Stop, Text, Usage, Why, Zone,
    fingerprint,
};
use crate::text::json::Json;
use crate::text::time::Millis;

const INTERRUPTED: &str = "The execution of this tool, or a previous tool was interrupted.";
const FIRST_SUMMARY: &str = "Some of the conversation history has been summarized to free up context.";
const LATER_SUMMARY: &str = "The conversation history has been summarized to free up context.";
const PROMPTS_LEAD: &str =
    "\n\nYou were originally given instructions from a user over one or more turns. Here were the user messages:\n";
/// Each summary quotes every prompt so far, which without a bound would take quadratic memory.
const MAX_QUOTED: usize = 500;
const QUOTES_CUT: &str = "A summary quotes every earlier prompt, and only the last 500 are rebuilt here.";

/// Where something that arrives during a reply's calls is sent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    ResultOf(ItemId),
    Skill,
    Hook,
    Last,
}

/// How far the current turn has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Turn {
    #[default]
    Closed,
    /// Steering messages and notifications are logged after a turn's start, and still join its request.
    Begun(Option<Millis>),
    Sent,
    Answered,
}

#[derive(Default)]
pub struct Conversation {
    pub system: System,
    pub hooks: HookRuns,
    pub skills: Skills,
    pub shells: Shells,
    /// What the user has said, which every summary quotes.
    pub prompts: Vec<ItemId>,
    /// Items that a resume does not bring back, and calls that it brings back with their logged arguments.
    pub fleeting: Vec<ItemId>,
    pub rewritten: Vec<ItemId>,
    turn: Turn,
    /// Whether the last request has had no reply.
    unanswered: bool,
    model: Name,
    api: &'static str,
    /// The response that the last usage record is for, and its counts.
    usage: (u64, Usage),
    /// Why that response stopped.
    stop: Stop,
    /// The last reply's calls, and what has arrived since.
    calls: OpenCalls<Slot>,
    opening: Vec<ItemId>,
    /// How many items and prompts there were when the running compaction began.
    compacting: Option<(usize, usize)>,
    compacted: bool,
}

/// Copilot's `cost` is in premium requests, not in money, so it is left out.
pub fn token_counts(usage: Json) -> Usage {
    Usage::inclusive(["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"].map(|key| usage.get(key)))
}

fn response_id(data: Json) -> u64 {
    Some(data.get("apiCallId")).filter(|id| !id.is_empty()).map_or(0, |id| fingerprint(id.escaped()))
}

impl Conversation {
    pub fn choose_model(&mut self, model: Json, out: &mut Builder) {
        if model.is_string() {
            self.model = out.intern(model.word());
        }
    }

    pub fn note_usage(&mut self, usage: Json) {
        self.usage = (response_id(usage), token_counts(usage));
        let is_filtered = usage.get("contentFilterTriggered").is_true();
        self.stop = Stop::from_word(if is_filtered { "content_filter" } else { usage.get("finishReason").word() });
        self.api = match usage.get("apiEndpoint").word() {
            endpoint if endpoint.ends_with("/messages") => "anthropic-messages",
            endpoint if endpoint.ends_with("/completions") => "openai-completions",
            endpoint if endpoint.ends_with("/responses") => "openai-responses",
            _ => self.api,
        };
    }

    /// Whether the API is known to be one on which thinking has not been seen to go back.
    pub fn may_drop_thinking(&self) -> bool {
        self.api.starts_with("openai")
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn != Turn::Closed
    }

    pub fn start_turn(&mut self, out: &mut Builder) {
        self.end_turn(out);
        self.close_calls(out);
        self.turn = Turn::Begun(out.place.time);
    }

    pub fn end_turn(&mut self, out: &mut Builder) {
        self.send_begun(out);
        let turn = std::mem::take(&mut self.turn);
        let has_failed = out.session()[out.thread].requests().last().is_some_and(|last| last.answer == Answer::Failed);
        if turn == Turn::Sent && !has_failed {
            self.fail(Answer::Aborted, out);
        }
        // A response with no content can leave only its usage record, and older versions write none of those.
        let stop = std::mem::take(&mut self.stop);
        let last = out.session()[out.thread].last_request();
        match turn {
            Turn::Answered => out.finish_request(),
            Turn::Sent if let Some(request) = out.request_mut(last) => request.stop = stop,
            _ => {}
        }
    }

    /// Says why the last request has had no reply, if it has had none.
    pub fn fail(&mut self, answer: Answer, out: &mut Builder) {
        self.send_begun(out);
        let last = out.session()[out.thread].last_request();
        if self.unanswered
            && let Some(request) = out.request_mut(last)
        {
            request.answer = answer;
        }
        if answer == Answer::Aborted {
            self.turn = Turn::Closed;
        }
    }

    pub fn abort(&mut self, reason: Json, out: &mut Builder) {
        if reason.starts_with("user") {
            self.calls.mark_open(Marks::USER_INTERRUPT, out);
        }
        self.fail(Answer::Aborted, out);
    }

    pub fn send_begun(&mut self, out: &mut Builder) {
        if let Turn::Begun(time) = self.turn {
            self.send(time, out);
            self.turn = Turn::Sent;
        }
    }

    fn send(&mut self, time: Option<Millis>, out: &mut Builder) {
        self.close_calls(out);
        let api = out.intern(self.api);
        let time = time.unwrap_or(0);
        out.request(Request { model: self.model, api, carries_flag: Some(false), time, ..Request::default() });
        self.unanswered = true;
    }

    /// The number of the request that a reply answers. A reply may come in several events, and older versions log no
    /// turns for a sub-agent.
    pub fn answer(&mut self, reply: Json, out: &mut Builder) -> u32 {
        self.choose_model(reply.get("model"), out);
        self.send_begun(out);
        let response = response_id(reply);
        let previous = out.session()[out.thread].requests().last();
        let same = previous.is_some_and(|request| request.response == response && (response != 0 || self.is_in_turn()));
        let continues = reply.get("chunkIndex").int().is_some_and(|index| index > 0) && previous.is_some();
        if self.turn != Turn::Sent && !same && !continues {
            self.send(None, out);
        }
        if self.is_in_turn() {
            self.turn = Turn::Answered;
        }
        let number = out.session()[out.thread].last_request();
        let api = out.intern(self.api);
        if std::mem::take(&mut self.unanswered)
            && let Some(request) = out.request_mut(number)
        {
            let (counted, tokens) = std::mem::take(&mut self.usage);
            let usage = if counted == response && tokens.input > 0 { tokens } else { token_counts(reply) };
            let stop = if counted == response { std::mem::take(&mut self.stop) } else { Stop::default() };
            *request = Request { model: self.model, api, answer: Answer::Given, stop, usage, response, ..*request };
        }
        number
    }

    pub fn add_call(&mut self, draft: Draft, out: &mut Builder) -> ItemId {
        let call = out.push(draft);
        self.calls.add(call);
        call
    }

    /// Adds a message. While calls are open, its slot says where it goes among their results.
    pub fn say(&mut self, slot: Slot, draft: Draft, out: &mut Builder) -> ItemId {
        if slot == Slot::Last && !self.is_in_turn() {
            self.close_calls(out);
        }
        let item = out.push(draft);
        if !self.calls.is_empty() {
            self.calls.arrive(slot, item);
        }
        item
    }

    /// The talk goes on: calls without a result get a stock one, and all is put in the order in which it is sent.
    pub fn close_calls(&mut self, out: &mut Builder) {
        for call in self.calls.close(out.session()) {
            if out.holds(call) {
                let result = out.push(stock_result(out.session(), call, INTERRUPTED));
                self.calls.arrive(Slot::ResultOf(call), result);
            }
        }
        self.calls.put_in_order(out);
        self.hooks.forget_calls();
    }

    /// A sessionStart hook's text goes before everything else.
    pub fn open_with(&mut self, item: ItemId, out: &mut Builder) {
        let rest = out.current(Zone::Messages).filter(|item| !self.opening.contains(item));
        let items: Vec<ItemId> = std::iter::once(item).chain(rest).collect();
        out.set(Zone::Messages, &items, Why::Expired, None);
        self.opening = vec![item];
        self.fleeting.push(item);
    }

    /// The history is rebuilt from the log, without what was only in memory.
    pub fn resume(&mut self, out: &mut Builder) {
        self.end_turn(out);
        self.close_calls(out);
        self.compacting = None;
        self.fleeting.drain(..).for_each(|item| out.exclude(item, Why::Expired, None));
        let held: Vec<ItemId> = self.rewritten.drain(..).filter(|&call| out.holds(call)).collect();
        let logged: HashMap<ItemId, ItemId> = held.into_iter().map(|call| (call, as_logged(call, out))).collect();
        if !logged.is_empty() {
            let items: Vec<ItemId> =
                out.current(Zone::Messages).map(|item| *logged.get(&item).unwrap_or(&item)).collect();
            out.set(Zone::Messages, &items, Why::Expired, None);
        }
    }

    pub fn clear(&mut self, out: &mut Builder) {
        self.end_turn(out);
        out.set(Zone::Messages, &[], Why::Branch, None);
        self.prompts.clear();
    }

    pub fn start_compaction(&mut self, out: &mut Builder) {
        if !self.is_in_turn() {
            self.close_calls(out);
        }
        self.compacting = Some((out.session().len(), self.prompts.len()));
    }

    /// Compaction may run in the background, and what was added since it began survives.
    pub fn compact(&mut self, data: Json, out: &mut Builder) {
        self.send_begun(out);
        let (items, prompts) = self.compacting.take().unwrap_or((out.session().len(), self.prompts.len()));
        let focus = data.get("customInstructions");
        if !focus.is_empty() {
            let draft =
                Draft::new(Kind::Note, focus).name("compaction focus").screen(Screen::Shown).mark(Marks::ROUTINE);
            out.add(draft.because("Only the summariser gets this, and its call is no request of the conversation."));
        }
        let draft = Draft::new(Kind::Summary, data.get("summaryContent"))
            .name("compaction")
            .with(Part::Model, self.wrap_summary(data.get("summaryContent"), prompts, out))
            .because(
                "The summary and the user's prompts are sent in place of the older history. It shows when opened.",
            );
        let summary = out.add(draft);
        let newer = out.current(Zone::Messages).filter(|item| item.index() >= items);
        let kept: Vec<ItemId> = std::iter::once(summary).chain(newer).collect();
        out.set(Zone::Messages, &kept, Why::Compacted, Some(summary));
        self.compacted = true;
    }

    fn wrap_summary(&self, summary: Json, prompts: usize, out: &mut Builder) -> Text {
        if prompts > MAX_QUOTED {
            out.about().caveats.insert(QUOTES_CUT);
        }
        let mut text = Text::from(if self.compacted { LATER_SUMMARY } else { FIRST_SUMMARY }) + PROMPTS_LEAD;
        for &prompt in self.prompts.iter().take(prompts).skip(prompts.saturating_sub(MAX_QUOTED)) {
            text += Text::from("<user_message>\n") + out.session().text(prompt, Part::Content) + "\n</user_message>\n";
        }
        text += Text::from("\nHere is a summary of the prior context:\n<summary>\n") + summary + "\n</summary>";
        let reminder = self.skills.reminder();
        text + if reminder.is_empty() && self.api == "openai-completions" { "\n".into() } else { reminder }
    }
}

fn as_logged(call: ItemId, out: &mut Builder) -> ItemId {
    let draft = Draft::new(Kind::Injection, out.session().named(call, Part::Content))
        .name("call as logged")
        .role(Role::Assistant)
        .about(call)
        .mark(Marks::STAND_IN | Marks::ROUTINE);
    out.add(draft.because("After a resume the model gets the logged arguments, and no longer those that ran."))
}
