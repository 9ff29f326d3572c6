//! The findings that a report tells: gravest first, each cause once.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::MAX_PLACES;
use crate::rules::{Finding, Level, Rule};
use crate::session::ItemId;

pub const MAX_OF_A_RULE: usize = 20;

/// The findings of one rule at one level.
pub struct Family {
    pub rule: &'static Rule,
    pub level: Level,
    pub causes: Vec<Arc<Finding>>,
}

impl Family {
    /// The first causes, and how many those leave untold.
    pub fn first(&self, most: usize) -> (&[Arc<Finding>], usize) {
        (&self.causes[..most.min(self.causes.len())], self.causes.len().saturating_sub(most))
    }

    pub fn has_chains(&self) -> bool {
        self.causes.iter().any(|cause| !cause.chain.is_empty())
    }
}

pub fn families(causes: &[Arc<Finding>]) -> Vec<Family> {
    let mut families = BTreeMap::new();
    for cause in causes {
        let family = families
            .entry((Reverse(cause.level), cause.chain.is_empty(), cause.rule.name))
            .or_insert_with(|| Family { rule: cause.rule, level: cause.level, causes: Vec::new() });
        family.causes.push(cause.clone());
    }
    families.into_values().collect()
}

pub fn subjects(cause: &Finding) -> Vec<ItemId> {
    cause.occurrences().map(Finding::subject).collect()
}

/// The items that the told findings name, the gravest's first.
pub fn cited(families: &[Family]) -> impl Iterator<Item = ItemId> {
    let told = || families.iter().flat_map(|family| family.first(MAX_OF_A_RULE).0);
    let evidence = told().flat_map(|cause| cause.own_items().iter().take(2 * MAX_PLACES)).copied();
    evidence.chain(told().flat_map(|cause| cause.occurrences().take(MAX_PLACES).map(Finding::subject)))
}
