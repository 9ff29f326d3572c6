//! `evicted`

use super::{Level, Report, Rule, Scope};
use crate::analysis::delivery::{Hop, When, told};
use crate::analysis::outcome::{ActionKind, Verdict};
use crate::analysis::{Action, Moment, Then};
use crate::session::{Caller, Exit, ItemId, Kind, Marks, Session, Status, Tool, Why};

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
    let item = &session[id];
    let Some(failure) = scope
        .analysis
        .failure_behind(session, id)
        .filter(|failure| failure.action.as_ref().is_some_and(|action| is_work(session, action)))
    else {
        return;
    };
    if item.caller == Caller::User || item.status == Status::NoSuchTool || failure.then() == Then::Harmless {
        return;
    }
    let is_loss = |exit: &Exit| matches!(exit.why, Why::Compacted | Why::Edited | Why::Removed);
    let Some(exit) = session.timeline().exits(item.thread, failure.result.unwrap_or(id)).next().filter(is_loss) else {
        return;
    };
    let Some(request) = session[item.thread].request(exit.request) else { return };
    if !failure.stands_at(session, Moment { thread: item.thread, position: request.position as usize })
        || !matches!(told(session, failure, When::Request(item.thread, exit.request)).hop(), Some(Hop::Left(_)))
    {
        return;
    }
    let message = || {
        let cause = if exit.why == Why::Compacted { "A compaction" } else { "An edit" };
        format!(
            "{cause} took an unresolved failure out of the context from request {} on: {} failed ({}).",
            exit.request,
            failure.name(session),
            failure.what(session)
        )
    };
    report
        .add(id, message)
        .citing(failure.items())
        .citing(exit.by)
        .with_error(&failure.line(session).unwrap_or_default());
}

/// Whether a failure leaves work undone. A failed edit or a throwaway command is mended in ways that cannot be followed.
fn is_work(session: &Session, action: &Action) -> bool {
    let is_throwaway = match action.kind {
        ActionKind::Run if !action.is_command => {
            !session[action.call].is(Marks::EXTERNAL) && session[action.call].tool != Tool::Script
        }
        ActionKind::Run | ActionKind::Create | ActionKind::Update | ActionKind::Delete => {
            action.is_command && !action.target.label.starts_with("./")
        }
        ActionKind::Edit | ActionKind::FileOperation | ActionKind::Revert | ActionKind::Restart => true,
        _ => false,
    };
    action.verdict == Verdict::Failed && !is_throwaway
}
