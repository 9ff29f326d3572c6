//! Whether a later call put a failure right, by the same route or another.

use super::calls::{call_of, searched};
use super::envelope::Failure;
use super::outcome::{Call, Ending, Kind as Aim, Outcome, Verdict, outcomes};
use crate::session::{ItemId, Kind, Part, Session, Status, Tool};

/// Bounds the look ahead in a turn of thousands of calls.
const MAX_RESULTS: usize = 300;
const ARGUMENT_BYTES: usize = 4 << 10;

/// Whether two calls ask for the same thing.
pub fn same_call(session: &Session, one: ItemId, other: ItemId) -> bool {
    let part = if session[one].tool == Tool::Shell { Part::Subject } else { Part::Content };
    let one_text = session.text(one, part);
    let other_text = session.text(other, part);
    session[one].name == session[other].name
        && one_text.len() == other_text.len()
        && session.read_start(one, part, ARGUMENT_BYTES) == session.read_start(other, part, ARGUMENT_BYTES)
}

/// What a call set out to check or do.
pub fn aims(session: &Session, call: ItemId, result: ItemId, ending: Ending) -> Vec<Outcome> {
    let [subject, arguments] =
        [Part::Subject, Part::Content].map(|part| session.read_start(call, part, ARGUMENT_BYTES));
    let output = searched(session, result, Part::Content);
    let exit_code = session.exit_code(result);
    outcomes(&Call {
        tool: session.name(call),
        class: session[call].tool,
        subject: &subject,
        arguments: &arguments,
        output: &output,
        ending,
        exit_code,
    })
}

/// The items after a failure up to the end of the next turn, which is as far as a rule may look.
pub fn soon_after<'a>(session: &'a Session, failure: &Failure) -> &'a [ItemId] {
    let thread = &session[session[failure.witness].thread];
    let next = thread.prompts().partition_point(|&prompt| prompt <= failure.witness);
    let after = thread.after(failure.witness);
    &after[..thread.prompts().get(next + 1).map_or(after.len(), |end| after.partition_point(|id| id < end))]
}

/// Whether one of these later items is a success at what failed.
pub fn is_put_right(session: &Session, failure: &Failure, later: &[ItemId]) -> bool {
    let Some(failed) = failure.call.filter(|_| session[failure.witness].kind != Kind::Note || failure.result.is_none())
    else {
        return false;
    };
    let mut missed = aims(session, failed, failure.witness, Ending::Failed);
    missed.retain(|aim| aim.verdict.is_bad());
    let succeeded = |&&id: &&ItemId| session[id].kind == Kind::ToolResult && session[id].status == Status::Ok;
    let acts = |&(call, _): &(ItemId, ItemId)| {
        call != failed
            && (session[call].name == session[failed].name || matches!(session[call].tool, Tool::Shell | Tool::Other))
    };
    let candidates = later.iter().filter(succeeded).filter_map(|&result| Some((call_of(session, result)?, result)));
    candidates.filter(acts).take(MAX_RESULTS).any(|(call, result)| {
        let reaches =
            |aim: &Outcome| aim.verdict == Verdict::Passed && missed.iter().any(|missed| is_same_aim(missed, aim));
        let again = same_call(session, failed, call)
            || (!missed.is_empty() && aims(session, call, result, Ending::Ok).iter().any(reaches));
        again && Failure::any(session, result).is_none()
    })
}

/// Whether the same call was made again among these items, so that the later try speaks for both.
pub fn is_tried_again(session: &Session, failure: &Failure, later: &[ItemId]) -> bool {
    let answered = |&&id: &&ItemId| session[id].kind == Kind::ToolResult;
    let mut calls = later.iter().filter(answered).filter_map(|&result| call_of(session, result));
    failure.call.is_some_and(|failed| calls.any(|call| call != failed && same_call(session, failed, call)))
}

/// A check that passes later, or a commit, is the same aim by any route. A record must be the same one.
fn is_same_aim(missed: &Outcome, reached: &Outcome) -> bool {
    let wanted = missed.subject.terms.names();
    let done = reached.subject.terms.names();
    match missed.kind {
        Aim::Checks => reached.kind.checks_code(),
        kind if kind.is_check() || matches!(kind, Aim::Commit | Aim::Push | Aim::Install) => reached.kind == kind,
        kind => reached.kind == kind && !wanted.is_empty() && wanted.is_within(&done),
    }
}
