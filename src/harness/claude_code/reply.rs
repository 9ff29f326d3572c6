//! Replies, which are written one block a record, and the requests that they answer.

use std::collections::VecDeque;

use super::conversation::Conversation;
use super::view::View;
use crate::api::{block_text, content_blocks, content_text};
use crate::harness::open_calls::OpenCalls;
use crate::harness::tools::Tools;
use crate::session::{
    Answer, Builder, Draft, ItemId, Kind, Marks, Part, Request, Screen, Stop, Text, Tool, Usage, Why, fingerprint,
};
use crate::text::json::Json;

pub const API: &str = "anthropic-messages";
const SYNTHETIC_MODEL: &str = "<synthetic>";
pub const NO_JOURNAL: &str = "This version of Claude Code logs neither the system prompt, the tools on offer nor every \
    reminder. `sightline record -- claude` captures those.";
const TOOLS: Tools = Tools(&[
    ("Bash PowerShell", Tool::Shell, "command"),
    ("Read NotebookRead", Tool::Read, "file_path notebook_path"),
    ("Edit MultiEdit Write NotebookEdit", Tool::Write, "file_path notebook_path"),
    ("Grep Glob LS WebSearch WebFetch", Tool::Search, "pattern path query url"),
    ("Agent Task Workflow SendMessage", Tool::Agent, "description"),
    ("Skill SlashCommand", Tool::Internal, "skill command"),
    ("TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskStop KillShell KillBash", Tool::Internal, ""),
    ("ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode exit_plan_mode", Tool::Internal, ""),
    ("StructuredOutput ScheduleWakeup", Tool::Internal, ""),
]);
/// How many replies back a late block is looked for.
const MAX_RECENT_REPLIES: usize = 8;

#[derive(Default)]
pub struct Replies {
    /// The fingerprints of the latest message ids, and the requests that they answer.
    recent: VecDeque<(u64, u32)>,
    /// The blocks written since the last request.
    blocks: Vec<ItemId>,
    pub calls: OpenCalls,
    /// Whether a result has come since the last request whose call is not in the log.
    pub has_stray_result: bool,
    /// Whether the last block has no stop reason, as when its stream was cut.
    pub is_unfinished: bool,
}

impl Replies {
    pub fn forget_blocks(&mut self) {
        self.blocks.clear();
        self.calls = OpenCalls::default();
    }
}

impl Conversation {
    /// The number of the request that a record answers, which is made if it is new; 0 if it answers none.
    pub fn request_answered_by(&mut self, kind: &str, record: Json, message: Json, out: &mut Builder) -> u32 {
        match kind {
            "assistant" if !message.get("model").is(SYNTHETIC_MODEL) => self.request_for(record, message, out),
            "assistant" if record.get("truncatedAfterOutput").is_true() => {
                self.end_request(Answer::Failed, out);
                out.session()[out.thread].last_request()
            }
            "assistant" if is_api_error(record) => self.failed_request(out),
            "system" if matches!(record.get("subtype").word(), "api_error" | "api_retry") => self.failed_request(out),
            _ => 0,
        }
    }

    fn request_for(&mut self, record: Json, message: Json, out: &mut Builder) -> u32 {
        let id = message.get("id");
        let response = if id.is_empty() { 0 } else { fingerprint(id.escaped()) };
        let counts = message.get("usage");
        let counts = [
            counts.get("input_tokens"),
            counts.get("cache_read_input_tokens"),
            counts.get("cache_creation_input_tokens"),
            counts.get("output_tokens"),
        ];
        // Versions before 1.0 log a cost with each reply.
        let usage = Usage::exclusive(counts).with_cost(record.get("costUSD"));
        let mut recent = self.replies.recent.iter().rev();
        if let Some(&(_, number)) = recent.find(|&&(known, _)| known == response && response != 0) {
            // Each block repeats the usage so far, so the last has the whole output.
            let has_grown = |known: &Request| usage.output > known.usage.output || usage.input > known.usage.input;
            if out.session()[out.thread].request(number).is_some_and(has_grown)
                && let Some(request) = out.request_mut(number)
            {
                request.usage = usage;
            }
            return number;
        }
        // When a stream breaks off, Claude Code asks again for the whole reply, and never runs the first one's calls.
        if self.replies.is_unfinished && message.get("stop_reason").exists() {
            self.replies.calls.mark_open(Marks::ABORTED, out);
        }
        let number = match self.send_journalled(record.get("requestRef"), out) {
            Some(number) => {
                if let Some(request) = out.request_mut(number) {
                    *request = Request { response, usage, answer: Answer::Given, ..*request };
                }
                number
            }
            None => {
                let model = out.intern(message.get("model").word());
                self.derive_request(Request { model, response, usage, ..Request::default() }, out)
            }
        };
        if self.replies.recent.len() == MAX_RECENT_REPLIES {
            self.replies.recent.pop_front();
        }
        self.replies.recent.push_back((response, number));
        self.queue.requested(out);
        number
    }

    fn failed_request(&mut self, out: &mut Builder) -> u32 {
        // No request is made while a call is open, so it is the stream with those calls that failed.
        self.replies.calls.mark_open(Marks::ABORTED, out);
        if self.journal.is_kept() {
            return self.fail_journalled(out);
        }
        let model = out.session()[out.thread].requests().last().map(|request| request.model).unwrap_or_default();
        self.derive_request(Request { model, answer: Answer::Failed, ..Request::default() }, out)
    }

