//! Where a preview of a text begins: past the wrappers and headers that every text of its kind has.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A header longer than this is content.
const MAX_HEADER: usize = 512;
/// How much of a text is enough to find it in its wrapper.
const PROBE_CHARS: usize = 24;

/// The text from its first line with words of its own, without wrapping tags, rules or the lone brace of an object.
pub fn gist(text: &str) -> &str {
    let mut rest = text.trim();
    while let Some(inner) = inside_tag(rest).or_else(|| after_rule(rest)) {
        rest = inner.trim();
    }
    if rest.is_empty() { text.trim() } else { rest }
}

/// What a bare tag such as `<system-reminder>` wraps. One with attributes, or one of several on a line, says something.
fn inside_tag(text: &str) -> Option<&str> {
    let (name, after) = text.strip_prefix('<')?.split_once('>')?;
    let is_name =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let closing = format!("</{name}>");
    let inner = after.strip_suffix(&closing).unwrap_or(after);
    (is_name && !inner.lines().next().is_some_and(|line| line.contains(&closing))).then_some(inner)
}

/// After a line with no letter or digit.
fn after_rule(text: &str) -> Option<&str> {
    let (line, after) = text.split_once('\n')?;
    (!has_words(line)).then_some(after)
}

pub fn has_words(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
}

/// The words of Markdown without its marks. Stars inside a word stay, since they may be part of a glob or a password.
pub fn without_markdown(markdown: &str) -> String {
    let mut text = String::new();
    let mut copied_to = 0;
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let is_inside_word = || markdown[..range.start].ends_with(|c: char| c.is_ascii_alphanumeric());
        match event {
            Event::End(TagEnd::Paragraph) => text.push(' '),
            _ if range.end <= copied_to => {}
            Event::Start(Tag::Emphasis | Tag::Strong) if is_inside_word() => {
                text += &markdown[range.clone()];
                copied_to = range.end;
            }
            Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => text += &words,
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) | Event::Start(_) => {}
            _ => text.push(' '),
        }
    }
    text
}

/// The part of a wrapped text at which its content begins, if a header stands before that.
pub fn after_header<'a>(wrapped: &'a str, content: &str) -> Option<&'a str> {
    let first_line = content.trim_start().lines().next()?;
    let probe: String = first_line.chars().take(PROBE_CHARS).collect();
    let starts = wrapped.match_indices(&probe).map(|(at, _)| at).take_while(|&at| at <= MAX_HEADER);
    let starts_line = |&at: &usize| wrapped[..at].trim_end_matches([' ', '\t']).ends_with('\n');
    let mut starts = starts.peekable();
    starts.next_if_eq(&0).is_none().then(|| starts.find(starts_line)).flatten().map(|at| &wrapped[at..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preview_skips_tags_and_rules_but_never_all() {
        assert_eq!(gist("<reminder>\n---\nname: deploy\n---"), "name: deploy\n---");
        assert_eq!(gist("{\n  \"id\": 7\n}"), "\"id\": 7\n}");
        assert_eq!(gist("<skill name=\"x\">body"), "<skill name=\"x\">body");
        assert_eq!(gist("<empty>\n"), "<empty>");
        assert_eq!(gist("<error>\nNo such file.\n</error>"), "No such file.");
        assert_eq!(gist("<env>\n<cwd>/app</cwd>\n<os>"), "<cwd>/app</cwd>\n<os>");
    }

    #[test]
    fn markdown_loses_its_marks_and_keeps_its_words() {
        assert_eq!(without_markdown("## Done\n**All** `42` [tests](a.md) pass").trim(), "Done All 42 tests pass");
        assert_eq!(without_markdown("use k7*Qx*9z\n\nnow").trim(), "use k7*Qx*9z now");
    }

    #[test]
    fn content_is_found_at_the_start_of_a_line_after_a_header() {
        let wrapped = "Wall time: 0.1\nExit code: 0\nOutput:\n0 problems";
        assert_eq!(after_header(wrapped, "0 problems"), Some("0 problems"));
        assert_eq!(after_header("0\nWall time: 0\n0", "0"), None);
        assert_eq!(after_header(wrapped, ""), None);
    }
}
