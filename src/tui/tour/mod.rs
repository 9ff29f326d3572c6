//! The tour: lessons that ask a question about a session, and answer it in the real inspector.
//!
//! `lesson` reads the files and `fact` derives each answer from its log. `progress` is the viewer's place, `slides`
//! and `stage` lay it out, and this module obeys `controls` and directs the inspectors. `language` and `glossary` hold
//! the words.

mod controls;
mod fact;
mod glossary;
mod language;
mod lesson;
mod progress;
#[cfg(test)]
mod screen_tests;
mod slides;
mod stage;
#[cfg(test)]
mod tests;

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

pub use language::Language;
pub use lesson::{Lesson, load};

use super::app::{Flow, Input, Screen, Waker};
use super::inspector::{Inspector, Opening};
use super::keys::Action;
use super::lines::{fit, join, paint, spread};
use super::rich::Rich;
use super::settings::Settings;
use super::theme::Role;
use crate::engine::Inputs;
use crate::rules::Levels;
use crate::source::Unreadable;
use controls::Command;
use fact::{Fact, row_of};
use language::fill;
use lesson::Question;
use progress::{Progress, Slide};
use slides::Slides;
use stage::Stage;

pub struct Tour {
    progress: Progress,
    language: Language,
    /// One for each log, all opened at the start so that no slide waits for its session.
    inspectors: Vec<(Inputs, Inspector)>,
    mode: Mode,
    /// The slide and the area that the inspector was last set up for.
    staged: Option<(Slide, Rect)>,
    scroll: usize,
    stage: Stage,
    /// The hints, or while exploring, the way back.
    bar: (Rect, Line<'static>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Guided,
    /// The inspector has the screen and the keys.
    Exploring,
}

impl Tour {
    /// The rules run at their own levels, since a lesson speaks of findings that a user may have switched off.
    pub fn new(lessons: Vec<Lesson>, language: Language, waker: &Waker) -> Result<Self, Unreadable> {
        let mut inspectors: Vec<(Inputs, Inspector)> = Vec::new();
        for Question { inputs, .. } in lessons.iter().flat_map(|lesson| &lesson.questions) {
            if !inspectors.iter().any(|(known, _)| known == inputs) {
                let mut inspector = Inspector::open(inputs.clone(), Levels::default(), waker.clone())?;
                inspector.show_every_call();
                inspectors.push((inputs.clone(), inspector));
            }
        }
        Ok(Self {
            progress: Progress::new(lessons),
            language,
            inspectors,
            mode: Mode::Guided,
            staged: None,
            scroll: 0,
            stage: Stage::default(),
            bar: Default::default(),
        })
    }

    pub fn start_at(&mut self, lesson: usize) {
        self.progress.open(lesson);
    }

    /// The index of the inspector that the slide shows.
    fn shown(&self) -> Option<usize> {
        let inputs = &self.progress.question(self.progress.slide.spot()?).inputs;
        self.inspectors.iter().position(|(known, _)| known == inputs)
    }

    fn inspector(&mut self) -> Option<&mut Inspector> {
        self.shown().map(|index| &mut self.inspectors[index].1)
    }

    fn handle(&mut self, command: Command, settings: &mut Settings) -> Flow {
        let before = self.progress.slide;
        match command {
            Command::Guess(guess) => self.progress.guess(guess),
            Command::Forward => self.progress.forward(),
            Command::Back => self.progress.back(),
            Command::Move(lines) => self.move_by(lines, settings),
            Command::Lesson(index) => self.progress.open(index),
            Command::Contents => self.progress.slide = Slide::Contents,
            Command::Explore => self.explore(settings),
            Command::Language => self.language = self.language.other(),
            Command::Theme => settings.next_theme(),
            Command::Mouse => settings.mouse = !settings.mouse,
            Command::Quit => return Flow::Close,
        }
        if self.progress.slide != before {
            self.scroll = 0;
            self.staged = None;
        }
        Flow::Continue
    }

    /// Moves in the contents, else in a card that is too small for its text, else in the inspector.
    fn move_by(&mut self, lines: isize, settings: &Settings) {
        if self.progress.slide == Slide::Contents {
            let last = self.progress.lessons.len().saturating_sub(1);
            self.progress.lesson = self.progress.lesson.saturating_add_signed(lines).min(last);
        } else if self.stage.overflows() {
            self.scroll = self.scroll.saturating_add_signed(lines);
        } else if let Some(inspector) = self.inspector() {
            inspector.perform(settings, if lines < 0 { Action::Up } else { Action::Down });
        }
    }

    fn explore(&mut self, settings: &Settings) {
        if let Some(inspector) = self.inspector() {
            inspector.set_masked(settings, false);
            inspector.show_every_row();
            self.mode = Mode::Exploring;
            self.staged = None;
        }
    }

    /// Esc and Quit lead back to the lesson, once they have closed what the inspector has open.
    fn update_exploring(&mut self, input: Input, settings: &mut Settings) -> Flow {
        let Some(inspector) = self.inspector() else { return Flow::Continue };
        let is_exit = |key| {
            settings
                .keymap
                .action(key)
                .map_or(Command::of(key, &settings.keymap) == Some(Command::Explore), |action| action == Action::Back)
        };
        let leaves = !inspector.has_overlay() && matches!(input, Input::Key(key) if is_exit(key));
        let flow = if leaves { Flow::Close } else { inspector.update(input, settings) };
        if flow != Flow::Close {
            return flow;
        }
        self.mode = Mode::Guided;
        Flow::Continue
    }

