//! The overview of a session: a few lines on each topic, each of which leads to a list or to a row.

mod chart;
mod failures;
mod reply;
mod turns;

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::tz::TimeZone;

pub use chart::Chart;
pub use failures::Failed;
pub use reply::{claim_words, last_reply};
pub use turns::TurnFacts;

use super::diff::compaction_figures;
use super::findings::{count_and_source, gist};
use super::{Tone, Words, is_screen_known, sources as source_words};
use crate::analysis::compactions::{Compaction, compactions};
use crate::analysis::hooks::{HookUse, hooks};
use crate::analysis::sources::{SourceUse, Sources};
use crate::analysis::{Analysis, Then};
use crate::rules::{Finding, Level};
use crate::session::{ItemId, Origin, Session, Source, ThreadId, Totals};
use crate::text::brief::{self, counted, thousands};
use crate::text::time::Millis;

/// A headline has room for about this many names.
const MAX_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Context,
    Findings,
    Failures,
    LastReply,
    Sources,
    Hidden,
    Hooks,
    Compactions,
    Turns,
}

impl Topic {
    pub const ALL: [Self; 9] = [
        Self::Context,
        Self::Findings,
        Self::Failures,
        Self::LastReply,
        Self::Sources,
        Self::Hidden,
        Self::Hooks,
        Self::Compactions,
        Self::Turns,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Context => "Context",
            Self::Findings => "Findings",
            Self::Failures => "Failures",
            Self::LastReply => "Last reply",
            Self::Sources => "Sources",
            Self::Hidden => "Hidden",
            Self::Hooks => "Hooks",
            Self::Compactions => "Compactions",
            Self::Turns => "Turns",
        }
    }
}

/// Where a line leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Item(ItemId),
    /// The findings about this item.
    Finding(ItemId),
    /// What changed in this request.
    Diff(u32),
    Source(Source),
}

/// One line under a topic.
#[derive(Clone, Debug)]
pub struct Detail {
    pub words: Words,
    /// Figures for the end of the line, where they stay when the words are cut.
    pub aside: Words,
    pub link: Link,
}

impl Detail {
    fn new(words: Words, link: Link) -> Self {
        Self { words, aside: Words::default(), link }
    }
}

#[derive(Clone, Debug)]
pub struct Section {
    pub topic: Topic,
    pub headline: Words,
    /// The weightiest first, apart from compactions and turns, of which these are the latest in order.
    pub details: Vec<Detail>,
    /// How many there are in all.
    pub count: usize,
    /// How many of the first call for attention.
    pub urgent: usize,
}

impl Section {
    fn new(topic: Topic, headline: Words) -> Self {
        Self { topic, headline, details: Vec::new(), count: 0, urgent: 0 }
    }

    /// Only the entries that there is room for are put into words.
    fn listing<T>(mut self, all: &[T], most: usize, detail: impl FnMut(&T) -> Option<Detail>) -> Self {
        let skipped = if self.is_in_order() { all.len().saturating_sub(most) } else { 0 };
        self.details = all.iter().skip(skipped).take(most).filter_map(detail).collect();
        self.count = all.len();
        self
    }

    fn is_in_order(&self) -> bool {
        matches!(self.topic, Topic::Compactions | Topic::Turns)
    }

    /// The details to keep where there is room for no more than these.
    pub fn best(&self, most: usize) -> &[Detail] {
        let count = most.min(self.details.len());
        if self.is_in_order() { &self.details[self.details.len() - count..] } else { &self.details[..count] }
    }
}

/// The facts. Gathering them takes time linear in the session, and putting some into words does not.
pub struct Overview {
    /// Requests, calls, time, tokens and cost.
    pub totals: Vec<Words>,
    pub chart: Chart,
    /// The gravest first.
    pub failures: Vec<Failed>,
    distinct_failures: Vec<(Failed, usize)>,
    pub last_reply: Section,
    pub sources: Sources,
    pub hooks: Vec<HookUse>,
    pub compactions: Vec<Compaction>,
    pub turns: Vec<TurnFacts>,
    /// Whether it called on sub-agents, and none of their logs was read.
    lacks_agents: bool,
    only: Option<ThreadId>,
}

