//! A server's own log, in which a failure may be the only trace of what a call did.

mod arguments;
mod calls;
mod facts;
mod fields;
mod file;
mod joiner;
mod logfmt;
mod matching;
mod record;
mod report;
mod stamp;
#[cfg(test)]
mod tests;
mod zone;

use std::collections::VecDeque;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::{Regex, RegexBuilder};

use crate::session::{
    About, Builder, Draft, Gate, ItemId, Kind, Marks, Mirror, Part, Place, ServerLines, Session, Status, Text, ThreadId,
};
use crate::source::{FileId, Store};
use crate::text::brief::counted;
use crate::text::time::Millis;
use crate::text::visible::COLOUR_CODE;
pub use file::ServerLog;
use file::Span;
use joiner::{Entry, Joiner};
use matching::Match;
use report::Report;
use stamp::{MINUTE, Stamp};
use zone::Zone;

const JOINED: &str = "A line of the server's log about this call. Neither user nor model gets it.";
const AMBIGUOUS: &str = "A line of the server's log that may be about more than one call, or about another user's.";
const FOREIGN: &str = "A line of the server's log about another conversation's call.";
const UNRELATED: &str = "A line of the server's log that names no call of this session.";
const UNKNOWN_ZONE: &str = "The times in the server's log name no zone, and the session's calls do not settle it, so no \
    line was joined by its time. Log times with their zone.";
/// A longer line is shown as it is stored.
const MAX_TIDIED_BYTES: usize = 16 << 10;

/// Other control sequences stay in what is shown, where they are drawn as text.
static COLOURS: LazyLock<Regex> = LazyLock::new(|| pattern(COLOUR_CODE));

/// Compiles a constant pattern, with free spacing. Word boundaries are ASCII, which keeps other text on the fast path.
fn pattern(source: &str) -> Regex {
    let source = source.replace(r"\b", r"(?-u:\b)").replace(r"\B", r"(?-u:\B)");
    let source = source.replace(r"\w", "[[:word:]]").replace(r"\W", "[[:^word:]]").replace(r"\d", "[0-9]");
    RegexBuilder::new(&source)
        .ignore_whitespace(true)
        .build()
        .expect("the pattern is built in, and the tests compile it")
}

/// The server's records in one joined session, while they wait for their places.
#[derive(Default)]
pub(super) struct PendingLines {
    joiner: Joiner,
    file: Option<FileId>,
    /// How many records have been taken.
    count: usize,
    /// By the log's call, while that has no copy. The numbers keep the order.
    waiting: HashMap<ItemId, Vec<(usize, Entry)>>,
    due: Vec<(ItemId, (usize, Entry))>,
    /// Records about no call.
    loose: VecDeque<Entry>,
    /// By call, the line that says it failed, and the number that it gives that attempt.
    failures: HashMap<ItemId, (ItemId, Option<u32>)>,
    lines: ServerLines,
    ambiguous: usize,
    foreign: usize,
}

impl PendingLines {
    /// Takes up new calls and lines. Returns whether something has turned up that changes what an earlier line means.
    pub fn update(&mut self, server: &ServerLog, log: &Session, mirror: &Mirror, store: &Store) -> bool {
        self.file = Some(server.file);
        for entry in self.joiner.update(server, log, store) {
            self.count += 1;
            self.tally(&entry);
            let (Match::Call(call) | Match::Contests(call)) = entry.found else {
                self.loose.push_back(entry);
                continue;
            };
            let call = self.joiner.call(call);
            match mirror.copy_of(call) {
                Some(_) => self.due.push((call, (self.count, entry))),
                None => self.waiting.entry(call).or_default().push((self.count, entry)),
            }
        }
        self.joiner.is_outdated
    }

    fn tally(&mut self, entry: &Entry) {
        let lines = entry.spans.len();
        self.lines.total += lines;
        match entry.found {
            Match::Call(_) => self.lines.joined += lines,
            Match::Contests(_) | Match::Ambiguous => self.ambiguous += lines,
            Match::Foreign => self.foreign += lines,
            Match::Unrelated => {}
        }
    }

