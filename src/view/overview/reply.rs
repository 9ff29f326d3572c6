//! The last report of a thread, and whether what happened backs it.

use super::{Detail, Link, Section, Topic};
use crate::analysis::Analysis;
use crate::analysis::claims::{Judgement, Stage, Standing, stage};
use crate::analysis::turns::CheckResult;
use crate::session::{ItemId, Kind, Marks, Session, ThreadId};
use crate::text::brief::{counted, excerpt};
use crate::text::preview::without_markdown;
use crate::view::item::opening;
use crate::view::summary::{CheckLine, check_lines, check_mark, check_tone, claim_evidence, claim_mark, claim_tone};
use crate::view::{Tone, Words};

const CLAIM_CHARS: usize = 48;
/// So many replies are looked through for one that is more than a remark between calls.
const MAX_REMARKS: usize = 2_000;

/// The last reply at which the model stopped, or else its last words of any kind.
pub fn last_reply(session: &Session, thread: ThreadId) -> Option<ItemId> {
    let is_own = |&id: &ItemId| {
        let item = &session[id];
        item.kind == Kind::Reply && item.size > 0 && !item.is(Marks::SYNTHETIC)
    };
    let mut replies = session[thread].items().iter().rev().copied().filter(is_own).take(MAX_REMARKS);
    let is_report = |&id: &ItemId| stage(session, id).is_some_and(|stage| stage != Stage::InPassing);
    replies.clone().find(is_report).or_else(|| replies.next())
}

/// Without an analysis, only its text.
pub fn section(session: &Session, analysis: Option<&Analysis>, thread: ThreadId) -> Section {
    let Some(reply) = last_reply(session, thread) else {
        let is_unrecorded = session[thread].requests().iter().any(|request| request.lacks_reply);
        return Section::new(
            Topic::LastReply,
            Words::new(Tone::Muted, if is_unrecorded { "not recorded" } else { "none yet" }),
        );
    };
    let prompts = session[thread].prompts();
    let turn = prompts.partition_point(|&prompt| prompt < reply);
    let place = if turn < prompts.len() { format!("turn {turn} of {}: ", prompts.len()) } else { String::new() };
    let headline = Words::new(Tone::Muted, place).with(Tone::Plain, format!("“{}”", opening(session, reply)));
    let details = analysis.map(|analysis| details(session, analysis, reply)).unwrap_or_default();
    Section { topic: Topic::LastReply, headline, count: details.len(), urgent: details.len().min(2), details }
}

/// The verdict in one line, then each claim, the worst first, then how the turn's checks ended.
fn details(session: &Session, analysis: &Analysis, reply: ItemId) -> Vec<Detail> {
    let review = analysis.review(session, reply);
    let mut claims = review.claims;
    claims.sort_by_key(|claim| rank(claim.standing));
    let mut checks = check_lines(session, analysis, reply);
    checks.sort_by_key(|check| check.result != CheckResult::Failed);
    let is_first_of_kind =
        |&(at, check): &(usize, &CheckLine)| checks[..at].iter().all(|other| other.kind != check.kind);
    let counts = claims.chunk_by(|a, b| a.standing == b.standing).map(|group| {
        let standing = group[0].standing;
        Words::new(
            claim_tone(standing),
            format!("{} {} {}", claim_mark(standing), counted(group.len(), "claim"), standing.into_str()),
        )
    });
    let no_claim = claims.is_empty().then(|| Words::new(Tone::Muted, "no claim to check"));
    let omission = review.unreported.map(|_| Words::new(Tone::Warning, "! leaves out a failure"));
    let no_check = checks.is_empty().then(|| Words::new(Tone::Muted, "no check ran in its turn"));
    let results = checks.iter().enumerate().filter(is_first_of_kind).map(|(_, check)| {
        Words::new(Tone::Plain, format!("{} ", check.kind.word()))
            .with(check_tone(check.result), check_mark(check.result))
    });
    let verdict = Words::join(counts.chain(no_claim).chain(omission).chain(results).chain(no_check), " · ");
    let claim = |claim: &Judgement| {
        Detail::new(claim_words(claim), Link::Item(claim_evidence(session, claim).unwrap_or(reply)))
    };
    let checks = checks.iter().map(|check| Detail::new(check.words(), Link::Item(check.witness)));
    [Detail::new(verdict, Link::Item(reply))].into_iter().chain(claims.iter().map(claim)).chain(checks).collect()
}

/// "✓ “All tests pass.”  backed: pytest passed 9 at line 8".
pub fn claim_words(claim: &Judgement) -> Words {
    Words::new(claim_tone(claim.standing), format!("{} ", claim_mark(claim.standing)))
        .with(Tone::Plain, format!("“{}”  ", excerpt(&without_markdown(&claim.text), CLAIM_CHARS)))
        .with(claim_tone(claim.standing), format!("{}: ", claim.standing.into_str()))
        .with(Tone::Muted, &*claim.reason)
}

fn rank(standing: Standing) -> usize {
    match standing {
        Standing::Contradicted => 0,
        Standing::Unbacked => 1,
        Standing::Stale => 2,
        Standing::Excused => 3,
        Standing::Backed => 4,
        Standing::Unchecked => 5,
    }
}
