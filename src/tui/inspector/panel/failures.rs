//! The preview of a failure: what ran, what it said, whether the model was told, and what came of it.

use ratatui::style::Style;

use super::envelope;
use crate::session::Part;
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::{Rich, ansi};
use crate::tui::theme::Role;
use crate::view::item::title;
use crate::view::overview::Failed;

const OUTPUT_BYTES: usize = 4 << 10;

pub fn describe(page: &mut Page, scene: &Scene, failed: &Failed) {
    let session = scene.session;
    let Some(failure) = scene.analysis().failure(session, failed.witness) else { return };
    match failure.call {
        Some(call) => page.link("call", &Rich::new(&title(session, call), Style::new()), call),
        None => page.field("what", &failure.name(session)),
    }
    page.link("failed with", &Rich::new(&failure.what(session), Style::new()), failure.witness);
    page.rich_field("model", &envelope::delivery(scene, failed.told));
    envelope::sequel(page, scene, failure);
    page.space();
    page.body(&ansi::render(&session.read_start(failure.witness, Part::Content, OUTPUT_BYTES), scene[Role::Muted]));
}
