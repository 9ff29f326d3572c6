//! `rejected-history`

use super::{Level, Report, Rule, Scope, missing_result, shown_not_sent};
use crate::analysis::loss::rejection::{Fault, rejection};
use crate::analysis::naming::{label, quote};
use crate::session::{ItemId, Kind, Part};
use crate::text::brief::counted;

pub static RULE: Rule = Rule {
    name: "rejected-history",
    level: Level::Warning,
    summary: "the provider refuses the history, so that every request fails until it is repaired",
    meaning: "Each request sends the whole history again, so one bad part fails them all: a result without its call, \
        a call without its result, or half of an emoji where a text was cut. The finding is at that part if the \
        inputs show it, and else at the first error.",
    example: "A program trims old messages, and keeps a result whose call it dropped. Every later prompt gets HTTP \
        400.",
    fix: "Rewind to before that line, or repair it in a copy of the log. In an agent of your own, trim calls and \
        results together, and cut text between characters.",
    subjects: &[Kind::Note],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let Some(rejection) = rejection(session, id) else { return };
    let subject = rejection.cause.map_or(id, |(item, _)| item);
    let message = || {
        let fault = match rejection.cause {
            Some((item, Fault::OrphanResult)) => format!("The history holds {} without its call", label(session, item)),
            Some((item, Fault::UnansweredCall)) => {
                format!("The history holds {} without its result", label(session, item))
            }
            Some((item, Fault::HalfCharacter)) => format!("Half of a character is left in {}", label(session, item)),
            Some((item, Fault::BadMedia)) => format!("The media in {} is not valid", label(session, item)),
            None => "Something in the history is not valid".into(),
        };
        let requests = counted(rejection.errors.len(), "request");
        format!("{fault}, and the provider refused {requests}: {}", quote(session, id, Part::Content))
    };
    report
        .add(subject, message)
        .citing(rejection.errors.iter().copied())
        .replacing(&shown_not_sent::RULE, rejection.errors.iter().copied().chain([subject]))
        .replacing(&missing_result::RULE, [subject])
        .alone();
}
