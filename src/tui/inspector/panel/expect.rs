//! The lines that would mark a source as expected.

use ratatui::style::Style;

use crate::session::Source;
use crate::tui::inspector::scene::Scene;
use crate::tui::keys::Action;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::view::{expectation, sources};

pub fn describe(page: &mut Page, scene: &Scene, source: Source) {
    page.heading(&format!("Source: {}", sources::label(scene.session, source)));
    page.space();
    page.body(&Rich::new(expectation::lines(scene.session, source).trim_end(), Style::new()));
    page.space();
    page.note(&format!(
        "{} copies these lines. Put them into your config.toml, or into a file that you name with --expect. It is \
         then an error when they do not hold, and text that is expected raises no hidden-but-sent warning.",
        scene.keymap.label(Action::Copy)
    ));
}
