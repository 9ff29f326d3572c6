//! Sub-agents: each has a rollout of its own, and the parent's names it by id.

use foldhash::HashMap;

use super::files::{Reach, RolloutFolders};
use super::header::Origin;
use super::{Rollout, status_line};
use crate::api::{block_text, field_text};
use crate::harness::Related;
use crate::harness::escaped::between;
use crate::session::{Builder, Draft, ItemId, Kind, Marks, Part, Screen, Status, Text, ThreadId};
use crate::source::FileId;
use crate::text::json::{Document, Json};

/// A file that has not appeared after this many looks is looked for only once in as many.
const POLLS_BEFORE_BACKOFF: u32 = 40;

const NO_FILE: &str = "The rollout of a sub-agent was not found, so what it did is missing.";

#[derive(Default)]
pub struct Agents {
    /// By id, and by path in the team.
    threads: HashMap<String, ThreadId>,
    /// Those whose file is still to be found.
    wanted: Vec<Wanted>,
    /// The file that named them.
    parent: FileId,
    /// How often their files were looked for since the last one was named.
    looks: u32,
}

struct Wanted {
    id: String,
    thread: ThreadId,
    marks: Marks,
}

impl Agents {
    fn start(&mut self, id: &str, call: Option<ItemId>, out: &mut Builder) -> Option<ThreadId> {
        if id.is_empty() || out.about().id.as_deref() == Some(id) {
            return None;
        }
        if let Some(&thread) = self.threads.get(id) {
            return Some(thread);
        }
        let is_new = !out.session().has_agent(id);
        let thread = out.agent(id);
        self.threads.insert(id.to_owned(), thread);
        // An older thread is another agent's child, or an ancestor.
        if is_new {
            out.started_by(thread, call);
            self.wanted.push(Wanted { id: id.to_owned(), thread, marks: out.marks });
            self.parent = out.place.file;
            self.looks = 0;
        }
        Some(thread)
    }

    fn report(&self, agent: &str, item: ItemId, out: &mut Builder) {
        if let Some(&thread) = self.threads.get(agent) {
            out.thread_mut(thread).report = Some(item);
        }
    }

    /// The output of a team tool: the id of a new agent, or the reports of those that were waited for.
    pub fn answer(&mut self, call: ItemId, result: ItemId, output: Json, out: &mut Builder) {
        let Some(answer) = Document::parse(output.text().as_bytes()) else { return };
        if out.session().name(call) == "spawn_agent" {
            self.start(answer.root().get("agent_id").word(), Some(call), out);
            out.amend(result, |draft| draft.status(Status::Running));
        }
        for (agent, _) in answer.root().get("status").members().filter(|(_, status)| status.is_object()) {
            self.report(&agent, result, out);
        }
    }

    /// A message that tells the model, unasked, how an agent ended.
    pub fn notify(&self, text: Json, item: ItemId, out: &mut Builder) {
        let json = between(text, ">", "</subagent_notification>").map(|range| Text::part(text, range));
        if let Some(notice) = json.and_then(|json| Document::parse(json.read(&out.session().store).trim())) {
            let agent = notice.root().get("agent_path").or(notice.root().get("agent_id")).word();
            // If the model waited for the agent, this only repeats its report.
            if self.threads.get(agent).is_some_and(|&thread| out.session()[thread].report.is_none()) {
                self.report(agent, item, out);
            }
        }
    }

    pub fn find(&mut self, out: &mut Builder) -> Vec<Related> {
        let looks = self.looks;
        self.looks = looks.wrapping_add(1);
        if self.wanted.is_empty() || (looks > POLLS_BEFORE_BACKOFF && !looks.is_multiple_of(POLLS_BEFORE_BACKOFF)) {
            return Vec::new();
        }
        let ids: Vec<&str> = self.wanted.iter().map(|wanted| wanted.id.as_str()).collect();
        let reach = if looks == 0 { Reach::Everywhere } else { Reach::Recent };
        let around = RolloutFolders::of(out.session().store.path(self.parent));
        let mut paths = around.map(|around| around.find(&ids, reach)).unwrap_or_default().into_iter();
        let mut related = Vec::new();
        self.wanted.retain(|wanted| {
            let Some(path) = paths.next().flatten() else { return true };
            let reader = Box::new(Rollout { origin: Origin::with_marks(wanted.marks), ..Rollout::default() });
            related.push(Related { path, thread: wanted.thread, reader });
            false
        });
        match self.wanted.is_empty() {
            true => out.about().caveats.remove(NO_FILE),
            false => out.about().caveats.insert(NO_FILE),
        };
        related
    }
}

impl Rollout {
    pub(super) fn spawned(&mut self, agent: Json, call_id: Json, path: Json, out: &mut Builder) {
        let call = self.calls.find(call_id).or(self.scripts.current());
        let thread = (!self.origin.is_copy()).then(|| self.agents.start(agent.word(), call, out)).flatten();
        if let Some((thread, path)) = thread.zip(field_text(path)) {
            out.thread_mut(thread).title = Some(path.clone());
            self.agents.threads.insert(path, thread);
        }
    }

    pub(super) fn agent_activity(&mut self, item: Json, out: &mut Builder) {
        let id = item.get("id");
        let path = item.get("agent_path");
        let action = item.get("kind").or(item.get("tool"));
        if matches!(action.word(), "started" | "spawn_agent") {
            self.spawned(item.get("agent_thread_id").or(item.get("receiver_thread_ids").at(0)), id, path, out);
        }
        let states = item.get("agents_states");
        let drawn = [action, path, item.get("prompt"), if states.is_empty() { Json::ABSENT } else { states }];
        out.add(status_line("sub-agent", item, out).with(Part::Screen, Text::join(drawn, " ")));
    }

    /// A task or a report that one agent sends another.
    pub(super) fn agent_message(&mut self, message: Json, out: &mut Builder) {
        let content = message.get("content");
        let author = message.get("author").word();
        let text = Text::join(content.elements().map(readable), "\n");
        let is_task = self.origin.is_agent() && content.at(0).get("text").starts_with("Message Type: NEW_TASK");
        self.abandon_calls(out);
        let draft = match is_task {
            true => Draft::new(Kind::Prompt, text),
            false => Draft::new(Kind::Injection, text).name("agent message").mark(Marks::ROUTINE),
        };
        let reason = "A message between agents: its recipient gets it, and the screen draws only a line of status.";
        let id = out.push(draft.screen(Screen::Hidden).because(reason));
        if content.at(0).get("text").starts_with("Message Type: FINAL_ANSWER") {
            self.agents.report(author, id, out);
        }
        if is_task {
            self.requests.expect(out);
        }
    }
}

/// Only the vendor's own service encrypts a task. Other providers get it in the same field as plain text.
fn readable(block: Json) -> Text {
    match block.get("encrypted_content") {
        sealed if sealed.starts_with("gAAAA") => "[encrypted]".into(),
        plain if plain.is_string() => plain.into(),
        _ => block_text(block),
    }
}
