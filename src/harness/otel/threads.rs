//! Puts spans, in the order in which they happened, into conversations and sub-agents.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::backlog::Trace;
use super::content::{Content, Omission};
use super::results::{self, Calls, Outcome};
use super::span::{Id, Inference, Span, Work};
use crate::api::{BlockId, Exchange, List, Lists, Reply};
use crate::harness::Target;
use crate::harness::requests::Conversations;
use crate::session::{
    Answer, Axis, Builder, Delivery, Draft, Evidence, ItemId, Kind, Marks, Part, Request, Screen, Status, ThreadId,
    Tool, Why, Zone,
};

pub struct Threads {
    conversations: Conversations,
    /// By conversation.
    latest: Vec<Latest>,
    turns: HashMap<Id, Turn>,
    calls: Calls,
    /// By trace: runs of tools whose calls the next request may show.
    deferred: BTreeMap<Id, Vec<Outcome>>,
}

/// A conversation's last request.
#[derive(Clone, Copy, Default)]
struct Latest {
    trace: Id,
    scope: Option<Id>,
    content: Content,
}

/// What is known of one trace so far.
#[derive(Default)]
struct Turn {
    /// By scope: the conversation that made the last request there.
    conversations: HashMap<Option<Id>, usize>,
    /// By tool's span: its call, unless that is in a conversation that was not asked for.
    calls: HashMap<Id, Option<ItemId>>,
    is_incomplete: bool,
}

