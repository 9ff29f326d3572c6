//! `damaged-log`

use super::{Level, Report, Rule, Scope};
use crate::session::{ItemId, Kind, Marks, Part};

pub static RULE: Rule = Rule {
    name: "damaged-log",
    level: Level::Warning,
    summary: "a line could not be read whole",
    meaning: "Part of the log is not a whole record. Everything around it was read, but what that line held is \
        unknown, and the harness will most likely skip it when the session is resumed.",
    example: "The harness is killed in the middle of a write, and the next run appends to the torn line.",
    fix: "Look at the raw line in the inspector. If the session is still running and this is its last line, nothing \
        is wrong. Otherwise look for a full disk, a crash, or two processes writing one log.",
    subjects: &[Kind::Unknown],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    if scope.session[id].is(Marks::DAMAGED) {
        let what = if scope.session.text(id, Part::Raw).is_empty() { "This file" } else { "This line" };
        report.add(id, || format!("{what} could not be read: {}.", scope.session.read(id, Part::Reason))).alone();
    }
}
