//! What another screen needs to hold an inspector and drive it, as the tour does.

use super::filter::{Filter, Only};
use super::overview::OverviewPage;
use super::panel::{Panel, Sheet, Sought, Tab, Target};
use super::scene::{Glossary, Quote};
use super::transcript::Transcript;
use super::{Inspector, Page, Viewpoint};
use crate::analysis::sources::group_of;
use crate::session::{ItemId, Session, ThreadId};
use crate::tui::keys::Action;
use crate::tui::settings::Settings;

/// What can be opened on the row under the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    Row,
    Delivery,
    Finding,
    Tools,
    Overview,
    Diff,
    Sources,
}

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

    pub fn set_glossary(&mut self, glossary: Glossary) {
        self.lens.view.glossary = glossary;
    }

    /// Covers the model's side and all that would give it away, or reveals it. Of the rows that the user never saw, a
    /// mask leaves only the one in focus.
    pub fn set_masked(&mut self, settings: &Settings, masked: bool) {
        if std::mem::replace(&mut self.lens.view.masked, masked) != masked {
            let filter = Filter { seen_only: masked, ..Filter::default() };
            self.with_log(settings, |inspector, context| inspector.set_filter(context, filter));
        }
    }

    /// Holds back the rows after the cursor's, as if the session had only come that far.
    pub fn stop_at_cursor(&mut self) {
        self.lens.view.horizon = self.transcript.current().map(|row| row.last.index() + 1);
    }

    /// Brings back the rows that were held back.
    pub fn show_every_row(&mut self) {
        self.lens.view.horizon = None;
    }

    /// Undoes all that the user or the holder has done, apart from the mask and the glossary.
    pub fn reset(&mut self, settings: &Settings) {
        self.with_log(settings, |inspector, context| {
            let Viewpoint { masked, glossary, .. } = inspector.lens.view;
            inspector.lens.view = Viewpoint { masked, glossary, ..Viewpoint::default() };
            inspector.lens.quote = None;
            inspector.panel = None;
            inspector.prompt = None;
            inspector.replay = None;
            inspector.lens.search = None;
            inspector.trail.clear();
            inspector.transcript = Transcript::default();
            inspector.overview = OverviewPage::default();
            inspector.page = Page::Rows;
            inspector.arrange(context.log, ThreadId::MAIN, Filter { seen_only: masked, ..Filter::default() });
        });
    }

    /// Has the row under the cursor show this text, however far into it that is.
    pub fn quote(&mut self, text: &str, covers_screen: bool) {
        self.lens.quote = self.current().map(|item| Quote { item, text: text.to_owned(), covers_screen });
        self.invalidate();
    }

    /// A list or the overview opens with its cursor on what stands for the row, or on `tool`.
    pub fn open_on_row(&mut self, settings: &Settings, opening: Opening, tool: Option<&str>) {
        let Some(id) = self.current() else { return };
        self.with_log(settings, |inspector, context| {
            let session = context.log.session();
            let row = Target::Item(id);
            let (action, sought) = match opening {
                Opening::Delivery => return inspector.panel = Some(Panel::Sheet(Sheet::new(Some(id), Tab::Delivery))),
                Opening::Row => (Action::Fold, None),
                Opening::Finding => (Action::Explain, None),
                Opening::Tools => (Action::Tools, Some(Sought::Tool(tool.unwrap_or(session.name(id)).to_owned()))),
                Opening::Diff => (Action::Diff, Some(Sought::Target(row))),
                Opening::Sources => {
                    let source = Only::Source(group_of(session, id));
                    (Action::Sources, Some(Sought::Target(Target::Only(Some(source)))))
                }
                Opening::Overview => {
                    inspector.overview.sought = Some(row);
                    (Action::Overview, None)
                }
            };
            inspector.act(action, context);
            if let Some(Panel::List(list)) = &mut inspector.panel {
                list.sought = sought;
            }
        });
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
