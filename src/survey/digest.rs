//! One session, boiled down to what can be added up with others.

use std::ops::{AddAssign, Range};

use foldhash::HashMap;

use crate::analysis::growth::estimate_tokens;
use crate::analysis::outcome::Verdict;
use crate::analysis::sources::{SourceUse, Sources};
use crate::analysis::tools::offered_and_called;
use crate::analysis::{Analysis, Failure, Then, compactions};
use crate::rules::{Checker, Level, Levels};
use crate::session::{
    Exit, ItemId, Marks, Origin, Part, Request, Session, Source, Thread, ThreadId, Tool, Totals, fingerprint,
};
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
    /// Whether it is a test, build or lint that ran and came out red, as they do in the course of any work.
    pub is_red_check: bool,
}

#[derive(Clone, Debug)]
pub struct ToolFigures {
    pub name: Box<str>,
    /// Whether a request held its whole definition.
    pub is_offered: bool,
    pub calls: usize,
}

/// What other logs have of a session.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    /// By thread: how many of its first requests are counted in another log.
    pub requests: Vec<u32>,
    /// Whether the rest of what it inherited is in no other log, and so counts here.
    pub is_heir: bool,
}

/// What tells a request from others, where 0 tells nothing.
#[derive(Clone, Copy, Debug)]
pub struct RequestKeys {
    /// The provider's id of its response.
    pub response: u64,
    /// Among the logs of one session.
    pub in_session: u64,
    /// Between a session and its fork, which may write the times anew.
    pub in_fork: u64,
}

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
    /// By thread.
    pub(super) request_keys: Vec<Vec<RequestKeys>>,
    /// How many of the main thread's first requests it inherited.
    pub(super) inherited: usize,
    /// Whether it holds requests as they were sent, as a capture does.
    pub(super) is_capture: bool,
}

/// The part of a session that is its own.
struct Own<'a> {
    session: &'a Session,
    /// By thread: the number of its first request, and whether the ones before are in a copy of this log.
    starts: Vec<(u32, bool)>,
    is_heir: bool,
}

impl<'a> Own<'a> {
    fn of(session: &'a Session, shared: &Shared) -> Self {
        let start = |(id, thread): (ThreadId, &Thread)| {
            let inherited =
                if shared.is_heir && id == ThreadId::MAIN { 0 } else { inherited_requests(session, thread) };
            let copied = shared.requests.get(id.index()).copied().unwrap_or(0);
            (inherited.max(copied) + 1, copied > 0)
        };
        Self { session, starts: session.threads().map(start).collect(), is_heir: shared.is_heir }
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
        let counts_inherited = self.is_heir && item.thread == ThreadId::MAIN;
        (counts_inherited || !item.is(Marks::INHERITED)) && (!is_copied || request() >= first)
    }
}

fn inherited_requests(session: &Session, thread: &Thread) -> u32 {
    let inherited = thread.items().iter().map(|&id| &session[id]).filter(|item| item.is(Marks::INHERITED));
    inherited.filter_map(|item| item.request()).max().unwrap_or(0)
}

impl Digest {
    /// As if other logs had all that it inherited, and nothing else of it.
    pub fn of(session: &Session, levels: &Levels) -> Self {
        Self::without(session, levels, &Shared::default())
    }

    pub(super) fn without(session: &Session, levels: &Levels, shared: &Shared) -> Self {
        let mut checker = Checker::new(Levels { least: Level::Warning, ..levels.clone() });
        checker.update(session);
        let analysis = checker.analysis();
        let own = Own::of(session, shared);
        let mut causes = failure_causes(&own, analysis);
        for finding in checker.findings(session) {
            let count = finding.occurrences().filter(|it| own.has(it.subject())).count();
            let rule = Some((finding.rule.name, finding.level));
            let source = Who::of(session, finding.source);
            causes.push(Cause {
                key: finding.cause_key(session),
                rule,
                source,
                text: finding.message.clone(),
                count,
                is_red_check: false,
            });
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
            request_keys: session.threads().map(|(_, it)| it.requests().iter().map(request_keys).collect()).collect(),
            inherited: inherited_requests(session, &session[ThreadId::MAIN]) as usize,
            is_capture: session.about.fully_captured,
        }
    }
}

fn request_keys(request: &Request) -> RequestKeys {
    let Request { response, time, usage, .. } = *request;
    let by_time = (time > 0).then(|| fingerprint(format!("{time} {}", usage.input)));
    let by_counts =
        (usage.input > 0).then(|| fingerprint(format!("{} {} {}", usage.input, usage.cached, usage.output)));
    let or = |other: Option<u64>| if response == 0 { other.unwrap_or(0) } else { response };
    RequestKeys { response, in_session: or(by_time), in_fork: or(by_counts.or(by_time)) }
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
        let is_red_check =
            failure.action.as_ref().is_some_and(|it| it.kind.checks_code() && it.verdict == Verdict::Failed);
        let text = failure.line(session).unwrap_or_else(|| silent_failure(session, failure));
        // An error that is all names and numbers is like no other.
        let words = Some(without_names(&text)).filter(|words| words.contains(' ')).unwrap_or_else(|| text.clone());
        let key = fingerprint(format!("{} {words}", source.name));
        let place = *places.entry(key).or_insert(causes.len());
        match causes.get_mut(place) {
            Some(cause) => cause.count += 1,
            None => causes.push(Cause { key, rule: None, source, text, count: 1, is_red_check }),
        }
    }
    causes
}

/// A failure that printed nothing goes by its exit code and its program.
fn silent_failure(session: &Session, failure: &Failure) -> String {
    let command = failure
        .call
        .filter(|&call| session[call].tool == Tool::Shell)
        .map(|call| session.read_start(call, Part::Subject, 256));
    match command.as_deref().and_then(|command| command.split_whitespace().next()) {
        Some(program) => format!("{} from {program}", failure.what(session)),
        None => failure.what(session),
    }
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
