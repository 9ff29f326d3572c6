//! The session as a whole: where it comes from, and what its inputs cannot tell.

use std::collections::BTreeMap;

use ratatui::style::Style;

use crate::session::{Evidence, ItemId, Kind};
use crate::text::brief::{self, counted};
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::view::item::TITLE_CHARS;

const MAX_FILES: usize = 8;

pub fn describe(page: &mut Page, scene: &Scene) {
    facts(page, scene);
    evidence(page, scene);
    if !scene.session.about.caveats.is_empty() {
        page.heading("What this log cannot tell");
        scene
            .session
            .about
            .caveats
            .iter()
            .for_each(|caveat| page.prose(&Rich::new(&format!("• {caveat}"), Style::new())));
    }
    unknown_records(page, scene);
}

fn facts(page: &mut Page, scene: &Scene) {
    let session = scene.session;
    let about = &scene.session.about;
    page.heading(&brief::excerpt(session.title(), TITLE_CHARS));
    page.field("harness", &format!("{} {}", about.harness, about.version.as_deref().unwrap_or_default()));
    for (label, value) in [("session", &about.id), ("folder", &about.cwd)] {
        value.iter().for_each(|value| page.field(label, value));
    }
    session.store.files().take(MAX_FILES).for_each(|file| page.field("file", session.store.name(file)));
    if let more @ 1.. = session.store.files().skip(MAX_FILES).count() {
        page.field("", &format!("and {more} more"));
    }
    let mut models: Vec<_> =
        session.threads().flat_map(|(_, thread)| thread.requests()).map(|request| request.model).collect();
    let counts = [
        counted(session.len(), "item"),
        counted(models.len(), "request"),
        counted(session.threads().count() - 1, "sub-agent"),
    ];
    page.field("holds", &counts.join(", "));
    models.sort_unstable();
    models.dedup();
    let models: Vec<&str> = models.into_iter().map(|model| &session[model]).filter(|model| !model.is_empty()).collect();
    if !models.is_empty() {
        page.field("models", &models.join(", "));
    }
}

fn evidence(page: &mut Page, scene: &Scene) {
    let requests = || scene.session.threads().flat_map(|(_, thread)| thread.requests());
    let all = requests().count();
    let exact = requests().filter(|request| request.evidence == Evidence::Wire).count();
    page.heading("What the model's side rests on");
    if exact > 0 {
        let text =
            format!("{exact} of {} were seen as they were sent, so their contents are exact.", counted(all, "request"));
        page.prose(&Rich::new(&text, Style::new()));
    }
    if exact < all || all == 0 {
        let text = format!(
            "{} worked out from the log by the harness's known rules. That is a default, not proof: an extension can \
             rewrite a request and leave no trace. For proof, run the harness under `sightline record -- COMMAND`, and \
             open the log with `--wire FILE`.",
            if exact == 0 { "It is" } else { "The rest are" }
        );
        page.prose(&Rich::new(&text, Style::new()));
    }
}

fn unknown_records(page: &mut Page, scene: &Scene) {
    let session = scene.session;
    if session.unknown() == 0 {
        return;
    }
    let mut kinds: BTreeMap<&str, (ItemId, usize)> = BTreeMap::new();
    for id in session.ids().filter(|&id| session[id].kind == Kind::Unknown) {
        kinds.entry(session.name(id)).or_insert((id, 0)).1 += 1;
    }
    page.heading("Unknown records");
    page.note("These are damaged, or of a kind that this version cannot read. No verdict rests on them.");
    for (kind, (first, count)) in kinds.into_iter().take(100) {
        page.link(&scene.place(first), &Rich::new(&format!("{kind} ×{count}"), Style::new()), first);
    }
}
