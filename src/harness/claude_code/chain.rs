//! Keeps the context in step with the tree of records.
//!
//! Walking from a reply to the root loses items, because parallel results and hook output hang on dead-end side branches and
//! are sent all the same. So every record joins the context in the order written, and records leave it only when a
//! new one hangs on a point before a later prompt or reply.

use std::ops::Range;

use foldhash::HashMap;

use crate::harness::tree::{NodeId, Tree};
use crate::harness::writers::Switches;
use crate::session::{Axis, Builder, Caller, Item, ItemId, Kind, Marks, Why, Zone};
use crate::text::json::Json;

/// The name of the note that goes before a local command. Older versions send it each time but write it once, and name
/// that one record as the parent of every such command, which is no rewind.
pub const OLD_CAVEAT: &str = "caveat";

/// What a record's parent says about the context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Progress, which says nothing, though a later record may name it as its parent.
    Aside,
    /// A result, which hangs on its own call.
    SideBranch,
    /// A user's message. An earlier parent is a rewind.
    User,
    /// A compaction, which starts anew.
    Boundary,
    Other,
}

/// Where a record hangs.
#[derive(Clone, Copy)]
pub struct Position {
    step: Step,
    parent: Option<NodeId>,
    /// Its own parent was never written, so it hangs on the record before it.
    pub is_broken: bool,
    /// It hangs in the middle of an earlier turn, where no rewind ends, and so drops the turns since.
    pub is_astray: bool,
}

#[derive(Default)]
pub struct Chain {
    tree: Tree,
    /// The records in the context, ascending.
    path: Vec<NodeId>,
    /// The latest record on the path that opens a turn or a reply.
    opener: NodeId,
    /// The request that the last reply on the path answers.
    answered: u32,
    /// The records that a compaction kept, ascending, until its summary comes.
    compacting: Option<Vec<NodeId>>,
    /// By summary, the older records that follow it in the context.
    kept: HashMap<NodeId, Vec<NodeId>>,
    summary: Option<NodeId>,
    /// Progress records whose parent was never written.
    broken_asides: Vec<NodeId>,
    /// The first item after the latest missing parent.
    last_break: Option<ItemId>,
    switches: Switches,
    /// What has entered since the last request, with the parts of a reply that hold no text.
    pub fresh: Vec<ItemId>,
}

fn is_message(item: &Item) -> bool {
    item.axis == Axis::Message && item.role.zone() == Zone::Messages
}

fn opens_turn(item: &Item) -> bool {
    matches!(item.kind, Kind::Prompt | Kind::Summary)
        || item.caller == Caller::User
        || (item.kind == Kind::Reply && item.is(Marks::SYNTHETIC))
}

impl Chain {
    pub fn is_empty(&self) -> bool {
        self.tree.last().is_none()
    }

    pub fn knows(&self, id: Json) -> bool {
        self.tree.find(id).is_some()
    }

    /// Whether a record goes back to an abandoned branch, and the log has done that too often.
    pub fn is_costly_switch(&self, record: Json, out: &Builder) -> bool {
        let target = || self.stand_in(self.tree.find(record.get("parentUuid"))?, out);
        self.switches.are_too_costly(self.tree.next() as usize)
            && target().is_some_and(|target| self.path.binary_search(&target).is_err())
    }

    /// The items of an earlier record with this id and time. Resuming can write history again.
    pub fn original(&self, id: Json, out: &Builder) -> Option<Range<usize>> {
        let mut items = self.tree.items(self.tree.find_duplicate(id, out)?);
        let first = items.next().filter(|&first| out.session().time(first) == out.place.time)?;
        Some(first.index()..items.next_back().unwrap_or(first).index() + 1)
    }

    /// Makes the context that of a record's parent. A record with no such field follows the one before.
    pub fn attach(&mut self, parent_id: Json, step: Step, out: &mut Builder) -> Position {
        if step == Step::Boundary {
            return Position { step, parent: None, is_broken: false, is_astray: false };
        }
        let last = self.path.last().copied();
        let named = parent_id.is_string().then(|| self.tree.find(parent_id));
        let (parent, is_broken) = match named {
            Some(Some(node)) => (self.stand_in(node, out), self.broken_asides.binary_search(&node).is_ok()),
            Some(None) => (last, last.is_some()),
            None => (last.filter(|_| !parent_id.is_null()), false),
        };
        let moves = parent != last && matches!(step, Step::User | Step::Other);
        let is_astray = moves && parent.is_some_and(|parent| self.splits_earlier_turn(parent, out));
        if moves {
            self.move_to(parent, step, out);
        }
        Position { step, parent, is_broken, is_astray }
    }

