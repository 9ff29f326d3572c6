//! The words for a tool: when it was offered, how it was used, and what held it back.

use crate::analysis::tools::{Control, Inventory, ToolUse};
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
    let requests = match &tool.offered[..] {
        [] => None,
        [only] if only.len() == 1 => Some(format!("request {}", only.start)),
        ranges => Some(format!("requests {}", spans(ranges))),
    };
    match (requests, was_offered) {
        (Some(requests), _) if tool.is_deferred => format!("{requests}, after a search"),
        (Some(requests), _) => requests,
        (None, Some(true)) if tool.is_deferred => "after a search".into(),
        (None, _) if tool.is_deferred => "name only, until searched for".into(),
        (None, Some(true)) => "yes".into(),
        (None, Some(false)) => "never".into(),
        (None, None) => "unknown".into(),
    }
}

/// The names of the tools that were never called, under their headings. A list with no names is left out.
pub fn unused(inventory: &Inventory) -> impl Iterator<Item = (&'static str, Vec<&str>)> {
    let uncalled = inventory.tools.iter().filter(|tool| tool.called == 0);
    let (named, others): (Vec<_>, Vec<_>) = uncalled.partition(|tool| tool.is_deferred && tool.offered.is_empty());
    let lists = [("Never used", others), ("Name only, and never used", named)];
    let lists = lists.into_iter().filter(|(_, tools)| !tools.is_empty());
    lists.map(|(heading, tools)| (heading, tools.into_iter().map(|tool| tool.name.as_str()).collect()))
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
