//! Finds the sentences of a Markdown reply that speak in the model's own voice.

use super::tokens::enclosed;

/// A summary stands at the start or the end of a reply. The middle of a very long one is a document.
const MOST_SENTENCES: usize = 400;
const LONGEST_SENTENCE: usize = 1200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Heading,
    Paragraph,
    /// In a list or a table, which takes its mood from what leads into it.
    Item,
    /// After a ticked box.
    Ticked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sentence<'a> {
    pub text: &'a str,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Prose<'a> {
    pub sentences: Vec<Sentence<'a>>,
    /// The lines of code blocks and block quotes.
    pub quoted: Vec<&'a str>,
}

pub fn prose(reply: &str) -> Prose<'_> {
    let mut prose = Prose::default();
    let mut in_code = false;
    for line in reply.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line.starts_with("```") || line.starts_with("~~~") {
            in_code = !in_code;
        } else if in_code || line.starts_with('>') {
            prose.quoted.push(line.trim_start_matches(['>', ' ']));
        } else if let Some((place, text)) = unmark(line) {
            prose.sentences.extend(sentences(text).map(|text| Sentence { text, place }));
        }
    }
    if prose.sentences.len() > MOST_SENTENCES {
        prose.sentences.drain(MOST_SENTENCES / 2..prose.sentences.len() - MOST_SENTENCES / 2);
    }
    prose
}

/// A line without its list or heading mark. Nothing for an open box, which is still to do.
fn unmark(line: &str) -> Option<(Place, &str)> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_number =
        [". ", ") "].iter().find_map(|mark| numbered.strip_prefix(mark)).filter(|_| numbered.len() < line.len());
    match ["- ", "* ", "+ ", "• ", "・", "|"].iter().find_map(|mark| line.strip_prefix(mark)).or(after_number) {
        Some(item) if item.starts_with("[ ]") => None,
        Some(item) => Some(item.strip_prefix("[x]").map_or((Place::Item, item), |ticked| (Place::Ticked, ticked))),
        None if line.starts_with("##") || line.starts_with("# ") => {
            Some((Place::Heading, line.trim_start_matches('#')))
        }
        None => Some((Place::Paragraph, line)),
    }
}

fn sentences(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (sentence, rest) = line.split_at(sentence_length(line));
        line = rest;
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}

fn sentence_length(line: &str) -> usize {
    let mut at = 0;
    while let Some(c) = line[at..].chars().next().filter(|_| at < LONGEST_SENTENCE) {
        if c.is_ascii_alphanumeric() || c == ' ' {
            at += 1;
            continue;
        }
        at += enclosed(&line[at..]).unwrap_or(c.len_utf8());
        let ends_word = || {
            line[at..].trim_start_matches('*').starts_with(' ')
                && !line[..at].ends_with(".g.")
                && !line[..at].ends_with(".e.")
        };
        if matches!(c, '。' | '！' | '？') || matches!(c, '.' | '!' | '?') && ends_word() {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_quotes_and_open_boxes_are_not_the_models_voice() {
        let reply = "## Done\nSee `a. b` in v1.2. 完了。\n```\nAll pass\n```\n> They pass\n- [ ] deploy\n1. Next";
        let prose = prose(reply);
        let texts: Vec<_> = prose.sentences.iter().map(|sentence| sentence.text).collect();
        assert_eq!(texts, ["Done", "See `a. b` in v1.2.", "完了。", "Next"]);
        assert_eq!(prose.quoted, ["All pass", "They pass"]);
    }
}
