//! Lays out and paints the picker.

use std::ops::Range;
use std::path::Path;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;

use super::{Mode, Picker};
use crate::discovery::{Found, Verdict};
use crate::rules::Level;
use crate::text::brief::{self, counted};
use crate::tui::fuzzy::Fuzzy;
use crate::tui::keys::Action;
use crate::tui::lines::{caption, fit, hints, inside, join, paint, paint_cursor, paint_frame, paint_thumb, spread};
use crate::tui::page::Page;
use crate::tui::rich::Rich;
use crate::tui::settings::Settings;
use crate::tui::theme::{Role, Theme, look_of};
use crate::view::findings::count_and_source;

/// From this width the preview stands beside the list, and from this height below it.
const WIDE: u16 = 140;
const TALL: u16 = 20;

#[derive(Default)]
pub struct View {
    /// Text without a frame.
    texts: Vec<(Rect, Vec<Line<'static>>)>,
    list: Rect,
    preview: Rect,
    title: String,
    /// Between the header and the hints.
    pub body: Rect,
    /// The rows in view, of how many.
    shown: (Range<usize>, usize),
    cursor: Option<u16>,
}

impl View {
    /// Divides the screen, and fills what stands around the list.
    pub fn within(area: Rect, picker: &Picker, settings: &Settings) -> Self {
        let theme = settings.theme();
        let padded = area.inner(Margin::new(1, 0));
        let width = usize::from(padded.width);
        let notice = notice(picker, theme, width);
        let notice_height =
            if picker.mode == Mode::Latest { area.height } else { area.height / 3 }.min(notice.len() as u16);
        let heights =
            [Constraint::Length(1), Constraint::Length(notice_height), Constraint::Fill(1), Constraint::Length(1)];
        let [header, above, body, footer] = Layout::vertical(heights).areas(padded);
        let body = Rect { x: area.x, width: area.width, ..body };
        let [list, preview] = match body {
            _ if !picker.shows_list() => [Rect::ZERO; 2],
            _ if body.width >= WIDE => Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(body),
            _ if body.height >= TALL => Layout::vertical([Constraint::Fill(3), Constraint::Fill(2)]).areas(body),
            _ => [body, Rect::ZERO],
        };
        let texts = vec![
            (header, vec![heading(picker, theme, width)]),
            (above, notice),
            (footer, vec![keys(picker, settings, width)]),
        ];
        Self {
            texts,
            list,
            preview,
            body,
            title: match &picker.selection {
                Some(label) => format!("Sessions: {}", brief::excerpt(label, 60)),
                None if picker.samples.is_some() => "Samples".into(),
                None => "Sessions".into(),
            },
            ..Self::default()
        }
    }

    pub fn fill(&mut self, picker: &Picker, settings: &Settings) {
        let theme = settings.theme();
        let choices = &picker.choices;
        let fuzzy = Fuzzy::new(picker.query.text());
        let inner = inside(self.list);
        let sessions = choices.in_view(self.rows());
        let columns = Columns::of(sessions.iter().map(AsRef::as_ref), usize::from(inner.width));
        let mut rows: Vec<Line> = sessions.iter().map(|session| columns.row(session, picker, &fuzzy, theme)).collect();
        if rows.is_empty() && choices.counts().1 > 0 {
            rows.push(Line::styled("Nothing matches.", theme[Role::Muted]));
        }
        self.shown = (choices.range(self.rows()), choices.counts().0);
        self.cursor = (0..inner.height).find(|&row| choices.distance_to(usize::from(row)) == Some(0));
        self.texts.push((inner, rows));
        if let Some(session) = choices.chosen().filter(|_| !self.preview.is_empty()) {
            let area = inside(self.preview);
            self.texts.push((area, preview(session, picker, theme, usize::from(area.width))));
        }
    }

    /// How many sessions fit.
    pub fn rows(&self) -> usize {
        usize::from(inside(self.list).height)
    }

    pub fn row_at(&self, position: Position) -> Option<usize> {
        let inner = inside(self.list);
        inner.contains(position).then(|| usize::from(position.y - inner.y))
    }

