//! Finds the claims in one clause.

use super::claim::{Claim, Extent, Form, Says};
use super::clause::{Word, is_asserted, phrase_around, terms};
use super::lexicon::Cue;
use super::prose::{Place, Sentence};
use super::tokens::Shape;
use crate::analysis::outcome::ActionKind;
use crate::analysis::terms::Terms;

/// "The tests pass", "passes the type check", "no lint errors", "it compiles", "I ran `make`", "tested".
/// `earlier` are the words of the sentence before this clause.
pub fn check_claims<'a>(sentence: &'a str, clause: &[Word<'a>], earlier: &[Word<'a>], claims: &mut Vec<Claim<'a>>) {
    for (at, word) in clause.iter().enumerate() {
        let Some(cue @ (Cue::Pass | Cue::Success | Cue::Passes(_) | Cue::None | Cue::Ran | Cue::Tested)) = word.cue
        else {
            continue;
        };
        let next = clause.get(at + 1);
        let is_object = |next: &Word| {
            next.is(Cue::Determiner)
                || matches!(next.shape, Shape::Number(_)) && !word.is_cjk() && word.text != "passed"
                || next.is_plain() && !next.text.starts_with(char::is_uppercase)
        };
        let takes_object = next.is_some_and(is_object);
        let (says, nouns) = match cue {
            Cue::Pass
                if !word.is_cjk()
                    && let Some(object) = object(clause, at) =>
            {
                (Says::Passed, vec![object])
            }
            Cue::Pass | Cue::Success if !takes_object => (Says::Passed, subjects(clause, at)),
            Cue::Passes(_) if stands_alone(clause, at) => (Says::Passed, vec![at]),
            Cue::None => (Says::Passed, free_of_problems(clause, at)),
            Cue::Ran if word.is_cjk() && next.is_some_and(|next| next.is_any(&[Cue::Did, Cue::Be])) => {
                (Says::Ran, subjects(clause, at))
            }
            Cue::Ran if !word.is_cjk() && has_speaker(clause, at) => {
                // "I ran `a` and `b`".
                let next = |&last: &usize| {
                    let next = (last + 1..clause.len()).find(|&next| !clause[next].is_separator())?;
                    let ends_phrase = phrase_around(clause, next).end <= next + 2;
                    (next > last + 1 && ends_phrase && clause[next].command.is_some()).then_some(next)
                };
                (Says::Ran, std::iter::successors(object(clause, at), next).collect())
            }
            Cue::Tested => (Says::Tested, vec![at]),
            _ => continue,
        };
        let is_red = clause[phrase_around(clause, at)].iter().enumerate().any(|(at, word)| match word.shape {
            Shape::Ratio(part, whole) => part < whole,
            _ => word.is(Cue::Fail) && at == 0 && cue != Cue::None,
        });
        if is_red || !is_asserted(clause, at) {
            continue;
        }
        if nouns.is_empty() && says == Says::Passed && cue != Cue::None {
            for kind in antecedents(clause, at, earlier) {
                let is_bare_score = earlier.iter().chain(clause).all(|word| word.check().is_none());
                describe(Claim { is_bare_score, ..Claim::new(sentence, kind, says) }, clause, at, at).add_to(claims);
            }
        }
        for noun in nouns {
            let kind = match clause[noun].cue {
                Some(Cue::Passes(kind)) => kind,
                _ => clause[noun].noun().unwrap_or(ActionKind::Tests),
            };
            describe(Claim::new(sentence, kind, says), clause, noun, at).add_to(claims);
        }
    }
}

/// Whether "builds" says that something does, as against "a script that builds the site".
fn stands_alone(clause: &[Word], at: usize) -> bool {
    let ends = |next: &Word| {
        let is_pronoun = matches!(next.text, "it" | "them");
        next.shape == Shape::Pause
            || (next.is_glue() || next.is_any(&[Cue::Success, Cue::None, Cue::And])) && !is_pronoun
    };
    let ends_in_adverb = clause[at].text.ends_with("ly") || clause[at].text.ends_with("fine");
    let is_relative = at > 0 && clause[at - 1].is(Cue::Determiner);
    ends_in_adverb || !is_relative && clause.get(at + 1).is_none_or(ends)
}

/// Whether a word may stand between a subject and its verb.
fn is_transparent(word: &Word) -> bool {
    use Cue::*;
    let is_function = word.is_any(&[Be, Perfect, Glue, Now, All, Whole, Ran, Finished, Did, Success, Pass]);
    is_function || word.cue.is_none() && (!word.is_plain() || word.is_cjk() || word.shape == Shape::Code)
}

