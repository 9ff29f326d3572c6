//! What hooks printed, and who got it.

use super::conversation::Conversation;
use super::hook_runs::{by_event, from_hook, own_command, quoted_command};
use super::result::is_preview;
use super::view::View;
use crate::api::{content_blocks, content_text};
use crate::harness::escaped::number_after;
use crate::session::{Builder, Cut, Draft, Kind, Marks, Part, Role, Screen, Status, Text, fingerprint};
use crate::text::json::{Document, Json};

pub const FAILED: &str = "A hook that fails without blocking is shown to the user. The model is not told.";

/// An attachment's item and, if its kind is one that is sent, the text that the model gets.
pub struct Output<'a> {
    pub draft: Draft<'a>,
    pub sent: Option<Text>,
}

impl Conversation {
    pub fn hook<'a>(&mut self, kind: &str, hook: Json<'a>, out: &mut Builder) -> Option<Output<'a>> {
        let name = hook.get("hookName");
        let event = hook.get("hookEvent").word();
        let content = hook.get("content");
        let for_model = |lead: &'static str, text: Text, screen| {
            (injection(text.clone(), screen), Some(Text::from(name) + lead + text))
        };
        // Print mode can write the output of these hooks to its stream.
        let is_printed = self.view == View::Unknown && event == "SessionStart";
        let unseen = if is_printed { Screen::Unknown } else { Screen::Hidden };
        let (draft, sent) = match kind {
            "hook_success" if matches!(event, "SessionStart" | "UserPromptSubmit") && !content.is_empty() => {
                let (draft, sent) = for_model(" hook success: ", content.into(), unseen);
                let draft = draft.with(Part::Details, hook.get("stderr"));
                (draft.because("What a hook prints on this event is sent, and never drawn."), sent)
            }
            "hook_success" => (success(hook, out).status(Status::Ok).screen(unseen), None),
            "hook_additional_context" => {
                let screen = if event == "Stop" { Screen::Shown } else { unseen };
                let (draft, sent) = for_model(" hook additional context: ", content_text(content), screen);
                (draft.because("A hook's additional context is sent, and drawn only on Stop."), sent)
            }
            "hook_blocking_error" => blocking_error(hook),
            "hook_stopped_continuation" => {
                let (draft, sent) =
                    for_model(" hook stopped continuation: ", hook.get("message").into(), Screen::Shown);
                (draft.because("A hook stopped the agent. The model reads why in the next turn."), sent)
            }
            "hook_system_message" => {
                let draft = Draft::new(Kind::Note, content).screen(Screen::Shown);
                (draft.because("A hook's system message is for the user, and is never sent."), None)
            }
            "hook_non_blocking_error" | "hook_error_during_execution" => {
                self.failed_hook = fingerprint(hook.get("toolUseID").escaped());
                (failure(hook.get("stderr").or(content)).with(Part::Details, hook.get("stdout")), None)
            }
            "hook_cancelled" | "hook_permission_decision" => {
                (Draft::bookkeeping("", hook).mark(Marks::NO_OUTPUT), None)
            }
            _ => return None,
        };
        let preview = content_blocks(content).find(|&text| is_preview(text)).filter(|_| sent.is_some());
        let draft = match preview {
            Some(preview) => {
                let whole = self.saved_output(&preview.text(), out).unwrap_or_else(|| hook.get("stdout").into());
                let reason = "The hook's output was too long. The model gets its start, and the path of a file.";
                draft.cut(Cut::Announced).with(Part::Details, whole).because(reason)
            }
            None => draft,
        };
        let draft = from_hook(draft, self.hook_runs.name(hook));
        let draft = self.hook_runs.note(hook, event, hook.get("toolUseID"), draft);
        let code = hook.get("exitCode").int().filter(|&code| code != 0);
        let draft = draft.name(format!("{} hook", name.text())).exit_code(code);
        Some(Output { draft: draft.with(Part::Subject, hook.get("command")), sent })
    }

    /// The summary mixes reasons for blocking, which other records send, with failures, which nothing sends.
    pub fn stop_hooks(&mut self, summary: Json, out: &mut Builder) {
        let listed = summary.get("failedHookErrorIndexes");
        let hooks = summary.get("hookInfos");
        let sole_command = own_command(hooks.at(0)).filter(|_| !hooks.at(1).exists());
        let from_its_hook = |draft: Draft<'static>, text: Json| {
            let quoted = text.starts_with("[").then(|| quoted_command(text, "[", "]: ")).flatten();
            let by_output = || self.hook_runs.name_by_output(std::iter::once(text), "Stop");
            from_hook(draft.name(by_event("Stop")), quoted.or(sole_command.clone()).unwrap_or_else(by_output))
        };
        let is_recorded = self.failed_hook == fingerprint(summary.get("toolUseID").escaped());
        for (index, error) in summary.get("hookErrors").elements().enumerate() {
            let has_failed = error.starts_with("Failed with non-blocking status code")
                || listed.elements().any(|failed| failed.int() == Some(index as i64));
            let draft = match has_failed && !is_recorded {
                true => failure(error).exit_code(number_after(error.escaped(), "non-blocking status code ")),
                false => echo(error),
            };
            self.add(from_its_hook(draft, error), out);
        }
        let stop_reason = Some(summary.get("stopReason")).filter(|reason| !reason.is_empty());
        for text in summary.get("hookAdditionalContext").elements().chain(stop_reason) {
            self.add(from_its_hook(echo(text), text), out);
        }
        for hook in hooks.elements() {
            let Some(command) = own_command(hook) else { continue };
            let draft = from_hook(Draft::bookkeeping(by_event("Stop"), "").because("The hook ran."), command);
            let draft = self.hook_runs.note(hook, "Stop", summary.get("toolUseID"), draft);
            self.add(draft, out);
        }
    }
}

