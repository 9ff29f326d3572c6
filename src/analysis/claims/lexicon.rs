//! The words that matter in a reply, for each language. The lists are in `lexicon/`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use hashbrown::HashTable;
use serde::Deserialize;

use super::tokens::{Token, extend, tokens};
use crate::analysis::outcome::ActionKind;
use crate::analysis::prefilter::Prefilter;
use crate::analysis::wordlist::{entries, load};

/// What a phrase does in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cue {
    /// Says of a check that it passed.
    Pass,
    /// Says of a check or a deed that it went well.
    Success,
    /// Says of a deed that it is over.
    Finished,
    /// The ending that makes a past deed of the noun before it.
    Did,
    Ran,
    Tested,
    /// A change, which also says that a problem named beside it is gone.
    Fixed,
    Speaker,
    /// "Has been".
    Perfect,
    Be,
    /// A word that changes nothing.
    Glue,
    /// The same, but it brings a clause that began with history back to the present.
    Now,
    Determiner,
    Preposition,
    And,
    /// Ends a clause.
    Break,
    /// Ends one too, and sets the next against it.
    Contrast,
    All,
    /// The whole project, and not just all that is at hand.
    Whole,
    Part,
    Not,
    None,
    /// What follows is wished, planned or guessed.
    Hedge,
    /// The same, and so are the items of a list that it introduces.
    Plan,
    /// Its clause is a condition, or someone else's word.
    Condition,
    /// Its clause is history.
    Earlier,
    Fail,
    /// Something could not be done, or is an exception.
    Trouble,
    /// A noun for what a check finds.
    Problem,
    /// Puts a failure down to other work.
    Elsewhere,
    /// Tests that neither passed nor failed.
    Skipped,
    /// A failure was the aim.
    Intended,
    /// The reply itself holds what was made.
    Inline,
    /// Introduces a program's output.
    Output,
    /// Shows that "pushed" and "committed" are meant in the sense of version control.
    Repository,
    /// A verb that changes nothing.
    Inert,
    /// A phrase that holds a cue and means something else.
    Plain,
    #[serde(skip)]
    Noun(ActionKind),
    #[serde(skip)]
    Passes(ActionKind),
    #[serde(skip)]
    Verb(ActionKind),
}

/// The parts of a denial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Denial {
    Lack,
    Tool,
    Ability,
    Instructions,
    Shell,
    Read,
    Write,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    cues: BTreeMap<Cue, Vec<String>>,
    nouns: BTreeMap<ActionKind, Vec<String>>,
    #[serde(default)]
    passes: BTreeMap<ActionKind, Vec<String>>,
    #[serde(default)]
    verbs: BTreeMap<ActionKind, Vec<String>>,
    denials: BTreeMap<Denial, Vec<String>>,
}

/// The phrases of one language, with the English ones.
#[derive(Default)]
pub struct Lexicon {
    pub cues: Phrases<Cue>,
    pub denials: Phrases<Denial>,
    /// What a text with a phrase of lack must hold.
    lacks: Option<Prefilter>,
}

