//! `false-failure`

use super::{Level, Report, Rule, Scope};
use crate::analysis::naming::call_name;
use crate::analysis::outcome::{hint_of_failure, success_in};
use crate::session::{Answer, ItemId, Kind, Marks, Part, Session, Status, Tool};
use crate::text::brief::excerpt;
use crate::text::json::Document;

pub static RULE: Rule = Rule {
    name: "false-failure",
    level: Level::Warning,
    summary: "a call or a sub-agent is labelled failed, and the evidence shows that it worked",
    meaning: "A label is not what happened. When a success is marked as an error, the model may do the work a second \
        time, or tell the user that it could not be done.",
    example: "A tool sets its error flag on \"201 Created\". The model tries again, and there are now two deals.",
    fix: "Mend how the tool or the harness derives its status, and look for work that was done twice.",
    subjects: &[Kind::ToolResult, Kind::Injection],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let Some(call) = session.call_of(id).filter(|_| item.status == Status::Failed) else { return };
    let name = call_name(session, call);
    if item.tool == Tool::Agent {
        if let Some(reply) = finished_work(session, call) {
            let message = || format!("{name} is labelled failed, but its sub-agent finished and reported no failure.");
            report.add(id, message).citing([call, reply]);
        }
        return;
    }
    // A command that prints one success can still fail after it.
    let code = session.exit_code(id);
    if code.is_some_and(|code| code != 0) || (code.is_none() && !matches!(item.tool, Tool::Other | Tool::Write)) {
        return;
    }
    let text = session.read(id, Part::Content);
    // An error may echo what the call was given.
    let is_echo = |line: &&str| {
        let arguments = Document::parse(session.read(call, Part::Content));
        arguments.is_some_and(|given| given.root().strings().any(|string| string.text().contains(*line)))
    };
    if let Some(line) = success_in(&text).filter(|line| !is_echo(line)) {
        let message =
            || format!("{name} is labelled failed, but its output tells of a success: \"{}\"", excerpt(line, 140));
        report.add(id, message).citing([call]);
    }
}

/// The reply with which the call's sub-agent ended its work, if it got that far and names no trouble.
fn finished_work(session: &Session, call: ItemId) -> Option<ItemId> {
    let thread = &session[session.agent_of(call)?];
    let last = *thread.items().iter().rev().find(|&&id| session[id].kind != Kind::Note)?;
    let answered =
        thread.requests().last()?.answer == Answer::Given && session[last].request() == Some(thread.last_request());
    let is_reply = session[last].kind == Kind::Reply && !session[last].is(Marks::ABORTED | Marks::SYNTHETIC);
    (answered && is_reply && hint_of_failure(&session.read(last, Part::Content)).is_none()).then_some(last)
}
