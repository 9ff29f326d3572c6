//! Tool results. The model gets the block; the screen is drawn from the outcome that is stored beside it.

use std::path::Path;

use memchr::memmem;

use super::conversation::Conversation;
use super::hook_runs::{from_hook, quoted_command};
use super::view::View;
use super::{markup, reply};
use crate::api::{block_text, content_text};
use crate::harness::escaped::leading_number;
use crate::harness::feed::attach;
use crate::harness::phrases::{Ending, Phrases};
use crate::session::{Builder, Draft, Gate, ItemId, Kind, Marks, Part, Role, Screen, Status, Text, Tool};
use crate::text::json::Json;

/// No shorter output has been cut, so a notice in it is a quotation.
const MIN_CUT: usize = 4_000;

const ERRORS: Phrases = Phrases(&[
    (Ending::As(Status::NoSuchTool), &["Error: No such tool available*"]),
    (Ending::As(Status::Refused), &["The user doesn't want to *", "User rejected *"]),
    (Ending::As(Status::Cancelled), &["Sibling tool call errored*", "Cancelled: parallel tool call*"]),
    (Ending::UserInterrupt, &["[Request interrupted by user*", "Interrupted by user*"]),
    (Ending::As(Status::Missing), &["[Tool call interrupted*"]),
    (Ending::As(Status::Blocked), &["Permission to use *", "Permission for this *", "Claude requested permissions*"]),
    (Ending::As(Status::Blocked), &["PreToolUse:*", "Hook PreToolUse*", "Blocked: *"]),
]);

/// A result's block, with what its record says about it.
#[derive(Clone, Copy)]
struct Envelope<'a> {
    record: Json<'a>,
    /// The content, or the text of its first block.
    text: Json<'a>,
    /// An object, a string or an array. Sub-agents' logs leave it out.
    outcome: Json<'a>,
    tool: Tool,
    is_flagged: bool,
}

impl Conversation {
    pub fn result(&mut self, record: Json, block: Json, out: &mut Builder) {
        let id = block.get("tool_use_id");
        let content = block.get("content");
        let call = out.open_call(id);
        let envelope = Envelope {
            record,
            text: content.at(0).get("text").or(content),
            outcome: record.get(if self.is_stream { "tool_use_result" } else { "toolUseResult" }),
            tool: call.map_or(Tool::Other, |call| out.session()[call].tool),
            is_flagged: block.get("is_error").is_true(),
        };
        let (text, reminder) = without_reminder(content);
        let mut draft = envelope
            .ending()
            .describe(Draft::new(Kind::ToolResult, text))
            .call_id(id)
            .exit_code(envelope.exit_code())
            .mark_if(envelope.is_flagged, Marks::ERROR_FLAG)
            .cut_if(envelope.is_cut())
            .because("The model gets the result's text. The screen is drawn from an outcome stored beside it.");
        if draft.item().status == Status::Blocked {
            draft = from_hook(draft, self.blocking_hook(envelope.text).unwrap_or_default());
        }
        draft = envelope.drawn(draft, self.view);
        draft = match envelope.is_spilled() {
            true => draft.with(Part::Details, self.whole_output(envelope, out)),
            false => draft.with(Part::Details, envelope.details()),
        };
        let result = self.add(draft, out);
        if let Some(reminder) = reminder {
            let draft = Draft::new(Kind::Injection, reminder).name("reminder").role(Role::Tool).mark(Marks::ROUTINE);
            out.add(draft.because("Claude Code adds this to the result's text, and never draws it."));
        }
        self.refusal_words(record.get("userFeedback"), out);
        match call {
            Some(call) => self.close_call(call, id, result, envelope, out),
            // The log lacks the reply that this answers, and so may lack the results of the reply before it.
            None if !std::mem::replace(&mut self.replies.has_stray_result, true) => {
                self.replies.calls.mark_open(Marks::RESULT_UNLOGGED, out);
            }
            None => {}
        }
    }

    fn blocking_hook(&self, text: Json) -> Option<String> {
        let by_event = || self.hook_runs.name_by_output(std::iter::empty(), "PreToolUse");
        let is_hook = text.starts_with("PreToolUse:") || text.starts_with("Hook PreToolUse");
        is_hook.then(|| quoted_command(text, " hook error: [", "]: ").unwrap_or_else(by_event))
    }

