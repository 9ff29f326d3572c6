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
        let (claim, label) = (excerpt(sentence, 80), excerpt(&entry.outcome.label, 60));
        let place = session.place(entry.evidence.unwrap_or(entry.call), reply);
        let finding = report
            .add(reply, || format!("Says \"{claim}\", but {label} {} at {place}. {}", mishap(entry), chain.verdict));
        finding.citing(chain.steps.iter().map(|step| step.item));
        (finding.cause, finding.chain) = (Some(chain.cause), chain.steps);
    }
}
