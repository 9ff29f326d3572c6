//! What a question asks of a session, and the answer that the session gives.

use super::language::{Words, fill};
use crate::analysis::tools::inventory;
use crate::analysis::{Analysis, Then};
use crate::rules::{Checker, Levels, Rule};
use crate::session::{Evidence, ItemId, Kind, Marks, Screen, Session, ThreadId, trace};
use crate::source::FileId;
use crate::text::brief;

pub enum Fact {
    /// Did this text reach the model?
    Sent(String),
    /// Could the user see this text?
    Shown(String),
    /// Did the model get an error flag with the result that holds this text?
    Flag(String),
    /// Did a later success make good the failure that holds this text?
    Fixed(String),
    Offered(String),
    Called(String),
    /// Does this rule fire?
    Finding(&'static Rule),
    /// A judgement that no log holds.
    Given(bool),
}

#[derive(Debug)]
pub struct Truth {
    /// `None` if the inputs cannot tell.
    pub answer: Option<bool>,
    grounds: Basis,
    /// The line, and its file's name unless that is the log itself.
    line: Option<(u32, Option<String>)>,
    evidence: Option<Evidence>,
}

#[derive(Debug)]
enum Basis {
    /// Those that held it, and the one that was asked about.
    Requests(Vec<u32>, Option<u32>),
    Screen(Screen),
    Api(String),
    /// The line of the success, if there was one and the log has lines.
    Fix(Option<u32>),
    Calls(usize),
    Rule(&'static str),
    Author,
}

/// The first item that holds a text.
pub fn row_of(session: &Session, text: &str) -> Option<ItemId> {
    trace(session, text, None).hits.first().map(|hit| hit.item)
}

impl Fact {
    /// The text that it is about, which also names a row.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Sent(text) | Self::Shown(text) | Self::Flag(text) | Self::Fixed(text) => Some(text),
            _ => None,
        }
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Offered(name) | Self::Called(name) => Some(name),
            _ => None,
        }
    }

    /// `row` is where the question is asked, and `request` narrows it to one request of that row's thread.
    pub fn judge(&self, session: &Session, row: ItemId, request: Option<u32>) -> Truth {
        let thread = session[row].thread;
        match self {
            Self::Sent(text) => sent(session, text, thread, request),
            Self::Shown(text) => {
                let screen = trace(session, text, None).screen;
                let answer = (screen != Screen::Unknown).then(|| screen.is_seen());
                Truth::new(answer, Basis::Screen(screen)).at(session, row_of(session, text))
            }
            Self::Flag(text) => flag(session, text),
            Self::Fixed(text) => fixed(session, text),
            Self::Offered(name) => offered(session, name, thread, request),
            Self::Called(name) => {
                let tool = inventory(session, &Analysis::of(session), thread)
                    .tools
                    .into_iter()
                    .find(|tool| tool.name == *name);
                let calls = tool.map_or(0, |tool| tool.called);
                Truth::new(Some(calls > 0), Basis::Calls(calls))
            }
            Self::Finding(rule) => {
                let mut checker = Checker::new(Levels::default());
                checker.update(session);
                let found = checker.findings(session).into_iter().find(|finding| finding.rule == *rule);
                let subject = found.map(|finding| finding.subject());
                Truth::new(Some(subject.is_some()), Basis::Rule(rule.name)).at(session, subject)
            }
            Self::Given(answer) => Truth::new(Some(*answer), Basis::Author),
        }
    }
}

fn sent(session: &Session, text: &str, thread: ThreadId, request: Option<u32>) -> Truth {
    let trace = trace(session, text, Some(thread));
    let requests: Vec<u32> = trace.requests.into_iter().flat_map(|(_, numbers)| numbers).collect();
    let answer = trace.sent.map(|sent| sent && request.is_none_or(|number| requests.contains(&number)));
    let truth = Truth { evidence: trace.evidence, ..Truth::new(answer, Basis::Requests(requests, request)) };
    truth.at(session, trace.hits.first().map(|hit| hit.item))
}

