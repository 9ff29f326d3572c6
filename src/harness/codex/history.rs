//! Changes to the context that take things out of it: compaction and rollback.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::injection::{Block, Source, blocks};
use super::message::{sealed_summary, summary, written_text};
use super::{Rollout, status_line};
use crate::harness::open_calls::OpenCalls;
use crate::session::{Builder, Caller, Draft, ItemId, Kind, Marks, Part, Role, Screen, Text, Why, Zone, fingerprint};
use crate::text::json::Json;

/// The messages of the old context by their text, so that one which a compaction keeps stays the same item.
struct Survivors(HashMap<u64, VecDeque<ItemId>>);

impl Survivors {
    fn new(out: &Builder) -> Self {
        let session = out.session();
        let mut by_text = HashMap::<_, VecDeque<_>>::default();
        for id in out.current(Zone::Messages) {
            if matches!(session[id].kind, Kind::Prompt | Kind::Injection | Kind::Reply) {
                by_text.entry(fingerprint(session.read(id, Part::Model))).or_default().push_back(id);
            }
        }
        Self(by_text)
    }

    fn find_or_add(&mut self, text: &Text, draft: Draft, out: &mut Builder) -> ItemId {
        let same = self.0.get_mut(&fingerprint(text.read(&out.session().store)));
        same.and_then(VecDeque::pop_front).unwrap_or_else(|| out.add(draft))
    }
}

impl Rollout {
    pub(super) fn compact(&mut self, record: Json, out: &mut Builder) {
        self.forget_turn();
        let text = record.get("message");
        let history = record.get("replacement_history");
        // With no text of its own, the summary is somewhere in the new history, unless that is only what the user said.
        let is_users = |entry: Json| {
            matches!(entry.get("role").word(), "user" | "developer")
                && blocks(entry).all(|block| block.source != Source::Summary)
        };
        let is_sealed = text.is_empty() && !history.elements().all(is_users);
        let by = out.add(if is_sealed { sealed_summary() } else { summary(text) });
        self.definitions.forget_searches(by, out);
        let mut items = Vec::new();
        if history.is_array() {
            let mut survivors = Survivors::new(out);
            for item in history.elements() {
                self.restore(item, (text, by), &mut survivors, &mut items, out);
            }
        } else {
            items = standing_context(out);
            items.push(by);
        }
        out.set(Zone::Messages, &items, Why::Compacted, Some(by));
    }

    /// Appends the items that stand for one entry of the new history.
    fn restore(
        &mut self,
        entry: Json,
        (summary_text, summary): (Json, ItemId),
        survivors: &mut Survivors,
        items: &mut Vec<ItemId>,
        out: &mut Builder,
    ) {
        let copy = |text: &Text| {
            let draft = Draft::new(Kind::Injection, text.clone()).name("kept message").mark(Marks::ROUTINE);
            draft.because("The form in which a compaction kept an earlier message.")
        };
        match entry.get("type").word() {
            "additional_tools" => self.definitions.offer(entry.get("tools"), out),
            "compaction" | "compaction_summary" => items.push(summary),
            "ghost_snapshot" => {}
            "message" if entry.get("role").word() != "assistant" => {
                let blocks: Vec<Block> = blocks(entry).collect();
                for run in blocks.chunk_by(|one, next| one.source == Source::Typed && next.source == Source::Typed) {
                    let block = run[0];
                    let text = Text::join(run.iter().map(|block| block.content()), "\n");
                    let is_summary = !summary_text.is_empty() && block.text.escaped() == summary_text.escaped();
                    match block.source {
                        _ if is_summary => items.push(summary),
                        Source::SystemPrompt => self.definitions.instruct(block.text, out),
                        Source::Typed => items.push(survivors.find_or_add(&text, copy(&text), out)),
                        _ => items.push(survivors.find_or_add(&text, block.hidden(), out)),
                    }
                }
            }
            "message" | "reasoning" | "agent_message" => {
                let text = written_text(entry);
                items.push(survivors.find_or_add(&text, copy(&text).role(Role::Assistant), out));
            }
            kind => {
                let call = self.calls.find(entry.get("call_id"));
                let item =
                    if kind.ends_with("_output") { call.and_then(|call| out.session().result_of(call)) } else { call };
                items.push(item.unwrap_or_else(|| out.add(copy(&entry.into()))));
            }
        }
    }

    /// Takes back the last turns, from their prompts on.
    pub(super) fn roll_back(&mut self, event: Json, out: &mut Builder) {
        self.forget_turn();
        let by = out.add(status_line("thread_rolled_back", event, out).screen(Screen::Hidden));
        let turns = event.get("num_turns").int().and_then(|turns| usize::try_from(turns).ok()).unwrap_or(0);
        for id in last_turns(turns, self.logs_turns, out) {
            out.exclude(id, Why::Branch, Some(by));
        }
    }

    /// The history was replaced, so nothing of the turn is awaited any more.
    pub(super) fn forget_turn(&mut self) {
        self.requests.set_idle();
        self.calls.open = OpenCalls::default();
        self.scripts = Default::default();
    }
}

/// The items of the last turns. With `lead_in`, also the stock messages just before them, unless those open the context.
fn last_turns(count: usize, lead_in: bool, out: &Builder) -> Vec<ItemId> {
    let session = out.session();
    let mut items = Vec::new();
    let mut turns = 0;
    let mut whole = 0;
    for id in out.current(Zone::Messages).rev() {
        let is_stock = session[id].kind == Kind::Injection
            && (session[id].is(Marks::ROUTINE) || session[id].caller == Caller::User);
        if turns == count && !(lead_in && is_stock && count > 0) {
            return items;
        }
        items.push(id);
        if session[id].kind == Kind::Prompt {
            turns += 1;
            whole = items.len();
        }
    }
    items.truncate(whole);
    items
}

/// What a compaction keeps that does not say: the context from before the first prompt, and the prompts.
fn standing_context(out: &Builder) -> Vec<ItemId> {
    let session = out.session();
    let opening = out.current(Zone::Messages).take_while(|&id| session[id].kind == Kind::Injection);
    let mut items: Vec<ItemId> = opening.collect();
    items.sort_by_key(|&id| session[id].role != Role::System);
    items.extend(out.current(Zone::Messages).filter(|&id| session[id].kind == Kind::Prompt));
    items
}
