//! Long tokens that look random. They go unless they are plainly a hash, an id or part of a file's path.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Span, pattern};

/// In letters and digits. Shorter random strings are mostly ids and the names of temporary files.
const MIN_LENGTH: usize = 20;
/// Shorter runs of hex digits are object ids and abbreviated hashes.
const MIN_HEX_LENGTH: usize = 25;
/// MD5, SHA-1 and the SHA-2 family, in hex digits.
const HASH_LENGTHS: [usize; 6] = [32, 40, 56, 64, 96, 128];
/// How much of the text before a token can name it.
const LABEL_BYTES: usize = 48;
/// A word of this length does not come about by chance.
const LONG_WORD: usize = 7;
const SEPARATORS: [char; 6] = ['/', '-', '_', '.', '+', '='];
const SYMBOLS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];

/// For each letter, those that often follow it in English and in code: 270 pairs, which make up 96% of such text.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeijlorsuy",
    "acehiklmorstu",
    "adeilorsu",
    "abcdefgilmnopqrstvwxy",
    "aefilorstu",
    "aehilnorsu",
    "aeiort",
    "abcdefglmnoprstvxz",
    "e",
    "eis",
    "adefilostuy",
    "abeimopsu",
    "acdefgiklnopstuv",
    "abcdfgiklmnoprstuvw",
    "aeiloprstuy",
    "u",
    "acdefgiklmnoprstuy",
    "acehiklopstuwy",
    "acdefhilmoprstuy",
    "abcdefgilmnprst",
    "aei",
    "aehinors",
    "ceipt",
    "pst",
    "e",
];

/// An escape is matched so that its letter is not taken for the start of a token.
static RUN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\[nrt] | [\w+/.-]{20,}={0,2}"));
/// What a password manager makes.
static WITH_SYMBOLS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\[nrt] | [\w!@\#$%^&*+?~-]{16,}"));
static CAMEL_CASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z]*(?:[A-Z][a-z]+){2,}$"));
static PERCENT_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[0-9A-F]{2}"));
static HOST_REST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[.:][\w~/]"));
static UUID: LazyLock<Regex> = LazyLock::new(|| pattern(r"[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"));
/// The ids of model APIs and harnesses, ULIDs, mangled symbols, and digests that name their algorithm.
static SELF_NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: (?:srvtoolu|mcptoolu|toolu|tooluse|call|msg|req|resp|rs|fc|ctc|ws|ses|prt|run|thread|asst|chatcmpl|file
                 |agent|task|item|evt|sha[0-9]+|md5|blake[0-9a-z]+)[_-]
             | 0[0-9A-HJKMNP-TV-Z]{25}$ | 0x[[:xdigit:]]{40}$ | _ZN?[0-9] )",
    )
});
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: (?i: \b(?:id|h1) | [_-]id | uuid | guid | hash | sha-?[0-9]*(?:sum)? | md5 | digest | checksum | integrity
                  | etag | commit | revision | fingerprint ) | [a-z]I[dD] ) s? [\\"'`*\ ]* [:=\ ] [\\"'`*\ ]* $"#,
    )
});

pub fn tokens(text: &str) -> Vec<Span> {
    let mut ranges = Vec::new();
    for run in RUN.find_iter(text).filter(|run| run.len() >= MIN_LENGTH) {
        let before = &text[text.ceil_char_boundary(run.start().saturating_sub(LABEL_BYTES))..run.start()];
        let is_url = before.ends_with(':') && run.as_str().starts_with("//") && !before.ends_with("file:");
        let found: Vec<_> = candidates(run.as_str(), is_url).filter_map(|part| secret_in(run.as_str(), part)).collect();
        let is_windows_path = before.ends_with('\\');
        if !found.is_empty() && !is_windows_path && !LABEL.is_match(before) {
            ranges.extend(found.into_iter().map(|range| run.start() + range.start..run.start() + range.end));
        }
    }
    for run in WITH_SYMBOLS.find_iter(text).filter(|run| is_generated_password(run.as_str())) {
        let is_login_at_host = run.as_str().contains('@') && HOST_REST.is_match(&text[run.end()..]);
        ranges.extend((!is_login_at_host).then(|| run.range()));
    }
    ranges.into_iter().map(Span::likely).collect()
}

/// The parts of a run that are judged, each by itself. A URL's path may be all that it takes to get in; a file's is not.
fn candidates(run: &str, is_url: bool) -> impl Iterator<Item = Range<usize>> {
    let mut cuts: Vec<Range<usize>> = UUID.find_iter(run).map(|uuid| uuid.range()).collect();
    if is_url {
        let host_end = run.match_indices('/').nth(2).map_or(run.len(), |(at, _)| at);
        cuts.retain(|uuid| uuid.start > host_end);
        cuts.push(0..host_end);
        cuts.extend(run.match_indices('/').skip(2).map(|(at, _)| at..at + 1));
        cuts.sort_by_key(|cut| cut.start);
    } else if is_path(run) {
        cuts.clear();
        cuts.push(0..run.len());
    }
    cuts.push(run.len()..run.len());
    let mut start = 0;
    cuts.into_iter().map(move |cut| std::mem::replace(&mut start, cut.end)..cut.start)
}

