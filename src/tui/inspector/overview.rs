//! The overview page. Each topic has a headline that opens its list, and as many details as there is room for.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::filter::Only;
use super::panel::{Listing, Tab, Target, distance};
use super::scene::Scene;
use crate::engine::Phase;
use crate::tui::keys::Action;
use crate::tui::lines::{
    caption, edge_from, fit, inside, join, paint, paint_cursor, paint_frame, paint_thumb, plain_text,
};
use crate::tui::theme::{Role, Theme};
use crate::view::overview::{Facts, Link, Overview, Section, Topic, last_reply};

/// A digit, a topic's title, and the space after each.
const LABEL_WIDTH: usize = 15;
/// Details start further left where the screen is narrow.
const NARROW: usize = 100;
const NARROW_INDENT: usize = 4;
const MAX_DETAILS: usize = 40;
/// From this many lines on, topics stand apart and the chart is tall.
const ROOMY: usize = 36;

/// How many of a topic's urgent details come before any that are not.
const MAX_URGENT: usize = 3;
/// Who gets the next spare line, round after round.
const FIRST_TOPICS: [Topic; 4] = [Topic::Turns, Topic::Sources, Topic::Failures, Topic::LastReply];
/// Their headlines say enough on a small screen, so these join after a few rounds.
const LATER_TOPICS: [Topic; 4] = [Topic::Compactions, Topic::Hidden, Topic::Hooks, Topic::Findings];
const FIRST_ROUNDS: usize = 2;

/// A line's topic, and which of its details it is.
type Spot = (Topic, Option<usize>);

struct Entry {
    line: Line<'static>,
    /// `None` for a line that the cursor passes over.
    spot: Option<Spot>,
    target: Option<Target>,
}

pub struct OverviewPage {
    entries: Vec<Entry>,
    cursor: Spot,
    /// The cursor goes to the line that leads here, as soon as the session has been studied.
    pub sought: Option<Target>,
    top: usize,
    laid_out_for: Option<Rect>,
    title: Line<'static>,
}

impl Default for OverviewPage {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            cursor: (Topic::Context, None),
            sought: None,
            top: 0,
            laid_out_for: None,
            title: Line::default(),
        }
    }
}

impl From<Link> for Target {
    fn from(link: Link) -> Self {
        match link {
            Link::Item(id) => Self::Item(id),
            Link::Finding(id) => Self::Details(id, Tab::Finding),
            Link::Diff(number) => Self::Diff(number),
            Link::Source(source) => Self::Only(Some(Only::Source(source))),
        }
    }
}

impl OverviewPage {
    pub fn invalidate(&mut self) {
        self.laid_out_for = None;
    }

    /// The cursor's line, or else the last one before it that is still there.
    fn position(&self) -> usize {
        let order = |(topic, detail): Spot| (topic as usize, detail);
        self.entries
            .iter()
            .rposition(|entry| entry.spot.is_some_and(|spot| order(spot) <= order(self.cursor)))
            .unwrap_or(0)
    }

    /// The line that leads to a target, or its topic's headline if there is no room for that line.
    fn spot_of(&self, scene: &Scene, target: Target) -> Option<Spot> {
        let holds_it = |section: &Section| section.details.iter().any(|detail| Target::from(detail.link) == target);
        let line = self.entries.iter().find(|entry| entry.target == Some(target)).and_then(|entry| entry.spot);
        line.or_else(|| Some((sections(scene).into_iter().find(holds_it)?.topic, None)))
    }

    pub fn target(&self) -> Option<Target> {
        self.entries.get(self.position())?.target
    }

    /// Puts the cursor on the topic that a digit stands for, and returns where that leads.
    pub fn section(&mut self, digit: usize) -> Option<Target> {
        self.cursor = (*Topic::ALL.get(digit.checked_sub(1)?)?, None);
        self.target()
    }

    /// Returns whether the action was one for the page.
    pub fn act(&mut self, action: Action) -> bool {
        let height = self.laid_out_for.map_or(0, |area| usize::from(inside(area).height));
        let topic = self.cursor.0 as usize;
        match action {
            Action::NextTab => self.cursor = (Topic::ALL[(topic + 1) % Topic::ALL.len()], None),
            Action::PreviousTab => self.cursor = (Topic::ALL[(topic + Topic::ALL.len() - 1) % Topic::ALL.len()], None),
            Action::Left | Action::Right | Action::FoldAll => {}
            _ => return distance(action, height).map(|lines| self.step(lines)).is_some(),
        }
        true
    }

    pub fn step(&mut self, lines: isize) {
        let spots: Vec<Spot> = self.entries.iter().filter_map(|entry| entry.spot).collect();
        let from = self.entries.iter().take(self.position()).filter(|entry| entry.spot.is_some()).count();
        let to = spots.get(from.saturating_add_signed(lines)).or(spots.last());
        self.cursor = to.copied().unwrap_or(self.cursor);
    }

    pub fn click(&mut self, line: usize) -> Option<Target> {
        let entry = self.entries.get(self.top + line)?;
        self.cursor = entry.spot.unwrap_or(self.cursor);
        entry.target
    }

    pub fn text(&self) -> String {
        plain_text(self.entries.iter().map(|entry| &entry.line))
    }

