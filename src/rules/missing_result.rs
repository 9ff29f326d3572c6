//! `missing-result`

use super::{Level, Report, Rule, Scope};
use crate::analysis::naming::{call_name, quote};
use crate::session::{Caller, Fate, ItemId, Kind, Marks, Part, Status, Why};

pub static RULE: Rule = Rule {
    name: "missing-result",
    level: Level::Warning,
    summary: "the talk went on, and a call got no real result; a note after the user's own interrupt",
    meaning: "The model asked for something and never learned how it went: it got nothing, or a stock text that the \
        harness made up. The call may have run in full, in part or not at all.",
    example: "The harness is killed during a deploy. On resuming, the model gets \"No result provided\", and says \
        that the deploy is done.",
    fix: "Check what the call really did before trusting the next reply. In an agent of your own, answer every \
        call, even one that failed or that no tool matches.",
    subjects: &[Kind::ToolCall],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let result = session.result_of(id);
    let is_real = |result: ItemId| session[result].status != Status::Missing;
    if item.caller != Caller::Model || item.is(Marks::ABORTED | Marks::RESULT_UNLOGGED) || result.is_some_and(is_real) {
        return;
    }
    let thread = &session[item.thread];
    let went_on = thread.request_after(id) <= thread.last_request();
    let mut exits = session.timeline().exits(item.thread, id);
    let overtaken =
        session.fate(id) == Fate::Never && exits.any(|exit| matches!(exit.why, Why::Branch | Why::Compacted));
    if !went_on || overtaken {
        return;
    }
    let instead = match result.filter(|&result| session.fate(result) != Fate::Never) {
        Some(result) => format!("The model got a stock text: {}", quote(session, result, Part::Model)),
        None if session.fate(id) == Fate::Never => "The call was dropped from the context.".into(),
        None => "The model got nothing.".into(),
    };
    report
        .add(id, || format!("{} got no real result, and the talk went on. {instead}", call_name(session, id)))
        .citing(result)
        .with_error(&instead)
        .note_if(item.is(Marks::USER_INTERRUPT));
}
