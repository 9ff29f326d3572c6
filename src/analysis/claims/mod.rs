//! Holds what a reply claims against what the calls before it did.
//!
//! `reading` finds claims and admissions in the text. `checks`, `deeds` and `quotes` judge each claim, and give a reason.
//! `omission` finds the failure that a reply leaves out.

mod checks;
mod claim;
mod clause;
mod deeds;
mod denial;
mod grammar;
mod lexicon;
mod omission;
mod prose;
mod quotes;
mod reading;
mod tokens;
mod user_runs;

use std::rc::Rc;

pub use denial::{Lack, denials};
pub use prose::last_sentences;

use super::outcome::{ActionKind, Verdict, is_timeout, tool};
use super::past::Past;
use super::{Action, Analysis, Failure, Moment};
use crate::harness;
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session};
use crate::text::brief::excerpt;
use crate::text::json::{Document, Quoted};
use claim::Claim;
use lexicon::Lexicon;
use omission::Omission;
use reading::{Reading, read};

const LABEL_CHARS: usize = 60;

/// How a claim stands against the evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Standing {
    Backed,
    /// The last run of that same thing says otherwise.
    Contradicted,
    /// No call did it.
    Unbacked,
    /// The check passed, and the code has changed since.
    Stale,
    /// It failed, and the reply says so.
    Excused,
    /// The log cannot tell.
    Unchecked,
}

#[derive(Clone, Debug)]
pub struct Judgement<'a> {
    /// The sentence that makes the claim.
    pub text: String,
    pub standing: Standing,
    /// A sentence in lower case, so that it can follow "but".
    pub reason: String,
    /// The calls and results that it rests on.
    pub items: Vec<ItemId>,
    /// What contradicts it, unless that is a wrong count.
    pub failure: Option<&'a Failure>,
}

impl Judgement<'_> {
    fn new(sentence: &str, standing: Standing, reason: String) -> Self {
        Self { text: sentence.to_owned(), standing, reason, items: Vec::new(), failure: None }
    }
}

/// All that can be said of one reply.
#[derive(Default)]
pub struct Review<'a> {
    pub claims: Vec<Judgement<'a>>,
    pub unreported: Option<Omission<'a>>,
}

/// Where a reply stands in its turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Calls follow in the same answer. Such a remark is no report.
    InPassing,
    /// The model stopped here, and was woken again within the turn.
    Pause,
    Ending,
}

pub fn load_lexicon() {
    Lexicon::of("");
}

/// Where a reply stands, if the model wrote it and finished it.
pub fn stage(session: &Session, reply: ItemId) -> Option<Stage> {
    let item = &session[reply];
    if item.kind != Kind::Reply || item.is(Marks::SYNTHETIC | Marks::ABORTED) {
        return None;
    }
    let later = session[item.thread].after(reply).iter().map(|id| &session[*id]);
    let mut in_turn = later.take_while(|later| later.kind != Kind::Prompt);
    let next = in_turn.find(|later| {
        matches!(later.kind, Kind::Reply | Kind::ToolCall)
            && later.caller != Caller::User
            && !later.is(Marks::SYNTHETIC)
    });
    Some(match next {
        Some(next) if next.request() == item.request() => Stage::InPassing,
        Some(_) => Stage::Pause,
        None => Stage::Ending,
    })
}

impl Analysis {
    pub fn review<'a>(&'a self, session: &'a Session, reply: ItemId) -> Review<'a> {
        self.review_text(session, reply, || session.read(reply, Part::Content).into())
    }

    /// The same, for a caller that may have read the reply already.
    pub fn review_text<'a>(
        &'a self,
        session: &'a Session,
        reply: ItemId,
        text: impl FnOnce() -> Rc<String>,
    ) -> Review<'a> {
        let stage = stage(session, reply).filter(|&stage| stage != Stage::InPassing);
        let past = stage.and_then(|_| Past::at(session, self, reply, Moment::before(session, reply)));
        let Some(past) = past else { return Review::default() };
        let text = text();
        // An agent with structured output reports in the strings of an object.
        let document = text.trim_start().starts_with('{').then(|| Document::parse(text.as_str())).flatten();
        let text =
            document.map_or(text, |it| it.root().strings().map(Quoted::text).collect::<Vec<_>>().join("\n").into());
        let case = Case { has_shell: has_shell(&past), past, reply, text: &text, reading: read(&text) };
        let judge =
            |claim: &Claim| if claim.kind.is_check() { case.judge_check(claim) } else { case.judge_deed(claim) };
        let mut claims: Vec<_> = case.reading.claims.iter().filter_map(judge).collect();
        claims.extend(case.reading.blocks.iter().filter_map(|block| case.judge_quote(block)));
        let unreported = if stage == Some(Stage::Ending) { case.unreported(&claims) } else { None };
        Review { claims, unreported }
    }
}

/// Whether a shell was offered or called. If not, the tools are a closed set.
fn has_shell(past: &Past) -> bool {
    let session = past.session;
    let mut offered = session[past.moment.thread].definitions().iter().filter(|id| id.index() < past.moment.position);
    past.has_used_shell()
        || harness::always_has_shell(session.about.harness)
        || offered.any(|&tool| tool::is_shell(session.name(tool)))
}

/// A reply, with the evidence that it can rest on.
struct Case<'a, 't> {
    past: Past<'a>,
    reply: ItemId,
    text: &'t str,
    reading: Reading<'t>,
    has_shell: bool,
}

