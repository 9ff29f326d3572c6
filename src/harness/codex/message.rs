//! Prompts, replies, reasoning and injected messages, each joined to the event that draws it.

use super::header::BRIEFED;
use super::injection::{Block, Source, blocks, servers};
use super::run::Run;
use super::{Layout, Rollout, cut, shown};
use crate::api::content_text;
use crate::harness::escaped::{between, number_after};
use crate::session::{
    Answer, Axis, Builder, Caller, Draft, ItemId, Kind, Marks, Part, Place, Screen, Status, Text, ThreadId, fingerprint,
};
use crate::text::json::Json;

pub fn summary(text: impl Into<Text>) -> Draft<'static> {
    let draft = Draft::new(Kind::Summary, text).name("compaction").screen(Screen::Hidden).mark(Marks::ROUTINE);
    draft.because("Codex says that it compacted, and never shows the summary that it sends.")
}

/// A summary that only the provider can read.
pub fn sealed_summary() -> Draft<'static> {
    summary("").with(Part::Model, "[encrypted summary]").mark(Marks::UNWORDED)
}

/// The screen's version of a message.
pub struct Drawn {
    kind: Kind,
    text: Text,
    digest: u64,
    place: Place,
}

/// A message whose event may still come.
#[derive(Clone, Copy)]
struct Undrawn {
    id: ItemId,
    digest: u64,
    /// It is a prompt only if the event does come.
    in_doubt: bool,
    /// How many records were unreadable at the time. One more could be the event.
    unknown: usize,
}

#[derive(Default)]
pub struct Messages {
    /// Events that wait for their response item.
    drawn: Vec<Drawn>,
    undrawn: Option<Undrawn>,
    has_events: bool,
    hook_prompt: Option<ItemId>,
    /// The user's own command, from its event until its message.
    user_command: Option<ItemId>,
}

/// How many events may wait for a response item.
const MAX_DRAWN: usize = 256;

fn strings(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let all = content.elements().map(|block| block.get("text").or(block)).chain([content]);
    all.filter(|text| text.is_string())
}

/// The same for the same texts, however they are spread over records.
fn digest<'a>(texts: impl Iterator<Item = Json<'a>>) -> u64 {
    texts.fold(0, |sum, text| sum.wrapping_add(fingerprint(text.escaped())))
}

/// What can be read of a reply or of reasoning.
pub fn written_text(item: Json) -> Text {
    Text::join([content_text(item.get("summary")), content_text(item.get("content"))], "\n")
}

impl Messages {
    pub fn is_drawing(&self) -> bool {
        !self.drawn.is_empty()
    }

    /// Takes the event of a prompt, a reply or reasoning, which may come before or after the response item.
    pub fn draw(&mut self, kind: Kind, content: Json, out: &mut Builder) {
        self.has_events = true;
        let text = content_text(content);
        let digest = digest(strings(content));
        let is_its = |message: &mut Undrawn| {
            let item = out.session()[message.id];
            match kind {
                Kind::Prompt => item.kind == Kind::Prompt || message.digest == digest,
                _ => item.kind == kind && message.digest == digest && !text.is_empty(),
            }
        };
        if let Some(message) = self.undrawn.take_if(is_its) {
            let item = out.session()[message.id];
            let screen = shown(out);
            if message.digest != digest {
                out.amend(message.id, |draft| draft.with(Part::Screen, text));
            } else if item.kind != kind || (kind != Kind::Prompt && !item.screen.is_seen()) {
                let reason = "Codex shows this message, and sends it.";
                out.amend(message.id, |draft| draft.kind(kind).screen(screen).unmark(Marks::ROUTINE).because(reason));
            }
            return;
        }
        if self.drawn.len() >= MAX_DRAWN {
            self.flush(out);
        }
        self.drawn.push(Drawn { kind, text, digest, place: out.place.clone() });
    }

    /// The waiting events of a kind: the one with this digest, or else all of them as one.
    fn take(&mut self, kind: Kind, digest: u64) -> Option<Drawn> {
        if let Some(at) = self.drawn.iter().position(|drawn| drawn.kind == kind && drawn.digest == digest) {
            return Some(self.drawn.remove(at));
        }
        self.drawn.extract_if(.., |drawn| drawn.kind == kind).reduce(|first, next| Drawn {
            text: Text::join([first.text, next.text], "\n"),
            digest: first.digest.wrapping_add(next.digest),
            ..first
        })
    }

