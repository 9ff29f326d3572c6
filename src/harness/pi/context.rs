//! Keeps the session's context equal to what pi would send from the current leaf.
//!
//! While entries follow one another the context only grows, and a plain rewind shortens it. Another branch, a compaction or a change of model makes it anew
//! from the path, which is read no further back than the last compaction keeps.

use foldhash::{HashMap, HashSet};

use super::system::{Change, System};
use crate::harness::open_calls::stock_result;
use crate::harness::tree::{NodeId, Tree};
use crate::harness::writers::Switches;
use crate::session::{Axis, Builder, ItemId, Kind, Marks, Name, Part, Role, Status, Why, Zone};
use crate::text::json::Json;

/// What an entry does to the context, beyond adding its own items.
pub enum Effect {
    System(Vec<Change>),
    Compaction {
        summary: ItemId,
        first_kept: Option<NodeId>,
        system: Option<Vec<Change>>,
    },
    /// `by` is the replacement, or the note of an edit that only removes.
    Edit {
        target: NodeId,
        by: ItemId,
    },
}

#[derive(Default)]
pub struct Context {
    effects: HashMap<NodeId, Effect>,
    system: System,
    /// Calls in the context that no result has followed yet.
    waiting: Vec<ItemId>,
    /// For a call that got no result, the one that pi makes up.
    made_up: HashMap<ItemId, ItemId>,
    /// The model and API of the last request. Thinking goes only to the model that wrote it.
    model: (Name, Name),
    has_thinking: bool,
    /// By entry: whether calls were waiting after it.
    had_waiting: Vec<bool>,
    switches: Switches,
}

impl Context {
    pub fn note(&mut self, node: NodeId, effect: Effect) {
        self.effects.insert(node, effect);
    }

    /// Applies the effect of the entry that has just become the leaf.
    pub fn arrive(&mut self, tree: &Tree, node: NodeId, out: &mut Builder) {
        match self.effects.get(&node) {
            Some(Effect::System(changes)) => {
                self.system.apply(changes);
                self.system.publish(out);
            }
            Some(&Effect::Compaction { summary, .. }) => {
                self.rebuild(tree, Some(node), Why::Compacted, Some(summary), out)
            }
            // pi itself edits out every failed attempt, which was never in the context.
            Some(&Effect::Edit { target, .. })
                if tree.items(target).all(|id| out.session()[id].axis != Axis::Message) => {}
            Some(&Effect::Edit { by, .. }) => {
                let why = if out.session()[by].is(Marks::STAND_IN) { Why::Edited } else { Why::Removed };
                self.rebuild(tree, Some(node), why, Some(by), out);
            }
            None => {}
        }
        self.had_waiting.push(!self.waiting.is_empty());
    }

    pub fn move_to(&mut self, tree: &Tree, leaf: Option<NodeId>, out: &mut Builder) {
        let Some(undone) = leaf.and_then(|leaf| self.plain_rewind(tree, leaf)) else {
            self.rebuild(tree, leaf, Why::Branch, None, out);
            return self.switches.count(out.current(Zone::Messages).count());
        };
        self.waiting.clear();
        for id in undone.into_iter().flat_map(|node| tree.items(node)) {
            // A made-up result stands in whichever entry first needed it, and leaves with its call.
            let made_up = self.made_up.get(&id).copied();
            for id in made_up.into_iter().chain([id]) {
                if out.session()[id].thread == out.thread {
                    out.exclude(id, Why::Branch, None);
                }
            }
        }
    }

    /// The entries that going back to this one undoes, if dropping their messages is all that it takes.
    fn plain_rewind(&self, tree: &Tree, leaf: NodeId) -> Option<Vec<NodeId>> {
        let undone = path_back_to(tree, leaf)?;
        let is_settled = self.had_waiting.get(leaf as usize) == Some(&false);
        (is_settled && !undone.iter().any(|node| self.effects.contains_key(node))).then_some(undone)
    }

    /// Whether an entry with this parent goes back to an abandoned branch, and the log has done that too often.
    pub fn is_costly_switch(&self, tree: &Tree, parent: Json) -> bool {
        self.switches.are_too_costly(tree.next() as usize)
            && tree.find(parent).is_some_and(|parent| path_back_to(tree, parent).is_none())
    }

    /// `provider/model`, which is seldom another than that of the last request.
    pub fn model_name(&self, message: Json, out: &mut Builder) -> Name {
        let [provider, model] = ["provider", "model"].map(|key| message.get(key));
        let last = out.session()[self.model.0].as_bytes();
        match last.strip_prefix(provider.escaped()).and_then(|rest| rest.strip_prefix(b"/")) == Some(model.escaped()) {
            true => self.model.0,
            false => out.intern(&[provider.word(), model.word()].join("/")),
        }
    }

    /// Makes the context right for a request to this model.
    pub fn prepare(&mut self, tree: &Tree, leaf: Option<NodeId>, model: (Name, Name), out: &mut Builder) {
        if std::mem::replace(&mut self.model, model) != model && self.has_thinking && drops_thinking(out) {
            self.rebuild(tree, leaf, Why::Expired, None, out);
        }
        self.close_calls(out);
    }

    pub fn wrote(&mut self, id: ItemId, out: &Builder) {
        match out.session()[id].kind {
            Kind::ToolCall => self.waiting.push(id),
            Kind::Thinking => self.has_thinking = true,
            _ => {}
        }
    }

    pub fn answered(&mut self, call: Option<ItemId>) {
        // Results come in the order of their calls, so this finds the call at once.
        if let Some(at) = self.waiting.iter().position(|&waiting| Some(waiting) == call) {
            self.waiting.remove(at);
        }
    }