    pub fn prepare(&mut self, scene: &Scene, area: Rect) {
        if area.is_empty() {
            return;
        }
        let inner = inside(area);
        let height = usize::from(inner.height);
        if self.laid_out_for.replace(area) != Some(area) || scene.overview().is_none() {
            self.title = scene.styled(scene.term("Overview"), Role::Title).line(usize::from(inner.width));
            self.entries = lay_out(scene, usize::from(inner.width), height);
        }
        if let Some(sought) = self.sought.take_if(|_| scene.overview().is_some()) {
            self.cursor = self.spot_of(scene, sought).unwrap_or(self.cursor);
        }
        let cursor = self.position();
        self.top = self.top.min(self.entries.len().saturating_sub(height));
        self.top = self.top.clamp((cursor + 1).saturating_sub(height.max(1)), cursor);
    }

    pub fn draw(&self, frame: &mut Buffer, area: Rect, theme: &Theme) {
        paint_frame(frame, area, theme);
        caption(frame, edge_from(area, area.x + 1, area.y), &self.title, theme);
        let inner = inside(area);
        let y = inner.y + self.position().saturating_sub(self.top) as u16;
        if y < inner.bottom() {
            paint_cursor(frame, area, y, theme);
        }
        paint(frame, inner, self.entries.iter().skip(self.top).map(|entry| &entry.line));
        paint_thumb(frame, area, self.top..self.top + usize::from(inner.height), self.entries.len(), theme);
    }
}

fn lay_out(scene: &Scene, width: usize, height: usize) -> Vec<Entry> {
    let is_roomy = height >= ROOMY;
    let indent = if width < NARROW { NARROW_INDENT } else { LABEL_WIDTH }.min(width);
    let chart_height = if is_roomy { 4 } else { 2 };
    let chart = scene.overview().map(|it| it.chart.rows(width - indent, chart_height)).unwrap_or_default();
    let sections = sections(scene);
    let gaps = if is_roomy { sections.len() - 1 } else { 0 };
    let shares = share_out(&sections, height.saturating_sub(sections.len() + gaps + chart.len()));
    let indented = |line| join([fit(Line::default(), indent), line]);
    let mut entries = Vec::new();
    for ((digit, section), share) in (1..).zip(&sections).zip(shares) {
        let topic = section.topic;
        if is_roomy && !entries.is_empty() {
            entries.push(Entry { line: Line::default(), spot: None, target: None });
        }
        let label =
            scene.styled(&format!("{digit} "), Role::Accent).with(scene.term(topic.title()), scene[Role::Title]);
        let headline = scene.rich(&section.headline).line(width.saturating_sub(LABEL_WIDTH));
        let line = join([fit(label.line(LABEL_WIDTH), LABEL_WIDTH), headline]);
        let target = target_of(scene, topic);
        entries.push(Entry { line, spot: Some((topic, None)), target });
        if topic == Topic::Context {
            entries.extend(chart.iter().map(|row| Entry {
                line: indented(scene.rich(row).line(width)),
                spot: None,
                target,
            }));
        }
        for (index, detail) in section.best(share).iter().enumerate() {
            let line = indented(scene.detail_line(detail, width - indent));
            let is_verdict = topic == Topic::LastReply && index == 0;
            let target = if is_verdict { target } else { Some(detail.link.into()) };
            entries.push(Entry { line, spot: Some((topic, Some(index))), target });
        }
    }
    entries
}

fn sections(scene: &Scene) -> Vec<Section> {
    let facts = Facts {
        session: scene.session,
        analysis: scene.analysis(),
        findings: &scene.log.findings().causes,
        zone: scene.zone,
    };
    let waiting = if matches!(scene.log.state.phase, Phase::Reading(_)) { "reading…" } else { "checking…" };
    match scene.overview() {
        Some(overview) => overview.sections(facts, MAX_DETAILS),
        None => Overview::first_sections(scene.session, scene.view.thread, waiting),
    }
}

/// How many details each section gets of the spare lines.
fn share_out(sections: &[Section], mut spare: usize) -> Vec<usize> {
    let mut shares = vec![0; sections.len()];
    let mut give = |topic: Topic, most: usize| {
        let index = topic as usize;
        if spare > 0 && shares[index] < most.min(sections[index].details.len()) {
            shares[index] += 1;
            spare -= 1;
        }
    };
    for _ in 0..MAX_URGENT {
        sections.iter().for_each(|section| give(section.topic, section.urgent));
    }
    for round in 0..MAX_DETAILS {
        let later = if round < FIRST_ROUNDS { &[][..] } else { &LATER_TOPICS };
        FIRST_TOPICS.iter().chain(later).for_each(|&topic| give(topic, usize::MAX));
    }
    // The headline has the last compaction, so that one alone would say nothing new.
    if shares[Topic::Compactions as usize] == 1 {
        shares[Topic::Compactions as usize] = 0;
    }
    shares
}

fn target_of(scene: &Scene, topic: Topic) -> Option<Target> {
    let listing = match topic {
        Topic::LastReply => {
            return last_reply(scene.session, scene.view.thread).map(|id| Target::Details(id, Tab::Claims));
        }
        Topic::Compactions if let Some([only]) = scene.overview().map(|it| &it.compactions[..]) => {
            return Some(Target::Diff(only.request));
        }
        Topic::Context => Listing::Requests,
        Topic::Findings => Listing::Findings,
        Topic::Failures => Listing::Failures,
        Topic::Sources => Listing::Sources,
        Topic::Hidden => Listing::Hidden,
        Topic::Hooks => Listing::Hooks,
        Topic::Compactions => Listing::Compactions,
        Topic::Turns => Listing::Turns,
    };
    Some(Target::List(listing))
}
