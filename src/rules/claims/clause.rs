//! Splits a sentence into clauses, and works out the mood of each: stated, denied, or only supposed.

use std::ops::Range;

use super::tokens::{Shape, Token, tokens};
use super::wording::{Cue, Wording};
use crate::rules::outcome::{Kind, kind_of_command};

/// How many tokens may stand between "no" and the problem that it denies.
const NONE_REACH: usize = 4;
/// The same where it follows the problem, as in Korean and Japanese, whose tokens are syllables.
const NONE_REACH_BACK: usize = 7;

/// A cue, with the tokens that it covers.
#[derive(Clone, Debug)]
pub struct Mark {
    pub cue: Cue,
    pub at: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    Stated,
    Negated,
    /// Planned, guessed or conditional.
    Supposed,
    /// True of an earlier time, or on someone else's word.
    Removed,
}

/// What ties a clause to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// "And" alone, so that it shares that clause's subject and mood.
    Close,
    Loose,
    /// ", and" or a semicolon, which a condition does not reach across.
    Fresh,
    /// "But".
    Contrary,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub tokens: Range<usize>,
    pub marks: Vec<Mark>,
    pub mood: Mood,
    pub tie: Tie,
    /// Whether it has only a few words.
    is_short: bool,
}

impl Clause {
    pub fn find(&self, cue: Cue) -> Option<&Mark> {
        self.marks.iter().find(|mark| mark.cue == cue)
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.find(cue).is_some()
    }

    pub fn has_any(&self, cues: &[Cue]) -> bool {
        self.marks.iter().any(|mark| cues.contains(&mark.cue))
    }

    pub fn nouns(&self) -> impl Iterator<Item = (Kind, &Mark)> {
        self.marks.iter().filter_map(|mark| if let Cue::Noun(kind) = mark.cue { Some((kind, mark)) } else { None })
    }

    pub fn deeds(&self) -> impl Iterator<Item = (Kind, &Mark)> {
        self.marks.iter().filter_map(|mark| if let Cue::Deed(kind) = mark.cue { Some((kind, mark)) } else { None })
    }

    /// Whether it is only a link in a list, with no verb of its own.
    pub fn is_bare(&self) -> bool {
        let is_plain = |mark: &Mark| {
            matches!(
                mark.cue,
                Cue::Noun(_) | Cue::Article | Cue::All | Cue::Whole | Cue::Narrow | Cue::Neutral | Cue::Filler
            )
        };
        self.is_short && self.marks.iter().all(is_plain)
    }
}

/// A sentence, taken apart.
pub struct Parsed<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
    pub clauses: Vec<Clause>,
}

impl<'a> Parsed<'a> {
    pub fn of(text: &'a str, wording: &Wording) -> Self {
        let tokens = tokens(text);
        let mut clauses = split(text, &tokens, wording);
        let ends_in_past =
            clauses.iter().any(|clause| clause.has_any(&[Cue::Did, Cue::WasDone]) || clause.deeds().next().is_some());
        for clause in &mut clauses {
            // Where tokens are syllables, a word takes several.
            let own = &tokens[clause.tokens.clone()];
            clause.is_short = own.len() <= 6
                || own.len() <= 12
                    && own.iter().filter(|token| token.shape == Shape::Character).count() > own.len() / 2;
            merge_absences(clause);
            make_deeds(clause, ends_in_past);
            find_adjectives(clause, text, &tokens);
        }
        set_moods(&mut clauses, text.ends_with(['?', '？']));
        if !ends_in_past && !clauses.last().is_some_and(|clause| clause.has(Cue::Ongoing)) {
            clauses
                .iter_mut()
                .filter(|clause| clause.has(Cue::Chain) && !clause.has_any(&[Cue::Fails, Cue::Failed, Cue::Not]))
                .for_each(|clause| clause.mood = Mood::Supposed);
        }
        Self { text, tokens, clauses }
    }

    pub fn text_of(&self, tokens: Range<usize>) -> &'a str {
        match &self.tokens[tokens] {
            [] => "",
            all @ [first, ..] => &self.text[first.span.start..all[all.len() - 1].span.end],
        }
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.clauses.iter().any(|clause| clause.has(cue))
    }
}

