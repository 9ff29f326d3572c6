//! Prompts typed while the agent was busy. One that leaves the queue and never arrives was lost.
//!
//! A count of the queue drifts: a busy turn takes a prompt off and puts it back at every step, and notifications arrive
//! with no record of leaving. So entries are matched by their text.

use std::cell::LazyCell;
use std::collections::VecDeque;

use memchr::memmem;

use crate::api::content_text;
use crate::session::{Builder, Draft, ItemId, Marks, Origin, Screen};
use crate::text::json::Json;
use crate::text::time::Millis;

/// What arrives this soon is the prompt that was taken, however it was expanded on the way.
const DELIVERY_WINDOW: Millis = 5_000;
/// Older entries are forgotten, and so never called lost.
const MAX_ENTRIES: usize = 64;
/// How much of a prompt tells it from others.
const PREFIX_BYTES: usize = 512;
/// The cut can fall within an escape or a character, and what is left of that is no part of the prompt.
const MAX_ESCAPE_BYTES: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Taken(Millis),
    /// Reported as lost, which a later arrival withdraws.
    Lost,
}

struct Queued {
    item: ItemId,
    text: String,
    state: State,
    /// Whether the message that came last holds its text.
    is_in_latest: bool,
}

#[derive(Default)]
pub struct Queue {
    entries: VecDeque<Queued>,
}

impl Queue {
    pub fn operate(&mut self, record: Json, out: &mut Builder) {
        let operation = record.get("operation").word();
        let content = content_text(record.get("content"));
        let text = content.read_start(&out.session().store, PREFIX_BYTES);
        let doubtful = if content.len() > PREFIX_BYTES { MAX_ESCAPE_BYTES } else { 0 };
        let text = text[..text.floor_char_boundary(text.len().saturating_sub(doubtful))].trim().to_owned();
        let item = out.add(Draft::bookkeeping(operation, content));
        match operation {
            "enqueue" => {
                self.forget(|entry| entry.state != State::Waiting && entry.text == text, out);
                self.entries.drain(..self.entries.len().saturating_sub(MAX_ENTRIES));
                self.entries.push_back(Queued { item, text, state: State::Waiting, is_in_latest: false });
            }
            "dequeue" | "remove" => {
                let Some(at) = self.leaving(&text) else { return };
                match out.place.time.filter(|_| operation == "dequeue") {
                    Some(time) => self.entries[at].state = State::Taken(time),
                    None => _ = self.entries.remove(at),
                }
            }
            _ => self.entries.retain(|entry| entry.state != State::Waiting),
        }
    }

    /// The waiting entry with this text. Most records that take one do not name it, and that is the oldest.
    fn leaving(&self, text: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.state == State::Waiting && (text.is_empty() || entry.text == text))
    }

    /// Something came from the user's side.
    pub fn arrived(&mut self, content: Json, out: &mut Builder) {
        if self.entries.is_empty() {
            return;
        }
        let text = content_text(content);
        let store = &out.session().store;
        let opening = text.read_start(store, PREFIX_BYTES);
        let whole = LazyCell::new(|| text.read(store));
        let holds =
            |words: &str| opening.starts_with(words) || memmem::find(whole.as_bytes(), words.as_bytes()).is_some();
        self.entries.iter_mut().for_each(|entry| entry.is_in_latest = !entry.text.is_empty() && holds(&entry.text));
        let is_in_it = |entry: &Queued| entry.is_in_latest;
        let was_waiting = |entry: &Queued| entry.state == State::Waiting && is_in_it(entry);
        let was_expected = self.entries.iter().any(|entry| entry.state != State::Waiting && is_in_it(entry));
        // If another than the oldest left the queue, the one that counted as taken is unaccounted for, and not lost.
        let has_drifted = !was_expected && self.entries.iter().any(was_waiting);
        let now = out.place.time;
        let is_delivered = |entry: &Queued| match entry.state {
            State::Waiting => has_drifted && is_in_it(entry),
            State::Taken(_) => has_drifted || is_in_it(entry) || entry.is_expanded() || !entry.is_late(now),
            State::Lost => is_in_it(entry),
        };
        self.forget(is_delivered, out);
        self.requested(out);
    }

    /// A compaction can hold a prompt up for minutes, so what was taken before it is not judged.
    pub fn compacted(&mut self) {
        self.entries.retain(|entry| !matches!(entry.state, State::Taken(_)));
    }

    /// The model was asked again. Its reply to an earlier request can be written after the queue has moved.
    pub fn requested(&mut self, out: &mut Builder) {
        let now = out.place.time;
        self.entries.retain(|entry| !entry.is_late(now) || entry.is_typed_prompt());
        for entry in self.entries.iter_mut().filter(|entry| entry.is_late(now)) {
            entry.state = State::Lost;
            out.amend(entry.item, lost);
        }
    }

    fn forget(&mut self, is_settled: impl Fn(&Queued) -> bool, out: &mut Builder) {
        for entry in self.entries.iter().filter(|entry| entry.state == State::Lost && is_settled(entry)) {
            out.amend(entry.item, found);
        }
        self.entries.retain(|entry| !is_settled(entry));
    }
}

impl Queued {
    fn is_late(&self, now: Option<Millis>) -> bool {
        matches!((self.state, now), (State::Taken(since), Some(now)) if now.saturating_sub(since) > DELIVERY_WINDOW)
    }

    /// Whether it arrives in other words than it was queued in.
    fn is_expanded(&self) -> bool {
        self.text.starts_with(['/', '!']) || self.text.contains("[Pasted ")
    }

    /// A command can run without the model, and Claude Code's own tagged messages can go to a sub-agent.
    fn is_typed_prompt(&self) -> bool {
        !self.text.is_empty() && !self.text.starts_with(['/', '<']) && !self.text.starts_with("Caveat:")
    }
}

fn lost(draft: Draft) -> Draft {
    let draft = draft.name("queued prompt").source(Origin::User, "user").screen(Screen::Transient);
    let draft = draft.unmark(Marks::ROUTINE).mark(Marks::FOR_MODEL);
    draft.because("It was taken from the queue, and no prompt with its text followed.")
}

fn found(draft: Draft) -> Draft {
    let draft = draft.name("enqueue").screen(Screen::Hidden).unmark(Marks::FOR_MODEL).mark(Marks::ROUTINE);
    draft.because("It was taken from the queue, and a later record has its text.")
}
