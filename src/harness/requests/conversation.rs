//! One conversation: turns what each request adds, keeps and drops into items and their stays in the context.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::items;
use crate::api::{Api, BlockId, Exchange, List, Lists};
use crate::session::{
    Answer, Axis, Builder, Caller, Draft, ItemId, Kind, Marks, Role, Screen, Status, ThreadId, Why, Zone,
};

/// How many calls from earlier responses may still get their results.
const MAX_UNDER_WAY: usize = 64;

/// How far from either end of the messages an incomplete list of them is looked for.
const MAX_UNLISTED: usize = 256;

type Slot = (BlockId, ItemId);

#[derive(Default)]
pub struct Conversation {
    pub id: Option<String>,
    /// `None` if another conversation was asked for. This one is then only told apart from it.
    thread: Option<ThreadId>,
    /// The last request's system prompt, tools and messages, as the model got them.
    lists: [List; 3],
    /// Its messages as they were sent, which the next request repeats.
    sent: List,
    /// Whether any request may have offered tools that it does not name.
    has_unlisted_tools: bool,
    /// The item for each block of those. After the messages comes the reply, which the next request should repeat.
    slots: [Vec<Slot>; 3],
    /// What the model wrote in answer to the last request, if that is known and it answered.
    reply: Option<Vec<BlockId>>,
    /// Calls that wait for a result.
    calls: Vec<(BlockId, ItemId)>,
    /// The last request's messages are known only in part, so the slots hold more than its list.
    is_incomplete: bool,
}

impl Conversation {
    pub fn new(id: Option<String>, thread: Option<ThreadId>) -> Self {
        Self { id, thread, ..Self::default() }
    }

    pub fn thread(&self) -> Option<ThreadId> {
        self.thread
    }

    pub fn messages(&self) -> List {
        self.sent
    }

    /// The messages in the context, each with its item.
    pub fn message_items(&self) -> &[Slot] {
        &self.slots[2]
    }

    /// Whether a request that repeats the last one's messages and adds these is the next in this conversation.
    /// Many conversations open with the same words, and only the reply tells them apart.
    pub fn goes_on_with(&self, added: &[BlockId]) -> bool {
        self.reply.as_ref().is_none_or(|reply| reply.iter().any(|block| added.contains(block)))
    }

    pub fn is_set_up_as(&self, exchange: &Exchange) -> bool {
        let [instructions, tools, _] = exchange.lists();
        self.lists[1] == tools && (tools != List::default() || self.lists[0] == instructions)
    }

    /// Takes note of a gap in the file or an unknown block, which may hold the results of the calls that are open.
    pub fn interrupt(&self, out: &mut Builder) {
        self.calls.iter().for_each(|&(_, call)| out.mark(call, Marks::RESULT_UNLOGGED));
    }

    /// Adds a request, and returns its number. `has_inserts` says that the harness puts tagged text in user messages.
    pub fn request(&mut self, exchange: &Exchange, lists: &Lists, has_inserts: bool, out: &mut Builder) -> u32 {
        self.take_context(exchange, lists, has_inserts, true, out);
        if self.thread.is_none() {
            return 0;
        }
        let request = exchange.request(out);
        out.request(request)
    }

    /// Makes the context that of a request. Unless its messages are known whole, those that it lacks are taken to stay.
    pub fn take_context(
        &mut self,
        exchange: &Exchange,
        lists: &Lists,
        has_inserts: bool,
        is_whole: bool,
        out: &mut Builder,
    ) {
        let mut before = std::mem::replace(&mut self.lists, exchange.lists());
        self.sent = exchange.messages;
        if std::mem::replace(&mut self.is_incomplete, !is_whole) {
            before[2] = List::default();
        }
        let answered = self.reply.take().is_some();
        let Some(thread) = self.thread else { return };
        out.thread = thread;
        if exchange.lacks_start {
            out.thread_mut(thread).lacks_start = true;
        }
        // With no response on record, the request is the first to show what the model wrote.
        let unrecorded = if answered { 0 } else { out.session()[thread].last_request() };
        let mut in_order = true;
        for (index, list) in exchange.lists().into_iter().enumerate() {
            let only_adds = index == 2 && !is_whole;
            let kept = if only_adds { self.slots[2].len() } else { lists.shared(before[index], list) };
            let tail = if only_adds { self.unseen(list, lists) } else { lists.after(list, kept) };
            in_order &= self.update(index, kept, &tail, lists, (unrecorded, has_inserts), out);
        }
        for zone in [Zone::Instructions, Zone::Tools, Zone::Messages].into_iter().filter(|_| !in_order) {
            let items = self.slots.iter().flatten().map(|&(_, id)| id);
            let items: Vec<_> = items.filter(|&id| out.holds(id) && out.session()[id].role.zone() == zone).collect();
            out.set(zone, &items, Why::Expired, None);
        }
        self.know_tools(exchange, lists, out);
    }

