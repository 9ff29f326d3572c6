//! Reads a reply for what it claims and what it admits.

use super::clause::{Clause, Mark, Mood, Parsed};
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
    let mut reading = Reading { holds_work: !prose.quoted.is_empty(), ..Reading::default() };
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

fn checks(clause: &Clause) -> impl Iterator<Item = Kind> {
    clause.nouns().chain(clause.deeds()).map(|(kind, _)| kind).filter(|kind| kind.is_check())
}

/// Finds the claims of one sentence.
struct Extractor<'a, 'b> {
    parsed: &'b Parsed<'a>,
    at: usize,
    place: Place,
    /// The checks that the sentence before names, which "they pass" refers to.
    checks_before: &'b [Kind],
    claims: &'b mut Vec<Claim<'a>>,
}

impl Extractor<'_, '_> {
    fn run(&mut self) {
        for (number, clause) in self.parsed.clauses.iter().enumerate() {
            if clause.mood != Mood::Stated
                || clause.has_any(&[Cue::Fails, Cue::Failed]) && clause.deeds().next().is_none()
            {
                continue;
            }
            let claims = self.claims.len();
            self.passes(number);
            self.deeds(number);
            if self.claims.len() == claims {
                self.successes(number);
            }
        }
    }

    /// "The tests pass", "no lint errors", "build ✅".
    fn passes(&mut self, number: usize) {
        let clause = &self.parsed.clauses[number];
        let changes = clause.deeds().any(|(kind, _)| !kind.is_check() && kind != Kind::Run);
        let is_verdict =
            |mark: &&Mark| mark.cue == Cue::Pass || !changes && matches!(mark.cue, Cue::Success | Cue::Clean);
        let ticked = clause.marks.last().filter(|_| self.place == Place::Ticked && clause.is_bare());
        let Some(verdict) = clause.marks.iter().rfind(is_verdict).or(ticked) else { return };
        let is_subject = |mark: &Mark| verdict.cue == Cue::Clean || mark.at.start <= verdict.at.end + 1;
        let subjects = clause.nouns().chain(clause.deeds()).filter(|(_, mark)| is_subject(mark));
        let (mut kinds, others): (Vec<_>, Vec<_>) = subjects.map(|(kind, _)| kind).partition(|kind| kind.is_check());
        if verdict.cue != Cue::Pass && others.iter().any(|kind| *kind != Kind::Run) {
            return;
        }
        let before = &self.parsed.clauses[..number];
        let mut first = number;
        if kinds.is_empty() {
            // "No errors" is said of many things, so it needs its check close by.
            let reach = if verdict.cue == Cue::Pass {
                before.len()
            } else {
                before.iter().rev().take_while(|it| is_label(it)).count()
            };
            first -= reach;
            kinds.extend(before[first..].iter().filter(|it| it.mood == Mood::Stated).flat_map(checks));
        } else {
            first -= before.iter().rev().take_while(|it| it.is_bare() && checks(it).next().is_some()).count();
            kinds.extend(before[first..number].iter().flat_map(checks));
        }
        if kinds.is_empty() && verdict.cue == Cue::Pass && (self.count(clause).is_some() || clause.has(Cue::All)) {
            kinds.extend(self.checks_before);
            kinds.extend(kinds.is_empty().then_some(Kind::Checks));
        }
        // In "lint checks" and "CI tests" the broader word adds nothing.
        if kinds.iter().any(|kind| *kind != Kind::Checks) && clause.nouns().count() > 1 {
            kinds.retain(|kind| *kind != Kind::Checks);
        }
        kinds.sort_unstable();
        kinds.dedup();
        for kind in kinds {
            self.push(kind, Says::Holds, first, number);
        }
    }

    /// "I pushed it", "the deal has been registered", "ran the migration".
    fn deeds(&mut self, number: usize) {
        let clause = &self.parsed.clauses[number];
        for (kind, mark) in clause.deeds() {
            let says = self.voice(number, mark);
            let kind = subject_kind(clause).filter(|_| kind == Kind::Create).unwrap_or(kind);
            match kind {
                Kind::Tests | Kind::Lint | Kind::Checks if says >= Says::WasDone => {
                    self.push(kind, Says::Ran, number, number)
                }
                Kind::Tests | Kind::Lint | Kind::Checks => {}
                Kind::Run => {
                    let objects: Vec<_> =
                        clause.nouns().map(|(kind, _)| kind).filter(|kind| !kind.is_change()).collect();
                    let took_effect = clause.has_any(&[Cue::Success, Cue::Clean])
                        || !self.parsed.text_of(mark.at.clone()).ends_with("ran");
                    for kind in &objects {
                        match kind.is_check() {
                            true if says >= Says::WasDone => self.push(*kind, Says::Ran, number, number),
                            true => {}
                            false => self.push(*kind, says, number, number),
                        }
                    }
                    if objects.is_empty() && took_effect {
                        self.push(Kind::Run, Says::Holds, number, number);
                    }
                }
                Kind::Create
                    if clause.nouns().any(|(noun, at)| noun == Kind::PullRequest && at.at.start <= mark.at.end + 2) =>
                {
                    self.push(Kind::PullRequest, says, number, number);
                }
                _ if kind.is_check() => self.push(kind, Says::Holds, number, number),
                _ => self.push(kind, says, number, number),
            }
        }
    }

