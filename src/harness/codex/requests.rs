//! Where one request ends and the next begins. A rollout records responses, and failed requests only by their effects.

use super::Rollout;
use crate::session::{Answer, Builder, Name, Request, Usage, fingerprint};
use crate::text::json::Json;
use crate::text::time::Millis;

pub const API: &str = "openai-responses";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    /// A prompt or a result waits for the model.
    Due,
    /// The items of this request's response are arriving.
    Answering(u32),
}

#[derive(Default)]
pub struct Requests {
    phase: Phase,
    model: Name,
    /// The last request, until its tokens are known.
    uncounted: Option<u32>,
    /// The session's tokens so far. Counts are often repeated, and only a new total is news.
    total: Option<i64>,
    /// When the last thing happened that the next request waits for.
    ready: Option<Millis>,
}

impl Requests {
    pub fn use_model(&mut self, model: Json, out: &mut Builder) {
        if model.is_string() {
            self.model = out.intern(model.word());
        }
    }

    pub fn is_answering(&self) -> bool {
        matches!(self.phase, Phase::Answering(_))
    }

    /// Something was added that the model will be asked about.
    pub fn expect(&mut self, out: &Builder) {
        self.phase = Phase::Due;
        self.ready = out.place.time;
    }

    /// No request is under way or due.
    pub fn set_idle(&mut self) {
        self.phase = Phase::Idle;
        self.uncounted = None;
    }

    fn begin(&mut self, answer: Answer, out: &mut Builder) -> u32 {
        let api = out.intern(API);
        let time = self.ready.take().unwrap_or(0);
        let request = Request { model: self.model, api, carries_flag: Some(false), answer, time, ..Request::default() };
        let number = out.request(request);
        self.phase = Phase::Answering(number);
        self.uncounted = Some(number);
        number
    }

    fn close(&mut self, out: &Builder) {
        if self.is_answering() {
            self.phase = Phase::Idle;
            self.ready = out.place.time;
        }
    }

    pub fn record_usage(&mut self, record: Json, out: &mut Builder) {
        if self.phase == Phase::Due && self.uncounted.is_none() {
            // The response had no items.
            self.begin(Answer::Given, out);
        }
        if let Some(request) = self.uncounted.take().and_then(|number| out.request_mut(number)) {
            let id = record.get("response_id");
            request.response = if id.is_string() { fingerprint(id.escaped()) } else { 0 };
            request.usage = usage(record.get("usage"));
        }
        self.close(out);
    }

    pub fn count_tokens(&mut self, info: Json, out: &mut Builder) {
        let total = info.get("total_token_usage").get("total_tokens").int();
        if total.is_some()
            && std::mem::replace(&mut self.total, total) != total
            && let Some(request) = self.uncounted.take().and_then(|number| out.request_mut(number))
        {
            request.usage = usage(info.get("last_token_usage"));
        }
        self.close(out);
    }
}

pub fn usage(counts: Json) -> Usage {
    let keys = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
    Usage::inclusive(keys.map(|key| counts.get(key)))
}

impl Rollout {
    /// The request that the model's next item answers, which is made if there is none yet. 0 for a copied item.
    pub(super) fn answering(&mut self, out: &mut Builder) -> u32 {
        match self.requests.phase {
            _ if self.origin.is_briefing() => 0,
            Phase::Answering(number) => number,
            Phase::Idle | Phase::Due => {
                self.messages.reclassify_untyped_prompt(out);
                self.abandon_calls(out);
                self.requests.begin(Answer::Given, out)
            }
        }
    }

    /// The turn ends early. Returns the request that this cut off, or 0 if a tool was running instead.
    pub(super) fn abort_turn(&mut self, answer: Answer, out: &mut Builder) -> u32 {
        let number = match self.requests.phase {
            _ if self.origin.is_briefing() || self.calls.open.any_open(out.session()) => 0,
            Phase::Idle => 0,
            Phase::Due => self.requests.begin(answer, out),
            Phase::Answering(number) => number,
        };
        if let Some(request) = out.request_mut(number) {
            request.answer = answer;
        }
        self.requests.set_idle();
        number
    }
}
