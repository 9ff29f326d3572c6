//! Attachments: context files, reminders and listings that Claude Code adds to the conversation.
//!
//! Newer versions store the text that is sent, as `rendered`. For older ones the kind decides.

use super::conversation::Conversation;
use super::hook::Output;
use super::markup;
use crate::api::content_text;
use crate::harness::servers;
use crate::session::{Axis, Builder, Draft, Kind, Marks, Origin, Part, Role, Screen, Text, Tool, fingerprint};
use crate::text::json::Json;

const UNSEEN: &str = "Claude Code adds this for the model, and never draws it.";
const UNWORDED: &str = "[the wording is not in the log]";

/// Kinds that are sent unseen, as a matter of routine.
const STOCK: &[&str] = &[
    "task_reminder",
    "total_tokens_reminder",
    "agent_listing_delta",
    "agent_mention",
    "auto_mode",
    "auto_mode_exit",
    "budget_usd",
    "compaction_reminder",
    "companion_intro",
    "critical_system_reminder",
    "date",
    "date_change",
    "deferred_tools_delta",
    "edited_text_file",
    "environment",
    "instructions",
    "invoked_skills",
    "mcp_instructions_delta",
    "model",
    "nested_memory",
    "opened_file_in_ide",
    "output_style",
    "plan_file_reference",
    "plan_mode",
    "plan_mode_exit",
    "plan_mode_reentry",
    "read_truncation_notice",
    "remote_session_change",
    "session_context",
    "skill_listing",
    "todo_reminder",
    "token_usage",
    "ultra_effort_enter",
    "ultra_effort_exit",
    "ultrathink_effort",
];

impl Conversation {
    pub fn attachment(&mut self, record: Json, out: &mut Builder) {
        let attachment = record.get("attachment");
        let rendered = record.get("rendered");
        let kind = attachment.get("type").word();
        let version = fingerprint(record.get("version").escaped());
        if rendered.exists() {
            self.rendering_version = version;
        }
        let role = if record.get("renderedRole").is("system") { Role::System } else { Role::User };
        let first = rendered.at(0).get("content");
        let output = self.hook(kind, attachment, out).or_else(|| described(kind, attachment, first));
        let Some(Output { draft, sent }) = output else {
            out.unknown(kind, attachment);
            return;
        };
        let draft = match sent {
            _ if first.exists() => as_message(draft).role(role).with(Part::Model, rendered_text(first, role)),
            Some(text) if self.rendering_version != version => {
                draft.role(Role::User).with(Part::Model, markup::in_reminder(text))
            }
            Some(_) => withheld(draft),
            None => draft,
        };
        let draft = with_source(draft, kind, attachment);
        match kind {
            "queued_command" => self.queued(attachment.get("prompt"), draft, out),
            _ => _ = self.add(draft, out),
        }
        // The parts of one attachment can go in different messages, so each is an item.
        for part in rendered.elements().skip(1).map(|part| rendered_text(part.get("content"), role)) {
            let draft = Draft::new(Kind::Injection, part).name(kind).role(role).mark(Marks::ROUTINE);
            self.add(with_source(draft, kind, attachment).because(UNSEEN), out);
        }
        match kind {
            "deferred_tools_delta" => {
                self.journal.offer.defer(attachment, out);
                unavailable_servers(attachment).for_each(|draft| _ = out.add(draft));
            }
            "nested_memory" => {
                let path = attachment.get("displayPath").or(attachment.get("path"));
                let draft = Draft::bookkeeping("loaded", path).screen(Screen::Shown);
                self.add(draft.because("The screen names the file that was loaded, and not what it says."), out);
            }
            _ => {}
        }
    }

    /// A prompt or a notification that came while a tool ran.
    fn queued(&mut self, prompt: Json, draft: Draft, out: &mut Builder) {
        self.queue.arrived(prompt, out);
        if prompt.starts_with("<task-notification>") {
            self.notification(prompt, draft.kind(Kind::Injection), out);
        } else {
            self.add(draft, out);
        }
    }
}

fn unavailable_servers(delta: Json<'_>) -> impl Iterator<Item = Draft<'_>> {
    let lists = [("failedMcpServers", "failed"), ("needsAuthMcpServers", "needs-auth")];
    lists.into_iter().flat_map(move |(key, state)| {
        delta.get(key).elements().filter_map(move |server| {
            servers::state(server.get("name").or(server), state, server.get("error").or(server.get("errorCode")))
        })
    })
}

/// An attachment that holds several files, skills or servers is one text, and goes by all their names.
fn with_source<'a>(draft: Draft<'a>, kind: &str, attachment: Json) -> Draft<'a> {
    let names = |list: &str, key: &str| {
        let names = attachment.get(list).elements().map(|entry| entry.get(key).or(entry).text());
        names.collect::<Vec<_>>().join(", ")
    };
    match kind {
        "instructions" => draft.source(Origin::ContextFile, names("files", "path")),
        "nested_memory" => draft.source(Origin::ContextFile, attachment.get("path").text().into_owned()),
        "invoked_skills" => draft.source(Origin::Skill, names("skills", "name")),
        "mcp_instructions_delta" => draft.source(Origin::Server, names("addedNames", "name")),
        _ => draft,
    }
}

