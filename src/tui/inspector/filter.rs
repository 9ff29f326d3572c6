//! Which items get a row.

use super::log::Log;
use crate::analysis::sources::group_of;
use crate::analysis::{Failure, Then};
use crate::session::{Axis, ItemId, Kind, Name, Part, Screen, Session, Source, Status};
use crate::view::{Run, Sides, is_bookkeeping, sources};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub differences: bool,
    pub axis: Option<Axis>,
    pub only: Option<Only>,
    /// Real logs have a record or two of it after every step, so it is left out unless asked for.
    pub bookkeeping: bool,
    /// Under a mask, the mere presence of a row that the user never saw can tell what the model got.
    pub seen_only: bool,
}

/// A filter by status, tool or source. A call and its results pass together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Only {
    Failures,
    OpenFailures,
    Status(Status),
    Tool(Name),
    Source(Source),
}

impl Filter {
    /// Whether it leaves out more than bookkeeping.
    pub fn is_narrow(self) -> bool {
        self.differences || self.axis.is_some() || self.only.is_some()
    }

    pub fn admits(self, log: &Log, id: ItemId) -> bool {
        let session = log.session();
        if self.seen_only {
            let is_unseen = session[id].screen == Screen::Hidden || session[id].kind == Kind::System;
            return !is_unseen && !is_bookkeeping(session, id);
        }
        // What is stored beside a message is an entry in all but name.
        let on_axis = |axis| session[id].axis == axis || (axis == Axis::Entry && session.has(id, Part::Details));
        let asks_for_all =
            self.bookkeeping || self.only.is_some() || self.axis.is_some_and(|axis| axis != Axis::Message);
        let is_wanted = || match self.differences {
            true => {
                Sides::of(session, id).differ() && !is_bookkeeping(session, id) && Run::of(session, id) != Run::Updates
            }
            false => asks_for_all || !is_bookkeeping(session, id),
        };
        self.axis.is_none_or(on_axis)
            && self.only.is_none_or(|only| only.admits(log, id))
            && (is_wanted() || log.findings().alarm(id).is_some())
    }
}

impl Only {
    fn admits(self, log: &Log, id: ItemId) -> bool {
        let session = log.session();
        match self {
            Self::Failures => failure_of(log, id).is_some(),
            Self::OpenFailures => failure_of(log, id).is_some_and(|failure| failure.then() == Then::Open),
            Self::Status(status) => session[session.result_of(id).unwrap_or(id)].status == status,
            Self::Tool(name) => tool_of(session, id) == Some(name),
            Self::Source(source) => group_of(session, id) == source,
        }
    }

    /// "tool Bash", "status refused".
    pub fn label(self, session: &Session) -> String {
        match self {
            Self::Failures => "failures".into(),
            Self::OpenFailures => "open failures".into(),
            Self::Status(status) => format!("status {}", status.into_str()),
            Self::Tool(name) => format!("tool {}", &session[name]),
            Self::Source(source) => sources::label(session, source),
        }
    }
}

/// The tool that a call or a result belongs to.
fn tool_of(session: &Session, id: ItemId) -> Option<Name> {
    let item = &session[session.call_of(id).unwrap_or(id)];
    matches!(session[id].kind, Kind::ToolCall | Kind::ToolResult).then_some(item.name)
}

/// The failure that an item shows, or that its call met.
pub fn failure_of<'a>(log: &Log<'a>, id: ItemId) -> Option<&'a Failure> {
    let session = log.session();
    match session[id].kind {
        Kind::ToolCall | Kind::ToolResult => log.state.analysis.failure_behind(session, id),
        _ => log.state.analysis.failure(session, id),
    }
}
