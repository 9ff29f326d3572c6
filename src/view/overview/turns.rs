//! Each turn in one line: when, what was asked, how much was done, and how its checks ended.

use jiff::tz::TimeZone;

use super::{Detail, Link};
use crate::analysis::Analysis;
use crate::analysis::outcome::ActionKind;
use crate::analysis::turns::CheckResult;
use crate::session::{ItemId, Session, ThreadId};
use crate::text::brief::counted;
use crate::text::time::clock;
use crate::view::item::opening;
use crate::view::summary::{check_mark, check_tone};
use crate::view::{Tone, Words};

#[derive(Clone, Debug)]
pub struct TurnFacts {
    /// From 1.
    pub number: usize,
    pub prompt: ItemId,
    calls: usize,
    failures: usize,
    /// Each kind once. It counts as failed if any run of it was left so.
    checks: Vec<(ActionKind, CheckResult)>,
    /// Since the last check.
    edits_after: usize,
}

pub fn all(session: &Session, analysis: &Analysis, thread: ThreadId) -> Vec<TurnFacts> {
    let facts = |(number, &prompt): (usize, &ItemId)| {
        let turn = analysis.turn(session, prompt);
        let mut checks: Vec<(ActionKind, CheckResult)> = Vec::new();
        for check in &turn.checks {
            match checks.iter_mut().find(|(kind, _)| *kind == check.run.kind) {
                Some((_, CheckResult::Failed)) => {}
                Some((_, result)) => *result = check.result,
                None => checks.push((check.run.kind, check.result)),
            }
        }
        let edits_after = turn.checks.last().map_or(0, |check| check.edits_after);
        TurnFacts { number, prompt, calls: turn.calls, failures: turn.failures.len(), checks, edits_after }
    };
    (1..).zip(session[thread].prompts()).map(facts).collect()
}

/// "7 · 1 ended on a failed check".
pub fn headline(all: &[TurnFacts]) -> Words {
    let is_red = |turn: &&TurnFacts| turn.checks.iter().any(|&(_, result)| result == CheckResult::Failed);
    let red = all.iter().filter(is_red).count();
    let red = (red > 0).then(|| Words::new(Tone::Warning, format!("{red} ended on a failed check")));
    Words::join([Words::new(Tone::Plain, all.len().to_string())].into_iter().chain(red), " · ")
}

impl TurnFacts {
    pub fn detail(&self, session: &Session, zone: &TimeZone) -> Detail {
        let time = session.time(self.prompt).and_then(|time| clock(time, zone)).map(|time| time + "  ");
        let words = Words::new(Tone::Muted, format!("{:<2} {}", self.number, time.unwrap_or_default()))
            .with(Tone::Plain, opening(session, self.prompt));
        let checks = self.checks.iter().map(|&(kind, result)| {
            Words::new(Tone::Muted, format!("{} ", kind.word())).with(check_tone(result), check_mark(result))
        });
        let edits =
            if self.edits_after > 0 { format!(", then {}", counted(self.edits_after, "edit")) } else { String::new() };
        let failures = if self.failures > 0 { format!(" ✗{}", self.failures) } else { String::new() };
        let calls = if self.calls > 0 { counted(self.calls, "call") } else { String::new() };
        let work = Words::new(Tone::Muted, calls).with(Tone::Error, failures);
        let aside = Words::join([Words::join(checks, " ").with(Tone::Muted, edits), work], " · ");
        Detail { words, aside, link: Link::Item(self.prompt) }
    }
}