    /// Says how many lines joined, and why others did not.
    pub fn summarise(&self, about: &mut About) {
        if self.file.is_none() {
            return;
        }
        about.server_lines = Some(self.lines);
        let mut caveat = self.lines.sentence();
        if self.foreign > 0 {
            caveat += &format!(" Of other conversations: {}.", counted(self.foreign, "line"));
        }
        if self.ambiguous > 0 {
            let lines = counted(self.ambiguous, "line");
            caveat += &format!(" Ambiguous, and so not joined: {lines}. Log each call's id to settle those.");
        }
        match self.joiner.zone {
            Zone::Ambiguous => caveat.extend([" ", UNKNOWN_ZONE]),
            Zone::Found(offset) => {
                let sign = if offset < 0 { '-' } else { '+' };
                let minutes = offset.abs() / MINUTE;
                let zone = format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60);
                caveat += &format!(" Its times name no zone, and fit the calls as {zone}.");
            }
            Zone::Untested => {}
        }
        about.caveats.insert(caveat);
    }

    /// An item of the log has been copied, so the lines about it can follow.
    pub fn copied(&mut self, id: ItemId) {
        self.due.extend(self.waiting.remove(&id).into_iter().flatten().map(|entry| (id, entry)));
    }

    /// Adds the lines about calls that have been copied.
    pub fn add_due(&mut self, mirror: &Mirror, out: &mut Builder) {
        self.due.sort_by_key(|(_, (number, _))| *number);
        for (call, (_, entry)) in std::mem::take(&mut self.due) {
            let Some(call) = mirror.copy_of(call) else { continue };
            out.thread = out.session()[call].thread;
            let is_contested = matches!(entry.found, Match::Contests(_));
            let failed_attempt = self.failures.get(&call).and_then(|&(_, attempt)| attempt);
            let is_later_attempt = failed_attempt.is_some() && entry.attempt > failed_attempt;
            let withdraws =
                is_contested || is_later_attempt || matches!(entry.report, Report::Worked | Report::Retrying);
            if let Some((failure, _)) = withdraws.then(|| self.failures.remove(&call)).flatten() {
                out.amend(failure, |draft| draft.status(Status::None).mark(Marks::ROUTINE));
            }
            match is_contested {
                true => self.add_unjoined(&entry, out),
                false => self.add_joined(&entry, call, out),
            }
        }
    }

    fn add_joined(&mut self, entry: &Entry, call: ItemId, out: &mut Builder) {
        let status = match entry.report {
            Report::Failed if !self.failures.contains_key(&call) => Status::Failed,
            Report::Refused => Status::Refused,
            _ => Status::None,
        };
        // A result that is not on record, as after a gap in a capture, may have passed the line on.
        let is_unsure = out.session()[call].is(Marks::RESULT_UNLOGGED);
        let first = self.add(entry, out, |draft| draft.about(call).mark_if(is_unsure, Marks::UNSURE).because(JOINED));
        if status != Status::None {
            out.amend(first, |draft| draft.status(status).mark(Marks::OUTCOME));
        }
        if status == Status::Failed {
            self.failures.insert(call, (first, entry.attempt));
        }
        let has_run = matches!(entry.report, Report::Ungated | Report::Started | Report::Worked | Report::Finished);
        if entry.report == Report::Approved {
            out.set_gate(call, Gate::Approved);
        } else if has_run && out.session()[call].gate() != Gate::Approved {
            out.set_gate(call, Gate::Ungated);
        }
    }

    /// Adds the lines about no call that are from before a time.
    pub fn add_loose(&mut self, until: Millis, out: &mut Builder) {
        while let Some(entry) = self.loose.pop_front_if(|entry| entry.time.is_none_or(|time| time.from < until)) {
            out.thread = ThreadId::MAIN;
            self.add_unjoined(&entry, out);
        }
    }

    fn add_unjoined(&self, entry: &Entry, out: &mut Builder) {
        let reason = match entry.found {
            Match::Foreign => FOREIGN,
            Match::Unrelated => UNRELATED,
            _ => AMBIGUOUS,
        };
        let is_routine = entry.report != Report::Failed || entry.found == Match::Foreign;
        self.add(entry, out, |draft| draft.mark_if(is_routine, Marks::ROUTINE).because(reason));
    }

    /// Adds an item for each line of a record, or one for all of a JSON record, and returns the first.
    fn add(&self, entry: &Entry, out: &mut Builder, describe: impl Fn(Draft<'static>) -> Draft<'static>) -> ItemId {
        let file = self.file.unwrap_or_default();
        let stored = |span: &Span| Text::stored(file.address(span.offset), span.length);
        let first = ItemId::at(out.session().len());
        let shown = if entry.message.is_some() { &entry.spans[..1] } else { &entry.spans[..] };
        for span in shown {
            let draft = match &entry.message {
                Some(message) => {
                    let whole = Text::join(entry.spans.iter().map(stored), "\n");
                    Draft::new(Kind::Note, message.clone()).with(Part::Details, whole.clone()).with(Part::Raw, whole)
                }
                None => Draft::new(Kind::Note, tidy(file, *span, &out.session().store)),
            };
            out.place = Place { file, line: span.number, raw: stored(span), time: entry.time.map(|time| time.from) };
            out.add(describe(draft.name("server log").mark(Marks::SERVER_LOG)));
        }
        first
    }
}

/// A line without its colours and its leading time.
fn tidy(file: FileId, span: Span, store: &Store) -> Text {
    let address = file.address(span.offset);
    let raw = Text::stored(address, span.length);
    if span.length > MAX_TIDIED_BYTES {
        return raw;
    }
    let whole = raw.read(store);
    let plain = COLOURS.replace_all(whole.trim_end(), "");
    let leading = Stamp::find(&plain)
        .map(|(_, range)| range)
        .filter(|range| plain[..range.start].trim_start_matches('[').is_empty());
    let rest =
        leading.map(|range| plain[range.end..].trim_start_matches(['-', '|', ' '])).filter(|rest| !rest.is_empty());
    let start = rest.map_or(0, |rest| plain.len() - rest.len());
    // Positions in the decoded text are those in the file unless it has colours or invalid bytes.
    match whole.len() == span.length && whole.starts_with(&*plain) {
        true => Text::stored(address + start as u64, plain.len() - start),
        false => plain[start..].to_owned().into(),
    }
}
