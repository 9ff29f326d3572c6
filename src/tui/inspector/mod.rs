//! The inspector: what the user saw beside what the model got, for one session, as it grows.
//!
//! The engine reads the log on a thread of its own. `rows` and `transcript` decide what is in view, `block` lays
//! it out, `chrome` and `panel` add what stands around it, `update` obeys the user, and `draw` paints. `overview` takes
//! the place of the rows, and `studies` does the work on the whole session that it and the lists need.

#[cfg(test)]
mod account_tests;
mod agents;
mod arrange;
mod block;
mod bookmark;
mod chrome;
mod context_bar;
mod draw;
#[cfg(test)]
mod expect_tests;
mod filter;
mod log;
mod navigate;
mod opening;
mod overview;
#[cfg(test)]
mod overview_tests;
#[cfg(test)]
mod pane_tests;
mod panel;
mod remote;
mod replay;
#[cfg(test)]
mod rig;
mod rows;
mod scene;
mod schedule;
mod search;
mod step;
mod stretch;
mod studies;
mod task;
#[cfg(test)]
mod tests;
mod transcript;
mod update;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{Flow, Input, Screen, Waker};
use super::settings::Settings;
use super::text_input::TextInput;
use crate::engine::{Inputs, Live, Phase, State};
use crate::rules::Levels;
use crate::session::ThreadId;
use crate::source::Unreadable;
use arrange::Arranging;
use block::Columns;
use bookmark::Bookmark;
use chrome::Chrome;
use context_bar::Shares;
use draw::Areas;
use filter::Filter;
use log::{Checked, Log};
use navigate::Origin;
use opening::{is_being_written, opens_on_overview};
use overview::OverviewPage;
use panel::{Extent, Panel};
pub use remote::Opening;
use replay::Replay;
pub use scene::Glossary;
use scene::Quote;
use scene::{Scene, Viewpoint};
use search::{Scope, Search};
use studies::Studies;
use task::Runner;
use transcript::Transcript;

pub struct Inspector {
    runner: Runner,
    /// The state of the log that everything below was made for.
    seen: Seen,
    checked: Rc<Checked>,
    /// Where the user was in the last frame.
    bookmark: Bookmark,
    /// Where to go as soon as the log has been read.
    awaited: Option<Bookmark>,
    lens: Lens,
    page: Page,
    overview: OverviewPage,
    transcript: Transcript,
    /// The rows that are being made in the background.
    arranging: Arranging,
    panel: Option<Panel>,
    prompt: Option<Prompt>,
    replay: Option<Replay>,
    /// Where jumps came from, latest last.
    trail: Vec<Origin>,
    /// An answer to the last key, until the next one.
    message: Option<String>,
    /// What the layouts were made with, beside the log.
    laid_out_for: (String, Viewpoint, Option<(String, usize)>),
    shares: Option<((ThreadId, u32), Shares)>,
    areas: Areas,
    chrome: Chrome,
}

/// What takes the screen, under any panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Page {
    /// The rows, until the log or the user says otherwise.
    Undecided,
    Rows,
    Overview,
}

#[derive(Default)]
struct Seen {
    generation: u64,
    revision: usize,
    /// Whether the end of the log has been reached, and whether it has moved since.
    has_settled: bool,
    has_grown: bool,
}

/// What the user is typing, and for what.
enum Prompt {
    Search(TextInput, Scope),
    Request(TextInput),
}

/// What one update or one frame works with.
#[derive(Clone, Copy)]
struct Context<'a> {
    log: &'a Log<'a>,
    settings: &'a Settings,
}

#[derive(Default)]
struct Lens {
    view: Viewpoint,
    search: Option<Search>,
    quote: Option<Quote>,
    studies: Studies,
}

impl Lens {
    fn scene<'a>(&'a self, context: Context<'a>) -> Scene<'a> {
        let Context { log, settings } = context;
        let theme = settings.theme();
        let keymap = &settings.keymap;
        let search = self.search.as_ref();
        Scene {
            log,
            session: log.session(),
            theme,
            keymap,
            view: self.view,
            search,
            quote: self.quote.as_ref(),
            zone: &settings.zone,
            studies: &self.studies,
        }
    }
}

impl Inspector {
    /// Starts to read and follow a log. It does not touch the terminal, so an error can be printed as usual.
    pub fn open(inputs: Inputs, levels: Levels, waker: Waker) -> Result<Self, Unreadable> {
        let on_change = waker.clone();
        Ok(Self {
            runner: Runner { live: Arc::new(Live::start(inputs, levels, move || on_change.wake())?), waker },
            seen: Seen::default(),
            checked: Rc::default(),
            bookmark: Bookmark::default(),
            awaited: None,
            lens: Lens::default(),
            page: Page::Undecided,
            overview: OverviewPage::default(),
            transcript: Transcript::default(),
            arranging: Arranging::default(),
            panel: None,
            prompt: None,
            replay: None,
            trail: Vec::new(),
            message: None,
            laid_out_for: Default::default(),
            shares: None,
            areas: Areas::default(),
            chrome: Chrome::default(),
        })
    }

    pub fn start_in(&mut self, agent: String) {
        self.awaited = Some(Bookmark::at_agent(agent));
        self.page = Page::Rows;
    }

