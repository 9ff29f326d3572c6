//! What the provider shows the model of a request, where that is not all that was sent.
//!
//! Some blocks are orders to the provider: drop what came before, show this for one turn, offer or withdraw a tool.
//! And a response may say that the provider cleared old results or thinking from its request.

use foldhash::{HashMap, HashSet};

use super::block::Effect;
use super::{Block, BlockId, List, Lists};
use crate::session::{Kind, Role, fingerprint};
use crate::source::Store;
use crate::text::json::Json;

/// The provider's own words for what it cleared are not on record.
const CLEARED: &str = "[cleared by the provider]";

/// The state after some messages.
#[derive(Clone, Copy, Default)]
struct Rendered {
    shown: List,
    /// The same, without what the next user message clears.
    lasting: List,
    /// The blocks that offer and withdraw tools.
    changes: List,
}

/// Each list is rendered from its beginning's result, so a request costs only what it adds.
#[derive(Default)]
pub(super) struct Renderer {
    messages: HashMap<List, Rendered>,
    /// By a request's own tools and the changes to them.
    tools: HashMap<(List, List), List>,
}

/// What a request lets the provider clear, and how much its response says was cleared, from the oldest on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Clearing {
    pub may_clear_results: bool,
    kept_tools: Vec<String>,
    /// Whether a call's arguments go with its result, whatever the tool.
    clears_inputs: bool,
    /// The tools of which they do otherwise.
    cleared_inputs: Vec<String>,
    results: usize,
    thinking_turns: usize,
    /// The indexes of messages whose thinking the model did not get.
    dropped_thinking: Vec<usize>,
    /// The same, by the fingerprints of the ids of items.
    dropped_items: Vec<u64>,
}

impl Renderer {
    /// The tools and the messages that the model gets.
    pub fn render(&mut self, tools: List, messages: List, lists: &mut Lists) -> [List; 2] {
        let is_new = |&list: &List| lists.has_effects(list) && !self.messages.contains_key(&list);
        let new: Vec<List> = lists.beginnings(messages).take_while(is_new).collect();
        let start = new.last().map_or(messages, |&first| lists.parent(first));
        let plain = Rendered { shown: start, lasting: start, changes: List::default() };
        let mut rendered = self.messages.get(&start).copied().unwrap_or(plain);
        for list in new.into_iter().rev() {
            rendered = rendered.after(&lists.last_message(list), lists);
            self.messages.insert(list, rendered);
        }
        if rendered.changes == List::default() {
            return [tools, rendered.shown];
        }
        let changed = self.tools.entry((tools, rendered.changes));
        [*changed.or_insert_with(|| changed_tools(tools, rendered.changes, lists)), rendered.shown]
    }
}

impl Rendered {
    fn after(mut self, mut blocks: &[BlockId], lists: &mut Lists) -> Self {
        if let Some(at) = blocks.iter().rposition(|&block| lists[block].effect == Effect::Compacts) {
            self = Self::default();
            blocks = &blocks[at..];
        }
        let is_users = |block: &Block| {
            matches!(block.role, Role::User | Role::Tool) && !block.is_hosted && block.kind != Kind::Summary
        };
        if blocks.iter().any(|&block| is_users(&lists[block])) {
            self.shown = self.lasting;
        }
        let (changes, shown): (Vec<_>, Vec<_>) = blocks.iter().partition(|&&block| lists[block].changes_tools());
        let lasting: Vec<_> = shown.iter().copied().filter(|&block| lists[block].effect != Effect::Transient).collect();
        Self {
            shown: lists.push_blocks(self.shown, &shown),
            lasting: lists.push_blocks(self.lasting, &lasting),
            changes: lists.push_blocks(self.changes, &changes),
        }
    }
}

fn changed_tools(tools: List, changes: List, lists: &mut Lists) -> List {
    let mut offered: Vec<(BlockId, bool)> = lists.after(tools, 0).into_iter().map(|tool| (tool, true)).collect();
    for id in lists.after(changes, 0) {
        let change = &lists[id];
        let is_named = |tool: &Block| match change.name.is_empty() {
            true => !change.server.is_empty() && tool.server == change.server,
            false => tool.name == change.name,
        };
        let defines = change.effect == Effect::Offers && !change.text.is_empty();
        for (_, is_on) in offered.iter_mut().filter(|(tool, _)| is_named(&lists[*tool])) {
            *is_on = change.effect == Effect::Offers;
        }
        if defines {
            offered.retain(|(tool, _)| !is_named(&lists[*tool]));
            offered.push((id, true));
        }
    }
    offered
        .into_iter()
        .filter(|&(_, is_on)| is_on)
        .fold(List::default(), |list, (tool, _)| lists.push_blocks(list, &[tool]))
}

