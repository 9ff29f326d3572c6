//! An item: one piece of content, and the facts about it that are kept in memory.

use std::fmt;
use std::num::NonZeroU32;

use strum::{IntoStaticStr, VariantArray};

use super::{ThreadId, Zone};
use crate::source::FileId;

/// An item's number in its session, from 1 in the order read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(NonZeroU32);

impl ItemId {
    pub fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A short string that many items share. Index a session with it to get the string; the default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(u32);

impl Name {
    pub(super) const fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an item is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Kind {
    /// The harness's base prompt, or a tool's definition.
    System,
    /// What a person typed, or the task that a sub-agent was given. It opens a turn.
    Prompt,
    Reply,
    Thinking,
    ToolCall,
    ToolResult,
    /// Text that a harness, hook or extension adds for the model: context files, reminders, skill bodies.
    Injection,
    /// What stands in for history that was compacted or left behind.
    Summary,
    /// Anything that is not for the model: notices, errors, bookkeeping.
    Note,
    /// A record that no reader knows, or a damaged line.
    Unknown,
}

/// The way in which content enters a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Axis {
    /// Meant for the model, whether or not it is displayed.
    Message,
    /// Stored, and never sent.
    Entry,
    /// Displayed briefly, and never sent.
    Notification,
}

/// How much of an item the user could see. Ordered from least to most visible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Screen {
    Hidden,
    Unknown,
    Transient,
    /// Only when opened up.
    Collapsed,
    Shown,
}

/// Whose words the model takes an item for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Role {
    /// Part of the system prompt.
    #[strum(serialize = "system")]
    Instructions,
    /// A tool on offer.
    #[strum(serialize = "tools")]
    Definition,
    /// A system or developer message in mid-conversation.
    System,
    User,
    Assistant,
    Tool,
}

/// What a tool does, whatever a harness calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tool {
    Other,
    /// Runs a command line, which is the call's subject.
    Shell,
    /// Reads the file that is the call's subject.
    Read,
    /// Writes or edits the files that are the call's subject, one a line.
    Write,
    /// Lists or searches files or the web, so that its output quotes text from elsewhere.
    Search,
    /// Starts or talks to a sub-agent.
    Agent,
    /// Runs a script that calls other tools.
    Script,
    /// Works on the harness's own state: plans, to-do lists, questions, loading tools and skills.
    Internal,
}

/// How the harness says that a call, a hook or a sub-agent ended. It is a label, not necessarily the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Status {
    /// The item is no outcome, or the log does not say.
    None,
    Ok,
    Failed,
    /// Still going; the outcome is a later item about the same call.
    Running,
    /// The user declined it.
    Refused,
    /// A hook or a rule stopped it.
    Blocked,
    /// Stopped while it ran; the result holds the real output so far.
    Interrupted,
    /// Not run, because a sibling call failed or the reply was cut.
    Cancelled,
    #[strum(serialize = "no such tool")]
    NoSuchTool,
    /// There was no real result, and the harness put a stock text in its place.
    Missing,
}

/// What an item's text counts as in the make-up of a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Share {
    System,
    Tools,
    Messages,
    Results,
    Hidden,
}

/// The kind of party that a [`Source`](super::Source) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Origin {
    Hook,
    Extension,
    ContextFile,
    Skill,
    /// An MCP server.
    Server,
    Tool,
    Harness,
    User,
    Model,
}

/// Whether the model got only part of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    No,
    /// The model's text says so.
    Announced,
    /// Nothing in the model's text says so.
    Silent,
}

/// Whether a call went through an approval step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Unknown,
    Approved,
    /// It is known to have run with none.
    Ungated,
}

/// Who made a call or ran a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Model,
    /// The model neither made the call nor got its result directly: it is a step of a script.
    Script,
    User,
    /// The model made the call and the provider ran it, so the model read the result within the same response.
    Provider,
}

impl Screen {
    /// Whether the user could see it in some way.
    pub fn is_seen(self) -> bool {
        self >= Self::Transient
    }
}

impl Role {
    pub fn zone(self) -> Zone {
        match self {
            Self::Instructions => Zone::Instructions,
            Self::Definition => Zone::Tools,
            _ => Zone::Messages,
        }
    }
}

