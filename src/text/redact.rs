//! Takes secrets, e-mail addresses and the names in home paths out of text that is to be passed on.
//!
//! A shape is only recognised whole, so text is cut after it has been searched, never before. Quotations that were cut
//! elsewhere are dealt with by first learning what their sources hold.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

use super::visible::is_unseen;

/// Bounds the memory for a log that is full of secrets. Shapes are still recognised beyond it.
const MAX_KNOWN: usize = 20_000;
/// A start shorter than this gives nothing away, and would match too much.
const MIN_START: usize = 3;
const MAX_START: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Private {
    Secret,
    Email,
    User,
}

impl Private {
    pub const ALL: [Self; 3] = [Self::Secret, Self::Email, Self::User];

    pub fn stand_in(self) -> &'static str {
        match self {
            Self::Secret => "[secret]",
            Self::Email => "[email]",
            Self::User => "[user]",
        }
    }
}

/// The first group of the pattern that takes part in a match is the private text, if `accepts` agrees.
struct Shape {
    private: Private,
    pattern: Regex,
    accepts: fn(&str) -> bool,
}

const PRIVATE_KEY: &str =
    r"-----\ ?BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY[A-Z\ ]*-----((?s:.+?))(?:-----\ ?END\ [A-Z0-9\ ]*PRIVATE\ KEY|$)";
/// What `tail` leaves of a key.
const KEY_END: &str =
    r"<edge>((?:[A-Za-z0-9+/]{40,}(?:\s|\\[nr])+)+(?:[A-Za-z0-9+/=]+(?:\s|\\[nr])+)?)-----END\ [A-Z0-9\ ]*PRIVATE\ KEY";
const TOKENS: &str = r"<edge>(
      sk-(?:ant|proj|or|svcacct|admin)-[\w-]{4,} | sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{8,} | whsec_\w{16,}
    | gh[pousr]_[A-Za-z0-9]{8,} | github_pat_\w{8,} | gl(?:pat|rt|dt)-[\w.-]{12,} | xox[a-z]-[\w-]{8,} | xapp-\d[\w-]{8,}
    | (?:AKIA|ASIA)[A-Z0-9]{12,} | AIza[\w-]{20,} | ya29\.[\w.-]{16,} | GOCSPX-[\w-]{16,}
    | (?:npm|hf|gsk|r8|sbp|shpat|dop_v1|lin_api|ntn)_[A-Za-z0-9]{24,} | (?:xai|pplx|tvly|nvapi)-[\w-]{28,} | pypi-Ag[\w-]{16,}
    | SG\.[\w-]{16,}\.[\w-]{16,} | hvs\.[\w-]{20,} | dapi[0-9a-f]{32} | AGE-SECRET-KEY-\w{16,} | \d{8,10}:AA[\w-]{30,}
    | eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)? )
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})";
const URL_LOGIN: &str = r#"://([^\s/:"'<>\\]*:[^\s/"<>\\]+|[\w.~%-]{16,})@"#;
const HEADER: &str = r#"(?i)(?:authorization|<edge>(?:set-)?cookie)\\*["']?\]?\ *[:=]\ *\\*["'`]?
    (?:(?:bearer|basic|token|digest|negotiate)\ +([^\s"'`\\]+(?:,\ [^\s\\]+)*) | ([^\s"'`\\]{8,}(?:\ [^\s"'`\\]*=[^\s"'`\\]*)*))"#;
const SECRET_NAME: &str = r"(?: pass(?:word|wd|phrase) | secret(?:_key_base)? | [a-z0-9][_.-]?token | [_.-](?:pass|pwd|pw|pat)
    | (?:api|access|secret|private|signing|encryption|master|license|account|auth|app|role)[_.-]?key | (?-i:_KEY|Pwd) | _auth
    | 비밀번호 | 암호 | パスワード | 密码 )";
/// In quotes that are themselves escaped, in quotes, or bare. A closing quote may have been cut off.
const VALUE: &str =
    r#"(?: \\+"([^"\n]*?)(?:\\+"|\n|$) | "((?:[^"\\\n]|\\.)*) | '([^'\n]*) | `([^`\n]*) | ([^\s"'`\\=>][^\s"'`\\]*) )"#;
