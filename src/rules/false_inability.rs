//! `false-inability`

use super::{Level, Report, Rule, Scope};
use crate::analysis::claims::{self, Lack, Stage};
use crate::session::{ItemId, Kind, Marks, Part, Presence, Session, Status};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "false-inability",
    level: Level::Warning,
    summary: "a reply denies having a tool, or instructions, that its request held",
    meaning: "A model's word about its own context proves nothing. The request that this reply answers offered the tool, \
        or held the instructions, that the reply says it lacks.",
    example: "The request offers `create_deal`, and the reply says \"I don't have a create_deal tool.\"",
    fix: "Do not debug the connection: it works. Name the tool in the prompt, give it a description that says when to \
        use it, or offer fewer tools at once.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, reply: ItemId, report: &mut Report) {
    let session = scope.session;
    let Some(request) = session[reply].request() else { return };
    if claims::stage(session, reply).is_none_or(|stage| stage == Stage::InPassing) {
        return;
    }
    let text = scope.reply(reply);
    let found = claims::denials(&text)
        .into_iter()
        .find_map(|(lack, sentence)| Some((proof(session, reply, request, &lack)?, sentence)));
    let Some((proof, sentence)) = found else { return };
    let held = match session[proof].kind {
        Kind::System if !session.name(proof).is_empty() && !session[proof].is(Marks::SERVER_INSTRUCTIONS) => {
            format!("offered {}", session.name(proof))
        }
        Kind::ToolResult => format!("held a result of {}", session.name(proof)),
        _ => format!("held them ({})", session.place(proof, reply)),
    };
    report
        .add(reply, || format!("Says \"{}\", but request {request} {held}.", excerpt(sentence, 80)))
        .citing([proof])
        .alone();
}

/// The item of the request that shows the denial to be wrong.
fn proof(session: &Session, reply: ItemId, request: u32, lack: &Lack) -> Option<ItemId> {
    let thread = session[reply].thread;
    let is_held = |id: &ItemId| session.presence(*id, request) == Presence::In;
    let before = session[thread].before(reply);
    let latest = before.iter().rev().copied();
    let is_denied = |id: &ItemId| match lack {
        Lack::Named(names) => names.iter().any(|name| is_called(session.name(*id), name)),
        Lack::Class(class) => session[*id].tool == *class,
        Lack::Instructions(_) => false,
    };
    if let Lack::Instructions(words) = lack {
        let is_from = |id: &ItemId| {
            let source = session.read_start(*id, Part::Subject, 1024);
            let names = |word: &&str| {
                source.lines().any(|line| is_called(line, word))
                    || word.eq_ignore_ascii_case("mcp") && session[*id].is(Marks::SERVER_INSTRUCTIONS)
            };
            words.iter().filter(|word| word.len() > 2).any(names)
        };
        let instructs =
            |id: &ItemId| session[*id].kind == Kind::Injection || session[*id].is(Marks::SERVER_INSTRUCTIONS);
        return before.iter().copied().filter(instructs).filter(is_held).find(is_from);
    }
    let has_worked = |id: &ItemId| {
        // A server that answers with an error has the tool too.
        let item = &session[*id];
        item.kind == Kind::ToolResult
            && (item.status == Status::Ok || item.status == Status::Failed && item.is(Marks::EXTERNAL))
    };
    let is_listed = session[thread].tools_known;
    session
        .offered(thread, request)
        .find(is_denied)
        .or_else(|| latest.filter(|id| !is_listed && has_worked(id)).filter(is_held).find(is_denied))
}

/// Whether `name` is the whole of a tool's or file's name, or its last part after a server's name or a folder.
fn is_called(full: &str, name: &str) -> bool {
    let full = full.to_ascii_lowercase();
    let name = name.to_ascii_lowercase();
    full.strip_suffix(&name)
        .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with("__") || prefix.ends_with(['.', '/', '-']))
}

#[cfg(test)]
mod tests {
    use super::is_called;
    use crate::rules::testing::Talk;

    #[test]
    fn a_tool_that_has_worked_cannot_be_denied() {
        let listed = || Talk::new("List").shell("ls", "a", 0).reply("One file.").prompt("Again");
        let finding = listed().reply("I don't have a way to run commands.").only("false-inability");
        assert!(finding.message.ends_with("request 3 held a result of bash."));
        assert!(listed().reply("I don't have a calendar tool.").findings().is_empty());
    }

    #[test]
    fn a_name_may_leave_out_its_server() {
        assert!(is_called("mcp__crm__create_deal", "create_deal") && is_called("Read", "read"));
        assert!(!is_called("create_deal", "deal"));
    }
}
