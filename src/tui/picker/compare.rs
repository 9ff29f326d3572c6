//! How the set-ups of two sessions differ. A thread of its own reads them, and keeps them for further questions.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::analysis::setup::Comparison;
use crate::analysis::setup::tool::Inquiry;
use crate::engine::{self, Inputs};
use crate::session::ThreadId;
use crate::tui::app::{Flow, Input, Waker};
use crate::tui::keys::{Action, Keymap};
use crate::tui::lines::{caption, edge_from, inside, join, paint, paint_frame, paint_thumb};
use crate::tui::rich::Rich;
use crate::tui::text_input::TextInput;
use crate::tui::theme::{Role, Theme};
use crate::view::setup::{self as words, Detail, Row, lay_out};
use crate::view::{Tone, Words};

#[derive(Clone)]
struct Question {
    /// `None` for the whole set-up.
    tool: Option<String>,
    detail: Detail,
}

pub struct ComparePage {
    questions: Sender<Question>,
    answers: Receiver<Vec<Row>>,
    question: Question,
    /// A tool's name, while it is typed.
    prompt: Option<TextInput>,
    rows: Vec<Row>,
    /// The rows for the width of `area`.
    lines: Vec<Words>,
    top: usize,
    area: Rect,
    shown: Vec<Line<'static>>,
    title: Line<'static>,
}

impl ComparePage {
    pub fn start(inputs: [Inputs; 2], keymap: &Keymap, waker: Waker) -> Self {
        let expander = keymap.label(Action::FoldAll);
        let (questions, asked) = channel();
        let (answered, answers) = channel();
        thread::spawn(move || {
            serve(&inputs, &expander, asked, |rows| {
                // Nobody listens once the page is closed, and then the questions end too.
                if answered.send(rows).is_ok() {
                    waker.wake();
                }
            });
        });
        let question = Question { tool: None, detail: Detail::Brief };
        let mut page = Self {
            questions,
            answers,
            question: question.clone(),
            prompt: None,
            rows: Vec::new(),
            lines: Vec::new(),
            top: 0,
            area: Rect::ZERO,
            shown: Vec::new(),
            title: Line::default(),
        };
        page.ask(question);
        page
    }

    fn ask(&mut self, question: Question) {
        // The thread has ended if a log could not be read, and its message stays.
        if self.questions.send(question.clone()).is_ok() {
            self.question = question;
            self.show(vec![Row::text(Words::new(Tone::Muted, "Comparing…"))]);
        }
    }

    fn show(&mut self, rows: Vec<Row>) {
        self.rows = rows;
        self.lines.clear();
        self.top = 0;
    }

    pub fn hints(&self) -> Vec<(&'static [Action], &'static str)> {
        if self.prompt.is_some() {
            return vec![(&[Action::Open], "compare this tool"), (&[Action::Back], "cancel")];
        }
        let detail = if self.question.detail == Detail::Full { "less" } else { "every line" };
        vec![
            (&[Action::Up, Action::Down], "scroll"),
            (&[Action::Tools], "one tool"),
            (&[Action::FoldAll], detail),
            (&[Action::Back], "back"),
        ]
    }

