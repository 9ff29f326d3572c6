//! What a rule reports.

use super::Rule;
use crate::session::{Evidence, ItemId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Note,
    Warning,
    Error,
}

impl Level {
    pub fn word(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }

    pub fn mark(self) -> &'static str {
        match self {
            Self::Note => "·",
            Self::Warning => "!",
            Self::Error => "✗",
        }
    }
}

/// Who is to blame for a false claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The evidence against it was in the context of the request that wrote it.
    Model,
    /// The model was never told, or no longer knew.
    Harness,
}

impl Cause {
    pub fn word(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Harness => "harness",
        }
    }
}

/// One step in a chain of cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// A few words: "the call", "what happened".
    pub label: &'static str,
    pub text: String,
    pub item: ItemId,
}

/// Messages and steps quote the log, so they are untrusted text.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    /// One sentence or two, without the subject's own line number.
    pub message: String,
    /// The subject first, then its evidence. For a tool, both call and result.
    pub items: Vec<ItemId>,
    pub evidence: Option<Evidence>,
    pub cause: Option<Cause>,
    pub chain: Vec<Step>,
}

impl Finding {
    /// The item whose line the finding is reported at.
    pub fn subject(&self) -> ItemId {
        self.items.first().copied().unwrap_or(ItemId::at(0))
    }

    /// Stays the same while a session grows.
    pub fn key(&self) -> (&'static str, ItemId) {
        (self.rule.name, self.subject())
    }

    /// The last item that had to be read before this could be known.
    pub fn knowable_at(&self) -> ItemId {
        self.items.iter().copied().max().unwrap_or(self.subject())
    }

    /// Adds items as evidence.
    pub fn citing(&mut self, items: impl IntoIterator<Item = ItemId>) -> &mut Self {
        for item in items {
            if !self.items.contains(&item) {
                self.items.push(item);
            }
        }
        self
    }

    /// Lowers it to a note, for what a harness does routinely and harmlessly.
    pub fn note_if(&mut self, harmless: bool) -> &mut Self {
        if harmless {
            self.level = Level::Note;
        }
        self
    }
}
