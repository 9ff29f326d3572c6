//! Records that name their parents, for logs that are trees. It takes 20 bytes a record, and 5 more once indexed.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use hashbrown::HashTable;

use crate::session::{Builder, ItemId, fingerprint};
use crate::text::json::Json;

/// A record's number in its tree. A parent's is always lower than its child's, so there can be no cycle.
pub type NodeId = u32;

const ROOT: NodeId = NodeId::MAX;
/// No [`fingerprint`] is this.
const NO_ID: u64 = 0;
/// Indexing a node takes about as long as looking at this many in a search.
const INDEXING_COST: usize = 32;

struct Node {
    /// The id's fingerprint, in halves so that a node needs no padding.
    key: [u32; 2],
    parent: NodeId,
    items: Range<u32>,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    /// Nearly every record names one just before it, so this is made only once searches have cost more than it would.
    by_id: OnceCell<HashTable<NodeId>>,
    /// How many nodes the searches without an index have looked at.
    searched: Cell<usize>,
}

impl Node {
    fn key(&self) -> u64 {
        u64::from(self.key[0]) << 32 | u64::from(self.key[1])
    }
}

impl Tree {
    /// Adds a record that gave the items at these indexes. A repeated id names the new record from now on.
    pub fn add(&mut self, id: Json, parent: Option<NodeId>, items: Range<usize>) -> NodeId {
        let key = if id.is_empty() { NO_ID } else { fingerprint(id.escaped()) };
        let node = self.nodes.len() as NodeId;
        let items = items.start as u32..items.end as u32;
        self.nodes.push(Node { key: [(key >> 32) as u32, key as u32], parent: parent.unwrap_or(ROOT), items });
        if let Some(by_id) = self.by_id.get_mut() {
            index(by_id, &self.nodes, node);
        }
        node
    }

    pub fn find(&self, id: Json) -> Option<NodeId> {
        if id.is_empty() {
            return None;
        }
        let key = fingerprint(id.escaped());
        if self.searched.get() <= INDEXING_COST * self.nodes.len() && self.by_id.get().is_none() {
            let found = self.nodes.iter().rposition(|node| node.key() == key);
            self.searched.update(|searched| searched + self.nodes.len() - found.unwrap_or(0));
            return found.map(|node| node as NodeId);
        }
        let by_id = self.by_id.get_or_init(|| {
            let mut by_id = HashTable::with_capacity(self.nodes.len());
            (0..self.next()).for_each(|node| index(&mut by_id, &self.nodes, node));
            by_id
        });
        let has_key = |&node: &NodeId| self.nodes[node as usize].key() == key;
        self.last().filter(has_key).or_else(|| by_id.find(key, has_key).copied())
    }

    /// An earlier record with the id of the one being read.
    pub fn find_duplicate(&self, id: Json, out: &Builder) -> Option<NodeId> {
        if out.has_new_id { None } else { self.find(id) }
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

fn index(by_id: &mut HashTable<NodeId>, nodes: &[Node], node: NodeId) {
    let key_of = |&node: &NodeId| nodes[node as usize].key();
    let key = key_of(&node);
    if key != NO_ID {
        by_id.entry(key, |other| key_of(other) == key, key_of).insert(node);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json::Document;

    #[test]
    fn an_id_names_its_latest_record_before_and_after_indexing() {
        let ids = Document::parse(r#"["a", "b", "", "a", "c", "unknown"]"#).unwrap();
        let id = |at| ids.root().at(at);
        let mut tree = Tree::default();
        (0..4).for_each(|at| _ = tree.add(id(at), None, 0..0));
        while tree.by_id.get().is_none() {
            assert_eq!([0, 1, 2, 5].map(|at| tree.find(id(at))), [Some(3), Some(1), None, None]);
        }
        [1, 4].into_iter().for_each(|at| _ = tree.add(id(at), None, 0..0));
        assert_eq!([0, 1, 2, 4, 5].map(|at| tree.find(id(at))), [Some(3), Some(4), None, Some(5), None]);
    }
}
