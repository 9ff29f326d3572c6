//! A call that works, and is made again and again for the same result.

use super::words::WORDS;
use crate::analysis::same_call;
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session, Status};
use crate::text::time::Millis;

pub const MIN_REPEATS: usize = 4;
/// Calls that are all this far apart are polls, whatever made the model wait.
const MIN_POLL_INTERVAL: Millis = 20_000;
/// A harness's header can make the same output a little longer or shorter.
const MAX_DRIFT_BYTES: u32 = 8;

/// The results of the loop that this one is the fourth round of, latest first. A longer loop was found at that round.
pub fn success_loop(session: &Session, id: ItemId) -> Option<Vec<ItemId>> {
    let item = &session[id];
    if item.caller != Caller::Model || !matches!(item.status, Status::Ok | Status::None) || item.is(Marks::MEDIA) {
        return None;
    }
    let earlier = session[item.thread].before(id).iter().rev().copied();
    let in_turn = earlier.take_while(|&other| session[other].kind != Kind::Prompt);
    let results =
        in_turn.filter(|&other| session[other].kind == Kind::ToolResult && session[other].caller == Caller::Model);
    let looks_alike = |&other: &ItemId| {
        let other = &session[other];
        other.name == item.name && other.status == item.status && other.size.abs_diff(item.size) <= MAX_DRIFT_BYTES
    };
    if results.clone().take(MIN_REPEATS - 1).take_while(looks_alike).count() < MIN_REPEATS - 1 {
        return None;
    }
    let mut rounds = vec![id];
    for other in results.take(MIN_REPEATS) {
        if !is_repeat(session, rounds[rounds.len() - 1], other) {
            break;
        }
        rounds.push(other);
    }
    (rounds.len() == MIN_REPEATS && !is_polling(session, &rounds)).then_some(rounds)
}

fn is_repeat(session: &Session, result: ItemId, earlier: ItemId) -> bool {
    let (Some(call), Some(earlier_call)) = (session.call_of(result), session.call_of(earlier)) else { return false };
    let side_by_side = session[call].request().is_some() && session[call].request() == session[earlier_call].request();
    let output =
        |id| WORDS.results.run_header.regex().replace_all(session.read(id, Part::Model).as_bytes(), b"").into_owned();
    !side_by_side && same_call(session, call, earlier_call) && output(result) == output(earlier)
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
