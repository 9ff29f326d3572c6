//! Everything that laying out reads: the log, the look, and the point of view.

use std::ops::Index;
use std::sync::Arc;

use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui::text::Line;

use super::filter::Only;
use super::log::Log;
use super::search::Search;
use super::studies::{DiffStudy, Studies};
use crate::analysis::Analysis;
use crate::analysis::sources::Sources;
use crate::analysis::tools::Inventory;
use crate::rules::{Finding, Level};
use crate::session::{Delivery, ItemId, Marks, Presence, Session, Thread, ThreadId};
use crate::text::brief::excerpt;
use crate::text::search::Query;
use crate::tui::keys::Keymap;
use crate::tui::lines::{join, spread};
use crate::tui::rich::Rich;
use crate::tui::theme::{Role, Theme};
use crate::view::findings::{Occurrence, count_and_source};
use crate::view::overview::{Detail, Overview};
use crate::view::summary::CheckLine;
use crate::view::{Sides, Words, is_bookkeeping, is_screen_known, item, sources};

const SOURCE_CHARS: usize = 32;

/// Titles and badges in English, each with what to say in its place.
pub type Glossary = &'static [(&'static str, &'static str)];

/// The text that the holder speaks of. Its row opens where that text stands.
pub struct Quote {
    pub item: ItemId,
    pub text: String,
    /// Whether a mask covers the screen's side of this row too.
    pub covers_screen: bool,
}

/// From where the session is looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Viewpoint {
    pub thread: ThreadId,
    /// The request that the user stepped to. Without one, the view is of the latest.
    pub request: Option<u32>,
    /// In a replay, how many of the session's items exist so far.
    pub horizon: Option<usize>,
    /// Whether the model's side, and all that would give it away, is covered.
    pub masked: bool,
    /// Whether the user asked for one column wherever the sides agree.
    pub wants_one_column: bool,
    pub shows_sizes: bool,
    pub glossary: Glossary,
}

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub log: &'a Log<'a>,
    pub session: &'a Session,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub view: Viewpoint,
    pub search: Option<&'a Search>,
    pub quote: Option<&'a Quote>,
    pub zone: &'a TimeZone,
    pub studies: &'a Studies,
}

impl Index<Role> for Scene<'_> {
    type Output = Style;

    fn index(&self, role: Role) -> &Style {
        &self.theme[role]
    }
}

