//! The request in view against the one before: what came, what left and why, and the words that changed.

use ratatui::style::Style;
use ratatui::text::Line;

use super::entry::Entry;
use crate::analysis::diff::Change;
use crate::session::{ItemId, Part, Screen};
use crate::text::brief::{counted, thousands};
use crate::text::diff::{Span, TIMEOUT, marked_lines};
use crate::tui::inspector::scene::Scene;
use crate::tui::lines::spread;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::diff as words;
use crate::view::item::opening;

/// How much of a text a preview reads. Its row has the rest.
const PREVIEW_BYTES: usize = 8 << 10;
const COMPARED_BYTES: usize = 256 << 10;
const MAX_CHANGED_LINES: usize = 30;

/// What a compaction took of note, then what changed, what came, and all that left.
pub fn entries(scene: &Scene) -> Vec<Entry> {
    let Some(study) = scene.diff() else { return Vec::new() };
    // The one open failure should not be lost below sixty prompts.
    let mut lists: Vec<_> = study.gone.iter().collect();
    lists.sort_by_key(|list| list.lines.len());
    let gone = lists.into_iter().flat_map(|list| {
        let label = scene.styled(&format!("- {:13}", list.kind), Role::Changed);
        list.lines.iter().map(move |(id, text)| Entry::Gone(*id, label.clone().with(text, Style::new()).into()))
    });
    let mut changes = study.diff.changes.clone();
    changes.sort_by_key(|change| {
        (scene.session[change.item()].size == 0, change.after().is_none(), change.before().is_none())
    });
    gone.chain(changes.into_iter().map(Entry::Change)).collect()
}

pub fn heading(page: &mut Page, scene: &Scene) {
    let Some(study) = scene.diff().filter(|study| study.diff.to > 0) else { return };
    page.body(&scene.styled(&words::headline(scene.session, &study.diff), Role::Title));
    if let Some(cache) = words::cache_line(scene.session, &study.diff) {
        page.body(&scene.styled(&cache, if study.diff.cache_break.is_some() { Role::Changed } else { Role::Muted }));
    }
    if !study.gone.is_empty() {
        let lists: Vec<&str> = study.gone.iter().map(|list| list.heading.as_str()).collect();
        page.body(&Rich::new(&format!("The compaction took {}.", lists.join(", ")), Style::new()));
    }
}

fn role_of(change: Change) -> Role {
    match change {
        Change::Added(_) => Role::Ok,
        Change::Removed(_) => Role::Error,
        Change::Changed { .. } | Change::Moved(_) => Role::Changed,
    }
}

pub fn line(scene: &Scene, change: Change, width: usize) -> Line<'static> {
    let session = scene.session;
    let id = change.item();
    let reason = scene.diff().and_then(|study| words::reason(session, &study.diff, change));
    let name = scene.styled(&format!("{} {}  ", words::sign(change), words::part_name(session, id)), role_of(change));
    let is_hidden = session[id].screen == Screen::Hidden;
    let figures = scene
        .styled(if is_hidden { " hidden" } else { "" }, Role::ModelOnly)
        .with(&reason.map(|reason| format!(" {reason}")).unwrap_or_default(), scene[Role::Muted])
        .with(&format!(" {:>7}", format!("~{}", thousands(words::tokens(session, change)))), scene[Role::Muted]);
    spread(name.with(&opening(session, id), Style::new()).line(width), figures.line(width / 2), width)
}

pub fn describe(page: &mut Page, scene: &Scene, change: Change) {
    let session = scene.session;
    let exit = scene.diff().and_then(|study| study.diff.exit(session, change));
    if let Some((exit, by)) = exit.and_then(|exit| Some((exit, exit.by?))) {
        page.link("why", &Rich::new(&format!("{exit}, at {}", scene.place(by)), Style::new()), by);
    }
    match change {
        Change::Changed { before, after } => changed_lines(page, scene, before, after),
        _ => page.body(&Rich::new(&session.read_start(change.item(), Part::Model, PREVIEW_BYTES), scene[Role::Muted])),
    }
}

/// The lines that differ, in the marks of `git diff --word-diff`.
fn changed_lines(page: &mut Page, scene: &Scene, before: ItemId, after: ItemId) {
    let [old, new] = [before, after].map(|id| scene.session.read_start(id, Part::Model, COMPARED_BYTES));
    if old == new {
        return page.note("The texts begin alike. Open the row for all of it.");
    }
    let lines = marked_lines(&old, &new, TIMEOUT);
    for line in lines.iter().take(MAX_CHANGED_LINES) {
        let mut text = Rich::default();
        for (at, span) in line.iter().enumerate() {
            match span {
                Span::Same(same) => text.push(&shortened(same, at == 0, at + 1 == line.len()), Style::new()),
                Span::Removed(removed) => text.push(&format!("[-{removed}-]"), scene[Role::Error]),
                Span::Added(added) => text.push(&format!("{{+{added}+}}"), scene[Role::Ok]),
                Span::Skipped(count) => {
                    text.push(&format!("… {} the same", counted(*count, "line")), scene[Role::Muted])
                }
            }
        }
        page.body(&text);
    }
    if let more @ 1.. = lines.len().saturating_sub(MAX_CHANGED_LINES) {
        page.note(&format!("… {}", counted(more, "more line")));
    }
}

/// Unchanged words, cut down to those next to a change, so that the change in a long line is in view.
fn shortened(same: &str, is_first: bool, is_last: bool) -> String {
    const CONTEXT_BYTES: usize = 60;
    if same.len() <= 2 * CONTEXT_BYTES {
        return same.to_owned();
    }
    let start = if is_first && !is_last { "" } else { &same[..same.floor_char_boundary(CONTEXT_BYTES)] };
    let end = if is_last { "" } else { &same[same.floor_char_boundary(same.len() - CONTEXT_BYTES)..] };
    format!("{start}…{end}")
}
