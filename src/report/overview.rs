//! The overview that a report opens with, and the items that its lines lead to and quote.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use crate::analysis::Analysis;
use crate::analysis::diff::Diff;
use crate::session::{ItemId, Presence, Session, Source, ThreadId};
use crate::view::diff::{GoneList, gone};
use crate::view::findings::Findings;
use crate::view::overview::{Facts, Link, Overview, Section, Topic, last_reply};

/// How many lines one topic lists.
pub const MAX_LINES: usize = 100;
/// For how many of the last compactions the report says what is gone, and how much of each kind it names.
const MAX_COMPARED: usize = 10;
pub const MAX_GONE: usize = 20;

pub struct Digest {
    pub overview: Overview,
    pub sections: Vec<Section>,
    /// What each compaction took, by the first request after it.
    pub gone: BTreeMap<u32, Vec<GoneList>>,
    thread: ThreadId,
}

impl Digest {
    pub fn new(session: &Session, analysis: &Analysis, findings: &Findings, only: Option<ThreadId>) -> Self {
        let thread = only.unwrap_or(ThreadId::MAIN);
        let overview = Overview::of(session, analysis, only);
        let facts = Facts { session, analysis, findings: &findings.causes, zone: &TimeZone::UTC };
        let sections = overview.sections(facts, MAX_LINES);
        let requests = overview.compactions.iter().rev().take(MAX_COMPARED).map(|compaction| compaction.request);
        let compared = |request| gone(session, analysis, &Diff::of(session, analysis, thread, request - 1, request));
        let gone = requests.map(|request| (request, compared(request))).collect();
        Self { overview, sections, gone, thread }
    }

    pub fn section(&self, topic: Topic) -> Option<&Section> {
        self.sections.iter().find(|section| section.topic == topic)
    }

    /// The item whose row a line leads to.
    pub fn target(&self, session: &Session, link: Link) -> Option<ItemId> {
        match link {
            Link::Item(id) | Link::Finding(id) => Some(id),
            Link::Diff(request) => self.overview.compactions.iter().find(|it| it.request == request)?.summary,
            Link::Source(source) => self.largest_item(session, source),
        }
    }

    /// Of a source's items, the largest in the last request or else of all. For a hook that sent nothing, its first.
    fn largest_item(&self, session: &Session, source: Source) -> Option<ItemId> {
        let sources = &self.overview.sources;
        let Some(used) = sources.list.iter().find(|used| used.source == source) else {
            return self.overview.hooks.iter().find(|hook| hook.source() == source)?.items.first().copied();
        };
        let weight = |&id: &ItemId| (session.presence(id, sources.request) == Presence::In, session[id].size);
        used.items.iter().rev().copied().max_by_key(weight)
    }

    /// The items that the lists lead to, the weightiest first.
    pub fn targets(&self, session: &Session) -> Vec<ItemId> {
        let listed = self.sections.iter().filter(|section| section.topic != Topic::Findings);
        let links = listed.flat_map(|section| &section.details).map(|detail| detail.link);
        let sources = self.overview.sources.list.iter().take(MAX_LINES).map(|used| Link::Source(used.source));
        let summaries = self.gone.keys().map(|&request| Link::Diff(request));
        links.chain(sources).chain(summaries).filter_map(|link| self.target(session, link)).collect()
    }

    /// The items that its lines quote in excerpts.
    pub fn quoted(&self, session: &Session, analysis: &Analysis) -> Vec<ItemId> {
        let details = self.sections.iter().flat_map(|section| &section.details);
        let linked = details.filter_map(|detail| if let Link::Item(id) = detail.link { Some(id) } else { None });
        let gone = self.gone.values().flatten().flat_map(|list| list.lines.iter().take(MAX_GONE)).map(|&(id, _)| id);
        let reply = last_reply(session, self.thread);
        let claims = reply.into_iter().flat_map(|reply| analysis.review(session, reply).claims);
        let items = linked.chain(gone).chain(reply).chain(claims.flat_map(|claim| claim.items));
        items.flat_map(|id| [Some(id), session.call_of(id)]).flatten().collect()
    }

    /// The names that its lines give in short.
    pub fn names<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = &'a str> {
        let sources = self.overview.sources.list.iter().map(|used| used.source.name);
        sources.chain(self.overview.hooks.iter().map(|hook| hook.name)).map(|name| &session[name])
    }
}
