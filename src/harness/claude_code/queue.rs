//! Prompts typed while the agent was busy. One that leaves the queue and never arrives was lost.

use std::collections::VecDeque;

use crate::api::content_text;
use crate::session::{Builder, Draft, ItemId, Marks, Part, Screen};
use crate::text::json::Json;
use crate::text::time::Millis;

/// What arrives this soon is the prompt that was taken, however it was expanded on the way.
const DELIVERY_WINDOW: Millis = 5_000;

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<ItemId>,
    /// Taken from the queue at that time, and not seen since.
    taken: Vec<(ItemId, Millis)>,
}

impl Queue {
    pub fn operate(&mut self, record: Json, out: &mut Builder) {
        let operation = record.get("operation").word();
        let content = record.get("content");
        let id = out.add(Draft::bookkeeping(operation, content_text(content)));
        match operation {
            "enqueue" => self.waiting.push_back(id),
            "dequeue" => self.taken.extend(self.waiting.pop_front().zip(out.place.time)),
            "remove" => {
                let session = out.session();
                let text = content.text();
                let named = self.waiting.iter().take(16).position(|&id| session.read(id, Part::Content) == text);
                self.waiting.remove(named.unwrap_or(0));
            }
            _ => self.waiting.clear(),
        }
    }

    /// Something came from the user's side.
    pub fn arrived(&mut self, content: Json, out: &mut Builder) {
        if self.taken.is_empty() {
            return;
        }
        let text = content_text(content).read(&out.session().store);
        for (id, since) in std::mem::take(&mut self.taken) {
            let queued = out.session().read(id, Part::Content);
            let is_expanded = queued.starts_with(['/', '!']) || queued.contains("[Pasted ");
            if is_late(since, out) && !is_expanded && !text.contains(queued.trim()) {
                lose(id, out);
            }
        }
    }

    /// A compaction can hold a prompt up for minutes, so what was taken before it is not judged.
    pub fn compacted(&mut self) {
        self.taken.clear();
    }

    /// The model was asked again. Its reply to an earlier request can be written after the queue has moved.
    pub fn requested(&mut self, out: &mut Builder) {
        for (id, _) in self.taken.extract_if(.., |&mut (_, since)| is_late(since, out)).collect::<Vec<_>>() {
            if !out.session().read_start(id, Part::Content, 1).starts_with('/') {
                lose(id, out);
            }
        }
    }
}

fn is_late(since: Millis, out: &Builder) -> bool {
    out.place.time.is_some_and(|now| now.saturating_sub(since) > DELIVERY_WINDOW)
}

fn lose(id: ItemId, out: &mut Builder) {
    if out.session().has(id, Part::Content) {
        out.amend(id, |draft| {
            let draft = draft.name("queued prompt").screen(Screen::Transient).unmark(Marks::ROUTINE);
            draft.mark(Marks::FOR_MODEL).because("It was taken from the queue, and no prompt with its text followed.")
        });
    }
}