    pub fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        for (area, title) in [(self.list, self.title.as_str()), (self.preview, "Preview")] {
            if area.width > 2 && area.height > 1 {
                paint_frame(frame, area, theme);
                let edge = Rect { x: area.x + 1, width: area.width - 2, height: 1, ..area };
                caption(frame, edge, &Rich::new(title, theme[Role::Title]).line(usize::from(area.width)), theme);
            }
        }
        if let Some(y) = self.cursor.map(|row| self.list.y + 1 + row) {
            paint_cursor(frame, self.list, y, theme);
        }
        self.texts.iter().for_each(|(area, lines)| paint(frame, *area, lines));
        paint_thumb(frame, self.list, self.shown.0.clone(), self.shown.1, theme);
    }
}

fn heading(picker: &Picker, theme: &Theme, width: usize) -> Line<'static> {
    let name = Rich::new("sightline  ", theme[Role::Title]).line(width);
    if picker.mode == Mode::Latest {
        return name;
    }
    let count = match (picker.listing.remaining, picker.choices.counts()) {
        (None, _) => "looking…".into(),
        (Some(left @ 1..), (_, all)) => format!("{all} so far, {left} to read"),
        _ if picker.samples.is_some() => String::new(),
        (_, (matching, all)) if matching < all => format!("{matching} of {all}"),
        (_, (_, all)) => counted(all, "session"),
    };
    let invitation = if picker.query.text().is_empty() && picker.shows_list() { "type to filter" } else { "" };
    let filter = [
        name,
        Rich::new("❯ ", theme[Role::Accent]).line(2),
        picker.query.line(width / 2),
        Rich::new(invitation, theme[Role::Muted]).line(width),
    ];
    spread(join(filter), Rich::new(&count, theme[Role::Muted]).line(width), width)
}

/// What could not be read, and where it has looked while there is nothing to open.
fn notice(picker: &Picker, theme: &Theme, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(theme, width);
    if let [first, others @ ..] = &picker.listing.failures[..] {
        let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        page.prose(&Rich::new(&format!("Could not read {first}{more}."), theme[Role::Warning]));
    }
    let lead = match picker.mode {
        Mode::Latest => {
            format!("Waiting for a session in {}. Start your agent there, and it opens here.", short(&picker.here))
        }
        Mode::Choose if picker.samples.is_some() => {
            "No sessions were found. Try a sample, or run `sightline tour`.".into()
        }
        Mode::Choose => return page.content.lines.into_iter().map(|(line, _)| line).collect(),
    };
    page.prose(&Rich::new(&lead, Style::new()));
    page.note(&format!("Looked in {}", picker.places.iter().map(|place| short(place)).collect::<Vec<_>>().join(", ")));
    page.content.lines.into_iter().map(|(line, _)| line).collect()
}

fn keys(picker: &Picker, settings: &Settings, width: usize) -> Line<'static> {
    use Action::{Back, Compare, Down, NextTab, Open, Up};
    let choose = (&[Up, Down][..], "choose");
    let leave = match picker.query.text() {
        _ if picker.survey.is_some() => "back",
        "" if picker.marked.is_some() => "unmark",
        "" => "quit",
        _ => "clear",
    };
    let leave = (&[Back][..], leave);
    let compare = (&[Compare][..], if picker.marked.is_some() { "compare with A" } else { "compare" });
    let all = match picker.mode {
        _ if let Some(comparison) = &picker.comparison => comparison.hints(),
        Mode::Latest => vec![leave],
        Mode::Choose if picker.shows_survey() => vec![choose, (&[Open], "its sessions"), leave],
        Mode::Choose if picker.selection.is_some() => vec![choose, (&[Open], "open"), compare, leave],
        Mode::Choose => vec![choose, (&[Open], "open"), compare, (&[NextTab], "across sessions"), leave],
    };
    match &picker.trouble {
        _ if picker.awaits_survey => {
            Rich::new("Finding all sessions first…", settings.theme()[Role::Muted]).line(width)
        }
        Some(trouble) => Rich::new(trouble, settings.theme()[Role::Error]).line(width),
        None => hints(&all, &settings.keymap, settings.theme(), width),
    }
}

fn short(path: &Path) -> String {
    let under_home = std::env::home_dir().and_then(|home| path.strip_prefix(home).ok());
    under_home.map_or_else(|| path.to_owned(), |rest| Path::new("~").join(rest)).display().to_string()
}

struct Columns {
    harness: usize,
    project: usize,
    width: usize,
}

