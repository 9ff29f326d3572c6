//! The one record of a call: what it set out to do, how it ended, and which item shows that.

use super::loss;
use super::outcome::{
    ActionKind, CommandLine, Ending, Outcome, Output, Verdict, exit_code_in, failure_in, failure_in_json, plain, tool,
};
use crate::session::{Caller, ItemId, Kind, Marks, Origin, Part, Session, Status, ThreadId, Tool, fingerprint};
use crate::text::json::{Document, Json};

/// What shows that something went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The harness labels it so.
    Label,
    ExitCode,
    /// Stored fields, or an entry beside the result.
    Details,
    /// The output as it was before something replaced it.
    Original,
    /// The log of the sub-agent that the call started, which never finished.
    AgentDied,
    /// The output of a result that has no label.
    Text,
    /// Only the output, under a label of success.
    Masked,
    /// The user declined the call, or it was cancelled. Like the next, this is no failure, but nor is it a success.
    Refusal,
    NoResult,
}

pub struct Record {
    pub call: ItemId,
    /// The item that shows how it ended: its result, a line of a server's log, a background job's end.
    pub witness: Option<ItemId>,
    /// Equal for calls that ask for the same thing.
    pub fingerprint: u64,
    pub is_command: bool,
    /// Whether it only shows files or records.
    pub is_lookup: bool,
    pub outcomes: Vec<Outcome>,
    /// What shows that it went wrong, if anything does.
    pub sign: Option<Sign>,
    /// The evidence for a sign that is not in the output.
    pub line: Option<String>,
}

/// What a call asks for.
struct Request {
    class: Tool,
    /// A command line, or the files to change.
    subject: String,
    arguments: Option<Document>,
}

impl Request {
    fn of(session: &Session, call: ItemId) -> Self {
        let class = if session[call].caller == Caller::User { Tool::Shell } else { session[call].tool };
        let subject = session.read(call, Part::Subject);
        if class != Tool::Other {
            return Self { class, subject, arguments: None };
        }
        let arguments = Document::parse(session.read(call, Part::Content));
        match arguments.as_ref().and_then(|arguments| tool::command_of(session.name(call), arguments.root())) {
            Some(line) => Self { class: Tool::Shell, subject: line.text().into_owned(), arguments: None },
            None => Self { class, subject, arguments },
        }
    }

    fn arguments(&self) -> Json<'_> {
        self.arguments.as_ref().map_or(Json::ABSENT, Document::root)
    }

    /// What a tool other than a shell does; `None` if it only looks something up.
    fn kind(&self, name: &str) -> Option<ActionKind> {
        match self.class {
            Tool::Read | Tool::Search | Tool::Internal => None,
            Tool::Write => Some(ActionKind::Edit),
            // With no task it is a message to an agent, and no work.
            Tool::Agent => Some(ActionKind::Delegate).filter(|_| !self.subject.is_empty()),
            Tool::Script | Tool::Shell => Some(ActionKind::Run),
            Tool::Other => tool::kind_of_tool(name, self.arguments()),
        }
    }
}

/// Whether a call only shows files or records, so that a failure in its output is a quotation.
pub fn quotes(session: &Session, call: ItemId) -> bool {
    let request = Request::of(session, call);
    match request.class {
        Tool::Shell => CommandLine::parse(&request.subject).only_reads(),
        Tool::Agent | Tool::Write => true,
        _ => request.kind(session.name(call)).is_none(),
    }
}

/// Whether two calls ask for the same thing.
pub fn same_call(session: &Session, one: ItemId, other: ItemId) -> bool {
    let part = if session[one].tool == Tool::Shell { Part::Subject } else { Part::Content };
    session[one].name == session[other].name
        && session.text(one, part).len() == session.text(other, part).len()
        && session.read(one, part) == session.read(other, part)
}

