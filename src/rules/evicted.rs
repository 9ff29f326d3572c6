//! `evicted`

use super::calls::searched;
use super::envelope::{Failure, Told};
use super::outcome::{Ending, Strength, Terms, failure_in};
use super::recovery::{aims, is_put_right, is_tried_again};
use super::{Level, Report, Rule, Scope};
use crate::session::{Caller, Exit, ItemId, Kind, Part, Session, Status, Tool, Why};

pub static RULE: Rule = Rule {
    name: "evicted",
    level: Level::Warning,
    summary: "compaction, pruning or an edit took an unresolved failure out of context",
    meaning: "The model was told of a failure, nothing put it right, and then the harness removed it from the \
        context without keeping word of it. From then on the model has no way to know, and will take the work \
        for done.",
    example: "A migration fails. The summary of a compaction says \"ran the migration\", and the next reply calls \
        the database up to date.",
    fix: "Tell the model again. Ask for open failures to be kept when compacting, or resolve them first.",
    subjects: &[Kind::ToolResult],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let is_loss = |exit: &Exit| matches!(exit.why, Why::Compacted | Why::Edited | Why::Removed);
    let acts = matches!(item.tool, Tool::Shell | Tool::Other | Tool::Script) && item.status != Status::NoSuchTool;
    if !acts || item.caller != Caller::Model {
        return;
    }
    let thread = &session[item.thread];
    let Some(exit) = session.timeline().exits(item.thread, id).next().filter(is_loss) else { return };
    let Some(request) = thread.request(exit.request) else { return };
    let after = thread.after(id);
    let between = &after[..after.partition_point(|later| later.index() < request.position as usize)];
    if between.len() > MAX_BETWEEN {
        return;
    }
    let Some(failure) = Failure::any(session, id).filter(|failure| matters(session, failure)) else { return };
    if exit.by.is_some_and(|by| keeps_word(session, by, &failure))
        || is_tried_again(session, &failure, between)
        || is_put_right(session, &failure, between)
    {
        return;
    }
    let cause = if exit.why == Why::Compacted { "A compaction" } else { "An edit" };
    let name = failure.name(session);
    let what = &failure.what;
    let number = exit.request;
    let message = || {
        format!(
            "{cause} took an unresolved failure out of the context from request {number} on: {name} failed ({what})."
        )
    };
    report.add(id, message).citing(failure.items()).citing(exit.by);
}

/// Words that any failure has, and so say nothing of which one is meant.
const ANY_FAILURE: &str = "error errors fail failed failure exit code status command not the";

/// After this many items the work has moved on, and whether an old failure was resolved cannot be told.
const MAX_BETWEEN: usize = 120;

/// Looking for a file that is not there is no open problem, and what the model never knew it cannot lose.
fn matters(session: &Session, failure: &Failure) -> bool {
    if matches!(failure.told(session), Told::Lost(_)) {
        return false;
    }
    let is_missed = |call| aims(session, call, failure.witness, Ending::Failed).iter().any(|aim| aim.verdict.is_bad());
    failure.call.is_some_and(|call| session[call].tool == Tool::Script || is_missed(call))
}

/// Whether the text that took the failure's place still speaks of it. A summary that the provider encrypted may.
fn keeps_word(session: &Session, by: ItemId, failure: &Failure) -> bool {
    if session[by].kind == Kind::Note {
        return false;
    }
    let terms = Terms::of(&format!("{} {}", failure.name(session), failure.what)).without(&Terms::of(ANY_FAILURE));
    let text = searched(session, by, Part::Content);
    let is_opaque = session[by].kind == Kind::Summary && text.is_empty();
    is_opaque
        || text.lines().any(|line| Terms::of(line).overlaps(&terms) && failure_in(line, Strength::Lenient).is_some())
}
