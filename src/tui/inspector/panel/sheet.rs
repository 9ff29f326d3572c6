//! A page that scrolls, with tabs: the details of an item, the help, or the facts about the session.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::{Target, about, body, delivery, distance, expect, finding, help, turn};
use crate::analysis::claims::{Stage, stage};
use crate::session::{Delivery, ItemId, Part, Screen, Source};
use crate::tui::inspector::scene::Scene;
use crate::tui::inspector::{agents, stretch};
use crate::tui::keys::Action;
use crate::tui::lines::{caption, inside, paint, paint_thumb};
use crate::tui::page::{Content, Page};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, Theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Finding,
    Claims,
    Delivery,
    Agent,
    Body(Part),
    Help,
    About,
    /// The lines that would mark a source as expected.
    Expect(Source),
}

impl Tab {
    fn name(self) -> &'static str {
        match self {
            Self::Finding => "Finding",
            Self::Claims => "Claims",
            Self::Delivery => "Delivery",
            Self::Agent => "Sub-agent",
            Self::Body(Part::Screen) => "You saw",
            Self::Body(Part::Model) => "Model got",
            Self::Body(Part::Details) => "Details",
            Self::Body(Part::Raw) => "Raw",
            Self::Body(_) => "Stored",
            Self::Expect(_) => "Expect",
            Self::Help => "Help",
            Self::About => "About this session",
        }
    }
}

pub struct Sheet {
    pub item: Option<ItemId>,
    pub tab: Tab,
    pub(super) content: Content,
    /// Each tab with its label, as drawn from left to right.
    tabs: Vec<(Tab, Line<'static>)>,
    /// Which stretch of a long body is in view, and how many it has.
    stretch: (usize, usize),
    is_new_tab: bool,
    top: usize,
    height: usize,
    laid_out_for: Option<usize>,
    footer: Line<'static>,
}

impl Sheet {
    pub fn new(item: Option<ItemId>, tab: Tab) -> Self {
        let (content, tabs, footer) = Default::default();
        Self {
            item,
            tab,
            content,
            tabs,
            stretch: (0, 1),
            is_new_tab: true,
            top: 0,
            height: 0,
            laid_out_for: None,
            footer,
        }
    }

    pub fn invalidate(&mut self) {
        self.laid_out_for = None;
    }

    pub fn prepare(&mut self, scene: &Scene, area: Rect) {
        let width = usize::from(inside(area).width);
        if self.laid_out_for.replace(width) != Some(width) {
            self.lay_out(scene, width);
        }
        self.height = usize::from(inside(area).height);
        self.scroll(0);
    }

    fn lay_out(&mut self, scene: &Scene, width: usize) {
        let tabs = self.item.map_or(vec![self.tab], |id| tabs_of(scene, id));
        let fallback = tabs.first().copied().filter(|_| !tabs.contains(&Tab::Delivery));
        self.tab = tabs.iter().copied().find(|&tab| tab == self.tab).or(fallback).unwrap_or(Tab::Delivery);
        let label = |tab: Tab| match tab == self.tab {
            _ if self.item.is_none() => scene.styled(tab.name(), Role::Title),
            true => Rich::new(tab.name(), scene[Role::Accent].underlined()),
            false => scene.styled(tab.name(), Role::Muted),
        };
        self.tabs = tabs.into_iter().map(|tab| (tab, label(tab).line(width))).collect();
        let mut page = Page::new(scene.theme, width);
        self.stretch.1 = 1;
        match (self.tab, self.item) {
            (Tab::Finding, Some(id)) => scene.findings(id).for_each(|found| finding::explain(&mut page, scene, found)),
            (Tab::Claims, Some(id)) => turn::report(&mut page, scene, id),
            (Tab::Delivery, Some(id)) => delivery::describe(&mut page, scene, id),
            (Tab::Agent, Some(id)) => {
                agents::children(scene.session, id).for_each(|child| agents::describe(&mut page, scene, child))
            }
            (Tab::Body(part), Some(id)) => self.show_body(&mut page, scene, id, part),
            (Tab::Expect(source), _) => expect::describe(&mut page, scene, source),
            (Tab::About, _) => about::describe(&mut page, scene),
            _ => help::describe(&mut page, scene),
        }
        self.content = page.content;
        let [left, right] = [Action::Left, Action::Right].map(|action| scene.keymap.label(action));
        let footer = match self.stretch {
            (at, count @ 2..) => format!("part {} of {count} · {left} and {right} turn", at + 1),
            _ if !self.content.links.is_empty() => "a number goes to its record".to_owned(),
            _ => String::new(),
        };
        self.footer = scene.styled(&footer, Role::Muted).line(width);
    }

