//! Records of the user's side. Most of them were not typed: commands, their output, reminders and notifications.

use super::chain::OLD_CAVEAT;
use super::conversation::Conversation;
use super::hook_runs::{by_event, from_hook, quoted_command};
use super::markup::{self, element, element_bytes};
use crate::api::{block_text, content_blocks, content_text};
use crate::harness::escaped::number_after;
use crate::session::{Answer, Builder, Caller, Draft, Kind, Marks, Origin, Part, Screen, Status, Text};
use crate::text::json::Json;

const NOTIFICATION: &str = "<task-notification>";

impl Conversation {
    pub fn user(&mut self, record: Json, content: Json, out: &mut Builder) {
        let opening = content.at(0).get("text").or(content);
        let has_results = content.at(0).get("tool_use_id").exists();
        if !has_results {
            self.queue.arrived(content, out);
            if let Some(draft) = whole_record(record, content, opening) {
                self.add(draft, out);
                return;
            }
        }
        let mut typed = Vec::new();
        for block in content_blocks(content) {
            let text = block.get("text").or(block);
            if block.get("type").is("tool_result") {
                self.result(record, block, out);
            } else if has_results && text.is(markup::TOOL_LOADED) {
                let draft = Draft::new(Kind::Injection, text).name("tool search").mark(Marks::ROUTINE);
                self.add(draft.because("Claude Code adds this to the result of a search for tools, unseen."), out);
            } else if text.starts_with(NOTIFICATION) {
                self.notification(text, Draft::new(Kind::Injection, text), out);
            } else if let Some(draft) = untyped(text) {
                self.prompt(&mut typed, out);
                self.add(draft, out);
                if text.starts_with("[Request interrupted by user") {
                    self.replies.calls.mark_open(Marks::USER_INTERRUPT, out);
                }
                if text.starts_with("[Request interrupted by user]") {
                    self.end_request(Answer::Aborted, out);
                }
            } else {
                typed.push(block_text(block));
            }
        }
        self.prompt(&mut typed, out);
    }

    fn prompt(&mut self, typed: &mut Vec<Text>, out: &mut Builder) {
        if !typed.is_empty() {
            self.replies.is_unfinished = false;
            let draft = Draft::new(Kind::Prompt, Text::join(typed.drain(..), "\n"));
            self.add(draft.because("Claude Code shows a prompt, and sends it as it is."), out);
        }
    }

    /// The end of a background command or sub-agent.
    pub fn notification(&mut self, text: Json, draft: Draft, out: &mut Builder) {
        let status = match element_bytes(text, "status") {
            b"completed" => Status::Ok,
            b"failed" => Status::Failed,
            b"killed" | b"stopped" => Status::Interrupted,
            _ => Status::None,
        };
        let mut launches = self.shared.launches.lock();
        let launch = launches.find(["tool-use-id", "task-id"].map(|name| element_bytes(text, name)));
        let draft = draft
            .name("task-notification")
            .about(launch.as_ref().map(|launch| launch.call))
            .status(status)
            .exit_code(number_after(element_bytes(text, "summary"), "exit code "))
            .screen(Screen::Shown)
            .with(Part::Screen, element(text, "summary"))
            .mark(Marks::ROUTINE)
            .mark_if(status == Status::Failed, Marks::TOLD)
            .because("The model gets the whole notification, and the screen shows its summary.");
        let id = self.add(draft, out);
        if let Some(launch) = launch.filter(|_| status != Status::None) {
            launch.report = Some(id);
        }
    }
}

