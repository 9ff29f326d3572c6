//! Splits a line into logfmt's pairs and the bare words among them.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// A quoted text, which may be cut short; a bare one; or a separator.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?<quoted>(?:[^"\\]|\\.)*)"? | [^"=\ ]+ | [=\ ]"#));

/// Both are without their quotation marks.
#[derive(Debug, Default, PartialEq)]
pub struct Pair {
    pub key: String,
    /// `None` for a bare word.
    pub value: Option<String>,
}

/// Of `a=b=c`, as in a URL with a query, the last two count. A word with nothing before an `=` is left out.
pub fn parse(line: &str) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut key = None;
    let mut text = String::new();
    let mut is_malformed = false;
    for token in TOKEN.captures_iter(&format!("{line} ")) {
        match (token.name("quoted"), &token[0]) {
            (Some(quoted), _) => text.push_str(&unescape(quoted.as_str())),
            (None, "=") => {
                is_malformed |= text.is_empty();
                key = Some(std::mem::take(&mut text));
            }
            (None, " ") => {
                let pair = Pair::new(key.take(), std::mem::take(&mut text));
                pairs.extend(pair.filter(|_| !is_malformed));
                is_malformed = false;
            }
            (None, bare) => text.push_str(bare),
        }
    }
    // A quotation that is never closed has taken the space that ends the line.
    text.pop();
    pairs.extend(Pair::new(key, text).filter(|_| !is_malformed));
    pairs
}

impl Pair {
    fn new(key: Option<String>, text: String) -> Option<Self> {
        match key {
            Some(key) => Some(Self { key, value: Some(text) }),
            None => (!text.is_empty()).then_some(Self { key: text, value: None }),
        }
    }
}

/// Other escapes stay as they are written.
fn unescape(quoted: &str) -> String {
    let pieces = quoted.split(r"\\").map(|piece| piece.replace("\\\"", "\""));
    pieces.collect::<Vec<_>>().join("\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Vec<String> {
        let spelt = |pair: Pair| pair.value.map_or(pair.key.clone(), |value| format!("{}:{value}", pair.key));
        parse(line).into_iter().map(spelt).collect()
    }

    #[test]
    fn pairs_stand_among_words_and_quotations() {
        assert_eq!(
            parsed(r#"call  "a b" tool=x msg="it \"broke\"\n""#),
            ["call", "a b", "tool:x", r#"msg:it "broke"\n"#]
        );
        assert_eq!(parsed("a == b url=/x?id=7"), ["a", "b", "/x?id:7"]);
        assert_eq!(parsed(r#"msg="cut sh"#), ["msg:cut sh"]);
    }

    #[test]
    fn a_value_may_end_in_a_backslash() {
        assert_eq!(parsed(r#"dir="C:\\work\\" status=failed"#), [r"dir:C:\work\", "status:failed"]);
    }
}