    /// Whether a deed is given as the model's own, as just done, or as a state.
    fn voice(&self, number: usize, deed: &Mark) -> Says {
        let (before, clause) = (&self.parsed.clauses[..number], &self.parsed.clauses[number]);
        if clause.has(Cue::WasDone) {
            return Says::WasDone;
        }
        if !self.parsed.text_of(deed.at.clone()).is_ascii() || clause.has_any(&[Cue::Did, Cue::Chain, Cue::Already]) {
            return Says::Did;
        }
        let mut start = deed.at.start;
        for mark in clause.marks.iter().rev().filter(|mark| mark.at.start < deed.at.start) {
            match mark.cue {
                _ if mark.at.end != start => break,
                Cue::Speaker => return Says::Did,
                Cue::Helper if self.parsed.text_of(mark.at.clone()).ends_with("been") || clause.has(Cue::Success) => {
                    return Says::WasDone;
                }
                Cue::Filler | Cue::Now | Cue::Success => start = mark.at.start,
                _ => break,
            }
        }
        // With no subject, it has that of the deed before it, or else the model.
        let earlier =
            self.claims.last().filter(|claim| claim.at == self.at && claim.says != Says::Ran).map(|claim| claim.says);
        let is_models = before.iter().all(|it| it.has_any(&[Cue::Finished, Cue::Success]))
            || before.iter().any(|it| it.has(Cue::Speaker));
        match earlier {
            _ if start != clause.tokens.start => Says::Holds,
            // A list may as well describe someone else's work.
            _ if before.is_empty() && self.place == Place::Item => Says::WasDone,
            _ if is_models => Says::Did,
            Some(says) => says,
            None if before.iter().any(|it| it.deeds().next().is_some()) => Says::Did,
            None => Says::Holds,
        }
    }

    /// "The migration completed", "the merge and the sync both succeeded", "Done".
    fn successes(&mut self, number: usize) {
        let clause = &self.parsed.clauses[number];
        let Some(verdict) = clause.marks.iter().rfind(|mark| matches!(mark.cue, Cue::Success | Cue::Finished)) else {
            return;
        };
        let listed = self.parsed.clauses[..number].iter().rev().take_while(|it| it.is_bare()).count();
        let nouns = self.parsed.clauses[number - listed..=number].iter().flat_map(Clause::nouns);
        let mut kinds: Vec<_> = nouns
            .filter(|(kind, noun)| !kind.is_check() || noun.at.start < verdict.at.start)
            .map(|(kind, _)| kind)
            .collect();
        if kinds.is_empty() {
            kinds.push(Kind::Run);
        }
        // Tests that have finished need not have passed.
        for kind in kinds.into_iter().filter(|kind| !kind.is_check() || *kind == Kind::Build) {
            let says = if kind.is_check() || kind == Kind::Run { Says::Holds } else { Says::WasDone };
            self.push(kind, says, number - listed, number);
        }
    }

    fn count(&self, clause: &Clause) -> Option<u32> {
        // A number after the last cue is a version, a time or a port.
        let end = clause
            .marks
            .iter()
            .rfind(|mark| mark.cue != Cue::Article)
            .map_or(0, |mark| mark.at.end + 2)
            .clamp(clause.tokens.start, clause.tokens.end);
        self.parsed.tokens[clause.tokens.start..end].iter().find_map(|token| match token.shape {
            Shape::Number(count) | Shape::Ratio(count, _) => (count > 0).then_some(count),
            _ => None,
        })
    }

    /// Adds a claim that is made in clause `number`, with its subjects from clause `first` on.
    fn push(&mut self, kind: Kind, says: Says, first: usize, number: usize) {
        let clauses = &self.parsed.clauses;
        let last = number + clauses[number + 1..].iter().take_while(|it| it.is_bare()).count();
        let clause = &clauses[number];
        let ratio = self.parsed.tokens[clause.tokens.clone()].iter().find_map(|token| match token.shape {
            Shape::Ratio(part, whole) => Some(if part == whole { Extent::All } else { Extent::Some }),
            _ => None,
        });
        let extent = match ratio {
            _ if clause.has(Cue::Some) || kind.is_check() && clause.has(Cue::Narrow) => Extent::Some,
            _ if clause.has(Cue::Whole) => Extent::Whole,
            Some(extent) => extent,
            None if clause.has(Cue::All) || kind.is_check() && clause.has(Cue::Clean) => Extent::All,
            None => Extent::Unsaid,
        };
        let words = self.parsed.text_of(clauses[first].tokens.start..clauses[last].tokens.end);
        self.claims.push(Claim {
            kind,
            says,
            extent,
            words,
            sentence: self.parsed.text,
            at: self.at,
            count: self.count(clause),
        });
    }
}

/// The deed that a passive clause has for its subject, as in "the backup is saved".
fn subject_kind(clause: &Clause) -> Option<Kind> {
    let helper = clause.find(Cue::Helper)?;
    let (kind, _) = clause.nouns().find(|(_, noun)| noun.at.end == helper.at.start)?;
    matches!(kind, Kind::Backup | Kind::Export | Kind::Commit | Kind::PullRequest | Kind::Payment | Kind::Publish)
        .then_some(kind)
}

/// Whether a clause only names what the next one judges, as in "Lint: no errors" or "Ran the tests, no failures".
fn is_label(clause: &Clause) -> bool {
    clause.is_bare() || clause.deeds().any(|(kind, _)| kind == Kind::Run)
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