/// A record that is one item, whatever its blocks.
fn whole_record<'a>(record: Json, content: Json, opening: Json) -> Option<Draft<'a>> {
    let is_meta = record.get("isMeta").or(record.get("isSynthetic")).is_true();
    if record.get("isCompactSummary").is_true() || (is_meta && opening.starts_with("This session is being continued")) {
        let draft = Draft::new(Kind::Summary, content_text(content)).name("compaction");
        return Some(draft.because("The summary is sent in place of the older history, and drawn when opened."));
    }
    if !is_meta || opening.starts_with(NOTIFICATION) {
        return None;
    }
    let draft = Draft::new(Kind::Injection, content_text(content));
    if record.get("hookText").is_true() || opening.starts_with("Stop hook feedback:") {
        let lead = record.get("hookTextLead");
        let draft = draft.name("hook feedback").screen(Screen::Shown).mark(Marks::FOR_MODEL);
        let event = record.get("hookFeedback").get("event");
        let by_event = || by_event(if event.is_string() { event.word() } else { "Stop" });
        let draft = from_hook(draft, quoted_command(opening, "feedback:\\n[", "]: ").unwrap_or_else(by_event));
        let draft = draft.because("A hook kept the agent from stopping. Its reason is shown, and sent.");
        return Some(match lead.exists() {
            true => draft.with(Part::Model, markup::in_reminder(Text::from(lead) + "\n" + content_text(content))),
            false => draft,
        });
    }
    let name = match opening.escaped() {
        [b'<', ..] => "reminder",
        _ if opening.starts_with("Caveat:") => OLD_CAVEAT,
        _ => "instructions",
    };
    let draft = draft.name(name).source(Origin::Skill, skill_name(opening).unwrap_or_default()).mark(Marks::ROUTINE);
    Some(draft.because("A meta record, such as the body of a command or skill, is sent and never drawn."))
}

/// A skill's body opens with the folder that is named after it.
fn skill_name(body: Json) -> Option<String> {
    let text = body.starts_with("Base directory for this skill: ").then(|| body.text())?;
    Some(text.lines().next()?.rsplit(['/', '\\', ' ']).find(|name| !name.is_empty())?.to_owned())
}

/// Text that Claude Code wrote on the user's side, told by how it opens.
pub fn untyped<'a>(text: Json) -> Option<Draft<'a>> {
    let by_user = |kind, name: &'static str, shown: Text| {
        let draft = Draft::new(kind, text).name(name).screen(Screen::Shown).with(Part::Screen, shown);
        draft.caller(Caller::User).because("The user's commands and their output are shown, and sent inside tags.")
    };
    let elements = |names: [&str; 2], separator| Text::join(names.map(|name| element(text, name)), separator);
    let hidden = |name: &'static str| Draft::new(Kind::Injection, text).name(name).mark(Marks::ROUTINE);
    if text.starts_with("[Request interrupted by user") {
        let draft = hidden("interrupt").screen(Screen::Shown).with(Part::Screen, "Interrupted");
        return Some(draft.because("The user interrupted, and the model is told so."));
    }
    let tag = text.escaped().strip_prefix(b"<")?.split(|&byte| byte == b'>').next()?;
    Some(match tag {
        // A command that asks the model has its message first; one that runs locally, its name.
        b"command-message" => {
            by_user(Kind::Prompt, "command", elements(["command-name", "command-args"], " ")).caller(Caller::Model)
        }
        b"command-name" => by_user(Kind::Injection, "command", elements(["command-name", "command-args"], " ")),
        b"local-command-stdout" | b"local-command-stderr" => {
            by_user(Kind::Injection, "command output", elements(["local-command-stdout", "local-command-stderr"], "\n"))
        }
        b"bash-input" => {
            let command = element(text, "bash-input");
            by_user(Kind::Prompt, "shell", Text::from("! ") + command.clone()).with(Part::Subject, command)
        }
        b"bash-stdout" | b"bash-stderr" => {
            by_user(Kind::Injection, "shell output", elements(["bash-stdout", "bash-stderr"], "\n"))
        }
        b"ide_opened_file" | b"ide_selection" | b"ide_diagnostics" => {
            hidden("editor").because("The editor adds this to the prompt, unseen.")
        }
        b"system-reminder" | b"local-command-caveat" if is_all_tagged(text) => {
            hidden("reminder").because("Claude Code adds this to the prompt, unseen.")
        }
        b"user-prompt-submit-hook" | b"session-start-hook" | b"post-tool-use-hook" => {
            let draft = hidden("hook").unmark(Marks::ROUTINE).screen(Screen::Unknown).mark(Marks::FOR_MODEL);
            let draft = from_hook(draft, String::from_utf8_lossy(tag).into_owned());
            draft.because("Version 1.0 sends a hook's output as a user message.")
        }
        _ => return None,
    })
}

/// Whether no words of the user's follow the closing tag.
fn is_all_tagged(text: Json) -> bool {
    text.text().trim_end().ends_with('>')
}
