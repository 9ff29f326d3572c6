//! The words for many sessions at once: a line of totals, and a table for each thing that recurs.

use unicode_width::UnicodeWidthStr;

use super::sources::{kind, plain_name};
use super::{Tone, Words};
use crate::session::Origin;
use crate::survey::{Cause, Figures, SourceFigures, Survey, Tally, Who};
use crate::text::brief::{counted, dollars, excerpt, thousands};
use crate::text::visible::visible;

const NAME_CHARS: usize = 36;

pub struct Table {
    pub title: &'static str,
    /// Those of the figures, which stand first, and then those of the text.
    headings: Vec<&'static str>,
    figures: usize,
    pub rows: Vec<Row>,
    /// What stands for the rows if there are none.
    pub absence: &'static str,
}

pub struct Row {
    cells: Vec<Words>,
    /// What it is about, in a few words.
    pub label: String,
    /// Indexes into the survey's logs.
    pub logs: Vec<usize>,
}

impl Table {
    /// The heading and the first rows, in columns.
    pub fn lines(&self, most: usize) -> Vec<Words> {
        let heading: Vec<Words> = self.headings.iter().map(|&it| Words::new(Tone::Muted, it)).collect();
        let rows = || [&heading].into_iter().chain(self.rows.iter().take(most).map(|row| &row.cells));
        let width = |cell: &Words| visible(&cell.to_string()).width();
        let widths: Vec<usize> =
            (0..heading.len()).map(|at| rows().map(|row| width(&row[at])).max().unwrap_or(0)).collect();
        let cell = |(at, cell): (usize, &Words)| {
            let padding = Words::new(Tone::Plain, " ".repeat(widths[at] - width(cell)));
            match at {
                _ if at < self.figures => padding.then(cell.clone()),
                _ if at + 1 == widths.len() => cell.clone(),
                _ => cell.clone().then(padding),
            }
        };
        rows().map(|row| Words::join(row.iter().enumerate().map(cell), "  ")).collect()
    }
}

/// "249 sessions · 9,120 requests · …"
pub fn totals(survey: &Survey) -> Words {
    let Figures { requests, calls, failures, usage, .. } = survey.figures();
    let counts = [
        counted(survey.sessions(), "session"),
        counted(requests, "request"),
        counted(calls, "call"),
        counted(failures, "failure"),
    ];
    let figures = counts.into_iter().chain(super::overview::usage_figures(usage));
    Words::join(figures.map(|text| Words::new(Tone::Plain, text)), " · ")
}

/// What the totals leave out, if anything.
pub fn caveat(survey: &Survey) -> Option<String> {
    let shared: usize = survey.digests().map(|log| log.shared_requests).sum();
    (shared > 0).then(|| format!("Counted once: {} that another log has too.", counted(shared, "request")))
}

pub fn tables(survey: &Survey) -> Vec<Table> {
    vec![
        recurring_failures(survey),
        by_tokens(&survey.sources()),
        by_failures(&survey.failing_sources()),
        findings(survey),
        unused_tools(survey),
        groups("By harness", "harness", survey.by(|log| log.harness)),
        groups("By project", "project", survey.by(|log| log.cwd.as_deref().unwrap_or("unknown"))),
    ]
}

fn figure(value: impl ToString) -> Words {
    Words::new(Tone::Plain, value.to_string())
}

fn short_name(who: &Who) -> String {
    excerpt(&plain_name(who.origin, &who.name, None), NAME_CHARS)
}

fn source(who: &Who) -> Words {
    let name = short_name(who);
    let is_plain =
        matches!(who.origin, Origin::User | Origin::Model | Origin::Tool) || name.ends_with(kind(who.origin));
    Words::new(Tone::Muted, if is_plain { String::new() } else { format!("{} ", kind(who.origin)) })
        .with(Tone::Name, name)
}

fn row<K, V>(tally: &Tally<K, V>, label: String, cells: Vec<Words>) -> Row {
    Row { cells, label, logs: tally.logs.clone() }
}

