//! The words that say what a call or a claim is about, as a small set that is quick to compare.

use std::sync::LazyLock;

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::text::bytes::ByteSet;

/// Enough to tell words apart, and short enough for "migrate" to match "migration".
const STEM_BYTES: usize = 6;

static TOKEN_BYTES: ByteSet = ByteSet::of(b"_.-").with_alphanumerics();

type Hashes = SmallVec<[u32; 32]>;

/// A set of word stems, hashed. The lowest bit marks a name: an identifier, a file, a number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Terms(Box<[u32]>);

impl Terms {
    pub fn of(text: &str) -> Self {
        Self::of_all([text])
    }

    pub fn of_all<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hashes = Hashes::new();
        for text in texts {
            let is_apart = |&byte: &u8| !TOKEN_BYTES.has(byte);
            for token in text.as_bytes().split(is_apart).filter(|token| token.len() > 1) {
                add_ascii(token, &mut hashes);
            }
            // `module::name` is a name, though its parts are plain words.
            if text.as_bytes().windows(2).fold(false, |found, pair| found | (pair == b"::")) {
                let paths = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | ':'));
                hashes.extend(paths.filter(|path| path.contains("::")).map(|path| hash(path.trim_matches(':')) | 1));
            }
            if !text.is_ascii() {
                text.split(|c: char| c.is_ascii() || !c.is_alphabetic())
                    .filter(|run| !run.is_empty())
                    .for_each(|run| add_unspaced(run, &mut hashes));
            }
        }
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes[..].into())
    }

    /// The names that are too short to be told from the small words of a text, such as the folder `ui`.
    pub fn of_short<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let short = names.into_iter().filter(|name| name.len() <= 2 && name.starts_with(char::is_alphabetic));
        Self::default().with(&Self(short.map(|name| hash(name) & !1).collect()))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|term| other.has(*term))
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().all(|term| other.has(*term))
    }

    pub fn with(&self, other: &Self) -> Self {
        let mut terms: Hashes = self.0.iter().chain(&other.0).copied().collect();
        terms.sort_unstable();
        terms.dedup();
        Self(terms[..].into())
    }

    pub fn without(&self, other: &Self) -> Self {
        self.keep(|term| !other.has(term))
    }

    /// Only the identifiers, file names and numbers, which seldom match by chance.
    pub fn names(&self) -> Self {
        self.keep(|term| term & 1 == 1)
    }

    fn has(&self, term: u32) -> bool {
        self.0.binary_search(&term).is_ok()
    }

    fn keep(&self, wanted: impl Fn(u32) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|term| wanted(*term)).collect::<Hashes>()[..].into())
    }
}

fn add_ascii(mut token: &[u8], hashes: &mut Hashes) {
    while let [b'.' | b'-', rest @ ..] | [rest @ .., b'.' | b'-'] = token {
        token = rest;
    }
    if token.len() < 2 {
        return;
    }
    // Most tokens are plain words.
    if token[0].is_ascii_alphabetic() && token[1..].iter().all(u8::is_ascii_lowercase) {
        return add_word(token, hashes);
    }
    let is_camel = || token.windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    if !token.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'-') || is_camel() {
        hashes.push(hash(token) | 1);
    }
    // What follows a dot is a file type, which many files share.
    let name = &token[..token.iter().rposition(|&byte| byte == b'.').unwrap_or(token.len())];
    let words = name.split(|byte| matches!(byte, b'_' | b'.' | b'-'));
    words.filter(|word| word.iter().all(u8::is_ascii_alphabetic)).for_each(|word| add_word(word, hashes));
}

fn add_word(word: &[u8], hashes: &mut Hashes) {
    if word.len() > 2 && !is_common(word) {
        hashes.push(hash(stem(word)) & !1);
    }
}

/// Korean hangs particles on a word's end, so its start stands for it. Chinese and Japanese give no word ends at all.
fn add_unspaced(run: &str, hashes: &mut Hashes) {
    let starts = || run.char_indices().map(|(at, _)| at).chain([run.len()]);
    let pairs = starts().zip(starts().skip(2)).map(|(start, end)| &run[start..end]);
    let is_korean = run.starts_with(|c| ('가'..='힣').contains(&c));
    let carries_meaning = |pair: &&str| !pair.contains(|c| ('ぁ'..='ゖ').contains(&c));
    hashes
        .extend(pairs.take(if is_korean { 1 } else { usize::MAX }).filter(carries_meaning).map(|pair| hash(pair) & !1));
}

/// Of a word of three letters or more.
fn stem(word: &[u8]) -> &[u8] {
    let lower = |back: usize| word[word.len() - back].to_ascii_lowercase();
    let ending = match [lower(3), lower(2), lower(1)] {
        [b'i', b'n', b'g'] if word.len() > 5 => 3,
        [_, b'e', b'd' | b's'] if word.len() > 4 => 2,
        [_, _, b's' | b'e'] if word.len() > 3 => 1,
        _ => 0,
    };
    let bare = match &word[..word.len() - ending] {
        // "dropped" is a form of "drop".
        [start @ .., last, doubled] if last == doubled => &word[..=start.len()],
        bare => bare,
    };
    &bare[..bare.len().min(STEM_BYTES)]
}

fn is_common(word: &[u8]) -> bool {
    const WORDS: &str = "the and for with was were are has have been now all that this from into its not you your our also \
        both new yes done successfully src lib home dev users tmp usr bin run ran test tests spec mcp http https www com \
        example true false null file files json python node bash npm pnpm git scripts script localhost out but via";
    static COMMON: LazyLock<HashSet<u32>> = LazyLock::new(|| WORDS.split(' ').map(hash).collect());
    COMMON.contains(&hash(word))
}

/// FNV-1a: the same on every run, so findings are too.
fn hash(word: impl AsRef<[u8]>) -> u32 {
    word.as_ref()
        .iter()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_match() {
        assert!(Terms::of("./migrate.sh").overlaps(&Terms::of("The migration ran")));
        assert!(Terms::of("sync contacts").is_within(&Terms::of("one contact was synced")));
        assert!(Terms::of("누리상사 갱신").overlaps(&Terms::of("누리상사를 등록했습니다")));
        assert!(!Terms::of("src/a.rs with the tests").overlaps(&Terms::of("src/b.rs and the tests")));
    }

    #[test]
    fn names_are_identifiers_files_and_numbers() {
        let text = Terms::of("Set maxSize to 50 in upload.yml.");
        assert_eq!(text.names(), Terms::of("maxSize 50 upload.yml").names());
        assert!(Terms::of("plain words only").names().is_empty());
    }
}