    /// The blocks of a list that the messages so far do not have.
    fn unseen(&self, list: List, lists: &Lists) -> Vec<BlockId> {
        let mut blocks = lists.after(list, 0);
        let mut seen: HashMap<BlockId, usize> = blocks.iter().map(|&block| (block, 0)).collect();
        // A list that is cut has the start of the messages, and a window has their end.
        let reach = blocks.len() + MAX_UNLISTED;
        let (start, rest) = self.slots[2].split_at(reach.min(self.slots[2].len()));
        for (block, _) in start.iter().chain(rest.iter().rev().take(reach)).take_while(|_| !blocks.is_empty()) {
            seen.entry(*block).and_modify(|count| *count += 1);
        }
        blocks.retain(|block| {
            let count = seen.entry(*block).or_default();
            std::mem::replace(count, count.saturating_sub(1)) == 0
        });
        blocks
    }

    fn know_tools(&mut self, exchange: &Exchange, lists: &Lists, out: &mut Builder) {
        self.has_unlisted_tools |= exchange.has_unlisted_tools(lists);
        // These APIs keep a history, and no tools with it.
        let is_whole = !exchange.partial || matches!(exchange.api, Some(Api::Responses | Api::Interactions));
        let thread = &out.session()[out.thread];
        let has_list = lists.len(exchange.tools) > 0 || !thread.definitions().is_empty();
        let is_known = !self.has_unlisted_tools && (thread.tools_known || is_whole && has_list);
        if is_known != thread.tools_known {
            out.thread_mut(out.thread).tools_known = is_known;
        }
    }

    /// Replaces one list's blocks after the first `kept`. Returns whether the context is still in the right order.
    fn update(
        &mut self,
        index: usize,
        kept: usize,
        tail: &[BlockId],
        lists: &Lists,
        (unrecorded, has_inserts): (u32, bool),
        out: &mut Builder,
    ) -> bool {
        let released = self.slots[index].split_off(kept.min(self.slots[index].len()));
        let mut spare: HashMap<BlockId, VecDeque<ItemId>> = HashMap::default();
        released.iter().for_each(|&(block, id)| spare.entry(block).or_default().push_back(id));
        let reused: Vec<_> = tail.iter().map(|block| spare.get_mut(block).and_then(VecDeque::pop_front)).collect();
        let gone: Vec<Slot> = released.into_iter().filter(|(block, id)| spare[block].contains(id)).collect();
        let rewound = reused.iter().all(Option::is_none) && is_rewind(&gone, kept, out);
        let mut edited: HashMap<(Role, &str), ItemId> = (gone.iter().map(|&(block, id)| (&lists[block], id)))
            .filter(|(block, _)| matches!(block.kind, Kind::ToolCall | Kind::ToolResult) && !block.call_id.is_empty())
            .map(|(block, id)| ((block.role, &*block.call_id), id))
            .collect();
        for (&block, reused) in tail.iter().zip(&reused) {
            let leading =
                self.slots[index].last().is_none_or(|&(_, id)| out.session()[id].role.zone() != Zone::Messages);
            let own = &lists[block];
            let may_stand_in = own.kind == Kind::ToolResult || own.is_cleared();
            let original = may_stand_in.then(|| edited.remove(&(own.role, &*own.call_id))).flatten();
            let id = match (*reused, original) {
                (Some(id), _) => id,
                (None, Some(original)) => stand_in(original, block, lists, out),
                (None, None) => {
                    let draft = items::draft(&lists[block], leading, has_inserts, &out.session().store);
                    let is_of_response = lists[block].role == Role::Assistant || lists[block].is_hosted;
                    let number = if is_of_response { unrecorded } else { 0 };
                    self.add(draft.answers(number), block, lists, out)
                }
            };
            self.append(index, (block, id), out);
        }
        let session = out.session();
        let mut added = self.slots[index].iter().rev().take(tail.len()).map(|&(_, id)| id);
        let summary = added.find(|&id| session[id].kind == Kind::Summary && session.first_request(id).is_none());
        for (_, id) in gone {
            let why = match out.session()[id].kind {
                _ if summary.is_some() => Why::Compacted,
                Kind::System | Kind::Injection | Kind::Thinking => Why::Expired,
                _ if rewound => Why::Branch,
                _ => Why::Removed,
            };
            out.exclude(id, why, summary);
        }
        let in_place = self.slots[index].iter().rev().take(tail.len()).rev().is_sorted_by_key(|&(_, id)| id);
        in_place && (index == 2 || tail.is_empty())
    }

