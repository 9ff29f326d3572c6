//! The picker: the sessions that were found, to filter, preview and open. Closing one comes back here.

mod choices;
mod compare;
mod survey;
mod view;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tempfile::TempDir;

use super::app::{Flow, Input, Screen, Waker};
use super::inspector::Inspector;
use super::keys::{Action, Keymap};
use super::settings::Settings;
use super::text_input::TextInput;
use crate::discovery::{Catalogue, Found, Listing, Search, samples};
use crate::engine::Inputs;
use crate::harness::Target;
use crate::rules::Levels;
use choices::Choices;
use compare::ComparePage;
use survey::SurveyPage;
use view::View;

/// Ages and live marks change by themselves.
const REFRESH_INTERVAL: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Choose,
    /// Open this project's newest session, and then each one that starts.
    Latest,
}

pub struct Picker {
    mode: Mode,
    catalogue: Catalogue,
    /// Offered while there is no session.
    samples: Option<(Catalogue, TempDir)>,
    here: PathBuf,
    places: Vec<PathBuf>,
    levels: Levels,
    waker: Waker,
    listing: Listing,
    query: TextInput,
    choices: Choices,
    open: Option<(Target, Inspector)>,
    survey: Option<SurveyPage>,
    /// Whether the survey was asked for while sessions were still being found.
    awaits_survey: bool,
    /// The first of two sessions to compare.
    marked: Option<Target>,
    comparison: Option<ComparePage>,
    /// The line of the survey whose sessions are listed.
    selection: Option<String>,
    /// Why the last session could not be opened.
    trouble: Option<String>,
    view: View,
}

impl Picker {
    pub fn start(search: Search, mode: Mode, levels: Levels, waker: Waker) -> std::io::Result<Self> {
        let here = search.here.clone();
        let places = search.places().map(PathBuf::from).collect();
        Ok(Self {
            mode,
            catalogue: catalogue(search, &levels, &waker)?,
            samples: None,
            here,
            places,
            levels,
            waker,
            listing: Listing::default(),
            query: TextInput::default(),
            choices: Choices::default(),
            open: None,
            survey: None,
            awaits_survey: false,
            marked: None,
            comparison: None,
            selection: None,
            trouble: None,
            view: View::default(),
        })
    }

    fn shown(&self) -> &Catalogue {
        self.samples.as_ref().map_or(&self.catalogue, |(samples, _)| samples)
    }

    fn open(&mut self, session: &Found) {
        let target = session.file.target.clone();
        let inputs = match self.samples {
            Some(_) => Inputs {
                app_log: Some(target.path.with_extension("log")).filter(|log| log.is_file()),
                ..Inputs::log(target.clone())
            },
            None => Inputs::log(target.clone()),
        };
        match Inspector::open(inputs, self.levels.clone(), self.waker.clone()) {
            Ok(inspector) => self.open = Some((target, inspector)),
            Err(error) => self.trouble = Some(error.to_string()),
        }
        self.shown().want(Vec::new());
    }

    fn follow_latest(&mut self) {
        let newest = self.listing.sessions.first().filter(|session| self.open.is_none() && session.is_in(&self.here));
        let is_other =
            |session: &Arc<Found>| self.open.as_ref().is_none_or(|(target, _)| *target != session.file.target);
        if let Some(session) = self.listing.newcomer.as_ref().or(newest).cloned().filter(is_other) {
            self.open(&session);
        }
    }

    fn offer_samples(&mut self) -> std::io::Result<()> {
        if !self.listing.sessions.is_empty() {
            self.samples = None;
        } else if self.samples.is_none() && self.listing.remaining == Some(0) {
            let folder = samples::unpack()?;
            self.samples = Some((catalogue(Search::folder(folder.path()), &self.levels, &self.waker)?, folder));
        }
        Ok(())
    }

    fn shows_list(&self) -> bool {
        self.mode == Mode::Choose && !self.shows_survey() && self.comparison.is_none()
    }

    fn shows_survey(&self) -> bool {
        self.survey.is_some() && self.selection.is_none()
    }

    /// Of the sessions that match the filter, oldest first.
    fn start_survey(&mut self) {
        self.awaits_survey = self.listing.remaining != Some(0);
        if self.awaits_survey {
            return;
        }
        let mut sessions = self.choices.matching().to_vec();
        sessions.sort_by_key(|session| session.file.modified);
        let jobs = sessions.iter().map(|session| Inputs::log(session.file.target.clone())).collect();
        self.survey = Some(SurveyPage::start(jobs, self.levels.clone(), self.waker.clone()));
    }

    fn update_survey(&mut self, input: &Input, settings: &Settings) {
        let Some(survey) = &mut self.survey else { return };
        let page = survey.height() as isize;
        let action = match *input {
            Input::Key(key) => settings.keymap.action(key),
            Input::Click(position) => survey.click(position).then_some(Action::Open),
            Input::Wheel(lines) => return survey.step(lines),
            Input::Paste(_) => None,
        };
        match action {
            Some(Action::Up) => survey.step(-1),
            Some(Action::Down) => survey.step(1),
            Some(Action::PageUp) => survey.step(-page / 2),
            Some(Action::PageDown) => survey.step(page / 2),
            Some(Action::Top) => survey.step(isize::MIN),
            Some(Action::End) => survey.step(isize::MAX),
            Some(Action::Open) if let Some(selection) = survey.open() => {
                self.choices.keep_only(Some(selection.targets));
                self.selection = Some(selection.label);
            }
            Some(Action::Back | Action::Quit | Action::NextTab) => self.survey = None,
            _ => {}
        }
    }

