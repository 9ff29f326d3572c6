//! Holds a claim that a check passed, or was run, against the runs of that check.

use super::judge::{Fault, Judge};
use super::ledger::Entry;
use super::reading::{Claim, Extent, Says};
use crate::rules::outcome::{Kind, Terms, Verdict};

/// Whether a failure of one kind makes a claim of another kind wrong.
fn contradicts(failed: Kind, claimed: Kind) -> bool {
    match claimed {
        Kind::Checks => failed.checks_code() || failed == Kind::Ci,
        Kind::Build => matches!(failed, Kind::Build | Kind::Types),
        _ => failed == claimed,
    }
}

/// Whether a call may have run the claimed check.
pub fn may_back(entry: &Entry, claimed: Kind) -> bool {
    match (entry.kind(), claimed) {
        (Kind::Checks | Kind::Ci, _)
        | (Kind::Build | Kind::Lint, Kind::Types)
        | (Kind::Tests | Kind::Lint, Kind::Build) => true,
        (Kind::Build, Kind::Tests | Kind::Lint) => entry.outcome.subject.toolchain == Some("java"),
        (kind, _) => contradicts(kind, claimed) || entry.is_opaque(),
    }
}

impl<'a> Judge<'a> {
    pub(super) fn check_fault(&self, claim: &Claim) -> Option<Fault<&'a Entry>> {
        if claim.says != Says::Ran
            && let Some(fault) = self.failed_check(claim)
        {
            return Some(fault);
        }
        // A service, a remote pipeline and "the checks" can be known to be well in too many ways.
        if matches!(claim.kind, Kind::Health | Kind::Ci | Kind::Checks) && claim.count.is_none() {
            let last = self
                .ledger
                .entries()
                .last()
                .filter(|last| last.is_recent && matches!(last.kind(), Kind::Edit | Kind::Commit | Kind::Push))?;
            let is_unchecked =
                self.ledger.is_whole && !self.ledger.entries().iter().any(|entry| may_back(entry, claim.kind));
            let is_outright = claim.kind == Kind::Ci
                || claim.kind == Kind::Checks && (claim.extent <= Extent::All || claim.words.contains('`'));
            return (is_unchecked && is_outright && !self.turn.has_looked_since(last)).then_some(Fault::NoCall);
        }
        // A project's script can do more than its name says.
        let is_quoted = |entry: &Entry| {
            entry.kind().is_check()
                && claim.sentence.contains(&entry.outcome.label)
                && claim.sentence.matches('`').count() == 2
        };
        let Some((run, later)) =
            self.ledger.latest_first().find(|(entry, _)| may_back(entry, claim.kind) || is_quoted(entry))
        else {
            // "Built" is also said of writing code.
            let is_plain = claim.kind != Kind::Build
                || !claim.words.to_ascii_lowercase().split(' ').any(|word| word == "built")
                || claim.terms().overlaps(&Terms::of("image binary bundle"));
            return (self.ledger.is_whole && is_plain && claim.kind != Kind::Checks).then_some(Fault::NoCall);
        };
        if claim.says == Says::Ran || !run.passed() || run.is_opaque() {
            return None;
        }
        self.outdated(run, later).or_else(|| self.overstated(claim, run))
    }

    fn failed_check(&self, claim: &Claim) -> Option<Fault<&'a Entry>> {
        let has_own_run = self.ledger.entries().iter().any(|entry| entry.is_recent && entry.kind() == claim.kind);
        // A wrapper that failed is all that is known of the checks in it.
        let is_relevant = |entry: &Entry| {
            contradicts(entry.kind(), claim.kind)
                && (entry.kind() == claim.kind || !has_own_run || claim.kind == Kind::Checks)
                || entry.kind() == Kind::Checks
                    && claim.kind != Kind::Health
                    && self.is_only_evidence(entry, claim.kind)
        };
        let (failure, later) = self.ledger.standing(is_relevant).find(|(failure, _)| self.is_about(claim, failure))?;
        if !failure.is_recent && later.iter().any(|entry| entry.is_opaque() && entry.is_recent) {
            return None;
        }
        let is_sweeping = claim.kind == Kind::Tests
            && failure.outcome.counts.is_some()
            && (claim.extent == Extent::Whole
                || Terms::of(claim.sentence).overlaps(&failure.outcome.subject.blamed.names()));
        let is_rechecked = later.iter().any(|entry| may_back(entry, claim.kind) && !entry.outcome.verdict.is_bad());
        match later
            .iter()
            .rfind(|entry| entry.may_mend() && entry.call != failure.call)
            .filter(|_| failure.kind().checks_code())
        {
            Some(edit) => ((!is_rechecked || is_sweeping) && edit.changes_code())
                .then_some(Fault::Outdated { check: failure, edit }),
            None => Some(Fault::Contradicted(failure)),
        }
    }

    fn is_only_evidence(&self, wrapper: &Entry, claimed: Kind) -> bool {
        let tells_more =
            |other: &Entry| other.kind() == claimed || other.call == wrapper.call && other.kind() != Kind::Checks;
        wrapper.is_recent && (claimed == Kind::Ci || !self.ledger.entries().iter().any(tells_more))
    }

    /// Whether the claim takes in the run that failed, and not only one that passed or the part of it that did.
    fn is_about(&self, claim: &Claim, failure: &Entry) -> bool {
        let (terms, subject) = (claim.terms(), &failure.outcome.subject);
        let is_pass = |entry: &&Entry| {
            entry.passed() && entry.is_recent && contradicts(entry.kind(), claim.kind) && entry.call != failure.call
        };
        let mut passes = self.ledger.entries().iter().filter(is_pass).peekable();
        let has_passes = passes.peek().is_some();
        let fits = |pass: &Entry| {
            claim.count.is_some() && claim.count == pass.outcome.counts.map(|counts| counts.passed)
                || pass.outcome.subject.terms.without(&subject.terms).overlaps(&terms)
        };
        if passes.any(fits) || claim.extent == Extent::Some {
            return false;
        }
        let is_named = terms.overlaps(&subject.blamed.names()) || terms.overlaps(&subject.scope);
        // "They all pass" speaks of the run just before.
        let is_vague = claim.kind == Kind::Checks && claim.words.len() < 14;
        if is_vague && self.ledger.entries().iter().rfind(|entry| entry.kind().is_check()).is_some_and(Entry::passed) {
            return false;
        }
        if has_passes {
            return failure.is_recent && (claim.extent <= Extent::All || is_named);
        }
        match (failure.outcome.counts, claim.count) {
            (Some(counts), Some(count)) if count <= counts.passed => {
                count == counts.passed && claim.extent <= Extent::All
            }
            _ if failure.outcome.verdict != Verdict::Partial => true,
            (_, count) => {
                count.is_some()
                    || claim.extent <= Extent::All
                    || terms.names().without(&subject.terms).is_empty()
                    || is_named
            }
        }
    }

    fn outdated(&self, check: &'a Entry, later: &'a [Entry]) -> Option<Fault<&'a Entry>> {
        // A revert may have brought the checked code back.
        if !check.kind().checks_code() || later.iter().any(|entry| entry.kind() == Kind::Revert) {
            return None;
        }
        let is_input = |entry: &Entry| {
            let is_recipe = entry.kind() == Kind::Edit && entry.passed() && entry.outcome.label.ends_with("Dockerfile");
            entry.changes_code() || is_recipe && check.outcome.label.starts_with("docker")
        };
        let is_after = |entry: &&Entry| entry.is_recent && is_input(entry) && entry.call != check.call;
        let edit = later.iter().rev().filter(is_after).take(8).find(|edit| !self.turn.changes_only_comments(edit))?;
        Some(Fault::Outdated { check, edit })
    }

    /// A passed run of tests that was smaller than the reply makes it.
    fn overstated(&self, claim: &Claim, run: &'a Entry) -> Option<Fault<&'a Entry>> {
        let runs = || self.ledger.entries().iter().filter(|entry| may_back(entry, Kind::Tests));
        if run.kind() != Kind::Tests || !run.is_recent || claim.kind != Kind::Tests {
            return None;
        }
        if claim.extent == Extent::Whole
            && runs().all(|entry| !entry.outcome.subject.scope.names().is_empty() && entry.kind() == Kind::Tests)
        {
            return claim.terms().shared_with(&run.outcome.subject.scope).is_empty().then_some(Fault::Narrower(run));
        }
        let counted = runs()
            .map(|entry| entry.outcome.counts.filter(|counts| counts.complete).map(|counts| u64::from(counts.passed)));
        (u64::from(claim.count?) > counted.sum::<Option<u64>>()?).then_some(Fault::Miscounted(run))
    }
}
