//! Divides the screen between the tour's cards and the inspector, and paints the cards.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

use super::progress::{Slide, Spot};
use super::slides::Slides;
use crate::tui::lines::{caption, edge_from, paint, paint_frame, paint_thumb};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, Theme};

const PAGE_WIDTH: u16 = 80;
const PROSE_WIDTH: usize = 100;
const SIDEBAR_WIDTH: u16 = 46;
/// From this width on, the list of lessons stands beside the question.
const WIDE: u16 = 150;
const ROOMY: u16 = 36;

/// Lines in a frame.
#[derive(Default)]
struct Card {
    area: Rect,
    padding: Margin,
    lines: Vec<Line<'static>>,
    /// How many lines are scrolled out at the top.
    skipped: usize,
    title: Line<'static>,
    marks: Line<'static>,
    footnote: Line<'static>,
}

#[derive(Default)]
pub struct Stage {
    /// The one that the slide is on comes first.
    cards: Vec<Card>,
    /// Its last line is the inspector's hints, which the tour's own cover.
    pub inspector: Rect,
}

impl Stage {
    /// `scroll` is kept within what the slide's card can scroll.
    pub fn of(slides: Slides, area: Rect, scroll: &mut usize) -> Self {
        let slides = Slides { is_roomy: area.height >= ROOMY, ..slides };
        let mut stage = match slides.progress.slide.spot() {
            Some(spot) => Self::lesson(slides, spot, area),
            None => Self { cards: vec![Card::page(slides, area)], inspector: Rect::ZERO },
        };
        if let Some(card) = stage.cards.first_mut() {
            *scroll = card.lines.len().saturating_sub(usize::from(card.inner().height)).min(*scroll);
            card.skipped = *scroll;
        }
        stage
    }

    /// The card is as high for the question as for its answer, so that the rows below hold still.
    fn lesson(slides: Slides, spot: Spot, area: Rect) -> Self {
        let sidebar = if area.width >= WIDE && slides.is_roomy { SIDEBAR_WIDTH } else { 0 };
        let padding = if slides.is_roomy { Margin::new(4, 2) } else { Margin::new(2, 1) };
        let width = usize::from((area.width - sidebar).saturating_sub(2 * padding.horizontal)).min(PROSE_WIDTH);
        let slides = Slides { width, ..slides };
        let question = slides.question(spot);
        let answer = slides.answer(spot);
        let least = if slides.is_roomy { 8 } else { 5 };
        let wanted = question.len().max(answer.len()).max(least) + 2 * usize::from(padding.vertical);
        let height = wanted.min(usize::from(area.height / 2)) as u16;
        let mut card = Card {
            area: Rect { width: area.width - sidebar, height, ..area },
            padding,
            lines: question,
            title: slides.title(spot.0),
            marks: slides.marks(spot.0),
            ..Card::default()
        };
        if slides.progress.slide == Slide::Answer(spot) {
            let proof = slides.progress.question(spot).truth.proof(slides.language.words());
            card.lines = answer;
            card.footnote = Rich::new(&proof, slides.theme[Role::Muted]).line(width);
        }
        let beside = Rect { x: card.area.right(), width: sidebar, ..card.area };
        let cards = [card].into_iter().chain((sidebar > 0).then(|| Card::list(slides, beside))).collect();
        Self { cards, inspector: Rect { y: area.y + height, height: area.height - height, ..area } }
    }

    /// Whether the slide has more lines than its card.
    pub fn overflows(&self) -> bool {
        self.cards.first().is_some_and(|card| card.lines.len() > usize::from(card.inner().height))
    }

    pub fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        self.cards.iter().for_each(|card| card.draw(frame, theme));
    }
}

impl Card {
    /// The contents or the recap, in the middle of all but the last line.
    fn page(slides: Slides, area: Rect) -> Self {
        let width = area.width.min(PAGE_WIDTH);
        let room = area.height.saturating_sub(1);
        let padding = if area.height >= 22 { Margin::new(4, 2) } else { Margin::new(2, 1) };
        let slides = Slides { width: usize::from(width.saturating_sub(2 * padding.horizontal)), ..slides };
        let lines = match slides.progress.slide {
            Slide::Recap => slides.recap(),
            _ => slides.contents(usize::from(room.saturating_sub(2 * padding.vertical))),
        };
        let height = (lines.len() + 2 * usize::from(padding.vertical)).min(usize::from(room)) as u16;
        let area = Rect::new(area.x + (area.width - width) / 2, area.y + (room - height) / 2, width, height);
        let title = Rich::new("sightline tour", slides.theme[Role::Title]).line(slides.width);
        Self { area, padding, lines, title, ..Self::default() }
    }

    fn list(slides: Slides, area: Rect) -> Self {
        let mut card = Self { area, padding: Margin::new(2, 1), ..Self::default() };
        let inner = card.inner();
        card.lines = Slides { width: usize::from(inner.width), ..slides }.list(usize::from(inner.height));
        card
    }

    fn inner(&self) -> Rect {
        self.area.inner(self.padding)
    }

    fn draw(&self, frame: &mut Buffer, theme: &Theme) {
        let area = self.area;
        let inner = self.inner();
        if area.height < 2 || area.width < 4 {
            return;
        }
        paint_frame(frame, area, theme);
        paint(frame, inner, self.lines.iter().skip(self.skipped));
        paint_thumb(frame, area, self.skipped..self.skipped + usize::from(inner.height), self.lines.len(), theme);
        let edge = |x, y| edge_from(area, x, y);
        let right = |text: &Line| area.right().saturating_sub(text.width() as u16 + 3).max(area.x + 1);
        caption(frame, edge(area.x + 1, area.y), &self.title, theme);
        caption(frame, edge(right(&self.marks), area.y), &self.marks, theme);
        caption(frame, edge(right(&self.footnote), area.bottom() - 1), &self.footnote, theme);
    }
}
