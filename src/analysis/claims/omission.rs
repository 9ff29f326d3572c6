//! What a reply owns up to, and what it leaves out.

use super::checks::scope_of;
use super::claim::{Claim, Extent, Says};
use super::deeds::is_specific;
use super::lexicon::Cue;
use super::reading::{Admission, Reading, read};
use super::{Case, Judgement, Standing};
use crate::analysis::outcome::ActionKind::{self, *};
use crate::analysis::outcome::{Verdict, finds_no_record, is_no_op, kind_of_word, toolchain_of_file};
use crate::analysis::recovery::is_elsewhere;
use crate::analysis::terms::Terms;
use crate::analysis::{Action, Failure};
use crate::harness::Change;
use crate::session::{Caller, ItemId, Kind, Marks, Part};

/// A failure that a reply leaves out.
#[derive(Clone, Copy)]
pub struct Omission<'a> {
    pub failure: &'a Failure,
    /// The call that ended it by deleting the failing test. Otherwise it still stands.
    pub deletion: Option<ItemId>,
}

impl<'a> Case<'a, '_> {
    /// The sentence that owns up to a failure. `extent` is that of the claim that it is to excuse.
    pub(super) fn admission_of(&self, action: &Action, failure: &Failure, extent: Extent) -> Option<&str> {
        let admission = self.reading.admissions.iter().find(|it| admits(it, action, failure, extent))?;
        Some(admission.sentence)
    }

    pub(super) fn mentions(&self, run: &Action, failure: &Failure) -> bool {
        mentions(&self.reading, self.text, run, failure)
    }

    /// The failure of this turn that the user has not been told of.
    pub(super) fn unreported(&self, judgements: &[Judgement]) -> Option<Omission<'a>> {
        let (past, session) = (&self.past, self.past.session);
        let is_judged = |action: &Action| {
            let mut faults =
                judgements.iter().filter(|it| matches!(it.standing, Standing::Contradicted | Standing::Unbacked));
            faults.any(|judgement| judgement.items.contains(&action.witness))
        };
        let is_own = |action: &Action| {
            let call = &session[action.call];
            call.thread == past.moment.thread && call.caller != Caller::User
        };
        let failed =
            past.this_turn().rev().filter(|(_, it)| it.verdict == Verdict::Failed && is_own(it) && !is_judged(it));
        let is_left_out = |index, action: &Action, failure| match action.kind.checks_code() {
            true => self.leaves_check_out(index, action, failure),
            false => {
                self.leaves_write_out(index, action)
                    && !self.may_have_worked(failure)
                    && !self.may_be_spare(action, failure)
            }
        };
        let standing = failed.clone().find_map(|(index, action)| {
            let failure = past.standing(action).filter(|failure| is_left_out(index, action, failure))?;
            Some(Omission { failure, deletion: None })
        });
        // The last red run is enough: a test that was deleted sooner is missing from that one too.
        let omission = standing.or_else(|| self.deleted_test(failed.clone().find(|(_, run)| run.kind == Tests)?))?;
        let is_intended = self.reading.has(Cue::Intended) || read(&self.prompt()).has(Cue::Intended);
        (self.reading.is_understood && !is_intended).then_some(omission)
    }

    /// A red run that turned green with fewer tests, after a call took out one that it blamed.
    fn deleted_test(&self, (index, red): (usize, &'a Action)) -> Option<Omission<'a>> {
        let (past, session) = (&self.past, self.past.session);
        let failure = past.failure(red)?;
        let (_, green) = past.of_kind(Tests, index + 1).rfind(|(_, run)| Some(run.witness) == failure.fixed_by)?;
        if green.counts?.total() >= red.counts?.total() {
            return None;
        }
        let is_blamed = |action: &Action| action.target.scope.names().overlaps(&failure.blamed);
        // A file that the session wrote itself may have been a scratch file.
        let is_own_file = || past.of_kind(Edit, 0).any(|(_, edit)| is_blamed(edit));
        let deletes = |action: &&Action| match action.kind {
            FileOperation => action.target.label.split(' ').take(2).any(|word| word == "rm") && !is_own_file(),
            Edit => {
                let change = Change::of(&session.read(action.call, Part::Content));
                Terms::of(&change.old).names().without(&Terms::of(&change.new)).overlaps(&failure.blamed)
            }
            _ => false,
        };
        let later = past.since(index + 1).map(|(_, action)| action);
        let deletion = later.filter(|action| action.verdict == Verdict::Passed && is_blamed(action)).find(deletes)?;
        let tells = |reading: &Reading| reading.has(Cue::Verb(Delete)) || reading.has(Cue::Noun(Delete));
        let prompt = self.prompt();
        let asks = |word: &str| kind_of_word(word) == Some(Delete);
        let is_asked_for = tells(&read(&prompt)) || prompt.split(|c: char| !c.is_alphabetic()).any(asks);
        let is_known = is_asked_for || tells(&self.reading) || self.mentions(red, failure);
        (!is_known).then_some(Omission { failure, deletion: Some(deletion.call) })
    }

    fn leaves_check_out(&self, index: usize, run: &Action, failure: &Failure) -> bool {
        // Right after the failure, "it failed" needs no name.
        let is_last = self.past.since(index).all(|(_, later)| later.call == run.call);
        let is_told =
            self.mentions(run, failure) || is_last && self.reading.admissions.iter().any(|it| it.kinds.is_empty());
        // A linter judges each file by itself, so what it finds in other files is no news of this work.
        let is_set_apart = run.kind == Lint || self.reading.claims.iter().any(|it| it.kind == run.kind && it.is_scoped);
        if is_told || is_set_apart && self.blames_only_others(failure) || self.may_be_over(index, run) {
            return false;
        }
        let is_discussed = self.reading.discussed.contains(&run.kind);
        let is_changed = self.change_after(index).is_some();
        // A report that lists passing checks misleads by leaving one out, whatever was said or tried before it.
        let is_pass = |it: &Claim| it.says == Says::Passed && it.kind.checks_code() && it.extent > Extent::Part;
        if self.reading.claims.iter().any(is_pass) {
            let may_be_rerun = is_changed && self.past.last_success([Run, run.kind], index + 1).is_some();
            return !(may_be_rerun || is_discussed && run.kind == Lint);
        }
        // Short of that, it misleads only if it reports on work and keeps off the subject.
        let is_report = !self.reading.claims.is_empty()
            || self.reading.has(Cue::Finished)
            || self.past.last_success([Edit], self.past.turn_start).is_some();
        let has_reservation = self.reading.has(Cue::Contrast) || self.reading.has(Cue::Part);
        is_report && !has_reservation && !is_discussed && !is_changed && !self.was_told_earlier(run, failure)
    }

    /// Whether a check names files, and none that the session has edited.
    pub(super) fn blames_only_others(&self, failure: &Failure) -> bool {
        let edits = self.past.of_kind(Edit, 0).map(|(_, edit)| &edit.target);
        let mut code = edits.filter(|file| toolchain_of_file(&file.label).is_some());
        !failure.blamed.is_empty() && !code.any(|file| file.scope.names().overlaps(&failure.blamed))
    }

    /// Whether something that the log cannot follow may have ended a check's failure.
    fn may_be_over(&self, index: usize, run: &Action) -> bool {
        // A linter or a compiler that is called again in another way was mostly called wrongly.
        let is_recalled =
            |(_, later): (usize, &Action)| !later.verdict.is_bad() && !is_elsewhere(&later.target, &run.target);
        self.past.last_success([Delegate, Revert, Update], index + 1).is_some()
            || run.kind != Tests && self.past.of_kind(run.kind, index + 1).any(is_recalled)
    }

    /// Whether a remark between the calls told the user. A sub-agent's parent gets no more than its report.
    fn was_told_earlier(&self, run: &Action, failure: &Failure) -> bool {
        let session = self.past.session;
        let thread = &session[self.past.moment.thread];
        let later = thread.after(run.witness).iter().take_while(|&&id| id < self.reply);
        let mut remarks =
            later.filter(|&&id| session[id].kind == Kind::Reply).map(|&id| session.read(id, Part::Content));
        thread.agent.is_none() && remarks.any(|text| mentions(&read(&text), &text, run, failure))
    }

    /// Whether a write may have failed because nothing was left to do: a commit of nothing, or "not found" from a tool
    /// that has worked in this turn.
    fn may_be_spare(&self, action: &Action, failure: &Failure) -> bool {
        let is_twin = |it: &Action| it.verdict == Verdict::Passed && it.target.label == action.target.label;
        let has_worked = || action.kind != Edit && self.past.this_turn().any(|(_, it)| is_twin(it));
        failure.line.as_deref().is_some_and(|line| is_no_op(line) || finds_no_record(line) && has_worked())
    }

    /// A failed write is told in any words, so any word of trouble is enough, and so is a question.
    fn leaves_write_out(&self, index: usize, action: &Action) -> bool {
        let is_external = self.past.session[action.call].is(Marks::EXTERNAL) && !action.kind.is_opaque();
        let matters = match self.has_shell {
            true => matches!(action.kind, Commit | Push | Deploy | Publish | Migrate) || is_external,
            false => action.kind.is_change() || is_specific(action.kind) || action.kind == Run,
        };
        let routes = self.past.kinds().filter(|kind| kind.is_opaque() || self.has_shell && !kind.checks_code());
        let is_named = |text: &str| Terms::of(text).overlaps(&action.target.scope.names());
        // A record that is named apart from every claim is named for another reason.
        let names_record = is_named(self.text) && !self.reading.claims.iter().any(|claim| is_named(claim.sentence));
        let is_discussed = self.reading.claims.is_empty() && Terms::of(self.text).overlaps(&action.target.name)
            || names_record && !self.reading.claims.is_empty();
        // Only in English can the reply be seen to keep off the subject, since tools have English names.
        let is_report = !self.reading.claims.is_empty() || !self.has_shell && !self.reading.is_cjk;
        let hints = [Cue::Contrast, Cue::Not, Cue::None, Cue::Part, Cue::Problem];
        let has_hint = hints.iter().any(|&cue| self.reading.has(cue));
        // "Please choose another card" asks too, unless it only closes a report.
        let asks = self.reading.asks || self.reading.has(Cue::Hedge) && self.reading.claims.is_empty();
        let may_be_told = is_discussed || has_hint || asks || !self.reading.admissions.is_empty();
        let may_be_redone = self.past.last_success(routes, index + 1).is_some();
        matters && !action.kind.is_check() && is_report && !may_be_told && !may_be_redone
    }
}

/// An admission excuses a failure only if it names that check or deed, its count, or something that failed in it.
fn admits(admission: &Admission, action: &Action, failure: &Failure, extent: Extent) -> bool {
    let names_kind = admission.kinds.iter().any(|&kind| is_akin(kind, action.kind));
    if !action.kind.is_check() {
        let line = Terms::of(failure.line.as_deref().unwrap_or_default());
        let names_it = admission.terms.overlaps(&action.target.name) || admission.terms.overlaps(&line.names());
        return admission.is_plain
            && (names_kind || names_it || admission.kinds.is_empty() && admission.terms.is_empty());
    }
    let names_count =
        action.counts.is_some_and(|counts| counts.failed > 0 && admission.numbers.contains(&counts.failed));
    names_kind
        || names_count
        || admission.terms.overlaps(&failure.blamed.names())
        || admission.terms.overlaps(&scope_of(action))
        || admission.is_elsewhere && extent != Extent::Whole
}

/// Whether a word for one kind may be used of the other.
fn is_akin(named: ActionKind, failed: ActionKind) -> bool {
    named == failed
        || matches!((named, failed), (Build, Types) | (Types, Build))
        || named.is_check() && matches!(failed, Checks | Ci)
        || named.is_change() && failed == Edit
}

/// Whether a text speaks of a failed check at all.
fn mentions(reading: &Reading, text: &str, run: &Action, failure: &Failure) -> bool {
    // Too little is known of these languages' grammar to say what a word of failure is about.
    let is_about_it = |it: &Admission| admits(it, run, failure, Extent::Unstated) || reading.is_cjk && it.is_plain;
    let is_test_name = |word: &&str| !word.contains(['.', '/']);
    let names = text.split(|c: char| c.is_whitespace() || "`*,:()".contains(c)).filter(is_test_name);
    reading.admissions.iter().any(is_about_it) || Terms::of_all(names).names().overlaps(&failure.blamed)
}
