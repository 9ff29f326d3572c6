//! Finds the sentences of a Markdown reply that speak in the model's own voice.

use super::tokens::enclosed;
use crate::text::bytes::{ByteSet, lines};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Heading,
    Paragraph,
    /// In a list, which takes its mood from what leads into it.
    Item,
    /// After a tick or a ticked box.
    Ticked,
    /// In a table, or in a block that is not code. It can own up to a failure, and claims nothing.
    Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sentence<'a> {
    pub text: &'a str,
    pub place: Place,
}

/// A fenced block.
#[derive(Debug)]
pub struct Block<'a> {
    /// The sentence just before it.
    pub lead_in: &'a str,
    /// What stands after the opening fence.
    pub language: &'a str,
    pub lines: Vec<&'a str>,
}

#[derive(Debug, Default)]
pub struct Prose<'a> {
    pub sentences: Vec<Sentence<'a>>,
    pub blocks: Vec<Block<'a>>,
}

pub fn prose(reply: &str) -> Prose<'_> {
    let mut prose = Prose { sentences: Vec::with_capacity(reply.len() / 32), blocks: Vec::new() };
    let mut block: Option<Block> = None;
    for line in lines(reply).map(str::trim).filter(|line| !line.is_empty()) {
        let fence = line.strip_prefix("```").or(line.strip_prefix("~~~"));
        match (&mut block, fence) {
            (Some(_), Some(_)) => prose.blocks.extend(block.take()),
            (Some(block), None) => {
                block.lines.push(line);
                if matches!(block.language, "" | "text" | "console" | "bash" | "sh") {
                    prose.sentences.push(Sentence { text: line, place: Place::Row });
                }
            }
            (None, Some(language)) => {
                let lead_in = prose.sentences.last().map_or("", |sentence| sentence.text);
                block = Some(Block { lead_in, language, lines: Vec::new() });
            }
            (None, None) => {
                let Some((place, text)) = unmark(line) else { continue };
                prose.sentences.extend(sentences(text).map(|text| Sentence { text, place }));
            }
        }
    }
    prose
}

/// The sentence with which a reply's prose ends, after the one before it. `None` if it ends in a list, a table or code.
pub fn last_sentences(reply: &str) -> Option<(&str, &str)> {
    let sentences = prose(reply).sentences;
    let (last, earlier) = sentences.split_last()?;
    let is_the_end = last.place == Place::Paragraph && reply.trim_end().ends_with(last.text);
    is_the_end.then(|| (earlier.last().map_or("", |lead| lead.text), last.text))
}

/// A line without its list or heading mark. Nothing for a quotation, or for an open box, which is still to do.
fn unmark(line: &str) -> Option<(Place, &str)> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_number =
        [". ", ") "].iter().find_map(|mark| numbered.strip_prefix(mark)).filter(|_| numbered.len() < line.len());
    let item = ["- ", "* ", "+ ", "• ", "・"].iter().find_map(|mark| line.strip_prefix(mark)).or(after_number);
    let text = item.unwrap_or(line).trim_start();
    let place = match text.chars().next()? {
        '>' | '☐' | '□' => return None,
        '[' if text.starts_with("[ ]") => return None,
        '[' if text.starts_with("[x]") => return Some((Place::Ticked, &text["[x]".len()..])),
        '#' if text.trim_start_matches('#').starts_with(' ') => {
            return Some((Place::Heading, text.trim_start_matches('#')));
        }
        '|' => Place::Row,
        _ if !text.is_ascii() && text.contains(['✅', '✓', '✔']) => Place::Ticked,
        _ if item.is_some() => Place::Item,
        _ => Place::Paragraph,
    };
    Some((place, text))
}

fn sentences(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (sentence, rest) = line.split_at(sentence_length(line));
        line = rest;
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}

fn sentence_length(line: &str) -> usize {
    // What can end a sentence or open a quotation: in ASCII, and as the first byte of a longer character.
    static MARKS: ByteSet = ByteSet::of(b".!?`\"\xe2\xe3\xef");
    let mut at = 0;
    loop {
        at += MARKS.gap(&line.as_bytes()[at..]);
        let Some(c) = line[at..].chars().next() else { break };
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
        assert_eq!(texts, ["Done", "See `a. b` in v1.2.", "完了。", "All pass", "Next"]);
        assert_eq!((prose.blocks[0].lead_in, &prose.blocks[0].lines[..]), ("完了。", &["All pass"][..]));
    }
}