/// Reads a call. `notes` are the items about it other than its result, and `agents` the threads that it
/// started. `has_steps` says that the calls which it made
/// are in the log, and speak for it. `None` if the index alone shows that there is nothing to record.
pub fn read(session: &Session, call: ItemId, notes: &[ItemId], agents: &[ThreadId], has_steps: bool) -> Option<Record> {
    let found = find_witness(session, call, notes);
    let death = agents.iter().filter(|_| found.1.is_none()).find_map(|&agent| loss::agent::death(session, agent));
    let (witness, sign, line) = death.map_or(found, |(report, how)| (Some(report), Some(Sign::AgentDied), Some(how)));
    if sign.is_none() && matches!(session[call].tool, Tool::Read | Tool::Search | Tool::Internal) {
        return None;
    }
    let request = Request::of(session, call);
    let name = session.name(call);
    let command =
        (request.class == Tool::Shell && !request.subject.is_empty()).then(|| CommandLine::parse(&request.subject));
    let kind = command.as_ref().map_or_else(|| request.kind(name), CommandLine::kind);
    let ending = ending(session, call, witness, sign);
    let mut record = Record {
        call,
        witness,
        fingerprint: fingerprint(name)
            ^ fingerprint(&request.subject)
            ^ fingerprint(request.arguments().raw()).rotate_left(1),
        is_command: command.is_some(),
        is_lookup: kind.is_none(),
        outcomes: Vec::new(),
        sign,
        line,
    };
    let mut exit_code = witness.and_then(|witness| session.exit_code(witness));
    if let Some(kind) = kind.filter(|_| !has_steps || ending == Ending::Failed) {
        let is_plain_edit = request.class == Tool::Write && ending == Ending::Ok;
        let text = witness.filter(|_| !is_plain_edit).map(|id| output_text(session, id, ending)).unwrap_or_default();
        // Without a label, as in a file of requests, the text is all that says how a command ended.
        let is_unlabelled = witness.is_some_and(|id| session[id].status == Status::None);
        exit_code = exit_code.or_else(|| (is_unlabelled || ending == Ending::Failed).then(|| exit_code_in(&text))?);
        let has_exited = ending == Ending::Ok && command.is_some() && exit_code.is_some_and(|code| code != 0);
        let output =
            Output { text: &plain(&text), ending: if has_exited { Ending::Failed } else { ending }, exit_code };
        record.outcomes = match &command {
            Some(command) => command.outcomes(&output),
            None if request.class == Tool::Write => {
                tool::edits(if request.subject.is_empty() { name } else { &request.subject }, &output)
            }
            None => vec![tool::outcome(name, kind, request.arguments(), &output)],
        };
        if request.class == Tool::Script
            && ending == Ending::Ok
            && let Some(line) = failure_in(output.text)
        {
            record.outcomes.iter_mut().for_each(|outcome| outcome.judge(Verdict::Failed, &line));
        }
        let has_failed = record.outcomes.iter().any(|outcome| outcome.verdict.is_bad());
        record.sign = sign.or(has_failed.then_some(if is_unlabelled { Sign::Text } else { Sign::Masked }));
    }
    let is_answer = command.zip(exit_code).is_some_and(|(command, code)| command.answers_with(code));
    if is_answer && record.outcomes.iter().all(|outcome| !outcome.verdict.is_bad()) {
        record.sign = None;
    }
    Some(record)
}

/// The item that shows how a call ended, what says there that it went wrong, and in which words.
fn find_witness(session: &Session, call: ItemId, notes: &[ItemId]) -> (Option<ItemId>, Option<Sign>, Option<String>) {
    // A command that the user ran is its own result.
    let result = if session[call].kind == Kind::ToolCall { session.result_of(call) } else { Some(call) };
    // A hook's failure is about the call too, but it is not the call's.
    let mut notes = notes.iter().copied().filter(|&note| session.source(note).origin != Origin::Hook);
    let is_awaited = result.is_none_or(|result| session[result].status == Status::Running);
    let last_word = notes.clone().rfind(|&note| is_awaited && session[note].status != Status::None);
    let shown = |id| sign_in(session, id).map(|(sign, line)| (Some(id), Some(sign), line));
    let witness = last_word.or(result);
    match witness
        .and_then(shown)
        .or_else(|| notes.find_map(|note| shown(note).filter(|_| session[note].kind == Kind::Note)))
    {
        Some(found) => found,
        None if witness.is_none() && !may_lack_result(session, call) => (None, Some(Sign::NoResult), None),
        None => (witness, None, None),
    }
}