bitflags::bitflags! {
    /// What a reader knows about an item, in terms that hold for every harness.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u32 {
        /// The harness does this in every session: stock reminders, context files, bookkeeping.
        const ROUTINE = 1;
        /// Made up by the harness, though it looks like the model's or a tool's.
        const SYNTHETIC = 1 << 1;
        /// Copied from the session that this one was forked from.
        const INHERITED = 1 << 2;
        /// Part of a reply that was aborted or ended in an error.
        const ABORTED = 1 << 3;
        /// The result has an error flag in the log. The model gets it if the request can carry one.
        const ERROR_FLAG = 1 << 4;
        /// The harness tells the model of this failure in more words than it logs.
        const TOLD = 1 << 5;
        /// The call got no real result, because the user interrupted the turn.
        const USER_INTERRUPT = 1 << 6;
        /// The model got other text than the screen or the log holds, beyond stock wrapping.
        const REWRITTEN = 1 << 7;
        /// The screen's text has content of its own that the model never got; it is no mere rendering.
        const SHOWS_MORE = 1 << 8;
        /// Its author meant it for the model, so never being sent is a loss.
        const FOR_MODEL = 1 << 9;
        /// The inputs cannot tell whether it was sent.
        const UNSURE = 1 << 10;
        const DAMAGED = 1 << 11;
        /// Its record's parent is missing, or its id is not its own.
        const BROKEN_CHAIN = 1 << 12;
        /// It took the place of the item that it belongs to in the context.
        const STAND_IN = 1 << 13;
        /// Lists the skills on offer.
        const SKILL_LIST = 1 << 14;
        /// Holds instructions from MCP servers. The subject names them, one a line.
        const SERVER_INSTRUCTIONS = 1 << 15;
        /// The call's result may be absent from the log even if the model got one.
        const RESULT_UNLOGGED = 1 << 16;
        /// Known from a capture, and not stored in any log.
        const CAPTURED = 1 << 17;
        /// The tool is not the harness's own: an MCP server's or an extension's.
        const EXTERNAL = 1 << 18;
        /// An entry that says how its call itself ended, whatever the result says: a line of a server's log.
        const OUTCOME = 1 << 19;
        /// A line of a server's log.
        const SERVER_LOG = 1 << 20;
        /// The first record of one run of a hook.
        const HOOK_RUN = 1 << 21;
        /// A record about a hook whose text is no output of its own: progress, or what another item holds too.
        const NO_OUTPUT = 1 << 22;
        /// A tool of which the model has only the name, until it searches for it.
        const DEFERRED = 1 << 23;
        /// A tool's definition that a search loaded. It lasts as long as that search's result.
        const SEARCHED = 1 << 24;
        /// These two are the call's [`Gate`].
        const APPROVED = 1 << 25;
        const UNGATED = 1 << 26;
        /// Its content has an image, a document or audio as a part of its own. See [`Text::media`](super::Text::media).
        const MEDIA = 1 << 28;
        /// The request that delivered it had its text and not its media.
        const MEDIA_DROPPED = 1 << 29;
        /// The harness says here that the turn is over.
        const TURN_END = 1 << 27;
        /// Says how an MCP server stands. See [`Draft::server_state`](super::Draft::server_state).
        const SERVER_STATE = 1 << 30;
        /// The model got words for it that the log does not have, so its model text is only a label.
        const UNWORDED = 1 << 31;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub kind: Kind,
    pub axis: Axis,
    pub screen: Screen,
    pub role: Role,
    /// For a call and whatever is about it.
    pub tool: Tool,
    /// On a result, and on any other item that reports an outcome: a hook's error, a background job's end.
    pub status: Status,
    pub cut: Cut,
    pub caller: Caller,
    pub thread: ThreadId,
    pub file: FileId,
    pub marks: Marks,
    pub name: Name,
    /// Roughly how many bytes the model's text has.
    pub size: u32,
    /// What it belongs to.
    pub(super) link: Option<ItemId>,
    /// For a call.
    pub(super) result: Option<ItemId>,
    pub(super) line: u32,
    pub(super) request: u32,
    pub(super) body: u32,
}

const _: () = assert!(size_of::<Item>() <= 44, "the index of a large log is mostly items");

impl Item {
    /// Whether it has any of these marks.
    pub fn is(&self, marks: Marks) -> bool {
        self.marks.intersects(marks)
    }

    pub fn gate(&self) -> Gate {
        match () {
            () if self.is(Marks::APPROVED) => Gate::Approved,
            () if self.is(Marks::UNGATED) => Gate::Ungated,
            () => Gate::Unknown,
        }
    }

    /// Whether the model got only part of it.
    pub fn is_cut(&self) -> bool {
        self.cut != Cut::No
    }

    pub fn share(&self) -> Share {
        match (self.kind, self.role) {
            (_, Role::Definition) => Share::Tools,
            (Kind::System, _) => Share::System,
            (Kind::ToolResult, _) => Share::Results,
            _ if self.screen == Screen::Hidden => Share::Hidden,
            (_, Role::Instructions) => Share::System,
            _ => Share::Messages,
        }
    }

    /// `None` in a database.
    pub fn line(&self) -> Option<u32> {
        (self.line > 0).then_some(self.line)
    }

    /// For a result that the provider gave the model in mid-response: the request that was being answered.
    pub fn hosted_in(&self) -> Option<u32> {
        self.request().filter(|_| self.caller == Caller::Provider && self.kind == Kind::ToolResult)
    }

    /// For what the model wrote: the request that it answers.
    pub fn request(&self) -> Option<u32> {
        (self.request > 0).then_some(self.request)
    }
}
