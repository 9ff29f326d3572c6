//! Antigravity: a transcript of numbered steps for each conversation.
//!
//! No capture backs this reader. What it says was shown or sent is inferred from published transcripts.

mod agents;
mod mcp;
mod order;
mod places;
mod steps;
#[cfg(test)]
mod tests;
mod tool;

use super::{Format, Harness, Reader, Related};
use crate::session::{Builder, ThreadId};
use crate::text::json::Json;
use crate::text::time;
use order::Order;
use places::Conversation;
use steps::Steps;

pub static HARNESS: Harness = Harness {
    name: "antigravity",
    formats: &[Format::Records { detect, reader: |target| Box::new(Antigravity::new(Conversation::of(&target.path))) }],
    folders: places::folders,
    is_session: places::is_session,
    dialect: &super::Dialect::PLAIN,
    always_has_shell: true,
};

const UNVERIFIED: &str = "Unverified: no capture backs this format, so what Antigravity showed and sent is inferred.";
const NO_PROMPT: &str = "The transcript has neither the system prompt nor the tools, and can lack a failed result.";
const SHORTENED: &str =
    "This transcript shortens long fields that the model got whole. transcript_full.jsonl does not.";
const COMPACTED: &str = "A checkpoint may have replaced the steps before it. The transcript does not say which.";

fn detect(head: &[Json]) -> bool {
    head.iter().any(|record| {
        record.get("step_index").int().is_some()
            && ["source", "type", "status"].iter().all(|key| record.get(key).is_string())
    })
}

struct Antigravity {
    order: Order,
    steps: Steps,
    has_begun: bool,
}

impl Antigravity {
    fn new(conversation: Option<Conversation>) -> Self {
        Self { order: Order::default(), steps: Steps::new(conversation), has_begun: false }
    }

    fn begin(&self, out: &mut Builder) {
        out.about().caveats.extend([UNVERIFIED, NO_PROMPT]);
        if let Some(conversation) = &self.steps.conversation {
            out.about().id = Some(conversation.id.clone());
            mcp::offer(conversation, out);
        }
    }
}

impl Reader for Antigravity {
    fn record(&mut self, record: Json, out: &mut Builder) {
        out.place.time = time::millis(record.get("created_at"));
        if !std::mem::replace(&mut self.has_begun, true) && out.thread == ThreadId::MAIN {
            self.begin(out);
        }
        match record.get("step_index").int() {
            Some(index) => {
                self.order.take(index, record, out, &mut |index, step, out| self.steps.read(index, step, out))
            }
            None => _ = out.unknown(record.get("type").word(), record),
        }
    }

    fn settle(&mut self, out: &mut Builder) {
        self.order.flush(out, &mut |index, step, out| self.steps.read(index, step, out));
    }

    fn related(&mut self, out: &mut Builder) -> Vec<Related> {
        let Some(conversation) = &self.steps.conversation else { return Vec::new() };
        let found = self.steps.agents.find(conversation, out).into_iter();
        found.map(|(child, path, thread)| Related { path, thread, reader: Box::new(Self::new(Some(child))) }).collect()
    }
}