    /// Marks the chosen session, or compares it with the marked one. On the marked one it takes the mark off.
    fn mark(&mut self, keymap: &Keymap) {
        let Some(chosen) = self.choices.chosen().map(|session| session.file.target.clone()) else { return };
        match self.marked.take() {
            None => self.marked = Some(chosen),
            Some(marked) if marked == chosen => {}
            Some(marked) => {
                self.comparison =
                    Some(ComparePage::start([marked, chosen].map(Inputs::log), keymap, self.waker.clone()));
            }
        }
    }

    fn act(&mut self, action: Action, keymap: &Keymap) -> Flow {
        let page = self.view.rows() as isize;
        match action {
            Action::Up => self.choices.step(-1),
            Action::Down => self.choices.step(1),
            Action::PageUp => self.choices.step(-page),
            Action::PageDown => self.choices.step(page),
            Action::Open => self.choices.chosen().cloned().iter().for_each(|session| self.open(session)),
            Action::Back | Action::NextTab if self.selection.take().is_some() => self.choices.keep_only(None),
            Action::NextTab if self.mode == Mode::Choose => self.start_survey(),
            Action::Back if !self.query.text().is_empty() => self.query = TextInput::default(),
            Action::Compare => self.mark(keymap),
            Action::Back if self.marked.take().is_some() => {}
            Action::Back | Action::Quit => return Flow::Close,
            _ => {}
        }
        Flow::Continue
    }
}

fn catalogue(search: Search, levels: &Levels, waker: &Waker) -> std::io::Result<Catalogue> {
    let waker = waker.clone();
    Catalogue::start(search, levels.clone(), move || waker.wake())
}

impl Screen for Picker {
    fn update(&mut self, input: Input, settings: &mut Settings) -> Flow {
        if let Some((_, inspector)) = &mut self.open {
            return match inspector.update(input, settings) {
                Flow::Close if self.mode == Mode::Choose => {
                    self.open = None;
                    Flow::Continue
                }
                flow => flow,
            };
        }
        self.trouble = None;
        if let Some(comparison) = &mut self.comparison {
            if matches!(comparison.update(&input, &settings.keymap), Flow::Close) {
                self.comparison = None;
            }
            return Flow::Continue;
        }
        match input {
            Input::Key(key) if self.awaits_survey => {
                self.awaits_survey = settings.keymap.action(key) != Some(Action::Back)
            }
            _ if self.shows_survey() => self.update_survey(&input, settings),
            _ if self.mode == Mode::Choose && self.query.update(&input) => {}
            Input::Key(key) => {
                return settings.keymap.action(key).map_or(Flow::Continue, |action| self.act(action, &settings.keymap));
            }
            Input::Wheel(lines) => self.choices.step(lines),
            Input::Click(position) => match self.view.row_at(position).map(|row| self.choices.distance_to(row)) {
                Some(Some(0)) => return self.act(Action::Open, &settings.keymap),
                Some(Some(distance)) => self.choices.step(distance),
                _ => {}
            },
            Input::Paste(_) => {}
        }
        Flow::Continue
    }

    fn prepare(&mut self, area: Rect, settings: &Settings) -> anyhow::Result<()> {
        self.listing = self.catalogue.listing();
        if self.mode == Mode::Latest {
            self.follow_latest();
        }
        if let Some((_, inspector)) = &mut self.open {
            return inspector.prepare(area, settings);
        }
        if self.mode == Mode::Choose {
            self.offer_samples()?;
            self.choices.update(self.shown().listing().sessions, self.query.text());
        }
        if self.awaits_survey {
            self.start_survey();
        }
        let mut view = View::within(area, self, settings);
        if let Some(survey) = &mut self.survey {
            survey.prepare(view.body, settings.theme());
        }
        if let Some(comparison) = &mut self.comparison {
            comparison.prepare(view.body, settings.theme());
        }
        self.choices.scroll(view.rows());
        view.fill(self, settings);
        let in_view = self.choices.chosen().into_iter().chain(self.choices.in_view(view.rows()));
        self.shown().want(in_view.map(|session| session.file.clone()).collect());
        self.view = view;
        Ok(())
    }

    fn draw(&self, frame: &mut Buffer, settings: &Settings) {
        match &self.open {
            Some((_, inspector)) => inspector.draw(frame, settings),
            None => self.view.draw(frame, settings.theme()),
        }
        if let Some(survey) = self.survey.as_ref().filter(|_| self.shows_survey()) {
            survey.draw(frame, settings.theme());
        }
        if let Some(comparison) = &self.comparison {
            comparison.draw(frame, settings.theme());
        }
    }

    fn deadline(&self) -> Option<Instant> {
        self.open
            .as_ref()
            .map_or_else(|| Some(Instant::now() + REFRESH_INTERVAL), |(_, inspector)| inspector.deadline())
    }
}
