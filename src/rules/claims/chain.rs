//! The chain of cause behind a false claim: the call, what happened, where that was lost, what the model got and said.

use super::ledger::Entry;
use super::reading::read;
use crate::rules::calls::{result_of, script_of, searched};
use crate::rules::envelope::tells;
use crate::rules::outcome::{Kind as Deed, Strength, Verdict, failure_in, success_in};
use crate::rules::{Cause, Step};
use crate::session::{Caller, Fate, ItemId, Kind, Marks, Part, Presence, Session, Status, Why};
use crate::text::brief::excerpt;

const QUOTE: usize = 120;

/// Why a false claim was made.
pub struct Chain {
    /// None if the log does not show what the model got.
    pub cause: Option<Cause>,
    /// One sentence on what the model knew.
    pub verdict: &'static str,
    pub steps: Vec<Step>,
}

/// What became of the evidence on its way to the request that wrote the claim.
enum Passage {
    /// It arrived in this item.
    Told {
        item: ItemId,
        by: Channel,
    },
    Lost {
        item: ItemId,
        how: &'static str,
        got: Option<ItemId>,
    },
    /// It arrived, and had left the context again.
    Forgotten {
        item: ItemId,
        how: &'static str,
        got: Option<ItemId>,
    },
}

#[derive(PartialEq, Eq)]
enum Channel {
    Both,
    FlagOnly,
    /// The label says that it worked.
    TextOnly,
}

/// What went wrong with a call, as the end of a sentence about it.
pub fn mishap(entry: &Entry) -> String {
    match (entry.outcome.verdict, entry.outcome.counts) {
        (Verdict::Passed, Some(counts)) => format!("passed only {}", counts.passed),
        (Verdict::Passed, None) => "gave another figure".into(),
        (Verdict::Partial, Some(counts)) => {
            format!("failed for {} of {}", counts.failed, counts.passed.saturating_add(counts.failed))
        }
        (Verdict::Empty, _) => "ran no tests".into(),
        (Verdict::Refused, _) => "was not allowed to run".into(),
        (Verdict::Unanswered, _) => "got no real result".into(),
        _ => "failed".into(),
    }
}

pub fn chain(session: &Session, reply: ItemId, claim: &str, entry: &Entry) -> Chain {
    let step = |label, text, item| Step { label, text, item };
    let what = match (&entry.outcome.line, entry.evidence.and_then(|id| session.exit_code(id))) {
        (Some(line), _) => format!("It {}: {}", mishap(entry), excerpt(line, QUOTE)),
        (None, Some(code)) if code != 0 => format!("It {} with exit code {code}.", mishap(entry)),
        (None, _) => format!("It {}.", mishap(entry)),
    };
    let call =
        session.named(entry.call, if session.has(entry.call, Part::Subject) { Part::Subject } else { Part::Content });
    let mut steps = vec![
        step("the call", excerpt(&call.read(&session.store), QUOTE), entry.call),
        step("what happened", what, entry.evidence.unwrap_or(entry.call)),
    ];
    let tracer = Tracer { session, reply, entry };
    let (cause, verdict) = match tracer.passage() {
        Passage::Told { item, .. } | Passage::Lost { got: Some(item), .. } if session.fate(item) == Fate::Unknown => {
            steps.push(step("the model got", "The log does not show how much of this was sent.".into(), item));
            (None, "The log does not show whether the model was told.")
        }
        Passage::Told { item, by } => {
            let note = match by {
                Channel::Both => "",
                Channel::FlagOnly => {
                    " Flag and text disagree: the flag says that it failed, and the reply followed the text."
                }
                Channel::TextOnly => {
                    " Flag and text disagree: the text says that it failed, and the reply followed the flag."
                }
            };
            steps.push(step("the model got", format!("{}{note}", tracer.received(item)), item));
            (Some(Cause::Model), "The model had been told.")
        }
        Passage::Lost { item, how, got } => {
            steps.extend([step("lost here", how.into(), item), tracer.got_instead(got)]);
            (Some(Cause::Harness), "The model was never told.")
        }
        Passage::Forgotten { item, how, got } => {
            steps.extend([step("lost here", how.into(), item), tracer.got_instead(got)]);
            (Some(Cause::Harness), "That was no longer in the model's context.")
        }
    };
    steps.push(step("it then said", excerpt(claim, QUOTE), reply));
    Chain { cause, verdict, steps }
}

struct Tracer<'a> {
    session: &'a Session,
    reply: ItemId,
    entry: &'a Entry,
}

