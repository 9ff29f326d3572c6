//! What the overview and the lists need of the whole session. Each is worked out only while something shows it.

use super::filter::Only;
use super::log::{Checked, Log};
use super::panel::{Listing, Panel, choices};
use super::scene::Scene;
use super::task::Task;
use super::{Context, Inspector, Page};
use crate::analysis::diff::Diff;
use crate::analysis::sources::Sources;
use crate::analysis::tools::{Inventory, inventory};
use crate::session::ThreadId;
use crate::view::diff::{GoneList, gone};
use crate::view::overview::Overview;

/// A request of a thread.
type At = (ThreadId, u32);

pub struct DiffStudy {
    pub diff: Diff,
    pub gone: Vec<GoneList>,
}

#[derive(Default)]
pub struct Studies {
    overview: Task<ThreadId, Overview>,
    sources: Task<At, Sources>,
    diff: Task<At, DiffStudy>,
    tools: Task<ThreadId, Inventory>,
    choices: Task<ThreadId, Vec<(Only, usize)>>,
}

/// Each is `None` until its first result is there. For a request, that of another stands in meanwhile.
impl<'a> Scene<'a> {
    pub fn overview(&self) -> Option<&'a Overview> {
        self.studies.overview.get(&self.view.thread)
    }

    pub fn sources(&self) -> Option<&'a Sources> {
        self.studies.sources.latest().filter(|sources| sources.thread == self.view.thread)
    }

    pub fn diff(&self) -> Option<&'a DiffStudy> {
        self.studies.diff.latest().filter(|study| study.diff.thread == self.view.thread)
    }

    pub fn inventory(&self) -> Option<&'a Inventory> {
        self.studies.tools.get(&self.view.thread)
    }

    /// What the rows can be filtered by, each with its count.
    pub fn choices(&self) -> Option<&'a [(Only, usize)]> {
        self.studies.choices.get(&self.view.thread).map(Vec::as_slice)
    }
}

impl Inspector {
    /// Starts the work that the screen needs, and returns whether any has a new result.
    pub(super) fn study(&mut self, context: Context) -> bool {
        let state = context.log.state;
        if !context.log.is_judged() {
            return false;
        }
        let thread = self.lens.view.thread;
        let at = (thread, self.lens.scene(context).request());
        let listing = self.panel.as_ref().and_then(Panel::listing);
        let (studies, runner) = (&mut self.lens.studies, &self.runner);
        let needs_overview = self.page == Page::Overview || listing.is_some_and(Listing::is_from_overview);
        let has_new_overview = needs_overview
            && studies.overview.update(runner, state, thread, |state, &thread| {
                Overview::of(&state.session, &state.analysis, Some(thread).filter(|&it| it != ThreadId::MAIN))
            });
        let has_new_list = match listing {
            Some(Listing::Sources | Listing::Hidden) => {
                studies.sources.update(runner, state, at, |state, &(thread, request)| {
                    Sources::of(&state.session, &state.analysis, thread, request)
                })
            }
            Some(Listing::Diff) => studies.diff.update(runner, state, at, |state, &(thread, request)| {
                let diff = Diff::of(&state.session, &state.analysis, thread, request.saturating_sub(1), request);
                DiffStudy { gone: gone(&state.session, &state.analysis, &diff), diff }
            }),
            Some(Listing::Tools) => studies
                .tools
                .update(runner, state, thread, |state, &thread| inventory(&state.session, &state.analysis, thread)),
            Some(Listing::Filters) => studies.choices.update(runner, state, thread, |state, &thread| {
                choices(&Log { state, checked: &Checked::default() }, thread)
            }),
            _ => false,
        };
        has_new_overview || has_new_list
    }
}
