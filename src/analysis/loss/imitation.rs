//! Replies that imitate something else: a call that nothing ran, or the user's own approval.

use std::rc::Rc;

use super::words::{WORDS, names_in};
use super::{PROMPT_BYTES, is_models_call, is_talk, prompt_of, rest_of_turn};
use crate::session::{Evidence, ItemId, Kind, Marks, Part, Session};
use crate::text::bytes::lines;

/// How far from a reply a tool of some name is looked for, where the log lists none.
const MAX_LOOKBACK: usize = 1024;

/// A call that a reply spells out in place of making it.
pub struct TextCall {
    /// From its first line on.
    pub text: String,
    /// Whether a real call followed before the next prompt.
    pub went_on: bool,
}

/// `text` reads the reply.
pub fn text_call(session: &Session, reply: ItemId, text: impl FnOnce() -> Rc<String>) -> Option<TextCall> {
    let item = &session[reply];
    let next = session[item.thread].after(reply).iter().copied().find(|&id| is_talk(&session[id]));
    let has_call =
        next.is_some_and(|next| session[next].kind == Kind::ToolCall && session[next].request() == item.request());
    if has_call || item.is(Marks::ABORTED | Marks::SYNTHETIC) {
        return None;
    }
    let text = text();
    if !text.bytes().any(|byte| b"<{[(:".contains(&byte)) {
        return None;
    }
    let prose = block_to_run(&text).map_or_else(|| outside_code(&text), str::to_owned);
    let words = &WORDS.replies;
    let find = |text: &str| find_call(session, reply, text);
    find(&prose)?;
    let is_mention = |line: &&str| find(line).is_some_and(|at| is_mention(line, at));
    let prose: String = prose.split_inclusive('\n').filter(|line| !is_mention(line)).collect();
    let at = find(&prose)?;
    let is_answered = next.is_some_and(|next| match session[next].kind {
        Kind::ToolResult => true,
        _ => words.observation.is_in(&session.read_start(next, Part::Content, PROMPT_BYTES)),
    });
    let prompt = prompt_of(session, reply);
    let is_topic = words.asks_for_example.is_in(&prompt) || words.call_markup.is_in(&prompt);
    if is_answered || is_topic || !may_have_tools(session, reply) {
        return None;
    }
    let start = prose[..at].rfind('\n').map_or(0, |end| end + 1);
    let went_on = rest_of_turn(session, reply).any(|id| is_models_call(&session[id]));
    Some(TextCall { text: prose[start..].to_owned(), went_on })
}

/// Where a text has the markup of a call, or else the name of a tool in the shape of one.
fn find_call(session: &Session, reply: ItemId, text: &str) -> Option<usize> {
    let words = &WORDS.replies;
    words.call_markup.range_in(text).map(|found| found.start).or_else(|| {
        let name = names_in(&words.call_by_name, text).find(|name| is_tool(session, reply, name))?;
        let at = name.as_ptr() as usize - text.as_ptr() as usize;
        let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
        Some(text[line..at].find('{').map_or(at, |brace| line + brace))
    })
}

/// Whether a line speaks about the call that starts at `at`: in a heading, a list or a table, or as a part of a sentence.
fn is_mention(line: &str, at: usize) -> bool {
    const SENTENCE_ENDS: [char; 6] = ['.', '!', '?', '。', '！', '？'];
    let (lead, call) = line.split_at(at);
    let is_in_sentence = !lead.trim().is_empty() && !lead.trim_end().ends_with(SENTENCE_ENDS);
    let has_arguments = call.contains('{') || call.contains("><");
    let ends_sentence = call.trim_end().ends_with(SENTENCE_ENDS) || call.trim_end().ends_with([':', '：']);
    let is_word = |word: &str| word.trim_end_matches(')').chars().all(char::is_alphabetic);
    let ends_in_word = call.split_whitespace().skip(1).last().is_some_and(is_word);
    let is_in_prose = if has_arguments { is_in_sentence && ends_sentence } else { ends_sentence || ends_in_word };
    is_in_prose || WORDS.replies.list_item.is_in(lead)
}

