//! Records of type `system`. All but a local command's stay on the user's side of the screen.

use super::conversation::Conversation;
use super::hook_runs::{from_hook, quoted_command};
use super::user;
use crate::harness::escaped::number_after;
use crate::session::{Builder, Caller, Draft, Kind, Marks, Screen, Status, Text};
use crate::text::json::Json;

impl Conversation {
    pub fn notice(&mut self, record: Json, request: u32, out: &mut Builder) {
        let subtype = record.get("subtype").word();
        let content = record.get("content");
        let draft = match subtype {
            "stop_hook_summary" => return self.stop_hooks(record, out),
            "turn_duration" => Draft::bookkeeping(subtype, "").mark(Marks::TURN_END),
            "microcompact_boundary" => Draft::bookkeeping(subtype, record),
            "compact_boundary" => {
                self.queue.compacted();
                self.chain.begin_compaction(record.get("compactMetadata"));
                Draft::bookkeeping(subtype, content)
            }
            "local_command" => {
                self.queue.arrived(content, out);
                user::untyped(content).unwrap_or_else(|| {
                    let draft = Draft::new(Kind::Injection, content).name("command").screen(Screen::Shown);
                    draft.caller(Caller::User).because("A local command is shown, and sent as the user's text.")
                })
            }
            "api_error" | "api_retry" => retry(record).answers(request),
            "informational" => {
                self.queue.arrived(content, out);
                shown(subtype, content)
            }
            "away_summary" | "bridge_status" | "scheduled_task_fire" | "memory_saved" | "agents_killed" => {
                shown(subtype, content).mark(Marks::ROUTINE)
            }
            "" if content.is_string() => untyped_notice(content),
            _ => {
                out.unknown(subtype, record);
                return;
            }
        };
        self.add(draft, out);
    }
}

fn shown<'a>(name: &'a str, content: Json) -> Draft<'a> {
    let draft = Draft::new(Kind::Note, content).name(name).screen(Screen::Shown);
    draft.because("A notice is for the user, and is never sent.")
}

fn retry<'a>(record: Json) -> Draft<'a> {
    let error = record.get("error");
    let cause = error.get("error").or(error.get("cause")).or(error);
    let text = Text::join([error.get("status").or(record.get("error_status")), cause], " ");
    let draft = Draft::bookkeeping("retry", text).screen(Screen::Transient).mark(Marks::ABORTED);
    draft.because("A request failed and was tried again. The model is not told.")
}

/// Version 1.0 has no subtypes, and reports on hooks in sentences.
fn untyped_notice<'a>(content: Json) -> Draft<'a> {
    let code = number_after(content.escaped(), "failed with non-blocking status code ");
    let command =
        ["] failed with ", "] completed successfully"].iter().find_map(|end| quoted_command(content, " [", end));
    let of_hook = || from_hook(shown("hook", content), command.unwrap_or_else(|| "hook".into()));
    if content.starts_with("Running ") || content.mentions("] completed successfully") {
        of_hook()
            .screen(Screen::Collapsed)
            .mark(Marks::ROUTINE | Marks::NO_OUTPUT)
            .mark_if(!content.starts_with("Running "), Marks::HOOK_RUN)
    } else if code.is_some() {
        of_hook().status(Status::Failed).exit_code(code).mark(Marks::HOOK_RUN).because(super::hook::FAILED)
    } else {
        shown("notice", content)
    }
}
