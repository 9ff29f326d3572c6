//! Private keys in PEM armour. A header with no key material after it only names a key, and hides nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::{Span, pattern};

/// An RSA key of 16,384 bits takes 13 kB.
const MAX_KEY_BYTES: usize = 32 << 10;

static BEGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"-{4,5}\ ?BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY[A-Z\ ]*-{4,5}"));
/// Lines of base64, and a shorter last one. Line numbers, quotes, escapes and the marks of a diff may stand between.
static BODY: LazyLock<Regex> = LazyLock::new(|| {
    let gap = r#"(?: \\+[nr] | [\s"'`,+\#*>|→:\\/-] | \b[0-9]{1,6}\b )"#;
    let header = r"(?: Proc-Type | DEK-Info | Version | Comment ): [^\n\\]*";
    pattern(&format!(
        r"^(?P<lines> (?: {gap} | {header} )* (?: {gap}* [A-Za-z0-9+/]{{16,}}=* )+ )
        (?: (?P<closed> (?: {gap}+ [A-Za-z0-9+/=]+ ){{0,2}}? {gap}*? ) -{{4,5}}\ ?END
          | (?P<last> {gap}+ (?: [A-Za-z0-9+/]+=+ | [A-Za-z0-9+/]+$ ) ) )?"
    ))
});
/// What `tail` leaves of a key.
static TAIL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b( (?:[A-Za-z0-9+/]{40,}\s+)+ (?:[A-Za-z0-9+/=]+\s+)? ) -----END\ [A-Z0-9\ ]*PRIVATE\ KEY")
});

pub fn keys(text: &str) -> Vec<Span> {
    if !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    let bodies = BEGIN.find_iter(text).filter_map(|header| {
        let rest = &text[header.end()..];
        let body = BODY.captures(&rest[..rest.floor_char_boundary(MAX_KEY_BYTES)])?;
        let end = ["closed", "last", "lines"].into_iter().find_map(|group| body.name(group))?.end();
        Some(header.end()..header.end() + end)
    });
    let tails = TAIL.captures_iter(text).filter_map(|groups| Some(groups.get(1)?.range()));
    bodies.chain(tails).map(Span::likely).collect()
}
