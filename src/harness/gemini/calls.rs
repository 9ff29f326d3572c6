//! Tool calls. The journal writes each many times: scheduled, finished, as sent, and again when it is masked or copied.

use std::path::Path;

use foldhash::HashMap;

use super::Speaker;
use super::history::{Held, Key};
use super::parts::{digest, parts};
use super::result::{self, Response, Spills};
use super::user::{self, SUB_AGENT};
use crate::api::block_text;
use crate::harness::tools::Tools;
use crate::session::{
    Builder, Delivery, Draft, ItemId, Kind, Marks, Origin, Part, Screen, Text, Tool, Why, fingerprint,
};
use crate::text::json::Json;

/// The call by which a sub-agent hands in its report.
const REPORT_TOOL: &str = "complete_task";

const TOOLS: Tools = Tools(&[
    ("run_shell_command", Tool::Shell, "command"),
    ("read_file read_many_files", Tool::Read, "file_path absolute_path path include paths"),
    ("write_file replace", Tool::Write, "file_path"),
    ("glob grep_search search_file_content list_directory", Tool::Search, "pattern query dir_path path"),
    ("google_web_search web_fetch get_internal_docs", Tool::Search, "query url prompt path"),
    ("invoke_agent delegate_to_agent codebase_investigator cli_help generalist", Tool::Agent, "agent_name"),
    ("write_todos save_memory activate_skill ask_user update_topic", Tool::Internal, "name"),
    ("enter_plan_mode exit_plan_mode tracker_*", Tool::Internal, ""),
    (REPORT_TOOL, Tool::Internal, ""),
    ("list_background_processes read_background_output", Tool::Other, ""),
]);

struct Call {
    /// The message that made it.
    reply: Key,
    item: ItemId,
    /// Fingerprints of the model's arguments, of the last finished version, and of the result's text; 0 for none.
    arguments: u32,
    version: u32,
    output: u32,
    /// The result or its stand-in, then whatever came with it.
    result: Box<[Held]>,
    /// Whether the log has the result as it was sent. From then on, the copy beside the call does not count.
    answered: bool,
}

#[derive(Default)]
pub struct Calls {
    by_id: HashMap<u64, Call>,
    spills: Spills,
}

/// What a message's `toolCalls` amount to.
#[derive(Default)]
pub struct Recorded {
    pub calls: Vec<Held>,
    /// The results that no other message holds.
    pub results: Vec<Held>,
    /// Results that were sent, each with its new stand-in.
    pub replaced: Vec<(ItemId, ItemId)>,
    /// Whether any call has a new outcome, and whether all have run, so that a request follows.
    pub progressed: bool,
    pub complete: bool,
}

fn id_of(call: Json) -> u64 {
    fingerprint(call.get("id").or(call.get("name")).escaped())
}

fn short(digest: u64) -> u32 {
    (digest as u32).max(1)
}

impl Calls {
    pub fn new(chats: &Path) -> Self {
        Self { spills: Spills::beside(chats), ..Self::default() }
    }

    pub fn item(&self, call: Json) -> Option<ItemId> {
        self.by_id.get(&id_of(call)).map(|call| call.item)
    }

    /// The message whose call a response is the first to answer.
    pub fn awaited_by(&self, response: Json) -> Option<Key> {
        self.by_id.get(&id_of(response)).filter(|call| !call.answered).map(|call| call.reply)
    }

    /// Reads the `toolCalls` of a message or a patch.
    pub fn record(&mut self, entries: Json, reply: Key, request: u32, speaker: Speaker, out: &mut Builder) -> Recorded {
        let mut recorded = Recorded { complete: true, ..Recorded::default() };
        for entry in entries.elements() {
            let id = id_of(entry);
            // A new reply may use an id again; a copy of an old one does not make a new call.
            let is_older =
                |call: &Call| call.reply != reply && out.session()[call.item].request().unwrap_or(0) < request;
            if self.by_id.get(&id).is_none_or(is_older) {
                let item = out.add(display(draft(entry), entry, speaker).answers(request));
                self.by_id.insert(id, Call::new(reply, item, entry));
            }
            let Some(call) = self.by_id.get_mut(&id) else { continue };
            recorded.calls.push(Held::by_id(call.item));
            let finished = matches!(entry.get("status").word(), "success" | "error" | "cancelled");
            recorded.complete &= finished && entry.get("status").word() != "cancelled";
            if call.answered || !(finished || entry.get("result").exists()) {
                continue;
            }
            let before = call.result.first().map(|held| held.item);
            recorded.progressed |= call.finish(entry, speaker, &mut self.spills, out);
            recorded.replaced.extend(before.zip(call.result.first().map(|held| held.item)).filter(|(a, b)| a != b));
            recorded.results.extend(&call.result);
        }
        recorded
    }

