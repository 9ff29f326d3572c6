//! `dropped-failure`

use super::calls::quotes;
use super::envelope::{Failure, Hop, Sign, Told, flag_arrived};
use super::recovery::{is_put_right, soon_after};
use super::{Level, Report, Rule, Scope};
use crate::session::{Caller, ItemId, Kind, Marks, Tool};

pub static RULE: Rule = Rule {
    name: "dropped-failure",
    level: Level::Error,
    summary: "the harness knew of a failure, and neither a flag nor the text told the model",
    meaning: "The failure is in the log, and not in anything that the model got. As far as the model knows it did \
        not happen, so whatever it says next about that work rests on a false picture.",
    example: "A tool returns \"Request submitted\" and keeps the HTTP 400 in its details. The model tells the user \
        that the deal is registered.",
    fix: "Put the failure into the result's text, in plain words, and set the error flag too. Details, exit \
        codes, log lines and notices do not reach the model. A hook that fails should block, or print its \
        error as context.",
    subjects: &[Kind::ToolResult, Kind::Note, Kind::Injection],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    if item.caller == Caller::User || flag_arrived(session, id) {
        return;
    }
    let Some(failure) = Failure::known(session, id) else { return };
    // A listing that exits non-zero has still shown the model all that there was to see.
    let only_looked = |call| {
        item.kind == Kind::ToolResult
            && item.tool == Tool::Shell
            && failure.sign != Sign::Details
            && quotes(session, call)
    };
    let Told::Lost(hop) = failure.told(session) else { return };
    let is_in_result =
        item.is(Marks::OUTCOME) && failure.result.is_some_and(|id| Failure::known(session, id).is_some());
    if hop == Hop::Provider
        || is_in_result
        || failure.call.is_some_and(only_looked)
        || is_put_right(session, &failure, soon_after(session, &failure))
    {
        return;
    }
    let message = || {
        format!("{} failed ({}), and the model was never told: {}.", failure.name(session), failure.what, hop.words())
    };
    let finding = report.add(id, message).citing(failure.items());
    finding.evidence = session.evidence(failure.result.unwrap_or(id));
}
