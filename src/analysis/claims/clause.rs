//! Cuts a sentence into clauses of words, each with its cue.

use super::lexicon::{Cue, Lexicon};
use super::tokens::{Shape, tokens};
use crate::analysis::outcome::{ActionKind, CommandLine};
use crate::analysis::terms::Terms;

/// A token, or a listed phrase.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    pub shape: Shape,
    pub cue: Option<Cue>,
    /// For a code span that is a command: what that does.
    pub command: Option<ActionKind>,
}

impl<'a> Word<'a> {
    pub fn is(&self, cue: Cue) -> bool {
        self.cue == Some(cue)
    }

    pub fn is_any(&self, cues: &[Cue]) -> bool {
        self.cue.is_some_and(|cue| cues.contains(&cue))
    }

    pub fn is_glue(&self) -> bool {
        self.is_any(&[Cue::Glue, Cue::Now])
    }

    /// The check or deed that it names.
    pub fn noun(&self) -> Option<ActionKind> {
        if let Some(Cue::Noun(kind)) = self.cue { Some(kind) } else { self.command }
    }

    pub fn check(&self) -> Option<ActionKind> {
        self.noun().filter(|kind| kind.is_check())
    }

    /// Whether it is a word of content that the lexicon does not know.
    pub fn is_plain(&self) -> bool {
        let is_content = match self.shape {
            Shape::Word => !self.text.ends_with("ly"),
            Shape::Character => self.text.starts_with(char::is_alphabetic),
            Shape::Code | Shape::Quotation => self.command.is_none(),
            Shape::Number(_) | Shape::Ratio(..) | Shape::Pause => false,
        };
        self.is_any(&[Cue::Plain, Cue::Repository]) || self.cue.is_none() && is_content
    }

    /// Whether it is of a script that has no spaces to trust, and puts the verb or its ending last.
    pub fn is_cjk(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() && c > '\u{2e80}')
    }

    /// Korean negates what comes before, and never what follows.
    fn is_hangul(&self) -> bool {
        self.text.starts_with(|c| ('가'..='힣').contains(&c))
    }

    /// Whether it parts the items of a list.
    pub fn is_separator(&self) -> bool {
        self.is(Cue::And) || matches!(self.text, "," | "，" | "、")
    }

    /// Whether it parts a label from what is said of it.
    pub fn is_colon(&self) -> bool {
        matches!(self.text, ":" | "：" | "-" | "—" | "–" | "→")
    }

    pub fn number(&self) -> Option<u32> {
        if let Shape::Number(number) | Shape::Ratio(number, _) = self.shape { Some(number) } else { None }
    }

    /// The text of a code span.
    pub fn code(&self) -> Option<&'a str> {
        (self.shape == Shape::Code).then(|| self.text.trim_matches('`'))
    }
}

pub fn terms(words: &[Word]) -> Terms {
    // A CJK word is a run of tokens.
    let spaced = words.iter().flat_map(|word| [word.text, if word.is_cjk() { "" } else { " " }]);
    Terms::of(&spaced.collect::<String>())
}

pub fn words<'a>(sentence: &'a str, lexicon: &Lexicon) -> Vec<Word<'a>> {
    let tokens = tokens(sentence);
    let mut words = Vec::with_capacity(tokens.len());
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let phrase = lexicon.cues.at_start(rest);
        let length = phrase.map_or(1, |(_, length)| length);
        let text = &sentence[first.span.start..rest[length - 1].span.end];
        let command = (first.shape == Shape::Code).then(|| command_kind(text.trim_matches('`'))).flatten();
        words.push(Word { text, shape: first.shape, cue: phrase.map(|(cue, _)| cue), command });
        rest = &rest[length..];
    }
    words
}

/// What a command that a reply quotes would do. A lone word may be any name, so it counts only as a check.
fn command_kind(code: &str) -> Option<ActionKind> {
    let is_command = code.starts_with("./") || code.contains(' ') && !code.contains(['(', '=', '{']);
    if !is_command && !code.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return None;
    }
    CommandLine::parse(code)
        .kind()
        .filter(|kind| kind.checks_code() || is_command && !kind.is_change() && !kind.is_opaque())
}

/// The clauses of a sentence. What stands in brackets is one of its own, after the clause that goes on around it.
pub fn clauses<'a>(words: &[Word<'a>]) -> Vec<Vec<Word<'a>>> {
    let mut clauses = vec![Vec::new()];
    let mut outer = 0;
    let mut current = 0;
    for word in words {
        let opens = matches!(word.text, "(" | "（");
        if matches!(word.text, ")" | "）") {
            current = outer;
        } else if opens || word.is_any(&[Cue::Break, Cue::Contrast]) || matches!(word.text, ";" | "；") {
            if !opens && current == outer {
                outer = clauses.len();
            }
            current = clauses.len();
            clauses.push(Vec::new());
        } else {
            clauses[current].push(*word);
        }
    }
    clauses
}

/// The stretch between two separators that holds this word.
pub fn phrase_around(clause: &[Word], at: usize) -> std::ops::Range<usize> {
    let start = clause[..at].iter().rposition(Word::is_separator).map_or(0, |before| before + 1);
    let end = clause[at..].iter().position(Word::is_separator).map_or(clause.len(), |after| at + after);
    start..end
}

/// Whether the clause states as a fact what this word says: no denial, plan, condition, hearsay or history.
pub fn is_asserted(clause: &[Word], at: usize) -> bool {
    let phrase = phrase_around(clause, at);
    let unreal = [Cue::Hedge, Cue::Plan, Cue::Condition, Cue::Trouble];
    let (before, after) = (&clause[phrase.start..at], &clause[at + 1..phrase.end]);
    // What follows a dash explains the claim, and does not qualify it.
    let after = after.split(Word::is_colon).next().unwrap_or(after);
    let is_denied_after = |word: &Word| word.is_cjk() && word.is_any(&[Cue::Not, Cue::Plan, Cue::Trouble]);
    // "I have sent you" and "has been made to be sure" are facts, and "errors are expected" is none.
    let is_hedge_after = |word: &Word| word.is(Cue::Hedge) && (word.is_cjk() || clause[at].is(Cue::None));
    let is_qualified_after =
        |word: &Word| word.is_any(&[Cue::Condition, Cue::Earlier]) || is_hedge_after(word) || is_denied_after(word);
    let is_history = clause[0].is(Cue::Earlier) || before.iter().any(|word| word.is(Cue::Earlier));
    let is_present = clause[phrase].iter().any(|word| word.is(Cue::Now));
    let is_denied = before.iter().any(|word| word.is_any(&[Cue::Not, Cue::None]) && !word.is_hangul());
    let is_unreal = clause[..at].iter().any(|word| word.is_any(&unreal));
    !is_unreal && !is_denied && (is_present || !is_history) && !after.iter().any(is_qualified_after)
}
