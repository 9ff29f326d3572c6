//! What the inputs of a session cannot tell.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::text::brief::counted;

/// Sentences, each held once. Most are constants, and some have figures in them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caveats(BTreeSet<Cow<'static, str>>);

impl Caveats {
    /// Returns whether it is new.
    pub fn insert(&mut self, caveat: impl Into<Cow<'static, str>>) -> bool {
        self.0.insert(caveat.into())
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, caveat: &str) -> bool {
        self.0.remove(caveat)
    }

    pub fn extend(&mut self, caveats: impl IntoIterator<Item = &'static str>) {
        self.0.extend(caveats.into_iter().map(Cow::Borrowed));
    }

    pub fn contains(&self, caveat: &str) -> bool {
        self.0.contains(caveat)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|caveat| &**caveat)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// How many lines a server's log has, and how many of those joined a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ServerLines {
    pub total: usize,
    pub joined: usize,
}

impl ServerLines {
    pub fn sentence(self) -> String {
        let total = counted(self.total, "line");
        match self.joined {
            0 => {
                format!("The server's log: no line joined a call (0 of {total}), so none of its failures is reported.")
            }
            joined => format!("The server's log: {joined} of {total} joined a call."),
        }
    }
}
