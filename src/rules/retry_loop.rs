//! `retry-loop`

use super::calls::call_of;
use super::envelope::Failure;
use super::recovery::same_call;
use super::{Level, Report, Rule, Scope};
use crate::session::{Caller, ItemId, Kind, Session, Status};

pub static RULE: Rule = Rule {
    name: "retry-loop",
    level: Level::Warning,
    summary: "one call failed the same way three times running",
    meaning: "The model repeats a call unchanged and gets the same error. Each round costs a request, and a call \
        with side effects has them each time.",
    example: "`./install.sh` fails on a stale lock file, and the model runs it again three times.",
    fix: "Bound retries in the harness, and make the error say what has to change before another try can work.",
    subjects: &[Kind::ToolResult],
    check,
};

const TIMES: usize = 3;

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let earlier = session[item.thread].before(id).iter().rev().take(200).copied();
    let in_turn = earlier.take_while(|&other| session[other].kind != Kind::Prompt);
    let results = in_turn.filter(|&other| {
        session[other].kind == Kind::ToolResult
            && (session[other].caller == Caller::Script) == (item.caller == Caller::Script)
    });
    // Most results are ruled out by the index, and nearly all the rest by their calls' lengths.
    let is_alike = |other: ItemId| (session[other].name, session[other].status) == (item.name, item.status);
    if results.clone().take(TIMES - 1).take_while(|&other| is_alike(other) && is_retry(session, id, other)).count()
        < TIMES - 1
    {
        return;
    }
    let Some(failure) = Failure::known(session, id) else { return };
    let run: Vec<ItemId> = results.take(TIMES).take_while(|&other| repeats(session, &failure, other)).collect();
    // A longer run was reported at its third failure.
    if run.len() == TIMES - 1 {
        let message =
            || format!("{} failed the same way {TIMES} times running ({}).", failure.name(session), failure.what);
        let earlier = run.iter().flat_map(|&result| [call_of(session, result), Some(result)]).flatten();
        report.add(id, message).citing(failure.items()).citing(earlier);
    }
}

/// Whether two results answer the same call, made again.
fn is_retry(session: &Session, result: ItemId, earlier: ItemId) -> bool {
    let (Some(call), Some(earlier_call)) = (call_of(session, result), call_of(session, earlier)) else { return false };
    let one = &session[call];
    let other = &session[earlier_call];
    // Calls made side by side are no retries, and an unknown tool fails alike whatever its arguments.
    let side_by_side = one.request().is_some() && one.request() == other.request() && one.caller != Caller::Script;
    let is_unknown = session[earlier].status == Status::NoSuchTool && one.name == other.name;
    !side_by_side && (is_unknown || same_call(session, call, earlier_call))
}

fn repeats(session: &Session, failure: &Failure, earlier: ItemId) -> bool {
    let without_numbers = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let is_same = |other: Failure| without_numbers(&other.what) == without_numbers(&failure.what);
    is_retry(session, failure.witness, earlier) && Failure::known(session, earlier).is_some_and(is_same)
}