    /// Gives up waiting: what the events drew has no counterpart on the model's track.
    pub fn flush(&mut self, out: &mut Builder) {
        for Drawn { kind, text, place, .. } in self.drawn.drain(..) {
            let current = std::mem::replace(&mut out.place, place);
            let draft = Draft::new(kind, text).axis(Axis::Entry).screen(shown(out)).mark(Marks::UNSURE);
            out.add(draft.because("An event drew this, and the log has no message for it."));
            out.place = current;
        }
    }

    /// The model is about to answer. A user message that no event has drawn by now was not typed.
    pub fn reclassify_untyped_prompt(&mut self, out: &mut Builder) {
        let Some(message) = self.undrawn.take() else { return };
        if message.in_doubt && self.has_events && message.unknown == out.session().unknown() {
            let reason = "A user message with no event: nobody typed it, and Codex drew nothing for it.";
            out.amend(message.id, |draft| draft.kind(Kind::Injection).screen(Screen::Hidden).because(reason));
        }
    }

    fn await_event(&mut self, id: ItemId, digest: u64, in_doubt: bool, out: &Builder) {
        self.undrawn = Some(Undrawn { id, digest, in_doubt, unknown: out.session().unknown() });
    }

    /// A hook's reason is drawn without the tags that the model gets.
    pub fn draw_hook_prompt(&mut self, fragments: Json, out: &mut Builder) -> Option<()> {
        out.amend(self.hook_prompt.take()?, |draft| draft.with(Part::Screen, content_text(fragments)));
        Some(())
    }

    pub fn draw_user_command(&mut self, run: Run, out: &mut Builder) {
        let draft = Draft::new(Kind::Injection, Text::from("$ ") + run.subject.clone() + "\n" + run.content);
        let draft = user_command(draft, run.subject, run.exit_code, out);
        self.user_command = Some(out.add(draft.mark(Marks::UNSURE)));
    }
}

fn user_command<'a>(draft: Draft<'a>, command: Text, code: Option<i64>, out: &Builder) -> Draft<'a> {
    let status = if code.is_some_and(|code| code != 0) { Status::Failed } else { Status::None };
    let draft = draft.name("shell").screen(shown(out)).with(Part::Subject, command).status(status).exit_code(code);
    draft.caller(Caller::User).because("A command run with ! is shown, and sent as a user message.")
}

impl Rollout {
    pub(super) fn reply(&mut self, item: Json, out: &mut Builder) {
        let screen = if item.get("phase").word() == "commentary" { self.folded(out) } else { shown(out) };
        self.written(Kind::Reply, item, screen, out);
    }

    pub(super) fn reasoning(&mut self, item: Json, out: &mut Builder) {
        self.written(Kind::Thinking, item, self.folded(out), out);
    }

    fn written(&mut self, kind: Kind, item: Json, screen: Screen, out: &mut Builder) {
        let text = written_text(item);
        let number = self.answering(out);
        let digest = digest(strings(item.get("summary")).chain(strings(item.get("content"))));
        let drawn = self.messages.take(kind, digest);
        let (screen, reason) = match (&drawn, self.layout) {
            _ if text.is_empty() => (Screen::Hidden, "Nothing of it can be read. Codex sends it back as it came."),
            _ if self.origin.is_briefing() => (Screen::Hidden, BRIEFED),
            (Some(_), _) | (_, Layout::Bare) => (screen, "Codex shows what the model wrote, and sends it back."),
            (None, Layout::Paginated) if out.session().unknown() == 0 => (Screen::Hidden, "Sent; no event draws it."),
            (None, _) => (Screen::Unknown, "Codex sends it back. The log does not say whether it was drawn."),
        };
        let mut draft = Draft::new(kind, text).screen(screen).answers(number).because(reason);
        let is_drawn = drawn.is_some();
        if let Some(drawn) = drawn.filter(|drawn| drawn.digest != digest) {
            draft = draft.with(Part::Screen, drawn.text);
        }
        let id = out.push(draft);
        if !is_drawn {
            self.messages.await_event(id, digest, false, out);
        }
    }

