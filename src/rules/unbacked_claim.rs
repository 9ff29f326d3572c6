//! `unbacked-claim`

use super::claims::{Entry, Fault};
use super::{Level, Report, Rule, Scope};
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "unbacked-claim",
    level: Level::Warning,
    summary: "a reply says that it ran or changed something, and no call did, or the check predates the last edit",
    meaning: "Nothing in the session shows that the claim is false, and nothing shows that it is true: there is no call \
        for it, the check covered only a part, or source files changed after the check ran.",
    example: "The model runs the tests, edits `cache.rs`, and reports that the tests pass with its changes.",
    fix: "Run the check yourself, or ask for it to be run again. To prevent it, have a hook run the project's checks \
        when a turn ends.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let session = scope.session;
    let review = scope.reviews.of(session, reply);
    let named =
        |entry: &Entry| format!("{} at {}", excerpt(&entry.outcome.label, 60), session.place(entry.call, reply));
    // One warning sends the reader to the reply, so the first gap is enough.
    let gap = review.faults.iter().find_map(|(fault, sentence, kind)| match fault {
        Fault::NoCall => Some((sentence, format!("no call {}", kind.deed()), vec![])),
        Fault::OnlyFailed(run) => {
            Some((sentence, format!("{} failed, and no other call {}", named(run), kind.deed()), vec![run]))
        }
        Fault::Unfinished(run) => Some((sentence, format!("{} had not finished", named(run)), vec![run])),
        Fault::Narrower(run) => Some((sentence, format!("{} ran only a part", named(run)), vec![run])),
        Fault::Outdated { check, edit } => {
            Some((sentence, format!("{} ran before the edit of {}", named(check), named(edit)), vec![check, edit]))
        }
        Fault::Contradicted(_) | Fault::Miscounted(_) => None,
    });
    if let Some((sentence, why, entries)) = gap {
        let items = entries.iter().flat_map(|entry| [Some(entry.call), entry.evidence]).flatten();
        report.add(reply, || format!("Says \"{}\", but {why}.", excerpt(sentence, 80))).citing(items);
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::claims::testing::Talk;

    #[test]
    fn a_script_that_failed_may_have_run_the_tests() {
        let failed = |output| Talk::new("Test it").shell("./slow.sh", output, 1).reply("All tests pass.");
        assert!(failed("FAILED test_refund").only("false-success").message.contains("./slow.sh failed"));
        assert!(failed("").only("unbacked-claim").message.ends_with("at line 3 failed, and no other call ran tests."));
    }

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
