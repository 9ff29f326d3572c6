//! GitHub Copilot CLI: a stream of events in file order, with those of sub-agents in between.

mod agents;
mod calls;
mod conversation;
mod hook_runs;
mod hooks;
mod notices;
mod prompt;
mod result;
mod shells;
mod skills;
mod system;
#[cfg(test)]
mod tests;
mod wire;

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::{Format, Harness, Reader};
use crate::api::field_text;
use crate::debug_log::optional;
use crate::harness::servers;
use crate::session::{Answer, Builder, Draft, ThreadId};
use crate::text::json::Json;
use agents::Agents;
use conversation::{Conversation, Slot, token_counts};

pub static HARNESS: Harness = Harness {
    name: "copilot",
    formats: &[Format::Records { detect, reader: |target| Box::new(Copilot::at(&target.path)) }],
    folders: |environment| vec![environment.path_or("COPILOT_HOME", ".copilot").join("session-state")],
    is_session,
    dialect: &wire::DIALECT,
    always_has_shell: true,
};

const NOT_LOGGED: &str = "Copilot CLI logs neither the tools on offer, nor a preToolUse hook's context, nor nested \
    instruction files, and it sends longer error texts than it logs.";

/// Early versions kept each session as one file directly in the folder.
fn is_session(path: &Path) -> bool {
    path.ends_with("events.jsonl")
        || (path.extension().is_some_and(|extension| extension == "jsonl")
            && path.parent().is_some_and(|folder| folder.ends_with("session-state")))
}

/// The first event, or, should that line be damaged, one that opens a request.
fn detect(head: &[Json]) -> bool {
    head.iter().any(|record| match record.get("type").word() {
        "session.start" => record.get("data").get("sessionId").is_string(),
        "assistant.turn_start" => record.get("data").is_object(),
        _ => false,
    })
}

/// The program's version, as far as it is numbers. One that is not known counts as the newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Version([u32; 3]);

impl Version {
    fn parse(text: &str) -> Self {
        let mut numbers = text.split(['.', '-']).map(|number| number.parse().ok());
        Self([(); 3].map(|()| numbers.next().flatten().unwrap_or(u32::MAX)))
    }
}

struct Copilot {
    workspace: PathBuf,
    version: Version,
    agents: Agents,
    conversations: HashMap<ThreadId, Conversation>,
}

impl Reader for Copilot {
    fn record(&mut self, record: Json, out: &mut Builder) {
        let kind = record.get("type").word();
        let data = record.get("data");
        let first = out.session().len();
        out.thread = self.agents.thread_of(record, out);
        self.note_session(record, out);
        self.converse(kind, data, out);
        match notices::notice(kind, data, out) {
            Some(draft) => _ = out.add(draft),
            None if out.session().len() > first => {}
            None if notices::is_known(kind) => _ = out.add(Draft::bookkeeping(kind, notices::digest(kind, data))),
            None => _ = out.unknown(kind, record),
        }
    }

    /// A request that has begun has been sent, though its reply may be long in coming.
    fn settle(&mut self, out: &mut Builder) {
        for (&thread, talk) in &mut self.conversations {
            out.thread = thread;
            talk.send_begun(out);
        }
    }
}

impl Copilot {
    fn at(log: &Path) -> Self {
        let workspace = log.with_file_name("workspace.yaml");
        Self { workspace, version: Version::parse(""), agents: Agents::default(), conversations: HashMap::default() }
    }

    /// Takes what an event says of the session as a whole.
    fn note_session(&mut self, record: Json, out: &mut Builder) {
        let data = record.get("data");
        match record.get("type").word() {
            "session.start" => self.start(data, out),
            "session.resume" => {
                // The program may have been updated since the session began, and does not say.
                self.version = Version::parse(data.get("copilotVersion").word());
            }
            "session.title_changed" => out.about().title = Some(data.get("title").text().into_owned()),
            "session.compaction_complete" => out.about().side_usage += token_counts(data.get("compactionTokensUsed")),
            "session.shutdown" => {
                let models = data.get("modelMetrics").members();
                out.about().stated_usage = models.map(|(_, model)| token_counts(model.get("usage"))).collect();
            }
            "subagent.started" => self.agents.start(record, out),
            _ => {}
        }
    }

    /// Takes what an event does to its thread's conversation.
    fn converse(&mut self, kind: &str, data: Json, out: &mut Builder) {
        let talk = self.conversations.entry(out.thread).or_default();
        match kind {
            "system.message" => talk.system.read(data, out),
            "user.message" => prompt::read(data, talk, out),
            "assistant.turn_start" => talk.start_turn(out),
            "assistant.turn_end" => talk.end_turn(out),
            "assistant.message" => calls::read(data, talk, &mut self.agents, out),
            "tool.execution_start" => calls::started(data, out),
            "tool.user_requested" => talk.shells.user_requested(data),
            "tool.execution_complete" => result::read(data, talk, &self.agents, self.version, out),
            "permission.completed" => calls::decided(data, out),
            "hook.start" => talk.hooks.start(data, out.place.time),
            "hook.end" => hooks::end(data, talk, self.version, out),
            "skill.invoked" => talk.skills.invoked(data, out),
            "skill.context_delivered" | "skill.context_delivered_ref" => {
                _ = talk.say(Slot::Skill, talk.skills.delivery(data), out)
            }
            "system.notification" => notices::notification(data, talk, out),
            "session.mode_notice_delivered" => notices::mode(data, talk, out),
            "session.usage_record" => talk.note_usage(data.get("usage")),
            "session.start" => talk.choose_model(data.get("selectedModel"), out),
            "session.model_change" => talk.choose_model(data.get("newModel"), out),
            "session.resume" => talk.resume(out),
            "session.compaction_start" => talk.start_compaction(out),
            "session.compaction_complete" if data.get("success").is_true() => talk.compact(data, out),
            "session.mcp_servers_loaded" => servers::states(data.get("servers")).for_each(|draft| _ = out.add(draft)),
            "session.mcp_server_status_changed" => {
                let state = servers::state(data.get("serverName"), data.get("status").word(), data.get("error"));
                state.into_iter().for_each(|draft| _ = out.add(draft));
            }
            "session.context_cleared" => talk.clear(out),
            "abort" => talk.abort(data.get("reason"), out),
            "session.error" => talk.fail(Answer::Failed, out),
            _ => {}
        }
    }

    fn start(&mut self, data: Json, out: &mut Builder) {
        self.version = Version::parse(data.get("copilotVersion").word());
        let about = out.about();
        about.id = field_text(data.get("sessionId"));
        about.cwd = field_text(data.get("context").get("cwd"));
        about.version = field_text(data.get("copilotVersion"));
        about.title = about.id.as_deref().and_then(|id| title(&self.workspace, id));
        about.caveats.insert(NOT_LOGGED);
    }
}

/// The session's name, if the file beside the log describes this session and has the name on one line.
fn title(workspace: &Path, session: &str) -> Option<String> {
    const MAX_BYTES: u64 = 1 << 16;
    workspace.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
    let text = optional(workspace, std::fs::read_to_string(workspace))?;
    let field = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
    let name = field("name").filter(|name| field("id") == Some(session) && !name.starts_with(['|', '>']))?;
    Some(name.trim_matches(['"', '\'']).to_owned())
}
