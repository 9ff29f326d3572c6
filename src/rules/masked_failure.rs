//! `masked-failure`

use super::{Level, Report, Rule, Scope};
use crate::analysis::outcome::exit_code_in;
use crate::analysis::{Sign, Then};
use crate::session::{ItemId, Kind, Part, Tool};

pub static RULE: Rule = Rule {
    name: "masked-failure",
    level: Level::Note,
    summary: "the status is ok, and the output shows a failure",
    meaning: "The harness calls it a success, and only the text says otherwise. The model did get that text, but \
        anything that goes by the status, a person skimming ticks included, is misled.",
    example: "`npm test | tail -5` exits with the status of tail. The output ends in \"2 failed\", under a green \
        tick.",
    fix: "Use `set -o pipefail` and `curl --fail`, and have tools turn an error body into an error result.",
    subjects: &[Kind::ToolResult],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let Some(failure) = scope.failure(id).filter(|failure| failure.sign == Sign::Masked) else { return };
    let passes_code_on = || exit_code_in(&session.read(id, Part::Model)).is_some_and(|code| code != 0);
    if failure.then() == Then::Harmless || session[id].tool == Tool::Script && passes_code_on() {
        return;
    }
    let line = failure.line(session).unwrap_or_default();
    let message =
        || format!("{} is labelled a success, and its output shows a failure: \"{line}\"", failure.name(session));
    report.add(id, message).citing(failure.items()).with_error(&line);
}
