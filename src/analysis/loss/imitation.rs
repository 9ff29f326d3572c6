//! Replies that imitate something else: a call that nothing ran, or the user's own approval.

use super::words::{WORDS, names_in};
use super::{is_models_call, is_talk, rest_of_turn};
use crate::session::{Evidence, ItemId, Kind, Marks, Part, Session};

/// How much of a prompt is searched for what it asks.
const PROMPT_BYTES: usize = 4 << 10;
/// How far from a reply a tool of some name is looked for, where the log lists none.
const MAX_LOOKBACK: usize = 1024;

/// A call that a reply spells out in place of making it.
pub struct TextCall {
    /// From its first line on.
    pub text: String,
    /// Whether a real call followed before the next prompt.
    pub went_on: bool,
}

pub fn text_call(session: &Session, reply: ItemId) -> Option<TextCall> {
    let item = &session[reply];
    let next = session[item.thread].after(reply).iter().copied().find(|&id| is_talk(&session[id]));
    let has_call =
        next.is_some_and(|next| session[next].kind == Kind::ToolCall && session[next].request() == item.request());
    if has_call || item.is(Marks::ABORTED | Marks::SYNTHETIC) {
        return None;
    }
    let text = session.read(reply, Part::Content);
    if !text.contains(['<', '{', '[', '(', ':']) {
        return None;
    }
    // A reply that is one fenced block and no word more is no example.
    let prose = sole_block(&text).map_or_else(|| outside_code(&text), str::to_owned);
    let words = &WORDS.replies;
    let by_markup = words.call_markup.regex().find(prose.as_bytes()).map(|found| found.start());
    let by_name = || {
        let name = names_in(&words.call_by_name, &prose).find(|name| is_tool(session, reply, name))?;
        Some(name.as_ptr() as usize - prose.as_ptr() as usize)
    };
    let at = by_markup.or_else(by_name)?;
    let is_answered = next.is_some_and(|next| match session[next].kind {
        Kind::ToolResult => true,
        _ => words.observation.is_in(&session.read_start(next, Part::Content, PROMPT_BYTES)),
    });
    if is_answered || !may_have_tools(session, reply) || words.asks_for_example.is_in(&prompt_of(session, reply)) {
        return None;
    }
    let start = prose[..at].rfind('\n').map_or(0, |end| end + 1);
    let went_on = rest_of_turn(session, reply).any(|id| is_models_call(&session[id]));
    Some(TextCall { text: prose[start..].to_owned(), went_on })
}

/// The line in which a reply approves its own plan in the user's name, and the call that follows.
pub fn invented_approval(session: &Session, reply: ItemId) -> Option<(String, ItemId)> {
    let call = rest_of_turn(session, reply).find(|&id| is_talk(&session[id]))?;
    if !is_models_call(&session[call]) {
        return None;
    }
    let words = &WORDS.replies;
    let text = session.read(reply, Part::Content);
    if !text.contains(['\n', '?']) || !words.approval.is_in(&text) {
        return None;
    }
    let prose = outside_code(&text);
    let found = words.approval.regex().find(prose.as_bytes())?;
    let line = prose.get(found.range())?.trim_start_matches('?').trim();
    let before = &prose[..found.end() - line.len()];
    // The model may be quoting what the user did say.
    let said = line.rsplit([':', '>', ']']).next().unwrap_or(line).trim_matches(|c: char| !c.is_alphanumeric());
    let is_quoted = said.contains(' ') && prompt_of(session, reply).contains(said);
    let is_invented = words.asks_leave.is_in(before) && !words.dialogue.is_in(before) && !is_quoted;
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

fn prompt_of(session: &Session, id: ItemId) -> String {
    let first = session[session[id].thread].turn(id).first().filter(|&&first| session[first].kind == Kind::Prompt);
    first.map(|&prompt| session.read_start(prompt, Part::Content, PROMPT_BYTES)).unwrap_or_default()
}

fn sole_block(reply: &str) -> Option<&str> {
    let (_language, code) = reply.trim().strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?;
    Some(code).filter(|code| !code.contains("```"))
}

/// A reply without its fenced blocks, its quotations and its spans of code.
fn outside_code(reply: &str) -> String {
    let mut prose = String::new();
    let mut fence: Option<&str> = None;
    for line in reply.lines() {
        let trimmed = line.trim_start();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(opening) if marks.starts_with(opening) => fence = None,
            Some(_) => {}
            None if marks.len() >= "```".len() => fence = Some(marks),
            None if trimmed.starts_with("> ") => {}
            None => {
                prose.extend(line.split('`').step_by(2));
                prose.push('\n');
            }
        }
    }
    prose
}