    /// Holds the log still, catches up with it, and does something with it. Item ids are only good inside.
    fn with_log<T>(&mut self, settings: &Settings, work: impl FnOnce(&mut Self, Context) -> T) -> T {
        let live = self.runner.live.clone();
        let state = live.read();
        self.catch_up(&state);
        let checked = self.checked.clone();
        work(self, Context { log: &Log { state: &state, checked: &checked }, settings })
    }

    fn catch_up(&mut self, state: &State) {
        let is_judged_anew = !self.checked.is_of(state);
        if is_judged_anew {
            self.checked = Rc::new(Checked::of(state));
        }
        let checked = self.checked.clone();
        let log = Log { state, checked: &checked };
        let has_changed = state.session.revision() != self.seen.revision;
        if state.generation != self.seen.generation {
            self.start_over(&log);
        } else if has_changed || is_judged_anew {
            self.invalidate();
            self.shares = None;
            self.seen.has_grown |= self.seen.has_settled && has_changed && is_being_written(&state.session);
        }
        if self.page == Page::Undecided {
            let choice = opens_on_overview(state);
            self.page = choice.map_or(Page::Undecided, |it| if it { Page::Overview } else { Page::Rows });
        }
        self.seen.revision = state.session.revision();
        self.seen.has_settled |= log.is_settled();
    }

    /// Whether the log has been seen to grow, and can grow further.
    fn is_live(&self, log: &Log) -> bool {
        self.seen.has_grown && log.state.phase == Phase::Following
    }

    /// The log was replaced, so nothing that names an item still holds.
    fn start_over(&mut self, log: &Log) {
        let filter = Filter { only: None, ..self.arrangement().filter };
        let view = Viewpoint { thread: ThreadId::MAIN, request: None, horizon: None, ..self.lens.view };
        self.lens = Lens { view, ..Lens::default() };
        self.prompt = None;
        self.replay = None;
        self.shares = None;
        self.panel = self.panel.take().and_then(Panel::renewed);
        self.awaited = self.awaited.take().or(Some(std::mem::take(&mut self.bookmark)));
        self.trail.clear();
        // Joining evidence also makes a session anew, and that shows no writer.
        let has_grown = self.seen.has_settled && is_being_written(log.session());
        self.seen = Seen { generation: log.state.generation, has_grown, ..Seen::default() };
        self.transcript = Transcript::default();
        self.overview = OverviewPage::default();
        self.arranging.cancel();
        self.arrange(log, ThreadId::MAIN, filter);
    }

    fn invalidate(&mut self) {
        self.transcript.invalidate();
        self.overview.invalidate();
        if let Some(panel) = &mut self.panel {
            panel.invalidate();
        }
    }

    /// Drops the layouts if the look, the point of view or the search has changed since they were made.
    fn refresh(&mut self, context: Context) {
        let search = self.lens.search.as_ref().map(|search| (search.query.clone(), search.progress()));
        let now = (context.settings.theme().name.clone(), self.lens.view, search);
        if now != self.laid_out_for {
            self.laid_out_for = now;
            self.invalidate();
        }
    }

    fn lay_out(&mut self, area: Rect, context: Context) {
        self.keep_rows_current(context);
        self.go_to_awaited(context);
        if self.replay.as_mut().is_some_and(Replay::tick) {
            self.step_replay(context, 1);
        }
        self.refresh(context);
        if self.study(context) {
            self.invalidate();
        }
        let is_overview = self.page == Page::Overview;
        let extent = self.panel.as_ref().map(|panel| if is_overview { Extent::Whole } else { panel.extent() });
        self.areas = Areas::within(area, extent, !is_overview);
        let scene = self.lens.scene(context);
        let body = self.areas.rows;
        if is_overview {
            self.overview.prepare(&scene, body);
        } else {
            let columns = Columns::within(body.width, scene.is_single_column());
            self.transcript.prepare(&scene, columns, usize::from(body.height.saturating_sub(2)));
        }
        if let Some(panel) = &mut self.panel {
            panel.prepare(&scene, self.areas.panel);
        }
        let shown = (scene.view.thread, scene.request());
        if !matches!(context.log.state.phase, Phase::Reading(_))
            && self.shares.as_ref().is_none_or(|(made_for, _)| *made_for != shown)
        {
            self.shares = Some((shown, Shares::of(scene.session, shown.0, shown.1)));
        }
        let cursor = self.transcript.unseen(&scene).and(self.transcript.current());
        self.bookmark = Bookmark::of(&scene, cursor.map(|row| row.first));
        self.chrome = Chrome::of(self, &scene);
    }
}

impl Screen for Inspector {
    fn update(&mut self, input: Input, settings: &mut Settings) -> Flow {
        self.message = None;
        if self.page == Page::Undecided {
            self.page = Page::Rows;
        }
        self.change_settings(&input, settings);
        self.with_log(settings, |inspector, context| inspector.handle(&input, context))
    }

    fn prepare(&mut self, area: Rect, settings: &Settings) -> anyhow::Result<()> {
        self.with_log(settings, |inspector, context| inspector.lay_out(area, context));
        Ok(())
    }

    fn draw(&self, frame: &mut Buffer, settings: &Settings) {
        draw::inspector(self, frame, settings.theme());
    }

    fn deadline(&self) -> Option<Instant> {
        self.replay.as_ref().and_then(Replay::due)
    }
}
