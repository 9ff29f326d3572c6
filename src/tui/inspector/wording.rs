//! Puts facts about items into words.

use std::ops::Range;
use std::path::Path;

use super::scene::Scene;
use crate::session::{Evidence, Exit, Fate, ItemId, Kind, Part, Presence, Screen, Session, Why};
use crate::source::FileId;
use crate::text::brief;

/// Its own title, else its project's folder, else its file.
pub fn session_name(session: &Session) -> String {
    let folder = session.about.cwd.as_deref().and_then(|cwd| cwd.rsplit(['/', '\\']).find(|name| !name.is_empty()));
    let file = || Path::new(session.store.name(FileId::default())).file_name()?.to_str();
    brief::excerpt(session.about.title.as_deref().or(folder).or_else(file).unwrap_or_default(), 120)
}

/// An item in one line.
pub fn title(session: &Session, id: ItemId) -> String {
    let part = if session[id].kind == Kind::ToolCall && session.has(id, Part::Subject) {
        Part::Subject
    } else {
        Part::Content
    };
    brief::excerpt(&format!("{} {}", session.name(id), session.read_start(id, part, 256)), 120)
}

pub fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::ToolCall => "call",
        Kind::ToolResult => "result",
        other => other.word(),
    }
}

pub fn why(why: Why) -> &'static str {
    match why {
        Why::Compacted => "compacted",
        Why::Edited => "edited",
        Why::Removed => "removed",
        Why::Branch => "other branch",
        Why::Expired => "expired",
    }
}

pub fn departure(exit: Exit) -> String {
    let what = if exit.why == Why::Branch { "left on another branch" } else { why(exit.why) };
    format!("{what} before request {}", exit.request)
}

/// Stretches of requests, as `1-3, 7`.
pub fn spans(stays: &[Range<u32>]) -> String {
    const MOST: usize = 6;
    let span = |stay: &Range<u32>| match stay.len() {
        0 | 1 => stay.start.to_string(),
        _ => format!("{}-{}", stay.start, stay.end - 1),
    };
    let more = (stays.len() > MOST).then(|| "…".to_owned());
    stays.iter().take(MOST).map(span).chain(more).collect::<Vec<_>>().join(", ")
}

pub fn screen(screen: Screen) -> &'static str {
    match screen {
        Screen::Shown => "shown",
        Screen::Collapsed => "shown only when opened up",
        Screen::Transient => "shown for a moment",
        Screen::Hidden => "not shown",
        Screen::Unknown => "not known if shown",
    }
}

pub fn fate(fate: Fate) -> String {
    match fate {
        Fate::Sent(number) => format!("first sent in request {number}"),
        Fate::Pending => "waits for the next request".into(),
        Fate::Never => "never sent".into(),
        Fate::Unknown => "not known if sent".into(),
    }
}

pub fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Log => "by the log",
        Evidence::Wire => "by the request itself",
    }
}

/// What an item is and what became of it.
pub fn fates(scene: &Scene, id: ItemId) -> String {
    let item = &scene.session[id];
    let basis = scene.session.evidence(id).map(|basis| format!(", {}", evidence(basis))).unwrap_or_default();
    let left = match scene.session.presence(id, scene.request()) {
        Presence::Left(exit) => format!(" · {}", departure(exit)),
        _ => String::new(),
    };
    format!(
        "{} · {} axis · {} · {}{basis}{left}",
        kind(item.kind),
        item.axis.word(),
        screen(item.screen),
        fate(scene.fate(id))
    )
}