impl Overview {
    /// Of one thread, or of the main thread with the totals, findings and failures of all.
    pub fn of(session: &Session, analysis: &Analysis, only: Option<ThreadId>) -> Self {
        let thread = only.unwrap_or(ThreadId::MAIN);
        let compactions = compactions(session, thread);
        let failures = failures::all(session, analysis, only);
        Self {
            totals: totals(session, only),
            chart: Chart::of(session, thread, &compactions),
            distinct_failures: failures::distinct(session, analysis, &failures),
            failures,
            last_reply: reply::section(session, Some(analysis), thread),
            sources: Sources::at_last_request(session, analysis, thread),
            hooks: hooks(session, thread),
            compactions,
            turns: turns::all(session, analysis, thread),
            lacks_agents: session.threads().nth(1).is_none() && session.has_called_agents(),
            only,
        }
    }

    /// What can be said at once, before the session has been judged.
    pub fn first_sections(session: &Session, thread: ThreadId, waiting: &str) -> Vec<Section> {
        let section = |topic| match topic {
            Topic::LastReply => reply::section(session, None, thread),
            _ => Section::new(topic, Words::new(Tone::Muted, waiting)),
        };
        Topic::ALL.map(section).into()
    }

    /// One for each topic, with at most `most` details.
    pub fn sections(&self, facts: Facts, most: usize) -> Vec<Section> {
        let session = facts.session;
        let section = |topic| match topic {
            Topic::Context => Section::new(topic, self.chart.caption()),
            Topic::Findings => self.findings(facts, most),
            Topic::Failures => self.failures(facts, most),
            Topic::LastReply => Section { details: self.last_reply.best(most).into(), ..self.last_reply.clone() },
            Topic::Sources => self.sources(session, most),
            Topic::Hidden => self.hidden(session, most),
            Topic::Hooks => self.hooks(session, most),
            Topic::Compactions => self.compactions(most),
            Topic::Turns => Section::new(topic, turns::headline(&self.turns))
                .listing(&self.turns, most, |turn| Some(turn.detail(session, facts.zone))),
        };
        Topic::ALL.map(section).into()
    }

    fn findings(&self, facts: Facts, most: usize) -> Section {
        let session = facts.session;
        let is_in_scope = |it: &&Arc<Finding>| self.only.is_none_or(|only| session[it.subject()].thread == only);
        let mut causes: Vec<&Arc<Finding>> = facts.findings.iter().filter(is_in_scope).collect();
        causes.sort_by_key(|cause| Reverse((cause.level, cause.count())));
        let count = |level| {
            let count = causes.iter().filter(|cause| cause.level == level).count();
            (count > 0).then(|| Words::new(level.into(), counted(count, level.into_str())))
        };
        let is_clear = causes.first().is_none_or(|gravest| gravest.level == Level::Note);
        let clear = is_clear.then(|| Words::new(Tone::Ok, "no errors or warnings"));
        let counts = [clear, count(Level::Error), count(Level::Warning), count(Level::Note)];
        let detail = |finding: &&Arc<Finding>| {
            let source = count_and_source(finding, finding.count(), &source_words::name(session, finding.source));
            let tone = if finding.level == Level::Note { Tone::Muted } else { Tone::Plain };
            let words = Words::new(finding.level.into(), format!("{} {}  ", finding.level.mark(), finding.rule.name))
                .with(Tone::Name, source)
                .with(tone, format!("  {}", gist(session, finding)));
            let aside = Words::new(Tone::Muted, session.place(finding.subject(), ItemId::at(0)));
            Some(Detail { words, aside, link: Link::Finding(finding.subject()) })
        };
        let section = Section::new(Topic::Findings, Words::join(counts.into_iter().flatten(), " · "));
        Section {
            urgent: causes.partition_point(|cause| cause.level > Level::Note),
            ..section.listing(&causes, most, detail)
        }
    }

