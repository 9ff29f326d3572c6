//! The words for an item: what it is, where it stands, and what each side has of it.

use std::fmt;

use crate::analysis::growth::estimate_tokens;
use crate::rules::Level;
use crate::session::{
    Axis, Delivery, Evidence, Exit, Item, ItemId, Kind, Marks, Part, Presence, Role, Screen, Session, Status, Why,
};
use crate::text::brief::{excerpt, thousands};
use crate::text::preview::{gist, without_markdown};

pub const TITLE_CHARS: usize = 120;
const OPENING_CHARS: usize = 240;
const OPENING_BYTES: usize = 1 << 10;

impl Kind {
    /// The word for a label.
    pub fn short(self) -> &'static str {
        match self {
            Self::ToolCall => "call",
            Self::ToolResult => "result",
            other => other.into_str(),
        }
    }
}

impl Axis {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Message => "goes to the model, shown or not",
            Self::Entry => "is stored, and never sent",
            Self::Notification => "is shown briefly, and never sent",
        }
    }
}

impl Screen {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Shown => "shown",
            Self::Collapsed => "shown only when opened up",
            Self::Transient => "shown for a moment",
            Self::Hidden => "not shown",
            Self::Unknown => "not known if shown",
        }
    }
}

impl Delivery {
    pub fn phrase(self) -> String {
        match self {
            Self::Sent(number) => format!("sent in request {number}"),
            Self::Pending => "waits for the next request".into(),
            Self::Never => "never sent".into(),
            Self::Unknown => "not known if sent".into(),
        }
    }
}

impl Evidence {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Log => "by the log",
            Self::Wire => "by the request itself",
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = if self.why == Why::Branch { "left on another branch" } else { self.why.into_str() };
        write!(f, "{what} before request {}", self.request)
    }
}

/// An item in one line.
pub fn title(session: &Session, id: ItemId) -> String {
    excerpt(&format!("{} {}", session.name(id), opening(session, id)), TITLE_CHARS)
}

/// The first words of an item that are its own.
pub fn opening(session: &Session, id: ItemId) -> String {
    // A typed command is stored inside tags, and drawn as it was typed.
    let is_drawn_prompt = session[id].kind == Kind::Prompt && !session.text(id, Part::Screen).is_empty();
    let part = if is_drawn_prompt { Part::Screen } else { Part::Content };
    let text = subject(session, id).unwrap_or_else(|| session.read_start(id, part, OPENING_BYTES));
    let text = if session[id].kind == Kind::Reply { without_markdown(&text) } else { text };
    excerpt(gist(&text), OPENING_CHARS)
}

/// What a call acts on. A path in the project is given from the project's folder.
pub fn subject(session: &Session, call: ItemId) -> Option<String> {
    let has_subject = session[call].kind == Kind::ToolCall && session.has(call, Part::Subject);
    let subject = has_subject.then(|| session.read_start(call, Part::Subject, OPENING_BYTES))?;
    let in_project = session.about.cwd.as_deref().and_then(|cwd| subject.strip_prefix(cwd)?.strip_prefix(['/', '\\']));
    Some(in_project.unwrap_or(&subject).to_owned())
}

/// The estimated size of these items' text for the model: `~1.2k tokens`.
pub fn size(session: &Session, items: impl IntoIterator<Item = ItemId>) -> String {
    format!("~{} tokens", thousands(estimate_tokens(items.into_iter().map(|id| u64::from(session[id].size)).sum())))
}

/// `line 8`, or `item 8` in a database.
pub fn line(session: &Session, id: ItemId) -> String {
    session[id].line().map_or_else(|| format!("item {id}"), |line| format!("line {line}"))
}

/// What stands in place of the model's text, if it has none.
pub fn model_gap(delivery: Delivery, presence: Presence) -> Option<String> {
    match (delivery, presence) {
        (Delivery::Never, Presence::Left(exit)) => Some(format!("{}: {}", delivery.phrase(), exit.why.into_str())),
        (Delivery::Never | Delivery::Unknown, _) => Some(delivery.phrase()),
        (Delivery::Sent(_) | Delivery::Pending, _) => None,
    }
}

/// What the model takes the item for.
pub fn model_label(item: &Item) -> &'static str {
    match (item.kind, item.role) {
        (Kind::ToolCall, _) => "call",
        (Kind::Thinking, _) => "think",
        (_, Role::Assistant) => "reply",
        (_, Role::Tool) => "result",
        (_, role) => role.into_str(),
    }
}

/// What an item is, in the room of a role's name.
pub fn stored_label(item: &Item) -> &'static str {
    if item.axis == Axis::Message { model_label(item) } else { "note" }
}

/// The label of an item that neither side has.
pub fn entry_label(item: &Item) -> String {
    match item.kind {
        Kind::Unknown if item.is(Marks::DAMAGED) => "damaged line".into(),
        Kind::Unknown => "unknown record".into(),
        _ => format!("{}, only stored", item.axis.into_str()),
    }
}

/// Whether the item's error flag reached the model, and the words for that. `None` if it has none, or nothing tells.
pub fn error_flag(session: &Session, id: ItemId) -> Option<(bool, &'static str)> {
    let is_carried = session[id].is(Marks::ERROR_FLAG).then(|| session.first_request(id)?.carries_flag)??;
    Some((is_carried, if is_carried { "marked as an error" } else { "not marked as an error" }))
}

/// A status that is worth saying, and how grave it is.
pub fn status(status: Status) -> Option<(Level, String)> {
    match status {
        Status::None | Status::Ok => None,
        Status::Failed | Status::NoSuchTool => Some((Level::Error, format!("✗ {}", status.into_str()))),
        _ => Some((Level::Warning, status.into_str().into())),
    }
}

/// Whole turns leave the context together, and it is enough to say so at their prompts.
pub fn leaves_with_turn(item: &Item, exit: Exit) -> bool {
    matches!(exit.why, Why::Compacted | Why::Branch) && item.kind != Kind::Prompt
}
