//! The help: how to read the rows, and the keys in force.

use ratatui::style::Style;

use crate::rules::Level;
use crate::session::{Axis, Screen};
use crate::tui::inspector::scene::Scene;
use crate::tui::keys::{Binding, GROUPS};
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, look_of};
use crate::view::Sides;

pub fn describe(page: &mut Page, scene: &Scene) {
    page.note("The left side is what the harness showed you. The right side is what went to the model.");
    page.columns(36, |page| marks(page, scene), |page| axes(page, scene));
    let (first, second) = GROUPS.split_at(GROUPS.len().div_ceil(2));
    page.columns(58, |page| keys(page, scene, first), |page| keys(page, scene, second));
}

fn marks(page: &mut Page, scene: &Scene) {
    page.heading("Marks");
    let sides = Sides::ALL.map(|sides| ((sides.mark(), sides.role()), sides.meaning()));
    let others = [
        (look_of(Level::Error), "an error was found"),
        (look_of(Level::Warning), "a warning was found"),
        (("▸", Role::Muted), Screen::Collapsed.phrase()),
        (("⋯", Role::Muted), "calls that agree, folded"),
        (("┆", Role::Muted), "sent, and out of the context now"),
    ];
    for ((mark, role), meaning) in sides.into_iter().chain(others) {
        page.labelled(&scene.styled(mark, role), 3, &Rich::new(meaning, Style::new()), None);
    }
}

fn axes(page: &mut Page, scene: &Scene) {
    page.heading("Axes");
    for axis in [Axis::Message, Axis::Entry, Axis::Notification] {
        page.field(axis.into_str(), axis.meaning());
    }
    page.space();
    page.prose(&scene.styled("Rows that agree are quiet. Colour marks a difference.", Role::Muted));
}

fn keys(page: &mut Page, scene: &Scene, groups: &[(&str, &[Binding])]) {
    for (name, bindings) in groups {
        page.heading(name);
        for binding in *bindings {
            let keys: Vec<String> = scene.keymap.keys(binding.action).map(|key| key.to_string()).collect();
            page.labelled(
                &scene.styled(&keys.join("  "), Role::Accent),
                19,
                &Rich::new(binding.help, Style::new()),
                None,
            );
        }
    }
}
