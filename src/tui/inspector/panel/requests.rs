//! The list of requests: when each was made, how large it was, and how much of it the cache served.

use ratatui::style::Style;

use crate::session::Answer;
use crate::text::brief::{dollars, thousands};
use crate::text::time::clock;
use crate::tui::inspector::scene::Scene;
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::theme::Role;

/// The cells that the figures take, with room for a remark after the bar.
const FIGURES_WIDTH: usize = 64;
const MAX_BAR: usize = 48;

pub fn heading(page: &mut Page, scene: &Scene) {
    let is_estimated = scene.overview().is_some_and(|overview| overview.chart.is_estimated);
    let tokens = if is_estimated { "~tokens" } else { "tokens" };
    let heading = format!("request   time {tokens:>8}   change  cached  output     cost");
    page.line(scene.styled(&heading, Role::Muted).line(page.width()));
}

pub fn line(scene: &Scene, number: u32, width: usize) -> Rich {
    let (Some(overview), Some(request)) = (scene.overview(), scene.thread().request(number)) else {
        return Rich::default();
    };
    let (earlier, rest) = overview.chart.tokens.split_at(number as usize - 1);
    let tokens = rest[0];
    let usage = request.usage;
    let figure = |count: u32| if count > 0 { thousands(count) } else { "-".to_owned() };
    let time = Some(request.time).filter(|&time| time > 0).and_then(|time| clock(time, scene.zone)).unwrap_or_default();
    let change = match earlier.last() {
        Some(&before) if before > 0 && tokens > 0 => {
            format!("{}{}", if tokens < before { '-' } else { '+' }, thousands(tokens.abs_diff(before)))
        }
        _ => String::new(),
    };
    let cached = match usage.cached {
        0 => "-".to_owned(),
        cached => format!("{}%", u64::from(cached) * 100 / u64::from(usage.input.max(cached))),
    };
    let cost = usage.cost.map(|cost| cost.dollars()).filter(|&cost| cost > 0.0).map_or("-".to_owned(), dollars);
    let is_compacted = overview.compactions.binary_search_by_key(&number, |it| it.request).is_ok();
    let remark = match request.answer {
        Answer::Failed => scene.styled(" failed", Role::Error),
        Answer::Aborted => scene.styled(" aborted", Role::Warning),
        Answer::Given if is_compacted => scene.styled(" compacted", Role::Changed),
        Answer::Given => Rich::default(),
    };
    let room = width.saturating_sub(FIGURES_WIDTH).min(MAX_BAR) as u64;
    let length = (room * u64::from(tokens)).div_ceil(overview.chart.peak.max(1).into()) as usize;
    let mut line = scene
        .styled(&format!("{number:>7}  {time:>5} "), Role::Muted)
        .with(&format!("{:>8} ", figure(tokens)), Style::new())
        .with(&format!("{change:>8} {cached:>7} {:>7} {cost:>8}  ", figure(usage.output)), scene[Role::Muted])
        .with(&"━".repeat(length), scene[Role::Tool]);
    line.append(&remark);
    line
}
