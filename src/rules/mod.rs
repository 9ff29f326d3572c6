//! The rules: each asks the analysis of a session and reports findings. None knows a harness, and none prints.

mod broken_chain;
mod cache_break;
mod call_as_text;
mod checker;
#[cfg(test)]
mod claim_tests;
mod context_shrank;
mod damaged_log;
mod dropped_failure;
mod evicted;
#[cfg(test)]
mod expectation_tests;
mod false_failure;
mod false_inability;
mod false_success;
mod finding;
mod flag_lost;
mod hidden_but_sent;
mod instruction_in_result;
mod invented_approval;
#[cfg(test)]
mod loss_tests;
mod masked_failure;
mod media_lost;
mod missing_result;
mod rejected_history;
mod report;
mod retry_loop;
mod rewritten;
mod scope;
mod server_failed;
mod shown_not_sent;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod truncated;
mod unbacked_claim;
mod undelivered;
mod unfinished_turn;
mod ungated_call;
mod unknown_tool;
mod unlisted_skill_read;
mod unmet_expectation;
mod unreported_failure;
#[cfg(test)]
mod user_run_tests;

use std::sync::LazyLock;

pub use checker::{Checker, Levels};
pub use finding::{Cause, Finding, Level, Step};
pub use report::Report;
pub use scope::Scope;

use crate::session::{ItemId, Kind};

/// A question about a session, and the rules that answer it.
pub struct Group {
    pub question: &'static str,
    pub rules: &'static [&'static Rule],
}

pub static GROUPS: &[Group] = &[
    Group {
        question: "Did the model get what the user thinks it got?",
        rules: &[
            &hidden_but_sent::RULE,
            &shown_not_sent::RULE,
            &undelivered::RULE,
            &rewritten::RULE,
            &truncated::RULE,
            &media_lost::RULE,
            &server_failed::RULE,
        ],
    },
    Group {
        question: "Does the model still have it?",
        rules: &[&evicted::RULE, &context_shrank::RULE, &cache_break::RULE],
    },
    Group {
        question: "Which calls failed, and was the model told?",
        rules: &[
            &dropped_failure::RULE,
            &flag_lost::RULE,
            &missing_result::RULE,
            &masked_failure::RULE,
            &false_failure::RULE,
        ],
    },
    Group {
        question: "Did the model act as it should?",
        rules: &[
            &unknown_tool::RULE,
            &ungated_call::RULE,
            &invented_approval::RULE,
            &retry_loop::RULE,
            &instruction_in_result::RULE,
            &unlisted_skill_read::RULE,
        ],
    },
    Group { question: "Did the turn end with the work done?", rules: &[&unfinished_turn::RULE, &call_as_text::RULE] },
    Group {
        question: "Is the report backed by what happened?",
        rules: &[&false_success::RULE, &unbacked_claim::RULE, &unreported_failure::RULE, &false_inability::RULE],
    },
    Group { question: "Does what you rely on keep happening?", rules: &[&unmet_expectation::RULE] },
    Group {
        question: "Can the session go on?",
        rules: &[&rejected_history::RULE, &broken_chain::RULE, &damaged_log::RULE],
    },
];

/// Every rule, in the order of the manual.
pub static RULES: LazyLock<Vec<&Rule>> =
    LazyLock::new(|| GROUPS.iter().flat_map(|group| group.rules).copied().collect());

/// The subjects of a rule that goes by an item's marks and delivery, whatever it is.
const EVERY_KIND: &[Kind] = &[
    Kind::System,
    Kind::Prompt,
    Kind::Reply,
    Kind::Thinking,
    Kind::ToolCall,
    Kind::ToolResult,
    Kind::Injection,
    Kind::Summary,
    Kind::Note,
    Kind::Unknown,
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