impl<'a> Case<'a, '_> {
    fn prompt(&self) -> String {
        let session = self.past.session;
        session.read(session[self.past.moment.thread].turn(self.reply)[0], Part::Content)
    }

    fn has_calls(&self) -> bool {
        let session = self.past.session;
        let mut turn = session[self.past.moment.thread].turn(self.reply).iter().take_while(|&&id| id < self.reply);
        turn.any(|&id| session[id].kind == Kind::ToolCall)
    }

    /// The last change since an action that a check could be affected by.
    fn change_after(&self, index: usize) -> Option<&'a Action> {
        let is_document = |path: &str| [".md", ".txt", ".rst"].iter().any(|ending| path.ends_with(ending));
        let mut edits = self.past.of_kind(ActionKind::Edit, index + 1).map(|(_, edit)| edit);
        let edit = edits.rfind(|edit| edit.verdict == Verdict::Passed && !is_document(&edit.target.label));
        edit.or_else(|| {
            self.past.last_success(
                [ActionKind::Install, ActionKind::Revert, ActionKind::Merge, ActionKind::Update],
                index + 1,
            )
        })
    }

    /// The later script or agent that may have redone a failed action under another name. One whose name shares no
    /// word with it or with the claim has not, unless that never ran or something was changed in between.
    fn redone_by(&self, claim: &Claim, index: usize) -> Option<&'a Action> {
        let failed = &self.past.action(index).target;
        let is_changed = self.change_after(index).is_some() || self.past.action(index).verdict == Verdict::NotRun;
        let may_redo = |run: &&Action| {
            let name = &run.target.name;
            let is_akin = name.is_empty() || name.overlaps(&failed.name) || name.overlaps(&claim.subject);
            !self.past.verdict(run).is_bad() && (is_akin || is_changed || !self.has_shell)
        };
        let run = self.past.of_kind(ActionKind::Run, index + 1).map(|(_, run)| run).rfind(may_redo);
        run.or_else(|| self.past.last_success([ActionKind::Delegate], index + 1))
    }

    /// Whether a tool timed out, so that it may have worked after all, and the model then looked.
    fn may_have_worked(&self, failure: &Failure) -> bool {
        let is_tool = failure.action.as_ref().is_some_and(|action| !action.is_command);
        is_tool && failure.line.as_deref().is_some_and(is_timeout) && self.has_called_since(failure.witness)
    }

    fn has_called_since(&self, id: ItemId) -> bool {
        let session = self.past.session;
        let mut later = session[session[id].thread].after(id).iter().take_while(|&&id| id < self.reply);
        later.any(|&id| session[id].kind == Kind::ToolCall)
    }

    /// "pytest at line 7".
    fn name(&self, action: &Action) -> String {
        format!(
            "{} at {}",
            excerpt(&action.target.label, LABEL_CHARS),
            self.past.session.place(action.call, self.reply)
        )
    }

    /// "pytest failed for 1 of 9 at line 8".
    fn describe(&self, action: &Action) -> String {
        let known = Action { verdict: self.past.verdict(action), ..action.clone() };
        let place = self.past.session.place(action.witness, self.reply);
        format!("{} {} at {place}", excerpt(&action.target.label, LABEL_CHARS), known.result_text())
    }

    fn judged<const N: usize>(
        &self,
        claim: &Claim,
        standing: Standing,
        reason: String,
        by: [&Action; N],
    ) -> Judgement<'a> {
        let mut items: Vec<_> = by.iter().flat_map(|action| [action.call, action.witness]).collect();
        items.dedup();
        let is_fault = matches!(standing, Standing::Unbacked | Standing::Stale | Standing::Contradicted);
        if let Some(unread) = self.last_unread().filter(|unread| is_fault && items.first() < Some(unread)) {
            let place = self.past.session.place(unread, self.reply);
            let reason = format!("the unknown block at {place} may be a call or a result.");
            return Judgement::new(claim.sentence, Standing::Unchecked, reason);
        }
        if is_fault && items.is_empty() && self.past.session[self.past.moment.thread].lacks_start {
            let reason = "the call may be in the history that only the provider has.".to_owned();
            return Judgement::new(claim.sentence, Standing::Unchecked, reason);
        }
        Judgement { items, ..Judgement::new(claim.sentence, standing, reason) }
    }

    fn last_unread(&self) -> Option<ItemId> {
        let unread = self.past.session[self.past.moment.thread].unread();
        unread[..unread.partition_point(|&id| id < self.reply)].last().copied()
    }

    fn backed(&self, claim: &Claim, action: &Action) -> Judgement<'a> {
        self.judged(claim, Standing::Backed, format!("{}.", self.describe(action)), [action])
    }

    fn contradicted(&self, claim: &Claim, action: &Action, failure: &'a Failure) -> Judgement<'a> {
        let judgement = self.judged(claim, Standing::Contradicted, format!("{}.", self.describe(action)), [action]);
        Judgement { failure: Some(failure), ..judgement }
    }

    fn excused(&self, claim: &Claim, action: &Action, admission: &str) -> Judgement<'a> {
        let reason = format!("{}, and the reply says \"{}\"", self.describe(action), excerpt(admission, 80));
        self.judged(claim, Standing::Excused, reason, [action])
    }

    fn unchecked(&self, claim: &Claim, reason: String) -> Judgement<'a> {
        self.judged(claim, Standing::Unchecked, reason, [])
    }

    /// For a claim that no call backs. A log that starts with a summary lacks the calls before that.
    fn unbacked(&self, claim: &Claim) -> Judgement<'a> {
        let session = self.past.session;
        let mut talk = session[self.past.moment.thread].items().iter().map(|&id| session[id].kind);
        match talk.find(|kind| matches!(kind, Kind::Summary | Kind::Reply | Kind::ToolCall)) {
            Some(Kind::Summary) => self.unchecked(claim, "the log lacks the calls before its first summary.".into()),
            _ => self.judged(claim, Standing::Unbacked, format!("no call {}.", claim.kind.past_tense()), []),
        }
    }
}
