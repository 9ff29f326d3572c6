//! What each kind of entry shows and sends.

use super::context::{Effect, is_own_message};
use super::{NO_PROMPT, Pi, reply, result, system};
use crate::api::{content_text, field_text};
use crate::harness::tree::NodeId;
use crate::session::{Axis, Builder, Caller, Draft, ItemId, Kind, Marks, Origin, Part, Screen, Status, Text, ThreadId};
use crate::text::json::Json;

const COMPACTION_LEAD: &str =
    "The conversation history before this point was compacted into the following summary:\n\n<summary>\n";
const BRANCH_LEAD: &str =
    "The following is a summary of a branch that this conversation came back from:\n\n<summary>\n";

impl Pi {
    pub(super) fn entry(&mut self, kind: &str, record: Json, parent: Option<NodeId>, out: &mut Builder) {
        if matches!(kind, "compaction" | "branch_summary" | "usage") {
            out.about().side_usage += reply::usage(record);
        }
        match kind {
            "message" => self.message(record.get("message"), parent, out),
            "custom_message" => self.say(custom_message(record), out),
            "custom" => custom_entry(record, out),
            "compaction" => self.compaction(record, out),
            "branch_summary" => {
                let summary = record.get("summary");
                let draft =
                    Draft::new(Kind::Summary, summary).name("branch").with(Part::Details, record.get("details"));
                let draft = draft.with(Part::Model, Text::from(BRANCH_LEAD) + summary + "</summary>");
                self.say(draft.because("pi sends a branch summary as a user message, and shows it when opened."), out);
            }
            "context_edit" => self.edit(record, out),
            "session_info" => {
                out.about().title = field_text(record.get("name"));
                footer(kind, record.get("name"), out);
            }
            "model_change" => footer(kind, Text::join([record.get("provider"), record.get("modelId")], "/"), out),
            "thinking_level_change" => footer(kind, record.get("thinkingLevel"), out),
            "label" => _ = out.add(Draft::bookkeeping(kind, record.get("label"))),
            "usage" => _ = out.add(Draft::bookkeeping(kind, record)),
            _ => _ = out.unknown(kind, record),
        }
    }

    pub(super) fn message(&mut self, message: Json, parent: Option<NodeId>, out: &mut Builder) {
        match message.get("role").word() {
            "system" => {
                let changes = system::changes(message, out);
                if out.thread == ThreadId::MAIN {
                    out.about().caveats.remove(NO_PROMPT);
                }
                self.context.note(self.tree.next(), Effect::System(changes));
            }
            "user" => self.prompt(message.get("content"), out),
            "assistant" => reply::read(message, &mut self.context, &self.tree, parent, out),
            "toolResult" => result::read(message, &mut self.context, out),
            "bashExecution" => self.say(user_command(message), out),
            "custom" | "hookMessage" => self.say(custom_message(message), out),
            role => _ = out.unknown(role, message),
        }
    }

    /// Adds what the model takes for the user's words.
    fn say(&mut self, draft: Draft, out: &mut Builder) {
        if draft.item().axis == Axis::Message {
            self.context.close_calls(out);
        }
        out.push(draft);
    }

    fn prompt(&mut self, content: Json, out: &mut Builder) {
        let draft = Draft::new(Kind::Prompt, content_text(content));
        let text = content.at(0).get("text").or(content);
        let draft = match text.starts_with("<skill name=") {
            true => draft
                .source(Origin::Skill, text.text().split('"').nth(1).unwrap_or_default().to_owned())
                .screen(Screen::Collapsed)
                .because("pi sends a skill's body, and shows it only when opened."),
            false => draft.because("pi shows a user message in full, and sends it as it is."),
        };
        self.say(draft, out);
    }

    fn compaction(&mut self, record: Json, out: &mut Builder) {
        let system = record.get("systemMessage");
        let system = system.exists().then(|| system::changes(system, out));
        let summary = record.get("summary");
        let draft = Draft::new(Kind::Summary, summary)
            .name("compaction")
            .with(Part::Model, Text::from(COMPACTION_LEAD) + summary + "\n</summary>")
            .with(Part::Details, record.get("details"))
            .because("pi sends the summary in place of the older history, and shows it when opened.");
        // In format 1 the header is record 0, so the first entry is 1.
        let by_index =
            record.get("firstKeptEntryIndex").int().and_then(|index| NodeId::try_from(index.max(1) - 1).ok());
        let first_kept = self.tree.find(record.get("firstKeptEntryId")).or(by_index);
        self.context.note(self.tree.next(), Effect::Compaction { summary: out.add(draft), first_kept, system });
    }

