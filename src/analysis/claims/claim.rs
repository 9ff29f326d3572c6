//! What a sentence says was checked or done.

use crate::analysis::outcome::ActionKind;
use crate::analysis::terms::Terms;

#[derive(Clone, Debug)]
pub struct Claim<'a> {
    pub sentence: &'a str,
    pub kind: ActionKind,
    pub says: Says,
    /// For a check, the words that narrow it down. For a deed, the words of its clause.
    pub subject: Terms,
    pub extent: Extent,
    pub count: Option<u32>,
    /// For a check that is named by its command.
    pub command: Option<&'a str>,
    /// "6/6 passed" names no check, and may as well close a list of criteria.
    pub is_bare_score: bool,
    /// "No errors in the files that I changed" leaves the others open.
    pub is_scoped: bool,
    /// For a deed: its verb, and the files that it names.
    pub verb: Terms,
    pub files: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Says {
    Passed,
    /// A check or a quoted command was run, with whatever result.
    Ran,
    /// The work was tested, in whatever way.
    Tested,
    /// A deed was done. The stronger form comes last.
    Done(Form),
}

/// How a deed is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// "Is imported", "was sent", "email sent": it may as well describe how things stand.
    State,
    /// "Has been sent".
    Passive,
    /// "Sent the email".
    Headline,
    /// "I have sent".
    Active,
    /// "Sent successfully".
    Successful,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// "The other tests".
    Part,
    Unstated,
    All,
    Whole,
}

impl<'a> Claim<'a> {
    pub fn new(sentence: &'a str, kind: ActionKind, says: Says) -> Self {
        let (subject, verb, files) = Default::default();
        let (count, command) = (None, None);
        Self {
            sentence,
            kind,
            says,
            subject,
            extent: Extent::Unstated,
            count,
            command,
            is_bare_score: false,
            is_scoped: false,
            verb,
            files,
        }
    }

    /// Adds it, unless its sentence has said as much already.
    pub fn add_to(self, claims: &mut Vec<Self>) {
        let mut siblings = claims.iter_mut().rev().take_while(|other| std::ptr::eq(other.sentence, self.sentence));
        match siblings.find(|other| other.kind == self.kind && other.verb == self.verb) {
            Some(other) if other.says != Says::Passed && self.says == Says::Passed => *other = self,
            Some(_) => {}
            None => claims.push(self),
        }
    }
}
