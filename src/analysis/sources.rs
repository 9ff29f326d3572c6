//! Who fills a thread's context: at one request, and over all of them.
//!
//! Sizes are estimated from the index, so no text is read.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::Analysis;
use super::growth::estimate_tokens;
use super::tools::merge;
use crate::session::{Delivery, ItemId, Kind, Origin, Presence, Role, Screen, Session, Share, Source, ThreadId};

const MAX_LARGEST: usize = 9;

/// What one source put into the context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceUse {
    pub source: Source,
    /// Whether the user could see none of it.
    pub is_hidden: bool,
    /// In the order read: those that were sent or may be, and those that show a failure.
    pub items: Vec<ItemId>,
    /// The few that take most room in the request that was asked about, or else the largest of all.
    pub largest: Vec<ItemId>,
    /// The requests that held any of it, ascending.
    pub requests: Vec<Range<u32>>,
    /// In the request that was asked about.
    pub tokens: u64,
    /// The part of that which was added unseen. The system prompt and the tools' definitions are not counted.
    pub hidden_tokens: u64,
    /// In the last request that held any of it.
    pub last_tokens: u64,
    /// Added up over all requests.
    pub total_tokens: u64,
    pub failed: usize,
}

impl SourceUse {
    pub fn request_count(&self) -> usize {
        self.requests.iter().map(Range::len).sum()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub thread: ThreadId,
    pub request: u32,
    /// The largest in that request first, and then by their totals.
    pub list: Vec<SourceUse>,
}

impl Sources {
    /// Takes time linear in the thread. One past the last request is the next one.
    pub fn of(session: &Session, analysis: &Analysis, thread: ThreadId, request: u32) -> Self {
        let mut members: HashMap<Source, Vec<ItemId>> = HashMap::default();
        let mut failures: HashMap<Source, usize> = HashMap::default();
        for &id in session[thread].items() {
            let can_fail = !matches!(session[id].kind, Kind::Prompt | Kind::Reply | Kind::Thinking | Kind::System);
            let has_failed = can_fail && analysis.failure(session, id).is_some();
            let may_be_sent = session[id].kind != Kind::Unknown && session.delivery(id) != Delivery::Never;
            if may_be_sent || has_failed {
                let source = group_of(session, id);
                members.entry(source).or_default().push(id);
                if has_failed {
                    *failures.entry(source).or_default() += 1;
                }
            }
        }
        let measured = members.into_iter().map(|(source, items)| SourceUse {
            failed: failures.get(&source).copied().unwrap_or(0),
            ..measure(session, source, items, request)
        });
        let mut list: Vec<SourceUse> = measured.collect();
        list.sort_by_key(|used| (Reverse((used.tokens, used.total_tokens)), used.items[0]));
        Self { thread, request, list }
    }

    pub fn at_last_request(session: &Session, analysis: &Analysis, thread: ThreadId) -> Self {
        Self::of(session, analysis, thread, session[thread].last_request())
    }

    /// Of the whole request, as far as the inputs hold its text.
    pub fn tokens(&self) -> u64 {
        self.list.iter().map(|used| used.tokens).sum()
    }

    /// The sources that added text to this request unseen, the largest first.
    pub fn hidden(&self) -> Vec<&SourceUse> {
        let mut hidden: Vec<_> = self.list.iter().filter(|used| used.hidden_tokens > 0).collect();
        hidden.sort_by_key(|used| Reverse(used.hidden_tokens));
        hidden
    }
}

/// What one source put into the contexts of several threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceTotal {
    pub source: Source,
    pub is_hidden: bool,
    pub items: usize,
    pub requests: usize,
    /// In the last request that held any of it, of the first thread that did.
    pub last_tokens: u64,
    pub total_tokens: u64,
    pub failed: usize,
}

/// Of one thread or of all, the largest total first.
pub fn across_threads(session: &Session, analysis: &Analysis, only: Option<ThreadId>) -> Vec<SourceTotal> {
    let mut totals: HashMap<Source, SourceTotal> = HashMap::default();
    let threads = session.threads().map(|(id, _)| id).filter(|&id| only.is_none_or(|only| only == id));
    for used in threads.flat_map(|thread| Sources::at_last_request(session, analysis, thread).list) {
        let source = used.source;
        let empty =
            SourceTotal { source, is_hidden: true, items: 0, requests: 0, last_tokens: 0, total_tokens: 0, failed: 0 };
        let total = totals.entry(source).or_insert(empty);
        if total.requests == 0 {
            total.last_tokens = used.last_tokens;
        }
        total.is_hidden &= used.is_hidden;
        total.items += used.items.len();
        total.requests += used.request_count();
        total.total_tokens += used.total_tokens;
        total.failed += used.failed;
    }
    let mut totals: Vec<SourceTotal> = totals.into_values().collect();
    totals.sort_by_key(|total| (Reverse(total.total_tokens), total.source));
    totals
}

