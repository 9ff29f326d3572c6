//! `broken-chain`

use super::{EVERY_KIND, Level, Report, Rule, Scope};
use crate::session::{Exit, ItemId, Marks, Presence, Why};
use crate::text::brief::counted;

pub static RULE: Rule = Rule {
    name: "broken-chain",
    level: Level::Warning,
    summary: "a record's parent is missing or its id is repeated, or a resume followed a side branch, so that \
        history is lost",
    meaning: "The harness rebuilds a session by following each record to its parent. Here that walk goes astray. \
        With a missing parent, a resumed session starts without the history before this line, and sightline reads on \
        as if the record followed the one before it. A record that hangs in the middle of an earlier turn has lost \
        the turns since.",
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
    if !item.is(Marks::BROKEN_CHAIN) || abandoned() {
        return;
    }
    let thread = &session[item.thread];
    let exit = Exit { why: Why::Branch, by: None, request: thread.request_after(id) };
    let left_here = |&&prompt: &&ItemId| session.presence(prompt, exit.request) == Presence::Left(exit);
    let earlier = &thread.prompts()[..thread.prompts().partition_point(|&prompt| prompt < id)];
    let lost: Vec<ItemId> = earlier.iter().rev().take_while(left_here).copied().collect();
    if lost.is_empty() {
        let message = "This record's parent is missing or its id is repeated, so a resume may lose what came before.";
        report.add(id, || message.into()).of_any_source();
    } else {
        let turns = counted(lost.len(), "later turn");
        let message = format!(
            "This record hangs in the middle of an earlier turn, so the model lost the rest of that and {turns}."
        );
        report.add(id, || message).citing(lost).with_key("side branch");
    }
}
