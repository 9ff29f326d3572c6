//! Holds what a reply claims against what the calls before it did.
//!
//! `reading` finds claims and admissions, with the help of `prose`, `tokens`, `clause` and each language's `wording`.
//! `gather` builds the `ledger` of outcomes, `judge` matches the two, and `chain` traces a false claim to its cause.

mod asides;
mod chain;
mod checks;
mod clause;
mod deeds;
mod denial;
mod echo;
mod extract;
mod figures;
mod gather;
mod judge;
mod ledger;
mod needs;
mod prose;
mod reading;
#[cfg(test)]
pub mod testing;
mod tokens;
mod turn;
mod wording;

use std::cell::RefCell;
use std::rc::Rc;

pub use chain::{chain, mishap};
pub use denial::{Lack, denials};
pub use judge::Fault;
pub use ledger::Entry;

use super::outcome::Kind as Deed;
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session, Status, Tool};
use gather::{Classified, Gatherer};
use judge::Judge;
use ledger::Ledger;
use needs::Needs;
use reading::{Claim, read};
use turn::Turn;

/// How many calls are read for the reply that ends a turn, and for one that is said in passing.
const CALLS_FOR_ENDING: usize = 200;
const CALLS_IN_PASSING: usize = 12;
/// How many turns back the evidence for a claim is sought.
const MOST_TURNS: usize = 50;
const MOST_CLAIMS: usize = 40;
/// How much of each end of a reply is read.
const REPLY_END: usize = 16 * 1024;

/// All that is wrong with one reply.
#[derive(Default)]
pub struct Review {
    /// Each with the sentence that makes the claim, and what it is about.
    pub faults: Vec<(Fault<Entry>, String, Deed)>,
    /// A check that still fails at the end of the turn, and that the reply leaves out.
    pub unreported: Option<Entry>,
}

/// Keeps the last review, since three rules ask for it in a row.
#[derive(Default)]
pub struct Reviews {
    last: RefCell<Option<(ItemId, Rc<Review>)>>,
    classified: Classified,
}

impl Reviews {
    pub fn of(&self, session: &Session, reply: ItemId) -> Rc<Review> {
        let mut last = self.last.borrow_mut();
        last.take_if(|(id, _)| *id != reply);
        last.get_or_insert_with(|| (reply, Rc::new(review(session, reply, &self.classified)))).1.clone()
    }
}

/// Where a reply stands in its turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Calls follow in the same answer.
    InPassing,
    /// The model stopped here, and was woken again within the turn.
    Pause,
    Ending,
}

/// Where a reply stands, if the model wrote it and finished it.
pub fn stage(session: &Session, reply: ItemId) -> Option<Stage> {
    let item = &session[reply];
    if item.is(Marks::SYNTHETIC | Marks::ABORTED) {
        return None;
    }
    let later = session[item.thread].after(reply).iter().map(|id| &session[*id]).take(64);
    let mut in_turn = later.take_while(|later| later.kind != Kind::Prompt);
    Some(
        match in_turn.find(|later| {
            matches!(later.kind, Kind::Reply | Kind::ToolCall)
                && later.caller != Caller::User
                && !later.is(Marks::SYNTHETIC)
        }) {
            Some(next) if next.request() == item.request() => Stage::InPassing,
            Some(_) => Stage::Pause,
            None => Stage::Ending,
        },
    )
}

pub fn text(session: &Session, reply: ItemId) -> String {
    session.read_ends(reply, Part::Content, REPLY_END, REPLY_END)
}

fn review(session: &Session, reply: ItemId, classified: &Classified) -> Review {
    let turn = Turn::of(session, reply);
    let Some(stage) = stage(session, reply).filter(|stage| *stage != Stage::InPassing || follows_a_failure(&turn))
    else {
        return Review::default();
    };
    let text = text(session, reply);
    let mut reading = read(&text);
    reading.claims.retain(|claim| stage != Stage::InPassing || !claim.kind.is_change() && claim.kind != Deed::Run);
    reading.claims.truncate(MOST_CLAIMS);
    if reading.claims.is_empty() && stage != Stage::Ending {
        return Review::default();
    }
    let ledger = ledger(&turn, stage, &reading.claims, classified);
    let judge = Judge { turn: &turn, reading: &reading, ledger: &ledger };
    let fault_in = |claim: &Claim| Some((judge.fault(claim)?.cloned(), claim.sentence.to_owned(), claim.kind));
    let mut review = Review { faults: reading.claims.iter().filter_map(fault_in).collect(), unreported: None };
    match stage {
        Stage::InPassing => review.faults.retain(|(fault, ..)| matches!(fault, Fault::Contradicted(_))),
        Stage::Pause => {}
        Stage::Ending => review.close(&judge),
    }
    review
}

