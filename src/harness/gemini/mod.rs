//! Gemini CLI: a journal of edits to an ordered map of messages, or, in older versions, one document that holds them.

mod agents;
mod calls;
mod history;
mod messages;
mod parts;
mod result;
#[cfg(test)]
mod tests;
mod user;
mod wire;

use std::path::{Path, PathBuf};

use super::{Environment, Format, Harness, Reader, Related};
use crate::session::{Answer, Builder, Delivery, Draft, ItemId, Request, Stop, Text, ThreadId, Usage, Why};
use crate::text::json::Json;
use crate::text::time;
use agents::Agents;
use calls::Calls;
use history::{Held, History, Key, Pool};

pub static HARNESS: Harness = Harness {
    name: "gemini",
    formats: &[Format::Records { detect, reader: |target| Box::new(Gemini::beside(&target.path)) }],
    folders,
    is_session,
    dialect: &wire::DIALECT,
    always_has_shell: true,
};

const NO_PROMPT: &str = "Gemini CLI logs neither the system prompt, which holds the global GEMINI.md, nor the tools \
    on offer, nor what a BeforeModel hook changes.";

fn folders(environment: &Environment) -> Vec<PathBuf> {
    let home = environment.path("GEMINI_CLI_HOME").unwrap_or_else(|| environment.home.clone());
    vec![home.join(".gemini/tmp"), home.join(".cache/.gemini/tmp")]
}

fn is_session(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("chats"))
        && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"session-"))
        && path.extension().is_some_and(|extension| extension == "jsonl" || extension == "json")
}

/// The header, or, should that line be damaged, the line that follows most others.
fn detect(head: &[Json]) -> bool {
    head.iter().any(|&record| is_header(record) || record.get("$set").get("lastUpdated").is_string())
}

fn is_header(record: Json) -> bool {
    record.get("sessionId").is_string() && record.get("projectHash").is_string() && !record.get("type").exists()
}

/// Whose conversation a file holds. Of a sub-agent's, the screen shows next to nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Speaker {
    #[default]
    Main,
    SubAgent,
}

#[derive(Default)]
struct Gemini {
    speaker: Speaker,
    history: History,
    calls: Calls,
    agents: Agents,
    /// Whether the last message is one that starts a request.
    awaiting: bool,
    /// The last reply whose calls have had results.
    latest: Key,
    /// Only the next message tells whether a rewind was the user's or follows a refused request.
    rewind: Option<(Key, ItemId)>,
    /// From a compression's summary to the patch that ends it: the summary, and what the copies may be copies of.
    compression: Option<(ItemId, Pool)>,
}

impl Reader for Gemini {
    fn record(&mut self, record: Json, out: &mut Builder) {
        let first = out.session().len();
        let kind = record.get("type");
        if kind.exists() {
            self.message(record, &mut Pool::default(), out);
            self.history.commit(None, out);
            if out.session().len() == first {
                let draft = Draft::bookkeeping("message", record.get("id"));
                out.add(draft.because("This line opens, updates or repeats a message that other items show."));
            }
        } else if record.get("$set").exists() {
            out.add(Draft::bookkeeping("metadata", describe(record.get("$set"))));
            self.metadata(record.get("$set"), out);
        } else if record.get("$patch").exists() {
            self.patch(record.get("$patch"), out);
        } else if record.get("$rewindTo").exists() {
            self.settle(out);
            let draft = Draft::bookkeeping("rewind", record).because("Drops a message and all that came after it.");
            self.rewind = Some((history::key(record.get("$rewindTo")), out.add(draft)));
        } else if is_header(record) {
            out.add(Draft::bookkeeping("session", describe(record)));
            self.metadata(record, out);
        } else {
            out.unknown("", record);
        }
    }

    fn settle(&mut self, out: &mut Builder) {
        self.apply_rewind(Why::Branch, out);
    }

    fn related(&mut self, out: &mut Builder) -> Vec<Related> {
        self.agents.discover(out)
    }
}

/// Metadata without the messages that it may carry, which become items of their own.
fn describe(fields: Json) -> Text {
    if fields.get("messages").exists() { "the whole list of messages".into() } else { fields.into() }
}

impl Gemini {
    fn beside(log: &Path) -> Self {
        Self::within(log.parent().unwrap_or(log), Speaker::Main)
    }

    fn within(chats: &Path, speaker: Speaker) -> Self {
        Self { speaker, agents: Agents::new(chats), calls: Calls::new(chats), ..Self::default() }
    }

