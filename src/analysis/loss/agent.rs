//! Sub-agents that never finished, and whose parent was told that they had.

use super::is_talk;
use super::words::WORDS;
use crate::session::{Answer, ItemId, Kind, Marks, Part, Session, Status, StopReason, ThreadId};
use crate::text::brief::excerpt;

const QUOTE_CHARS: usize = 80;
/// How much of a remark has to be in a report for the report to be that remark.
const MATCHED_BYTES: usize = 64;
/// A longer report has more than the harness's own words.
const MAX_BLANK_BYTES: u32 = 2 << 10;

/// The report that a harness passed on as a success though the sub-agent had died, and how it died.
pub fn death(session: &Session, agent: ThreadId) -> Option<(ItemId, String)> {
    let thread = &session[agent];
    let report = thread.report.or_else(|| session.result_of(thread.call?))?;
    if !matches!(session[report].status, Status::Ok | Status::None) {
        return None;
    }
    let last = thread.items().iter().rev().copied().find(|&id| is_talk(&session[id]))?;
    let is_error = |&&id: &&ItemId| {
        let item = &session[id];
        item.kind == Kind::Note && item.is(Marks::ABORTED) && !item.is(Marks::ROUTINE)
    };
    let request = thread.requests().last().copied().unwrap_or_default();
    let error = thread.after(last).iter().rfind(is_error);
    let how = match request.stop.reason() {
        StopReason::TokenLimit => "the token limit cut its last response".into(),
        StopReason::Refused => "its last request was refused".into(),
        _ if let Some(&error) = error => {
            format!(
                "it ended on an error: {}",
                excerpt(&session.read_start(error, Part::Content, 1 << 10), QUOTE_CHARS)
            )
        }
        _ if request.answer == Answer::Failed => "its last request failed".into(),
        _ if request.lacks_reply => return None,
        _ if session[last].kind == Kind::Reply && request.answer == Answer::Given => return None,
        // The sub-agent's log may lag behind, or a call may hold its report. Then the report has words of its own.
        _ if is_blank(session, report) => "it stopped with no reply".into(),
        _ if thread.request_after(last) > thread.last_request() && is_last_remark(session, agent, report) => {
            "it was stopped in the middle of its work".into()
        }
        _ => return None,
    };
    Some((report, format!("the sub-agent never finished: {how}")))
}

fn is_blank(session: &Session, report: ItemId) -> bool {
    session[report].size <= MAX_BLANK_BYTES && WORDS.reports.blank.is_in(&session.read(report, Part::Content))
}

/// Whether a report is what the sub-agent last said on its way to a call.
fn is_last_remark(session: &Session, agent: ThreadId, report: ItemId) -> bool {
    let items = session[agent].items().iter().rev().copied();
    let mut in_turn = items.take_while(|&id| session[id].kind != Kind::Prompt);
    let Some(reply) = in_turn.find(|&id| session[id].kind == Kind::Reply) else { return false };
    let ends_task = |&id: &ItemId| session[id].kind == Kind::ToolCall && WORDS.tools.speaks.is_in(session.name(id));
    let remark = session.read(reply, Part::Content);
    let opening = remark.trim().lines().next().unwrap_or_default();
    let opening = &opening[..opening.floor_char_boundary(MATCHED_BYTES)];
    !session[agent].after(reply).iter().any(ends_task) && session.read(report, Part::Content).contains(opening)
}

/// Whether a report says in any way that the work was not finished.
pub fn admits_death(report: &str) -> bool {
    WORDS.reports.unfinished.is_in(report)
}