    /// Makes a request that holds what the tree of records says.
    fn derive_request(&mut self, request: Request, out: &mut Builder) -> u32 {
        self.chain.finish_compaction(None, out);
        self.chain.fresh.clear();
        self.journal.skip_request();
        self.drop_unanswered_calls(out);
        let api = out.intern(API);
        let number = out.request(Request { api, carries_flag: Some(true), ..request });
        if number == 1 && !self.is_stream {
            out.about().caveats.insert(NO_JOURNAL);
        }
        number
    }

    /// The API takes no call without a result.
    pub fn drop_unanswered_calls(&mut self, out: &mut Builder) {
        self.replies.blocks.clear();
        self.replies.has_stray_result = false;
        for call in self.replies.calls.close(out.session()) {
            out.exclude(call, Why::Removed, None);
        }
    }

    /// Says that the last request was cut short, unless its reply was complete.
    pub fn end_request(&mut self, answer: Answer, out: &mut Builder) {
        let session = out.session();
        let blocks = &self.replies.blocks;
        let ran_a_tool = blocks.iter().any(|&id| session.result_of(id).is_some());
        let number = session[out.thread].last_request();
        if (self.journal.is_unanswered() || (self.replies.is_unfinished && !ran_a_tool))
            && let Some(request) = out.request_mut(number)
        {
            request.answer = answer;
            blocks.iter().for_each(|&id| out.mark(id, Marks::ABORTED));
        }
        self.replies.is_unfinished = false;
    }

    pub fn reply(&mut self, record: Json, message: Json, request: u32, out: &mut Builder) {
        let content = message.get("content");
        let stop = message.get("stop_reason");
        let is_made_up = message.get("model").is(SYNTHETIC_MODEL);
        // A made-up reply has a made-up reason, unless it stands for a refusal.
        if !is_made_up || stop.is("refusal") {
            note_stop(request, stop, out);
        }
        if is_made_up {
            self.add(made_up(record, content).answers(request), out);
            return;
        }
        self.replies.is_unfinished = !stop.exists();
        for block in content_blocks(content) {
            let Some(mut draft) = written(block) else { continue };
            // Of a sub-agent's words, only its last reply is known to be drawn.
            if self.view.is_foreground() && draft.item().kind == Kind::Reply && stop.is("tool_use") {
                draft = draft.screen(Screen::Unknown);
            }
            if self.view == View::Background {
                draft = draft.because("Of a sub-agent in the background, Claude Code draws only the task.");
            }
            let id = self.add(draft.answers(request), out);
            self.replies.blocks.push(id);
            if out.session()[id].kind == Kind::ToolCall {
                self.replies.calls.add(id);
            }
            if out.session()[id].tool == Tool::Agent {
                let task = block.get("input").get("prompt").text();
                self.shared.launches.lock().register(id, &[block.get("id").escaped(), task.as_bytes()]);
            }
        }
    }
}

/// Only some of a response's records say why it stopped.
pub fn note_stop(number: u32, word: Json, out: &mut Builder) {
    if word.is_string()
        && let Some(request) = out.request_mut(number)
        && !word.is(request.stop.word())
    {
        request.stop = Stop::from_word(word.word());
    }
}

fn is_api_error(record: Json) -> bool {
    record.get("isApiErrorMessage").is_true() || record.get("error").is_string()
}

/// A reply that no model wrote.
fn made_up<'a>(record: Json, content: Json) -> Draft<'a> {
    if is_api_error(record) {
        let draft = Draft::new(Kind::Note, content_text(content)).name("error").screen(Screen::Shown);
        return draft.mark(Marks::ABORTED).because("Claude Code shows why a request failed, and never sends it.");
    }
    let draft = Draft::new(Kind::Reply, content_text(content)).screen(Screen::Hidden);
    draft.mark(Marks::SYNTHETIC | Marks::ROUTINE).because("Claude Code closed the turn in the model's name, unseen.")
}

fn written(block: Json) -> Option<Draft> {
    let (kind, text, screen) = match block.get("type").word() {
        "tool_use" => return Some(call(block)),
        "thinking" => (Kind::Thinking, block.get("thinking").into(), Screen::Collapsed),
        "redacted_thinking" => return None,
        "text" | "" => (Kind::Reply, block_text(block), Screen::Shown),
        // The provider's own tools, such as web search: steps on the way to the reply, and not the reply.
        _ => (Kind::Thinking, block_text(block), Screen::Unknown),
    };
    let reason = "Claude Code draws what the model wrote, and sends it back in later requests.";
    (!Text::is_empty(&text)).then(|| Draft::new(kind, text).screen(screen).because(reason))
}

fn call(block: Json) -> Draft {
    let name = block.get("name").text();
    let input = block.get("input");
    let draft = Draft::new(Kind::ToolCall, input).name(name.clone()).call_id(block.get("id")).screen(Screen::Collapsed);
    let draft = draft.because("Claude Code draws a call in its opened view, and sends it back in later requests.");
    match TOOLS.purpose(&name, input) {
        Some((Tool::Write, files)) => draft.tool(Tool::Write, files).screen(Screen::Shown),
        Some((tool, subject)) => draft.tool(tool, subject),
        None => draft.mark_if(name.starts_with("mcp__"), Marks::EXTERNAL),
    }
}

/// Of a call to a tool that does not exist, only the error is drawn.
pub fn hide_call(call: ItemId, out: &mut Builder) {
    out.amend(call, |draft| {
        draft.screen(Screen::Hidden).with(Part::Reason, "There is no such tool, so Claude Code draws only the error.")
    });
}