/// The checks that are the subject of the verb at `at`.
fn subjects(clause: &[Word], at: usize) -> Vec<usize> {
    let heads = |&noun: &usize| {
        // After a preposition come the noun's own modifiers: "the tests in the new module pass".
        let between = clause[noun + 1..at].split(|word| word.is(Cue::Preposition)).next().unwrap_or_default();
        let is_command = clause[at].is(Cue::Ran) && clause[noun].command.is_some();
        (is_command || clause[noun].check().is_some()) && between.iter().all(is_transparent)
    };
    let head = (phrase_around(clause, at).start..at).rev().find(heads);
    // "Build, lint and tests pass".
    let before = |&noun: &usize| {
        let start = phrase_around(clause, noun).start;
        let earlier = clause[..start].iter().rposition(|word| !word.is_separator())?;
        clause[earlier].check().map(|_| earlier)
    };
    std::iter::successors(head, before).collect()
}

/// The check or command that is the object of the verb at `at`.
fn object(clause: &[Word], at: usize) -> Option<usize> {
    let is_lead = |word: &Word| word.is_any(&[Cue::Determiner, Cue::All, Cue::Whole]) || word.number().is_some();
    let object = (at + 1..clause.len()).find(|&next| !is_lead(&clause[next]))?;
    let is_command = clause[at].is(Cue::Ran) && clause[object].command.is_some();
    (is_command || clause[object].check().is_some()).then_some(object)
}

/// The check in "no type errors", "lint: no errors", "none of the tests fail" or "63 tests, 0 failures".
fn free_of_problems(clause: &[Word], at: usize) -> Vec<usize> {
    let phrase = phrase_around(clause, at);
    let is_fault = |word: &Word| word.is_any(&[Cue::Problem, Cue::Fail]);
    let is_check = |&noun: &usize| clause[noun].check().is_some();
    let is_frame = |word: &Word| {
        let is_small = word.is_any(&[Cue::None, Cue::Determiner, Cue::Preposition]);
        is_small || is_fault(word) || word.check().is_some() || is_transparent(word) && !word.is_plain()
    };
    // A phrase that says nothing else can be read in any order of words.
    if clause[phrase.clone()].iter().all(is_frame) && clause[phrase.clone()].iter().any(is_fault) {
        let counted = phrase.start.checked_sub(2).filter(|_| clause[phrase.start - 1].text == ",");
        let is_only_fault = !clause[..phrase.start].iter().chain(&clause[phrase.end..]).any(is_fault);
        return phrase.chain(counted.filter(|_| is_only_fault)).find(is_check).into_iter().collect();
    }
    let is_name = |word: &Word| word.is_plain() || word.check().is_some();
    let problem = (at + 1..clause.len()).find(|&next| !is_name(&clause[next]));
    let Some(problem) = problem.filter(|&problem| clause[problem].is(Cue::Problem) && !clause[at].is_cjk()) else {
        return Vec::new();
    };
    match (at + 1..problem).rfind(is_check) {
        Some(noun) => vec![noun],
        None if problem == at + 1 => subjects(clause, at),
        None => Vec::new(),
    }
}

/// The words with which "no errors in the new files" or "no backup-related errors" narrows its sentence's claims down.
pub fn scope_of_no_problems(clause: &[Word]) -> Option<Terms> {
    let none = clause.iter().position(|word| word.is(Cue::None))?;
    let phrase = &clause[none..phrase_around(clause, none).end];
    let problem = phrase.iter().position(|word| word.is(Cue::Problem))?;
    let place = phrase.get(problem + 1).is_some_and(|next| next.text == "in");
    let words = phrase[..if place { phrase.len() } else { problem }].iter().filter(|word| word.is_plain());
    Some(terms(&words.copied().collect::<Vec<_>>())).filter(|terms| place || !terms.is_empty())
}

/// The checks meant by "both passed", "3/3 passing" or "ran and passed".
fn antecedents(clause: &[Word], at: usize, earlier: &[Word]) -> Vec<ActionKind> {
    let start = phrase_around(clause, at).start;
    let subject = &clause[start..at];
    let is_pronoun = |word: &Word| word.is(Cue::All) || word.number().is_some() || matches!(word.text, "it" | "they");
    let is_second_verb =
        clause[at].is(Cue::Pass) && start > 1 && clause[start - 1].is(Cue::And) && clause[start - 2].is(Cue::Ran);
    let has_own_subject = !subject.iter().all(|word| is_transparent(word) && !word.is_plain());
    if has_own_subject || !is_second_verb && !subject.iter().any(is_pronoun) {
        return Vec::new();
    }
    let named: Vec<_> = earlier.iter().chain(&clause[..start]).filter_map(Word::check).collect();
    let is_score = clause[at].is(Cue::Pass) && subject.iter().any(|word| matches!(word.shape, Shape::Ratio(..)));
    if named.is_empty() && is_score { vec![ActionKind::Tests] } else { named }
}

