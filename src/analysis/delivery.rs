//! A failure's way from the tool to the model: whether a request told of it, and the hop at which it was lost if not.

use super::calls::Sign;
use super::failure::Failure;
use super::loss::agent::admits_death;
use super::moment::carrier_in;
use super::outcome::{exit_code_in, failure_in, hint_of_failure};
use super::terms::Terms;
use crate::session::{Axis, Caller, Delivery, ItemId, Kind, Marks, Part, Presence, Session, Status, ThreadId, Why};

/// Words that any failure has, and so say nothing of which one is meant.
const ANY_FAILURE: &str = "error fail failure exit code status command";
/// A quoted value of this length is no chance match.
const MIN_DISTINCT_BYTES: usize = 12;

/// Whether the model had word of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Told {
    /// By the text of this item, whatever the flag did.
    Text(ItemId),
    /// By the error flag of this item alone.
    Flag(ItemId),
    Lost(Loss),
    /// The result is still to be sent, or the inputs do not tell what was.
    Unknown,
}

impl Told {
    /// The `told` field of the output.
    pub fn as_bool(self) -> Option<bool> {
        match self {
            Self::Text(_) | Self::Flag(_) => Some(true),
            Self::Lost(_) => Some(false),
            Self::Unknown => None,
        }
    }

    pub fn hop(self) -> Option<Hop> {
        if let Self::Lost(loss) = self { Some(loss.hop) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loss {
    pub hop: Hop,
    /// The item at which it was lost.
    pub at: ItemId,
    /// What the model got in its place.
    pub got: Option<ItemId>,
}

/// Where a failure was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop {
    Details,
    ExitCode,
    Rewrite,
    Cut,
    Script,
    Agent,
    /// A sub-agent died, and the harness reported that it had completed.
    Completed,
    Screen,
    Entry,
    /// The harness had a flag, and the request had no place for it.
    Provider,
    NoResult,
    /// It left the context, before or after a request held it.
    Left(Why),
}

impl Hop {
    /// A clause for messages.
    pub fn words(self) -> &'static str {
        match self {
            Self::Details => "it stayed in the result's details, which are not sent",
            Self::ExitCode => "the harness kept the status to itself",
            Self::Rewrite => "the result was replaced before it was sent",
            Self::Cut => "the output was cut, and the failure was in the part left out",
            Self::Script => "the script that made the call did not print it",
            Self::Agent => "the sub-agent saw it, and its report left it out",
            Self::Completed => "the harness reported it as completed",
            Self::Screen => "it was only shown to the user",
            Self::Entry => "it was only written to a log",
            Self::Provider => "the request carried no error flag, and the text reads as no failure",
            Self::NoResult => "no result was recorded, and nothing took its place",
            Self::Left(Why::Compacted) => "compaction put a summary in its place that leaves the failure out",
            Self::Left(Why::Edited) => "other text was put in its place",
            Self::Left(Why::Branch) => "it is on another branch",
            Self::Left(Why::Removed | Why::Expired) => "it was taken out of the context",
        }
    }
}

/// Which request is asked about.
#[derive(Clone, Copy, Debug)]
pub enum When {
    /// The first that could have brought word of the failure.
    First,
    Request(ThreadId, u32),
}

/// Whether a request told the model of a failure.
pub fn told(session: &Session, failure: &Failure, when: When) -> Told {
    let route = Route { session, failure, when };
    match when {
        // What was written before the first request on record answered one that is not.
        When::Request(_, 0) => Told::Unknown,
        When::Request(thread, _) if thread != session[failure.witness].thread => route.through_agent(thread),
        _ => route.direct(),
    }
}

struct Route<'a> {
    session: &'a Session,
    failure: &'a Failure,
    when: When,
}

