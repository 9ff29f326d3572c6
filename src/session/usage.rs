//! Tokens and cost, as the provider or the harness reported them. Nothing here is estimated or priced.

use std::num::NonZeroU64;
use std::ops::AddAssign;

use foldhash::HashSet;

use super::{Session, ThreadId};
use crate::text::json::Json;

/// Of one request. A count that was not reported is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// All that the model read, cached tokens included.
    pub input: u32,
    /// The part of the input that was read from the cache.
    pub cached: u32,
    /// The part of the input that was written to the cache.
    pub cache_written: u32,
    /// Thinking included.
    pub output: u32,
    pub cost: Option<Cost>,
}

/// In US dollars. Unlike a float, it takes no more room for being optional.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost(NonZeroU64);

impl Cost {
    pub fn of(value: Json) -> Option<Self> {
        NonZeroU64::new(!dollars(value)?.to_bits()).map(Self)
    }

    pub fn dollars(self) -> f64 {
        f64::from_bits(!self.0.get())
    }
}

impl Usage {
    /// From a provider whose count of input includes the cached tokens.
    pub fn inclusive([input, cached, cache_written, output]: [Json; 4]) -> Self {
        Self {
            input: count(input),
            cached: count(cached),
            cache_written: count(cache_written),
            output: count(output),
            cost: None,
        }
    }

    /// From a provider whose count of input leaves out what it read from the cache and wrote to it.
    pub fn exclusive(counts: [Json; 4]) -> Self {
        let usage = Self::inclusive(counts);
        Self { input: usage.input + usage.cached + usage.cache_written, ..usage }
    }

    /// For a provider that counts thinking apart from the output.
    pub fn with_thinking(self, thinking: Json) -> Self {
        Self { output: self.output.saturating_add(count(thinking)), ..self }
    }

    pub fn with_cost(self, cost: Json) -> Self {
        Self { cost: Cost::of(cost), ..self }
    }
}

/// Bounded, so that a damaged count cannot overflow a sum of three.
#[inline]
fn count(tokens: Json) -> u32 {
    const MAX_TOKENS: u32 = 1 << 30;
    tokens.float().map_or(0, |count| (count as u32).min(MAX_TOKENS))
}

pub fn dollars(cost: Json) -> Option<f64> {
    cost.float().filter(|cost| cost.is_finite() && *cost >= 0.0)
}

/// The [`Usage`] of many requests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub input: u64,
    pub cached: u64,
    pub cache_written: u64,
    pub output: u64,
    pub cost: Option<f64>,
}

impl AddAssign<Usage> for Totals {
    fn add_assign(&mut self, usage: Usage) {
        let [input, cached, cache_written, output] =
            [usage.input, usage.cached, usage.cache_written, usage.output].map(u64::from);
        *self += Self { input, cached, cache_written, output, cost: usage.cost.map(Cost::dollars) };
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.cache_written += other.cache_written;
        self.output += other.output;
        if let Some(cost) = other.cost {
            *self.cost.get_or_insert_default() += cost;
        }
    }
}

impl Totals {
    /// What is left once a part has been taken out.
    pub fn without(self, part: Self) -> Self {
        Self {
            input: self.input.saturating_sub(part.input),
            cached: self.cached.saturating_sub(part.cached),
            cache_written: self.cache_written.saturating_sub(part.cache_written),
            output: self.output.saturating_sub(part.output),
            cost: self.cost.map(|cost| (cost - part.cost.unwrap_or(0.0)).max(0.0)),
        }
    }
}

impl FromIterator<Usage> for Totals {
    fn from_iter<I: IntoIterator<Item = Usage>>(usages: I) -> Self {
        let mut totals = Self::default();
        usages.into_iter().for_each(|usage| totals += usage);
        totals
    }
}

impl Session {
    /// Of one thread's requests, or of the whole session. A response that several threads repeat counts once.
    pub fn usage(&self, only: Option<ThreadId>) -> Totals {
        let mut totals = if only.is_none() { self.about.side_usage } else { Totals::default() };
        let mut counted = HashSet::default();
        for (_, thread) in self.threads().filter(|&(id, _)| only.is_none_or(|only| only == id)) {
            for request in thread.requests() {
                if request.response == 0 || counted.insert((request.response, request.usage.input)) {
                    totals += request.usage;
                }
            }
        }
        let covers_session = only.is_none() || self.threads.len() == 1;
        if !covers_session {
            return totals;
        }
        let stated = self.about.stated_usage;
        let requests_lack_tokens = totals.input == self.about.side_usage.input || totals.input == 0;
        let tokens = if requests_lack_tokens && stated.input > 0 { stated } else { totals };
        Totals { cost: stated.cost.or(totals.cost), ..tokens }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Builder, Request};
    use crate::text::json::Document;

    #[test]
    fn input_includes_cached_tokens_however_the_provider_counts() {
        let counts = Document::parse("[10, 500, 30, 7, 1e99, -4]").unwrap();
        let at = |indices: [usize; 4]| indices.map(|index| counts.root().at(index));
        assert_eq!(Usage::exclusive(at([0, 1, 2, 3])).input, 540);
        assert_eq!(Usage::inclusive(at([1, 0, 2, 3])).input, 500);
        assert_eq!(Usage::exclusive(at([4, 4, 4, 5])).output, 0);
    }

    #[test]
    fn a_response_counts_once_and_the_stated_cost_comes_first() {
        let mut session = Session::default();
        let mut out = Builder::new(&mut session, ThreadId::MAIN);
        let cost = Cost::of(Document::parse("0.25").unwrap().root());
        let usage = Usage { input: 100, cost, ..Usage::default() };
        out.request(Request { response: 7, usage, ..Request::default() });
        out.thread = out.agent("fork");
        out.request(Request { response: 7, usage, ..Request::default() });
        out.request(Request { response: 8, usage, ..Request::default() });
        out.about().side_usage += usage;
        drop(out);
        assert_eq!(session.usage(None), Totals { input: 300, cost: Some(0.75), ..Totals::default() });
        session.about.stated_usage = Totals { input: 999, cost: Some(2.0), ..Totals::default() };
        assert_eq!(session.usage(None), Totals { input: 300, cost: Some(2.0), ..Totals::default() });
        assert_eq!(session.usage(Some(ThreadId::MAIN)).cost, Some(0.25));
    }
}
