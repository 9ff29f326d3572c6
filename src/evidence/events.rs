//! What pi's companion saw: notifications, and results as they were before other extensions changed them.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Wire, squashed};
use crate::api::{canonical, content_text, notice};
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Session, Status, ThreadId};
use crate::text::time::Millis;

#[derive(Default)]
pub struct Events {
    taken: usize,
    /// Indexes of the wire's events that are still to be added.
    notices: VecDeque<usize>,
    /// The same for results, by call id.
    results: HashMap<String, usize>,
}

impl Events {
    /// Takes up the new events that are this session's.
    pub fn update(&mut self, log: &Session, wire: &Wire) {
        for (index, (_, event)) in wire.events.iter().enumerate().skip(self.taken) {
            let event = event.root();
            let own = log.about.id.as_deref();
            if event.get("session").exists() && own.is_some_and(|own| own != event.get("session").word()) {
                continue;
            }
            match event.get("type").word() {
                "tool-result" if event.get("parent_call_id").exists() => {}
                "tool-result" => _ = self.results.insert(event.get("call_id").text().into_owned(), index),
                _ => self.notices.push_back(index),
            }
        }
        self.taken = wire.events.len();
    }

    /// Adds the notifications from before a time.
    pub fn add_notices(&mut self, until: Millis, wire: &Wire, out: &mut Builder) {
        while let Some(index) = self.notices.pop_front_if(|index| wire.events[*index].0.time < Some(until)) {
            let (place, event) = &wire.events[index];
            out.thread = ThreadId::MAIN;
            out.place = place.clone();
            notice(event.root()).into_iter().for_each(|draft| _ = out.add(draft));
        }
    }

    /// Compares a result that has just been copied, and its call, with what the tool got and gave.
    pub fn compare(&mut self, result: ItemId, wire: &Wire, out: &mut Builder) {
        let session = out.session();
        if self.results.is_empty() || session[result].kind != Kind::ToolResult {
            return;
        }
        let Some(index) = self.results.remove(&session.read(result, Part::CallId)) else { return };
        let ((place, event), call) = (&wire.events[index], session.call_of(result));
        let (event, failed) = (event.root(), event.root().get("is_error").is_true());
        let original = content_text(event.get("content"));
        let words =
            |text: String| squashed(&text.lines().filter(|line| !line.starts_with("[image")).collect::<String>());
        let was = words(original.read(&session.store));
        let is = words(session.read(result, Part::Content));
        let is_cleared = failed && !session[result].is(Marks::ERROR_FLAG);
        let input = event.get("input");
        let is_redirected = call.is_some_and(|call| {
            input.exists() && canonical(&input.compact()) != canonical(&session.read(call, Part::Content))
        });
        out.place = place.clone();
        if is_redirected {
            let draft = Draft::new(Kind::Note, input)
                .name("arguments as run")
                .about(call)
                .mark(Marks::CAPTURED | Marks::ROUTINE);
            out.add(draft.because("The tool got these in place of the model's arguments. The log does not say so."));
        }
        if was != is || is_cleared {
            let draft = Draft::new(Kind::Note, original).name("original result").about(call).mark(Marks::CAPTURED);
            let draft = draft
                .status(if is_cleared { Status::Failed } else { Status::None })
                .mark(Marks::REWRITTEN | Marks::OUTCOME);
            let draft = draft.exit_code(event.get("structured").get("exit_code").int().filter(|_| is_cleared));
            out.add(
                draft.because("What the tool returned, before an extension changed it. Log and model have the change."),
            );
            out.mark(result, if was == is { Marks::empty() } else { Marks::REWRITTEN });
        }
    }
}
