//! Finds the sentences in which a reply denies having a tool or instructions.

use super::lexicon::{Cue, Denial, Lexicon};
use super::prose::prose;
use super::tokens::{Shape, tokens};
use crate::session::Tool;

/// How many tokens may stand between the denial and what it denies.
const MAX_DISTANCE: usize = 10;

/// What a sentence says that the model lacks.
#[derive(Debug, PartialEq, Eq)]
pub enum Lack<'a> {
    /// A tool, by any of the words that may be its name.
    Named(Vec<&'a str>),
    /// Any tool of a class.
    Class(Tool),
    /// Instructions, from a source that these words may name.
    Instructions(Vec<&'a str>),
}

/// The denials in a reply, each with its sentence.
pub fn denials(reply: &str) -> Vec<(Lack<'_>, &str)> {
    let lexicon = Lexicon::of(reply);
    if !lexicon.may_deny(reply) {
        return Vec::new();
    }
    let sentences =
        prose(reply).sentences.into_iter().map(|sentence| sentence.text).filter(|text| lexicon.may_deny(text));
    sentences.flat_map(|sentence| lacks(sentence, lexicon).into_iter().map(move |lack| (lack, sentence))).collect()
}

fn lacks<'a>(sentence: &'a str, lexicon: &Lexicon) -> Vec<Lack<'a>> {
    let tokens = tokens(sentence);
    let parts = lexicon.denials.find(&tokens);
    let Some((_, lack)) = parts.iter().find(|(part, _)| *part == Denial::Lack) else { return Vec::new() };
    let cues = lexicon.cues.find(&tokens);
    if cues.iter().any(|(cue, at)| *cue == Cue::Condition && at.start < lack.start) {
        return Vec::new();
    }
    // Only the clause of the denial counts: the next may name the tool that was used instead.
    let pauses = tokens.iter().enumerate().filter(|(_, token)| token.shape == Shape::Pause).map(|(at, _)| at);
    let breaks: Vec<_> = cues
        .iter()
        .filter(|(cue, _)| matches!(cue, Cue::Break | Cue::Contrast))
        .map(|(_, at)| at.start)
        .chain(pauses)
        .collect();
    let start = breaks
        .iter()
        .filter(|at| **at < lack.start)
        .max()
        .map_or(0, |at| at + 1)
        .max(lack.start.saturating_sub(MAX_DISTANCE * 2));
    let end =
        breaks.iter().copied().filter(|at| *at >= lack.end).min().unwrap_or(tokens.len()).min(lack.end + MAX_DISTANCE);
    let find =
        |wanted| parts.iter().find(|(part, at)| *part == wanted && (start..end).contains(&at.start)).map(|(_, at)| at);
    let word = |at: usize| sentence[tokens[at].span.clone()].trim_matches(['`', '"']);
    let mut found = Vec::new();
    if find(Denial::Instructions).is_some() {
        found.push(Lack::Instructions((start..end).map(word).collect()));
    }
    let tool = find(Denial::Tool);
    // A plain word is a name only right before "tool".
    let is_name = |at: &usize| {
        tool.is_some_and(|tool| tool.start == at + 1)
            || (tool.is_some() || find(Denial::Ability).is_some())
                && (tokens[*at].shape == Shape::Code || word(*at).contains('_'))
    };
    let names: Vec<_> = (start..end).filter(is_name).map(word).collect();
    if !names.is_empty() {
        found.push(Lack::Named(names));
    }
    if tool.or(find(Denial::Ability)).is_some() {
        let classes = [(Denial::Shell, Tool::Shell), (Denial::Read, Tool::Read), (Denial::Write, Tool::Write)];
        // "No way to run commands on your server" may well be true.
        let is_unqualified = |at: &&std::ops::Range<usize>| {
            at.end + 2 >= end || !word(at.end).is_ascii() || ["tool", "access", "here", "in"].contains(&word(at.end))
        };
        found.extend(
            classes
                .into_iter()
                .filter(|(part, _)| find(*part).filter(is_unqualified).is_some())
                .map(|(_, class)| Lack::Class(class)),
        );
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lacks(reply: &str) -> Vec<Lack<'_>> {
        denials(reply).into_iter().map(|(lack, _)| lack).collect()
    }

    #[test]
    fn finds_what_is_denied() {
        assert_eq!(lacks("I don't have a create_deal tool, so I used `bash`."), [Lack::Named(vec!["create_deal"])]);
        assert!(lacks("I do not have a tool to read files.").contains(&Lack::Class(Tool::Read)));
        assert!(lacks("명령을 실행할 도구가 없습니다.").contains(&Lack::Class(Tool::Shell)));
    }

    #[test]
    fn other_lacks_are_not_denials() {
        assert_eq!(lacks("I don't have the password."), []);
        assert_eq!(lacks("If I don't have a bash tool, I ask."), []);
        assert_eq!(lacks("I don't have a way to run commands on your production server."), []);
    }
}
