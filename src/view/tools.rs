//! The words for a tool: when it was offered, how it was used, and what held it back.

use crate::analysis::tools::{Control, ToolUse};
use crate::session::ItemId;
use crate::text::brief::spans;

pub fn is_idle(tool: &ToolUse) -> bool {
    tool.called == 0 && tool.control.is_none()
}

/// Called, failed, and blocked or refused.
pub fn counts(tool: &ToolUse) -> [usize; 3] {
    [tool.called, tool.failed, tool.blocked + tool.refused]
}

pub fn offer(tool: &ToolUse, was_offered: Option<bool>) -> String {
    match (&tool.offered[..], was_offered) {
        ([only], _) if only.len() == 1 => format!("request {}", only.start),
        ([_, ..], _) => format!("requests {}", spans(&tool.offered)),
        (_, Some(true)) => "yes".into(),
        (_, Some(false)) => "never".into(),
        (_, None) => "unknown".into(),
    }
}

/// What held it back, and the item that shows that.
pub fn control(tool: &ToolUse) -> (String, Option<ItemId>) {
    match (tool.control, tool.removed) {
        (Some(Control::Soft(id)), _) => ("softly: the prompt asks".into(), Some(id)),
        (Some(Control::Hook(id)), _) => ("by a hook or rule".into(), Some(id)),
        (Some(Control::Hard), Some(request)) => (format!("hard: removed at request {request}"), None),
        (Some(Control::Hard), None) => ("hard: not offered".into(), None),
        (None, _) => (String::new(), None),
    }
}
