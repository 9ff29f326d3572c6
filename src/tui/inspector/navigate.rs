//! Going places: to an item, a list, a finding, a failure, a turn, a sub-agent, the overview, and back.

use super::filter::Filter;
use super::panel::{List, Listing, Panel, Sheet, Tab, Target};
use super::rows::Row;
use super::{Context, Inspector, Page};
use crate::rules::Level;
use crate::session::{ItemId, ThreadId};
use crate::text::brief::counted;
use crate::tui::keys::Action;

/// Where a jump came from.
pub enum Origin {
    Row(ItemId),
    /// A thread's overview, with the list that was open over it.
    Overview(ThreadId, Option<Box<Panel>>),
}

impl Inspector {
    pub(super) fn current(&self) -> Option<ItemId> {
        self.transcript.current().map(|row| row.first)
    }

    /// Goes where a choice leads, and closes the panel unless that is another list.
    pub(super) fn choose(&mut self, context: Context, target: Target) {
        self.prompt = None;
        match target {
            Target::List(listing) => self.open_list(listing),
            Target::Diff(number) => {
                self.open_list(Listing::Diff);
                self.go_to_request(context, number);
            }
            Target::Item(id) => self.go_to(context, id),
            Target::Details(id, tab) => {
                self.go_to(context, id);
                self.panel = Some(Panel::Sheet(Sheet::new(Some(id), tab)));
            }
            Target::Request(number) => {
                self.leave_overview();
                self.go_to_request(context, number);
            }
            Target::Only(only) => {
                self.leave_overview();
                self.set_filter(context, Filter { only, ..Filter::default() });
            }
            Target::Thread(thread) => {
                self.leave_for(None);
                self.enter(context, thread);
            }
        }
    }

    /// Over the list that is open, to which it closes again.
    fn open_list(&mut self, listing: Listing) {
        let parent = self.panel.take().filter(|panel| matches!(panel, Panel::List(_)));
        self.panel = Some(Panel::List(List::new(listing, None).over(parent)));
    }

    fn go_to(&mut self, context: Context, id: ItemId) {
        self.leave_for(Some(id));
        self.reveal(context, id);
    }

    /// Closes the panel, and notes the way back unless the cursor is on that item already.
    fn leave_for(&mut self, id: Option<ItemId>) {
        if self.page != Page::Overview {
            self.trail.extend(self.current().filter(|&from| Some(from) != id).map(Origin::Row));
        }
        self.leave_overview();
    }

    /// Closes the panel and shows the rows.
    pub(super) fn leave_overview(&mut self) {
        let list = self.panel.take().filter(|panel| matches!(panel, Panel::List(list) if list.outlasts_a_jump()));
        if std::mem::replace(&mut self.page, Page::Rows) == Page::Overview {
            self.trail.push(Origin::Overview(self.lens.view.thread, list.map(Box::new)));
        }
    }

    pub(super) fn toggle_overview(&mut self, context: Context) {
        if self.page == Page::Overview && self.panel.is_none() {
            return self.leave_overview();
        }
        self.trail.clear();
        self.show_overview(context, self.lens.view.thread, None);
    }

    fn show_overview(&mut self, context: Context, thread: ThreadId, list: Option<Panel>) {
        if self.replay.is_some() {
            self.toggle_replay(context);
        }
        self.enter(context, thread);
        let filter = self.arrangement().filter;
        if filter.only.is_some() {
            self.set_filter(context, Filter { only: None, ..filter });
        }
        self.page = Page::Overview;
        self.lens.view.request = self.lens.view.request.filter(|_| list.is_some());
        self.panel = list;
        self.invalidate();
    }

    /// Puts the cursor on an item, lifting whatever hides it: another thread, a filter, a folded run, a replay.
    pub(super) fn reveal(&mut self, context: Context, id: ItemId) {
        self.enter(context, context.log.session()[id].thread);
        let filter = self.arrangement().filter;
        if filter.is_narrow() && !filter.admits(context.log, id) {
            self.set_filter(context, Filter { bookkeeping: filter.bookkeeping, ..Filter::default() });
        }
        self.lens.view.horizon = self.lens.view.horizon.map(|horizon| horizon.max(id.index() + 1));
        self.refresh(context);
        self.reveal_once_arranged(context, id);
    }

