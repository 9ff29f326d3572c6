//! Whether what a user relies on holds: text that must reach the model, and tools that must be called or offered.
//!
//! A [`Tracker`] reads each item once, and keeps those that bear on each expectation. Verdicts come from that index.

mod called;
mod names;
mod offered;
mod sent;
mod turns;

use std::fmt;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub use names::source_parts;

use super::sources::group_of;
use crate::session::{Exit, ItemId, Kind, Marks, Needle, Part, Role, Session, Source, ThreadId};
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
    UnknownFate,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    Unmet,
    Unknown,
    Unchecked,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Met, Self::Unmet, Self::Unknown, Self::Unchecked];

    pub fn word(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Unmet => "unmet",
            Self::Unknown => "unknown",
            Self::Unchecked => "unchecked",
        }
    }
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

/// An item that bears on an expectation: it holds the text, is from the source, or calls or defines the tool.
#[derive(Clone, Copy)]
struct Match {
    item: ItemId,
    /// False if the text is only in a part of the item that is not for the model.
    is_for_model: bool,
}

/// What the judges of all expectations share.
struct Scope<'a> {
    session: &'a Session,
    growth: Growth,
    /// Where a breach stands that has no item of its own: the session's first prompt.
    opening: ItemId,
    /// Whether it is too late for what has not happened yet.
    is_absence_final: bool,
}

impl Scope<'_> {
    /// A breach by absence, or `None` if it is too early to tell.
    fn missing(&self, item: ItemId, fault: Fault, doubt: Option<Doubt>) -> Option<Vec<Breach>> {
        self.is_absence_final.then(|| vec![Breach { item, fault, doubt }])
    }

    /// For an expectation that nothing in the log breaks.
    fn met_unless(&self, doubt: Option<Doubt>) -> Option<Vec<Breach>> {
        match doubt {
            Some(_) => self.missing(self.opening, Fault::Unconfirmed, doubt),
            None => Some(Vec::new()),
        }
    }

    /// The item at which a loss shows: its cause, or else the answer to the first request without it.
    fn place_of(&self, thread: ThreadId, exit: Exit) -> ItemId {
        let thread = &self.session[thread];
        let position = thread.request(exit.request).map_or(0, |request| request.position as usize);
        let answer = thread.items().get(thread.before(ItemId::at(position)).len());
        exit.by.or(answer.or(thread.items().last()).copied()).unwrap_or(self.opening)
    }
}

struct Tracked {
    expectation: Expectation,
    /// In the order read.
    matches: Vec<Match>,
}

#[derive(Default)]
pub struct Tracker(Vec<Tracked>);

/// How each expectation stands in a session that has ended.
pub fn judge(session: &Session, expectations: &[Expectation]) -> Vec<Outcome> {
    let mut tracker = Tracker::new(expectations);
    tracker.update(session, 0);
    tracker.outcomes(session, Growth::Ended)
}

impl Tracker {
    /// An expectation that is given twice counts once.
    pub fn new(expectations: &[Expectation]) -> Self {
        let mut seen = HashSet::default();
        let distinct = expectations.iter().filter(|&expectation| seen.insert(expectation));
        Self(distinct.map(|expectation| Tracked { expectation: expectation.clone(), matches: Vec::new() }).collect())
    }

    /// Looks again at the items from this index on.
    pub fn update(&mut self, session: &Session, changed: usize) {
        let mut needles = Vec::new();
        for (index, Tracked { expectation, matches }) in self.0.iter_mut().enumerate() {
            matches.truncate(matches.partition_point(|found| found.item.index() < changed));
            let fresh = (changed..session.len()).map(ItemId::at);
            let found = |item| Match { item, is_for_model: true };
            match expectation {
                Expectation::Sent(Content::Text(text), _) => needles.push((index, Needle::new(text))),
                Expectation::Sent(Content::Source(name), _) => {
                    let mut known = HashMap::default();
                    let mut is_named =
                        |source| *known.entry(source).or_insert_with(|| names::is_source(session, source, name));
                    matches.extend(fresh.filter(|&id| sources_of(session, id).any(&mut is_named)).map(found));
                }
                Expectation::Called(tool, _) | Expectation::Offered(tool, _) => {
                    matches.extend(fresh.filter(|&id| is_about_tool(session, id, tool)).map(found));
                }
            }
        }
        if !needles.is_empty() {
            let fresh = (changed..session.len()).into_par_iter().map(ItemId::at);
            let found: Vec<_> = fresh.flat_map_iter(|id| find_texts(session, id, &needles)).collect();
            found.into_iter().for_each(|(index, found)| self.0[index].matches.push(found));
        }
    }

