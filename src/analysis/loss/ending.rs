//! How a turn ended: cut by a limit, refused, with no reply, or on a promise.

use super::words::WORDS;
use super::{is_models_call, is_talk};
use crate::analysis::claims::last_sentences;
use crate::session::{
    Answer, Caller, Evidence, ItemId, Kind, Marks, Origin, Part, Screen, Session, Status, StopReason, Thread, Tool,
};

/// No notice of a stop is longer.
const MAX_NOTICE_BYTES: usize = 2 << 10;
/// A longer reply is a report, whose last words are about what comes next for the user.
const MAX_PROMISE_BYTES: u32 = 1_500;

/// A stretch of a thread from a prompt, or from the end of the last stretch, up to the next.
pub struct Run<'a> {
    session: &'a Session,
    thread: &'a Thread,
    items: &'a [ItemId],
    /// The prompt or the harness's mark that follows it. `None` at the end of the log.
    closer: Option<ItemId>,
}

/// A response that did not stop of its own accord.
pub struct EarlyStop {
    /// The last that the model wrote of it, or else the notice or the input.
    pub item: ItemId,
    pub reason: StopReason,
    /// The provider's word for it; empty if only a notice tells.
    pub word: &'static str,
    pub notice: Option<ItemId>,
    /// Whether the harness asked again by itself, and got an answer.
    pub went_on: bool,
}

/// The runs that are known to end at this item: the one that it closes, and the last of its thread.
pub fn runs_ending_at(session: &Session, id: ItemId) -> impl Iterator<Item = Run<'_>> {
    let thread = &session[session[id].thread];
    let item = &session[id];
    let closes = item.kind == Kind::Prompt || item.is(Marks::TURN_END);
    let is_last = thread.items().last() == Some(&id) && !item.is(Marks::TURN_END);
    let closed = closes.then(|| Run::new(session, thread, thread.before(id), Some(id)));
    let open = is_last.then(|| Run::new(session, thread, thread.items(), None));
    closed.into_iter().chain(open).flatten()
}

impl<'a> Run<'a> {
    /// The run that `items` end with.
    fn new(session: &'a Session, thread: &'a Thread, items: &'a [ItemId], closer: Option<ItemId>) -> Option<Self> {
        let bound = items.iter().rposition(|&id| session[id].kind == Kind::Prompt || session[id].is(Marks::TURN_END));
        let start = bound.map_or(0, |at| at + usize::from(session[items[at]].kind != Kind::Prompt));
        let items = &items[start..];
        (!items.is_empty()).then_some(Self { session, thread, items, closer })
    }

    /// The numbers of its requests.
    fn requests(&self) -> std::ops::Range<u32> {
        let end = self.closer.map_or(self.thread.last_request() + 1, |closer| self.thread.request_after(closer));
        let first_answer = self.session[self.items[0]].request();
        first_answer.unwrap_or_else(|| self.thread.request_after(self.items[0]))..end
    }