    fn enter(&mut self, context: Context, thread: ThreadId) {
        if thread != self.lens.view.thread {
            self.lens.view.thread = thread;
            self.lens.view.request = None;
            self.arrange(context.log, thread, self.arrangement().filter);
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
        let Some(start) = scene.thread().call.or(scene.thread().report) else {
            return self.enter(context, ThreadId::MAIN);
        };
        let is_in =
            |thread| move |origin: &mut Origin| matches!(*origin, Origin::Row(id) if session[id].thread == thread);
        while self.trail.pop_if(is_in(scene.view.thread)).is_some() {}
        match self.trail.pop_if(is_in(session[start].thread)) {
            Some(Origin::Row(came_from)) => self.reveal(context, came_from),
            _ => self.reveal(context, start),
        }
    }

    /// Undoes one thing, the most transient first.
    pub(super) fn back(&mut self, context: Context) {
        if let Some(panel) = self.panel.take() {
            self.panel = panel.into_parent();
            self.lens.view.request.take_if(|_| self.page == Page::Overview);
            return self.invalidate();
        }
        if self.lens.search.take().is_some() {
            return;
        }
        if self.page == Page::Overview {
            return self.enter(context, ThreadId::MAIN);
        }
        let filter = self.arrangement().filter;
        // What was narrowed after leaving the overview is undone before going back there.
        let is_narrowed = filter.differences || filter.axis.is_some() || self.replay.is_some();
        match self.trail.pop_if(|origin| matches!(origin, Origin::Row(_)) || !is_narrowed) {
            Some(Origin::Row(id)) => self.reveal(context, id),
            Some(Origin::Overview(thread, list)) => self.show_overview(context, thread, list.map(|list| *list)),
            None if self.replay.is_some() => self.toggle_replay(context),
            None if self.lens.view.request.take().is_some() => {}
            None if filter == Filter::default() => self.leave_agent(context),
            None => self.set_filter(context, Filter::default()),
        }
    }

    /// Goes to the next match if there is a search, else to the next cause of an error or a warning. It wraps around.
    pub(super) fn next(&mut self, context: Context, forward: bool) {
        let scene = self.lens.scene(context);
        let stops: Vec<ItemId> = match &self.lens.search {
            Some(search) => search.hits().iter().map(|hit| hit.item).collect(),
            None => scene.causes().filter(|first| first.level != Level::Note).map(|first| first.subject()).collect(),
        };
        let Some(id) = self.neighbour(stops, forward) else {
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
        let is_its_run = |run: &&Row| run.last == id && !run.is_calls && rows.filter().admits(context.log, id);
        let run = rows.all().get(rows.position(id)).filter(is_its_run);
        let id = run.filter(|_| scene.session[id].thread == scene.view.thread).map_or(id, |run| run.first);
        self.stop_at(context, id, Tab::Finding);
    }

    /// Goes to the next failure in any agent. It wraps around.
    pub(super) fn next_failure(&mut self, context: Context, forward: bool) {
        let scene = self.lens.scene(context);
        let stops = scene.analysis().failures().map(|failure| failure.witness).filter(|&id| scene.exists(id));
        match self.neighbour(stops.collect(), forward) {
            Some(id) => self.stop_at(context, id, Tab::Delivery),
            None if context.log.is_settled() => self.message = Some("No call or hook failed.".into()),
            None => self.message = Some("The log is still being checked.".into()),
        }
    }

    /// Goes to the start of a turn, and puts it at the top. Under a filter, turns without a row are passed over.
    pub(super) fn next_turn(&mut self, context: Context, forward: bool) {
        self.page = Page::Rows;
        self.panel = None;
        let scene = self.lens.scene(context);
        let rows = &self.transcript.rows().all()[..self.transcript.len(&scene)];
        let prompts = scene.thread().prompts();
        let turns_up_to = |row: &Row| prompts.partition_point(|&prompt| prompt <= row.first);
        let cursor = self.transcript.cursor();
        let from = if forward { Some(cursor) } else { cursor.checked_sub(1) };
        let wanted = from.and_then(|from| rows.get(from)).map(|row| turns_up_to(row) + usize::from(forward));
        let start = wanted.map(|turn| rows.partition_point(|row| turns_up_to(row) < turn));
        match start.filter(|&start| start < rows.len()) {
            Some(start) => self.transcript.select_at_top(&scene, start),
            None => self.message = Some(format!("This is the {} turn.", if forward { "last" } else { "first" })),
        }
    }

    /// The stop after the cursor, or before it. From the end, where the view starts, the first is the one to see first.
    fn neighbour(&self, mut stops: Vec<ItemId>, forward: bool) -> Option<ItemId> {
        stops.sort_unstable();
        let row = self.transcript.current().filter(|_| self.page != Page::Overview);
        let is_after = |&&id: &&ItemId| row.is_some_and(|row| id > if row.is_calls { row.first } else { row.last });
        match forward {
            true => stops.iter().find(is_after).or(stops.first()).copied(),
            false => stops.iter().rfind(|&&id| row.is_some_and(|row| id < row.first)).or(stops.last()).copied(),
        }
    }

    /// Details that are open move on with the cursor.
    fn stop_at(&mut self, context: Context, id: ItemId, tab: Tab) {
        let has_details = matches!(&self.panel, Some(Panel::Sheet(sheet)) if sheet.item.is_some());
        self.leave_overview();
        self.reveal(context, id);
        self.panel = has_details.then(|| Panel::Sheet(Sheet::new(Some(id), tab)));
    }
}
