//! Runs the rules over what is new in a session.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::finding::Grouping;
use super::{EVERY_KIND, Finding, Level, RULES, Report, Rule, Scope, unmet_expectation};
use crate::analysis::expectations::{Expectation, Growth, Outcome, Tracker};
use crate::analysis::{Analysis, load_word_lists};
use crate::session::{ItemId, Marks, Session, ThreadId};

/// How many items one core takes at a time.
const CHUNK: usize = 1024;

/// Which rules run, at what level, and what the user expects.
#[derive(Clone, Debug)]
pub struct Levels {
    /// Findings below this level are not made.
    pub least: Level,
    /// The user's levels, where `None` switches a rule off. A later entry wins.
    pub overrides: Vec<(&'static str, Option<Level>)>,
    pub expectations: Vec<Expectation>,
}

impl Default for Levels {
    fn default() -> Self {
        Self { least: Level::Note, overrides: Vec::new(), expectations: Vec::new() }
    }
}

impl Levels {
    fn chosen(&self, rule: &Rule) -> Option<Option<Level>> {
        self.overrides.iter().rev().find(|(name, _)| *name == rule.name).map(|&(_, level)| level)
    }

    /// The highest level that a rule reports at; `None` if it is off.
    pub fn of(&self, rule: &Rule) -> Option<Level> {
        self.chosen(rule).unwrap_or(Some(rule.level))
    }
}

/// The findings of one session, kept up to date as it grows.
#[derive(Default)]
pub struct Checker {
    levels: Levels,
    revision: usize,
    analysis: Arc<Analysis>,
    /// Each with the item that was being judged, in the order of those.
    findings: Vec<(ItemId, Arc<Finding>)>,
    expected: Tracker,
    growth: Growth,
    /// One for each expectation. They are about the whole session, so they are made anew at each change.
    outcomes: Vec<Outcome>,
    unmet: Vec<Arc<Finding>>,
}

impl Checker {
    pub fn new(levels: Levels) -> Self {
        Self { expected: Tracker::new(&levels.expectations), levels, ..Self::default() }
    }

    /// Judges what has changed since the last call, taking the session to end here. Returns whether anything had.
    pub fn update(&mut self, session: &Session) -> bool {
        self.follow(session, Growth::Ended)
    }

    /// The same for a session that may go on.
    pub fn follow(&mut self, session: &Session, growth: Growth) -> bool {
        let changed = session.changed_since(self.revision);
        if let Some(changed) = changed {
            self.expected.update(session, changed);
            match session.len().saturating_sub(changed) {
                ..=CHUNK => self.judge_from(session, changed),
                // On the pool's threads, the work is not handed over at each step, and reuses the reader's memory.
                _ => rayon::scope(|scope| {
                    scope.spawn(|_| load_word_lists());
                    self.judge_from(session, changed);
                }),
            }
        }
        let is_due = !self.levels.expectations.is_empty() && (changed.is_some() || growth != self.growth);
        if is_due {
            self.growth = growth;
            self.judge_expectations(session);
        }
        changed.is_some() || is_due
    }

    fn judge_expectations(&mut self, session: &Session) {
        self.outcomes = self.expected.outcomes(session, self.growth);
        let Some(mut report) = self.report_for(session, &unmet_expectation::RULE) else { return };
        self.outcomes.iter().for_each(|outcome| unmet_expectation::report(session, outcome, &mut report));
        self.unmet = report.take().map(Arc::new).collect();
    }

    fn judge_from(&mut self, session: &Session, changed: usize) {
        self.revision = session.revision();
        Arc::make_mut(&mut self.analysis).update(session);
        let from = reopened(session, changed);
        self.findings.truncate(self.findings.partition_point(|(id, _)| id.index() < from));
        let judge = |start: usize| {
            let scope = Scope::new(session, &self.analysis, &self.expected);
            self.judge(&scope, start..session.len().min(start + CHUNK))
        };
        let fresh: Vec<_> = match session.len() - from {
            ..=CHUNK => judge(from),
            _ => (from..session.len()).into_par_iter().step_by(CHUNK).with_max_len(1).flat_map_iter(judge).collect(),
        };
        self.findings.extend(fresh);
    }

