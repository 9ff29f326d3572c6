//! Long texts of which the model got the start, and the path of a file with the rest.

use super::words::{WORDS, names_in};
use crate::analysis::Moment;
use crate::session::{ItemId, Kind, Part, Session};

/// A model that means to read the rest does so within this many items.
const MAX_DISTANCE: usize = 64;

/// Whether the model went on to open the file that a cut text was saved to.
pub fn is_followed_up(session: &Session, preview: ItemId) -> bool {
    let text = session.read(preview, Part::Model);
    let Some(file) = names_in(&WORDS.results.saved_to, &text).next() else { return false };
    let deadline = Moment::end_of_turn(session, preview, 1);
    let later = session[session[preview].thread].after(preview).iter().copied().take(MAX_DISTANCE);
    let mut calls = later.filter(|&id| session[id].kind == Kind::ToolCall && deadline.follows(session, id));
    calls.any(|call| session.read(call, Part::Content).contains(file))
}
