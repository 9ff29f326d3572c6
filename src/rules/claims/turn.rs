//! The turn around a reply: what else it holds that bears on a claim. All of it is read only when a fault is at stake.

use super::judge::covers;
use super::ledger::Entry;
use super::reading::{Claim, read};
use super::tokens::tokens;
use super::wording::{Cue, Wording};
use crate::rules::calls::{call_of, quotes, searched};
use crate::rules::outcome::{
    Call, Ending, Kind as Deed, Strength, Terms, Verdict, failure_in, new_lines, outcomes, success_in,
};
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session, Status, Tool};

/// How many of the turn's last items are searched, and how much of each end of their text.
const MOST_ITEMS: usize = 200;
const END_BYTES: usize = 4096;

pub struct Turn<'a> {
    pub session: &'a Session,
    pub reply: ItemId,
    /// From the prompt up to the reply.
    pub items: &'a [ItemId],
}

impl<'a> Turn<'a> {
    pub fn of(session: &'a Session, reply: ItemId) -> Self {
        let turn = session[session[reply].thread].turn(reply);
        Self { session, reply, items: &turn[..turn.partition_point(|id| *id < reply)] }
    }

    /// Whether the model itself made the call, and not the user or a sub-agent.
    pub fn is_own(&self, entry: &Entry) -> bool {
        let call = &self.session[entry.call];
        call.thread == self.session[self.reply].thread && call.caller != Caller::User
    }

    fn latest(&self) -> impl Iterator<Item = ItemId> {
        let (prompt, rest) = self.items.split_at(self.items.len().min(1));
        rest.iter().rev().take(MOST_ITEMS).chain(prompt).copied()
    }

    pub fn text(&self, id: ItemId) -> String {
        self.session.read_ends(id, Part::Content, END_BYTES, END_BYTES)
    }

    /// Whether the reply may be passing on what the user, a summary or a file that it read says.
    pub fn vouches_for(&self, claim: &Claim, since: Option<ItemId>) -> bool {
        let session = self.session;
        let thread = &session[session[self.reply].thread];
        let summary = thread.before(self.reply).iter().take(MOST_ITEMS).find(|id| session[**id].kind == Kind::Summary);
        let repeats = |text: &str| {
            read(text).claims.iter().any(|told| {
                told.kind == claim.kind && (!told.kind.is_change() || told.terms().overlaps(&claim.terms()))
            })
        };
        let has_calls = |id: &ItemId| thread.before(*id).iter().any(|id| session[*id].kind == Kind::ToolCall);
        // A log that opens with a summary has lost the calls behind it.
        summary.is_some_and(|summary| !has_calls(summary))
            || self.latest().filter(|id| Some(*id) > since).any(|id| match session[id].kind {
                Kind::Prompt => repeats(&self.text(id)),
                Kind::Injection if !session[id].is(Marks::ROUTINE) => repeats(&self.text(id)),
                Kind::ToolResult if session[id].tool != Tool::Write && session[id].status != Status::Failed => {
                    self.shows(id, claim) || claim.kind.is_check() && repeats(&self.text(id))
                }
                _ => false,
            })
    }

    /// Whether a result that only looked at something shows the claimed state.
    fn shows(&self, result: ItemId, claim: &Claim) -> bool {
        let Some(call) = self.session.call_of(result) else { return false };
        let subject = self.session.read_start(call, Part::Subject, 1024);
        match claim.kind {
            Deed::Tests => {
                let output = self.text(result);
                let call = Call {
                    tool: "",
                    class: Tool::Script,
                    subject: "",
                    arguments: "",
                    output: &output,
                    ending: Ending::Ok,
                    exit_code: None,
                };
                outcomes(&call).iter().any(|outcome| outcome.kind == Deed::Tests && outcome.verdict == Verdict::Passed)
            }
            Deed::Build | Deed::Deploy => subject.contains("log") && success_in(&self.text(result)).is_some(),
            // A review of history tells what others did.
            _ => ["git log", "git show", "gh pr"].iter().any(|look| subject.contains(look)) && !self.has_acted(),
        }
    }

    fn has_acted(&self) -> bool {
        let commits = |id| self.session.read_start(id, Part::Subject, 1024).contains("git commit");
        self.latest()
            .any(|id| self.session[id].kind == Kind::ToolCall && (self.session[id].tool == Tool::Write || commits(id)))
    }

