//! Judges text or a source that must always, once or never reach the model.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Breach, Content, Doubt, Fault, Frequency, Match, Scope};
use crate::session::{
    Delivery, Evidence, Exit, ItemId, Kind, Marks, Origin, Presence, Role, Session, Source, ThreadId, Why, Zone,
};

pub fn judge(scope: &Scope, content: &Content, frequency: Frequency, matches: &[Match]) -> Option<Vec<Breach>> {
    let session = scope.session;
    let with_delivery = |is_wanted: fn(Delivery) -> bool| {
        matches.iter().filter(move |found| is_wanted(delivery(session, found))).map(|found| found.item)
    };
    let sent: Vec<ItemId> = with_delivery(|delivery| matches!(delivery, Delivery::Sent(_))).collect();
    let unsure = with_delivery(|delivery| delivery == Delivery::Unknown).next();
    let is_in_main = sent.iter().any(|&id| session[id].thread == ThreadId::MAIN);
    match frequency {
        Frequency::Never if !sent.is_empty() => {
            Some(sent.into_iter().map(|item| Breach { item, fault: Fault::Happened, doubt: None }).collect())
        }
        Frequency::Never => match unsure {
            Some(item) => Some(vec![Breach { item, fault: Fault::Unconfirmed, doubt: Some(Doubt::UnknownDelivery) }]),
            None => scope.met_unless(blind_spot(session, content, matches)),
        },
        Frequency::Once if !sent.is_empty() => Some(Vec::new()),
        Frequency::Always if is_in_main => match losses(scope, content, &sent, unsure) {
            losses if losses.is_empty() => {
                scope.met_unless(has_partial_requests(session).then_some(Doubt::PartialRequests))
            }
            losses => Some(losses),
        },
        _ => match (unsure, sent.first(), with_delivery(|delivery| delivery == Delivery::Never).next()) {
            (Some(item), ..) => scope.missing(item, Fault::Unconfirmed, Some(Doubt::UnknownDelivery)),
            (_, Some(&item), _) => scope.missing(item, Fault::OnlyInAgent, blind_spot(session, content, matches)),
            (.., Some(item)) => scope.missing(item, Fault::Unsent, None),
            _ => match matches.first() {
                // It waits for a request that the log does not have.
                Some(pending) => scope.missing(pending.item, Fault::Unsent, None),
                None => scope.missing(scope.opening, Fault::Absent, blind_spot(session, content, matches)),
            },
        },
    }
}

/// The delivery of the text, which need not be that of the item around it.
fn delivery(session: &Session, found: &Match) -> Delivery {
    match session.delivery(found.item) {
        delivery if found.is_for_model => delivery,
        Delivery::Sent(_) if session[found.item].is(Marks::UNWORDED) => Delivery::Unknown,
        _ => Delivery::Never,
    }
}

/// Each time that the last copy left the context of an agent that had one.
fn losses(scope: &Scope, content: &Content, sent: &[ItemId], unsure: Option<ItemId>) -> Vec<Breach> {
    let session = scope.session;
    let mut stays: BTreeMap<ThreadId, Vec<(Range<u32>, ItemId)>> = BTreeMap::new();
    for &id in sent {
        let thread = session[id].thread;
        let hosted = session[id].hosted_in().map(|number| number..number + 1);
        stays
            .entry(thread)
            .or_default()
            .extend(session.timeline().requests(thread, id).chain(hosted).map(|it| (it, id)));
    }
    let mut breaches = Vec::new();
    for (thread, mut stays) in stays {
        join(&mut stays);
        for (index, (stay, last)) in stays.iter().enumerate() {
            let Some(request) = session[thread].request(stay.end) else { continue };
            let exit = match session.presence(*last, stay.end) {
                Presence::Left(exit) => exit,
                _ => Exit { why: Why::Expired, by: None, request: stay.end },
            };
            let is_sealed = exit.by.is_some_and(|by| session[by].is(Marks::UNWORDED));
            let doubt = match content {
                _ if request.is_incomplete => Some(Doubt::PartialRequests),
                _ if unsure.is_some() => Some(Doubt::UnknownDelivery),
                Content::Text(_) if is_sealed => Some(Doubt::SealedSummary),
                _ => None,
            };
            let back_in = stays.get(index + 1).map(|(next, _)| next.start);
            let fault = Fault::Lost { last: *last, exit, back_in };
            breaches.push(Breach { item: scope.place_of(thread, exit), fault, doubt });
        }
    }
    breaches
}

/// Joins the stays that touch. Each keeps the item that stayed to its end.
fn join(stays: &mut Vec<(Range<u32>, ItemId)>) {
    stays.sort_by_key(|(stay, _)| stay.start);
    stays.dedup_by(|(later, later_item), (earlier, item)| {
        let touches = later.start <= earlier.end;
        if touches && later.end >= earlier.end {
            earlier.end = later.end;
            *item = *later_item;
        }
        touches
    });
}

fn has_partial_requests(session: &Session) -> bool {
    session.about.has_gap || session[ThreadId::MAIN].requests().iter().any(|request| request.is_incomplete)
}

/// Why the model may have got this though the log does not show it.
fn blind_spot(session: &Session, content: &Content, matches: &[Match]) -> Option<Doubt> {
    let main = &session[ThreadId::MAIN];
    let lacks_prompt = || {
        let is_seen_whole = |number| main.request(number).is_some_and(|request| request.evidence == Evidence::Wire);
        let mut instructions = session.timeline().current(ThreadId::MAIN, Zone::Instructions);
        !instructions.any(|id| session[id].kind == Kind::System) && !is_seen_whole(main.last_request())
    };
    let name = match content {
        _ if has_partial_requests(session) => return Some(Doubt::PartialRequests),
        _ if session.about.fully_captured => return None,
        Content::Text(_) => return lacks_prompt().then_some(Doubt::NoSystemPrompt),
        // The log has such items, so it would have any that were sent.
        Content::Source(_) if !matches.is_empty() => return None,
        Content::Source(name) => name.as_str(),
    };
    let is_file = name.to_lowercase().ends_with(".md");
    let is_command = !is_file && name.contains(['/', '\\', '.']);
    if name == &session[Source::TOOL_DEFINITIONS.name] {
        (!main.tools_known).then_some(Doubt::NoToolList)
    } else if (is_file || name == &session[Source::SYSTEM_PROMPT.name]) && lacks_prompt() {
        Some(Doubt::NoSystemPrompt)
    } else if main.prompts().is_empty() && main.last_request() > 0 {
        Some(Doubt::NoInjections)
    } else {
        let origin = if is_file { Origin::ContextFile } else { Origin::Hook };
        ((is_file || is_command) && has_unnamed(session, origin)).then_some(Doubt::UnnamedSources)
    }
}

/// Whether the model got text from a hook or a file that the log names only by its kind: "Stop hook".
fn has_unnamed(session: &Session, origin: Origin) -> bool {
    session[ThreadId::MAIN].items().iter().any(|&id| {
        let is_added = session[id].kind == Kind::Injection || session[id].role == Role::Instructions;
        let source = is_added.then(|| session.source(id)).filter(|source| source.origin == origin);
        source.is_some_and(|source| matches!(session[source.name].rsplit(' ').next(), Some("hook" | "file")))
    })
}
