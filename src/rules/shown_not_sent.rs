//! `shown-not-sent`

use super::{EVERY_KIND, Level, Report, Rule, Scope};
use crate::analysis::naming::{label, quote};
use crate::session::{Caller, Delivery, ItemId, Kind, Marks, Part, Session, Why};

pub static RULE: Rule = Rule {
    name: "shown-not-sent",
    level: Level::Note,
    summary: "the user saw text that the model never got",
    meaning: "Something stood on the screen and never entered a request. A user who has read it tends to assume that \
        the agent has too.",
    example: "A hook prints \"3 lint errors\" as a notice. The user expects the agent to fix them, and the agent has \
        never heard of them.",
    fix: "If the model should act on it, send it as a message or in a tool's result. Otherwise nothing is wrong.",
    subjects: EVERY_KIND,
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    if !item.screen.is_seen() || item.kind == Kind::System || item.is(Marks::ROUTINE) || item.caller == Caller::Script {
        return;
    }
    let what = match session.delivery(id) {
        Delivery::Never if !was_overtaken(session, id) && !session.text(id, Part::Screen).is_empty() => {
            "that the model never got"
        }
        Delivery::Sent(_) if item.is(Marks::SHOWS_MORE) => "with text that the model's version lacks",
        _ => return,
    };
    let message = || format!("The user saw {} {what}: {}", label(session, id), quote(session, id, Part::Screen));
    report.add(id, message).citing(session.result_of(id).or(session.belongs_to(id)));
}

/// The last reply before a rewind or a compaction is never sent back, and nobody expects it to be.
fn was_overtaken(session: &Session, id: ItemId) -> bool {
    let by_model = session[id].request().is_some();
    session.timeline().exits(session[id].thread, id).any(|exit| match exit.why {
        Why::Branch | Why::Expired => true,
        Why::Compacted => by_model,
        Why::Edited | Why::Removed => false,
    })
}
