//! What recurs across the listed sessions. They are read in the background, and each line leads to its sessions.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use crate::engine::{Control, Inputs, load_each};
use crate::harness::Target;
use crate::rules::Levels;
use crate::survey::{Digest, Survey};
use crate::text::brief::counted;
use crate::tui::app::Waker;
use crate::tui::lines::{caption, edge_from, inside, paint, paint_cursor, paint_frame, paint_thumb};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, Theme};
use crate::view::survey::{self as words, Table};
use crate::view::{Tone, Words};

/// Of each table, until the user asks for the rest.
const FIRST_ROWS: usize = 5;

struct Outcome {
    /// The totals, and what they leave out.
    lead: Vec<Words>,
    tables: Vec<Table>,
    /// By the indexes that the rows have.
    targets: Vec<Target>,
}

#[derive(Default)]
struct Progress {
    read: AtomicUsize,
    is_cancelled: AtomicBool,
    outcome: OnceLock<Outcome>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    /// A table's index, and a row's in it.
    Row(usize, usize),
    /// The rest of a table.
    More(usize),
}

/// The sessions behind one line.
pub struct Selection {
    pub label: String,
    pub targets: Vec<Target>,
}

pub struct SurveyPage {
    progress: Arc<Progress>,
    logs: usize,
    /// The tables that are listed whole.
    opened: Vec<usize>,
    lines: Vec<(Words, Option<Choice>)>,
    cursor: usize,
    top: usize,
    area: Rect,
    shown: Vec<Line<'static>>,
}

impl SurveyPage {
    pub fn start(jobs: Vec<Inputs>, levels: Levels, waker: Waker) -> Self {
        let progress = Arc::new(Progress::default());
        let (opened, lines, shown, area) = Default::default();
        let page = Self { progress: progress.clone(), logs: jobs.len(), opened, lines, cursor: 0, top: 0, area, shown };
        thread::spawn(move || {
            let on_step = || {
                progress.read.fetch_add(1, Ordering::Relaxed);
                waker.wake();
            };
            let outcome = survey(&jobs, &levels, &Control { is_cancelled: &progress.is_cancelled, on_step: &on_step });
            progress.outcome.get_or_init(|| outcome);
            waker.wake();
        });
        page
    }

    pub fn height(&self) -> usize {
        usize::from(inside(self.area).height)
    }

    /// Moves over the lines that lead somewhere.
    pub fn step(&mut self, by: isize) {
        let stops: Vec<usize> = (0..self.lines.len()).filter(|&at| self.lines[at].1.is_some()).collect();
        let from = stops.partition_point(|&stop| stop < self.cursor);
        self.cursor = stops.get(from.saturating_add_signed(by)).or(stops.last()).copied().unwrap_or(0);
        if stops.first() == Some(&self.cursor) {
            self.top = 0;
        }
    }

    /// Returns whether the click was on a line that leads somewhere, and so moved the cursor.
    pub fn click(&mut self, position: Position) -> bool {
        let inner = inside(self.area);
        let line = self.top + usize::from(position.y.saturating_sub(inner.y));
        let is_stop = inner.contains(position) && self.lines.get(line).is_some_and(|(_, choice)| choice.is_some());
        self.cursor = if is_stop { line } else { self.cursor };
        is_stop
    }

    /// The sessions of the line under the cursor. On "more" it opens the table instead.
    pub fn open(&mut self) -> Option<Selection> {
        let outcome = self.progress.outcome.get()?;
        match self.lines.get(self.cursor)?.1? {
            Choice::More(table) => {
                self.opened.push(table);
                self.lines.clear();
                None
            }
            Choice::Row(table, row) => {
                let row = &outcome.tables[table].rows[row];
                let targets = row.logs.iter().map(|&log| outcome.targets[log].clone()).collect();
                Some(Selection { label: row.label.clone(), targets })
            }
        }
    }

