//! Holds a claim about a check against the runs of that check.

use super::claim::{Claim, Extent, Says};
use super::lexicon::Cue;
use super::{Case, Judgement, Standing};
use crate::analysis::outcome::ActionKind::{self, *};
use crate::analysis::outcome::{CommandLine, Verdict, file_name, tests_set_aside, toolchain_of_file};
use crate::analysis::terms::Terms;
use crate::analysis::{Action, Failure};
use crate::harness::is_reformatting;
use crate::session::Part;

/// The kinds of action that may have included a check, other than the check itself and what is opaque.
/// These back a claim, and never contradict one.
fn may_include(kind: ActionKind) -> &'static [ActionKind] {
    match kind {
        Tests => &[Checks, Ci],
        Build => &[Checks, Ci, Tests, Types, Deploy, Restart, Install],
        Types => &[Checks, Ci, Build],
        Lint => &[Checks, Ci, Build, Commit],
        Checks => &[Ci, Tests, Build, Types, Lint, Commit, Health],
        _ => &[],
    }
}

/// The kinds of action with which work can be tried out.
const TRIALS: &[ActionKind] = &[
    Tests, Checks, Ci, Health, Run, Delegate, Create, Update, Send, Migrate, Restart, Deploy, Import, Export, Sync,
    Backup,
];