fn recurring_failures(survey: &Survey) -> Table {
    let mut causes = survey.causes(false);
    causes.retain(|it| it.value.1 > 1);
    let line = |it: &Tally<_, _>| {
        let (cause, count): (&Cause, usize) = it.value;
        let cells =
            vec![figure(count), figure(it.sessions), source(&cause.source), Words::new(Tone::Plain, &*cause.text)];
        row(it, cause.text.clone(), cells)
    };
    Table {
        title: "Failures that recur",
        headings: vec!["times", "sessions", "source", "the first one's error"],
        figures: 2,
        rows: causes.iter().map(line).collect(),
        absence: "none",
    }
}

fn by_tokens(sources: &[Tally<&Who, SourceFigures>]) -> Table {
    let all: u64 = sources.iter().map(|it| it.value.total_tokens).sum();
    let line = |it: &Tally<&Who, SourceFigures>| {
        let used = it.value;
        let name = source(it.key).with(Tone::Hidden, if used.is_seen { "" } else { "  hidden" });
        let each = used.total_tokens / used.requests.max(1) as u64;
        let share = format!("{}%", used.total_tokens * 100 / all);
        let cells = vec![
            figure(thousands(used.total_tokens)),
            figure(share),
            figure(thousands(each)),
            figure(it.sessions),
            name,
        ];
        row(it, short_name(it.key), cells)
    };
    Table {
        title: "Sources by tokens, estimated",
        headings: vec!["in total", "share", "a request", "sessions", "source"],
        figures: 4,
        rows: sources.iter().filter(|it| it.value.total_tokens > 0).map(line).collect(),
        absence: "no request",
    }
}

fn by_failures(sources: &[Tally<&Who, usize>]) -> Table {
    let line = |it: &Tally<&Who, usize>| {
        row(it, short_name(it.key), vec![figure(it.value), figure(it.sessions), source(it.key)])
    };
    Table {
        title: "Sources by failures",
        headings: vec!["failed", "sessions", "source"],
        figures: 2,
        rows: sources.iter().map(line).collect(),
        absence: "none failed",
    }
}

fn findings(survey: &Survey) -> Table {
    let line = |it: &Tally<_, (&Cause, usize)>| {
        let (cause, count) = it.value;
        let (rule, level) = cause.rule?;
        let author =
            if cause.source.origin == Origin::Model { Words::new(Tone::Name, "model") } else { source(&cause.source) };
        let name = Words::new(level.into(), format!("{} {rule}", level.mark()));
        let cells =
            vec![figure(count), figure(it.sessions), name, author, Words::new(Tone::Muted, excerpt(&cause.text, 200))];
        Some(row(it, format!("{rule}, {}", short_name(&cause.source)), cells))
    };
    Table {
        title: "Findings",
        headings: vec!["times", "sessions", "rule", "source", "the first"],
        figures: 2,
        rows: survey.causes(true).iter().filter_map(line).collect(),
        absence: "no errors or warnings",
    }
}

fn unused_tools(survey: &Survey) -> Table {
    let line =
        |it: &Tally<&str, ()>| row(it, it.key.to_owned(), vec![figure(it.sessions), Words::new(Tone::Name, it.key)]);
    let is_known = survey.digests().any(|log| log.tools.iter().any(|tool| tool.is_offered));
    Table {
        title: "Offered and never used",
        headings: vec!["sessions", "tool"],
        figures: 1,
        rows: survey.unused_tools().iter().map(line).collect(),
        absence: if is_known { "none" } else { "no log lists the tools on offer" },
    }
}

fn groups(title: &'static str, heading: &'static str, all: Vec<Tally<&str, Figures>>) -> Table {
    let line = |it: &Tally<&str, Figures>| {
        let Figures { requests, failures, usage, .. } = it.value;
        let tokens = if usage.input > 0 { thousands(usage.input) } else { "-".into() };
        let cost = usage.cost.filter(|&cost| cost > 0.0).map_or("-".into(), dollars);
        let cells = vec![
            figure(it.sessions),
            figure(requests),
            figure(failures),
            figure(tokens),
            figure(cost),
            Words::new(Tone::Name, it.key),
        ];
        row(it, it.key.to_owned(), cells)
    };
    let headings = vec!["sessions", "requests", "failures", "tokens in", "cost", heading];
    Table { title, headings, figures: 5, rows: all.iter().map(line).collect(), absence: "none" }
}
