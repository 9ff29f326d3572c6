//! Gives each new block of a request its items: the log's, in the version that was sent, or captured ones.

use foldhash::{HashMap, HashSet};

use super::align::{Alignment, Fit, Holder, Side};
use super::captured::{Captured, Setting, UNLOGGED};
use super::{Logged, squashed};
use crate::api::{Block, BlockId, List, Lists};
use crate::harness::Dialect;
use crate::session::{
    Builder, Draft, ItemId, Kind, Marks, Media, Mirror, Part, Role, Screen, Session, Status, Text, Why, fingerprint,
};

/// What joining a request works with.
pub struct Frame<'a, 'b> {
    pub log: &'a Session,
    pub mirror: &'a mut Mirror,
    pub out: &'a mut Builder<'b>,
    pub lists: &'a Lists,
    pub dialect: &'a Dialect,
}

/// An item of the joined session, and the log's item that it is a copy or a version of.
pub type Held = (ItemId, Option<ItemId>);

/// A block that is new in a request: the index of its list, itself, and its place in the system prompt.
pub type Fresh = (usize, BlockId, Option<usize>);

/// What one thread's earlier requests have settled.
#[derive(Default)]
pub struct Resolver {
    captured: Captured,
    /// By the log's item and the fingerprint of a text: the stand-in with that text.
    versions: HashMap<(ItemId, u64), ItemId>,
    /// Whether the log has the system prompt, so that any other text there was added.
    pub has_logged_prompt: bool,
    /// Whether the last result with an error flag in the log had one on the wire.
    pub carries_flag: Option<bool>,
    /// The log has only part of the request being joined, so text that it lacks was not added on the way.
    pub is_log_incomplete: bool,
    /// What only the wire has of the last reply. It is in the context until the next request shows whether it stays.
    awaiting: Vec<ItemId>,
}

impl Resolver {
    /// Adds the text of a response to the last request, where the log has none.
    pub fn add_reply(&mut self, output: List, frame: &mut Frame) {
        let setting = Setting { is_unlogged: true, is_base_prompt: false };
        let number = frame.out.session()[frame.out.thread].last_request();
        for block in frame.lists.after(output, 0).into_iter().filter(|&block| frame.lists[block].kind == Kind::Reply) {
            let log = Logged { session: frame.log, store: &frame.out.session().store };
            let side = block_side(block, false, frame.lists, log);
            let none = HashSet::default();
            let id = self.captured.item((&frame.lists[block], &side), (&side.text, None), setting, &none, frame.out);
            frame.out.amend(id, |draft| draft.answers(number).unmark(Marks::SYNTHETIC));
            frame.out.include(id);
            self.awaiting.push(id);
        }
    }

    /// Frees that text for the next request to take up.
    pub fn release_reply(&mut self, out: &mut Builder) {
        self.awaiting.drain(..).for_each(|id| out.exclude(id, Why::Expired, None));
    }

