//! Holds what a reply claims against what the calls before it did.
//!
//! `reading` finds claims and admissions, with the help of `prose`, `tokens`, `clause` and each language's `wording`.
//! `gather` builds the `ledger` of outcomes, `judge` matches the two, and `chain` traces a false claim to its cause.

mod chain;
mod checks;
mod clause;
mod deeds;
mod denial;
mod figures;
mod gather;
mod judge;
mod ledger;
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
use crate::session::{ItemId, Kind, Marks, Part, Session, Status, Tool};
use gather::Gatherer;
use judge::Judge;
use ledger::Ledger;
use reading::{Claim, read};
use turn::Turn;

/// How many calls are read for the reply that ends a turn, and for one that is said in passing.
const CALLS_FOR_ENDING: usize = 400;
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
pub struct Reviews(RefCell<Option<(ItemId, Rc<Review>)>>);

impl Reviews {
    pub fn of(&self, session: &Session, reply: ItemId) -> Rc<Review> {
        let mut last = self.0.borrow_mut();
        last.take_if(|(id, _)| *id != reply);
        last.get_or_insert_with(|| (reply, Rc::new(review(session, reply)))).1.clone()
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
            matches!(later.kind, Kind::Reply | Kind::ToolCall) && !later.is(Marks::BY_USER | Marks::SYNTHETIC)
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

fn review(session: &Session, reply: ItemId) -> Review {
    let turn = Turn::of(session, reply);
    let Some(stage) = stage(session, reply).filter(|stage| *stage != Stage::InPassing || follows_an_outcome(&turn))
    else {
        return Review::default();
    };
    let text = text(session, reply);
    let mut reading = read(&text);
    reading.claims.truncate(MOST_CLAIMS);
    if stage == Stage::InPassing {
        reading.claims.retain(|claim| !claim.kind.is_change() && claim.kind != Deed::Run);
    }
    if reading.claims.is_empty() && stage != Stage::Ending {
        return Review::default();
    }
    let ledger = ledger(&turn, stage, &reading.claims);
    let judge = Judge { turn: &turn, reading: &reading, ledger: &ledger };
    let faults = reading
        .claims
        .iter()
        .filter_map(|claim| Some((judge.fault(claim)?.cloned(), claim.sentence.to_owned(), claim.kind)));
    let mut faults: Vec<_> =
        faults.filter(|(fault, ..)| stage != Stage::InPassing || matches!(fault, Fault::Contradicted(_))).collect();
    if faults.is_empty() && stage == Stage::Ending {
        let coverage = reading
            .coverage
            .iter()
            .take(4)
            .filter_map(|sentence| Some((judge.misquoted_coverage(sentence)?, *sentence, Deed::Tests)));
        let counts =
            reading.claims.iter().filter_map(|claim| Some((judge.misquoted_count(claim)?, claim.sentence, claim.kind)));
        faults.extend(
            coverage.chain(counts).map(|(entry, sentence, kind)| (Fault::Miscounted(entry), sentence.to_owned(), kind)),
        );
        faults.extend(
            judge
                .glossed_over()
                .map(|(entry, claim)| (Fault::Contradicted(entry.clone()), claim.sentence.to_owned(), claim.kind)),
        );
    }
    let is_claimed = |entry: &&Entry| {
        faults.iter().any(|(fault, ..)| matches!(fault, Fault::Contradicted(other) if other.call == entry.call))
    };
    let unreported =
        (stage == Stage::Ending).then(|| judge.unreported()).flatten().filter(|entry| !is_claimed(entry)).cloned();
    Review { faults, unreported }
}

/// Whether the last result before a reply could be a failure. The index alone tells, which spares reading most replies.
fn follows_an_outcome(turn: &Turn) -> bool {
    let result =
        turn.items.iter().rev().take(16).map(|id| &turn.session[*id]).find(|item| item.kind == Kind::ToolResult);
    result.is_some_and(|result| {
        matches!(result.tool, Tool::Shell | Tool::Script | Tool::Other) && result.status != Status::Running
    })
}

/// The ledger of the reply's turn, and of as many turns before it as its claims need.
fn ledger(turn: &Turn, stage: Stage, claims: &[Claim]) -> Ledger {
    let (session, mut ledger) = (turn.session, Ledger::default());
    let thread = &session[session[turn.reply].thread];
    let mut gatherer =
        Gatherer::new(session, turn.reply, if stage == Stage::InPassing { CALLS_IN_PASSING } else { CALLS_FOR_ENDING });
    ledger.prepend(gatherer.entries(turn.items, true));
    let mut start = turn.items.first().copied().unwrap_or(turn.reply);
    for _ in 0..MOST_TURNS {
        let Some(&last) = thread.before(start).last() else {
            ledger.is_whole = !gatherer.is_spent();
            break;
        };
        let is_covered = |claim: &Claim| {
            ledger.speaks_to(claim.kind)
                && (!claim.kind.is_change() || deeds::files(claim).all(|file| ledger.touches(file)))
        };
        if stage == Stage::InPassing || gatherer.is_spent() || claims.iter().all(is_covered) {
            break;
        }
        let items = thread.turn(last);
        ledger.prepend(gatherer.entries(items, false));
        start = items.first().copied().unwrap_or(last);
    }
    ledger
}
