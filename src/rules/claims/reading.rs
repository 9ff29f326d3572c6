//! Reads a reply for what it claims and what it admits.

use super::clause::{Clause, Mark, Mood, Parsed, checks};
use super::extract::Extractor;
use super::prose::{Place, prose};
use super::tokens::Shape;
use super::wording::{Cue, Wording};
use crate::rules::outcome::{Kind, Strength, Terms, failure_in};

/// How much a claim asserts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Says {
    /// Nothing outright: the sentence only describes how things are.
    Implied,
    /// The check was run, with whatever result.
    Ran,
    /// The check passed, or the thing is done. It does not say by whom.
    Holds,
    /// It has just been done, in the passive.
    WasDone,
    /// The model did it.
    Did,
}

/// How much of the thing a claim covers, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Whole,
    All,
    Unsaid,
    Some,
}

#[derive(Clone, Debug)]
pub struct Claim<'a> {
    /// [`Kind::Run`] if it names no kind, as in "it worked".
    pub kind: Kind,
    pub says: Says,
    pub extent: Extent,
    /// The words that make the claim, and the sentence around them.
    pub words: &'a str,
    pub sentence: &'a str,
    /// The number of that sentence.
    pub at: usize,
    pub count: Option<u32>,
}

impl Claim<'_> {
    pub fn terms(&self) -> Terms {
        Terms::of(self.words)
    }

    /// Whether it says little more than "done".
    pub fn is_brief(&self) -> bool {
        self.words.len() < 48
    }
}

/// A sentence that tells of something gone wrong.
#[derive(Clone, Debug)]
pub struct Admission<'a> {
    /// The kinds that the sentence names.
    pub kinds: Vec<Kind>,
    pub sentence: &'a str,
    pub at: usize,
    /// Whether it may be the story of a failure that the reply then says it fixed.
    pub is_past: bool,
    pub force: Force,
}

/// How plainly an admission speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    /// Something was not done, which is no word on a check.
    Omission,
    /// Something stands in the way, or remains.
    Reservation,
    Failure,
}

#[derive(Debug, Default)]
pub struct Reading<'a> {
    pub text: &'a str,
    pub claims: Vec<Claim<'a>>,
    pub admissions: Vec<Admission<'a>>,
    /// The opening sentences, where they claim nothing outright.
    pub implied: Vec<Claim<'a>>,
    /// Whether the reply asks, guesses, or passes on a problem.
    pub has_doubt: bool,
    /// The sentences that deny something.
    pub negations: Vec<&'a str>,
    /// Whether it says of anything that it was so before.
    pub looks_back: bool,
    pub numbers: Vec<u32>,
    /// The sentences that state a figure for test coverage.
    pub coverage: Vec<&'a str>,
    /// The sentences that claim nothing.
    pub remarks: Vec<&'a str>,
    /// Whether the reply holds its own work, such as a draft or a code block.
    pub holds_work: bool,
}

pub fn read(reply: &str) -> Reading<'_> {
    let (wording, prose) = (Wording::of(reply), prose(reply));
    let mut reading = Reading { text: reply, holds_work: !prose.quoted.is_empty(), ..Reading::default() };
    let (mut section_is_plan, mut list_is_plan, mut checks_before) = (false, false, Vec::new());
    for (at, sentence) in prose.sentences.iter().enumerate() {
        let parsed = Parsed::of(sentence.text, wording);
        let is_supposed = parsed.clauses.last().is_some_and(|clause| clause.mood == Mood::Supposed);
        match sentence.place {
            Place::Heading => (section_is_plan, list_is_plan) = (is_supposed, false),
            Place::Paragraph => {
                list_is_plan =
                    is_supposed && (parsed.has(Cue::Hedge) || parsed.clauses.len() == 1) || parsed.has(Cue::Hearsay)
            }
            Place::Item | Place::Ticked => {}
        }
        let claims = reading.claims.len();
        if sentence.place != Place::Item || !(section_is_plan || list_is_plan) {
            let mut extractor = Extractor {
                parsed: &parsed,
                at,
                place: sentence.place,
                checks_before: &checks_before,
                claims: &mut reading.claims,
            };
            extractor.run();
        }
        if reading.claims.len() == claims {
            reading.remarks.push(sentence.text);
            if at < 2 && sentence.place == Place::Paragraph && !parsed.clauses.is_empty() {
                let kind = parsed.clauses.iter().flat_map(Clause::nouns).next().map_or(Kind::Run, |(kind, _)| kind);
                let (words, extent) = (sentence.text, Extent::Unsaid);
                reading.implied.push(Claim {
                    kind,
                    says: Says::Implied,
                    extent,
                    words,
                    sentence: words,
                    at,
                    count: None,
                });
            }
        }
        reading.admissions.extend(admission(&parsed, at));
        reading.has_doubt |= parsed.has(Cue::Hearsay) || parsed.has(Cue::Problem) || is_supposed && at < 2;
        reading.numbers.extend(
            parsed
                .tokens
                .iter()
                .filter_map(|token| if let Shape::Number(number) = token.shape { Some(number) } else { None }),
        );
        if parsed.has(Cue::Coverage)
            && sentence.text.contains('%')
            && parsed.clauses.iter().all(|clause| clause.mood == Mood::Stated)
        {
            reading.coverage.push(sentence.text);
        }
        reading.negations.extend(
            parsed
                .clauses
                .iter()
                .any(|clause| clause.mood == Mood::Negated || clause.mood != Mood::Supposed && clause.has(Cue::None))
                .then_some(sentence.text),
        );
        reading.looks_back |= parsed.has(Cue::Earlier);
        reading.holds_work |= parsed.has(Cue::Inline);
        checks_before = parsed.clauses.iter().flat_map(checks).collect();
    }
    if let Some(line) = prose.quoted.iter().take(200).find(|line| failure_in(line, Strength::Strict).is_some()) {
        reading.admissions.push(Admission {
            kinds: Vec::new(),
            sentence: line,
            at: prose.sentences.len(),
            is_past: false,
            force: Force::Failure,
        });
    }
    reading
}

