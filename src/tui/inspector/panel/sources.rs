//! The lists of who fills the context, and of the hooks.

use std::cmp::Reverse;

use ratatui::style::Style;
use ratatui::text::Line;

use super::entry::Entry;
use crate::analysis::sources::SourceUse;
use crate::session::{ItemId, Kind, Marks};
use crate::text::brief::{counted, excerpt, spans, thousands};
use crate::tui::inspector::scene::Scene;
use crate::tui::lines::{fit, join};
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;
use crate::view::item::{self, opening};
use crate::view::sources::{self as words, HEADINGS};

/// The cells that the columns after the name take, and those of the two that a wide screen adds.
const FIGURES_WIDTH: usize = 50;
const MORE_FIGURES_WIDTH: usize = 30;
const NAME_WIDTHS: (usize, usize) = (12, 44);
const MAX_PREVIEWED: usize = 9;
const FULL_NAME_CHARS: usize = 300;

pub fn entries(scene: &Scene, only_hidden: bool) -> Vec<Entry> {
    let Some(sources) = scene.sources() else { return Vec::new() };
    let mut listed: Vec<(usize, &SourceUse)> = sources.list.iter().enumerate().collect();
    if only_hidden {
        listed.retain(|(_, used)| used.hidden_tokens > 0 || used.is_hidden && used.tokens == 0);
        listed.sort_by_key(|(_, used)| Reverse(used.hidden_tokens));
    }
    listed.into_iter().map(|(at, used)| Entry::Source(at, used.source)).collect()
}

pub fn heading(page: &mut Page, scene: &Scene) {
    let Some(sources) = scene.sources() else { return };
    page.prose(&Rich::new(&words::caption(scene.session, sources), Style::new()));
    let muted = scene[Role::Muted];
    page.line(columns(scene, HEADINGS.map(str::to_owned), [muted; 3], page.width()));
}

pub fn line(scene: &Scene, at: usize, width: usize) -> Line<'static> {
    let Some(sources) = scene.sources() else { return Line::default() };
    let used = &sources.list[at];
    let muted = scene[Role::Muted];
    let name = scene[if used.is_hidden { Role::ModelOnly } else { Role::Tool }];
    let styles = if used.tokens > 0 { [name, Style::new(), scene[Role::ModelOnly]] } else { [muted; 3] };
    let mut cells = words::row(scene.session, sources, used);
    cells[5] = used.items.len().to_string();
    columns(scene, cells, styles, width)
}

fn columns(scene: &Scene, cells: [String; 8], styles: [Style; 3], width: usize) -> Line<'static> {
    let [name, kind, tokens, share, total, items, screen, requests] = cells;
    let [name_style, figures_style, screen_style] = styles;
    let is_wide = width >= FIGURES_WIDTH + MORE_FIGURES_WIDTH + NAME_WIDTHS.1;
    let name_width = width.saturating_sub(FIGURES_WIDTH).clamp(NAME_WIDTHS.0, NAME_WIDTHS.1);
    let kind = if is_wide { format!(" {kind:12}") } else { String::new() };
    let rest = scene
        .styled(&kind, Role::Muted)
        .with(&format!(" {tokens:>7} {share:>6}"), figures_style)
        .with(&format!(" {total:>9} {items:>7}  "), scene[Role::Muted])
        .with(&format!("{screen:15}"), screen_style)
        .with(if is_wide { &requests } else { "" }, scene[Role::Muted]);
    join([fit(Rich::new(&name, name_style).line(name_width), name_width), rest.line(width.saturating_sub(name_width))])
}

pub fn describe(page: &mut Page, scene: &Scene, at: usize) {
    let session = scene.session;
    let Some(used) = scene.sources().map(|sources| &sources.list[at]) else { return };
    let held = match used.request_count() {
        0 => "in no request".to_owned(),
        count => format!("in {} ({})", counted(count, "request"), spans(&used.requests)),
    };
    let failed = if used.failed > 0 { format!(" · {} failed", used.failed) } else { String::new() };
    let facts = format!(
        "  {} · {held} · ~{} tokens in all{failed}",
        words::kind(used.source.origin),
        thousands(used.total_tokens)
    );
    let name = scene.styled(&excerpt(&session[used.source.name], FULL_NAME_CHARS), Role::Title);
    page.prose(&name.with(&facts, scene[Role::Muted]));
    used.largest.iter().for_each(|&id| preview(page, scene, id, &item::size(session, [id])));
}

pub fn describe_hook(page: &mut Page, scene: &Scene, at: usize) {
    let session = scene.session;
    let Some(hook) = scene.overview().map(|overview| &overview.hooks[at]) else { return };
    page.prose(&scene.styled(&excerpt(&session[hook.name], FULL_NAME_CHARS), Role::Title));
    for &id in hook.items.iter().rev().take(MAX_PREVIEWED) {
        let code = session.exit_code(id).filter(|&code| code != 0).map(|code| format!("exit {code}, "));
        preview(page, scene, id, &format!("{}{}", code.unwrap_or_default(), scene.delivery(id).phrase()));
    }
}

/// An item on one line, which its digit leads to.
fn preview(page: &mut Page, scene: &Scene, id: ItemId, lead: &str) {
    let session = scene.session;
    let text = opening(session, session.call_of(id).filter(|_| session[id].kind == Kind::ToolResult).unwrap_or(id));
    let text = if session[id].is(Marks::NO_OUTPUT) { "no output logged".to_owned() } else { text };
    page.short_link(&scene.place(id), &scene.styled(&format!("{lead}  "), Role::Muted).with(&text, Style::new()), id);
}
