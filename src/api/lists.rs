//! Lists of messages, with every block and every shared beginning kept once.
//!
//! Each request repeats the conversation so far. As paths in one tree, they cost only what they add, and what two
//! requests do not share is found without looking at what they do.

use foldhash::HashMap;

use super::block::Effect;
use super::{Block, decode};
use crate::session::{Kind, Media, Role, Text, fingerprint};
use crate::source::Store;
use crate::text::json::Json;

/// Equal blocks have the same id, wherever they stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MessageId(u32);

/// The default is the empty list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct List(u32);

/// What the elements of a list are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Instructions,
    Tool,
    /// Converse keeps its tools in this. Gemini has a setting of the same name, with none.
    ToolConfig,
    Input,
    Output,
}

#[derive(Clone, Copy)]
struct Node {
    parent: List,
    /// The first list that was found to go on from this one, or the empty list. Most have no other.
    first_child: List,
    message: MessageId,
    messages: u32,
    blocks: u32,
    traits: Traits,
}

bitflags::bitflags! {
    /// What some block of a list is.
    #[derive(Clone, Copy)]
    struct Traits: u8 {
        const TOOL = 1;
        const EFFECT = 1 << 1;
        /// It may offer tools that no block names.
        const UNLISTED_TOOLS = 1 << 2;
    }
}

impl Traits {
    fn of(block: &Block) -> Self {
        let is_tool = block.role == Role::Definition;
        let mut traits = Self::empty();
        traits.set(Self::TOOL, is_tool);
        traits.set(Self::EFFECT, block.effect != Effect::None);
        traits.set(Self::UNLISTED_TOOLS, is_tool && block.is_sealed || block.kind == Kind::Unknown);
        traits
    }
}

pub struct Lists {
    blocks: Vec<Block>,
    block_ids: HashMap<u64, BlockId>,
    messages: Vec<Box<[BlockId]>>,
    message_ids: HashMap<Box<[BlockId]>, MessageId>,
    /// By the fingerprint of their JSON, which spares decoding a message each time that it is repeated.
    decoded: HashMap<(Element, u64), MessageId>,
    /// The items of responses, by the fingerprint of their id, which a later request may send in their place.
    items: HashMap<u64, MessageId>,
    /// By a reply as a client repeats it: the start that its request had written for the model, and the model's own part.
    prefilled: HashMap<BlockId, [BlockId; 2]>,
    /// Whether the model read anything whose text no block has.
    pub has_sealed: bool,
    nodes: Vec<Node>,
    other_children: HashMap<(List, MessageId), List>,
}

impl Default for Lists {
    fn default() -> Self {
        Self {
            blocks: Vec::new(),
            block_ids: HashMap::default(),
            messages: vec![Box::default()],
            message_ids: HashMap::default(),
            decoded: HashMap::default(),
            items: HashMap::default(),
            prefilled: HashMap::default(),
            has_sealed: false,
            nodes: vec![Node {
                parent: List::default(),
                first_child: List::default(),
                message: MessageId(0),
                messages: 0,
                blocks: 0,
                traits: Traits::empty(),
            }],
            other_children: HashMap::default(),
        }
    }
}

impl std::ops::Index<BlockId> for Lists {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }
}

impl Lists {
    pub fn decode(&mut self, element: Element, value: Json, store: &Store) -> MessageId {
        let is_reference = value.get("type").word() == "item_reference"
            || value.members().all(|(key, value)| key == "id" || value.is_null());
        if is_reference && let Some(&item) = self.items.get(&fingerprint(value.get("id").raw())) {
            return item;
        }
        let key = (element, fingerprint(value.raw()));
        if let Some(&known) = self.decoded.get(&key) {
            return known;
        }
        let mut blocks = Vec::new();
        match element {
            Element::Instructions => decode::instructions(value, &mut blocks),
            Element::Tool => decode::tool(value, &mut blocks),
            Element::ToolConfig => value.get("tools").elements().for_each(|tool| decode::tool(tool, &mut blocks)),
            Element::Input => decode::message(value, Role::User, &mut blocks),
            Element::Output => decode::message(value, Role::Assistant, &mut blocks),
        }
        let mut ids = Vec::with_capacity(blocks.len());
        for block in blocks {
            let id = self.intern(block, store);
            match self.prefilled.get(&id).filter(|_| element == Element::Input) {
                Some(parts) => ids.extend(parts),
                None => ids.push(id),
            }
        }
        let id = self.message_of(ids.into());
        self.decoded.insert(key, id);
        if element == Element::Output && value.get("id").is_string() {
            self.items.insert(fingerprint(value.get("id").raw()), id);
        }
        id
    }

    /// Where a request ends in the start of a reply, later ones have that and the response's first text as one block.
    pub(super) fn note_prefill(&mut self, messages: List, output: List, store: &Store) {
        let is_reply = |block: &BlockId| self[*block].kind == Kind::Reply;
        let Some(start) = self.backwards(messages).next().filter(is_reply) else { return };
        let Some(rest) = self.backwards(output).last().filter(is_reply) else { return };
        let text = Text::join([self[start].text.clone(), self[rest].text.clone()], "");
        let whole = self.intern(Block::said(Role::Assistant, text), store);
        self.prefilled.insert(whole, [start, rest]);
    }

    /// The item of a response, by the fingerprint of its id.
    pub(super) fn item(&self, id: u64) -> Option<MessageId> {
        self.items.get(&id).copied()
    }