    /// The items in each new block.
    pub fn resolve(
        &mut self,
        fresh: &[Fresh],
        (candidates, expected): (&[ItemId], usize),
        is_unlogged: bool,
        mut taken: HashSet<ItemId>,
        frame: &mut Frame,
    ) -> Vec<Vec<Held>> {
        let log = Logged { session: frame.log, store: &frame.out.session().store };
        let lists = frame.lists;
        let blocks: Vec<Side> =
            fresh.iter().map(|&(_, block, prompt)| block_side(block, prompt.is_some(), lists, log)).collect();
        let items: Vec<Side> = candidates.iter().filter(|_| !fresh.is_empty()).map(|&id| item_side(id, log)).collect();
        let alignment = Alignment::new(&blocks, &items, expected.min(items.len()), frame.dialect);
        let (mut texts, mut placed) = (alignment.changed_texts(), HashMap::<usize, ItemId>::default());
        let mut flags = Vec::new();
        let mut slot = |(index, &(_, block, prompt)): (usize, &Fresh)| {
            let side = &blocks[index];
            let mut held = Vec::new();
            for (range, holder) in &alignment.stretches[index] {
                let entry = match *holder {
                    Holder::Item(item) => {
                        let id = *placed.entry(item).or_insert_with(|| {
                            let sent = texts.remove(&item).map(|text| (text, alignment.fits[item]));
                            self.version(candidates[item], &items[item], (&lists[block], side), sent, frame)
                        });
                        if side.kind == Kind::ToolCall && frame.log.result_of(candidates[item]).is_none() {
                            self.captured.await_result(&side.call_id, id);
                        }
                        flags.extend((alignment.owners[index] == Some(item)).then_some((id, block)));
                        (id, Some(candidates[item]))
                    }
                    Holder::Extra(insert) => {
                        let is_base_prompt =
                            !self.has_logged_prompt && prompt.is_some_and(|at| at < frame.dialect.own_prompts);
                        let setting = Setting { is_unlogged: is_unlogged || self.is_log_incomplete, is_base_prompt };
                        let text = &side.text[range.clone()];
                        (self.captured.item((&lists[block], side), (text, insert), setting, &taken, frame.out), None)
                    }
                };
                taken.insert(entry.0);
                held.push(entry);
            }
            held
        };
        let slots = fresh.iter().enumerate().map(&mut slot).collect();
        self.compare_flags(&flags, frame);
        if !fresh.iter().any(|&(_, block, _)| lists[block].text.has_media()) {
            mark_dropped_media(placed.into_values(), frame.out);
        }
        slots
    }

    /// The item that has the text which was sent for one of the log's: its copy, or else a stand-in.
    fn version(
        &mut self,
        id: ItemId,
        item: &Side,
        (block, side): (&Block, &Side),
        sent: Option<(String, Fit)>,
        frame: &mut Frame,
    ) -> ItemId {
        let logged = frame.log[id];
        let copy = frame.mirror.copy_of(id).unwrap_or(id);
        let is_first = frame.out.session().first_request(copy).is_none();
        let is_moved = logged.kind == Kind::Injection || logged.role == Role::Instructions;
        if is_first
            && is_moved
            && logged.role != side.role
            && matches!(side.role, Role::System | Role::User)
            && !frame.out.holds(copy)
        {
            frame.out.amend(copy, |draft| draft.role(side.role));
        }
        if sent.is_none() && !frame.mirror.is_overridden(copy) {
            return copy;
        }
        let (text, fit) = sent.unwrap_or_else(|| (item.text.clone(), Fit::Same));
        let key = fingerprint(squashed(&text));
        if key == fingerprint(squashed(&frame.out.session().read(copy, Part::Model))) {
            return copy;
        }
        // The reader supposed that the harness had made up a result, and the wire has a real one.
        let is_supposed = logged.status == Status::Missing
            && logged.is(Marks::SYNTHETIC)
            && frame.log.text(id, Part::Content).is_empty();
        if is_first && is_supposed && fit == Fit::Changed && !block.is_cleared() && !block.text.is_empty() {
            frame.out.amend(copy, |draft| {
                let draft = draft.with(Part::Content, text.clone()).with(Part::Model, text);
                let draft = draft.unmark(Marks::SYNTHETIC | Marks::ERROR_FLAG);
                block.outcome(draft).mark(Marks::CAPTURED).screen(Screen::Unknown).because(UNLOGGED)
            });
            return copy;
        }
        let is_read = matches!(logged.kind, Kind::Prompt | Kind::Reply | Kind::ToolCall | Kind::ToolResult);
        let is_rewritten = fit == Fit::Changed
            && (is_read || (logged.screen.is_seen() && logged.kind != Kind::Thinking))
            && !logged.is(Marks::SYNTHETIC)
            && !block.is_cleared()
            && !(logged.is(Marks::MEDIA) && without_media(&item.text) == without_media(&text))
            && !(frame.dialect.is_reencoding)(&item.text, &text);
        if is_first {
            // The log had only a placeholder for these arguments or this result.
            if self.is_log_incomplete && matches!(item.text.as_str(), "" | "{}") {
                frame.out.amend(copy, |draft| draft.with(Part::Content, text.clone()).mark(Marks::CAPTURED));
            }
            frame.mirror.override_model(copy, text.into(), frame.out);
            frame.out.mark(copy, if is_rewritten { Marks::REWRITTEN } else { Marks::empty() });
            // The flag was that of the result which this one replaced.
            if is_rewritten && logged.is(Marks::ERROR_FLAG) && !logged.is(Marks::REWRITTEN) {
                frame.out.amend(copy, |draft| draft.unmark(Marks::ERROR_FLAG));
            }
            return copy;
        }
        let stand_in = *self.versions.entry((id, key)).or_insert_with(|| {
            let kind = if logged.kind == Kind::System { Kind::System } else { Kind::Injection };
            let name = if logged.kind == Kind::ToolCall { frame.log.name(id).to_owned() } else { String::new() };
            let draft = Draft::new(kind, Text::join([name, text], " ")).role(logged.role).name(frame.log.name(id));
            let draft =
                draft.about(copy).mark(Marks::STAND_IN | Marks::CAPTURED).mark_if(!is_rewritten, Marks::ROUTINE);
            frame.out.add(draft.because("A later request has this text in place of what was first sent."))
        });
        frame.out.exclude(copy, if is_rewritten { Why::Edited } else { Why::Expired }, Some(stand_in));
        stand_in
    }

