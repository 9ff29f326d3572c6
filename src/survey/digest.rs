//! One session, boiled down to what can be added up with others.

use std::ops::{AddAssign, Range};

use foldhash::HashMap;

use crate::analysis::growth::estimate_tokens;
use crate::analysis::sources::{SourceUse, Sources};
use crate::analysis::tools::offered_and_called;
use crate::analysis::{Analysis, Then, compactions};
use crate::rules::{Checker, Level, Levels};
use crate::session::{Exit, ItemId, Marks, Origin, Request, Session, Source, Thread, ThreadId, Totals, fingerprint};
use crate::source::FileId;
use crate::text::brief::without_names;

/// A source, apart from any session.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Who {
    pub origin: Origin,
    pub name: Box<str>,
}

impl Who {
    pub fn of(session: &Session, source: Source) -> Self {
        Self { origin: source.origin, name: session[source.name].into() }
    }
}

/// What can be added up over sessions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub requests: usize,
    pub calls: usize,
    pub failures: usize,
    pub compactions: usize,
    pub usage: Totals,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SourceFigures {
    /// Whether the user could see any of it.
    pub is_seen: bool,
    pub items: usize,
    pub requests: usize,
    /// In the last request that held any of it.
    pub tokens: u64,
    pub total_tokens: u64,
    pub failed: usize,
}

/// One cause of failures or of findings.
#[derive(Clone, Debug)]
pub struct Cause {
    /// Equal for the same cause in any session.
    pub key: u64,
    /// `None` for a failure.
    pub rule: Option<(&'static str, Level)>,
    pub source: Who,
    /// The first one's error or message.
    pub text: String,
    pub count: usize,
}

#[derive(Clone, Debug)]
pub struct ToolFigures {
    pub name: Box<str>,
    /// Whether a request held its whole definition.
    pub is_offered: bool,
    pub calls: usize,
}

/// By thread: how many of its first requests another log has too.
pub type Shared = Vec<u32>;

#[derive(Clone, Debug)]
pub struct Digest {
    pub file: String,
    pub harness: &'static str,
    pub id: Option<String>,
    pub title: String,
    pub cwd: Option<String>,
    pub figures: Figures,
    /// Of its requests, those that are left out because they were made in another session, or are in another log.
    pub shared_requests: usize,
    pub sources: Vec<(Who, SourceFigures)>,
    pub causes: Vec<Cause>,
    pub tools: Vec<ToolFigures>,
    /// By thread: what tells each request from the session's others, or 0 if nothing does.
    pub(super) request_keys: Vec<Vec<u64>>,
}

/// The part of a session that is its own.
struct Own<'a> {
    session: &'a Session,
    /// By thread: the number of its first request, and whether the ones before are in a copy of this log.
    starts: Vec<(u32, bool)>,
}

impl<'a> Own<'a> {
    fn of(session: &'a Session, shared: &[u32]) -> Self {
        let start = |(id, thread): (ThreadId, &Thread)| {
            let answers = thread.items().iter().map(|&id| &session[id]).filter(|item| item.is(Marks::INHERITED));
            let inherited = answers.filter_map(|item| item.request()).max().unwrap_or(0);
            let copied = shared.get(id.index()).copied().unwrap_or(0);
            (inherited.max(copied) + 1, copied > 0)
        };
        Self { session, starts: session.threads().map(start).collect() }
    }

    fn first_request(&self, thread: ThreadId) -> u32 {
        self.starts[thread.index()].0
    }

    /// What the model wrote goes with the request that it answers, and anything else with the next one.
    fn has(&self, id: ItemId) -> bool {
        let item = &self.session[id];
        let thread = &self.session[item.thread];
        let (first, is_copied) = self.starts[item.thread.index()];
        let request = || item.request().unwrap_or_else(|| thread.request_after(id).min(thread.last_request()));
        !item.is(Marks::INHERITED) && (!is_copied || request() >= first)
    }
}

impl Digest {
    pub fn of(session: &Session, levels: &Levels, shared: &[u32]) -> Self {
        let mut checker = Checker::new(Levels { least: Level::Warning, ..levels.clone() });
        checker.update(session);
        let analysis = checker.analysis();
        let own = Own::of(session, shared);
        let mut causes = failure_causes(&own, analysis);
        for finding in checker.findings(session) {
            let count = finding.occurrences().filter(|it| own.has(it.subject())).count();
            let rule = Some((finding.rule.name, finding.level));
            let source = Who::of(session, finding.source);
            causes.push(Cause { key: finding.cause_key(session), rule, source, text: finding.message.clone(), count });
        }
        causes.retain(|cause| cause.count > 0);
        let figures = figures(&own, analysis);
        let all_requests: usize = session.threads().map(|(_, thread)| thread.requests().len()).sum();
        let tool = |(name, is_offered, calls): (_, bool, Vec<ItemId>)| ToolFigures {
            name: Box::from(&session[name]),
            is_offered,
            calls: calls.into_iter().filter(|&call| own.has(call)).count(),
        };
        Self {
            file: session.store.name(FileId::default()).to_owned(),
            harness: session.about.harness,
            id: session.about.id.clone(),
            title: session.title().to_owned(),
            cwd: session.about.cwd.clone(),
            shared_requests: all_requests - figures.requests,
            figures,
            sources: sources(&own, analysis),
            causes,
            tools: offered_and_called(session).into_iter().map(tool).collect(),
            request_keys: session.threads().map(|(_, it)| it.requests().iter().map(request_key).collect()).collect(),
        }
    }
}

