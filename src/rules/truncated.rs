//! `truncated`

use super::{Level, Report, Rule, Scope};
use crate::analysis::delivery::{Hop, When, told};
use crate::analysis::loss::preview::is_followed_up;
use crate::analysis::naming::label;
use crate::session::{Cut, Delivery, ItemId, Kind, Origin};

pub static RULE: Rule = Rule {
    name: "truncated",
    level: Level::Warning,
    summary: "the model got part of an output; a note unless it was not told, the lost part holds a failure, or it \
        is a hook's context",
    meaning: "A limit cut an output before it reached the model. That is routine when the cut is marked and nothing \
        important was in it. The model cannot allow for a cut that it does not know of. A hook's context is meant to \
        be read whole, and its author is not told that the model got a preview.",
    example: "An import prints 9,000 lines with one error in the middle. The model gets the first and last 200, and \
        reports that all rows went in.",
    fix: "Make the command print a summary at its end and exit non-zero on failure, or have the model search the \
        saved output. Keep a hook's output under the harness's limit.",
    subjects: &[Kind::ToolResult, Kind::Injection],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    if !item.is_cut() || !matches!(session.delivery(id), Delivery::Sent(_) | Delivery::Pending) {
        return;
    }
    let lost = lost_failure(scope, id);
    let silent = item.cut == Cut::Silent;
    let is_context = item.kind == Kind::Injection && session.source(id).origin == Origin::Hook;
    let is_unread_context = is_context && !is_followed_up(session, id);
    let what = || label(session, id);
    let message = || match &lost {
        Some(line) => {
            format!("The model got only part of {}, and the rest holds a failure: \"{line}\"", what())
        }
        None if silent => format!("The model got only part of {}, and was not told so.", what()),
        None if is_unread_context => format!("The model got only a preview of {}, and did not read the rest.", what()),
        None => format!("The model got only part of {}.", what()),
    };
    report
        .add(id, message)
        .citing(session.belongs_to(id))
        .with_error(lost.as_deref().unwrap_or_default())
        .note_if(lost.is_none() && !silent && !is_unread_context);
}

/// The line of a failure that the cut kept from the model.
fn lost_failure(scope: &Scope, id: ItemId) -> Option<String> {
    let failure = scope.failure(id).filter(|failure| told(scope.session, failure, When::First).hop() == Some(Hop::Cut));
    failure?.line(scope.session)
}
