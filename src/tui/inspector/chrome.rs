//! What stands around the rows: the header, the frame's captions, the status and the hints.

use ratatui::style::Style;
use ratatui::text::Line;

use super::filter::{Filter, failure_of};
use super::scene::Scene;
use super::search::Scope;
use super::{Inspector, Page, Prompt, agents};
use crate::engine::Phase;
use crate::rules::Level;
use crate::session::{Answer, Evidence, ThreadId};
use crate::source::Progress;
use crate::text::brief::{self, counted};
use crate::tui::keys::Action;
use crate::tui::lines::{self, banner, join, spread};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, look_of};
use crate::view::Words;
use crate::view::item::TITLE_CHARS;
use crate::view::overview::Failed;

#[derive(Default)]
pub struct Chrome {
    pub header: Vec<Line<'static>>,
    pub screen_title: Line<'static>,
    /// Also the title of a single column.
    pub model_title: Line<'static>,
    /// On the frame's lower edge: the filter, and whether the view follows.
    pub position: Line<'static>,
    /// Also there: what the model's side rests on.
    pub evidence: Line<'static>,
    /// In place of the rows, if there are none.
    pub empty: Vec<Line<'static>>,
    pub rows: usize,
    pub status: Vec<Line<'static>>,
    pub hints: Line<'static>,
}

impl Chrome {
    pub fn of(inspector: &Inspector, scene: &Scene) -> Self {
        let width = usize::from(inspector.areas.header.width);
        let second = match (&scene.log.state.phase, &inspector.shares) {
            (Phase::Reading(progress), _) => progress_line(scene, *progress, width),
            (Phase::Failed(cause), _) => scene.styled(&format!("✗ {cause}"), Role::Error).line(width),
            _ if inspector.page == Page::Overview => totals(scene, width),
            (_, Some((_, shares))) => shares.line(scene, width),
            (_, None) => Line::default(),
        };
        let rows = inspector.transcript.len(scene);
        let position = position(inspector, scene);
        let evidence = evidence(scene, width.saturating_sub(position.width() + 6));
        Self {
            header: vec![title(inspector, scene, width), second],
            screen_title: scene.styled(scene.term("You saw"), Role::Title).line(width),
            model_title: model_title(inspector, scene).line(width),
            position: position.line(width),
            evidence: evidence.line(width),
            empty: if rows == 0 { empty(inspector, scene) } else { Vec::new() },
            rows,
            status: status(inspector, scene, width),
            hints: last_line(inspector, scene, width),
        }
    }
}

fn title(inspector: &Inspector, scene: &Scene, width: usize) -> Line<'static> {
    let mut right = match &inspector.replay {
        Some(replay) => scene.styled(&replay.label(), Role::Accent),
        None if inspector.is_live(scene.log) => scene.styled("● live", Role::Ok),
        None => Rich::default(),
    };
    if scene.thread().last_request() > 0 {
        let role = if scene.view.request.is_some() { Role::Accent } else { Role::Muted };
        right.append_apart(
            &scene.styled(&format!("request {}/{}", scene.request(), scene.thread().last_request()), role),
        );
    }
    right.append_apart(&counts(inspector, scene, width >= 76));
    let mut left = if width >= 100 { scene.styled("sightline  ", Role::Accent) } else { Rich::default() };
    if !scene.session.about.harness.is_empty() {
        left.push(&format!("{} · ", scene.session.about.harness), scene[Role::Muted]);
    }
    let name = brief::excerpt(scene.session.title(), TITLE_CHARS);
    if scene.view.thread == ThreadId::MAIN {
        left.push(&name, scene[Role::Title]);
    } else {
        left.push(&format!("{} › ", brief::excerpt(&name, width / 8)), scene[Role::Muted]);
        left.push(&agents::title(scene.session, scene.view.thread), scene[Role::Title]);
    }
    spread(left.line(width), join([" ".into(), right.line(width)]), width)
}

