//! Sub-agents: whose event is whose, and which calls start them and bring their reports.

use foldhash::HashMap;

use crate::session::{Builder, ItemId, ThreadId, fingerprint};
use crate::text::json::Json;

#[derive(Default)]
pub struct Agents {
    /// By the fingerprint of an agent's id.
    threads: HashMap<u64, ThreadId>,
    /// By that of the name under which the model asks after it.
    names: HashMap<u64, ThreadId>,
    /// Calls that may start an agent, by the fingerprint of their id.
    calls: HashMap<u64, ItemId>,
    /// Calls whose result is an agent's report.
    reports: HashMap<ItemId, ThreadId>,
}

fn key(id: Json) -> u64 {
    fingerprint(id.escaped())
}

impl Agents {
    /// Older versions name only the call that an event belongs under.
    pub fn thread_of(&mut self, record: Json, out: &mut Builder) -> ThreadId {
        let data = record.get("data");
        let mut agent = record.get("agentId").or(data.get("parentToolCallId"));
        if record.get("type").starts_with("subagent.") {
            agent = agent.or(data.get("toolCallId"));
        }
        if !agent.is_string() {
            return ThreadId::MAIN;
        }
        *self.threads.entry(key(agent)).or_insert_with(|| out.agent(&agent.text()))
    }

    /// Notes a call that starts a sub-agent or asks after one.
    pub fn called(&mut self, request: Json, call: ItemId) {
        let agent = key(request.get("arguments").get("agent_id"));
        match self.threads.get(&agent).or(self.names.get(&agent)) {
            Some(&thread) if request.get("name").word() == "read_agent" => _ = self.reports.insert(call, thread),
            _ => _ = self.calls.insert(key(request.get("toolCallId")), call),
        }
    }

    pub fn start(&mut self, record: Json, out: &mut Builder) {
        let data = record.get("data");
        let thread = out.thread;
        if thread == ThreadId::MAIN {
            return;
        }
        let call = self.calls.remove(&key(data.get("toolCallId")));
        let name = data.get("agentDisplayName");
        self.reports.extend(call.map(|call| (call, thread)));
        self.names.insert(key(name), thread);
        out.started_by(thread, call);
        let thread = out.thread_mut(thread);
        thread.title = Some(name.or(data.get("agentName")).text().into_owned());
    }

    pub fn answered(&self, call: ItemId, result: ItemId, out: &mut Builder) {
        if let Some(&thread) = self.reports.get(&call) {
            out.thread_mut(thread).report = Some(result);
        }
    }
}
