//! `unknown-tool`

use super::{Level, Report, Rule, Scope};
use crate::session::{Caller, ItemId, Kind, Marks, Presence, Session, Status};

pub static RULE: Rule = Rule {
    name: "unknown-tool",
    level: Level::Warning,
    summary: "the model called a tool that was not offered",
    meaning: "The model invented a tool, or used one that had been removed. It often means that the prompt or \
        another registry names a tool that this request did not offer.",
    example: "The prompt mentions create_deal, the request offers only search_deals, and the model calls create_deal \
        anyway.",
    fix: "Keep one list of tools for the prompt, the request and the dispatcher; `sightline tools` compares \
        several logs. Answer an unknown name with an error, and never run it.",
    subjects: &[Kind::ToolCall],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    if is_unknown(session, id) {
        let state = if definitions(session, id).any(|tool| tool < id) { "was no longer" } else { "was not" };
        let message = || format!("The model called {}, which {state} on offer.", session.name(id));
        report.add(id, message).citing(session.result_of(id));
    }
}

/// Whether a call is to a tool that its request did not offer.
pub fn is_unknown(session: &Session, call: ItemId) -> bool {
    let item = &session[call];
    let thread = &session[session[call].thread];
    let is_unlisted = |number| {
        thread.tools_known && !definitions(session, call).any(|tool| session.presence(tool, number) == Presence::In)
    };
    let refused = session.result_of(call).is_some_and(|result| session[result].status == Status::NoSuchTool);
    let by_model = item.caller == Caller::Model && !item.is(Marks::ABORTED | Marks::SYNTHETIC);
    let has_list = |number| {
        session.offered(item.thread, number).next().is_some()
            || thread.definitions().first().is_none_or(|&first| first < call)
    };
    refused || (by_model && item.request().is_some_and(|number| is_unlisted(number) && has_list(number)))
}

fn definitions(session: &Session, call: ItemId) -> impl Iterator<Item = ItemId> {
    let all = session[session[call].thread].definitions().iter().rev().copied();
    all.filter(move |&tool| session[tool].name == session[call].name)
}
