//! Follows one exact text through a session: was it stored, shown, sent?

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::{Delivery, Evidence, Exit, ItemId, Marks, Part, Presence, Screen, Session, ThreadId};
use crate::text::json::Document;
use crate::text::search::fold;

/// The verdict is on the text, not on the items around it: a word in a result's details is hidden and unsent,
/// though the result was shown and sent.
#[derive(Debug, PartialEq, Eq)]
pub struct Trace {
    /// In a log, as against only in a capture.
    pub stored: bool,
    /// The most visible of its occurrences.
    pub screen: Screen,
    pub sent: Option<bool>,
    pub pending: bool,
    pub evidence: Option<Evidence>,
    /// The requests that held it, ascending, for each thread that has any.
    pub requests: Vec<(ThreadId, Vec<u32>)>,
    /// For each of those threads whose next request would not hold it: the departure that took its last copy.
    pub departures: Vec<(ThreadId, Exit)>,
    pub hits: Vec<Hit>,
}

/// One item that holds the text, and the text's own delivery in it.
#[derive(Debug, PartialEq, Eq)]
pub struct Hit {
    pub item: ItemId,
    pub stored: bool,
    pub screen: Screen,
    pub delivery: Delivery,
}

/// Finds a text as it is and as it reads, and both as they are spelt inside JSON, which is how arguments and details
/// are kept.
pub struct Needle(Vec<Finder<'static>>);

impl Needle {
    pub fn new(text: &str) -> Self {
        let in_json = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let folded = fold(text).text;
        let mut spellings = vec![in_json(text), in_json(&folded), text.to_owned(), folded.into_owned()];
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.sort();
        spellings.dedup();
        Self(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()).collect())
    }

    pub fn is_in(&self, text: &str) -> bool {
        let holds = |text: &str| self.0.iter().any(|finder| finder.find(text.as_bytes()).is_some());
        let folded = fold(text);
        holds(text) || (folded.is_changed() && holds(&folded.text))
    }

    fn is_in_record(&self, record: &str) -> bool {
        let decoded = || Document::parse(record).is_some_and(|document| self.is_in(&document.root().compact()));
        self.is_in(record) || (record.contains("\\u") && decoded())
    }
}

/// Looks in every thread, or in one.
pub fn trace(session: &Session, text: &str, thread: Option<ThreadId>) -> Trace {
    let needle = Needle::new(text);
    let ids = || {
        let all = (0..session.len()).into_par_iter().map(ItemId::at);
        all.filter(|&id| thread.is_none_or(|thread| session[id].thread == thread))
    };
    let mut hits: Vec<Hit> = ids().filter_map(|id| hit(session, id, &needle)).collect();
    if !hits.iter().any(|hit| hit.stored) {
        let extra: Vec<Hit> = ids().filter_map(|id| hit_in_record(session, id, &needle)).collect();
        merge(&mut hits, extra);
    }
    let any = |delivery: Delivery| hits.iter().any(|hit| hit.delivery == delivery);
    let delivered: Vec<ItemId> =
        hits.iter().filter(|hit| matches!(hit.delivery, Delivery::Sent(_))).map(|hit| hit.item).collect();
    let pending = delivered.is_empty() && any(Delivery::Pending);
    let unknown = any(Delivery::Unknown) || session.about.has_gap || (hits.is_empty() && !session.about.fully_captured);
    let sent = if delivered.is_empty() { (!pending && !unknown).then_some(false) } else { Some(true) };
    let evidence = match sent {
        Some(true) => delivered.iter().filter_map(|&id| session.evidence(id)).max(),
        _ if unknown => None,
        _ => hits.iter().filter_map(|hit| session.evidence(hit.item)).min().or(Some(Evidence::Wire)),
    };
    let requests = requests(session, &delivered);
    let departure = |(thread, _): &(ThreadId, _)| Some((*thread, departure(session, *thread, &hits)?));
    Trace {
        stored: hits.iter().any(|hit| hit.stored),
        screen: hits.iter().map(|hit| hit.screen).max().unwrap_or(Screen::Unknown),
        sent,
        pending,
        evidence,
        departures: requests.iter().filter_map(departure).collect(),
        requests,
        hits,
    }
}

