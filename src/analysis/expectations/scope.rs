//! The session that expectations are judged in, and how far it has come.

use super::{Breach, Doubt, Fault, Growth, turns};
use crate::session::{Exit, ItemId, Marks, Session, ThreadId};

/// What the judges of all expectations share.
pub struct Scope<'a> {
    pub session: &'a Session,
    pub growth: Growth,
    /// Where a breach stands that has no item of its own: the session's first prompt.
    pub opening: ItemId,
    /// Whether it is too late for what has not happened yet.
    is_absence_final: bool,
}

impl<'a> Scope<'a> {
    pub fn new(session: &'a Session, growth: Growth) -> Self {
        let main = &session[ThreadId::MAIN];
        let own_prompt = main.prompts().iter().find(|&&prompt| !session[prompt].is(Marks::INHERITED));
        let opening = own_prompt.or(main.prompts().first()).or(main.items().first()).copied();
        let is_over = match growth {
            Growth::Streaming => false,
            Growth::Live => turns::finished(session, growth).next().is_some(),
            Growth::Ended => true,
        };
        Self {
            session,
            growth,
            opening: opening.unwrap_or(ItemId::at(0)),
            is_absence_final: is_over && !session.about.is_agent_log,
        }
    }

    /// A breach by absence, or `None` if it is too early to tell.
    pub fn missing(&self, item: ItemId, fault: Fault, doubt: Option<Doubt>) -> Option<Vec<Breach>> {
        self.is_absence_final.then(|| vec![Breach { item, fault, doubt }])
    }

    /// For an expectation that nothing in the log breaks.
    pub fn met_unless(&self, doubt: Option<Doubt>) -> Option<Vec<Breach>> {
        match doubt {
            Some(_) => self.missing(self.opening, Fault::Unconfirmed, doubt),
            None => Some(Vec::new()),
        }
    }

    /// The item at which a loss shows: its cause, or else the answer to the first request without it.
    pub fn place_of(&self, thread: ThreadId, exit: Exit) -> ItemId {
        let thread = &self.session[thread];
        let position = thread.request(exit.request).map_or(0, |request| request.position as usize);
        let answer = thread.items().get(thread.before(ItemId::at(position)).len());
        exit.by.or(answer.or(thread.items().last()).copied()).unwrap_or(self.opening)
    }
}
