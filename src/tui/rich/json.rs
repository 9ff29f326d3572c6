//! Indents JSON and colours its keys. Only white space changes: every token stays as the log spells it.

use ratatui::style::Style;

use super::Rich;
use crate::tui::theme::{Role, Theme};

/// Deeper nesting than this is indented no further, which keeps the output linear in the input.
const MAX_DEPTH: usize = 16;

pub fn render(json: &str, theme: &Theme) -> Rich {
    let mut out = Rich::default();
    let mut depth = 0usize;
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(MAX_DEPTH)));
    let mut rest = json.trim();
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        rest = after.trim_start();
        let punctuation = match token {
            "{" | "[" => {
                depth += 1;
                format!("{token}{}", new_line(depth))
            }
            "}" | "]" => {
                depth = depth.saturating_sub(1);
                format!("{}{token}", new_line(depth))
            }
            "," => format!(",{}", new_line(depth)),
            ":" => ": ".to_owned(),
            _ => {
                out.push(token, if rest.starts_with(':') { theme[Role::Tool] } else { Style::new() });
                continue;
            }
        };
        out.push(&punctuation, theme[Role::Muted]);
    }
    out
}

fn token_length(text: &str) -> usize {
    const PUNCTUATION: [char; 6] = ['{', '}', '[', ']', ',', ':'];
    if text.starts_with("{}") || text.starts_with("[]") {
        return 2;
    }
    if !text.starts_with('"') {
        return text.find(PUNCTUATION).map_or(text.len(), |at| text[..at].trim_end().len().max(1));
    }
    let mut is_escaped = false;
    let closing = text.bytes().skip(1).position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |at| at + 2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tokens_keep_their_spelling() {
        let rich =
            super::render(r#"{"a":[1.10, "x\\",{}], "b":"\ud83d,\""}"#, &crate::tui::theme::load(None).unwrap()[0]);
        assert_eq!(rich.text(), "{\n  \"a\": [\n    1.10,\n    \"x\\\\\",\n    {}\n  ],\n  \"b\": \"\\ud83d,\\\"\"\n}");
    }
}
