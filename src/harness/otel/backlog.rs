//! Holds spans back until their trace is whole, and hands them out in the order in which things happened.
//!
//! A span is written when it ends, so it comes before its parents, which say whose it is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::content::Content;
use super::span::{Id, Nanos, Span, Work};
use crate::session::Text;

const SECOND: Nanos = 1_000_000_000;
/// How long after a trace's root another exporter's part of it may come. The SDKs export every five seconds.
const EXPORT_DELAY: Nanos = 15 * SECOND;
/// How long a span waits for its root or its log records.
const MAX_WAIT: Nanos = 3600 * SECOND;
const MAX_HELD: usize = 20_000;
/// How far a trace is followed up or down. This also ends a cycle of parents.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Backlog {
    traces: HashMap<Id, Trace>,
    queue: BinaryHeap<Reverse<Entry>>,
    arrivals: usize,
    /// When the span that was read last ended.
    clock: Nanos,
    /// Whether something has come that should have been known before spans that were handed out.
    pub is_outdated: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: Nanos,
    /// JavaScript's starts are whole milliseconds. A tool that ties with a request ran before it.
    is_request: bool,
    arrival: usize,
    trace: Id,
    span: Id,
}

#[derive(Default)]
pub struct Trace {
    spans: HashMap<Id, Span>,
    children: HashMap<Id, Vec<Id>>,
    /// What log records say of each request.
    logged: HashMap<Id, Content>,
    held: usize,
    ended: Option<Nanos>,
    early: Early,
}

/// What was handed out of a trace only because the file had gone quiet.
#[derive(Default)]
struct Early {
    last_request: Option<Nanos>,
    last_work: Option<Nanos>,
    lacks_conversation: bool,
}

impl Early {
    fn is_outdated_by(&self, span: &Span) -> bool {
        let latest = match span.work {
            Work::Tool(_) => self.last_request,
            Work::Model(_) => self.last_work,
            Work::Other => self.last_work.filter(|_| span.error.is_some()),
        };
        latest.is_some_and(|latest| span.start < latest) || (self.lacks_conversation && span.conversation.is_some())
    }
}

impl Backlog {
    pub fn add(&mut self, span: Span) {
        let trace = self.traces.entry(span.trace).or_default();
        // An exporter that gets no answer sends its batch again.
        if trace.spans.contains_key(&span.id) {
            return;
        }
        self.is_outdated |= trace.early.is_outdated_by(&span);
        self.clock = span.end;
        self.arrivals += 1;
        let time = if matches!(span.work, Work::Other) { span.end } else { span.start };
        let is_request = span.content().is_some();
        self.queue.push(Reverse(Entry { time, is_request, arrival: self.arrivals, trace: span.trace, span: span.id }));
        trace.held += 1;
        trace.ended = trace.ended.max(span.is_root.then_some(span.end));
        if let Some(parent) = span.parent {
            trace.children.entry(parent).or_default().push(span.id);
        }
        trace.spans.insert(span.id, span);
    }

    /// Where the log records of a request go.
    pub fn logged(&mut self, trace: Id, span: Id) -> &mut Content {
        let trace = self.traces.entry(trace).or_default();
        self.is_outdated |= trace.spans.get(&span).is_some_and(|span| Some(span.start) <= trace.early.last_request);
        trace.logged.entry(span).or_default()
    }

    /// Hands out the spans that have nothing more to wait for, or with `all` every one. `take` is also told whether a
    /// span is the last of its trace.
    pub fn release(&mut self, all: bool, mut take: impl FnMut(&Trace, &Span, bool)) {
        while let Some(is_due) = self.queue.peek().map(|Reverse(next)| self.is_due(next))
            && (is_due || all)
            && let Some(Reverse(next)) = self.queue.pop()
            && let Some(trace) = self.traces.get_mut(&next.trace)
        {
            trace.held -= 1;
            let span = &trace.spans[&next.span];
            let is_last = is_due && trace.held == 0;
            take(trace, span, is_last);
            if is_last {
                self.traces.remove(&next.trace);
            } else if !is_due && !matches!(span.work, Work::Other) {
                trace.early.last_work = Some(span.start);
                trace.early.last_request = next.is_request.then_some(span.start).max(trace.early.last_request);
                trace.early.lacks_conversation |= next.is_request && trace.conversation_of(span).is_none();
            }
        }
    }

