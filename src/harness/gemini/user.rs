//! The parts of a user turn: what was typed, and what Gemini CLI and hooks put around it.

use std::ops::Range;

use super::Speaker;
use super::history::Held;
use super::parts::{digest, parts, text_of};
use crate::api::{block_text, content_text};
use crate::session::{self, Builder, Caller, Draft, ItemId, Kind, Marks, Part, Screen, Status, Text};
use crate::text::json::Json;

pub const SUB_AGENT: &str = "Of a sub-agent's work, the screen shows only its calls and its report.";
pub const HOOK: (&str, &str) = ("<hook_context>", "</hook_context>");

/// How the notes open that Gemini CLI sends as the user's own.
const STOCK_NOTES: [&str; 4] = [
    "[System: ",
    "System: Please continue.",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
];

/// Where a turn's plain text comes from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// With what the screen showed for it, if the log has that.
    Typed(Speaker, Json<'a>),
    /// It travels with tool results.
    Tool,
    /// A later version of a message, with the prompt that the message held.
    Edit(Option<ItemId>),
}

/// Neighbouring parts that make one item.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Plain,
    ReferencedFiles,
}

/// Collects the items of one turn.
pub struct Turn<'a> {
    origin: Origin<'a>,
    held: Vec<Held>,
    run: Run,
    pieces: Vec<(u64, Text)>,
}

impl<'a> Turn<'a> {
    pub fn new(origin: Origin<'a>) -> Self {
        Self { origin, held: Vec::new(), run: Run::Plain, pieces: Vec::new() }
    }

    /// Takes a part that already has its items.
    pub fn keep(&mut self, held: &[Held], out: &mut Builder) {
        self.end_run(out);
        self.held.extend(held);
    }

    pub fn finish(mut self, out: &mut Builder) -> Vec<Held> {
        self.end_run(out);
        self.held
    }

    pub fn add(&mut self, part: Json, out: &mut Builder) {
        let text = text_of(part);
        let digest = digest(part);
        if text.starts_with("\\n--- Content from referenced files ---") {
            self.end_run(out);
            self.run = Run::ReferencedFiles;
        }
        let (drafts, rest) = if self.run == Run::Plain { injected(text, out) } else { (Vec::new(), 0) };
        if drafts.is_empty() {
            if !text.is_string() || !text.is_empty() {
                self.pieces.push((digest, block_text(part)));
            }
        } else {
            self.end_run(out);
            self.held.extend(drafts.into_iter().map(|draft| Held { digest, item: out.add(draft) }));
            self.pieces
                .extend((rest < text.escaped().len()).then(|| (digest, Text::part(text, rest..text.escaped().len()))));
        }
        if text.starts_with("\\n--- End of content ---") {
            self.end_run(out);
        }
    }

    fn end_run(&mut self, out: &mut Builder) {
        let run = std::mem::replace(&mut self.run, Run::Plain);
        if self.pieces.is_empty() {
            return;
        }
        let (digests, texts): (Vec<u64>, Vec<Text>) = self.pieces.drain(..).unzip();
        let drafts = match (run, self.origin) {
            (Run::ReferencedFiles, _) => {
                let draft = Draft::new(Kind::Injection, Text::join(texts, "")).name("referenced files");
                vec![
                    draft.mark(Marks::ROUTINE).because("The screen shows a file's @name, and the model gets its text."),
                ]
            }
            (_, Origin::Typed(speaker, display)) => typed(Text::join(texts, "\n"), speaker, display),
            (_, Origin::Tool) => vec![attachment(Text::join(texts, "\n"))],
            (_, Origin::Edit(prompt)) => vec![stand_in(Text::join(texts, "\n"), prompt, out)],
        };
        let items: Vec<ItemId> = drafts.into_iter().map(|draft| out.add(draft)).collect();
        self.held.extend(digests.into_iter().flat_map(|digest| items.iter().map(move |&item| Held { digest, item })));
    }
}

fn typed<'a>(text: Text, speaker: Speaker, display: Json) -> Vec<Draft<'a>> {
    if speaker == Speaker::SubAgent {
        return vec![Draft::new(Kind::Prompt, text).screen(Screen::Hidden).because(SUB_AGENT)];
    }
    let shown = content_text(display);
    if parts(display).next().is_some_and(|part| text_of(part).starts_with("/")) && shown.len() != text.len() {
        let reason = "The screen shows a custom command as typed, and the model gets what it expands to.";
        let body = Draft::new(Kind::Injection, text).name("custom command").mark(Marks::ROUTINE);
        return vec![Draft::new(Kind::Prompt, shown).with(Part::Model, "").because(reason), body.because(reason)];
    }
    let draft = Draft::new(Kind::Prompt, text).because("Gemini CLI shows a prompt as typed, and sends it.");
    vec![if shown.is_empty() { draft } else { draft.with(Part::Screen, shown) }]
}

