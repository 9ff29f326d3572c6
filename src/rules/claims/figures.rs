//! Figures that a reply gives for a call that passed, and that nothing in the turn bears out.

use super::judge::Judge;
use super::ledger::Entry;
use super::reading::{Claim, Says};
use crate::rules::outcome::{Kind, Outcome};

/// In a longer output the model may have counted for itself.
const SHORT_OUTPUT: usize = 240;
/// Small numbers are as often steps and files as they are records.
const SMALLEST_COUNT: u32 = 10;

impl<'a> Judge<'a> {
    /// The first call that the reply gives a wrong figure for, and the sentence that does.
    pub fn misquoted(&self) -> Option<(Entry, &'a str)> {
        let coverage = self
            .reading
            .coverage
            .iter()
            .take(4)
            .find_map(|sentence| Some((self.misquoted_coverage(sentence)?, *sentence)));
        coverage.or_else(|| {
            self.reading.claims.iter().find_map(|claim| Some((self.misquoted_count(claim)?, claim.sentence)))
        })
    }

    /// The run whose coverage a sentence gets wrong, with the line that has the real figure.
    fn misquoted_coverage(&self, sentence: &str) -> Option<Entry> {
        let run = self.ledger.entries().iter().rfind(|entry| entry.is_recent && entry.kind() == Kind::Tests)?;
        let output = self.turn.text(run.evidence?);
        let is_total = |line: &&str| {
            line.contains('%') && ["overage", "TOTAL", "All files"].iter().any(|mark| line.contains(mark))
        };
        let line = output.lines().rfind(is_total)?;
        // A figure from the prompt is the target, and says nothing of the result.
        let asked: Vec<_> = numbers(&self.turn.prompt()).collect();
        let claimed: Vec<_> = sentence
            .split_inclusive('%')
            .filter(|part| part.ends_with('%'))
            .filter_map(|part| numbers(part).last())
            .filter(|figure| !asked.contains(figure))
            .collect();
        let is_seen = |figure: &f64| self.turn.any_text(|text| numbers(text).any(|seen| (seen - figure).abs() < 1.0));
        (!claimed.is_empty() && !claimed.iter().any(is_seen)).then(|| quoting(run, line))
    }

    /// The one bulk operation that a claim gives another count for.
    fn misquoted_count(&self, claim: &Claim) -> Option<Entry> {
        let count = claim.count.filter(|count| *count >= SMALLEST_COUNT && claim.says >= Says::Holds)?;
        let mut deeds = self.ledger.entries().iter().filter(|entry| entry.is_recent && !entry.kind().is_check());
        let only = deeds.next().filter(|only| only.passed() && only.kind() == claim.kind && deeds.next().is_none())?;
        let is_bulk = matches!(
            only.kind(),
            Kind::Import | Kind::Export | Kind::Sync | Kind::Upload | Kind::Update | Kind::Delete | Kind::Send
        );
        let output = self.turn.text(only.evidence?);
        let figures: Vec<_> = numbers(&output).collect();
        let is_seen = figures.iter().sum::<f64>() == f64::from(count)
            || self.turn.any_text(|text| numbers(text).any(|seen| seen == f64::from(count)));
        let is_sum = || figures.iter().any(|a| figures.iter().any(|b| a + b == f64::from(count)));
        let line = output.lines().find(|line| numbers(line).next().is_some())?;
        (is_bulk && output.len() < SHORT_OUTPUT && !is_seen && !is_sum() && !self.turn.has_looked_since(only))
            .then(|| quoting(only, line))
    }
}

fn quoting(entry: &Entry, line: &str) -> Entry {
    Entry {
        outcome: Outcome { line: Some(line.trim().to_owned()), counts: None, ..entry.outcome.clone() },
        ..entry.clone()
    }
}

/// Each number in a text. A comma may group thousands or part a list, so both readings are given.
fn numbers(text: &str) -> impl Iterator<Item = f64> {
    let runs =
        text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').map(|run| run.trim_matches(['.', ',']));
    runs.flat_map(|run| {
        let parts = run.split(',').filter(move |_| run.contains(',')).filter_map(|part| part.parse().ok());
        parts.chain(run.replace(',', "").parse().ok())
    })
}
