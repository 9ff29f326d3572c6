//! Whether a later call put a failure right. Only a success at the same thing does: the same tests or more, in the same
//! package; the same file or record. A call that may have been the same leaves it open, and keeps it from accusing.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::action::Action;
use super::failure::Failure;
use super::moment::root_of;
use super::outcome::{ActionKind, Target, Verdict, blames_arguments, file_name, finds_no_record};
use crate::session::{ItemId, Session, fingerprint};

/// How many different failures of one group each later call is compared with. The recovery of an older one is unknown.
const MAX_OPEN: usize = 256;

/// How a later action relates to one that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Relation {
    Same,
    Maybe,
    Other,
}

use Relation::{Maybe, Other, Same};

/// Only failures in an action's own group can be the same thing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    CodeChecks,
    /// All that tools other than a shell write.
    Records,
    File(u64),
    Program(u64),
    Kind(ActionKind),
    /// A failure with no action, which only the very same call puts right, or the same hook on the same subject.
    Call(u64),
}

impl Group {
    fn of(action: &Action) -> Self {
        match action.kind {
            kind if kind.checks_code() => Self::CodeChecks,
            ActionKind::Edit => Self::File(fingerprint(file_name(&action.target.label))),
            _ if !action.is_command => Self::Records,
            ActionKind::Run => Self::Program(fingerprint(action.target.program())),
            // A merge with conflicts ends in a commit.
            ActionKind::Merge => Self::Kind(ActionKind::Commit),
            kind => Self::Kind(kind),
        }
    }
}

/// The indexes of the failures that nothing has put right or repeated yet.
#[derive(Default)]
pub struct OpenFailures(HashMap<Group, VecDeque<u32>>);

impl OpenFailures {
    /// Takes back what the calls from `start` on did to the failures before it.
    pub fn before(session: &Session, start: ItemId, failures: &mut [Failure]) -> Self {
        let mut open = Self::default();
        let count = failures.len() as u32;
        for (index, failure) in (0..).zip(failures) {
            failure.repeated_by.take_if(|by| *by >= count);
            for by in [&mut failure.fixed_by, &mut failure.retried_by, &mut failure.untracked_from] {
                by.take_if(|by| root_of(session, session.call_of(*by).unwrap_or(*by)) >= start);
            }
            let is_closed = failure.fixed_by.or(failure.untracked_from).is_some() || failure.repeated_by.is_some();
            if !is_closed && (failure.call.is_some() || failure.is_hooks(session)) {
                let group = failure.action.as_ref().map_or(Group::Call(failure.fingerprint), Group::of);
                open.0.entry(group).or_default().push_back(index);
            }
        }
        open
    }

    /// Gives each failure that was repeated the fix of its repeat.
    pub fn share_recoveries(failures: &mut [Failure]) {
        for index in (0..failures.len()).rev() {
            if let Some(repeat) = failures[index].repeated_by {
                failures[index].fixed_by = failures[repeat as usize].fixed_by;
            }
        }
    }

    /// Holds an action against the open failures. Those from `first_own` on are of its own call.
    pub fn meet_action(&mut self, action: &Action, call: u64, first_own: usize, failures: &mut [Failure]) {
        let own = Group::of(action);
        let is_other_route = action.is_command && !action.kind.is_check();
        for group in [own].into_iter().chain(is_other_route.then_some(Group::Records)) {
            let Some(open) = self.0.get_mut(&group) else { continue };
            open.retain(|&index| {
                let failure = &mut failures[index as usize];
                let Some(failed) = &failure.action else { return true };
                let is_same_call =
                    failure.fingerprint == call && failed.kind == action.kind && failed.target == action.target;
                let relation = match action.verdict {
                    _ if index as usize >= first_own && failed.kind != action.kind => Other,
                    _ if is_same_call && action.verdict == failed.verdict => Same,
                    // What never ran says nothing new of what did.
                    Verdict::NotRun | Verdict::Refused | Verdict::Unanswered => Other,
                    _ if is_same_call => Same,
                    _ => relation(action, failed, failure),
                };
                let is_retry = relation == Same || relation == Maybe && !action.verdict.is_bad();
                if is_retry {
                    failure.retried_by.get_or_insert(action.witness);
                }
                if relation == Same {
                    failure.fixed_by = (action.verdict == Verdict::Passed).then_some(action.witness);
                    failure.repeated_by = action.failure;
                }
                failure.fixed_by.is_none() && failure.repeated_by.is_none()
            });
        }
        if let Some(index) = action.failure {
            let open = self.0.entry(own).or_default();
            open.push_back(index);
            if open.len() > MAX_OPEN
                && let Some(oldest) = open.pop_front()
            {
                failures[oldest as usize].untracked_from = Some(action.witness);
            }
        }
    }

    /// Holds a whole call against the failure of the same call before. `failure` is its own, if it has one.
    pub fn meet_call(&mut self, witness: ItemId, call: u64, failure: Option<u32>, failures: &mut [Failure]) {
        for index in self.0.remove(&Group::Call(call)).unwrap_or_default() {
            let earlier = &mut failures[index as usize];
            earlier.retried_by = Some(witness);
            earlier.repeated_by = failure;
            earlier.fixed_by = failure.is_none().then_some(witness);
        }
        if let Some(index) = failure {
            self.0.entry(Group::Call(call)).or_default().push_back(index);
        }
    }
}

