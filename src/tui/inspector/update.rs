//! Turns input into actions, and actions into changes of state. No terminal is involved.

use crossterm::event::KeyCode;
use ratatui::layout::Position;

use super::filter::{Filter, Only};
use super::panel::{List, Listing, Panel, Sheet, Tab, Target};
use super::search::{Scope, Search};
use super::{Context, Inspector, Page, Prompt, agents};
use crate::analysis::sources::group_of;
use crate::rules::Level;
use crate::session::{Axis, Kind, Part};
use crate::text::brief;
use crate::text::visible::visible;
use crate::tui::app::{Flow, Input};
use crate::tui::keys::Action;
use crate::tui::settings::Settings;
use crate::tui::text_input::TextInput;

/// Terminals drop or choke on a longer clipboard sequence.
const MAX_COPIED: usize = 70_000;

impl Inspector {
    /// The two actions that change the settings, which every other one only reads.
    pub(super) fn change_settings(&mut self, input: &Input, settings: &mut Settings) {
        let (Input::Key(key), None) = (input, &self.prompt) else { return };
        self.message = match settings.keymap.action(*key) {
            Some(Action::Theme) => {
                settings.next_theme();
                Some(format!("Theme: {}", settings.theme().name))
            }
            Some(Action::Mouse) => {
                settings.mouse = !settings.mouse;
                Some(
                    if settings.mouse { "The mouse scrolls and chooses rows." } else { "The mouse selects text." }
                        .into(),
                )
            }
            _ => None,
        };
    }

    pub(super) fn handle(&mut self, input: &Input, context: Context) -> Flow {
        if self.type_into_prompt(input, context) {
            return Flow::Continue;
        }
        match *input {
            Input::Key(key) => {
                let digit = key.typed().and_then(|c| c.to_digit(10));
                let link = digit.and_then(|digit| match &self.panel {
                    Some(panel) => panel.link(digit as usize).map(Target::Item),
                    None if self.page == Page::Overview => self.overview.section(digit as usize),
                    None => None,
                });
                match (link, context.settings.keymap.action(key)) {
                    (Some(target), _) => self.choose(context, target),
                    (None, Some(action)) => return self.act(action, context),
                    (None, None) => {}
                }
            }
            Input::Wheel(lines) => match &mut self.panel {
                Some(panel) => panel.scroll(lines),
                None if self.page == Page::Overview => self.overview.step(lines.signum()),
                None => self.transcript.scroll(&self.lens.scene(context), lines),
            },
            Input::Click(position) => self.click(position, context),
            Input::Paste(_) => {}
        }
        Flow::Continue
    }

    /// Returns whether a prompt took the input.
    fn type_into_prompt(&mut self, input: &Input, context: Context) -> bool {
        let code = if let Input::Key(key) = input { Some(key.code) } else { None };
        match (&mut self.prompt, code) {
            (None, _) => return false,
            (Some(Prompt::Search(..)), Some(KeyCode::Esc)) => {
                (self.prompt, self.panel, self.lens.search) = (None, None, None)
            }
            (Some(Prompt::Request(_)), Some(KeyCode::Esc)) => self.prompt = None,
            (Some(Prompt::Request(text)), Some(KeyCode::Enter)) => {
                let typed = text.text().trim().to_owned();
                self.prompt = None;
                self.go_to_typed_request(context, &typed);
            }
            (Some(Prompt::Request(text)), _) => _ = text.update(input),
            (Some(Prompt::Search(..)), Some(KeyCode::Enter)) => {
                let target = self.panel.as_ref().and_then(Panel::target);
                self.prompt = None;
                self.panel = None;
                target.into_iter().for_each(|target| self.choose(context, target));
            }
            (Some(Prompt::Search(_, scope)), Some(KeyCode::Tab | KeyCode::BackTab)) => {
                *scope = if *scope == Scope::Text { Scope::Titles } else { Scope::Text };
                self.restart_search(context);
            }
            (Some(Prompt::Search(text, _)), _) => {
                let before = text.text().to_owned();
                if !text.update(input) {
                    return self.move_in_matches(input, context);
                } else if text.text() != before {
                    self.restart_search(context);
                }
            }
        }
        true
    }

