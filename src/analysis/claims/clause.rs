//! Cuts a sentence into clauses of words, each with its cue.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::lexicon::{Cue, Lexicon};
use super::tokens::{Shape, Token};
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
    is_separator: bool,
    is_cjk: bool,
}

impl<'a> Word<'a> {
    #[inline]
    pub fn is(&self, cue: Cue) -> bool {
        self.cue == Some(cue)
    }

    #[inline]
    pub fn is_any(&self, cues: &[Cue]) -> bool {
        self.cue.is_some_and(|cue| cues.contains(&cue))
    }

    #[inline]
    pub fn is_glue(&self) -> bool {
        self.is_any(&[Cue::Glue, Cue::Now])
    }

    /// The check or deed that it names.
    #[inline]
    pub fn noun(&self) -> Option<ActionKind> {
        if let Some(Cue::Noun(kind)) = self.cue { Some(kind) } else { self.command }
    }

    #[inline]
    pub fn check(&self) -> Option<ActionKind> {
        self.noun().filter(|kind| kind.is_check())
    }

    /// Whether it is a word of content that the lexicon does not know.
    pub fn is_plain(&self) -> bool {
        let is_content = match self.shape {
            Shape::Word => !self.text.ends_with("ly"),
            Shape::Character => self.is_cjk || self.text.starts_with(char::is_alphabetic),
            Shape::Code | Shape::Quotation => self.command.is_none(),
            Shape::Number(_) | Shape::Ratio(..) | Shape::Pause => false,
        };
        self.is_any(&[Cue::Plain, Cue::Repository]) || self.cue.is_none() && is_content
    }

    /// Whether it is of a script that has no spaces to trust, and puts the verb or its ending last.
    #[inline]
    pub fn is_cjk(&self) -> bool {
        self.is_cjk
    }

    /// Korean negates what comes before, and never what follows.
    fn is_hangul(&self) -> bool {
        self.text.starts_with(|c| ('가'..='힣').contains(&c))
    }

    /// Whether it parts the items of a list.
    #[inline]
    pub fn is_separator(&self) -> bool {
        self.is_separator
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
    if !words.iter().any(Word::is_cjk) {
        return Terms::of_all(words.iter().map(|word| word.text));
    }
    // A CJK word is a run of tokens.
    let spaced = words.iter().flat_map(|word| [word.text, if word.is_cjk() { "" } else { " " }]);
    Terms::of(&spaced.collect::<String>())
}

/// Makes `words` those of a sentence with these tokens.
pub fn words<'a>(sentence: &'a str, tokens: &[Token], lexicon: &Lexicon, words: &mut Vec<Word<'a>>) {
    words.clear();
    let mut rest = tokens;
    while let Some(first) = rest.first() {
        let phrase = lexicon.cues.at_start(rest);
        let length = phrase.map_or(1, |(_, length)| length);
        let text = &sentence[first.span.start..rest[length - 1].span.end];
        let command = (first.shape == Shape::Code).then(|| command_kind(text.trim_matches('`'))).flatten();
        let cue = phrase.map(|(cue, _)| cue);
        let is_separator = cue == Some(Cue::And) || first.shape == Shape::Pause && matches!(text, "," | "，" | "、");
        let is_cjk = first.shape == Shape::Character && text.starts_with(is_cjk_letter);
        words.push(Word { text, shape: first.shape, cue, command, is_separator, is_cjk });
        rest = &rest[length..];
    }
}

fn is_cjk_letter(c: char) -> bool {
    // The ranges spare the commonest letters a search of the Unicode tables.
    matches!(c, '一'..='鿿' | '가'..='힣') || c > '\u{2e80}' && c.is_alphabetic()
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
pub fn clauses<'a, 'w>(words: &'w [Word<'a>]) -> SmallVec<[Cow<'w, [Word<'a>]>; 4]> {
    let mut clauses: SmallVec<[Cow<_>; 4]> = smallvec![Cow::Borrowed(&[][..])];
    let add = |clauses: &mut [Cow<'w, [Word<'a>]>], at: usize, run: &'w [Word<'a>]| match &mut clauses[at] {
        _ if run.is_empty() => {}
        clause if clause.is_empty() => *clause = Cow::Borrowed(run),
        clause => clause.to_mut().extend_from_slice(run),
    };
    let mut start = 0;
    let mut outer = 0;
    let mut current = 0;
    for (at, word) in words.iter().enumerate() {
        let mark = if word.shape == Shape::Pause { word.text } else { "" };
        let (opens, closes) = (matches!(mark, "(" | "（"), matches!(mark, ")" | "）"));
        if !opens && !closes && !word.is_any(&[Cue::Break, Cue::Contrast]) && !matches!(mark, ";" | "；") {
            continue;
        }
        add(&mut clauses, current, &words[start..at]);
        start = at + 1;
        if closes {
            current = outer;
        } else {
            if !opens && current == outer {
                outer = clauses.len();
            }
            current = clauses.len();
            clauses.push(Cow::Borrowed(&[]));
        }
    }
    add(&mut clauses, current, &words[start..]);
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
