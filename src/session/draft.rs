//! An item as a reader describes it.

use std::borrow::Cow;

use super::body::Body;
use super::{
    Axis, Caller, Cut, Item, ItemId, Kind, Marks, Name, Origin, Part, Role, Screen, Status, Text, ThreadId, Tool,
    fingerprint,
};
use crate::source::FileId;
use crate::text::json::Json;

/// Each kind starts with its usual axis, role and screen, so a reader states only what differs.
#[must_use]
pub struct Draft<'a>(pub(super) Box<Fields<'a>>);

/// Boxed, since a draft is moved at each step of its description.
pub(super) struct Fields<'a> {
    pub item: Item,
    pub body: Body,
    pub name: Cow<'a, str>,
    pub source: Option<(Origin, Cow<'a, str>)>,
    /// The fingerprint of the call id, by which a call and its result find each other.
    pub pairing: Option<u64>,
}

impl<'a> Draft<'a> {
    pub fn new(kind: Kind, content: impl Into<Text>) -> Self {
        Self::empty(kind).with(Part::Content, content)
    }

    fn empty(kind: Kind) -> Self {
        let (axis, role, screen) = match kind {
            Kind::System => (Axis::Message, Role::Instructions, Screen::Hidden),
            Kind::Prompt => (Axis::Message, Role::User, Screen::Shown),
            Kind::Reply | Kind::Thinking | Kind::ToolCall => (Axis::Message, Role::Assistant, Screen::Shown),
            Kind::ToolResult => (Axis::Message, Role::Tool, Screen::Shown),
            Kind::Injection => (Axis::Message, Role::User, Screen::Hidden),
            Kind::Summary => (Axis::Message, Role::User, Screen::Collapsed),
            Kind::Note => (Axis::Entry, Role::User, Screen::Hidden),
            Kind::Unknown => (Axis::Entry, Role::User, Screen::Unknown),
        };
        let item = Item {
            kind,
            axis,
            screen,
            role,
            tool: Tool::Other,
            status: Status::None,
            cut: Cut::No,
            caller: Caller::Model,
            thread: ThreadId::MAIN,
            file: FileId::default(),
            marks: if kind == Kind::Unknown { Marks::UNSURE } else { Marks::empty() },
            name: Name::default(),
            link: None,
            result: None,
            size: 0,
            line: 0,
            request: 0,
            body: 0,
        };
        Self::of(item, Body::default)
    }

    #[inline]
    pub(super) fn of(item: Item, body: impl FnOnce() -> Body) -> Self {
        // With the room taken first, the fields are written straight into it.
        Self(Box::write(
            Box::new_uninit(),
            Fields { item, body: body(), name: Cow::Borrowed(""), source: None, pairing: None },
        ))
    }

    /// A tool on offer.
    pub fn definition(name: impl Into<Cow<'a, str>>, text: impl Into<Text>) -> Self {
        Self::new(Kind::System, text).role(Role::Definition).name(name)
    }

    /// A record that only the harness itself has a use for.
    #[inline]
    pub fn bookkeeping(name: impl Into<Cow<'a, str>>, content: impl Into<Text>) -> Self {
        Self::new(Kind::Note, content).name(name).mark(Marks::ROUTINE)
    }

    /// How an MCP server stands: `Ok`, `Failed`, or `Blocked` until the user signs in. `error` says why.
    pub fn server_state(server: impl Into<Cow<'a, str>>, status: Status, error: impl Into<Text>) -> Self {
        let draft = Self::bookkeeping("MCP server", error).source(Origin::Server, server).status(status);
        draft.mark(Marks::SERVER_STATE).because("The harness's own record of an MCP server, which is not sent.")
    }

    /// The facts so far.
    #[inline]
    pub fn item(&self) -> &Item {
        &self.0.item
    }

    /// Sets one of the texts. The raw record is the current one unless it is set here.
    #[inline]
    pub fn with(mut self, part: Part, text: impl Into<Text>) -> Self {
        let text = text.into();
        if part == Part::Content && text.has_media() {
            self.0.item.marks |= Marks::MEDIA;
        }
        self.0.body.set(part, text);
        self
    }

