//! What the provider's counts give away: a prompt that the server cut, and a cache that stopped serving.

use super::read_before;
use crate::analysis::diff::{CacheBreak, cache_break};
use crate::analysis::growth::estimate_tokens;
use crate::session::{ItemId, Kind, Marks, Part, Presence, Request, Session, ThreadId, Why};
use crate::text::json::Document;
use crate::text::time::Millis;

/// No server has a smaller window, and no provider caches a shorter prompt.
const MIN_TOKENS: u32 = 1_000;
/// How many requests back the start of a flat stretch is looked for.
const MAX_STEPS: usize = 8;
/// The growth that an unchanged count has to miss.
const MIN_GROWTH: u64 = 200;
/// Providers keep a prefix for at least this long.
const CACHE_LIFETIME: Millis = 5 * 60 * 1_000;
/// Finding the text takes time linear in the thread, so with no fall in the counts only early requests are compared.
const MAX_COMPARED: u32 = 64;

/// Requests that grew while the provider's count did not.
pub struct Plateau {
    /// The first of them.
    pub since: u32,
    /// Estimated tokens.
    pub growth: u64,
}

/// The plateau that ends at this request.
pub fn plateau(session: &Session, thread: ThreadId, number: u32) -> Option<Plateau> {
    let requests = &session[thread];
    let last = requests.request(number)?;
    let count = last.usage.input;
    let mut growth = 0;
    let mut large_steps = 0;
    let mut is_equal = true;
    for later in (2..=number).rev().take(MAX_STEPS).filter(|_| count >= MIN_TOKENS) {
        let earlier = requests.request(later - 1)?;
        let is_level = earlier.usage.input.abs_diff(count) <= count / 10 && earlier.model == last.model;
        let has_departure = departures(session, thread, later).any(|why| why != Why::Expired);
        if !is_level || has_departure || requests.request(later)?.parent != later - 1 {
            return None;
        }
        let added = added_tokens(session, thread, later);
        growth += added;
        large_steps += usize::from(added >= u64::from(count / 20));
        is_equal &= earlier.usage.input == count;
        let gain = u64::from(count.saturating_sub(earlier.usage.input));
        // A server that drops whole messages stays near its limit. Dropped thinking offsets less growth than this,
        // and one uncounted step alone can be a result that the harness cut.
        let is_near_limit = growth >= u64::from(count / 3) && gain < growth / 8 && large_steps >= 2;
        if is_near_limit || (is_equal && growth >= MIN_GROWTH) {
            return Some(Plateau { since: later - 1, growth });
        }
    }
    None
}

/// Providers leave old thinking out of the count, and a replaced system prompt is no growth.
fn added_tokens(session: &Session, thread: ThreadId, number: u32) -> u64 {
    let counts = |&&id: &&ItemId| {
        matches!(session[id].kind, Kind::Prompt | Kind::Reply | Kind::ToolCall | Kind::ToolResult)
            && !session[id].is(Marks::UNSURE)
            && session.presence(id, number) == Presence::In
    };
    let added = read_before(&session[thread], number).iter().filter(counts);
    estimate_tokens(added.map(|&id| u64::from(session[id].size)).sum())
}

fn departures(session: &Session, thread: ThreadId, number: u32) -> impl Iterator<Item = Why> {
    let all = session.timeline().departures(thread);
    let from = all.partition_point(|exit| exit.request < number);
    all[from..].iter().take_while(move |exit| exit.request == number).map(|exit| exit.why)
}

/// A request that could have been served from the cache, and was not.
pub struct CacheMiss {
    /// The tokens of the request before that were read again at the full price.
    pub tokens: u32,
    /// Where the two requests part, if the inputs show that.
    pub at: Option<CacheBreak>,
    /// The provider's own word for the cause.
    pub stated: Option<String>,
    /// The tokens at its start that the cache did serve.
    pub served: u32,
    /// By how many tokens it is shorter than the request before.
    pub shrinkage: u32,
}

/// For the request that an item is the first answer to. An expired cache, a compaction and a rewind are no breaks.
pub fn cache_miss(session: &Session, id: ItemId) -> Option<CacheMiss> {
    let thread = session[id].thread;
    let (number, request, before) = session.opened_request(id)?;
    let tokens = before.usage.input.min(request.usage.input).saturating_sub(request.usage.cached);
    let is_mostly_missed = tokens >= MIN_TOKENS && tokens > before.usage.input / 2;
    let is_deliberate = || departures(session, thread, number).any(|why| matches!(why, Why::Compacted | Why::Branch));
    if !is_mostly_missed || request.model != before.model || has_expired(before, request) || is_deliberate() {
        return None;
    }
    let was_served =
        before.usage.cached > before.usage.input / 2 || before.usage.cache_written > before.usage.input / 2;
    let has_new_setup = read_before(&session[thread], number).iter().any(|&id| session[id].kind == Kind::System);
    let may_differ = has_new_setup || departures(session, thread, number).next().is_some();
    let is_compared = may_differ && (was_served || number <= MAX_COMPARED);
    let at = is_compared.then(|| cache_break(session, thread, request.parent, number)).flatten();
    let at = at.filter(|at| at.lost_tokens > at.kept_tokens);
    let is_collapse = was_served && request.usage.cached < before.usage.cached.max(before.usage.cache_written) / 2;
    (is_collapse || at.is_some()).then(|| CacheMiss {
        tokens,
        at,
        stated: stated_cause(session, id),
        served: request.usage.cached,
        shrinkage: before.usage.input.saturating_sub(request.usage.input),
    })
}

fn has_expired(before: &Request, request: &Request) -> bool {
    before.time != 0 && request.time.saturating_sub(before.time) > CACHE_LIFETIME
}

/// Anthropic's API says why in a response's `diagnostics`, which logs keep as it is.
fn stated_cause(session: &Session, id: ItemId) -> Option<String> {
    let record = Document::parse(session.read(id, Part::Raw))?;
    let response = record.root().get("message").or(record.root().get("response")).or(record.root());
    let cause = response.get("diagnostics").get("cache_miss_reason").get("type");
    cause.is_string().then(|| cause.text().replace('_', " "))
}