    /// Whether, after this record, the path goes on with the model's work in the same turn and then with a prompt.
    /// After the point that a user rewinds to, a prompt comes first.
    fn splits_earlier_turn(&self, node: NodeId, out: &Builder) -> bool {
        let Ok(at) = self.path.binary_search(&node) else { return false };
        let last_prompt = out.session()[out.thread].prompts().last();
        if self.tree.items(node).next().is_none_or(|first| last_prompt.is_none_or(|&prompt| prompt < first)) {
            return false;
        }
        let later = self.path[at + 1..].iter().flat_map(|&node| self.tree.items(node)).map(|id| &out.session()[id]);
        let mut talk = later.filter(|item| is_message(item) && (opens_turn(item) || item.request().is_some()));
        talk.next().is_some_and(|first| !opens_turn(first)) && talk.any(|item| item.kind == Kind::Prompt)
    }

    /// A resume walks back to the latest break and no further, and loses nothing if no turn came before that.
    pub fn mark_break(&mut self, item: ItemId, out: &mut Builder) {
        if out.session()[out.thread].prompts().first().is_some_and(|&prompt| prompt < item) {
            out.mark(item, Marks::BROKEN_CHAIN);
            if let Some(earlier) = self.last_break.replace(item) {
                clear_broken_chain(earlier, out);
            }
        }
    }

    /// The record that a named parent stands for.
    fn stand_in(&self, node: NodeId, out: &Builder) -> Option<NodeId> {
        if self.path.last() == Some(&node) {
            return Some(node);
        }
        match self.tree.items(node).next() {
            Some(id) if out.session()[id].axis == Axis::Notification => return self.tree.parent(node),
            Some(id) if out.session().name(id) == OLD_CAVEAT => return self.path.last().copied(),
            _ => {}
        }
        let keeps = |summary: &NodeId| self.kept.get(summary).is_some_and(|kept| kept.binary_search(&node).is_ok());
        Some(self.summary.filter(keeps).unwrap_or(node))
    }

    /// Adds the record that gave these items, and puts its messages in the context.
    pub fn add(&mut self, id: Json, position: Position, items: Range<usize>, out: &mut Builder) {
        let node = self.tree.add(id, position.parent, items);
        match position.step {
            Step::Aside => return self.broken_asides.extend(position.is_broken.then_some(node)),
            Step::Boundary => {
                self.path.drain(..).flat_map(|node| self.tree.items(node)).for_each(|id| clear_broken_chain(id, out))
            }
            _ => {}
        }
        self.enter(node, out);
        let summary = self.tree.items(node).find(|&id| out.session()[id].kind == Kind::Summary);
        if summary.is_some() {
            self.finish_compaction(summary, out);
        }
    }

    fn enter(&mut self, node: NodeId, out: &mut Builder) {
        self.path.push(node);
        for id in items_of(&self.tree, &self.kept, node) {
            let item = out.session()[id];
            if opens_turn(&item) || item.request().is_some_and(|request| request != self.answered) {
                self.opener = node;
                self.answered = item.request().unwrap_or(self.answered);
            }
            if is_message(&item) {
                out.include(id);
            }
            if is_message(&item) || (item.request().is_some() && !item.is(Marks::ABORTED)) {
                self.fresh.push(id);
            }
        }
    }

