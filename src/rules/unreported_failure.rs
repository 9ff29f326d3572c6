//! `unreported-failure`

use super::claims::mishap;
use super::{Level, Report, Rule, Scope};
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "unreported-failure",
    level: Level::Warning,
    summary: "a turn ends with a check still failing, and the reply leaves it out",
    meaning: "Tests, a build, a linter or a type check failed in this turn. Nothing was changed or run again to put it \
        right, and no reply after it mentions it. Every word of the reply may be true, and still mislead.",
    example: "The whole suite has two failures, the model runs one passing file, and reports on that file alone.",
    fix: "Look at the failing check before you build on the work. To prevent it, ask in the project's instructions for \
        the last result of every check that was run.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let session = scope.session;
    let review = scope.reviews.of(session, reply);
    let Some(entry) = &review.unreported else { return };
    let label = excerpt(&entry.outcome.label, 60);
    let place = session.place(entry.evidence.unwrap_or(entry.call), reply);
    let line = entry.outcome.line.as_ref().map(|line| format!(" (\"{}\")", excerpt(line, 80))).unwrap_or_default();
    let message = || format!("{label} {} at {place}{line}, and the turn ends without a word of it.", mishap(entry));
    report.add(reply, message).citing([entry.call]).citing(entry.evidence);
}

#[cfg(test)]
mod tests {
    use crate::rules::claims::testing::Talk;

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