impl Clearing {
    pub fn allowed_by(request: Json) -> Self {
        let edits = request.get("context_management").get("edits").elements();
        let names = |key| {
            edits.clone().flat_map(|edit| edit.get(key).elements()).map(|name| name.text().into_owned()).collect()
        };
        Self {
            may_clear_results: edits.clone().any(|edit| edit.get("type").starts_with("clear_tool_uses")),
            kept_tools: names("exclude_tools"),
            clears_inputs: edits.clone().any(|edit| edit.get("clear_tool_inputs").is_true()),
            cleared_inputs: names("clear_tool_inputs"),
            ..Self::default()
        }
    }

    pub fn as_reported(&self, response: Json) -> Self {
        let edits = || response.get("context_management").get("applied_edits").elements();
        let count =
            |key| edits().filter_map(|edit| usize::try_from(edit.get(key).int()?).ok()).fold(0, usize::saturating_add);
        let changes = response.get("input_transformations").elements();
        let dropped = changes.clone().filter(|change| change.get("type").word() == "thinking_dropped");
        let removed = changes.filter(|change| change.get("action").word() == "removed");
        Self {
            results: count("cleared_tool_uses"),
            thinking_turns: count("cleared_thinking_turns"),
            dropped_thinking: dropped
                .filter_map(|change| change.get("path").word().split('.').nth(1)?.parse().ok())
                .collect(),
            dropped_items: removed.map(|change| fingerprint(change.get("id").raw())).collect(),
            ..self.clone()
        }
    }

    pub fn is_none(&self) -> bool {
        self.results == 0
            && self.thinking_turns == 0
            && self.dropped_thinking.is_empty()
            && self.dropped_items.is_empty()
    }

    /// The oldest results, and the calls whose arguments go with them.
    fn cleared_uses(&self, shown: List, lists: &Lists) -> HashSet<BlockId> {
        let is_among = |names: &[String], call: BlockId| names.iter().any(|name| **name == *lists[call].name);
        let mut calls: HashMap<&str, BlockId> = HashMap::default();
        let mut cleared = HashSet::default();
        let mut results = 0;
        for id in lists.after(shown, 0) {
            let block = &lists[id];
            let call = calls.get(&*block.call_id).copied();
            if results == self.results {
                break;
            } else if block.kind == Kind::ToolCall {
                calls.insert(&block.call_id, id);
            } else if block.kind == Kind::ToolResult && !call.is_some_and(|call| is_among(&self.kept_tools, call)) {
                results += 1;
                cleared.insert(id);
                cleared.extend(call.filter(|&call| self.clears_inputs || is_among(&self.cleared_inputs, call)));
            }
        }
        cleared
    }

    /// `sent` are the request's messages, which the response's indexes refer to, and `shown` those as rendered.
    pub fn apply(&self, sent: List, shown: List, lists: &mut Lists, store: &Store) -> List {
        let sent = lists.messages(sent);
        let dropped = self.dropped_thinking.iter().filter_map(|&at| sent.get(at).copied());
        let dropped = dropped.chain(self.dropped_items.iter().filter_map(|&id| lists.item(id)));
        let dropped: HashSet<BlockId> = dropped.flat_map(|message| lists.blocks_of(message)).copied().collect();
        let uses = self.cleared_uses(shown, lists);
        // Turns that have thinking, this one included once it has any.
        let mut turns = 0;
        let mut is_counted = false;
        let mut cleared = List::default();
        for message in lists.messages(shown) {
            let mut blocks = Vec::new();
            for id in lists.blocks_of(message).to_vec() {
                let block = &lists[id];
                match block.kind {
                    Kind::Prompt => is_counted = false,
                    Kind::Thinking => turns += usize::from(!std::mem::replace(&mut is_counted, true)),
                    _ => {}
                }
                if uses.contains(&id) {
                    let stand_in = Block {
                        name: block.name.clone(),
                        call_id: block.call_id.clone(),
                        effect: Effect::Cleared,
                        ..Block::new(block.kind, block.role, CLEARED)
                    };
                    blocks.push(lists.intern(stand_in, store));
                } else if block.kind != Kind::Thinking || turns > self.thinking_turns && !dropped.contains(&id) {
                    blocks.push(id);
                }
            }
            cleared = lists.push_blocks(cleared, &blocks);
        }
        cleared
    }
}
