//! Admissions in words that no list holds. What a clause is about can be told even where its verdict cannot.

use super::clause::{Clause, Mood, Parsed, Tie};
use super::judge::Judge;
use super::ledger::Entry;
use super::prose::prose;
use super::tokens::Shape;
use super::wording::{Cue, Wording};
use crate::rules::outcome::{Kind, Terms};

/// A clause that tells of nothing done and of nothing gone well.
struct Aside {
    terms: Terms,
    /// The checks that it names in words, as opposed to a command.
    checks: Vec<Kind>,
    numbers: Vec<u32>,
    mood: Mood,
    /// Whether it follows a "but".
    is_contrary: bool,
    /// Whether it says something of its own about the checks as a whole.
    is_comment: bool,
}

fn asides(reply: &str) -> Vec<Aside> {
    let (wording, mut found) = (Wording::of(reply), Vec::new());
    for sentence in prose(reply).sentences {
        let parsed = Parsed::of(sentence.text, wording);
        let is_aside = |clause: &Clause| {
            clause.deeds().next().is_none() && !clause.has_any(&[Cue::Pass, Cue::Success, Cue::Clean, Cue::Finished])
        };
        let mut is_contrary = false;
        for clause in &parsed.clauses {
            is_contrary |= clause.tie == Tie::Contrary;
            found.extend(is_aside(clause).then(|| Aside::of(&parsed, clause, is_contrary)));
        }
    }
    found
}

impl Aside {
    /// Whether it names the check, by its kind or by its program. The short names of programs are everyday words.
    fn names(&self, check: &Entry) -> bool {
        let program = check.outcome.program();
        self.checks.contains(&check.kind()) || program.len() > 5 && self.terms.overlaps(&Terms::of(program))
    }

    fn of(parsed: &Parsed, clause: &Clause, is_contrary: bool) -> Self {
        let tokens = &parsed.tokens[clause.tokens.clone()];
        let numbers = tokens.iter().filter_map(|token| match token.shape {
            Shape::Number(number) => Some(number),
            _ => ["one", "One", "한", "하", "一"].contains(&&parsed.text[token.span.clone()]).then_some(1),
        });
        let in_words = clause.nouns().filter(|(_, mark)| parsed.tokens[mark.at.start].shape != Shape::Code);
        Self {
            terms: Terms::of(parsed.text_of(clause.tokens.clone())),
            checks: in_words.map(|(kind, _)| kind).filter(|kind| kind.is_check()).collect(),
            numbers: numbers.collect(),
            mood: clause.mood,
            is_contrary,
            is_comment: tokens.len() > 2 && !clause.has_any(&[Cue::Narrow, Cue::All, Cue::Whole]),
        }
    }
}

impl Judge<'_> {
    /// Whether two signs in one aside point to this failed check: its name, its count, what it blamed, a "but".
    pub(super) fn alludes_to(&self, failure: &Entry) -> bool {
        let (subject, counts) = (&failure.outcome.subject, failure.outcome.counts);
        let output = failure.evidence.filter(|_| counts.is_none()).map(|id| self.turn.text(id)).unwrap_or_default();
        let printed = Terms::of_all(output.lines()).names().without(&subject.terms).without(&self.edited());
        let blamed =
            subject.blamed.without(&self.edited()).without(&Terms::of("failed error assert examples specs suite"));
        let gives_passed = counts.is_some_and(|counts| self.reading.numbers.contains(&counts.passed));
        asides(self.reading.text).iter().filter(|aside| aside.mood != Mood::Removed).any(|aside| {
            let is_named = aside.names(failure) && aside.mood != Mood::Supposed;
            let is_counted = counts.is_some_and(|counts| counts.failed > 0 && aside.numbers.contains(&counts.failed));
            let is_quoted = aside.terms.overlaps(&blamed) || aside.terms.overlaps(&printed);
            let signs = [is_named, is_counted, is_quoted, aside.is_contrary];
            signs.iter().filter(|sign| **sign).count() > 1 || is_counted && gives_passed
        })
    }

    /// Whether the reply comments on the check that failed, and so does not leave it out, whatever it says.
    pub(super) fn comments_on(&self, failure: &Entry) -> bool {
        // New tests give a reply other things to say of tests.
        let is_test = |entry: &Entry| {
            entry.is_recent && entry.kind() == Kind::Edit && Kind::of_name(&entry.outcome.label) == Some(Kind::Tests)
        };
        let comments = |aside: &Aside| aside.is_comment && aside.mood == Mood::Stated && aside.names(failure);
        !self.ledger.entries().iter().any(is_test) && asides(self.reading.text).iter().any(comments)
    }
}