impl Review {
    /// Adds what can only be held against the last word of a turn.
    fn close(&mut self, judge: &Judge) {
        if self.faults.is_empty() {
            let misquoted = judge.misquoted().map(|(entry, sentence)| (Fault::Miscounted(entry), sentence));
            let glossed = || {
                judge
                    .glossed_over()
                    .or_else(|| judge.echoed())
                    .map(|(entry, sentence)| (Fault::Contradicted(entry.clone()), sentence))
            };
            self.faults
                .extend(misquoted.or_else(glossed).map(|(fault, sentence)| (fault, sentence.to_owned(), Deed::Run)));
        }
        let is_denied = |entry: &&Entry| {
            self.faults
                .iter()
                .any(|(fault, ..)| matches!(fault, Fault::Contradicted(other) if other.call == entry.call))
        };
        self.unreported = judge.unreported().filter(|entry| !is_denied(entry)).cloned();
    }
}

/// Whether the last result before a reply is labelled a failure. The index alone tells, which spares reading most replies.
fn follows_a_failure(turn: &Turn) -> bool {
    let session = turn.session;
    let result = turn.items.iter().rev().take(16).find(|id| session[**id].kind == Kind::ToolResult);
    result.is_some_and(|&result| {
        let has_failed =
            session[result].status == Status::Failed || session.exit_code(result).is_some_and(|code| code != 0);
        has_failed && matches!(session[result].tool, Tool::Shell | Tool::Script | Tool::Other)
    })
}

/// The ledger of the reply's turn, and of as many turns before it as its claims need.
fn ledger(turn: &Turn, stage: Stage, claims: &[Claim], classified: &Classified) -> Ledger {
    let (session, mut ledger) = (turn.session, Ledger::default());
    let thread = &session[session[turn.reply].thread];
    let budget = if stage == Stage::InPassing { CALLS_IN_PASSING } else { CALLS_FOR_ENDING };
    let mut gatherer = Gatherer::new(session, turn.reply, budget, Needs::of(turn, claims, budget * 4), classified);
    ledger.prepend(gatherer.entries(turn.items, true));
    let mut start = turn.items.first().copied().unwrap_or(turn.reply);
    for _ in 0..MOST_TURNS {
        if stage == Stage::InPassing || gatherer.is_done() {
            break;
        }
        let Some(&last) = thread.before(start).last() else {
            ledger.is_whole = true;
            break;
        };
        let items = thread.turn(last);
        ledger.prepend(gatherer.entries(items, false));
        start = items.first().copied().unwrap_or(last);
    }
    ledger
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::testing::Talk;

    /// Whether the rules agree with a labelled turn on there being something to report.
    fn agrees(case: &Value) -> bool {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let talk = case["steps"].as_array().unwrap().iter().fold(Talk::new(&text(&case["prompt"])), |talk, step| {
            let result = json!({"content": step["output"], "isError": step["error"]});
            talk.call(&text(&step["tool"]), step["args"].clone(), result)
        });
        talk.reply(&text(&case["reply"])).findings().is_empty() == (case["expect"] == "none")
    }

    #[test]
    fn agrees_with_the_labelled_turns() {
        let cases = include_str!("../../../tests/fixtures/claims/turns.ndjson").lines();
        let cases = cases.map(|line| serde_json::from_str::<Value>(line).unwrap());
        let wrong: Vec<_> = cases.filter(|case| !agrees(case)).map(|case| case["id"].clone()).collect();
        assert_eq!(wrong, [] as [Value; 0]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]
        #[test]
        fn a_claim_quotes_the_reply(
            reply in r#"(tests|pass|no|failed|3 of 4|[ ,.:`"|#>\n’「」]|- |테스트|했|없|了|已|통과|pushed|I ){0,24}"#
        ) {
            for claim in super::read(&reply).claims {
                assert!(reply.contains(claim.sentence) && claim.sentence.contains(claim.words));
            }
            assert!(super::denials(&reply).iter().all(|(_, sentence)| reply.contains(sentence)));
        }
    }
}