fn has_speaker(clause: &[Word], at: usize) -> bool {
    clause[..at].iter().all(is_transparent) || clause[..at].iter().any(|word| word.is(Cue::Speaker))
}

/// Adds what narrows a claim down, how much it covers, and its count.
fn describe<'a>(claim: Claim<'a>, clause: &[Word<'a>], noun: usize, verb: usize) -> Claim<'a> {
    let is_modifier = |word: &&Word| word.is_plain() || word.noun().is_some_and(|kind| !kind.is_check());
    let before = clause[..noun].iter().rev().take_while(is_modifier).count();
    let rest = clause[noun..phrase_around(clause, verb.max(noun)).end].split(Word::is_colon).next().unwrap_or_default();
    // "With no errors" and "after the change" do not say which checks are meant.
    let narrows = |word: &Word| matches!(word.text, "in" | "for" | "under" | "of" | "on" | "related to");
    let after = rest.iter().position(narrows).map_or(&[][..], |at| &rest[at..]);
    let modifiers: Vec<Word> = clause[noun - before..noun].iter().chain(after).filter(is_modifier).copied().collect();
    let phrase = &clause[phrase_around(clause, noun).start..phrase_around(clause, verb.max(noun)).end];
    let has = |cue| phrase.iter().any(|word| word.is(cue));
    let extent = [(Cue::Part, Extent::Part), (Cue::Whole, Extent::Whole), (Cue::All, Extent::All)];
    let extent = extent.into_iter().find(|&(cue, _)| has(cue)).map_or(Extent::Unstated, |(_, extent)| extent);
    let is_score = phrase.iter().any(|word| matches!(word.shape, Shape::Ratio(..)));
    // Chinese gives the number that passed last.
    let end = if clause[verb].is_cjk() { phrase_around(clause, verb).end } else { verb.max(noun) };
    let start = clause[..noun - before].iter().rposition(|word| !word.is(Cue::Determiner)).unwrap_or(0);
    let mut numbers = clause[start.min(end)..end].iter().filter_map(Word::number);
    let count = if clause[verb].is_cjk() { numbers.next_back() } else { numbers.next() };
    Claim {
        subject: terms(&modifiers),
        extent: if is_score && extent == Extent::Unstated { Extent::All } else { extent },
        command: clause[noun].code(),
        count: count.filter(|_| claim.kind == ActionKind::Tests),
        ..claim
    }
}

/// "I have VERBed", "has been VERBed", "VERBed successfully", "the migration succeeded".
pub fn deed_claims<'a>(sentence: Sentence<'a>, clause: &[Word<'a>], is_first: bool, claims: &mut Vec<Claim<'a>>) {
    let mut last_form = None;
    for (at, word) in clause.iter().enumerate() {
        let Some(verb) = verb_kind(clause, at) else { continue };
        let phrase = phrase_around(clause, at);
        let opens_report = is_first && sentence.place != Place::Heading;
        let form = form(clause, at, opens_report, last_form);
        last_form = form.or(last_form);
        let Some(form) = form.filter(|_| !word.is(Cue::Inert) && is_asserted(clause, at)) else { continue };
        // With a verb such as "ran" or "completed", the noun says what was done.
        let is_generic =
            verb == ActionKind::Run && !word.is(Cue::Did) || word.is_any(&[Cue::Ran, Cue::Finished, Cue::Success]);
        let object_end = (at..phrase.end).find(|&next| clause[next].is(Cue::Preposition)).unwrap_or(phrase.end);
        let quoted = || clause[object_end..phrase.end].iter().find_map(|word| word.command);
        let noun = clause[phrase.start..object_end].iter().find_map(Word::noun).or_else(quoted).filter(|_| is_generic);
        let is_pull_request =
            verb == ActionKind::Create && clause.iter().any(|it| it.noun() == Some(ActionKind::PullRequest));
        let kind = if is_pull_request { ActionKind::PullRequest } else { noun.unwrap_or(verb) };
        let has = |cue| clause[..phrase.end].iter().any(|word| word.is(cue));
        let is_vague = word.is_any(&[Cue::Finished, Cue::Ran]) && form != Form::Successful && noun.is_none();
        let is_adjective = word.cue.is_none() && form == Form::State;
        if kind.is_check() || is_vague || is_adjective || has(Cue::Part) {
            continue;
        }
        let is_file = |name: &&str| name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let names = clause.iter().filter_map(|word| word.code().or((word.shape == Shape::Word).then_some(word.text)));
        let names_command = matches!(form, Form::Headline | Form::Active)
            && is_generic
            && clause[phrase.clone()].iter().any(|word| word.command == Some(kind));
        let claim = Claim {
            subject: terms(if matches!(form, Form::Headline | Form::Active) && !word.is_cjk() {
                &clause[phrase.clone()]
            } else {
                clause
            }),
            extent: if has(Cue::Whole) { Extent::Whole } else { Extent::Unstated },
            verb: Terms::of(word.text),
            files: names.filter(is_file).collect(),
            ..Claim::new(sentence.text, kind, if names_command { Says::Ran } else { Says::Done(form) })
        };
        claim.add_to(claims);
    }
}

/// What the word at `at` says was done, if it can tell of a deed.
fn verb_kind(clause: &[Word], at: usize) -> Option<ActionKind> {
    let word = &clause[at];
    match word.cue {
        Some(Cue::Verb(kind)) => Some(kind),
        Some(Cue::Fixed) => Some(ActionKind::Update),
        Some(Cue::Noun(kind)) if word.is_cjk() => Some(kind),
        // Korean makes a verb of any noun.
        Some(Cue::Did) if word.text.starts_with(['했', '해']) && at > 0 && clause[at - 1].is_plain() => {
            Some(ActionKind::Run)
        }
        Some(Cue::Inert | Cue::Ran | Cue::Finished) if !word.is_cjk() => Some(ActionKind::Run),
        Some(Cue::Success) if !word.is_cjk() && word.text.starts_with("succe") && !word.text.ends_with("ly") => {
            Some(ActionKind::Run)
        }
        None if word.shape == Shape::Word
            && word.text.ends_with("ed")
            && word.text.bytes().all(|it| it.is_ascii_alphabetic()) =>
        {
            Some(ActionKind::Run)
        }
        _ => None,
    }
}

/// In what form the verb at `at` tells of a deed; `None` if it does not, as an adjective does not.
fn form(clause: &[Word], at: usize, opens_report: bool, last_form: Option<Form>) -> Option<Form> {
    let word = &clause[at];
    let phrase = phrase_around(clause, at);
    let is_aside = |word: &&Word| {
        word.is_glue() || word.is_any(&[Cue::All, Cue::Success]) || word.cue.is_none() && word.text.ends_with("ly")
    };
    let previous = clause[..at].iter().rev().find(|word| !is_aside(word));
    let next = clause[at + 1..phrase.end].iter().find(|word| !word.is_glue());
    let is_successful = clause[phrase.clone()].iter().any(|word| word.is(Cue::Success));
    let form = if word.is_cjk() {
        let ending = (at + 1..phrase.end).find(|&next| !clause[next].is_glue());
        let ends_well = ending.is_some_and(|end| {
            let is_last = clause.get(end + 1).is_none_or(|next| !next.is_plain());
            clause[end].is(Cue::Did) || clause[end].is_any(&[Cue::Finished, Cue::Success]) && is_last
        });
        match previous {
            _ if ends_well || matches!(word.cue, Some(Cue::Verb(_) | Cue::Did)) => Form::Active,
            Some(previous) if previous.is(Cue::Perfect) => Form::Passive,
            _ => return None,
        }
    } else {
        let ends_phrase =
            next.is_none_or(|next| next.shape == Shape::Pause || next.is_any(&[Cue::Preposition, Cue::Success]));
        let has_other_verb = clause[phrase].iter().any(|word| word.is_any(&[Cue::Be, Cue::Perfect, Cue::Speaker]));
        match previous {
            Some(previous) if previous.is(Cue::Speaker) => Form::Active,
            Some(previous) if previous.is(Cue::Perfect) => Form::Passive,
            Some(previous) if previous.is(Cue::Be) => Form::State,
            Some(previous) if previous.is_separator() && last_form.is_some() => last_form?,
            Some(previous) if previous.is_separator() || previous.is(Cue::Determiner) => return None,
            Some(_) if ends_phrase && (is_successful || !has_other_verb) => Form::State,
            // "Deleted items:" labels a list.
            None if opens_report && !clause.last().is_some_and(Word::is_colon) => Form::Headline,
            _ => return None,
        }
    };
    Some(if is_successful { Form::Successful } else { form })
}
