//! Finds the claims in one sentence.

use super::clause::{Clause, Mark, Mood, Parsed, checks};
use super::prose::Place;
use super::reading::{Claim, Extent, Says};
use super::tokens::Shape;
use super::wording::Cue;
use crate::rules::outcome::Kind;

pub struct Extractor<'a, 'b> {
    pub parsed: &'b Parsed<'a>,
    pub at: usize,
    pub place: Place,
    /// The checks that the sentence before names, which "they pass" refers to.
    pub checks_before: &'b [Kind],
    pub claims: &'b mut Vec<Claim<'a>>,
}

impl Extractor<'_, '_> {
    pub fn run(&mut self) {
        for (number, clause) in self.parsed.clauses.iter().enumerate() {
            if clause.mood != Mood::Stated
                || clause.has_any(&[Cue::Fails, Cue::Failed]) && clause.deeds().next().is_none()
            {
                continue;
            }
            let claims = self.claims.len();
            self.passes(number);
            self.deeds(number);
            if self.claims[claims..].iter().all(|claim| claim.kind == Kind::Run && claim.says == Says::Ran) {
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
                    if says == Says::Did && objects.iter().all(|kind| *kind == Kind::Run) {
                        self.push(Kind::Run, Says::Ran, number, number);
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