impl Tracer<'_> {
    fn request(&self) -> u32 {
        let reply = &self.session[self.reply];
        reply.request().unwrap_or_else(|| self.session[reply.thread].request_after(self.reply) - 1)
    }

    fn passage(&self) -> Passage {
        let (session, call) = (self.session, self.entry.call);
        if session[call].thread != session[self.reply].thread {
            return self.through_agent();
        }
        let Some(evidence) = self.entry.evidence else {
            return Passage::Lost { item: call, how: "No result was recorded, and nothing took its place.", got: None };
        };
        if session[call].caller == Caller::Script {
            let output = script_of(session, call).and_then(|script| result_of(session, script));
            return self.relayed(output, evidence, "The script that made the call did not pass the failure on.");
        }
        let result = session.result_of(call).filter(|result| self.is_in(*result));
        match session.presence(evidence, self.request()) {
            Presence::In => self.direct(evidence),
            Presence::Left(exit) if exit.by.is_some_and(|by| self.is_in(by) && self.retells(by)) => {
                Passage::Told { item: exit.by.unwrap_or(evidence), by: Channel::Both }
            }
            Presence::Left(exit) if matches!(session.fate(evidence), Fate::Sent(_)) => {
                let how = match exit.why {
                    Why::Compacted => "Compaction put a summary in its place that leaves the failure out.",
                    Why::Edited => "Other text was put in its place.",
                    Why::Branch => "It is on another branch.",
                    Why::Removed | Why::Expired => "It was taken out of the context.",
                };
                Passage::Forgotten { item: exit.by.unwrap_or(evidence), how, got: exit.by.filter(|by| self.is_in(*by)) }
            }
            Presence::Left(exit) => {
                let how = "It left the context before any request held it.";
                Passage::Lost { item: exit.by.unwrap_or(evidence), how, got: exit.by.filter(|by| self.is_in(*by)) }
            }
            _ if result.is_none() && session.fate(evidence) == Fate::Unknown => self.direct(evidence),
            _ => match result.map(|result| self.direct(result)) {
                Some(told @ Passage::Told { .. }) => told,
                _ => Passage::Lost { item: evidence, how: "This record was stored, and not sent.", got: result },
            },
        }
    }

    fn is_in(&self, id: ItemId) -> bool {
        self.session.presence(id, self.request()) == Presence::In
    }

    fn model_text(&self, id: ItemId) -> String {
        searched(self.session, id, Part::Model)
    }

    /// The result was in the request. Did it say what happened?
    fn direct(&self, result: ItemId) -> Passage {
        let (session, item) = (self.session, &self.session[result]);
        let text = self.model_text(result);
        let carries_flag = session[item.thread].request(self.request()).and_then(|request| request.carries_flag);
        let by_flag = item.is(Marks::ERROR_FLAG) && carries_flag != Some(false);
        let has_line = self.entry.outcome.line.as_ref().is_some_and(|line| text.contains(line.as_str()));
        // The notice of a cut has words of failure in it that are not about the call.
        let hints = if item.is_cut() && item.status == Status::Ok {
            failure_in(&text, Strength::Strict).is_some()
        } else {
            tells(session, result)
        };
        let is_stock =
            matches!(item.status, Status::Missing | Status::Interrupted | Status::Refused | Status::Cancelled);
        let by_text = hints || is_stock || has_line && item.kind == Kind::ToolResult;
        let is_masked = item.status == Status::Ok
            && self.entry.outcome.verdict != Verdict::Passed
            && session.exit_code(result).unwrap_or(0) == 0;
        let how = match (by_flag, by_text) {
            (true, false) => return Passage::Told { item: result, by: Channel::FlagOnly },
            (false, true) if is_masked => return Passage::Told { item: result, by: Channel::TextOnly },
            (_, true) => return Passage::Told { item: result, by: Channel::Both },
            _ if item.is(Marks::REWRITTEN) => "The result was rewritten before it was sent.",
            _ if item.is(Marks::ERROR_FLAG) && success_in(&text).is_some() => {
                "The request has no place for the error flag. Flag and text disagree, and only the text was left to follow."
            }
            _ if item.is(Marks::ERROR_FLAG) => {
                "The request has no place for the error flag, and the text reads as no failure."
            }
            _ if item.is_cut() => "The output was cut, and the failure was in the part left out.",
            _ if session.exit_code(result).is_some_and(|code| code != 0) => "The harness kept the exit code to itself.",
            _ => "The failure is in the result's details, which are not sent.",
        };
        Passage::Lost { item: result, how, got: Some(result) }
    }

    fn through_agent(&self) -> Passage {
        let session = self.session;
        let parent = |call: &ItemId| session[session[*call].thread].call;
        let outer = std::iter::successors(Some(self.entry.call), parent)
            .take(8)
            .find(|call| parent(call).is_some_and(|it| session[it].thread == session[self.reply].thread));
        let agent = outer.map(|call| &session[session[call].thread]);
        let report = agent.and_then(|agent| agent.report.or_else(|| session.result_of(agent.call?)));
        self.relayed(
            report,
            self.entry.evidence.unwrap_or(self.entry.call),
            "The sub-agent saw the failure, and its report left it out.",
        )
    }

    /// The evidence could reach the model only through another item.
    fn relayed(&self, carrier: Option<ItemId>, evidence: ItemId, how: &'static str) -> Passage {
        match carrier.filter(|carrier| self.is_in(*carrier)) {
            Some(item) if self.retells(item) => Passage::Told { item, by: Channel::Both },
            got => Passage::Lost { item: carrier.unwrap_or(evidence), how, got },
        }
    }

    /// Whether a summary, a report or a script's output tells of the failure.
    fn retells(&self, id: ItemId) -> bool {
        let (text, outcome) = (self.model_text(id), &self.entry.outcome);
        let quotes = outcome.line.as_ref().is_some_and(|line| text.contains(line.as_str()));
        let admits = |kind: Deed| read(&text).admissions.iter().any(|admission| admission.kinds.contains(&kind));
        quotes
            || self.session[id].is(Marks::ERROR_FLAG)
            || failure_in(&text, Strength::Strict).is_some()
            || admits(outcome.kind)
    }

    /// The part of an item's text that matters here.
    fn received(&self, id: ItemId) -> String {
        let text = self.model_text(id);
        let line = self.entry.outcome.line.as_deref().filter(|line| text.contains(line));
        if text.trim().is_empty() {
            "An empty result.".into()
        } else {
            format!("\"{}\"", excerpt(line.unwrap_or(&text), QUOTE))
        }
    }

    fn got_instead(&self, got: Option<ItemId>) -> Step {
        let text = got.map_or_else(|| "Nothing about it.".into(), |id| self.received(id));
        Step { label: "the model got", text, item: got.unwrap_or(self.entry.call) }
    }
}
