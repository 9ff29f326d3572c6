//! The findings that a report tells: gravest first, with repeats folded.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{MAX_PLACES, Options};
use crate::analysis::Analysis;
use crate::rules::{Checker, Finding, Level, Rule};
use crate::session::{ItemId, Session};

const MAX_OF_A_RULE: usize = 20;

/// Findings that say the same: the first, and the subjects of all.
pub struct Group {
    pub first: Arc<Finding>,
    pub subjects: Vec<ItemId>,
}

/// The findings of one rule at one level.
pub struct Family {
    pub rule: &'static Rule,
    pub level: Level,
    pub count: usize,
    groups: Vec<Group>,
}

pub struct Findings {
    /// In the order of their subjects.
    pub all: Vec<Arc<Finding>>,
    pub families: Vec<Family>,
    pub analysis: Arc<Analysis>,
}

impl Family {
    /// The first groups, and how many findings those leave untold.
    pub fn first(&self, most: usize) -> (&[Group], usize) {
        let groups = &self.groups[..most.min(self.groups.len())];
        (groups, self.count - groups.iter().map(|group| group.subjects.len()).sum::<usize>())
    }

    pub fn has_chains(&self) -> bool {
        self.groups.iter().any(|group| !group.first.chain.is_empty())
    }
}

impl Findings {
    pub fn of(session: &Session, options: &Options) -> Self {
        let mut checker = Checker::new(options.levels.clone());
        checker.update(session);
        let all = checker.findings_in(session, options.only);
        let mut families = BTreeMap::new();
        for finding in &all {
            let family = families
                .entry((Reverse(finding.level), finding.chain.is_empty(), finding.rule.name))
                .or_insert_with(|| Family { rule: finding.rule, level: finding.level, count: 0, groups: Vec::new() });
            family.count += 1;
            match family.groups.iter().position(|group| group.first.message == finding.message) {
                Some(at) => family.groups[at].subjects.push(finding.subject()),
                None if family.groups.len() < MAX_OF_A_RULE => {
                    family.groups.push(Group { first: finding.clone(), subjects: vec![finding.subject()] });
                }
                None => {}
            }
        }
        Self { families: families.into_values().collect(), all, analysis: checker.analysis().clone() }
    }

    pub fn count(&self, level: Level) -> usize {
        self.families.iter().filter(|family| family.level == level).map(|family| family.count).sum()
    }

    /// The items that the told findings name, the gravest's first.
    pub fn cited(&self) -> impl Iterator<Item = ItemId> {
        let groups = || self.families.iter().flat_map(|family| &family.groups);
        let evidence = groups().flat_map(|group| group.first.items.iter().take(2 * MAX_PLACES));
        evidence.chain(groups().flat_map(|group| group.subjects.iter().take(MAX_PLACES))).copied()
    }

    /// The findings whose subject is this item, gravest first, one for each rule.
    pub fn about(&self, id: ItemId) -> Vec<&Finding> {
        let from = &self.all[self.all.partition_point(|finding| finding.subject() < id)..];
        let own = from.iter().map(Arc::as_ref).take_while(|finding| finding.subject() == id);
        let by_rule: HashMap<_, _> = own.map(|finding| (finding.rule.name, finding)).collect();
        let mut found: Vec<&Finding> = by_rule.into_values().collect();
        found.sort_by_key(|finding| (Reverse(finding.level), finding.rule.name));
        found
    }
}
