//! Sub-agents' logs, which lie in a folder named after the parent's session.
//!
//! The parent names a sub-agent only once that has finished, so the folder is listed to follow one while it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::calls::Calls;
use super::{Gemini, Speaker};
use crate::harness::Related;
use crate::harness::feed::entries_in;
use crate::session::{Builder, ItemId, Part, Tool};
use crate::source::contained;
use crate::text::json::Json;

#[derive(Default)]
pub struct Agents {
    chats: PathBuf,
    /// Every id that the session has had.
    parents: BTreeSet<String>,
    opened: BTreeSet<String>,
    /// The call that each finished sub-agent answered, until its thread is told.
    finished: BTreeMap<String, ItemId>,
    /// Calls to sub-agents that have no result yet.
    running: Vec<ItemId>,
}

impl Agents {
    pub fn new(chats: &Path) -> Self {
        Self { chats: chats.to_owned(), ..Self::default() }
    }

    pub fn add_parent(&mut self, id: &str) {
        if !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            self.parents.insert(id.to_owned());
        }
    }

    /// Looks through a message's `toolCalls`.
    pub fn note(&mut self, entries: Json, calls: &Calls, out: &Builder) {
        self.running.clear();
        for (entry, call) in entries.elements().filter_map(|entry| Some((entry, calls.item(entry)?))) {
            if entry.get("agentId").is_string() {
                self.finished.insert(entry.get("agentId").text().into_owned(), call);
            } else if out.session()[call].tool == Tool::Agent && out.session().result_of(call).is_none() {
                self.running.push(call);
            }
        }
    }

    pub fn discover(&mut self, out: &mut Builder) -> Vec<Related> {
        let listed = self.parents.iter().flat_map(|parent| entries_in(&self.chats.join(parent), 1, out));
        let logs = listed.map(walkdir::DirEntry::into_path);
        let logs = logs.filter(|path| path.extension().is_some_and(|kind| kind == "jsonl" || kind == "json"));
        let named = logs.filter_map(|path| Some((path.file_stem()?.to_str()?.to_owned(), path)));
        let mut new: Vec<(String, PathBuf)> = named.filter(|(agent, _)| !self.opened.contains(agent)).collect();
        new.sort_by_key(|(agent, _)| (self.finished.get(agent).map_or(usize::MAX, |call| call.index()), agent.clone()));
        let related = new.into_iter().filter_map(|(agent, path)| self.open(agent, &path, out)).collect();
        for (agent, call) in self.finished.extract_if(.., |agent, _| self.opened.contains(agent)) {
            link(&agent, call, out);
        }
        related
    }

    fn open(&mut self, agent: String, path: &Path, out: &mut Builder) -> Option<Related> {
        let path = contained(&self.chats, path).filter(|_| self.opened.insert(agent.clone()))?;
        if let [only] = self.running[..] {
            link(&agent, only, out);
        }
        Some(Related {
            path,
            thread: out.agent(&agent),
            reader: Box::new(Gemini::within(&self.chats, Speaker::SubAgent)),
        })
    }
}

fn link(agent: &str, call: ItemId, out: &mut Builder) {
    let title = out.session().read(call, Part::Subject);
    let report = out.session().result_of(call);
    let title = if title.is_empty() { out.session().name(call).to_owned() } else { title };
    let thread = out.agent(agent);
    out.started_by(thread, call);
    let thread = out.thread_mut(thread);
    thread.report = report;
    thread.title = Some(title);
}
