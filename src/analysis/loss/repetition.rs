//! Calls that work, and are made again and again for the same results.

use super::words::WORDS;
use super::{prompt_of, rest_of_turn};
use crate::analysis::same_call;
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session, Status};
use crate::text::time::Millis;

pub const MIN_REPEATS: usize = 4;
/// Calls that are all this far apart are polls, whatever made the model wait.
const MIN_POLL_INTERVAL: Millis = 20_000;
/// A harness's header can make the same output a little longer or shorter.
const MAX_DRIFT_BYTES: u32 = 8;
/// The most calls that a loop may take turns with.
const MAX_CYCLE: usize = 3;

pub struct Loop {
    /// Of every round, latest first.
    pub results: Vec<ItemId>,
    /// The calls in one round.
    pub cycle: usize,
}

/// The loop whose fourth round this result ends. A longer loop was found at that round.
pub fn success_loop(session: &Session, id: ItemId) -> Option<Loop> {
    let item = &session[id];
    if !is_models_result(session, id) {
        return None;
    }
    let earlier = session[item.thread].before(id).iter().rev().copied();
    let in_turn = earlier.take_while(|&other| session[other].kind != Kind::Prompt);
    let recent = std::iter::once(id).chain(in_turn.filter(|&other| is_models_result(session, other)));
    if !recent.clone().skip(1).take(MAX_CYCLE).any(|earlier| looks_alike(session, id, earlier)) {
        return None;
    }
    let mut results: Vec<ItemId> = recent.take(MIN_REPEATS * MAX_CYCLE + 1).collect();
    let repeats = |cycle: usize, is_same: fn(&Session, ItemId, ItemId) -> bool| {
        let pairs = results.get(..MIN_REPEATS * cycle).map(|rounds| rounds.iter().zip(&rounds[cycle..]));
        pairs.is_some_and(|mut pairs| pairs.all(|(&late, &early)| is_same(session, late, early)))
    };
    let cycle = (1..=MAX_CYCLE).find(|&cycle| repeats(cycle, looks_alike) && repeats(cycle, is_repeat))?;
    let length = MIN_REPEATS * cycle;
    if results.get(length).is_some_and(|&before| is_repeat(session, results[length - cycle], before)) {
        return None;
    }
    results.truncate(length);
    let rounds_of = |step: usize| results[step..].iter().step_by(cycle).copied().collect::<Vec<_>>();
    let is_wanted = (0..cycle).any(|step| is_polling(session, &rounds_of(step)))
        || ends_in_change(session, &results[..cycle])
        || WORDS.tools.asks_for_repeats.is_in(&prompt_of(session, id));
    (!is_wanted).then_some(Loop { results, cycle })
}

fn is_models_result(session: &Session, id: ItemId) -> bool {
    session[id].kind == Kind::ToolResult && session[id].caller == Caller::Model
}

/// What the index alone can tell.
fn looks_alike(session: &Session, result: ItemId, earlier: ItemId) -> bool {
    let item = &session[result];
    let other = &session[earlier];
    let has_worked = matches!(item.status, Status::Ok | Status::None) && !item.is(Marks::MEDIA);
    has_worked
        && other.name == item.name
        && other.status == item.status
        && other.size.abs_diff(item.size) <= MAX_DRIFT_BYTES
}

fn is_repeat(session: &Session, result: ItemId, earlier: ItemId) -> bool {
    is_called_again(session, result, earlier) && output(session, result) == output(session, earlier)
}

fn is_called_again(session: &Session, result: ItemId, earlier: ItemId) -> bool {
    let (Some(call), Some(earlier_call)) = (session.call_of(result), session.call_of(earlier)) else { return false };
    let side_by_side = session[call].request().is_some() && session[call].request() == session[earlier_call].request();
    !side_by_side && same_call(session, call, earlier_call)
}

fn output(session: &Session, result: ItemId) -> Vec<u8> {
    WORDS.results.run_header.regex().replace_all(session.read(result, Part::Model).as_bytes(), b"").into_owned()
}

/// Whether the same calls went on until one had news, which shows in any language that they were waiting for it.
/// `round` is latest first. A harness's refusal to repeat a call is no news.
fn ends_in_change(session: &Session, round: &[ItemId]) -> bool {
    let later = rest_of_turn(session, round[0]).filter(|&id| is_models_result(session, id));
    let pairs = later.zip(round.iter().rev().copied().cycle());
    let mut again = pairs.take_while(|&(late, early)| is_called_again(session, late, early));
    again.any(|(late, early)| {
        session[late].status == session[early].status && output(session, late) != output(session, early)
    })
}

fn is_polling(session: &Session, rounds: &[ItemId]) -> bool {
    const MAX_STATE_BYTES: u32 = 1 << 10;
    let result = rounds[0];
    let is_spaced = |pair: &[ItemId]| {
        session
            .time(pair[0])
            .zip(session.time(pair[1]))
            .is_some_and(|(late, early)| late.saturating_sub(early) >= MIN_POLL_INTERVAL)
    };
    let arguments = session.call_of(result).map(|call| session.read(call, Part::Content)).unwrap_or_default();
    let is_state = session[result].size <= MAX_STATE_BYTES;
    WORDS.tools.repeats.is_in(session.name(result))
        || WORDS.tools.pauses.is_in(&arguments)
        || (is_state && WORDS.results.in_progress.is_in(&session.read(result, Part::Model)))
        || rounds.windows(2).all(is_spaced)
}