    pub fn prepare(&mut self, area: Rect, theme: &Theme) {
        self.area = area;
        let width = usize::from(inside(area).width);
        let Some(outcome) = self.progress.outcome.get() else {
            let read = self.progress.read.load(Ordering::Relaxed).min(self.logs);
            let text = format!("Read {read} of {}…", counted(self.logs, "log"));
            self.shown = vec![Rich::new(&text, theme[Role::Muted]).line(width)];
            return;
        };
        if self.lines.is_empty() {
            self.lines = lay_out(outcome, &self.opened);
            self.step(0);
        }
        let height = self.height().max(1);
        self.top = self.top.clamp((self.cursor + 1).saturating_sub(height), self.cursor);
        let in_view = self.lines.iter().skip(self.top).take(height);
        self.shown = in_view.map(|(words, _)| Rich::of(words, theme).line(width)).collect();
    }

    pub fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        let area = self.area;
        if area.width < 4 || area.height < 3 {
            return;
        }
        paint_frame(frame, area, theme);
        let title = Rich::new("Across sessions", theme[Role::Title]).line(usize::from(area.width));
        caption(frame, edge_from(area, area.x + 1, area.y), &title, theme);
        if !self.lines.is_empty() {
            paint_cursor(frame, area, area.y + 1 + (self.cursor - self.top) as u16, theme);
        }
        paint(frame, inside(area), &self.shown);
        paint_thumb(frame, area, self.top..self.top + self.shown.len(), self.lines.len(), theme);
    }
}

impl Drop for SurveyPage {
    fn drop(&mut self) {
        self.progress.is_cancelled.store(true, Ordering::Relaxed);
    }
}

fn survey(jobs: &[Inputs], levels: &Levels, control: &Control) -> Outcome {
    let mut unreadable = Vec::new();
    let mut logs = Vec::new();
    for (job, outcome) in load_each(jobs, control, |_, session| Digest::of(session, levels)).into_iter().enumerate() {
        match outcome {
            Ok(loaded) if loaded.is_part => {}
            Ok(loaded) => {
                unreadable.extend(loaded.unread);
                logs.push((job, loaded.value));
            }
            Err(error) => unreadable.push(error),
        }
    }
    let (survey, more) = Survey::of(logs, jobs, levels, control);
    unreadable.extend(more);
    let trouble = unreadable
        .first()
        .map(|first| format!("Could not read {}, such as {first}", counted(unreadable.len(), "file")));
    let caveats =
        [words::caveat(&survey).map(|it| Words::new(Tone::Muted, it)), trouble.map(|it| Words::new(Tone::Warning, it))];
    Outcome {
        lead: [words::totals(&survey)].into_iter().chain(caveats.into_iter().flatten()).collect(),
        tables: words::tables(&survey),
        targets: survey.logs.iter().map(|(job, _)| jobs[*job].log.clone()).collect(),
    }
}

fn lay_out(outcome: &Outcome, opened: &[usize]) -> Vec<(Words, Option<Choice>)> {
    let mut lines: Vec<_> = outcome.lead.iter().map(|words| (words.clone(), None)).collect();
    for (at, table) in outcome.tables.iter().enumerate() {
        let title = Words::new(Tone::Strong, table.title);
        lines.push((Words::default(), None));
        if table.rows.is_empty() {
            lines.push((title.with(Tone::Muted, format!(": {}", table.absence)), None));
            continue;
        }
        lines.push((title, None));
        let most = if opened.contains(&at) { usize::MAX } else { FIRST_ROWS };
        let choices = [None].into_iter().chain((0..).map(|row| Some(Choice::Row(at, row))));
        lines.extend(table.lines(most).into_iter().zip(choices));
        if let more @ 1.. = table.rows.len().saturating_sub(most) {
            lines.push((Words::new(Tone::Muted, format!("{more} more")), Some(Choice::More(at))));
        }
    }
    lines
}
