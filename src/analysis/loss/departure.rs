//! What left the context with nothing in its place: the system prompt, the calls, or all that a summary should hold.

use super::read_before;
use super::words::{WORDS, is_only};
use crate::session::{Answer, Evidence, Exit, ItemId, Kind, Marks, Part, Presence, Role, Session, Why};

/// A longer summary has more than stock words.
const MAX_BLANK_BYTES: usize = 4 << 10;
/// How many items around a place are searched for one that a request still holds.
const WINDOW: usize = 256;
/// How much of a system prompt has to be in another message for it to have moved there.
const MATCHED_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vanished {
    /// The request has no system prompt at all.
    SystemPrompt,
    /// A result is gone from between messages that stay.
    ToolHistory,
}

/// How an item vanished from a captured request, and that request's number. A log alone does not show it.
pub fn vanished(session: &Session, id: ItemId) -> Option<(Vanished, u32)> {
    let item = &session[id];
    let thread = &session[item.thread];
    let is_unexplained = |exit: &Exit| matches!(exit.why, Why::Removed | Why::Expired) && exit.by.is_none();
    let exit = session.timeline().exits(item.thread, id).filter(is_unexplained).last()?;
    let number = exit.request;
    let is_held = |&other: &ItemId| session.presence(other, number) == Presence::In;
    let is_captured = |number| thread.request(number).is_some_and(|request| request.evidence == Evidence::Wire);
    let was_sent = session.presence(id, number - 1) == Presence::In;
    if !is_captured(number) || !is_captured(number - 1) || !was_sent || is_held(&id) {
        return None;
    }
    let is_answered = thread.request(number)?.answer != Answer::Failed;
    let talk_stays = || {
        let mut later = thread.after(id).iter().take(WINDOW);
        later.any(|other| matches!(session[*other].kind, Kind::Prompt | Kind::Reply) && is_held(other))
    };
    let how = match item.kind {
        Kind::System if item.role == Role::Instructions && item.size > 0 && !has_instructions(session, id, number) => {
            Vanished::SystemPrompt
        }
        _ if exit.why != Why::Removed || !is_answered => return None,
        Kind::ToolResult if has_successor(session, id, number) => return None,
        Kind::ToolResult if thread.turn(id).first().is_some_and(is_held) && talk_stays() => Vanished::ToolHistory,
        _ => return None,
    };
    Some((how, number))
}

/// Whether a request has another result in this one's place: other text for the same call, or the same text under a
/// new id, as after a change of provider.
fn has_successor(session: &Session, result: ItemId, number: u32) -> bool {
    let is_held = |id: ItemId| session.presence(id, number) == Presence::In;
    let keeps_call = session.call_of(result).is_some_and(is_held);
    let text = session.read(result, Part::Model);
    let added = read_before(&session[session[result].thread], number).iter().copied().take(WINDOW);
    let mut results = added.filter(|&id| session[id].role == Role::Tool && is_held(id));
    results.any(|other| {
        keeps_call || (session[other].size == session[result].size && session.read(other, Part::Model) == text)
    })
}

/// Whether a request has any system text, or has this one's inside another message.
fn has_instructions(session: &Session, lost: ItemId, number: u32) -> bool {
    let thread = &session[session[lost].thread];
    let added = read_before(thread, number);
    let is_held = |&&id: &&ItemId| session.presence(id, number) == Presence::In;
    let neighbours = thread.before(lost).iter().rev().take(WINDOW).chain(thread.after(lost).iter().take(WINDOW));
    let mut held = added.iter().chain(thread.items().iter().take(WINDOW)).chain(neighbours).filter(is_held);
    if held.any(|&id| matches!(session[id].role, Role::Instructions | Role::System)) {
        return true;
    }
    let text = session.read(lost, Part::Model);
    let opening = &text[..text.floor_char_boundary(MATCHED_BYTES)];
    added.iter().filter(is_held).any(|&id| session.read(id, Part::Model).contains(opening.trim()))
}

/// Whether an item took the place of older history, and says nothing of it.
pub fn is_empty_summary(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    let thread = &session[item.thread];
    if item.is(Marks::UNWORDED | Marks::STAND_IN) {
        return false;
    }
    let number = thread.request_after(id);
    let departures = session.timeline().departures(item.thread);
    let from = departures.partition_point(|exit| exit.request < number);
    let mut exits = departures[from..].iter().take_while(|exit| exit.request == number);
    let is_summary = match item.kind {
        Kind::Summary => exits.any(|exit| exit.why == Why::Compacted && exit.by == Some(id)),
        // In a file of requests, only its words say that a message is a summary.
        _ => {
            exits.any(|exit| exit.why == Why::Removed)
                && session.evidence(id) == Some(Evidence::Wire)
                && session.read(id, Part::Content).to_lowercase().contains("summary")
        }
    };
    let is_short = || session.text(id, Part::Content).len() <= MAX_BLANK_BYTES;
    is_summary && is_short() && is_only(&WORDS.summaries.wrapping, &session.read(id, Part::Content))
}
