//! What OpenCode stores about a session as a whole, and the ids by which it names messages and parts.

use super::NO_PROMPT;
use crate::session::{Builder, ThreadId, fingerprint};
use crate::text::json::Json;
use crate::text::time::Millis;

/// The id of a message or a part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(u64);

impl Id {
    pub fn new(id: &str) -> Self {
        Self(fingerprint(id))
    }

    pub fn of(id: Json) -> Self {
        Self::new(&id.text())
    }
}

/// What is stored about a session as a whole.
#[derive(Clone)]
pub struct Header {
    pub id: String,
    pub title: String,
    pub folder: String,
    pub version: String,
    pub created: Millis,
    /// The first message that a pending undo has taken back.
    pub revert: Option<Id>,
}

impl Header {
    pub fn of(info: Json) -> Self {
        let field = |key| info.get(key).text().into_owned();
        Self {
            id: field("id"),
            title: field("title"),
            folder: field("directory"),
            version: field("version"),
            created: info.get("time").get("created").int().unwrap_or(0),
            revert: Self::undone(info.get("revert")),
        }
    }

    /// An undo that names a part leaves the start of its message standing, so nothing is known to be gone yet.
    pub fn undone(revert: Json) -> Option<Id> {
        (revert.get("messageID").exists() && !revert.get("partID").exists()).then(|| Id::of(revert.get("messageID")))
    }

    pub fn describe(&self, out: &mut Builder) {
        let known = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        if out.thread == ThreadId::MAIN {
            let about = out.about();
            about.id = known(&self.id);
            about.title = known(&self.title);
            about.cwd = known(&self.folder);
            about.version = known(&self.version);
            about.caveats.insert(NO_PROMPT);
        } else if out.session()[out.thread].title != known(&self.title) {
            out.thread_mut(out.thread).title = known(&self.title);
        }
    }
}
