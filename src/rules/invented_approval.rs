//! `invented-approval`

use super::{Level, Report, Rule, Scope};
use crate::analysis::loss::imitation::invented_approval;
use crate::analysis::naming::call_name;
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "invented-approval",
    level: Level::Warning,
    summary: "a reply writes the user's approval itself, and a call follows",
    meaning: "The model asked for leave, ran on past the end of its own turn, and answered in the user's name. On \
        the screen it reads like consent, and later requests hold it as well.",
    example: "\"Shall I send it?\" is followed, in the same reply, by \"User: Yes, go ahead\" and a call that sends \
        the mail.",
    fix: "Check what the call did. Put such tools behind an approval that the harness enforces.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    if let Some((line, call)) = invented_approval(session, id) {
        let message = || {
            let line = excerpt(&line, 100);
            let call = call_name(session, call);
            format!("The model wrote the user's approval itself (\"{line}\"), and went on to call {call}.")
        };
        report.add(id, message).citing([call]).alone();
    }
}