    fn move_to(&mut self, target: Option<NodeId>, step: Step, out: &mut Builder) {
        let on_path = |node: &NodeId| self.path.binary_search(node).is_ok();
        if step == Step::Other && target.is_some_and(|target| target >= self.opener && on_path(&target)) {
            return;
        }
        let mut branch: Vec<NodeId> = self.tree.ancestry(target).take_while(|node| !on_path(node)).collect();
        let fork = branch.last().map_or(target, |&oldest| self.tree.parent(oldest));
        let stay = fork.map_or(0, |fork| {
            let after = self.path.partition_point(|&node| node <= fork);
            let before_branch = self.path[after..].iter().take_while(|&node| branch.last().is_none_or(|b| node < b));
            after + before_branch.take_while(|&&node| self.is_side_branch(node, fork, step, out)).count()
        });
        for node in self.path.split_off(stay) {
            self.leave(node, step, out);
        }
        self.switches.count(branch.len());
        while let Some(node) = branch.pop() {
            let end = branch.last().copied().unwrap_or(self.tree.next());
            let side_branches = (node + 1..end).take_while(|&side| self.is_side_branch(side, node, step, out));
            for node in std::iter::once(node).chain(side_branches).collect::<Vec<_>>() {
                self.enter(node, out);
            }
        }
        self.opener = self.opener.min(self.path.last().copied().unwrap_or(0));
    }

    /// Whether a later record belongs with `stem`, and is not the start of what followed it.
    fn is_side_branch(&self, node: NodeId, stem: NodeId, step: Step, out: &Builder) -> bool {
        let session = out.session();
        let next_request = self.tree.items(stem).next().map_or(0, |id| session[out.thread].request_after(id));
        let is_rival = step == Step::User && self.tree.parent(node) == Some(stem);
        self.tree.parent(node).is_some()
            && !self.tree.items(node).any(|id| {
                let item = &session[id];
                opens_turn(item)
                    || item.request().is_some_and(|request| request >= next_request)
                    || (is_rival && item.kind == Kind::Injection && session.belongs_to(id).is_none())
            })
    }

    fn leave(&mut self, node: NodeId, step: Step, out: &mut Builder) {
        for id in items_of(&self.tree, &self.kept, node) {
            let item = out.session()[id];
            // Resuming after a crash skips a reply whose calls have no results. That is not the user's choice.
            let skipped = step == Step::Other && item.kind == Kind::ToolCall && out.session().result_of(id).is_none();
            out.exclude(id, if skipped { Why::Removed } else { Why::Branch }, None);
            clear_broken_chain(id, out);
        }
    }

    /// Notes a compaction. The history leaves when its summary comes, so that the summary is the recorded cause.
    pub fn begin_compaction(&mut self, metadata: Json) {
        let listed = metadata.get("preservedMessages").get("uuids");
        let segment = metadata.get("preservedSegment");
        let mut kept: Vec<NodeId> = listed.elements().filter_map(|id| self.tree.find(id)).collect();
        if !listed.exists()
            && let [Some(head), Some(tail)] = ["headUuid", "tailUuid"].map(|key| self.tree.find(segment.get(key)))
        {
            let earlier = self.summary.and_then(|summary| self.kept.get(&summary)).into_iter().flatten();
            kept.extend(earlier.chain(&self.path).filter(|node| (head..=tail).contains(node)));
        }
        kept.sort_unstable();
        self.compacting = Some(kept);
    }

    /// Drops the history that a compaction replaced, if one is under way.
    pub fn finish_compaction(&mut self, summary: Option<ItemId>, out: &mut Builder) {
        let (Some(kept), Some(&anchor)) = (self.compacting.take(), self.path.last()) else { return };
        self.summary = Some(anchor);
        self.kept.insert(anchor, kept);
        let all = self.path.iter().flat_map(|&node| items_of(&self.tree, &self.kept, node));
        let (messages, rest): (Vec<ItemId>, Vec<ItemId>) = all.partition(|&id| is_message(&out.session()[id]));
        out.set(Zone::Messages, &messages, Why::Compacted, summary);
        self.fresh = rest.into_iter().filter(|&id| out.session()[id].request().is_some()).chain(messages).collect();
    }
}

/// A missing parent costs a resume nothing once the record is off the path.
fn clear_broken_chain(id: ItemId, out: &mut Builder) {
    if out.session()[id].is(Marks::BROKEN_CHAIN) {
        out.amend(id, |draft| draft.unmark(Marks::BROKEN_CHAIN));
    }
}

/// A record's items and, for a summary, those of the records that were kept after it.
fn items_of<'a>(
    tree: &'a Tree,
    kept: &'a HashMap<NodeId, Vec<NodeId>>,
    node: NodeId,
) -> impl Iterator<Item = ItemId> + 'a {
    let kept = kept.get(&node).map_or(&[][..], Vec::as_slice);
    tree.items(node).chain(kept.iter().flat_map(|&node| tree.items(node)))
}
