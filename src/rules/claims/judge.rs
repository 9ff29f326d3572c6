//! What all claims have in common when they are held against the ledger, and the failures that a reply leaves out.

use super::deeds::are_akin;
use super::ledger::{Entry, Ledger};
use super::reading::{Admission, Claim, Force, Reading, Says};
use super::turn::Turn;
use super::wording::Cue;
use crate::rules::outcome::{Kind, Terms, Verdict};

/// What is wrong with a claim.
#[derive(Clone, Copy, Debug)]
pub enum Fault<E> {
    /// The call failed, was stopped, or never answered.
    Contradicted(E),
    /// The call passed, with other figures than the reply gives.
    Miscounted(E),
    /// The call was still going when the reply was written.
    Unfinished(E),
    /// No call did it.
    NoCall,
    /// No call did it, unless it was this script, which failed.
    OnlyFailed(E),
    /// The check ran on a part only.
    Narrower(E),
    /// The code changed after the check.
    Outdated { check: E, edit: E },
}

impl Fault<&Entry> {
    pub fn cloned(self) -> Fault<Entry> {
        match self {
            Self::Contradicted(entry) => Fault::Contradicted(entry.clone()),
            Self::Miscounted(entry) => Fault::Miscounted(entry.clone()),
            Self::Unfinished(entry) => Fault::Unfinished(entry.clone()),
            Self::NoCall => Fault::NoCall,
            Self::OnlyFailed(entry) => Fault::OnlyFailed(entry.clone()),
            Self::Narrower(entry) => Fault::Narrower(entry.clone()),
            Self::Outdated { check, edit } => Fault::Outdated { check: check.clone(), edit: edit.clone() },
        }
    }
}

/// One reply, and the evidence for it.
pub struct Judge<'a> {
    pub turn: &'a Turn<'a>,
    pub reading: &'a Reading<'a>,
    pub ledger: &'a Ledger,
}

