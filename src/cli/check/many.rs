//! Checks many logs at once.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Check;
use super::reported::{self, Reported};
use crate::cli::batch::Batch;
use crate::cli::inputs::Window;
use crate::cli::output::{Output, PLAIN};
use crate::rules::Levels;
use crate::text::brief::{counted, excerpt};

const SOURCE_CHARS: usize = 48;

/// Returns the findings, and whether any log could not be read.
pub fn run(check: &Check, levels: &Levels, out: &mut Output) -> Result<(Vec<Reported>, bool)> {
    let mut batch = Batch::of(&check.logs, Window::default())?;
    let read = batch.read(|session| check.findings(session, levels.clone()))?;
    let logs = read.len();
    let findings = once_each(read.into_iter().filter_map(|(_, loaded)| loaded.value).flatten().collect());
    check.print(&findings, out)?;
    if check.is_text() {
        causes(&findings, out)?;
        reported::summary(&findings, &format!(" in {}", counted(logs, "log")), check.all, out)?;
        batch.print_left_out(out)?;
    }
    Ok((findings, batch.has_failed()))
}

/// A sub-agent's log is read with its parent's and again by itself, and a fork repeats the history that it came from.
fn once_each(findings: Vec<Reported>) -> Vec<Reported> {
    let said = |finding: &Reported| (finding.rule, finding.message.clone());
    let mut originals: HashSet<_> = findings.iter().filter(|finding| !finding.inherited).map(without_lines).collect();
    let mut places = HashSet::default();
    let mut files_by_time = HashMap::default();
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

/// Each cause once, however many logs have it: the gravest and most widespread first.
fn causes(findings: &[Reported], out: &mut Output) -> std::io::Result<()> {
    let mut causes: Vec<(&Reported, usize, HashSet<&str>)> = Vec::new();
    let mut places: HashMap<u64, usize> = HashMap::default();
    for finding in findings {
        let place = *places.entry(finding.cause_key).or_insert(causes.len());
        if place == causes.len() {
            causes.push((finding, 0, HashSet::default()));
        }
        let (_, times, files) = &mut causes[place];
        *times += finding.count;
        files.insert(&finding.place.file);
    }
    causes.sort_by_key(|(first, times, files)| Reverse((first.level, files.len(), *times)));
    let row = |(first, times, files): &(&Reported, usize, HashSet<&str>)| {
        let source = excerpt(&first.source, SOURCE_CHARS);
        [first.rule.to_owned(), first.level.into_str().to_owned(), times.to_string(), files.len().to_string(), source]
    };
    if !causes.is_empty() {
        out.table(["RULE", "LEVEL", "TIMES", "FILES", "SOURCE"], &causes.iter().map(row).collect::<Vec<_>>())?;
        out.line(PLAIN, "")?;
    }
    Ok(())
}