    /// A body opens at the search's match, if it holds one.
    fn show_body(&mut self, page: &mut Page, scene: &Scene, id: ItemId, part: Part) {
        let found = scene.match_in(id).filter(|_| std::mem::take(&mut self.is_new_tab));
        self.stretch.1 = stretch::count(&scene.session.text(id, part));
        self.stretch.0 = found.unwrap_or(self.stretch.0).min(self.stretch.1 - 1);
        body::show(page, scene, id, part, self.stretch.0);
        if let (Some(_), Some(pattern)) = (found, scene.pattern()) {
            let line = page.content.lines.iter().position(|(line, _)| pattern.find(&line.to_string()).is_some());
            self.top = line.unwrap_or(0).saturating_sub(2);
        }
    }

    pub fn act(&mut self, action: Action) -> bool {
        let is_long = self.stretch.1 > 1;
        match action {
            Action::Right if is_long => self.show(self.tab, (self.stretch.0 + 1) % self.stretch.1),
            Action::Left if is_long => self.show(self.tab, (self.stretch.0 + self.stretch.1 - 1) % self.stretch.1),
            Action::NextTab | Action::Right => self.turn_tab(1),
            Action::PreviousTab | Action::Left => self.turn_tab(self.tabs.len().saturating_sub(1)),
            _ => return distance(action, self.height).map(|lines| self.scroll(lines)).is_some(),
        }
        true
    }

    fn turn_tab(&mut self, steps: usize) {
        if let Some(at) = self.tabs.iter().position(|(tab, _)| *tab == self.tab) {
            self.show(self.tabs[(at + steps) % self.tabs.len()].0, 0);
        }
    }

    fn show(&mut self, tab: Tab, stretch: usize) {
        self.is_new_tab = tab != self.tab;
        self.tab = tab;
        self.stretch.0 = stretch;
        self.top = 0;
        self.invalidate();
    }

    pub fn scroll(&mut self, lines: isize) {
        self.top = self.top.saturating_add_signed(lines).min(self.content.lines.len().saturating_sub(self.height));
    }

    /// Where each tab's label stands on the top edge.
    fn places(&self, area: Rect) -> impl Iterator<Item = (Tab, &Line<'static>, Rect)> {
        let mut x = area.x + 1;
        self.tabs.iter().map(move |(tab, label)| {
            let width = (label.width() as u16 + 2).min(area.right().saturating_sub(x + 1));
            x += width;
            (*tab, label, Rect { x: x - width, y: area.y, width, height: 1 })
        })
    }

    pub fn click(&mut self, position: Position, area: Rect) -> Option<Target> {
        let clicked = self.places(area).find(|(_, _, place)| place.contains(position)).map(|(tab, ..)| tab);
        clicked.into_iter().for_each(|tab| self.show(tab, 0));
        let line = position.y.checked_sub(area.y + 1).map(usize::from).filter(|&line| line < self.height)?;
        self.content.lines.get(self.top + line)?.1.map(Target::Item)
    }

    pub fn draw(&self, frame: &mut Buffer, area: Rect, theme: &Theme) {
        for (_, label, place) in self.places(area) {
            caption(frame, place, label, theme);
        }
        paint(frame, inside(area), self.content.lines.iter().skip(self.top).map(|(line, _)| line));
        paint_thumb(frame, area, self.top..self.top + self.height, self.content.lines.len(), theme);
        caption(frame, Rect::new(area.x + 1, area.bottom() - 1, area.width - 2, 1), &self.footer, theme);
    }
}

fn tabs_of(scene: &Scene, id: ItemId) -> Vec<Tab> {
    let session = scene.session;
    if scene.view.masked {
        return vec![Tab::Body(Part::Content)];
    }
    let is_seen = session[id].screen > Screen::Unknown;
    let is_sent = matches!(scene.delivery(id), Delivery::Sent(_) | Delivery::Pending);
    let is_elsewhere = (is_seen && !session.has(id, Part::Screen)) || (is_sent && !session.has(id, Part::Model));
    let tabs = [
        (Tab::Finding, scene.findings(id).next().is_some()),
        (Tab::Claims, stage(session, id).is_some_and(|stage| stage != Stage::InPassing)),
        (Tab::Delivery, true),
        (Tab::Agent, agents::children(session, id).next().is_some()),
        (Tab::Body(Part::Screen), is_seen),
        (Tab::Body(Part::Model), is_sent),
        (Tab::Body(Part::Content), !is_elsewhere && session.has(id, Part::Content)),
        (Tab::Body(Part::Details), session.has(id, Part::Details)),
        (Tab::Body(Part::Raw), true),
    ];
    tabs.into_iter().filter(|(_, applies)| *applies).map(|(tab, _)| tab).collect()
}
