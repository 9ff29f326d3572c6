//! The wording of each language, read from its data file, and the search for its phrases in a sentence.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use foldhash::HashMap;
use serde::Deserialize;

use super::tokens::{Token, extend, tokens};
use crate::rules::outcome::Kind;

/// What a phrase does in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cue {
    /// A check came out well.
    Pass,
    /// Anything came out well.
    Success,
    /// It came to an end.
    Finished,
    /// An ending that makes a deed of the noun before it.
    Did,
    /// The same, in the passive.
    WasDone,
    /// The same, if the sentence ends in the past tense.
    Chain,
    /// An ending that tells how things are, so that what is chained to it is no plan.
    Ongoing,
    /// A word that makes a deed of the next noun.
    Already,
    All,
    /// Not only all that were run, but all that there are.
    Whole,
    /// Only those that the work was about.
    Narrow,
    /// Only a part, which lets on that there is a rest.
    Some,
    Speaker,
    /// An auxiliary verb.
    Helper,
    /// After this, a participle is an adjective and no deed.
    Article,
    /// A word that may stand between a speaker and a verb.
    Filler,
    /// Joins two clauses that share their mood.
    Joint,
    /// Starts a clause with a mood of its own.
    Turn,
    /// The same, against what came before.
    But,
    Not,
    /// There is none of what stands next to it.
    None,
    /// The same, but the rest of its clause still holds.
    Without,
    /// A plan, a guess, advice or a general truth.
    Hedge,
    Condition,
    /// Someone else's word or deed.
    Hearsay,
    /// How things stood before.
    Earlier,
    /// How things stand since the change.
    Now,
    /// What the code does about a failure, which admits none.
    Handles,
    /// It is failing.
    Fails,
    /// Said of a noun, as in "failed requests": an admission only beside a check.
    Failing,
    /// It failed, and may since have been put right.
    Failed,
    /// An admission in any mood.
    Trouble,
    /// A failure that is wanted. In a reply it is an admission.
    Intended,
    /// A noun that admits a failure only beside a check or a sighting.
    Problem,
    Sighting,
    Coverage,
    /// A verb of trying or looking, which tells of no result.
    Attempt,
    /// In a prompt: the user wants to know something.
    Asks,
    /// The work is in the reply itself.
    Inline,
    /// Holds a cue's words without its meaning.
    Neutral,
    #[serde(skip)]
    Noun(Kind),
    #[serde(skip)]
    Deed(Kind),
    /// A problem that there is none of.
    #[serde(skip)]
    Clean,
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
    executions: Vec<String>,
    cues: BTreeMap<Cue, Vec<String>>,
    nouns: BTreeMap<Kind, Vec<String>>,
    deeds: BTreeMap<Kind, Vec<String>>,
    denials: BTreeMap<Denial, Vec<String>>,
}

/// The phrases of one language, with the English ones.
#[derive(Default)]
pub struct Wording {
    pub cues: Phrases<Cue>,
    pub denials: Phrases<Denial>,
    /// The verbs that take a program to run, unlike "applied".
    pub executions: Phrases<()>,
    /// The phrases of lack as plain text, where a language writes them in one way only.
    lacks: Option<AhoCorasick>,
}

