//! Sub-agents. Each is a conversation of its own, which reports by a system message.

use std::path::PathBuf;

use foldhash::HashMap;

use super::places::Conversation;
use crate::session::{Builder, ItemId, Part, ThreadId};
use crate::text::json::{Document, Json};

#[derive(Default)]
pub struct Agents {
    /// Those whose transcript has not been found yet.
    awaited: Vec<Agent>,
    threads: HashMap<String, ThreadId>,
}

struct Agent {
    id: String,
    title: Option<String>,
    call: ItemId,
    report: Option<ItemId>,
}

impl Agents {
    /// Takes the result of a call that starts sub-agents, which lists them in the order of its arguments.
    pub fn started(&mut self, call: ItemId, result: Json, out: &Builder) {
        let arguments = Document::parse(out.session().read(call, Part::Content));
        let asked = arguments.as_ref().map_or(Json::ABSENT, |arguments| arguments.root().get("Subagents"));
        let mut roles = asked.elements().map(|agent| agent.get("Role").text().into_owned());
        for rest in result.text().split("\"conversationId\"").skip(1) {
            let title = roles.next().filter(|role| !role.is_empty());
            if let Some(id) = rest.split('"').nth(1).filter(|id| is_id(id)) {
                self.awaited.push(Agent { id: id.to_owned(), title, call, report: None });
            }
        }
    }

    /// Takes a system message, which is a report if one of the sub-agents sent it.
    pub fn message(&mut self, content: Json, item: ItemId, out: &mut Builder) {
        let text = content.text();
        let Some(sender) = text.split_once(" sender=").and_then(|(_, rest)| rest.split(' ').next()) else { return };
        if let Some(&thread) = self.threads.get(sender) {
            out.thread_mut(thread).report = Some(item);
        } else if let Some(agent) = self.awaited.iter_mut().rfind(|agent| agent.id == sender) {
            agent.report = Some(item);
        }
    }

    /// Starts a thread for each sub-agent whose transcript has appeared beside its parent's.
    pub fn find(&mut self, parent: &Conversation, out: &mut Builder) -> Vec<(Conversation, PathBuf, ThreadId)> {
        let mut found = Vec::new();
        self.awaited.retain(|agent| {
            let child = Conversation { root: parent.root.clone(), id: agent.id.clone() };
            let Some(path) = child.transcript() else { return true };
            if out.about().id.as_ref() != Some(&agent.id) {
                let id = out.agent(&agent.id);
                out.started_by(id, agent.call);
                let thread = out.thread_mut(id);
                thread.title = agent.title.clone();
                thread.report = agent.report;
                self.threads.insert(agent.id.clone(), id);
                found.push((child, path, id));
            }
            false
        });
        found
    }
}

fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