    /// How each expectation stands.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    pub fn analysis(&self) -> &Arc<Analysis> {
        &self.analysis
    }

    /// One finding for each cause, in the order of their subjects.
    pub fn findings(&self, session: &Session) -> Vec<Arc<Finding>> {
        self.findings_in(session, None)
    }

    /// The same, of one thread or of all.
    pub fn findings_in(&self, session: &Session, only: Option<ThreadId>) -> Vec<Arc<Finding>> {
        let mut all: Vec<&Arc<Finding>> = self.findings.iter().map(|(_, finding)| finding).chain(&self.unmet).collect();
        all.retain(|finding| only.is_none_or(|thread| session[finding.subject()].thread == thread));
        let replaced: HashSet<_> = all.iter().flat_map(|finding| &finding.replaced).copied().collect();
        all.retain(|finding| !replaced.contains(&(finding.rule.name, finding.subject())));
        all.sort_by_key(|finding| finding.subject());
        let mut grouped: Vec<Arc<Finding>> = Vec::new();
        let mut firsts: HashMap<_, usize> = HashMap::default();
        for finding in all {
            let source = (!matches!(finding.grouping, Grouping::Key(_))).then_some(finding.source);
            let is_inherited = session[finding.subject()].is(Marks::INHERITED);
            match firsts.entry((finding.rule.name, finding.level, source, finding.grouping, is_inherited)) {
                Entry::Occupied(first) if finding.grouping != Grouping::Never => {
                    let first = Arc::make_mut(&mut grouped[*first.get()]);
                    first.items.extend(&finding.items);
                    first.repeats.push(finding.clone());
                }
                entry => {
                    entry.or_insert(grouped.len());
                    grouped.push(finding.clone());
                }
            }
        }
        grouped
    }

    /// `None` if none of the rule's findings is wanted.
    fn report_for<'a>(&self, session: &'a Session, rule: &'static Rule) -> Option<Report<'a>> {
        let least = self.levels.least;
        let level = self.levels.of(rule).filter(|&level| level >= least)?;
        Some(Report::new(session, rule, level, least))
    }

    fn judge(&self, scope: &Scope, indexes: std::ops::Range<usize>) -> Vec<(ItemId, Arc<Finding>)> {
        let session = scope.session;
        let mut reports: Vec<Report> = RULES.iter().filter_map(|rule| self.report_for(session, rule)).collect();
        let mut by_kind: [Vec<usize>; EVERY_KIND.len()] = Default::default();
        for (at, report) in reports.iter().enumerate() {
            report.rule.subjects.iter().for_each(|&kind| by_kind[kind as usize].push(at));
        }
        let mut findings = Vec::new();
        for id in indexes.map(ItemId::at) {
            for &at in &by_kind[session[id].kind as usize] {
                let report = &mut reports[at];
                (report.rule.check)(scope, id, report);
                if !report.is_empty() {
                    findings.extend(report.take().map(|finding| (id, Arc::new(finding))));
                }
            }
        }
        findings
    }
}

/// The index of the first item whose findings a change can affect. Rules look ahead to the end of the next turn, and
/// from a call into the sub-agent that it started.
fn reopened(session: &Session, changed: usize) -> usize {
    let mut from = changed.min(session.len());
    for (_, thread) in session.threads() {
        if thread.items().last().is_some_and(|last| last.index() >= changed) {
            let turns = thread.prompts().partition_point(|prompt| prompt.index() < changed);
            let start = turns.checked_sub(2).map_or(thread.items()[0], |turn| thread.prompts()[turn]);
            from = from.min(start.index()).min(thread.call.map_or(from, ItemId::index));
        }
    }
    from
}
