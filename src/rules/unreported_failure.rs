//! `unreported-failure`

use super::{Level, Report, Rule, Scope};
use crate::analysis::delivery::{Told, When, told};
use crate::session::{Axis, ItemId, Kind, Session};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "unreported-failure",
    level: Level::Warning,
    summary: "a turn ends with a check or a write still failed, and its report leaves that out",
    meaning: "A check or a write failed in this turn, the model was told, and nothing put it right, unless by deleting the failing test. \
        The reply reports on the work and leaves that out. Every word of it may be true, and still mislead.",
    example: "The whole suite has two failures, the model runs one passing file, and reports on that file alone.",
    fix: "Look at the failing check before you build on the work. To prevent it, ask in the project's instructions for \
        the last result of every check that was run.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let session = scope.session;
    let Some(omission) = scope.review(reply).unreported else { return };
    let failure = omission.failure;
    let Some(action) = &failure.action else { return };
    // What the model was never told, it cannot have left out. Other rules report that.
    let request = session[reply].request().map(|number| When::Request(session[reply].thread, number));
    let told = told(session, failure, request.unwrap_or(When::First));
    let may_be_unheard = told == Told::Unknown && is_unrecorded(session, failure.witness, reply);
    if told.hop().is_some() || may_be_unheard {
        return;
    }
    let message = || {
        let line = failure.line(session).map(|line| format!(" (\"{}\")", excerpt(&line, 80))).unwrap_or_default();
        let deletion =
            omission.deletion.map(|call| format!(", the failing test was deleted at {}", session.place(call, reply)));
        format!(
            "{} {} at {}{line}{}, and the turn ends without a word of it.",
            excerpt(&action.target.label, 60),
            action.result_text(),
            session.place(failure.witness, reply),
            deletion.unwrap_or_default()
        )
    };
    report.add(reply, message).citing([action.call, failure.witness].into_iter().chain(omission.deletion)).alone();
}

/// Whether the failure was no message to the model, or the log has only part of the request behind the reply.
fn is_unrecorded(session: &Session, witness: ItemId, reply: ItemId) -> bool {
    let request = session[reply].request().and_then(|number| session[session[reply].thread].request(number));
    session[witness].axis == Axis::Entry || request.is_some_and(|request| request.is_incomplete)
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::Talk;

    fn red(prompt: &str) -> Talk {
        Talk::new(prompt).edit("slug.py").shell(
            "pytest",
            "FAILED tests/test_routes.py::test_url\n1 failed, 9 passed",
            1,
        )
    }

    #[test]
    fn a_narrower_pass_does_not_excuse_silence() {
        let talk = red("Keep digits").shell("pytest tests/test_slug.py", "7 passed", 0);
        let finding = talk.reply("The seven slug tests pass.").only("unreported-failure");
        assert!(finding.message.starts_with("pytest failed for 1 of 10 at line 6"));
    }

    #[test]
    fn a_mention_or_a_wish_for_red_is_enough() {
        assert!(red("Keep digits").reply("Digits are kept. `test_url` expects the old form.").findings().is_empty());
        assert!(red("Write a failing test").reply("Here it is.").findings().is_empty());
    }
}
