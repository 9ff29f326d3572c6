//! `unfinished-turn`

use super::{EVERY_KIND, Level, Report, Rule, Scope, shown_not_sent};
use crate::analysis::loss::ending::{EarlyStop, Run, runs_ending_at};
use crate::analysis::naming::{label, quote};
use crate::session::{ItemId, Kind, Part, Session, StopReason};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "unfinished-turn",
    level: Level::Warning,
    summary: "a response was cut by the token limit, refused, or held no reply; a note if the harness went on by \
        itself, or the turn ends on a promise to act",
    meaning: "The turn looks finished, and is not. The provider stopped the response early, or the model ended its \
        turn with nothing to say, or with words such as \"I'll run the tests now\" and no call. Nothing failed, so \
        most harnesses show no error.",
    example: "Thinking uses up the whole output budget. The spinner stops, no reply appears, and the user assumes \
        that the work is done.",
    fix: "Ask the model to go on. For a cut, raise the output limit or lower the thinking budget. In an agent of \
        your own, read the stop reason of every response.",
    subjects: EVERY_KIND,
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    // How a sub-agent ended is part of the call that started it.
    if session[session[id].thread].call.is_none() {
        runs_ending_at(session, id).for_each(|run| check_run(session, &run, report));
    }
}

fn check_run(session: &Session, run: &Run, report: &mut Report) {
    let stops = run.early_stops();
    for stop in &stops {
        report
            .add(stop.item, || describe(session, stop))
            .citing(stop.notice)
            .replacing(&shown_not_sent::RULE, stop.notice.into_iter().chain([stop.item]))
            .with_key(cause(stop.reason))
            .note_if(stop.went_on);
    }
    if stops.iter().any(|stop| !stop.went_on) {
        return;
    }
    if let Some(last) = run.unanswered() {
        let after = match session[last].kind {
            Kind::ToolResult => format!("after {}", label(session, last)),
            Kind::Thinking => "after the model's thinking".into(),
            Kind::Prompt => "after this prompt".into(),
            _ => "after an empty response".into(),
        };
        report
            .add(last, || format!("The turn ended {after} with no reply, no error and no interrupt."))
            .with_key("no reply");
    } else if let Some((reply, sentence)) = report.takes_notes().then(|| run.promise()).flatten() {
        let message = || format!("The turn ended on \"{}\", and no call followed.", excerpt(&sentence, 120));
        report.add(reply, message).with_key("promise").note_if(true);
    }
}

fn cause(reason: StopReason) -> &'static str {
    match reason {
        StopReason::TokenLimit => "The token limit cut a response",
        StopReason::MalformedCall => "The provider could not parse the model's call",
        _ => "The model refused, or a filter blocked the request",
    }
}

fn describe(session: &Session, stop: &EarlyStop) -> String {
    let evidence = match stop.notice {
        Some(notice) if stop.word.is_empty() => quote(session, notice, Part::Content),
        _ => format!("stop reason {}", stop.word),
    };
    let then = if stop.went_on { "the harness went on by itself" } else { "the turn ended there" };
    format!("{} ({evidence}), and {then}.", cause(stop.reason))
}
