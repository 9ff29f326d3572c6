//! A failure's way from the tool to the model: what the harness knew, and the hop at which that was lost, if it was.

use super::calls::{call_name, call_of, command, quotes, result_of, script_of, searched, unsent_text};
use super::outcome::{Strength, exit_code_in, failure_in, failure_in_json, is_answer};
use crate::session::{Axis, Caller, Fate, ItemId, Kind, Marks, Part, Session, Status, Tool};
use crate::text::brief::excerpt;

/// Longer details are data, not a report on how a call went.
const DETAILS_BYTES: usize = 64 << 10;
const QUOTE: usize = 140;
/// How many items after a failure may still bring word of it.
const MAX_AHEAD: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The item that shows it: a result, a step of a script, an entry, a hook's error.
    pub witness: ItemId,
    /// The call that failed.
    pub call: Option<ItemId>,
    /// What the model got in answer: that call's result or, for a step, its script's.
    pub result: Option<ItemId>,
    pub sign: Sign,
    /// The evidence, in a line.
    pub what: String,
}

/// What shows that something failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The harness labels it so.
    Label,
    ExitCode,
    /// Stored fields, or an entry beside the result.
    Details,
    /// The output as it was before something replaced it.
    Original,
    /// Only the output itself, under a label of success.
    Payload,
}

/// Whether the model learned of a failure when it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Told {
    /// By the text of this item, whatever the flag did.
    Text(ItemId),
    /// By the error flag alone.
    Flag,
    Lost(Hop),
    /// The result is still to be sent, left the context first, or has a fate that the inputs do not tell.
    Unknown,
}

/// Where a failure was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop {
    Details,
    ExitCode,
    Rewrite,
    Script,
    Screen,
    Entry,
    /// The harness had a flag, and the request had no place for it.
    Provider,
}

impl Hop {
    /// A clause for messages.
    pub fn words(self) -> &'static str {
        match self {
            Self::Details => "it stayed in the result's details, which are not sent",
            Self::ExitCode => "the harness kept the status to itself",
            Self::Rewrite => "the result was replaced before it was sent",
            Self::Script => "the script that made the call did not print it",
            Self::Screen => "it was only shown to the user",
            Self::Entry => "it was only written to a log",
            Self::Provider => "the request carried no error flag",
        }
    }
}

impl Failure {
    /// The failure that an item shows, of those that the harness knew of. This is cheap for an item that shows none.
    pub fn known(session: &Session, id: ItemId) -> Option<Self> {
        let item = &session[id];
        if item.is(Marks::ABORTED | Marks::STAND_IN) || item.kind == Kind::ToolCall {
            return None;
        }
        let call = call_of(session, id);
        let code = || session.exit_code(id).filter(|&code| code != 0);
        let sign = match item.status {
            Status::Failed | Status::Blocked | Status::NoSuchTool => Sign::Label,
            Status::Refused | Status::Interrupted | Status::Cancelled | Status::Missing | Status::Running => {
                return None;
            }
            Status::Ok | Status::None if call.is_none() => return None,
            Status::Ok | Status::None if code().is_some() => Sign::ExitCode,
            Status::None
                if item.kind == Kind::ToolResult
                    && let Some(what) = unlabelled(session, id) =>
            {
                return Some(Self::new(session, id, Sign::Payload, what));
            }
            Status::Ok | Status::None => {
                return hidden_sign(session, id).map(|(sign, what)| Self::new(session, id, sign, what));
            }
        };
        (!exits_to_answer(session, id)).then(|| Self::new(session, id, sign, describe(session, id, code())))
    }

    /// Whether [`known`](Self::known) finds one in a result. For counting, since it spares reading a labelled failure.
    pub fn is_known(session: &Session, result: ItemId) -> bool {
        match session[result].status {
            Status::Failed => !exits_to_answer(session, result),
            _ => Self::known(session, result).is_some(),
        }
    }

