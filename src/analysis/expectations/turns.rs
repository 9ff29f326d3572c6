//! The main agent's turns that ran to their end. Only those could have made a required call.

use std::ops::Range;

use super::Growth;
use crate::session::{Answer, Caller, ItemId, Kind, Marks, Session, Status, StopReason, ThreadId};
use crate::text::time::Millis;

/// A prompt that waits goes out as soon as the results are in. One that comes later than this starts a new turn.
const MAX_STEERING_DELAY: Millis = 5_000;

pub struct Turn {
    pub start: ItemId,
    /// The last that the model wrote.
    pub end: ItemId,
    /// The indexes of the items from its start up to the next turn's.
    pub span: Range<usize>,
}

enum Ending {
    Finished(ItemId),
    /// The model had more to do, so the next prompt may be one that the user typed meanwhile.
    AtWork,
    /// It was interrupted, failed or never answered.
    Unfinished,
}

/// Looks only at the end of each turn.
pub fn finished(session: &Session, growth: Growth) -> impl Iterator<Item = Turn> {
    let main = &session[ThreadId::MAIN];
    let starts = starts(session);
    let mut steered = None;
    (0..starts.len()).filter_map(move |index| {
        let next = starts.get(index + 1).copied();
        let items = next.map_or(main.items(), |next| main.before(next));
        let items = &items[main.before(starts[index]).len()..];
        let start = steered.take().unwrap_or(starts[index]);
        match ending(session, items, next.is_some() || growth == Growth::Ended) {
            Ending::Finished(end) => {
                return Some(Turn { start, end, span: start.index()..next.map_or(usize::MAX, ItemId::index) });
            }
            Ending::AtWork if next.is_some_and(|prompt| !follows_a_pause(session, items, prompt)) => {
                steered = Some(start)
            }
            Ending::AtWork | Ending::Unfinished => {}
        }
        None
    })
}

fn follows_a_pause(session: &Session, items: &[ItemId], prompt: ItemId) -> bool {
    let result = items.iter().rfind(|&&id| session[id].kind == Kind::ToolResult);
    let times = result.and_then(|&result| session.time(result)).zip(session.time(prompt));
    times.is_some_and(|(answered, asked)| asked.saturating_sub(answered) > MAX_STEERING_DELAY)
}

/// The prompts. A stream has none, and marks the end of each turn instead.
fn starts(session: &Session) -> Vec<ItemId> {
    let main = &session[ThreadId::MAIN];
    if !main.prompts().is_empty() {
        return main.prompts().to_vec();
    }
    let turns = main.items().split_inclusive(|&id| session[id].is(Marks::TURN_END));
    turns.map(|items| items[0]).collect()
}

/// `is_closed` says that no more will be added to these items.
fn ending(session: &Session, items: &[ItemId], is_closed: bool) -> Ending {
    let main = &session[ThreadId::MAIN];
    let is_models = |&id: &ItemId| {
        let item = &session[id];
        matches!(item.kind, Kind::Reply | Kind::ToolCall | Kind::Thinking)
            && matches!(item.caller, Caller::Model | Caller::Provider)
            && !item.is(Marks::SYNTHETIC)
    };
    let Some(at) = items.iter().rposition(is_models) else { return Ending::Unfinished };
    let end = items[at];
    let tail = &items[at..];
    let last_number = (main.request_after(items[items.len() - 1]) - 1).max(session[end].request().unwrap_or(0));
    let last_request = main.request(last_number).copied().unwrap_or_default();
    let is_stopped = |&id: &ItemId| {
        session[id].is(Marks::ABORTED | Marks::USER_INTERRUPT)
            || (session[id].kind == Kind::ToolResult
                && matches!(session[id].status, Status::Interrupted | Status::Refused))
    };
    if last_request.answer != Answer::Given || tail.iter().any(is_stopped) {
        return Ending::Unfinished;
    }
    let is_marked = tail.iter().any(|&id| session[id].is(Marks::TURN_END));
    let is_reply = session[end].kind == Kind::Reply;
    // Some providers give the same reason for a response that ends in a call.
    let waits_for_result = session[end].kind == Kind::ToolCall && session[end].request() == Some(last_number);
    match last_request.stop.reason() {
        StopReason::TokenLimit | StopReason::Refused | StopReason::MalformedCall => Ending::Unfinished,
        _ if is_marked => Ending::Finished(end),
        StopReason::Finished if !waits_for_result => Ending::Finished(end),
        StopReason::Unknown if is_reply && is_closed => Ending::Finished(end),
        _ => Ending::AtWork,
    }
}