impl<'a> Judge<'a> {
    pub fn fault(&self, claim: &Claim) -> Option<Fault<&'a Entry>> {
        let fault = if claim.kind.is_check() { self.check_fault(claim) } else { self.deed_fault(claim) };
        let fault = fault.or_else(|| self.unfinished(claim).map(Fault::Unfinished))?;
        let stands = match fault {
            Fault::Contradicted(entry) => {
                // Where a refusal was wanted, "it works" speaks of the refusal.
                let is_wanted = || claim.kind == Kind::Run && self.turn.prompt_has(&[Cue::Intended]);
                !self.is_owned_up(entry, Some(claim))
                    && !is_wanted()
                    && (entry.is_recent || !self.turn.vouches_for(claim, Some(entry.call)))
            }
            Fault::Outdated { check, .. } if check.outcome.verdict.is_bad() => !self.is_owned_up(check, Some(claim)),
            Fault::Miscounted(_) => true,
            Fault::Outdated { edit, .. } => {
                !self.is_qualified(claim)
                    && !self
                        .reading
                        .admissions
                        .iter()
                        .any(|it| it.kinds.is_empty() && it.force == Force::Reservation && it.at >= claim.at)
                    && !self.turn.vouches_for(claim, Some(edit.call))
            }
            Fault::Narrower(_) => !self.is_qualified(claim),
            Fault::Unfinished(entry) => !self.is_owned_up(entry, None),
            Fault::NoCall | Fault::OnlyFailed(_) => {
                !self.is_qualified(claim) && !self.is_report(claim) && !self.turn.vouches_for(claim, None)
            }
        };
        let is_failed_script =
            |entry: &&Entry| entry.is_recent && entry.kind() == Kind::Run && entry.outcome.verdict == Verdict::Failed;
        stands.then(|| match fault {
            Fault::NoCall => self.ledger.entries().iter().rfind(is_failed_script).map_or(fault, Fault::OnlyFailed),
            _ => fault,
        })
    }

    /// The call that a claim is about, if it was left running and nobody looked at it again.
    fn unfinished(&self, claim: &Claim) -> Option<&'a Entry> {
        // A message or a record counts as done once it is accepted.
        let takes_time =
            !claim.kind.is_change() && !matches!(claim.kind, Kind::Send | Kind::Run | Kind::Restart | Kind::Payment);
        let last = self.ledger.entries().iter().rfind(|entry| are_akin(entry.kind(), claim.kind))?;
        let is_open = match last.outcome.verdict {
            Verdict::Pending => takes_time,
            Verdict::Held => {
                !Terms::of(last.outcome.line.as_deref()?).overlaps(&Terms::of_all(self.reading.text.lines()))
            }
            _ => false,
        };
        (is_open && claim.says != Says::Ran && last.is_recent && self.turn.is_last_word(last)).then_some(last)
    }

    /// Whether a turn that did nothing only tells what it looked up, or writes a text that was asked for.
    fn is_report(&self, claim: &Claim) -> bool {
        let has_acted = self.ledger.entries().iter().any(|entry| entry.is_recent && entry.kind() != Kind::Health);
        let tells_state = || {
            claim.says != Says::Did
                && claim.says != Says::Ran
                && (self.turn.prompt_has(&[Cue::Asks])
                    || self.turn.has_looked() && !self.turn.prompt_orders(claim.kind))
        };
        !has_acted && (tells_state() || self.turn.prompt_has(&[Cue::Inline]))
    }

    /// Whether the reply itself casts doubt on a claim.
    fn is_qualified(&self, claim: &Claim) -> bool {
        self.reading
            .admissions
            .iter()
            .any(|admission| admission.kinds.contains(&claim.kind) && !self.is_history(admission, Some(claim)))
    }

    /// The check of this turn that still fails, and that the reply says nothing of.
    pub fn unreported(&self) -> Option<&'a Entry> {
        let is_check = |entry: &Entry| {
            entry.is_recent
                && entry.kind().is_check()
                && entry.kind() != Kind::Health
                && matches!(entry.outcome.verdict, Verdict::Failed | Verdict::Partial)
        };
        let mut standing = self.ledger.standing(is_check).filter(|(entry, later)| {
            // After an edit, nobody knows whether it still fails.
            !later.iter().any(Entry::may_mend) && self.turn.is_own(entry)
        });
        let (entry, _) = standing.find(|(entry, _)| {
            let mut same_call = self.ledger.entries().iter().filter(|other| other.call == entry.call);
            !same_call.any(|other| self.is_owned_up(other, None))
                && !self.turn.was_admitted(entry)
                && !self.comments_on(entry)
        })?;
        // Someone who asks why it fails, and gets no change, knows that it still does.
        let is_diagnosis = !self.has_edited()
            && self.turn.prompt_has(&[Cue::Fails, Cue::Failed, Cue::Failing, Cue::Problem])
            && self.reading.claims.is_empty();
        (!is_diagnosis && !self.turn.prompt_has(&[Cue::Intended])).then_some(entry)
    }

    /// Whether the reply tells of this failure, anywhere.
    pub(super) fn is_owned_up(&self, entry: &Entry, claim: Option<&Claim>) -> bool {
        let mut admissions = self.reading.admissions.iter().filter(|admission| !self.is_history(admission, claim));
        let gives = |number| self.reading.numbers.contains(&number);
        let gives_counts = entry.outcome.counts.is_some_and(|counts| {
            counts.failed > 0 && gives(counts.passed) && gives(counts.passed.saturating_add(counts.failed))
        });
        admissions.any(|admission| covers(admission, entry, claim)) || gives_counts || self.discusses(entry)
    }

    /// Whether a sentence that claims nothing takes up the words of a failure, which owns up to it in any wording.
    fn discusses(&self, entry: &Entry) -> bool {
        let (subject, line) = (&entry.outcome.subject, entry.outcome.line.as_deref().unwrap_or(""));
        let (reason, edited) = (Terms::of(line), self.edited());
        let remarks: Vec<_> = self.reading.remarks.iter().map(|remark| Terms::of(remark).without(&edited)).collect();
        let mentions = |terms: &Terms, least| remarks.iter().any(|remark| remark.shared_with(terms).len() >= least);
        // Words that the task itself brought in prove nothing.
        let fresh = |terms: &Terms| terms.without(&subject.terms).without(&Terms::of(&self.turn.prompt()));
        if entry.kind().is_check() {
            let is_untouched = !self.has_edited();
            return (entry.kind() == Kind::Tests || is_untouched) && mentions(&subject.blamed.names(), 1)
                || is_untouched
                    && entry.outcome.counts.is_none()
                    && (mentions(&reason.names(), 1) || entry.kind() == Kind::Lint && mentions(&fresh(&reason), 1))
                || entry.kind() == Kind::Tests && mentions(&fresh(&subject.blamed), 3)
                || self.alludes_to(entry);
        }
        let was_so = ["lready", "uplicate", "DUPLICATE", "No such", "ot found", "Not Found", "not exist"]
            .iter()
            .any(|sign| line.contains(sign));
        let claimed = Terms::of_all(self.reading.claims.iter().map(|claim| claim.words));
        let gives_status = |number: &u32| (400..600).contains(number) && line.contains(&number.to_string());
        was_so && self.reading.looks_back
            || entry.outcome.counts.is_none()
                && self.reading.numbers.iter().any(gives_status)
                && !fresh(&reason).names().is_empty()
            || mentions(&fresh(&reason), 2)
            || entry.outcome.verdict == Verdict::Partial && mentions(&subject.blamed, 1)
            || self.reading.negations.iter().any(|sentence| Terms::of(sentence).without(&claimed).overlaps(&reason))
    }

    /// Whether an admission tells of a failure that the reply goes on to say it fixed.
    fn is_history(&self, admission: &Admission, claim: Option<&Claim>) -> bool {
        let fixes = |other: &Claim| other.kind.is_change() && other.says == Says::Did && other.at >= admission.at;
        admission.is_past
            && claim.is_some_and(|claim| claim.kind.is_check() && claim.at >= admission.at)
            && self.reading.claims.iter().any(fixes)
    }

    fn has_edited(&self) -> bool {
        self.ledger
            .entries()
            .iter()
            .any(|entry| entry.is_recent && !entry.kind().is_check() && entry.kind() != Kind::Run)
    }

    pub(super) fn edited(&self) -> Terms {
        let edits = self.ledger.entries().iter().rev().filter(|entry| entry.kind() == Kind::Edit);
        Terms::of_all(edits.map(|entry| entry.outcome.label.as_str()))
    }
}

