//! Lays out what the tour says: the contents, a question, its answer and the recap.

use ratatui::style::Style;
use ratatui::text::Line;

use super::language::{Language, Prose, fill};
use super::progress::{Outcome, Progress, Slide, Spot};
use crate::tui::lines::{fit, join, spread};
use crate::tui::rich::{Rich, markdown};
use crate::tui::theme::{Role, Theme};

type Lines = Vec<Line<'static>>;

#[derive(Clone, Copy)]
pub struct Slides<'a> {
    pub progress: &'a Progress,
    pub language: Language,
    pub theme: &'a Theme,
    pub width: usize,
    /// Whether there is room for blank lines between the parts.
    pub is_roomy: bool,
}

impl Slides<'_> {
    fn styled(&self, text: &str, role: Role) -> Rich {
        Rich::new(text, self.theme[role])
    }

    fn rich(&self, prose: &Prose, style: Style) -> Rich {
        markdown::render(prose.get(self.language), style, self.theme)
    }

    fn paragraph(&self, text: &Rich) -> Lines {
        text.wrap(self.width).filter(|_| !text.is_empty()).collect()
    }

    fn stack<const N: usize>(parts: [Lines; N], is_spaced: bool) -> Lines {
        let parts: Vec<Lines> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        if is_spaced { parts.join(&Line::default()) } else { parts.concat() }
    }

    pub fn title(&self, lesson: usize) -> Line<'static> {
        let mut title = self.styled(&format!("{}/{}  ", lesson + 1, self.progress.lessons.len()), Role::Accent);
        title.append(&self.rich(&self.progress.lessons[lesson].title, self.theme[Role::Title]));
        title.line(self.width)
    }

    /// A mark for each question of a lesson.
    pub fn marks(&self, lesson: usize) -> Line<'static> {
        let mut marks = Rich::default();
        for spot in self.progress.spots_in(lesson) {
            let (mark, role) = match self.progress.outcome(spot) {
                _ if self.progress.slide == Slide::Question(spot) => ("?", Role::Accent),
                Outcome::Unseen => ("○", Role::Muted),
                Outcome::Seen => ("●", Role::Muted),
                Outcome::Right => ("✓", Role::Ok),
                Outcome::Wrong => ("✗", Role::Warning),
            };
            marks.push(&format!("{}{mark}", if spot.1 == 0 { "" } else { " " }), self.theme[role]);
        }
        marks.line(self.width / 3)
    }

    pub fn question(&self, spot: Spot) -> Lines {
        let question = self.progress.question(spot);
        let words = self.language.words();
        let key = self.theme[Role::Accent].reversed();
        let choices = Rich::new(" y ", key).with(&format!(" {}    ", words.yes), Style::new());
        let choices = choices.with(" n ", key).with(&format!(" {}", words.no), Style::new());
        let story = self.paragraph(&self.rich(&question.story, Style::new()));
        let ask = self.paragraph(&self.rich(&question.ask, self.theme[Role::Accent]));
        let asked = Self::stack([ask, vec![choices.line(self.width)]], self.is_roomy);
        Self::stack([story, asked], true)
    }

    pub fn answer(&self, spot: Spot) -> Lines {
        let question = self.progress.question(spot);
        let words = self.language.words();
        let answer = format!(" {} ", words.answer(question.truth.answer));
        let mut verdict = Rich::new(&answer, self.theme[Role::Accent].reversed());
        verdict.append_apart(&match self.progress.outcome(spot) {
            Outcome::Right => self.styled(&format!("✓ {}", words.right), Role::Ok),
            Outcome::Wrong => self.styled(&format!("✗ {}", words.wrong), Role::Warning),
            Outcome::Unseen | Outcome::Seen => Rich::default(),
        });
        let mut ask = self.rich(&question.ask, self.theme[Role::Title]);
        if !self.is_roomy && ask.width() + 2 + verdict.width() <= self.width {
            ask.append_apart(&std::mem::take(&mut verdict));
        }
        let parts = [ask, verdict, self.rich(&question.explain, Style::new())];
        Self::stack(parts.map(|part| self.paragraph(&part)), self.is_roomy)
    }

    /// One line for each lesson, or for as many around the current one as `height` holds.
    pub fn list(&self, height: usize) -> Lines {
        let lessons = &self.progress.lessons;
        let current = self.progress.lesson;
        let entry = |index: usize| {
            let (mark, role) = if index == current { ("❯", Role::Accent) } else { (" ", Role::Muted) };
            let mut entry = self.styled(&format!("{mark}{:>3}  ", index + 1), role);
            let style = if index == current { self.theme[Role::Title] } else { Style::new() };
            entry.append(&self.rich(&lessons[index].title, style));
            spread(entry.line(self.width), self.marks(index), self.width)
        };
        ((current + 1).saturating_sub(height)..lessons.len()).take(height).map(entry).collect()
    }

    pub fn contents(&self, height: usize) -> Lines {
        let words = self.language.words();
        let headline = self.paragraph(&self.styled(words.headline, Role::Accent));
        let head = Self::stack([headline, self.paragraph(&Rich::new(words.welcome, Style::new()))], true);
        let list = self.list(height.saturating_sub(head.len() + 1).max(1));
        Self::stack([head, list], true)
    }

    pub fn recap(&self) -> Lines {
        const NUMBER_WIDTH: usize = 4;
        let (words, (right, made)) = (self.language.words(), self.progress.score());
        let score = if made == 0 { String::new() } else { fill(words.score, format!("{right}/{made}")) };
        let line = |text: &str, role| self.styled(text, role).line(self.width);
        let head = spread(line(words.recap, Role::Accent), line(&score, Role::Ok), self.width);
        let mut list = Lines::new();
        for (index, lesson) in self.progress.lessons.iter().enumerate() {
            let mut number = line(&format!("{:>2}", index + 1), Role::Muted);
            let text =
                self.rich(if lesson.takeaway.is_empty() { &lesson.title } else { &lesson.takeaway }, Style::new());
            let lines = text.wrap(self.width.saturating_sub(NUMBER_WIDTH));
            list.extend(lines.map(|line| join([fit(std::mem::take(&mut number), NUMBER_WIDTH), line])));
        }
        let farewell = self.paragraph(&markdown::render(words.farewell, self.theme[Role::Title], self.theme));
        Self::stack([vec![head], list, farewell], true)
    }
}