fn relation(later: &Action, failed: &Action, failure: &Failure) -> Relation {
    let (new, old) = (&*later.target, &*failed.target);
    let same_if = |is_same: bool, otherwise| if is_same { Same } else { otherwise };
    match failed.kind {
        kind if kind.checks_code() => check_relation(later, failed, failure),
        ActionKind::Edit => {
            let was_misplaced = failure.line.as_deref().is_some_and(finds_no_record);
            same_if(is_same_path(&new.label, &old.label), if was_misplaced { Maybe } else { Other })
        }
        _ if !failed.is_command => record_relation(later, failed, failure),
        ActionKind::Commit => same_if(later.kind == failed.kind, Other),
        ActionKind::Push | ActionKind::Merge => same_if(new.program() == old.program(), Maybe),
        ActionKind::FileOperation => same_if(new.scope.overlaps(&old.scope), Other),
        _ if old.scope.is_empty() => same_if(new.label == old.label && failed.kind != ActionKind::Run, Maybe),
        _ => same_if(old.scope.is_within(&new.scope), Maybe),
    }
}

fn check_relation(later: &Action, failed: &Action, failure: &Failure) -> Relation {
    let (new, old) = (&*later.target, &*failed.target);
    if later.kind != failed.kind {
        let may_include = matches!(
            (failed.kind, later.kind),
            (ActionKind::Checks, _)
                | (_, ActionKind::Checks)
                | (ActionKind::Build, ActionKind::Tests)
                | (ActionKind::Types, ActionKind::Build)
        );
        return if may_include && !is_elsewhere(new, old) { Maybe } else { Other };
    }
    if failed.verdict != Verdict::Failed {
        return if new.key == old.key || failed.verdict == Verdict::NotRun { Same } else { Maybe };
    }
    // With no count and no name in it, the failure may have been the command's and not the code's.
    let says_nothing = failed.counts.is_none() && failure.blamed.is_empty();
    if is_elsewhere(new, old) || new.leaves_out && !old.leaves_out {
        let only_formats = failed.kind == ActionKind::Lint && new.leaves_out;
        return if says_nothing && !only_formats { Maybe } else { Other };
    }
    let is_within = new.scope.is_within(&old.scope);
    let picks_the_blamed = later.kind == ActionKind::Tests && new.scope.names().overlaps(&failure.blamed);
    let picks_its_package = !new.scope.is_empty() && new.scope.is_within(&failure.blamed);
    // A folder that holds the failed tests would be a part of their path.
    let is_beside = !new.scope.is_empty() && !old.scope.is_empty() && !new.scope.overlaps(&old.name);
    match (later.counts, failed.counts) {
        _ if is_within && new.key == old.key => Same,
        (Some(now), Some(then)) if now.total() == then.total() && new.key == old.key => Same,
        (Some(now), Some(then)) if picks_the_blamed && now.passed >= then.failed => Same,
        (Some(now), Some(then)) if now.total() >= then.total() && !is_beside => Maybe,
        _ if says_nothing || picks_the_blamed || picks_its_package || is_within && new.key.is_none() => Maybe,
        _ if is_within && later.kind != ActionKind::Tests && old.key.is_none() => Maybe,
        _ => Other,
    }
}

/// Whether two checks are known to be of different packages or toolchains.
pub fn is_elsewhere(later: &Target, earlier: &Target) -> bool {
    let is_other_folder = |(later, earlier): (&str, &str)| {
        let holds_it = earlier.strip_prefix(later).is_some_and(|rest| rest.starts_with('/'));
        !holds_it && !later.ends_with('.') && file_name(later) != file_name(earlier)
    };
    later.toolchain.zip(earlier.toolchain).is_some_and(|(later, earlier)| later != earlier)
        || later.folder.as_deref().zip(earlier.folder.as_deref()).is_some_and(is_other_folder)
}

fn record_relation(later: &Action, failed: &Action, failure: &Failure) -> Relation {
    let (new, old) = (&*later.target, &*failed.target);
    let is_same_record = old.key.is_some() && new.key == old.key;
    let is_same_kind = later.kind == failed.kind && (new.label == old.label || !failed.kind.is_opaque());
    // After "not found", another key may well be the one that was meant.
    let may_be_corrected = || failure.line.as_deref().is_some_and(blames_arguments);
    let has_ids = !old.scope.names().is_empty() && !new.scope.names().is_empty();
    let is_other_id = has_ids && !old.scope.is_within(&new.scope);
    let replaces_duplicate = (failed.kind, later.kind) == (ActionKind::Create, ActionKind::Update);
    match (is_same_record, is_same_kind) {
        (true, true) => Same,
        (true, false) if later.kind.is_change() || later.kind.is_opaque() => Maybe,
        (false, true) if new.label != old.label || !is_other_id || may_be_corrected() => Maybe,
        (false, false) if replaces_duplicate && may_be_corrected() => Maybe,
        _ => Other,
    }
}

/// One of them may be relative.
pub fn is_same_path(one: &str, other: &str) -> bool {
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short.trim_start_matches("./"))
            .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
            && !short.is_empty()
    };
    ends_with(one, other) || ends_with(other, one)
}
