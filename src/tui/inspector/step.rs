//! Stepping through time: from request to request, and through a replay.

use super::replay::Replay;
use super::{Context, Inspector, Page};
use crate::tui::keys::Action;

impl Inspector {
    /// The request that first had the row under the cursor, or else the one in view.
    pub(super) fn request_at_cursor(&self, context: Context) -> u32 {
        let scene = self.lens.scene(context);
        let is_paused = self.page != Page::Overview && !self.transcript.is_following();
        match self.current() {
            Some(id) if is_paused && scene.view.request.is_none() && self.replay.is_none() => {
                scene.thread().request_after(id).min(scene.thread().last_request())
            }
            _ => scene.request(),
        }
    }

    /// The first step starts from the row under the cursor; later ones go on from the request in view.
    pub(super) fn step_request(&mut self, context: Context, forward: bool) {
        let scene = self.lens.scene(context);
        let thread = scene.thread();
        let is_following = self.page == Page::Overview || self.transcript.is_following();
        let from = match self.current() {
            Some(id) if scene.view.request.is_none() && self.replay.is_none() && !is_following => {
                thread.request_after(id) - u32::from(forward)
            }
            _ => scene.request(),
        };
        let number = if forward { from + 1 } else { from.saturating_sub(1) };
        match thread.last_request() {
            0 => self.message = Some("No request has been made yet.".into()),
            last => self.go_to_request(context, number.clamp(1, last)),
        }
    }

    pub(super) fn go_to_typed_request(&mut self, context: Context, typed: &str) {
        match (typed.parse(), self.lens.scene(context).thread().last_request()) {
            _ if typed.is_empty() => {}
            (Ok(number), last) if (1..=last).contains(&number) => self.go_to_request(context, number),
            (_, 0) => self.message = Some("No request has been made yet.".into()),
            (_, last) => self.message = Some(format!("There is no request \"{typed}\". They run from 1 to {last}.")),
        }
    }

    pub(super) fn go_to_request(&mut self, context: Context, number: u32) {
        let thread = self.lens.scene(context).thread();
        let Some(position) = thread.request(number).map(|request| request.position as usize) else {
            // What a compaction at the end of the log took shows in the request that is yet to come.
            self.lens.view.request = Some(number);
            return;
        };
        let items = thread.items();
        let answer = items.get(items.partition_point(|id| id.index() < position)).or(items.last()).copied();
        match &mut self.replay {
            Some(replay) => {
                replay.pause();
                self.lens.view.horizon = Some(position + 1);
                self.transcript.follow();
            }
            None => {
                self.lens.view.request = Some(number);
                self.refresh(context);
                if self.panel.is_none() {
                    self.page = Page::Rows;
                }
                answer.into_iter().for_each(|id| self.transcript.jump(&self.lens.scene(context), id));
            }
        }
    }

    pub(super) fn toggle_replay(&mut self, context: Context) {
        self.panel = None;
        self.page = Page::Rows;
        self.lens.view.request = None;
        if self.replay.take().is_some() {
            self.transcript.select(&self.lens.scene(context), self.transcript.cursor());
            self.lens.view.horizon = None;
        } else {
            self.replay = Some(Replay::playing());
            self.lens.view.horizon = Some(0);
            self.trail.clear();
            self.step_replay(context, 1);
        }
    }

    /// Brings in the next row, or takes back the last. At the end the replay pauses.
    pub(super) fn step_replay(&mut self, context: Context, rows: isize) {
        let shown = self.transcript.len(&self.lens.scene(context));
        let all = self.transcript.rows().all();
        let shown = shown.saturating_add_signed(rows).max(1);
        let is_over = shown >= all.len();
        self.lens.view.horizon =
            Some(if is_over { context.log.session().len() } else { all[shown - 1].last.index() + 1 });
        self.transcript.follow();
        self.replay.iter_mut().filter(|_| is_over).for_each(Replay::pause);
    }

    /// Returns whether the action has a meaning of its own in a replay, and one is running.
    pub(super) fn act_in_replay(&mut self, action: Action, context: Context) -> bool {
        let Some(replay) = &mut self.replay else { return false };
        match action {
            Action::Fold if replay.due().is_some() => replay.pause(),
            Action::Fold => {
                replay.play();
                self.lens.view.horizon =
                    self.lens.view.horizon.filter(|&at| at < context.log.session().len()).or(Some(0));
                self.step_replay(context, 1);
            }
            Action::Right | Action::Left => {
                replay.pause();
                self.step_replay(context, if action == Action::Right { 1 } else { -1 });
            }
            Action::Faster => replay.change_speed(1),
            Action::Slower => replay.change_speed(-1),
            Action::Theme | Action::Mouse => {}
            // Whatever else the user does, the rows should hold still for it.
            _ => {
                replay.pause();
                return false;
            }
        }
        true
    }
}
