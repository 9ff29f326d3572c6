//! A finding as it is printed, apart from the session that it came from.

use std::io;

use serde::{Serialize, Serializer};

use crate::analysis::expectations::{Outcome, Verdict};
use crate::cli::output::{BOLD, DIM, Output, PLAIN, level_style};
use crate::rules::{Finding, Level};
use crate::session::{Evidence, ItemId, Marks, Session};
use crate::text::brief::counted;
use crate::text::redact::{Known, Redactor};
use crate::text::time::Millis;

const MAX_PLACES: usize = 5;
/// For the formats of CI services, whose readers may not look at stderr.
pub const UNREADABLE: &str = "Some logs could not be read. The standard error of sightline check names them.";

/// The fields of `check --json`.
#[derive(Clone, Serialize)]
pub struct Reported {
    pub rule: &'static str,
    #[serde(serialize_with = "level_word")]
    pub level: Level,
    pub message: String,
    #[serde(flatten)]
    pub place: Place,
    agent: Option<String>,
    pub source: String,
    pub count: usize,
    #[serde(skip)]
    pub cause_key: u64,
    /// The first few places of its repeats.
    #[serde(skip)]
    repeated_at: Vec<String>,
    items: Vec<String>,
    evidence: &'static str,
    cause: Option<&'static str>,
    chain: Vec<Step>,
    pub inherited: bool,
    /// Under `--follow`: a later record has put it right.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
    #[serde(skip)]
    pub time: Option<Millis>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    pub file: String,
    pub line: Option<u32>,
}

#[derive(Clone, Serialize)]
struct Step {
    label: &'static str,
    text: String,
    item: String,
    #[serde(flatten)]
    place: Place,
}

fn level_word<S: Serializer>(level: &Level, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(level.into_str())
}

impl Place {
    fn of(session: &Session, id: ItemId) -> Self {
        Self { file: session.store.name(session[id].file).to_owned(), line: session[id].line() }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl Reported {
    pub fn new(session: &Session, finding: &Finding) -> Self {
        let subject = finding.subject();
        let step = |step: &crate::rules::Step| Step {
            label: step.label,
            text: step.text.clone(),
            item: step.item.to_string(),
            place: Place::of(session, step.item),
        };
        Self {
            rule: finding.rule.name,
            level: finding.level,
            message: finding.message.clone(),
            place: Place::of(session, subject),
            agent: session[session[subject].thread].agent.clone(),
            source: session[finding.source.name].to_owned(),
            count: finding.count(),
            cause_key: finding.cause_key(session),
            repeated_at: finding
                .repeats
                .iter()
                .take(MAX_PLACES)
                .map(|it| session.place(it.subject(), subject))
                .collect(),
            items: finding.items.iter().map(ToString::to_string).collect(),
            evidence: Evidence::word(finding.evidence),
            cause: finding.cause.map(<&str>::from),
            chain: finding.chain.iter().map(step).collect(),
            inherited: session[subject].is(Marks::INHERITED),
            withdrawn: false,
            time: session.time(subject),
        }
    }

    /// What follows the rule's name, in brackets.
    fn notes(&self) -> String {
        let notes = [
            self.agent.as_ref().map(|agent| format!("in {agent}")),
            self.cause.map(|cause| format!("cause: {cause}")),
            (self.evidence == "wire").then(|| "on the wire".to_owned()),
            (self.count > 1).then(|| format!("{} times", self.count)),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) }
    }

    fn repeats(&self) -> Option<String> {
        let more = self.count - 1 - self.repeated_at.len();
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        (self.count > 1).then(|| format!("Again at {}{more}.", self.repeated_at.join(", ")))
    }

    /// The rule and its notes, for a CI service.
    pub fn title(&self) -> String {
        format!("{}{}", self.rule, self.notes())
    }

    /// The message, the repeats and the chain, a line each. They are redacted, since a CI job's output is published.
    pub fn description(&self) -> String {
        let steps = self.chain.iter().map(|step| format!("{}: {}: {}", step.place, step.label, step.text));
        let lines = std::iter::once(self.message.clone()).chain(self.repeats()).chain(steps);
        let redactor = Redactor::new(Known::default());
        lines.map(|line| redactor.redact(&line)).collect::<Vec<_>>().join("\n")
    }

    pub fn print(&self, out: &mut Output) -> io::Result<()> {
        if self.withdrawn {
            return out.line(DIM, format_args!("{}: {} is withdrawn.", self.place, self.rule));
        }
        out.put(PLAIN, format_args!("{}: ", self.place))?.put(level_style(self.level), self.level.into_str())?;
        out.put(BOLD, format_args!(" {}", self.rule))?;
        out.line(DIM, self.notes())?;
        out.paragraph(PLAIN, 2, &self.message)?;
        if let Some(repeats) = self.repeats() {
            out.paragraph(DIM, 2, &repeats)?;
        }
        let near =
            |step: &Step| step.place.line.map_or_else(|| format!("item {}", step.item), |line| format!("line {line}"));
        let place_width = self.chain.iter().map(|step| near(step).len()).max().unwrap_or(0);
        let label_width = self.chain.iter().map(|step| step.label.len()).max().unwrap_or(0);
        let mut file = &self.place.file;
        for step in &self.chain {
            if std::mem::replace(&mut file, &step.place.file) != file {
                out.line(DIM, format_args!("    in {file}:"))?;
            }
            out.put(DIM, format_args!("    {:place_width$}  {:label_width$}  ", near(step), step.label))?
                .line(PLAIN, &step.text)?;
        }
        out.line(PLAIN, "")
    }
}

/// The closing line. `scope` follows the counts: " in 12 logs".
pub fn summary(findings: &[Reported], scope: &str, with_notes: bool, out: &mut Output) -> io::Result<()> {
    let count = |level: Level| (findings.iter().filter(|finding| finding.level == level).count(), level.into_str());
    let counts = [Level::Error, Level::Warning, Level::Note].map(count);
    let counts: Vec<String> =
        counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, word)| counted(count, word)).collect();
    let none = if with_notes { "No findings" } else { "No errors or warnings" };
    out.put(BOLD, format_args!("{}{scope}.", if counts.is_empty() { none.to_owned() } else { counts.join(", ") }))?;
    out.line(DIM, if with_notes { "" } else { " Add --all for notes." })
}

/// "Expectations: 2 met, 1 unmet.", if there are any.
pub fn expectations(outcomes: &[Outcome], out: &mut Output) -> io::Result<()> {
    let count = |verdict: Verdict| {
        let count = outcomes.iter().filter(|outcome| outcome.verdict() == verdict).count();
        (count > 0).then(|| format!("{count} {}", verdict.into_str()))
    };
    let counts: Vec<String> = Verdict::ALL.into_iter().filter_map(count).collect();
    if counts.is_empty() { Ok(()) } else { out.line(PLAIN, format_args!("Expectations: {}.", counts.join(", "))) }
}
