//! What both formats say in the same words: the verdict, the facts, the tools and the limits of it all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Postmortem;
use crate::analysis::tools::{Inventory, ToolUse, inventory};
use crate::rules::{Cause, Level, RULES};
use crate::session::{Evidence, ItemId, Request, ThreadId};
use crate::text::brief::counted;
use crate::view::Words;
use crate::view::tools::{control, counts, is_idle, offer};

const MAX_NAMES: usize = 4;

/// Holds no text from the log.
pub struct Verdict {
    /// Of the gravest error or warning.
    pub level: Option<Level>,
    pub headline: String,
    pub reason: &'static str,
}

/// A tool that was called or held back. The name is clean.
pub struct ToolRow {
    pub name: String,
    pub offered: String,
    /// Called, failed, and blocked or refused.
    pub counts: [usize; 3],
    pub control: String,
    /// What shows how it was held back.
    pub witness: Option<ItemId>,
    pub first: Option<ItemId>,
}

pub const TOOL_COLUMNS: [&str; 6] = ["Tool", "Offered", "Called", "Failed", "Blocked", "Held back"];

impl Postmortem<'_> {
    pub(super) fn verdict(&self) -> Verdict {
        let level = self.families.first().map(|family| family.level).filter(|&level| level > Level::Note);
        let gravest = || self.findings.causes.iter().filter(|finding| Some(finding.level) == level);
        let has = |rules: &[&str]| gravest().any(|finding| rules.contains(&finding.rule.name));
        let blames = |cause| gravest().any(|finding| finding.cause == Some(cause));
        let (headline, reason) = match level {
            _ if has(&["false-success"]) => (
                "The agent claimed a success that the evidence does not bear out.".into(),
                match (blames(Cause::Harness), blames(Cause::Model)) {
                    (true, true) => {
                        "Both are to blame: the harness kept some of the evidence from the model, and the model spoke against the rest."
                    }
                    (true, false) => "The harness is to blame: what really happened was not in the model's context.",
                    (false, true) => "The model is to blame: what really happened was in its context.",
                    (false, false) => "The log does not show whether what really happened was in the model's context.",
                },
            ),
            _ if has(&["dropped-failure"]) => {
                ("A failure never reached the model.".into(), "The harness knew of it, and did not pass it on.")
            }
            _ if has(&["flag-lost"]) => (
                "A failure reached the model without its error flag.".into(),
                "The harness marked the result as an error, and the request did not carry that mark.",
            ),
            Some(Level::Error) => (format!("The session has {}.", counted(self.count(Level::Error), "error")), ""),
            Some(_) => (format!("No errors, and {} to look at.", counted(self.count(Level::Warning), "warning")), ""),
            None => (
                "No errors or warnings.".into(),
                "The audit at the end says what this session put to the test, and what it did not.",
            ),
        };
        Verdict { level, headline, reason }
    }

    fn count(&self, level: Level) -> usize {
        self.findings.causes.iter().filter(|cause| cause.level == level).count()
    }

    /// `2 errors`, for each level that has findings.
    pub(super) fn counts(&self) -> impl Iterator<Item = (Level, String)> {
        let counts = [Level::Error, Level::Warning, Level::Note].map(|level| (level, self.count(level)));
        counts
            .into_iter()
            .filter(|&(_, count)| count > 0)
            .map(|(level, count)| (level, counted(count, level.into_str())))
    }

    fn requests(&self) -> impl Iterator<Item = &Request> {
        self.threads().flat_map(|thread| self.session[thread].requests())
    }

    /// Calls, requests, time, tokens and cost. It holds no text from the log.
    pub(super) fn totals(&self) -> String {
        Words::join(self.digest.overview.totals.iter().cloned(), " · ").to_string()
    }

    /// Labels, and their clean values.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let session = self.session;
        let about = &self.session.about;
        let models: BTreeSet<&str> = self.requests().map(|request| &session[request.model]).collect();
        let models: Vec<&str> = models.into_iter().filter(|model| !model.is_empty()).collect();
        let files: Vec<&str> = session.store.files().map(|file| session.store.name(file)).collect();
        let start = session.ids().take(100).find_map(|id| jiff::Timestamp::from_millisecond(session.time(id)?).ok());
        let text = |value: &Option<String>| self.clean(value.as_deref().unwrap_or_default(), 300);
        let facts = [
            ("Harness", format!("{} {}", about.harness, text(&about.version)).trim().to_owned()),
            ("Model", self.listed(&models, MAX_NAMES)),
            ("Started", start.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()).unwrap_or_default()),
            ("Session", text(&about.id)),
            ("Folder", text(&about.cwd)),
            ("Read from", self.listed(&files, MAX_NAMES)),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Names from the log, clean: `a, b and 3 more`.
    pub(super) fn listed(&self, names: &[&str], most: usize) -> String {
        let listed = names.iter().take(most).map(|name| self.clean(name, 300)).collect::<Vec<_>>().join(", ");
        if names.len() > most { format!("{listed} and {} more", names.len() - most) } else { listed }
    }

    /// What the report rests on and cannot tell, in sentences that hold no text from the log.
    pub(super) fn caveats(&self) -> Vec<String> {
        let seen = self.requests().filter(|request| request.evidence == Evidence::Wire).count();
        let derived = "worked out from the log by the harness's known rules. An extension can change a request and leave no trace; a capture by `sightline record` is proof.";
        let mut caveats = vec![match self.requests().count() {
            _ if seen == 0 => format!("What the model got is {derived}"),
            all if all == seen => "Every request was seen as it was sent, so what the model got is exact.".into(),
            all => format!("Of {all} requests, the inputs show {seen} as sent. The rest are {derived}"),
        }];
        caveats.extend(self.session.about.caveats.iter().map(str::to_owned));
        caveats.extend(self.session.unknown_caveat());
        if self.threads().count() < self.session.threads().count() {
            caveats.push("This report covers one of the session's agents.".into());
        }
        let changed = RULES
            .iter()
            .map(|rule| (rule, self.options.levels.of(rule)))
            .filter(|(rule, level)| *level != Some(rule.level));
        let changed: Vec<String> =
            changed.map(|(rule, level)| format!("{} is {}", rule.name, level.map_or("off", <&str>::from))).collect();
        if !changed.is_empty() {
            caveats.push(format!("Levels were changed, except for the audit: {}.", changed.join(", ")));
        }
        caveats.push(match self.options.redact {
            true => "Secrets, e-mail addresses and the names in home paths are redacted. A secret that is an ordinary word, with nothing beside it to say so, is missed.".into(),
            false => "Nothing is redacted: this report may hold secrets.".into(),
        });
        caveats
    }

    /// The tools that were called or held back, most used first, and the whole inventory.
    pub(super) fn tools(&self, thread: ThreadId) -> (Vec<ToolRow>, Inventory) {
        let inventory = inventory(self.session, &self.analysis, thread);
        let mut used: Vec<&ToolUse> = inventory.tools.iter().filter(|tool| !is_idle(tool)).collect();
        used.sort_by_key(|tool| Reverse(tool.called));
        (used.into_iter().map(|tool| self.tool_row(tool, &inventory)).collect(), inventory)
    }

    fn tool_row(&self, tool: &ToolUse, inventory: &Inventory) -> ToolRow {
        let offered = offer(tool, tool.was_offered(inventory));
        let (control, witness) = control(tool);
        ToolRow { name: self.name(&tool.name), offered, counts: counts(tool), control, witness, first: tool.first }
    }
}

pub fn basis(evidence: Option<Evidence>) -> &'static str {
    evidence.map_or("delivery unknown", Evidence::phrase)
}
