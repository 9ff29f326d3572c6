//! `flag-lost`

use super::{Level, Report, Rule, Scope};
use crate::analysis::Failure;
use crate::analysis::delivery::{Hop, Told, When, told};
use crate::analysis::naming::quote;
use crate::session::{ItemId, Kind, Marks, Part, Session};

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

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &session[id];
    let is_lost = |failure, when| told(session, failure, when).hop() == Some(Hop::Provider);
    let has_arrived = || session.first_request(id).is_some_and(|request| request.carries_flag == Some(true));
    if item.is(Marks::ERROR_FLAG) && !has_arrived() {
        if let Some(failure) = scope.failure(id).filter(|failure| is_lost(failure, When::First)) {
            add(session, failure, "the request carried no flag", report);
        }
    } else if let Some((number, request, before)) = session.opened_request(id)
        && (before.carries_flag, request.carries_flag) == (Some(true), Some(false))
    {
        let thread = &session[item.thread];
        let carried = |number| thread.request(number).is_some_and(|request| request.carries_flag == Some(true));
        let earlier = thread.before(id).iter().rev().copied();
        let since =
            earlier.take_while(|&id| session[id].request().is_none_or(|other| other == number || carried(other)));
        for failure in since.filter_map(|id| scope.failure(id)) {
            let was_told_by_flag = matches!(told(session, failure, When::First), Told::Flag(_));
            if was_told_by_flag && is_lost(failure, When::Request(item.thread, number)) {
                add(session, failure, "after a change of API the requests carry no flag", report);
            }
        }
    }
}

fn add(session: &Session, failure: &Failure, lost: &str, report: &mut Report) {
    if failure.is_fixed_soon(session) {
        return;
    }
    let result = failure.result.unwrap_or(failure.witness);
    let got = quote(session, result, Part::Model);
    let message = || {
        format!("{} is flagged as an error, but {lost}, and the text reads as no failure: {got}", failure.name(session))
    };
    let finding = report.add(failure.witness, message).citing(failure.items()).with_error(got.trim_matches('"'));
    finding.evidence = session.evidence(result);
}