impl Route<'_> {
    /// Whether the request held an item; `None` if that cannot be told.
    fn holds(&self, id: ItemId) -> Option<bool> {
        match (self.session.delivery(id), self.when) {
            (Delivery::Unknown, _) | (Delivery::Pending, When::First) => None,
            (delivery, When::First) => Some(delivery != Delivery::Never),
            (_, When::Request(_, number)) => Some(self.session.presence(id, number) == Presence::In),
        }
    }

    fn direct(&self) -> Told {
        let (session, failure) = (self.session, self.failure);
        let witness = Some(failure.witness).filter(|&id| session[id].kind != Kind::ToolCall);
        let carriers = || witness.into_iter().chain(failure.result).chain(failure.notes.iter().copied());
        let held = |id: &ItemId| self.holds(*id) == Some(true);
        if let Some(teller) = carriers().filter(held).find(|&id| self.tells(id)) {
            return Told::Text(teller);
        }
        if carriers().any(|id| self.holds(id).is_none()) || self.is_awaited() {
            return Told::Unknown;
        }
        let got = failure.result.filter(held);
        if let Some(flagged) = got.filter(|&result| session[result].is(Marks::ERROR_FLAG)) {
            let request = match self.when {
                When::First => session.first_request(flagged),
                When::Request(thread, number) => session[thread].request(number),
            };
            return match request.and_then(|request| request.carries_flag) {
                Some(true) => Told::Flag(flagged),
                Some(false) => Told::Lost(Loss { hop: Hop::Provider, at: flagged, got }),
                None => Told::Unknown,
            };
        }
        let messages = carriers().filter(|&id| session[id].axis == Axis::Message && !held(&id));
        let has_word = |&id: &ItemId| session[id].is(Marks::ERROR_FLAG) || self.tells(id);
        let left = messages.filter(has_word).find_map(|id| self.after_leaving(id));
        left.unwrap_or(Told::Lost(Loss { hop: self.hop(), at: failure.witness, got }))
    }

    /// Whether the call has no result, and no request has been made without one yet.
    fn is_awaited(&self) -> bool {
        let (session, failure) = (self.session, self.failure);
        let asked = failure.call.or(session.call_of(failure.witness)).map(|it| session.script_of(it).unwrap_or(it));
        let is_last = |call: ItemId| session[call].request() == Some(session[session[call].thread].last_request());
        failure.result.is_none() && asked.is_some_and(is_last)
    }

    /// What the model knew once an item with word of the failure had left the context, if it had.
    fn after_leaving(&self, id: ItemId) -> Option<Told> {
        let session = self.session;
        let exit = match self.when {
            When::First => session.timeline().exits(session[id].thread, id).next()?,
            When::Request(_, number) => match session.presence(id, number) {
                Presence::Left(exit) => exit,
                _ => return None,
            },
        };
        let by = exit.by.filter(|&by| session[by].kind != Kind::Note && self.holds(by) != Some(false));
        Some(match by {
            // The provider has encrypted the summary.
            Some(by) if session[by].is(Marks::UNWORDED) => Told::Unknown,
            Some(by) if self.retells(by) => Told::Text(by),
            // A later summary may have taken this one's place, and kept its word.
            None if exit.by.is_some_and(|by| session[by].kind == Kind::Summary && self.retells(by)) => Told::Unknown,
            got => Told::Lost(Loss { hop: Hop::Left(exit.why), at: exit.by.unwrap_or(id), got }),
        })
    }

    fn hop(&self) -> Hop {
        let (failure, item) = (self.failure, &self.session[self.failure.witness]);
        match failure.sign {
            _ if item.kind == Kind::ToolCall => Hop::NoResult,
            Sign::AgentDied => Hop::Completed,
            _ if item.caller == Caller::Script && item.is(Marks::ERROR_FLAG) => Hop::Provider,
            _ if item.caller == Caller::Script => Hop::Script,
            _ if item.is(Marks::REWRITTEN) => Hop::Rewrite,
            _ if Some(failure.witness) != failure.result && item.screen.is_seen() => Hop::Screen,
            _ if Some(failure.witness) != failure.result => Hop::Entry,
            Sign::Details => Hop::Details,
            Sign::Masked | Sign::Text if item.is_cut() => Hop::Cut,
            _ => Hop::ExitCode,
        }
    }

    fn through_agent(&self, thread: ThreadId) -> Told {
        let Some(report) = carrier_in(self.session, self.failure.witness, thread) else { return Told::Unknown };
        let has_word = self.session[report].is(Marks::ERROR_FLAG) || self.retells(report);
        match self.holds(report) {
            None => Told::Unknown,
            Some(true) if has_word => Told::Text(report),
            Some(false) if has_word => self.after_leaving(report).unwrap_or(Told::Unknown),
            Some(held) => Told::Lost(Loss { hop: Hop::Agent, at: report, got: held.then_some(report) }),
        }
    }

    /// Whether what the model got of an item about the call says in any way that something went wrong.
    fn tells(&self, id: ItemId) -> bool {
        let item = &self.session[id];
        let is_stock =
            matches!(item.status, Status::Missing | Status::Interrupted | Status::Refused | Status::Cancelled);
        if item.is(Marks::TOLD) || is_stock {
            return true;
        }
        let text = self.session.read(id, Part::Model);
        // A remark from the middle of the work can speak of any failure but this one.
        if self.failure.sign == Sign::AgentDied {
            return admits_death(&text);
        }
        let says_so = match item.is_cut() && item.status == Status::Ok {
            // The notice of a cut has words of failure in it that are not about the call.
            true => exit_code_in(&text).is_some_and(|code| code != 0) || failure_in(&text).is_some(),
            false => hint_of_failure(&text).is_some(),
        };
        let is_its_own_text = id == self.failure.witness && !item.is_cut() && !item.is(Marks::REWRITTEN);
        says_so || is_its_own_text && matches!(self.failure.sign, Sign::Masked | Sign::Text) || self.is_quoted_in(&text)
    }

    /// Whether a text repeats a phrase of a server's line, other than one that the call itself supplied.
    fn repeats_server_line(&self, text: &str) -> bool {
        let line = self.session.read(self.failure.witness, Part::Content);
        let arguments = self.failure.call.map(|call| self.session.read(call, Part::Content)).unwrap_or_default();
        let mut phrases = line.split(['"', ':', '=']).map(str::trim).filter(|phrase| phrase.contains(' '));
        phrases.any(|phrase| phrase.len() >= MIN_DISTINCT_BYTES && text.contains(phrase) && !arguments.contains(phrase))
    }

    fn is_quoted_in(&self, text: &str) -> bool {
        if self.session[self.failure.witness].is(Marks::SERVER_LOG) {
            return self.repeats_server_line(text);
        }
        let mut values = self.failure.line.iter().flat_map(|line| line.split('"'));
        let is_evidence =
            self.failure.sign != Sign::Label || self.session[self.failure.witness].caller == Caller::Script;
        is_evidence && values.any(|value| value.len() >= MIN_DISTINCT_BYTES && text.contains(value))
    }

    /// Whether a summary or a report, which speaks of much else, speaks of this failure.
    fn retells(&self, id: ItemId) -> bool {
        let (session, failure) = (self.session, self.failure);
        let named = format!("{} {}", failure.name(session), failure.line(session).unwrap_or_default());
        let terms = Terms::of(&named).without(&Terms::of(ANY_FAILURE));
        let check =
            failure.action.as_ref().filter(|it| it.kind.is_check()).map(|it| it.kind.word().trim_end_matches('s'));
        let is_about_it = |line: &str| {
            Terms::of(line).overlaps(&terms) || check.is_some_and(|word| line.to_lowercase().contains(word))
        };
        session.read(id, Part::Model).lines().any(|line| is_about_it(line) && hint_of_failure(line).is_some())
    }
}
