//! Code mode. The model calls a script, the screen draws the calls that the script makes, and no field links the two.

use std::collections::VecDeque;

use memchr::memmem;

use super::output::{Output, refusal};
use super::run::Run;
use crate::session::{Axis, Builder, Caller, Cut, Draft, ItemId, Kind, Marks, Part, Screen, Status, Text};
use crate::text::json::Json;

/// How much of each end of a step's output is looked for in what the script printed.
const PROBE_BYTES: usize = 48;
const MIN_PROBE_BYTES: usize = 8;
/// An output shorter than this is not worth a word if a script prints only part of it.
const MIN_SLICED_BYTES: usize = 256;
/// Bounds the steps that are remembered for a script's output or a later poll.
const MAX_REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Scripts {
    /// Those of the last response that have no output yet, in order.
    open: VecDeque<ItemId>,
    /// The last one, and whether it was still running when it answered.
    last: Option<(ItemId, bool)>,
    is_polling: bool,
    /// The two ends of each long output since the last script answered, and its length.
    outputs: Vec<(Vec<u8>, Vec<u8>, usize)>,
    failures: VecDeque<Failure>,
}

/// A failed step, whose outcome a later script may yet collect.
struct Failure {
    call: ItemId,
    script: Option<ItemId>,
    process: Option<i64>,
}

fn inside(draft: Draft, screen: Screen) -> Draft {
    draft.nested().unmark(Marks::SHOWS_MORE).screen(screen)
}

impl Scripts {
    /// A script starts, or a `wait` takes up one that is still running.
    pub fn begin(&mut self, call: ItemId, name: &str, source: Json, out: &mut Builder) {
        self.open.push_back(call);
        self.is_polling = source.mentions("write_stdin");
        let resumed = self.last.filter(|&(_, is_running)| is_running && name == "wait").map(|(script, _)| script);
        for failure in &mut self.failures {
            let is_polled = |process: i64| source.mentions(&process.to_string());
            let is_collected = self.is_polling && failure.process.take_if(|process| is_polled(*process)).is_some();
            if is_collected || (resumed.is_some() && failure.script == resumed) {
                failure.call = carry(failure.call, call, out);
                failure.script = Some(call);
            }
        }
    }

    /// The script that an event belongs to: the one that is running, or else the last.
    pub fn current(&self) -> Option<ItemId> {
        self.open.front().copied().or(self.last.map(|(script, _)| script))
    }

    pub fn end_response(&mut self) {
        self.open.clear();
    }

    /// An event that belongs to no call of the model's.
    pub fn step(&mut self, id: Json, run: Run, screen: Screen, out: &mut Builder) {
        let script = self.current();
        if script.is_none() {
            let draft = run.result().kind(Kind::Note).axis(Axis::Entry).name(run.name).with(Part::Subject, run.subject);
            let reason = "An event of a call that the log does not hold.";
            out.add(draft.screen(screen).mark(Marks::UNSURE).because(reason));
            return;
        }
        let mut call = run.call();
        if let Some(script) = script.filter(|_| run.status == Status::Refused) {
            let asked = justification(&out.session().read(script, Part::Content)).unwrap_or_default();
            call = call.with(Part::Screen, Text::join([run.arguments.clone(), asked.into()], "\n"));
            // The refusal ends the turn, and the script's stock output can be logged first.
            if let Some(result) =
                out.session().result_of(script).filter(|&result| out.session()[result].status == Status::Missing)
            {
                out.amend(result, |draft| draft.status(Status::Refused));
            }
        }
        let call = out.add(inside(call, screen).with(Part::CallId, id).about(script));
        out.add(inside(run.result(), screen).with(Part::CallId, id).about(call));
        if run.status == Status::Failed {
            self.failures.drain(..self.failures.len().saturating_sub(MAX_REMEMBERED));
            self.failures.push_back(Failure { call, script, process: run.process });
        }
        let output = run.output.escaped();
        if output.len() >= MIN_SLICED_BYTES && !self.open.is_empty() && self.outputs.len() < MAX_REMEMBERED {
            self.outputs.extend(ends(output).map(|(head, tail)| (head.to_vec(), tail.to_vec(), output.len())));
        }
    }