fn split(text: &str, tokens: &[Token], wording: &Wording) -> Vec<Clause> {
    let open = |at, tie| Clause { tokens: at..at, marks: Vec::new(), mood: Mood::Stated, tie, is_short: true };
    let (mut clauses, mut clause, mut at) = (Vec::new(), open(0, Tie::Fresh), 0);
    while let Some(token) = tokens.get(at) {
        let phrase = wording.cues.at_start(&tokens[at..]);
        let end = at + phrase.map_or(1, |(_, length)| length);
        let command = || kind_of_command(text[token.span.clone()].trim_matches('`')).map(Cue::Noun);
        let cue = phrase.map(|(cue, _)| cue).or_else(|| match token.shape {
            Shape::Code => command(),
            Shape::Word if text[token.span.clone()].starts_with("test_") => Some(Cue::Noun(Kind::Tests)),
            Shape::Ratio(part, whole) if part == whole && part > 1 => Some(Cue::Success),
            _ => None,
        });
        let divides =
            matches!(cue, Some(Cue::Joint | Cue::Turn | Cue::But)) || cue.is_none() && token.shape == Shape::Pause;
        if !divides {
            clause.marks.extend(cue.map(|cue| Mark { cue, at: at..end }));
            clause.tokens.end = end;
        }
        // Korean and Japanese put the verb last, so its ending closes the clause.
        let closes = matches!(cue, Some(Cue::Did | Cue::WasDone | Cue::Chain)) && &text[token.span.clone()] != "了";
        if divides || closes {
            let tie = match &text[token.span.clone()] {
                _ if cue == Some(Cue::But) || clause.tokens.is_empty() && clause.tie == Tie::Contrary => Tie::Contrary,
                "and" if clause.tokens.is_empty() => Tie::Fresh,
                "and" => Tie::Close,
                ";" | "；" => Tie::Fresh,
                _ => Tie::Loose,
            };
            clauses.push(std::mem::replace(&mut clause, open(end, tie)));
        }
        at = end;
    }
    clauses.push(clause);
    clauses.retain(|clause| !clause.tokens.is_empty());
    clauses
}

/// Turns "no errors" and its like into one cue.
fn merge_absences(clause: &mut Clause) {
    while let Some((none, problem)) = absence(&clause.marks) {
        clause.marks[problem].cue = Cue::Clean;
        clause.marks.remove(none);
    }
}

fn absence(marks: &[Mark]) -> Option<(usize, usize)> {
    let denies = |denial: &Mark, problem: &Mark| {
        let gap = denial.at.start.max(problem.at.start) - denial.at.end.min(problem.at.end);
        match (if denial.cue == Cue::Without { Cue::None } else { denial.cue }, problem.cue) {
            (Cue::None, Cue::Problem | Cue::Fails | Cue::Failed | Cue::Failing)
                if problem.at.start < denial.at.start =>
            {
                gap <= NONE_REACH_BACK
            }
            (Cue::None, Cue::Problem | Cue::Fails | Cue::Failed | Cue::Failing) => gap <= NONE_REACH,
            (Cue::None, Cue::Trouble) => gap <= 1 && denial.at.start < problem.at.start,
            (Cue::Not, Cue::Fails) => gap <= usize::from(problem.at.start < denial.at.start) * 2,
            _ => false,
        }
    };
    marks.iter().enumerate().filter(|(_, mark)| matches!(mark.cue, Cue::None | Cue::Without | Cue::Not)).find_map(
        |(at, denial)| {
            let mut after_then_before = (at + 1..marks.len()).chain((0..at).rev());
            Some((at, after_then_before.find(|other| *other != at && denies(denial, &marks[*other]))?))
        },
    )
}

