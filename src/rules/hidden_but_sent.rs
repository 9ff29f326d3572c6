//! `hidden-but-sent`

use super::{Level, Report, Rule, Scope};
use crate::analysis::naming::{label, quote};
use crate::session::{Delivery, ItemId, Kind, Marks, Part, Screen};

pub static RULE: Rule = Rule {
    name: "hidden-but-sent",
    level: Level::Warning,
    summary: "injected text reached the model and the transcript did not show it; a note for routine text and \
        context files",
    meaning: "A hook, an extension or the harness put text into the model's context that the user was not shown. \
        Hiding text from the screen does not keep it from the model, so the agent may be following words that \
        nobody in the room has read.",
    example: "An extension sends \"Use the staging CRM\" with display set to false. The user asks for a deal to be \
        registered, and it lands in staging.",
    fix: "If the model should not have it, store it as an entry or show it as a notification. If it should, \
        display it, or mark its source as expected: `E` in the inspector shows the lines.",
    subjects: &[Kind::Injection, Kind::Summary],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let routine = item.is(Marks::ROUTINE);
    if item.screen != Screen::Hidden || item.size == 0 || item.is(Marks::STAND_IN) || (routine && !report.takes_notes())
    {
        return;
    }
    if matches!(session.delivery(id), Delivery::Sent(_)) && !scope.expected.wants_sent(id) {
        let message = || {
            format!(
                "The model got {} that the user was not shown: {}",
                label(session, id),
                quote(session, id, Part::Model)
            )
        };
        report.add(id, message).note_if(routine);
    }
}
