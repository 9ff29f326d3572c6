//! How an item's two sides relate. This decides a row's mark, its colour, and whether it counts as a difference,
//! and which items share a row.

use crate::session::{Delivery, ItemId, Kind, Marks, Origin, Part, Presence, Screen, Session, Status, ThreadId};

/// Longer texts are not compared to find repeats.
const MAX_REPEAT: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sides {
    Same,
    /// The same content, drawn or wrapped in another way.
    Rendered,
    Changed,
    ModelOnly,
    ScreenOnly,
    Neither,
    Unknown,
}

impl Sides {
    /// In the order of a key to the marks.
    pub const ALL: [Self; 7] =
        [Self::Same, Self::Rendered, Self::Changed, Self::ModelOnly, Self::ScreenOnly, Self::Neither, Self::Unknown];

    /// From the index alone, since filtering asks this of every item. A rendering counts as the same.
    pub fn of(session: &Session, id: ItemId) -> Self {
        let item = &session[id];
        match (item.screen, session.delivery(id)) {
            (Screen::Unknown, _) | (_, Delivery::Unknown) => Self::Unknown,
            (Screen::Hidden, Delivery::Never) => Self::Neither,
            (Screen::Hidden, _) => Self::ModelOnly,
            (_, Delivery::Never) => Self::ScreenOnly,
            _ if item.is_cut() || item.is(Marks::REWRITTEN | Marks::SHOWS_MORE) => Self::Changed,
            _ => Self::Same,
        }
    }

    /// Like [`of`](Self::of), but reads the start of both texts to tell a rendering from the very same text.
    pub fn on_reading(session: &Session, id: ItemId) -> Self {
        let side = |part| (session.text(id, part).len(), session.read_start(id, part, 1 << 10));
        match Self::of(session, id) {
            Self::Same
                if session.text(id, Part::Screen) != session.text(id, Part::Model)
                    && side(Part::Screen) != side(Part::Model) =>
            {
                Self::Rendered
            }
            sides => sides,
        }
    }

    /// Whether one side has something that the other lacks, or may have.
    pub fn differ(self) -> bool {
        matches!(self, Self::Changed | Self::ModelOnly | Self::ScreenOnly | Self::Unknown)
    }

    pub fn mark(self) -> &'static str {
        match self {
            Self::Same => "=",
            Self::Rendered => "≈",
            Self::Changed => "≠",
            Self::ModelOnly => "▶",
            Self::ScreenOnly => "◀",
            Self::Neither => "·",
            Self::Unknown => "?",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Same => "you and the model got the same",
            Self::Rendered => "the same thing, in another form",
            Self::Changed => "the two sides differ",
            Self::ModelOnly => "for the model, and not shown",
            Self::ScreenOnly => "shown, and never sent",
            Self::Neither => "only stored in the log",
            Self::Unknown => "the inputs cannot tell",
        }
    }
}

/// A file of requests or a trace does not say how an application drew its calls, if it did at all.
pub fn is_screen_known(session: &Session, thread: ThreadId) -> bool {
    /// Readers treat all of a log alike, so its first prompt and call tell.
    const MAX_ITEMS: usize = 1_000;
    let first =
        |kind| session[thread].items().iter().take(MAX_ITEMS).map(|&id| &session[id]).find(|it| it.kind == kind);
    [Kind::Prompt, Kind::ToolCall].into_iter().filter_map(first).all(|item| item.screen != Screen::Unknown)
}

/// Whether every session has the like, so that a difference in it is no news.
pub fn is_routine(session: &Session, id: ItemId) -> bool {
    matches!(session[id].kind, Kind::System | Kind::Thinking) || session[id].is(Marks::ROUTINE)
}

/// Whether there is nothing in it for either side: a routine record, or hidden reasoning with no text.
pub fn is_bookkeeping(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    let is_blank = item.kind == Kind::Thinking && item.size == 0;
    item.screen == Screen::Hidden && (is_blank || (item.is(Marks::ROUTINE) && session.delivery(id) == Delivery::Never))
}