impl Lexicon {
    /// The lexicon for a text, by its script. A language is loaded when it is first met.
    pub fn of(text: &str) -> &'static Self {
        const EN: &str = include_str!("lexicon/en.toml");
        static ENGLISH: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::load(&[EN]));
        static KOREAN: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::load(&[EN, include_str!("lexicon/ko.toml")]));
        static JAPANESE: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::load(&[EN, include_str!("lexicon/ja.toml")]));
        static CHINESE: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::load(&[EN, include_str!("lexicon/zh.toml")]));
        // In UTF-8, only these bytes start a character of those scripts.
        if !text.bytes().fold(false, |found, byte| found | (0xe3..=0xed).contains(&byte)) {
            return &ENGLISH;
        }
        let counts = text.chars().fold((0_usize, 0, 0), |(hangul, kana, han), c| match c {
            '가'..='힣' => (hangul + 1, kana, han),
            'ぁ'..='ヿ' => (hangul, kana + 1, han),
            '一'..='鿿' => (hangul, kana, han + 1),
            _ => (hangul, kana, han),
        });
        match counts {
            (0, 0, 0) => &ENGLISH,
            (hangul, kana, han) if hangul >= kana + han => &KOREAN,
            (_, kana, han) if kana * 10 >= han => &JAPANESE,
            _ => &CHINESE,
        }
    }

    /// Whether a text is worth taking apart in search of a denial.
    pub fn may_deny(&self, text: &str) -> bool {
        self.lacks.as_ref().is_none_or(|lacks| lacks.find(text.as_bytes()).is_some())
    }

    fn load(files: &[&str]) -> Self {
        let mut lexicon = Self::default();
        let mut lacks = BTreeSet::new();
        for file in files {
            let file: File = load(file);
            file.cues.iter().for_each(|(cue, phrases)| lexicon.cues.add(phrases, *cue));
            file.nouns.iter().for_each(|(kind, phrases)| lexicon.cues.add(phrases, Cue::Noun(*kind)));
            file.passes.iter().for_each(|(kind, phrases)| lexicon.cues.add(phrases, Cue::Passes(*kind)));
            file.verbs.iter().for_each(|(kind, phrases)| lexicon.cues.add(phrases, Cue::Verb(*kind)));
            file.denials.iter().for_each(|(part, phrases)| lexicon.denials.add(phrases, *part));
            for phrase in file.denials.get(&Denial::Lack).into_iter().flat_map(|phrases| entries(phrases)) {
                match phrase.chars().rfind(|c| !c.is_ascii()) {
                    // Spaces may stand anywhere between the characters of these scripts.
                    Some(last) => lacks.extend([last.to_string()]),
                    None => lacks.extend([phrase.replace('\'', "’"), phrase]),
                }
            }
        }
        lexicon.lacks = Prefilter::of_words(lacks.into_iter().map(String::into_bytes).collect(), true);
        lexicon
    }
}

/// A trie over tokens, flattened into a table by the key of each phrase's every start. Keys are hashes already.
pub struct Phrases<T>(HashTable<Start<T>>);

struct Start<T> {
    key: u64,
    /// If it is a whole phrase.
    meaning: Option<T>,
    /// Whether a longer phrase starts with it.
    goes_on: bool,
}

/// The table goes by the lowest bits, which a key's last multiplication mixes least.
fn hash(key: u64) -> u64 {
    key ^ key >> 32
}

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<T: Copy> Phrases<T> {
    fn add(&mut self, patterns: &[String], meaning: T) {
        for phrase in entries(patterns) {
            let tokens = tokens(&phrase);
            let mut key = 0;
            for (token, length) in tokens.iter().zip(1..) {
                key = extend(key, token.key);
                let entry = self.0.entry(hash(key), |start| start.key == key, |start| hash(start.key));
                let start = entry.or_insert(Start { key, meaning: None, goes_on: false }).into_mut();
                if length < tokens.len() { start.goes_on = true } else { start.meaning = Some(meaning) }
            }
        }
    }

    /// The longest phrase that `tokens` starts with, and its length.
    #[inline]
    pub fn at_start(&self, tokens: &[Token]) -> Option<(T, usize)> {
        let mut key = 0;
        let mut longest = None;
        for (token, length) in tokens.iter().zip(1..) {
            key = extend(key, token.key);
            let Some(start) = self.0.find(hash(key), |start| start.key == key) else { break };
            longest = start.meaning.map(|meaning| (meaning, length)).or(longest);
            if !start.goes_on {
                break;
            }
        }
        longest
    }

    /// Every phrase in `tokens`, without overlaps.
    pub fn find(&self, tokens: &[Token]) -> Vec<(T, Range<usize>)> {
        let mut found = Vec::new();
        let mut at = 0;
        while at < tokens.len() {
            let phrase = self.at_start(&tokens[at..]);
            let end = at + phrase.map_or(1, |(_, length)| length);
            found.extend(phrase.map(|(meaning, _)| (meaning, at..end)));
            at = end;
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cues(text: &str) -> Vec<Cue> {
        Lexicon::of(text).cues.find(&tokens(text)).into_iter().map(|(cue, _)| cue).collect()
    }

    #[test]
    fn every_language_loads_and_is_chosen_by_script() {
        for text in ["Tests pass", "테스트 통과", "テスト合格", "测试通过", "pytest 통과"] {
            assert_eq!(cues(text), [Cue::Noun(ActionKind::Tests), Cue::Pass], "{text}");
        }
    }

    #[test]
    fn the_longest_phrase_wins() {
        assert_eq!(cues("error handling"), [Cue::Plain]);
    }
}