    /// A user or developer message. Its typed texts are one prompt, and every other text is an item of its own.
    pub(super) fn input(&mut self, message: Json, out: &mut Builder) {
        let blocks: Vec<Block> = blocks(message).collect();
        let first = out.session().len();
        for run in blocks.chunk_by(|one, next| one.source == Source::Typed && next.source == Source::Typed) {
            match run {
                [block] if block.source != Source::Typed => self.inject(*block, out),
                typed => self.prompt(typed, out),
            }
        }
        if out.session().len() == first && blocks.iter().all(|block| block.source != Source::UserCommand) {
            out.add(Draft::bookkeeping("message", ""));
        }
    }

    fn prompt(&mut self, typed: &[Block], out: &mut Builder) {
        self.abandon_calls(out);
        let digest = digest(typed.iter().map(|block| block.text).filter(|text| text.is_string()));
        let is_drawn = self.messages.take(Kind::Prompt, digest).is_some();
        self.messages.flush(out);
        let draft = Draft::new(Kind::Prompt, Text::join(typed.iter().map(|block| block.content()), "\n"));
        let id = out.push(match self.origin.is_headless && out.thread == ThreadId::MAIN {
            true => draft.screen(Screen::Unknown).because("codex exec prints the prompt, unless it runs with --json."),
            false => draft.screen(shown(out)).because("Codex shows a prompt, and sends it as typed."),
        });
        if !is_drawn {
            let in_doubt = !self.origin.is_copy() && !typed.iter().any(|block| block.is_labelled);
            self.messages.await_event(id, digest, in_doubt, out);
        }
        self.requests.expect(out);
    }

    pub(super) fn inject(&mut self, block: Block, out: &mut Builder) {
        match block.source {
            Source::SystemPrompt => self.definitions.instruct(block.text, out),
            Source::Summary => _ = out.push(summary(block.content())),
            Source::UserCommand => self.send_user_command(block, out),
            Source::HookPrompt => {
                let reason = between(block.text, ">", "</hook_prompt>").map(|range| Text::part(block.text, range));
                let draft = block.hidden().screen(shown(out)).with(Part::Screen, reason.unwrap_or(block.content()));
                self.messages.hook_prompt = Some(out.push(draft.because("A hook's reason is shown, and sent.")));
                self.requests.expect(out);
            }
            source => {
                if source == Source::Interruption {
                    self.calls.open.mark_open(Marks::USER_INTERRUPT, out);
                    self.abort_turn(Answer::Aborted, out);
                    self.abandon_calls(out);
                }
                let id = out.push(block.hidden());
                self.note_injection(id, block, out);
            }
        }
    }

    fn note_injection(&mut self, id: ItemId, block: Block, out: &mut Builder) {
        match block.source {
            Source::AgentReport => self.agents.notify(block.text, id, out),
            Source::ToolList => {
                for (server, _) in servers(&block.text.text()) {
                    self.definitions.mention(&format!("mcp__{server}"), Marks::DEFERRED, out);
                }
            }
            Source::Environment if out.thread == ThreadId::MAIN && out.about().cwd.is_none() => {
                let cwd = between(block.text, "<cwd>", "</cwd>").map(|range| Text::part(block.text, range));
                out.about().cwd = cwd.map(|cwd| cwd.read(&out.session().store));
            }
            _ => {}
        }
        // The user may have typed something that only looks like a wrapper. If so, its event follows.
        if !block.is_labelled && self.messages.undrawn.is_none_or(|message| !message.in_doubt) {
            self.messages.await_event(id, digest([block.text].into_iter()), false, out);
        }
    }

    fn send_user_command(&mut self, block: Block, out: &mut Builder) {
        let is_cut = cut::has_marker(block.text);
        if let Some(id) = self.messages.user_command.take() {
            let raw = out.session().text(id, Part::Raw) + "\n" + out.place.raw.clone();
            let sent = block.content();
            out.amend(id, |draft| {
                draft.with(Part::Model, sent).with(Part::Raw, raw).unmark(Marks::UNSURE).cut_if(is_cut)
            });
            return out.include(id);
        }
        let command = between(block.text, "<command>\\n", "\\n</command>").map(|range| Text::part(block.text, range));
        let code = number_after(block.text.escaped(), "<result>\\nExit code: ");
        let draft = Draft::new(Kind::Injection, block.content()).cut_if(is_cut);
        out.push(user_command(draft, command.unwrap_or_default(), code, out));
    }
}