fn injection<'a>(text: Text, screen: Screen) -> Draft<'a> {
    Draft::new(Kind::Injection, text).role(Role::System).screen(screen).mark(Marks::FOR_MODEL)
}

/// The item, and the text that the model gets.
fn blocking_error<'a>(hook: Json) -> (Draft<'a>, Option<Text>) {
    let error = hook.get("blockingError");
    let reason = error.get("blockingError").or(error);
    let lead = Text::from(hook.get("hookName")) + " hook blocking error from command: \"" + error.get("command");
    let mut draft = injection(reason.into(), Screen::Shown);
    // On Stop it is an order to go on, and no failure.
    if !hook.get("hookEvent").word().ends_with("Stop") {
        draft = draft.status(Status::Failed).mark(Marks::TOLD);
    }
    (draft.because("A hook's blocking error is shown, and sent."), Some(lead + "\": " + reason))
}

pub fn failure<'a>(text: Json) -> Draft<'a> {
    Draft::new(Kind::Note, text).screen(Screen::Shown).status(Status::Failed).because(FAILED)
}

fn echo<'a>(text: Json) -> Draft<'a> {
    Draft::bookkeeping("", text)
        .screen(Screen::Shown)
        .mark(Marks::NO_OUTPUT)
        .because("The summary draws what another record holds.")
}

/// A hook whose output is not sent as such. If that is JSON, other attachments hold what it asked for.
pub fn success<'a>(hook: Json, out: &mut Builder) -> Draft<'a> {
    let stdout = hook.get("stdout");
    let draft = Draft::bookkeeping("", stdout.or(hook.get("content"))).with(Part::Details, hook.get("stderr"));
    let has_order = stdout.mentions("additionalContext") || stdout.mentions("updatedInput");
    let document = has_order.then(|| Document::parse(stdout.text().as_bytes())).flatten();
    let orders = document.as_ref().map_or(Json::ABSENT, Document::root);
    let specific = orders.get("hookSpecificOutput");
    if let Some(call) = out.open_call(hook.get("toolUseID")).filter(|_| specific.get("updatedInput").exists()) {
        let reason = "A hook changed the input before it ran. Screen and model still have the call as it was written.";
        out.amend(call, |draft| draft.with(Part::Details, specific.get("updatedInput")).because(reason));
    }
    if orders.get("additionalContext").is_empty() || specific.get("additionalContext").exists() {
        // Orders in JSON are carried out, and other records hold whatever text came of them.
        let is_orders = stdout.starts_with("{") || stdout.text().trim_start().starts_with('{');
        return draft.mark_if(is_orders, Marks::NO_OUTPUT).because("This output of a hook is neither drawn nor sent.");
    }
    let reason = "The hook put additionalContext outside hookSpecificOutput, where Claude Code ignores it.";
    draft.unmark(Marks::ROUTINE).mark(Marks::FOR_MODEL).because(reason)
}
