//! Going places: to an item, a finding, a match, a request, a sub-agent, a moment of a replay, and back.

use super::panel::{Panel, Sheet, Tab, Target};
use super::replay::Replay;
use super::rows::Filter;
use super::{Context, Inspector};
use crate::rules::Level;
use crate::session::{ItemId, ThreadId};
use crate::text::brief::counted;
use crate::tui::keys::Action;

impl Inspector {
    fn current(&self) -> Option<ItemId> {
        self.transcript.current().map(|row| row.first)
    }

    /// Closes the panel and goes where it led.
    pub(super) fn choose(&mut self, context: Context, target: Target) {
        self.panel = None;
        self.prompt = None;
        match target {
            Target::Item(id) => {
                self.trail.extend(self.current().filter(|&from| from != id));
                self.reveal(context, id);
            }
            Target::Request(number) => self.go_to_request(context, number),
            Target::Thread(thread) => {
                self.trail.extend(self.current());
                self.enter(context, thread);
            }
        }
    }

    /// Puts the cursor on an item, lifting whatever hides it: another thread, a filter, a folded run, a replay.
    pub(super) fn reveal(&mut self, context: Context, id: ItemId) {
        self.enter(context, context.log.session()[id].thread);
        if !self.transcript.rows().filter().admits(context.log, id) {
            let bookkeeping = !Filter::default().admits(context.log, id);
            self.set_filter(context, Filter { bookkeeping, ..Filter::default() });
        }
        self.lens.view.horizon = self.lens.view.horizon.map(|horizon| horizon.max(id.index() + 1));
        self.refresh(context);
        let scene = self.lens.scene(context);
        self.transcript.jump(&scene, id);
        if self.current() != Some(id) {
            self.transcript.toggle(&scene);
            self.transcript.jump(&scene, id);
        }
    }

    fn enter(&mut self, context: Context, thread: ThreadId) {
        if thread != self.lens.view.thread {
            self.lens.view.thread = thread;
            self.lens.view.request = None;
            self.transcript.show(context.log, thread, self.transcript.rows().filter());
        }
    }

    pub(super) fn go_to_awaited(&mut self, context: Context) {
        let session = context.log.session();
        let awaited = self.awaited.take_if(|_| context.log.is_settled());
        let Some(place) = awaited.filter(|place| place.is_for(session)) else { return };
        match place.thread(session) {
            Ok(thread) => {
                self.enter(context, thread);
                self.lens.view.request = place.request.filter(|&number| session[thread].request(number).is_some());
                place.item(session, thread).into_iter().for_each(|id| self.reveal(context, id));
            }
            Err(problem) => self.message = Some(format!("Showing the main thread: {problem}")),
        }
    }

    pub(super) fn leave_agent(&mut self, context: Context) {
        let scene = self.lens.scene(context);
        let session = scene.session;
        let thread = scene.view.thread;
        let Some(origin) = scene.thread().call.or(scene.thread().report) else {
            return self.enter(context, ThreadId::MAIN);
        };
        let origin_thread = session[origin].thread;
        while self.trail.pop_if(|id| session[*id].thread == thread).is_some() {}
        let came_from = self.trail.pop_if(|id| session[*id].thread == origin_thread);
        self.reveal(context, came_from.unwrap_or(origin));
    }

    pub(super) fn set_filter(&mut self, context: Context, filter: Filter) {
        self.transcript.show(context.log, self.lens.view.thread, filter);
        self.transcript.keep_cursor_in_view(&self.lens.scene(context));
    }

    /// Undoes one thing, the most transient first.
    pub(super) fn back(&mut self, context: Context) {
        if self.panel.take().is_some() || self.lens.search.take().is_some() {
            return;
        }
        if let Some(id) = self.trail.pop() {
            self.reveal(context, id);
        } else if self.replay.is_some() {
            self.toggle_replay(context);
        } else if self.lens.view.request.take().is_none() {
            match self.transcript.rows().filter() == Filter::default() {
                true => self.leave_agent(context),
                false => self.set_filter(context, Filter::default()),
            }
        }
    }

    /// Goes to the next match if there is a search, else to the next cause of an error or a warning. It wraps around.
    pub(super) fn next(&mut self, context: Context, forward: bool) {
        let scene = self.lens.scene(context);
        let mut stops: Vec<ItemId> = match &self.lens.search {
            Some(search) => search.hits().iter().map(|hit| hit.item).collect(),
            None => scene.causes().filter(|first| first.level != Level::Note).map(|first| first.subject()).collect(),
        };
        stops.sort_unstable();
        let row = self.transcript.current();
        // From the end, where the view starts, the first stop is the one to see first.
        let next = match forward {
            true => stops.iter().find(|&&id| row.is_some_and(|row| id > row.last)).or(stops.first()),
            false => stops.iter().rfind(|&&id| row.is_some_and(|row| id < row.first)).or(stops.last()),
        };
        let Some(&id) = next else {
            self.message = Some(match (&self.lens.search, scene.causes().count()) {
                (Some(_), _) => "No match.".into(),
                (None, 0) => "No findings.".into(),
                (None, notes) => {
                    format!(
                        "No errors or warnings. {} lists {}.",
                        scene.keymap.label(Action::Findings),
                        counted(notes, "note")
                    )
                }
            });
            return;
        };
        let rows = self.transcript.rows();
        let run =
            rows.all().get(rows.position(id)).filter(|run| run.last == id && rows.filter().admits(context.log, id));
        let id = run.filter(|_| scene.session[id].thread == scene.view.thread).map_or(id, |run| run.first);
        self.reveal(context, id);
        self.panel = match &self.panel {
            Some(Panel::Sheet(sheet)) if sheet.item.is_some() => Some(Panel::Sheet(Sheet::new(Some(id), Tab::Finding))),
            _ => None,
        };
    }

    /// The first step starts from the row under the cursor; later ones go on from the request in view.
    pub(super) fn step_request(&mut self, context: Context, forward: bool) {
        let scene = self.lens.scene(context);
        let thread = scene.thread();
        let is_following = self.transcript.unseen(&scene).is_none();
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

    fn go_to_request(&mut self, context: Context, number: u32) {
        let thread = self.lens.scene(context).thread();
        let Some(position) = thread.request(number).map(|request| request.position as usize) else { return };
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
                answer.into_iter().for_each(|id| self.transcript.jump(&self.lens.scene(context), id));
            }
        }
    }

    pub(super) fn toggle_replay(&mut self, context: Context) {
        self.panel = None;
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
