//! What a harness's companion saw on the screen.

use crate::session::{Axis, Draft, Kind, Marks, Part, Screen};
use crate::text::json::Json;

/// The item for a capture's notification, status or widget; `None` for other events and for one that only clears.
pub fn notice(event: Json) -> Option<Draft<'static>> {
    let text = event.get("text");
    let level = event.get("level").word();
    let name = match event.get("type").word() {
        _ if text.is_empty() => return None,
        "notification" if matches!(level, "warning" | "error") => format!("{level} notification"),
        "notification" => "notification".into(),
        kind @ ("status" | "widget") => format!("{kind} {}", event.get("key").text()),
        _ => return None,
    };
    let draft = Draft::new(Kind::Note, text).name(name).axis(Axis::Notification).mark(Marks::CAPTURED);
    let draft = draft.with(Part::Details, event.get("from"));
    Some(match event.get("ui").is_false() {
        true => draft.because("An extension said this while the harness ran with no interface, so nobody got it."),
        false => {
            draft.screen(Screen::Transient).because("An extension showed this. The harness neither logs nor sends it.")
        }
    })
}
