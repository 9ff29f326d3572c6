//! `evicted`

use super::{Level, Report, Rule, Scope, hidden_but_sent};
use crate::analysis::delivery::{Hop, When, told};
use crate::analysis::loss::departure::{Vanished, is_empty_summary, vanished};
use crate::analysis::naming::quote;
use crate::analysis::outcome::{ActionKind, Verdict};
use crate::analysis::{Action, Failure, Moment, Then};
use crate::session::{Caller, Evidence, Exit, ItemId, Kind, Marks, Part, Session, Status, Tool, Why};

pub static RULE: Rule = Rule {
    name: "evicted",
    level: Level::Warning,
    summary: "an unresolved failure, the system prompt or the tool history left the context, or a compaction's \
        summary is empty",
    meaning: "The harness took something out of the context without keeping word of it, and from then on the model \
        has no way to know. If that was a failure which nothing had put right, the model will take the work for \
        done. A system prompt or results that vanish between two requests show only in a capture or a file of \
        requests. Old turns that a sliding window drops are reported only if a failure goes with them.",
    example: "A migration fails. The summary of a compaction says \"ran the migration\", and the next reply calls \
        the database up to date.",
    fix: "Tell the model again. Ask for open failures to be kept when compacting, or resolve them first. In an agent \
        of your own, send the system prompt, the calls and their results with every request. `sightline trace` tells \
        from which request a text is gone.",
    subjects: &[Kind::System, Kind::Prompt, Kind::ToolResult, Kind::Injection, Kind::Summary],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let is_result = session[id].kind == Kind::ToolResult;
    if is_result && let Some((failure, exit)) = evicted_failure(scope, id) {
        report_failure(session, id, failure, exit, report);
    } else if let Some((how, number)) = vanished(session, id) {
        report_vanished(session, id, how, number, report);
    } else if !is_result && is_empty_summary(session, id) {
        let message = || "A compaction replaced the history with a summary that is empty.".into();
        report.add(id, message).replacing(&hidden_but_sent::RULE, [id]).with_key("empty summary");
    }
}

fn report_vanished(session: &Session, id: ItemId, how: Vanished, number: u32, report: &mut Report) {
    let what = match how {
        Vanished::SystemPrompt => "has no system prompt, though the one before had",
        Vanished::ToolHistory => "keeps the messages and drops earlier calls and results",
    };
    let message = || format!("Request {number} {what}: {}", quote(session, id, Part::Model));
    let finding = report.add(id, message).citing(session.call_of(id)).with_key(what);
    finding.evidence = Some(Evidence::Wire);
}

fn evicted_failure<'a>(scope: &Scope<'a>, id: ItemId) -> Option<(&'a Failure, Exit)> {
    let session = scope.session;
    let item = &session[id];
    let failure = scope.analysis.failure_behind(session, id)?;
    let is_work = failure.action.as_ref().is_some_and(|action| is_work(session, action));
    if !is_work || item.caller == Caller::User || item.status == Status::NoSuchTool || failure.then() == Then::Harmless
    {
        return None;
    }
    let is_loss = |exit: &Exit| matches!(exit.why, Why::Compacted | Why::Edited | Why::Removed);
    let exit = session.timeline().exits(item.thread, failure.result.unwrap_or(id)).next().filter(is_loss)?;
    let request = session[item.thread].request(exit.request)?;
    let is_lost = failure.stands_at(session, Moment { thread: item.thread, position: request.position as usize })
        && matches!(told(session, failure, When::Request(item.thread, exit.request)).hop(), Some(Hop::Left(_)));
    is_lost.then_some((failure, exit))
}

fn report_failure(session: &Session, id: ItemId, failure: &Failure, exit: Exit, report: &mut Report) {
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