impl Wording {
    /// The wording for a text, by its script. A language is loaded when it is first met.
    pub fn of(text: &str) -> &'static Self {
        const EN: &str = include_str!("wording/en.toml");
        static ENGLISH: LazyLock<Wording> = LazyLock::new(|| Wording::load(&[EN]));
        static KOREAN: LazyLock<Wording> = LazyLock::new(|| Wording::load(&[EN, include_str!("wording/ko.toml")]));
        static JAPANESE: LazyLock<Wording> = LazyLock::new(|| Wording::load(&[EN, include_str!("wording/ja.toml")]));
        static CHINESE: LazyLock<Wording> = LazyLock::new(|| Wording::load(&[EN, include_str!("wording/zh.toml")]));
        // In UTF-8, only these bytes start a character of those scripts.
        if !text.bytes().any(|byte| (0xe3..=0xed).contains(&byte)) {
            return &ENGLISH;
        }
        let count = |script: std::ops::RangeInclusive<char>| text.chars().filter(|c| script.contains(c)).count();
        match (count('가'..='힣'), count('ぁ'..='ヿ'), count('一'..='鿿')) {
            (0, 0, 0) => &ENGLISH,
            (hangul, kana, han) if hangul >= kana + han => &KOREAN,
            (_, kana, han) if kana * 10 >= han => &JAPANESE,
            _ => &CHINESE,
        }
    }

    /// Whether a text is worth taking apart in search of a denial.
    pub fn may_deny(&self, text: &str) -> bool {
        self.lacks.as_ref().is_none_or(|lacks| lacks.is_match(text))
    }

    fn load(files: &[&str]) -> Self {
        let mut wording = Self::default();
        for file in files {
            let file: File = toml::from_str(file).expect("the wording files are built in, and the tests load them");
            wording.executions.add(&file.executions, ());
            file.cues.iter().for_each(|(cue, phrases)| wording.cues.add(phrases, *cue));
            file.nouns.iter().for_each(|(kind, phrases)| wording.cues.add(phrases, Cue::Noun(*kind)));
            file.deeds.iter().for_each(|(kind, phrases)| wording.cues.add(phrases, Cue::Deed(*kind)));
            file.denials.iter().for_each(|(part, phrases)| wording.denials.add(phrases, *part));
            if let Some(phrases) = file.denials.get(&Denial::Lack).filter(|_| files.len() == 1) {
                let spellings = phrases
                    .iter()
                    .flat_map(|phrase| expand(phrase))
                    .flat_map(|phrase| [phrase.replace('\'', "’"), phrase]);
                wording.lacks = AhoCorasick::builder().ascii_case_insensitive(true).build(spellings).ok();
            }
        }
        wording
    }
}

/// A trie over tokens, flattened into a map from the key of each phrase's every start.
pub struct Phrases<T>(HashMap<u64, Option<T>>);

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Copy> Phrases<T> {
    fn add(&mut self, patterns: &[String], meaning: T) {
        for phrase in patterns.iter().flat_map(|pattern| expand(pattern)) {
            let mut key = 0;
            for token in tokens(&phrase) {
                key = extend(key, token.key);
                self.0.entry(key).or_default();
            }
            self.0.insert(key, Some(meaning));
        }
    }

    /// The longest phrase that `tokens` starts with, and its length.
    pub fn at_start(&self, tokens: &[Token]) -> Option<(T, usize)> {
        let mut key = 0;
        let starts = tokens.iter().map_while(|token| {
            key = extend(key, token.key);
            self.0.get(&key)
        });
        starts.zip(1..).filter_map(|(meaning, length)| Some(((*meaning)?, length))).last()
    }

    /// Every phrase in `tokens`, without overlaps.
    pub fn find(&self, tokens: &[Token]) -> Vec<(T, Range<usize>)> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < tokens.len() {
            let phrase = self.at_start(&tokens[at..]);
            let end = at + phrase.map_or(1, |(_, length)| length);
            found.extend(phrase.map(|(meaning, _)| (meaning, at..end)));
            at = end;
        }
        found
    }
}

/// Spells out the choices in `pass{,es} {a,the}`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, (choices, after))) =
        pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return vec![pattern.to_owned()];
    };
    let endings = expand(after);
    choices.split(',').flat_map(|choice| endings.iter().map(move |ending| [before, choice, ending].concat())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cues(text: &str) -> Vec<Cue> {
        Wording::of(text).cues.find(&tokens(text)).into_iter().map(|(cue, _)| cue).collect()
    }

    #[test]
    fn every_language_loads_and_is_chosen_by_script() {
        for text in ["Tests pass", "테스트 통과", "テスト合格", "测试通过", "pytest 통과"] {
            assert_eq!(cues(text), [Cue::Noun(Kind::Tests), Cue::Pass], "{text}");
        }
    }

    #[test]
    fn the_longest_phrase_wins() {
        assert_eq!(cues("error handling"), [Cue::Neutral]);
        assert_eq!(expand("a{,b} {c,d}"), ["a c", "a d", "ab c", "ab d"]);
    }
}