    fn is_due(&self, entry: &Entry) -> bool {
        let trace = &self.traces[&entry.trace];
        let has_passed = |time: Nanos, delay| self.clock.saturating_sub(time) > delay;
        let awaits_logs = entry.is_request && !trace.content_of(&trace.spans[&entry.span]).has_reply;
        let is_whole = trace.ended.is_some_and(|end| has_passed(end, EXPORT_DELAY)) && !awaits_logs;
        is_whole || has_passed(entry.time, MAX_WAIT) || self.queue.len() > MAX_HELD
    }
}

impl Trace {
    fn ancestors<'a>(&'a self, span: &'a Span) -> impl Iterator<Item = &'a Span> {
        std::iter::successors(Some(span), |span| self.spans.get(&span.parent?)).skip(1).take(MAX_DEPTH)
    }

    fn children<'a>(&'a self, span: &Span) -> impl Iterator<Item = &'a Span> + Clone {
        self.children.get(&span.id).into_iter().flatten().map(|id| &self.spans[id])
    }

    /// The nearest span above that is a request or a tool's.
    fn owner<'a>(&'a self, span: &'a Span) -> Option<&'a Span> {
        self.ancestors(span).find(|above| !matches!(above.work, Work::Other))
    }

    /// The id can be on the root alone.
    pub fn conversation_of<'a>(&'a self, span: &'a Span) -> Option<&'a str> {
        std::iter::once(span).chain(self.ancestors(span)).find_map(|span| span.conversation.as_deref())
    }

    /// The tool's span inside which a sub-agent did this.
    pub fn scope_of(&self, span: &Span) -> Option<Id> {
        self.ancestors(span).find(|above| above.is_tool() && !self.is_duplicate(above)).map(|tool| tool.id)
    }

    /// A request's own content, or else that of its log records.
    pub fn content_of(&self, span: &Span) -> Content {
        let own = span.content().copied().unwrap_or_default();
        match self.logged.get(&span.id).filter(|_| !own.has_input()) {
            Some(&logged) if logged.tools == Default::default() => Content { tools: own.tools, ..logged },
            Some(&logged) => logged,
            None => own,
        }
    }

    /// Whether another span stands for the same work, as when a framework and its client both trace it. The outer one
    /// counts, unless only the inner one has the messages.
    pub fn is_duplicate(&self, span: &Span) -> bool {
        let has_input = |span: &Span| span.content().is_some() && self.content_of(span).has_input();
        match (&span.work, self.owner(span).map(|owner| (owner, &owner.work))) {
            (Work::Tool(inner), Some((_, Work::Tool(outer)))) => {
                inner.name == outer.name && (inner.call_id.is_empty() || inner.call_id == outer.call_id)
            }
            (Work::Model(_), Some((owner, Work::Model(_)))) => has_input(owner) || !has_input(span),
            (Work::Model(_), _) => !has_input(span) && self.children(span).any(has_input),
            _ => false,
        }
    }

    /// A span's own error, or else one below it. One that other work followed was dealt with: by a retry, say.
    pub fn error_of<'a>(&'a self, span: &'a Span) -> Option<&'a Text> {
        let mut level = vec![span];
        for _ in 0..MAX_DEPTH {
            if let Some(error) = level.iter().find_map(|span| span.error.as_ref()) {
                return Some(error);
            }
            level = level.into_iter().flat_map(|span| self.last_children(span)).collect();
        }
        None
    }

    /// Those that were still running when the last one began. A sub-agent's failures are its own.
    fn last_children<'a>(&'a self, span: &Span) -> impl Iterator<Item = &'a Span> {
        let children = self.children(span);
        let last_start = children.clone().map(|child| child.start).max();
        children.filter(move |child| Some(child.end) >= last_start && child.content().is_none())
    }
}