fn counts(inspector: &Inspector, scene: &Scene, in_words: bool) -> Rich {
    let mut counts = Rich::default();
    for level in [Level::Error, Level::Warning] {
        let causes: Vec<_> = scene.causes().filter(|first| first.level == level).collect();
        let Some(first) = causes.first() else { continue };
        let (mark, role) = look_of(level);
        let words = if in_words { counted(causes.len(), level.into_str()) } else { causes.len().to_string() };
        counts.append_apart(&Rich::new(&format!("{mark} {words}"), scene[role].bold()));
        // Beside several causes, a number of times would not say whose it is.
        if causes.len() == 1
            && let times @ 2.. = scene.count(&first.group)
        {
            counts.push(&format!(" ×{times}"), scene[role].not_bold());
        }
    }
    if counts.is_empty() && !scene.view.masked && scene.log.is_settled() && inspector.replay.is_none() {
        counts.push("no warnings", scene[Role::Ok]);
    } else if scene.log.state.phase == Phase::Checking {
        counts.push("checking…", scene[Role::Muted]);
    }
    if scene.session.unknown() > 0 {
        counts.append_apart(&scene.styled(&format!("? {} unknown", scene.session.unknown()), Role::Changed));
    }
    counts
}

fn progress_line(scene: &Scene, progress: Progress, width: usize) -> Line<'static> {
    let length = (width / 4).min(48);
    let filled = (length as u64 * progress.done.min(progress.total)).checked_div(progress.total).unwrap_or(0) as usize;
    let sizes = format!(" {} of {}", brief::bytes(progress.done), brief::bytes(progress.total));
    let bar = scene.styled("reading ", Role::Muted).with(&"━".repeat(filled), scene[Role::Accent]);
    bar.with(&"·".repeat(length - filled), scene[Role::Border]).with(&sizes, scene[Role::Muted]).line(width)
}

/// As many of the session's figures as fit. The first ones give way, since the page below repeats them.
fn totals(scene: &Scene, width: usize) -> Line<'static> {
    let figures = scene.overview().map_or(&[][..], |overview| &overview.totals);
    let from = |start| scene.rich(&Words::join(figures[start..].iter().cloned(), " · "));
    (0..figures.len()).map(from).find(|line| line.width() <= width).unwrap_or_default().line(width)
}

fn model_title(inspector: &Inspector, scene: &Scene) -> Rich {
    let has_both = inspector.transcript.columns().is_single && scene.is_screen_known();
    let sides = if has_both { "You saw · the model got" } else { "The model got" };
    let mut title = scene.styled(scene.term(sides), Role::Title);
    if let Some(request) = scene.view.request.and_then(|number| scene.thread().request(number)) {
        title.push(&format!(" {} {}", scene.term("in request"), scene.request()), scene[Role::Accent]);
        match request.answer {
            Answer::Given => {}
            Answer::Aborted => title.push(" · aborted", scene[Role::Warning]),
            Answer::Failed => title.push(" · failed", scene[Role::Error]),
        }
        if !scene.session[request.model].is_empty() {
            title.push(&format!(" · {}", &scene.session[request.model]), scene[Role::Muted]);
        }
    }
    if !scene.is_screen_known() {
        title.push(" · the screen is not known", scene[Role::Muted]);
    }
    title
}

fn position(inspector: &Inspector, scene: &Scene) -> Rich {
    if inspector.page == Page::Overview {
        return Rich::default();
    }
    let Filter { differences, axis, only, bookkeeping, .. } = inspector.arrangement().filter;
    let mut position = scene.styled(if differences { "differences only" } else { "" }, Role::Accent);
    if let Some(axis) = axis {
        position.append_apart(&scene.styled(&format!("axis: {}", axis.into_str()), Role::Accent));
    }
    if let Some(only) = only {
        let label = format!("only {}", brief::excerpt(&only.label(scene.session), 40));
        position.append_apart(&scene.styled(&label, Role::Accent));
    }
    if inspector.arranging.is_awaited() {
        position.append_apart(&scene.styled("working…", Role::Muted));
    }
    if bookkeeping {
        position.append_apart(&scene.styled("with bookkeeping", Role::Accent));
    }
    if let Some(search) = scene.search.filter(|_| inspector.prompt.is_none()) {
        let found = format!("“{}” in {}", brief::excerpt(&search.query, 16), counted(search.hits().len(), "row"));
        position.append_apart(&scene.styled(&found, Role::Accent));
    }
    let end = scene.keymap.label(Action::End);
    match inspector.transcript.unseen(scene).filter(|_| inspector.replay.is_none()) {
        Some(0) if inspector.is_live(scene.log) => {
            position.append_apart(&scene.styled(&format!("paused · {end} follows"), Role::Muted))
        }
        Some(new @ 1..) => position.append_apart(&scene.styled(&format!("↓ {new} new · {end} follows"), Role::Accent)),
        _ => {}
    }
    position
}

