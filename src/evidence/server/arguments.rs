//! A call's arguments, by which a record with no id may show that it is about this call or about another.

use super::fields::normal;
use crate::session::{ItemId, Part, Session};
use crate::source::Store;
use crate::text::json::Document;

/// A shorter argument may be in a record by chance.
const MIN_ARGUMENT_BYTES: usize = 4;
/// A logger may shorten a longer one.
const MAX_WHOLE_BYTES: usize = 48;
const MAX_ARGUMENTS_BYTES: usize = 4 << 10;
/// Loggers have fields of their own by these names.
const LOGGERS_KEYS: &str = "action body category code command date description detail details error event file filename \
    function host id kind level line location message method module msg name operation path port query reason result \
    service source state status target text time timeout timestamp title tool type url value version";

#[derive(Clone)]
pub struct Argument {
    key: String,
    pub value: String,
}

impl Argument {
    pub fn all_of(call: ItemId, log: &Session, store: &Store) -> Vec<Self> {
        let text = Some(log.text(call, Part::Content)).filter(|text| text.len() <= MAX_ARGUMENTS_BYTES);
        let Some(arguments) = text.and_then(|text| Document::parse(text.read(store))) else { return Vec::new() };
        let all = arguments.root().members().map(|(key, value)| Self {
            key: key.into_owned(),
            value: if value.is_string() { value.text().into_owned() } else { value.compact() },
        });
        all.filter(|it| it.value.len() >= MIN_ARGUMENT_BYTES && !matches!(&*it.value, "true" | "false" | "null"))
            .collect()
    }

    /// Whether a record gives its key another value of the same sort.
    fn is_contradicted_by(&self, record: &str) -> bool {
        let is_comparable = self.value.len() <= MAX_WHOLE_BYTES
            && !self.value.starts_with(['{', '['])
            && !self.key.is_empty()
            && !LOGGERS_KEYS.split(' ').any(|key| key.eq_ignore_ascii_case(&self.key));
        let is_other = |rest: &str| {
            let Some(value) = rest.trim_start_matches(['"', '\'', '\\']).strip_prefix(['=', ':']) else { return false };
            let is_field = !rest.starts_with(':') || value.trim_start().starts_with(['"', '\'']);
            let first =
                |text: &str| text.chars().next().filter(char::is_ascii_alphanumeric).map(|c| c.is_ascii_digit());
            let sort = first(value.trim_start_matches([' ', '"', '\'', '\\']));
            is_field && sort.is_some() && sort == first(&self.value)
        };
        is_comparable && words_at(record, &self.key).any(|at| is_other(&record[at + self.key.len()..]))
    }
}

/// Whether a record has other arguments than these, and none of them in any spelling.
pub fn are_contradicted(arguments: &[Argument], record: &str) -> bool {
    arguments.iter().any(|argument| argument.is_contradicted_by(record)) && {
        let plain = normal(record);
        !arguments.iter().any(|argument| plain.contains(&normal(&argument.value)))
    }
}

/// Where a text has a word, other than inside a longer one.
pub fn words_at<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> {
    text.match_indices(word).map(|(at, _)| at).filter(|&at| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}
