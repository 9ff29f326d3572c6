//! `rewritten`

use super::{EVERY_KIND, Level, Report, Rule, Scope};
use crate::analysis::naming::{label, quote};
use crate::session::{Delivery, ItemId, Kind, Marks, Part, Why};

pub static RULE: Rule = Rule {
    name: "rewritten",
    level: Level::Warning,
    summary: "the model got other text than the log or the screen holds for an item",
    meaning: "A hook, a plugin or an edit changed an item on its way to the model. The transcript then shows a \
        conversation that the model did not have.",
    example: "A hook replaces a failed migration's output with a line that says it finished. The screen keeps the \
        error, and the model reports success.",
    fix: "Compare the two texts in the inspector. If the change is intended, such as redacting a secret, make \
        sure that it keeps any sign of failure.",
    subjects: EVERY_KIND,
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    if matches!(item.kind, Kind::System | Kind::Unknown) {
        return;
    }
    let edited =
        |&original: &ItemId| session.timeline().exits(item.thread, original).any(|exit| exit.why == Why::Edited);
    let original = match session.original_of(id) {
        Some(original) if edited(&original) => original,
        _ if item.is(Marks::REWRITTEN) => id,
        _ => return,
    };
    let routine = item.is(Marks::ROUTINE);
    if matches!(session.delivery(id), Delivery::Sent(_)) && (!routine || report.takes_notes()) {
        let message = || match item.kind {
            Kind::ToolCall if !session.has(id, Part::Model) => {
                format!(
                    "{} ran with other arguments than the model knows of: {}",
                    session.name(id),
                    quote(session, id, Part::Details)
                )
            }
            _ => format!(
                "In place of {} the model got other text: {}",
                label(session, original),
                quote(session, id, Part::Model)
            ),
        };
        let finding = report
            .add(original, message)
            .citing([id])
            .citing(session.result_of(original).or(session.belongs_to(original)))
            .note_if(routine);
        finding.evidence = session.evidence(id);
    }
}