    /// While a query is typed, keys that are not text can still move in the matches, and do nothing else.
    fn move_in_matches(&mut self, input: &Input, context: Context) -> bool {
        let Input::Key(key) = input else { return false };
        context.settings.keymap.action(*key).into_iter().for_each(|action| _ = self.move_in_panel(action, context));
        true
    }

    fn restart_search(&mut self, context: Context) {
        let Some(Prompt::Search(text, scope)) = &self.prompt else { return };
        let generation = context.log.state.generation;
        let search = Search::start(self.runner.clone(), generation, text.text(), *scope);
        self.lens.search =
            search.inspect_err(|error| self.message = Some(format!("Cannot search: {error}"))).unwrap_or(None);
        self.panel = Some(Panel::List(List::new(Listing::Matches(*scope), None)));
    }

    fn move_in_panel(&mut self, action: Action, context: Context) -> bool {
        let Some(panel) = &mut self.panel else { return false };
        let before = panel.target();
        let has_moved = panel.act(action);
        // Where the rows stay in view above a list, they keep pace with its cursor.
        if let Some(Target::Item(id)) = panel.target().filter(|&target| Some(target) != before)
            && !self.areas.rows.is_empty()
            && context.log.session()[id].thread == self.lens.view.thread
        {
            self.transcript.jump(&self.lens.scene(context), id);
        }
        has_moved
    }

    pub(super) fn act(&mut self, action: Action, context: Context) -> Flow {
        if self.move_in_panel(action, context)
            || self.act_in_replay(action, context)
            || self.move_on_page(action, context)
        {
            return Flow::Continue;
        }
        let filter = self.arrangement().filter;
        match action {
            Action::Quit if self.panel.is_none() => return Flow::Close,
            Action::Copy => return self.copy(context),
            Action::Quit | Action::Back => self.back(context),
            Action::Open => self.open_chosen(context),
            Action::Explain => self.explain(context),
            Action::Expect => self.toggle_expectation(context),
            Action::Next => self.next(context, true),
            Action::Previous => self.next(context, false),
            Action::NextFailure => self.next_failure(context, true),
            Action::PreviousFailure => self.next_failure(context, false),
            Action::NextTurn => self.next_turn(context, true),
            Action::PreviousTurn => self.next_turn(context, false),
            Action::Search | Action::SearchTitles => {
                let scope = if action == Action::Search { Scope::Text } else { Scope::Titles };
                self.prompt = Some(Prompt::Search(TextInput::default(), scope));
                self.restart_search(context);
            }
            Action::Differences => self.change_filter(context, Filter { differences: !filter.differences, ..filter }),
            Action::Axis => self.change_filter(context, Filter { axis: next_axis(filter.axis), ..filter }),
            Action::Bookkeeping => self.change_filter(context, Filter { bookkeeping: !filter.bookkeeping, ..filter }),
            Action::PreviousRequest => self.step_request(context, false),
            Action::NextRequest => self.step_request(context, true),
            Action::GoToRequest => self.prompt = Some(Prompt::Request(TextInput::default())),
            Action::Replay => self.toggle_replay(context),
            Action::Overview => self.toggle_overview(context),
            Action::Layout => self.lens.view.wants_one_column ^= true,
            Action::Sizes => self.lens.view.shows_sizes ^= true,
            Action::Filter => self.toggle_list(Listing::Filters),
            Action::Sources => self.toggle_list_at_cursor(context, Listing::Sources),
            Action::Diff => self.toggle_list_at_cursor(context, Listing::Diff),
            Action::Findings => self.toggle_list(Listing::Findings),
            Action::Branches => self.toggle_list(Listing::Branches),
            Action::Tools => self.toggle_list(Listing::Tools),
            Action::Agents => self.toggle_list(Listing::Agents),
            Action::About => self.toggle_sheet(Tab::About),
            Action::Help => self.toggle_sheet(Tab::Help),
            _ => {}
        }
        Flow::Continue
    }