fn request_key(request: &Request) -> u64 {
    match (request.response, request.time) {
        (0, 0) => 0,
        (0, time) => fingerprint(format!("{time} {}", request.usage.input)),
        (response, _) => response,
    }
}

fn figures(own: &Own, analysis: &Analysis) -> Figures {
    let session = own.session;
    let mut figures = Figures::default();
    let mut others = Totals::default();
    for (id, thread) in session.threads() {
        let (earlier, requests) =
            thread.requests().split_at((own.first_request(id) as usize - 1).min(thread.requests().len()));
        earlier
            .iter()
            .filter(|_| id == ThreadId::MAIN || own.starts[id.index()].1)
            .for_each(|request| others += request.usage);
        figures.requests += requests.len();
        figures.calls += thread.items().iter().filter(|&&id| session.is_models_call(id) && own.has(id)).count();
        let is_own = |exit: &&Exit| exit.by.map_or(exit.request >= own.first_request(id), |by| own.has(by));
        figures.compactions += compactions::exits(session, id).iter().filter(is_own).count();
    }
    figures.failures = analysis.failures().filter(|failure| own.has(failure.witness)).count();
    Figures { usage: session.usage(None).without(others), ..figures }
}

/// Harmless failures are left out: a look at a file that is not there is no cause to mend.
fn failure_causes(own: &Own, analysis: &Analysis) -> Vec<Cause> {
    let session = own.session;
    let mut causes: Vec<Cause> = Vec::new();
    let mut places: HashMap<u64, usize> = HashMap::default();
    for failure in analysis.failures().filter(|it| own.has(it.witness) && it.then() != Then::Harmless) {
        let source = Who::of(session, session.source(failure.witness));
        let text = failure.line(session).unwrap_or_else(|| failure.what(session));
        // An error that is all names and numbers is like no other.
        let words = Some(without_names(&text)).filter(|words| words.contains(' ')).unwrap_or_else(|| text.clone());
        let key = fingerprint(format!("{} {words}", source.name));
        let place = *places.entry(key).or_insert(causes.len());
        match causes.get_mut(place) {
            Some(cause) => cause.count += 1,
            None => causes.push(Cause { key, rule: None, source, text, count: 1 }),
        }
    }
    causes
}

fn sources(own: &Own, analysis: &Analysis) -> Vec<(Who, SourceFigures)> {
    let session = own.session;
    let mut all: HashMap<Source, SourceFigures> = HashMap::default();
    for (thread, _) in session.threads() {
        for used in Sources::at_last_request(session, analysis, thread).list {
            let figures = source_figures(own, analysis, thread, &used);
            let sum = all.entry(used.source).or_default();
            let tokens = if sum.requests == 0 { figures.tokens } else { sum.tokens };
            *sum += figures;
            sum.tokens = tokens;
        }
    }
    all.retain(|_, figures| figures.items > 0 || figures.requests > 0);
    let mut all: Vec<_> = all.into_iter().map(|(source, figures)| (Who::of(session, source), figures)).collect();
    all.sort_by(|a, b| b.1.total_tokens.cmp(&a.1.total_tokens).then_with(|| a.0.cmp(&b.0)));
    all
}

/// Inherited text costs tokens in the session's own requests too.
fn source_figures(own: &Own, analysis: &Analysis, thread: ThreadId, used: &SourceUse) -> SourceFigures {
    let session = own.session;
    let own_part = |stay: &Range<u32>| (stay.start.max(own.first_request(thread))..stay.end).len();
    let held = |id: ItemId| session.timeline().requests(thread, id).map(|stay| own_part(&stay) as u64).sum::<u64>();
    let items = || used.items.iter().copied().filter(|&id| own.has(id));
    SourceFigures {
        is_seen: !used.is_hidden,
        items: items().count(),
        requests: used.requests.iter().map(own_part).sum(),
        tokens: used.last_tokens,
        total_tokens: estimate_tokens(used.items.iter().map(|&id| u64::from(session[id].size) * held(id)).sum()),
        failed: if used.failed == 0 {
            0
        } else {
            items().filter(|&id| analysis.failure(session, id).is_some()).count()
        },
    }
}

impl AddAssign for SourceFigures {
    /// `tokens` becomes the most in any one session.
    fn add_assign(&mut self, other: Self) {
        self.is_seen |= other.is_seen;
        self.items += other.items;
        self.requests += other.requests;
        self.tokens = self.tokens.max(other.tokens);
        self.total_tokens += other.total_tokens;
        self.failed += other.failed;
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.calls += other.calls;
        self.failures += other.failures;
        self.compactions += other.compactions;
        self.usage += other.usage;
    }
}