const ASSIGNMENT: &str =
    r#"(?i)(?:<name>\\*["']?\]?[\ \t]*(?::=|=>|[:=：])[\ \t]* | <edge>token(?:=|\\*["']:\ ?))<value>"#;
const OPTION: &str = r"(?i)--[a-z-]*(?:password|passwd|token|secret|api-?key)\ +<value>";
const LOGIN_OPTION: &str = r#"<edge>curl\ [^\n]*?(?:-u|--user)[\ =]?\\*["']?([^\s"':]+:[^\s"'\\]+)
    | <edge>(?:mysql\w*\ [^\n]*?\ -p|sshpass\ -p\ ?)\\*["']?([^\s"'\\]+)"#;
/// Names that are as often something else, so the value must look the part.
const LIKELY: &str = r#"(?i)<edge>(?:(?:token|key|auth|sig|signature|credentials?)\\*["']?\ *[:=]\ *|bearer\ +)\\*["']?([\w+/=.%~-]{16,})
    | (?:password|passphrase|api\ key|token)\ (?:is\ )?["'`]?([^\s"'`\\]*[^\s"'`\\.,;)])"#;
/// A URL's password and host look like an address, and are passed over.
const EMAIL: &str =
    r#"://[^\s/:"'<>\\]*:[^\s/"<>\\]+@ | (?:\\[nrt])?([\w.+-]+(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})"#;
const HOME: &str = r#"(?: (?:^|[^\w.\]-]|<edge>[a-zA-Z]|/(?:var|usr|export|data|mnt|nfs)|\\[nrt])\\*/home | /Users )\\*/([\pL\pN_][\pL\pN_.@-]*)
    | (?i: (?:<edge>[a-z]:|\\)[\\/]+(?:users|home|documents\ and\ settings) | \\users )[\\/]+
      (?: ([\pL\pN_.-]+(?:\ [\pL\pN_.-]+){1,2})[\\/] | ([\pL\pN_][\pL\pN_.~-]*) )
    | (?i: %(?:2f|5c)(?:home|users)%(?:2f|5c) ) ((?:[\w.-]|%20)+)"#;
/// Harnesses name a project's folder after its path, with dashes for the separators.
const HOME_IN_NAME: &str = r"(?: [/\\-]Users | (?:^|[^\w-]|[/\\]-|-var)-home )-([\pL\pN_.]+) | --home-([\pL\pN_.]+)-";

static SHAPES: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let shape = |private, source: &str, accepts| {
        let source = source.replace("<name>", SECRET_NAME).replace("<value>", VALUE);
        // In JSON, the `n` of a line break stands right before the next word. Only ASCII makes a word, since Korean
        // and Japanese put their particles right next to it.
        let source = source.replace("<edge>", r"(?:(?-u:\b)|\\[nrt])").replace(r"\w", "[0-9A-Za-z_]");
        let pattern = Regex::new(&format!("(?x){source}")).expect("the pattern is a constant that the tests compile");
        Shape { private, pattern, accepts }
    };
    vec![
        shape(Private::Secret, PRIVATE_KEY, |_| true),
        shape(Private::Secret, KEY_END, |_| true),
        shape(Private::Secret, TOKENS, |_| true),
        shape(Private::Secret, URL_LOGIN, |_| true),
        shape(Private::Secret, HEADER, is_value),
        shape(Private::Secret, ASSIGNMENT, is_value),
        shape(Private::Secret, OPTION, |value| is_value(value) && !value.starts_with('-')),
        shape(Private::Secret, LOGIN_OPTION, is_value),
        shape(Private::Secret, LIKELY, looks_random),
        shape(Private::Email, EMAIL, is_address),
        shape(Private::User, HOME, |_| true),
        shape(Private::User, HOME_IN_NAME, |_| true),
    ]
});

/// Whether it is the secret itself, and not a type, a variable or a blank that stands for one.
fn is_value(value: &str) -> bool {
    const WORDS: [&str; 13] =
        ["", "true", "false", "null", "none", "nil", "undefined", "str", "string", "await", "new", "bearer", "basic"];
    const OPENINGS: [&str; 7] = ["${", "$(", "{{", "process.env", "os.environ", "os.getenv", "[secret]"];
    let word = value.trim_matches(|c: char| c.is_ascii_punctuation() || c.is_whitespace());
    let is_variable = value.starts_with('$') && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_format = value.starts_with('%') && word.len() == 1;
    !is_variable
        && !is_format
        && !WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
        && !OPENINGS.iter().any(|opening| value.starts_with(opening))
}

fn looks_random(value: &str) -> bool {
    value.len() >= 7
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// Git's login and the names of images for dense screens have the same shape.
fn is_address(text: &str) -> bool {
    !text.starts_with("git@") && !["@2x.", "@3x."].iter().any(|scale| text.contains(scale))
}

type Span = (Range<usize>, Private);

fn by_shape(text: &str) -> impl Iterator<Item = Span> {
    SHAPES.iter().flat_map(move |shape| {
        let groups = shape.pattern.captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next());
        groups.filter(|found| (shape.accepts)(found.as_str())).map(|found| (found.range(), shape.private))
    })
}

/// A text without colour codes and invisible characters, either of which can stand in the middle of a secret.
struct Plain {
    text: String,
    /// For each gap: its position here, and how many bytes have been left out up to its end.
    gaps: Vec<(usize, usize)>,
}

impl Plain {
    fn of(original: &str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut gaps = Vec::new();
        let mut rest = original;
        while let Some((at, c)) = rest.char_indices().find(|&(_, c)| c != '\r' && is_unseen(c)) {
            text.push_str(&rest[..at]);
            rest = &rest[at + c.len_utf8()..];
            if let Some(parameters) = rest.strip_prefix('[').filter(|_| c == '\x1b') {
                let end = parameters.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
                rest = end.strip_prefix(['m', 'K']).unwrap_or(rest);
            }
            gaps.push((text.len(), original.len() - rest.len() - text.len()));
        }
        text.push_str(rest);
        Self { text, gaps }
    }

    fn in_original(&self, range: Range<usize>) -> Range<usize> {
        let shift = |at| self.gaps[..self.gaps.partition_point(|&(gap, _)| gap <= at)].last().map_or(0, |gap| gap.1);
        range.start + shift(range.start)..range.end + shift(range.end.saturating_sub(1))
    }
}

/// The private values that some texts hold.
#[derive(Default)]
pub struct Known(BTreeMap<String, Private>);

impl Known {
    pub fn learn(&mut self, text: &str) {
        let plain = Plain::of(text);
        for (range, private) in by_shape(&plain.text) {
            // A key is quoted by the line.
            for line in plain.text[range].lines().flat_map(|line| line.split("\\n")) {
                let line = line.trim().trim_end_matches([',', ';']);
                if self.0.len() < MAX_KNOWN && line.len() >= MIN_START {
                    self.0.insert(line[..line.floor_char_boundary(MAX_START)].to_owned(), private);
                }
            }
        }
    }

    /// The start of a known value that an ellipsis has cut short.
    fn cut_at(&self, text: &str, end: usize) -> Option<Span> {
        let from = text.ceil_char_boundary(end.saturating_sub(MAX_START));
        let opens_word =
            |&at: &usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()) || text[..at].ends_with("\\n");
        let starts = text[from..end].char_indices().map(|(at, _)| from + at);
        starts.filter(|at| at + MIN_START <= end).filter(opens_word).find_map(|at| {
            let start = &text[at..end];
            let (value, &private) = self.0.range(start.to_owned()..).next()?;
            value.starts_with(start).then_some((at..end, private))
        })
    }
}

pub struct Redactor {
    known: Known,
    /// The known values that are distinctive enough to be taken out wherever they stand, with their kinds.
    repeats: Option<(AhoCorasick, Vec<Private>)>,
}

impl Redactor {
    pub fn new(known: Known) -> Self {
        let spellings = |(value, &private): (&String, &Private)| match private {
            Private::Secret if looks_random(value) => vec![(value.clone(), private)],
            // In a folder's name, nothing else tells where `ann-lee` ends and the project begins.
            Private::User if value.trim_matches('.').contains(['.', '-', '_', ' ']) => {
                vec![(value.clone(), private), (value.replace(['.', '_', ' '], "-"), private)]
            }
            _ => Vec::new(),
        };
        let (values, kinds): (Vec<_>, Vec<_>) = known.0.iter().flat_map(spellings).unzip();
        let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values);
        Self { known, repeats: searcher.ok().map(|searcher| (searcher, kinds)) }
    }

    pub fn redact(&self, text: &str) -> String {
        self.redact_start(text, text.len())
    }

    /// The first `end` bytes. The rest serves to recognise what is cut there.
    pub fn redact_start(&self, text: &str, end: usize) -> String {
        let end = text.floor_char_boundary(end);
        let plain = Plain::of(text);
        let mut spans = self.spans(&plain.text);
        spans.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut out = String::with_capacity(end);
        let mut written = 0;
        for (range, private) in spans.into_iter().map(|(range, private)| (plain.in_original(range), private)) {
            if (written..end).contains(&range.start) {
                out.push_str(&text[written..range.start]);
                out.push_str(private.stand_in());
            } else if range.start >= written {
                break;
            }
            written = written.max(range.end);
        }
        out + text.get(written..end).unwrap_or_default()
    }

    fn spans(&self, text: &str) -> Vec<Span> {
        let mut spans: Vec<Span> = by_shape(text).collect();
        if let Some((searcher, kinds)) = &self.repeats {
            spans.extend(searcher.find_iter(text).map(|found| (found.range(), kinds[found.pattern().as_usize()])));
        }
        // A quotation has a few cuts; a text of nothing but ellipses must not take long.
        spans.extend(text.match_indices('…').take(16).filter_map(|(at, _)| self.known.cut_at(text, at)));
        spans
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::text::brief::excerpt;

    /// Tokens are put together at run time, so that no scanner takes this file for a leak.
    const TAIL: &str = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6";

    fn knowing(text: &str) -> Redactor {
        let mut known = Known::default();
        known.learn(text);
        Redactor::new(known)
    }

    fn assert_redacts(cases: &[(&str, &str)]) {
        let redactor = knowing("");
        for (text, expected) in cases {
            assert_eq!(redactor.redact(&text.replace("TAIL", TAIL)), *expected, "{text}");
        }
    }

    #[test]
    fn tokens_and_keys_go_by_their_shape() {
        assert_redacts(&[
            ("use ghp_TAIL, sk-ant-api03-TAIL or xoxb-1-TAIL.", "use [secret], [secret] or [secret]."),
            (r"one\nAIzaTAIL\ntwo", r"one\n[secret]\ntwo"),
            ("키는hf_TAIL입니다", "키는[secret]입니다"),
            ("eyJTAIL.eyJTAIL.TAIL ok", "[secret] ok"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nTAIL\n-----END RSA PRIVATE KEY-----\nok",
                "-----BEGIN RSA PRIVATE KEY-----[secret]-----END RSA PRIVATE KEY-----\nok",
            ),
            ("-----BEGIN PRIVATE KEY----- TAIL TA", "-----BEGIN PRIVATE KEY-----[secret]"),
            ("TAILTAIL\nab==\n-----END PRIVATE KEY-----", "[secret]-----END PRIVATE KEY-----"),
        ]);
    }

    #[test]
    fn credentials_go_by_where_they_stand() {
        assert_redacts(&[
            ("postgres://app:p@ss@db.internal/x", "postgres://[secret]@db.internal/x"),
            ("-H 'Authorization: Bearer abc' url", "-H 'Authorization: Bearer [secret]' url"),
            (r#"{"authorization":"Basic YTpi"}"#, r#"{"authorization":"Basic [secret]"}"#),
            ("Cookie: session=abc; theme=dark\nHost: x", "Cookie: [secret]\nHost: x"),
            ("DB_PASSWORD=hunter AWS_SECRET_ACCESS_KEY=a/b+c", "DB_PASSWORD=[secret] AWS_SECRET_ACCESS_KEY=[secret]"),
            (r#"{"password": "two \"words", "user": "x"}"#, r#"{"password": "[secret]", "user": "x"}"#),
            (r#""{\"apiKey\":\"abc\",\"n\":1}""#, r#""{\"apiKey\":\"[secret]\",\"n\":1}""#),
            ("client_secret: abc\nport: 1", "client_secret: [secret]\nport: 1"),
            ("login --password abc --force", "login --password [secret] --force"),
            ("curl -s -u me:abc host", "curl -s -u [secret] host"),
            ("the password is hunter22.", "the password is [secret]."),
            ("비밀번호: abc", "비밀번호: [secret]"),
            ("\x1b[31mAPI_KEY\x1b[m\x1b[K=abc\u{200B}def\x1b[m", "\x1b[31mAPI_KEY\x1b[m\x1b[K=[secret]\x1b[m"),
        ]);
    }

    #[test]
    fn people_go_from_addresses_and_home_paths() {
        assert_redacts(&[
            ("Author: <a.b+c@mail.example.org>.", "Author: <[email]>."),
            ("/home/kim/app and file:///Users/김/x", "/home/[user]/app and file:///Users/[user]/x"),
            (
                r"C:\Users\nora\x c:\\users\\Ann Lee\\x C:/Users/kim",
                r"C:\Users\[user]\x c:\\users\\[user]\\x C:/Users/[user]",
            ),
            (r"/mnt/c/Users/kim/x a\n/home/kim", r"/mnt/c/Users/[user]/x a\n/home/[user]"),
            ("projects/-Users-kim-app/a.jsonl", "projects/-Users-[user]-app/a.jsonl"),
            ("-home-kim-app sessions/--home-kim-app--", "-home-[user]-app sessions/--home-[user]-app--"),
            ("C--Users-kim-app %2Fhome%2Fkim%2Fapp", "C--Users-[user]-app %2Fhome%2F[user]%2Fapp"),
        ]);
    }

    #[test]
    fn ordinary_text_stays() {
        let texts = [
            "max_tokens=4096, input_tokens: 12, Unexpected token: }",
            "token=%s, apiKey = await load(), password: string; token=$TOKEN; API_KEY=${KEY}; secret = process.env.SECRET",
            "src/app/home/page.tsx --home-dir my-home-page https://host:8080/users/7",
            "git@github.com:a/b.git react@18.2.0 logo@2x.png task-runner-with-a-long-name",
            "commit 3f786850e387550fdab836ed7e6dc881de23001b; 3 passed: ok; the password is wrong",
        ];
        assert_redacts(&texts.map(|text| (text, text)));
    }

    #[test]
    fn what_was_learned_goes_wherever_it_stands() {
        let redactor = knowing("PGPASSWORD=tr0ub4dor in /Users/ann.lee/app, secret: plain");
        assert_eq!(redactor.redact("typed tr0ub4dor, a plain word"), "typed [secret], a plain word");
        assert_eq!(redactor.redact("p/-Users-ann-lee-app"), "p/-Users-[user]-app");
    }

    #[test]
    fn no_cut_leaves_the_start_of_a_secret() {
        let text = format!("see https://deploy:zq9xw7@host sk-{TAIL} mail zq9.person@example.org");
        let unaware = knowing("");
        let aware = knowing(&text);
        for end in 1..text.len() {
            for cut in [unaware.redact_start(&text, end), aware.redact(&excerpt(&text, end))] {
                assert!(!cut.contains("zq9") && !cut.contains("a1B"), "{cut}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn any_text_can_be_cut_anywhere(
            text in "(password=|/home/|a@b\\.cc|\x1b\\[1m|\u{200B}|…|등|\"|\\\\|x1| ){0,14}", end in 0..80usize
        ) {
            let redactor = knowing(&text);
            prop_assert!(redactor.redact(&text).starts_with(&redactor.redact_start(&text, end)));
        }
    }
}