    /// Says why it counts as shown or not, and as sent or not.
    #[inline]
    pub fn because(self, reason: &'static str) -> Self {
        self.with(Part::Reason, reason)
    }

    #[inline]
    pub fn name(mut self, name: impl Into<Cow<'a, str>>) -> Self {
        self.0.name = name.into();
        self
    }

    /// Says who put the item there, where its kind does not tell. An empty name says nothing.
    #[inline]
    pub fn source(mut self, origin: Origin, name: impl Into<Cow<'a, str>>) -> Self {
        let name = name.into();
        if !name.is_empty() {
            self.0.source = Some((origin, name));
        }
        self
    }

    /// A call and a result with the same id are linked, in whichever order they come.
    #[inline]
    pub fn call_id(mut self, id: Json) -> Self {
        self.0.pairing = (!id.is_empty()).then(|| fingerprint(id.raw()));
        self.with(Part::CallId, id)
    }

    /// Says what the item belongs to: a call, whose name and tool it takes unless it has its own; a step's script; or a
    /// stand-in's original.
    #[inline]
    pub fn about(mut self, other: impl Into<Option<ItemId>>) -> Self {
        self.0.item.link = other.into().or(self.0.item.link);
        self
    }

    /// Says which request the model wrote this in answer to.
    #[inline]
    pub fn answers(mut self, request: u32) -> Self {
        self.0.item.request = request;
        self
    }

    /// Says what a call does, and to what.
    #[inline]
    pub fn tool(mut self, tool: Tool, subject: impl Into<Text>) -> Self {
        self.0.item.tool = tool;
        self.with(Part::Subject, subject)
    }

    #[inline]
    pub fn kind(mut self, kind: Kind) -> Self {
        self.0.item.kind = kind;
        self
    }

    #[inline]
    pub fn axis(mut self, axis: Axis) -> Self {
        self.0.item.axis = axis;
        self
    }

    #[inline]
    pub fn role(mut self, role: Role) -> Self {
        self.0.item.role = role;
        self
    }

    #[inline]
    pub fn screen(mut self, screen: Screen) -> Self {
        self.0.item.screen = screen;
        self
    }

    #[inline]
    pub fn status(mut self, status: Status) -> Self {
        self.0.item.status = status;
        self
    }

    #[inline]
    pub fn cut(mut self, cut: Cut) -> Self {
        self.0.item.cut = cut;
        self
    }

    /// For a cut that the model's text announces.
    #[inline]
    pub fn cut_if(self, is_cut: bool) -> Self {
        if is_cut { self.cut(Cut::Announced) } else { self }
    }

    #[inline]
    pub fn caller(mut self, caller: Caller) -> Self {
        self.0.item.caller = caller;
        self
    }

    #[inline]
    pub fn exit_code(mut self, code: Option<i64>) -> Self {
        // Windows reports codes as unsigned 32-bit numbers, and this cast gives them their usual negative form.
        self.0.body.facts.exit_code = code.map(|code| code as i32);
        self
    }

    #[inline]
    pub fn duration(mut self, millis: Option<i64>) -> Self {
        self.0.body.facts.duration = millis.and_then(|millis| millis.try_into().ok());
        self
    }

    #[inline]
    pub fn mark(self, marks: Marks) -> Self {
        self.mark_if(true, marks)
    }

    #[inline]
    pub fn mark_if(mut self, condition: bool, marks: Marks) -> Self {
        if condition {
            self.0.item.marks |= marks;
        }
        self
    }

    /// Makes it a step of a script, which is stored and not sent.
    #[inline]
    pub fn nested(self) -> Self {
        let step = self.axis(Axis::Entry).caller(Caller::Script);
        step.because("A step of a script: the model gets only what the script prints.")
    }

    #[inline]
    pub fn unmark(mut self, marks: Marks) -> Self {
        self.0.item.marks -= marks;
        self
    }
}
