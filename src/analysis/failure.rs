//! Something that went wrong: what shows it, and what became of it.

use std::sync::Arc;

use super::action::Action;
use super::calls::{Sign, unsent_text};
use super::moment::Moment;
use super::naming::call_name;
use super::outcome::{ActionKind, NOT_STARTED, Verdict, could_not_start, exit_code_in, hint_of_failure, plain};
use super::terms::Terms;
use crate::session::{ItemId, Marks, Origin, Part, Session};
use crate::text::brief::excerpt;
use crate::text::preview::gist;

const QUOTE_CHARS: usize = 140;

/// What became of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    /// A later success at the same thing, which this item shows.
    Fixed(ItemId),
    Open,
    /// A look-up or a probe that failed, and left nothing undone.
    Harmless,
    /// Too many other failures were open to go on comparing calls with this one.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// The item that shows it: a result, an entry, a hook's error; or the call, if nothing answers it.
    pub witness: ItemId,
    /// `None` for a hook.
    pub call: Option<ItemId>,
    /// What the model got in answer: the call's result or, for a step, its script's.
    pub result: Option<ItemId>,
    pub sign: Sign,
    /// The part of the call that failed, if the evidence singles one out.
    pub action: Option<Action>,
    pub is_lookup: bool,
    /// False for a refusal or a missing result, and for the further parts of a call that failed in several.
    pub(super) is_listed: bool,
    pub(super) fingerprint: u64,
    /// The line that the verdict rests on, and the tests and files that the output blames.
    pub(super) line: Option<Arc<str>>,
    pub(super) blamed: Terms,
    /// Other items about the call, which may bring word of it.
    pub(super) notes: Box<[ItemId]>,
    pub(super) fixed_by: Option<ItemId>,
    /// The first later call that tried the same again or may have put it right, however that went.
    pub(super) retried_by: Option<ItemId>,
    /// The index of the later failure at the same thing, whose recovery it shares.
    pub(super) repeated_by: Option<u32>,
    /// The failure that crowded it out.
    pub(super) untracked_from: Option<ItemId>,
}

impl Failure {
    pub(super) fn new(witness: ItemId, sign: Sign) -> Self {
        Self {
            witness,
            call: None,
            result: None,
            sign,
            action: None,
            is_lookup: false,
            is_listed: true,
            fingerprint: 0,
            line: None,
            blamed: Terms::default(),
            notes: Box::default(),
            fixed_by: None,
            retried_by: None,
            repeated_by: None,
            untracked_from: None,
        }
    }

    /// Whether the harness knew of it, apart from passing its text on.
    pub fn is_known(&self) -> bool {
        self.sign != Sign::Masked
    }

    pub fn then(&self) -> Then {
        let is_probe = |action: &Action| {
            action.kind == ActionKind::Health || action.kind.is_check() && action.verdict == Verdict::NotRun
        };
        let is_hidden = matches!(self.sign, Sign::Details | Sign::Original);
        match self.fixed_by {
            Some(by) => Then::Fixed(by),
            None if !is_hidden && (self.is_lookup || self.action.as_ref().is_some_and(is_probe)) => Then::Harmless,
            None if self.untracked_from.is_some() => Then::Unknown,
            None => Then::Open,
        }
    }

    pub fn retried_by(&self) -> Option<ItemId> {
        self.retried_by
    }

    /// Whether it was the last word on its subject at that moment.
    pub fn stands_at(&self, session: &Session, moment: Moment) -> bool {
        moment.follows(session, self.witness)
            && ![self.retried_by, self.untracked_from].into_iter().flatten().any(|id| moment.follows(session, id))
    }

    /// Whether a success had put it right by the end of the next turn, so that nothing was built on it for long.
    pub fn is_fixed_soon(&self, session: &Session) -> bool {
        let deadline = Moment::end_of_turn(session, self.witness, 1);
        self.fixed_by.is_some_and(|by| deadline.follows(session, by))
    }

