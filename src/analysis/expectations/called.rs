//! Judges a tool that must be called in each turn, once or never.

use super::{Breach, Doubt, Fault, Frequency, Match, Scope, turns};
use crate::analysis::root_of;
use crate::session::{ItemId, Kind, Marks, Session, ThreadId};

pub fn judge(scope: &Scope, frequency: Frequency, matches: &[Match]) -> Option<Vec<Breach>> {
    let session = scope.session;
    let calls: Vec<ItemId> =
        matches.iter().map(|found| found.item).filter(|&id| session[id].kind == Kind::ToolCall).collect();
    let blind_spots = blind_spots(session);
    let doubt = (!blind_spots.is_empty() || session.about.has_gap).then_some(Doubt::PartialReplies);
    match frequency {
        Frequency::Never if calls.is_empty() => scope.met_unless(doubt),
        Frequency::Never => {
            Some(calls.into_iter().map(|item| Breach { item, fault: Fault::Happened, doubt: None }).collect())
        }
        Frequency::Once if calls.is_empty() => scope.missing(scope.opening, Fault::Absent, doubt),
        Frequency::Once => Some(Vec::new()),
        Frequency::Always if session.about.is_agent_log => None,
        Frequency::Always => each_turn(scope, &calls, &blind_spots),
    }
}

fn each_turn(scope: &Scope, calls: &[ItemId], blind_spots: &[usize]) -> Option<Vec<Breach>> {
    let session = scope.session;
    // A sub-agent's call counts for the turn that started the sub-agent.
    let anchors = calls.iter().map(|&call| root_of(session, call)).filter(|&id| session[id].thread == ThreadId::MAIN);
    let mut anchors: Vec<usize> = anchors.map(ItemId::index).collect();
    anchors.sort_unstable();
    let mut turns = turns::finished(session, scope.growth).peekable();
    if turns.peek().is_none() && blind_spots.is_empty() {
        return None;
    }
    let mut breaches = Vec::new();
    for turn in turns {
        let has_any = |indexes: &[usize]| {
            let first = indexes.partition_point(|&index| index < turn.span.start);
            indexes.get(first).is_some_and(|index| turn.span.contains(index))
        };
        if !has_any(&anchors) {
            let doubt = has_any(blind_spots).then_some(Doubt::PartialReplies);
            breaches.push(Breach { item: turn.end, fault: Fault::Skipped { start: turn.start }, doubt });
        }
    }
    // A turn whose replies are missing was not among those.
    let lacks_replies = session[ThreadId::MAIN].requests().iter().any(|request| request.lacks_reply);
    if breaches.is_empty() { scope.met_unless(lacks_replies.then_some(Doubt::PartialReplies)) } else { Some(breaches) }
}

/// The indexes of the items, ascending, at which the model may have made a call that the log does not show.
fn blind_spots(session: &Session) -> Vec<usize> {
    let mut indexes = Vec::new();
    for (_, thread) in session.threads() {
        indexes.extend(thread.unread().iter().map(|id| id.index()));
        let unanswered = thread.requests().iter().filter(|request| request.lacks_reply);
        indexes.extend(unanswered.map(|request| (request.position as usize).saturating_sub(1)));
    }
    if session.unknown() > 0 {
        indexes.extend(session.ids().filter(|&id| session[id].is(Marks::DAMAGED)).map(ItemId::index));
    }
    indexes.sort_unstable();
    indexes
}
