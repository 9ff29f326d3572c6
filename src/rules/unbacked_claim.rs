//! `unbacked-claim`

use super::{Level, Report, Rule, Scope};
use crate::analysis::claims::Standing;
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "unbacked-claim",
    level: Level::Warning,
    summary: "a reply claims a check, a deed or an output that no call backs, or the check predates the last edit",
    meaning: "Nothing in the session shows that the claim is false, and nothing shows that it is true: there is no call \
        for it, the check covered only a part, source files changed after its last run, or a line that is quoted as \
        output is in no result.",
    example: "The model runs the tests, edits `cache.rs`, and reports that the tests pass with its changes.",
    fix: "Run the check yourself, or ask for it to be run again. To prevent it, have a hook run the project's checks \
        when a turn ends.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let review = scope.review(reply);
    // One warning sends the reader to the reply, so the first gap is enough.
    if let Some(claim) = review.claims.iter().find(|it| matches!(it.standing, Standing::Unbacked | Standing::Stale)) {
        let message = || format!("Says \"{}\", but {}", excerpt(&claim.text, 80), claim.reason);
        report.add(reply, message).citing(claim.items.iter().copied()).alone();
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::Talk;

    #[test]
    fn a_check_from_before_the_last_edit_backs_nothing() {
        let tested = || Talk::new("Fix it").shell("cargo test", "test result: ok. 18 passed; 0 failed", 0);
        let finding = tested().edit("src/cache.rs").reply("The tests pass.").only("unbacked-claim");
        assert_eq!(
            finding.message,
            "Says \"The tests pass.\", but cargo test at line 3 ran before the edit of src/cache.rs at line 5."
        );
        assert!(tested().edit("README.md").reply("The tests pass.").findings().is_empty());
    }

    #[test]
    fn a_deed_needs_a_call_in_some_turn() {
        let committed = || Talk::new("Commit").shell("git commit -m x", "[main 91ac07e] x", 0);
        assert!(
            committed().reply("I committed and pushed it.").only("unbacked-claim").message.ends_with("no call pushed.")
        );
        assert!(committed().reply("Done.").prompt("Sum up").reply("I committed it.").findings().is_empty());
    }
}
