//! MCP servers that did not start.

use super::words::{WORDS, names_in};
use crate::analysis::Moment;
use crate::session::{ItemId, Kind, Marks, Origin, Part, Screen, Session, Status};
use crate::text::brief::excerpt;

/// No notice about a server is longer.
const MAX_NOTICE_BYTES: u32 = 2 << 10;
/// A server that was only slow is up within this many items.
const MAX_DISTANCE: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outage {
    pub server: String,
    pub item: ItemId,
    /// What the harness says of it; empty if nothing.
    pub error: String,
    /// It waits for the user to sign in, as connectors that nobody uses do.
    pub needs_sign_in: bool,
}

impl Outage {
    /// What follows the server's name in a sentence.
    pub fn phrase(&self) -> String {
        let state = if self.needs_sign_in { "needs a sign-in" } else { "failed to start" };
        match self.error.is_empty() {
            true => state.into(),
            false => format!("{state} (\"{}\")", excerpt(&self.error, 120)),
        }
    }
}

/// The failure that a record of a server's state or a notice tells of, unless the server came up soon after.
pub fn outage(session: &Session, id: ItemId) -> Option<Outage> {
    let item = &session[id];
    let is_state = item.is(Marks::SERVER_STATE) && item.status != Status::Ok;
    let is_progress = item.is(Marks::ROUTINE) && item.screen != Screen::Shown;
    let is_notice = item.kind == Kind::Note
        && item.screen != Screen::Hidden
        && !is_progress
        && item.size <= MAX_NOTICE_BYTES
        && session.belongs_to(id).is_none();
    if !is_state && !is_notice {
        return None;
    }
    let error = session.read(id, Part::Content);
    let server = match is_state {
        true => session[session.source(id).name].to_owned(),
        false if error.contains("MCP") || error.contains("mcp") => {
            names_in(&WORDS.notices.server_failed, &error).next()?.to_owned()
        }
        false => return None,
    };
    let needs_sign_in = item.status == Status::Blocked;
    (!comes_up(session, id, &server)).then_some(Outage { server, item: id, error, needs_sign_in })
}

/// Whether, by the end of the next turn, the server is said to be up, or a tool of its is offered or works.
fn comes_up(session: &Session, id: ItemId, server: &str) -> bool {
    let deadline = Moment::end_of_turn(session, id, 1);
    let later = session[session[id].thread].after(id).iter().copied().take(MAX_DISTANCE);
    later.take_while(|&later| deadline.follows(session, later)).any(|later| {
        let source = session.source(later);
        let is_sign = session[later].status == Status::Ok || session[later].kind == Kind::System;
        is_sign && source.origin == Origin::Server && session[source.name] == *server
    })
}
