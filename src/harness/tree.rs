//! Records that name their parents, for logs that are trees. It takes about 25 bytes a record.

use std::ops::Range;

use hashbrown::HashTable;

use crate::session::{ItemId, fingerprint};
use crate::text::json::Json;

/// A record's number in its tree. A parent's is always lower than its child's, so there can be no cycle.
pub type NodeId = u32;

const ROOT: NodeId = NodeId::MAX;

struct Node {
    /// The id's fingerprint, in halves so that a node needs no padding.
    key: [u32; 2],
    parent: NodeId,
    items: Range<u32>,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    by_id: HashTable<NodeId>,
}

impl Node {
    fn key(&self) -> u64 {
        u64::from(self.key[0]) << 32 | u64::from(self.key[1])
    }
}

impl Tree {
    /// Adds a record that gave the items at these indexes. A repeated id names the new record from now on.
    pub fn add(&mut self, id: Json, parent: Option<NodeId>, items: Range<usize>) -> NodeId {
        let key = fingerprint(id.escaped());
        let node = self.nodes.len() as NodeId;
        let items = items.start as u32..items.end as u32;
        self.nodes.push(Node { key: [(key >> 32) as u32, key as u32], parent: parent.unwrap_or(ROOT), items });
        if !id.is_empty() {
            let key_of = |&node: &NodeId| self.nodes[node as usize].key();
            self.by_id.entry(key, |other| key_of(other) == key, key_of).insert(node);
        }
        node
    }

    pub fn find(&self, id: Json) -> Option<NodeId> {
        let key = fingerprint(id.escaped());
        // Nearly every record's parent is the one before it.
        if self.nodes.last().is_some_and(|last| last.key() == key) && !id.is_empty() {
            return self.last();
        }
        self.by_id.find(key, |&node| self.nodes[node as usize].key() == key).copied()
    }

    /// The number that the next record will get.
    pub fn next(&self) -> NodeId {
        self.nodes.len() as NodeId
    }

    pub fn last(&self) -> Option<NodeId> {
        self.next().checked_sub(1)
    }

    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.nodes.get(node as usize).map(|found| found.parent).filter(|&parent| parent < node)
    }

    /// A node, its parent, and so on up to a root.
    pub fn ancestry(&self, node: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        std::iter::successors(node, |&node| self.parent(node))
    }

    pub fn items(&self, node: NodeId) -> impl DoubleEndedIterator<Item = ItemId> + use<> {
        let items = self.nodes.get(node as usize).map_or(0..0, |node| node.items.clone());
        items.map(|index| ItemId::at(index as usize))
    }
}