    /// A call that never ran leaves no event, but the error that it throws names it.
    pub fn failed_step(&self, id: Json, output: &Output, out: &mut Builder) {
        let Some((script, name)) = self.current().zip(output.script_error().and_then(missing_tool)) else { return };
        let step = |kind| inside(Draft::new(kind, ""), Screen::Hidden).with(Part::CallId, id);
        let call = out.add(step(Kind::ToolCall).name(name).about(script));
        out.add(step(Kind::ToolResult).with(Part::Content, output.body()).status(Status::NoSuchTool).about(call));
    }

    /// A hook that blocks a step throws its reason. Unlike the script's own errors, that has no stack.
    pub fn hook_reason(&self, output: &Output, out: &Builder) -> Option<String> {
        let error = output.script_error()?;
        let session = out.session();
        if let Some((_, reason)) = error.split_once(" blocked by PreToolUse hook: ") {
            return Some(reason.to_owned());
        }
        let mut since = session[out.thread].after(self.current()?).iter().rev();
        let has_run = since.any(|&id| session[id].caller == Caller::Script && session[id].screen.is_seen());
        (has_run && !error.contains("\n    at ") && refusal(error.as_bytes()).is_none()).then_some(error)
    }

    pub fn finish(&mut self, call: ItemId, result: ItemId, output: &Output, out: &mut Builder) {
        if let Some(at) = self.open.iter().position(|&open| open == call) {
            self.open.remove(at);
        }
        self.last = Some((call, output.status == Status::Running));
        let printed = output.logged.raw();
        let holds = |probe: &[u8]| memmem::find(printed, probe).is_some();
        let is_sliced = |(head, tail, length): &(Vec<u8>, Vec<u8>, usize)| {
            output.body().len() < *length && holds(head) != holds(tail)
        };
        // A poll prints only what is new, and so never the start.
        if !self.is_polling && !out.session()[result].is_cut() && self.outputs.iter().any(is_sliced) {
            out.amend(result, |draft| draft.cut(Cut::Silent));
        }
        self.outputs.clear();
    }
}

fn missing_tool(error: String) -> Option<String> {
    let (name, _) = error.strip_prefix("TypeError: tools.")?.split_once(" is not a function")?;
    (!name.contains(char::is_whitespace)).then(|| name.to_owned())
}

/// What the approval dialog quoted, if the script asks once and in a plain string.
fn justification(source: &str) -> Option<String> {
    let (_, rest) = source.split_once("justification").filter(|(_, rest)| !rest.contains("justification"))?;
    let value = rest.split_once(':')?.1.trim_start();
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    value.split(quote).nth(1).map(str::to_owned)
}

/// Repeats a failed step under the script that collects its outcome, since that is the one that can print it.
fn carry(step: ItemId, script: ItemId, out: &mut Builder) -> ItemId {
    let Some(result) = out.session().result_of(step) else { return step };
    let copy = |id: ItemId, out: &Builder| {
        let session = out.session();
        let item = out.session()[id];
        let parts = [Part::Raw, Part::Content, Part::Screen, Part::Details, Part::CallId, Part::Subject].into_iter();
        let draft = Draft::new(item.kind, "").name(session.name(id).to_owned()).tool(item.tool, "");
        let draft =
            parts.filter(|&part| session.has(id, part)).fold(draft, |new, part| new.with(part, session.text(id, part)));
        inside(
            draft.status(item.status).exit_code(session.exit_code(id).map(i64::from)).mark(item.marks).cut(item.cut),
            item.screen,
        )
    };
    let call = out.add(copy(step, out).about(script));
    out.add(copy(result, out).about(call));
    let reason = "A step whose outcome a later script collects.";
    out.amend(result, |draft| draft.status(Status::Running).exit_code(None).unmark(Marks::ERROR_FLAG).because(reason));
    call
}

/// Plain ASCII from the start and from the end of an escaped text, which reads the same however it is escaped again.
fn ends(escaped: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_plain = |byte: &&u8| byte.is_ascii() && **byte != b'\\';
    let head = &escaped[..escaped.iter().take(PROBE_BYTES).take_while(is_plain).count()];
    let mut rest = escaped;
    while let Some(shorter) = rest.strip_suffix(b"\\n") {
        rest = shorter;
    }
    let (before, tail) = rest.split_at(rest.len() - rest.iter().rev().take(PROBE_BYTES).take_while(is_plain).count());
    let tail = match tail {
        [b'u', _, _, _, _, tail @ ..] | [_, tail @ ..] if before.ends_with(b"\\") => tail,
        _ => tail,
    };
    (head.len().min(tail.len()) >= MIN_PROBE_BYTES).then_some((head, tail))
}
