//! What a rule reports.

use std::sync::Arc;

use super::Rule;
use crate::session::{Evidence, ItemId, Session, Source, fingerprint};
use crate::text::brief::without_names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Level {
    Note,
    Warning,
    Error,
}

impl Level {
    pub fn mark(self) -> &'static str {
        match self {
            Self::Note => "·",
            Self::Warning => "!",
            Self::Error => "✗",
        }
    }
}

/// Who is to blame for a false claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Cause {
    /// The evidence against it was in the context of the request that wrote it.
    Model,
    /// The model was never told, or no longer knew.
    Harness,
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
    pub source: Source,
    /// The later findings that have the same cause. Their items are among this one's.
    pub repeats: Vec<Arc<Finding>>,
    pub(super) grouping: Grouping,
    /// What other rules find at these items has this finding's cause, and is left out.
    pub(super) replaced: Vec<(&'static str, ItemId)>,
}

/// What findings of one rule must share to be one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Grouping {
    /// Their source, and the fingerprint of their error.
    Source(u64),
    /// Only the fingerprint of a key.
    Key(u64),
    /// Each stands by itself.
    Never,
}

impl Finding {
    /// The item whose line the finding is reported at.
    pub fn subject(&self) -> ItemId {
        self.items.first().copied().unwrap_or(ItemId::at(0))
    }

    /// Equal for findings of the same cause in any session. Claims count as one cause here, since they have one cure.
    pub fn cause_key(&self, session: &Session) -> u64 {
        let source = if matches!(self.grouping, Grouping::Key(_)) { "" } else { &session[self.source.name] };
        fingerprint(format!("{} {:?} {source} {:?}", self.rule.name, self.level, self.grouping))
    }

    /// How many times it happened.
    pub fn count(&self) -> usize {
        1 + self.repeats.len()
    }

    /// Itself, and then its repeats.
    pub fn occurrences(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.repeats.iter().map(Arc::as_ref))
    }

    /// The last item that had to be read before this could be known.
    pub fn knowable_at(&self) -> ItemId {
        self.own_items().iter().copied().max().unwrap_or(self.subject())
    }

    /// The subject and its evidence, without those of the repeats.
    pub fn own_items(&self) -> &[ItemId] {
        let repeated: usize = self.repeats.iter().map(|repeat| repeat.items.len()).sum();
        &self.items[..self.items.len() - repeated]
    }

    /// What tells it from others of its rule at the same item, if anything does.
    pub fn key(&self) -> Option<u64> {
        if let Grouping::Key(key) = self.grouping { Some(key) } else { None }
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

    /// Makes it a repeat only of findings from its source with the same error, apart from numbers and names.
    pub fn with_error(&mut self, error: &str) -> &mut Self {
        self.grouping = Grouping::Source(fingerprint(without_names(error)));
        self
    }

    /// Makes it a repeat of any finding of its rule, for a fault of the log as a whole.
    pub fn of_any_source(&mut self) -> &mut Self {
        self.with_key("")
    }

    /// Takes the place of another rule's findings at these items, since one cause is one finding.
    pub fn replacing(&mut self, rule: &Rule, items: impl IntoIterator<Item = ItemId>) -> &mut Self {
        self.replaced.extend(items.into_iter().map(|item| (rule.name, item)));
        self
    }

    /// Makes it a repeat of the findings with the same key, whatever their sources.
    pub fn with_key(&mut self, key: &str) -> &mut Self {
        self.grouping = Grouping::Key(fingerprint(key));
        self
    }

    /// Keeps it from being grouped. Each false claim needs its own look.
    pub fn alone(&mut self) -> &mut Self {
        self.grouping = Grouping::Never;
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