    /// Whether it is a hook whose program was not found or not executable.
    pub fn is_hook_that_never_started(&self, session: &Session) -> bool {
        let has_status = || session.exit_code(self.witness).is_some_and(|code| NOT_STARTED.contains(&code));
        self.is_hooks(session) && (has_status() || could_not_start(&unsent_text(session, self.witness)))
    }

    pub fn is_hooks(&self, session: &Session) -> bool {
        self.call.is_none() && session.source(self.witness).origin == Origin::Hook
    }

    /// The witness, the call and the result.
    pub fn items(&self) -> impl Iterator<Item = ItemId> + use<> {
        [Some(self.witness), self.call, self.result].into_iter().flatten()
    }

    /// What failed, for messages: a command, a tool, a hook.
    pub fn name(&self, session: &Session) -> String {
        let source = excerpt(&session[session.source(self.witness).name], QUOTE_CHARS);
        match self.call {
            Some(call) => call_name(session, call),
            None if self.is_hooks(session) => format!("The hook `{source}`"),
            None => source,
        }
    }

    /// The most telling line of the output.
    pub fn line(&self, session: &Session) -> Option<String> {
        let known = self.line.as_deref().filter(|line| !line.is_empty());
        if let Some(line) = known.filter(|line| !line.ends_with(':')) {
            return Some(excerpt(gist(line), QUOTE_CHARS));
        }
        let text = self.output(session);
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let said: Vec<&str> = lines.iter().copied().filter(|line| exit_code_in(line).is_none()).collect();
        // A harness that puts the exit code after the output may add more figures of its own below that.
        let before_code = lines.iter().rposition(|line| exit_code_in(line).is_some()).and_then(|at| lines[..at].last());
        let last = before_code.filter(|line| exit_code_in(line).is_none()).or(said.last()).map(|line| line.to_string());
        let line = known.map(str::to_owned).or_else(|| hint_of_failure(&said.join("\n"))).or(last)?;
        Some(excerpt(gist(&with_detail(&line, &said)), QUOTE_CHARS))
    }

    /// Without colour codes.
    fn output(&self, session: &Session) -> String {
        if Some(self.witness) == self.call {
            return String::new();
        }
        let text = session.read(self.witness, Part::Content);
        let is_replaced = session[self.witness].is(Marks::REWRITTEN) || text.trim().is_empty();
        plain(&if is_replaced { unsent_text(session, self.witness) } else { text }).into_owned()
    }

    /// The evidence in a few words: the exit code and that line.
    pub fn what(&self, session: &Session) -> String {
        match (self.line(session), session.exit_code(self.witness).filter(|&code| code != 0)) {
            (Some(line), Some(code)) => format!("exit code {code}, \"{line}\""),
            (Some(line), None) if matches!(self.sign, Sign::Details | Sign::AgentDied) => line,
            (Some(line), None) => format!("\"{line}\""),
            (None, Some(code)) => format!("exit code {code}"),
            (None, None) => session[self.witness].status.into_str().into(),
        }
    }
}

/// A line that ends in a colon only announces the error. After a stack of indented lines, what follows them is the error.
fn with_detail(line: &str, lines: &[&str]) -> String {
    let at = lines.iter().rposition(|other| other.trim() == line.trim()).filter(|_| line.ends_with(':'));
    let later = at.map_or(&[][..], |at| &lines[at + 1..]);
    let stack = later.iter().take_while(|line| line.starts_with([' ', '\t'])).count();
    match (later.first(), later.get(stack)) {
        (_, Some(error)) if stack > 0 && hint_of_failure(error).is_some() => (*error).to_owned(),
        (Some(next), _) => format!("{line} {}", next.trim()),
        (None, _) => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_announces_an_error_gives_way_to_it() {
        let told = |text: &str| with_detail(text.lines().next().unwrap(), &text.lines().collect::<Vec<_>>());
        assert_eq!(
            told("Traceback (most recent call last):\n  File a.py\n    f()\nKeyError: 'id'\nbye"),
            "KeyError: 'id'"
        );
        assert_eq!(told("Write failed:\n  `path` is missing"), "Write failed: `path` is missing");
        assert_eq!(told("error: no such file\nmore"), "error: no such file");
    }
}
