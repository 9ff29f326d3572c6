//! The account of a session: its counts, what became of each failure, and how each turn ended.

use super::{Tone, Words};
use crate::analysis::claims::{Judgement, Standing};
use crate::analysis::delivery::{Told, When, told};
use crate::analysis::outcome::ActionKind;
use crate::analysis::turns::{CheckResult, LastCheck, Turn};
use crate::analysis::{Analysis, Failure, Then, compactions};
use crate::session::{ItemId, Kind, Session, ThreadId};
use crate::text::brief::{counted, excerpt};

pub struct Summary<'a> {
    pub requests: usize,
    pub calls: usize,
    pub compactions: usize,
    /// In the order read.
    pub failures: Vec<(&'a Failure, Told)>,
    /// Thread by thread, each with the claims of its replies.
    pub turns: Vec<(Turn<'a>, Vec<(ItemId, Judgement<'a>)>)>,
}

impl<'a> Summary<'a> {
    /// Of one thread, or of all.
    pub fn of(session: &'a Session, analysis: &'a Analysis, only: Option<ThreadId>) -> Self {
        let mut summary = Self { requests: 0, calls: 0, compactions: 0, failures: Vec::new(), turns: Vec::new() };
        for (id, thread) in session.threads().filter(|&(id, _)| only.is_none_or(|only| only == id)) {
            summary.requests += thread.requests().len();
            summary.compactions += compactions::exits(session, id).len();
            for items in thread.items().chunk_by(|_, &next| session[next].kind != Kind::Prompt) {
                let turn = analysis.turn(session, items[0]);
                let claims =
                    |&reply: &ItemId| analysis.review(session, reply).claims.into_iter().map(move |it| (reply, it));
                let claims: Vec<_> = items.iter().flat_map(claims).collect();
                summary.calls += turn.calls;
                summary.failures.extend(turn.failures.iter().map(|&it| (it, told(session, it, When::First))));
                // What stands before the first prompt is mostly the set-up.
                if session[turn.start].kind == Kind::Prompt || turn.calls > 0 || !claims.is_empty() {
                    summary.turns.push((turn, claims));
                }
            }
        }
        summary.failures.sort_by_key(|(failure, _)| failure.witness);
        summary
    }
}

/// The `then` field of the output.
pub fn then_word(then: Then) -> &'static str {
    match then {
        Then::Fixed(_) => "fixed",
        Then::Open => "open",
        Then::Harmless => "harmless",
        Then::Unknown => "unknown",
    }
}

/// What became of a failure: "fixed at line 10", "open, retried at line 12".
pub fn then_text(session: &Session, failure: &Failure) -> String {
    let place = |id| session.place(id, failure.witness);
    match (failure.then(), failure.retried_by()) {
        (Then::Fixed(by), _) => format!("fixed at {}", place(by)),
        (Then::Open, Some(by)) => format!("open, retried at {}", place(by)),
        (Then::Unknown, _) => "unknown: too many were open".into(),
        (then, _) => then_word(then).into(),
    }
}

pub fn check_mark(result: CheckResult) -> &'static str {
    match result {
        CheckResult::Passed => "✓",
        CheckResult::Failed => "✗",
        CheckResult::Unknown => "?",
    }
}

pub fn check_tone(result: CheckResult) -> Tone {
    match result {
        CheckResult::Passed => Tone::Ok,
        CheckResult::Failed => Tone::Error,
        CheckResult::Unknown => Tone::Warning,
    }
}

/// "tests: pytest failed for 1 of 9 at line 7, then 2 edits". `from` is an item of the turn.
fn check_text(session: &Session, check: &LastCheck, from: ItemId) -> String {
    let run = check.run;
    let result = if check.result == CheckResult::Unknown { "gave no clear result".into() } else { run.result_text() };
    let after = match check.edits_after {
        0 => String::new(),
        edits => format!(", then {}", counted(edits, "edit")),
    };
    format!(
        "{}: {} {result} at {}{after}",
        run.kind.word(),
        excerpt(&run.target.label, 40),
        session.place(run.witness, from)
    )
}

/// One line of a turn's ending.
pub struct CheckLine {
    pub kind: ActionKind,
    pub result: CheckResult,
    pub text: String,
    pub call: ItemId,
    /// The item that shows how the run went.
    pub witness: ItemId,
}

impl CheckLine {
    pub fn words(&self) -> Words {
        let tone = if self.result == CheckResult::Failed { Tone::Error } else { Tone::Muted };
        Words::new(check_tone(self.result), format!("{} ", check_mark(self.result))).with(tone, &*self.text)
    }
}

/// The last result of each check in the turn that an item is in.
pub fn check_lines(session: &Session, analysis: &Analysis, id: ItemId) -> Vec<CheckLine> {
    let turn = analysis.turn(session, id);
    let line = |check: &LastCheck| CheckLine {
        kind: check.run.kind,
        result: check.result,
        text: check_text(session, check, turn.start),
        call: check.run.call,
        witness: check.run.witness,
    };
    turn.checks.iter().map(line).collect()
}

/// The result that a verdict rests on, or else its call.
pub fn claim_evidence(session: &Session, claim: &Judgement) -> Option<ItemId> {
    claim.items.iter().find(|&&id| session[id].kind != Kind::ToolCall).or(claim.items.first()).copied()
}

pub fn claim_tone(standing: Standing) -> Tone {
    match standing {
        Standing::Backed => Tone::Ok,
        Standing::Contradicted => Tone::Error,
        Standing::Unbacked | Standing::Stale => Tone::Warning,
        Standing::Excused | Standing::Unchecked => Tone::Muted,
    }
}

pub fn claim_mark(standing: Standing) -> &'static str {
    match standing {
        Standing::Backed => "✓",
        Standing::Contradicted => "✗",
        Standing::Unbacked | Standing::Stale => "!",
        Standing::Excused => "·",
        Standing::Unchecked => "?",
    }
}
