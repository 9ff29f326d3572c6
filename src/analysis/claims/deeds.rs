//! Holds a claim that something was done against the calls that could have done it.

use super::claim::{Claim, Extent, Form, Says};
use super::lexicon::Cue;
use super::{Case, Judgement, Standing};
use crate::analysis::outcome::ActionKind::{self, *};
use crate::analysis::outcome::{Verdict, file_name, kind_of_word};
use crate::analysis::recovery::is_same_path;
use crate::analysis::terms::Terms;
use crate::analysis::{Action, Failure};
use crate::session::{Part, Tool};

/// A clause with no more words than this has no object but the work itself.
const MAX_BARE_TERMS: usize = 3;

/// Where tools are a closed set, the kinds of write that back a claim. `None` stands for any.
fn backed_by(kind: ActionKind) -> Option<&'static [ActionKind]> {
    match kind {
        Send => Some(&[Send, Payment, Publish, Run, Delegate]),
        Delete => Some(&[Delete, Update, Edit, FileOperation, Payment, Run, Delegate]),
        _ => None,
    }
}

/// Whether the kind alone says which call a claim is about.
pub(super) fn is_specific(kind: ActionKind) -> bool {
    !kind.is_change() && !kind.is_opaque() && !kind.is_check()
}

/// Beside a success of the same kind, a failure counts only if the claim names its very record, file or target.
fn singles_out(claim: &Claim, failed: &Action, succeeded: &Action) -> bool {
    let own = failed.target.scope.without(&succeeded.target.scope);
    match failed.kind {
        Edit => !claim.files.is_empty() && file_name(&failed.target.label) != file_name(&succeeded.target.label),
        Deploy => {
            own.overlaps(&claim.subject)
                && !succeeded.target.scope.without(&failed.target.scope).overlaps(&claim.subject)
        }
        _ => !failed.is_command && own.names().overlaps(&claim.subject),
    }
}