/// The line in which a reply approves its own plan in the user's name, and the call that follows.
pub fn invented_approval(session: &Session, reply: ItemId) -> Option<(String, ItemId)> {
    let call = rest_of_turn(session, reply).find(|&id| is_talk(&session[id]))?;
    if !is_models_call(&session[call]) {
        return None;
    }
    let words = &WORDS.replies;
    let text = session.read(reply, Part::Content);
    if memchr::memchr2(b'\n', b'?', text.as_bytes()).is_none() || !words.approval.is_in(&text) {
        return None;
    }
    let prose = outside_code(&text);
    let found = words.approval.regex().find(prose.as_bytes())?;
    let line = prose.get(found.range())?.trim_start_matches('?').trim();
    let before = &prose[..found.end() - line.len()];
    // The model may be quoting what the user did say.
    let bare = |text: &str| text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let said = bare(line.rsplit([':', '：', '>', ']']).next().unwrap_or(line));
    let prompt = bare(&prompt_of(session, reply));
    let is_quoted = prompt == said || (said.contains(' ') && prompt.contains(&said));
    let mut neighbours = before.lines().next_back().into_iter().chain(prose[found.end()..].lines().nth(1));
    let is_setting = neighbours.any(|line| words.field.is_in(line) && !words.dialogue.is_in(line));
    let is_invented = words.asks_leave.is_in(before) && !words.dialogue.is_in(before) && !is_quoted && !is_setting;
    is_invented.then(|| (line.to_owned(), call))
}

/// False if the request is known to have offered none. Then a program may be parsing calls out of the text.
pub(super) fn may_have_tools(session: &Session, reply: ItemId) -> bool {
    let item = &session[reply];
    let Some(number) = item.request() else { return true };
    let is_known = session[item.thread].request(number).is_some_and(|request| request.evidence == Evidence::Wire);
    !is_known || session.offered(item.thread, number).next().is_some()
}

fn is_tool(session: &Session, reply: ItemId, name: &str) -> bool {
    let thread = &session[session[reply].thread];
    let recent = thread.before(reply).iter().rev().take(MAX_LOOKBACK);
    let calls = recent.filter(|&&id| session[id].kind == Kind::ToolCall);
    let is_known = thread.definitions().iter().chain(calls).any(|&id| session.name(id).eq_ignore_ascii_case(name));
    is_known || (thread.definitions().is_empty() && WORDS.tools.common.is_in(name))
}

/// A fenced block that is no example: it is the whole reply, or it ends the reply and is labelled as a call.
fn block_to_run(reply: &str) -> Option<&str> {
    let (lead, block) = reply.trim().strip_suffix("```")?.rsplit_once("```")?;
    let (language, code) = block.split_once('\n')?;
    (lead.is_empty() || matches!(language.trim(), "tool_call" | "tool_code")).then_some(code)
}

/// A reply without its fenced and indented blocks, its quotations and its spans of code.
fn outside_code(reply: &str) -> String {
    let mut prose = String::with_capacity(reply.len() + 1);
    let mut fence: Option<&str> = None;
    // Indented lines are code only from a blank line on.
    let mut may_be_code = false;
    for line in lines(reply.trim_start()) {
        let trimmed = line.trim_start();
        let is_indented_code = may_be_code && (line.starts_with("    ") || line.starts_with('\t'));
        may_be_code = is_indented_code || trimmed.is_empty();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(opening) if marks.starts_with(opening) => fence = None,
            Some(_) => {}
            None if marks.len() >= "```".len() => fence = Some(marks),
            None if is_indented_code || trimmed.starts_with("> ") => {}
            None => {
                outside_spans(line, &mut prose);
                prose.push('\n');
            }
        }
    }
    prose
}

/// Appends a line without its spans of code. Two backticks in a row count as one.
fn outside_spans(mut line: &str, prose: &mut String) {
    let mut is_code = false;
    while let Some(tick) = memchr::memchr(b'`', line.as_bytes()) {
        prose.push_str(if is_code { "" } else { &line[..tick] });
        line = line[tick + 1..].strip_prefix('`').unwrap_or(&line[tick + 1..]);
        is_code = !is_code;
    }
    prose.push_str(if is_code { "" } else { line });
}
