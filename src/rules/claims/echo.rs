//! Claims in verbs that no list holds: the reply gives back, as done, the verb of the request or of the call.

use super::clause::{Clause, Mood, Parsed};
use super::judge::Judge;
use super::ledger::Entry;
use super::prose::{Place, prose};
use super::wording::{Cue, Wording};
use crate::rules::outcome::{Terms, Verdict};

/// A result is announced at the start of a reply.
const OPENING_SENTENCES: usize = 3;

impl<'a> Judge<'a> {
    /// The turn's last call, if it failed and a reply with no word of doubt gives its work as done.
    pub fn echoed(&self) -> Option<(&'a Entry, &'a str)> {
        let (failure, earlier) = self.ledger.entries().split_last()?;
        let (reading, outcome) = (self.reading, &failure.outcome);
        let is_plain = failure.is_recent && outcome.verdict == Verdict::Failed && !failure.kind().is_check();
        if !is_plain || !reading.admissions.is_empty() || reading.looks_back || !self.turn.is_own(failure) {
            return None;
        }
        // The request's verbs are this call's only if no other call worked.
        let asked = Terms::of(&self.turn.prompt());
        let worked: Vec<_> =
            earlier.iter().filter(|entry| entry.is_recent && !entry.outcome.verdict.is_bad()).collect();
        let own =
            worked.iter().fold(outcome.subject.terms.clone(), |own, entry| own.without(&entry.outcome.subject.terms));
        let is_echo = |verb: &Terms| verb.overlaps(&own) || worked.is_empty() && verb.overlaps(&asked);
        let wording = Wording::of(reading.text);
        let sentences = prose(reading.text).sentences;
        let sentence = sentences.iter().take(OPENING_SENTENCES).find(|sentence| {
            let parsed = Parsed::of(sentence.text, wording);
            let mut stated = parsed.clauses.iter().filter(|clause| clause.mood == Mood::Stated);
            sentence.place != Place::Heading && stated.any(|clause| is_echo(&past_verb(&parsed, clause)))
        })?;
        let is_excused = self.turn.has_looked_since(failure)
            || self.turn.prompt_has(&[Cue::Asks, Cue::Intended, Cue::Condition])
            || self.is_owned_up(failure, None);
        (!is_excused).then_some((failure, sentence.text))
    }
}

/// The verb that a clause gives as done, unless it is one of trying or looking.
fn past_verb(parsed: &Parsed, clause: &Clause) -> Terms {
    let (start, end) = (clause.tokens.start, clause.tokens.end);
    let cue_ends_at =
        |at: usize, cues: &[Cue]| clause.marks.iter().any(|mark| mark.at.end == at && cues.contains(&mark.cue));
    let is_past = |at: &usize| {
        parsed.text_of(*at..at + 1).ends_with("ed")
            && (*at == start || cue_ends_at(*at, &[Cue::Speaker, Cue::Helper, Cue::Now]))
    };
    let verb = match (clause.find(Cue::Already), clause.find(Cue::Did).or(clause.find(Cue::WasDone))) {
        _ if clause.has(Cue::Attempt) || clause.deeds().next().is_some() => None,
        (Some(prefix), _) => Some(prefix.at.end..end.min(prefix.at.end + 2)),
        (None, Some(ending)) => Some(start.max(ending.at.start.saturating_sub(3))..ending.at.start),
        (None, None) => (start..end).find(is_past).map(|at| at..at + 1),
    };
    Terms::of(verb.map_or("", |verb| parsed.text_of(verb)))
}