/// An item's source, except that the sections of the system prompt count together, and so do the definitions of tools.
pub fn group_of(session: &Session, id: ItemId) -> Source {
    let source = session.source(id);
    match (session[id].kind, session[id].role, source.origin) {
        (_, Role::Definition, Origin::Tool) => Source::TOOL_DEFINITIONS,
        (Kind::System, Role::Instructions, Origin::Harness) => Source::SYSTEM_PROMPT,
        _ => source,
    }
}

fn measure(session: &Session, source: Source, items: Vec<ItemId>, request: u32) -> SourceUse {
    let mut requests: Vec<Range<u32>> = Vec::new();
    let mut total_bytes = 0;
    for &id in &items {
        for stay in session.timeline().requests(session[id].thread, id) {
            total_bytes += u64::from(session[id].size) * stay.len() as u64;
            match requests.last_mut() {
                Some(last) if last.contains(&stay.start) => last.end = last.end.max(stay.end),
                _ => requests.push(stay),
            }
        }
    }
    merge(&mut requests);
    let held = |request| items.iter().copied().filter(move |&id| session.presence(id, request) == Presence::In);
    let size = |id: ItemId| u64::from(session[id].size);
    let is_added_unseen = |&id: &ItemId| session[id].share() == Share::Hidden;
    let last = requests.last().map_or(0, |last| last.end - 1);
    let by_room = items.iter().map(|&id| (session.presence(id, request) != Presence::In, Reverse(size(id)), id));
    let mut largest: Vec<_> = by_room.collect();
    if largest.len() > MAX_LARGEST {
        largest.select_nth_unstable(MAX_LARGEST);
        largest.truncate(MAX_LARGEST);
    }
    largest.sort_unstable();
    SourceUse {
        source,
        largest: largest.into_iter().map(|(.., id)| id).collect(),
        is_hidden: items.iter().all(|&id| session[id].screen == Screen::Hidden),
        tokens: estimate_tokens(held(request).map(size).sum()),
        hidden_tokens: estimate_tokens(held(request).filter(is_added_unseen).map(size).sum()),
        last_tokens: estimate_tokens(held(last).map(size).sum()),
        total_tokens: estimate_tokens(total_bytes),
        failed: 0,
        requests,
        items,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::harness::testing::Script;

    fn sample() -> Session {
        let memo =
            || json!({"type": "custom_message", "customType": "memo", "content": "x".repeat(400), "display": false});
        let script = Script::new().system(json!({"preamble": "Be brief."}), &["bash", "read", "edit"]);
        let script = script.user("one").entry(memo()).bash("make", "error: no rule", 2).reply("It failed");
        script.user("two").entry(memo()).reply("Yes").user("three").compact("So far", "e10").reply("No").read()
    }

    fn named(session: &Session, request: u32, name: &str) -> Option<SourceUse> {
        let sources = Sources::of(session, &Analysis::of(session), ThreadId::MAIN, request);
        sources.list.into_iter().find(|used| &session[used.source.name] == name)
    }

    #[test]
    fn a_source_is_measured_then_at_its_last_request_and_in_total() {
        let session = sample();
        let memo = named(&session, 2, "memo").unwrap();
        assert_eq!((memo.is_hidden, memo.items.len(), memo.request_count()), (true, 2, 3));
        assert_eq!([memo.tokens, memo.hidden_tokens, memo.last_tokens, memo.total_tokens], [100, 100, 200, 400]);
        assert_eq!(named(&session, 4, "memo").unwrap().tokens, 0);
    }

    #[test]
    fn the_system_prompt_is_one_source_and_a_context_file_goes_by_its_path() {
        let file = "<project_instructions path=\"/code/AGENTS.md\">\nUse cents.\n</project_instructions>";
        let sections = json!({"preamble": "Be brief.", "cwd": "/code", "project_context": file});
        let session = Script::new().system(sections, &[]).user("one").reply("Yes").read();
        assert_eq!(named(&session, 1, "system prompt").unwrap().items.len(), 2);
        assert_eq!(named(&session, 1, "/code/AGENTS.md").unwrap().source.origin, Origin::ContextFile);
    }

    #[test]
    fn a_tool_is_a_source_by_its_calls_and_not_by_being_offered() {
        let session = sample();
        let bash = named(&session, 2, "bash").unwrap();
        assert_eq!((bash.is_hidden, bash.items.len(), bash.failed), (false, 2, 1));
        assert_eq!(named(&session, 2, "read"), None);
        let definitions = named(&session, 2, "tool definitions").unwrap();
        assert_eq!((definitions.items.len(), definitions.hidden_tokens), (3, 0));
    }
}