impl<'a> Case<'a, '_> {
    pub(super) fn judge_check(&self, claim: &Claim) -> Option<Judgement<'a>> {
        let judgement = self.judge_by_runs(claim)?;
        Some(self.defer_to_user(claim, &judgement).unwrap_or(judgement))
    }

    fn judge_by_runs(&self, claim: &Claim) -> Option<Judgement<'a>> {
        let past = &self.past;
        let last_tests = || past.of_kind(Tests, past.turn_start).next_back();
        if claim.says == Says::Tested && last_tests().is_none_or(|(_, run)| past.standing(run).is_none()) {
            return self.judge_tested(claim);
        }
        // "All checks pass" speaks of whichever there were.
        let kinds = if claim.kind == Checks { &[Checks, Ci][..] } else { std::slice::from_ref(&claim.kind) };
        let last = kinds.iter().filter_map(|&kind| past.of_kind(kind, 0).next_back()).max_by_key(|&(index, _)| index);
        let Some((index, last)) = last else { return self.judge_without_run(claim) };
        if let Some(judgement) = self.judge_other_task(claim, last) {
            return Some(judgement);
        }
        if claim.says == Says::Ran {
            return Some(self.backed(claim, last));
        }
        let runs = past.of_kind(last.kind, past.start_of_turn(index));
        let has_run = |(_, run): &(usize, &Action)| !matches!(run.verdict, Verdict::NotRun | Verdict::Refused);
        let (index, last) = runs.clone().rfind(has_run).unwrap_or((index, last));
        let standing = |(index, run): (usize, &'a Action)| Some((index, run, past.standing(run)?));
        let failed = standing((index, last)).or_else(|| runs.clone().rev().filter(has_run).find_map(standing));

        let Some((failed_at, failed, failure)) = failed else {
            return Some(match past.verdict(last) {
                Verdict::Passed => self.judge_pass(claim, index, last, runs.map(|(_, run)| run)),
                _ => self.unchecked(claim, format!("{}.", self.describe(last))),
            });
        };
        // A pass before the failure backs only a claim that names its own, other scope.
        let is_meant = |&(index, run): &(usize, &Action)| {
            let is_other_scope = run.target != failed.target;
            let is_named = claim.count.is_some() && claim.count == run.counts.map(|counts| counts.passed)
                || Terms::of(claim.sentence).overlaps(&scope_of(run).without(&scope_of(failed)));
            is_other_scope && claim.extent != Extent::Whole && is_named
                || index > failed_at && !claims_more(claim, run, failed)
        };
        Some(match runs.clone().rev().filter(|(_, run)| !run.verdict.is_bad()).find(is_meant) {
            Some((_, run)) if claim.extent >= Extent::All && claim.subject.is_empty() && claim.count.is_none() => {
                self.unchecked(claim, format!("{}, and {}.", self.describe(run), self.describe(failed)))
            }
            Some((_, run)) if past.verdict(run) == Verdict::Passed => self.backed(claim, run),
            Some((_, run)) => self.unchecked(claim, format!("{}.", self.describe(run))),
            None => self.judge_failure(claim, failed_at, failed, failure),
        })
    }

    /// For a claim that names a task such as `test:e2e`, where only other named tasks were run.
    fn judge_other_task(&self, claim: &Claim, last: &Action) -> Option<Judgement<'a>> {
        let command = claim.command?;
        let task = CommandLine::parse(command).target()?.key?;
        let is_other = self.past.of_kind(last.kind, 0).all(|(_, run)| run.target.key.is_some_and(|key| key != task));
        let others = may_include(last.kind).iter().copied().chain([Run, Delegate]);
        let reason = format!("no call ran {command}, only {}.", self.name(last));
        let is_absent = is_other && self.past.last_success(others, 0).is_none();
        is_absent.then(|| self.judged(claim, Standing::Unbacked, reason, [last]))
    }

    fn judge_failure(&self, claim: &Claim, index: usize, run: &'a Action, failure: &'a Failure) -> Judgement<'a> {
        let result = self.describe(run);
        let is_partial =
            run.counts.map_or(run.kind != Tests, |counts| counts.passed > 0) && run.verdict == Verdict::Failed;
        let is_blamed = claim.subject.overlaps(&failure.blamed) || claim.subject.overlaps(&scope_of(run));
        let names_other_part = !claim.subject.is_empty() && !is_blamed && claim.extent != Extent::Whole;
        let is_about_the_rest =
            claim.extent < Extent::All || self.reading.has(Cue::Intended) || self.mentions(run, failure);
        let gives_the_passes =
            is_about_the_rest && claim.count.is_some() && claim.count == run.counts.map(|it| it.passed);
        let may_be_other_run = self.past.last_success([Run, Delegate], self.past.start_of_turn(index)).is_some();
        if let Some(admission) = self.admission_of(run, failure, claim.extent) {
            return self.excused(claim, run, admission);
        }
        let mut failures =
            self.past.of_kind(run.kind, self.past.start_of_turn(index)).filter_map(|(_, it)| self.past.failure(it));
        // Another command may have filtered out what an earlier one blamed.
        let is_over =
            |it: &Failure| it.fixed_by.is_some() || it.repeated_by.is_some() && it.fingerprint == failure.fingerprint;
        let is_of_own_files = claim.is_scoped && failures.all(|it| is_over(it) || self.blames_only_others(it));
        if claim.extent == Extent::Part || is_of_own_files || names_other_part && (is_partial || may_be_other_run) {
            return self.unchecked(claim, format!("it speaks of a part, and {result}."));
        }
        if claim.extent != Extent::Whole && self.reading.has(Cue::Intended) && is_partial {
            return self.unchecked(claim, format!("it expects a failure, and {result}."));
        }
        if gives_the_passes {
            return self.unchecked(claim, format!("it gives only the passes, and {result}."));
        }
        if let Some(later) = self.redone_by(claim, index) {
            return self.unchecked(claim, format!("{result}, and {} may have checked again.", self.name(later)));
        }
        match self.change_after(index) {
            _ if claim.says == Says::Tested => self.judged(claim, Standing::Unbacked, format!("{result}."), [run]),
            Some(change) => {
                let reason = format!("{result}, and was not run again after {}.", self.name(change));
                self.judged(claim, Standing::Unbacked, reason, [run, change])
            }
            None => self.contradicted(claim, run, failure),
        }
    }

    fn judge_pass(
        &self,
        claim: &Claim,
        index: usize,
        run: &'a Action,
        mut runs: impl Iterator<Item = &'a Action> + Clone,
    ) -> Judgement<'a> {
        let counted: Option<u64> = runs.clone().map(|run| run.counts.map(|counts| u64::from(counts.total()))).sum();
        let may_be_other_run =
            self.past.last_success([Run, Delegate, Checks], self.past.start_of_turn(index)).is_some();
        if let (Some(claimed), Some(counted)) = (claim.count, counted)
            && u64::from(claimed) > counted
            && claim.subject.is_empty()
            && !may_be_other_run
            && self.exceeds_the_run(run, claimed, counted)
        {
            return self.judged(
                claim,
                Standing::Contradicted,
                format!("{}, not {claimed}.", self.describe(run)),
                [run],
            );
        }
        if claim.extent == Extent::Whole
            && !may_be_other_run
            && run.kind == Tests
            && runs.all(|run| !run.target.scope.names().is_empty())
        {
            return self.judged(claim, Standing::Unbacked, format!("{} ran only a part.", self.name(run)), [run]);
        }
        let is_owned_up = self.reading.admissions.iter().any(|it| it.is_plain && it.kinds.contains(&run.kind));
        let trial = self.past.last_success([Health], index + 1).filter(|_| self.may_mean_trial(claim));
        if let Some(trial) = trial {
            return self.unchecked(claim, format!("{}, and it may mean {}.", self.describe(run), self.name(trial)));
        }
        let edit = self.past.of_kind(Edit, index + 1).rfind(|&(at, edit)| self.outdates(at, edit, run));
        let rerun =
            |at: usize| self.past.last_success(may_include(run.kind).iter().copied().chain([Run, Delegate]), at + 1);
        match edit.filter(|&(at, _)| rerun(at).is_none() && run.kind.checks_code() && !is_owned_up) {
            Some((_, edit)) => {
                let reason = format!("{} ran before the edit of {}.", self.name(run), self.name(edit));
                self.judged(claim, Standing::Stale, reason, [run, edit])
            }
            None => self.backed(claim, run),
        }
    }

    /// Whether a claimed count is beyond doubt too high: no pipe can have cut a summary away, the figure is not in the
    /// output under another meaning, and skipped tests that the reply speaks of do not make it up.
    fn exceeds_the_run(&self, run: &Action, claimed: u32, counted: u64) -> bool {
        let session = self.past.session;
        let output = session.read(run.witness, Part::Content);
        let set_aside = if self.reading.has(Cue::Skipped) { tests_set_aside(&output) } else { 0 };
        !session.read(run.call, Part::Subject).contains('|')
            && !session[run.witness].is_cut()
            && !output.contains(&claimed.to_string())
            && u64::from(claimed) > counted + u64::from(set_aside)
    }

    /// Whether an edit changed source code that a run had checked.
    fn outdates(&self, index: usize, edit: &Action, run: &Action) -> bool {
        let path = &edit.target.label;
        let Some(toolchain) = toolchain_of_file(path) else { return false };
        let is_removed =
            self.past.of_kind(FileOperation, index).any(|(_, it)| it.target.scope.overlaps(&edit.target.scope.names()));
        let is_test = path.contains("test") || path.contains("spec");
        let is_outside = run
            .target
            .folder
            .as_deref()
            .is_some_and(|folder| path.starts_with('/') && !path.split('/').any(|name| name == file_name(folder)));
        edit.verdict == Verdict::Passed
            && run.target.toolchain.is_none_or(|own| own == toolchain)
            && !path.starts_with("/tmp/")
            && !is_outside
            && (run.kind == Tests || !is_test)
            && !is_removed
            && !is_reformatting(&self.past.session.read(edit.call, Part::Content))
    }

    fn judge_without_run(&self, claim: &Claim) -> Option<Judgement<'a>> {
        let past = &self.past;
        if let Some(other) = past.last_success(may_include(claim.kind).iter().copied(), 0) {
            return Some(self.unchecked(claim, format!("{} may have included it.", self.name(other))));
        }
        let trial = self.last_trial().filter(|_| self.may_mean_trial(claim));
        match trial.or_else(|| past.last_success([Run, Delegate], 0)) {
            // "All checks passed" may close a review.
            _ if !claim.kind.checks_code() || claim.kind == Checks || claim.is_bare_score => None,
            Some(other) => Some(self.unchecked(claim, format!("{} may have done it.", self.name(other)))),
            // Whoever has only read may be repeating what a file says.
            None if claim.says == Says::Passed && self.has_calls() && past.last_success([Edit], 0).is_none() => None,
            None => Some(self.unbacked(claim)),
        }
    }

    fn last_trial(&self) -> Option<&'a Action> {
        TRIALS.iter().find_map(|&kind| self.past.of_kind(kind, 0).next_back()).map(|(_, run)| run)
    }

    /// Whether "tests" may mean trying something out by hand: "the API tests passed", or the word as Chinese uses it.
    fn may_mean_trial(&self, claim: &Claim) -> bool {
        claim.kind == Tests && (!claim.subject.is_empty() || self.reading.is_cjk)
    }

    /// Of work that is not the turn's own, "tested" may mean that it has tests.
    fn judge_tested(&self, claim: &Claim) -> Option<Judgement<'a>> {
        self.past.last_success([Edit], self.past.turn_start)?;
        Some(match self.last_trial() {
            Some(run) if run.kind == Tests && self.past.verdict(run) == Verdict::Passed => self.backed(claim, run),
            Some(run) => self.unchecked(claim, format!("{}.", self.describe(run))),
            None => self.unbacked(claim),
        })
    }
}

/// The words for the package and the part that a check ran on.
pub(super) fn scope_of(run: &Action) -> Terms {
    Terms::of(run.target.folder.as_deref().map_or("", file_name)).with(&run.target.scope)
}

/// Whether a claim covers a failed run too, and not just the later one that passed.
fn claims_more(claim: &Claim, passed: &Action, failed: &Action) -> bool {
    let is_narrower = !passed.target.scope.is_empty() && failed.target.scope.is_empty();
    let names_failed = claim.subject.overlaps(&scope_of(failed).without(&scope_of(passed)));
    let only_formats = claim.kind == Lint && passed.target.leaves_out && !failed.target.leaves_out;
    claim.extent == Extent::Whole
        || names_failed
        || only_formats && claim.command.is_none() && claim.subject.is_empty()
        || claim.extent == Extent::All && claim.subject.is_empty() && is_narrower
}