    fn refusal_words(&self, words: Json, out: &mut Builder) {
        if !words.is_empty() {
            let draft = Draft::new(Kind::Injection, words).name("refusal").screen(Screen::Transient);
            let draft = draft.with(Part::Model, Text::from("[Tool call refused by user] ") + words);
            self.add(draft.because("The user typed this into the permission dialog, and it is sent."), out);
        }
    }

    /// Records what a result tells about its call.
    fn close_call(&mut self, call: ItemId, id: Json, result: ItemId, envelope: Envelope, out: &mut Builder) {
        let status = out.session()[result].status;
        let decision = envelope.record.get("permissionDecision");
        if decision.get("source").starts_with("user_") && decision.get("decision").is("accept") {
            out.set_gate(call, Gate::Approved);
        }
        if status == Status::NoSuchTool && self.view == View::Main {
            reply::hide_call(call, out);
        }
        if status == Status::Running || envelope.tool == Tool::Agent {
            let [agent, job, task, run] =
                ["agentId", "backgroundTaskId", "taskId", "runId"].map(|key| envelope.outcome.get(key));
            let mut launches = self.shared.launches.lock();
            launches.named_agents.extend(agent.is_string().then(|| agent.word().to_owned()));
            let launch = launches.register(call, &[id, agent, job, task, run].map(Json::escaped));
            launch.in_background = status == Status::Running;
            launch.report = (!launch.in_background).then_some(result);
        }
    }

    /// The file that a long output was saved to, if it is still beside the log; else as much as the log holds.
    fn whole_output(&self, envelope: Envelope, out: &mut Builder) -> Text {
        let stored = envelope.outcome.get("persistedOutputPath").or(envelope.text).text();
        self.saved_output(&stored, out).unwrap_or_else(|| envelope.streams())
    }

    /// The file under `tool-results` that a path or a preview names.
    pub fn saved_output(&self, mention: &str, out: &mut Builder) -> Option<Text> {
        let after = mention.split_once("tool-results").and_then(|(_, rest)| rest.get(1..)?.lines().next());
        let folders = self.shared.folders.lock().clone();
        let saved = |name: &str| {
            folders.iter().find_map(|folder| attach(folder, &folder.join(Path::new("tool-results").join(name)), out))
        };
        after.and_then(saved)
    }
}

/// Whether a text stands for a longer one that was saved to a file.
pub fn is_preview(text: Json) -> bool {
    text.starts_with("<persisted-output>")
}

/// Splits off the reminder that some versions put at the end of a result.
fn without_reminder(content: Json) -> (Text, Option<Text>) {
    if let Some((text, reminder)) = markup::split_reminder(content) {
        return (text, Some(reminder));
    }
    match content.elements().enumerate().next_back() {
        Some((count @ 1.., last)) if last.get("text").starts_with(markup::REMINDER_OPEN) => {
            (Text::join(content.elements().take(count).map(block_text), "\n"), Some(block_text(last)))
        }
        _ => (content_text(content), None),
    }
}