/// Whether its sides differ in a way that calls for attention, as of a request.
pub fn is_news(session: &Session, id: ItemId, request: u32) -> bool {
    let sides = Sides::of(session, id);
    // A rewind, an abort or a compaction came before the next request: nothing was kept from the model.
    let is_overtaken = sides == Sides::ScreenOnly
        && (session[id].request().is_some() || matches!(session.presence(id, request), Presence::Left(_)));
    sides.differ() && sides != Sides::Unknown && !is_overtaken && !is_routine(session, id)
}

/// Whether it is a step of a model's work that says nothing by itself: a call or a result that went as usual, or the
/// reasoning and stock text between them. What waits for the next request is still going on.
pub fn is_quiet(session: &Session, id: ItemId) -> bool {
    let item = &session[id];
    let delivery = session.delivery(id);
    let went_as_usual = matches!(item.status, Status::None | Status::Ok) && delivery != Delivery::Pending;
    let agrees = || match Sides::of(session, id) {
        Sides::Unknown => item.screen == Screen::Unknown && delivery.sent() == Some(true) && !item.is_cut(),
        sides => !sides.differ(),
    };
    went_as_usual
        && match item.kind {
            Kind::ToolCall => agrees() && session.agent_of(id).is_none(),
            Kind::ToolResult => agrees(),
            Kind::Thinking => true,
            Kind::Injection | Kind::Note => {
                item.is(Marks::ROUTINE) && !matches!(session.source(id).origin, Origin::ContextFile | Origin::Skill)
            }
            _ => false,
        }
}

/// Why several items share a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    /// Tool definitions, or the named sections of the base prompt.
    Setup,
    Bookkeeping,
    /// Each took the place of the one before on the screen, as a tool's progress does.
    Updates,
    Repeats,
}

impl Run {
    pub fn of(session: &Session, id: ItemId) -> Self {
        match &session[id] {
            item if item.kind == Kind::System && !session.name(id).is_empty() => Self::Setup,
            item if item.is(Marks::ROUTINE) && Sides::of(session, id) == Sides::Neither => Self::Bookkeeping,
            item if item.kind == Kind::Note && item.screen == Screen::Transient && item.is(Marks::ROUTINE) => {
                Self::Updates
            }
            _ => Self::Repeats,
        }
    }

    /// Whether an item can share a row with the one before it. `alarms` names the gravest rule that each sets off.
    pub fn joins<'a>(
        session: &Session,
        previous: ItemId,
        id: ItemId,
        alarms: impl Fn() -> [Option<&'a str>; 2],
    ) -> bool {
        let a = &session[previous];
        let b = &session[id];
        if (a.kind, a.role, a.screen) != (b.kind, b.role, b.screen) || a.kind == Kind::ToolCall {
            return false;
        }
        let (run, [one, other]) = (Self::of(session, id), alarms());
        let is_alike = || {
            one == other && run == Self::of(session, previous) && Sides::of(session, previous) == Sides::of(session, id)
        };
        match run {
            Self::Setup => {
                let stays = |id| session.timeline().requests(a.thread, id);
                is_alike() && stays(previous).eq(stays(id))
            }
            Self::Updates if one.is_none() => a.name == b.name && is_alike(),
            Self::Bookkeeping if one.is_none() && other.is_none() => is_alike(),
            _ => {
                (a.name, a.size, a.status, a.axis, a.marks) == (b.name, b.size, b.status, b.axis, b.marks)
                    && is_alike()
                    && [Part::Content, Part::Screen, Part::Model]
                        .iter()
                        .all(|&part| is_same(session, previous, id, part))
            }
        }
    }
}

fn is_same(session: &Session, a: ItemId, b: ItemId, part: Part) -> bool {
    if !session.has(a, part) && !session.has(b, part) {
        return true;
    }
    let a = session.text(a, part);
    let b = session.text(b, part);
    a.len() == b.len() && a.len() <= MAX_REPEAT && a.read(&session.store) == b.read(&session.store)
}
