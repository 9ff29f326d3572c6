//! The rules: each reads the session model and reports findings. None knows a harness, and none prints.

mod checker;
mod claims;
mod damaged_log;
mod false_inability;
mod false_success;
mod finding;
mod outcome;
mod unbacked_claim;
mod unreported_failure;

pub use checker::{Checker, Levels, Report, Scope};
pub use finding::{Cause, Finding, Level, Step};

use crate::session::{ItemId, Kind};

/// Every rule, in the order of the manual.
pub static RULES: &[&Rule] = &[
    &false_success::RULE,
    &unbacked_claim::RULE,
    &unreported_failure::RULE,
    &false_inability::RULE,
    &damaged_log::RULE, //
];

pub struct Rule {
    pub name: &'static str,
    /// The highest level that it reports at, unless the user sets another.
    pub level: Level,
    /// When it fires, in one line that can stand in a table.
    pub summary: &'static str,
    /// What it means and why it matters.
    pub meaning: &'static str,
    pub example: &'static str,
    /// How to fix the cause.
    pub fix: &'static str,
    /// The kinds of item that `check` is called for.
    subjects: &'static [Kind],
    /// Judges one item. It may look back without limit, and ahead as far as the end of the next turn: that much is
    /// judged again when the session grows, which is how a later fix withdraws a finding. It runs on many items at
    /// once, and must take about constant time.
    check: fn(&Scope, ItemId, &mut Report),
}

pub fn find(name: &str) -> Option<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.name == name)
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
