//! Starts the studies that the screen needs, and no others.

use super::log::{Checked, Log};
use super::panel::{Listing, Panel, choices};
use super::studies::DiffStudy;
use super::{Context, Inspector, Page};
use crate::analysis::diff::Diff;
use crate::analysis::sources::Sources;
use crate::analysis::tools::inventory;
use crate::session::ThreadId;
use crate::view::diff::gone;
use crate::view::overview::Overview;

impl Inspector {
    /// Returns whether any has a new result.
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
