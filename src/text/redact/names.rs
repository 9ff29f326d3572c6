//! Names that speak of a secret, such as `DB_PASSWORD_2`, `apiKey` and `API key`, and how surely they do.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

const MAX_NAME_BYTES: usize = 80;

/// How little a value needs to look like a secret to be taken for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Mostly something else, as `key` is. The value must look random.
    Weak,
    /// Often something else, as `token` is. The value must be written as a literal, or look like a password.
    Fair,
    Strong,
}

pub struct Name {
    pub range: Range<usize>,
    pub strength: Strength,
}

/// These count at the end of a longer word too, as in `PGPASSWORD`.
const STRONG_ENDINGS: &str = "password passwd passphrase passcode secret apikey secretkey accesskey privatekey authtoken \
    accesstoken apitoken storepass keypass requirepass masterauth dbpass passwort kennwort wachtwoord";
const FAIR: &str = "token pass pwd pw psk pin credential credentials creds mnemonic senha authorization";
/// Fair in a variable's name, as in `REDIS_AUTH`.
const FAIR_IN_VARIABLE: &str = "key auth pat salt pepper jwt cookie";
/// At the start of a variable's name, these only say what it has to do with: `JWT_ISSUER`.
const TOPICS: &str = "auth jwt cookie salt";
const WEAK: &str = "keys tokens secrets passwords sig signature bearer sessionid phpsessid jsessionid sid otp hmac";
/// What makes a key or a token a secret.
const QUALIFIERS: &str = "api access secret private signing encryption master license licence account auth app role \
    subscription client admin service session shared refresh bearer bot deploy consumer webhook hmac aes jwt oauth";
/// Before the word, these make it something else: `nextToken`, `PRIMARY_KEY`, `hasPassword`.
const OTHER_SENSES: &str = "next prev page cancel cancellation max min per first last current unexpected eos bos pad \
    primary foreign sort cache partition storage public publishable idempotency has is no show hide use forgot render \
    second single";
/// After the word, these only tell one secret from another: `tokenProd`.
const VARIANTS: &str = "prod production staging stage dev test live local backup old new admin readonly value v";
/// After the word, these name a fact about the secret: `PASSWORD_FILE`, `tokenType`.
const ATTRIBUTES: &str = "file path dir url uri endpoint name names id ids arn ref type kind length len size count limit \
    max min ttl expiry expires expiration lifetime timeout age header prefix env var field input label prompt hint \
    placeholder usage budget error message enabled required policy pattern regex re reset stdin store manager provider \
    source mode method format hash strength rate status at in ms seconds authentication helper command cmd";

static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u: pass | secret | key | token | pw | psk | pin | pat | cred | auth | salt | pepper | jwt | cookie | sig
               | bearer | sid | sessionid | otp | hmac | mnemonic | senha | kennwort | wachtwoord )
        | 비밀번호 | 암호 | 토큰 | パスワード | トークン | 密码 | 密碼 | 密钥 | 令牌 | [Пп]ароль | [Cc]ontraseña",
    )
});

pub fn find(text: &str) -> impl Iterator<Item = Name> {
    let is_name_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let mut covered = 0;
    KEYWORD.find_iter(text).filter_map(move |keyword| {
        if keyword.start() < covered {
            return None;
        }
        if !keyword.as_str().is_ascii() {
            return Some(Name { range: keyword.range(), strength: Strength::Strong });
        }
        let start = keyword.start() - text[..keyword.start()].bytes().rev().take_while(is_name_part).count();
        covered = keyword.end() + text[keyword.end()..].bytes().take_while(is_name_part).count();
        let name = text[start..covered].trim_end_matches(['.', '-', '_']);
        let strength = strength(name, word_before(&text[..start]))?;
        Some(Name { range: start..start + name.len(), strength })
    })
}

/// The strength of a label such as a column's heading, by its last name.
pub fn strength_of_label(label: &str) -> Option<Strength> {
    let name = find(label).last()?;
    let rest = label[name.range.end..].trim_start_matches(['*', '_', '`', '"', ':', ' ']);
    (rest.is_empty() || rest.starts_with('(')).then_some(name.strength)
}

/// Whether two names differ only in how they are written, as a constant and its own string do.
pub fn is_same(first: &str, second: &str) -> bool {
    let letters = |name: &str| name.replace(['_', '.', '-'], "").to_lowercase();
    letters(first) == letters(second)
}

/// In prose a name has spaces: `API key`.
fn word_before(before: &str) -> &str {
    let before = before.strip_suffix(' ').unwrap_or_default();
    &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..]
}

fn strength(name: &str, word_before: &str) -> Option<Strength> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let words = words(name);
    let is_variable = words.len() > 1 && !name.contains(char::is_lowercase);
    let strength_at = |at: usize| {
        let previous = at.checked_sub(1).map_or(word_before, |before| words[before]);
        let following = &words[at + 1..];
        let own = word_strength(words[at], previous, is_variable)?;
        let is_attribute = following.iter().any(|word| is_among(ATTRIBUTES, word));
        let is_topic = !is_variable || is_among(TOPICS, words[at]);
        let is_modifier = own == Strength::Fair && is_topic && !following.iter().all(|word| is_among(VARIANTS, word));
        let has_other_sense = is_among(OTHER_SENSES, previous) && (at > 0 || own < Strength::Strong);
        Some(if is_attribute || is_modifier || has_other_sense { Strength::Weak } else { own })
    };
    let strongest = (0..words.len()).filter_map(strength_at).max()?;
    // In `secrets.py` and `password.length`, the last part says what it is.
    let is_owner = name.rsplit_once('.').is_some_and(|(_, last)| !KEYWORD.is_match(last));
    // `PASS: TestLogin` is a test's result.
    (name != "PASS").then_some(if is_owner { Strength::Weak } else { strongest })
}

fn word_strength(word: &str, previous: &str, is_variable: bool) -> Option<Strength> {
    let ends_with = |ending: &str| {
        word.get(word.len().saturating_sub(ending.len())..).is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    let is_qualified = is_among("key token", word) && is_among(QUALIFIERS, previous);
    if is_qualified || STRONG_ENDINGS.split(' ').any(ends_with) {
        Some(Strength::Strong)
    } else if is_among(FAIR, word) || ends_with("token") {
        Some(Strength::Fair)
    } else if is_among(FAIR_IN_VARIABLE, word) {
        Some(if is_variable { Strength::Fair } else { Strength::Weak })
    } else {
        is_among(WEAK, word).then_some(Strength::Weak)
    }
}

/// Whether the word is in a list that is written with spaces.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The runs of letters, split where the case changes: `myAPIKey_2` has `my`, `API` and `Key`.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
        let letters = run.as_bytes();
        let mut start = 0;
        for at in 1..letters.len() {
            let follows_lower = letters[at - 1].is_ascii_lowercase();
            let precedes_lower = letters.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if letters[at].is_ascii_uppercase() && (follows_lower || precedes_lower) {
                words.push(&run[start..at]);
                start = at;
            }
        }
        words.push(&run[start..]);
    }
    words
}