    /// The item of a `functionCall` part.
    pub fn listed(&mut self, part: Json, reply: Key, out: &mut Builder) -> Held {
        let call = self.by_id.entry(id_of(part)).or_insert_with(|| {
            let reason = "The log has this call only as part of the history, so how it was drawn is not known.";
            Call::new(reply, out.add(draft(part).screen(Screen::Unknown).because(reason)), part)
        });
        Held::by_id(call.item)
    }

    /// The items of a `functionResponse` part, which is a result as it is sent.
    pub fn respond(&mut self, part: Json, out: &mut Builder) -> Vec<Held> {
        let response = Response::of(part);
        let mut orphan = None;
        let call = self.by_id.get_mut(&id_of(part));
        let known = call.as_ref().and_then(|call| call.result.first()).map(|held| held.item);
        let result = known.unwrap_or_else(|| {
            let draft = result::describe(Draft::new(Kind::ToolResult, ""), &response, part, Tool::Other);
            let reason = "The log has this result only as it was sent, so how it was drawn is not known.";
            let draft = draft.name(part.get("name").text()).call_id(part.get("id")).screen(Screen::Unknown);
            out.add(draft.about(call.as_ref().map(|call| call.item)).because(reason))
        });
        let call = match call {
            Some(call) => call,
            None => orphan.insert(Call::new(0, result, part)),
        };
        call.answered = true;
        match known {
            None => call.set_result(result, &response, out),
            Some(_) if call.output == short(response.digest()) => call.add_injections(&response, out),
            Some(_) if is_sent(result, out) => call.stand_in(result, &response, out),
            Some(_) => {
                let cut = response.text().len() < out.session()[result].size as usize;
                out.amend(result, |draft| {
                    draft.with(Part::Model, response.text()).cut_if(cut).mark_if(!cut, Marks::REWRITTEN)
                });
                call.set_result(result, &response, out);
            }
        }
        let held = call.result.iter().copied().filter(|held| held.digest == 0).collect();
        self.by_id.extend(orphan.map(|call| (id_of(part), call)));
        held
    }
}

fn is_sent(item: ItemId, out: &Builder) -> bool {
    matches!(out.session().delivery(item), Delivery::Sent(_)) || out.session()[item].is(Marks::STAND_IN)
}

/// Tells one set of arguments from another, whatever the order of their keys.
fn arguments_digest(arguments: Json) -> u32 {
    let value =
        |value: Json| if value.is_array() || value.is_object() { digest(value) } else { fingerprint(value.raw()) };
    let members =
        arguments.members().map(|(name, member)| fingerprint(name.as_bytes()).wrapping_mul(value(member) | 1));
    short(members.fold(0, u64::wrapping_add))
}

impl Call {
    fn new(reply: Key, item: ItemId, entry: Json) -> Self {
        let arguments = arguments_digest(entry.get("args"));
        Self { reply, item, arguments, version: 0, output: 0, result: Box::default(), answered: false }
    }

    /// Takes a version that has an outcome, and says whether that is news.
    fn finish(&mut self, entry: Json, speaker: Speaker, spills: &mut Spills, out: &mut Builder) -> bool {
        let returned = parts(entry.get("result"));
        let part = returned.clone().map(|part| part.get("functionResponse")).find(|part| part.exists());
        let response = part.map_or_else(|| Response::bare(entry.get("result")), Response::of);
        let before = self.result.first().map(|held| held.item);
        let output = response.digest();
        if let Some(result) = before.filter(|&result| is_sent(result, out) || !entry.get("status").exists()) {
            if self.output != short(output) {
                self.stand_in(result, &response, out);
            }
            return false;
        }
        let shown = entry.get("resultDisplay").raw().len() as u64;
        let version = short(output ^ fingerprint(entry.get("status").escaped()) ^ shown);
        if std::mem::replace(&mut self.version, version) == version {
            return false;
        }
        self.conclude(entry, speaker, out);
        let call = out.session()[self.item];
        let raw = out.place.raw.clone();
        let spilled = spills.attach(&response, out);
        let describe = |draft| {
            let draft = result::describe(draft, &response, entry, call.tool);
            result::display(draft, &response, entry, speaker, spilled).with(Part::Raw, raw)
        };
        let result = match before {
            Some(result) => {
                out.amend(result, describe);
                result
            }
            None => out.add(describe(Draft::new(Kind::ToolResult, "")).call_id(entry.get("id")).about(self.item)),
        };
        if entry.get("name").word() == REPORT_TOOL && entry.get("status").word() == "success" && before.is_none() {
            // The sub-agent ends here, so the result goes nowhere.
            self.result = [Held::by_id(out.add(report(entry.get("args"), call.request().unwrap_or(0))))].into();
            self.answered = true;
            return true;
        }
        self.set_result(result, &response, out);
        let beside = returned.filter(|other| part.is_some() && !other.get("functionResponse").exists());
        let beside =
            beside.map(|other| Held { digest: digest(other), item: out.add(user::attachment(block_text(other))) });
        self.result = self.result.iter().copied().chain(beside).collect();
        true
    }

