use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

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

fn forms(table: &str) -> impl Iterator<Item = String> {
    table.lines().filter(|line| !line.starts_with("// ")).map(|line| line.replace('⏎', "\n"))
}

/// Each value must go from the form, from the form inside JSON, and then from a sentence that repeats it.
fn assert_hidden(table: &str, values: &[&str]) {
    let mut leaks = Vec::new();
    for form in forms(table) {
        for value in values {
            let text = format!("first line\n{}\nlast line", form.replace('§', value));
            for text in [serde_json::json!({"text": text}).to_string(), text.replace('\n', "\r\n"), text] {
                let redacted = knowing("").redact(&text);
                let repeat = knowing(&text).redact(&format!("I typed {value} there"));
                let is_repeat_left = repeat.contains(value) && !form.contains("a/§") && !form.contains("§#");
                if redacted.contains(&value[..4]) || !redacted.contains("last line") || is_repeat_left {
                    leaks.push(format!("{redacted:?}, then {repeat:?}"));
                }
            }
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

#[test]
fn any_value_goes_from_beside_the_name_of_a_secret() {
    let table = include_str!("../../../tests/fixtures/redaction/any-value.txt");
    assert_hidden(table, &["marzipan", "zq9Xw7kp", "Winter2031!", "plum-otter-42"]);
}

#[test]
fn a_value_like_a_password_goes_from_less_certain_places() {
    assert_hidden(include_str!("../../../tests/fixtures/redaction/odd-value.txt"), &["zq9Xw7kp3v", "8fz2k1qx9b7w"]);
}

#[test]
fn ordinary_text_stays() {
    let texts = forms(include_str!("../../../tests/fixtures/redaction/harmless.txt"));
    let texts = texts.flat_map(|text| [serde_json::json!({"text": text}).to_string(), text]);
    let changed = texts.filter_map(|text| Some(knowing(&text).redact(&text)).filter(|redacted| *redacted != text));
    assert_eq!(changed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn random_tokens_go_whatever_their_alphabet_and_prefix() {
    const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
    const TRIES: usize = 200;
    let base36 = format!("{LOWER}0123456789");
    let base62 = format!("{base36}{}", LOWER.to_uppercase());
    let kinds = [
        ("", base62.clone(), 24),
        ("acme_live_", base62.clone(), 32),
        ("", format!("{base62}+/"), 40),
        ("https://example.org/hook/", format!("{base62}-_"), 43),
        ("", base36.to_uppercase(), 32),
        ("v1.", base36, 32),
        ("acme-", "0123456789abcdef".into(), 32),
        ("", "0123456789abcdef".into(), 48),
        ("", format!("{base62}!#$%^&*"), 24),
    ];
    let redactor = knowing("");
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for (prefix, alphabet, length) in kinds {
        let mut is_left = || {
            let mut letter = || char::from(alphabet.as_bytes()[rng.next_u32() as usize % alphabet.len()]);
            let token: String = (0..length).map(|_| letter()).collect();
            let redacted = redactor.redact(&format!("got {prefix}{token} back"));
            (0..=length / 2).any(|start| redacted.contains(&token[start..start + length / 2]))
        };
        let left = (0..TRIES).filter(|_| is_left()).count();
        assert!(left <= TRIES / 100, "{left} of {length} from {alphabet}");
    }
}

#[test]
fn a_private_key_goes_up_to_where_it_ends() {
    assert_redacts(&[
        ("-----BEGIN PRIVATE KEY-----\nTAIL\nab==\nthen prose", "-----BEGIN PRIVATE KEY-----[secret]\nthen prose"),
        (
            "1→-----BEGIN EC PRIVATE KEY-----\n2→TAIL\n3→ab==\n4→-----END EC PRIVATE KEY-----",
            "1→-----BEGIN EC PRIVATE KEY-----[secret]-----END EC PRIVATE KEY-----",
        ),
    ]);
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
