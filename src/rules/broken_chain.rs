//! `broken-chain`

use super::{EVERY_KIND, Level, Report, Rule, Scope};
use crate::session::{ItemId, Marks, Why};

pub static RULE: Rule = Rule {
    name: "broken-chain",
    level: Level::Warning,
    summary: "a record's parent is missing or its id is repeated, so a resume loses history",
    meaning: "The harness rebuilds a session by following each record to its parent. Here that walk goes astray, so \
        a resumed session starts without the history before this line. sightline reads on as if the record \
        followed the one before it.",
    example: "A line is lost in a crash. The session looks whole until it is resumed, and then the agent knows only \
        its last few turns.",
    fix: "Before resuming, copy the log and point this record's parent at the record before it.",
    subjects: EVERY_KIND,
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let item = &scope.session[id];
    let abandoned = || session.timeline().exits(item.thread, id).next().is_some_and(|exit| exit.why == Why::Branch);
    if item.is(Marks::BROKEN_CHAIN) && !abandoned() {
        report
            .add(id, || {
                "This record's parent is missing or its id is repeated, so a resume may lose what came before.".into()
            })
            .of_any_source();
    }
}
