//! Takes the findings of one rule on one item.

use super::finding::Grouping;
use super::{Finding, Level, Rule};
use crate::session::{ItemId, Session};

pub struct Report<'a> {
    session: &'a Session,
    pub(super) rule: &'static Rule,
    /// The level of the rule's ordinary findings.
    level: Level,
    least: Level,
    findings: Vec<Finding>,
}

impl<'a> Report<'a> {
    pub(super) fn new(session: &'a Session, rule: &'static Rule, level: Level, least: Level) -> Self {
        Self { session, rule, level, least, findings: Vec::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    /// Gives up the findings so far, without those below the least level.
    pub(super) fn take(&mut self) -> impl Iterator<Item = Finding> {
        let least = self.least;
        self.findings.drain(..).filter(move |finding| finding.level >= least)
    }

    /// Whether notes are wanted. If not, a rule can skip the work of making one.
    pub fn takes_notes(&self) -> bool {
        self.least == Level::Note
    }

    /// Adds a finding at the rule's level, with the evidence of its subject's delivery. It is a repeat of any earlier one
    /// from the same source.
    pub fn add(&mut self, subject: ItemId, message: impl FnOnce() -> String) -> &mut Finding {
        let evidence = self.session.evidence(subject);
        let rule = self.rule;
        let level = self.level;
        let items = vec![subject];
        self.findings.push_mut(Finding {
            rule,
            level,
            message: message(),
            items,
            evidence,
            cause: None,
            chain: Vec::new(),
            source: self.session.source(subject),
            repeats: Vec::new(),
            grouping: Grouping::Source(0),
            replaced: Vec::new(),
        })
    }
}
