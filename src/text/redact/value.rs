//! Reads the value beside a name, and tells a secret from a type, a variable, a placeholder or a word of prose.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::names::{self, Strength, is_among};
use super::{Span, pattern, random};

/// No more than this is read to judge a value.
pub const MAX_VALUE_BYTES: usize = 1 << 10;
const MIN_PASSWORD: usize = 6;
const MIN_RANDOM: usize = 8;
/// A shorter number is a count.
const MIN_NUMBER: usize = 4;

/// Types, keywords and the words that follow a name in a sentence.
const NOT_VALUES: &str = "true false null none nil undefined yes no on off ok n/a str string text bytes int integer bool \
    boolean number any object unknown varchar char await new async function fn lambda typeof return if for from self \
    this that these the a an is was are be been not and or to in of with without by as at it its you your we i will \
    can must should may has have use see set unset get bearer basic required optional missing invalid expired empty \
    present configured provided redacted hidden masked include omit same-origin flag option argument value \
    here please enter failed error found valid read write inherit auto default only never always same public private exists \
    access refresh";
/// Passwords of examples and local services. They go where they are named, but as words they are everywhere.
const STOCK: &str = "password passwd secret secrets postgres postgresql admin administrator example testing changeme \
    default development docker ollama rabbitmq mongodb minioadmin username token access_token api_key apikey";

/// How the syntax presents a value that has no quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bare {
    /// As data: `NAME=value`, `--name value`, or alone on a line of configuration.
    Literal,
    /// As data, code or prose: `name: value`, `name = value`.
    Ambiguous,
    /// Most likely as code or prose: `name value`.
    Unlikely,
    /// So far from the name that it must look random, in quotes or not.
    Remote,
}

pub struct Value {
    pub range: Range<usize>,
    pub is_quoted: bool,
}

/// A closing quote may have been cut off with the end of the text.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?:[bruLN@]|r\#)? (?: """\s*([^"]*?)\s*""" | '''\s*([^']*?)\s*''' | "((?:[^"\\\n]|\\.)*)(?:"|$)
            | '([^'\n]*)(?:'|$) | `([^`\n]*)(?:`|$) | “([^”\n]*)” | ‘([^’\n]*)’ | 「([^」\n]*)」
            | \*\*`?([^\s*`]+)`?\*\* | \{([^\s{}]+)\}; )"#,
    )
});
/// Where a bare value ends: at white space, a quote, an escape, a tag, or the next pair of a query or connection string.
static BARE_END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"[\s"'`，。、] | \\[nrt"'\\u] | </ | <br | \)[.,;] | [&;,][A-Za-z_][\w.\ -]{0,30}= | &(?:quot|amp|lt);"#)
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[\\-]*(?: \$[{(] | [\#%]?\{ | [A-Za-z]+\([0-9,]+$ | \$[A-Za-z_:]+$ | \$[A-Z_][A-Z0-9_]*(?:$|\W) | \$[0-9]$ | %\w$ | %\w+%$ | %\( | <[^>]*(?:>|$) | \[[^\]]*\]?$
             | (?i: your[_\ -] | x{3,}$ | env[:(] | op:// | vault: | arn: ) | ![A-Z]\w+$ | [\^~v]?[0-9]+[.:][0-9.]+$ )
          | \$\{[\w.]+\}$ | \{[\w.]*\}$",
    )
});
static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: [a-z]+:// | (?:~|\.\.?)/ | /[a-z.]{2,}(?:/|$) | /Users/ | \.env\b | [A-Za-z]:[\\/] ) | \.(?:json|pem|txt|ya?ml|toml|env|sql|md|[jt]sx?|py|rs|go)(?::[0-9-]+)?$",
    )
});
/// A call, an index, a generic type or a reference.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[&*!(\[@]*(?: [A-Za-z_$][\w$]* (?: (?:\??\.|::|->) [A-Za-z_$][\w$]* )* !? [(\[<]
            | (?:self|this|process|os|env|config|cfg|settings|args|opts|options|req|request|var|secrets|import|data|user)\??\.
            | \w+(?:::|->) | [A-Z][a-z]+(?:To|From)?-[A-Z][A-Za-z]+$ ) | ^[(\[{] | ^&'?[A-Za-z]+$",
    )
});
/// Algorithms, encodings and protocols, which stand near secrets and have digits too.
static STANDARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?i:hmac-?)?(?i:sha|md|aes|rsa|[hre]s|utf|base|oauth|argon|pbkdf|ed|x|rfc|tls|u?int)-?[0-9.]+(?i:id|url|-gcm)?$",
    )
});
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[&*!]?[A-Za-z_$][A-Za-z_$?.]*!?$"));