/// Base64 has slashes too, but hardly ever words between them.
fn is_path(run: &str) -> bool {
    let Some((folders, _)) = run.rsplit_once('/') else { return false };
    let is_named = |folder: &&str| folder.starts_with('.') || folder.split(SEPARATORS).any(is_plain_word);
    let named = folders.split('/').filter(is_named).count();
    let has_extension = run.rsplit_once('.').is_some_and(|(_, ending)| (1..=5).contains(&ending.len()));
    let starts_well = folders.trim_start_matches('/').split('/').next().filter(is_named).is_some();
    let has_long_name = folders.split(SEPARATORS).any(|word| word.len() >= LONG_WORD && is_plain_word(word));
    named >= 2 || has_long_name || has_extension || (starts_well && !run.contains(['+', '=']))
}

fn secret_in(run: &str, part: Range<usize>) -> Option<Range<usize>> {
    let token = run[part.clone()].trim_matches(['.', '-']);
    // `git diff --stat` leaves the end of a long path.
    let is_path_end = run.starts_with("...") && token.bytes().all(|byte| byte.is_ascii_hexdigit());
    if token.len() < MIN_LENGTH || is_hash(token) || is_path_end {
        return None;
    }
    let core = without_words(token)?;
    let is_file_name = token.rsplit_once('.').is_some_and(|(stem, ending)| {
        (2..=5).contains(&ending.len()) && !ending.contains(char::is_uppercase) && stem.split(SEPARATORS).any(is_hash)
    });
    let is_secret = match core.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
        true => core.split('-').any(|piece| piece.len() >= MIN_HEX_LENGTH && is_mixed(piece)) && !is_file_name,
        false => looks_random(core) || core.split(SEPARATORS).any(looks_random),
    };
    let start = part.start + run[part].find(token)?;
    (is_secret && !SELF_NAMED.is_match(token)).then_some(start..start + token.len())
}

/// One hash, or a range of commits.
fn is_hash(token: &str) -> bool {
    let is_one = |hex: &str| HASH_LENGTHS.contains(&hex.len()) && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    token.split("..").all(|hex| is_one(hex.trim_start_matches('.')))
}

/// A token without the words at its ends, such as a vendor's prefix.
fn without_words(token: &str) -> Option<&str> {
    let mut rest = token;
    while let Some((_, after)) = rest.split_once(SEPARATORS).filter(|(first, _)| is_plain_word(first)) {
        rest = after;
    }
    while let Some((before, _)) = rest.rsplit_once(SEPARATORS).filter(|(_, last)| is_plain_word(last)) {
        rest = before;
    }
    (rest.len() >= MIN_LENGTH).then_some(rest)
}

fn is_plain_word(text: &str) -> bool {
    let is_lower = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_lowercase());
    let has_word_case = text.starts_with(|c: char| c.is_ascii_alphabetic()) && is_lower(&text[1..]);
    text.len() >= 3 && has_word_case && Pairs::of(text).odd * 3 <= text.len()
}

fn looks_random(text: &str) -> bool {
    let length = text.bytes().filter(u8::is_ascii_alphanumeric).count();
    let is_short_hex = length < MIN_HEX_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let longest_piece = text.split(SEPARATORS).map(str::len).max().unwrap_or(0);
    let is_mixed_case = text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    // Versions, dates and short hashes joined by dashes are as irregular as a token.
    let is_one_token = longest_piece >= MIN_LENGTH || (is_mixed_case && longest_piece >= MIN_LENGTH / 2);
    length >= MIN_LENGTH && !is_short_hex && is_one_token && !CAMEL_CASE.is_match(text) && Pairs::of(text).are_random()
}

fn is_generated_password(text: &str) -> bool {
    let has_symbol = text.contains(SYMBOLS);
    let is_mixed_case = text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    let is_escaped = PERCENT_ESCAPE.is_match(text);
    has_symbol
        && is_mixed_case
        && !is_escaped
        && !UUID.is_match(text)
        && Pairs::of(&text.replace(SYMBOLS, "")).are_random()
}

pub fn is_mixed(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.contains(|c: char| c.is_ascii_alphabetic())
}

/// Whether a value of any length is more like noise than like words and numbers.
pub fn is_irregular(text: &str) -> bool {
    let pairs = Pairs::of(text);
    pairs.odd * 3 > pairs.all
}

/// Neighbouring letters and digits, and how many of those pairs would be odd in a word or a number.
struct Pairs {
    all: usize,
    odd: usize,
}

impl Pairs {
    fn of(text: &str) -> Self {
        let mut pairs = Self { all: 0, odd: 0 };
        for (first, second) in text.bytes().zip(text.bytes().skip(1)) {
            let is_number = first.is_ascii_digit() && second.is_ascii_digit();
            if first.is_ascii_alphanumeric() && second.is_ascii_alphanumeric() && !is_number {
                pairs.all += 1;
                pairs.odd += usize::from(first != second && is_odd(first, second));
            }
        }
        pairs
    }

    /// About 70% of the pairs in a random token are odd, and 20% in a camel-case name. The margin is for short ones.
    fn are_random(&self) -> bool {
        const PERCENT: usize = 30;
        const MARGIN: usize = 3;
        self.odd >= self.all * PERCENT / 100 + MARGIN
    }
}

fn is_odd(first: u8, second: u8) -> bool {
    if first.is_ascii_digit() || second.is_ascii_digit() || (first.is_ascii_lowercase() && second.is_ascii_uppercase())
    {
        return true;
    }
    !FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')].as_bytes().contains(&second.to_ascii_lowercase())
}
