//! `retry-loop`

use super::{Level, Report, Rule, Scope};
use crate::analysis::loss::repetition::{MIN_REPEATS, success_loop};
use crate::analysis::naming::call_name;
use crate::analysis::{Failure, same_call};
use crate::session::{Caller, ItemId, Kind, Session, Status};

pub static RULE: Rule = Rule {
    name: "retry-loop",
    level: Level::Warning,
    summary: "one call failed the same way three times running, or gave the same result four times running",
    meaning: "The model repeats a call unchanged and gets the same answer. Each round costs a request, and a call \
        with side effects has them each time. Two or three calls that succeed in turn count as one. Polling does not \
        count: a call that waits, that looks at work in progress, or whose result changes in the end. Nor do repeats \
        that the prompt asks for.",
    example: "`./install.sh` fails on a stale lock file, and the model runs it again three times.",
    fix: "Bound retries in the harness, and make the error say what has to change before another try can work.",
    subjects: &[Kind::ToolResult],
    check,
};

const MIN_TRIES: usize = 3;

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    match scope.analysis.failure_behind(session, id).filter(|failure| failure.is_known()) {
        Some(failure) => check_failure(scope, id, failure, report),
        None => check_success(session, id, report),
    }
}

fn check_success(session: &Session, id: ItemId, report: &mut Report) {
    let (Some(found), Some(call)) = (success_loop(session, id), session.call_of(id)) else { return };
    let message = || {
        let name = call_name(session, call);
        match found.cycle {
            1 => format!("{name} gave the same result {MIN_REPEATS} times running."),
            calls => format!("{calls} calls, ending in {name}, gave the same results {MIN_REPEATS} times running."),
        }
    };
    report.add(id, message).citing([call]).citing(found.results);
}

fn check_failure(scope: &Scope, id: ItemId, failure: &Failure, report: &mut Report) {
    let session = scope.session;
    let is_step = |id: ItemId| session[id].caller == Caller::Script;
    let earlier = session[session[id].thread].before(id).iter().rev().copied();
    let in_turn = earlier.take_while(|&other| session[other].kind != Kind::Prompt);
    let results = in_turn.filter(|&other| session[other].kind == Kind::ToolResult && is_step(other) == is_step(id));
    let repeats =
        |other| scope.analysis.failure_behind(session, other).filter(|earlier| is_repeat(session, failure, earlier));
    let run: Vec<&Failure> = results.take(MIN_TRIES).map_while(repeats).collect();
    // A longer run was reported at its third failure.
    if run.len() + 1 == MIN_TRIES {
        let what = failure.what(session);
        let message = || format!("{} failed the same way {MIN_TRIES} times running ({what}).", failure.name(session));
        let earlier = run.iter().flat_map(|earlier| earlier.items());
        report.add(id, message).citing(failure.items()).citing(earlier).with_error(&what);
    }
}

/// Whether two failures are of the same call, made again, with the same error.
fn is_repeat(session: &Session, failure: &Failure, earlier: &Failure) -> bool {
    let (Some(call), Some(earlier_call)) = (failure.call, earlier.call) else { return false };
    let (one, other) = (&session[call], &session[earlier_call]);
    // Calls made side by side are no retries, and an unknown tool fails alike whatever its arguments.
    let side_by_side = one.request().is_some() && one.request() == other.request() && one.caller != Caller::Script;
    let is_unknown = session[earlier.witness].status == Status::NoSuchTool && one.name == other.name;
    let error = |failure: &Failure| failure.what(session).replace(|c: char| c.is_ascii_digit(), "");
    !side_by_side && (is_unknown || same_call(session, call, earlier_call)) && error(failure) == error(earlier)
}
