//! `undelivered`

use super::{Level, Report, Rule, Scope};
use crate::analysis::naming::{label, quote};
use crate::session::{Delivery, ItemId, Kind, Marks, Part, Why};

pub static RULE: Rule = Rule {
    name: "undelivered",
    level: Level::Warning,
    summary: "text meant for the model has no delivery",
    meaning: "A hook produced context, or the user queued a prompt, and no request ever held it. Whoever wrote it \
        believes that the model has read it.",
    example: "A hook prints its extra context under the wrong key. The harness logs the output, finds nothing to \
        add, and says nothing.",
    fix: "Compare the hook's output with the shape that the harness documents. Send a lost prompt again.",
    subjects: &[Kind::Prompt, Kind::Injection, Kind::Note],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let taken_back = || session.timeline().exits(item.thread, id).any(|exit| exit.why == Why::Branch);
    if item.is(Marks::FOR_MODEL) && session.delivery(id) == Delivery::Never && !taken_back() {
        let label = label(session, id);
        let quote = quote(session, id, Part::Model);
        report
            .add(id, || format!("No request held {label} that was meant for the model: {quote}"))
            .with_error(quote.trim_matches('"'));
    }
}
