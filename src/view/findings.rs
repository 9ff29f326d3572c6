//! Findings as they are shown: each cause once, and each of its occurrences on its own row.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Arc;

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

/// Flat lists, since a live view makes them anew at every change, and a long log can have 100,000 occurrences.
#[derive(Default)]
pub struct Findings {
    /// In the order of their first subjects.
    pub causes: Arc<[Arc<Finding>]>,
    /// In the order of their subjects, and for one subject gravest first.
    occurrences: Vec<Occurrence>,
    /// The subject of each of those.
    subjects: Vec<ItemId>,
    /// The rule of each item's gravest error or warning, in the order of the items.
    alarms: Vec<(ItemId, &'static str)>,
}

impl Findings {
    pub fn new(causes: Arc<[Arc<Finding>]>) -> Self {
        let keyed = |found: Occurrence| ((found.subject(), Reverse(found.group.level)), found);
        let mut all: Vec<_> = causes.iter().flat_map(Occurrence::all).map(keyed).collect();
        all.sort_by_key(|(key, _)| *key);
        let (subjects, occurrences): (Vec<_>, Vec<_>) = all.into_iter().map(|((id, _), found)| (id, found)).unzip();
        let grave = subjects.iter().zip(&occurrences).filter(|(_, found)| found.group.level != Level::Note);
        let mut alarms: Vec<_> = grave.map(|(&id, found)| (id, found.group.rule.name)).collect();
        alarms.dedup_by_key(|(id, _)| *id);
        Self { causes, occurrences, subjects, alarms }
    }

    /// The occurrences whose subject is this item, gravest first.
    pub fn about(&self, id: ItemId) -> &[Occurrence] {
        let start = self.subjects.partition_point(|&other| other < id);
        let count = self.subjects[start..].iter().take_while(|&&other| other == id).count();
        &self.occurrences[start..start + count]
    }

    /// The rule of the item's gravest error or warning.
    pub fn alarm(&self, id: ItemId) -> Option<&'static str> {
        self.alarms.binary_search_by_key(&id, |&(other, _)| other).ok().map(|at| self.alarms[at].1)
    }

    /// The first item whose alarm is not what it was in `earlier`.
    pub fn changed_since(&self, earlier: &Self) -> Option<ItemId> {
        let same = self.alarms.iter().zip(&earlier.alarms).take_while(|(now, then)| now == then).count();
        [self, earlier].into_iter().filter_map(|findings| findings.alarms.get(same)).map(|&(id, _)| id).min()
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
    let origin = finding.source.origin.into_str();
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