    /// A note stands in the list, and is not for the model.
    fn append(&mut self, index: usize, slot @ (_, id): Slot, out: &mut Builder) {
        if out.session()[id].kind != Kind::Note {
            out.include(id);
        }
        self.slots[index].push(slot);
    }

    fn add(&mut self, draft: Draft, block: BlockId, lists: &Lists, out: &mut Builder) -> ItemId {
        let own = &lists[block];
        let answers = |&(call, _): &Slot| match own.call_id.is_empty() {
            true => own.name.is_empty() || own.name == lists[call].name,
            false => own.call_id == lists[call].call_id,
        };
        let call = (own.kind == Kind::ToolResult).then(|| self.calls.iter().position(answers)).flatten();
        let call =
            call.map(|at| if own.status == Status::Running { self.calls[at].1 } else { self.calls.remove(at).1 });
        // A trace has a tool's own record of its result before any request holds that.
        let known = call.and_then(|call| out.session().result_of(call));
        let known = known.filter(|&result| out.session()[result].status != Status::Running);
        let id = known.unwrap_or_else(|| out.add(draft.about(call)));
        if own.kind == Kind::Unknown {
            self.interrupt(out);
        } else if own.kind == Kind::ToolCall {
            // An id that comes again, or none at all, belongs to the newer call once the talk has gone on.
            let request = out.session()[id].request();
            if self.calls.last().is_some_and(|&(_, last)| out.session()[last].request() != request) {
                let session = out.session();
                let is_under_way =
                    |call: ItemId| session[call].caller == Caller::Provider || session.result_of(call).is_some();
                self.calls.retain(|&(other, call)| is_under_way(call) && lists[other].call_id != own.call_id);
                self.calls.drain(..self.calls.len().saturating_sub(MAX_UNDER_WAY));
            }
            self.calls.push((block, id));
        }
        id
    }

    /// Adds the response to the request with this number.
    pub fn response(&mut self, exchange: &Exchange, number: u32, lists: &Lists, out: &mut Builder) {
        let Some(reply) = &exchange.reply else { return };
        let blocks = lists.after(reply.output, 0);
        let is_latest = exchange.messages == self.messages();
        if reply.answer == Answer::Given && is_latest && !blocks.is_empty() {
            self.reply = Some(blocks.clone());
        }
        let Some(thread) = self.thread else { return };
        out.thread = thread;
        let known = exchange.request(out);
        if let Some(request) = out.request_mut(number) {
            request.answer = known.answer;
            request.stop = known.stop;
            request.usage = known.usage;
            request.response = known.response;
        }
        self.know_tools(exchange, lists, out);
        let is_kept = reply.answer == Answer::Given && is_latest;
        let unfinished = lists.after(reply.unfinished, 0).into_iter().map(|block| (block, false));
        for (block, is_kept) in blocks.into_iter().map(|block| (block, is_kept)).chain(unfinished) {
            let own = &lists[block];
            if own.changes_tools() || own.kind == Kind::Thinking && own.text.is_empty() {
                continue;
            }
            let draft = items::draft(own, false, false, &out.session().store).answers(number);
            // A result inside a response was read in writing it, whoever ran the tool.
            let draft = if own.kind == Kind::ToolResult { draft.caller(Caller::Provider) } else { draft };
            if is_kept {
                let id = self.add(draft, block, lists, out);
                self.append(2, (block, id), out);
            } else {
                let draft = draft.axis(Axis::Entry).mark(Marks::ABORTED).mark_if(reply.is_resumable, Marks::UNSURE);
                self.add(draft.because("The response broke off."), block, lists, out);
            }
        }
        if !reply.error.is_empty() {
            let reason =
                if reply.answer == Answer::Given { "Why the provider stopped." } else { "The request failed." };
            let draft = Draft::new(Kind::Note, reply.error.clone()).name("error").screen(Screen::Unknown);
            out.add(draft.answers(number).mark(Marks::ABORTED).because(reason));
        }
    }
}

/// Whether all that is gone is the end of the conversation from a prompt on, as when a user edits one.
fn is_rewind(gone: &[Slot], kept: usize, out: &Builder) -> bool {
    kept > 0 && gone.first().is_some_and(|&(_, id)| out.session()[id].kind == Kind::Prompt)
}

/// The same call or its result has other text than in the last request.
fn stand_in(original: ItemId, block: BlockId, lists: &Lists, out: &mut Builder) -> ItemId {
    let first = out.session().original_of(original);
    let draft = lists[block].draft().kind(Kind::Injection).screen(Screen::Hidden).mark(Marks::STAND_IN);
    let id = out.add(
        draft.about(first.unwrap_or(original)).because("A later request has this in place of what was first sent."),
    );
    out.exclude(original, Why::Edited, Some(id));
    id
}
