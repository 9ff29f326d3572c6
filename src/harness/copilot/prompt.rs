//! User messages. The screen shows `content`, and the model gets `transformedContent`.

use std::ops::Range;

use memchr::memmem;

use super::conversation::{Conversation, Slot};
use super::hooks;
use crate::session::{Builder, Draft, Kind, Marks, Origin, Part, Screen, Text, ThreadId, fingerprint};
use crate::text::json::Json;

pub fn read(data: Json, talk: &mut Conversation, out: &mut Builder) {
    let typed = data.get("content");
    let sent = data.get("transformedContent").or(typed);
    let print = Some(fingerprint(typed.escaped()));
    let found = find_typed(sent.escaped(), typed.escaped());
    let replaced = talk.hooks.new_prompt.take().is_some_and(|new| Some(new) != print) || found.is_none();
    // A reminder that the user typed or pasted is part of the prompt.
    let reminders = sent.enclosed("<system_reminder>", "</system_reminder>");
    let reminders: Vec<Range<usize>> =
        reminders.filter(|at| !found.as_ref().is_some_and(|typed| typed.contains(&at.start))).collect();
    let draft = author(data, talk.hooks.stop_reason.take() == print, out.thread);
    let attachments = data.get("attachments");
    let text = without(sent, &reminders) + tagged_files(attachments);
    let media = attached_media(attachments);
    let mut draft = if media.is_empty() {
        draft.with(Part::Model, text)
    } else {
        let with_media = |text: Text| Text::join([text, media.clone()], "\n");
        draft.with(Part::Content, with_media(typed.into())).with(Part::Model, with_media(text))
    };
    if replaced && draft.item().screen.is_seen() {
        draft = draft.with(Part::Details, sent).mark(Marks::REWRITTEN);
        draft = draft.because("The screen shows what was typed, and the model got other text.");
    }
    let prompt = talk.say(Slot::Last, draft, out);
    talk.prompts.push(prompt);
    let contexts = std::mem::take(&mut talk.hooks.prompt_contexts);
    let holds = |text: &[u8], context: Json| memmem::find(text, trimmed(context.escaped())).is_some();
    for range in reminders {
        let text = Text::part(sent, range.clone());
        let draft = match contexts.iter().any(|(_, context)| holds(&sent.escaped()[range.clone()], context.root())) {
            true => hooks::context("userPromptSubmitted", text),
            false => {
                let draft = Draft::new(Kind::Injection, text).name("reminder").mark(Marks::ROUTINE);
                draft.because("Copilot CLI adds reminders to a prompt, and does not show them.")
            }
        };
        talk.say(Slot::Last, draft, out);
    }
    for (end, context) in contexts.iter().filter(|_| data.get("transformedContent").exists()) {
        if !holds(sent.escaped(), context.root()) {
            hooks::undelivered(*end, context.root().into(), out);
        }
    }
}

/// An escaped string without the white space at its ends.
fn trimmed(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = text.trim_ascii().strip_suffix(b"\\n").or(text.trim_ascii().strip_prefix(b"\\n")) {
        text = rest;
    }
    text.trim_ascii()
}

fn find_typed(sent: &[u8], typed: &[u8]) -> Option<Range<usize>> {
    let typed = trimmed(typed);
    memmem::find(sent, typed).map(|start| start..start + typed.len())
}

fn without(text: Json, gaps: &[Range<usize>]) -> Text {
    let starts = std::iter::once(0).chain(gaps.iter().map(|gap| gap.end));
    let ends = gaps.iter().map(|gap| gap.start).chain([text.escaped().len()]);
    Text::join(starts.zip(ends).map(|(start, end)| Text::part(text, start..end)), "")
}

/// For a file named with `@`, the model gets its path and length, not its text.
fn tagged_files(attachments: Json) -> Text {
    let entries = Text::join(attachments.elements().map(|attachment| attachment.get("taggedFilesEntry")), "\n");
    if entries.is_empty() { entries } else { Text::from("\n\n\n\n<tagged_files>\n") + entries + "\n</tagged_files>" }
}

/// A picture or a document that is sent as a part of its own has a media type, and is not listed by its path.
fn attached_media(attachments: Json) -> Text {
    let is_media = |file: &Json| file.get("mimeType").is_string() && !file.get("taggedFilesEntry").exists();
    Text::join(attachments.elements().filter(is_media).map(super::result::media_label), "\n")
}

/// Not every user message is the user's.
fn author<'a>(data: Json, from_stop_hook: bool, thread: ThreadId) -> Draft<'a> {
    let content = data.get("content");
    let source = data.get("source");
    let injected = |name| Draft::new(Kind::Injection, content).name(name);
    if source.starts_with("skill-") {
        injected("skill")
            .source(Origin::Skill, super::skills::name_in(source))
            .mark(Marks::ROUTINE)
            .because(super::skills::UNSEEN)
    } else if from_stop_hook {
        hooks::from_hook(injected("agentStop"), "agentStop")
            .screen(Screen::Shown)
            .because("A hook's reason is drawn and sent as if the user typed it.")
    } else if thread != ThreadId::MAIN {
        Draft::new(Kind::Prompt, content).screen(Screen::Hidden).because("A sub-agent's task is sent, and never shown.")
    } else if source.word() == "system" || data.get("isAutopilotContinuation").is_true() {
        let draft = injected("continuation").screen(Screen::Unknown).mark(Marks::ROUTINE);
        draft.because("Copilot CLI wrote this itself, and sends it as the user's.")
    } else {
        Draft::new(Kind::Prompt, content).because("A prompt is shown as typed, and sent after a line with the time.")
    }
}