fn as_message(draft: Draft) -> Draft {
    match draft.item().kind {
        Kind::Note => {
            draft.kind(Kind::Injection).axis(Axis::Message).because("Its record holds the text that is sent.")
        }
        _ => draft,
    }
}

fn withheld(draft: Draft) -> Draft {
    draft
        .kind(Kind::Note)
        .axis(Axis::Entry)
        .unmark(Marks::UNWORDED)
        .because("Claude Code made no text of this attachment, so nothing is sent.")
}

/// In a system message the text goes without its reminder tags.
fn rendered_text(content: Json, role: Role) -> Text {
    if role == Role::System && content.is_string() { markup::out_of_reminder(content) } else { content_text(content) }
}

/// `None` for a kind of which nothing is known.
fn described<'a>(kind: &'a str, attachment: Json, rendered: Json) -> Option<Output<'a>> {
    let text = match kind {
        "prompt_snapshot"
        | "command_permissions"
        | "structured_output"
        | "max_turns_reached"
        | "deferred_tools_record"
        | "dynamic_skill"
        | "already_read_file"
        | "edited_image_file"
        | "goal_status" => {
            return Some(Output { draft: Draft::bookkeeping(kind, attachment), sent: None });
        }
        "session_context" if attachment.get("context").is_empty() => {
            return Some(Output { draft: Draft::bookkeeping(kind, ""), sent: None });
        }
        "queued_command" => content_text(attachment.get("prompt")),
        _ if !rendered.is_empty() => rendered_text(rendered, Role::System),
        _ => stored_text(kind, attachment),
    };
    let is_unworded = text.is_empty() && kind != "queued_command";
    let content = if is_unworded { attachment.into() } else { text.clone() };
    let draft = Draft::new(Kind::Injection, content).name(kind).mark(Marks::ROUTINE);
    let draft = match kind {
        "queued_command" => {
            let draft = draft.kind(Kind::Prompt).screen(Screen::Shown).unmark(Marks::ROUTINE).mark(Marks::FOR_MODEL);
            draft.because("Typed while a tool ran: shown as a prompt, and sent with the tool's result.")
        }
        "file" | "directory" | "compact_file_reference" | "pdf_reference" | "selected_lines_in_ide" => {
            let name = attachment.get("displayPath").or(attachment.get("filename")).or(attachment.get("path"));
            let draft = if kind == "file" { draft.tool(Tool::Read, attachment.get("filename")) } else { draft };
            draft.screen(Screen::Shown).with(Part::Screen, name).because("The screen shows only the file's name.")
        }
        "mcp_instructions_delta" => {
            let servers = Text::join(attachment.get("addedNames").elements(), "\n");
            let draft = draft.mark(Marks::SERVER_INSTRUCTIONS).with(Part::Subject, servers);
            draft.because("An MCP server's instructions are sent, and never drawn.")
        }
        _ if STOCK.contains(&kind) => draft.mark_if(kind == "skill_listing", Marks::SKILL_LIST).because(UNSEEN),
        _ if !rendered.is_empty() || matches!(kind, "diagnostics" | "task_status" | "relevant_memories") => {
            draft.screen(Screen::Unknown).because("It is sent. How much of it is drawn is not known.")
        }
        _ => return None,
    };
    if is_unworded {
        let reason = "Claude Code words this for the model, and logs only the data that it is made from.";
        return Some(Output { draft: draft.mark(Marks::UNWORDED).because(reason), sent: Some(UNWORDED.into()) });
    }
    Some(Output { draft, sent: Some(text) })
}

/// The substance of an attachment whose wording is not stored; nothing if it has only data.
fn stored_text(kind: &str, attachment: Json) -> Text {
    let content = attachment.get("content");
    let text = match kind {
        "file" => content.get("file").get("content"),
        "nested_memory" => content.get("content"),
        "edited_text_file" => attachment.get("snippet"),
        _ => attachment.get("addedBlocks").or(attachment.get("addedLines")).or(attachment.get("text")).or(content),
    };
    if text.is_string() || text.at(0).is_string() { content_text(text) } else { Text::default() }
}