impl Columns {
    fn of<'a>(sessions: impl Iterator<Item = &'a Found> + Clone, width: usize) -> Self {
        let harness = sessions.clone().map(|session| session.about.harness.len()).max().unwrap_or(0);
        let project = sessions.map(|session| Rich::new(session.project(), Style::new()).width()).max().unwrap_or(0);
        Self { harness, project: project.min(width / 5), width }
    }

    fn row(&self, session: &Found, picker: &Picker, fuzzy: &Fuzzy, theme: &Theme) -> Line<'static> {
        let cell = |text: &str, style: Style, width: usize| {
            fit(fit(Rich::new(text, style).line(self.width), width), width + 2)
        };
        let mut title = Rich::new(session.about.title.as_deref().unwrap_or_default(), Style::new());
        title.overlay(&fuzzy.ranges(title.text()), theme[Role::Match]);
        let project = theme[if session.is_in(&picker.here) { Role::Accent } else { Role::Muted }];
        let is_marked = picker.marked.as_ref() == Some(&session.file.target);
        let left = [
            cell(session.about.harness, theme[Role::Tool], self.harness),
            cell(session.project(), project, self.project),
            Rich::new(if is_marked { "[A] " } else { "" }, theme[Role::Accent]).line(self.width),
            title.line(self.width),
        ];
        let counts = match picker.shown().verdict(&session.file.target) {
            None => Rich::new("…", theme[Role::Muted]),
            Some(Err(_)) => Rich::new("unreadable", theme[Role::Warning]),
            Some(Ok(verdict)) => tally(&verdict, theme),
        };
        let age = match session.is_live() {
            _ if picker.samples.is_some() => Rich::default(),
            true => Rich::new("  ● live", theme[Role::Ok]),
            false => Rich::new(&format!("{:>8}", brief::age(session.age())), theme[Role::Muted]),
        };
        spread(join(left), join([counts.line(self.width), age.line(self.width)]), self.width)
    }
}

fn tally(verdict: &Verdict, theme: &Theme) -> Rich {
    let mut counts = Rich::default();
    for (level, count) in
        [(Level::Error, verdict.errors), (Level::Warning, verdict.warnings)].into_iter().filter(|&(_, count)| count > 0)
    {
        let (mark, role) = look_of(level);
        counts.append_apart(&Rich::new(&format!("{mark} {count}"), theme[role]));
    }
    if counts.is_empty() { Rich::new("✓", theme[Role::Ok]) } else { counts }
}

fn preview(session: &Found, picker: &Picker, theme: &Theme, width: usize) -> Vec<Line<'static>> {
    let mut page = Page::new(theme, width);
    let file = &session.file;
    let verdict = picker.shown().verdict(&session.file.target);
    let requests = verdict.iter().flatten().map(|verdict| counted(verdict.requests as usize, "request")).next();
    let folder = session.about.cwd.as_ref().map(|cwd| short(Path::new(cwd)));
    let facts = [folder, requests, (file.size > 0).then(|| brief::bytes(file.size)), session.about.id.clone()];
    page.line(Rich::new(&facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), theme[Role::Muted]).line(width));
    let entry = |page: &mut Page, mark: &str, role: Role, text: Rich| {
        let lines = text.fold(width.saturating_sub(2).max(1), 3).0.into_iter().zip([mark, "", ""]);
        lines.for_each(|(line, mark)| page.line(join([fit(Rich::new(mark, theme[role]).line(2), 2), line])));
    };
    match verdict {
        None => page.note("Checking…"),
        Some(Err(cause)) => entry(&mut page, "!", Role::Warning, Rich::new(&cause, Style::new())),
        Some(Ok(verdict)) => {
            for (finding, source) in &verdict.findings {
                let (mark, role) = look_of(finding.level);
                let source = count_and_source(finding, finding.count(), source);
                let text = Rich::new(finding.rule.name, theme[role]).with(&format!("  {source}"), theme[Role::Muted]);
                entry(&mut page, mark, role, text.with(&format!("  {}", finding.message), Style::new()));
            }
            page.heading("How it ends");
            entry(&mut page, "❯", Role::Prompt, Rich::new(&verdict.last_prompt, theme[Role::Prompt]));
            entry(&mut page, "", Role::Text, Rich::new(&verdict.last_reply, Style::new()));
        }
    }
    page.content.lines.into_iter().map(|(line, _)| line).collect()
}
