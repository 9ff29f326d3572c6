//! Findings as they are shown: each cause once, and each of its occurrences on its own row.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;

use super::item::{opening, size};
use crate::rules::{Finding, Level};
use crate::session::{ItemId, Origin, Session};
use crate::text::brief::excerpt;

/// One time that a cause showed itself. It reads as the finding of that time.
#[derive(Clone)]
pub struct Occurrence {
    /// The finding that stands for its cause.
    pub group: Arc<Finding>,
    /// 0 for the first.
    pub number: usize,
}

impl Occurrence {
    /// All of a cause, in the order of their subjects.
    pub fn all(cause: &Arc<Finding>) -> impl Iterator<Item = Self> {
        (0..cause.count()).map(|number| Self { group: cause.clone(), number })
    }
}

impl Deref for Occurrence {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        self.number.checked_sub(1).map_or(&self.group, |index| &self.group.repeats[index])
    }
}

#[derive(Default)]
pub struct Findings {
    /// In the order of their first subjects.
    pub causes: Arc<[Arc<Finding>]>,
    /// By subject, gravest first.
    occurrences: HashMap<ItemId, Vec<Occurrence>>,
}

impl Findings {
    pub fn new(causes: Arc<[Arc<Finding>]>) -> Self {
        let mut occurrences: HashMap<ItemId, Vec<Occurrence>> = HashMap::default();
        for occurrence in causes.iter().flat_map(Occurrence::all) {
            occurrences.entry(occurrence.subject()).or_default().push(occurrence);
        }
        occurrences.values_mut().for_each(|found| found.sort_by_key(|occurrence| Reverse(occurrence.level)));
        Self { causes, occurrences }
    }

    /// The occurrences whose subject is this item, gravest first.
    pub fn about(&self, id: ItemId) -> &[Occurrence] {
        self.occurrences.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The rule of the item's gravest error or warning.
    pub fn alarm(&self, id: ItemId) -> Option<&'static str> {
        self.about(id).first().filter(|found| found.level != Level::Note).map(|found| found.rule.name)
    }

    /// The first item whose alarm is not what it was in `earlier`.
    pub fn changed_since(&self, earlier: &Self) -> Option<ItemId> {
        let subjects = self.occurrences.keys().chain(earlier.occurrences.keys()).copied();
        subjects.filter(|&id| self.alarm(id) != earlier.alarm(id)).min()
    }
}

/// The badges of a row: the first finding of each rule, with the rule's name in words.
pub fn badges<'a>(found: impl IntoIterator<Item = &'a Occurrence>) -> Vec<(&'a Finding, String)> {
    let mut badges: Vec<(&Finding, String)> = Vec::new();
    for finding in found {
        if badges.iter().all(|(other, _)| other.rule != finding.rule) {
            badges.push((finding, finding.rule.name.replace('-', " ")));
        }
    }
    badges
}

/// What a line of a list says of a finding after its rule and source. Hidden text shows its size and its own words,
/// since its messages all read alike.
pub fn gist(session: &Session, finding: &Finding) -> String {
    const MESSAGE_CHARS: usize = 300;
    let id = finding.subject();
    match finding.rule.name {
        "hidden-but-sent" => {
            let all = finding.occurrences().map(Finding::subject);
            format!("{}: {}", size(session, all), opening(session, id))
        }
        _ => excerpt(&finding.message, MESSAGE_CHARS),
    }
}

/// How often, and from which source: "×140 hook map-index", "tool Bash", "model". `name` is that of its source.
pub fn count_and_source(finding: &Finding, count: usize, name: &str) -> String {
    let times = if count > 1 { format!("×{count} ") } else { String::new() };
    let origin = finding.source.origin.word();
    // A fault of the log as a whole is one finding, whoever wrote the records.
    if count > 1 && finding.occurrences().take(count).any(|other| other.source != finding.source) {
        format!("{times}several sources")
    } else if name == origin || matches!(finding.source.origin, Origin::User | Origin::Model) {
        format!("{times}{origin}")
    } else if name.ends_with(origin) {
        format!("{times}{name}")
    } else {
        format!("{times}{origin} {name}")
    }
}