    fn failures(&self, facts: Facts, most: usize) -> Section {
        let gap = Words::new(Tone::Muted, if self.lacks_agents { "sub-agents' logs not found" } else { "" });
        let section = Section::new(Topic::Failures, Words::join([failures::headline(&self.failures), gap], " · "));
        let section = section.listing(&self.distinct_failures, most, |(failed, count)| {
            failed.detail(facts.session, facts.analysis, *count)
        });
        Section { urgent: self.distinct_failures.partition_point(|(failed, _)| failed.then == Then::Open), ..section }
    }

    fn sources(&self, session: &Session, most: usize) -> Section {
        let present: Vec<&SourceUse> = self.sources.list.iter().filter(|used| used.tokens > 0).collect();
        let share = |used: &SourceUse| source_words::share(&self.sources, used);
        let named = present.iter().take(MAX_NAMED).map(|used| {
            Words::new(Tone::Name, source_words::name(session, used.source))
                .with(Tone::Plain, format!(" {}", share(used)))
        });
        let headline = match present.len() {
            0 => Words::new(Tone::Muted, "no request yet"),
            _ => Words::new(Tone::Muted, format!("of ~{} logged: ", thousands(self.sources.tokens())))
                .then(Words::join(named, " · ")),
        };
        let detail = |used: &&SourceUse| {
            let [now, total] = [used.tokens, used.total_tokens].map(|tokens| format!("~{}", thousands(tokens)));
            let figures =
                Words::new(Tone::Plain, format!("{now} tokens now")).with(Tone::Muted, format!(" {total:>8} in all"));
            Some(Detail { aside: figures, ..source_detail(session, used, Tone::Name) })
        };
        Section::new(Topic::Sources, headline).listing(&present, most, detail)
    }

    fn hidden(&self, session: &Session, most: usize) -> Section {
        let hidden = self.sources.hidden();
        let tone = if hidden.is_empty() { Tone::Muted } else { Tone::Plain };
        let detail = |used: &&SourceUse| {
            let figures = Words::new(Tone::Plain, format!("~{} tokens", thousands(used.hidden_tokens)));
            Some(Detail { aside: figures, ..source_detail(session, used, Tone::Hidden) })
        };
        let headline = match hidden.is_empty() {
            true if !is_screen_known(session, self.sources.thread) => {
                "the inputs do not say what the screen showed".into()
            }
            true => "no added text".into(),
            false => source_words::hidden_line(session, &self.sources),
        };
        let headline = Words::new(tone, headline);
        Section::new(Topic::Hidden, headline).listing(&hidden, most, detail)
    }

    fn hooks(&self, session: &Session, most: usize) -> Section {
        let mut hooks: Vec<&HookUse> = self.hooks.iter().collect();
        hooks.sort_by_key(|hook| Reverse((hook.failed, hook.reach.nobody, hook.runs)));
        let tone = match hooks.first() {
            None => Tone::Muted,
            Some(worst) if worst.failed > 0 => Tone::Warning,
            Some(_) => Tone::Plain,
        };
        let detail = |hook: &&HookUse| Some(hook_detail(session, hook));
        let section = Section::new(Topic::Hooks, Words::new(tone, source_words::hooks_line(&self.hooks)));
        let urgent = hooks.partition_point(|hook| hook.failed > 0 || hook.reach.nobody > 0);
        Section { urgent, ..section.listing(&hooks, most, detail) }
    }

    fn compactions(&self, most: usize) -> Section {
        let headline = match &self.compactions[..] {
            [] => Words::new(Tone::Muted, "none"),
            [only] => {
                return Section::new(
                    Topic::Compactions,
                    Words::new(Tone::Plain, format!("1, {}", compaction_figures(only))),
                );
            }
            [.., last] => {
                Words::new(Tone::Plain, format!("{}, the last {}", self.compactions.len(), compaction_figures(last)))
            }
        };
        let detail = |it: &Compaction| {
            Some(Detail::new(Words::new(Tone::Plain, compaction_figures(it)), Link::Diff(it.request)))
        };
        Section::new(Topic::Compactions, headline).listing(&self.compactions, most, detail)
    }
}