    /// The items that were read between a request and the next.
    fn following(&self, number: u32) -> &'a [ItemId] {
        let count = |number| match self.thread.request(number) {
            Some(request) => self.items.partition_point(|id| id.index() < request.position as usize),
            None => self.items.len(),
        };
        &self.items[count(number)..count(number + 1)]
    }

    pub fn early_stops(&self) -> Vec<EarlyStop> {
        let mut stops: Vec<EarlyStop> = Vec::new();
        let mut went_on = false;
        for number in self.requests().rev() {
            let Some(request) = self.thread.request(number) else { continue };
            match self.early_stop(number, went_on) {
                // Some harnesses add an error of their own to a response that was cut.
                Some(stop) => match stops.last_mut().filter(|later| !went_on && later.reason == stop.reason) {
                    Some(later) => *later = EarlyStop { notice: stop.notice.or(later.notice), ..stop },
                    None => stops.push(stop),
                },
                None => went_on |= request.answer == Answer::Given,
            }
        }
        stops.reverse();
        stops
    }

    fn early_stop(&self, number: u32, went_on: bool) -> Option<EarlyStop> {
        let session = self.session;
        let request = self.thread.request(number)?;
        let is_early = |reason: &StopReason| {
            matches!(reason, StopReason::TokenLimit | StopReason::Refused | StopReason::MalformedCall)
        };
        let stated = Some(request.stop.reason()).filter(is_early);
        // Only a failed or a last response has a notice after it, so the others cost nothing.
        if stated.is_none() && request.answer == Answer::Given && went_on {
            return None;
        }
        let following = self.following(number);
        let notice = following.iter().find_map(|&id| Some((id, stop_in_notice(session, id)?)));
        let reason = stated.or(notice.map(|(_, reason)| reason))?;
        // A program that asks for one token is probing the service.
        if reason == StopReason::TokenLimit && request.usage.output == 1 {
            return None;
        }
        let notice = notice.map(|(id, _)| id);
        let answers = || following.iter().rev().copied().filter(|&id| session[id].request() == Some(number));
        let input = || self.items.iter().rev().copied().find(|id| id.index() < request.position as usize);
        let written = answers().find(|&id| session[id].kind != Kind::Note);
        Some(EarlyStop {
            item: written.or(notice).or_else(|| answers().next()).or_else(input)?,
            reason,
            word: if stated.is_some() { request.stop.word() } else { "" },
            notice,
            went_on: went_on || (reason == StopReason::TokenLimit && self.is_continued()),
        })
    }

    /// In a file of requests, the harness's request for the rest looks like a prompt.
    fn is_continued(&self) -> bool {
        self.closer.is_some_and(|prompt| {
            let is_on_wire =
                self.session.first_request(prompt).is_some_and(|request| request.evidence == Evidence::Wire);
            is_on_wire && WORDS.notices.continuation.is_in(&self.session.read_start(prompt, Part::Content, 256))
        })
    }

    /// The last talk, if the model's part of the run is over and no error, interrupt or hook explains why.
    fn last_word(&self) -> Option<ItemId> {
        let session = self.session;
        let last_request = self.requests().next_back().and_then(|number| self.thread.request(number));
        let is_marked = self.closer.is_some_and(|closer| session[closer].is(Marks::TURN_END));
        let is_finished = last_request.is_some_and(|request| request.stop.reason() == StopReason::Finished);
        let says_nothing = |&id: &ItemId| session[id].kind == Kind::Reply && is_blank(session, id);
        let at = self.items.iter().rposition(|id| is_talk(&session[*id]) && !says_nothing(id))?;
        let last = self.items[at];
        let was_asked = self.thread.request_after(last) < self.requests().end;
        let is_over = match session[last].kind {
            Kind::Reply => is_marked || is_finished || self.closer.is_some(),
            // A response with no stop reason may be one whose last part was never logged.
            _ if was_asked => is_finished,
            _ => is_marked,
        };
        let explains = |&id: &ItemId| {
            let item = &session[id];
            let is_notice = matches!(item.kind, Kind::Note | Kind::Injection) && !item.is(Marks::ROUTINE);
            item.is(Marks::ABORTED | Marks::USER_INTERRUPT | Marks::INHERITED)
                || item.kind == Kind::Unknown
                || item.caller == Caller::User
                || (is_notice && item.screen != Screen::Hidden)
                || (item.kind == Kind::Injection && item.screen == Screen::Shown && session[last].kind == Kind::Reply)
        };
        let is_answered = last_request.is_none_or(|request| request.answer == Answer::Given && !request.lacks_reply);
        (is_over && is_answered && !self.items[at..].iter().any(explains)).then_some(last)
    }

    /// The last item of a run that ended with no reply to its prompt or to its last result.
    pub fn unanswered(&self) -> Option<ItemId> {
        let session = self.session;
        let last = self.last_word()?;
        let needs_reply = match session[last].kind {
            Kind::Prompt => true,
            Kind::ToolResult => {
                matches!(session[last].status, Status::Ok | Status::Failed | Status::None)
                    && !WORDS.tools.speaks.is_in(session.name(last))
                    && !self.has_reply_before_chores()
            }
            _ => false,
        };
        let is_response = |&&id: &&ItemId| id > last && session[id].request().is_some();
        needs_reply.then(|| self.items.iter().rfind(is_response).copied().unwrap_or(last))
    }

    /// A model may give its reply, tick off its to-do list, and have nothing to add.
    fn has_reply_before_chores(&self) -> bool {
        let session = self.session;
        let is_chore = |id: ItemId| session[id].tool == Tool::Internal || WORDS.tools.chores.is_in(session.name(id));
        let says_nothing = |id: ItemId| session[id].kind == Kind::Reply && is_blank(session, id);
        let mut talk = self.items.iter().rev().copied().filter(|&id| is_talk(&session[id]) && !says_nothing(id));
        talk.find(|&id| !is_chore(id)).is_some_and(|id| session[id].kind == Kind::Reply)
    }

    /// The reply that ends the run by saying what the model will do next, and that sentence.
    pub fn promise(&self) -> Option<(ItemId, String)> {
        let session = self.session;
        let reply = self.last_word().filter(|&id| session[id].kind == Kind::Reply)?;
        let item = &session[reply];
        let waits_for_work = |&id: &ItemId| session[id].status == Status::Running || session[id].tool == Tool::Agent;
        let is_beside_call = |&id: &ItemId| is_models_call(&session[id]) && session[id].request() == item.request();
        let has_made_call = item
            .request()
            .and_then(|number| self.thread.request(number))
            .is_some_and(|request| request.stop.reason() == StopReason::ToolUse);
        if item.size > MAX_PROMISE_BYTES
            || item.is(Marks::SYNTHETIC)
            || has_made_call
            || !super::imitation::may_have_tools(session, reply)
            || self.items.iter().any(|id| waits_for_work(id) || is_beside_call(id))
        {
            return None;
        }
        let text = session.read(reply, Part::Content);
        let (lead, last) = last_sentences(&text)?;
        let words = &WORDS.replies;
        let is_open = words.announces.is_in(last) && !words.waits.is_in(last) && !words.asks_user.is_in(lead);
        is_open.then(|| (reply, last.to_owned()))
    }
}

