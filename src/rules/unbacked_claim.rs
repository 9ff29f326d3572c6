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
