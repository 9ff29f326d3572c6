//! Puts facts about items into words.

use super::scene::Scene;
use crate::session::{Fate, ItemId, Kind, Part, Presence, Screen, Session};
use crate::text::brief;

pub fn session_name(session: &Session) -> String {
    brief::excerpt(session.title(), 120)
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

/// What an item is and what became of it.
pub fn fates(scene: &Scene, id: ItemId) -> String {
    let item = &scene.session[id];
    let basis = scene.session.evidence(id).map(|basis| format!(", {}", basis.phrase())).unwrap_or_default();
    let left = match scene.session.presence(id, scene.request()) {
        Presence::Left(exit) => format!(" · {exit}"),
        _ => String::new(),
    };
    format!(
        "{} · {} axis · {} · {}{basis}{left}",
        item.kind.short(),
        item.axis.word(),
        screen(item.screen),
        fate(scene.fate(id))
    )
}