    fn metadata(&mut self, fields: Json, out: &mut Builder) {
        let id = fields.get("sessionId");
        let summary = fields.get("summary");
        if fields.get("kind").word() == "subagent" {
            out.about().is_agent_log |= out.thread == ThreadId::MAIN;
            self.speaker = Speaker::SubAgent;
        }
        if id.is_string() {
            self.agents.add_parent(id.word());
            out.about().id.get_or_insert_with(|| id.text().into_owned());
            out.about().caveats.insert(NO_PROMPT);
        }
        if !summary.is_empty() && out.thread == ThreadId::MAIN {
            out.about().title = Some(summary.text().into_owned());
        }
        if fields.get("messages").is_array() {
            self.replace_all(fields, out);
        }
    }

    /// Reads a whole list of messages. Each gets its own line, time and raw record.
    fn replace_all(&mut self, fields: Json, out: &mut Builder) {
        self.settle(out);
        let messages = fields.get("messages");
        let by = out.session().ids().next_back();
        let place = out.place.clone();
        let mut pool = self.history.pool();
        let mut counted = 0;
        for message in messages.elements() {
            let offset = message.address().zip(fields.address()).map_or(counted, |(at, start)| (at - start) as usize);
            let passed = fields.raw().get(counted..offset).unwrap_or_default();
            out.place.line = out.place.line.saturating_add(memchr::memchr_iter(b'\n', passed).count() as u32);
            out.place.raw = Text::raw(message);
            out.place.time = time::millis(message.get("timestamp"));
            counted = offset;
            self.message(message, &mut pool, out);
        }
        out.place = place;
        let keys = messages.elements().map(|message| history::key(message.get("id")));
        self.end_edit(by, out, |history, why| history.keep_only(keys, why));
    }

    fn patch(&mut self, patch: Json, out: &mut Builder) {
        self.settle(out);
        let keys = |field| patch.get(field).elements().map(history::key);
        let updates = patch.get("updates").elements().chain(patch.get("id").exists().then_some(patch));
        let draft = Draft::bookkeeping("patch", "an edit of earlier messages");
        let note = out.add(draft.because("A patch changes what later requests hold. The screen stays as it was."));
        let touched = updates.clone().map(|update| history::key(update.get("id"))).chain(keys("removeIds"));
        let mut pool = self.history.pool_of(touched);
        updates.for_each(|update| self.update(update, &mut pool, out));
        self.end_edit(Some(note), out, |history, why| {
            keys("removeIds").for_each(|key| history.remove(key, why));
            keys("orderIds").for_each(|key| history.move_last(key));
        });
        self.awaiting &= patch.get("removeIds").is_empty();
    }

    /// Has `remove` take out what an edit drops. `edit` is the item that records it.
    fn end_edit(&mut self, edit: Option<ItemId>, out: &mut Builder, remove: impl FnOnce(&mut History, Why)) {
        let Some((summary, _)) = self.compression.take() else {
            remove(&mut self.history, Why::Removed);
            return self.history.commit(edit, out);
        };
        // In the middle of a turn, the latest results are not yet history, and are sent after the copies.
        let results = history::results_of(self.latest);
        let is_due = |held: &&[Held]| held.iter().all(|held| out.session().delivery(held.item) == Delivery::Pending);
        let due = self.history.get(results).filter(is_due).map(<[Held]>::to_vec);
        remove(&mut self.history, Why::Compacted);
        if let Some(due) = due {
            self.history.put(results, due, |_| Why::Compacted);
        }
        self.history.reorder();
        self.history.commit(Some(summary), out);
    }

    fn apply_rewind(&mut self, why: Why, out: &mut Builder) {
        if let Some((target, note)) = self.rewind.take() {
            self.history.rewind(target, why);
            self.history.commit(Some(note), out);
            self.awaiting = false;
        }
    }

    /// Counts a request. `reply` is absent for one that was aborted or refused.
    fn request(&mut self, reply: Json, answer: Answer, out: &mut Builder) -> u32 {
        self.history.commit(None, out);
        self.awaiting = false;
        self.compression = None;
        let last_model = out.session()[out.thread].requests().last().map(|request| request.model);
        // Older versions add a reply's calls only when they have run, so until the next prompt more may come.
        let wrote_nothing = reply.get("tokens").get("output").int() == Some(0);
        let request = Request {
            model: last_model.filter(|_| !reply.exists()).unwrap_or_else(|| out.intern(reply.get("model").word())),
            api: out.intern("gemini"),
            carries_flag: Some(true),
            answer,
            stop: if wrote_nothing { Stop::FINISHED } else { Stop::default() },
            usage: usage(reply.get("tokens")),
            ..Request::default()
        };
        out.request(request)
    }
}

fn usage(tokens: Json) -> Usage {
    Usage::inclusive([tokens.get("input"), tokens.get("cached"), Json::ABSENT, tokens.get("output")])
        .with_thinking(tokens.get("thoughts"))
}
