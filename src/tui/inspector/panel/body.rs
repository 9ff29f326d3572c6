//! One of an item's texts in full, a bounded stretch at a time.

use ratatui::style::Style;

use crate::session::{ItemId, Kind, Part};
use crate::text::json::Document;
use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::stretch;
use crate::tui::page::Page;
use crate::tui::rich::{Rich, ansi, json, markdown};

/// Shows the stretch with this number.
pub fn show(page: &mut Page, scene: &Scene, id: ItemId, part: Part, number: usize) {
    let described = scene.session.text(id, part);
    let kind = scene.session[id].kind;
    let text = stretch::read(scene.session, &described, number);
    let stretches = stretch::count(&described);
    let is_data = matches!(part, Part::Raw | Part::Details) || (kind == Kind::ToolCall && part == Part::Screen);
    let mut body = match (part, kind) {
        _ if is_data && Document::parse(text.as_str()).is_some() => json::render(&text, scene.theme),
        (Part::Screen, Kind::Reply | Kind::Summary) if stretches == 1 => {
            markdown::render(&text, Style::new(), scene.theme)
        }
        (Part::Screen, _) => ansi::render(&text, Style::new()),
        _ => Rich::new(&text, Style::new()),
    };
    scene.highlight(&mut body);
    match body.is_empty() {
        true => page.note("No text."),
        false => page.body(&body),
    }
}