    /// Lays out the inspector, and sets it up for the slide once its log has been read.
    fn direct(&mut self, settings: &Settings) -> anyhow::Result<()> {
        let slide = self.progress.slide;
        let area = self.stage.inspector;
        let (Some(spot), Some(index)) = (slide.spot(), self.shown()) else { return Ok(()) };
        let question = self.progress.question(spot);
        let inspector = &mut self.inspectors[index].1;
        let is_asking = slide == Slide::Question(spot);
        inspector.set_glossary(self.language.words().glossary);
        inspector.set_masked(settings, is_asking);
        inspector.prepare(area, settings)?;
        if self.staged == Some((slide, area)) || !inspector.is_ready() {
            return Ok(());
        }
        self.staged = Some((slide, area));
        inspector.reset(settings);
        // Where a row is scrolled to depends on the layout.
        inspector.prepare(area, settings)?;
        if is_asking {
            ask(question, inspector, area, settings)?;
        } else {
            reveal(question, inspector, area, settings);
        }
        inspector.prepare(area, settings)
    }
}

fn stop_at(text: &str, inspector: &mut Inspector, settings: &Settings) {
    if inspector.focus(settings, |session| row_of(session, text)) {
        inspector.stop_at_cursor();
    }
}

fn ask(question: &Question, inspector: &mut Inspector, area: Rect, settings: &Settings) -> anyhow::Result<()> {
    stop_at(&question.at, inspector, settings);
    // From the end, the view scrolls back only if the row is not in it.
    inspector.prepare(area, settings)?;
    point_at(&question.about, matches!(question.fact, Fact::Shown(_)), inspector, settings);
    Ok(())
}

fn point_at(text: &str, covers_screen: bool, inspector: &mut Inspector, settings: &Settings) {
    let focus = |inspector: &mut Inspector| inspector.focus(settings, |session| row_of(session, text));
    focus(inspector);
    inspector.quote(text, covers_screen);
    // The quote may have made the row taller.
    focus(inspector);
}

fn reveal(question: &Question, inspector: &mut Inspector, area: Rect, settings: &Settings) {
    /// In fewer lines, a row's delivery would hide the rows and still not show the envelope.
    const ROOM_FOR_DELIVERY: u16 = 33;
    if let Some(text) = &question.until {
        stop_at(text, inspector, settings);
    }
    point_at(&question.then, false, inspector, settings);
    // Requests are numbered in the row's own thread, and showing one moves the cursor.
    if let Some(number) = question.request {
        inspector.show_request(settings, number);
        point_at(&question.then, false, inspector, settings);
    }
    if let Some(opening) =
        question.open.filter(|&opening| opening != Opening::Delivery || area.height >= ROOM_FOR_DELIVERY)
    {
        inspector.open_on_row(settings, opening, question.fact.tool());
    }
}

impl Screen for Tour {
    fn update(&mut self, input: Input, settings: &mut Settings) -> Flow {
        let command = match input {
            _ if self.mode == Mode::Exploring => return self.update_exploring(input, settings),
            Input::Key(key) => Command::of(key, &settings.keymap),
            Input::Wheel(lines) => Some(Command::Move(lines.signum())),
            Input::Click(position) if self.stage.inspector.contains(position) => {
                return self.inspector().map_or(Flow::Continue, |inspector| inspector.update(input, settings));
            }
            Input::Click(_) | Input::Paste(_) => None,
        };
        command.map_or(Flow::Continue, |command| self.handle(command, settings))
    }

    fn prepare(&mut self, area: Rect, settings: &Settings) -> anyhow::Result<()> {
        let theme = settings.theme();
        let width = usize::from(area.width);
        let line = area.height.min(1);
        let slides = Slides { progress: &self.progress, language: self.language, theme, width, is_roomy: false };
        let bar = |y, text| (Rect { y, height: line, ..area }, fit(join([" ".into(), text]), width));
        if self.mode == Mode::Guided {
            self.stage = Stage::of(slides, area, &mut self.scroll);
            let hints = controls::hints(self.progress.slide, self.language, settings, width.saturating_sub(2));
            self.bar = bar(area.bottom() - line, hints);
            return self.direct(settings);
        }
        let way_back = fill(self.language.words().exploring, settings.keymap.label(Action::Back));
        let way_back = Rich::new(&way_back, theme[Role::Accent]).line(width);
        self.bar = bar(area.y, spread(slides.title(self.progress.lesson), way_back, width.saturating_sub(2)));
        self.stage = Stage::default();
        let below = Rect { y: area.y + line, height: area.height - line, ..area };
        self.inspector().map_or(Ok(()), |inspector| inspector.prepare(below, settings))
    }

    fn draw(&self, frame: &mut Buffer, settings: &Settings) {
        if let Some(index) = self.shown() {
            self.inspectors[index].1.draw(frame, settings);
        }
        self.stage.draw(frame, settings.theme());
        frame.set_style(self.bar.0, Style::reset().patch(settings.theme()[Role::Text]));
        paint(frame, self.bar.0, [&self.bar.1]);
    }

    fn deadline(&self) -> Option<Instant> {
        self.inspectors[self.shown()?].1.deadline()
    }
}
