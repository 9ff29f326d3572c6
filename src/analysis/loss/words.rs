//! Loads `words.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::analysis::pattern::Pattern;
use crate::analysis::wordlist::load;

const SOURCE: &str = include_str!("words.toml");

pub static WORDS: LazyLock<Words> = LazyLock::new(|| load(SOURCE));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub notices: Notices,
    pub errors: Errors,
    pub replies: Replies,
    pub tools: Tools,
    pub results: Results,
    pub reports: Reports,
    pub summaries: Summaries,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Notices {
    pub token_limit: Pattern,
    pub refused: Pattern,
    pub malformed_call: Pattern,
    pub continuation: Pattern,
    pub server_failed: Pattern,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Errors {
    pub bad_request: Pattern,
    pub pairing: Pattern,
    pub encoding: Pattern,
    pub media: Pattern,
    pub history: Pattern,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Replies {
    pub announces: Pattern,
    pub waits: Pattern,
    pub asks_user: Pattern,
    pub only_thinking: Pattern,
    pub list_item: Pattern,
    pub field: Pattern,
    pub call_markup: Pattern,
    pub call_by_name: Pattern,
    pub asks_for_example: Pattern,
    pub observation: Pattern,
    pub approval: Pattern,
    pub asks_leave: Pattern,
    pub dialogue: Pattern,
    pub no_answer: Pattern,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Tools {
    pub question: Pattern,
    pub common: Pattern,
    pub speaks: Pattern,
    pub chores: Pattern,
    pub repeats: Pattern,
    pub pauses: Pattern,
    pub asks_for_repeats: Pattern,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Results {
    pub answer_wrapping: Pattern,
    pub run_header: Pattern,
    pub in_progress: Pattern,
    pub base64_media: Pattern,
    pub media_file: Pattern,
    pub placeholder: Pattern,
    pub media_label: Pattern,
    pub saved_to: Pattern,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Reports {
    pub blank: Pattern,
    pub unfinished: Pattern,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Summaries {
    pub wrapping: Pattern,
}

/// For each match, the text of the one group that took part in it.
pub fn names_in<'a>(pattern: &'a Pattern, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern
        .regex()
        .captures_iter(text.as_bytes())
        .filter_map(|groups| text.get(groups.iter().skip(1).flatten().next()?.range()))
}

/// Whether only punctuation is left of a text once all that the pattern matches is taken out.
pub fn is_only(wrapping: &Pattern, text: &str) -> bool {
    let rest = wrapping.regex().replace_all(text.as_bytes(), b"");
    String::from_utf8_lossy(&rest).chars().all(|c| c.is_ascii_punctuation() || c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn every_pattern_compiles_and_none_matches_plain_text() {
        LazyLock::force(&WORDS);
        let tables: BTreeMap<String, BTreeMap<String, Pattern>> = load(SOURCE);
        for (name, pattern) in tables.values().flatten() {
            assert!(!pattern.is_in("some words"), "{name}");
        }
    }
}