    /// A failure that only the output shows, under a label of success.
    pub fn masked(session: &Session, id: ItemId) -> Option<Self> {
        let item = &session[id];
        let labelled_ok = item.kind == Kind::ToolResult && item.status == Status::Ok;
        let call = call_of(session, id).filter(|_| labelled_ok && session.exit_code(id).unwrap_or(0) == 0)?;
        if quotes(session, call) {
            return None;
        }
        let text = searched(session, id, Part::Model);
        Some(Self::new(session, id, Sign::Payload, excerpt(failure_in(&text, Strength::Strict)?, QUOTE)))
    }

    /// A failure of either kind.
    pub fn any(session: &Session, id: ItemId) -> Option<Self> {
        Self::known(session, id).or_else(|| Self::masked(session, id))
    }

    fn new(session: &Session, witness: ItemId, sign: Sign, what: String) -> Self {
        let item = &session[witness];
        let call = call_of(session, witness);
        let result = match call {
            Some(step) if session[step].caller == Caller::Script => {
                script_of(session, step).and_then(|script| result_of(session, script))
            }
            _ if item.kind == Kind::ToolResult && item.axis == Axis::Message => Some(witness),
            call => call.and_then(|call| result_of(session, call)),
        };
        Self { witness, call, result, sign, what }
    }

    /// The witness, the call and the result.
    pub fn items(&self) -> impl Iterator<Item = ItemId> + use<> {
        [Some(self.witness), self.call, self.result].into_iter().flatten()
    }

    /// What failed, for messages: a command, a tool, a hook.
    pub fn name(&self, session: &Session) -> String {
        let own = session.name(self.witness);
        match self.call {
            Some(call) if session[self.witness].kind == Kind::ToolResult || !own.contains("hook") => {
                call_name(session, call)
            }
            _ if own.is_empty() => "A step".into(),
            _ => own.into(),
        }
    }

    pub fn told(&self, session: &Session) -> Told {
        let item = &session[self.witness];
        let carriers = self.carriers(session);
        let is_sent = |id: ItemId| matches!(session.fate(id), Fate::Sent(_));
        if let Some(&teller) = carriers.iter().find(|&&id| is_sent(id) && tells(session, id)) {
            return Told::Text(teller);
        }
        let unsure = |id: ItemId| !is_sent(id) && (session[id].axis == Axis::Message || session[id].is(Marks::UNSURE));
        let has_left = |id: ItemId| session.timeline().exits(item.thread, id).next().is_some();
        let asked = self.call.and_then(|call| {
            if session[call].caller == Caller::Script { script_of(session, call) } else { Some(call) }
        });
        let awaited = asked.is_some_and(|call| session[call].request() == Some(session[item.thread].last_request()));
        if carriers.iter().any(|&id| unsure(id) && (session.fate(id) != Fate::Never || has_left(id)))
            || (self.result.is_none() && awaited)
        {
            return Told::Unknown;
        }
        let flagged = self.result.filter(|&result| session[result].is(Marks::ERROR_FLAG));
        match flagged.and_then(|result| session.delivery(result)).map(|request| request.carries_flag) {
            Some(Some(true)) => Told::Flag,
            Some(Some(false)) => Told::Lost(Hop::Provider),
            Some(None) => Told::Unknown,
            None if item.caller == Caller::Script && item.is(Marks::ERROR_FLAG) => Told::Lost(Hop::Provider),
            None if item.caller == Caller::Script => Told::Lost(Hop::Script),
            None if item.is(Marks::REWRITTEN) => Told::Lost(Hop::Rewrite),
            None if Some(self.witness) != self.result && item.screen.is_seen() => Told::Lost(Hop::Screen),
            None if Some(self.witness) != self.result => Told::Lost(Hop::Entry),
            None if self.sign == Sign::Details => Told::Lost(Hop::Details),
            None => Told::Lost(Hop::ExitCode),
        }
    }

