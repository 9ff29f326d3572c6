//! Judges a tool that must or must not be offered.

use super::{Breach, Doubt, Fault, Match, Scope};
use crate::session::{Caller, Delivery, ItemId, Kind, Marks, Presence, Session, Status, ThreadId};

pub fn judge(scope: &Scope, is_wanted: bool, matches: &[Match]) -> Option<Vec<Breach>> {
    let items = matches.iter().map(|found| found.item);
    match is_wanted {
        true => required(scope, items.filter(|&id| scope.session[id].thread == ThreadId::MAIN).collect()),
        false => forbidden(scope, items.collect()),
    }
}

/// The main agent must get it, and still have it in its last request.
fn required(scope: &Scope, items: Vec<ItemId>) -> Option<Vec<Breach>> {
    let session = scope.session;
    let main = &session[ThreadId::MAIN];
    if !items.iter().any(|&id| shows_offer(session, id)) {
        let is_rejected = items.iter().any(|&id| status(session, id) == Some(Status::NoSuchTool));
        return match items.iter().find(|&&id| is_named_only(session, id)) {
            Some(&name) => scope.missing(name, Fault::Unconfirmed, Some(Doubt::Deferred)),
            None if main.tools_known || is_rejected => scope.missing(scope.opening, Fault::Absent, None),
            None => scope.missing(scope.opening, Fault::Unconfirmed, Some(Doubt::NoToolList)),
        };
    }
    let mut losses = Vec::new();
    for &id in items.iter().filter(|&&id| session[id].kind == Kind::System) {
        match session.presence(id, main.last_request()) {
            // What a search loaded leaves with that search's result, and the next search finds it again.
            _ if session[id].is(Marks::SEARCHED) => return Some(Vec::new()),
            Presence::In => return Some(Vec::new()),
            Presence::Left(exit) => losses.push((id, exit)),
            Presence::NotYet | Presence::Outside => {}
        }
    }
    let last_loss = losses.into_iter().max_by_key(|(_, exit)| exit.request);
    let breach = last_loss.map(|(last, exit)| Breach {
        item: scope.place_of(ThreadId::MAIN, exit),
        fault: Fault::Lost { last, exit, back_in: None },
        doubt: (!main.tools_known).then_some(Doubt::NoToolList),
    });
    Some(breach.into_iter().collect())
}

/// No agent may get it.
fn forbidden(scope: &Scope, items: Vec<ItemId>) -> Option<Vec<Breach>> {
    let session = scope.session;
    if let Some(&item) = items.iter().find(|&&id| shows_offer(session, id)) {
        return Some(vec![Breach { item, fault: Fault::Happened, doubt: None }]);
    }
    if let Some(&item) = items.iter().find(|&&id| is_named_only(session, id)) {
        return Some(vec![Breach { item, fault: Fault::Unconfirmed, doubt: Some(Doubt::Deferred) }]);
    }
    let is_unlisted = session.threads().any(|(_, thread)| thread.last_request() > 0 && !thread.tools_known);
    scope.met_unless(is_unlisted.then_some(Doubt::NoToolList))
}

/// A definition that was sent in full, or a call that ran where no list says otherwise.
fn shows_offer(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    match item.kind {
        Kind::ToolCall if item.caller == Caller::Provider => true,
        Kind::ToolCall => {
            let has_run = status(session, id).is_some_and(|status| status != Status::NoSuchTool);
            has_run && !session[item.thread].tools_known
        }
        _ => !item.is(Marks::DEFERRED) && matches!(session.delivery(id), Delivery::Sent(_)),
    }
}

fn is_named_only(session: &Session, id: ItemId) -> bool {
    session[id].is(Marks::DEFERRED) && matches!(session.delivery(id), Delivery::Sent(_))
}

fn status(session: &Session, call: ItemId) -> Option<Status> {
    session.result_of(call).map(|result| session[result].status)
}
