//! Gathers lines into records. A record is what one call of a logger wrote: a line, and its fields or its stack trace.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::facts::Facts;
use super::file::Span;
use super::pattern;
use super::report::{Level, TRACE};
use super::stamp::Stamp;

/// Lines past this bound stay with their record, and are not searched.
const MAX_RECORD_BYTES: usize = 64 << 10;

/// What a collector puts before every line, those of a stack trace too. `source` tells interleaved programs apart.
static COLLECTORS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // docker compose, foreman, pm2
        r"^(?:\d\d:\d\d:\d\d\ )? (?<source> (?:\d+\|)? [a-z][\w.-]* ) \ +\|(?:\ |$)",
        // kubectl logs --prefix
        r"^\[(?<source> pod/\S+ )\]\ ",
        // journalctl, syslog, Heroku
        r"^(?: [A-Z][a-z]{2}\ +\d\d?\ [\d:.]{8,15} | \d{4}-\d\d-\d\dT\S+ )
          \ (?<source> (?:[a-z\d][\w.-]*\ )? [\w./@-]+ \[(?:\d+|[a-z]+\.\d+)\] ):(?:\ |$)",
        // A container runtime's own file
        r"^\d{4}-\d\d-\d\dT\S+\ std(?:out|err)\ [FP](?:\ |$)",
        // docker logs --timestamps
        r"^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}Z(?:\ |$)",
    ]
    .map(pattern)
});

/// A line at the margin that goes on with a stack trace or a value.
static SEQUEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?: Caused\ by: | During\ handling\ of | The\ above\ exception | goroutine\ \d | [│╰] | [}\]],?$ )")
});

/// An indented line that opens a record all the same, since its logger pads the level or leaves out a repeated time.
static PADDED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s+(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL)\s"));

#[derive(Default)]
pub struct Record {
    pub spans: Vec<Span>,
    /// The lines without colours and collectors' prefixes.
    pub text: String,
    /// The time that a collector gave the first line.
    pub stamp: Option<Stamp>,
    /// Whether it has been handed out as it stood, and so must not grow.
    is_flushed: bool,
    /// Whether the last line was a frame of a Python traceback, which the exception follows at the margin.
    awaits_exception: bool,
    has_trace: bool,
    /// Go prints the functions of a stack at the margin.
    has_goroutine: bool,
}

#[derive(Default)]
pub struct Records {
    /// Each program's last record.
    open: HashMap<String, Record>,
    /// Whether a record has grown after it was handed out.
    pub is_outdated: bool,
}

impl Records {
    /// Takes a line, and returns the record that it closes.
    pub fn push(&mut self, span: Span, line: &str) -> Option<Record> {
        let plain = anstream::adapter::strip_str(line).to_string();
        let mut body = plain.trim_start_matches(['\u{FEFF}', '\0']).trim_end();
        let mut source = "";
        let mut stamp = None;
        for collector in &*COLLECTORS {
            let Some(prefix) = collector.captures(body) else { continue };
            let name = prefix.name("source").map(|name| name.as_str());
            // Some loggers set their level off with a bar.
            if name.and_then(Level::of).is_some() {
                continue;
            }
            source = name.unwrap_or(source);
            stamp = stamp.or_else(|| Some(Stamp::find(&prefix[0])?.0));
            body = &body[prefix[0].len()..];
        }
        if body.is_empty() {
            return None;
        }
        let record = self.open.entry(source.to_owned()).or_default();
        let is_new = record.spans.is_empty() || !record.goes_on_with(body);
        let closed = is_new.then(|| std::mem::replace(record, Record { stamp, ..Record::default() }));
        self.is_outdated |= record.is_flushed;
        record.push(span, body);
        closed.filter(|closed| !closed.is_flushed && !closed.spans.is_empty())
    }

    /// The records that are still open and have not been handed out, now that the log has no more.
    pub fn flush(&mut self) -> impl Iterator<Item = &Record> {
        self.open
            .values_mut()
            .filter_map(|record| (!std::mem::replace(&mut record.is_flushed, true)).then_some(&*record))
    }
}

impl Record {
    pub fn facts(&self) -> Facts {
        Facts::of(&self.text, self.stamp)
    }

    fn goes_on_with(&self, line: &str) -> bool {
        if line.starts_with([' ', '\t']) {
            return !PADDED.is_match(line);
        }
        // A trace after a record that tells of no trouble was printed by something else.
        let is_its_trace = || TRACE.is_match(line) && !self.has_trace && self.facts().tells_of_trouble;
        let is_chained = self.text.ends_with("exception occurred:") || self.text.ends_with("following exception:");
        let is_exception = self.awaits_exception && Stamp::find(line).is_none() && !line.starts_with('{');
        let is_go_frame = self.has_goroutine && line.ends_with(')') && Stamp::find(line).is_none();
        is_exception || is_chained || is_go_frame || SEQUEL.is_match(line) || is_its_trace()
    }

    fn push(&mut self, span: Span, line: &str) {
        let is_indented = line.starts_with(' ');
        self.awaits_exception =
            line.starts_with("  File \"") || line.starts_with('╰') || self.awaits_exception && is_indented;
        self.has_trace |= TRACE.is_match(line);
        self.has_goroutine |= line.starts_with("goroutine ");
        if self.text.len() < MAX_RECORD_BYTES {
            self.text.extend(self.spans.first().map(|_| '\n'));
            self.text.push_str(line);
        }
        self.spans.push(span);
    }
}
