//! Evidence from outside a log: captured requests, companion events and server logs.
//!
//! A reader's session says what the log says, and evidence never changes it. [`Join`] builds a second session from it,
//! in which what only the evidence has stands where it belongs, and the wire decides what each request held.

mod align;
mod captured;
mod events;
pub mod folder;
mod join;
mod lane;
mod pairing;
mod resolver;
mod server;
#[cfg(test)]
mod tests;
mod wire;

pub use join::{Join, Outcome};
pub use server::ServerLog;
pub use wire::Wire;

use crate::session::{ItemId, Part, Session};
use crate::source::Store;

/// The log's own session, whose texts are in the joined session's store.
#[derive(Clone, Copy)]
struct Logged<'a> {
    session: &'a Session,
    store: &'a Store,
}

impl Logged<'_> {
    fn read(self, id: ItemId, part: Part) -> String {
        self.session.text(id, part).read(self.store)
    }
}

/// A text without its white space, which harnesses add and trim freely when they join texts.
fn squashed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The ids that a logged call may have on the wire. Logs put a tool's name before one, or an item's id after it.
fn call_ids(logged: &str) -> impl Iterator<Item = &str> {
    let shorter = [logged.split_once('|').map(|(id, _)| id), logged.rsplit_once("__").map(|(_, id)| id)];
    std::iter::once(logged).chain(shorter.into_iter().flatten()).filter(|id| !id.is_empty())
}
