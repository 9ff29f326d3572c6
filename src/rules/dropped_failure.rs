//! `dropped-failure`

use super::{Level, Report, Rule, Scope};
use crate::analysis::delivery::{Hop, When, told};
use crate::analysis::{Sign, Then};
use crate::session::{Caller, ItemId, Kind, Tool};

pub static RULE: Rule = Rule {
    name: "dropped-failure",
    level: Level::Error,
    summary: "the harness knew of a failure, and neither a flag nor the text told the model; a warning for a hook \
        that could not start",
    meaning: "The failure is in the log, and not in anything that the model got. As far as the model knows it did \
        not happen, so whatever it says next about that work rests on a false picture. A sub-agent that died or hit \
        its turn limit, and was reported as completed, is such a failure.",
    example: "A tool returns \"Request submitted\" and keeps the HTTP 400 in its details. The model tells the user \
        that the deal is registered.",
    fix: "Put the failure into the result's text, in plain words, and set the error flag too. Details, exit \
        codes, log lines and notices do not reach the model. A hook that fails should block, or print its \
        error as context.",
    subjects: &[Kind::ToolResult, Kind::Note, Kind::Injection],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &session[id];
    let Some(failure) = scope.failure(id).filter(|failure| failure.is_known()) else { return };

    if item.caller == Caller::User || failure.sign == Sign::Text || failure.is_fixed_soon(session) {
        return;
    }
    let hop = told(session, failure, When::First).hop();
    let Some(hop) = hop.filter(|hop| !matches!(hop, Hop::Provider | Hop::Left(_))) else { return };
    // A listing that exits non-zero has still shown the model all that there was to see, unless that was replaced.
    let only_looked = item.tool == Tool::Shell && failure.is_lookup && failure.then() == Then::Harmless;
    if only_looked && hop != Hop::Rewrite {
        return;
    }
    let (name, what) = (failure.name(session), failure.what(session));
    // That is a fact about the set-up, and has not touched the work.
    let never_started = failure.is_hook_that_never_started(session);
    let finding = report.add(id, || match never_started {
        true => format!("{name} could not start ({what}), so it did nothing, and the model was never told."),
        false => format!("{name} failed ({what}), and the model was never told: {}.", hop.words()),
    });
    finding.citing(failure.items()).with_error(&failure.line(session).unwrap_or_default());
    finding.evidence = session.evidence(failure.result.unwrap_or(id));
    if never_started {
        finding.level = finding.level.min(Level::Warning);
    }
}