/// What words are made from, beside the overview itself.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub session: &'a Session,
    pub analysis: &'a Analysis,
    pub findings: &'a [Arc<Finding>],
    pub zone: &'a TimeZone,
}

fn source_detail(session: &Session, used: &SourceUse, tone: Tone) -> Detail {
    let is_plain = matches!(used.source.origin, Origin::User | Origin::Model);
    let kind = if is_plain { String::new() } else { format!("{}, ", source_words::kind(used.source.origin)) };
    let facts = format!("  {kind}{}", counted(used.items.len(), "item"));
    Detail::new(
        Words::new(tone, source_words::name(session, used.source)).with(Tone::Muted, facts),
        Link::Source(used.source),
    )
}

/// A hook with its runs, failures and time, and who got its output.
pub fn hook_detail(session: &Session, hook: &HookUse) -> Detail {
    let [name, _, failed, time, reach] = source_words::hook_row(session, hook);
    let failed = if failed.is_empty() { failed } else { format!("failed {failed}") };
    let is_unheard = hook.reach.nobody > 0;
    let reach =
        if hook.reach == Default::default() { "no output logged".to_owned() } else { format!("output {reach}") };
    let figures = [
        Words::new(Tone::Plain, counted(hook.runs, "run")),
        Words::new(Tone::Error, failed),
        Words::new(Tone::Muted, time),
    ];
    let words = Words::new(Tone::Name, format!("{name}  ")).then(Words::join(figures, " · "));
    Detail {
        words,
        aside: Words::new(if is_unheard { Tone::Warning } else { Tone::Muted }, reach),
        link: Link::Source(hook.source()),
    }
}

fn totals(session: &Session, only: Option<ThreadId>) -> Vec<Words> {
    let threads = || session.threads().filter(|&(id, _)| only.is_none_or(|only| only == id)).map(|(_, thread)| thread);
    let requests = threads().map(|thread| thread.requests().len()).sum();
    let calls = threads().flat_map(|thread| thread.items()).filter(|&&id| session.is_models_call(id)).count();
    let agents = if only.is_some() { 0 } else { threads().count() - 1 };
    let figures = [
        (agents > 0).then(|| counted(agents, "sub-agent")),
        Some(counted(calls, "call")),
        Some(counted(requests, "request")),
        span(session, session[only.unwrap_or(ThreadId::MAIN)].items()).map(brief::duration),
    ];
    figures
        .into_iter()
        .flatten()
        .chain(usage_figures(session.usage(only)))
        .map(|text| Words::new(Tone::Plain, text))
        .collect()
}

/// Tokens in, tokens out and cost, as far as they were reported.
pub fn usage_figures(usage: Totals) -> impl Iterator<Item = String> {
    let cached = match usage.cached {
        0 => String::new(),
        cached => format!(", {}% cached", cached * 100 / usage.input.max(cached)),
    };
    let figures = [
        (usage.input > 0).then(|| format!("{} tokens in{cached}", thousands(usage.input))),
        (usage.output > 0).then(|| format!("{} out", thousands(usage.output))),
        usage.cost.filter(|&cost| cost > 0.0).map(brief::dollars),
    ];
    figures.into_iter().flatten()
}

/// The time from the first of these items to the last, if their records have times.
fn span(session: &Session, items: &[ItemId]) -> Option<u64> {
    const MAX_UNTIMED: usize = 64;
    let first: Millis = items.iter().take(MAX_UNTIMED).find_map(|&id| session.time(id))?;
    let last = items.iter().rev().take(MAX_UNTIMED).find_map(|&id| session.time(id))?;
    u64::try_from(last - first).ok().filter(|&millis| millis > 0)
}
