//! Histories that a provider will not take, so that every request fails until they are repaired.

use super::words::WORDS;
use super::{is_models_call, read_before};
use crate::session::{Answer, Evidence, ItemId, Kind, Marks, Part, Presence, Session, ThreadId};

const MAX_ERROR_BYTES: usize = 2 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A result whose call is not in the request.
    OrphanResult,
    /// A call whose result is not in the request.
    UnansweredCall,
    /// Half of a UTF-16 surrogate pair, left where a text was cut.
    HalfCharacter,
    /// An image or a document that is empty, too large or of the wrong type.
    BadMedia,
}

pub struct Rejection {
    /// The provider's errors, one for each request that failed in a row.
    pub errors: Vec<ItemId>,
    pub cause: Option<(ItemId, Fault)>,
}

/// The rejection that starts with this error.
pub fn rejection(session: &Session, id: ItemId) -> Option<Rejection> {
    if !is_error(session, id) {
        return None;
    }
    let thread = session[id].thread;
    let number = session[thread].request_after(id) - 1;
    let rejected = |number| error_of(session, thread, number).filter(|&error| is_bad_request(session, error));
    if rejected(number) != Some(id) || rejected(number - 1).is_some() {
        return None;
    }
    let errors: Vec<ItemId> = (number..).map_while(rejected).collect();
    let next = session[thread].request(number + errors.len() as u32);
    let got_past = errors.len() == 1 && next.is_some_and(|next| next.answer == Answer::Given);
    if got_past {
        return None;
    }
    let text = session.read_start(id, Part::Content, MAX_ERROR_BYTES);
    let cause = cause(session, thread, number, &text);
    (cause.is_some() || (errors.len() > 1 && blames_history(&text))).then_some(Rejection { errors, cause })
}

fn is_error(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    item.kind == Kind::Note && !item.is(Marks::ROUTINE) && item.size > 0
}

/// The first notice after a request that failed.
fn error_of(session: &Session, thread: ThreadId, number: u32) -> Option<ItemId> {
    let thread = &session[thread];
    let request = thread.request(number).filter(|request| request.answer == Answer::Failed)?;
    let start = thread.before(ItemId::at(request.position as usize)).len();
    let following = thread.items()[start..].iter().copied();
    following.take_while(|&id| thread.request_after(id) == number + 1).find(|&id| is_error(session, id))
}

fn is_bad_request(session: &Session, error: ItemId) -> bool {
    let text = session.read_start(error, Part::Content, MAX_ERROR_BYTES);
    WORDS.errors.bad_request.is_in(&text) || blames_history(&text)
}

fn blames_history(error: &str) -> bool {
    let words = &WORDS.errors;
    [&words.pairing, &words.encoding, &words.media, &words.history].iter().any(|pattern| pattern.is_in(error))
}

/// A log can lack records that the request had, so there a fault counts only if the error is of its kind.
fn cause(session: &Session, thread: ThreadId, number: u32, error: &str) -> Option<(ItemId, Fault)> {
    let is_exact = session[thread].request(number)?.evidence == Evidence::Wire && !blames_history(error);
    let words = &WORDS.errors;
    let is_unanswered = |&earlier: &u32| session[thread].request(earlier).is_some_and(|it| it.answer != Answer::Given);
    let first = (1..number).rev().take_while(is_unanswered).last().unwrap_or(number);
    let added = || (first..=number).flat_map(|number| read_before(&session[thread], number)).copied();
    let sent = || added().filter(|&id| session.presence(id, number) == Presence::In);
    if (is_exact || words.encoding.is_in(error))
        && let Some(id) = sent().find(|&id| has_half_character(session, id))
    {
        return Some((id, Fault::HalfCharacter));
    }
    if words.media.is_in(error) {
        return sent().find(|&id| session[id].is(Marks::MEDIA)).map(|id| (id, Fault::BadMedia));
    }
    if !is_exact && !words.pairing.is_in(error) {
        return None;
    }
    // A reader takes it that its harness drops a call with no result. This error shows that it did not.
    let is_open_call = |&id: &ItemId| {
        let item = &session[id];
        let is_whole = item.request().is_some_and(|request| !is_unanswered(&request));
        is_models_call(item) && is_whole && session.result_of(id).is_none() && !item.is(Marks::RESULT_UNLOGGED)
    };
    let held = session.context(thread, number).into_iter().find_map(|id| Some((id, unpaired(session, id, number)?)));
    held.or_else(|| added().find(is_open_call).map(|id| (id, Fault::UnansweredCall)))
}

fn unpaired(session: &Session, id: ItemId, number: u32) -> Option<Fault> {
    let is_there = |other: ItemId| match session.presence(other, number) {
        Presence::In => true,
        Presence::Left(exit) => exit.by.is_some_and(|by| session[by].is(Marks::STAND_IN)),
        Presence::NotYet | Presence::Outside => false,
    };
    match session[id].kind {
        Kind::ToolResult if !session.call_of(id).is_some_and(is_there) => Some(Fault::OrphanResult),
        Kind::ToolCall if session[id].is(Marks::RESULT_UNLOGGED) => None,
        Kind::ToolCall if !session.result_of(id).is_some_and(is_there) => Some(Fault::UnansweredCall),
        _ => None,
    }
}

/// Half a pair reads as a replacement character, and only the record tells it from one that was written as such.
fn has_half_character(session: &Session, id: ItemId) -> bool {
    session.read(id, Part::Model).contains(char::REPLACEMENT_CHARACTER)
        && has_lone_surrogate(&session.read(id, Part::Raw))
}

fn has_lone_surrogate(record: &str) -> bool {
    let unit = |at: usize| u16::from_str_radix(record.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    record.match_indices("\\u").any(|(at, _)| match unit(at) {
        Some(0xD800..0xDC00) => !matches!(unit(at + 6), Some(0xDC00..0xE000)),
        Some(0xDC00..0xE000) => !matches!(at.checked_sub(6).and_then(unit), Some(0xD800..0xDC00)),
        _ => false,
    })
}
