//! Whether what a user relies on holds: text that must reach the model, and tools that must be called or offered.

mod called;
mod names;
mod offered;
mod scope;
mod sent;
mod tracker;
mod turns;

use std::fmt;

pub use names::{callable_name, source_parts};
pub use tracker::{Tracker, judge};

use self::scope::Scope;
use self::tracker::Match;
use crate::session::{Exit, ItemId, Source};
use crate::text::brief::excerpt;

const QUOTED_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expectation {
    Sent(Content, Frequency),
    Called(String, Frequency),
    Offered(String, bool),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Text(String),
    Source(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Frequency {
    /// In every request from its first on, or in each turn.
    Always,
    /// At least once.
    Once,
    Never,
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sent(Content::Text(text), _) => write!(f, "\"{}\"", excerpt(text, QUOTED_CHARS))?,
            Self::Sent(Content::Source(name), _) => write!(f, "Text from {}", excerpt(name, QUOTED_CHARS))?,
            Self::Called(tool, _) | Self::Offered(tool, _) => f.write_str(tool)?,
        }
        f.write_str(match self {
            Self::Sent(_, Frequency::Always) => " must be in every request",
            Self::Sent(_, Frequency::Once) => " must reach the model",
            Self::Sent(_, Frequency::Never) => " must never reach the model",
            Self::Called(_, Frequency::Always) => " must be called in each turn",
            Self::Called(_, Frequency::Once) => " must be called",
            Self::Called(_, Frequency::Never) => " must never be called",
            Self::Offered(_, true) => " must be offered",
            Self::Offered(_, false) => " must not be offered",
        })
    }
}

/// Whether a session may go on, which decides when something that is missing counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Growth {
    /// A pipe that is still open. It will end, so the verdict waits.
    Streaming,
    /// A file that is being written. Nothing will mark its end, so the verdict waits only for that of a turn.
    Live,
    #[default]
    Ended,
}

/// What happened against an expectation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Nothing did, but the log could not show it.
    Unconfirmed,
    /// What must happen is nowhere in the log.
    Absent,
    /// It is in the log, and no request held it.
    Unsent,
    /// A sub-agent got it, and the main agent did not.
    OnlyInAgent,
    /// It was last in this item, and the request of the exit is the first without it.
    Lost { last: ItemId, exit: Exit, back_in: Option<u32> },
    /// The turn that starts at this item ended without the call.
    Skipped { start: ItemId },
    /// What must not happen did, in the breach's item.
    Happened,
}

/// Why a log cannot settle an expectation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    NoSystemPrompt,
    NoToolList,
    NoInjections,
    UnnamedSources,
    PartialRequests,
    PartialReplies,
    UnknownDelivery,
    SealedSummary,
    Deferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Breach {
    pub item: ItemId,
    pub fault: Fault,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub expectation: Expectation,
    /// That of the first item which bears on it.
    pub source: Option<Source>,
    pub breaches: Vec<Breach>,
    /// False while it waits for the log's end, and in a sub-agent's log for what is asked of the main agent.
    is_judged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Verdict {
    Met,
    Unmet,
    Unknown,
    Unchecked,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Met, Self::Unmet, Self::Unknown, Self::Unchecked];
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match &self.breaches[..] {
            [] if self.is_judged => Verdict::Met,
            [] => Verdict::Unchecked,
            breaches if breaches.iter().any(|breach| breach.doubt.is_none()) => Verdict::Unmet,
            _ => Verdict::Unknown,
        }
    }
}