    fn edit(&mut self, record: Json, out: &mut Builder) {
        let target = self.tree.find(record.get("targetId"));
        let is_message = |&id: &ItemId| is_own_message(id, out);
        let original = target.and_then(|target| self.tree.items(target).find(is_message));
        let content = record.get("replacement").get("content");
        let draft = match original.filter(|_| record.get("replacement").exists()) {
            Some(original) => Draft::new(Kind::Injection, content_text(content))
                .role(out.session()[original].role)
                .about(original)
                .mark(Marks::STAND_IN)
                .because("An edit sends this in place of an earlier message, which stays on screen as it was."),
            None => Draft::bookkeeping("", record).because("An edit takes a message out of the context, unseen."),
        };
        let by = out.add(draft.name("context_edit"));
        if let Some(target) = target {
            self.context.note(self.tree.next(), Effect::Edit { target, by });
        }
    }
}

fn custom_message(message: Json) -> Draft {
    let draft = Draft::new(Kind::Injection, content_text(message.get("content")))
        .name(message.get("customType").text())
        .source(Origin::Extension, message.get("customType").text())
        .with(Part::Details, message.get("details"));
    match message.get("display").is_true() {
        true => draft
            .screen(Screen::Shown)
            .because("display is true, so pi draws it, unless a renderer draws something else."),
        false => draft.because("display is false, which hides it from the screen and not from the model."),
    }
}

/// An entry that names a call, or is written while exactly one runs, is about that call.
fn custom_entry(record: Json, out: &mut Builder) {
    let name = record.get("customType").text();
    let data = record.get("data");
    let named = data.members().find_map(|(_, value)| out.open_call(value).filter(|_| value.is_string()));
    let session = out.session();
    let recent = session[out.thread].items().iter().rev().take(32).map(|&id| (id, &session[id]));
    let since_reply = recent.take_while(|(_, item)| matches!(item.kind, Kind::Note | Kind::ToolCall));
    let mut running = since_reply.filter(|(_, item)| item.kind == Kind::ToolCall && !item.is(Marks::ABORTED));
    let only = running.next().filter(|_| running.next().is_none()).map(|(id, _)| id);
    let own = name == "codemode-store" || name.starts_with("pi.");
    let draft = Draft::new(Kind::Note, data).name(name.clone());
    let draft =
        if own { draft.mark(Marks::ROUTINE) } else { draft.source(Origin::Extension, name).about(named.or(only)) };
    out.add(draft.because("An entry is never sent, and is drawn only if an extension registered a renderer."));
}

fn footer(kind: &str, text: impl Into<Text>, out: &mut Builder) {
    out.add(Draft::bookkeeping(kind, text).screen(Screen::Transient).because("A setting, shown in the footer."));
}

/// A command that the user ran with `!`, or with `!!` to keep it from the model.
fn user_command(message: Json) -> Draft {
    let command = message.get("command");
    let output = message.get("output");
    let code = message.get("exitCode").int();
    let failed = code.filter(|&code| code != 0);
    let shown =
        Text::from("$ ") + command + "\n" + output + failed.map_or(String::new(), |code| format!("\n(exit {code})"));
    let draft = Draft::new(Kind::Injection, shown)
        .name("bash")
        .screen(Screen::Shown)
        .with(Part::Subject, command)
        .exit_code(code)
        .status(if failed.is_some() { Status::Failed } else { Status::None })
        .caller(Caller::User);
    if message.get("excludeFromContext").is_true() {
        return draft.kind(Kind::Note).axis(Axis::Entry).because("A command run with !! is shown and never sent.");
    }
    let mut sent = Text::from("Ran `") + command + "`\n";
    sent += if output.is_empty() { "(no output)".into() } else { Text::from("```\n") + output + "\n```" };
    if message.get("cancelled").is_true() {
        sent += "\n\n(command cancelled)";
    } else if let Some(code) = failed {
        sent += format!("\n\nCommand exited with code {code}");
    }
    let cut = message.get("truncated").is_true();
    if cut && message.get("fullOutputPath").exists() {
        sent += Text::from("\n\n[Output truncated. Full output: ") + message.get("fullOutputPath") + "]";
    }
    draft.with(Part::Model, sent).cut_if(cut).because("A command run with ! is shown, and sent as a user message.")
}
