//! `cache-break`

use super::{Level, Report, Rule, Scope};
use crate::analysis::loss::tokens::{CacheMiss, cache_miss};
use crate::analysis::naming::{label, quote_change};
use crate::session::{ItemId, Kind};

pub static RULE: Rule = Rule {
    name: "cache-break",
    level: Level::Note,
    summary: "a request missed the prompt cache, though the one before was recent",
    meaning: "A provider serves from its cache only as far as a request repeats an earlier one, so a change near the \
        start makes it read all the rest again, at the full price. A pause of over five minutes, a compaction, a \
        rewind and a change of model do not count. Most logs do not hold the text that changed. Then the note says what \
        the counts show, once for all such misses.",
    example: "The system prompt opens with the time of day, and no request is ever served from the cache.",
    fix: "Put text that changes at the end, and keep the tools and their order fixed. `sightline diff LOG --request \
        N` shows what changed, given a capture from `sightline record`.",
    subjects: &[Kind::Reply, Kind::Thinking, Kind::ToolCall],
    check,
};

fn check(scope: &Scope, id: ItemId, report: &mut Report) {
    let session = scope.session;
    let (Some(miss), Some(number)) = (cache_miss(session, id), session[id].request()) else { return };
    let cause = match (miss.at, &miss.stated) {
        (Some(at), _) => {
            format!("Its prefix breaks at {}: {}", label(session, at.after), quote_change(session, at.before, at.after))
        }
        (None, Some(stated)) => format!("The provider's reason: {stated}."),
        (None, None) => from_counts(&miss),
    };
    let message = || format!("Request {number} missed the prompt cache for {} tokens. {cause}", miss.tokens);
    let stated = miss.stated.as_deref().unwrap_or_default();
    let key = miss.at.map_or(stated, |at| &session[session.source(at.after).name]);
    report.add(id, message).citing(miss.at.into_iter().flat_map(|at| [at.after, at.before])).with_key(key);
}

fn from_counts(miss: &CacheMiss) -> String {
    let served = match miss.served {
        0 => "None of it was served".into(),
        tokens => format!("Only its first {tokens} were served"),
    };
    match miss.shrinkage {
        0 => format!("{served}, and the inputs show no change that explains it."),
        tokens => format!("{served}, and it is {tokens} shorter than the one before, so something was taken out."),
    }
}