fn evidence(scene: &Scene, room: usize) -> Rich {
    let Some(lines) = scene.session.about.server_lines else { return basis(scene, room) };
    let role = if lines.joined == 0 { Role::Warning } else { Role::Muted };
    let mut text = scene.styled(&format!("app-log: {} of {} joined", lines.joined, lines.total), role);
    text.append_apart(&basis(scene, room.saturating_sub(2 * text.width())));
    if text.width() <= room { text } else { Rich::default() }
}

fn basis(scene: &Scene, room: usize) -> Rich {
    let is_exact = scene.thread().request(scene.request()).is_some_and(|request| request.evidence == Evidence::Wire);
    let caveats = match scene.session.about.caveats.len() {
        0 => String::new(),
        count => format!(" · {} ({})", counted(count, "caveat"), scene.keymap.label(Action::About)),
    };
    let basis = if is_exact { Evidence::Wire } else { Evidence::Log }.phrase();
    let advice = if is_exact { "" } else { " · sightline record gives proof" };
    let wordings = [format!("{basis}{advice}{caveats}"), format!("{basis}{caveats}"), basis.to_owned()];
    let mut wordings = wordings.iter().map(|text| scene.styled(text, Role::Muted));
    wordings.find(|text| text.width() <= room / 2 || (text.text() == basis && text.width() <= room)).unwrap_or_default()
}

fn empty(inspector: &Inspector, scene: &Scene) -> Vec<Line<'static>> {
    let text = match inspector.transcript.rows().filter() {
        _ if matches!(scene.log.state.phase, Phase::Reading(_)) => "Reading…".to_owned(),
        _ if inspector.arranging.is_awaited() => "Working…".to_owned(),
        filter if filter == Filter::default() => "Nothing yet. Rows appear as the log grows.".to_owned(),
        _ => format!("No row passes the filter. {} clears it.", scene.keymap.label(Action::Back)),
    };
    let width = inspector.transcript.columns().whole;
    vec![banner(scene.styled(&text, Role::Muted).line(width), " ", Style::new(), width)]
}

/// The finding on the row under the cursor, or else its delivery.
fn status(inspector: &Inspector, scene: &Scene, width: usize) -> Vec<Line<'static>> {
    let row = inspector.transcript.current().filter(|row| scene.exists(row.first) && !scene.view.masked);
    let Some(id) = row.map(|row| row.first) else { return Vec::new() };
    let failure = failure_of(scene.log, id).filter(|_| scene.view.horizon.is_none());
    let finding = scene.findings(id).next().filter(|found| failure.is_none() || found.level != Level::Note);
    let text = match (finding, failure) {
        _ if row.is_some_and(|row| row.is_calls) => {
            let text = format!("{}: calls that went as usual, and on which the sides agree", scene.place(id));
            scene.styled(&text, Role::Muted)
        }
        (Some(finding), _) => {
            let (mark, role) = look_of(finding.level);
            let style = if finding.level == Level::Note { scene[Role::Muted] } else { Style::new() };
            let mut lead = Rich::new(&format!("{mark} {}: ", scene.place(id)), scene[role].bold());
            if let times @ 2.. = scene.count(&finding.group) {
                lead.push(&format!("{} · ", scene.count_and_source(finding, times)), scene[role].not_bold());
            }
            lead.with(&brief::excerpt(&finding.message, 600), style)
        }
        (None, Some(failure)) => {
            let mut text = scene.styled(&format!("{}: failed · ", scene.place(id)), Role::Muted);
            text.append(&scene.rich(&Failed::of(scene.session, failure).outcome(scene.session, failure)));
            text.with(&format!(" · {}", failure.what(scene.session)), scene[Role::Muted])
        }
        (None, None) => scene.styled(&format!("{}: {}", scene.place(id), scene.delivery_line(id)), Role::Muted),
    };
    let height = usize::from(inspector.areas.status.height);
    let mut lines: Vec<Line> = text.wrap(width).take(height + 1).collect();
    if height > 0 && lines.len() > height {
        let overfull = lines.drain(height - 1..).flat_map(|line| line.spans.into_iter().chain([" ".into()])).collect();
        lines.push(lines::fit(overfull, width));
    }
    lines
}

