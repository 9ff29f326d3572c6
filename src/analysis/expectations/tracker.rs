//! Reads each item once, and keeps those that bear on each expectation. Verdicts come from that index.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Content, Expectation, Frequency, Growth, Outcome, Scope, called, names, offered, sent};
use crate::analysis::sources::group_of;
use crate::session::{ItemId, Kind, Marks, Needle, Part, Role, Session, Source};

/// An item that bears on an expectation: it holds the text, is from the source, or calls or defines the tool.
#[derive(Clone, Copy)]
pub struct Match {
    pub item: ItemId,
    /// False if the text is only in a part of the item that is not for the model.
    pub is_for_model: bool,
}

struct Tracked {
    expectation: Expectation,
    /// In the order read.
    matches: Vec<Match>,
}

#[derive(Default)]
pub struct Tracker(Vec<Tracked>);

/// How each expectation stands in a session that has ended.
pub fn judge(session: &Session, expectations: &[Expectation]) -> Vec<Outcome> {
    let mut tracker = Tracker::new(expectations);
    tracker.update(session, 0);
    tracker.outcomes(session, Growth::Ended)
}

impl Tracker {
    /// An expectation that is given twice counts once.
    pub fn new(expectations: &[Expectation]) -> Self {
        let mut seen = HashSet::default();
        let distinct = expectations.iter().filter(|&expectation| seen.insert(expectation));
        Self(distinct.map(|expectation| Tracked { expectation: expectation.clone(), matches: Vec::new() }).collect())
    }

    /// Looks again at the items from this index on.
    pub fn update(&mut self, session: &Session, changed: usize) {
        let mut needles = Vec::new();
        for (index, Tracked { expectation, matches }) in self.0.iter_mut().enumerate() {
            matches.truncate(matches.partition_point(|found| found.item.index() < changed));
            let fresh = (changed..session.len()).map(ItemId::at);
            let found = |item| Match { item, is_for_model: true };
            match expectation {
                Expectation::Sent(Content::Text(text), _) => needles.push((index, Needle::new(text))),
                Expectation::Sent(Content::Source(name), _) => {
                    let mut known = HashMap::default();
                    let mut is_named =
                        |source| *known.entry(source).or_insert_with(|| names::is_source(session, source, name));
                    matches.extend(fresh.filter(|&id| sources_of(session, id).any(&mut is_named)).map(found));
                }
                Expectation::Called(tool, _) | Expectation::Offered(tool, _) => {
                    matches.extend(fresh.filter(|&id| is_about_tool(session, id, tool)).map(found));
                }
            }
        }
        if !needles.is_empty() {
            let fresh = (changed..session.len()).into_par_iter().map(ItemId::at);
            let found: Vec<_> = fresh.flat_map_iter(|id| find_texts(session, id, &needles)).collect();
            found.into_iter().for_each(|(index, found)| self.0[index].matches.push(found));
        }
    }

    /// Whether the user expects this item to reach the model.
    pub fn wants_sent(&self, id: ItemId) -> bool {
        self.0.iter().any(|Tracked { expectation, matches }| {
            matches!(expectation, Expectation::Sent(_, Frequency::Always | Frequency::Once))
                && matches.binary_search_by_key(&id, |found| found.item).is_ok_and(|at| matches[at].is_for_model)
        })
    }

    /// Reads no text, and passes over the index at most once for each expectation.
    pub fn outcomes(&self, session: &Session, growth: Growth) -> Vec<Outcome> {
        let scope = (!self.0.is_empty() && !session.is_empty()).then(|| Scope::new(session, growth));
        let outcome = |Tracked { expectation, matches }: &Tracked| {
            let breaches = scope.as_ref().and_then(|scope| match expectation {
                Expectation::Sent(content, frequency) => sent::judge(scope, content, *frequency, matches),
                Expectation::Called(_, frequency) => called::judge(scope, *frequency, matches),
                Expectation::Offered(_, is_wanted) => offered::judge(scope, *is_wanted, matches),
            });
            Outcome {
                expectation: expectation.clone(),
                source: matches.first().map(|found| session.source(found.item)),
                is_judged: breaches.is_some(),
                breaches: breaches.unwrap_or_default(),
            }
        };
        self.0.iter().map(outcome).collect()
    }
}

/// The source that views list an item under, its own, and that of the item which it stands in for.
fn sources_of(session: &Session, id: ItemId) -> impl Iterator<Item = Source> {
    let own = (session[id].role != Role::Definition).then(|| session.source(id));
    let original = session.original_of(id).map(|original| session.source(original));
    [Some(group_of(session, id)), own, original].into_iter().flatten()
}

fn is_about_tool(session: &Session, id: ItemId, tool: &str) -> bool {
    let item = &session[id];
    let is_call = session.is_models_call(id) && !item.is(Marks::SYNTHETIC);
    let is_definition = item.kind == Kind::System && item.role == Role::Definition;
    (is_call || is_definition) && names::is_tool(session, id, tool)
}

/// Reads an item once for all texts, each of which comes with its expectation's index.
fn find_texts(session: &Session, item: ItemId, needles: &[(usize, Needle)]) -> Vec<(usize, Match)> {
    let read = |part| session.named(item, part).read(&session.store);
    let for_model = read(Part::Model);
    let stored = session.has(item, Part::Model).then(|| read(Part::Content));
    let find = |(index, needle): &(usize, Needle)| {
        let is_for_model = needle.is_in(&for_model);
        let is_found = is_for_model || stored.as_ref().is_some_and(|stored| needle.is_in(stored));
        is_found.then_some((*index, Match { item, is_for_model }))
    };
    needles.iter().filter_map(find).collect()
}