/// Makes deeds of the nouns that an ending or a prefix puts in the past, and drops participles that are adjectives.
fn make_deeds(clause: &mut Clause, ends_in_past: bool) {
    let marks = &mut clause.marks;
    let mut is_past = false;
    for at in 0..marks.len() {
        let is_ending = |next: &Mark| {
            (matches!(next.cue, Cue::Did | Cue::WasDone) || next.cue == Cue::Chain && ends_in_past)
                && next.at.start <= marks[at].at.end + 1
        };
        let follows_article = at > 0 && marks[at - 1].cue == Cue::Article && marks[at - 1].at.end == marks[at].at.start;
        match marks[at].cue {
            // "The tests that used to fail" is no word of failure.
            Cue::Fails
                if marks
                    .get(at + 1)
                    .is_some_and(|next| next.cue == Cue::Earlier && next.at.start == marks[at].at.end) =>
            {
                marks[at].cue = Cue::Neutral
            }
            // In "removed the outdated flag" the trouble is over.
            Cue::Trouble
                if follows_article
                    && marks[at].at.len() == 1
                    && at > 1
                    && matches!(marks[at - 2].cue, Cue::Deed(kind) if kind != Kind::Run)
                    && marks[at - 2].at.end == marks[at - 1].at.start =>
            {
                marks[at].cue = Cue::Neutral
            }
            Cue::Already => is_past = true,
            Cue::Noun(kind) if std::mem::take(&mut is_past) || marks.get(at + 1).is_some_and(is_ending) => {
                marks[at].cue = Cue::Deed(kind);
            }
            Cue::Deed(_) | Cue::Finished | Cue::Success if follows_article && marks[at].at.len() == 1 => {
                marks[at].cue = Cue::Neutral
            }
            _ => {}
        }
    }
}

/// Tells "failed deliveries" from "it failed", where the same word serves for both.
fn find_adjectives(clause: &mut Clause, text: &str, tokens: &[Token]) {
    const PARTICLES: [&str; 10] = ["to", "with", "on", "in", "at", "after", "again", "due", "for", "by"];
    let mut opening = clause.tokens.start;
    for mark in &mut clause.marks {
        let next = tokens[..clause.tokens.end].get(mark.at.end).filter(|next| next.shape == Shape::Word);
        let is_before_noun = next.is_some_and(|next| !PARTICLES.contains(&&text[next.span.clone()]));
        if mark.cue == Cue::Failed && mark.at.start == opening && mark.at.len() == 1 && is_before_noun {
            mark.cue = Cue::Failing;
        }
        if matches!(mark.cue, Cue::Article | Cue::Handles) {
            opening = mark.at.end;
        }
    }
}

fn set_moods(clauses: &mut [Clause], is_question: bool) {
    let (mut is_conditional, mut is_hearsay, mut before) = (false, false, Mood::Stated);
    let last = clauses.len().saturating_sub(1);
    for (at, clause) in clauses.iter_mut().enumerate() {
        is_conditional = is_conditional && clause.tie != Tie::Fresh || clause.has(Cue::Condition);
        is_hearsay |= clause.has(Cue::Hearsay) && !clause.has(Cue::Hedge);
        let asserts = |mark: &&Mark| matches!(mark.cue, Cue::Deed(_) | Cue::Pass | Cue::Success | Cue::Finished);
        let assertion = clause.marks.iter().find(asserts);
        let precedes =
            |cue| clause.find(cue).is_some_and(|mark| assertion.is_none_or(|it| mark.at.start < it.at.start));
        // What follows a finished deed is its purpose: "added a check to keep it small".
        let opens_with_deed = matches!(assertion, Some(Mark { cue: Cue::Deed(_), .. }));
        let governs = |cue| if opens_with_deed { precedes(cue) } else { clause.has(cue) };
        // What follows "fixed" is the fault that was: "fixed the issue where it did not round".
        let mends = matches!(assertion, Some(Mark { cue: Cue::Deed(Kind::Update), .. })) && clause.has(Cue::Problem);
        let carries_over = clause.tie == Tie::Close && !clause.has(Cue::Speaker);
        clause.mood = if is_conditional && (!clause.has(Cue::Condition) || governs(Cue::Condition))
            || governs(Cue::Hedge)
            || is_question && at == last
            || carries_over && before == Mood::Supposed
        {
            Mood::Supposed
        } else if clause.has(Cue::Not) && (precedes(Cue::Not) || !mends)
            || precedes(Cue::None)
            || carries_over && before == Mood::Negated && opens_with_deed
        {
            Mood::Negated
        } else if is_hearsay && (!clause.has(Cue::Hearsay) || governs(Cue::Hearsay))
            || governs(Cue::Earlier) && !clause.has(Cue::Now)
        {
            Mood::Removed
        } else {
            Mood::Stated
        };
        before = clause.mood;
    }
}

/// The checks that a clause names.
pub fn checks(clause: &Clause) -> impl Iterator<Item = Kind> {
    clause.nouns().chain(clause.deeds()).map(|(kind, _)| kind).filter(|kind| kind.is_check())
}
