//! The logs of a command that takes many: finds them, reads them with a progress bar, and says what it left out.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::inputs::{self, Extras, Window};
use super::output::{BOLD, DIM, Output};
use super::print_error;
use super::progress::with_progress;
use crate::discovery::{Candidate, Contents, Since, is_named_as_json_lines, may_be_log};
use crate::engine::{Inputs, Loaded, load_each};
use crate::session::Session;
use crate::source::Unreadable;
use crate::text::brief::counted;

const MAX_NAMED: usize = 5;

#[derive(Default)]
pub struct Batch {
    pub jobs: Vec<Inputs>,
    /// For each job, whether the user named it, as against its lying in a folder.
    is_named: Vec<bool>,
    since: Option<Since>,
    /// What was asked for, for a message.
    scope: String,
    has_older_logs: bool,
    /// The messages, each of which is printed once.
    unreadable: HashSet<String>,
    unknown_records: usize,
    other_files: usize,
    skipped_folders: Vec<PathBuf>,
}

impl Batch {
    /// Logs, sessions' ids and folders. None stands for every session on this machine.
    pub fn of(paths: &[PathBuf], window: Window) -> Result<Self> {
        let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        let scope = if paths.is_empty() { "this machine".into() } else { names.join(", ") };
        let mut batch = Self { since: window.since, scope, ..Self::default() };
        if paths.is_empty() {
            let search = inputs::search()?;
            search.candidates().into_iter().rev().for_each(|file| batch.add(file));
            search.failures().iter().for_each(|error| batch.fail(error));
        }
        for path in paths {
            if path.is_dir() {
                batch.add_folder(path);
                continue;
            }
            match Extras::default().inputs(path.clone()) {
                Ok(inputs) => {
                    batch.jobs.push(inputs);
                    batch.is_named.push(true);
                }
                Err(error) => batch.fail(error),
            }
        }
        Ok(batch)
    }

    fn add_folder(&mut self, folder: &Path) {
        let mut contents = Contents::of(folder);
        contents.files.sort();
        contents.unreadable.iter().for_each(|error| self.fail(error));
        self.skipped_folders.extend(contents.skipped_folders);
        let (logs, others): (Vec<_>, Vec<_>) = contents.files.into_iter().partition(|file| may_be_log(file));
        others.iter().for_each(|file| self.pass_over(file, "it does not start as a log does"));
        logs.into_iter().flat_map(Candidate::all_in).for_each(|file| self.add(file));
    }

    fn add(&mut self, file: Candidate) {
        if self.since.is_some_and(|since| !since.admits_file(file.modified) && file.target.path.exists()) {
            self.has_older_logs = true;
        } else {
            self.jobs.push(Inputs::log(file.target));
            self.is_named.push(false);
        }
    }

    /// What `work` made of each log that could be read, with its job's index. It is an error if there is none at all.
    pub fn read<T: Send>(&mut self, work: impl Fn(&Session) -> T + Sync) -> Result<Vec<(usize, Loaded<Option<T>>)>> {
        let since = self.since;
        let in_window =
            |_, session: &Session| since.is_none_or(|it| it.admits(session.last_time())).then(|| work(session));
        let outcomes = with_progress(self.jobs.len(), |control| load_each(&self.jobs, control, in_window));
        let read: Vec<_> =
            outcomes.into_iter().enumerate().filter_map(|(job, it)| Some((job, self.note(job, it)?))).collect();
        self.name_skipped_folders();
        if read.is_empty() && !self.has_failed() && !self.has_older_logs {
            bail!("{}: no session logs found", self.scope);
        }
        Ok(read)
    }

    /// The same for each session in the window, with its sub-agents' logs counted as part of it.
    pub fn sessions<T: Send>(&mut self, work: impl Fn(&Session) -> T + Sync) -> Result<Vec<(usize, T)>> {
        let whole = self.read(work)?.into_iter().filter(|(_, loaded)| !loaded.is_part);
        Ok(whole.filter_map(|(job, loaded)| Some((job, loaded.value?))).collect())
    }

    fn note<T>(&mut self, job: usize, outcome: Result<Loaded<T>, Unreadable>) -> Option<Loaded<T>> {
        match outcome {
            Ok(loaded) => {
                self.unknown_records += if loaded.is_part { 0 } else { loaded.unknown_records };
                loaded.unread.iter().for_each(|error| self.fail(error));
                return Some(loaded);
            }
            Err(error) if self.is_named[job] || !error.is_foreign => self.fail(error),
            Err(error) => self.pass_over(&self.jobs[job].log.path.clone(), &error.cause),
        }
        None
    }

    pub fn fail(&mut self, error: impl Display) {
        if self.unreadable.insert(error.to_string()) {
            print_error(error);
        }
    }

    fn pass_over(&mut self, path: &Path, cause: &str) {
        self.other_files += 1;
        match looks_like_a_log(path) {
            true => print_error(format_args!("skipped {}: {cause}", path.display())),
            false => log::debug!("skipped {}: {cause}", path.display()),
        }
    }

    fn name_skipped_folders(&self) {
        let folders = &self.skipped_folders;
        let mut names: Vec<String> = folders.iter().take(MAX_NAMED).map(|path| path.display().to_string()).collect();
        if folders.len() > MAX_NAMED {
            names.push(format!("{} more", folders.len() - MAX_NAMED));
        }
        if !names.is_empty() {
            print_error(format_args!("skipped tools' folders and links to folders: {}", names.join(", ")));
        }
    }

    /// Whether any log could not be read.
    pub fn has_failed(&self) -> bool {
        !self.unreadable.is_empty()
    }

    /// All that the output does not cover.
    pub fn print_left_out(&self, out: &mut Output) -> io::Result<()> {
        if self.has_failed() {
            out.line(BOLD, format_args!("Could not be read: {}.", counted(self.unreadable.len(), "path")))?;
        }
        if self.unknown_records > 0 {
            out.line(DIM, format_args!("Unknown or damaged: {}.", counted(self.unknown_records, "record")))?;
        }
        if self.other_files > 0 {
            out.line(DIM, format_args!("Not session logs: {}.", counted(self.other_files, "file")))?;
        }
        Ok(())
    }
}

/// Folders hold empty logs and all sorts of other JSON, and saying so for each would bury the output.
fn looks_like_a_log(path: &Path) -> bool {
    is_named_as_json_lines(path) && path.metadata().is_ok_and(|file| file.len() > 0)
}
