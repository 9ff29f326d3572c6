//! Which hook a record is from. Only some records name the command, so the latest of those are remembered.

use std::collections::VecDeque;

use crate::harness::escaped::between;
use crate::session::{Draft, Marks, Origin, fingerprint};
use crate::text::json::{Document, Json, unescape};

/// The records of one event's hooks stand together, so a few are enough.
const MAX_REMEMBERED: usize = 32;
/// What the log has as the command of a hook that is a function of the calling program.
const NO_COMMAND: &str = "callback";

struct Run {
    event: String,
    /// The fingerprint of the id that the hooks of one occasion share.
    occasion: u64,
    command: String,
    /// The fingerprints of the strings in its JSON output.
    printed: Vec<u64>,
    is_timed: bool,
}

#[derive(Default)]
pub struct HookRuns(VecDeque<Run>);

impl HookRuns {
    /// Takes note of a record that may name a hook's command. Several records can be about one run, and only the first
    /// item counts it, as only one has its time.
    pub fn note<'a>(&mut self, hook: Json, event: &str, occasion: Json, draft: Draft<'a>) -> Draft<'a> {
        let Some(command) = own_command(hook) else { return draft };
        let occasion = fingerprint(occasion.escaped());
        let mut earlier =
            self.0.iter().filter(|run| run.occasion == occasion && run.event == event && run.command == command);
        let is_new = earlier.clone().next().is_none();
        let millis = hook.get("durationMs").int().filter(|_| !earlier.any(|run| run.is_timed));
        let stdout = hook.get("stdout");
        let output = stdout.mentions("{").then(|| Document::parse(stdout.text().as_bytes())).flatten();
        let strings = output.iter().flat_map(|output| output.root().strings());
        let printed = strings.map(|string| print(&string.text())).collect();
        self.0.truncate(MAX_REMEMBERED);
        self.0.push_front(Run { event: event.to_owned(), occasion, command, printed, is_timed: millis.is_some() });
        draft.mark_if(is_new, Marks::HOOK_RUN).duration(millis)
    }

    /// The command of the hook that an attachment is from, or else its event.
    pub fn name(&self, hook: Json) -> String {
        let content = hook.get("content").or(hook.get("message"));
        let texts = content.elements().chain(content.is_string().then_some(content));
        let event = hook.get("hookEvent").or(hook.get("hookName")).word();
        own_command(hook).unwrap_or_else(|| self.name_by_output(texts, event))
    }

    /// The command of the one hook that printed these texts or that last ran on this event, or else the event.
    pub fn name_by_output<'a>(&self, texts: impl Iterator<Item = Json<'a>>, event: &str) -> String {
        let of_event = || self.0.iter().filter(|run| run.event == event);
        let printers =
            texts.map(|text| print(&text.text())).filter_map(|text| of_event().find(|run| run.printed.contains(&text)));
        let latest = of_event().next().map(|run| run.occasion);
        let together = of_event().filter(|run| Some(run.occasion) == latest);
        sole_command(printers).or_else(|| sole_command(together)).unwrap_or_else(|| by_event(event))
    }
}

fn print(text: &str) -> u64 {
    fingerprint(text.trim())
}

fn sole_command<'a>(mut runs: impl Iterator<Item = &'a Run>) -> Option<String> {
    let first = runs.next()?;
    runs.all(|run| run.command == first.command).then(|| first.command.clone())
}

pub fn own_command(hook: Json) -> Option<String> {
    let command = hook.get("command").or(hook.get("blockingError").get("command"));
    (!command.is_empty() && !command.is(NO_COMMAND)).then(|| command.text().into_owned())
}

/// For a hook whose command is not logged. The tool after the event's name differs from call to call.
pub fn by_event(event: &str) -> String {
    format!("{} hook", event.split(':').next().unwrap_or_default()).trim_start().to_owned()
}

/// The command that a text about a hook quotes, between these marks.
pub fn quoted_command(text: Json, open: &str, close: &str) -> Option<String> {
    Some(unescape(&text.escaped()[between(text, open, close)?]))
}

pub fn from_hook(draft: Draft, name: String) -> Draft {
    draft.source(Origin::Hook, name)
}