    /// A call that has a result on another branch only.
    pub fn waiting_call(&self, id: Json, out: &Builder) -> Option<ItemId> {
        self.waiting.iter().copied().take(64).find(|&call| out.session().read(call, Part::CallId) == id.text())
    }

    /// The talk goes on, so pi makes up a result for every call that has none.
    pub fn close_calls(&mut self, out: &mut Builder) {
        for call in std::mem::take(&mut self.waiting) {
            let result = self.make_up(call, out);
            out.include(result);
        }
    }

    fn make_up(&mut self, call: ItemId, out: &mut Builder) -> ItemId {
        *self.made_up.entry(call).or_insert_with(|| {
            let real = out.session().result_of(call);
            let draft = stock_result(out.session(), call, "No result provided").mark(Marks::ERROR_FLAG);
            // A call that did get a result, which an edit or a branch has since left out, stays linked to that one.
            out.add(match real {
                Some(real) => draft.kind(Kind::Injection).status(Status::None).about(real).mark(Marks::STAND_IN),
                None => draft,
            })
        })
    }

    fn rebuild(&mut self, tree: &Tree, leaf: Option<NodeId>, why: Why, by: Option<ItemId>, out: &mut Builder) {
        let (summary, path) = self.replay(tree, leaf);
        self.system.publish(out);
        let edit = |node| match self.effects.get(node) {
            Some(&Effect::Edit { target, by }) => Some((target, by)),
            _ => None,
        };
        let edits: HashMap<NodeId, ItemId> = path.iter().filter_map(edit).collect();
        let mut messages = Vec::from_iter(summary);
        for node in path {
            match edits.get(&node) {
                Some(&by) => messages.extend(Some(by).filter(|&by| out.session()[by].is(Marks::STAND_IN))),
                None if self.effects.contains_key(&node) => {}
                None => messages.extend(tree.items(node).filter(|&id| self.is_sent(id, out))),
            }
        }
        let messages = self.with_made_up_results(&messages, out);
        out.set(Zone::Messages, &messages, why, by);
    }

    /// Sets the prompt and tools for a leaf. Returns the last summary, and the entries that are sent after it.
    fn replay(&mut self, tree: &Tree, leaf: Option<NodeId>) -> (Option<ItemId>, Vec<NodeId>) {
        let is_compaction = |node: &NodeId| matches!(self.effects.get(node), Some(Effect::Compaction { .. }));
        let mut path: Vec<NodeId> = tree.ancestry(leaf).take_while(|node| !is_compaction(node)).collect();
        let compaction = path.last().map_or(leaf, |&oldest| tree.parent(oldest));
        let (summary, first_kept, base) = match compaction.and_then(|node| self.effects.get(&node)) {
            Some(Effect::Compaction { summary, first_kept, system }) => {
                (Some(*summary), *first_kept, system.as_deref())
            }
            _ => (None, None, Some(&[][..])),
        };
        if let Some(base) = base {
            self.system = System::default();
            self.system.apply(base);
            for node in path.iter().rev() {
                if let Some(Effect::System(changes)) = self.effects.get(node) {
                    self.system.apply(changes);
                }
            }
        }
        let kept: Vec<NodeId> =
            tree.ancestry(compaction).take_while(|&node| first_kept.is_some_and(|first| node >= first)).collect();
        if kept.last().copied() == first_kept {
            path.extend(kept);
        }
        path.reverse();
        (summary, path)
    }

    fn is_sent(&self, id: ItemId, out: &Builder) -> bool {
        let item = &out.session()[id];
        let author = || out.session()[item.thread].request(item.request()?).map(|request| (request.model, request.api));
        let foreign = item.kind == Kind::Thinking && drops_thinking(out) && author() != Some(self.model);
        is_own_message(id, out) && !foreign
    }

    fn with_made_up_results(&mut self, messages: &[ItemId], out: &mut Builder) -> Vec<ItemId> {
        let session = out.session();
        let call_of = |&id: &ItemId| {
            let result = session.original_of(id).unwrap_or(id);
            session.call_of(result).filter(|_| session[result].kind == Kind::ToolResult)
        };
        let answered: HashSet<ItemId> = messages.iter().filter_map(call_of).collect();
        let mut complete = Vec::with_capacity(messages.len());
        let mut unanswered = Vec::<ItemId>::new();
        for &id in messages {
            let item = out.session()[id];
            let same_reply = unanswered.last().is_some_and(|&call| out.session()[call].request() == item.request());
            if item.role != Role::Tool && !same_reply {
                complete.extend(unanswered.drain(..).map(|call| self.make_up(call, out)));
            }
            if item.kind == Kind::ToolCall && !answered.contains(&id) {
                unanswered.push(id);
            }
            complete.push(id);
        }
        self.waiting = unanswered;
        complete
    }
}

/// The entries from the latest back to just after an ancestor of it. `None` if that one is on another branch.
fn path_back_to(tree: &Tree, ancestor: NodeId) -> Option<Vec<NodeId>> {
    let later: Vec<NodeId> = tree.ancestry(tree.last()).take_while(|&node| node > ancestor).collect();
    let reached = later.last().map_or(tree.last(), |&oldest| tree.parent(oldest));
    (reached == Some(ancestor)).then_some(later)
}

/// An entry's items also include the results that were made up before it, and the messages of its sub-agents.
pub fn is_own_message(id: ItemId, out: &Builder) -> bool {
    let item = &out.session()[id];
    item.axis == Axis::Message && item.thread == out.thread && !item.is(Marks::SYNTHETIC)
}

/// Versions that log no system messages send another model's thinking as plain text.
fn drops_thinking(out: &Builder) -> bool {
    out.session()[out.thread].tools_known
}
