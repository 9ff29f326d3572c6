//! `masked-failure`

use super::calls::command;
use super::envelope::{Failure, tells_exit_code};
use super::outcome::{Ending, Kind as Aim, Outcome, Verdict};
use super::recovery::aims;
use super::{Level, Report, Rule, Scope};
use crate::session::{Caller, ItemId, Kind, Session, Tool};

pub static RULE: Rule = Rule {
    name: "masked-failure",
    level: Level::Note,
    summary: "the status is ok, and the output shows a failure",
    meaning: "The harness calls it a success, and only the text says otherwise. The model did get that text, but \
        anything that goes by the status, a person skimming ticks included, is misled.",
    example: "`npm test | tail -5` exits with the status of tail. The output ends in \"2 failed\", under a green \
        tick.",
    fix: "Use `set -o pipefail` and `curl --fail`, and have tools turn an error body into an error result.",
    subjects: &[Kind::ToolResult],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let Some(failure) = Failure::masked(session, id) else { return };
    if item.tool == Tool::Script && (tells_exit_code(session, id) || repeats_a_step(session, id)) {
        return;
    }
    if failure.call.is_some_and(|call| only_passed_tests(session, call, id)) {
        return;
    }
    let message = || {
        format!("{} is labelled a success, and its output shows a failure: \"{}\"", failure.name(session), failure.what)
    };
    report.add(id, message).citing(failure.items());
}

/// A runner's stderr is often appended to its stdout, so what passing tests logged can come after their summary.
fn only_passed_tests(session: &Session, call: ItemId, result: ItemId) -> bool {
    let has_passed = |aim: &Outcome| (aim.kind, aim.verdict) == (Aim::Tests, Verdict::Passed) && aim.counts.is_some();
    let is_piped = command(session, call).is_some_and(|line| line.contains(" | "));
    let aims = aims(session, call, result, Ending::Ok);
    !is_piped && !aims.is_empty() && aims.iter().all(has_passed)
}

/// A script that prints what a failed step printed has masked nothing itself.
fn repeats_a_step(session: &Session, result: ItemId) -> bool {
    let earlier = session[session[result].thread].before(result).iter().rev();
    let mut since_call = earlier.take_while(|&&id| Some(id) != session.call_of(result)).take(200);
    since_call.any(|&id| session[id].caller == Caller::Script && Failure::any(session, id).is_some())
}
