//! A place in a session that outlasts item ids, so that a log which is read anew does not move the user.

use super::scene::Scene;
use crate::session::{ItemId, Session, ThreadId};

#[derive(Default)]
pub struct Bookmark {
    /// The session's id, if the place only holds in that session.
    session: Option<String>,
    /// A sub-agent's id, or its beginning.
    agent: Option<String>,
    /// The cursor's row as a position in its thread, and as a line. `None` while the view follows the end.
    cursor: Option<(usize, Option<u32>)>,
    pub request: Option<u32>,
}

impl Bookmark {
    pub fn at_agent(agent: String) -> Self {
        Self { agent: Some(agent), ..Self::default() }
    }

    pub fn of(scene: &Scene, cursor: Option<ItemId>) -> Self {
        Self {
            session: scene.session.about.id.clone(),
            agent: scene.thread().agent.clone(),
            cursor: cursor.map(|id| (scene.thread().before(id).len(), scene.session[id].line())),
            request: scene.view.request,
        }
    }

    pub fn is_for(&self, session: &Session) -> bool {
        self.session.is_none() || self.session == session.about.id
    }

    pub fn thread(&self, session: &Session) -> Result<ThreadId, String> {
        self.agent.as_deref().map_or(Ok(ThreadId::MAIN), |agent| session.find_thread(agent))
    }

    /// Of the items from the same line, the one nearest to the old position.
    pub fn item(&self, session: &Session, thread: ThreadId) -> Option<ItemId> {
        let (position, line) = self.cursor?;
        let same_line = session[thread].items().iter().enumerate().filter(|(_, id)| session[**id].line() == line);
        same_line.min_by_key(|(at, _)| at.abs_diff(position)).map(|(_, id)| *id)
    }
}
