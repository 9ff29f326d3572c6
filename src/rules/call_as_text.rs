//! `call-as-text`

use super::{Level, Report, Rule, Scope, unfinished_turn};
use crate::analysis::loss::imitation::text_call;
use crate::session::{ItemId, Kind};
use crate::text::brief::excerpt;

pub static RULE: Rule = Rule {
    name: "call-as-text",
    level: Level::Warning,
    summary: "a reply spells out a tool call as text, so nothing ran; a note if a real call followed",
    meaning: "The model wrote the markup or the JSON of a call into its reply. The harness took it for words, and \
        ran nothing. Any output that follows it in the reply is made up. Examples in code blocks, lists and tables do not \
        count, nor does markup that a sentence or the prompt speaks about.",
    example: "A local model answers with `<function=read>` and a path. The turn ends, and the file is never read.",
    fix: "Ask again. If it recurs, check that the server's chat template and tool-call parser match the model.",
    subjects: &[Kind::Reply],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    if let Some(call) = text_call(scope.session, id, || scope.reply(id)) {
        let message =
            || format!("The model wrote a call as text, and nothing ran it: \"{}\"", excerpt(&call.text, 100));
        report.add(id, message).replacing(&unfinished_turn::RULE, [id]).note_if(call.went_on);
    }
}
