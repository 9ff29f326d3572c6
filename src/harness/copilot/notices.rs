//! Events that are neither prompts, replies nor results: notifications, notices and bookkeeping.

use super::conversation::{Conversation, Slot};
use crate::session::{Axis, Builder, Draft, Kind, Marks, Part, Screen, Status, Text};
use crate::text::json::Json;

const REWOUND: &str = "A rewind deleted turns from this log, and their requests with them.";
const TRUNCATED: &str =
    "Copilot CLI dropped messages without logging which, so later requests may hold less than shown.";

/// Each family of events, and the members that are known to send nothing that no other event records.
const KNOWN: [(&str, &str); 12] = [
    (
        "session",
        "start resume shutdown idle title_changed model_change mode_changed permissions_changed plan_changed \
        context_changed context_cleared usage_record usage_checkpoint usage_info auto_mode_resolved compaction_start \
        compaction_complete workspace_file_changed remote_steerable_changed tools_updated skills_loaded \
        mcp_servers_loaded mcp_server_status_changed custom_agents_updated extensions_loaded background_tasks_changed \
        schedule_created schedule_cancelled binary_asset mode_notice_delivered",
    ),
    ("assistant", "turn_start turn_end message intent usage reasoning"),
    (
        "model",
        "turn_started model_call_started model_call_success model_call_failure call_failure message response \
        turn_ended messages_snapshot",
    ),
    ("system", "message notification"),
    ("tool", "execution_start execution_progress execution_partial_result user_requested"),
    ("hook", "start progress"),
    ("permission", "requested completed"),
    ("subagent", "started configured completed selected deselected"),
    ("external_tool", "requested completed"),
    ("user_input", "requested completed"),
    ("elicitation", "requested completed"),
    ("exit_plan_mode", "requested completed"),
];

pub fn is_known(kind: &str) -> bool {
    let (family, member) = kind.split_once('.').unwrap_or_default();
    KNOWN.iter().any(|&(known, members)| known == family && members.split(' ').any(|known| known == member))
}

/// What a bookkeeping item says. Some events repeat the system prompt or the whole history, and those stay raw.
pub fn digest(kind: &str, data: Json) -> Text {
    match kind {
        "system.message" => "unchanged".into(),
        "hook.start" => data.get("hookType").into(),
        "tool.execution_start" => data.get("toolName").into(),
        _ if kind.starts_with("model.") => "the summariser's own call".into(),
        _ => data.into(),
    }
}

/// The line that an event draws, for those that draw one and send nothing.
pub fn notice<'a>(kind: &'a str, data: Json, out: &mut Builder) -> Option<Draft<'a>> {
    let shown = |text: Text| {
        let draft = Draft::new(Kind::Note, text).name(kind).axis(Axis::Notification).screen(Screen::Shown);
        draft.because("Copilot CLI shows this, and never sends it.")
    };
    let unverified = |text: Json| {
        let draft = Draft::new(Kind::Note, text).name(kind).screen(Screen::Unknown);
        draft.because("This is not known to be sent, and how it is drawn has not been checked.")
    };
    Some(match kind {
        "abort" => {
            shown(data.get("reason").into()).with(Part::Screen, "Operation cancelled by user").mark(Marks::ROUTINE)
        }
        "session.error" => shown(data.get("message").into()),
        "session.info" => {
            if data.get("infoType").word() == "rewind" {
                out.about().caveats.insert(REWOUND);
            }
            shown(data.get("message").into()).mark(Marks::ROUTINE)
        }
        "session.truncation" => {
            out.about().caveats.insert(TRUNCATED);
            unverified(data)
        }
        "session.warning" => unverified(data.get("message")),
        "session.task_complete" => unverified(data.get("summary")).mark(Marks::ROUTINE),
        "subagent.failed" => unverified(data.get("error")).mark(Marks::ABORTED),
        "session.compaction_complete" if !data.get("success").is_true() => unverified(data.get("error").or(data)),
        _ => return None,
    })
}

pub fn notification(data: Json, talk: &mut Conversation, out: &mut Builder) {
    let content = data.get("content");
    let about = data.get("kind");
    let draft = Draft::new(Kind::Injection, content).name(about.get("type").text()).mark(Marks::ROUTINE);
    let draft = match about.get("type").word() {
        "instruction_discovered" => {
            let line = Text::from("Discovered ") + about.get("description").or(about.get("sourcePath"));
            let draft = draft.kind(Kind::Note).axis(Axis::Notification).screen(Screen::Shown).with(Part::Screen, line);
            out.add(draft.because("The model gets the file's text in place of this, and the log does not hold it."));
            return;
        }
        "shell_completed" => {
            let code = about.get("exitCode");
            let line = Text::join([about.get("description"), code], ", exit code ");
            let draft =
                draft.about(talk.shells.started_by(about.get("shellId"))).status(Status::Ok).exit_code(code.int());
            let draft = draft.screen(Screen::Shown).with(Part::Screen, line);
            draft.because("The end of a background command is shown as a line, and sent as a user message.")
        }
        _ => draft.screen(Screen::Unknown).because("A notification is sent as a user message."),
    };
    talk.say(Slot::Last, draft, out);
}

pub fn mode(data: Json, talk: &mut Conversation, out: &mut Builder) {
    if !data.get("content").is_empty() {
        let draft = Draft::new(Kind::Injection, data.get("content")).name("mode").screen(Screen::Unknown);
        talk.say(Slot::Last, draft.mark(Marks::ROUTINE).because("The model is told when the mode changes."), out);
    }
}
