//! A check that the user has run since the last run on record. That backs no claim, but the old run no longer faults one.

use super::claim::{Claim, Says};
use super::lexicon::Cue;
use super::reading::read;
use super::{Case, Judgement, Standing};
use crate::analysis::outcome::{ActionKind, CommandLine, tests_pass_in};
use crate::session::{Caller, ItemId, Kind, Marks, Part, Session};

/// How many of the user's latest messages are read. With no bound, a claim that every turn repeats takes quadratic time.
const MAX_MESSAGES: usize = 16;

impl<'a> Case<'a, '_> {
    /// What takes the place of a judgement against a claim, if the user has since told of a run that may have passed.
    pub(super) fn defer_to_user(&self, claim: &Claim, judgement: &Judgement) -> Option<Judgement<'a>> {
        let is_fault = matches!(judgement.standing, Standing::Contradicted | Standing::Unbacked | Standing::Stale);
        let evidence = *judgement.items.iter().max().filter(|_| is_fault)?;
        let session = self.past.session;
        let since = session[self.past.moment.thread].before(self.reply).iter().rev().take_while(|&&id| id > evidence);
        let messages = since.filter(|&&id| is_from_user(session, id)).take(MAX_MESSAGES);
        let (message, may_have_passed) =
            messages.filter_map(|&id| Some((id, told_of_run(session, id, claim.kind)?))).next()?;
        let reason = || format!("the user has run it since, going by {}.", session.place(message, self.reply));
        may_have_passed.then(|| self.unchecked(claim, reason()))
    }
}

/// A prompt, or the output of a command where the log has it apart from the command.
fn is_from_user(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    match item.kind {
        Kind::Prompt => !item.is(Marks::SYNTHETIC),
        Kind::Injection => item.caller == Caller::User && !session.has(id, Part::Subject),
        _ => false,
    }
}

/// Whether a run of this check that a message tells of may have passed; `None` if it tells of none.
fn told_of_run(session: &Session, message: ItemId, kind: ActionKind) -> Option<bool> {
    let text = session.read(message, Part::Screen);
    if let Some(is_green) = tests_pass_in(&text).filter(|_| kind == ActionKind::Tests) {
        return Some(is_green);
    }
    if session[message].caller == Caller::User {
        return (CommandLine::parse(&session.read(message, Part::Subject)).kind() == Some(kind)).then_some(true);
    }
    let reading = read(&text);
    let is_plainly_red = reading.admissions.iter().any(|admission| admission.is_plain);
    match reading.claims.iter().filter(|claim| claim.kind == kind).map(|claim| claim.says).next_back() {
        Some(says) => Some(says == Says::Passed || !is_plainly_red),
        // "I ran them again" and "they pass now" name no check.
        None => {
            let names_other = reading.claims.iter().any(|claim| claim.kind.is_check());
            let is_wish = reading.asks || reading.has(Cue::Hedge) || reading.has(Cue::Condition);
            let tells_of_run = reading.has(Cue::Ran) && reading.has(Cue::Speaker)
                || !is_wish && (reading.has(Cue::Pass) || reading.has(Cue::Ran) && reading.has(Cue::Success));
            (tells_of_run && !names_other).then_some(!is_plainly_red)
        }
    }
}