    fn message_of(&mut self, blocks: Box<[BlockId]>) -> MessageId {
        *self.message_ids.entry(blocks).or_insert_with_key(|blocks| {
            self.messages.push(blocks.clone());
            MessageId(self.messages.len() as u32 - 1)
        })
    }

    pub(super) fn intern(&mut self, block: Block, store: &Store) -> BlockId {
        let text = block.text.read(store);
        let block = block.checked(&text);
        self.has_sealed |= block.is_sealed || block.text.has_media() && Media::may_hold_text(&text);
        // Clients decode a call's arguments and encode them again in their own way.
        let text = if block.kind == Kind::ToolCall { super::content::canonical(&text) } else { text };
        let Block { kind, role, name, call_id, server, error, status, exit_code, effect, .. } = &block;
        let labels = format!("{:?}", (kind, role, name, call_id, server, error, status, exit_code, effect));
        *self.block_ids.entry(fingerprint(text) ^ fingerprint(labels).rotate_left(1)).or_insert_with(|| {
            self.blocks.push(block);
            BlockId(self.blocks.len() as u32 - 1)
        })
    }

    /// Appends a message of these blocks, unless there are none.
    pub(super) fn push_blocks(&mut self, list: List, blocks: &[BlockId]) -> List {
        if blocks.is_empty() {
            return list;
        }
        let message = self.message_of(blocks.into());
        self.push(list, message)
    }

    /// Appends an array's elements, or any other value as one element.
    pub(super) fn extend(&mut self, list: List, element: Element, value: Json, store: &Store) -> List {
        let single = Some(value).filter(|value| value.exists() && !value.is_array());
        value.elements().chain(single).fold(list, |list, each| {
            let message = self.decode(element, each, store);
            self.push(list, message)
        })
    }

    pub fn push(&mut self, parent: List, message: MessageId) -> List {
        let first = self.node(parent).first_child;
        if first == List::default() {
            let list = self.push_unshared(parent, message);
            self.nodes[parent.0 as usize].first_child = list;
            return list;
        }
        if self.node(first).message == message {
            return first;
        }
        self.other_children.get(&(parent, message)).copied().unwrap_or_else(|| {
            let list = self.push_unshared(parent, message);
            self.other_children.insert((parent, message), list);
            list
        })
    }

    /// Unlike [`push`](Self::push), this gives a list that no other is found to begin with.
    pub(super) fn push_unshared(&mut self, parent: List, message: MessageId) -> List {
        let node = self.node(parent);
        let added = &self.messages[message.0 as usize];
        let blocks = node.blocks.saturating_add(added.len() as u32);
        let traits = added.iter().fold(node.traits, |traits, &block| traits | Traits::of(&self[block]));
        self.nodes.push(Node {
            parent,
            first_child: List::default(),
            message,
            messages: node.messages + 1,
            blocks,
            traits,
        });
        List(self.nodes.len() as u32 - 1)
    }

    pub(super) fn join(&mut self, first: List, second: List) -> List {
        self.messages(second).into_iter().fold(first, |list, message| self.push(list, message))
    }

    /// The list of the first `count` messages, if it has that many.
    pub(super) fn start(&self, list: List, count: usize) -> Option<List> {
        self.beginnings(list).chain([List::default()]).find(|&start| self.node(start).messages as usize == count)
    }

    pub(super) fn messages(&self, list: List) -> Vec<MessageId> {
        let mut messages: Vec<_> = self.beginnings(list).map(|start| self.node(start).message).collect();
        messages.reverse();
        messages
    }

    fn node(&self, list: List) -> Node {
        self.nodes[list.0 as usize]
    }

    /// The list itself, then ever shorter beginnings of it, short of the empty one.
    pub fn beginnings(&self, list: List) -> impl Iterator<Item = List> {
        let parent = |&list: &List| Some(self.node(list).parent);
        std::iter::successors(Some(list), parent).take_while(|&list| list != List::default())
    }

    /// From the last block to the first.
    pub fn backwards(&self, list: List) -> impl Iterator<Item = BlockId> {
        self.beginnings(list).flat_map(|start| self.messages[self.node(start).message.0 as usize].iter().rev().copied())
    }

    pub(super) fn has_tools(&self, list: List) -> bool {
        self.node(list).traits.contains(Traits::TOOL)
    }

    pub(super) fn has_effects(&self, list: List) -> bool {
        self.node(list).traits.contains(Traits::EFFECT)
    }

    pub(super) fn has_unlisted_tools(&self, list: List) -> bool {
        self.node(list).traits.contains(Traits::UNLISTED_TOOLS)
    }

    pub(super) fn parent(&self, list: List) -> List {
        self.node(list).parent
    }

    pub(super) fn blocks_of(&self, message: MessageId) -> &[BlockId] {
        &self.messages[message.0 as usize]
    }

    pub(super) fn last_message(&self, list: List) -> Vec<BlockId> {
        self.blocks_of(self.node(list).message).to_vec()
    }

    /// How many blocks the list has.
    pub fn len(&self, list: List) -> usize {
        self.node(list).blocks as usize
    }

    /// The blocks after the first `skipped`, in order.
    pub fn after(&self, list: List, skipped: usize) -> Vec<BlockId> {
        let mut blocks: Vec<_> = self.backwards(list).take(self.len(list).saturating_sub(skipped)).collect();
        blocks.reverse();
        blocks
    }

    /// How many blocks two lists have in the messages that both begin with.
    pub fn shared(&self, mut one: List, mut other: List) -> usize {
        while one != other {
            let longer = if self.node(one).messages >= self.node(other).messages { &mut one } else { &mut other };
            *longer = self.node(*longer).parent;
        }
        self.len(one)
    }
}
