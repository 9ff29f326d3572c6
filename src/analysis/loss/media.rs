//! Images and other media that the model did not get as such.

use super::words::WORDS;
use crate::session::{Delivery, Evidence, ItemId, Kind, Marks, Part, Session, Status, Tool};

/// How far into a text its media or its placeholder is looked for.
const HEAD_BYTES: usize = 2 << 10;
/// The smallest picture is about this long in base64.
const MIN_BASE64_BYTES: usize = 80;
/// Text pasted from a page brings its icons along, which are shorter than this.
const MIN_PASTED_BYTES: usize = 1 << 10;

pub enum MediaLoss {
    /// The log has it, and the request had not.
    Dropped,
    /// This many bytes of it went as text.
    Base64(usize),
    /// This line went in its place.
    Placeholder(String),
}

/// For a prompt or a tool's result.
pub fn media_loss(session: &Session, id: ItemId) -> Option<MediaLoss> {
    let item = &session[id];
    if item.is(Marks::MEDIA_DROPPED) || is_left_behind(session, id) {
        return Some(MediaLoss::Dropped);
    }
    let is_suspect =
        !item.is(Marks::MEDIA) && matches!(item.status, Status::Ok | Status::None) && may_be_media(session, id);
    if !is_suspect || !matches!(session.delivery(id), Delivery::Sent(_)) {
        return None;
    }
    let head = session.read_start(id, Part::Model, HEAD_BYTES);
    let words = &WORDS.results;
    let loss = if let Some(found) = words.base64_media.range_in(&head) {
        let least = if item.kind == Kind::Prompt { MIN_PASTED_BYTES } else { MIN_BASE64_BYTES };
        base64(&session.read(id, Part::Model), found.start, least)?
    } else if item.size as usize <= HEAD_BYTES {
        let label = || words.media_label.find(&head).filter(|_| item.kind == Kind::ToolResult);
        MediaLoss::Placeholder(words.placeholder.find(&head).or_else(label)?.trim().to_owned())
    } else {
        return None;
    };
    (!is_sent_beside(session, id)).then_some(loss)
}

/// Whether an attachment that the log has as a prompt of its own was in no captured request, though its text was.
fn is_left_behind(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    if item.kind != Kind::Prompt || !item.is(Marks::MEDIA) || session.delivery(id) != Delivery::Never {
        return false;
    }
    let thread = &session[item.thread];
    let mut neighbours = thread.before(id).last().into_iter().chain(thread.after(id).first());
    let is_sent_text = |&other: &ItemId| {
        let is_on_wire = session.first_request(other).is_some_and(|request| request.evidence == Evidence::Wire);
        let is_same_message = session[other].kind == Kind::Prompt && session.time(other) == session.time(id);
        is_same_message && is_on_wire && !session[other].is(Marks::MEDIA)
    };
    neighbours.any(is_sent_text) && !is_sent_beside(session, id)
}

/// What a shell prints and a search finds is text, and so is a file that is not named like a picture.
fn may_be_media(session: &Session, id: ItemId) -> bool {
    const MAX_PATH_BYTES: usize = 1 << 10;
    match session[id].tool {
        Tool::Other | Tool::Script => true,
        Tool::Read => session.call_of(id).is_some_and(|call| {
            WORDS.results.media_file.is_in(&session.read_start(call, Part::Subject, MAX_PATH_BYTES))
        }),
        _ => false,
    }
}

/// A page or a program can hold a picture in base64. It counts only if it is most of the text.
fn base64(text: &str, start: usize, least: usize) -> Option<MediaLoss> {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=\\\r\n".contains(byte);
    let length = text.as_bytes().get(start..)?.iter().take_while(is_base64).count();
    (length >= least && length * 2 >= text.len()).then_some(MediaLoss::Base64(length))
}

/// Some APIs take no picture in a result, so programs send it in the message after.
fn is_sent_beside(session: &Session, id: ItemId) -> bool {
    const MAX_DISTANCE: usize = 32;
    let later = session[session[id].thread].after(id).iter().take(MAX_DISTANCE).map(|&later| &session[later]);
    later.take_while(|item| item.request().is_none()).any(|item| item.is(Marks::MEDIA))
}