impl Value {
    /// The value that starts at this position.
    pub fn read(text: &str, start: usize) -> Option<Self> {
        let rest = &text[start..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
        if let Some(inside) = QUOTED.captures(rest).and_then(|groups| groups.iter().skip(1).flatten().next()) {
            return Some(Self { range: start + inside.start()..start + inside.end(), is_quoted: true });
        }
        let word = &rest[..BARE_END.find(rest).map_or(rest.len(), |end| end.start())];
        let word = word.trim_end_matches([',', ';', '.', ':', ')', ']', '}', '\\']).trim_end_matches("**");
        (!word.is_empty()).then(|| Self { range: start..start + word.len(), is_quoted: false })
    }

    pub fn is_expression(&self, text: &str) -> bool {
        !self.is_quoted && EXPRESSION.is_match(&text[self.range.clone()])
    }

    /// The span to take out, if this is a secret.
    pub fn judge(&self, text: &str, strength: Strength, bare: Bare) -> Option<Span> {
        let value = &text[self.range.clone()];
        if !is_literal(value) || LOCATION.is_match(value) {
            return None;
        }
        let strength = if bare == Bare::Remote { Strength::Weak } else { strength };
        let is_password = looks_like_password(value);
        let is_data = self.is_quoted || (bare == Bare::Literal && value.is_ascii());
        let is_code = self.is_expression(text) && !(is_data && is_password) || (!is_data && self.is_variable(text));
        let is_secret = match strength {
            _ if is_code => false,
            Strength::Weak => is_password && value.len() >= MIN_RANDOM && is_one_token(value),
            Strength::Fair => is_password || (is_data && !value.contains(' ')),
            Strength::Strong => is_password || is_data || (bare == Bare::Ambiguous && value.is_ascii()),
        };
        let is_certain = is_data && strength > Strength::Weak && !is_name(value);
        is_secret.then(|| Span { is_certain, ..Span::likely(self.range.clone()) })
    }

    /// An identifier that ends an argument, a field or a statement.
    fn is_variable(&self, text: &str) -> bool {
        let value = &text[self.range.clone()];
        let after = text[self.range.end..].trim_start_matches(' ');
        let ends_code = after.starts_with([',', ';', ')', '}', '|', '=', '?']);
        // One plain word may as well be a password in a list or in brackets.
        let is_plain_word =
            value.len() >= MIN_PASSWORD && value.bytes().all(|byte| byte.is_ascii_lowercase()) && !is_name(value);
        IDENTIFIER.is_match(value) && !is_plain_word && (ends_code || value.contains('.'))
    }
}

/// Whether it is the secret itself, and not a type, a variable or a blank that stands for one.
pub fn is_literal(value: &str) -> bool {
    let word = value.trim_matches(|c: char| !c.is_alphanumeric());
    let is_count = word.len() < MIN_NUMBER && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_stand_in = value.contains("[secret]");
    word.chars().nth(1).is_some()
        && !is_count
        && !is_stand_in
        && !is_among(NOT_VALUES, word)
        && !PLACEHOLDER.is_match(value)
}

/// One word, with both letters and digits or with a symbol that names do not have.
pub fn looks_like_password(value: &str) -> bool {
    let has_symbol = value.trim_start_matches(['$', '@', '&', '*', '!', '#']).contains(['@', '#', '$', '%', '^']);
    let is_unlike_words = random::is_mixed(value) || (has_symbol && value.contains(char::is_alphabetic));
    value.len() >= MIN_PASSWORD
        && is_unlike_words
        && !STANDARD.is_match(value)
        && value.bytes().all(|byte| byte.is_ascii_graphic())
}

fn is_one_token(value: &str) -> bool {
    let has_every_class = |piece: &str| {
        let has_symbol = piece.contains(['!', '@', '#', '$', '%']);
        has_symbol
            && piece.contains(char::is_uppercase)
            && piece.contains(char::is_lowercase)
            && random::is_mixed(piece)
    };
    let is_unlike_names =
        |piece: &str| piece.len() >= MIN_RANDOM && (random::is_irregular(piece) || has_every_class(piece));
    !value.contains([':', '(', ',']) && value.split(['-', '_', '.', '/']).any(is_unlike_names)
}

/// Whether a value is itself the name of a secret, such as `OPENAI_API_KEY`.
pub fn is_name(value: &str) -> bool {
    !value.contains(|c: char| c.is_ascii_digit()) && names::find(value).next().is_some()
}

pub fn is_stock(value: &str) -> bool {
    is_among(STOCK, value)
}
