//! Loads `words.toml`, and reads the names of tools, scripts and tasks by it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::action::ActionKind;
use crate::analysis::pattern::Pattern;
use crate::analysis::wordlist::{entries, load};

pub static WORDS: LazyLock<Words> = LazyLock::new(|| load(include_str!("words.toml")));

/// No listed word is longer.
const MAX_WORD_BYTES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub names: Names,
    does: BTreeMap<ActionKind, WordSet>,
    pub fields: Fields,
    pub states: States,
    pub failed: BTreeMap<ActionKind, Pattern>,
    pub passed: BTreeMap<ActionKind, Pattern>,
    pub lines: Lines,
}

#[derive(Deserialize)]
pub struct Names {
    pub reads: WordSet,
    pub views: WordSet,
    pub shells: WordSet,
    pub agents: WordSet,
    pub files: WordSet,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Fields {
    pub state: WordSet,
    pub exit_code: WordSet,
    pub success: WordSet,
    pub error: WordSet,
    pub input: WordSet,
    pub key: WordSet,
}

#[derive(Deserialize)]
pub struct States {
    pub failed: WordSet,
    pub unset: WordSet,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Lines {
    pub task_failed: Pattern,
    pub not_started: Pattern,
    pub retried: Pattern,
    pub bad_argument: Pattern,
    pub timeout: Pattern,
    pub no_op: Pattern,
    pub no_record: Pattern,
    pub blame: Pattern,
    pub refusal: Pattern,
    pub acceptance: Pattern,
    pub shortfall: Pattern,
    pub pending: Pattern,
}

#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
pub struct WordSet(HashSet<Vec<u8>>);

impl From<Vec<String>> for WordSet {
    fn from(list: Vec<String>) -> Self {
        Self(entries(&list).map(String::into_bytes).collect())
    }
}

impl WordSet {
    /// In any case.
    pub fn has(&self, word: &str) -> bool {
        lowercase(word, &mut [0; MAX_WORD_BYTES]).is_some_and(|lower| self.0.contains(lower))
    }

    /// Whether an identifier has one of these words in it.
    pub fn is_in(&self, name: &str) -> bool {
        name_words(name).any(|word| self.has(word))
    }
}

pub fn kind_of_word(word: &str) -> Option<ActionKind> {
    static KINDS: LazyLock<HashMap<&[u8], ActionKind>> = LazyLock::new(|| {
        let kinds = WORDS.does.iter().rev();
        kinds.flat_map(|(&kind, words)| words.0.iter().map(move |word| (word.as_slice(), kind))).collect()
    });
    KINDS.get(lowercase(word, &mut [0; MAX_WORD_BYTES])?).copied()
}

/// Without allocating. `None` if the word is longer than the buffer.
pub fn lowercase<'a>(word: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    Some(lower)
}

/// The kind that a name such as `test:ci`, `db_migrate.sh` or `createDeal` stands for.
pub fn kind_of_name(name: &str) -> Option<ActionKind> {
    let has = |wanted: &[&str]| name_words(name).any(|word| wanted.iter().any(|it| word.eq_ignore_ascii_case(it)));
    let mut kinds = name_words(name).filter_map(kind_of_word);
    Some(match kinds.next()? {
        ActionKind::Checks if has(&["type"]) => ActionKind::Types,
        // `check-types` is about types, and `check_db.py` is no check of the code.
        ActionKind::Checks => match kinds.find(|kind| kind.is_check()) {
            None if name.contains('_') => ActionKind::Run,
            kind => kind.unwrap_or(ActionKind::Checks),
        },
        ActionKind::Create if has(&["pr", "pull"]) && !has(&["comment", "review"]) => ActionKind::PullRequest,
        kind => kind,
    })
}

/// The words of an identifier, in any of the usual styles.
pub fn name_words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let ends = |pair: &[u8]| {
            !pair[1].is_ascii_alphanumeric() || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        let word;
        (word, rest) = rest.split_at(rest.as_bytes().windows(2).position(ends).map_or(rest.len(), |at| at + 1));
        (!word.is_empty()).then_some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_kind_away() {
        assert_eq!(kind_of_name("ci:test"), Some(ActionKind::Tests));
        assert_eq!(kind_of_name("type-check"), Some(ActionKind::Types));
        assert_eq!(kind_of_name("db_migrate.sh"), Some(ActionKind::Migrate));
        assert_eq!(kind_of_name("start-test.sh"), Some(ActionKind::Restart));
        assert_eq!(kind_of_name("mcp__crm__createDeal"), Some(ActionKind::Create));
        assert_eq!(kind_of_name("latest"), None);
    }

    #[test]
    fn every_pattern_compiles_and_none_matches_plain_text() {
        let Lines { task_failed, not_started, bad_argument, timeout, blame, refusal, .. } = &WORDS.lines;
        let Lines { no_op, no_record, acceptance, shortfall, pending, retried, .. } = &WORDS.lines;
        let lines = [task_failed, not_started, bad_argument, timeout, blame, refusal];
        let lines = lines.into_iter().chain([no_op, no_record, acceptance, shortfall, pending, retried]);
        for pattern in WORDS.failed.values().chain(WORDS.passed.values()).chain(lines) {
            assert_eq!(pattern.find("some words\n\n"), None, "{}", pattern.regex());
        }
    }
}
