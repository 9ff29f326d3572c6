//! Checks many logs at once.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};
use foldhash::HashSet;
use indicatif::{ProgressBar, ProgressStyle};

use super::Check;
use super::reported::{self, Reported};
use crate::cli::output::{BOLD, DIM, Output, PLAIN};
use crate::cli::print_error;
use crate::discovery::{Candidate, Contents, is_named_as_json_lines, may_be_log};
use crate::engine::{self, Inputs};
use crate::rules::Levels;
use crate::source::Unreadable;
use crate::text::brief::counted;

const MAX_NAMED: usize = 5;

struct Job {
    inputs: Inputs,
    /// Whether the user named it, as against its lying in a folder.
    is_named: bool,
}

struct Checked {
    findings: Vec<Reported>,
    unknown_records: usize,
    /// Its sub-agents' logs and captures that could not be read.
    unread: Vec<Unreadable>,
}

type Outcome = Result<Checked, Unreadable>;

/// All that the verdict does not cover.
#[derive(Default)]
struct Unchecked {
    /// The messages, each of which is printed once.
    unreadable: HashSet<String>,
    unknown_records: usize,
    other_files: usize,
    folders: Vec<PathBuf>,
}

impl Unchecked {
    fn fail(&mut self, error: impl Display) {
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

    fn print(&self, out: &mut Output) -> std::io::Result<()> {
        if !self.unreadable.is_empty() {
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

    fn skipped_folders(&self) -> Option<String> {
        let mut names: Vec<String> =
            self.folders.iter().take(MAX_NAMED).map(|path| path.display().to_string()).collect();
        if self.folders.len() > MAX_NAMED {
            names.push(format!("{} more", self.folders.len() - MAX_NAMED));
        }
        (!names.is_empty()).then(|| format!("skipped tools' folders and links to folders: {}", names.join(", ")))
    }
}

/// Returns the findings, and whether any log could not be read.
pub fn run(check: &Check, levels: &Levels, out: &mut Output) -> Result<(Vec<Reported>, bool)> {
    let mut unchecked = Unchecked::default();
    let jobs = jobs(check, &mut unchecked);
    let mut findings = Vec::new();
    let mut logs = 0;
    for (job, outcome) in jobs.iter().zip(in_parallel(check, levels, &jobs)) {
        match outcome {
            Ok(checked) => {
                findings.extend(checked.findings);
                logs += 1;
                unchecked.unknown_records += checked.unknown_records;
                checked.unread.iter().for_each(|error| unchecked.fail(error));
            }
            Err(error) if job.is_named || !error.is_foreign => unchecked.fail(error),
            Err(error) => unchecked.pass_over(&job.inputs.log.path, &error.cause),
        }
    }
    unchecked.skipped_folders().into_iter().for_each(print_error);
    let has_failed = !unchecked.unreadable.is_empty();
    if logs == 0 && !has_failed {
        let names: Vec<String> = check.logs.iter().map(|folder| folder.display().to_string()).collect();
        bail!("{}: no session logs found", names.join(", "));
    }
    let findings = once_each(findings);
    check.print(&findings, out)?;
    if !check.json {
        by_rule(&findings, out)?;
        reported::summary(&findings, &format!(" in {}", counted(logs, "log")), check.all, out)?;
        unchecked.print(out)?;
    }
    Ok((findings, has_failed))
}

fn jobs(check: &Check, unchecked: &mut Unchecked) -> Vec<Job> {
    let mut jobs = Vec::new();
    for path in &check.logs {
        if path.is_dir() {
            let contents = Contents::of(path);
            contents.unreadable.iter().for_each(|error| unchecked.fail(error));
            unchecked.folders.extend(contents.skipped_folders);
            let (logs, others): (Vec<_>, Vec<_>) = contents.files.into_iter().partition(|file| may_be_log(file));
            others.iter().for_each(|file| unchecked.pass_over(file, "it does not start as a log does"));
            let sessions = logs.into_iter().flat_map(Candidate::all_in);
            jobs.extend(sessions.map(|session| Job { inputs: Inputs::log(session.target), is_named: false }));
            continue;
        }
        match check.extras.inputs(path.clone()) {
            Ok(inputs) => jobs.push(Job { inputs, is_named: true }),
            Err(error) => unchecked.fail(error),
        }
    }
    jobs
}

/// Folders hold empty logs and all sorts of other JSON, and saying so for each would bury the findings.
fn looks_like_a_log(path: &Path) -> bool {
    is_named_as_json_lines(path) && path.metadata().is_ok_and(|file| file.len() > 0)
}

/// Threads of their own, since a rayon worker that waits takes up another job, and so would hold many sessions at once.
fn in_parallel(check: &Check, levels: &Levels, jobs: &[Job]) -> Vec<Outcome> {
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} logs").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style);
    let next = AtomicUsize::new(0);
    let work = || {
        let taken =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < jobs.len());
        let outcome = |index: usize| {
            let outcome = engine::load(&jobs[index].inputs).and_then(|session| {
                let findings = check.findings(&session, levels.clone());
                session.store.verify()?;
                Ok(Checked { findings, unknown_records: session.unknown(), unread: session.store.unread().to_vec() })
            });
            bar.inc(1);
            (index, outcome)
        };
        taken.map(outcome).collect::<Vec<_>>()
    };
    let mut outcomes: Vec<(usize, Outcome)> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..rayon::current_num_threads()).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    bar.finish_and_clear();
    outcomes.sort_by_key(|&(index, _)| index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// A sub-agent's log is read with its parent's and again by itself, and a fork repeats the history that it came from.
fn once_each(findings: Vec<Reported>) -> Vec<Reported> {
    let said = |finding: &Reported| (finding.rule, finding.message.clone());
    let mut originals: HashSet<_> = findings.iter().filter(|finding| !finding.inherited).map(without_lines).collect();
    let mut places = HashSet::default();
    let mut files_by_time = foldhash::HashMap::default();
    let is_new = |finding: &Reported| {
        let file = Path::new(&finding.place.file).canonicalize().unwrap_or_else(|_| finding.place.file.clone().into());
        let is_copy = finding
            .time
            .is_some_and(|time| *files_by_time.entry((said(finding), time)).or_insert(file.clone()) != file);
        let is_repeat = finding.place.line.is_some_and(|line| !places.insert((said(finding), file, line)));
        !is_copy && !is_repeat && (!finding.inherited || originals.insert(without_lines(finding)))
    };
    findings.into_iter().filter(is_new).collect()
}

/// What a finding says, apart from the lines that it names, which are others in a fork's copy.
fn without_lines(finding: &Reported) -> (&'static str, String) {
    let pieces = finding.message.split("line ").map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()));
    (finding.rule, pieces.collect())
}

fn by_rule(findings: &[Reported], out: &mut Output) -> std::io::Result<()> {
    let mut rules: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for finding in findings {
        rules.entry((std::cmp::Reverse(finding.level), finding.rule)).or_default().push(&finding.place.file);
    }
    let row = |((level, rule), files): ((std::cmp::Reverse<crate::rules::Level>, &str), Vec<&str>)| {
        let distinct = files.iter().collect::<HashSet<_>>().len();
        [rule.to_owned(), level.0.word().to_owned(), files.len().to_string(), distinct.to_string()]
    };
    if !rules.is_empty() {
        out.table(["RULE", "LEVEL", "FINDINGS", "FILES"], &rules.into_iter().map(row).collect::<Vec<_>>())?;
        out.line(PLAIN, "")?;
    }
    Ok(())
}