/// What is being typed, else the answer to the last key, else the keys that are of most use now.
fn last_line(inspector: &Inspector, scene: &Scene, width: usize) -> Line<'static> {
    let (label, text, keys) = match (&inspector.prompt, &inspector.message) {
        (Some(Prompt::Search(text, Scope::Text)), _) => ("search text ", text, "tab titles   enter go   esc cancel"),
        (Some(Prompt::Search(text, Scope::Titles)), _) => ("search titles ", text, "tab text   enter go   esc cancel"),
        (Some(Prompt::Request(text)), _) => ("go to request ", text, "enter go   esc cancel"),
        (None, Some(message)) => return Rich::new(message, Style::new()).line(width),
        (None, None) => return lines::hints(&hints(inspector, scene), scene.keymap, scene.theme, width),
    };
    let keys = scene.styled(if width >= 70 { keys } else { "" }, Role::Muted);
    let typed = text.line(width.saturating_sub(label.len() + keys.width() + 2));
    spread(join([scene.styled(label, Role::Accent).line(width), typed]), keys.line(width), width)
}

fn hints(inspector: &Inspector, scene: &Scene) -> Vec<(&'static [Action], &'static str)> {
    use Action::*;
    if let Some(panel) = &inspector.panel {
        return panel.hints();
    }
    let mut hints: Vec<(&[Action], &str)> = Vec::new();
    if let Some(replay) = &inspector.replay {
        hints.push((&[Fold], if replay.due().is_some() { "pause" } else { "play" }));
        hints.extend([(&[Left, Right][..], "step"), (&[Slower, Faster], "speed"), (&[Replay], "leave")]);
        hints.extend([(&[PreviousRequest, NextRequest][..], "request"), (&[Open], "details"), (&[Help], "help")]);
        return hints;
    }
    if inspector.page == Page::Overview {
        hints.extend([(&[Up, Down][..], "choose"), (&[Open], "open"), (&[Overview], "split pane")]);
        hints.extend([(&[Search][..], "search"), (&[Tools], "tools"), (&[Diff], "diff"), (&[Quit], "quit")]);
        hints.push((&[Help], "help"));
        return hints;
    }
    if scene.search.is_some() {
        hints.push((&[Next], "next match"));
    } else if scene.causes().any(|first| first.level != Level::Note) {
        hints.push((&[Next], "next finding"));
    }
    let has_alarm = inspector.transcript.current().is_some_and(|row| scene.alarms(row.first).next().is_some());
    let is_folded = inspector.transcript.current().is_some_and(|row| row.is_calls);
    hints.push((
        &[Open],
        if is_folded {
            "unfold"
        } else if has_alarm {
            "why"
        } else {
            "details"
        },
    ));
    if scene.search.is_some() {
        hints.push((&[Back], "clear"));
    } else if scene.view.thread != ThreadId::MAIN {
        hints.push((&[Left], "parent"));
    } else if !inspector.trail.is_empty()
        || scene.view.request.is_some()
        || inspector.arrangement().filter.only.is_some()
    {
        hints.push((&[Back], "back"));
    }
    hints.push((&[Overview], "overview"));
    if scene.analysis().failures().next().is_some() {
        hints.push((&[NextFailure], "next failure"));
    }
    hints.push((
        &[Differences],
        if inspector.transcript.rows().filter().differences { "all rows" } else { "differences" },
    ));
    hints.extend([(&[PreviousRequest, NextRequest][..], "request"), (&[Search], "search")]);
    hints.extend([(&[PreviousTurn, NextTurn][..], "turn"), (&[Action::Filter], "filter"), (&[Diff], "diff")]);
    hints.push((&[Fold], "unfold"));
    if scene.session.threads().nth(1).is_some() {
        hints.push((&[Agents], "sub-agents"));
    }
    hints.extend([(&[Findings][..], "findings"), (&[Replay], "replay"), (&[Quit], "quit"), (&[Help], "help")]);
    hints
}
