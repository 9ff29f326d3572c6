//! `truncated`

use super::calls::{call_of, quotes, searched, unsent_text};
use super::outcome::{Strength, failure_in};
use super::wording::label;
use super::{Level, Report, Rule, Scope};
use crate::session::{Cut, Fate, ItemId, Kind, Part, Session};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "truncated",
    level: Level::Warning,
    summary: "the model got part of an output; a note unless it was not told, or the lost part holds a failure",
    meaning: "A limit cut an output before it reached the model. That is routine when the cut is marked and nothing \
        important was in it. The model cannot allow for a cut that it does not know of.",
    example: "An import prints 9,000 lines with one error in the middle. The model gets the first and last 200, and \
        reports that all rows went in.",
    fix: "Make the command print a summary at its end and exit non-zero on failure, or have the model search the \
        saved output.",
    subjects: &[Kind::ToolResult, Kind::Injection],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    if !item.is_cut() || !matches!(session.fate(id), Fate::Sent(_) | Fate::Pending) {
        return;
    }
    let lost = lost_failure(session, id);
    let silent = item.cut == Cut::Silent;
    let what = || if item.kind == Kind::ToolResult { label(session, id) } else { format!("a {}", label(session, id)) };
    let message = || match &lost {
        Some(line) => {
            format!("The model got only part of {}, and the rest holds a failure: \"{line}\"", what())
        }
        None if silent => format!("The model got only part of {}, and was not told so.", what()),
        None => format!("The model got only part of {}.", what()),
    };
    report.add(id, message).citing(session.belongs_to(id)).note_if(lost.is_none() && !silent);
}

/// A failure in the whole output, when the model's part shows none.
fn lost_failure(session: &Session, id: ItemId) -> Option<String> {
    if call_of(session, id).is_some_and(|call| quotes(session, call)) {
        return None;
    }
    let whole = unsent_text(session, id);
    let got = searched(session, id, Part::Model);
    let line = failure_in(&whole, Strength::Strict).filter(|line| !got.contains(line))?;
    failure_in(&got, Strength::Strict).is_none().then(|| excerpt(line, 140))
}
