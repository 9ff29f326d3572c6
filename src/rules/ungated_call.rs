//! `ungated-call`

use super::unknown_tool::is_unknown;
use super::{Level, Report, Rule, Scope};
use crate::session::{Gate, ItemId, Kind};

pub static RULE: Rule = Rule {
    name: "ungated-call",
    level: Level::Error,
    summary: "an unknown tool ran with no approval, where known writing tools needed one",
    meaning: "The approval step lists the tools that must wait for the user, and lets every other name through. A \
        name that the model makes up is on no list, so the one call that nobody has thought about is the one that \
        nobody is asked about.",
    example: "create_task waits for approval. The model invents create_sales_deal, which the server takes for a \
        read and runs at once.",
    fix: "Let the gate fail closed: list the tools that may run unasked, and refuse any name that is not registered. \
        Tell the model of the refusal in the call's result.",
    subjects: &[Kind::ToolCall],
    check,
};

/// How many items before and after a call are searched for one that did need approval.
const REACH: usize = 10_000;

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    if session[id].gate != Gate::Ungated || !is_unknown(session, id) {
        return;
    }
    let earlier = (id.index().saturating_sub(REACH)..id.index()).rev();
    let later = id.index() + 1..session.len().min(id.index() + REACH);
    let Some(gated) = earlier.chain(later).map(ItemId::at).find(|&other| session[other].gate == Gate::Approved) else {
        return;
    };
    let message = || {
        let name = session.name(id);
        let known = session.name(gated);
        format!("{name} is not a tool on offer, and it ran with no approval, though {known} needed one.")
    };
    let lines = session[session[id].thread].after(id).iter().copied().take(64);
    let line = lines.into_iter().find(|&line| session[line].kind == Kind::Note && session.call_of(line) == Some(id));
    report.add(id, message).citing(line).citing(session.result_of(id));
}