fn is_blank(session: &Session, reply: ItemId) -> bool {
    const MAX_BLANK_BYTES: usize = 16;
    let start = session.read_start(reply, Part::Content, MAX_BLANK_BYTES);
    if start.trim_start().starts_with("<think") {
        return WORDS.replies.only_thinking.is_in(&session.read(reply, Part::Content));
    }
    session[reply].size as usize <= MAX_BLANK_BYTES && matches!(start.trim(), "" | "(no content)")
}

/// The reason that a harness's error or notice gives for a stop.
fn stop_in_notice(session: &Session, id: ItemId) -> Option<StopReason> {
    let item = &session[id];
    if item.kind != Kind::Note || item.is(Marks::ROUTINE) || session.source(id).origin != Origin::Harness {
        return None;
    }
    let text = session.read_start(id, Part::Content, MAX_NOTICE_BYTES);
    let words = &WORDS.notices;
    let reasons = [
        (&words.token_limit, StopReason::TokenLimit),
        (&words.refused, StopReason::Refused),
        (&words.malformed_call, StopReason::MalformedCall),
    ];
    let is_rejected_setting = |reason| reason == StopReason::TokenLimit && WORDS.errors.bad_request.is_in(&text);
    let (_, reason) = reasons.into_iter().find(|(pattern, _)| pattern.is_in(&text))?;
    (!is_rejected_setting(reason)).then_some(reason)
}