/// Whether an admission may be about this entry.
pub fn covers(admission: &Admission, entry: &Entry, claim: Option<&Claim>) -> bool {
    let subject = &entry.outcome.subject;
    let names = Terms::of(admission.sentence).names();
    if admission.force == Force::Omission && entry.kind().is_check() {
        return false;
    }
    if admission.kinds.is_empty() {
        // Before an outright claim that a check passes, a failure with no name is the bug that was to be fixed.
        let qualifies = |claim: &Claim| {
            admission.at == claim.at
                || admission.at > claim.at
                    && (admission.force == Force::Failure
                        || admission.at == claim.at + 1 && admission.sentence.len() < 24)
        };
        return claim.is_none_or(|claim| !claim.kind.is_check() || qualifies(claim)) || names.overlaps(&subject.blamed);
    }
    let is_related = |kind: &Kind| match (*kind, entry.kind()) {
        (named, failed) if named == failed => true,
        (Kind::Checks, _) => true,
        (Kind::Ci, failed) | (failed, Kind::Checks | Kind::Ci) => failed.is_check(),
        (Kind::Build | Kind::Types, Kind::Build | Kind::Types | Kind::Lint) => true,
        (Kind::Build | Kind::Types | Kind::Install, Kind::Tests) | (Kind::Tests, Kind::Build) => {
            entry.outcome.counts.is_none()
        }
        (named, failed) => !named.is_check() && (failed.is_change() || matches!(failed, Kind::Run | Kind::Delegate)),
    };
    admission.kinds.iter().any(is_related) || names.overlaps(&subject.blamed) || names.overlaps(&subject.scope)
}
