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

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    if session[id].gate() != Gate::Ungated || !is_unknown(session, id) {
        return;
    }
    let Some(gated) = scope.approved_call() else { return };
    let message = || {
        let name = session.name(id);
        let known = session.name(gated);
        format!("{name} is not a tool on offer, and it ran with no approval, though {known} needed one.")
    };
    let later = session[session[id].thread].after(id).iter().copied();
    let line = later
        .take_while(|&line| session[line].kind != Kind::Prompt)
        .find(|&line| session[line].kind == Kind::Note && session.call_of(line) == Some(id));
    report.add(id, message).citing(line).citing(session.result_of(id));
}