impl Threads {
    pub fn new(target: &Target) -> Self {
        Self {
            conversations: Conversations::new(target),
            latest: Vec::new(),
            turns: HashMap::default(),
            calls: Calls::default(),
            deferred: BTreeMap::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    pub fn add(&mut self, trace: &Trace, span: &Span, lists: &Lists, out: &mut Builder) {
        let scope = trace.scope_of(span);
        match &span.work {
            _ if trace.is_duplicate(span) => self.note(span, scope, out),
            Work::Other => self.note(span, scope, out),
            Work::Model(inference) => self.request(trace, span, inference, lists, out),
            Work::Tool(run) => {
                let outcome = Outcome {
                    run: (**run).clone(),
                    trace: span.trace,
                    span: span.id,
                    scope,
                    place: span.end_place(),
                    error: trace.error_of(span).cloned(),
                    next_item: ItemId::at(out.session().len()),
                };
                self.run(outcome, true, out);
            }
        }
    }

    pub fn end_trace(&mut self, trace: Id, out: &mut Builder) {
        self.resume(trace, out);
        self.turns.remove(&trace);
    }

    /// Stops waiting for requests.
    pub fn settle(&mut self, out: &mut Builder) {
        std::mem::take(&mut self.deferred).into_values().flatten().for_each(|outcome| self.run(outcome, false, out));
    }

    fn resume(&mut self, trace: Id, out: &mut Builder) {
        self.deferred.remove(&trace).into_iter().flatten().for_each(|outcome| self.run(outcome, false, out));
    }

    fn conversation_at(&self, trace: Id, scope: Option<Id>) -> Option<usize> {
        self.turns.get(&trace)?.conversations.get(&scope).copied()
    }

    /// Keeps a span that is neither a request nor a result, so that its text can be traced.
    fn note(&mut self, span: &Span, scope: Option<Id>, out: &mut Builder) {
        let at = self.conversation_at(span.trace, scope).or(self.conversation_at(span.trace, None));
        let Some(thread) = at.and_then(|at| self.conversations[at].thread()) else { return };
        out.thread = thread;
        out.place = span.end_place();
        let draft = match span.error.clone().filter(|_| span.is_root) {
            Some(error) => {
                Draft::new(Kind::Note, error).name("error").screen(Screen::Unknown).because("The run failed.")
            }
            None => Draft::bookkeeping("span", span.name.clone()),
        };
        out.add(draft.mark_if(self.turns[&span.trace].is_incomplete, Marks::UNSURE));
    }

    fn run(&mut self, outcome: Outcome, may_wait: bool, out: &mut Builder) {
        out.place = outcome.place.clone();
        let own = self.conversation_at(outcome.trace, outcome.scope);
        let above = own.or(self.conversation_at(outcome.trace, None));
        let last = own.map(|at| self.latest[at].content);
        let lacks_reply = last.is_some_and(|content| !content.has_reply);
        let next_shows_call = lacks_reply && last.is_some_and(|it| it.omission.is_none() || it.has_raw_input);
        let call = match self.calls.find(&outcome, above.is_none(), out.session()) {
            Some(call) => {
                outcome.answer(call, out);
                Some(call)
            }
            None if may_wait && (above.is_none() || next_shows_call) => {
                return self.deferred.entry(outcome.trace).or_default().push(outcome);
            }
            None => {
                let unplaced = self.conversations.is_wanted(None, 0).then_some(ThreadId::MAIN);
                above.map_or(unplaced, |at| self.conversations[at].thread()).map(|thread| {
                    out.thread = thread;
                    outcome.add_with_call(lacks_reply, out)
                })
            }
        };
        self.turns.entry(outcome.trace).or_default().calls.insert(outcome.span, call);
    }

    fn request(&mut self, trace: &Trace, span: &Span, inference: &Inference, lists: &Lists, out: &mut Builder) {
        let mut content = trace.content_of(span);
        if !content.has_input() {
            content.omission.get_or_insert(Omission::ContentOff);
        }
        content.has_reply &= content.omission != Some(Omission::ContentOff) || lists.len(content.output) > 0;
        let mut exchange = exchange(span, inference, content, trace.conversation_of(span));
        let now = Latest { trace: span.trace, scope: trace.scope_of(span), content };
        // The request of a sub-agent shows that its tool's call will not be seen before the report.
        if now.scope.is_some() && self.conversation_at(now.trace, None).is_some() {
            self.resume(now.trace, out);
        }
        let at = self.continued(&exchange, now, lists).unwrap_or_else(|| self.begin(&exchange, now, out));
        let before = std::mem::replace(&mut self.latest[at], now);
        if content.omission.is_some() || span.error.is_some() {
            carry_over(&mut exchange, before.content, lists);
        }
        self.latest[at].content = Content { instructions: exchange.instructions, tools: exchange.tools, ..content };
        let turn = self.turns.entry(now.trace).or_default();
        turn.conversations.insert(now.scope, at);
        turn.is_incomplete |= content.omission.is_some();

        let conversation = self.conversations.continue_with(at, &exchange, lists);
        let thread = conversation.thread();
        out.thread = thread.unwrap_or(ThreadId::MAIN);
        out.place = exchange.place.clone();
        let first = out.session().len();
        let is_whole = content.omission.is_none();
        let waiting = thread.map(|_| waiting(is_whole, before.content.omission.is_some(), out)).unwrap_or_default();
        conversation.take_context(&exchange, lists, false, is_whole, out);
        let mut number = 0;
        if thread.is_some() {
            let held = held_of(&waiting, conversation.message_items(), (!is_whole).then_some(exchange.messages), lists);
            let left = if before.trace == now.trace { Why::Removed } else { Why::Branch };
            waiting.iter().for_each(|id| decide(*id, held.get(id).copied(), is_whole.then_some(left), lists, out));
            let lacks_reply = !content.has_reply && span.error.is_none();
            if let Some(omission) = content.omission.or(lacks_reply.then_some(Omission::ContentOff)) {
                out.about().caveats.insert(super::caveat(omission));
                let note = Draft::bookkeeping("incomplete request", super::caveat(omission));
                out.add(note.mark_if(!is_whole, Marks::UNSURE));
            }
            let request =
                Request { evidence: Evidence::Log, is_incomplete: !is_whole, lacks_reply, ..exchange.request(out) };
            number = out.request(request);
        }
        self.conversations.response(at, &exchange, number, lists, out);
        self.calls.note(first, now.trace, now.scope, out.session());
        self.resume(now.trace, out);
    }

    /// The conversation that a request goes on with. A guardrail or a summariser has the id too, and is one of its own.
    fn continued(&self, exchange: &Exchange, now: Latest, lists: &Lists) -> Option<usize> {
        let accepts = |at: usize| {
            let ids = self.conversations[at].id.as_ref().zip(exchange.session.as_ref());
            self.latest[at].scope == now.scope && ids.is_none_or(|(one, other)| one == other)
        };
        let is_incomplete = now.content.omission.is_some();
        let by_trace = || self.conversation_at(now.trace, now.scope).filter(|&at| is_incomplete && accepts(at));
        let is_next_turn = |at: usize| {
            self.latest[at].trace != now.trace && (is_incomplete || self.conversations[at].is_set_up_as(exchange))
        };
        let by_id =
            || self.conversations.with_id(exchange.session.as_ref()?).find(|&at| accepts(at) && is_next_turn(at));
        self.conversations.by_history(exchange, lists, accepts).or_else(by_trace).or_else(by_id)
    }

    fn begin(&mut self, exchange: &Exchange, now: Latest, out: &mut Builder) -> usize {
        self.latest.push(Latest::default());
        let Some(&call) = now.scope.and_then(|tool| self.turns.get(&now.trace)?.calls.get(&tool)) else {
            return self.conversations.begin(exchange.session.clone(), out);
        };
        let thread = call.map(|call| {
            let tool = out.session().name(call).to_owned();
            let thread = out.agent(&format!("{tool}-{}", self.latest.len()));
            let task = out.session().text(call, Part::Content);
            out.amend(call, |draft| draft.tool(Tool::Agent, task));
            out.started_by(thread, call);
            thread
        });
        self.conversations.begin_in(thread)
    }
}

fn exchange(span: &Span, inference: &Inference, content: Content, conversation: Option<&str>) -> Exchange {
    // Some SDKs run the tools inside the request's span, and fail the span with them.
    let error = span.error.clone().filter(|_| content.output == List::default());
    let reply = Reply {
        place: span.end_place(),
        answer: if error.is_some() { Answer::Failed } else { Answer::Given },
        stop: inference.stop,
        id: inference.response,
        output: content.output,
        usage: inference.usage,
        error: error.unwrap_or_default(),
        ..Reply::default()
    };
    Exchange {
        place: span.place.clone(),
        model: inference.model.clone(),
        instructions: content.instructions,
        tools: content.tools,
        messages: content.input,
        session: conversation.map(str::to_owned),
        reply: Some(reply),
        ..Exchange::default()
    }
}

/// A span that lacks the system prompt or the tools is taken to have had those before it, unless its reply calls others.
fn carry_over(exchange: &mut Exchange, before: Content, lists: &Lists) {
    let is_offered = |call: BlockId| lists.backwards(before.tools).any(|tool| lists[tool].name == lists[call].name);
    let mut calls = lists.backwards(exchange.output()).filter(|&block| lists[block].kind == Kind::ToolCall);
    if exchange.tools == List::default() && calls.all(is_offered) {
        exchange.tools = before.tools;
    }
    if lists.len(exchange.instructions) == 0 {
        exchange.instructions = before.instructions;
    }
}

/// The messages whose delivery the next request decides: those that are new, and those that earlier spans left in doubt.
fn waiting(is_whole: bool, follows_incomplete: bool, out: &mut Builder) -> Vec<ItemId> {
    let session = out.session();
    let is_new = |id: &ItemId| session.timeline().delivery(out.thread, *id) == Delivery::Pending;
    let mut items: Vec<ItemId> = match is_whole && follows_incomplete {
        true => out.current(Zone::Messages).filter(|id| is_new(id) || session[*id].is(Marks::UNSURE)).collect(),
        false => out.current(Zone::Messages).rev().take_while(is_new).collect(),
    };
    items.sort_unstable();
    let is_unanswered = |&id: &ItemId| session[id].kind == Kind::ToolCall && session.result_of(id).is_none();
    let unanswered: Vec<ItemId> = items.iter().copied().filter(is_unanswered).filter(|_| !is_whole).collect();
    for call in unanswered {
        let result = results::unseen_result().with(Part::CallId, out.session().text(call, Part::CallId));
        items.push(out.push(result.about(call).because("The trace does not have this result.")));
    }
    items
}

/// The block of each waiting item that the span shows. `only` is what an incomplete span has of the messages.
fn held_of(
    waiting: &[ItemId],
    slots: &[(BlockId, ItemId)],
    only: Option<List>,
    lists: &Lists,
) -> HashMap<ItemId, BlockId> {
    let shown: Option<HashSet<BlockId>> = only.map(|list| lists.backwards(list).collect());
    // After such a span, what waits is among the last: only what the span added follows it.
    let recent = only.map_or(slots.len(), |list| waiting.len() + lists.len(list));
    let is_shown = |block| shown.as_ref().is_none_or(|shown| shown.contains(block));
    let held =
        slots.iter().rev().take(recent).filter(|(block, id)| waiting.binary_search(id).is_ok() && is_shown(block));
    held.map(|&(block, id)| (id, block)).collect()
}

/// `absence` is why a message left that the span lacks, if the span has them all.
fn decide(id: ItemId, block: Option<BlockId>, absence: Option<Why>, lists: &Lists, out: &mut Builder) {
    let item = out.session()[id];
    match (block, absence) {
        (Some(block), _) => {
            if item.is(Marks::UNSURE) {
                out.amend(id, |draft| draft.unmark(Marks::UNSURE));
            }
            if item.kind == Kind::ToolResult {
                results::deliver(id, &lists[block], out);
            }
        }
        // Should a capture show other words for an error, those are the framework's usual ones.
        (None, None) if item.status == Status::Failed => out.mark(id, Marks::UNSURE | Marks::ROUTINE),
        (None, None) => out.mark(id, Marks::UNSURE),
        (None, Some(_)) if item.is(Marks::UNSURE | Marks::SYNTHETIC) => out.exclude(id, Why::Expired, None),
        (None, Some(why)) if item.kind == Kind::ToolResult => {
            out.exclude(id, why, None);
            if out.session().call_of(id).is_some_and(|call| out.holds(call)) {
                out.amend(id, |draft| draft.axis(Axis::Entry).because("The next request has the call, and no result."));
            }
        }
        (None, Some(_)) => {}
    }
}
