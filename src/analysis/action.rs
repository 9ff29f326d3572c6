//! One thing that a call checked or did, as the history keeps it.

use std::sync::Arc;

use super::outcome::{ActionKind, Counts, Target, Verdict};
use crate::session::ItemId;

#[derive(Clone, Debug)]
pub struct Action {
    pub call: ItemId,
    /// The item that shows how it went, or else the call.
    pub witness: ItemId,
    pub kind: ActionKind,
    pub verdict: Verdict,
    pub is_command: bool,
    pub counts: Option<Counts>,
    /// Shared, since sessions repeat themselves.
    pub target: Arc<Target>,
    /// For a bad verdict, the index of its failure.
    pub(super) failure: Option<u32>,
}

impl Action {
    /// How it went, as the end of a sentence about it.
    pub fn result_text(&self) -> String {
        match (self.verdict, self.counts) {
            (Verdict::Passed, Some(counts)) => format!("passed {}", counts.passed),
            (Verdict::Passed, None) if self.kind.is_check() => "passed".into(),
            (Verdict::Passed, None) => "succeeded".into(),
            (Verdict::Failed, Some(counts)) if counts.passed > 0 && counts.failed > 0 => {
                format!("failed for {} of {}", counts.failed, counts.total())
            }
            (Verdict::Failed, _) => "failed".into(),
            (Verdict::NotRun, _) => "did not run".into(),
            (Verdict::Refused, _) => "was not allowed to run".into(),
            (Verdict::Unanswered, _) => "got no real result".into(),
            (Verdict::Pending, _) => "had not finished".into(),
            (Verdict::Unknown, _) => "gave no clear result".into(),
        }
    }
}
