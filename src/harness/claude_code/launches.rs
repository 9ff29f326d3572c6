//! The calls whose work goes on elsewhere: sub-agents and background commands.

use foldhash::HashMap;

use crate::session::{Builder, ItemId, Part, ThreadId, Tool, fingerprint};

#[derive(Clone, Copy)]
pub struct Launch {
    pub call: ItemId,
    /// The result or notification that brought the outcome.
    pub report: Option<ItemId>,
    pub in_background: bool,
}

/// A launch goes by several names: the call's id, the task's or agent's id, and the words of a sub-agent's task.
#[derive(Default)]
pub struct Launches {
    by_call: HashMap<ItemId, Launch>,
    names: HashMap<u64, ItemId>,
    /// Sub-agents, with their names, the surest first.
    children: Vec<(ThreadId, Vec<u64>)>,
    /// The ids of the sub-agents that results have named, until their files are looked for.
    pub named_agents: Vec<String>,
}

impl Launches {
    pub fn register(&mut self, call: ItemId, names: &[&[u8]]) -> &mut Launch {
        self.names.extend(fingerprints(names.iter().copied()).map(|name| (name, call)));
        self.by_call.entry(call).or_insert(Launch { call, report: None, in_background: false })
    }

    pub fn find<'a>(&mut self, names: impl IntoIterator<Item = &'a [u8]>) -> Option<&mut Launch> {
        let call = fingerprints(names).find_map(|name| self.names.get(&name))?;
        self.by_call.get_mut(call)
    }

    /// Whether a sub-agent was started and has neither reported nor been found.
    pub fn has_unseen_agent(&self, out: &Builder) -> bool {
        let session = out.session();
        let mut running = self.by_call.values().filter(|launch| launch.report.is_none());
        running.any(|launch| session[launch.call].tool == Tool::Agent && session.agent_of(launch.call).is_none())
    }

    /// Notes a sub-agent, and ties it to its call if that is known yet.
    pub fn adopt<'a>(&mut self, thread: ThreadId, names: impl IntoIterator<Item = &'a [u8]>, out: &mut Builder) {
        let names: Vec<u64> = fingerprints(names).collect();
        self.tie(thread, &names, out);
        self.children.push((thread, names));
    }

    /// Gives every sub-agent its call and report, as far as they have been read.
    pub fn tie_all(&self, out: &mut Builder) {
        self.children.iter().for_each(|(thread, names)| self.tie(*thread, names, out));
    }

    fn tie(&self, id: ThreadId, names: &[u64], out: &mut Builder) {
        let known = &out.session()[id];
        let call = known.call.or_else(|| names.iter().find_map(|name| self.names.get(name).copied()));
        let Some(launch) = call.and_then(|call| self.by_call.get(&call)) else { return };
        if (known.call, known.report) != (call, launch.report) {
            let subject = Some(out.session().read(launch.call, Part::Subject)).filter(|text| !text.is_empty());
            out.started_by(id, call);
            let thread = out.thread_mut(id);
            thread.report = launch.report;
            thread.title = subject.or(thread.title.take());
        }
    }
}

fn fingerprints<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> impl Iterator<Item = u64> {
    names.into_iter().filter(|name| !name.is_empty()).map(fingerprint)
}
