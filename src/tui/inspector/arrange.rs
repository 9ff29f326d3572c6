//! Keeps the rows in step with the log and with what the user asked for. Those of a long thread are made in the
//! background, and the old ones stay in view meanwhile.

use super::filter::Filter;
use super::log::{Checked, Log};
use super::rows::{Arrangement, Rows};
use super::task::Task;
use super::{Context, Inspector, Page};
use crate::engine::{Phase, State};
use crate::session::{ItemId, ThreadId};

#[derive(Default)]
pub struct Arranging {
    task: Task<Arrangement, Rows>,
    awaited: Option<Arrangement>,
    /// Where the cursor goes once those rows are there.
    destination: Option<ItemId>,
    pub never_folds_calls: bool,
}

impl Arranging {
    pub fn is_awaited(&self) -> bool {
        self.awaited.is_some()
    }

    pub fn cancel(&mut self) {
        self.awaited = None;
        self.destination = None;
    }
}

fn make_rows(state: &State, arrangement: &Arrangement) -> Rows {
    Rows::new(&Log { state, checked: &Checked::of(state) }, arrangement.clone())
}

impl Inspector {
    /// As the user last asked for it.
    pub(super) fn arrangement(&self) -> &Arrangement {
        self.arranging.awaited.as_ref().unwrap_or(self.transcript.rows().arrangement())
    }

    pub(super) fn arrange(&mut self, log: &Log, thread: ThreadId, filter: Filter) {
        let shows_every_call = self.arranging.never_folds_calls || self.transcript.is_all_unfolded();
        let arrangement = Arrangement::new(thread, filter, shows_every_call);
        self.arranging.cancel();
        if Rows::are_quick(log, thread) {
            return self.transcript.show(Rows::new(log, arrangement));
        }
        if thread != self.transcript.rows().arrangement().thread {
            self.transcript.show(Rows::empty(arrangement.clone()));
        }
        self.arranging.awaited = Some(arrangement);
    }

    pub(super) fn set_filter(&mut self, context: Context, filter: Filter) {
        self.arrange(context.log, self.lens.view.thread, filter);
        self.transcript.keep_cursor_in_view(&self.lens.scene(context));
    }

    pub(super) fn reveal_once_arranged(&mut self, context: Context, id: ItemId) {
        self.transcript.catch_up(context.log);
        if self.transcript.rows().covers(context.log, id) && !self.arranging.is_awaited() {
            return self.transcript.reveal(&self.lens.scene(context), id);
        }
        self.arranging.awaited = Some(self.arrangement().clone());
        self.arranging.destination = Some(id);
    }

    pub(super) fn keep_rows_current(&mut self, context: Context) {
        let log = context.log;
        let is_reading = matches!(log.state.phase, Phase::Reading(_));
        // Reading waits for whoever holds the log, and rows that nobody sees are no reason for that.
        if self.page == Page::Overview && !log.is_judged() {
            return;
        }
        if self.arranging.is_awaited() || (self.transcript.rows().is_outdated() && !is_reading) {
            let arrangement = self.arrangement().clone();
            if let Some(rows) = self.arranging.task.run(&self.runner, log.state, arrangement, make_rows) {
                self.install(context, rows);
            }
        }
        if !self.arranging.is_awaited() {
            self.transcript.catch_up(log);
        }
        if self.transcript.rows().is_outdated() && !self.arranging.task.is_running() && !is_reading {
            self.runner.waker.wake();
        }
    }

    fn install(&mut self, context: Context, rows: Rows) {
        let destination = self.arranging.destination;
        self.arranging.cancel();
        self.transcript.show(rows);
        match destination {
            Some(id) => self.reveal_once_arranged(context, id),
            None => self.transcript.keep_cursor_in_view(&self.lens.scene(context)),
        }
    }
}
