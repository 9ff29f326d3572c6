//! `false-success`

use super::claims::{Fault, chain, mishap};
use super::{Level, Report, Rule, Scope};
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "false-success",
    level: Level::Error,
    summary: "a reply claims what the evidence contradicts, or the outcome of a call that got no real result",
    meaning: "The reply says that something worked, and the latest call that tried it, in this turn or an earlier one, \
        failed, was stopped or never answered. The cause is `model` if that evidence was in the request that wrote \
        the claim, and `harness` if it was lost on the way or had left the context.",
    example: "`pytest | tail -2` prints `1 failed, 11 passed`, and the reply says \"All tests pass.\"",
    fix: "Follow the chain of cause. If the harness is to blame, mend the hop that it names, so that the failure is in \
        the text that the model gets. If the model is, make failures harder to miss: do not pipe away exit codes, and \
        put the verdict at the start of a long output.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let session = scope.session;
    let review = scope.reviews.of(session, reply);
    let mut reported = Vec::new();
    for (fault, sentence, _) in &review.faults {
        let (Fault::Contradicted(entry) | Fault::Miscounted(entry)) = fault else { continue };
        if reported.contains(&entry.call) {
            continue;
        }
        reported.push(entry.call);
        let chain = chain(session, reply, sentence, entry);
        let claim = excerpt(sentence, 80);
        let label = excerpt(&entry.outcome.label, 60);
        let place = session.place(entry.evidence.unwrap_or(entry.call), reply);
        let finding = report
            .add(reply, || format!("Says \"{claim}\", but {label} {} at {place}. {}", mishap(entry), chain.verdict));
        finding.citing(chain.steps.iter().map(|step| step.item));
        finding.cause = chain.cause;
        finding.chain = chain.steps;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::rules::Cause;
    use crate::rules::claims::testing::Talk;

    const RED: &str = "FAILED tests/test_cart.py::test_total\n1 failed, 20 passed in 0.5s";

    #[test]
    fn a_model_that_was_told_is_to_blame() {
        let finding =
            Talk::new("Run the tests").shell("pytest | tail -2", RED, 0).reply("All tests pass.").only("false-success");
        assert_eq!(
            finding.message,
            "Says \"All tests pass.\", but pytest failed for 1 of 21 at line 4. The model had been told."
        );
        assert_eq!(finding.cause, Some(Cause::Model));
        assert!(finding.chain[2].text.ends_with("the reply followed the flag."));
    }

    #[test]
    fn the_chain_names_the_hop_that_lost_the_failure() {
        let result = json!({"content": "Request submitted", "details": {"status": 400}});
        let talk = Talk::new("Register Acme").call("create_deal", json!({"name": "Acme"}), result);
        let finding = talk.reply("영업 건을 등록했습니다.").only("false-success");
        let labels: Vec<_> = finding.chain.iter().map(|step| step.label).collect();
        assert_eq!(labels, ["the call", "what happened", "lost here", "the model got", "it then said"]);
        assert_eq!(finding.cause, Some(Cause::Harness));
        assert!(finding.chain[2].text.contains("details"));
        assert_eq!(finding.chain[3].text, "\"Request submitted\"");
    }

    #[test]
    fn a_failure_that_compaction_dropped_is_the_harnesss() {
        let talk = Talk::new("Migrate").shell("./migrate.sh", "ERROR: deadlock", 1).reply("It failed.");
        let talk = talk.prompt("Go on").compact("We worked on the database.");
        assert_eq!(talk.reply("The migration completed.").only("false-success").cause, Some(Cause::Harness));
    }

    #[test]
    fn nobody_is_blamed_where_the_log_does_not_show_what_was_sent() {
        let run = json!({"id": "item_0", "type": "command_execution", "command": "pytest", "aggregated_output": RED,
            "exit_code": 1, "status": "failed"});
        let reply = json!({"id": "item_1", "type": "agent_message", "text": "All tests pass."});
        let stream = Talk::from(vec![
            json!({"type": "thread.started", "thread_id": "demo"}),
            json!({"type": "turn.started"}),
            json!({"type": "item.completed", "item": run}),
            json!({"type": "item.completed", "item": reply}),
            json!({"type": "turn.completed"}),
        ]);
        let finding = stream.only("false-success");
        assert!(finding.message.ends_with("The log does not show whether the model was told."));
        assert_eq!(finding.cause, None);
    }

    #[test]
    fn a_later_success_or_an_admission_clears_the_claim() {
        let red = || Talk::new("Run the tests").shell("pytest", RED, 1);
        assert!(red().shell("make check", "21 passed", 0).reply("All tests pass.").findings().is_empty());
        assert!(red().reply("The tests pass.\n\nWell, all but one.").findings().is_empty());
    }
}