    /// Settles how the call was drawn, and whether it ran with the model's own arguments.
    fn conclude(&mut self, entry: Json, speaker: Speaker, out: &mut Builder) {
        let arguments = entry.get("args");
        if arguments_digest(arguments) == self.arguments {
            return out.amend(self.item, |draft| display(draft, entry, speaker));
        }
        let (tool, subject) =
            TOOLS.purpose(entry.get("name").word(), arguments).unwrap_or((Tool::Other, Text::default()));
        let asked = out.session().text(self.item, Part::Screen);
        out.amend(self.item, |draft| {
            let draft = display(draft, entry, speaker).tool(tool, subject.clone());
            let draft =
                if tool == Tool::Shell { draft.with(Part::Screen, Text::join([asked, subject], "\n")) } else { draft };
            let reason = "The call ran with other arguments, which are in its details. The model keeps its own.";
            draft.with(Part::Details, arguments).mark(Marks::REWRITTEN).because(reason)
        });
    }

    fn set_result(&mut self, result: ItemId, response: &Response, out: &mut Builder) {
        self.result = [Held::by_id(result)].into();
        self.output = short(response.digest());
        self.add_injections(response, out);
    }

    fn add_injections(&mut self, response: &Response, out: &mut Builder) {
        if self.result.len() == 1 {
            let injected = response.injections().map(|draft| Held::by_id(out.add(draft)));
            self.result = self.result.iter().copied().chain(injected).collect();
        }
    }

    /// Masking and the like send a shorter text for a result that the model has already had.
    fn stand_in(&mut self, result: ItemId, response: &Response, out: &mut Builder) {
        let original = out.session().original_of(result).unwrap_or(result);
        let draft = user::stand_in(response.text(), Some(original), out).name("masked output").mark(Marks::ROUTINE);
        let stand_in =
            out.add(draft.because("Gemini CLI sends this in place of an old result. The screen says nothing."));
        out.exclude(result, Why::Removed, Some(stand_in));
        self.set_result(stand_in, response, out);
    }
}

fn draft(call: Json) -> Draft {
    let name = call.get("name");
    let arguments = call.get("args");
    let draft = Draft::new(Kind::ToolCall, arguments).name(name.text()).call_id(call.get("id"));
    match TOOLS.purpose(name.word(), arguments) {
        Some((tool, skill)) if name.word() == "activate_skill" => {
            draft.tool(tool, skill).source(Origin::Skill, arguments.get("name").text())
        }
        Some((tool, subject)) => draft.tool(tool, subject),
        None => draft.mark(Marks::EXTERNAL),
    }
}

/// Says how this version of a call is drawn.
fn display<'a>(draft: Draft<'a>, entry: Json, speaker: Speaker) -> Draft<'a> {
    let status = entry.get("status").word();
    let description = entry.get("description");
    let (tool, subject) =
        TOOLS.purpose(entry.get("name").word(), entry.get("args")).unwrap_or((Tool::Other, Text::default()));
    // Until a call is prepared, and always in older versions, the field holds the tool's own description.
    let general = status == "scheduled" || (description.escaped().len() > 120 && description.escaped().ends_with(b"."));
    let command = entry.get("args").get("command").escaped();
    let text = match tool {
        _ if general || description.is_empty() => subject,
        Tool::Shell if !description.escaped().starts_with(command) => Text::join([subject, description.into()], "\n"),
        _ => description.into(),
    };
    let (screen, reason) = match (speaker, status, tool) {
        (Speaker::SubAgent, ..) => (Screen::Collapsed, SUB_AGENT),
        (_, "error", Tool::Shell) => (Screen::Transient, "A command shows while it runs, and goes if the call fails."),
        (_, "error", _) => (Screen::Hidden, "By default, a call that ends in an error leaves no trace on screen."),
        _ => (Screen::Shown, "The screen shows a line that describes the call. The model gets its arguments back."),
    };
    draft.screen(screen).with(Part::Screen, text).because(reason)
}

fn report<'a>(arguments: Json, request: u32) -> Draft<'a> {
    let text = arguments.get("result").or(arguments.members().next().map_or(Json::ABSENT, |(_, value)| value));
    let draft = Draft::new(Kind::Reply, text).name("report").screen(Screen::Collapsed).answers(request);
    draft.with(Part::Model, "").because("A sub-agent's report is shown when opened, and is all that its parent gets.")
}