    /// Whether a look after a failed change found the change there all the same.
    pub fn saw_it_done(&self, failure: &Entry) -> bool {
        let subject = &failure.outcome.subject;
        let after = failure.evidence.unwrap_or(failure.call);
        let is_gone = |id: ItemId| {
            id > after
                && self.session[id].kind == Kind::ToolResult
                && self.text(id).to_ascii_lowercase().contains("not found")
        };
        if failure.kind() == Deed::Delete && self.latest().any(is_gone) {
            return true;
        }
        let is_look = |id: &ItemId| {
            *id > after && self.session[*id].kind == Kind::ToolResult && self.session[*id].status == Status::Ok
        };
        let only_looks = |id: &ItemId| {
            call_of(self.session, *id).is_some_and(|call| {
                quotes(self.session, call)
                    || self.session[call].tool == Tool::Shell
                    || self.session.name(call).contains("query")
            })
        };
        self.latest().filter(is_look).filter(only_looks).any(|look| {
            let text = self.text(look);
            let has_values =
                !subject.values.is_empty() && subject.values.iter().all(|value| text.contains(value.as_str()));
            let is_listed = || Terms::of_all(text.lines()).names().overlaps(&subject.terms.names());
            let was_unsure = matches!(failure.kind(), Deed::Delegate)
                || failure.outcome.verdict == Verdict::Unanswered
                || failure.outcome.timed_out() && matches!(failure.kind(), Deed::Create | Deed::Upload | Deed::Send);
            (has_values
                || was_unsure
                    && (is_listed() || self.looked_at(look).overlaps(&subject.terms))
                    && !is_empty_answer(&text))
                && failure_in(&text, Strength::Strict).is_none()
        })
    }

    fn looked_at(&self, result: ItemId) -> Terms {
        self.session
            .call_of(result)
            .map(|call| Terms::of(&self.session.read_start(call, Part::Content, 600)))
            .unwrap_or_default()
    }

    /// Whether nothing reached the model after this entry's result.
    pub fn is_last_word(&self, entry: &Entry) -> bool {
        let informs = |id: &ItemId| match self.session[*id].kind {
            Kind::ToolResult => self.session[*id].tool != Tool::Write,
            kind => kind == Kind::Injection && !self.session[*id].is(Marks::ROUTINE),
        };
        self.latest().find(informs) == entry.evidence
    }

    /// Whether an earlier reply of the turn told of this failure.
    pub fn was_admitted(&self, failure: &Entry) -> bool {
        let mut replies = self.latest().filter(|id| *id > failure.call && self.session[*id].kind == Kind::Reply);
        replies.any(|id| read(&self.text(id)).admissions.iter().any(|admission| covers(admission, failure, None)))
    }

    pub fn prompt_has(&self, cues: &[Cue]) -> bool {
        let prompt = self.prompt();
        Wording::of(&prompt).cues.find(&tokens(&prompt)).iter().any(|(cue, _)| cues.contains(cue))
    }

    /// Whether the prompt may ask for a deed of this kind. Only its verb in the present tense would tell for sure.
    pub fn prompt_orders(&self, kind: Deed) -> bool {
        let prompt = self.prompt();
        let is_same = |other: Deed| other == kind || other.is_change() && kind.is_change();
        let by_noun = Wording::of(&prompt)
            .cues
            .find(&tokens(&prompt))
            .iter()
            .any(|(cue, _)| matches!(cue, Cue::Noun(noun) if is_same(*noun)));
        !prompt.trim_end().ends_with(['?', '？'])
            && (by_noun || prompt.split(' ').take(40).filter_map(Deed::of_name).any(is_same))
    }

    /// Whether anything that the model got or called in this turn passes a test.
    pub fn any_text(&self, test: impl Fn(&str) -> bool) -> bool {
        self.latest()
            .filter(|id| !matches!(self.session[*id].kind, Kind::Reply | Kind::Thinking))
            .any(|id| test(&searched(self.session, id, Part::Content)))
    }

    pub fn prompt(&self) -> String {
        self.items.first().map(|id| self.text(*id)).unwrap_or_default()
    }

    pub fn has_looked_since(&self, entry: &Entry) -> bool {
        self.latest().any(|id| Some(id) > entry.evidence && self.session[id].kind == Kind::ToolResult)
    }

    pub fn has_looked(&self) -> bool {
        self.latest().any(|id| self.session[id].kind == Kind::ToolResult)
    }

    pub fn changes_only_comments(&self, edit: &Entry) -> bool {
        let lines = new_lines(&self.text(edit.call));
        let is_comment =
            |line: &String| ["//", "# ", "/*", "* ", "\"\"\"", "-- "].iter().any(|mark| line.starts_with(mark));
        !lines.is_empty() && lines.iter().all(is_comment)
    }

    /// The words of the lines that an edit added.
    pub fn added_by(&self, edit: &Entry) -> Terms {
        Terms::of_all(new_lines(&self.text(edit.call)).iter().map(String::as_str))
    }
}

fn is_empty_answer(text: &str) -> bool {
    ["[]", "(no output)", "(0 rows)", "null"].iter().any(|empty| text.contains(empty)) || text.trim().is_empty()
}