/// What an edit sends where other text stood.
pub fn stand_in<'a>(text: Text, original: Option<ItemId>, out: &Builder) -> Draft<'a> {
    let draft = Draft::new(Kind::Injection, text).name("edit");
    let draft = draft.because("An edit of the history sends this text. The screen keeps what it showed before.");
    match original {
        Some(original) => draft.role(out.session()[original].role).about(original).mark(Marks::STAND_IN),
        None => draft,
    }
}

/// What a tool returned beside its response, such as a picture.
pub fn attachment<'a>(text: Text) -> Draft<'a> {
    let draft = Draft::new(Kind::Injection, text).name("attachment").mark(Marks::ROUTINE);
    draft.because("This is sent beside the tools' results, and is not drawn.")
}

/// The log names no hook's command, and only where its text stands tells the event.
pub fn hook_context<'a>(event: &'static str, text: Text) -> Draft<'a> {
    Draft::new(Kind::Injection, text)
        .name("hook")
        .source(session::Origin::Hook, event)
        .because("A hook's context is sent, and never shown.")
}

/// The items that a text opens with which nobody typed, and where the rest of it starts.
fn injected<'a>(text: Json, out: &mut Builder) -> (Vec<Draft<'a>>, usize) {
    let end = text.escaped().len();
    if text.starts_with("<session_context>") {
        note_folder(text, out);
        (session_context(text), end)
    } else if text.starts_with(HOOK.0) {
        let close = text.enclosed(HOOK.0, HOOK.1).next().map_or(end, |hook| hook.end);
        let gap = text.escaped()[close..].chunks(2).take_while(|pair| pair == b"\\n").count() * 2;
        (vec![hook_context("SessionStart or BeforeAgent hook", Text::part(text, 0..close + gap))], close + gap)
    } else if text.starts_with("I ran the following shell command:") {
        (vec![user_command(text)], end)
    } else if STOCK_NOTES.iter().any(|opening| text.starts_with(opening)) {
        let draft = Draft::new(Kind::Injection, text).name("note").mark(Marks::ROUTINE);
        (vec![draft.because("Gemini CLI sends this as the user's words, and does not show it.")], end)
    } else {
        (Vec::new(), 0)
    }
}

fn session_context<'a>(text: Json) -> Vec<Draft<'a>> {
    let stock = |range: Range<usize>| {
        let draft = Draft::new(Kind::Injection, Text::part(text, range)).name("session context").mark(Marks::ROUTINE);
        draft.because("Gemini CLI opens a session with the date, the system and the file tree, unseen.")
    };
    let end = text.escaped().len();
    match text.enclosed("<loaded_context>", "</loaded_context>").next() {
        // The closing tag of the whole is not worth an item of its own.
        Some(loaded) => vec![stock(0..loaded.start), context_file(Text::part(text, loaded.start..end))],
        None => vec![stock(0..end)],
    }
}

pub fn context_file<'a>(text: Text) -> Draft<'a> {
    let draft = Draft::new(Kind::Injection, text)
        .name("GEMINI.md")
        .source(session::Origin::ContextFile, "GEMINI.md")
        .mark(Marks::ROUTINE);
    draft.because("Context files are sent. The screen shows at most how many there are.")
}

/// The log names the working folder nowhere but in the session context.
fn note_folder(context: Json, out: &mut Builder) {
    if out.about().cwd.is_none() {
        let text = context.text();
        let after = ["Workspace Directories:**\n  - ", "working in the directory: "].map(|lead| text.split_once(lead));
        out.about().cwd = after.into_iter().flatten().find_map(|(_, rest)| rest.lines().next()).map(str::to_owned);
    }
}

/// A command that the user ran in shell mode.
fn user_command<'a>(text: Json) -> Draft<'a> {
    let decoded = text.text();
    let (command, output) = decoded.split_once("\n```\n").unwrap_or_default();
    let command = command.split_once("```sh\n").unwrap_or_default().1;
    let code =
        output.split_once("```\nCommand exited with code ").and_then(|(_, rest)| rest.split_once('.')?.0.parse().ok());
    Draft::new(Kind::Injection, text)
        .name("shell")
        .screen(Screen::Shown)
        .with(Part::Subject, command.to_owned())
        .exit_code(code)
        .status(if code.is_some() { Status::Failed } else { Status::None })
        .caller(Caller::User)
        .mark(Marks::TOLD)
        .because("A command run with ! is shown, and sent with the next prompt.")
}