    /// Whether the user expects this item to reach the model.
    pub fn wants_sent(&self, id: ItemId) -> bool {
        self.0.iter().any(|Tracked { expectation, matches }| {
            matches!(expectation, Expectation::Sent(_, Frequency::Always | Frequency::Once))
                && matches.binary_search_by_key(&id, |found| found.item).is_ok_and(|at| matches[at].is_for_model)
        })
    }

    /// Reads no text, and takes time linear in the matches, the turns and the requests.
    pub fn outcomes(&self, session: &Session, growth: Growth) -> Vec<Outcome> {
        let scope = (!self.0.is_empty() && !session.is_empty()).then(|| scope(session, growth));
        let outcome = |Tracked { expectation, matches }: &Tracked| {
            let breaches = scope.as_ref().and_then(|scope| match expectation {
                Expectation::Sent(content, frequency) => sent::judge(scope, content, *frequency, matches),
                Expectation::Called(_, frequency) => called::judge(scope, *frequency, matches),
                Expectation::Offered(_, is_wanted) => offered::judge(scope, *is_wanted, matches),
            });
            Outcome {
                expectation: expectation.clone(),
                source: matches.first().map(|found| session.source(found.item)),
                is_judged: breaches.is_some(),
                breaches: breaches.unwrap_or_default(),
            }
        };
        self.0.iter().map(outcome).collect()
    }
}

fn scope(session: &Session, growth: Growth) -> Scope<'_> {
    let main = &session[ThreadId::MAIN];
    let own_prompt = main.prompts().iter().find(|&&prompt| !session[prompt].is(Marks::INHERITED));
    let opening = own_prompt.or(main.prompts().first()).or(main.items().first()).copied();
    let is_over = match growth {
        Growth::Streaming => false,
        Growth::Live => turns::finished(session, growth).next().is_some(),
        Growth::Ended => true,
    };
    Scope {
        session,
        growth,
        opening: opening.unwrap_or(ItemId::at(0)),
        is_absence_final: is_over && !session.about.is_agent_log,
    }
}

/// The source that views list an item under, its own, and that of the item which it stands in for.
fn sources_of(session: &Session, id: ItemId) -> impl Iterator<Item = Source> {
    let own = (session[id].role != Role::Definition).then(|| session.source(id));
    let original = session.original_of(id).map(|original| session.source(original));
    [Some(group_of(session, id)), own, original].into_iter().flatten()
}

fn is_about_tool(session: &Session, id: ItemId, tool: &str) -> bool {
    let item = &session[id];
    let is_call = session.is_models_call(id) && !item.is(Marks::SYNTHETIC);
    let is_definition = item.kind == Kind::System && item.role == Role::Definition;
    (is_call || is_definition) && names::is_tool(session, id, tool)
}

/// The name that the main agent can call a tool by; `None` if the log shows that it cannot.
pub fn callable_name<'a>(session: &'a Session, tool: &'a str) -> Option<&'a str> {
    let main = &session[ThreadId::MAIN];
    let is_listed = |&id: &ItemId| session.timeline().holds(ThreadId::MAIN, id) || session[id].is(Marks::SEARCHED);
    let mut definitions = main.definitions().iter().copied().filter(is_listed);
    match definitions.find(|&id| names::is_tool(session, id, tool)) {
        Some(definition) => Some(session.name(definition)),
        None => (!main.tools_known).then_some(tool),
    }
}

/// Reads an item once for all texts, each of which comes with its expectation's index.
fn find_texts(session: &Session, item: ItemId, needles: &[(usize, Needle)]) -> Vec<(usize, Match)> {
    let read = |part| session.named(item, part).read(&session.store);
    let for_model = read(Part::Model);
    let stored = session.has(item, Part::Model).then(|| read(Part::Content));
    let find = |(index, needle): &(usize, Needle)| {
        let is_for_model = needle.is_in(&for_model);
        let is_found = is_for_model || stored.as_ref().is_some_and(|stored| needle.is_in(stored));
        is_found.then_some((*index, Match { item, is_for_model }))
    };
    needles.iter().filter_map(find).collect()
}
