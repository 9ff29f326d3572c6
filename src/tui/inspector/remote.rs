//! What another screen needs to hold an inspector and drive it, as the tour does.

use super::filter::Filter;
use super::panel::{Panel, Sheet, Tab, Target};
use super::transcript::Transcript;
use super::{Inspector, Page, Viewpoint};
use crate::session::{ItemId, Session, ThreadId};
use crate::tui::keys::Action;
use crate::tui::settings::Settings;

impl Inspector {
    /// Whether the log had been read to its end and judged at the last `prepare`.
    pub fn is_ready(&self) -> bool {
        self.seen.has_settled
    }

    /// Whether a panel or a prompt is open, so that keys such as Enter and Esc belong to the inspector.
    pub fn has_overlay(&self) -> bool {
        self.panel.is_some() || self.prompt.is_some()
    }

    /// Keeps runs of calls from being folded.
    pub fn show_every_call(&mut self) {
        self.arranging.never_folds_calls = true;
    }

    /// Covers the model's side and all that would give it away, or reveals it.
    pub fn set_masked(&mut self, masked: bool) {
        self.lens.view.masked = masked;
    }

    /// Holds back the rows after the cursor's, as if the session had only come that far.
    pub fn stop_at_cursor(&mut self) {
        self.lens.view.horizon = self.transcript.current().map(|row| row.last.index() + 1);
    }

    /// Brings back the rows that were held back.
    pub fn show_every_row(&mut self) {
        self.lens.view.horizon = None;
    }

    /// Undoes all that the user or the holder has done, apart from the mask.
    pub fn reset(&mut self, settings: &Settings) {
        self.with_log(settings, |inspector, context| {
            inspector.lens.view = Viewpoint { masked: inspector.lens.view.masked, ..Viewpoint::default() };
            inspector.panel = None;
            inspector.prompt = None;
            inspector.replay = None;
            inspector.lens.search = None;
            inspector.trail.clear();
            inspector.transcript = Transcript::default();
            inspector.page = Page::Rows;
            inspector.arrange(context.log, ThreadId::MAIN, Filter::default());
        });
    }

    /// Opens the fate of the row under the cursor.
    pub fn show_fate(&mut self) {
        self.panel = self.transcript.current().map(|row| Panel::Sheet(Sheet::new(Some(row.first), Tab::Fate)));
    }

    /// Closes any panel and puts the cursor on the item that `find` picks. Returns whether it picked one.
    pub fn focus(&mut self, settings: &Settings, find: impl FnOnce(&Session) -> Option<ItemId>) -> bool {
        self.with_log(settings, |inspector, context| {
            inspector.panel = None;
            inspector.prompt = None;
            find(context.log.session()).map(|id| inspector.reveal(context, id)).is_some()
        })
    }

    /// Shows the context of a request of the thread in view.
    pub fn show_request(&mut self, settings: &Settings, number: u32) {
        self.with_log(settings, |inspector, context| inspector.choose(context, Target::Request(number)));
    }

    /// Does what the action's key would.
    pub fn perform(&mut self, settings: &Settings, action: Action) {
        self.with_log(settings, |inspector, context| inspector.act(action, context));
    }
}