impl<'a> Scene<'a> {
    pub fn thread(&self) -> &'a Thread {
        &self.session[self.view.thread]
    }

    pub fn analysis(&self) -> &'a Analysis {
        &self.log.state.analysis
    }

    pub fn is_screen_known(&self) -> bool {
        is_screen_known(self.session, self.view.thread)
    }

    pub fn is_single_column(&self) -> bool {
        self.view.wants_one_column || !self.is_screen_known()
    }

    /// How many requests a thread has made so far.
    fn requests_made(&self, thread: ThreadId) -> u32 {
        let thread = &self.session[thread];
        let made = |horizon| thread.requests().partition_point(|request| (request.position as usize) < horizon) as u32;
        self.view.horizon.filter(|&horizon| horizon < self.session.len()).map_or(thread.last_request(), made)
    }

    /// The request whose context the model's side shows; 0 before the first.
    pub fn request(&self) -> u32 {
        self.view.request.unwrap_or_else(|| self.requests_made(self.view.thread))
    }

    pub fn exists(&self, id: ItemId) -> bool {
        self.view.horizon.is_none_or(|horizon| id.index() < horizon)
    }

    /// The item's delivery as far as a replay has come.
    pub fn delivery(&self, id: ItemId) -> Delivery {
        match self.session.delivery(id) {
            Delivery::Sent(number) if number > self.requests_made(self.session[id].thread) => Delivery::Pending,
            delivery => delivery,
        }
    }

    /// A finding is knowable once its evidence exists, and, if it is about what went to the model, once that has gone.
    pub fn knows(&self, finding: &Finding) -> bool {
        let is_settled =
            |id: ItemId| self.session[id].request().is_some() || self.delivery(id) == self.session.delivery(id);
        let is_knowable = || self.exists(finding.knowable_at()) && is_settled(finding.subject());
        !self.view.masked && (self.view.horizon.is_none() || is_knowable())
    }

    /// The occurrences of a cause that are known so far.
    pub fn occurrences(&self, cause: &'a Arc<Finding>) -> impl Iterator<Item = Occurrence> + use<'a> {
        let scene = *self;
        let so_far =
            Occurrence::all(cause).take_while(move |found| !scene.view.masked && scene.exists(found.subject()));
        so_far.filter(move |found| scene.knows(found))
    }

    /// How many those are.
    pub fn count(&self, cause: &Arc<Finding>) -> usize {
        if self.view.horizon.is_none() { cause.count() } else { self.occurrences(cause).count() }
    }

    /// The first known occurrence of each cause.
    pub fn causes(&self) -> impl Iterator<Item = Occurrence> + use<'a> {
        let scene = *self;
        self.log.findings().causes.iter().filter_map(move |cause| scene.occurrences(cause).next())
    }

    /// "×140 hook map-index".
    pub fn count_and_source(&self, found: &Occurrence, count: usize) -> String {
        let finding: &Finding = if count > 1 { &found.group } else { found };
        count_and_source(finding, count, &excerpt(&sources::name(self.session, finding.source), SOURCE_CHARS))
    }

    /// The findings whose subject is this item, gravest first.
    pub fn findings(&self, id: ItemId) -> impl Iterator<Item = &'a Occurrence> + use<'a> {
        let scene = *self;
        self.log.findings().about(id).iter().filter(move |finding| scene.knows(finding))
    }

    /// Its errors and warnings.
    pub fn alarms(&self, id: ItemId) -> impl Iterator<Item = &'a Occurrence> + use<'a> {
        self.findings(id).filter(|finding| finding.level != Level::Note)
    }

    /// The last result of each check in an item's turn, with the item that shows it. A replay has none until it has
    /// come to the end of the turn.
    pub fn checks(&self, id: ItemId) -> Vec<(Rich, ItemId)> {
        let session = self.session;
        let turn = session[session[id].thread].turn(id);
        let mut to_come = turn.iter().rev().take_while(|&&id| !self.exists(id));
        if self.view.masked || to_come.any(|&id| !is_bookkeeping(session, id)) {
            return Vec::new();
        }
        // A sub-agent's items are numbered as they were read, which may be long after they happened.
        let is_known =
            |line: &&CheckLine| self.exists(line.witness) || session[line.witness].thread != session[id].thread;
        let styled = |line: &CheckLine| (self.rich(&line.words()), line.witness);
        self.log.checks(turn[0]).iter().filter(is_known).map(styled).collect()
    }

    /// What an item is and what became of it.
    pub fn delivery_line(&self, id: ItemId) -> String {
        let item = &self.session[id];
        let basis = self.session.evidence(id).map(|basis| format!(", {}", basis.phrase())).unwrap_or_default();
        let left = match self.session.presence(id, self.request()) {
            Presence::Left(exit) => format!(" · {exit}"),
            _ => String::new(),
        };
        let delivery = self.delivery(id).phrase();
        format!(
            "{} · {} axis · {} · {delivery}{basis}{left}",
            item.kind.short(),
            item.axis.into_str(),
            item.screen.phrase()
        )
    }

    pub fn pattern(&self) -> Option<&'a Query> {
        self.search.and_then(Search::pattern)
    }

    /// The stretch of the item's text in which the search first matched.
    pub fn match_in(&self, id: ItemId) -> Option<usize> {
        self.search?.match_in(id)
    }

    /// Marks the search's matches and invisible characters.
    pub fn highlight(&self, text: &mut Rich) {
        text.mark_invisible(self.theme);
        if let Some(pattern) = self.pattern() {
            let matches = pattern.find_all(text.text());
            text.overlay(&matches, self[Role::Match].not_dim());
        }
    }

    /// One of the inspector's own titles or badges, as its holder wants it said. Never for text from the log.
    pub fn term<'t>(&self, english: &'t str) -> &'t str {
        self.view.glossary.iter().find(|(known, _)| *known == english).map_or(english, |(_, term)| term)
    }

    pub fn styled(&self, text: &str, role: Role) -> Rich {
        Rich::new(text, self[role])
    }

    pub fn rich(&self, words: &Words) -> Rich {
        Rich::of(words, self.theme)
    }

    /// Its figures stay at the end of the line, and its words give way.
    pub fn detail_line(&self, detail: &Detail, width: usize) -> Line<'static> {
        let aside = self.rich(&detail.aside).line(width * 3 / 5);
        let aside = if aside.width() > 0 { join([" ".into(), aside]) } else { aside };
        spread(self.rich(&detail.words).line(width), aside, width)
    }

    /// `line 9`, or the item's number in a database. An arrow marks an item of another agent than the one in view.
    pub fn place(&self, id: ItemId) -> String {
        let arrow = if self.session[id].thread == self.view.thread { "" } else { "↳ " };
        let item = &self.session[id];
        match item.line() {
            Some(line) if item.is(Marks::SERVER_LOG) => format!("{arrow}app-log:{line}"),
            Some(line) if item.is(Marks::CAPTURED) => format!("{arrow}wire:{line}"),
            _ => format!("{arrow}{}", item::line(self.session, id)),
        }
    }
}

impl Sides {
    pub fn role(self) -> Role {
        match self {
            Self::Same | Self::Rendered | Self::Neither => Role::Muted,
            Self::Changed | Self::Unknown => Role::Changed,
            Self::ModelOnly => Role::ModelOnly,
            Self::ScreenOnly => Role::ScreenOnly,
        }
    }
}

/// Each is `None` until its first result is there. For a request, that of another stands in meanwhile.
impl<'a> Scene<'a> {
    pub fn overview(&self) -> Option<&'a Overview> {
        self.studies.overview.get(&self.view.thread)
    }

    pub fn sources(&self) -> Option<&'a Sources> {
        self.studies.sources.latest().filter(|sources| sources.thread == self.view.thread)
    }

    pub fn diff(&self) -> Option<&'a DiffStudy> {
        self.studies.diff.latest().filter(|study| study.diff.thread == self.view.thread)
    }

    pub fn inventory(&self) -> Option<&'a Inventory> {
        self.studies.tools.get(&self.view.thread)
    }

    /// What the rows can be filtered by, each with its count.
    pub fn choices(&self) -> Option<&'a [(Only, usize)]> {
        self.studies.choices.get(&self.view.thread).map(Vec::as_slice)
    }
}