    pub fn update(&mut self, input: &Input, keymap: &Keymap) -> Flow {
        if self.prompt.as_mut().is_some_and(|prompt| prompt.update(input)) {
            return Flow::Continue;
        }
        let action = match *input {
            Input::Key(key) => keymap.action(key),
            Input::Wheel(lines) => {
                self.scroll(lines);
                None
            }
            Input::Click(_) | Input::Paste(_) => None,
        };
        let page = inside(self.area).height as isize;
        let detail = self.question.detail;
        match action {
            Some(Action::Open) if let Some(prompt) = self.prompt.take() => {
                let tool = Some(prompt.text().trim().to_owned()).filter(|name| !name.is_empty());
                self.ask(Question { tool, detail });
            }
            Some(Action::Back) if self.prompt.take().is_some() => {}
            Some(Action::Back) if self.question.tool.is_some() => self.ask(Question { tool: None, detail }),
            Some(Action::Back | Action::Quit | Action::Compare) => return Flow::Close,
            Some(Action::Tools) => self.prompt = Some(TextInput::default()),
            Some(Action::FoldAll) => {
                let detail = if detail == Detail::Full { Detail::Brief } else { Detail::Full };
                self.ask(Question { detail, ..self.question.clone() });
            }
            Some(Action::Up) => self.scroll(-1),
            Some(Action::Down) => self.scroll(1),
            Some(Action::PageUp) => self.scroll(-page),
            Some(Action::PageDown | Action::Fold) => self.scroll(page),
            Some(Action::HalfPageUp) => self.scroll(-page / 2),
            Some(Action::HalfPageDown) => self.scroll(page / 2),
            Some(Action::Top) => self.scroll(isize::MIN),
            Some(Action::End) => self.scroll(isize::MAX),
            _ => {}
        }
        Flow::Continue
    }

    fn scroll(&mut self, by: isize) {
        let last = self.lines.len().saturating_sub(usize::from(inside(self.area).height));
        self.top = self.top.saturating_add_signed(by).min(last);
    }

    pub fn prepare(&mut self, area: Rect, theme: &Theme) {
        if let Some(rows) = self.answers.try_iter().last() {
            self.show(rows);
        }
        let inner = inside(area);
        let width = usize::from(inner.width);
        if self.lines.is_empty() || area.width != self.area.width {
            self.lines = lay_out(&self.rows, Some(width));
        }
        self.area = area;
        self.scroll(0);
        let in_view = self.lines.iter().skip(self.top).take(usize::from(inner.height));
        self.shown = in_view.map(|words| Rich::of(words, theme).line(width)).collect();
        self.title = match &self.prompt {
            Some(prompt) => join([Rich::new("Which tool? ", theme[Role::Accent]).line(width), prompt.line(width / 2)]),
            None => Rich::new("Two set-ups", theme[Role::Title]).line(width),
        };
    }

    pub fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        let area = self.area;
        if area.width < 4 || area.height < 3 {
            return;
        }
        paint_frame(frame, area, theme);
        caption(frame, edge_from(area, area.x + 1, area.y), &self.title, theme);
        paint(frame, inside(area), &self.shown);
        paint_thumb(frame, area, self.top..self.top + self.shown.len(), self.lines.len(), theme);
    }
}

/// Answers until the page is closed.
fn serve(inputs: &[Inputs; 2], expander: &str, questions: Receiver<Question>, answer: impl Fn(Vec<Row>)) {
    let trouble = |text: String| Row::text(Words::new(Tone::Warning, text));
    let sessions = match inputs.each_ref().map(engine::load) {
        [Ok(a), Ok(b)] => [a, b],
        [Err(error), _] | [_, Err(error)] => {
            drop(questions);
            return answer(vec![trouble(format!("Could not read {error}"))]);
        }
    };
    let comparison = Comparison::new(sessions.each_ref().map(|session| (session, ThreadId::MAIN)));
    let groups = comparison.groups();
    for Question { tool, detail } in questions {
        let mut rows =
            match tool.map(|tool| Inquiry::of(&comparison, &tool).map_err(|it| words::tool::refusal(&tool, &it))) {
                None => words::rows(&comparison, &groups, detail),
                Some(Ok(inquiry)) => words::tool::rows(&comparison, &inquiry, detail, expander),
                Some(Err(refusal)) => vec![trouble(refusal)],
            };
        for store in sessions.iter().map(|session| &session.store) {
            let change = store.verify().err();
            let errors = change.iter().chain(store.unread());
            rows.extend(errors.map(|error| trouble(format!("Could not read {error}"))));
        }
        answer(rows);
    }
}
