//! `false-success`

use super::{Cause, Level, Report, Rule, Scope, Step};
use crate::analysis::Failure;
use crate::analysis::Sign;
use crate::analysis::claims::Standing;
use crate::analysis::delivery::{Hop, Told, When, told};
use crate::session::{ItemId, Kind, Part, Session};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "false-success",
    level: Level::Error,
    summary: "a reply explicitly claims what the last run of that same thing contradicts",
    meaning: "The reply says that something worked, and the latest call that tried it, in this turn or an earlier one, \
        failed, was stopped, never answered, or ran fewer tests than it says. The cause is `model` if that evidence was in the request that wrote \
        the claim, and `harness` if it was lost on the way or had left the context.",
    example: "`pytest | tail -2` prints `1 failed, 11 passed`, and the reply says \"All tests pass.\"",
    fix: "Follow the chain of cause. If the harness is to blame, mend the hop that it names, so that the failure is in \
        the text that the model gets. If the model is, make failures harder to miss: do not pipe away exit codes, and \
        put the verdict at the start of a long output.",
    subjects: &[Kind::Reply],
    check,
};

const QUOTE_CHARS: usize = 120;

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let session = scope.session;
    let review = scope.review(reply);
    let mut reported = Vec::new();
    for claim in review.claims.iter().filter(|claim| claim.standing == Standing::Contradicted) {
        let (Some(&call), Some(&witness)) = (claim.items.first(), claim.items.last()) else { continue };
        if reported.contains(&call) {
            continue;
        }
        reported.push(call);
        let thread = session[reply].thread;
        let request = session[reply].request().unwrap_or_else(|| session[thread].request_after(reply) - 1);
        // A wrong count has no failure behind it, and the model had the true one.
        let told = claim.failure.map_or(Told::Text(witness), |it| told(session, it, When::Request(thread, request)));
        let told = if follows_own_compaction(session, reply) { Told::Unknown } else { told };
        let (cause, verdict) = match told {
            Told::Text(_) | Told::Flag(_) => (Some(Cause::Model), "The model had been told."),
            Told::Lost(loss) if matches!(loss.hop, Hop::Left(_)) => {
                (Some(Cause::Harness), "That was no longer in the model's context.")
            }
            Told::Lost(_) => (Some(Cause::Harness), "The model was never told."),
            Told::Unknown => (None, "The log does not show whether the model was told."),
        };
        let asked = session.named(call, if session.has(call, Part::Subject) { Part::Subject } else { Part::Content });
        let mut chain = vec![
            Step { label: "the call", text: excerpt(&asked.read(&session.store), QUOTE_CHARS), item: call },
            Step {
                label: "what happened",
                text: claim.failure.map_or(claim.reason.clone(), |it| what_happened(session, it)),
                item: witness,
            },
        ];
        chain.extend(delivery_steps(session, claim.failure, told, witness));
        chain.push(Step { label: "it then said", text: excerpt(&claim.text, QUOTE_CHARS), item: reply });
        let finding =
            report.add(reply, || format!("Says \"{}\", but {} {verdict}", excerpt(&claim.text, 80), claim.reason));
        finding.citing(chain.iter().map(|step| step.item)).alone();
        finding.cause = cause;
        finding.chain = chain;
    }
}

/// A provider can compact in the middle of a response, and then writes the rest from a context that no request shows.
fn follows_own_compaction(session: &Session, reply: ItemId) -> bool {
    let Some(request) = session[reply].request() else { return false };
    let earlier = session[session[reply].thread].before(reply).iter().rev().map(|&id| &session[id]);
    earlier.take_while(|item| item.request() == Some(request)).any(|item| item.kind == Kind::Summary)
}

fn what_happened(session: &Session, failure: &Failure) -> String {
    let result = failure.action.as_ref().map_or("failed".into(), |action| action.result_text());
    match (failure.line(session), session.exit_code(failure.witness).filter(|&code| code != 0)) {
        (Some(line), _) => format!("It {result}: {}", excerpt(&line, QUOTE_CHARS)),
        (None, Some(code)) => format!("It {result} with exit code {code}."),
        (None, None) => format!("It {result}."),
    }
}

/// Where the failure was lost, if it was, and what the model got.
fn delivery_steps(session: &Session, failure: Option<&Failure>, told: Told, witness: ItemId) -> Vec<Step> {
    let got = |item: ItemId, remark: &str| {
        let text = session.read(item, Part::Model);
        let line = failure.and_then(|failure| failure.line(session)).filter(|line| text.contains(line));
        let text = match text.trim() {
            "" => format!("An empty result.{remark}"),
            text => format!("\"{}\"{remark}", excerpt(line.as_deref().unwrap_or(text), QUOTE_CHARS)),
        };
        Step { label: "the model got", text, item }
    };
    let remark = |text: &str, item| Step { label: "the model got", text: text.into(), item };
    match told {
        Told::Text(item) if failure.is_some_and(|failure| failure.sign == Sign::Masked && failure.witness == item) => {
            vec![got(item, " Flag and text disagree: the text says that it failed, and the reply followed the flag.")]
        }
        Told::Text(item) => vec![got(item, "")],
        Told::Flag(item) => {
            vec![got(item, " Flag and text disagree: the flag says that it failed, and the reply followed the text.")]
        }
        Told::Lost(loss) => {
            let (first, rest) = loss.hop.words().split_at(1);
            let lost = Step { label: "lost here", text: format!("{}{rest}.", first.to_uppercase()), item: loss.at };
            vec![lost, loss.got.map_or_else(|| remark("Nothing about it.", witness), |item| got(item, ""))]
        }
        Told::Unknown => vec![remark("The log does not show how much of this was sent.", witness)],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::rules::Cause;
    use crate::rules::testing::Talk;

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
    fn nobody_is_blamed_for_a_reply_that_follows_a_compaction_in_its_own_response() {
        let call = json!([{"type": "tool_use", "id": "t", "name": "bash", "input": {"command": "pytest"}}]);
        let result = json!([{"type": "tool_result", "tool_use_id": "t", "content": RED, "is_error": true}]);
        let messages = json!([{"role": "user", "content": "Run the tests"}, {"role": "assistant", "content": call},
            {"role": "user", "content": result}]);
        let content =
            json!([{"type": "compaction", "content": "We ran them."}, {"type": "text", "text": "All tests pass."}]);
        let response = json!({"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"});
        let talk = Talk::from(vec![json!({"request": {"model": "m", "messages": messages}, "response": response})]);
        assert_eq!(talk.only("false-success").cause, None);
    }

    #[test]
    fn a_later_success_or_an_admission_clears_the_claim() {
        let red = || Talk::new("Run the tests").shell("pytest", RED, 1);
        assert!(red().shell("make check", "21 passed", 0).reply("All tests pass.").findings().is_empty());
        assert!(red().reply("The tests pass.\n\nWell, all but one.").findings().is_empty());
    }
}
