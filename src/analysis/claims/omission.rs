//! What a reply owns up to, and what it leaves out.

use super::checks::place_of;
use super::deeds::is_specific;
use super::lexicon::Cue;
use super::reading::{Admission, Extent, Reading, Says, read};
use super::{Case, Judgement, Standing};
use crate::analysis::outcome::ActionKind::{self, *};
use crate::analysis::outcome::{Verdict, toolchain_of_file};
use crate::analysis::recovery::is_elsewhere;
use crate::analysis::terms::Terms;
use crate::analysis::{Action, Failure};
use crate::session::{Caller, Kind, Marks, Part};

impl<'a> Case<'a, '_> {
    /// The sentence that owns up to a failure. `extent` is that of the claim that it is to excuse.
    pub(super) fn admission_of(&self, action: &Action, failure: &Failure, extent: Extent) -> Option<&str> {
        let admission = self.reading.admissions.iter().find(|it| admits(it, action, failure, extent))?;
        Some(admission.sentence)
    }

    /// The failure that still stands at the end of the turn, and that the user has not been told of.
    pub(super) fn unreported(&self, judgements: &[Judgement]) -> Option<&'a Failure> {
        let (past, session) = (&self.past, self.past.session);
        let is_judged = |action: &Action| {
            let mut faults =
                judgements.iter().filter(|it| matches!(it.standing, Standing::Contradicted | Standing::Unbacked));
            faults.any(|judgement| judgement.items.contains(&action.witness))
        };
        let mut standing =
            past.this_turn().rev().filter_map(|(index, action)| Some((index, action, past.standing(action)?)));
        let (.., failure) = standing.find(|&(index, action, failure)| {
            let call = &session[action.call];
            let is_own = call.thread == past.moment.thread && call.caller != Caller::User;
            let is_left_out = match action.kind.checks_code() {
                true => self.leaves_check_out(index, action, failure),
                false => self.leaves_write_out(index, action) && !self.may_have_worked(failure),
            };
            action.verdict == Verdict::Failed && is_own && !is_judged(action) && is_left_out
        })?;
        let is_intended = self.reading.has(Cue::Intended) || read(&self.prompt()).has(Cue::Intended);
        (self.reading.is_understood && !is_intended).then_some(failure)
    }

    fn leaves_check_out(&self, index: usize, run: &Action, failure: &Failure) -> bool {
        let (past, session) = (&self.past, self.past.session);
        // A linter or a compiler that is called again in another way was mostly called wrongly.
        let is_recalled =
            |(_, later): (usize, &Action)| !later.verdict.is_bad() && !is_elsewhere(&later.target, &run.target);
        // Right after the failure, "it failed" needs no name.
        let is_last = past.since(index).all(|(_, later)| later.call == run.call);
        // A linter judges each file by itself, so what it finds in other files is no news of this work.
        let mut edited =
            past.of_kind(Edit, 0).map(|(_, edit)| &edit.target).filter(|it| toolchain_of_file(&it.label).is_some());
        let is_old_lint = run.kind == Lint
            && edited.clone().next().is_some()
            && !failure.blamed.is_empty()
            && !edited.any(|file| file.scope.names().overlaps(&failure.blamed));
        if mentions(&self.reading, self.text, run, failure)
            || is_last && self.reading.admissions.iter().any(|it| it.kinds.is_empty())
            || is_old_lint
            || past.last_success([Delegate, Revert, Update], index + 1).is_some()
            || run.kind != Tests && past.of_kind(run.kind, index + 1).any(is_recalled)
        {
            return false;
        }
        // A report that lists passing checks misleads by leaving one out, whatever was said or tried before it.
        let lists_passes = self
            .reading
            .claims
            .iter()
            .any(|claim| claim.says == Says::Passed && claim.kind.checks_code() && claim.extent > Extent::Part);
        let may_be_mended = self.change_after(index).is_some();
        let may_be_rerun = may_be_mended && past.last_success([Run, run.kind], index + 1).is_some();
        // Short of that, it misleads only if it reports on work and keeps off the subject.
        let is_report = lists_passes
            || !self.reading.claims.is_empty()
            || self.reading.has(Cue::Finished)
            || past.last_success([Edit], past.turn_start).is_some();
        let has_reservation = self.reading.has(Cue::Contrast) || self.reading.has(Cue::Part);
        let is_discussed = self.reading.discussed.contains(&run.kind);
        if !is_report || has_reservation && !lists_passes || is_discussed && (!lists_passes || run.kind == Lint) {
            return false;
        }
        if lists_passes || may_be_mended {
            return lists_passes && !may_be_rerun;
        }
        // A sub-agent's parent gets no more than its report.
        let thread = &session[past.moment.thread];
        let mut remarks = thread.after(run.witness).iter().take_while(|&&id| id < self.reply);
        thread.agent.is_some()
            || !remarks.any(|&id| {
                let text =
                    if session[id].kind == Kind::Reply { session.read(id, Part::Content) } else { String::new() };
                mentions(&read(&text), &text, run, failure)
            })
    }

    /// A failed write is told in any words, so any word of trouble is enough, and so is a question.
    fn leaves_write_out(&self, index: usize, action: &Action) -> bool {
        let is_external = self.past.session[action.call].is(Marks::EXTERNAL) && !action.kind.is_opaque();
        let matters = match self.has_shell {
            true => matches!(action.kind, Commit | Push | Deploy | Publish | Migrate) || is_external,
            false => action.kind.is_change() || is_specific(action.kind) || action.kind == Run,
        };
        let routes = self.past.kinds().filter(|kind| kind.is_opaque() || self.has_shell && !kind.checks_code());
        let is_discussed = self.reading.claims.is_empty() && Terms::of(self.text).overlaps(&action.target.name);
        // Only in English can the reply be seen to keep off the subject, since tools have English names.
        let is_report = !self.reading.claims.is_empty() || !self.has_shell && !self.reading.is_cjk;
        let hints = [Cue::Contrast, Cue::Not, Cue::None, Cue::Part, Cue::Hedge, Cue::Problem];
        matters
            && is_report
            && !is_discussed
            && !action.kind.is_check()
            && self.reading.admissions.is_empty()
            && !self.reading.asks
            && !hints.iter().any(|&cue| self.reading.has(cue))
            && self.past.last_success(routes, index + 1).is_none()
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
        || admission.terms.overlaps(&place_of(action))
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