fn flag(session: &Session, text: &str) -> Truth {
    let result =
        trace(session, text, None).hits.iter().map(|hit| hit.item).find(|&id| session[id].kind == Kind::ToolResult);
    let Some((id, request)) = result.and_then(|id| Some((id, session.first_request(id)?))) else {
        return Truth::new(None, Basis::Requests(Vec::new(), None));
    };
    let answer = if session[id].is(Marks::ERROR_FLAG) { request.carries_flag } else { Some(false) };
    let truth = Truth::new(answer, Basis::Api(session[request.api].to_owned()));
    Truth { evidence: Some(request.evidence), ..truth }.at(session, result)
}

fn fixed(session: &Session, text: &str) -> Truth {
    let analysis = Analysis::of(session);
    let failure_at = |id| analysis.failure(session, id).or_else(|| analysis.failure_behind(session, id));
    let failure = trace(session, text, None).hits.iter().find_map(|hit| failure_at(hit.item));
    let truth = match failure.map(|failure| failure.then()) {
        Some(Then::Fixed(success)) => Truth::new(Some(true), Basis::Fix(session[success].line())),
        Some(Then::Open) => Truth::new(Some(false), Basis::Fix(None)),
        Some(Then::Harmless | Then::Unknown) | None => Truth::new(None, Basis::Fix(None)),
    };
    truth.at(session, failure.map(|failure| failure.witness))
}

fn offered(session: &Session, name: &str, thread: ThreadId, request: Option<u32>) -> Truth {
    let inventory = inventory(session, &Analysis::of(session), thread);
    let ranges = inventory.tools.iter().filter(|tool| tool.name == name).flat_map(|tool| &tool.offered);
    let requests: Vec<u32> = ranges.cloned().flatten().collect();
    let answer = match request {
        Some(number) if requests.contains(&number) => Some(true),
        Some(_) => inventory.complete.then_some(false),
        None => inventory.offers(name),
    };
    let witness = session[thread].request(request.unwrap_or(session[thread].last_request()));
    Truth {
        evidence: witness.map(|request| request.evidence),
        ..Truth::new(answer, Basis::Requests(requests, request))
    }
}

impl Truth {
    fn new(answer: Option<bool>, grounds: Basis) -> Self {
        Self { answer, grounds, line: None, evidence: None }
    }

    fn at(self, session: &Session, id: Option<ItemId>) -> Self {
        let name = |file| session.store.path(file).file_name().map(|name| name.display().to_string());
        let other = |id: ItemId| Some(session[id].file).filter(|&file| file != FileId::default()).and_then(name);
        Self { line: id.and_then(|id| Some((session[id].line()?, other(id)))), ..self }
    }

    /// What the answer rests on, in a few words. Empty if there is no answer.
    pub fn proof(&self, words: &Words) -> String {
        let Some(answer) = self.answer else { return String::new() };
        let grounds = match &self.grounds {
            Basis::Requests(numbers, asked) => requests_in_words(numbers, *asked, words),
            Basis::Screen(screen) => fill(words.screen, screen.into_str()),
            Basis::Api(name) => name.clone(),
            Basis::Fix(_) if !answer => words.not_fixed.to_owned(),
            Basis::Fix(line) => line.map(|line| fill(words.fixed, line)).unwrap_or_default(),
            Basis::Calls(count) => fill(words.calls, count),
            Basis::Rule(name) => fill(if answer { words.finding } else { words.no_finding }, name),
            Basis::Author => words.by_author.to_owned(),
        };
        let evidence = self.evidence.map(|evidence| match evidence {
            Evidence::Log => words.by_log.to_owned(),
            Evidence::Wire => words.by_wire.to_owned(),
        });
        let place = self.line.as_ref().map(|(line, file)| match file {
            Some(file) => format!("{file}:{line}"),
            None => fill(words.line, line),
        });
        let parts = [place, Some(grounds), evidence];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }
}

fn requests_in_words(numbers: &[u32], asked: Option<u32>, words: &Words) -> String {
    let held = match numbers {
        [] => return words.in_no_request.to_owned(),
        [number] => fill(words.in_request, number),
        _ => fill(words.in_requests, brief::ranges(numbers)),
    };
    match asked.filter(|number| !numbers.contains(number)) {
        Some(number) => format!("{held}, {}", fill(words.not_in_request, number)),
        None => held,
    }
}