fn departure(session: &Session, thread: ThreadId, hits: &[Hit]) -> Option<Exit> {
    let next = session[thread].last_request() + 1;
    let carriers = hits.iter().filter(|hit| session[hit.item].thread == thread && hit.delivery != Delivery::Never);
    let mut last: Option<Exit> = None;
    for hit in carriers {
        match session.presence(hit.item, next) {
            Presence::In => return None,
            Presence::Left(exit) if last.is_none_or(|last| last.request < exit.request) => last = Some(exit),
            _ => {}
        }
    }
    last
}

fn hit(session: &Session, id: ItemId, needle: &Needle) -> Option<Hit> {
    let item = &session[id];
    let holds = |part| needle.is_in(&session.named(id, part).read(&session.store));
    let content = holds(Part::Content);
    let [screen, model] =
        [Part::Screen, Part::Model].map(|part| if session.has(id, part) { holds(part) } else { content });
    let stored = content || (session.has(id, Part::Details) && needle.is_in(&session.read(id, Part::Details)));
    (stored || screen || model).then(|| Hit {
        item: id,
        stored: stored && !item.is(Marks::CAPTURED),
        screen: if screen { item.screen } else { Screen::Hidden },
        delivery: match session.delivery(id) {
            delivery if model => delivery,
            // The model got words that were made from this, and they may or may not hold the text.
            Delivery::Sent(_) if item.is(Marks::UNWORDED) => Delivery::Unknown,
            _ => Delivery::Never,
        },
    })
}

/// A record can hold the text in a field that no item takes up. Its first item answers for it.
fn hit_in_record(session: &Session, id: ItemId, needle: &Needle) -> Option<Hit> {
    let raw = session.text(id, Part::Raw);
    let repeated = id.index().checked_sub(1).is_some_and(|before| session.text(ItemId::at(before), Part::Raw) == raw);
    let found = !repeated && !session[id].is(Marks::CAPTURED) && needle.is_in_record(&raw.read(&session.store));
    found.then(|| {
        // The text may be in the data of a picture or a document, of which an item has only a label.
        let mut of_record =
            (id.index()..session.len()).map(ItemId::at).take_while(|&it| session.text(it, Part::Raw) == raw);
        let may_be_sent = session[id].is(Marks::UNSURE) && !session.about.fully_captured
            || of_record.any(|it| session[it].is(Marks::MEDIA));
        let delivery = if may_be_sent { Delivery::Unknown } else { Delivery::Never };
        Hit { item: id, stored: true, screen: Screen::Hidden, delivery }
    })
}

fn merge(hits: &mut Vec<Hit>, extra: Vec<Hit>) {
    hits.extend(extra);
    hits.sort_by_key(|hit| hit.item);
    hits.dedup_by(|later, first| {
        first.stored |= later.item == first.item;
        later.item == first.item
    });
}

fn requests(session: &Session, items: &[ItemId]) -> Vec<(ThreadId, Vec<u32>)> {
    let ranges = |&id: &ItemId| {
        let thread = session[id].thread;
        let hosted = session[id].hosted_in().map(|number| number..number + 1);
        session.timeline().requests(thread, id).chain(hosted).map(move |range| (thread, range.start, range.end))
    };
    let mut ranges: Vec<_> = items.iter().flat_map(ranges).collect();
    ranges.sort_unstable();
    let by_thread = ranges.chunk_by(|a, b| a.0 == b.0).map(|ranges| {
        let mut numbers: Vec<u32> = Vec::new();
        for &(_, start, end) in ranges {
            numbers.extend(numbers.last().map_or(start, |last| start.max(last + 1))..end);
        }
        (ranges[0].0, numbers)
    });
    by_thread.collect()
}
