//! `server-failed`

use super::{Level, Report, Rule, Scope, shown_not_sent};
use crate::analysis::loss::server::outage;
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "server-failed",
    level: Level::Warning,
    summary: "an MCP server failed to start; a note if it only waits for a sign-in",
    meaning: "The server's tools and instructions were not on offer. The session goes on without them, so the model \
        works around the gap or says that it has no such tool.",
    example: "The ticket server's command is not on the path. Asked for open tickets, the model searches the \
        repository instead.",
    fix: "Run the server's command by hand to see its error, then start the session again. `sightline tools` lists \
        what was on offer.",
    subjects: &[Kind::Note],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let Some(outage) = outage(scope.session, id) else { return };
    let server = excerpt(&outage.server, 60);
    let message = || format!("The MCP server {server} {}, so its tools were not on offer.", outage.phrase());
    report
        .add(id, message)
        .with_key(&outage.server)
        .replacing(&shown_not_sent::RULE, [id])
        .note_if(outage.needs_sign_in);
}