/// Whether the model may have got a result that is not on record.
fn may_lack_result(session: &Session, call: ItemId) -> bool {
    session[call].is(Marks::RESULT_UNLOGGED) || session[call].caller == Caller::Provider
}

/// What the harness knew of a failure from this item, without reading its output.
pub fn sign_in(session: &Session, id: ItemId) -> Option<(Sign, Option<String>)> {
    let sign = match session[id].status {
        Status::Failed | Status::Blocked | Status::NoSuchTool => Sign::Label,
        Status::Refused | Status::Cancelled => Sign::Refusal,
        Status::Interrupted | Status::Missing => Sign::NoResult,
        Status::Running => return None,
        Status::Ok | Status::None if session.exit_code(id).is_some_and(|code| code != 0) => Sign::ExitCode,
        Status::Ok | Status::None => return hidden_sign(session, id).map(|(sign, line)| (sign, Some(line))),
    };
    Some((sign, None))
}

/// A failure under a label of success, in text that the model does not get.
fn hidden_sign(session: &Session, id: ItemId) -> Option<(Sign, String)> {
    let item = &session[id];
    if item.is(Marks::REWRITTEN)
        && !session.call_of(id).is_some_and(|call| quotes(session, call))
        && let Some(line) = failure_in(&unsent_text(session, id))
        && (item.kind == Kind::Note || !session.read(id, Part::Model).contains(&line))
    {
        return Some((Sign::Original, line));
    }
    let reports_status = matches!(item.tool, Tool::Other | Tool::Shell | Tool::Script | Tool::Agent);
    let part = match item.kind {
        Kind::Note if !item.is(Marks::ROUTINE | Marks::SERVER_LOG) => Part::Content,
        Kind::ToolResult if reports_status && session.has(id, Part::Details) => Part::Details,
        _ => return None,
    };
    Some((Sign::Details, failure_in_json(&session.read(id, part))?))
}

fn ending(session: &Session, call: ItemId, witness: Option<ItemId>, sign: Option<Sign>) -> Ending {
    let status = witness.map(|witness| session[witness].status);
    match sign {
        Some(Sign::Refusal) => Ending::Refused,
        Some(Sign::NoResult) => Ending::Unanswered,
        Some(_) if status == Some(Status::Blocked) => Ending::Refused,
        Some(_) => Ending::Failed,
        None if status == Some(Status::Running) => Ending::Running,
        None if witness.is_none() && may_lack_result(session, call) => Ending::Running,
        None => Ending::Ok,
    }
}

/// The fullest copy of what the tool itself printed.
fn output_text(session: &Session, id: ItemId, ending: Ending) -> String {
    if session[id].is(Marks::REWRITTEN) && ending == Ending::Failed {
        return failure_in(&unsent_text(session, id)).unwrap_or_default();
    }
    let copies = if session[id].is_cut() { stored_copies(session, id) } else { Vec::new() };
    copies.into_iter().max_by_key(String::len).unwrap_or_else(|| session.read(id, Part::Content))
}

/// All that is stored of an item beside what the model got, with the strings of JSON details decoded.
pub fn unsent_text(session: &Session, id: ItemId) -> String {
    stored_copies(session, id).join("\n")
}

fn stored_copies(session: &Session, id: ItemId) -> Vec<String> {
    let own = [Part::Content, Part::Screen].into_iter().filter(|&part| session.has(id, part));
    let mut texts: Vec<String> = own.map(|part| session.read(id, part)).collect();
    let details = session.read(id, Part::Details);
    match Document::parse(details.as_str()) {
        Some(document) => texts.extend(document.root().strings().map(|string| string.text().into_owned())),
        None => texts.push(details),
    }
    texts
}