    fn change_filter(&mut self, context: Context, filter: Filter) {
        if self.page == Page::Overview {
            self.leave_overview();
        }
        self.set_filter(context, filter);
    }

    fn move_on_page(&mut self, action: Action, context: Context) -> bool {
        match self.page {
            Page::Overview => self.overview.act(action),
            Page::Rows | Page::Undecided => self.move_in_rows(action, context),
        }
    }

    fn move_in_rows(&mut self, action: Action, context: Context) -> bool {
        let scene = self.lens.scene(context);
        let transcript = &mut self.transcript;
        let page = transcript.height().saturating_sub(1).max(2) as isize;
        let row = transcript.current();
        match action {
            Action::Up => transcript.up(&scene),
            Action::Down => transcript.down(&scene),
            Action::PageUp => transcript.scroll(&scene, -page),
            Action::PageDown => transcript.scroll(&scene, page),
            Action::HalfPageUp => transcript.scroll(&scene, -page / 2),
            Action::HalfPageDown => transcript.scroll(&scene, page / 2),
            Action::Top => transcript.select(&scene, 0),
            Action::End => {
                transcript.follow();
                self.lens.view.request = None;
            }
            Action::Fold => transcript.toggle(&scene),
            Action::FoldAll => {
                transcript.toggle_all();
                self.set_filter(context, self.arrangement().filter);
            }
            Action::Right => {
                match row.filter(|row| !row.is_calls).and_then(|row| agents::children(scene.session, row.first).next())
                {
                    Some(thread) => self.choose(context, Target::Thread(thread)),
                    None if row.is_some_and(|row| !transcript.is_unfolded(row)) => transcript.toggle(&scene),
                    None => {}
                }
            }
            Action::Left if !transcript.fold(&scene) => self.leave_agent(context),
            _ => return false,
        }
        true
    }

    fn open_chosen(&mut self, context: Context) {
        match (&self.panel, self.transcript.current()) {
            (Some(panel), _) => match panel.target() {
                Some(target) => self.choose(context, target),
                None => self.panel = None,
            },
            (None, _) if self.page == Page::Overview => {
                self.overview.target().into_iter().for_each(|target| self.choose(context, target))
            }
            (None, Some(row)) if row.is_calls => self.transcript.toggle(&self.lens.scene(context)),
            (None, Some(row)) => {
                let scene = self.lens.scene(context);
                let tab = match scene.session[row.first].kind {
                    _ if scene.alarms(row.first).any(|found| found.level == Level::Error) => Tab::Finding,
                    Kind::Injection => Tab::Delivery,
                    _ if scene.alarms(row.first).next().is_some() => Tab::Finding,
                    Kind::Reply => Tab::Claims,
                    _ => Tab::Delivery,
                };
                self.transcript.select(&scene, self.transcript.cursor());
                self.panel = Some(Panel::Sheet(Sheet::new(Some(row.first), tab)));
            }
            (None, None) => {}
        }
    }

    fn explain(&mut self, context: Context) {
        let id = match self.panel.as_ref().and_then(Panel::target) {
            Some(Target::Item(id)) => Some(id),
            _ if self.page == Page::Overview => self.overview.target().and_then(Target::item),
            _ => self.current(),
        };
        match id.filter(|&id| self.lens.scene(context).findings(id).next().is_some()) {
            Some(id) => {
                self.leave_overview();
                self.reveal(context, id);
                self.panel = Some(Panel::Sheet(Sheet::new(Some(id), Tab::Finding)));
            }
            None => self.message = Some("This row has no finding.".into()),
        }
    }

