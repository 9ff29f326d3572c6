//! The sessions that match the filter, and the cursor among them.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use crate::discovery::Found;
use crate::harness::Target;
use crate::tui::fuzzy::Fuzzy;

#[derive(Default)]
pub struct Choices {
    all: Arc<[Arc<Found>]>,
    query: String,
    /// If there are any, only these sessions are listed.
    only: Option<HashSet<Target>>,
    matching: Vec<Arc<Found>>,
    cursor: usize,
    top: usize,
    /// Until the user moves, the cursor stays on the first row; after that, on its session as the list changes.
    has_moved: bool,
}

impl Choices {
    pub fn update(&mut self, all: Arc<[Arc<Found>]>, query: &str) {
        if Arc::ptr_eq(&all, &self.all) && query == self.query {
            return;
        }
        self.has_moved &= query == self.query;
        let chosen = self.chosen().filter(|_| self.has_moved).map(|session| session.file.target.clone());
        let fuzzy = Fuzzy::new(query);
        let score = |session: &Arc<Found>| {
            let about = &session.about;
            let by_id = about.id.as_deref().filter(|id| query.len() >= 4 && id.starts_with(query)).map(|_| i64::MAX);
            let label = [about.harness, session.project(), about.title.as_deref().unwrap_or_default()].join(" ");
            Some((by_id.or_else(|| fuzzy.score(&label))?, session.clone()))
        };
        let is_listed =
            |session: &&Arc<Found>| self.only.as_ref().is_none_or(|only| only.contains(&session.file.target));
        let mut scored: Vec<_> = all.iter().filter(is_listed).filter_map(score).collect();
        scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        self.matching = scored.into_iter().map(|(_, session)| session).collect();
        self.cursor =
            self.matching.iter().position(|session| Some(&session.file.target) == chosen.as_ref()).unwrap_or(0);
        self.all = all;
        self.query = query.to_owned();
    }

    pub fn keep_only(&mut self, targets: Option<Vec<Target>>) {
        *self = Self { only: targets.map(HashSet::from_iter), ..Self::default() };
    }

    pub fn matching(&self) -> &[Arc<Found>] {
        &self.matching
    }

    pub fn chosen(&self) -> Option<&Arc<Found>> {
        self.matching.get(self.cursor)
    }

    pub fn step(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.matching.len().saturating_sub(1));
        self.has_moved = true;
    }

    /// How far a row of the view is from the cursor, if a session stands there.
    pub fn distance_to(&self, row: usize) -> Option<isize> {
        (self.top + row < self.matching.len()).then(|| (self.top + row) as isize - self.cursor as isize)
    }

    /// Brings the cursor into a view of this many rows.
    pub fn scroll(&mut self, rows: usize) {
        let rows = rows.max(1);
        self.top = self
            .top
            .min(self.matching.len().saturating_sub(rows))
            .clamp((self.cursor + 1).saturating_sub(rows), self.cursor);
    }

    pub fn range(&self, rows: usize) -> Range<usize> {
        self.top.min(self.matching.len())..self.matching.len().min(self.top + rows)
    }

    pub fn in_view(&self, rows: usize) -> &[Arc<Found>] {
        &self.matching[self.range(rows)]
    }

    /// How many match, and how many there are.
    pub fn counts(&self) -> (usize, usize) {
        (self.matching.len(), self.all.len())
    }
}