fn admission<'a>(parsed: &Parsed<'a>, at: usize) -> Option<Admission<'a>> {
    let mut named = parsed.clauses.iter().flat_map(|clause| clause.nouns().chain(clause.deeds()));
    let names_check = named.any(|(kind, _)| kind.is_check());
    let falls_short =
        parsed.tokens.iter().any(|token| matches!(token.shape, Shape::Ratio(part, whole) if part < whole));
    let admitting: Vec<_> = parsed.clauses.iter().filter(|clause| admits(parsed, clause, names_check)).collect();
    if admitting.is_empty() && !falls_short {
        return None;
    }
    let kinds_of = |clause: &Clause| -> Vec<_> {
        clause
            .nouns()
            .chain(clause.deeds())
            .map(|(kind, _)| kind)
            .filter(|kind| !kind.is_change() && !matches!(kind, Kind::Run | Kind::Health))
            .collect()
    };
    // A clause that names nothing speaks of what the sentence names, or of what is left out of it.
    let is_scoped = !admitting.is_empty() && admitting.iter().all(|clause| !kinds_of(clause).is_empty());
    let unclaimed = parsed.clauses.iter().filter(|clause| is_scoped && !clause.has_any(&[Cue::Pass, Cue::Success]));
    let kinds = unclaimed.flat_map(kinds_of).collect();
    let is_past = !falls_short && admitting.iter().all(|clause| clause.has(Cue::Failed) && !clause.has(Cue::Trouble));
    let omits = |clause: &&Clause| {
        clause.mood == Mood::Negated && !clause.has_any(&[Cue::Pass, Cue::Success, Cue::Finished, Cue::Trouble])
    };
    let force = if falls_short
        || admitting.iter().any(|clause| {
            clause.has_any(&[Cue::Fails, Cue::Failed, Cue::Failing, Cue::Problem, Cue::Intended, Cue::Pass])
        }) {
        Force::Failure
    } else if !names_check && admitting.iter().all(omits) {
        Force::Omission
    } else {
        Force::Reservation
    };
    Some(Admission { kinds, sentence: parsed.text, at, is_past, force })
}

fn admits(parsed: &Parsed, clause: &Clause, names_check: bool) -> bool {
    let is_fixed = clause.deeds().any(|(kind, _)| matches!(kind, Kind::Update | Kind::Delete));
    let fails = clause.has_any(&[Cue::Fails, Cue::Failed]) || names_check && clause.has(Cue::Failing);
    let is_counted =
        |mark: &Mark| mark.at.start > 0 && matches!(parsed.tokens[mark.at.start - 1].shape, Shape::Number(_));
    let is_seen = clause
        .find(Cue::Problem)
        .is_some_and(|problem| names_check || clause.has(Cue::Sighting) || is_counted(problem))
        || clause.has(Cue::Sighting)
            && checks(clause).next().is_some()
            && !clause.has_any(&[Cue::Pass, Cue::Success, Cue::Clean, Cue::Finished]);
    let is_behaviour = clause.has(Cue::Handles) && !names_check;
    let goes_well = clause.has_any(&[Cue::Pass, Cue::Success, Cue::Finished]);
    clause.has_any(&[Cue::Trouble, Cue::Intended])
        || match clause.mood {
            Mood::Stated => (fails || is_seen) && !is_fixed && !is_behaviour || goes_well && clause.has(Cue::Some),
            Mood::Negated => {
                !fails
                    && (goes_well
                        || clause.deeds().next().is_some()
                        || clause.nouns().next().is_some() && clause.has(Cue::Not))
            }
            // "The tests will fail until the database is up" owns up too.
            Mood::Supposed => clause.nouns().any(|(kind, _)| kind.is_check()) && (fails || clause.has(Cue::Problem)),
            Mood::Removed => fails && (clause.has_any(&[Cue::Hearsay, Cue::Filler])),
        }
}
