//! A text as it reads: without colour codes and invisible characters, and then with each layer of escapes undone.

use std::sync::LazyLock;

use regex::Regex;

use super::{Span, pattern};
use crate::text::mapped::Mapped;
use crate::text::visible::{COLOUR_CODE, is_unseen};

/// JSON in a shell command in a call's arguments is three deep.
const MAX_DEPTH: usize = 3;

static UNSEEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"{COLOUR_CODE} | [^\t\n\x20-\x7e\p{{L}}] | \p{{DI}}")));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\\[nrt"'/\\] | \\u00[0-7][[:xdigit:]] | %[2-7][[:xdigit:]] | &(?:quot|apos|amp|lt|gt|\#39|\#34);"#)
});

/// What `find` finds in any layer, as ranges of the text itself.
pub fn search(text: &str, find: &mut impl FnMut(&str) -> Vec<Span>) -> Vec<Span> {
    search_from(0, text, find)
}

fn search_from(depth: usize, text: &str, find: &mut impl FnMut(&str) -> Vec<Span>) -> Vec<Span> {
    let seen = Mapped::new(text, &UNSEEN, |found| found.starts_with(is_unseen).then_some(""));
    let mut spans = find(&seen.text);
    if depth < MAX_DEPTH {
        let unescaped = Mapped::new(&seen.text, &ESCAPE, |escape| unescape(escape).map(String::from));
        if unescaped.is_changed() {
            let inner = search_from(depth + 1, &unescaped.text, find);
            spans.extend(inner.into_iter().map(|span| in_original(span, &unescaped)));
        }
    }
    spans.into_iter().map(|span| in_original(span, &seen)).collect()
}

fn in_original(span: Span, mapped: &Mapped) -> Span {
    Span { range: mapped.original_range(span.range), ..span }
}

fn unescape(escape: &str) -> Option<char> {
    if let Some(hex) = escape.strip_prefix('%').or_else(|| escape.strip_prefix(r"\u00")) {
        return u8::from_str_radix(hex, 16).ok().map(char::from);
    }
    match escape {
        r"\n" => Some('\n'),
        r"\r" => Some('\r'),
        r"\t" => Some('\t'),
        "&quot;" | "&#34;" => Some('"'),
        "&apos;" | "&#39;" => Some('\''),
        "&amp;" => Some('&'),
        "&lt;" => Some('<'),
        "&gt;" => Some('>'),
        _ => escape.chars().next_back(),
    }
}