    /// The items that could have told the model: the witness, the result, and later messages about the same call.
    fn carriers(&self, session: &Session) -> Vec<ItemId> {
        let calls = [self.call, self.result.and_then(|result| call_of(session, result))];
        let later = session[session[self.witness].thread].after(self.witness).iter().take(MAX_AHEAD).copied();
        let about = |&id: &ItemId| {
            session[id].axis == Axis::Message && call_of(session, id).is_some_and(|call| calls.contains(&Some(call)))
        };
        let mut carriers: Vec<ItemId> =
            [self.witness].into_iter().chain(self.result).chain(later.filter(about)).collect();
        carriers.dedup();
        carriers
    }
}

/// Whether a result's exit code is its command's way of answering, as 1 is grep's "no match".
fn exits_to_answer(session: &Session, id: ItemId) -> bool {
    let line = || command(session, call_of(session, id)?);
    session.exit_code(id).is_some_and(|code| code != 0 && line().is_some_and(|line| is_answer(&line, code)))
}

/// Whether a result reached the model with its error flag. The index alone tells, which spares reading most failures.
pub fn flag_arrived(session: &Session, id: ItemId) -> bool {
    session[id].is(Marks::ERROR_FLAG) && session.delivery(id).is_some_and(|request| request.carries_flag == Some(true))
}

/// Whether what the model got of an item says in any way that something went wrong.
pub fn tells(session: &Session, id: ItemId) -> bool {
    if session[id].is(Marks::TOLD) {
        return true;
    }
    let text = searched(session, id, Part::Model);
    exit_code_in(&text).is_some_and(|code| code != 0) || failure_in(&text, Strength::Lenient).is_some()
}

/// Whether what the model got of an item gives an exit code other than 0.
pub fn tells_exit_code(session: &Session, id: ItemId) -> bool {
    exit_code_in(&searched(session, id, Part::Model)).is_some_and(|code| code != 0)
}

/// Where a result has no label at all, as in a file of requests, its text is all that says how the call went.
fn unlabelled(session: &Session, id: ItemId) -> Option<String> {
    call_of(session, id).filter(|&call| !quotes(session, call))?;
    Some(excerpt(failure_in(&searched(session, id, Part::Model), Strength::Strict)?, QUOTE))
}

/// A failure under a label of success, in text that the model does not get.
fn hidden_sign(session: &Session, id: ItemId) -> Option<(Sign, String)> {
    let item = &session[id];
    if item.is(Marks::REWRITTEN) && !call_of(session, id).is_some_and(|call| quotes(session, call)) {
        let original = unsent_text(session, id);
        if let Some(line) =
            failure_in(&original, Strength::Strict).filter(|line| !searched(session, id, Part::Model).contains(line))
        {
            return Some((Sign::Original, excerpt(line, QUOTE)));
        }
    }
    let part = match item.kind {
        Kind::Note if !item.is(Marks::ROUTINE) => Part::Content,
        Kind::ToolResult if matches!(item.tool, Tool::Other | Tool::Shell | Tool::Script | Tool::Agent) => {
            Part::Details
        }
        _ => return None,
    };
    let text = session.has(id, part).then(|| session.read_start(id, part, DETAILS_BYTES))?;
    Some((Sign::Details, excerpt(&failure_in_json(&text)?, QUOTE)))
}

/// The most telling line of a failed item, and its exit code.
fn describe(session: &Session, id: ItemId, code: Option<i32>) -> String {
    let mut text = searched(session, id, Part::Content);
    if session[id].is(Marks::REWRITTEN) || text.trim().is_empty() {
        text = unsent_text(session, id);
    }
    let lines = || text.lines().filter(|line| !line.trim().is_empty() && exit_code_in(line).is_none());
    let line = failure_in(&text, Strength::Lenient)
        .filter(|line| exit_code_in(line).is_none())
        .or_else(|| lines().next_back());
    match (line.map(|line| excerpt(line, QUOTE)), code) {
        (Some(line), Some(code)) => format!("exit code {code}, \"{line}\""),
        (Some(line), None) => format!("\"{line}\""),
        (None, Some(code)) => format!("exit code {code}"),
        (None, None) => session[id].status.word().into(),
    }
}
