//! The session and its findings, as one frame sees them.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use crate::engine::{Phase, State};
use crate::rules::{Finding, Level};
use crate::session::{ItemId, Session};

/// Findings, arranged for the questions that every row asks.
#[derive(Default)]
pub struct Findings {
    all: Arc<[Arc<Finding>]>,
    /// The errors and warnings, in the order of their subjects.
    alarms: Vec<Arc<Finding>>,
    gravest: HashMap<ItemId, usize>,
}

impl Findings {
    pub fn of(state: &State) -> Self {
        let alarms: Vec<_> = state.findings.iter().filter(|finding| finding.level != Level::Note).cloned().collect();
        let mut gravest = HashMap::default();
        for (at, finding) in alarms.iter().enumerate() {
            let known: &mut usize = gravest.entry(finding.subject()).or_insert(at);
            if finding.level > alarms[*known].level {
                *known = at;
            }
        }
        Self { all: state.findings.clone(), alarms, gravest }
    }

    pub fn is_of(&self, state: &State) -> bool {
        Arc::ptr_eq(&self.all, &state.findings)
    }

    /// The index of the first item whose errors and warnings are not those of `earlier`.
    pub fn changed_since(&self, earlier: &Self) -> Option<usize> {
        let same = self.alarms.iter().zip(&earlier.alarms).take_while(|(a, b)| a.key() == b.key()).count();
        [self, earlier].iter().filter_map(|findings| Some(findings.alarms.get(same)?.subject().index())).min()
    }
}

pub struct Log<'a> {
    pub state: &'a State,
    pub findings: &'a Findings,
}

impl<'a> Log<'a> {
    pub fn session(&self) -> &'a Session {
        &self.state.session
    }

    /// Whether all that is there has been read and judged.
    pub fn is_settled(&self) -> bool {
        matches!(self.state.phase, Phase::Following | Phase::Ended)
    }

    /// In the order of their subjects.
    pub fn findings(&self) -> &'a [Arc<Finding>] {
        &self.findings.all
    }

    /// The errors and warnings among them.
    pub fn alarms(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        self.findings.alarms.iter().map(Arc::as_ref)
    }

    /// The gravest error or warning whose subject is this item.
    pub fn alarm(&self, id: ItemId) -> Option<&'a Finding> {
        self.findings.gravest.get(&id).map(|&at| self.findings.alarms[at].as_ref())
    }

    /// Gravest first.
    pub fn findings_of(&self, id: ItemId) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let from = &self.findings()[self.findings().partition_point(|finding| finding.subject() < id)..];
        let mut found: Vec<&Finding> =
            from.iter().map(Arc::as_ref).take_while(|finding| finding.subject() == id).collect();
        found.sort_by_key(|finding| Reverse(finding.level));
        found.into_iter()
    }
}