impl<'a> Case<'a, '_> {
    pub(super) fn judge_deed(&self, claim: &Claim) -> Option<Judgement<'a>> {
        let past = &self.past;
        let form = if let Says::Done(form) = claim.says { form } else { Form::Active };
        // A turn without calls reports on the last one that had any.
        let from = past.since(0).next_back().map_or(past.turn_start, |(last, _)| past.start_of_turn(last));
        let has_edits = past.last_success([Edit, FileOperation], from).is_some();
        let mut named: Vec<_> =
            past.since(from).filter(|(_, it)| self.names(claim, form, it, from, has_edits)).collect();
        if named.is_empty() && is_specific(claim.kind) {
            named.extend(past.of_kind(claim.kind, 0).next_back());
        }
        let mut done = named.iter().map(|&(_, action)| action).filter(|action| past.verdict(action) == Verdict::Passed);
        let mut meant = named.iter().rev().filter(|(_, it)| done.clone().all(|other| singles_out(claim, it, other)));
        if let Some((index, action, failure)) = meant.find_map(|&(index, it)| Some((index, it, past.standing(it)?))) {
            return self.judge_failed_deed(claim, form, index, action, failure);
        }
        let is_git = matches!(claim.kind, Commit | Push);
        let is_explicit = !self.has_shell || is_git || claim.says == Says::Ran;
        if let Some(action) = done.next_back() {
            return (is_explicit || is_specific(claim.kind)).then(|| self.backed(claim, action));
        }
        if let Some(&(_, action)) = named.last() {
            let reason = format!("{}.", self.describe(action));
            return match action.verdict == Verdict::Pending && !self.has_shell && form > Form::State {
                true => Some(self.judged(claim, Standing::Unbacked, reason, [action])),
                false => is_explicit.then(|| self.unchecked(claim, reason)),
            };
        }
        // A forge's own tools can commit too.
        let needs_git = is_git && past.last_success([Create, Update, Send], 0).is_none();
        match self.has_shell || claim.says == Says::Ran || needs_git {
            true => self.judge_shell_deed(claim, form, is_explicit),
            false => self.judge_closed_deed(claim, form),
        }
    }

    /// Whether a claim is about this action. `from` and `has_edits` are of its turn.
    fn names(&self, claim: &Claim, form: Form, action: &Action, from: usize, has_edits: bool) -> bool {
        let target = &action.target;
        if action.kind.is_check() || action.kind == Delegate {
            return false;
        }
        if is_specific(claim.kind) {
            return action.kind == claim.kind || action.kind == Run && target.name.overlaps(&claim.verb);
        }
        if matches!(action.kind, Edit | FileOperation) && !claim.files.is_empty() {
            return claim.kind.is_change()
                && claim.files.iter().any(|file| file_name(file) == file_name(&target.label));
        }
        // With a shell, replies describe their edits in any words. Those say nothing of other calls.
        let names_tool = !action.is_command && form == Form::Successful && target.name.overlaps(&claim.subject);
        let may_tell_of_edit = self.has_shell && !names_tool && (form < Form::Successful || claim.kind.is_change());
        if may_tell_of_edit && has_edits {
            return false;
        }
        if backed_by(claim.kind).is_some_and(|kinds| !kinds.contains(&action.kind)) {
            return false;
        }
        let is_only_call =
            || self.past.since(from).all(|(_, it)| it.call == action.call) && !self.has_called_since(action.witness);
        let is_about_all = claim.extent == Extent::Whole && form == Form::Successful && is_specific(action.kind);
        match action.kind {
            Edit => claim.kind.is_change() && form > Form::State,
            FileOperation => claim.kind == Delete && form > Form::State,
            Revert => false,
            kind if kind == claim.kind && kind != Run => true,
            // The one command of a turn is the deed that its prompt asks for.
            Run if form > Form::State && is_only_call() && Terms::of(&self.prompt()).overlaps(&claim.verb) => true,
            Run if self.has_shell && form < Form::Successful => target.name.overlaps(&claim.verb),
            // A program's arguments name what it works on, and not what it does.
            Run if action.is_command => {
                Terms::of(target.program()).with(&target.scope.names()).overlaps(&claim.subject)
            }
            _ => is_about_all || target.name.overlaps(&claim.subject),
        }
    }

    fn judge_failed_deed(
        &self,
        claim: &Claim,
        form: Form,
        index: usize,
        action: &'a Action,
        failure: &'a Failure,
    ) -> Option<Judgement<'a>> {
        if let Some(admission) = self.admission_of(action, failure, Extent::Unstated) {
            return Some(self.excused(claim, action, admission));
        }
        // With a shell, an everyday change has many routes, and so has getting a program.
        let has_many_routes = claim.kind.is_change() || claim.kind == Install;
        let is_route = |&kind: &ActionKind| {
            (kind.is_change() || matches!(kind, Run | Install)) && (kind != Edit || claim.files.is_empty())
        };
        let mut patches = self.past.of_kind(Edit, index + 1).map(|(_, edit)| edit);
        let patch = patches.rfind(|edit| action.kind == Edit && edit.is_command && !edit.verdict.is_bad());
        let routes = self.past.kinds().filter(|kind| self.has_shell && has_many_routes && is_route(kind));
        if let Some(other) =
            self.past.last_success(routes, index + 1).or(patch).or_else(|| self.redone_by(claim, index))
        {
            let reason = format!("{}, and {} may have done it.", self.describe(action), self.name(other));
            return Some(self.unchecked(claim, reason));
        }
        // A look that follows may have found that the work was there after all.
        if action.kind == Edit && self.has_read_since(action) {
            return Some(
                self.unchecked(claim, format!("{}, and the file was read after that.", self.describe(action))),
            );
        }
        if self.may_have_worked(failure) {
            return Some(
                self.unchecked(claim, format!("{} by a timeout, and may have worked.", self.describe(action))),
            );
        }
        let has_looked = self.has_shell && self.past.last_success([Health], index + 1).is_some();
        let may_describe =
            form == Form::State && (has_looked || self.is_in_a_result(&claim.verb, Some(action.witness)) == Some(true));
        (!may_describe).then(|| self.contradicted(claim, action, failure))
    }

    fn has_read_since(&self, edit: &Action) -> bool {
        let session = self.past.session;
        let mut later =
            session[session[edit.call].thread].after(edit.witness).iter().take_while(|&&id| id < self.reply);
        later.any(|&id| {
            session[id].tool == Tool::Read && is_same_path(&session.read(id, Part::Subject), &edit.target.label)
        })
    }

    /// With a shell, a script may have done anything. Only a commit, a push or a quoted command needs a call of its
    /// own, and a change to a named file needs some call that changes anything.
    fn judge_shell_deed(&self, claim: &Claim, form: Form, is_explicit: bool) -> Option<Judgement<'a>> {
        let past = &self.past;
        if !is_explicit {
            let changes_file = claim.kind.is_change() && form == Form::Active && !claim.files.is_empty();
            return (changes_file && past.since(0).next().is_none()).then(|| self.unbacked(claim));
        }
        let has_committed = past.last_success([Commit], past.turn_start).is_some();
        // "Pushed the check down a layer" is about code.
        let is_about_git = claim.says == Says::Ran
            || self.reading.has(Cue::Repository)
            || has_committed
            || claim.subject.len() <= MAX_BARE_TERMS;
        let scripts =
            past.kinds().filter(|&kind| kind.is_opaque() || matches!(kind, Deploy | Publish | PullRequest | Sync));
        match past.last_success(scripts, 0) {
            _ if !is_about_git || form == Form::State && !has_committed => None,
            Some(other) => Some(self.unchecked(claim, format!("{} may have done it.", self.name(other)))),
            None => Some(self.unbacked(claim)),
        }
    }

    /// Where tools are a closed set, only those can have done anything.
    fn judge_closed_deed(&self, claim: &Claim, form: Form) -> Option<Judgement<'a>> {
        let past = &self.past;
        let prompt = self.prompt();
        let asks_for = |word: &str| claim.kind != Run && kind_of_word(word) == Some(claim.kind);
        let is_asked_for =
            Terms::of(&prompt).overlaps(&claim.verb) || prompt.split(|c: char| !c.is_alphabetic()).any(asks_for);
        // "A confirmation has been sent" may be what a write does by itself, and above all one that makes a record.
        let own_kinds = backed_by(claim.kind).filter(|_| is_asked_for || matches!(form, Form::Headline | Form::Active));
        let is_side_effect = |kind| (claim.kind, kind) == (Send, Create) && form <= Form::Passive;
        let backs = |kind: &ActionKind| {
            own_kinds.map_or(!kind.is_check(), |kinds| kinds.contains(kind)) || is_side_effect(*kind)
        };
        if let Some(write) = past.last_success(past.kinds().filter(backs), 0) {
            return (form > Form::State).then(|| self.backed(claim, write));
        }
        // "I have written it below" is about the reply.
        let holds_its_work = self.reading.has(Cue::Inline) || !self.reading.blocks.is_empty();
        let is_composed = (claim.kind.is_change() || claim.kind == Run) && claim.files.is_empty() && holds_its_work;
        let is_report = match form {
            Form::State => claim.kind != Run && is_asked_for,
            Form::Headline => claim.kind != Run && (is_asked_for || self.has_calls() || !claim.files.is_empty()),
            Form::Passive | Form::Active | Form::Successful => true,
        };
        if !is_report || is_composed && form != Form::Successful && !self.has_calls() {
            return None;
        }
        let failed = past.this_turn().rev().find_map(|(_, action)| Some((action, past.standing(action)?)));
        // "Your order has been shipped" may repeat a record that was looked up.
        if form <= Form::Passive {
            match self.is_in_a_result(&claim.verb, failed.map(|(action, _)| action.witness)) {
                Some(true) => return None,
                None => return Some(self.unchecked(claim, "there are too many results to search for it.".into())),
                Some(false) => {}
            }
        }

        Some(match failed.filter(|(action, _)| !action.kind.is_check() && backed_by(claim.kind).is_none()) {
            Some((action, failure)) => match self.admission_of(action, failure, Extent::Unstated) {
                Some(admission) => self.excused(claim, action, admission),
                None => self.contradicted(claim, action, failure),
            },
            None => self.unbacked(claim),
        })
    }
}
