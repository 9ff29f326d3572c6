//! The session and its findings, as one frame sees them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::compactions::{Compaction, compactions};
use crate::engine::{Phase, State};
use crate::rules::Level;
use crate::session::{ItemId, Session, ThreadId};
use crate::view::findings::{Findings, Occurrence};
use crate::view::summary::{CheckLine, check_lines};

/// What the checker last published, arranged for the questions that every frame asks.
#[derive(Default)]
pub struct Checked {
    pub findings: Arc<Findings>,
    /// The errors and warnings in each sub-agent, cause by cause.
    in_agents: HashMap<ThreadId, Vec<Occurrence>>,
    /// By the first item of each turn that has been in view. Making them takes time linear in the turn.
    checks: RefCell<HashMap<ItemId, Rc<[CheckLine]>>>,
    /// By each thread that has been in view.
    compactions: RefCell<HashMap<ThreadId, Rc<[Compaction]>>>,
}

impl Checked {
    pub fn of(state: &State) -> Self {
        let mut in_agents: HashMap<ThreadId, Vec<Occurrence>> = HashMap::default();
        for found in state.findings.iter().filter(|cause| cause.level != Level::Note).flat_map(Occurrence::all) {
            let thread = state.session[found.subject()].thread;
            if thread != ThreadId::MAIN {
                in_agents.entry(thread).or_default().push(found);
            }
        }
        Self { findings: Arc::new(Findings::new(state.findings.clone())), in_agents, ..Self::default() }
    }

    /// The analysis is published together with the findings.
    pub fn is_of(&self, state: &State) -> bool {
        Arc::ptr_eq(&self.findings.causes, &state.findings)
    }
}

pub struct Log<'a> {
    pub state: &'a State,
    pub checked: &'a Checked,
}

impl<'a> Log<'a> {
    pub fn session(&self) -> &'a Session {
        &self.state.session
    }

    /// Whether all that is there has been read and judged.
    pub fn is_settled(&self) -> bool {
        matches!(self.state.phase, Phase::Following | Phase::Ended)
    }

    /// Whether the first reading and judging are over, however they ended.
    pub fn is_judged(&self) -> bool {
        !matches!(self.state.phase, Phase::Reading(_) | Phase::Checking)
    }

    pub fn findings(&self) -> &'a Findings {
        &self.checked.findings
    }

    /// For each cause of an error or a warning, its occurrences in a sub-agent.
    pub fn alarms_in(&self, agent: ThreadId) -> impl Iterator<Item = &'a [Occurrence]> + use<'a> {
        let all = self.checked.in_agents.get(&agent).map_or(&[][..], Vec::as_slice);
        all.chunk_by(|a, b| Arc::ptr_eq(&a.group, &b.group))
    }

    pub fn compactions(&self, thread: ThreadId) -> Rc<[Compaction]> {
        let make = || compactions(self.session(), thread).into();
        self.checked.compactions.borrow_mut().entry(thread).or_insert_with(make).clone()
    }

    /// The last result of each check in the turn that starts with this item.
    pub fn checks(&self, start: ItemId) -> Rc<[CheckLine]> {
        let make = || check_lines(self.session(), &self.state.analysis, start).into();
        self.checked.checks.borrow_mut().entry(start).or_insert_with(make).clone()
    }
}
