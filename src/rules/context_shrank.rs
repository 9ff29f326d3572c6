//! `context-shrank`

use super::{Level, Report, Rule, Scope};
use crate::analysis::loss::tokens::{Plateau, plateau};
use crate::session::{ItemId, Kind, Marks, Session};

pub static RULE: Rule = Rule {
    name: "context-shrank",
    level: Level::Note,
    summary: "reported input tokens fall steeply with no recorded cause, or stay flat while the requests grow",
    meaning: "The provider counted far fewer input tokens than for the request before, and the log records no \
        compaction, edit or rewind. Something was taken out of the context without a trace, so what sightline \
        derives from the log may be more than the model got. A count that stays flat, cached tokens included, is the \
        sign of a server that cuts each prompt to fit its window.",
    example: "A harness clears old tool results to save tokens, and logs nothing. Input falls from 140,000 tokens to \
        60,000.",
    fix: "Run the session under `sightline record` to see what the requests really held. For a local server, raise \
        its context length.",
    subjects: &[Kind::Reply, Kind::Thinking, Kind::ToolCall],
    check,
};

/// A fall counts if it is at least this many tokens, and a third of the context.
const MIN_FALL: u32 = 5_000;

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let Some((number, request, before)) = session.opened_request(id) else { return };
    let now = request.usage.input;
    let then = before.usage.input;
    let steep = now > 0 && then.saturating_sub(now) >= MIN_FALL.max(then / 3);
    let departures = session.timeline().departures(item.thread);
    let explained =
        departures.binary_search_by_key(&number, |exit| exit.request).is_ok() || request.model != before.model;
    if steep && !explained && !is_miscount(session, id, number) {
        report.add(id, || {
            format!("Input fell from {then} to {now} tokens at request {number}, and the log gives no cause.")
        });
    } else if let Some(Plateau { since, growth }) = plateau(session, item.thread, number) {
        let message = || {
            format!(
                "From request {since} to {number} the context grew by about {growth} tokens, and the reported input \
                stayed at {now}: the server or the harness leaves part of it out."
            )
        };
        report.add(id, message).with_key("flat");
    }
}

/// Whether the fall is in the counting. Some gateways leave cached tokens out, so that the next count is back up, and
/// a tool that the provider runs adds its own rounds to the count before.
fn is_miscount(session: &Session, id: ItemId, number: u32) -> bool {
    let thread = &session[session[id].thread];
    let tokens = |number| thread.request(number).map_or(0, |request| request.usage.input);
    let earlier = thread.before(id).iter().rev().map(|&id| &session[id]);
    let mut last_answer = earlier.take_while(|item| item.request().is_none_or(|request| request + 1 >= number));
    tokens(number + 1) >= tokens(number - 1) || last_answer.any(|item| item.is(Marks::RESULT_UNLOGGED))
}
