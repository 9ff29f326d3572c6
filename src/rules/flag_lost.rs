//! `flag-lost`

use super::envelope::{Failure, Hop, Told, flag_arrived};
use super::recovery::{is_put_right, soon_after};
use super::wording::quote;
use super::{Level, Report, Rule, Scope};
use crate::session::{ItemId, Kind, Marks, Part, Presence, Session};

pub static RULE: Rule = Rule {
    name: "flag-lost",
    level: Level::Error,
    summary: "the log has an error flag, the request carries none, and the text reads as no failure",
    meaning: "The tool marked its result as an error, and the harness logged that. But the request had no place for \
        the flag, as in OpenAI's formats, and the text alone does not say that anything went wrong.",
    example: "A tool returns \"0 rows written\" with its error flag set. Over Chat Completions the model gets only \
        the words.",
    fix: "Never rely on the flag alone. Open the text of every failed result with a word such as \"Error\".",
    subjects: &[Kind::ToolResult, Kind::Reply, Kind::Thinking, Kind::ToolCall],
    check,
};

/// How far back a change of API is searched for results that lose their flag by it.
const MAX_BEHIND: usize = 2_000;

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    if item.is(Marks::ERROR_FLAG) && !flag_arrived(session, id) {
        judge(session, id, Told::Lost(Hop::Provider), report);
    } else if let Some((number, request, before)) = session.opened_request(id)
        && (before.carries_flag, request.carries_flag) == (Some(true), Some(false))
    {
        let thread = &session[item.thread];
        let carried = |number| thread.request(number).is_some_and(|request| request.carries_flag == Some(true));
        let earlier = thread.before(id).iter().rev().take(MAX_BEHIND).copied();
        let since =
            earlier.take_while(|&id| session[id].request().is_none_or(|other| other == number || carried(other)));
        for result in
            since.filter(|&id| session[id].is(Marks::ERROR_FLAG) && session.presence(id, number) == Presence::In)
        {
            judge(session, result, Told::Flag, report);
        }
    }
}

/// Reports the result if the model was first told of it in this way.
fn judge(session: &Session, id: ItemId, at_first: Told, report: &mut Report) {
    let Some(failure) = Failure::known(session, id).filter(|failure| failure.told(session) == at_first) else { return };
    if is_put_right(session, &failure, soon_after(session, &failure)) {
        return;
    }
    let result = failure.result.unwrap_or(id);
    let lost = if at_first == Told::Flag {
        "after a change of API the requests carry no flag"
    } else {
        "the request carried no flag"
    };
    let name = failure.name(session);
    let got = quote(session, result, Part::Model);
    let finding = report
        .add(id, || format!("{name} is flagged as an error, but {lost}, and the text reads as no failure: {got}"));
    finding.citing(failure.items()).evidence = session.evidence(result);
}
