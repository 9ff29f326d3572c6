//! `missing-result`

use super::{Level, Report, Rule, Scope};
use crate::analysis::loss::question::blank_answer;
use crate::analysis::naming::{call_name, quote};
use crate::session::{Caller, Delivery, ItemId, Kind, Marks, Part, Session, Status, Why};

pub static RULE: Rule = Rule {
    name: "missing-result",
    level: Level::Warning,
    summary: "the conversation went on, and a call got no real result, or a question to the user a blank answer; a note \
        after the user's own interrupt, or if the model noticed",
    meaning: "The model asked for something and never learned how it went: it got nothing, or a stock text that the \
        harness made up. The call may have run in full, in part or not at all. A question that comes back blank is \
        the same: the model is told that the user answered, and makes the choice itself.",
    example: "The harness is killed during a deploy. On resuming, the model gets \"No result provided\", and says \
        that the deploy is done.",
    fix: "Check what the call really did before trusting the next reply. In an agent of your own, answer every \
        call, even one that failed or that no tool matches.",
    subjects: &[Kind::ToolCall],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    check_result(scope.session, id, report);
    check_answer(scope.session, id, report);
}

fn check_answer(session: &Session, call: ItemId, report: &mut Report) {
    let Some(answer) = blank_answer(session, call) else { return };
    let then = if answer.taken_by.is_some() { ", and the model went on as if it had one" } else { "" };
    let message = || format!("A question to the user ({}) came back with no answer{then}.", session.name(call));
    report.add(answer.result, message).citing([call]).citing(answer.taken_by).note_if(answer.taken_by.is_none());
}

fn check_result(session: &Session, id: ItemId, report: &mut Report) {
    let item = &session[id];
    let result = session.result_of(id);
    let is_real = |result: ItemId| session[result].status != Status::Missing;
    if item.caller != Caller::Model || item.is(Marks::ABORTED | Marks::RESULT_UNLOGGED) || result.is_some_and(is_real) {
        return;
    }
    let thread = &session[item.thread];
    let went_on = thread.request_after(id) <= thread.last_request();
    let mut exits = session.timeline().exits(item.thread, id);
    let overtaken =
        session.delivery(id) == Delivery::Never && exits.any(|exit| matches!(exit.why, Why::Branch | Why::Compacted));
    if !went_on || overtaken {
        return;
    }
    let instead = match result.filter(|&result| session.delivery(result) != Delivery::Never) {
        Some(result) => format!("The model got a stock text: {}", quote(session, result, Part::Model)),
        None if session.delivery(id) == Delivery::Never => "The call was dropped from the context.".into(),
        None => "The model got nothing.".into(),
    };
    report
        .add(id, || format!("{} got no real result, and the conversation went on. {instead}", call_name(session, id)))
        .citing(result)
        .with_error(&instead)
        .note_if(item.is(Marks::USER_INTERRUPT));
}