    fn toggle_expectation(&mut self, context: Context) {
        let target = match &self.panel {
            Some(Panel::Sheet(Sheet { tab: Tab::Expect(_), .. })) => return self.panel = None,
            Some(Panel::Sheet(sheet)) => sheet.item.map(Target::Item),
            Some(panel) => panel.target(),
            None if self.page == Page::Overview => self.overview.target(),
            None => self.current().map(Target::Item),
        };
        let source = match target {
            Some(Target::Only(Some(Only::Source(source)))) => Some(source),
            other => other.and_then(Target::item).map(|id| group_of(context.log.session(), id)),
        };
        match source.filter(|source| !context.log.session()[source.name].trim().is_empty()) {
            Some(source) => self.panel = Some(Panel::Sheet(Sheet::new(None, Tab::Expect(source)))),
            None => self.message = Some("No source is under the cursor.".into()),
        }
    }

    fn toggle_list(&mut self, listing: Listing) {
        let is_open = matches!(&self.panel, Some(Panel::List(list)) if list.listing == listing);
        let is_chosen = self.page != Page::Overview && (listing != Listing::Diff || !self.transcript.is_following());
        let near = self.current().filter(|_| is_chosen);
        self.panel = (!is_open).then(|| Panel::List(List::new(listing, near)));
    }

    /// For a list that is about one request. At the end of the log it moves on to each new one.
    fn toggle_list_at_cursor(&mut self, context: Context, listing: Listing) {
        let number = self.request_at_cursor(context);
        self.toggle_list(listing);
        if number != self.lens.scene(context).request() {
            self.lens.view.request = Some(number);
        }
    }

    fn toggle_sheet(&mut self, tab: Tab) {
        let is_open = matches!(&self.panel, Some(Panel::Sheet(sheet)) if sheet.tab == tab);
        self.panel = (!is_open).then(|| Panel::Sheet(Sheet::new(None, tab)));
    }

    fn copy(&mut self, context: Context) -> Flow {
        let session = context.log.session();
        let of_row = || {
            let id = self.transcript.current()?.first;
            Some(session.read_start(id, Part::Content, MAX_COPIED + 1))
        };
        let text = match &self.panel {
            Some(panel) => Some(panel.text(session, MAX_COPIED + 1)),
            None if self.page == Page::Overview => Some(self.overview.text()),
            None => of_row(),
        };
        let Some(text) = text else { return Flow::Continue };
        // What is pasted may well land in a terminal.
        let text = visible(&text);
        let copied = &text[..text.floor_char_boundary(MAX_COPIED)];
        let part = if copied.len() < text.len() { "the first " } else { "" };
        self.message = Some(format!("Sent {part}{} to the terminal's clipboard.", brief::bytes(copied.len() as u64)));
        Flow::Copy(copied.to_owned())
    }

    /// A click chooses a row, and a second one opens it.
    fn click(&mut self, position: Position, context: Context) {
        if let Some(panel) = self.panel.as_mut().filter(|_| self.areas.panel.contains(position)) {
            let target = panel.click(position, self.areas.panel);
            return target.into_iter().for_each(|target| self.choose(context, target));
        }
        let line = position.y.checked_sub(self.areas.rows.y + 1).filter(|_| self.areas.rows.contains(position));
        if self.page == Page::Overview {
            let target = line.and_then(|line| self.overview.click(usize::from(line)));
            return target.into_iter().for_each(|target| self.choose(context, target));
        }
        let Some(shown) = line.and_then(|line| self.transcript.shown().get(usize::from(line))) else { return };
        let row = shown.row;
        if let Some(run) = shown.block.link(shown.line) {
            return self.choose(context, Target::Item(run));
        }
        let scene = self.lens.scene(context);
        if row == self.transcript.cursor() && self.panel.is_none() {
            self.transcript.toggle(&scene);
        } else {
            self.transcript.select(&scene, row);
            self.panel = None;
            self.prompt = None;
        }
    }
}

fn next_axis(axis: Option<Axis>) -> Option<Axis> {
    match axis {
        None => Some(Axis::Message),
        Some(Axis::Message) => Some(Axis::Entry),
        Some(Axis::Entry) => Some(Axis::Notification),
        Some(Axis::Notification) => None,
    }
}