    /// The wire says whether results had their error flag. A request has one answer for all, so where it kept some
    /// flags and lost others, the results that lost theirs count as never flagged.
    fn compare_flags(&mut self, results: &[(ItemId, BlockId)], frame: &mut Frame) {
        let session = frame.out.session();
        let new = results
            .iter()
            .filter(|&&(id, _)| session[id].kind == Kind::ToolResult && session.first_request(id).is_none());
        let (sent, unsent): (Vec<_>, Vec<_>) = new.partition(|&&(_, block)| frame.lists[block].error);
        let lost: Vec<ItemId> = unsent
            .iter()
            .map(|&(id, _): &(ItemId, BlockId)| id)
            .filter(|&id| session[id].is(Marks::ERROR_FLAG))
            .collect();
        if !sent.is_empty() || !lost.is_empty() {
            self.carries_flag = Some(!sent.is_empty());
        }
        for &id in lost.iter().filter(|_| !sent.is_empty()) {
            frame.out.amend(id, |draft| draft.unmark(Marks::ERROR_FLAG));
        }
        sent.iter().for_each(|&(id, _)| frame.out.mark(id, Marks::ERROR_FLAG));
    }
}

/// Harnesses move a result's media to a message of its own, so it is lost only if no new block has any.
fn mark_dropped_media(items: impl Iterator<Item = ItemId>, out: &mut Builder) {
    for id in items {
        if out.session()[id].is(Marks::MEDIA) && out.session().first_request(id).is_none() {
            out.mark(id, Marks::MEDIA_DROPPED);
        }
    }
}

fn without_media(text: &str) -> String {
    squashed(&text.lines().filter(|line| !Media::is_label(line)).collect::<String>())
}

fn block_side(id: BlockId, is_prompt: bool, lists: &Lists, log: Logged) -> Side {
    let block = &lists[id];
    let role = if is_prompt { Role::Instructions } else { block.role };
    Side {
        kind: block.kind,
        role,
        name: block.name.to_string(),
        call_id: block.call_id.to_string(),
        text: block.text.read(log.store),
    }
}

/// A stand-in for a result is that result, as far as a request goes.
fn item_side(id: ItemId, log: Logged) -> Side {
    let item = &log.session[id];
    let name = log.session.name(id).to_owned();
    let is_result = |&original: &ItemId| log.session[original].kind == Kind::ToolResult;
    let original = log.session.original_of(id).filter(is_result).unwrap_or(id);
    let kind = log.session[original].kind;
    let call_id = log.read(original, Part::CallId);
    Side { kind, role: item.role, name, call_id, text: log.read(id, Part::Model) }
}
