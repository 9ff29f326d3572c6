//! What recurs across many sessions. Each is read once and boiled down to a digest, and the digests are added up.
//!
//! What several logs hold counts once: `overlap` works out which of them counts it.

mod digest;
mod overlap;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

pub use digest::{Cause, Digest, Figures, SourceFigures, Who};

use crate::engine::{Control, Inputs, load_each};
use crate::rules::Levels;
use crate::source::Unreadable;

/// Something that sessions have in common, added up.
#[derive(Clone, Debug)]
pub struct Tally<K, V> {
    pub key: K,
    pub value: V,
    /// Indexes into the survey's logs, ascending.
    pub logs: Vec<usize>,
    /// Fewer than the logs where a session has several.
    pub sessions: usize,
}

pub struct Survey {
    /// Each with the index of its job.
    pub logs: Vec<(usize, Digest)>,
    /// For each log, the first that holds the same session.
    firsts: Vec<usize>,
}

impl Survey {
    /// Reads again the logs that repeat part of an earlier one. Also returns why any of those could not be read.
    pub fn of(
        mut logs: Vec<(usize, Digest)>,
        jobs: &[Inputs],
        levels: &Levels,
        control: &Control,
    ) -> (Self, Vec<Unreadable>) {
        overlap::drop_captures(&mut logs);
        let mut by_id = HashMap::default();
        let first_of = |(at, (_, log)): (usize, &(usize, Digest))| match &log.id {
            Some(id) => *by_id.entry((log.harness, id.clone())).or_insert(at),
            None => at,
        };
        let firsts: Vec<usize> = logs.iter().enumerate().map(first_of).collect();
        let overlaps = overlap::shared(&logs, &firsts);
        logs.iter_mut().for_each(|(_, log)| log.request_keys = Vec::new());
        let again: Vec<Inputs> = overlaps.iter().map(|&(at, _)| jobs[logs[at].0].clone()).collect();
        let outcomes = load_each(&again, control, |job, session| Digest::without(session, levels, &overlaps[job].1));
        let mut unreadable = Vec::new();
        let mut stated = HashMap::default();
        for (&(at, _), outcome) in overlaps.iter().zip(outcomes) {
            match outcome {
                Ok(loaded) if firsts[at] == at => logs[at].1 = Digest { request_keys: Vec::new(), ..loaded.value },
                Ok(loaded) => {
                    // A total that the harness states for the session has not shrunk, and holds the earlier logs' too.
                    let whole = logs[at].1.figures.usage;
                    let earlier = stated.entry(firsts[at]).or_insert(logs[firsts[at]].1.figures.usage);
                    let mut digest = Digest { request_keys: Vec::new(), ..loaded.value };
                    let usage = &mut digest.figures.usage;
                    let cost = if usage.cost == whole.cost { whole.without(*earlier).cost } else { usage.cost };
                    *usage = if usage.input == whole.input { whole.without(*earlier) } else { *usage };
                    usage.cost = cost;
                    *earlier += *usage;
                    logs[at].1 = digest;
                }
                Err(error) => unreadable.push(error),
            }
        }
        (Self { logs, firsts }, unreadable)
    }

    pub fn digests(&self) -> impl Iterator<Item = &Digest> {
        self.logs.iter().map(|(_, digest)| digest)
    }

    pub fn sessions(&self) -> usize {
        self.firsts.iter().enumerate().filter(|(at, first)| at == *first).count()
    }

    pub fn figures(&self) -> Figures {
        let mut sum = Figures::default();
        self.digests().for_each(|log| sum += log.figures);
        sum
    }

    /// In the order of their keys.
    fn tally<'a, K: Ord + Clone, V, I: IntoIterator<Item = (K, V)>>(
        &'a self,
        entries: impl Fn(&'a Digest) -> I,
        add: impl Fn(&mut V, V),
    ) -> Vec<Tally<K, V>> {
        let mut all: BTreeMap<K, Tally<K, V>> = BTreeMap::new();
        for (at, log) in self.digests().enumerate() {
            for (key, value) in entries(log) {
                match all.get_mut(&key) {
                    Some(tally) => {
                        add(&mut tally.value, value);
                        tally.logs.extend((tally.logs.last() != Some(&at)).then_some(at));
                    }
                    None => _ = all.insert(key.clone(), Tally { key, value, logs: vec![at], sessions: 0 }),
                }
            }
        }
        let sessions = |logs: &[usize]| logs.iter().map(|&at| self.firsts[at]).collect::<HashSet<_>>().len();
        all.into_values().map(|tally| Tally { sessions: sessions(&tally.logs), ..tally }).collect()
    }

    /// The figures of the sessions that share something, the most requests first.
    pub fn by<'a>(&'a self, key: impl Fn(&'a Digest) -> &'a str) -> Vec<Tally<&'a str, Figures>> {
        let mut all = self.tally(|log| [(key(log), log.figures)], |sum, more| *sum += more);
        all.sort_by_key(|tally| Reverse(tally.value.requests));
        all
    }

    /// The most tokens first.
    pub fn sources(&self) -> Vec<Tally<&Who, SourceFigures>> {
        let mut all =
            self.tally(|log| log.sources.iter().map(|(who, figures)| (who, *figures)), |sum, more| *sum += more);
        all.sort_by_key(|tally| Reverse(tally.value.total_tokens));
        all
    }

    /// Each with the logs in which it failed, the most failures first.
    pub fn failing_sources(&self) -> Vec<Tally<&Who, usize>> {
        let mut all = self.tally(
            |log| log.sources.iter().map(|(who, it)| (who, it.failed)).filter(|&(_, failed)| failed > 0),
            |sum, more| *sum += more,
        );
        all.sort_by_key(|tally| Reverse(tally.value));
        all
    }

    /// Each with its first occurrence and its count. Failures come by count, red checks last, and findings by level and sessions.
    pub fn causes(&self, are_findings: bool) -> Vec<Tally<u64, (&Cause, usize)>> {
        let mut all = self.tally(
            |log| {
                log.causes.iter().filter(move |it| it.rule.is_some() == are_findings).map(|it| (it.key, (it, it.count)))
            },
            |sum, more| sum.1 += more.1,
        );
        all.sort_by_key(|it| {
            let (cause, count) = it.value;
            let (first, second) = if are_findings { (it.sessions, count) } else { (count, it.sessions) };
            Reverse((cause.rule.map(|(_, level)| level), !cause.is_red_check, first, second))
        });
        all
    }

    /// Tools that were offered and that no session called, each with the logs that offered it. The most offered first.
    pub fn unused_tools(&self) -> Vec<Tally<&str, ()>> {
        let tools = self.digests().flat_map(|log| &log.tools);
        let called: HashSet<&str> = tools.filter(|tool| tool.calls > 0).map(|tool| &*tool.name).collect();
        let mut all =
            self.tally(|log| log.tools.iter().filter(|it| it.is_offered).map(|it| (&*it.name, ())), |_, _| ());
        all.retain(|tally| !called.contains(tally.key));
        all.sort_by_key(|tally| Reverse(tally.sessions));
        all
    }
}