impl Envelope<'_> {
    fn ending(self) -> Ending {
        if self.is_flagged {
            return self.stated_failure().unwrap_or_else(|| self.worded_failure());
        }
        let runs_on = match self.tool {
            Tool::Shell if self.outcome.get("interrupted").is_true() => return Ending::As(Status::Interrupted),
            Tool::Shell => {
                self.outcome.get("backgroundTaskId").exists()
                    || self.text.starts_with("Command running in background with ID")
            }
            Tool::Agent => {
                self.outcome.get("isAsync").is_true()
                    || self.outcome.get("status").word().ends_with("launched")
                    || self.text.starts_with("Async agent launched")
            }
            _ => false,
        };
        Ending::As(if runs_on { Status::Running } else { Status::Ok })
    }

    /// Newer versions say in fields why a call did not run its course.
    fn stated_failure(self) -> Option<Ending> {
        Some(match (self.record.get("toolCallEnded").word(), self.record.get("toolDenialKind").word()) {
            ("target_unavailable", _) => Ending::As(Status::NoSuchTool),
            ("end_unknown", _) => Ending::As(Status::Missing),
            ("stopped_during_run", _) | (_, "interrupted") => Ending::UserInterrupt,
            (_, "user-rejected") => Ending::As(Status::Refused),
            (_, "permission-rule") => Ending::As(Status::Blocked),
            _ => return None,
        })
    }

    fn worded_failure(self) -> Ending {
        let bytes = self.text.escaped();
        let bytes = bytes.strip_prefix(b"<tool_use_error>").unwrap_or(bytes);
        let has_output_so_far =
            || self.tool == Tool::Shell && bytes.len() < MIN_CUT && self.text.mentions("[Request interrupted");
        let unlisted = || Ending::As(if has_output_so_far() { Status::Interrupted } else { Status::Failed });
        ERRORS.find(bytes).unwrap_or_else(unlisted)
    }

    fn exit_code(self) -> Option<i64> {
        match self.tool {
            Tool::Shell if self.is_flagged => leading_number(self.text.escaped().strip_prefix(b"Exit code ")?),
            // A look at a background command.
            Tool::Other if self.text.mentions("<exit_code>") => {
                self.outcome.get("exitCode").or(self.outcome.get("task").get("exitCode")).int()
            }
            _ => None,
        }
    }

    fn is_spilled(self) -> bool {
        is_preview(self.text)
    }

    fn is_cut(self) -> bool {
        let has_gap = || {
            let bytes = self.text.escaped();
            memmem::find_iter(bytes, " truncated] ...").any(|at| {
                let before = &bytes[at.saturating_sub(40)..at];
                memmem::rfind(before, b"... [").is_some_and(|open| leading_number(&before[open + 5..]).is_some())
            })
        };
        self.is_spilled()
            || match self.tool {
                Tool::Read => self.outcome.get("file").get("truncatedByTokenCap").is_true(),
                Tool::Search => self.outcome.get("truncated").is_true(),
                Tool::Shell | Tool::Other => self.text.escaped().len() >= MIN_CUT && has_gap(),
                _ => false,
            }
    }

    fn streams(self) -> Text {
        Text::join([self.outcome.get("stdout"), self.outcome.get("stderr")], "\n")
    }

    /// What the harness knew beyond the text. For its own file and shell tools, the outcome only repeats that.
    fn details(self) -> Text {
        let is_new = self.outcome.is_object() && matches!(self.tool, Tool::Other | Tool::Agent);
        Text::join([if is_new { self.outcome } else { Json::ABSENT }, self.record.get("mcpMeta")], "\n")
    }

    fn drawn<'d>(self, draft: Draft<'d>, view: View) -> Draft<'d> {
        let status = draft.item().status;
        let outcome = self.outcome;
        let is_folded = matches!(status, Status::Ok | Status::Failed | Status::Running) && self.tool != Tool::Write;
        let draft = draft.screen(if is_folded { Screen::Collapsed } else { Screen::Shown });
        let text = match (status, self.tool) {
            (Status::Failed, _) if view == View::Foreground => self.first_line(),
            (Status::Refused, _) => "(rejected)".into(),
            (Status::Running, _) => "(running in the background)".into(),
            (Status::Ok, Tool::Read) => match outcome.get("file").get("numLines") {
                lines if lines.exists() => Text::from("Read ") + lines + " lines",
                _ => "(a line count)".into(),
            },
            (Status::Ok, Tool::Write) if outcome.is_object() => {
                let hunks = outcome.get("structuredPatch").elements().map(|hunk| Text::lines(hunk.get("lines")));
                Some(Text::join(hunks, "\n"))
                    .filter(|diff| !diff.is_empty())
                    .unwrap_or_else(|| outcome.get("content").into())
            }
            (Status::Ok, Tool::Agent) if outcome.get("content").exists() => content_text(outcome.get("content")),
            (_, Tool::Shell) if self.is_spilled() && outcome.is_object() => self.streams(),
            _ => return draft,
        };
        draft.with(Part::Screen, text)
    }

    fn first_line(self) -> Text {
        self.text.text().lines().next().unwrap_or_default().to_owned().into()
    }
}
